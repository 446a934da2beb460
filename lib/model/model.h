// The declared model and its data. Models are immutable: each modification returns a new model.
#pragma once

#include "distribution/constraints.h"
#include "distribution/distribution.h"

typedef struct {
    // The indexed symbol y[i] for a sample, otherwise the symbol y. For a multinomial, `dist` is
    // over y[1], y[2], ...
    Expr variable;
    Expr size;                // n, or count(y) if the name n is in use; 1 for a single observation
    const Distribution *dist; // of `variable`, given all other symbols
    ExprList parameters; // symbols, transformed parameters (sigma^2) or indexed symbols (theta[i])
    ExprList covariates; // indexed symbols
    ExprList constants;  // other symbols, such as the n of Binomial(n, p)
    const struct Observations *observations; // NULL before any data
    Constraints constraints;
    // The name of a vector parameter whose length no prior or data have determined yet; until then
    // it has three components.
    const char *unsized_vector;
    ExprList design, design_columns; // covariates given before their observations, and their values
} Likelihood;

typedef enum {
    RULE_NONE, // given as a distribution or a formula
    RULE_FLAT,
    RULE_JEFFREYS,
    RULE_JEFFREYS_INDEPENDENT,
    RULE_REFERENCE,
    RULE_INVERSE_VARIANCE,
    RULE_UNIT_INFORMATION,
    RULE_G_PRIOR,
} PriorRule;

typedef struct {
    const Distribution *dist; // over the parameters that it covers, conditional on any others in it
    PriorRule rule;
    Expr rule_argument; // Zellner's g
    Constraints constraints;
    bool tracks_range; // a formula with no `on` clause, whose support follows the parameter ranges
    ExprList given;    // the conditioning variables, which are also parameters
    ExprList rule_parameters; // the arguments of `rule`, in order; may be powers of the parameters
    const char *unsized_vector; // as in a Likelihood, for z[i] ~ Categorical(w)
} Prior;

// A name bound to an expression, such as p for [p[1], p[2], 1 − p[1] − p[2]].
typedef struct Definition {
    const char *name;
    Expr value;
    const struct Definition *next;
} Definition;

// Cached derived results; empty in each new model.
typedef struct ModelCache {
    const struct LogLikelihood *loglik;
    const Distribution *prior;
    const struct BayesUpdate *update;
    const struct Error *update_error; // why there is no `update`, if that has been attempted
} ModelCache;

typedef struct Model {
    int likelihood_count;
    const Likelihood *likelihoods;
    int parameter_count; // of the likelihoods and priors; a parameter with no prior is treated as
                         // known
    const Variable *parameters;
    int prior_count;
    const Prior *priors;            // in dependency order
    const Assumptions *assumed;     // declared with `assume`
    const Assumptions *assumptions; // `assumed`, the ranges that families imply, and n = count(y)
    const Assumptions *allowed;   // like `assumptions`, but including boundary values such as p = 0
    ExprList known, known_values; // constants given values by `observe`, and those values
    ExprList estimated;   // the `known` hyperparameters whose values are empirical Bayes estimates
    ExprList subscripted; // the symbols such as theta[j] and theta[g[i]]; see model/plates.h
    ExprList group_names, group_columns; // vectors of data over groups, and their EX_COLUMN nodes
    const Definition *definitions;
    const struct Model *pending_model; // contains the priors declared before any likelihood
    ModelCache *cache;
} Model;

// Returns a model with no likelihoods, priors or data.
const Model *model_create_empty(void);
// Return `model` with one more assumption. Set an error and return NULL if it contradicts the
// declarations or the data.
const Model *model_assume_range(const Model *model, Expr symbol, Range range);
const Model *model_assume_condition(const Model *model, Expr condition);
// Replaces the priors of the parameters that `prior` covers. Sets an error and returns NULL if its
// support exceeds their ranges or excludes the data. model_set_prior also checks each point mass
// against the data.
const Model *model_replace_prior(const Model *model, Prior prior);

// Returns `model` without the priors of `symbols`. Ranges are not recomputed, so the result is only
// suitable as input to another modification.
const Model *model_remove_priors(const Model *model, ExprList symbols);
// Derives the prior of `prior.rule_parameters` by `prior.rule` and sets it. `derived` receives it
// before transformation to the model's parameters. Sets an error and returns NULL on failure.
const Model *model_apply_prior_rule(const Model *model, Prior prior, Derivation *steps,
                                    const Distribution **derived);
// Rederives the priors whose rules depend on the observed values. Sets an error and returns NULL on
// failure.
const Model *model_refresh_data_priors(const Model *model);
// Returns a new model that keeps the priors of `old` on the parameters of `likelihood`. The caller
// sets `variable`, `dist`, `parameters` and `constraints`; the other fields are derived. Sets an
// error and returns NULL if the declarations are inconsistent.
const Model *model_set_likelihood(const Model *old, Likelihood likelihood);
// Returns `old` with an additional likelihood. Sets an error and returns NULL if the declarations
// are inconsistent.
const Model *model_add_likelihood(const Model *old, Likelihood likelihood);
// Returns `model` with `name` bound to `value`.
const Model *model_define_name(const Model *model, const char *name, Expr value);
// Sets the length of the unsized vector parameter `name` of a multinomial or categorical. Returns
// `model` if there is none; sets an error and returns NULL on failure.
const Model *model_set_vector_length(const Model *model, const char *name, int length);
// Rewrites the likelihoods in `symbols`, each a parameter or a power of one (sigma or sigma^2). If
// any parameter changes, its prior and the data are dropped. Sets an error and returns NULL on
// failure.
const Model *model_reparameterize(const Model *model, ExprList symbols);
// Returns the parameters `symbols`, which `model` must have, with their ranges.
Variable *model_get_variables(const Model *model, ExprList symbols);
// Returns the parameter with the same base symbol as `symbol` (sigma^2 for sigma), or NULL.
const Variable *model_find_base_parameter(const Model *model, Expr symbol);
// Returns the range of `symbol`, which may be a transformed parameter such as sigma^2.
Range model_get_range(const Model *model, Expr symbol);
// Returns the range of the base symbol of `symbol`: that of sigma for sigma^2.
Range model_get_base_range(const Model *model, Expr symbol);

// Sets an error and returns false if `model` has no likelihood.
bool check_has_likelihood(const Model *model);
// Returns true if `symbol` is a parameter or a constant of `likelihood`.
bool likelihood_uses_symbol(const Likelihood *likelihood, Expr symbol);
// Returns true if any likelihood has observations.
bool model_has_data(const Model *model);
// Returns true if `likelihood` contributes to the posterior: it has data, or no likelihood has.
bool is_likelihood_active(const Model *model, const Likelihood *likelihood);
// Return the parameter `symbol` or its prior, respectively, or NULL if there is none.
const Variable *model_find_parameter(const Model *model, Expr symbol);
const Prior *model_find_prior(const Model *model, Expr symbol);
// Returns the likelihood whose observation or covariate is called `name`, or NULL.
const Likelihood *model_find_likelihood(const Model *model, const char *name);
// Returns the expression that `name` denotes: y[i] for y, √(sigma^2) for sigma, a list for a vector
// parameter. Returns NULL if `model` does not define it.
Expr model_resolve_name(const Model *model, const char *name);
// Returns true if `e` is the sample size of an indexed likelihood.
bool model_is_sample_size(const Model *model, Expr e);
// Returns `e` with the count of each covariate, as in mean(x), replaced by its sample size.
Expr substitute_sample_sizes(const Model *model, Expr e);
// Returns `e`, which may be NULL, with the latest values of the observed constants substituted.
Expr model_substitute_known(const Model *model, Expr e);
// Returns `e` with the observed constants, sample sizes, columns and summaries substituted.
Expr model_bind_data(const Model *model, Expr e);

// The joint log-likelihood of all the likelihoods; symbolic if there are no data.
typedef struct LogLikelihood {
    Expr log_likelihood;
    Expr support;     // the condition that the data impose on the parameters: max(y) < θ
    bool is_complete; // false if summaries caused parameter-free terms to be omitted
    bool is_symbolic; // the data are symbolic, so samples of probability 0 can be excluded
} LogLikelihood;

// Returns the cached joint log-likelihood. On failure, sets an error and the `log_likelihood` field
// is NULL.
LogLikelihood model_compute_loglik(const Model *model);
// Returns `model` with only its first `count` observations; 0 removes all data.
const Model *model_truncate_data(const Model *model, size_t count);
// Returns the total number of observations in all the likelihoods.
size_t model_count_observations(const Model *model);
