#include "inference/exact/normal_rows.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "eval/program.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { MAX_CELLS = 20000000, OPERATIONS_PER_BUDGET_UNIT = 200 };

// Returns the values of `e` in the rows of `factor`, or NULL if it contains an unknown.
static const double *evaluate_in_rows(const GraphFactor *factor, Expr e) {
    ExprList symbols = ex_find_symbols(e);
    const double **columns = NEW_ARRAY(const double *, symbols.count + 1);
    for (int k = 0; k < symbols.count; k++)
        if (!(columns[k] = factor_find_binding(factor, symbols.items[k])->values))
            return NULL;
    Program *program = program_compile(e, symbols.count, symbols.items);
    if (!program)
        return NULL;
    double *values = NEW_DOUBLES(factor->row_count), *inputs = NEW_DOUBLES(symbols.count + 1);
    for (int row = 0; row < factor->row_count; row++) {
        for (int k = 0; k < symbols.count; k++)
            inputs[k] = columns[k][row];
        values[row] = program_run(program, inputs);
    }
    return values;
}

// Writes a choice by the covariates, such as if(x = 1, a, b), as a sum of multiples of indicators.
static Expr linearize_choice(Expr e, void *coefficients) {
    ExprList symbols = *(ExprList *)coefficients;
    if (!ex_is_call(e, FN_IF) || !ex_contains_any(e, symbols) ||
        ex_contains_any(e->args[0], symbols))
        return e;
    Expr indicator = ex_hold(ex_if(e->args[0], ex_int(1), ex_int(0)));
    return ex_add(ex_mul(indicator, e->args[1]), ex_mul(ex_one_minus(indicator), e->args[2]));
}

// Appends the rows of the normal `factor`, whose variance is `variance` times any scale.
static bool append_rows(NormalRows *model, ResidualRows *rows, const GraphFactor *factor,
                        Expr variance) {
    const Distribution *dist = factor->dist;
    size_t size = (size_t)model->coefficients.count, first = (size_t)rows->row_count;
    Expr mean = ex_rewrite(dist->arguments[0], linearize_choice, &model->coefficients);
    LinearCombination residual =
        collect_coefficients(ex_sub(dist->variables[0].symbol, mean), model->coefficients, NULL);
    const double *variances = evaluate_in_rows(factor, variance);
    const double *offsets = evaluate_in_rows(factor, residual.constant);
    if (!variances || !offsets)
        return false;
    for (int row = 0; row < factor->row_count; row++) {
        if (!(variances[row] > 0))
            return false;
        rows->offsets[rows->row_count++] = offsets[row] / sqrt(variances[row]);
        model->log_variance_total += log(variances[row]);
    }
    for (int k = 0; k < residual.parts.count; k++) {
        int index = exprs_find_index(model->coefficients, residual.parts.items[k]);
        const double *slopes = evaluate_in_rows(factor, residual.coefficients.items[k]);
        if (index < 0 || !slopes)
            return false;
        for (size_t row = 0; row < (size_t)factor->row_count; row++)
            rows->slopes[(first + row) * size + (size_t)index] = slopes[row] / sqrt(variances[row]);
    }
    return true;
}

// Returns the factor of the variance of the normal `factor` that contains unknowns, and stores the
// rest in `known`.
static Expr split_variance(const GraphFactor *factor, Expr *known) {
    Expr variance = factor->dist->arguments[1], scale = NULL;
    *known = ex_split_factors(variance, factor_find_unknowns(factor, variance), &scale);
    return scale;
}

// Returns whether `factor` is normal rows, as opposed to a prior that is flat in the coefficients.
static bool has_residuals(const NormalRows *rows, const GraphFactor *factor) {
    return factor->kind != FACTOR_PRIOR || ex_contains_any(factor->log_density, rows->coefficients);
}

// Checks that each factor with residuals is normal, and finds the scale in each of `parameters`.
static bool find_scales(const ModelGraph *graph, ExprList parameters, NormalRows *rows) {
    ExprList used = {0};
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        if (factor_find_unknowns(factor, factor->support).count)
            return false;
        if (!has_residuals(rows, factor))
            continue;
        if (factor->kind == FACTOR_CENSORED ||
            dist_get_family(factor->dist) != family_find("Normal"))
            return false;
        Expr known, scale = split_variance(factor, &known);
        if (ex_is_one(scale))
            continue;
        bool is_second = parameters.count > 1 && factor->kind == FACTOR_PRIOR;
        Expr *slot = is_second ? &rows->prior_scale : &rows->scale;
        if ((*slot && scale != *slot) || ex_find_symbols(scale).count > 1 + is_second ||
            exprs_subtract(ex_find_symbols(scale), parameters).count)
            return false;
        *slot = scale;
        exprs_add_missing(&used, ex_find_symbols(scale));
    }
    return used.count == parameters.count;
}

// Returns the member of `rows` for the normal `factor`, and stores its known variance in `known`.
static ResidualRows *select_rows(NormalRows *rows, const GraphFactor *factor, Expr *known) {
    Expr scale = split_variance(factor, known);
    if (scale == rows->scale)
        return &rows->scaled;
    return rows->prior_scale && ex_is_one(scale) ? &rows->unshrunk : &rows->fixed;
}

// Allocates the rows of each kind. Returns false if they are too many, or if a model with a scale
// has an unscaled row that is not the prior of one coefficient.
static bool allocate_rows(const ModelGraph *graph, NormalRows *rows) {
    size_t size = (size_t)rows->coefficients.count, cells = 0;
    ExprList anchored = {0};
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        if (!has_residuals(rows, factor))
            continue;
        Expr known;
        ResidualRows *kind = select_rows(rows, factor, &known);
        ExprList used = exprs_select_used(rows->coefficients, factor->log_density);
        cells += (size_t)factor->row_count * size;
        if (cells > MAX_CELLS || (rows->scale && kind != &rows->scaled &&
                                  (used.count != 1 || factor->kind != FACTOR_PRIOR)))
            return false;
        kind->row_count += factor->row_count;
        if (kind == &rows->fixed)
            exprs_add_missing(&anchored, used);
    }
    if (!budget_consume((long)(cells * size / OPERATIONS_PER_BUDGET_UNIT / 2)))
        return false;
    rows->flat_count = rows->coefficients.count - anchored.count;
    ResidualRows *kinds[] = {&rows->fixed, &rows->scaled, &rows->unshrunk};
    for (int k = 0; k < LENGTH(kinds); k++) {
        size_t count = (size_t)kinds[k]->row_count;
        *kinds[k] = (ResidualRows){0, NEW_DOUBLES(count * size + 1), NEW_DOUBLES(count + 1)};
    }
    return true;
}

// Returns the prior of `variable`, which may share a joint prior that is flat in the coefficients.
static const Distribution *find_scale_prior(const ModelGraph *graph,
                                            const GraphVariable *variable) {
    const Distribution *prior = graph->factors[variable->prior].dist;
    if (prior->dimension == 1)
        return prior;
    return dist_normalize_kernel(prior->kernel, 1, &(Variable){variable->symbol, variable->range},
                                 prior->assumptions, NULL);
}

// Returns the product of the priors of `parameters`. Returns NULL if one of them is a factor with
// residuals, or if another factor without residuals has that parameter.
static const Distribution *multiply_scale_priors(const ModelGraph *graph, const NormalRows *rows,
                                                 ExprList parameters) {
    const Distribution **priors = NULL;
    int count = 0;
    for (int j = 0; j < graph->variable_count; j++) {
        const GraphVariable *variable = &graph->variables[j];
        if (!exprs_has(parameters, variable->symbol))
            continue;
        for (int k = 0; k < graph->factor_count; k++)
            if (has_residuals(rows, &graph->factors[k])
                    ? k == variable->prior
                    : k != variable->prior &&
                          ex_contains(graph->factors[k].log_density, variable->symbol))
                return NULL;
        bool is_joint = graph->factors[variable->prior].dist->dimension > 1;
        const Distribution *prior =
            is_joint && parameters.count > 1 ? NULL : find_scale_prior(graph, variable);
        if (!prior)
            return NULL;
        APPEND(priors, count, prior);
    }
    return count > 1 ? dist_create_product(
                           count, priors,
                           assumptions_merge(priors[0]->assumptions, priors[1]->assumptions))
           : count ? priors[0]
                   : NULL;
}

bool extract_normal_rows(const ModelGraph *graph, int max_parameter_count, NormalRows *rows) {
    ExprList parameters = {0};
    *rows = (NormalRows){0};
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        bool is_coefficient = is_location((Variable){variable->symbol, variable->range});
        exprs_add(is_coefficient ? &rows->coefficients : &parameters, variable->symbol);
        if (ex_is_indexed(variable->symbol) || parameters.count > max_parameter_count)
            return false;
    }
    if (!find_scales(graph, parameters, rows) || !allocate_rows(graph, rows))
        return false;
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        Expr known = NULL;
        ResidualRows *kind = has_residuals(rows, factor) ? select_rows(rows, factor, &known) : NULL;
        if (kind && !append_rows(rows, kind, factor, known))
            return false;
    }
    rows->scale_prior = multiply_scale_priors(graph, rows, parameters);
    return parameters.count == 0 || rows->scale_prior;
}
