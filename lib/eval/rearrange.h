// Rewrites a kernel so that its large terms do not cancel in double precision.
#pragma once

#include "expr/expr.h"

// Returns an expression equal to `kernel` that is numerically stable in `symbols`: the square is
// completed in a quadratic whose terms cancel at its vertex, and aᵖ/(a + b)ᵖ becomes (1 + b/a)⁻ᵖ.
// The argument of a gamma function has a common symbol factored out, as in k(1 − μ).
Expr stabilize_kernel(Expr kernel, ExprList symbols);
// Returns `kernel` with a logistic density, eᶻ/(1 + eᶻ)², as 1/((1 + eᶻ)(1 + e⁻ᶻ)). That
// costs twice as much, but its factors do not cancel, so their interval bounds are tight.
Expr symmetrize_logistic_factor(Expr kernel);
// Returns whether `e` is a sum that has both positive and negative multiples of trigamma functions
// of one symbol.
bool is_trigamma_difference(Expr e);
// Returns `e` with each such sum replaced, where the arguments are large, by an asymptotic series
// whose leading terms have cancelled exactly.
Expr expand_trigamma_differences(Expr e);
