#include "interp/expression_statement.h"

#include "algebra/nesting.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "inference/quadrature/measure.h"
#include "interp/evaluate.h"
#include "interp/queries.h"
#include "interp/sampled_queries.h"
#include "runtime/budget.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"

#include <math.h>
#include <string.h>

enum { MAX_LISTED_ROWS = 10000, MAX_UNROLLED_ROWS = 8 };
// Simplifying an item such as log(2.3456) factorises it, which takes seconds for a longer list.
enum { MAX_SIMPLIFIED_ITEMS = 500 };
// A constant of this many nodes, such as the sum of such a list, is shown as it is unless it can be
// simplified in this many units of work.
enum { MIN_LONG_CONSTANT_NODES = 1000, MAX_LONG_CONSTANT_UNITS = 500000 };

// Returns the list of the values of `e` at each row of the columns that it contains.
static Expr expand_to_row_list(Expr e) {
    ExprList columns = ex_find_columns(e);
    size_t count = columns.items[0]->column->count;
    for (int k = 1; k < columns.count; k++)
        if (columns.items[k]->column->count != count)
            return set_error("These samples have different sizes, so their rows cannot be paired.");
    if (count > MAX_LISTED_ROWS) {
        set_error("There are %z rows, which is too many to list.", count);
        return set_error_hint("Ask for a summary, such as `mean(%s)`.",
                              columns.items[0]->column->name);
    }
    ExprList rows = {0};
    for (size_t row = 0; row < count && budget_consume(1); row++)
        exprs_add(&rows, sample_substitute_row(e, row));
    return exprs_to_expr(rows);
}

static bool is_real(Expr e) {
    if (!ex_is_call(e, FN_LIST))
        return ex_is_numeric(e) || !ex_is_closed(e) || e->flags & CONTAINS_INTEGRAL ||
               !isnan(ex_evaluate(e));
    for (int k = 0; k < e->count; k++)
        if (!is_real(e->args[k]))
            return false;
    return true;
}

static Expr resolve_condition(Expr condition, const Assumptions *assumptions) {
    Truth truth = decide_condition(condition, assumptions);
    if (truth == UNKNOWN && ex_is_call(condition, FN_EQUAL) &&
        is_identically_zero(ex_sub(condition->args[0], condition->args[1]), assumptions))
        truth = YES;
    return truth == UNKNOWN ? condition : ex_bool(truth == YES);
}

static Expr simplify_for_display(Expr e, const Assumptions *assumptions) {
    if (e->size < MIN_LONG_CONSTANT_NODES || !ex_is_closed(e) || ex_is_call(e, FN_LIST))
        return ex_simplify(e, assumptions);
    long outer_limit = budget_begin_attempt(MAX_LONG_CONSTANT_UNITS);
    Expr simplified = ex_simplify(e, assumptions);
    return budget_end_attempt(outer_limit) ? simplified : e;
}

Expr compute_display_value(Context *context, const AstNode *node, Expr e) {
    const Model *model = context->state.model;
    e = e ? model_bind_data(model, e) : NULL;
    if (e && e->flags & CONTAINS_COLUMN)
        e = unroll_reductions(evaluate_reductions(e), MAX_UNROLLED_ROWS);
    if (e && e->flags & CONTAINS_COLUMN && e->flags & CONTAINS_INDEXED)
        e = expand_to_row_list(e);
    if (e && e->size > MAX_SHOWN_NODES)
        return set_limit_error("A result may have at most %d expression nodes.", MAX_SHOWN_NODES);
    bool preserves_form =
        ast_matches(node, AST_CALL, "expand") || ast_matches(node, AST_CALL, "factor") ||
        is_query(context, node) ||
        (ex_is_call(e, FN_LIST) && e->count > MAX_SIMPLIFIED_ITEMS && ex_is_closed(e));
    if (ex_is_valid(e) && !preserves_form)
        e = simplify_for_display(e, model->assumptions);
    if (!e || has_error())
        return NULL;
    if (!ex_is_valid(e))
        return set_error_of_kind(ERROR_UNDEFINED, node->start, "`%s` has no value: %s.",
                                 ast_get_source(node), e->name);
    if ((e->flags & CONTAINS_HUGE) && (isinf(ex_evaluate(e)) || !is_real(e))) {
        set_error_at(node->start, "`%s` exceeds the limit: it has too many digits to compute.",
                     ast_get_source(node));
        return set_error_hint("Its logarithm can be computed.");
    }
    if (ex_is_comparison(e) && !is_real(e) && is_real(e->args[0]) && is_real(e->args[1]))
        return set_error_of_kind(ERROR_UNABLE, node->start,
                                 "Cannot decide `%s`: its sides agree to the highest precision, "
                                 "and no proof of their equality was found.",
                                 ast_get_source(node));
    if (!is_real(e))
        return set_error_of_kind(ERROR_UNABLE, node->start,
                                 "`%s` is not a real number that priori can compute.",
                                 ast_get_source(node));
    return ex_is_condition(e) ? resolve_condition(e, model->assumptions) : e;
}

// Sets an error and returns true if `node` has the form `x = 3` or `x <- 3`.
static bool reject_assignment(const Context *context, const AstNode *node) {
    if (node->kind != AST_OPERATOR || node->children[0]->kind != AST_NAME)
        return false;
    const char *name = node->children[0]->text;
    const AstNode *right = node->children[node->count - 1];
    bool is_arrow = string_equals(node->text, "<") && node->source[right->start - 1] == '<' &&
                    node->source[right->start] == '-';
    bool is_single_equals = string_equals(node->text, "=") && !builtin_find_constant(name) &&
                            !strstr(ast_get_source(node), "==");
    if (!is_arrow && !is_single_equals)
        return false;
    const char *value = ast_get_source(right) + is_arrow;
    value += strspn(value, " ");
    set_error_at(node->start, "To give `%s` a value, start with `let` or `observe`.", name);
    if (model_resolve_name(context->state.model, name))
        set_error_hint("For data or a known constant: `observe %s = %s`.", name, value);
    set_error_hint("To name a value: `let %s = %s`.", name, value);
    return true;
}

// Returns whether `node` uses a `let` name with an inexact value, whose method is not recorded.
static bool uses_inexact_binding(const Context *context, const AstNode *node) {
    for (int k = 0; k < node->count; k++)
        if (uses_inexact_binding(context, node->children[k]))
            return true;
    Expr value = binding_find(context->state.bindings, node->text);
    return value && value->flags & CONTAINS_REAL;
}

// Sets the JSON member `method` for a numerical `value`, if it is known.
static void report_method(Context *context, Expr value, bool used_quadrature) {
    used_quadrature |=
        value->flags & CONTAINS_REAL && ast_contains(context->statement, AST_CALL, "integrate");
    if (ex_is_closed(value) && !ex_is_condition(value) &&
        (used_quadrature || !uses_inexact_binding(context, context->statement)))
        report_set_message(context->report, "method",
                           format_message(used_quadrature ? "quadrature" : "exact"));
}

static Expr evaluate_for_display(Context *context, const AstNode *node) {
    return compute_display_value(context, node, evaluate_node(context, node));
}

bool run_expression_statement(Context *context) {
    const AstNode *node = context->statement;
    if (reject_assignment(context, node))
        return false;
    unsigned long use_count = get_quadrature_use_count();
    UncertainValue result = evaluate_with_sampling(context, node, evaluate_for_display);
    Expr value = result.rounded;
    if (!value)
        return false;
    if (ast_matches(node, AST_CALL, "integrate") && value->flags & CONTAINS_INTEGRAL) {
        set_error_of_kind(ERROR_UNABLE, node->start,
                          "priori cannot find a closed form for this integral.");
        return set_error_hint(
            "With numbers in place of the other names, it can compute the value.");
    }
    if (!result.mcse)
        report_method(context, value, get_quadrature_use_count() != use_count);
    if (is_query(context, node))
        report_query_result(context, node, value);
    else
        report_add_result(context->report, "%p", format_value(value));
    if (ex_is_condition(value) && !ex_is_closed(value) && node->kind == AST_OPERATOR)
        report_add_note(
            context->report,
            "This condition is not recorded. State it in its declaration, or with `assume`.");
    report_uncertain_value(context->report, result, value);
    return true;
}
