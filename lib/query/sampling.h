// Sampling distributions and moments of statistics, given the parameters.
#pragma once

#include "model/model.h"

// Returns the first likelihood whose data occur in `e`, directly or inside a statistic, or NULL.
const Likelihood *find_sampled_likelihood(const Model *model, Expr e);
// Returns `e` with the known constants, covariates and sample sizes substituted, but not the data.
Expr bind_constants(const Model *model, Expr e);
// Returns `dist` with `values` substituted for `symbols`, and then the constants of `model`.
// Returns NULL if `dist` is NULL or the substitution fails.
const Distribution *dist_bind_constants(const Model *model, const Distribution *dist,
                                        ExprList symbols, ExprList values);
// Returns the observations, sums, maxima and minima through which `e` depends on the data.
ExprList collect_statistics(const Model *model, Expr e);
// Returns E[e] symbolically if `e` is a polynomial in sums over samples, else NULL.
Expr compute_polynomial_mean(const Model *model, Expr e);
// Returns the joint distribution of the statistics in `*e`, and rewrites `*e` in its variables.
// Substitutes `values` and the known constants into both. Sets an error and returns NULL if the
// distribution is not found.
const Distribution *derive_sampling_dist(const Model *model, Expr *e, ExprList symbols,
                                         ExprList values);
// Whether `symbol`, such as y[2], is one element of the sample `y`.
bool is_sample_element(Expr symbol, Expr y);
