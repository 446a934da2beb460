// Maximises a quadratic upper bound on a function over a box.
#pragma once

#include "numeric/optimize/box_search.h"

enum { MAX_HESSIAN_SIZE = MAX_SEARCH_VARIABLES * MAX_SEARCH_VARIABLES };

// Solves `matrix`·`solution` = `right_side`, which may be the same array, and replaces `matrix` by
// its Cholesky factor. Returns false, leaving `solution` unchanged, unless `matrix` is positive
// definite.
bool solve_positive_definite(int count, double *matrix, const double *right_side, double *solution);

// The function slope·u − u·curvature·u/2 of the offset u from the centre of a box, in half-widths.
// Plus a constant, it bounds the log kernel above.
typedef struct {
    int count;
    double slope[MAX_SEARCH_VARIABLES], curvature[MAX_HESSIAN_SIZE];
} QuadraticBound;

// Sets the curvature of `bound` from `hessian`, with its uncertainty moved to the diagonal. Returns
// a diagonal shift that makes it diagonally dominant, which is not finite if `hessian` is not.
double quadratic_set_curvature(QuadraticBound *bound, const Interval *hessian, const double *radii);
// Stores in `offset` the unconstrained maximiser of `bound` with `shift` added to its diagonal.
// Returns false, leaving `offset` unchanged, if that function is not strictly concave.
bool quadratic_solve_shifted(const QuadraticBound *bound, double shift, double *offset);
// Returns an upper bound on `bound` over the box, and moves `offset` near its maximiser. Adding
// shift·Σ(1 − uᵢ²)/2 makes it concave, so it lies below its tangent plane at any point.
double quadratic_maximize(const QuadraticBound *bound, double shift, double *offset);
