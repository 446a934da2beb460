// Derives the posterior mean as a weighted average, and its large-sample limit.
#include "query/consistency.h"

#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "distribution/claims.h"
#include "distribution/terms.h"
#include "inference/exact/posterior.h"
#include "model/mle.h"
#include "model/observations.h"
#include "query/query.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// A mean with more than MAX_MEAN_NODES nodes is not written as a weighted average. That of a
// mixture with more than MAX_COMPONENTS components is not derived.
enum { MAX_MEAN_NODES = 60, MAX_COMPONENTS = 5 };

bool init_consistency_problem(const Model *model, ConsistencyProblem *problem) {
    if (!check_model_ready(model))
        return false;
    const Distribution *prior = model_compute_prior(model);
    if (!prior)
        return false;
    if (model->likelihood_count != 1 || prior->dimension != 1 ||
        model->likelihoods[0].dist->dimension != 1)
        return set_unable_error(
            "This command requires a model with one parameter and one likelihood.");
    Model *without_data = COPY(model_truncate_data(model, 0));
    const Likelihood *likelihood = without_data->likelihoods;
    Range support = likelihood->dist->variables[0].range;
    bool is_trial_count = ex_is_one(likelihood->size) && support.is_integer &&
                          exprs_has(likelihood->constants, support.hi);
    Expr size = is_trial_count ? support.hi : likelihood->size;
    without_data->cache = NEW(ModelCache);
    remove_known_values(without_data, exprs_create_single(size));
    *problem = (ConsistencyProblem){without_data, without_data->likelihoods, prior->variables[0],
                                    ex_is_one(size) ? NULL : size, is_trial_count};
    return true;
}

// Returns `moment` if it is a finite closed form. Otherwise clears its error and returns NULL.
static Expr filter_closed_form(Expr moment) {
    error_recover_from(ERRORS_REJECTED);
    unsigned excluded = CONTAINS_INTEGRAL | CONTAINS_INFINITY;
    return ex_is_valid(moment) && !(moment->flags & excluded) ? moment : NULL;
}

static void find_estimate_weight(const ConsistencyProblem *problem, PosteriorLimits *limits,
                                 const Assumptions *assumptions, Derivation *steps) {
    const Model *model = problem->model;
    Expr theta = problem->parameter.symbol;
    Expr log_likelihood = model_compute_loglik(model).log_likelihood;
    Expr prior_mean = filter_closed_form(dist_compute_mean(model_compute_prior(model), theta));
    Expr estimates = log_likelihood && prior_mean
                         ? solve_mle(log_likelihood, 1, &problem->parameter, assumptions, NULL)
                         : NULL;
    if (!estimates)
        return;
    Expr estimate = estimates->args[0];
    Expr weight = ex_simplify(
        ex_div(ex_sub(limits->mean, prior_mean), ex_sub(estimate, prior_mean)), assumptions);
    if (!ex_is_valid(weight))
        return;
    Expr complement = ex_simplify(ex_one_minus(weight), assumptions);
    bool uses_data = exprs_has(ex_find_all_symbols(weight), problem->likelihood->variable);
    Step *step =
        step_write(steps, "weighted-average", "Write it as an average", "$= %m · %m + %m · %m$",
                   ex_hold(weight), ex_hold(estimate), ex_hold(complement), ex_hold(prior_mean));
    step_explain(
        step,
        "The estimate $%p = %m$ has the weight $w = %m$, and the prior mean $%m$ has $1 − w$.%s",
        format_estimate_label(theta), estimate, weight, prior_mean,
        uses_data ? " The weight depends on the data." : "");
    Expr sum = ex_add(ex_mul(weight, estimate), ex_mul(complement, prior_mean));
    step_claim_equal(step, limits->mean, sum, assumptions);
    limits->weight = weight;
}

typedef struct {
    const ConsistencyProblem *problem;
    const Distribution *dist; // of one observation, at the true value
    const Message *approximations;
} LlnSubstitution;

// Rewrite callback: replaces the statistic `e` by its large-sample approximation under the law of
// large numbers.
static Expr apply_large_numbers(Expr e, void *context) {
    LlnSubstitution *substitution = context;
    const ConsistencyProblem *problem = substitution->problem;
    Expr y = problem->likelihood->variable, value = NULL;
    Variable variable = substitution->dist->variables[0];
    if (problem->is_trial_count ? e != y : !ex_is_reduction(e))
        return e;
    if (problem->is_trial_count) {
        value = derive_expectation(variable.symbol, substitution->dist, NULL, NULL);
    } else if (e->function == FN_SUM) {
        Expr summand = ex_substitute(e->args[0], y, variable.symbol);
        value = ex_mul(problem->size, derive_expectation(summand, substitution->dist, NULL, NULL));
    } else if (e->function == FN_COUNT) {
        value = problem->size;
    } else if (e->args[0] == y) {
        value = e->function == FN_SAMPLE_MAX ? variable.range.hi : variable.range.lo;
    }
    // A sum over a covariate is not random, and its growth rate is unknown.
    if (!ex_is_valid(value) || (value->flags & (CONTAINS_INDEXED | CONTAINS_INFINITY)))
        return ex_undefined("the statistic has no known limit");
    substitution->approximations =
        message_join(substitution->approximations, ", ", format_message("$%m ≈ %m$", e, value));
    return value;
}

static void find_moment_limits(const ConsistencyProblem *problem, PosteriorLimits *limits,
                               const Assumptions *assumptions, Derivation *steps) {
    Expr theta = problem->parameter.symbol, n = problem->size, true_value = limits->true_value;
    const Distribution *dist = model_bind_dist(problem->model, problem->likelihood->dist);
    LlnSubstitution substitution = {problem, dist_substitute(dist, 1, &theta, &true_value), NULL};
    assumptions = assumptions_set_range(assumptions, true_value, problem->parameter.range);
    Expr substituted = ex_rewrite(limits->mean, apply_large_numbers, &substitution);
    Expr mean = ex_simplify(substituted, assumptions);
    limits->mean_limit = compute_limit(mean, n, ex_inf(), FROM_BELOW, assumptions);
    if (!limits->mean_limit)
        return;
    const Message *data = model_format_data_names(problem->model);
    const Message *text = format_message("For large $%m$, %p", n, substitution.approximations);
    Step *step = step_add(steps, "large-numbers", text, format_message("$≈ %m$", mean));
    step_explain(step, "By the law of large numbers, if the data come from the true value $%m$.",
                 true_value);
    step_claim_equal(step, substituted, mean, assumptions);
    step_add(steps, "limit", format_message("Let $%m → ∞$", n),
             format_message("$E[%m | %p] → %m$", theta, data, limits->mean_limit));
    if (!limits->variance)
        return;
    Expr variance = ex_rewrite(limits->variance, apply_large_numbers, &substitution);
    variance = ex_simplify(variance, assumptions);
    limits->variance_limit = compute_limit(variance, n, ex_inf(), FROM_BELOW, assumptions);
    if (!limits->variance_limit)
        return;
    step = step_write(steps, "limit", "Likewise the variance", "$Var(%m | %p) = %m → %m$", theta,
                      data, limits->variance, limits->variance_limit);
    step_claim_mean(step, model_compute_posterior(problem->model, NULL),
                    ex_powi(ex_sub(theta, limits->mean), 2), limits->variance);
}

PosteriorLimits derive_posterior_limits(const ConsistencyProblem *problem, Derivation *steps) {
    const Distribution *posterior = model_compute_posterior(problem->model, NULL);
    Expr theta = problem->parameter.symbol;
    Expr kernel = posterior ? posterior->kernel : NULL;
    PosteriorLimits limits = {
        .true_value = ex_create_fresh_symbol(string_format("%s0", theta->name), kernel)};
    if (theta->definition)
        limits.true_value = ex_transformed_symbol(
            ex_substitute(theta->definition, ex_symbol(theta->name), limits.true_value));
    bool has_formula = posterior && dist_count_components(posterior) <= MAX_COMPONENTS;
    limits.mean = filter_closed_form(has_formula ? dist_compute_mean(posterior, theta) : NULL);
    if (!posterior || !limits.mean)
        return limits;
    bool is_short = limits.mean->size <= MAX_MEAN_NODES;
    limits.variance = is_short ? filter_closed_form(dist_compute_variance(posterior, theta)) : NULL;
    Step *step = step_write(steps, "posterior-mean", "Posterior mean", "$E[%m | %p] = %m$", theta,
                            model_format_data_names(problem->model), limits.mean);
    step_claim_mean(step, posterior, theta, limits.mean);
    if (is_short)
        find_estimate_weight(problem, &limits, posterior->assumptions, steps);
    if (problem->size)
        find_moment_limits(problem, &limits, posterior->assumptions, steps);
    return limits;
}
