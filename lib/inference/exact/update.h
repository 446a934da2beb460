// Multiplies a prior of any structure by a likelihood. Shared by the modules that apply Bayes'
// rule.
#pragma once

#include "distribution/domain.h"
#include "model/model.h"

// One component of a mixture or discrete prior, and its posterior.
typedef struct {
    const Distribution *prior, *posterior; // `posterior` is NULL if the data are impossible
    Expr prior_weight, posterior_weight;
    Expr log_marginal; // the log marginal likelihood; NULL if the marginal likelihood is 0
} Hypothesis;

typedef struct BayesUpdate {
    LogLikelihood loglik; // in a hierarchy, with the group parameters integrated out
    bool is_bounded;      // the likelihood is bounded, so a proper prior gives a proper posterior
    const Assumptions *assumptions;
    const Distribution *prior, *posterior; // in a hierarchy, of the hyperparameters
    int hypothesis_count;
    const Hypothesis *hypotheses;
    const struct CollapsedPlate *groups; // NULL unless the model is hierarchical
    // NULL unless the coefficients of a regression are integrated out, as groups are.
    const struct NormalBlock *coefficients;
    const Model *symbolic_model; // see model_select_symbolic; NULL unless those are few
    // The posterior of all the parameters, except groups and coefficients that are integrated out.
    // It has at least one of those if there are no other parameters.
    const Distribution *joint;
} BayesUpdate;

// Returns the update of `prior` by `loglik`. Sets an error and returns NULL if the data are
// impossible under `prior` or its components cannot be weighted.
BayesUpdate *compute_bayes_update(const Distribution *prior, LogLikelihood loglik, bool is_bounded,
                                  const Assumptions *assumptions);
// Returns the log marginal likelihood under a proper prior, which may contain an unevaluated
// integral, or NULL if it cannot be computed.
Expr compute_log_marginal(const BayesUpdate *update);
// Returns true if the likelihood is 0 on the whole support of `prior`.
bool is_update_impossible(const Distribution *prior, LogLikelihood loglik,
                          const Assumptions *assumptions);

// Adds the derivation of `update` to `steps`. `data` names the observed variables.
void show_update_steps(const BayesUpdate *update, const Message *data, Derivation *steps);
// The two cases of show_update_steps: for a prior with a kernel, and for a finite or mixture prior.
void show_kernel_update_steps(const BayesUpdate *update, const Message *data, Derivation *steps);
void show_hypothesis_steps(const BayesUpdate *update, const Message *data, Derivation *steps);
// Adds the step for the distribution of one group's observation, given the `hyperparameters`.
void show_group_marginal(const struct CollapsedPlate *groups, ExprList hyperparameters,
                         Derivation *steps);
// Returns the statement that the coefficients that `update` integrates out are jointly normal.
const Message *format_coefficient_block(const BayesUpdate *update, const Message *data);
// Returns `update` with one hypothesis for each value of the parameters, if they have only a few.
// Otherwise returns `update`.
const BayesUpdate *enumerate_hypotheses(const BayesUpdate *update);
// Returns true if each hypothesis of `update` fixes all the parameters.
bool has_only_point_masses(const BayesUpdate *update);
// Returns true if no factor of `dist` is conditional on another.
bool has_independent_factors(const Distribution *dist);
// Returns the variables of the trailing normal factors of `dist`, or an empty list if they are
// mutually independent.
ExprList find_normal_block(const Distribution *dist);
// Returns the conditioning variables of `factor`: those of `others` that it contains, then
// `data`. Returns NULL if there are none.
const Message *format_conditioning_list(const Distribution *factor, ExprList others,
                                        const Message *data);
