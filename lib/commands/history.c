// The `history` command: tabulates the posterior after each observation.
#include "commands/commands.h"
#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "query/posterior_sequence.h"
#include "query/query.h"
#include "report/describe.h"
#include "report/describe_model.h"
#include "report/result_format.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_UNABRIDGED_ROWS = 20, LEADING_ROW_COUNT = 5, MAX_PARAMETERS = 3 };

// Returns the next observation count to tabulate. If `total` exceeds MAX_UNABRIDGED_ROWS, the
// sequence is 1, ..., 5, 10, 20, 50, 100, ..., `total`.
static size_t get_next_count(size_t count, size_t total) {
    if (total <= MAX_UNABRIDGED_ROWS || count < LEADING_ROW_COUNT)
        return count + 1;
    size_t leading_digit = count;
    while (leading_digit >= 10)
        leading_digit /= 10;
    size_t next = leading_digit == 2 ? count / 2 * 5 : count * 2;
    return next < total ? next : total;
}

static const Message *format_short_name(const Distribution *dist) {
    if (!dist)
        return format_message("none");
    if (dist->propriety.finite != YES)
        return format_message(dist->propriety.finite == NO ? "improper" : "undecided");
    return dist_is_kind(dist, DIST_FAMILY | DIST_POINT) ? dist_format(dist)
                                                        : format_message("proper");
}

static const Distribution *compute_posterior_after(const Model *model, size_t count) {
    const Model *truncated = count > 0 ? model_truncate_data(model, count) : model;
    const BayesUpdate *update =
        truncated ? model_compute_update(model_select_symbolic(truncated)) : NULL;
    error_recover_from(ERRORS_REJECTED);
    return !update ? NULL : count > 0 ? update->posterior : update->prior;
}

// Returns whether `dist` and its marginals are likely to have formulas for their moments.
static bool has_closed_moments(const Distribution *dist) {
    bool is_closed = dist->kind != DIST_KERNEL;
    for (int k = 0; k < dist_count_factors(dist); k++)
        is_closed &= has_closed_moments(dist->factors[k]);
    return is_closed;
}

// Adds the cell of `value`, and returns whether it is finite.
static bool add_moment_cell(Table *table, Expr value) {
    table_add_result(table, value);
    return ex_is_valid(value) && isfinite(ex_evaluate(value));
}

// Adds the cells of the posterior after `count` observations, and returns whether all are finite.
static bool add_posterior_cells(Table *table, const Model *model, size_t count, ExprList parameters,
                                bool has_family) {
    const Distribution *dist = compute_posterior_after(model, count);
    bool proper = dist && dist->propriety.finite == YES, is_finite = proper;
    if (has_family)
        table_add_message(table, format_short_name(dist));
    for (int k = 0; k < parameters.count; k++) {
        Expr x = parameters.items[k];
        if (proper || has_family)
            is_finite &= add_moment_cell(table, proper ? dist_compute_mean(dist, x) : NULL);
        else
            table_add_message(table, format_short_name(dist));
        if (parameters.count == 1) {
            Expr variance = proper ? dist_compute_variance(dist, x) : NULL;
            is_finite &= add_moment_cell(table, variance ? ex_sqrt(variance) : NULL);
        }
    }
    return is_finite;
}

static void add_shared_cells(Table *table, const PrefixMoments *moments, int parameter_count) {
    for (int k = 0; k < parameter_count; k++)
        table_add_result(table, ex_real(moments->means[k]));
    if (parameter_count == 1)
        table_add_result(table, ex_real(moments->sd));
}

// Returns the moments of the tabulated posteriors after `count` observations, in order, followed by
// an entry with no rows.
static const PrefixMoments *compute_later_moments(const Model *model, const Distribution *posterior,
                                                  size_t count, size_t total) {
    PrefixMoments *moments = NEW_ARRAY(PrefixMoments, MAX_UNABRIDGED_ROWS + 1);
    int length = 0;
    while (count < total && (count = get_next_count(count, total)) <= MAX_SEQUENCE_ROWS)
        moments[length++].row_count = (int)count;
    compute_posterior_sequence(model, posterior, length, moments);
    return moments;
}

static void add_history_rows(Table *table, const Model *model, const Distribution *posterior,
                             ExprList parameters) {
    size_t total = model_count_observations(model);
    const PrefixMoments *shared = NULL;
    for (size_t count = 0; !has_error(); count = get_next_count(count, total)) {
        const PrefixMoments *moments = shared && shared->row_count ? shared++ : NULL;
        // A batch given as summary statistics cannot be split, so skip counts that fall inside one.
        if (model_count_observations(model_truncate_data(model, count)) != count)
            continue;
        table_add_cell(table, "%z", count);
        table_add_message(table, count > 0 ? format_observation(model, count - 1)
                                           : format_message("(prior)"));
        if (moments && moments->converged)
            add_shared_cells(table, moments, parameters.count);
        else if (add_posterior_cells(table, model, count, parameters,
                                     posterior->kind == DIST_FAMILY) &&
                 !shared && !has_closed_moments(posterior))
            shared = compute_later_moments(model, posterior, count, total);
        if (count == total)
            break;
    }
}

static bool run_history(Context *context) {
    const Model *model = context->state.model;
    const BayesUpdate *update = model_compute_update(model_select_symbolic(model));
    if (!update)
        return false;
    size_t total = model_count_observations(model);
    if (total == 0) {
        set_error("There are no data yet.");
        return set_error_hint("Add some, as in `observe 3 1 4`.");
    }
    if (!update->posterior)
        return set_error(
            "Each group has only its own observation, so there is no history to show.");
    ExprList parameters = dist_get_symbols(update->posterior);
    parameters.count = parameters.count < MAX_PARAMETERS ? parameters.count : MAX_PARAMETERS;
    bool has_family = update->posterior->kind == DIST_FAMILY;
    Table *table = report_add_table(context->report,
                                    2 + has_family + parameters.count + (parameters.count == 1));
    table_add_cell(table, "seen");
    table_add_cell(table, "latest");
    if (has_family)
        table_add_cell(table, "belief about %p", dist_format_variables(update->posterior, NULL));
    for (int k = 0; k < parameters.count; k++)
        table_add_cell(table, "mean($%m$)", parameters.items[k]);
    if (parameters.count == 1)
        table_add_cell(table, "sd($%m$)", parameters.items[0]);
    add_history_rows(table, model, update->posterior, parameters);
    return !has_error();
}

const Command history_command = {
    .name = "history",
    .group = "Data",
    .usage = "history",
    .summary = "Tabulate the update one observation at a time",
    .details = "Each row's posterior is the next row's prior. Past twenty observations only some "
               "rows are shown.",
    .example = "likelihood y[i] | p ~ Bernoulli(p)\nprior flat\nobserve 1 0 1 1\nhistory",
    .run = run_history,
};
