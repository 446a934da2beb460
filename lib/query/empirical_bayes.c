#include "query/empirical_bayes.h"

#include "algebra/derivative.h"
#include "distribution/claims.h"
#include "inference/exact/collapsed_plate.h"
#include "inference/exact/posterior.h"
#include "inference/exact/update.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "model/plates.h"
#include "query/point_estimate.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Returns the scalar symbols in the priors that have no prior of their own and no value. With a
// group column, so are those of the likelihood, such as the variance within groups.
static ExprList find_hyperparameters(const Model *model) {
    ExprList candidates = {0}, found = {0};
    for (int k = 0; k < model->prior_count; k++)
        exprs_add_missing(&candidates, dist_find_free_symbols(model->priors[k].dist));
    for (int k = 0; model_has_plates(model) && k < model->likelihood_count; k++)
        exprs_add_missing(&candidates, model->likelihoods[k].parameters);
    for (int k = 0; k < candidates.count; k++) {
        Expr symbol = candidates.items[k];
        if (!ex_is_indexed(symbol) && !model_find_prior(model, symbol) &&
            model_bind_data(model, symbol) == symbol)
            exprs_add(&found, symbol);
    }
    return found;
}

// Returns `model` with a flat prior for each of `variables`, which makes them unknowns of its
// graph.
static const Model *add_flat_priors(const Model *model, int count, const Variable *variables) {
    Model *draft = model_create_draft(model);
    Prior *priors = NEW_ARRAY(Prior, count + model->prior_count);
    for (int k = 0; k < count; k++) {
        Distribution *flat = dist_create(1, &variables[k], model->assumptions);
        flat->kernel = ex_int(1);
        priors[k].dist = flat;
    }
    for (int k = 0; k < model->prior_count; k++)
        priors[count + k] = model->priors[k];
    draft->priors = priors;
    draft->prior_count += count;
    return draft;
}

// Returns the groups of `model` with their parameter integrated out. Returns NULL if it has none,
// or with an error if that fails.
static const CollapsedPlate *collapse_groups(const Model *model, int count,
                                             const Variable *variables) {
    if (!model_has_plates(model))
        return find_group_prior(model) ? collapse_plate(model) : NULL;
    if (model->prior_count == 1)
        return collapse_plate(add_flat_priors(model, count, variables));
    set_unable_error("With a group column, `prior empirical` needs the parameter of the groups to "
                     "be the only one with a prior, and this model has %d priors.",
                     model->prior_count);
    return set_error_hint("Give the hyperparameters a prior instead.");
}

// Returns the log marginal likelihood as a function of the hyperparameters, or NULL with an error.
static Expr compute_marginal_loglik(const Model *model, const CollapsedPlate *groups) {
    if (groups && model->prior_count == 1)
        return compute_collapsed_loglik(groups).log_likelihood;
    const BayesUpdate *update = model_compute_update(model);
    if (update && update->prior->propriety.finite == NO)
        return set_undefined_error("Part of the prior is improper, so there is no marginal "
                                   "likelihood to maximise.");
    Expr log_marginal = update ? compute_log_marginal(update) : NULL;
    return ex_is_valid(log_marginal) ? log_marginal
                                     : set_unable_error("Cannot compute the marginal likelihood.");
}

// Adds the steps that give `estimates`, the values of `variables` that maximise `log_marginal`.
static void show_estimate_steps(const Model *model, const CollapsedPlate *groups, Expr log_marginal,
                                const Variable *variables, Expr estimates, Derivation *steps) {
    const Assumptions *assumptions = model->assumptions;
    ExprList symbols = get_variable_symbols(estimates->count, variables),
             values = {estimates->count, (Expr *)estimates->args};
    if (groups)
        show_group_marginal(groups, symbols, steps);
    Expr shown = ex_select_terms(log_marginal, symbols);
    if (is_undisplayable(shown))
        return;
    const Message *label =
        dist_format_label(exprs_create_single(ex_symbol(model->likelihoods[0].variable->name)),
                          dist_format_label(symbols, NULL));
    Step *step =
        step_write(steps, "marginal-likelihood",
                   groups ? "Add the logs over the groups" : "Integrate out the parameters",
                   "$log p(%p) = %m +$ constant", label, shown);
    step_explain(step, "The marginal likelihood is the likelihood averaged over the prior.");
    step_claim_proportional(step, ex_exp(log_marginal), ex_exp(shown), symbols, assumptions);
    for (int k = 0; k < symbols.count; k++) {
        Expr slope = ex_differentiate(shown, symbols.items[k]);
        if (ex_is_valid(slope) && !is_undisplayable(slope))
            step_claim_equal(step_write(steps, "differentiate", "Differentiate",
                                        "$∂/∂%m log p(%p) = %m$", symbols.items[k], label, slope),
                             ex_call2(FN_DERIVATIVE, shown, symbols.items[k]), slope, assumptions);
    }
    bool is_numerical = estimates->flags & CONTAINS_REAL;
    step = step_write(steps, "estimate",
                      is_numerical ? "Maximise numerically"
                                   : "Set this to 0, and compare with the bounds",
                      is_numerical ? "$%p ≈ %p$" : "$%p = %p$", dist_format_label(symbols, NULL),
                      dist_format_label(values, NULL));
    step_claim_maximum(step, shown, variables, values, assumptions);
}

const Model *estimate_hyperparameters(const Model *model, Derivation *steps) {
    if (!check_model_ready(model))
        return NULL;
    Model *draft = model_create_draft(model);
    remove_known_values(draft, model->estimated);
    ExprList symbols = find_hyperparameters(draft);
    if (symbols.count == 0) {
        set_error("The prior has no unknown hyperparameter to estimate.");
        return set_error_hint("Write it with a name, as in `prior theta[i] | b ~ Gamma(2, b)`.");
    }
    if (!model_has_data(model)) {
        set_error("Empirical Bayes estimates %p from the data, and there are none yet.",
                  dist_format_label(symbols, NULL));
        return set_error_hint("Use `observe` first.");
    }
    Variable *variables = NEW_ARRAY(Variable, symbols.count);
    for (int k = 0; k < symbols.count; k++)
        variables[k] = (Variable){symbols.items[k],
                                  assumptions_get_range(draft->assumptions, symbols.items[k])};
    const CollapsedPlate *groups = collapse_groups(draft, symbols.count, variables);
    Expr log_marginal = has_error() ? NULL : compute_marginal_loglik(draft, groups);
    if (!log_marginal)
        return NULL;
    PointEstimate optimum;
    if (!find_point_estimate(log_marginal, symbols.count, variables, draft->assumptions,
                             "marginal likelihood", NULL, &optimum) ||
        !require_global_maximum(&optimum, "marginal likelihood"))
        return NULL;
    if (optimum.is_tied)
        return set_undefined_error("The marginal likelihood has no unique maximum in %p.",
                                   dist_format_label(symbols, NULL));
    if (steps)
        show_estimate_steps(draft, groups, log_marginal, variables, optimum.maximiser, steps);
    model = draft;
    for (int k = 0; model && k < symbols.count; k++)
        model = model_set_constant(model, symbols.items[k], optimum.maximiser->args[k]);
    if (model) {
        draft = model_create_draft(model);
        draft->estimated = symbols;
        return draft;
    }
    if (!error_recover_from(ERROR_INVALID))
        return NULL;
    set_undefined_error("The marginal likelihood is highest at $%p = %m$, where the prior is "
                        "degenerate.",
                        dist_format_label(symbols, NULL),
                        symbols.count == 1 ? optimum.maximiser->args[0] : optimum.maximiser);
    return set_error_hint("Give the hyperparameters a prior instead.");
}
