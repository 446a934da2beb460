// The moments of the posteriors given the first 1, 2, ... rows of a sample. They share one
// subdivision of the parameter space, so each row is bounded and evaluated once for all of them.
#pragma once

#include "expr/assumptions.h"

enum { MAX_PREFIX_DIMENSION = 2 };

typedef struct {
    Expr prior; // a kernel
    // The densities of the rows, in order. One with columns stands for each of their rows.
    ExprList densities;
    int dimension;
    const Variable *variables;
} SequentialKernel;

typedef struct {
    int row_count;
    bool converged;
    double means[MAX_PREFIX_DIMENSION];
    double sd; // set only if there is one variable
} PrefixMoments;

// Fills in the `count` `moments`, whose increasing `row_count` the caller sets. The moments must be
// known to exist. `converged` stays false if `kernel` is not smooth, or if the mass or the moments
// cannot be resolved within a fixed number of boxes.
void compute_prefix_moments(const SequentialKernel *kernel, int count, PrefixMoments *moments);
