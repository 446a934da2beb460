#include "interp/extremum.h"

#include "algebra/simplify.h"
#include "expr/traversal.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "query/query.h"
#include "query/supremum.h"
#include "runtime/string_buffer.h"

bool is_extremum_call(const AstNode *node) {
    return node->kind == AST_CALL && string_is_one_of(node->text, "maximize minimize");
}

// Evaluates the variable of `call`, and its range: the closed interval given, or else that of the
// model.
static bool evaluate_variable(Context *context, const AstNode *call, const NameBinding *variables,
                              Variable *x) {
    const Model *model = context->state.model;
    const AstNode *name = call->children[1];
    bool is_free = name->kind == AST_NAME && !model_resolve_name(model, name->text);
    x->symbol = is_free ? ex_symbol(name->text) : evaluate_scalar(context, name, variables);
    if (!ex_is_kind(x->symbol, EX_SYMBOL) || ex_is_indexed(x->symbol))
        return set_error_at(
            name->start,
            "The second argument of `%s` must be the name of a variable, as the model writes it.",
            call->text);
    x->range = assumptions_get_range(model->assumptions, x->symbol);
    if (call->count == 4) {
        bool is_integer = x->range.is_integer;
        if (!evaluate_range(
                context,
                ast_join(AST_RANGE, is_integer ? ".." : "[]", call->children[2], call->children[3]),
                variables, &x->range))
            return false;
    }
    x->range.lo = model_bind_data(model, x->range.lo);
    x->range.hi = model_bind_data(model, x->range.hi);
    return true;
}

static void report_location(Report *report, const Supremum *supremum, Variable x, bool is_minimum) {
    const Message *points = NULL;
    for (int k = 0; k < supremum->points.count; k++)
        points = message_join(points, " and ",
                              format_message(supremum->is_attained ? "$%m = %m$" : "$%m → %m$",
                                             x.symbol, supremum->points.items[k]));
    if (!points)
        return;
    if (supremum->is_attained)
        report_add_note(report, "The %s is attained at %p.", is_minimum ? "minimum" : "maximum",
                        points);
    else
        report_add_note(report, "The %s is not attained: it is the limit as %p.",
                        is_minimum ? "infimum" : "supremum", points);
    report_set_value(report, "at", create_scalar_or_list(supremum->points));
}

Expr evaluate_extremum(Context *context, const AstNode *call, const NameBinding *variables) {
    const Model *model = context->state.model;
    if (call->count != 2 && call->count != 4)
        return set_error("Write this as `%s(F, x)` or `%s(F, x, LO, HI)`.", call->text, call->text);
    Variable x = {0};
    if (!evaluate_variable(context, call, variables, &x))
        return NULL;
    if (call->children[1]->kind == AST_NAME)
        variables = binding_create(call->children[1]->text, x.symbol, variables);
    Expr f = evaluate_scalar(context, call->children[0], variables);
    if (!f)
        return NULL;
    Expr dummy = ex_dummy_symbol(x.symbol->name);
    f = ex_substitute(model_bind_data(model, ex_substitute(f, x.symbol, dummy)), dummy, x.symbol);
    if (f->flags & CONTAINS_INDEXED)
        return set_error("`%s` needs one formula, not one for each observation.", call->text);
    bool is_minimum = string_equals(call->text, "minimize");
    Supremum supremum;
    if (!find_supremum(is_minimum ? ex_neg(f) : f, x, model_bind_assumptions(model), &supremum))
        return NULL;
    report_location(context->report, &supremum, x, is_minimum);
    return is_minimum ? ex_neg(supremum.value) : supremum.value;
}
