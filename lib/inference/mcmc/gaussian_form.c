#include "inference/mcmc/gaussian_form.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "runtime/heap.h"

bool has_location_variable(const ModelGraph *graph, const GraphFactor *factor, Expr e) {
    ExprList unknowns = factor_find_unknowns(factor, e);
    for (int k = 0; k < unknowns.count; k++)
        if (is_location_variable(
                &graph->variables[factor_find_binding(factor, unknowns.items[k])->variable]))
            return true;
    return false;
}

Expr list_factor_bounds(const GraphFactor *factor) {
    ExprList bounds = exprs_create_single(factor->support);
    for (int d = 0; d < factor->dist->dimension; d++) {
        Range range = factor->dist->variables[d].range;
        bounds = exprs_copy_and_add(exprs_copy_and_add(bounds, range.lo), range.hi);
    }
    return exprs_to_expr(bounds);
}

// Returns the linear `predictor` minus `centres`, which may be NULL for 0, in each of `row_count`
// rows.
static const Residual *build_residuals(const ModelGraph *graph, const Predictor *predictor,
                                       const TapeNode *centres, int row_count) {
    size_t entry_count = (size_t)row_count * (size_t)predictor->term_count;
    int *slots = heap_alloc_bytes(sizeof(int) * entry_count + 1);
    double *coefficients = NEW_DOUBLES(entry_count + 1);
    Residual *residuals = NEW_ARRAY(Residual, row_count);
    for (int row = 0; row < row_count; row++) {
        residuals[row] = (Residual){predictor->term_count, slots, coefficients,
                                    tape_get_value(predictor->offsets, row) -
                                        (centres ? tape_get_value(centres, row) : 0)};
        for (int k = 0; k < predictor->term_count; k++) {
            *slots++ = binding_get_slot(graph, predictor->terms[k].binding, row);
            *coefficients++ = tape_get_value(predictor->terms[k].coefficients, row);
        }
    }
    return residuals;
}

const Residual *const *build_component_residuals(const ModelGraph *graph,
                                                 const GraphFactor *factor) {
    const Distribution *dist = factor->dist;
    const Residual **residuals = NEW_ARRAY(const Residual *, dist->dimension);
    for (int k = 0; k < dist->dimension; k++) {
        Predictor predictor = {0};
        if (!match_linear_predictor(graph, factor,
                                    ex_sub(dist->variables[k].symbol, dist->arguments[0]->args[k]),
                                    &predictor))
            return NULL;
        residuals[k] = build_residuals(graph, &predictor, NULL, factor->row_count);
    }
    return residuals;
}

static bool find_multivariate_form(const ModelGraph *graph, const GraphFactor *factor,
                                   GaussianForm *form) {
    const Distribution *dist = factor->dist;
    const Residual *const *residuals = build_component_residuals(graph, factor);
    if (!residuals || has_location_variable(graph, factor, dist->arguments[1]))
        return false;
    Expr inverse = matrix_invert(dist->arguments[1], dist->assumptions);
    Expr determinant = matrix_compute_determinant(dist->arguments[1], dist->assumptions);
    *form = (GaussianForm){
        .height = ex_div(ex_add(ex_log(determinant), ex_mul(ex_int(dist->dimension),
                                                            ex_log(ex_mul(ex_int(2), ex_pi())))),
                         ex_int(-2))};
    for (int i = 0; inverse && i < dist->dimension; i++)
        for (int j = i; j < dist->dimension; j++) {
            Expr precision = ex_mul(ex_int(i == j ? 1 : 2), matrix_get_entry(inverse, i, j));
            if (!ex_is_zero(precision))
                APPEND(form->terms, form->term_count,
                       (GaussianTerm){precision, residuals[i], residuals[j]});
        }
    return inverse != NULL;
}

bool find_gaussian_form(const ModelGraph *graph, const GraphFactor *factor,
                        const Predictor *predictor, GaussianForm *form) {
    if (dist_get_family(factor->dist) == get_multivariate_normal_family())
        return factor->kind != FACTOR_CENSORED && find_multivariate_form(graph, factor, form);
    Expr g = predictor->log_density, eta = predictor->symbol;
    if (!predictor->is_linear || bound_degree(g, eta) != 2 ||
        has_location_variable(graph, factor, g))
        return false;
    Expr slope = ex_differentiate(g, eta), precision = ex_neg(ex_differentiate(slope, eta));
    Expr centre = ex_simplify(ex_div(ex_substitute(slope, eta, ex_int(0)), precision),
                              factor->dist->assumptions);
    const TapeNode *centres = factor_emit_expr(&(Tape){0}, factor, centre, (ExprList){0}, NULL);
    if (!centres || ex_contains(precision, eta))
        return false;
    const Residual *rows = build_residuals(graph, predictor, centres, factor->row_count);
    *form = (GaussianForm){ex_substitute(g, eta, centre), 1,
                           COPY((&(GaussianTerm){precision, rows, rows}))};
    return true;
}

const GaussianForm *find_gaussian_forms(const ModelGraph *graph, const Predictor *predictors) {
    int size = 0;
    for (int k = 0; k < graph->variable_count; k++) {
        if (graph->variables[k].state_count)
            return NULL;
        size += is_location_variable(&graph->variables[k]) ? graph->variables[k].size : 0;
    }
    GaussianForm *forms = NEW_ARRAY(GaussianForm, graph->factor_count);
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        if (has_location_variable(graph, factor, list_factor_bounds(factor)))
            return NULL;
        if (has_location_variable(graph, factor, factor->log_density) &&
            !find_gaussian_form(graph, factor, &predictors[k], &forms[k]))
            return NULL;
    }
    return size > 0 ? forms : NULL;
}
