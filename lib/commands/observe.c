// The `observe` command: adds known constants and batches of observations to the model.
#include "commands/commands.h"
#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "interp/data_items.h"
#include "model/plates.h"
#include "model/summaries.h"
#include "model/validate.h"
#include "report/describe.h"
#include "report/describe_model.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

enum { MAX_CENSORED = 2000, MAX_ECHOED = 3 };

typedef struct {
    const Model *model;
    const NameBinding *bindings;
    Report *report;
    DataItemList data;
    bool *used;
} ObserveState;

static bool commit_model(ObserveState *state, const Model *model, int position) {
    if (model)
        state->model = model;
    return model || set_error_position(position);
}

static const DataItem *consume_values(ObserveState *state, Expr variable) {
    for (int k = 0; k < state->data.count; k++)
        if (state->data.items[k].kind == ITEM_VALUES && state->data.items[k].target == variable) {
            state->used[k] = true;
            return &state->data.items[k];
        }
    return NULL;
}

static bool is_vector_element(const Model *model, Expr symbol) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (model->likelihoods[k].dist->dimension > 1 &&
            dist_find_variable(model->likelihoods[k].dist, symbol) >= 0)
            return true;
    return false;
}

static bool set_constants(ObserveState *state) {
    for (int k = 0; k < state->data.count; k++) {
        const DataItem *item = &state->data.items[k];
        const Model *model = state->model;
        if (item->kind != ITEM_VALUES)
            continue;
        if (model_find_prior(model, item->target)) {
            set_error_at(item->position,
                         "$%m$ has a prior, so it is unknown and cannot be observed.",
                         item->target);
            return set_error_hint("Only data, covariates and known constants are given values.");
        }
        if (ex_get_subscript(item->target)) {
            state->used[k] = true;
            state->model = model_add_group_column(model, item->target, item->value);
            report_add_note(state->report, "Observed %z values of the group-level covariate $%m$.",
                            item->value->column->count, item->target);
        }
        if (ex_is_indexed(item->target) || model_find_likelihood(model, item->target->name) ||
            item->value->column->count > 1 || is_vector_element(model, item->target))
            continue;
        Expr value = column_get_value(item->value->column, 0);
        state->used[k] = true;
        if (!commit_model(state, model_set_constant(model, item->target, value), item->position))
            return false;
    }
    return true;
}

// Returns a column of `rows` copies of the value of `column` at `row`.
static Expr repeat_value(const Column *column, size_t row, size_t rows) {
    ExprList values = {0};
    while ((size_t)values.count < rows)
        exprs_add(&values, column_get_value(column, row));
    Column *repeated = COPY(column_from_exprs(column->name, rows, values.items));
    repeated->labels = column->labels;
    return ex_column(repeated);
}

// Returns the column for covariate `name` from `state`, an earlier `observe` or a `let`
// binding, in that order. Sets an error and returns NULL if there is none.
static Expr find_covariate_column(ObserveState *state, const Likelihood *likelihood, Expr name) {
    const DataItem *item = consume_values(state, name);
    int index = exprs_find_index(likelihood->design, name);
    if (item || index >= 0)
        return item ? item->value : likelihood->design_columns.items[index];
    Expr bound_value = binding_find(state->bindings, name->name);
    if (bound_value)
        return convert_to_column(name->name, bound_value);
    set_error("The likelihood also needs the covariate `%s` for each observation.", name->name);
    return set_error_hint("Give both on one line, as in `observe %s = [1, 2], %s = [3, 5]`.",
                          name->name, likelihood->variable->name);
}

// Adds to `batch` the columns of the covariates and of the constants that have one value per row.
// The line has `line_rows` observations; a `batch` with fewer is the one at `row`.
static bool add_covariate_columns(ObserveState *state, const Likelihood *likelihood, Batch *batch,
                                  size_t row, size_t line_rows) {
    ExprList names = collect_associated_symbols(likelihood);
    for (int k = 0; k < names.count; k++) {
        Expr name = names.items[k];
        // An indexed parameter with no prior is treated as a covariate.
        const Observations *previous = likelihood->observations;
        bool is_covariate =
            exprs_has(likelihood->covariates, name) ||
            (ex_is_indexed(name) && previous && exprs_has(previous->batch.names, name));
        const DataItem *item = consume_values(state, name);
        if (!is_covariate && (!item || (item->value->column->count == 1 && !ex_is_indexed(name))))
            continue;
        Expr column = find_covariate_column(state, likelihood, name);
        if (!column)
            return false;
        size_t count = column->column->count;
        if (count != 1 && count != line_rows)
            return set_error_at(item ? item->position : NO_POSITION,
                                "`%s` has %z values and `%s` has %z; the lengths must be equal.",
                                name->name, count, likelihood->variable->name, line_rows);
        exprs_add(&batch->names, name);
        exprs_add(&batch->columns,
                  count == batch->rows
                      ? column
                      : repeat_value(column->column, count == 1 ? 0 : row, batch->rows));
    }
    return true;
}

static bool add_batch(ObserveState *state, int index, Batch batch, int position) {
    if (!commit_model(state, model_add_batch(state->model, index, batch), position))
        return false;
    const Likelihood *likelihood = &state->model->likelihoods[index];
    const Observations *observations = likelihood->observations;
    batch.constants = observations->batch.constants;
    batch.values = observations->batch.values;
    report_add_note(state->report, "Observed %p%p.", format_batch(likelihood, &batch),
                    observations->rows > batch.rows
                        ? format_message(" (%z observations so far)", observations->rows)
                        : NULL);
    return true;
}

static bool check_trial_count(ObserveState *state, int index, Expr total, int position) {
    const Model *model = state->model;
    Expr trials = state->model->likelihoods[index].dist->arguments[0];
    if (ex_is_kind(trials, EX_SYMBOL) && !model_find_prior(model, trials) &&
        !consume_values(state, trials))
        return commit_model(state, model_set_constant(model, trials, total), position);
    trials = model_bind_data(model, trials);
    return trials == total ||
           set_error_at(position, "These counts sum to $%m$, but the model has $%m$ trials.", total,
                        trials);
}

// Adds the category counts in `item` as one observation of the multinomial likelihood at `index`.
static bool observe_counts(ObserveState *state, int index, const DataItem *item) {
    const Column *column = item->value->column;
    const char *vector_name = state->model->likelihoods[index].unsized_vector;
    if (vector_name && column->count > 1 && column->count <= MAX_CATEGORIES &&
        !commit_model(state, model_set_vector_length(state->model, vector_name, (int)column->count),
                      item->position))
        return false;
    const Distribution *dist = state->model->likelihoods[index].dist;
    size_t length = (size_t)dist->dimension + 1;
    if (column->count != length)
        return set_error_at(item->position,
                            "The model has %z categories, so it needs %z counts, not %z.", length,
                            length, column->count);
    Batch batch = {.rows = 1};
    Expr total = ex_int(0);
    for (size_t k = 0; k < length; k++) {
        Expr count = column_get_value(column, k);
        Range range = make_integer_range(ex_int(0), ex_inf());
        if (!check_constraint((Constraint){count, range, format_message("A count")}, NULL))
            return set_error_position(item->position);
        total = ex_add(total, count);
        if (k + 1 == length)
            break;
        exprs_add(&batch.names, dist->variables[k].symbol);
        exprs_add(&batch.columns, convert_to_column(dist->variables[k].symbol->name, count));
    }
    return check_trial_count(state, index, total, item->position) &&
           add_batch(state, index, batch, item->position);
}

static bool refers_to_likelihood(const Likelihood *likelihood, const DataItem *item) {
    if (item->kind != ITEM_SUMMARY)
        return item->target == likelihood->variable;
    ExprList symbols = ex_find_all_symbols(item->target);
    bool has_indexed = false, has_own_symbol = false;
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        has_indexed |= ex_is_indexed(symbol);
        has_own_symbol |= symbol == ex_indexed_symbol(likelihood->variable->name) ||
                          exprs_has(likelihood->covariates, symbol);
    }
    return has_indexed ? has_own_symbol : item->target == likelihood->size;
}

static bool observe_summaries(ObserveState *state, int index, const DataItem *values) {
    const Likelihood *likelihood = &state->model->likelihoods[index];
    ExprList formulas = {0}, totals = {0};
    int position = NO_POSITION;
    for (int k = state->data.count - 1; k >= 0; k--) {
        const DataItem *item = &state->data.items[k];
        if (item->kind != ITEM_SUMMARY || !refers_to_likelihood(likelihood, item))
            continue;
        state->used[k] = true;
        position = item->position;
        if (values && find_sample_statistics(item->target).count)
            return set_error_at(position, "Give the values or their summaries, not both.");
        size_t count = values ? values->value->column->count : 0;
        if (values && !ex_is_int(item->value, (long)count)) {
            set_error_at(position,
                         "$%m$ is the sample size, and this line has %z value%s, not $%m$.",
                         item->target, count, count == 1 ? "" : "s", item->value);
            return count == 1 &&
                   set_error_hint("For a total over the sample, write `sum(%s) = ...`.",
                                  values->target->name);
        }
        exprs_add(&formulas, item->target);
        exprs_add(&totals, item->value);
    }
    if (values || !formulas.count)
        return true;
    if (!find_sample_statistics(exprs_to_expr(formulas)).count) {
        set_error_at(position, "$%m$ is the sample size, which is counted from the data.",
                     formulas.items[0]);
        return set_error_hint("Give the values, or the size with a summary such as `sum(%s) = 20`.",
                              likelihood->variable->name);
    }
    if (dist_get_family(likelihood->dist) == get_multinomial_family())
        return set_error_at(position, "Give the counts of a Multinomial as a list.");
    Batch batch;
    return (build_summary_batch(likelihood, formulas, totals, &batch) ||
            set_error_position(position)) &&
           add_batch(state, index, batch, position);
}

static bool is_censored(const ObserveState *state, int index, const DataItem *item) {
    return item->kind == ITEM_CENSORED &&
           refers_to_likelihood(&state->model->likelihoods[index], item);
}

static bool add_censored_values(ObserveState *state, int index) {
    int count = 0;
    for (int k = 0; k < state->data.count; k++)
        count += is_censored(state, index, &state->data.items[k]);
    if (count > MAX_CENSORED)
        return set_limit_error("A line can have at most %d censored values.", MAX_CENSORED);
    Batch *batches = NEW_ARRAY(Batch, count);
    int row = 0, position = NO_POSITION;
    for (int k = 0; k < state->data.count && budget_consume(1); k++) {
        const DataItem *item = &state->data.items[k];
        if (!is_censored(state, index, item))
            continue;
        state->used[k] = true;
        position = row ? position : item->position;
        Batch *batch = &batches[row];
        *batch = (Batch){.kind = BATCH_CENSORED, .rows = 1, .region = item->region};
        if (!add_covariate_columns(state, &state->model->likelihoods[index], batch, (size_t)row++,
                                   (size_t)count) ||
            (count <= MAX_ECHOED && !add_batch(state, index, *batch, item->position)))
            return false;
    }
    if (count > MAX_ECHOED && !has_error() &&
        commit_model(state, model_add_batches(state->model, index, count, batches), position))
        report_add_note(state->report, "Observed %d censored values of `%s`.", count,
                        state->model->likelihoods[index].variable->name);
    return !has_error();
}

// Extends the Categorical probability vector `vector_name` to at least as many elements as the
// maximum of `values`.
static bool extend_categories(ObserveState *state, const char *vector_name,
                              const DataItem *values) {
    const Model *model = state->model;
    double max_value = values->value->column->max;
    if (max_value <= model_resolve_name(model, vector_name)->count || max_value > MAX_CATEGORIES)
        return true;
    return commit_model(state, model_set_vector_length(model, vector_name, (int)max_value),
                        values->position);
}

// Adds the columns of the elements of the vector observation of the likelihood at `index`.
static bool observe_vectors(ObserveState *state, int index) {
    const Likelihood *likelihood = &state->model->likelihoods[index];
    Batch batch = {.names = dist_get_symbols(likelihood->dist)};
    int position = NO_POSITION;
    for (int k = 0; k < batch.names.count; k++) {
        const DataItem *item = consume_values(state, batch.names.items[k]);
        if (!item)
            return true;
        batch.rows = item->value->column->count;
        position = item->position;
        exprs_add(&batch.columns, item->value);
    }
    return add_covariate_columns(state, likelihood, &batch, 0, batch.rows) &&
           add_batch(state, index, batch, position);
}

static bool observe_likelihood(ObserveState *state, int index) {
    const Likelihood *likelihood = &state->model->likelihoods[index];
    if (is_multivariate_family(dist_get_family(likelihood->dist)))
        return observe_vectors(state, index);
    const DataItem *values = consume_values(state, likelihood->variable);
    if (!observe_summaries(state, index, values))
        return false;
    if (values && dist_get_family(likelihood->dist) == get_multinomial_family())
        return observe_counts(state, index, values);
    if (values && likelihood->unsized_vector &&
        !extend_categories(state, likelihood->unsized_vector, values))
        return false;
    if (values) {
        Batch batch = {.rows = values->value->column->count,
                       .names = exprs_create_single(values->target),
                       .columns = exprs_create_single(values->value)};
        if (!add_covariate_columns(state, &state->model->likelihoods[index], &batch, 0,
                                   batch.rows) ||
            !add_batch(state, index, batch, values->position))
            return false;
    }
    return add_censored_values(state, index);
}

// Stores the unconsumed `item` as a covariate for later observations. Sets an error and returns
// false if it is not a covariate.
static bool store_pending_covariate(ObserveState *state, const DataItem *item) {
    const Model *model = state->model;
    const Likelihood *likelihood =
        item->kind == ITEM_VALUES ? model_find_likelihood(model, item->target->name) : NULL;
    if (!likelihood)
        return set_error_at(
            item->position,
            item->kind == ITEM_VALUES
                ? "$%m$ takes one value, or one for each observation on the same line."
                : "$%m$ is not a summary of this model's data.",
            item->target);
    report_add_note(state->report,
                    "The values of `%s` are kept for the observations of `%s` that come next.",
                    item->target->name, likelihood->variable->name);
    int index = (int)(likelihood - model->likelihoods);
    model = model_set_design_column(model, index, item->target, item->value);
    return commit_model(state, model, item->position);
}

static void describe_new_constants(Report *report, const Model *old_model, const Model *model) {
    const Message *list = NULL;
    for (int k = 0; k < model->known.count; k++) {
        Expr name = model->known.items[k], value = model->known_values.items[k];
        int index = exprs_find_index(old_model->known, name);
        if (index < 0 || old_model->known_values.items[index] != value)
            list = message_join(list, ", ", format_message("$%m = %m$", name, value));
    }
    if (list)
        report_add_note(report, "From now on, %p.", list);
}

// If the model has several likelihoods and `state` refers to only one, replaces the summary `n`
// with that likelihood's sample size.
static void resolve_sample_size(ObserveState *state) {
    const Model *model = state->model;
    Expr size = NULL;
    for (int k = 0; k < model->likelihood_count; k++)
        for (int j = 0; j < state->data.count; j++) {
            const DataItem *item = &state->data.items[j];
            if (item->target == ex_symbol("n") ||
                !refers_to_likelihood(&model->likelihoods[k], item))
                continue;
            Expr sample_size =
                ex_call1(FN_COUNT, ex_indexed_symbol(model->likelihoods[k].variable->name));
            if (size && size != sample_size)
                return;
            size = sample_size;
        }
    for (int j = 0; size && j < state->data.count; j++)
        if (state->data.items[j].kind == ITEM_SUMMARY &&
            state->data.items[j].target == ex_symbol("n") && model->likelihood_count > 1)
            state->data.items[j].target = size;
}

static bool run_observe(Context *context) {
    const Model *old_model = context->state.model;
    ObserveState state = {old_model, context->state.bindings, .report = context->report};
    if (!evaluate_data_items(context, &state.data))
        return false;
    state.model = context->state.model; // the data may have determined the length of a vector
    state.used = NEW_ARRAY(bool, state.data.count);
    resolve_sample_size(&state);
    if (!set_constants(&state))
        return false;
    for (int k = 0; k < old_model->likelihood_count; k++)
        if (!observe_likelihood(&state, k))
            return false;
    for (int k = 0; k < state.data.count; k++)
        if (!state.used[k] && !store_pending_covariate(&state, &state.data.items[k]))
            return false;
    const Model *model = model_refresh_data_priors(state.model);
    if (!model)
        return false;
    context->state.model = model;
    if (model_count_observations(model) == model_count_observations(old_model))
        describe_new_constants(context->report, old_model, model);
    return !model_has_data(model) ||
           (check_data_possible(model) && describe_update(context->report, model));
}

const Command observe_command = {
    .name = "observe",
    .group = "Data",
    .usage = "observe VALUE VALUE ...\n"
             "observe NAME = VALUES, NAME = VALUES, ...\n"
             "observe count(y) = N, sum(y) = TOTAL, ...\n"
             "observe y > LIMIT\n"
             "observe NAMES from \"FILE\" [column \"HEADER\" | column N] [where CONDITION]\n"
             "observe NAME from \"FILE\" columns \"HEADER\", \"HEADER\", ...\n"
             "observe NAME from \"FILE\" all",
    .summary = "Add data, and show the updated posterior",
    .details =
        "Each `observe` adds to the data. Known constants and covariates are given by name; a "
        "constant belongs to the observations on its line, and to later ones until it is given "
        "again. Summaries are accepted where they are sufficient for the model. An inequality "
        "is a censored observation.\n"
        "A file is a table such as a spreadsheet saves. Covariates are read from the columns "
        "of their names, and a row with a missing cell is dropped. `where group = \"A\"` selects "
        "rows, and `all` reads every value in a file as one list.",
    .example =
        "prior jeffreys poisson\nobserve 3 1 4\nobserve count(y) = 10, sum(y) = 27\nobserve y >= 6",
    .words = "from column all where count sum mean sd",
    .run = run_observe,
};
