// Bayes' rule on a model. A function that returns NULL sets an error.
#pragma once

#include "distribution/predictive.h"
#include "model/model.h"

// Sets an error and returns false unless `model` has a likelihood and a prior.
bool check_model_ready(const Model *model);
// Return `dist` or the model's assumptions, respectively, with the observed values substituted.
const Distribution *model_bind_dist(const Model *model, const Distribution *dist);
const Assumptions *model_bind_assumptions(const Model *model);
// Returns the joint prior of the parameters that have priors, with known values substituted.
const Distribution *model_compute_prior(const Model *model);
// Returns the joint posterior, which is symbolic if there are no data. An improper posterior is not
// an error.
const Distribution *model_compute_posterior(const Model *model, Derivation *steps);
// Like those two, but include only the observed groups, or the coefficients of a large regression,
// that occur in `used`.
const Distribution *model_compute_prior_of(const Model *model, Expr used);
const Distribution *model_compute_posterior_of(const Model *model, Expr used);
// Returns whether the update of `model` integrates out a block of coefficients, and leaves at most
// one scale. Clears a recoverable error.
bool model_is_large_regression(const Model *model);
// Returns `e` with a symbol for each sum of the coefficients of such a `model`.
// model_compute_posterior_of includes the distribution of that symbol.
Expr model_abbreviate_coefficients(Expr e, const void *model);
// Returns the posterior with its intermediate results; see inference/exact/update.h.
const struct BayesUpdate *model_compute_update(const Model *model);
// Returns `model`, or for a small regression a copy whose update has exact formulas in place of a
// block of coefficients. Those are for showing, and are slow to derive. Clears a recoverable error.
const Model *model_select_symbolic(const Model *model);
// Returns true if the data are impossible under the prior. Clears any recoverable error.
bool model_has_impossible_data(const Model *model);
// Like model_replace_prior, but also fails if the data are impossible at every point mass.
const Model *model_set_prior(const Model *model, Prior prior);
// Returns the marginal likelihood, which may be an unevaluated integral.
Expr compute_marginal_likelihood(const Model *model, Derivation *steps);
// Returns the comma-separated names of the observed variables, such as "x, y".
const Message *model_format_data_names(const Model *model);

// Returns the distribution of one new observation `symbol` given the parameters, with `constants`
// set to `values`. In a hierarchical model it is from a new group, given the hyperparameters.
const Distribution *build_new_observation_dist(const Model *model, const Likelihood *likelihood,
                                               Expr symbol, ExprList constants, ExprList values);

// Returns the symbolic posterior `dist` with the conditions that continuous data satisfy with
// probability 1 moved from `propriety.condition` to `propriety.reason`, or `dist` itself if it has
// none.
const Distribution *apply_almost_sure_propriety(const Model *model, const Distribution *dist);
