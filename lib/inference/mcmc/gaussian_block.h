// The location variables β of a linear Gaussian model, which are jointly normal given the others.
// They are integrated out in closed form, and drawn as one conjugate block, for all chains at once.
//
// Their kernel is exp(−Σ weights[c]·Q[c]/2) over classes c, where Q[c] is a sum of products of
// residuals that are linear in β. Only the weights depend on the other variables.
#pragma once

#include "eval/lanes.h"
#include "inference/mcmc/diagnostics.h"
#include "model/graph.h"
#include "numeric/random.h"

// offset + Σ coefficients[k]·β[slots[k]]
typedef struct {
    int count;
    const int *slots;
    const double *coefficients;
    double offset;
} Residual;

// The term multiple·left·right of Q[class_index].
typedef struct {
    const Residual *left, *right;
    double multiple;
    int class_index;
} ResidualProduct;

typedef struct {
    int count;
    ResidualProduct *items;
} ProductList;

typedef struct {
    int class_count;
    Lanes *weights; // of each class; the caller sets them
    struct GaussianSystem *system;
} GaussianBlock;

// Returns the block of the location variables of `graph`. Returns NULL if it is too large, or is
// singular at `typical_weights`, which has a value for each class.
GaussianBlock *gaussian_block_create(const ModelGraph *graph, ProductList products, int class_count,
                                     const double *typical_weights);
// Computes the distribution of the block at its current weights, which the functions below use.
// Returns false if rounding errors are too large in some lane.
bool gaussian_block_factorize(GaussianBlock *block);
// Returns the log integral of the kernel in `lane`, or NaN if rounding errors are too large.
double gaussian_block_integrate(const GaussianBlock *block, int lane);
// Stores in `slots` a draw of the block, or its mean if `random` is NULL.
void gaussian_block_draw(GaussianBlock *block, RandomGenerator *random, Lanes *slots);
// Stores Q of each class, at the latest draw, in `sums`.
void gaussian_block_sum_products(const GaussianBlock *block, Lanes *sums);
// Returns the cost of a factorisation and a draw for one lane, in about nanoseconds.
double gaussian_block_get_cost(const GaussianBlock *block);
