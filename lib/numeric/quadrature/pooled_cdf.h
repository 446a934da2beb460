// Bounds the distribution function, at one point, of the posteriors of many samples under one
// prior. The samples share interval bounds on the log density over bins of their pooled values.
#pragma once

#include "eval/estimate.h"
#include "expr/assumptions.h"
#include "runtime/truth.h"

typedef struct PooledCdf PooledCdf;

typedef struct {
    Expr prior; // a kernel
    // `prior` is known to vary slowly on a log scale, as one derived from the information does. If
    // it has no interval bounds, it is then only sampled.
    bool is_prior_smooth;
    Expr density, observation; // the first is a function of the symbol `observation`
    Variable parameter;
    double point;
    Points values; // of all the samples
} PooledProblem;

// Returns NULL if the model of `problem` is not smooth or has no interval bounds.
PooledCdf *pooled_cdf_create(const PooledProblem *problem);
// Returns whether P(θ ≤ point | `sample`) is between `tail` and 1 − `tail`. `sample` must be part
// of the pooled values. UNKNOWN if that, or the decay of the tails, is not proved within a work
// limit.
Truth pooled_cdf_is_central(PooledCdf *pool, Points sample, double tail);
