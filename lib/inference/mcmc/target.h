// The log posterior density of a graph as a function on an unconstrained real space. Discrete
// variables are summed out, and are drawn afterwards from their conditional distribution.
#pragma once

#include "inference/mcmc/gaussian_form.h"

// The tape nodes of one variable. All are NULL if it is summed or integrated out.
typedef struct {
    int offset;              // of its coordinates
    TapeNode *input, *value; // its coordinates, and its values
    // A variable with a conditional prior is standardised by its approximate conditional posterior:
    // its unconstrained value is mean + sd·input. That combines normal approximations to the prior
    // and the likelihood, so it is centred where the data dominate and non-centred elsewhere.
    TapeNode *unconstrained;
    TapeNode *sd, *prior_precision, *prior_mean;
    TapeNode *data_precision, *data_shift; // inputs; the shift is the precision times the mean
} TargetVariable;

// Discrete variables that are summed out together: one vector, or all the scalars.
typedef struct {
    int size, state_count;
    int variable_count, *variables;
    TapeNode *log_weights; // for each element, of each state
    TapeNode *log_totals;
} DiscreteBlock;

// The element of a tape node that is the weight of one class of a GaussianBlock.
typedef struct {
    const TapeNode *node;
    int element;
} ClassPrecision;

typedef struct {
    const ModelGraph *graph;
    int dimension;
    double cost;          // of an evaluation, in about nanoseconds
    double work;          // the cost of all evaluations so far
    double next_poll;     // the `work` at which target_poll_interrupt next polls
    long imprecise_count; // of evaluations that rounding errors made fail
    bool has_kinks;
    bool is_regular; // all predictors are linear and all errors light-tailed: one mode is likely
    Tape tape;
    TapeNode *output;
    TargetVariable *variables;
    int block_count;
    DiscreteBlock *blocks;
    GaussianBlock *gaussian;    // if not NULL, the location variables are integrated out
    ClassPrecision *precisions; // for each class of `gaussian`
    bool has_lanes;             // the lanes of `tape` have its current constants
    Lanes *scratch;
} Target;

// Returns the target of `graph`, with the location variables integrated out if `forms` is not NULL.
// Returns NULL if that is impossible, with an error set unless only `forms` is the cause.
Target *target_create(const ModelGraph *graph, const Predictor *predictors,
                      const GaussianForm *forms);
// Returns the log joint density of `point` and the data; −inf where it is undefined. Stores its
// gradient unless `gradient` is NULL.
double target_evaluate(Target *target, const double *point, double *gradient);
// Like target_evaluate, in each lane of `point`. Stores the results in `values`.
void target_evaluate_lanes(Target *target, const Lanes *point, Lanes *values, Lanes *gradient);
// Like budget_poll_interrupt, but polls only once in about a millisecond of evaluations.
bool target_poll_interrupt(Target *target, const char *activity, double fraction);
// Stores in `slots` the values of all variables at the latest point of target_evaluate_lanes. Those
// that were summed or integrated out are drawn, or are typical if `random` is NULL.
void target_draw_slots(const Target *target, RandomGenerator *random, Lanes *slots);
// Returns the values of all variables at `point`, with typical ones for those that were summed or
// integrated out.
const double *target_compute_typical_slots(Target *target, const double *point);
// Fits the standardisation of the variables to the likelihood at `point`, and changes `point` so
// that it denotes the same values. Returns false if `target` standardises nothing.
bool target_fit_standardization(Target *target, double *point);
// Returns the value of `variable` in the joint `state` of `block`.
double get_state_value(const ModelGraph *graph, const DiscreteBlock *block, int variable,
                       int state);
// Returns the node for the value in `range` whose unconstrained coordinate is `input`, given the
// nodes of the finite bounds, and stores the log of its derivative in `log_jacobian`.
TapeNode *emit_constrained_value(Tape *tape, TapeNode *input, TapeNode *lo, TapeNode *hi,
                                 TapeNode **log_jacobian);
