#include "model/observations.h"

#include "distribution/transformed_parameter.h"
#include "model/model_resolve.h"
#include "model/validate.h"
#include "runtime/heap.h"

#include <assert.h>
#include <string.h>

// Batches with fewer rows are always merged, so that a small sample is a single column.
enum { MIN_BATCH_ROWS = 64 };

size_t model_count_observations(const Model *model) {
    size_t count = 0;
    for (int k = 0; k < model->likelihood_count; k++)
        if (model->likelihoods[k].observations)
            count += model->likelihoods[k].observations->rows;
    return count;
}

bool model_has_data(const Model *model) {
    return model_count_observations(model) > 0;
}

int list_batches(const Observations *newest, const Observations ***batches) {
    int count = 0;
    for (const Observations *current = newest; current; current = current->next)
        count++;
    *batches = NEW_ARRAY(const Observations *, count);
    for (int k = count - 1; k >= 0; k--, newest = newest->next)
        (*batches)[k] = newest;
    return count;
}

static const Observations *push_batch(const Observations *previous, Batch batch) {
    size_t rows = batch.rows + (previous ? previous->rows : 0);
    Observations newest = {batch, rows, previous, NEW(LogLikelihoodCache)};
    return COPY(&newest);
}

static void remove_pair(ExprList *keys, ExprList *values, Expr key) {
    ExprList old_keys = *keys, old_values = *values;
    *keys = *values = (ExprList){0};
    for (int k = 0; k < old_keys.count; k++)
        if (parameter_get_base(old_keys.items[k]) != parameter_get_base(key)) {
            exprs_add(keys, old_keys.items[k]);
            exprs_add(values, old_values.items[k]);
        }
}

static void set_pair(ExprList *keys, ExprList *values, Expr key, Expr value) {
    remove_pair(keys, values, key);
    exprs_add(keys, key);
    exprs_add(values, value);
}

Expr batch_get_constant(const Batch *batch, Expr constant) {
    int index = exprs_find_index(batch->constants, constant);
    return index < 0 ? NULL : batch->values.items[index];
}

bool batches_have_same_form(const Batch *a, const Batch *b) {
    if (a->kind != BATCH_CENSORED || b->kind != BATCH_CENSORED)
        return a->kind == b->kind;
    return ex_is_infinite(a->region.lo) == ex_is_infinite(b->region.lo) &&
           ex_is_infinite(a->region.hi) == ex_is_infinite(b->region.hi) &&
           a->region.includes_lo == b->region.includes_lo &&
           a->region.includes_hi == b->region.includes_hi;
}

static bool have_same_symbols(const Batch *a, const Batch *b) {
    if (a->constants.count != b->constants.count || a->names.count != b->names.count)
        return false;
    for (int k = 0; k < a->constants.count; k++)
        if (batch_get_constant(b, a->constants.items[k]) != a->values.items[k])
            return false;
    return exprs_subtract(a->names, b->names).count == 0;
}

static bool can_merge_batches(const Batch *a, const Batch *b) {
    return a->kind == BATCH_VALUES && b->kind == BATCH_VALUES && have_same_symbols(a, b);
}

static bool has_numeric_limits(const Batch *batch) {
    return batch->kind == BATCH_CENSORED && ex_is_closed(batch->region.lo) &&
           ex_is_closed(batch->region.hi);
}

bool can_stack_batches(const Batch *a, const Batch *b) {
    if (a->kind == BATCH_VALUES)
        return a->rows < MIN_BATCH_ROWS && b->rows < MIN_BATCH_ROWS && can_merge_batches(a, b);
    return has_numeric_limits(a) && has_numeric_limits(b) && batches_have_same_form(a, b) &&
           have_same_symbols(a, b);
}

static Expr stack_values(const char *name, ExprList values) {
    return values.count > 0 && ex_is_infinite(values.items[0])
               ? values.items[0]
               : ex_column(column_from_exprs(name, (size_t)values.count, values.items));
}

static Batch stack_censored(int count, const Batch *const *batches) {
    Batch stacked = *batches[0];
    ExprList lower = {0}, upper = {0};
    for (int row = 0; row < count; row++) {
        exprs_add(&lower, batches[row]->region.lo);
        exprs_add(&upper, batches[row]->region.hi);
    }
    stacked.rows = (size_t)count;
    stacked.region.lo = stack_values("lower", lower);
    stacked.region.hi = stack_values("upper", upper);
    stacked.columns = (ExprList){0};
    for (int k = 0; k < stacked.names.count; k++) {
        Expr name = stacked.names.items[k];
        ExprList values = {0};
        for (int row = 0; row < count; row++)
            exprs_add(&values, batch_substitute(batches[row], name));
        exprs_add(&stacked.columns, stack_values(name->name, values));
    }
    return stacked;
}

static Batch merge_batches(const Batch *first, const Batch *second) {
    Batch merged = *first;
    merged.rows += second->rows;
    merged.columns = (ExprList){0};
    for (int k = 0; k < first->names.count; k++) {
        int index = exprs_find_index(second->names, first->names.items[k]);
        assert(index >= 0 && index < second->columns.count);
        Expr tail = second->columns.items[index];
        const Column *joined = column_concatenate(first->columns.items[k]->column, tail->column);
        exprs_add(&merged.columns, ex_column(joined));
    }
    return merged;
}

Batch stack_batches(int count, const Batch *const *batches) {
    if (batches[0]->kind == BATCH_CENSORED)
        return stack_censored(count, batches);
    if (count == 1)
        return *batches[0];
    Batch first = stack_batches(count / 2, batches);
    Batch second = stack_batches(count - count / 2, batches + count / 2);
    return merge_batches(&first, &second);
}

static const Observations *append_batch(const Likelihood *likelihood, Batch batch) {
    const Observations *previous = likelihood->observations;
    // An indexed parameter theta[i] requires all rows to be in a single column.
    bool must_merge = exprs_to_expr(likelihood->parameters)->flags & CONTAINS_INDEXED;
    while (previous && can_merge_batches(&previous->batch, &batch) &&
           (must_merge || previous->batch.rows < MIN_BATCH_ROWS ||
            previous->batch.rows <= batch.rows)) {
        batch = merge_batches(&previous->batch, &batch);
        previous = previous->next;
    }
    return push_batch(previous, batch);
}

static bool is_missing_from_batch(const Batch *batch, Expr symbol) {
    return !exprs_has(batch->constants, symbol) && !exprs_has(batch->names, symbol);
}

static bool add_to_draft(const Model *model, Model *draft, Likelihood *likelihood, Batch batch) {
    for (int k = 0; k < model->known.count; k++) {
        Expr symbol = model->known.items[k];
        if (likelihood_uses_symbol(likelihood, symbol) && is_missing_from_batch(&batch, symbol))
            set_pair(&batch.constants, &batch.values, symbol, model->known_values.items[k]);
    }
    if (!check_batch(model, likelihood, &batch))
        return false;
    likelihood->observations = append_batch(likelihood, batch);
    // A constant that was given per row keeps its last value.
    for (int k = 0; k < batch.names.count; k++) {
        Expr name = batch.names.items[k];
        if (likelihood_uses_symbol(likelihood, name) && !ex_is_indexed(name))
            set_pair(&draft->known, &draft->known_values, name,
                     column_get_value(batch.columns.items[k]->column, batch.rows - 1));
    }
    return true;
}

const Model *model_add_batches(const Model *model, int index, int count, const Batch *batches) {
    Model *draft = model_create_draft(model);
    Likelihood *likelihood = get_draft_likelihood(draft, index);
    for (int k = 0; k < count; k++)
        if (!add_to_draft(model, draft, likelihood, batches[k]))
            return NULL;
    return check_data_possible(draft) ? draft : NULL;
}

const Model *model_add_batch(const Model *model, int index, Batch batch) {
    return model_add_batches(model, index, 1, &batch);
}

static bool backfill_constant(const Model *model, Likelihood *likelihood, Expr symbol, Expr value) {
    const Observations **batches = NULL;
    int count = list_batches(likelihood->observations, &batches);
    likelihood->observations = NULL;
    for (int k = 0; k < count; k++) {
        Batch batch = batches[k]->batch;
        if (is_missing_from_batch(&batch, symbol)) {
            set_pair(&batch.constants, &batch.values, symbol, value);
            if (!check_batch(model, likelihood, &batch))
                return false;
        }
        likelihood->observations = push_batch(likelihood->observations, batch);
    }
    return true;
}

const Model *model_set_constant(const Model *model, Expr symbol, Expr value) {
    Model *draft = model_create_draft(model);
    set_pair(&draft->known, &draft->known_values, symbol, value);
    draft->estimated = exprs_subtract(model->estimated, exprs_create_single(symbol));
    if (!check_known_values(draft))
        return NULL;
    for (int k = 0; k < draft->likelihood_count && !exprs_has(model->known, symbol); k++)
        if (likelihood_uses_symbol(&draft->likelihoods[k], symbol) &&
            !backfill_constant(draft, get_draft_likelihood(draft, k), symbol, value))
            return NULL;
    return draft;
}

const Model *model_set_design_column(const Model *model, int index, Expr covariate, Expr column) {
    Model *draft = model_create_draft(model);
    Likelihood *likelihood = get_draft_likelihood(draft, index);
    set_pair(&likelihood->design, &likelihood->design_columns, covariate, column);
    return draft;
}

void remove_known_values(Model *draft, ExprList symbols) {
    for (int j = 0; j < symbols.count; j++)
        remove_pair(&draft->known, &draft->known_values, symbols.items[j]);
    for (int k = 0; k < draft->likelihood_count; k++) {
        Likelihood *likelihood = get_draft_likelihood(draft, k);
        const Observations **batches = NULL;
        int count = list_batches(likelihood->observations, &batches);
        likelihood->observations = NULL;
        for (int index = 0; index < count; index++) {
            Batch batch = batches[index]->batch;
            for (int j = 0; j < symbols.count; j++) {
                remove_pair(&batch.constants, &batch.values, symbols.items[j]);
                remove_pair(&batch.names, &batch.columns, symbols.items[j]);
            }
            likelihood->observations = push_batch(likelihood->observations, batch);
        }
    }
}

Batch batch_slice_rows(const Batch *batch, size_t first, size_t count) {
    Batch slice = *batch;
    slice.rows = count;
    slice.columns = (ExprList){0};
    for (int k = 0; k < batch->names.count; k++) {
        const Column *column = batch->columns.items[k]->column;
        double *values = memcpy(NEW_DOUBLES(count), column->values + first, count * sizeof(double));
        column = column->exact ? column_from_exprs(column->name, count, column->exact + first)
                               : column_from_doubles(column->name, count, values);
        exprs_add(&slice.columns, ex_column(column));
    }
    return slice;
}

// Returns the first `rows` rows. A summary cannot be split, so it is included only if all its rows
// are.
static const Observations *truncate_batches(const Observations *newest, size_t rows) {
    const Observations *boundary = NULL;
    for (; newest && newest->rows > rows; newest = newest->next)
        boundary = newest;
    size_t extra_rows = rows - (newest ? newest->rows : 0);
    if (!boundary || !extra_rows || boundary->batch.kind != BATCH_VALUES)
        return newest;
    return push_batch(newest, batch_slice_rows(&boundary->batch, 0, extra_rows));
}

const Model *model_truncate_data(const Model *model, size_t count) {
    Model *draft = model_create_draft(model);
    for (int k = 0; k < draft->likelihood_count; k++) {
        const Observations *observations = model->likelihoods[k].observations;
        size_t rows = observations ? observations->rows : 0;
        rows = rows < count ? rows : count;
        get_draft_likelihood(draft, k)->observations = truncate_batches(observations, rows);
        count -= rows;
    }
    return draft;
}

Expr batch_substitute(const Batch *batch, Expr e) {
    ExprList from = batch->constants, to = batch->values;
    for (int k = 0; k < batch->names.count; k++) {
        Expr column = batch->columns.items[k];
        from = exprs_copy_and_add(from, batch->names.items[k]);
        Expr value = batch->rows == 1 ? column_get_value(column->column, 0) : column;
        to = exprs_copy_and_add(to, value);
    }
    return ex_substitute_list(e, from, to);
}

Range batch_substitute_range(const Batch *batch, Range range) {
    range.lo = batch_substitute(batch, range.lo);
    range.hi = batch_substitute(batch, range.hi);
    return range;
}

Expr summary_substitute(const Batch *batch, Expr e) {
    for (int k = 0; k < batch->statistics.count; k++)
        e = ex_substitute(e, batch_substitute(batch, batch->statistics.items[k]),
                          batch_substitute(batch, batch->totals.items[k]));
    return e;
}

Expr substitute_row_constants(const Likelihood *likelihood, Expr e, size_t row) {
    const Observations *current = likelihood ? likelihood->observations : NULL;
    while (current && current->next && current->next->rows > row)
        current = current->next;
    if (!current || row >= current->rows)
        return e;
    const Batch *batch = &current->batch;
    row -= current->rows - batch->rows;
    for (int k = 0; k < batch->names.count; k++)
        if (likelihood_uses_symbol(likelihood, batch->names.items[k]))
            e = ex_substitute(e, batch->names.items[k],
                              column_get_value(batch->columns.items[k]->column, row));
    return ex_substitute_list(e, batch->constants, batch->values);
}
