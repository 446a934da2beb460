// Consistency of a one-parameter posterior as the sample size tends to infinity.
#pragma once

#include "model/model.h"
#include "numeric/random.h"

typedef struct {
    const Model *model; // the model without data
    const Likelihood *likelihood;
    Variable parameter;
    Expr size;           // the symbol for the sample size or the number of trials; may be NULL
    bool is_trial_count; // the observation is one count out of `size` trials
} ConsistencyProblem;

// Initialises `problem`. Sets an error and returns false unless `model` has one likelihood and one
// parameter with a prior.
bool init_consistency_problem(const Model *model, ConsistencyProblem *problem);

// Symbolic posterior moments and their limits. A field is NULL if it was not found.
typedef struct {
    Expr mean, variance;
    Expr weight; // weight of the MLE, if `mean` is a weighted average of the MLE and the prior mean
    Expr true_value; // the symbol for the true value
    Expr mean_limit, variance_limit;
} PosteriorLimits;

// Returns the posterior mean and variance and their limits, and records the derivation in `steps`.
PosteriorLimits derive_posterior_limits(const ConsistencyProblem *problem, Derivation *steps);

typedef struct {
    int size;
    const Distribution *posterior; // given the first sample of this size; NULL if improper
    int proper_count;              // samples with a proper posterior
    int covered_count;             // samples whose interval contained the true value
} CoverageResult;

// Fills in each of `results`, whose `size` the caller sets, from `sample_count` samples drawn at
// `true_value`. Sets an error and returns false if the prior is discrete or the simulation fails.
bool simulate_coverage(const ConsistencyProblem *problem, Expr true_value, double level,
                       int sample_count, RandomGenerator *random, int result_count,
                       CoverageResult *results);
