// Merges the categories of a Multinomial, and of its Dirichlet, that a query does not distinguish.
#pragma once

#include "distribution/distribution.h"

// Returns `e` rewritten to use as few as possible of `parts`, whose sum is `total`. `e` does not
// contain the last part, but may contain it written as `total` minus the others.
Expr minimize_used_parts(Expr e, ExprList parts, Expr total);
// If the last factor of `dist` is a Multinomial of which `*e` uses only some counts, returns `dist`
// with Binomials for those counts alone, and rewrites `*e` in its variables. Otherwise returns
// `dist`. Sets no error unless a limit is exceeded.
const Distribution *aggregate_categories(const Distribution *dist, Expr *e);
