// The Cholesky factorisation A = L·Lᵀ of a symmetric matrix with a fixed pattern of nonzeros, such
// as the precision matrix of a hierarchical model. Matrices are dense arrays, row by row.
#pragma once

#include "eval/lanes.h"

#include <stdbool.h>
#include <stddef.h>

// A pivot below this fraction of its diagonal entry has lost all but three digits.
static const double MIN_RELATIVE_PIVOT = 1e-13;
// The product of the pivots is logged when it leaves this range, far inside that of a double.
static const double MAX_PIVOT_PRODUCT = 1e100;

typedef struct {
    int size;
    int *order; // the variables in order of elimination
    int *ranks; // the inverse of `order`
    // The column of variable order[k] has the entries from starts[k] to starts[k + 1].
    int *starts, *rows;
    double *values, *inverse_diagonal;
    double log_determinant; // of A
    bool is_dense;          // then `order` is the identity
} Cholesky;

// Returns a factorisation, not yet computed, for matrices whose nonzeros are among those of
// `pattern`. If `pattern` is NULL, they are dense.
Cholesky *cholesky_create(int size, const double *pattern);
// Returns the position of entry (`i`, `j`) that cholesky_factorize reads, of the two equal ones.
size_t cholesky_get_position(const Cholesky *cholesky, int i, int j);
// Factorises `matrix`, and sets the entries that it reads to 0. Returns false unless the matrix is
// positive definite to working precision.
bool cholesky_factorize(Cholesky *cholesky, double *matrix);
// Replace `x` by L⁻¹x and by L⁻ᵀx. The second maps standard normals to N(0, A⁻¹).
void cholesky_solve_lower(const Cholesky *cholesky, double *x);
void cholesky_solve_upper(const Cholesky *cholesky, double *x);
// Returns (x − centre)ᵀA(x − centre).
double cholesky_compute_distance(const Cholesky *cholesky, const double *x, const double *centre);
// Like those three, in each lane. The solvers use the lane's own element of `factors`, and
// overwrite `scratch`, which is as long as `x`.
void cholesky_solve_lower_lanes(const Cholesky *const *factors, Lanes *x, Lanes *scratch);
void cholesky_solve_upper_lanes(const Cholesky *const *factors, Lanes *x, Lanes *scratch);
void cholesky_compute_lane_distances(const Cholesky *cholesky, const Lanes *x, const double *centre,
                                     Lanes *scratch, Lanes *distances);
// Stores column `index` of A⁻¹ in `column`.
void cholesky_invert_column(const Cholesky *cholesky, int index, double *column);
// Returns A⁻¹.
double *cholesky_invert(const Cholesky *cholesky);
// Returns the inner product of `a` and `b`.
double compute_dot_product(int size, const double *a, const double *b);
