#include "inference/mcmc/collinearity.h"

#include "algebra/derivative.h"
#include "expr/lists.h"
#include "inference/mcmc/gaussian_form.h"
#include "inference/mcmc/sites.h"
#include "model/model_resolve.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Returns the graph of the scalar parameters of `model` under flat priors, or NULL if it has none.
static const ModelGraph *build_likelihood_graph(const Model *model) {
    Model *draft = model_create_draft(model);
    Prior *priors = NULL;
    draft->prior_count = 0;
    int location_count = 0;
    for (int k = 0; k < model->parameter_count; k++) {
        const Variable *parameter = &model->parameters[k];
        if (ex_is_indexed(parameter->symbol))
            return NULL;
        if (exprs_has(model->known, parameter->symbol) ||
            !parameter_is_in_likelihood(model, parameter->symbol))
            continue;
        Distribution *flat = dist_create(1, parameter, model->assumptions);
        flat->kernel = ex_int(1);
        APPEND(priors, draft->prior_count, (Prior){.dist = flat});
        location_count += is_location(*parameter);
    }
    draft->priors = priors;
    return location_count > 1 ? build_model_graph(draft) : NULL;
}

// Returns the columns of data that multiply the `coefficients` in the factors of `graph`.
static ExprList list_columns(const ModelGraph *graph, const Predictor *predictors,
                             ExprList coefficients) {
    ExprList columns = {0};
    for (int k = graph->model->prior_count; k < graph->factor_count; k++)
        for (int j = 0; j < coefficients.count; j++) {
            Expr predictor =
                predictors[k].location ? predictors[k].location : predictors[k].formula;
            Expr column = ex_differentiate(predictor, coefficients.items[j]);
            if (!ex_is_zero(column))
                exprs_add_unique(&columns, column);
        }
    return columns;
}

bool check_coefficients_identified(const Model *model) {
    bool has_covariates = false;
    for (int k = 0; k < model->likelihood_count; k++)
        has_covariates |= model->likelihoods[k].covariates.count > 0;
    const ModelGraph *graph =
        has_covariates && model_has_data(model) ? build_likelihood_graph(model) : NULL;
    if (!graph)
        return error_recover_from(ERRORS_REJECTED);
    const Predictor *predictors = find_predictors(graph);
    Span *span = span_create(graph->slot_count, measure_magnitudes(graph, predictors));
    int missing_rank = 0;
    for (int k = 0; k < graph->variable_count; k++)
        missing_rank += is_location_variable(&graph->variables[k]);
    for (int k = graph->model->prior_count; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        if (!predictors[k].is_linear ||
            has_location_variable(graph, factor, predictors[k].log_density))
            return !has_error();
        for (int row = 0; row < factor->row_count && missing_rank > 0; row++) {
            Site site = create_site(graph, &predictors[k], row);
            missing_rank -= span_add(span, &site, NULL);
        }
    }
    ExprList coefficients = {0};
    for (int k = 0; k < graph->variable_count && missing_rank > 0; k++)
        if (is_location_variable(&graph->variables[k]) &&
            !span_has_slot(span, graph->variables[k].offset))
            exprs_add(&coefficients, graph->variables[k].symbol);
    if (coefficients.count == 0)
        return !has_error();
    const Message *names = dist_format_label(coefficients, NULL), *columns = NULL;
    ExprList formulas = list_columns(graph, predictors, coefficients);
    for (int k = 0; k < formulas.count; k++)
        columns = message_join(
            columns, ", ",
            format_message(ex_is_one(formulas.items[k]) ? "$%m$ (the intercept)" : "$%m$",
                           formulas.items[k]));
    set_undefined_error(
        coefficients.count == 1
            ? "The coefficient %p is not identified: its column, %p, is 0 in every row."
            : "The coefficients %p are not identified: their columns, %p, are collinear, so the "
              "likelihood is constant along a line.",
        names, columns);
    return set_error_hint("Remove a term from the model, or give the coefficients a proper prior.");
}
