#include "syntax/lower.h"

#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/glyphs.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LIST_ITEMS = 100000 };
// A sum or product with this many arguments takes the rest of its chain in one operation, because
// each operation copies all the arguments.
enum { MIN_DEFERRING_ARGUMENTS = 16 };

static const Scope empty_scope;

static Expr lookup_variable(const Scope *scope, const char *name) {
    return scope->lookup_variable ? scope->lookup_variable(scope, name) : NULL;
}

static Expr get_first_leaf(Expr e) {
    while (ex_is_call(e, FN_LIST) && e->count)
        e = e->args[0];
    return e;
}

// Returns `e`, the value of `node`. Sets an error unless it is a condition exactly when
// `expects_condition`.
static Expr check_operand(const AstNode *node, Expr e, bool expects_condition) {
    if (!e || ex_is_condition(get_first_leaf(e)) == expects_condition)
        return e;
    const char *text = ast_get_source(node);
    if (expects_condition)
        return set_error_at(node->start, "Expected a condition such as `x > 0`, but found `%s`.",
                            text);
    set_error_at(node->start, "`%s` is a condition, but a number is expected here.", text);
    return set_error_hint("For 1 where it holds and 0 elsewhere, write `if(%s, 1, 0)`.", text);
}

static Expr lower_operand(const AstNode *node, const Scope *scope, bool expects_condition) {
    return check_operand(node, lower_expr(node, scope), expects_condition);
}

Expr lower_scalar(const AstNode *node, const Scope *scope) {
    Expr e = lower_operand(node, scope, false);
    if (ex_is_call(e, FN_LIST))
        return set_error_at(node->start, "`%s` is a list, but a single number is expected here.",
                            ast_get_source(node));
    return e;
}

// Returns the element of `list` at the 1-based `index`, or a list of elements if `index` is a list.
static Expr get_list_element(Expr list, Expr index) {
    if (ex_is_call(index, FN_LIST)) {
        ExprList items = {0};
        for (int k = 0; k < index->count && budget_consume(1); k++)
            exprs_add(&items, get_list_element(list, index->args[k]));
        return ex_list(items.count, items.items);
    }
    long position = 0;
    if (!ex_to_long(index, &position) || position < 1 || position > list->count)
        return set_error("The index must be an integer from 1 to %d, but it is $%m$.", list->count,
                         index);
    return list->args[position - 1];
}

static Expr apply_indices(Expr list, const AstNode *indices, const Scope *scope) {
    for (int k = 0; list && k < indices->count; k++) {
        if (!ex_is_call(list, FN_LIST))
            return set_error_at(indices->children[k]->start, "Only a list can be indexed.");
        Expr index = lower_expr(indices->children[k], scope);
        list = index ? get_list_element(list, index) : NULL;
    }
    return list;
}

// Resolves a `name` such as p2 (lexed from p₂) to element 2 of the list p. Returns NULL otherwise.
static Expr find_numbered_element(const char *name, const Scope *scope) {
    size_t stem_length = strcspn(name, "0123456789");
    if (!name[stem_length] || name[stem_length + strspn(name + stem_length, "0123456789")])
        return NULL;
    Expr list = lookup_variable(scope, string_copy(name, stem_length));
    long position = strtol(name + stem_length, NULL, 10);
    bool is_element = ex_is_call(list, FN_LIST) && position >= 1 && position <= list->count;
    return is_element ? list->args[position - 1] : NULL;
}

static Expr lower_name(const AstNode *node, const Scope *scope) {
    const char *name = node->text;
    Expr value = lookup_variable(scope, name);
    value = value ? value : builtin_find_constant(name);
    value = value ? value : find_numbered_element(name, scope);
    if (value)
        return value;
    Builtin builtin;
    if (builtin_find(name, &builtin) && !is_letter_name(name) && builtin.arity != ANY_ARITY)
        return set_error("`%s` is a function. Give its argument in parentheses, as in `%s(x)`.",
                         name, name);
    return ex_symbol(name);
}

static Expr lower_index(const AstNode *node, const Scope *scope) {
    const char *name = node->text;
    Expr value = lookup_variable(scope, name);
    if (node->count == 0)
        return set_error("The square brackets after `%s` need an index.", name);
    bool is_generic_index = node->count == 1 && ast_matches(node->children[0], AST_NAME, "i");
    if (is_generic_index && value &&
        (ex_is_call(value, FN_LIST) || value->flags & CONTAINS_INDEXED || ex_is_numeric(value)))
        return value;
    if (is_generic_index)
        return ex_indexed_symbol(name);
    if (ex_is_call(value, FN_LIST))
        return apply_indices(value, node, scope);
    Expr index = lower_expr(node->children[0], scope);
    long position = 0;
    if (!index)
        return NULL;
    if (value && !ex_is_kind(value, EX_SYMBOL))
        return set_error("`%s` is not a list, so it cannot be indexed.", name);
    if (node->count > 1 || !ex_to_long(index, &position) || position < 1)
        return set_error("An index must be `i` or a positive integer, as in `%s[i]` or `%s[2]`.",
                         name, name);
    const char *indexed_name = string_format("%s[%ld]", name, position);
    value = lookup_variable(scope, indexed_name);
    return value ? value : ex_symbol(indexed_name);
}

// If `flatten` is true, as for c(...), nested lists are concatenated into the result.
static Expr lower_list(const AstNode *node, const Scope *scope, bool flatten) {
    ExprList items = {0};
    for (int k = 0; k < node->count; k++) {
        const AstNode *child = node->children[k];
        Expr item = lower_expr(child, scope);
        if (!item)
            return NULL;
        if (items.count && ex_is_condition(get_first_leaf(item)) !=
                               ex_is_condition(get_first_leaf(items.items[0])))
            return set_error_at(child->start, "A list cannot mix numbers and conditions.");
        bool spread =
            ex_is_call(item, FN_LIST) && (flatten || ast_matches(child, AST_OPERATOR, ".."));
        for (int j = 0; j < (spread ? item->count : 1); j++)
            exprs_add(&items, spread ? item->args[j] : item);
        if (items.count > MAX_LIST_ITEMS)
            return set_limit_error("A list has at most %d items.", MAX_LIST_ITEMS);
    }
    return ex_list(items.count, items.items);
}

static Expr lower_sequence(const AstNode *node, const Scope *scope) {
    Expr lo = lower_scalar(node->children[0], scope);
    Expr hi = lo ? lower_scalar(node->children[1], scope) : NULL;
    if (!hi)
        return NULL;
    if (!ex_is_integer(lo) || !ex_is_integer(hi))
        return set_error("To make a list, the bounds of `..` must be integers.");
    double steps = ex_evaluate(ex_sub(hi, lo));
    if (steps < 0)
        return set_error("A sequence must be increasing, but $%m$ is greater than $%m$.", lo, hi);
    if (steps >= MAX_LIST_ITEMS)
        return set_limit_error("A list has at most %d items.", MAX_LIST_ITEMS);
    ExprList items = {0};
    for (long k = 0; k <= (long)steps; k++)
        exprs_add(&items, ex_add(lo, ex_int(k)));
    return ex_list(items.count, items.items);
}

static const char *suggest_function_name(const char *name, const Scope *scope) {
    const char *const *lists[] = {builtin_get_names(),
                                  scope->get_call_names ? scope->get_call_names() : NULL};
    const char **names = NULL;
    int count = 0;
    for (int k = 0; k < LENGTH(lists); k++)
        for (const char *const *candidate = lists[k]; candidate && *candidate; candidate++)
            APPEND(names, count, *candidate);
    return string_find_nearest(name, names, count);
}

static Expr report_unknown_function(const AstNode *call, const Scope *scope) {
    set_error("There is no function called `%s`.", call->text);
    const char *nearest = strlen(call->text) > 1 ? suggest_function_name(call->text, scope) : NULL;
    // In R's names the first letter selects the quantity, so a change to it is not a misspelling.
    if (nearest && (*nearest != *call->text && (strchr("dpqr", *call->text) || *nearest == 'p')))
        nearest = NULL;
    if (nearest)
        return set_error_hint("Did you mean `%s`?", nearest);
    if (call->count == 1 && call->children[0]->kind != AST_GIVEN)
        return set_error_hint("For a product, write `%s*(%s)`.", call->text,
                              ast_get_source(call->children[0]));
    return set_error_hint("`help functions` lists them.");
}

// Maps B, C and Phi, which priori prints, to the names of their built-in functions.
static const char *resolve_function_alias(const AstNode *call) {
    if (call->count == 2 && string_is_one_of(call->text, "B C"))
        return *call->text == 'B' ? "beta" : "choose";
    return call->count == 1 && string_equals(call->text, "Phi") ? "pnorm" : call->text;
}

static Expr lower_call(const AstNode *call, const Scope *scope) {
    if (string_equals(call->text, "c"))
        return lower_list(call, scope, true);
    Builtin builtin;
    if (!builtin_find(resolve_function_alias(call), &builtin))
        return report_unknown_function(call, scope);
    if (builtin.arity == ANY_ARITY && call->count < 2)
        return set_error("`%s` takes two or more arguments.", call->text);
    if (builtin.arity != ANY_ARITY && call->count != builtin.arity)
        return set_error("`%s` takes %d argument%s, not %d.", call->text, builtin.arity,
                         builtin.arity == 1 ? "" : "s", call->count);
    Expr *args = NEW_ARRAY(Expr, call->count);
    bool is_if = builtin.function == FN_IF;
    for (int k = 0; k < call->count; k++) {
        args[k] = lower_operand(call->children[k], scope, is_if && k == 0);
        if (!args[k])
            return NULL;
        // The branch not taken may be undefined.
        if (is_if && k == 0 && ex_is_kind(args[0], EX_CONSTANT))
            return lower_operand(call->children[args[0] == ex_bool(true) ? 1 : 2], scope, false);
    }
    return builtin_apply(&builtin, call->count, args);
}

static const Builtin operators[] = {
    {"*", 2, .formula = "x*y"},       {"+", 2, .formula = "x + y"},  {"-", 2, .formula = "x - y"},
    {"-", 1, .formula = "-x"},        {"/", 2, .formula = "x/y"},    {"^", 2, .formula = "x^y"},
    {"%", 1, .formula = "x/100"},     {"!", 1, FN_FACTORIAL, NULL},  {">", 2, .formula = "<(y, x)"},
    {">=", 2, .formula = "<=(y, x)"}, {"<", 2, FN_LESS, NULL},       {"<=", 2, FN_LESS_EQUAL, NULL},
    {"=", 2, FN_EQUAL, NULL},         {"!=", 2, FN_NOT_EQUAL, NULL}, {"and", 2, FN_AND, NULL},
    {"or", 2, FN_OR, NULL},           {"not", 1, FN_NOT, NULL},
};

// Returns the term or factor that the operator `name` adds to the long sum or product `first` for
// the operand `second`. Returns NULL if the operation could fail or round, or is of another kind.
static Expr get_deferred_operand(const char *name, Expr first, Expr second) {
    const char *names = first->kind == EX_ADD ? "+ -" : first->kind == EX_MUL ? "* /" : NULL;
    if (first->count < MIN_DEFERRING_ARGUMENTS || !string_is_one_of(name, names) ||
        ex_is_call(second, FN_LIST) ||
        (first->flags | second->flags) & (CONTAINS_REAL | CONTAINS_INFINITY))
        return NULL;
    Expr operand = *name == '-' ? ex_neg(second) : *name == '/' ? ex_powi(second, -1) : second;
    return ex_is_valid(operand) ? operand : NULL;
}

// Returns the sum or product `e`, which may be NULL, with the `deferred` operands, and clears them.
static Expr merge_deferred_operands(Expr e, ExprList *deferred) {
    if (!e || !deferred->count)
        return e;
    ExprList operands = exprs_copy_and_add(*deferred, e);
    *deferred = (ExprList){0};
    return e->kind == EX_ADD ? ex_add_list(operands) : ex_mul_list(operands);
}

// Applies the operator `node`. Its first operand is `first` merged with `deferred`, and its value
// is the result merged with `deferred`.
static Expr apply_operator(const AstNode *node, Expr first, ExprList *deferred,
                           const Scope *scope) {
    if (string_equals(node->text, "["))
        return apply_indices(merge_deferred_operands(first, deferred), node->children[1], scope);
    const Builtin *builtin = operators;
    while (builtin->arity != node->count || !string_equals(builtin->name, node->text))
        builtin++;
    bool is_connective = function_has_trait(builtin->function, TRAIT_CONNECTIVE);
    Expr args[2] = {check_operand(node->children[0], first, is_connective)};
    if (args[0] && node->count == 2)
        args[1] = lower_operand(node->children[1], scope, is_connective);
    if (!args[node->count - 1])
        return NULL;
    Expr operand = args[1] ? get_deferred_operand(node->text, first, args[1]) : NULL;
    if (operand) {
        exprs_add(deferred, operand);
        return first;
    }
    args[0] = merge_deferred_operands(first, deferred);
    return builtin_apply(builtin, node->count, args);
}

static Expr lower_node(const AstNode *node, const Scope *scope) {
    if (scope->intercept && (node->kind == AST_CALL || node->kind == AST_INDEX)) {
        Expr e = scope->intercept(scope, node);
        if (e || has_error())
            return e;
    }
    switch (node->kind) {
    case AST_NUMBER:
        return ex_decimal(node->text);
    case AST_NAME:
        return lower_name(node, scope);
    case AST_OPERATOR: // lower_expr applies the others
        return lower_sequence(node, scope);
    case AST_CALL:
        return lower_call(node, scope);
    case AST_INDEX:
        return lower_index(node, scope);
    case AST_LIST:
        return lower_list(node, scope, false);
    case AST_GIVEN:
        return set_error(
            "The conditioning bar `|` is valid only in a query, as in `mean(theta | y)`.");
    default:
        return set_error("A quoted string cannot be part of a formula.");
    }
}

// Returns `e`, the value of `node`, if it is valid. Otherwise locates the error at `node`.
static Expr check_value(const AstNode *node, Expr e) {
    if (e && e->kind == EX_UNDEFINED)
        set_error("`%s` has no value: %s.", ast_get_source(node), e->name);
    return ex_is_valid(e) && !has_error() ? e : set_error_position(node->start);
}

typedef struct {
    const AstNode *node, *regrouped;
} PendingOperator;

// A chain such as a + b + c nests in its first operands. They are visited in a loop, because the
// longest chain would overflow the call stack of a browser.
Expr lower_expr(const AstNode *node, const Scope *scope) {
    if (!node)
        return NULL;
    scope = scope ? scope : &empty_scope;
    PendingOperator *pending = NULL;
    int count = 0;
    const AstNode *regrouped;
    for (;; node = regrouped->children[0]) {
        regrouped = budget_consume(1) ? regroup_products(node, scope) : NULL;
        if (!regrouped || regrouped->kind != AST_OPERATOR || string_equals(regrouped->text, ".."))
            break;
        APPEND(pending, count, (PendingOperator){node, regrouped});
    }
    Expr e = check_value(node, regrouped ? lower_node(regrouped, scope) : NULL);
    ExprList deferred = {0};
    while (count-- > 0) {
        e = apply_operator(pending[count].regrouped, e, &deferred, scope);
        e = check_value(pending[count].node, count ? e : merge_deferred_operands(e, &deferred));
    }
    return e;
}

bool lower_range(const AstNode *node, const Scope *scope, Range *range) {
    Expr lo = lower_scalar(node->children[0], scope);
    Expr hi = lo ? lower_scalar(node->children[1], scope) : NULL;
    if (!hi)
        return false;
    *range = (Range){lo, hi, node->text[0] != '(' && !ex_is_infinite(lo),
                     node->text[1] != ')' && !ex_is_infinite(hi), node->text[0] == '.'};
    double width = lo == hi ? 0 : ex_evaluate(ex_sub(hi, lo));
    if (width < 0 || (width == 0 && !(range->is_integer && range->includes_lo)))
        return set_error_at(node->children[0]->start,
                            "The lower bound of a range comes first, but $%m$ is not below $%m$.",
                            lo, hi);
    if (range->is_integer &&
        ((ex_is_numeric(lo) && !ex_is_integer(lo)) || (ex_is_numeric(hi) && !ex_is_integer(hi)))) {
        set_error_at(node->children[0]->start, "The bounds of `..` must be integers.");
        return set_error_hint("For real numbers, write `(%m, %m)`.", lo, hi);
    }
    return true;
}
