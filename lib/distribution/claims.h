// Claims of derivation steps about distributions. Each is written as an unevaluated integral or
// sum, so that checking it does not repeat the method that gave the result.
#pragma once

#include "distribution/distribution.h"

// Returns E[`g`] under `dist` as unevaluated integrals and sums. A condition counts as its
// indicator.
Expr build_expectation(const Distribution *dist, Expr g);
// Returns the density or mass of the univariate `dist` at `x`, which may be outside its support.
Expr build_density_value(const Distribution *dist, Expr x);
// Claims that `value` is a quantile of `quantity` at `probability`.
void step_claim_quantile(Step *step, const Distribution *dist, Expr quantity, Expr probability,
                         Expr value);
// Claims that E[`g`] under `dist` equals `value`.
void step_claim_mean(Step *step, const Distribution *dist, Expr g, Expr value);
// Claims that `f` is no higher anywhere in the ranges of `variables` than at `point`, which has one
// value for each.
void step_claim_maximum(Step *step, Expr f, const Variable *variables, ExprList point,
                        const Assumptions *assumptions);
