// Computes the probability that a censored observation lies in an interval.
#pragma once

#include "distribution/distribution.h"

// Returns P(Y ∈ `region`) for the univariate `dist`, in closed form or as an unevaluated integral.
// The result is valid where `region` intersects the support; `*overlaps` receives that condition.
Expr compute_interval_probability(const Distribution *dist, Range region, Expr *overlaps);

// Returns the intersection of `region` and the support of `dist`, assuming that it is not empty.
Range intersect_support(const Distribution *dist, Range region, const Assumptions *assumptions);
