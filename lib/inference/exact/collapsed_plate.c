// The joint density of one group is a recognised kernel in that group's parameter, which gives both
// the parameter's conditional distribution and the group's marginal likelihood.
#include "inference/exact/collapsed_plate.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/elimination.h"
#include "distribution/family.h"
#include "distribution/recognition.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "model/plates.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// A joint distribution has a factor for each group that it lists.
enum { MAX_LISTED_GROUPS = 2000 };

// Returns true if `theta` is the only indexed parameter with a prior and occurs in exactly one
// likelihood.
static bool is_sole_group_parameter(const Model *model, Expr theta) {
    for (int k = 0; k < model->parameter_count; k++) {
        Expr other = model->parameters[k].symbol;
        if (ex_is_indexed(other) && other != theta && model_find_prior(model, other))
            return false;
    }
    int uses = 0;
    for (int k = 0; k < model->likelihood_count; k++)
        uses += exprs_has(model->likelihoods[k].parameters, theta);
    return uses == 1;
}

static const Distribution *build_row_marginal(Expr log_density, const Distribution *given,
                                              const Assumptions *assumptions) {
    const Distribution *named =
        recognize_direct_kernel(log_density, given->variables[0], assumptions).dist;
    if (named && named->propriety.finite == YES)
        return named;
    Expr density = build_factored_exp(log_density, assumptions);
    return dist_replace_propriety(dist_create_from_density(density, given->variables, assumptions),
                                  given->propriety);
}

bool model_has_collapsible_plate(const Model *model) {
    int dimension = 0, vector_count = 0;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        *(ex_is_indexed(dist->variables[0].symbol) ? &vector_count : &dimension) += dist->dimension;
    }
    return find_group_prior(model) || (model_has_plates(model) && model_has_data(model) &&
                                       vector_count == 1 && dimension <= MAX_NUMERICAL_DIMENSIONS);
}

// Sets an error and returns false unless each row of `sample` has a parameter of its own.
static bool check_row_sample(const GroupedSample *sample) {
    const Distribution *prior = sample->prior;
    if (!is_sole_group_parameter(sample->model, prior->variables[0].symbol) ||
        prior->dimension > 1 || !prior->kernel || !sample->likelihood->dist->density)
        return set_unable_error("A hierarchical model must have one indexed parameter, which has a "
                                "density and belongs to one likelihood.");
    Model isolated = *sample->model;
    isolated.likelihood_count = 1;
    isolated.likelihoods = sample->likelihood;
    return model_count_observations(&isolated) == sample->count ||
           set_unable_error("In a hierarchy each group needs its observed value; censored "
                            "values and summaries are not supported.");
}

// Returns `dist` as proper if the statistics of every group satisfy its condition for that.
static const Distribution *decide_group_propriety(const GroupedSample *sample,
                                                  const Distribution *dist,
                                                  const Assumptions *assumptions) {
    Expr condition = dist->propriety.condition;
    for (size_t group = 0; condition && group < sample->count; group++)
        if (!is_proved(instantiate_group_formula(sample, condition, group), assumptions))
            return dist;
    return condition ? dist_replace_propriety(
                           dist, create_propriety(ex_bool(true), dist->propriety.reason))
                     : dist;
}

const CollapsedPlate *collapse_plate(const Model *model) {
    bool is_by_row = find_group_prior(model);
    GroupedSample sample = is_by_row ? get_row_sample(model) : summarize_groups(model);
    if (is_by_row ? !check_row_sample(&sample) : !sample.likelihood)
        return NULL;
    const Distribution *prior = sample.prior;
    const Likelihood *likelihood = sample.likelihood;
    Expr theta = prior->variables[0].symbol;
    Variable y = likelihood->dist->variables[0];
    const Assumptions *assumptions = assumptions_set_range(
        assumptions_merge(sample.model->assumptions, prior->assumptions), y.symbol, y.range);
    for (int k = 0; k < likelihood->constraints.count; k++) {
        Constraint constraint = likelihood->constraints.items[k];
        if (!ex_contains(constraint.value, theta) && !ex_is_kind(constraint.value, EX_SYMBOL))
            assumptions = assumptions_add(assumptions,
                                          range_to_condition(constraint.range, constraint.value));
    }
    Expr log_joint = ex_add(build_expanded_log(likelihood->dist->density, assumptions),
                            build_expanded_log(dist_get_weight(prior), assumptions));
    // The sums of squares within a group stay apart from the terms that its parameter merges.
    Expr within = ex_int(0);
    if (sample.sums.count > 0) {
        Expr terms,
            others = ex_split_terms(expand_in_symbols(log_joint, sample.sums), sample.sums, &terms);
        within = ex_split_terms(terms, exprs_create_single(theta), &terms);
        log_joint = ex_add(others, terms);
    }
    KernelRecognition recognition = {0};
    if (prior->kernel && !range_depends_on(y.range, theta))
        recognition = recognize_kernel(log_joint, prior->variables[0], assumptions);
    if (recognition.dist && !is_by_row)
        recognition.dist = decide_group_propriety(&sample, recognition.dist, assumptions);
    if (!recognition.dist || recognition.dist->propriety.finite != YES ||
        (!prior->density && prior->propriety.finite != NO)) {
        set_unable_error(
            "The parameters $%m$ do not integrate out in closed form, which leaves one dimension "
            "per observation; numerical integration supports at most two.",
            theta);
        return set_error_hint("Give $%m$ a prior that is conjugate: `conjugate` finds one. "
                              "`conditionals` shows what a sampler would need.",
                              theta);
    }
    Expr log_marginal = ex_add(within, simplify_log_kernel(recognition.log_integral, assumptions));
    // The likelihood of a group's statistics is not a density of them, so it has no family.
    const Distribution *marginal =
        is_by_row ? build_row_marginal(log_marginal, likelihood->dist, assumptions)
                  : dist_create_from_density(build_factored_exp(log_marginal, assumptions), &y,
                                             assumptions);
    return COPY(&((CollapsedPlate){sample, recognition.dist, marginal}));
}

LogLikelihood compute_collapsed_loglik(const CollapsedPlate *plate) {
    const Model *model = plate->sample.model;
    Model *collapsed = model_create_draft(model);
    Likelihood *compound =
        get_draft_likelihood(collapsed, (int)(plate->sample.likelihood - model->likelihoods));
    ExprList parameters = get_variable_symbols(model->parameter_count, model->parameters);
    compound->dist = plate->marginal;
    compound->parameters = exprs_select_used(parameters, plate->marginal->density);
    LogLikelihood loglik = model_compute_loglik(collapsed);
    // The batches store the constants of the likelihood, but not those of the group prior.
    loglik.log_likelihood = model_substitute_known(model, loglik.log_likelihood);
    if (loglik.log_likelihood && plate->sample.log_constant)
        loglik.log_likelihood = ex_add(loglik.log_likelihood, plate->sample.log_constant);
    return loglik;
}

typedef struct {
    const GroupedSample *sample;
    size_t group;
} GroupSelection;

static Expr substitute_group(Expr e, const void *context) {
    const GroupSelection *selection = context;
    return instantiate_group_formula(selection->sample, e, selection->group);
}

const Distribution *append_group_dists(const GroupedSample *sample, const Distribution *hyper_dist,
                                       const Distribution *group_dist, Expr used) {
    // With hyperparameters, the caller may sample instead.
    if (!used && sample->count > MAX_LISTED_GROUPS)
        return set_error_of_kind(
            hyper_dist ? ERROR_UNABLE : ERROR_LIMIT, NO_POSITION,
            "A joint distribution can list at most %d groups, and there are %z.", MAX_LISTED_GROUPS,
            sample->count);
    const Distribution **factors = NULL;
    int count = 0;
    if (hyper_dist)
        APPEND(factors, count, hyper_dist);
    ExprList symbols = used ? ex_find_symbols(used) : (ExprList){0}, listed = {0};
    for (size_t group = 0; !used && group < sample->count; group++)
        exprs_add(&symbols, get_group_symbol(sample, group));
    for (int k = 0; k < symbols.count && budget_consume(1); k++) {
        size_t number = find_group_number(sample, symbols.items[k]);
        if (number == 0 && sample->graph && model_find_vector(sample->model, symbols.items[k]))
            return set_error("There is no group $%m$: the data have %z.", symbols.items[k],
                             sample->count);
        if (number == 0)
            continue;
        Expr symbol = get_group_symbol(sample, number - 1);
        if (!used || !exprs_has(listed, symbol))
            APPEND(factors, count,
                   dist_map_exprs(group_dist, substitute_group,
                                  &(GroupSelection){sample, number - 1}));
        exprs_add(&listed, symbol);
        // A group with a label can also be named by its number.
        if (symbol != symbols.items[k])
            APPEND(factors, count,
                   dist_create_point(symbols.items[k], symbol, group_dist->assumptions));
    }
    if (count == 0 && sample->count > 0)
        return append_group_dists(sample, NULL, group_dist, get_group_symbol(sample, 0));
    if (sample->count == 0)
        APPEND(factors, count, group_dist);
    const Assumptions *assumptions = (hyper_dist ? hyper_dist : group_dist)->assumptions;
    return has_error() ? NULL : dist_create_product(count, factors, assumptions);
}

bool compute_shrinkage(const CollapsedPlate *plate, Expr *estimate, Expr *shrinkage) {
    Expr y = plate->sample.response, expected = plate->sample.response_mean;
    Expr theta = plate->sample.prior->variables[0].symbol;
    const Assumptions *assumptions = plate->conditional->assumptions;
    Expr prior_mean = get_family_mean(plate->sample.prior);
    Expr mean = get_family_mean(plate->conditional);
    Expr scale, offset, slope, intercept;
    if (!expected || !prior_mean || !mean ||
        !match_linear(expected, theta, assumptions, &scale, &offset) || ex_is_zero(scale) ||
        !match_linear(mean, y, assumptions, &slope, &intercept))
        return false;
    *estimate = ex_div(ex_sub(y, offset), scale);
    *shrinkage = ex_factor(ex_one_minus(ex_mul(slope, scale)), assumptions);
    Expr weighted_mean = ex_add(*estimate, ex_mul(*shrinkage, ex_sub(prior_mean, *estimate)));
    return is_identically_zero(ex_sub(mean, weighted_mean), assumptions);
}
