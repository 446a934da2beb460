#include "interp/data_files.h"

#include "data/table.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "interp/evaluate.h"
#include "model/plates.h"
#include "runtime/files.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_POSITION = 1000000, SAMPLE_MASK_BITS = 64 };

typedef struct {
    Context *context;
    FileColumnList columns; // of the whole statement
    DataItemList *items;
    int count;
    ColumnRequest *requests;
    ExprList targets; // of the leading requests; the others are comparisons
} FileLoader;

// Stores the header or position `column`, which may be NULL, in `request`. Sets an error and
// returns false if it is an invalid position.
static bool select_column(const AstNode *column, ColumnRequest *request) {
    if (!column || column->kind == AST_STRING) {
        request->header = column ? column->text : NULL;
        return true;
    }
    double position = strtod(column->text, NULL);
    if (position < 1 || position > MAX_POSITION || position != floor(position))
        return set_error_at(column->start,
                            "A column's position is an integer from 1 to %d, not %s.", MAX_POSITION,
                            column->text);
    request->position = (int)position;
    return true;
}

static bool is_binary_variable(const Model *model, Expr target) {
    const Likelihood *likelihood = model_find_likelihood(model, target->name);
    if (!likelihood || likelihood->variable != target || likelihood->dist->dimension != 1)
        return false;
    Range range = likelihood->dist->variables[0].range;
    return range.is_integer && ex_is_zero(range.lo) && ex_is_one(model_bind_data(model, range.hi));
}

static bool request_target(FileLoader *loader, FileColumn column) {
    ColumnRequest request = {column.target->name, .is_binary = is_binary_variable(
                                                      loader->context->state.model, column.target)};
    request.is_index = model_is_index(loader->context->state.model, column.target);
    if (!select_column(column.selector, &request))
        return false;
    APPEND(loader->requests, loader->count, request);
    exprs_add(&loader->targets, column.target);
    return true;
}

static bool is_already_given(const FileLoader *loader, Expr target) {
    for (int k = 0; k < loader->items->count; k++)
        if (loader->items->items[k].target == target)
            return true;
    for (int k = 0; k < loader->columns.count; k++)
        if (loader->columns.items[k].target == target)
            return true;
    return false;
}

// Requests the covariates of likelihood `index` and, as optional columns, its constants. Marks
// every request that it uses as part of its sample.
static void request_associated_columns(FileLoader *loader, int index) {
    const Model *model = loader->context->state.model;
    const Likelihood *likelihood = &model->likelihoods[index];
    ExprList names =
        exprs_copy_and_add(collect_associated_symbols(likelihood), likelihood->variable);
    uint64_t mask = (uint64_t)1 << (index % SAMPLE_MASK_BITS);
    // An indexed parameter, as in y[i] | theta[i], may pair the rows of several likelihoods.
    for (int k = 0; k < likelihood->parameters.count; k++)
        mask = ex_is_indexed(likelihood->parameters.items[k]) ? UINT64_MAX : mask;
    for (int k = 0; k < names.count; k++) {
        Expr name = names.items[k];
        if (!is_already_given(loader, name) && !model_find_parameter(model, name) &&
            !exprs_has(loader->targets, name)) {
            bool optional = !ex_is_indexed(name) || exprs_has(likelihood->design, name);
            APPEND(loader->requests, loader->count,
                   (ColumnRequest){name->name, .optional = optional,
                                   .is_index = model_is_index(model, name)});
            exprs_add(&loader->targets, name);
        }
        int request = exprs_find_index(loader->targets, name);
        if (request >= 0)
            loader->requests[request].sample_mask |= mask;
    }
}

// Stores the text or the number that `node` denotes in `comparison`, or sets an error.
static bool evaluate_compared_value(Context *context, const AstNode *node, RowFilter *comparison) {
    if (node->kind == AST_STRING) {
        comparison->text = node->text;
        return comparison->orders == ORDER_EQUAL ||
               comparison->orders == (ORDER_LESS | ORDER_GREATER) ||
               set_error_at(node->start, "Text is compared only with `=` and `!=`.");
    }
    Expr value = evaluate_node(context, node);
    value = value ? model_bind_data(context->state.model, value) : NULL;
    if (ex_is_closed(value) && !ex_is_call(value, FN_LIST) && !ex_is_condition(value)) {
        // strtod rounds as the cells are rounded, so that 0.1 equals the cell 0.1.
        comparison->number =
            node->kind == AST_NUMBER ? strtod(node->text, NULL) : ex_evaluate(value);
        if (!isnan(comparison->number))
            return true;
    }
    set_error_at(node->start,
                 "A column is compared with a number or with text, and `%s` is neither.",
                 ast_get_source(node));
    return set_error_hint("Put text in quotation marks, as in `where group = \"A\"`.");
}

// Returns the filter for the `where` condition `node`, and requests the columns that it compares.
// Sets an error and returns NULL if it is invalid.
static const RowFilter *build_filter(FileLoader *loader, const AstNode *node) {
    RowFilter *filter = NEW(RowFilter);
    if (string_is_one_of(node->text, "not and or")) {
        filter->kind = node->count == 1                   ? FILTER_NOT
                       : string_equals(node->text, "and") ? FILTER_AND
                                                          : FILTER_OR;
        filter->left = build_filter(loader, node->children[0]);
        filter->right = node->count > 1 ? build_filter(loader, node->children[1]) : NULL;
        return has_error() ? NULL : filter;
    }
    filter->request = loader->count;
    filter->orders = string_equals(node->text, "!=")
                         ? ORDER_LESS | ORDER_GREATER
                         : (strchr(node->text, '<') ? ORDER_LESS : 0) |
                               (strchr(node->text, '=') ? ORDER_EQUAL : 0) |
                               (strchr(node->text, '>') ? ORDER_GREATER : 0);
    ColumnRequest request = {node->children[0]->text, .comparison = filter};
    if (!select_column(node->children[0], &request) ||
        !evaluate_compared_value(loader->context, node->children[1], filter))
        return NULL;
    // The name of a variable denotes the column that the variable is read from.
    for (int k = 0; k < loader->targets.count && request.header; k++) {
        if (string_equals(loader->requests[k].name, request.header)) {
            request = loader->requests[k];
            request.optional = false;
            request.comparison = filter;
            break;
        }
    }
    APPEND(loader->requests, loader->count, request);
    return filter;
}

// Returns whether the `file` clauses `a` and `b` read the same rows of the same file.
static bool has_same_rows(const AstNode *a, const AstNode *b) {
    return a == b || (string_equals(ast_find_text(a, "from"), ast_find_text(b, "from")) &&
                      ast_find_item(a, "where") == ast_find_item(b, "where") &&
                      !ast_find_clause(a, "all") && !ast_find_clause(b, "all"));
}

// Loads column `first` with all others that have the same rows, so that a missing cell drops its
// entire row. Does nothing if an earlier column has those rows.
static bool load_file(FileLoader loader, int first) {
    Context *context = loader.context;
    const AstNode *item = loader.columns.items[first].item;
    for (int k = 0; k < loader.columns.count; k++) {
        if (!has_same_rows(loader.columns.items[k].item, item))
            continue;
        if (k < first)
            return true;
        if (!request_target(&loader, loader.columns.items[k]))
            return false;
    }
    bool reads_all_cells = ast_find_clause(item, "all");
    const Model *model = context->state.model;
    for (int k = 0; k < model->likelihood_count && !reads_all_cells; k++)
        if (exprs_has(loader.targets, model->likelihoods[k].variable))
            request_associated_columns(&loader, k);
    const AstNode *condition = ast_find_item(item, "where");
    const RowFilter *filter = condition ? build_filter(&loader, condition) : NULL;
    TableQuery query = {loader.count, loader.requests, filter, reads_all_cells};
    const char *path = ast_find_text(item, "from");
    DataTable table;
    if (has_error() ||
        !table_read(file_resolve_path(context->script_path, path), path, &query, &table))
        return set_error_position(item->start);
    report_add_text(context->report, "%p", table.summary);
    for (int k = 0; k < loader.targets.count; k++)
        if (table.columns[k] && !add_data_values(loader.items, loader.targets.items[k],
                                                 ex_column(table.columns[k]), item->start))
            return false;
    return true;
}

bool load_data_files(Context *context, FileColumnList columns, DataItemList *items) {
    for (int k = 0; k < columns.count; k++)
        if (!load_file((FileLoader){context, columns, .items = items}, k))
            return false;
    return true;
}
