// Evaluates sum, prod, count, mean, var, sd, min, max and quantiles of a list or a sample.
#pragma once

#include "interp/context.h"

// Returns whether `node` is a one-argument call to a statistic.
bool is_statistic_call(const AstNode *node);
// Returns the value of `call`. Sets an error and returns NULL if its argument is not a list or a
// sample.
Expr evaluate_statistic(Context *context, const AstNode *call, const NameBinding *variables);

// Returns the `p` quantile of a list or column, interpolated as by R's default; `p` may be a list.
// Sets an error and returns NULL if `numbers` is empty or `p` is outside [0, 1].
Expr compute_list_quantile(Expr numbers, Expr p);

// Returns the sample covariance (divisor n − 1) or correlation. Sets an error and returns NULL
// unless `first` and `second` are numeric lists of equal length n ≥ 2; the correlation also needs
// nonzero variances.
Expr compute_list_association(Expr first, Expr second, bool is_correlation);
