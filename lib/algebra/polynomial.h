// Sums as multivariate polynomials in their atoms, factored with FLINT.
#pragma once

#include "expr/expr.h"

// Puts the terms of `sum` over a common denominator and expands them. Returns the expanded sum and
// stores the extracted powers of sums in `common`. Returns NULL if the result would be too large.
Expr flatten_sum(Expr sum, Expr *common);
// Returns the expanded sum `flat` as a product of a number, a monomial and irreducible sums with
// integer coefficients. Above the size limits, only the number and the monomial are extracted.
Expr factor_flat_sum(Expr flat);
// Returns the maximal subexpressions of `e` that are not numbers, sums, products or integer powers.
ExprList find_atoms(Expr e);
