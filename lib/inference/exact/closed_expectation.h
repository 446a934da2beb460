// Closed-form expectations over the factors of a Factorization, last factor first.
#pragma once

#include "distribution/factorization.h"

// A closed-form constant with more nodes than this is displayed as a decimal.
enum { MAX_EXACT_NODES = 32 };

// Returns E[g] over `factor`, in the remaining symbols. Returns NULL if it has no closed form or is
// not finite.
Expr expect_over_factor(const Distribution *factor, Expr g, const Assumptions *assumptions);
// Replaces `*g` by its expectation over each factor that has a closed form, and returns the
// remaining factors.
Factorization integrate_out_factors(Factorization joint, Expr *g);
// Whether a closed form for E[g] would be too long to display, and slower to find than quadrature.
bool should_use_quadrature(const Distribution *factor, Expr g);
// Returns the family's `formula` at the parameters of `dist`. Returns NULL if `formula` is NULL or
// its value is infinite or undefined.
Expr evaluate_family_property(const Distribution *dist, Expr formula,
                              const Assumptions *assumptions);
// Whether `e` has the form if(condition, value, x), where x is infinite or undefined.
bool has_finiteness_condition(Expr e);
// Whether `value` is a constant that evaluates to NaN through cancellation even at extended
// precision.
bool is_numerically_unstable(Expr value);
// Returns `weight` times `value`, a mixture component's expectation. If `weight` is inexact, a
// constant `value` is evaluated first, so that its terms do not cancel in double precision.
Expr apply_weight(Expr weight, Expr value);
