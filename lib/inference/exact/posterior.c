// Bayes' rule on a model: combines the priors with the log-likelihood and caches the result.
#include "inference/exact/posterior.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/elimination.h"
#include "distribution/factorization.h"
#include "distribution/family.h"
#include "inference/exact/collapsed_plate.h"
#include "inference/exact/element_priors.h"
#include "inference/exact/normal_states.h"
#include "inference/exact/update.h"
#include "inference/exact/wishart_marginal.h"
#include "model/plates.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_SYMBOLIC_COEFFICIENTS = 3, MAX_LOG_MAGNITUDE = 700 };

// Returns `e` unchanged if an indexed symbol remains after binding, because assumptions and group
// distributions refer to an arbitrary row.
static Expr bind_unless_indexed(Expr e, const void *model) {
    Expr result = model_bind_data(model, e);
    return ex_is_valid(result) && !(result->flags & CONTAINS_INDEXED) ? result : e;
}

const Distribution *model_bind_dist(const Model *model, const Distribution *dist) {
    bool has_values = model_has_data(model) || model->known.count > 0;
    return has_values ? dist_map_exprs(dist, bind_unless_indexed, model) : dist;
}

const Assumptions *model_bind_assumptions(const Model *model) {
    return assumptions_map_exprs(model->assumptions, bind_unless_indexed, model);
}

// Returns the product of the unindexed priors, which `model` stores in dependency order, or NULL if
// there are none.
static const Distribution *build_top_level_prior(const Model *model) {
    const Distribution **factors = NULL;
    int count = 0;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        if (!ex_is_indexed(dist->variables[0].symbol))
            APPEND(factors, count, model_bind_dist(model, dist));
    }
    return count ? dist_create_product(count, factors, model_bind_assumptions(model)) : NULL;
}

static bool check_has_prior(const Model *model) {
    if (model->prior_count > 0)
        return true;
    set_error("There is no prior yet.");
    return set_error_hint("Declare one, as in `prior theta ~ Beta(1, 1)` or `prior jeffreys`.");
}

bool check_model_ready(const Model *model) {
    return check_has_likelihood(model) && check_has_prior(model);
}

const Distribution *model_compute_prior_of(const Model *model, Expr used) {
    const Distribution *matrix = find_used_matrix_prior(model, used);
    if (matrix)
        return build_wishart_marginal((WishartPosterior){.matrix = matrix}, used);
    if (used && model_has_plates(model)) {
        const Distribution *hyperprior = model_compute_prior(model);
        return has_error() ? NULL : append_element_priors(model, hyperprior, used);
    }
    bool is_whole = !used || !find_group_prior(model);
    if ((is_whole && model->cache->prior) || !check_has_prior(model))
        return model->cache->prior;
    const Distribution *dist = build_top_level_prior(model);
    if (find_group_prior(model) && !has_error()) {
        GroupedSample sample = get_row_sample(model);
        dist = append_group_dists(&sample, dist, sample.prior, used);
    }
    dist = has_error() ? NULL : dist;
    return is_whole ? model->cache->prior = dist : dist;
}

const Distribution *model_compute_prior(const Model *model) {
    return model_compute_prior_of(model, NULL);
}

static bool check_numerical_dimension(const Distribution *dist) {
    ExprList intractable = {0};
    Factorization joint = dist_split_product(dist);
    for (int k = 0; k < joint.count; k++)
        if (joint.factors[k]->dimension > MAX_NUMERICAL_DIMENSIONS &&
            joint.factors[k]->kind == DIST_KERNEL)
            intractable = dist_get_symbols(joint.factors[k]);
    if (intractable.count == 0 || dist->propriety.finite == NO)
        return true;
    set_unable_error("None of %p integrates out in closed form, which leaves %d dimensions; "
                     "numerical integration supports at most two.",
                     dist_format_label(intractable, NULL), intractable.count);
    return set_error_hint("Use conjugate priors, or fix a parameter by leaving it without a prior. "
                          "`conditionals` shows what a sampler would need.");
}

static bool is_symbolic_sum(Expr e) {
    return ex_is_call(e, FN_SUM) && !(e->flags & CONTAINS_COLUMN);
}

// Rejects symbolic posteriors that are too large: four regression coefficients already require
// inverting a matrix of ten sums.
static bool check_symbolic_size(LogLikelihood loglik, const Distribution *prior) {
    int location_count = 0;
    for (int k = 0; k < prior->dimension; k++)
        location_count += is_location(prior->variables[k]);
    int sum_count = ex_find_nodes(loglik.log_likelihood, is_symbolic_sum).count;
    if (location_count <= MAX_SYMBOLIC_COEFFICIENTS || sum_count <= 3 * location_count)
        return true;
    set_unable_error("With %d coefficients the posterior is too long to write in symbols.",
                     location_count);
    return set_error_hint("Observe the data first. `conditionals` works in symbols.");
}

// Returns true if the density of `dist` is bounded over the unknown parameters: it is a probability
// mass function, or its value at the mode does not depend on them.
static bool has_bounded_density(const Model *model, const Distribution *dist) {
    Variable y = dist->variables[0];
    if (y.range.is_integer)
        return true;
    Expr mode = dist->kind == DIST_FAMILY ? dist->family->mode : NULL;
    if (!mode || ex_contains_call(mode, FN_IF))
        return false;
    Expr mode_density = ex_substitute(dist->density, y.symbol, family_instantiate(dist, mode));
    ExprList symbols = ex_find_symbols(mode_density);
    for (int k = 0; k < symbols.count; k++)
        if (model_find_prior(model, get_vector_symbol(symbols.items[k])))
            return false;
    return ex_is_valid(mode_density) && !(mode_density->flags & CONTAINS_INFINITY);
}

static bool has_bounded_likelihood(const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (!has_bounded_density(model, model->likelihoods[k].dist))
            return false;
    return true;
}

static BayesUpdate *compute_hierarchical_update(const Model *model, const Distribution *hyperprior,
                                                const Assumptions *assumptions) {
    const CollapsedPlate *groups = collapse_plate(model);
    LogLikelihood loglik = groups ? compute_collapsed_loglik(groups) : (LogLikelihood){0};
    if (!loglik.log_likelihood)
        return NULL;
    // A group's likelihood integrated over an improper prior is not a distribution of its
    // observation.
    bool is_proper = groups->sample.prior->propriety.finite == YES;
    loglik.is_symbolic &= is_proper;
    bool bounded = is_proper && has_bounded_likelihood(model);
    BayesUpdate *update = hyperprior
                              ? compute_bayes_update(hyperprior, loglik, bounded, assumptions)
                              : NEW(BayesUpdate);
    if (!update || (hyperprior && !check_numerical_dimension(update->posterior)))
        return NULL;
    update->loglik = loglik;
    update->assumptions = assumptions;
    update->groups = groups;
    // The samplers have their own analysis of propriety.
    if (groups->sample.graph && hyperprior && update->posterior->propriety.finite == UNKNOWN)
        return set_unable_error("Cannot determine whether the posterior is proper.");
    update->joint = append_group_dists(&groups->sample, update->posterior, groups->conditional,
                                       hyperprior ? exprs_to_expr((ExprList){0}) : NULL);
    return update->joint ? update : NULL;
}

static const BayesUpdate *compute_regression_update(const Model *model, const NormalBlock *block) {
    const Assumptions *assumptions = model_bind_assumptions(model);
    // The residuals are not all 0, so the likelihood of the scale is bounded.
    BayesUpdate *update =
        block->scale_prior
            ? compute_bayes_update(block->scale_prior, block->loglik, true, assumptions)
            : NEW(BayesUpdate);
    if (!update)
        return NULL;
    if (update->posterior && update->posterior->propriety.finite == UNKNOWN)
        return set_unable_error("Cannot determine whether the posterior is proper.");
    update->loglik = block->loglik;
    update->assumptions = assumptions;
    update->coefficients = block;
    if (block->coefficients.count <= MAX_SYMBOLIC_SEMICONJUGATE || block->has_two_scales ||
        block->states) {
        Model *copy = COPY(model);
        copy->cache = COPY(model->cache);
        update->symbolic_model = copy;
    }
    update->joint = append_coefficients_by_state(block, update->posterior, ex_int(0));
    return update->joint ? update : NULL;
}

static void *report_too_many_dimensions(void) {
    return set_unable_error("The posterior has no closed form, and numerical integration supports "
                            "at most two dimensions.");
}

// Sets an error and returns false if a nonlinear model with a proper `prior` keeps too many
// dimensions. That avoids the slow test of the propriety of a kernel that cannot be used.
static bool check_reduced_dimension(const Model *model, const Distribution *prior,
                                    LogLikelihood loglik) {
    if (prior->dimension <= MAX_NUMERICAL_DIMENSIONS || prior->propriety.finite != YES ||
        !prior->kernel)
        return true;
    bool is_nonlinear = count_irreducible_parameters(model) > 0;
    Expr log_prior = build_expanded_log(prior->kernel, prior->assumptions);
    for (int k = 0; k < prior->dimension; k++)
        is_nonlinear |= is_location(prior->variables[k]) &&
                        bound_degree(log_prior, prior->variables[k].symbol) == NOT_POLYNOMIAL;
    if (!is_nonlinear || !model_has_data(model))
        return true;
    for (int k = 0; k < model->prior_count; k++)
        if (dist_is_kind(model->priors[k].dist, DIST_MIXTURE) ||
            model->priors[k].dist->dimension > 1)
            return true;
    Expr log_kernel = ex_add(loglik.log_likelihood, log_prior);
    Elimination rest = eliminate_variables(log_kernel, prior->dimension, prior->variables, NULL,
                                           prior->assumptions, NULL);
    return rest.remaining_count <= MAX_NUMERICAL_DIMENSIONS ||
           find_coupled_variables(ex_get_terms(rest.log_kernel), rest.remaining_count,
                                  rest.remaining)
                   .count <= MAX_NUMERICAL_DIMENSIONS ||
           report_too_many_dimensions();
}

static const BayesUpdate *compute_symbolic_update(const Model *model) {
    bool has_groups = model_has_collapsible_plate(model);
    if (model_has_data(model) && model->prior_count > 0 && model_requires_sampling(model) &&
        !(has_groups && model_has_plates(model)))
        return report_too_many_dimensions();
    const Distribution *hyperprior = check_model_ready(model) ? build_top_level_prior(model) : NULL;
    if (has_error())
        return NULL;
    const Assumptions *assumptions = model_bind_assumptions(model);
    BayesUpdate *update = NULL;
    if (has_groups) {
        update = compute_hierarchical_update(model, hyperprior, assumptions);
    } else {
        LogLikelihood loglik = model_compute_loglik(model);
        if (hyperprior && loglik.log_likelihood && check_symbolic_size(loglik, hyperprior) &&
            check_reduced_dimension(model, hyperprior, loglik))
            update = compute_bayes_update(hyperprior, loglik, has_bounded_likelihood(model),
                                          assumptions);
    }
    if (!update || has_error() ||
        (update->posterior && !check_numerical_dimension(update->posterior)))
        return NULL;
    return update;
}

static const BayesUpdate *compute_update(const Model *model) {
    enum { MAX_ELIMINATED_COEFFICIENTS = 30 }; // one at a time, in about a second
    bool is_large = model->parameter_count > MAX_NUMERICAL_DIMENSIONS && model_has_data(model);
    const NormalBlock *block = is_large ? eliminate_normal_block(model) : NULL;
    if (block)
        return compute_regression_update(model, block);
    if (!error_recover())
        return NULL;
    return is_large && count_normal_coefficients(model) > MAX_ELIMINATED_COEFFICIENTS
               ? report_too_many_dimensions()
               : compute_symbolic_update(model);
}

// Returns the cached update of `model`, or else the result of `compute`.
static const BayesUpdate *get_cached_update(const Model *model,
                                            const BayesUpdate *(*compute)(const Model *)) {
    ModelCache *cache = model->cache;
    if (cache->update_error && !has_error())
        error_restore(*cache->update_error);
    if (cache->update || has_error())
        return cache->update;
    // Some of the budget is kept for a sampler, which a larger model can fall back on.
    enum { ATTEMPT_BUDGET = 9000000 };
    bool is_large = model->parameter_count > MAX_NUMERICAL_DIMENSIONS && model_has_data(model);
    long outer_limit = is_large ? budget_begin_attempt(ATTEMPT_BUDGET) : 0;
    cache->update = compute(model);
    if (is_large && !budget_end_attempt(outer_limit))
        cache->update = set_unable_error("No closed form of the posterior was found within the "
                                         "limit for one statement.");
    if (error_get_current()->kind == ERROR_UNABLE)
        cache->update_error = COPY(error_get_current());
    return cache->update;
}

const BayesUpdate *model_compute_update(const Model *model) {
    return get_cached_update(model, compute_update);
}

// Returns the update of `model` if it has a block of coefficients, or else NULL. Clears a
// recoverable error.
static const BayesUpdate *find_block_update(const Model *model) {
    if (model->parameter_count <= MAX_NUMERICAL_DIMENSIONS || model->prior_count == 0 ||
        !model_has_data(model) || count_normal_coefficients(model) < 2)
        return NULL;
    const BayesUpdate *update = model_compute_update(model);
    return error_recover() && update && update->coefficients ? update : NULL;
}

const Model *model_select_symbolic(const Model *model) {
    const BayesUpdate *update = find_block_update(model);
    const Model *copy = update ? update->symbolic_model : NULL;
    if (copy && get_cached_update(copy, compute_symbolic_update))
        return copy;
    error_recover();
    return model;
}

// Returns whether each formula of `used` is at most quadratic in one of the `coefficients`, and has
// no other.
static bool is_simple_moment(Expr used, ExprList coefficients) {
    ExprList symbols = exprs_select_used(coefficients, used);
    bool is_list = ex_is_call(used, FN_LIST), is_simple = symbols.count <= 1;
    for (int k = 0; is_simple && is_list && k < used->count; k++)
        is_simple = is_simple_moment(used->args[k], symbols);
    int degree = is_simple && !is_list && symbols.count ? bound_degree(used, symbols.items[0]) : 0;
    return is_simple && degree != NOT_POLYNOMIAL && degree <= 2;
}

// A small model uses its exact formulas if `used` has all its coefficients, and falls back on them.
// With two scales, they are also the quicker way to show that any but a simple moment exists.
static const Distribution *compute_coefficient_posterior(const Model *model,
                                                         const BayesUpdate *update, Expr used) {
    ExprList coefficients = update->coefficients->coefficients;
    bool uses_all = !used || !exprs_subtract(coefficients, ex_find_symbols(used)).count;
    bool is_symbolic =
        uses_all || (update->coefficients->has_two_scales && !is_simple_moment(used, coefficients));
    const Model *symbolic = is_symbolic ? model_select_symbolic(model) : model;
    if (symbolic != model)
        return symbolic->cache->update->joint;
    const Distribution *dist =
        append_coefficients_by_state(update->coefficients, update->posterior, used);
    if (dist || !(uses_all || update->symbolic_model) || has_many_coefficients(model) ||
        !error_recover())
        return dist;
    update = compute_symbolic_update(model);
    return update ? update->joint : NULL;
}

bool model_is_large_regression(const Model *model) {
    const BayesUpdate *update = find_block_update(model);
    return update && !update->coefficients->has_two_scales;
}

Expr model_abbreviate_coefficients(Expr e, const void *model) {
    const BayesUpdate *update = ((const Model *)model)->cache->update;
    return update && update->coefficients ? abbreviate_linear_forms(update->coefficients, e) : e;
}

const Distribution *model_compute_posterior_of(const Model *model, Expr used) {
    WishartPosterior conjugate =
        used ? derive_wishart_posterior(model, NULL) : (WishartPosterior){0};
    if (conjugate.matrix)
        return build_wishart_marginal(conjugate, used);
    const BayesUpdate *update = model_compute_update(model);
    if (update && update->coefficients)
        return compute_coefficient_posterior(model, update, used);
    if (!update || !update->groups || update->groups->sample.count == 0)
        return update ? update->joint : NULL;
    const CollapsedPlate *plate = update->groups;
    return used || update->posterior
               ? append_group_dists(&plate->sample, update->posterior, plate->conditional, used)
               : update->joint;
}

const Distribution *model_compute_posterior(const Model *model, Derivation *steps) {
    model = model_select_symbolic(model);
    const BayesUpdate *update = model_compute_update(model);
    if (update && steps)
        show_update_steps(update, model_format_data_names(model), steps);
    return model_compute_posterior_of(model, NULL);
}

bool model_has_impossible_data(const Model *model) {
    const Distribution *prior =
        find_group_prior(model) || has_many_coefficients(model) || model_requires_sampling(model)
            ? NULL
            : build_top_level_prior(model);
    LogLikelihood loglik = prior ? model_compute_loglik(model) : (LogLikelihood){0};
    bool is_impossible =
        loglik.log_likelihood && is_update_impossible(prior, loglik, model_bind_assumptions(model));
    error_recover_from(ERRORS_REJECTED);
    return is_impossible;
}

const Model *model_set_prior(const Model *model, Prior prior) {
    model = model_replace_prior(model, prior);
    if (model && !prior.dist->kernel && model_has_data(model) && model_has_impossible_data(model))
        return set_error("The data are impossible at every value that this prior allows.");
    return model;
}

const Message *model_format_data_names(const Model *model) {
    const Message *names = NULL;
    for (int k = 0; k < model->likelihood_count; k++)
        if (is_likelihood_active(model, &model->likelihoods[k]))
            names = message_join(
                names, ", ", format_message("%m", ex_symbol(model->likelihoods[k].variable->name)));
    return names;
}

static bool check_marginal_defined(const Model *model, const BayesUpdate *update) {
    const Distribution *prior = update->groups ? update->prior : model_compute_prior(model);
    const Distribution *group_prior = update->groups ? update->groups->sample.prior : NULL;
    if (!prior || (group_prior && group_prior->propriety.finite != YES))
        prior = group_prior;
    if (!prior)
        return false;
    if (prior->propriety.finite == NO) {
        set_undefined_error(
            "The prior is improper, so the marginal likelihood has an arbitrary constant in it.");
        return set_error_hint("Give the parameters a proper prior.");
    }
    if (prior->propriety.finite == UNKNOWN && !prior->propriety.condition)
        return set_unable_error("Cannot determine whether the prior is proper or improper, and "
                                "only a proper one gives a marginal likelihood.");
    if (!update->loglik.is_complete) {
        set_undefined_error("The summaries do not determine the marginal likelihood.");
        return set_error_hint("Observe the values themselves.");
    }
    return true;
}

Expr compute_marginal_likelihood(const Model *model, Derivation *steps) {
    const BayesUpdate *update = model_compute_update(model);
    if (!update || !check_marginal_defined(model, update))
        return NULL;
    Expr log_marginal =
        update->prior ? compute_log_marginal(update) : update->loglik.log_likelihood;
    if (!ex_is_valid(log_marginal))
        return set_unable_error("Cannot compute the marginal likelihood.");
    double value = evaluate_log_mass(log_marginal);
    if (fabs(value) > MAX_LOG_MAGNITUDE)
        return set_unable_error(
            "The marginal likelihood is $e^%m$, which is beyond the floating-point range.",
            ex_real(value));
    const Assumptions *assumptions = update->assumptions;
    Expr marginal = !isnan(value) && (log_marginal->flags & CONTAINS_INTEGRAL)
                        ? ex_real(exp(value))
                        : ex_simplify(build_factored_exp(log_marginal, assumptions), assumptions);
    const Message *data = model_format_data_names(model);
    Step *step = step_write(steps, "marginal-likelihood", "Average the likelihood over the prior",
                            "$p(%p) = %m$", data, marginal);
    step_explain(step, "The marginal likelihood is the constant in Bayes' rule.");
    return marginal;
}
