// The `assume` command: records ranges and inequalities for symbols, independently of the model.
#include "commands/commands.h"

#include "algebra/sign.h"
#include "interp/evaluate.h"
#include "interp/matrix_statements.h"
#include "runtime/budget.h"
#include "runtime/string_buffer.h"

// Returns `variables`, extended so that `node` evaluates to a symbol if it is an undeclared name,
// including pi or e.
static const NameBinding *bind_assumed_name(const Context *context, const AstNode *node,
                                            const NameBinding *variables) {
    if (node->kind != AST_NAME || resolve_name(context, node->text) ||
        string_equals(node->text, "inf"))
        return variables;
    return binding_create(node->text, ex_symbol(node->text), variables);
}

// Returns whether the bounds of `range` contain `symbol`, directly or through the ranges of other
// symbols.
static bool range_depends_transitively(Range range, Expr symbol, const Assumptions *assumptions) {
    ExprList others = ex_find_symbols(ex_list(2, (Expr[]){range.lo, range.hi}));
    for (int k = 0; k < others.count && budget_enter_recursion(); k++) {
        Range other = assumptions_get_range(assumptions, others.items[k]);
        bool depends =
            others.items[k] == symbol ||
            (budget_consume(1) && range_depends_transitively(other, symbol, assumptions));
        budget_leave_recursion();
        if (depends)
            return true;
    }
    return false;
}

static bool update_model(Context *context, const Model *model) {
    context->state.model = model ? model : context->state.model;
    return model;
}

static bool set_assumed_range(Context *context, Expr symbol, Range range) {
    if (range_depends_transitively(range, symbol, context->state.model->assumed))
        return set_error("The range of $%m$ cannot depend on $%m$ itself.", symbol, symbol);
    return update_model(context, model_assume_range(context->state.model, symbol, range));
}

// Returns `range` with its lower or upper bound set to `bound`. If that would make the range empty,
// the opposite bound becomes infinite.
static Range replace_bound(Range range, bool is_lower, Expr bound, bool is_inclusive) {
    if (range.is_integer) {
        Expr rounded_down = ex_call1(FN_FLOOR, bound), rounded_up = ex_ceiling(bound);
        if (is_lower)
            bound = is_inclusive ? rounded_up : ex_add(rounded_down, ex_int(1));
        else
            bound = is_inclusive ? rounded_down : ex_sub(rounded_up, ex_int(1));
        is_inclusive = true;
    }
    *(is_lower ? &range.lo : &range.hi) = bound;
    *(is_lower ? &range.includes_lo : &range.includes_hi) = is_inclusive && !ex_is_infinite(bound);
    Expr is_ordered = (range.is_integer ? ex_less_equal : ex_less)(range.lo, range.hi);
    if (decide_condition(is_ordered, NULL) == NO) {
        *(is_lower ? &range.hi : &range.lo) = is_lower ? ex_inf() : ex_minus_inf();
        *(is_lower ? &range.includes_hi : &range.includes_lo) = false;
    }
    return range;
}

// Records the inequality `condition`. Appends to `changed` the symbol whose range was set, or else
// the condition itself.
static bool assume_comparison(Context *context, Expr condition, ExprList *changed) {
    const Model *model = context->state.model;
    bool is_ordering = ex_is_inequality(condition);
    if (!is_ordering && !ex_is_call(condition, FN_NOT_EQUAL)) {
        set_error("An assumption is a range or an inequality.");
        return set_error_hint("To give a name a value, use `let` or `observe`.");
    }
    for (int side = 0; is_ordering && side < 2; side++) {
        Expr symbol = condition->args[side], bound = condition->args[1 - side];
        if (ex_is_kind(symbol, EX_SYMBOL) && ex_is_closed(bound)) {
            exprs_add_unique(changed, symbol);
            Range range = assumptions_get_range(model->assumed, symbol);
            range = replace_bound(range, side == 1, bound, ex_is_call(condition, FN_LESS_EQUAL));
            return set_assumed_range(context, symbol, range);
        }
    }
    if (decide_condition(condition, model->assumptions) == NO)
        return set_error("$%m$ contradicts what is already known.", condition);
    exprs_add_unique(changed, condition);
    if (decide_condition(condition, model->assumed) != YES)
        model = model_assume_condition(model, condition);
    return update_model(context, model);
}

static bool assume_condition(Context *context, Expr condition, ExprList *changed) {
    if (!condition)
        return false;
    if (!ex_is_condition(condition))
        return set_error("Write an assumption as `assume a > 0` or `assume p in (0, 1)`.");
    if (ex_is_closed(condition))
        return set_error("The assumption contains no variable.");
    ExprList conjuncts = ex_get_conjuncts(condition);
    for (int k = 0; k < conjuncts.count; k++)
        if (!assume_comparison(context, conjuncts.items[k], changed))
            return false;
    for (int k = 0; k < conjuncts.count; k++)
        if (decide_condition(conjuncts.items[k], context->state.model->assumed) == NO)
            return set_error("$%m$ is always false.", condition);
    return true;
}

static bool assume_range(Context *context, const AstNode *clause, ExprList *changed) {
    const AstNode *target = clause->children[0];
    Range range;
    if (!evaluate_range(context, clause->children[1], NULL, &range))
        return false;
    Expr e = evaluate_scalar(context, target, bind_assumed_name(context, target, NULL));
    if (!e)
        return false;
    if (!ex_is_kind(e, EX_SYMBOL) && range.is_integer)
        return set_error_at(target->start, "Only a variable can have an integer range.");
    if (!ex_is_kind(e, EX_SYMBOL))
        return assume_condition(context, range_to_condition(range, e), changed);
    exprs_add_unique(changed, e);
    return set_assumed_range(context, e, range);
}

static bool assume_ast_condition(Context *context, const AstNode *condition, ExprList *changed) {
    const NameBinding *variables = NULL;
    if (ast_matches(condition, AST_OPERATOR, "and")) {
        // In a chained comparison such as 0 < pi < 1, the shared middle operand is the variable.
        const AstNode *first = condition->children[0];
        if (first->count == 2 && condition->children[1]->count == 2 &&
            first->children[1] == condition->children[1]->children[0])
            variables = bind_assumed_name(context, first->children[1], NULL);
    } else if (condition->count == 2) {
        variables = bind_assumed_name(context, condition->children[0], NULL);
    }
    return assume_condition(context, evaluate_with_bindings(context, condition, variables),
                            changed);
}

static bool assume_matrices(Context *context) {
    for (int k = 0; k < context->statement->count; k++) {
        const AstNode *name = context->statement->children[k]->children[0];
        if (!assume_matrix(context, name->text))
            return set_error_position(name->start);
        report_add_text(context->report, "Assuming that $%m$ is a matrix", ex_symbol(name->text));
    }
    return true;
}

static bool run_assume(Context *context) {
    const AstNode *statement = context->statement;
    if (ast_find_clause(statement, "matrix"))
        return assume_matrices(context);
    ExprList changed = {0};
    for (int k = 0; k < statement->count; k++) {
        const AstNode *clause = statement->children[k];
        if (string_equals(clause->text, "condition")
                ? !assume_ast_condition(context, clause->children[0], &changed)
                : !assume_range(context, clause, &changed))
            return set_error_position(clause->start);
    }
    const Message *echo = NULL;
    for (int k = 0; k < changed.count; k++) {
        Expr e = changed.items[k];
        Range range = assumptions_get_range(context->state.model->assumed, e);
        echo = message_join(echo, ";  ",
                            ex_is_condition(e) ? format_message("$%m$", e)
                                               : range_format_condition(range, e));
    }
    report_add_text(context->report, "Assuming %p", echo);
    return true;
}

const Command assume_command = {
    .name = "assume",
    .group = "Model",
    .usage = "assume NAME, ... in RANGE\n"
             "assume NAME, ... > VALUE\n"
             "assume NAME, ... matrix\n"
             "assume CONDITION",
    .summary = "Say what values a name can take",
    .details = "A range is (LO, HI) or [LO, HI] for real numbers, and LO..HI for whole numbers. "
               "Roots, logarithms and integrals simplify further once signs are known.\n"
               "A new range replaces the old one, and an inequality with a number moves one end. "
               "Assumptions outlast the likelihood, until `reset`.\n"
               "After `assume X matrix`, a regression may be written `y | beta ~ "
               "MultivariateNormal(X*beta, sigma^2*I)`.",
    .example = "assume a, b > 0\n"
               "assume n in 1..inf\n"
               "simplify(sqrt(a^2*b^4))",
    .words = "in matrix",
    .run = run_assume,
};
