// A non-commutative algebra of matrix symbols: sums of products with scalar coefficients.
#pragma once

#include "expr/assumptions.h"
#include "runtime/message.h"

// The sizes at which symbols are instantiated. They differ, so that a product whose factors do not
// conform is detected.
enum { INSTANCE_ROWS = 3, INSTANCE_COLUMNS = 2 };

typedef enum {
    MATRIX_DESIGN,    // n by p
    MATRIX_SYMMETRIC, // positive definite, of the size that its position requires
    MATRIX_DATA_VECTOR,
    MATRIX_COEFFICIENT_VECTOR,
    MATRIX_UNKNOWN_VECTOR, // a coefficient vector that is instantiated with symbols
    MATRIX_INVERSE,
} MatrixKind;

// Each product is a list of factors, and the empty one is the identity. No two are equal, and no
// coefficient is 0.
typedef struct {
    ExprList products, coefficients;
} MatrixSum;

// Return the matrix or vector `name`, and `coefficient` times the identity.
MatrixSum matrix_sum_create_symbol(const char *name, MatrixKind kind);
MatrixSum matrix_sum_create_scalar(Expr coefficient);
// Each returns the expanded result of the operation.
MatrixSum matrix_sum_add(MatrixSum a, MatrixSum b);
MatrixSum matrix_sum_subtract(MatrixSum a, MatrixSum b);
MatrixSum matrix_sum_scale(MatrixSum a, Expr factor);
MatrixSum matrix_sum_multiply(MatrixSum a, MatrixSum b);
MatrixSum matrix_sum_transpose(MatrixSum a);
// Returns whether `a` is nonzero and equals its transpose.
bool matrix_sum_is_symmetric(MatrixSum a);
// Returns the inverse of `a`, which must be symmetric.
MatrixSum matrix_sum_invert(MatrixSum a);
// Returns the sum of the M in the terms of `form` that are uᵀ·M·u if `is_quadratic`, and otherwise
// uᵀ·M with no final u. `unknown` is the vector u.
MatrixSum matrix_sum_collect(MatrixSum form, MatrixSum unknown, bool is_quadratic);
// Returns `a` as mathematical notation.
const Message *matrix_sum_format(MatrixSum a);

// Returns the product of `a` and the list `vector`, with fixed numbers for the entries of each
// symbol. Returns NULL if the sizes do not conform or a matrix to invert is singular.
Expr matrix_sum_apply(MatrixSum a, Expr vector);
// Returns `a` as a matrix of `columns` columns, one list for each, or NULL as matrix_sum_apply
// does.
Expr matrix_sum_instantiate(MatrixSum a, int columns);
