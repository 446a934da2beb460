#include "query/posterior_sequence.h"

#include "distribution/censoring.h"
#include "eval/log_integrand.h"
#include "expr/column.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "model/observations.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Appends the densities of the rows of `batch` to `densities`. Returns false if they have none.
static bool add_row_densities(const Likelihood *likelihood, const Batch *batch,
                              ExprList *densities) {
    Expr feasibility = NULL, density = likelihood->dist->density;
    if (batch->kind == BATCH_CENSORED)
        density = compute_interval_probability(likelihood->dist, batch->region, &feasibility);
    // A statistic of a covariate changes with each row.
    if (batch->kind == BATCH_SUMMARY || !ex_is_valid(density) ||
        (density->flags & CONTAINS_REDUCTION) || !(density = batch_substitute(batch, density)))
        return false;
    size_t copy_count = density->flags & CONTAINS_COLUMN ? 1 : batch->rows;
    for (size_t k = 0; k < copy_count && k < MAX_SEQUENCE_ROWS; k++)
        exprs_add(densities, density);
    return true;
}

// Returns whether over a third of the first `row_count` values of a continuous variable are equal.
// A finite moment stays finite for almost all further data, but such ties can make it diverge where
// a scale tends to 0, with too little mass for quadrature to show it.
static bool has_dominant_tie(const Likelihood *likelihood, int row_count) {
    const Observations **batches = NULL;
    int batch_count = list_batches(likelihood->observations, &batches), max_tie_count = 0;
    Points values = {0};
    for (int k = 0; k < batch_count && !likelihood->dist->variables[0].range.is_integer; k++) {
        const Batch *batch = &batches[k]->batch;
        int index = exprs_find_index(batch->names, likelihood->variable);
        for (size_t row = 0; row < batch->rows && row_count > 0; row++, row_count--)
            if (batch->kind == BATCH_VALUES && index >= 0)
                points_add(&values, batch->columns.items[index]->column->values[row]);
    }
    for (int k = 0; k < values.count; k++) {
        int tie_count = 0;
        for (int j = k; j < values.count; j++)
            tie_count += values.items[j] == values.items[k];
        max_tie_count = tie_count > max_tie_count ? tie_count : max_tie_count;
    }
    return max_tie_count > 1 && 3 * max_tie_count > values.count;
}

// Returns whether the prior of `model` is over the variables of `posterior`, with the same ranges.
static bool has_same_support(const Distribution *prior, const Distribution *posterior) {
    bool is_same = prior->dimension == posterior->dimension;
    for (int k = 0; is_same && k < prior->dimension; k++) {
        int index = dist_find_variable(posterior, prior->variables[k].symbol);
        is_same = index >= 0 && range_has_same_bounds(prior->variables[k].range,
                                                      posterior->variables[index].range);
    }
    return is_same;
}

void compute_posterior_sequence(const Model *model, const Distribution *posterior, int count,
                                PrefixMoments *moments) {
    const Likelihood *likelihood = model->likelihoods;
    if (model->likelihood_count != 1 || likelihood->dist->dimension != 1 ||
        posterior->propriety.finite != YES || !posterior->kernel)
        return;
    const Distribution *prior = model_compute_prior(model),
                       *first_prior = model_compute_prior(model_truncate_data(model, 1));
    bool is_usable = prior && first_prior && prior->kernel == first_prior->kernel &&
                     has_same_support(prior, posterior) &&
                     model_compute_loglik(model).support == ex_bool(true);
    SequentialKernel kernel = {is_usable ? prior->kernel : NULL, .dimension = posterior->dimension,
                               .variables = posterior->variables};
    const Observations **batches = NULL;
    int batch_count = list_batches(likelihood->observations, &batches);
    for (int k = 0; is_usable && k < batch_count && k < MAX_SEQUENCE_ROWS; k++)
        is_usable = add_row_densities(likelihood, &batches[k]->batch, &kernel.densities);
    PrefixMoments *untied = NULL;
    int untied_count = 0;
    for (int k = 0; k < count; k++)
        if (!has_dominant_tie(likelihood, moments[k].row_count))
            APPEND(untied, untied_count, moments[k]);
    if (error_recover_from(ERRORS_REJECTED) && is_usable)
        compute_prefix_moments(&kernel, untied_count, untied);
    for (int k = 0, j = 0; k < count && j < untied_count; k++)
        if (moments[k].row_count == untied[j].row_count)
            moments[k] = untied[j++];
}
