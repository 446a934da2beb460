// Binds the symbols of a factor to columns of data and to the elements of vectors.
#include "model/graph_internal.h"

#include "expr/evaluate.h"
#include "expr/lists.h"
#include "model/observations.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <math.h>
#include <string.h>

// The data of one symbol in each row of a RowSet. `labels` is NULL if they are all numbers.
typedef struct {
    double *values;
    const char **labels;
} RowData;

static RowData select_cells(const Column *column, int count, const int *positions) {
    RowData data = {NEW_DOUBLES(count), column->labels ? NEW_ARRAY(const char *, count) : NULL};
    for (int row = 0; row < count; row++) {
        data.values[row] = column->values[positions[row]];
        if (data.labels)
            data.labels[row] = column_format_label(column, (size_t)positions[row]);
    }
    return data;
}

// Returns the column of `symbol` in `batch`, or NULL if it has none. A censored value is 0.
static const Column *get_batch_column(const Batch *batch, Expr symbol, bool is_observed) {
    int index = exprs_find_index(batch->names, symbol);
    if (index >= 0)
        return batch->columns.items[index]->column;
    Expr constant = is_observed ? ex_int(0) : batch_get_constant(batch, symbol);
    double value = constant ? ex_evaluate(constant) : NAN, *values = NEW_DOUBLES(batch->rows);
    for (size_t row = 0; row < batch->rows; row++)
        values[row] = value;
    return isfinite(value) ? column_from_doubles(symbol->name, batch->rows, values) : NULL;
}

static const Column *join_batch_columns(const Observations **batches, int count, Expr symbol,
                                        bool is_observed) {
    if (count == 1)
        return get_batch_column(&batches[0]->batch, symbol, is_observed);
    const Column *first = join_batch_columns(batches, count / 2, symbol, is_observed);
    const Column *second =
        join_batch_columns(batches + count / 2, count - count / 2, symbol, is_observed);
    return first && second ? column_concatenate(first, second) : NULL;
}

const Column *find_likelihood_column(const Likelihood *likelihood, Expr symbol) {
    const Observations **batches = NULL;
    int count = list_batches(likelihood->observations, &batches);
    return join_batch_columns(batches, count, symbol,
                              dist_find_variable(likelihood->dist, symbol) >= 0);
}

const Column *find_group_column(const Model *model, Expr symbol) {
    int index = exprs_find_index(model->group_names, get_vector_symbol(symbol));
    return index < 0 ? NULL : model->group_columns.items[index]->column;
}

// Returns the value of `column` for each group of the variable `vector`. The column has one value
// per group, or one per observation.
static RowData select_group_cells(const GraphBuilder *builder, int vector, const Column *column) {
    const GraphVariable *variable = &builder->graph->variables[vector];
    RowMap map = builder->row_maps[vector];
    int *positions = NEW_INTS(variable->size), known_count = 0;
    bool is_per_row = map.likelihood && map.likelihood->observations->rows == column->count;
    for (int row = 0; is_per_row && row < (int)column->count; row++) {
        int *first = &positions[max_int(map.elements[row], 0)]; // one-based until the end
        known_count += !*first;
        *first = *first ? *first : row + 1;
        if (map.elements[row] < 0 || column->values[*first - 1] != column->values[row]) {
            set_error("`%s` must have one value in each group of $%m$, but rows %d and %d differ.",
                      column->name, variable->symbol, *first, row + 1);
            return (RowData){0};
        }
    }
    if (is_per_row ? known_count < variable->size : (int)column->count != variable->size) {
        set_error("`%s` needs one value for each of the %d groups of $%m$, and has %d.",
                  column->name, variable->size, variable->symbol,
                  is_per_row ? known_count : (int)column->count);
        return (RowData){0};
    }
    for (int k = 0; k < variable->size; k++)
        positions[k] = is_per_row ? positions[k] - 1 : k;
    return select_cells(column, variable->size, positions);
}

static RowData report_missing_data(Expr symbol) {
    set_unable_error("$%m$ has neither a prior nor a value, and sampling needs one of them.",
                     symbol);
    set_error_hint("Give it a prior, or give its value with `observe`.");
    return (RowData){0};
}

// Returns the data of `symbol` in `rows`. Sets an error and returns NULL values if it has none.
static RowData find_row_data(const GraphBuilder *builder, RowSet rows, Expr symbol) {
    Expr subscript = ex_get_subscript(symbol);
    const Likelihood *likelihood =
        rows.vector == NO_VARIABLE ? rows.likelihood : builder->row_maps[rows.vector].likelihood;
    const Column *column = subscript    ? find_group_column(builder->model, symbol)
                           : likelihood ? find_likelihood_column(likelihood, symbol)
                                        : NULL;
    if (!column || (subscript == get_group_subscript() && rows.vector == NO_VARIABLE))
        return report_missing_data(symbol);
    if (!ex_is_indexed(subscript))
        return rows.vector == NO_VARIABLE ? select_cells(column, rows.count, rows.positions)
                                          : select_group_cells(builder, rows.vector, column);
    RowData index = find_row_data(builder, rows, subscript);
    int *positions = NEW_INTS(rows.count);
    for (int row = 0; index.values && row < rows.count; row++) {
        if (index.values[row] < 1 || index.values[row] > (double)column->count) {
            set_error("`%s` has %z values, and $%m$ selects number %g.", symbol->name,
                      column->count, subscript, index.values[row]);
            return (RowData){0};
        }
        positions[row] = (int)index.values[row] - 1;
    }
    return index.values ? select_cells(column, rows.count, positions) : index;
}

// Returns the element of `vector` that `row` of `index` selects, and extends `vector` to contain
// it. Sets an error and returns −1 if it is invalid.
static int intern_element(GraphVariable *vector, RowData index, int row) {
    if (vector->size && !vector->labels != !index.labels) {
        set_error("$%m$ is indexed both by numbers and by labels.", vector->symbol);
        return -1;
    }
    int element = index.labels ? variable_find_label(vector, index.labels[row]) : -1;
    double position = !index.labels ? index.values[row] : element < 0 ? vector->size + 1 : 1;
    if (position < 1 || position > MAX_SLOTS || position != floor(position)) {
        set_error("The groups of $%m$ are numbered from 1 to at most %d, and one is numbered %g.",
                  vector->symbol, MAX_SLOTS, position);
        return -1;
    }
    if (element >= 0)
        return element;
    if (index.labels) {
        const char **labels = (const char **)vector->labels;
        APPEND(labels, vector->size, index.labels[row]);
        vector->labels = labels;
    }
    vector->size = max_int(vector->size, (int)position);
    return (int)position - 1;
}

// Records the `elements` of the variable `index` in the likelihood's rows that underlie `rows`.
static void record_row_map(GraphBuilder *builder, int index, RowSet rows, const int *elements) {
    RowMap *map = &builder->row_maps[index];
    RowMap parent = rows.vector == NO_VARIABLE ? (RowMap){rows.likelihood, NULL}
                                               : builder->row_maps[rows.vector];
    if (!parent.likelihood || (map->likelihood && map->likelihood != parent.likelihood))
        return;
    int count = (int)parent.likelihood->observations->rows;
    if (!map->likelihood)
        *map =
            (RowMap){parent.likelihood, memset(NEW_INTS(count), -1, sizeof(int) * (size_t)count)};
    for (int row = 0; parent.elements && row < count; row++)
        if (parent.elements[row] >= 0)
            map->elements[row] = elements[parent.elements[row]];
    for (int row = 0; !parent.elements && row < rows.count; row++)
        map->elements[rows.positions[row]] = elements[row];
}

// Returns the elements of the vector at `index` that its occurrence `symbol` selects in `rows`.
// Sets an error and returns NULL on failure.
static const int *bind_elements(GraphBuilder *builder, RowSet rows, Expr symbol, int index) {
    GraphVariable *vector = &builder->graph->variables[index];
    Expr subscript = ex_get_subscript(symbol);
    if (!ex_is_indexed(subscript)) {
        int size = rows.likelihood ? (int)rows.likelihood->observations->rows : rows.count;
        if (!subscript != (rows.vector == NO_VARIABLE) || (vector->size && vector->size != size))
            return set_error("$%m$ is paired with rows or groups whose number is not its length.",
                             symbol);
        vector->size = size;
        if (subscript && !vector->labels)
            vector->labels = builder->graph->variables[rows.vector].labels;
        return rows.positions;
    }
    RowData data = find_row_data(builder, rows, subscript);
    int *elements = NEW_INTS(rows.count);
    // The search for a label is linear, so it is made only for the first row that has the label.
    const Column *numbers =
        data.labels ? column_from_labels("", (size_t)rows.count, data.labels) : NULL;
    int *label_elements = NULL, label_count = 0;
    for (int row = 0; data.values && row < rows.count && !has_error(); row++) {
        int number = numbers ? (int)numbers->values[row] : 0;
        if (number > label_count)
            APPEND(label_elements, label_count, intern_element(vector, data, row));
        elements[row] =
            label_elements ? label_elements[number - 1] : intern_element(vector, data, row);
    }
    return has_error() ? NULL : elements;
}

bool graph_bind_symbol(GraphBuilder *builder, GraphFactor *factor, RowSet rows, Expr symbol) {
    ModelGraph *graph = builder->graph;
    SymbolBinding binding = {symbol,
                             .variable = graph_find_variable(graph, get_vector_symbol(symbol))};
    int vector = graph_find_variable(graph, model_find_vector(builder->model, symbol));
    if (binding.variable != NO_VARIABLE && ex_is_indexed(symbol)) {
        binding.elements = bind_elements(builder, rows, symbol, binding.variable);
        if (binding.elements && dist_find_variable(factor->dist, symbol) < 0)
            record_row_map(builder, binding.variable, rows, binding.elements);
    } else if (binding.variable != NO_VARIABLE) {
        binding.elements = NEW_INTS(rows.count);
    } else if (vector != NO_VARIABLE) {
        int element = variable_parse_element(&graph->variables[vector], symbol);
        int *elements = NEW_INTS(rows.count);
        if (element < 0 ||
            (graph->variables[vector].labels && element >= graph->variables[vector].size))
            return set_error("There is no group $%m$.", symbol);
        for (int row = 0; row < rows.count; row++)
            elements[row] = element;
        graph->variables[vector].size = max_int(graph->variables[vector].size, element + 1);
        binding = (SymbolBinding){symbol, NULL, vector, elements};
    } else {
        binding.values = find_row_data(builder, rows, symbol).values;
    }
    APPEND(factor->bindings, factor->binding_count, binding);
    return !has_error();
}
