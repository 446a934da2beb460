// Single observations, such as y[2], as random variables.
#pragma once

#include "model/observations.h"

typedef struct {
    Expr symbol;
    const Likelihood *likelihood;
    size_t row;         // zero-based
    const Batch *batch; // contains the row; NULL if it has not been observed
    Expr value;         // NULL if it is unobserved, censored or part of a summary
} Observation;

// Returns the one-based k if `symbol` is y[k] for the indexed symbol `y`, otherwise 0.
size_t get_element_index(Expr symbol, Expr y);
// Returns the value of the variable, covariate or constant `name` of `likelihood` in the zero-based
// `row`, or NULL if it has none.
Expr find_row_value(const Likelihood *likelihood, Expr name, size_t row);
// Stores `symbol` in `observation` and returns true if it is y[k] of a sample, or the variable of
// a univariate likelihood with no index.
bool match_observation(const Model *model, Expr symbol, Observation *observation);
// Returns the symbols in `e` of the form y[k] for a sample y.
ExprList find_sample_elements(const Model *model, Expr e);
// Return `e` with the observed value of each y[k] substituted, and with all data substituted.
Expr bind_elements(const Model *model, Expr e);
Expr bind_observations(const Model *model, Expr e);
// Returns `dist`, which is written for an arbitrary row of `likelihood`, for the zero-based `row`.
// An indexed symbol x[i] becomes x[row + 1], unless it is a covariate with a known value.
const Distribution *instantiate_row_dist(const Model *model, const Likelihood *likelihood,
                                         const Distribution *dist, size_t row);
// Returns `dist`, the distribution of a censored `observation`, truncated to its interval.
const Distribution *truncate_to_censoring(const Distribution *dist, const Observation *observation);
// Returns `prior` given that the variable of each of the univariate `factors` has the corresponding
// element of `values`. Sets an error and returns NULL if the values are impossible. If `prior` is
// NULL, only checks the values and returns NULL. `result` receives the update, if there is one.
const Distribution *dist_observe_values(const Distribution *prior,
                                        const Distribution *const *factors, ExprList values,
                                        const struct BayesUpdate **result);
