// Computes the Fisher information of a model as the sum over its likelihoods.
#include "algebra/matrix.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "model/information.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

const Distribution *prepare_likelihood_dist(const Model *model, const Likelihood *likelihood) {
    const Distribution *dist = likelihood->dist;
    dist = dist_replace_assumptions(
        dist, assume_variable_ranges(model->assumptions, dist->dimension, dist->variables));
    // Drop the index if the observations are identically distributed.
    Expr y = likelihood->variable, unindexed = ex_symbol(y->name);
    if (!ex_is_indexed(y) || dist->dimension > 1 || !dist->density ||
        assumptions_has_symbol(dist->assumptions, unindexed) ||
        (ex_substitute(dist->density, y, unindexed)->flags & CONTAINS_INDEXED))
        return dist;
    return dist_substitute(dist, 1, &y, &unindexed);
}

static bool check_parameters_used(const Model *model, ExprList parameters) {
    if (!check_has_likelihood(model))
        return false;
    if (model_has_plates(model))
        return model_compute_loglik(model).log_likelihood; // which sets the error
    if (!parameters.count)
        return set_error("The likelihood has no parameter.");
    for (int k = 0; k < model->likelihood_count; k++)
        parameters = exprs_subtract(
            parameters, dist_select_dependencies(model->likelihoods[k].dist, parameters));
    return parameters.count == 0 ||
           set_undefined_error("The likelihood does not depend on $%m$, so the data contain no "
                               "information about it.",
                               parameters.items[0]);
}

// Adds the information from `likelihood` to `entries` and its finiteness condition to `condition`.
// `entries` holds two matrices; in the second the sums over the sample are not evaluated.
static bool add_likelihood_information(const Model *model, const Likelihood *likelihood,
                                       ExprList parameters, bool is_full_sample, Expr *entries,
                                       Expr *condition, Derivation *steps) {
    ExprList used = dist_select_dependencies(likelihood->dist, parameters);
    FisherInformation contribution;
    if (!used.count)
        return true;
    if (!compute_dist_information(prepare_likelihood_dist(model, likelihood), used, &contribution,
                                  steps))
        return false;
    *condition = ex_and(*condition, contribution.condition);
    for (int k = 0; k < used.count * used.count; k++) {
        int row = k / used.count, column = k % used.count;
        Expr entry = matrix_get_entry(contribution.matrix, row, column);
        Expr unevaluated = entry;
        if (is_full_sample && ex_is_indexed(likelihood->variable)) {
            entry = substitute_sample_sizes(model, entry);
            unevaluated =
                entry->flags & CONTAINS_INDEXED ? ex_sum(entry) : ex_mul(likelihood->size, entry);
            entry = build_sample_sum(entry, likelihood->size, model->assumptions);
        }
        Expr *total = &entries[exprs_find_index(parameters, used.items[row]) * parameters.count +
                               exprs_find_index(parameters, used.items[column])];
        *total = ex_add(*total, entry);
        total += (size_t)parameters.count * (size_t)parameters.count;
        *total = ex_add(*total, unevaluated);
    }
    return true;
}

static bool sum_model_information(const Model *model, ExprList parameters, bool is_full_sample,
                                  FisherInformation *information, Derivation *steps) {
    if (!check_parameters_used(model, parameters))
        return false;
    int size = parameters.count;
    Expr *entries = NEW_ARRAY(Expr, 2 * size * size), condition = ex_bool(true);
    for (int k = 0; k < 2 * size * size; k++)
        entries[k] = ex_int(0);
    for (int k = 0; k < model->likelihood_count; k++)
        if (!add_likelihood_information(model, &model->likelihoods[k], parameters, is_full_sample,
                                        entries, &condition, steps))
            return false;
    *information = (FisherInformation){matrix_create(size, size, entries), condition};
    bool has_multiple = model->likelihood_count > 1;
    if (!has_multiple && !(is_full_sample && ex_is_indexed(model->likelihoods[0].variable)))
        return true;
    if (has_multiple)
        information->matrix = ex_simplify(information->matrix, model->assumptions);
    Step *step =
        step_write(steps, "add-information",
                   !is_full_sample ? "Add, for one observation of each"
                   : has_multiple  ? "Add over the samples"
                                   : "Add over the sample",
                   is_full_sample ? "$Iₙ(%p) = %m$" : "$I(%p) = %m$",
                   dist_format_label(parameters, NULL), unwrap_scalar_matrix(information->matrix));
    step_explain(step,
                 "Independent observations add their log-likelihoods, and so their information.");
    step_claim_equal(step, matrix_create(size, size, entries + (size_t)size * (size_t)size),
                     information->matrix, model->assumptions);
    return true;
}

Expr unwrap_scalar_matrix(Expr matrix) {
    return matrix->count == 1 ? matrix_get_entry(matrix, 0, 0) : matrix;
}

ExprList get_likelihood_parameters(const Model *model) {
    ExprList parameters = {0};
    for (int k = 0; k < model->likelihood_count; k++)
        exprs_add_missing(&parameters, model->likelihoods[k].parameters);
    return parameters;
}

bool compute_unit_information(const Model *model, ExprList parameters,
                              FisherInformation *information, Derivation *steps) {
    return sum_model_information(model, parameters, false, information, steps);
}

bool compute_sample_information(const Model *model, ExprList parameters,
                                FisherInformation *information, Derivation *steps) {
    return sum_model_information(model, parameters, true, information, steps);
}
