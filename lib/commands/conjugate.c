// The `conjugate` command: derives the conjugate prior and sufficient statistics of a likelihood.
#include "inference/exact/conjugate.h"

#include "commands/clauses.h"
#include "report/describe.h"
#include "runtime/heap.h"

// Returns a copy of the hierarchical `model` for a single group with one observation, and rewrites
// `likelihood` and `selected` without indices.
static const Model *restrict_to_one_group(const Model *model, const Likelihood **likelihood,
                                          ExprList *selected) {
    ExprList from = {0}, to = {0};
    ExprList symbols = ex_find_symbols((*likelihood)->dist->density);
    for (int k = 0; k < symbols.count; k++)
        if (ex_is_indexed(symbols.items[k])) {
            exprs_add(&from, symbols.items[k]);
            exprs_add(&to, ex_symbol(symbols.items[k]->name));
        }
    Likelihood single = {.variable = ex_symbol((*likelihood)->variable->name), .size = ex_int(1)};
    single.dist = dist_substitute((*likelihood)->dist, from.count, from.items, to.items);
    Model *group = COPY(model);
    Variable *variables = NEW_ARRAY(Variable, selected->count);
    for (int k = 0; k < selected->count; k++) {
        variables[k] = *model_find_parameter(model, selected->items[k]);
        variables[k].symbol = ex_substitute_list(selected->items[k], from, to);
        exprs_add(&single.parameters, variables[k].symbol);
    }
    group->parameter_count = selected->count;
    group->parameters = variables;
    group->assumptions = single.dist->assumptions;
    *selected = single.parameters;
    *likelihood = COPY(&single);
    return group;
}

static bool show_conjugate_prior(Report *report, const Model *model, const Likelihood *likelihood,
                                 ExprList selected) {
    if (exprs_to_expr(selected)->flags & CONTAINS_INDEXED && likelihood->dist->density)
        model = restrict_to_one_group(model, &likelihood, &selected);
    const ConjugatePrior *conjugate =
        derive_conjugate_prior(model, likelihood, selected, report_add_steps(report));
    const Message *data = format_message("%m", ex_symbol(likelihood->variable->name));
    if (!conjugate) {
        set_unable_error(
            "No conjugate prior was found for %p: the log-likelihood does not separate into "
            "functions of the data times functions of the parameters.",
            dist_format_label(selected, NULL));
        return set_error_hint("Any prior can be used: `posterior` then integrates numerically.");
    }
    if (conjugate->prior->kind == DIST_PRODUCT)
        describe_factors(report, conjugate->prior, NULL);
    describe_propriety(report, conjugate->prior);
    report_set_formula(report, "statistics", exprs_to_expr(conjugate->statistics));
    const BayesUpdate *update = compute_bayes_update(conjugate->prior, conjugate->loglik, false,
                                                     conjugate->prior->assumptions);
    if (!update)
        return false;
    report_add_text(report, "The data update it to");
    describe_factors(report, update->posterior, data);
    return true;
}

static bool run_conjugate(Context *context) {
    ExprList selected = {0};
    if (!evaluate_selection(context, &selected))
        return false;
    const Model *model = context->state.model;
    model = selected.count > 0 ? model_reparameterize(model, selected) : model;
    for (int k = 0; model && k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        ExprList parameters = likelihood->parameters;
        if (selected.count > 0)
            parameters = exprs_subtract(parameters, exprs_subtract(parameters, selected));
        if (parameters.count > 0 &&
            !show_conjugate_prior(context->report, model, likelihood, parameters))
            return false;
    }
    return model != NULL;
}

const Command conjugate_command = {
    .name = "conjugate",
    .group = "Derive",
    .usage = "conjugate [FAMILY] [for PARAMS]",
    .summary = "Derive the conjugate prior and the sufficient statistics",
    .details = "Reads the sufficient statistics off the likelihood, gives the prior the same form, "
               "names it, and shows how the data update it. The model's prior is not changed.",
    .example = "conjugate poisson\nconjugate normal for sigma^2",
    .words = "for",
    .run = run_conjugate,
};
