#include "interp/data_items.h"

#include "algebra/sign.h"
#include "distribution/constraints.h"
#include "distribution/multivariate.h"
#include "expr/column.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "interp/data_files.h"
#include "interp/evaluate.h"
#include "interp/multivariate_call.h"
#include "interp/statistics.h"
#include "model/model_resolve.h"
#include "model/plates.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <string.h>

typedef struct {
    Context *context;
    DataItemList *items;
    FileColumnList files;
} DataItemReader;

static bool check_number(Expr value) {
    if (!ex_is_valid(value))
        return set_error("One of these values is undefined: %s.", value->name);
    if (ex_is_call(value, FN_LIST))
        return set_error("Data are a list of numbers, not a list of lists.");
    if (!ex_is_closed(value) || ex_is_condition(value))
        return set_error("Data are numbers, and $%m$ is not one.", value);
    return isfinite(ex_is_numeric(value) ? ex_to_double(value) : ex_evaluate(value)) ||
           set_error("Data are finite numbers, at most about 1e308 in size.");
}

Expr convert_to_column(const char *name, Expr value) {
    if (ex_is_kind(value, EX_COLUMN))
        return value;
    bool is_list = ex_is_call(value, FN_LIST);
    const Expr *numbers = is_list ? value->args : exprs_create_single(value).items;
    int count = is_list ? value->count : 1;
    if (!count)
        return set_error("The list is empty.");
    for (int k = 0; k < count; k++)
        if (!check_number(numbers[k]))
            return NULL;
    return ex_column(column_from_exprs(name, (size_t)count, numbers));
}

// Returns the list of the values of an AST_NUMBERS, or NULL if reading is interrupted.
static Expr evaluate_numbers(const AstNode *node) {
    ExprList numbers = {0};
    for (const char *literal = node->text; *literal; literal += strlen(literal) + 1) {
        if (!budget_poll_interrupt("Reading", -1))
            return NULL;
        if (*literal == '/' && numbers.items)
            numbers.items[numbers.count - 1] =
                ex_div(numbers.items[numbers.count - 1], ex_decimal(literal + 1));
        else
            exprs_add(&numbers, ex_decimal(literal));
    }
    return exprs_to_expr(numbers);
}

// Returns the column of the labels in the list `node`, or NULL unless all its items are text.
static Expr evaluate_labels(const AstNode *node, Expr target) {
    bool is_list = node->kind == AST_LIST || ast_matches(node, AST_CALL, "c");
    const AstNode *const *items = is_list ? node->children : &node;
    int count = is_list ? node->count : 1;
    const char **texts = NEW_ARRAY(const char *, count);
    for (int k = 0; k < count; k++) {
        if (items[k]->kind != AST_STRING)
            return NULL;
        texts[k] = items[k]->text;
    }
    return count ? ex_column(column_from_labels(target->name, (size_t)count, texts)) : NULL;
}

static Expr evaluate_data(Context *context, const AstNode *node) {
    if (node->kind == AST_NUMBERS)
        return evaluate_numbers(node);
    Expr value = evaluate_node(context, node);
    return value ? model_bind_data(context->state.model, value) : NULL;
}

bool add_data_values(DataItemList *items, Expr target, Expr value, int position) {
    Expr column = value ? convert_to_column(target->name, value) : NULL;
    if (!column)
        return set_error_position(position);
    for (int k = 0; k < items->count; k++)
        if (items->items[k].kind == ITEM_VALUES && items->items[k].target == target) {
            set_error_at(position, "$%m$ is given twice on this line.", target);
            return set_error_hint("Put its values in one list, or use a second `observe`.");
        }
    APPEND(items->items, items->count,
           (DataItem){ITEM_VALUES, target, column, .position = position});
    return true;
}

// Returns the symbols of the elements of `target` if it is a vector observation, otherwise an empty
// list. Sets an error unless they can be `size` in number.
static ExprList find_vector_elements(Context *context, Expr target, int size) {
    const Likelihood *likelihood = find_likelihood_by_variable(context->state.model, target->name);
    if (!likelihood || !is_multivariate_family(dist_get_family(likelihood->dist)))
        return (ExprList){0};
    const Model *model = size > 1 ? resize_multivariate_likelihood(context->state.model, size)
                                  : context->state.model;
    if (!model)
        return (ExprList){0};
    context->state.model = model;
    const Distribution *dist = find_likelihood_by_variable(model, target->name)->dist;
    if (dist->dimension != size) {
        set_error("Each observation of `%s` has %d elements, not %d.", target->name,
                  dist->dimension, size);
        set_error_hint("Give one list for each observation, as in `[[1, 2], [3, 4]]`, or name a "
                       "file's columns, as in `columns \"pre\", \"post\"`.");
    }
    return dist_get_symbols(dist);
}

// Adds `value` as the data of `target`. For a vector observation, it is one row or a list of rows.
static bool add_observed_values(DataItemReader *reader, Expr target, Expr value, int position) {
    bool has_rows =
        ex_is_call(value, FN_LIST) && value->count && ex_is_call(value->args[0], FN_LIST);
    if (!ex_is_valid(value))
        return add_data_values(reader->items, target, value, position);
    Expr rows = has_rows ? value : ex_list(1, &value);
    int size = ex_is_call(rows->args[0], FN_LIST) ? rows->args[0]->count : 1;
    ExprList elements = find_vector_elements(reader->context, target, size);
    if (has_error())
        return set_error_position(position);
    for (int k = 0; k < elements.count; k++) {
        ExprList column = {0};
        for (int row = 0; row < rows->count; row++) {
            if (!ex_is_call(rows->args[row], FN_LIST) || rows->args[row]->count != size)
                return set_error_at(position, "Row %d must be a list of %d numbers.", row + 1,
                                    size);
            exprs_add(&column, rows->args[row]->args[k]);
        }
        if (!add_data_values(reader->items, elements.items[k], exprs_to_expr(column), position))
            return false;
    }
    return elements.count || add_data_values(reader->items, target, value, position);
}

static Expr get_sole_observation(const Model *model, int position) {
    if (model->likelihood_count == 1)
        return model->likelihoods[0].variable;
    if (!model->likelihood_count) {
        set_error_at(position, "There is no likelihood yet, so there is nothing to observe.");
        return set_error_hint("Declare one first, as in `likelihood poisson`.");
    }
    set_error_at(position,
                 "The model has %d observed variables, so specify which one these data are for.",
                 model->likelihood_count);
    return set_error_hint("Write it like `observe %s = [3, 1, 4]`.",
                          model->likelihoods[0].variable->name);
}

static Expr report_unknown_data_name(const Model *model, const char *name, int position) {
    if (!model->likelihood_count)
        return get_sole_observation(model, position);
    const Message *names = NULL;
    for (int k = 0; k < model->likelihood_count; k++)
        names = message_join(names, " and ",
                             format_message("`%s`", model->likelihoods[k].variable->name));
    set_error_at(position, "The model has no variable called `%s`.", name);
    return set_error_hint("The observed data are called %p.", names);
}

// Returns the observation, covariate or constant called `name`, or sets an error.
static Expr resolve_target_name(const Model *model, const char *name, int position) {
    const Likelihood *likelihood = find_likelihood_by_variable(model, name);
    if (likelihood)
        return likelihood->variable;
    Expr value = model_resolve_name(model, name);
    if (!value && model->likelihood_count == 1 && string_equals(name, "n"))
        return ex_call1(FN_COUNT, ex_indexed_symbol(model->likelihoods[0].variable->name));
    return value ? value : report_unknown_data_name(model, name, position);
}

static bool is_observed_variable(const Model *model, Expr symbol) {
    const Likelihood *likelihood = model_find_likelihood(model, symbol->name);
    return likelihood && likelihood->variable == symbol;
}

static bool add_summary(DataItemReader *reader, Expr formula, Expr value, int position) {
    Expr column = convert_to_column("", value);
    if (!column || column->column->count != 1)
        return column ? set_error_at(position, "A summary is one number.")
                      : set_error_position(position);
    APPEND(reader->items->items, reader->items->count,
           (DataItem){ITEM_SUMMARY, formula, column_get_value(column->column, 0),
                      .position = position});
    return true;
}

// Handles `sigma = 2` where the parameter is sigma^2, and the converse.
static bool add_power_values(DataItemReader *reader, Expr power, Expr value, const AstNode *left) {
    Expr column = convert_to_column("", value);
    if (!column)
        return set_error_position(left->start);
    if (column->column->min <= 0)
        return set_error_at(left->start, "`%s` must be positive.", ast_get_source(left));
    ExprList roots = {0};
    for (size_t row = 0; row < column->column->count; row++)
        exprs_add(&roots, ex_pow(column_get_value(column->column, row),
                                 ex_powi(ex_get_exponent(power), -1)));
    return add_data_values(reader->items, ex_get_base(power), exprs_to_expr(roots), left->start);
}

static void *report_invalid_target(const AstNode *left) {
    set_error_at(left->start, "`%s` is not a variable name or a summary statistic of the data.",
                 ast_get_source(left));
    return set_error_hint(
        "Give values as in `y = [3, 1, 4]`, or summaries as in `count(y) = 3, sum(y) = 8`.");
}

static Expr evaluate_target(Context *context, const AstNode *left) {
    const Model *model = context->state.model;
    if (left->kind == AST_NAME || has_observation_index(left) || has_group_index(left))
        return resolve_target_name(model, left->text, left->start);
    // `ybar` parses as mean(y), but may be the name of a variable.
    const char *mean_name = ast_matches(left, AST_CALL, "mean") && left->count == 1
                                ? string_format("%sbar", left->children[0]->text)
                                : "";
    if (model_resolve_name(model, mean_name))
        return resolve_target_name(model, mean_name, left->start);
    const AstNode *name = find_first_name_node(left);
    if (!name || left->kind == AST_INDEX ||
        (is_function_name(left->text) && !is_statistic_call(left)))
        return report_invalid_target(left);
    if (!resolve_target_name(model, name->text, name->start))
        return NULL;
    const Likelihood *likelihood = find_likelihood_by_variable(model, name->text);
    if (!likelihood || ex_is_indexed(likelihood->variable) || likelihood->dist->dimension > 1)
        return evaluate_node(context, left);
    // A summary is of a sample, whose elements have the support of the single observation.
    Context inner = *context;
    Model *draft = model_create_draft(model);
    draft->assumptions = assumptions_set_range(model->assumptions, ex_indexed_symbol(name->text),
                                               likelihood->dist->variables[0].range);
    inner.state.model = draft;
    return evaluate_node(&inner, left);
}

// Returns `left`, or var(y) for s² and sd(y) for s if the model does not use that name.
static const AstNode *expand_spread_symbol(Context *context, const AstNode *left) {
    const Model *model = context->state.model;
    bool is_square =
        ast_matches(left, AST_OPERATOR, "^") && ast_matches(left->children[1], AST_NUMBER, "2");
    const AstNode *name = is_square ? left->children[0] : left;
    // S alone is more often a sum of squares.
    if (name->kind != AST_NAME || model->likelihood_count != 1 ||
        !string_is_one_of(name->text, is_square ? "s s_x s_y S" : "s s_x s_y") ||
        resolve_name(context, name->text) || model->likelihoods[0].covariates.count)
        return left;
    const char *function = is_square ? "var" : "sd", *y = model->likelihoods[0].variable->name;
    report_add_note(context->report,
                    "`%s%s` is read as `%s(%s)`, the sample %s with divisor $n − 1$.", name->text,
                    is_square ? "^2" : "", function, y,
                    is_square ? "variance" : "standard deviation");
    const AstNode *variable = ast_create(AST_NAME, y, 0, NULL, left, left);
    return ast_create(AST_CALL, function, 1, &variable, left, left);
}

static bool add_assignment(DataItemReader *reader, const AstNode *left, const AstNode *right) {
    Context *context = reader->context;
    left = expand_spread_symbol(context, left);
    Expr target = evaluate_target(context, left);
    Expr value = target && model_is_index(context->state.model, target)
                     ? evaluate_labels(right, target)
                     : NULL;
    value = target && !value ? evaluate_data(context, right) : value;
    int position = right->start;
    if (!value)
        return false;
    if (target->flags & CONTAINS_REDUCTION || model_is_sample_size(context->state.model, target))
        return add_summary(reader, target, value, position);
    if (ex_is_kind(target, EX_SYMBOL))
        return add_observed_values(reader, target, value, position);
    if (ex_is_kind(ex_get_base(target), EX_SYMBOL) &&
        ex_is_kind(ex_get_exponent(target), EX_NUMBER) &&
        !is_observed_variable(context->state.model, ex_get_base(target)))
        return add_power_values(reader, target, value, left);
    return report_invalid_target(left);
}

// Returns whether `e` is a number, or contains only constants declared by `assume` or the model.
static bool is_censoring_limit(const Model *model, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        if (ex_is_indexed(symbol) || model_find_parameter(model, symbol) ||
            model_find_likelihood(model, symbol->name) ||
            !(assumptions_has_symbol(model->assumed, symbol) ||
              model_resolve_name(model, symbol->name)))
            return false;
    }
    return true;
}

static bool add_censored_item(DataItemReader *reader, Expr condition, const AstNode *node) {
    for (int k = 0; ex_is_call(condition, FN_LIST) && k < condition->count; k++)
        if (!add_censored_item(reader, condition->args[k], node))
            return false;
    if (ex_is_call(condition, FN_LIST))
        return true;
    const Model *model = reader->context->state.model;
    ExprList symbols = ex_find_symbols(condition), bounds = ex_get_conjuncts(condition);
    const Likelihood *likelihood = NULL;
    for (int k = 0; k < symbols.count && !likelihood; k++)
        likelihood = find_likelihood_by_variable(model, symbols.items[k]->name);
    DataItem item = {ITEM_CENSORED, likelihood ? likelihood->variable : NULL, NULL,
                     make_real_range(), node->start};
    bool is_valid = likelihood != NULL;
    for (int k = 0; is_valid && k < bounds.count; k++) {
        Expr bound = bounds.items[k];
        bool closed = ex_is_call(bound, FN_LESS_EQUAL);
        is_valid = (closed || ex_is_call(bound, FN_LESS)) &&
                   (bound->args[0] == item.target ? is_censoring_limit(model, bound->args[1])
                                                  : bound->args[1] == item.target &&
                                                        is_censoring_limit(model, bound->args[0]));
        if (!is_valid)
            break;
        Range half_line = bound->args[0] == item.target
                              ? (Range){ex_minus_inf(), bound->args[1], .includes_hi = closed}
                              : (Range){bound->args[0], ex_inf(), .includes_lo = closed};
        item.region = range_intersect(item.region, half_line, NULL);
    }
    if (!is_valid) {
        set_error_at(node->start,
                     "`%s` does not bound an observation below, above or on both sides.",
                     ast_get_source(node));
        return set_error_hint(
            "A censored value is written like `y > 100` or `2 < y <= 5`. A limit in "
            "symbols needs `assume` first.");
    }
    if (ex_evaluate(item.region.lo) >= ex_evaluate(item.region.hi))
        return set_error_at(node->start, "This interval is empty.");
    APPEND(reader->items->items, reader->items->count, item);
    return true;
}

// Returns whether `condition` holds on the whole support of the model's first observed variable.
static bool is_support_condition(const Model *model, Expr condition) {
    const Distribution *dist = model->likelihood_count ? model->likelihoods[0].dist : NULL;
    return dist && is_proved(condition, dist->assumptions);
}

static bool add_file_column(DataItemReader *reader, const AstNode *item) {
    const Model *model = reader->context->state.model;
    const char *name = ast_find_text(item, "target");
    Expr target = name ? resolve_target_name(model, name, item->start)
                       : get_sole_observation(model, item->start);
    if (!ex_is_kind(target, EX_SYMBOL))
        return set_error_at(
            item->start, "Only an observation, a covariate or a constant can be read from a file.");
    const AstNode **selectors = NULL;
    int count = 0;
    for (int k = 0; k < item->count; k++)
        if (ast_matches(item->children[k], AST_CLAUSE, "columns"))
            APPEND(selectors, count, item->children[k]->children[0]);
    if (!count)
        APPEND(selectors, count, ast_find_item(item, "column"));
    ExprList elements = find_vector_elements(reader->context, target, count);
    if (count > 1 && !elements.count)
        set_error("`%s` is a scalar, so it is read from one column, not %d.", target->name, count);
    if (has_error())
        return set_error_position(item->start);
    for (int k = 0; k < count; k++)
        APPEND(reader->files.items, reader->files.count,
               (FileColumn){elements.count ? elements.items[k] : target, item, selectors[k]});
    return true;
}

static bool add_data_item(DataItemReader *reader, const AstNode *item) {
    Context *context = reader->context;
    const AstNode *first = item->children[0];
    if (string_equals(item->text, "file"))
        return add_file_column(reader, item);
    if (string_equals(item->text, "="))
        return add_assignment(reader, first, item->children[1]);
    if (string_is_one_of(item->text, "condition inequality")) {
        Expr condition = evaluate_node(context, first);
        if (condition && string_equals(item->text, "inequality") &&
            is_support_condition(context->state.model, condition)) {
            report_add_note(context->report,
                            "$%m$ always holds in this model, so it is not an observation.",
                            condition);
            return true;
        }
        return condition && add_censored_item(reader, condition, first);
    }
    Expr value = evaluate_data(context, first);
    Expr target = value ? get_sole_observation(context->state.model, item->start) : NULL;
    return target && add_observed_values(reader, target, value, item->start);
}

bool evaluate_data_items(Context *context, DataItemList *items) {
    DataItemReader reader = {.context = context, .items = items};
    for (int k = 0; k < context->statement->count; k++)
        if (!add_data_item(&reader, context->statement->children[k]))
            return false;
    return load_data_files(context, reader.files, items);
}

ExprList collect_associated_symbols(const Likelihood *likelihood) {
    ExprList symbols = dist_find_free_symbols(likelihood->dist), names = {0};
    for (int k = 0; k < symbols.count; k++)
        if (!ex_get_subscript(symbols.items[k]))
            exprs_add(&names, symbols.items[k]);
    exprs_add_missing(&names, likelihood->covariates);
    return names;
}
