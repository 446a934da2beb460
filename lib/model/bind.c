// Substitutes observed data and known constants into expressions.
#include "algebra/sample.h"
#include "model/summaries.h"
#include "runtime/string_buffer.h"

enum { MAX_LIST_LENGTH = 10000 };

// Returns the column called `name` over all of `batches`, or NULL if its values were not recorded.
static const Column *join_columns(const Observations **batches, int count, const char *name) {
    const Batch *batch = &batches[0]->batch;
    for (int k = 0; count == 1 && k < batch->names.count; k++)
        if (string_equals(batch->names.items[k]->name, name))
            return batch->columns.items[k]->column;
    const Column *first = count == 1 ? NULL : join_columns(batches, count / 2, name);
    const Column *second =
        first ? join_columns(batches + count / 2, count - count / 2, name) : NULL;
    return second ? column_concatenate(first, second) : NULL;
}

// Returns the observations of an unindexed likelihood: one value, or a list of the replicates.
static Expr convert_column_to_expr(const Column *column) {
    if (column->count == 1)
        return column_get_value(column, 0);
    if (column->count > MAX_LIST_LENGTH)
        return ex_column(column);
    ExprList values = {0};
    for (size_t row = 0; row < column->count; row++)
        exprs_add(&values, column_get_value(column, row));
    return exprs_to_expr(values);
}

// Evaluates `reduction` over `batches`, some of which are summaries. Returns NULL if they do not
// determine it.
static Expr reduce_batches(Expr reduction, const Observations **batches, int count) {
    ExprList parts = {0};
    for (int k = 0; k < count; k++) {
        const Batch *batch = &batches[k]->batch;
        Expr part = summary_substitute(batch, reduction);
        for (int j = 0; j < batch->names.count; j++) {
            Expr indexed = ex_indexed_symbol(batch->names.items[j]->name);
            part = ex_substitute_bound(part, 1, &indexed, &batch->columns.items[j]);
        }
        part = evaluate_reductions(part);
        if (part->flags & CONTAINS_REDUCTION)
            return NULL;
        exprs_add(&parts, part);
    }
    if (count == 1 || reduction->function == FN_SUM)
        return ex_add_all(count, parts.items);
    return ex_call(reduction->function == FN_SAMPLE_MIN ? FN_MIN : FN_MAX, count, parts.items);
}

static Expr bind_summaries(Expr e, const Observations **batches, int count) {
    ExprList reductions = find_sample_statistics(e);
    for (int k = 0; k < reductions.count; k++) {
        Expr value = reduce_batches(reductions.items[k], batches, count);
        if (value)
            e = ex_substitute(e, reductions.items[k], value);
    }
    return e;
}

static Expr bind_likelihood(const Likelihood *likelihood, Expr e) {
    Expr rows = ex_int((long)likelihood->observations->rows);
    ExprList names = dist_get_symbols(likelihood->dist);
    exprs_add_missing(&names, likelihood->covariates);
    for (int k = 0; k < names.count; k++)
        e = ex_substitute_bound(
            e, 1, (Expr[]){ex_call1(FN_COUNT, ex_indexed_symbol(names.items[k]->name))}, &rows);
    if (ex_is_kind(likelihood->size, EX_SYMBOL))
        e = ex_substitute_bound(e, 1, &likelihood->size, &rows);
    ExprList used = ex_find_all_symbols(e);
    const Observations **batches = NULL;
    int count = 0;
    for (int k = 0; k < names.count; k++) {
        Expr name = names.items[k], indexed = ex_indexed_symbol(name->name);
        if (!exprs_has(used, name) && !exprs_has(used, indexed))
            continue;
        count = count ? count : list_batches(likelihood->observations, &batches);
        const Column *column = join_columns(batches, count, name->name);
        if (!column)
            return bind_summaries(e, batches, count);
        e = ex_substitute_bound(e, 1, &indexed, (Expr[]){ex_column(column)});
        if (name != indexed && exprs_has(used, name))
            e = ex_substitute(e, name, convert_column_to_expr(column));
    }
    return e;
}

// Returns true if `e` contains data that were observed with `constant` different from `value`.
static bool has_varying_constant(Expr e, const Model *model, Expr constant, Expr value) {
    ExprList used = ex_find_all_symbols(e);
    for (int k = 0; k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        Expr y = likelihood->variable;
        if (!likelihood_uses_symbol(likelihood, constant) ||
            (!exprs_has(used, y) && !exprs_has(used, ex_indexed_symbol(y->name))))
            continue;
        for (const Observations *node = likelihood->observations; node; node = node->next)
            if (batch_get_constant(&node->batch, constant) != value)
                return true;
    }
    return false;
}

Expr model_substitute_known(const Model *model, Expr e) {
    return ex_substitute_list(e, model->known, model->known_values);
}

Expr model_bind_data(const Model *model, Expr e) {
    // Most calls are for the symbols and bounds in a list of assumptions.
    if (!ex_is_valid(e) || (!e->count && e->kind != EX_SYMBOL && e->kind != EX_COLUMN) ||
        (model_find_parameter(model, e) && !exprs_has(model->known, e)))
        return e;
    ExprList constants = {0}, values = {0};
    for (int k = 0; k < model->known.count; k++) {
        Expr constant = model->known.items[k], value = model->known_values.items[k];
        if (ex_contains(e, constant) && !has_varying_constant(e, model, constant, value)) {
            exprs_add(&constants, constant);
            exprs_add(&values, value);
        }
    }
    for (int k = 0; k < model->likelihood_count; k++)
        if (model->likelihoods[k].observations)
            e = bind_likelihood(&model->likelihoods[k], e);
    e = ex_substitute_list(e, constants, values);
    return e->flags & CONTAINS_COLUMN ? evaluate_reductions(e) : e;
}
