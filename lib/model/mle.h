// Symbolic maximum likelihood estimation.
#pragma once

#include "expr/derivation.h"

// Returns the maximiser of `log_likelihood` over the closed ranges of `parameters`, as a list in
// their order, with a max or min where it can be on a bound. Returns NULL, with no error, if no
// formula is found that holds for all values of the other symbols.
Expr solve_mle(Expr log_likelihood, int count, const Variable *parameters,
               const Assumptions *assumptions, Derivation *steps);
// Returns the unbounded parameters in which `log_likelihood` is jointly quadratic, such as
// regression coefficients.
ExprList find_quadratic_parameters(Expr log_likelihood, int count, const Variable *parameters,
                                   const Assumptions *assumptions);
// Returns `e` with each ζ of the `symbols`, which has no derivative rule, written as its series.
Expr make_differentiable(Expr e, ExprList symbols);
// Returns the negated Hessian of `log_likelihood` with respect to `symbols`.
Expr compute_negative_hessian(Expr log_likelihood, ExprList symbols,
                              const Assumptions *assumptions);
// Returns the gradient of `log_likelihood`, as a list, at the point where all `symbols` are 0.
Expr compute_scores_at_zero(Expr log_likelihood, ExprList symbols);
// Returns `parameter` with a circumflex, or unchanged if it is subscripted or transformed.
const Message *format_estimate_label(Expr parameter);
