// Small symbolic matrices, represented as lists of rows.
#pragma once

#include "expr/assumptions.h"

// Returns the matrix with `entries` in row-major order.
Expr matrix_create(int rows, int columns, const Expr *entries);
// Returns the entry at the zero-based `row` and `column`; undefined if `matrix` is invalid.
Expr matrix_get_entry(Expr matrix, int row, int column);
// Returns the determinant of the square `matrix`; undefined if `matrix` is invalid.
Expr matrix_compute_determinant(Expr matrix, const Assumptions *assumptions);
// Returns the inverse, or NULL if `matrix` is invalid or its determinant is identically zero.
Expr matrix_invert(Expr matrix, const Assumptions *assumptions);
// Returns the simplified product of `matrix` and the list `vector`; undefined if either is invalid.
Expr matrix_multiply_vector(Expr matrix, Expr vector, const Assumptions *assumptions);
