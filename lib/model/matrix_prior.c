#include "model/matrix_prior.h"

#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/recognition_matrix.h"
#include "expr/lists.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Returns the first matrix of `model` whose entries are all variables of `dist`, or NULL.
static Expr find_covered_matrix(const Model *model, const Distribution *dist) {
    for (const Definition *entry = model->definitions; entry; entry = entry->next)
        if (ex_is_call(entry->value, FN_LIST) && entry->value->count > 1 &&
            entry->value->count <= MAX_SYMBOLIC_MATRIX_SIZE &&
            entry->value == create_symbol_matrix(entry->name, entry->value->count) &&
            exprs_subtract(ex_find_symbols(entry->value), dist_get_symbols(dist)).count == 0)
            return entry->value;
    return NULL;
}

// Returns the improper inverse Wishart of `matrix` that is a factor of `dist`, or NULL.
static const Distribution *match_determinant_power(const Distribution *dist, Expr matrix) {
    const Distribution *form = dist_create_improper_wishart(ex_int(0), matrix, dist->assumptions);
    Expr kernel = NULL, df = NULL, scatter = NULL;
    ex_split_factors(dist->kernel, dist_get_symbols(form), &kernel);
    return match_wishart_kernel(ex_log(kernel), form, form->assumptions, &df, &scatter) &&
                   scatter == form->arguments[1]
               ? dist_create_improper_wishart(df, matrix, dist->assumptions)
               : NULL;
}

bool append_split_prior(const Model *model, Prior prior, Prior **priors, int *count) {
    const Distribution *dist = prior.dist;
    bool is_formula = dist->kernel && (prior.tracks_range || prior.rule != RULE_NONE);
    Expr matrix = is_formula ? find_covered_matrix(model, dist) : NULL, kernel = dist->kernel;
    if (!matrix) {
        APPEND(*priors, *count, prior);
        return true;
    }
    Variable *variables = NULL;
    int dimension = 0;
    const Distribution *factor = match_determinant_power(dist, matrix);
    if (factor) {
        APPEND(*priors, *count, (Prior){.dist = factor});
        kernel = ex_split_factors(kernel, dist_get_symbols(factor), &(Expr){NULL});
    } else {
        variables = list_matrix_variables(matrix, &dimension);
    }
    for (int k = 0; k < dist->dimension; k++)
        if (!ex_contains(matrix, dist->variables[k].symbol))
            APPEND(variables, dimension, dist->variables[k]);
    if (dimension > 0)
        APPEND(*priors, *count,
               (Prior){dist_normalize_kernel(kernel, dimension, variables, dist->assumptions, NULL),
                       .constraints = prior.constraints});
    return !has_error();
}
