// Decomposition of expressions into linear combinations, polynomials and fractions.
#pragma once

#include "expr/assumptions.h"

// e = constant + Σ coefficients[k]·parts[k], where only `parts` contain the selected symbols.
typedef struct {
    Expr constant;
    ExprList parts, coefficients;
} LinearCombination;

// Returns `e` as a linear combination of parts that depend on `symbols`, expanding where necessary.
// Coefficients are simplified and nonzero.
LinearCombination collect_coefficients(Expr e, ExprList symbols, const Assumptions *assumptions);
// Returns the sum that `combination` represents.
Expr combination_to_expr(LinearCombination combination);
enum { NOT_POLYNOMIAL = -1 };
// Returns a structural upper bound on the degree of `e` in `x`, or NOT_POLYNOMIAL.
int bound_degree(Expr e, Expr x);
// Stores the coefficients of x^0, x^1, ... in `coefficients`; the last is nonzero unless it is the
// only one. Returns false if `e` is not a polynomial in `x` of degree at most 200.
bool match_polynomial(Expr e, Expr x, const Assumptions *assumptions, ExprList *coefficients);
// Matches e = slope·x + intercept, where `slope` may be 0. Returns false if `e` is not linear in
// `x`.
bool match_linear(Expr e, Expr x, const Assumptions *assumptions, Expr *slope, Expr *intercept);
// Splits `e` into `numerator` and `denominator`; factors whose exponent has a negative coefficient
// go to `denominator`.
void split_fraction(Expr e, Expr *numerator, Expr *denominator);
