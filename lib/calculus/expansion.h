// Asymptotic expansion of an expression as its variable tends to a limit point.
#pragma once

#include "calculus/asymptotic.h"
#include "calculus/limit.h"

// With T → ∞, `x` is ±T if `point` is infinite, and `point` ± 1/T otherwise.
typedef struct {
    Expr x, point;
    LimitSide side;
} LimitPoint;

// expand_at_limit calls `read` with increasing `state->order` while the status is
// EXPANSION_ORDER_TOO_LOW. Returns the result of `read`, or NULL if `state->status` reports a
// failure.
typedef Expr (*ExpansionReader)(ExpansionState *state, Expr f, void *context);
Expr expand_at_limit(ExpansionState *state, LimitPoint target, const Assumptions *assumptions,
                     Expr f, ExpansionReader read, void *context);

// Returns the expansion of `e`. For this and the functions below, the input must use only basic
// functions (see algebra/simplify.h), and failure sets `state->status`.
Expansion expand_expr(ExpansionState *state, Expr e);
// Returns the expansion of log |e|. Splits products and powers first, so it succeeds more often
// than expanding `e`.
Expansion expand_log(ExpansionState *state, Expr e);
// Returns the expansion of `call`, a call of a trigonometric or special function.
Expansion expand_special_function(ExpansionState *state, Expr call);
// Returns the expansion of the derivative of log Γ of order `derivative_order`, at `u`.
Expansion expand_log_gamma(ExpansionState *state, Expr u, long derivative_order);
// Returns the expansion of `sum`, a sum over a sample.
Expansion expand_sample_sum(ExpansionState *state, Expr sum);

// Returns exp(Σ `terms`) as an expression in `target.x`.
Expr exponentiate_terms(LimitPoint target, Expansion terms);
