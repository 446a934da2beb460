// Tests a student's formula or distribution for equivalence with the key. Each test returns YES, NO
// or UNKNOWN.
#pragma once

#include "distribution/distribution.h"

// Tests whether `answer` equals `key` under `assumptions`; lists are compared elementwise.
Truth are_formulas_equivalent(Expr key, Expr answer, const Assumptions *assumptions);
// Tests equality up to a positive factor that does not depend on `varying`.
Truth are_kernels_equivalent(Expr key, Expr answer, ExprList varying,
                             const Assumptions *assumptions);
// Tests whether the variables of `key` and `answer` have equal ranges.
Truth are_supports_equivalent(const Distribution *key, const Distribution *answer);
// Tests whether the kernels of `key` and `answer` are proportional on the support of `key`.
Truth are_dist_kernels_equivalent(const Distribution *key, const Distribution *answer);
// Tests whether `key` and `answer`, which must have the same variables, are the same distribution.
Truth are_dists_equivalent(const Distribution *key, const Distribution *answer);

// Returns the discrete distribution whose weights are `kernel` at `points`. Sets an error and
// returns NULL if their total is undefined or not positive.
const Distribution *build_dist_at_points(Expr kernel, Expr symbol, ExprList points,
                                         const Assumptions *assumptions);
// Returns a distribution on a small integer range, such as a Bernoulli, as point masses, and any
// other unchanged. Fails as build_dist_at_points does.
const Distribution *convert_to_point_masses(const Distribution *dist);
