// The constructors of comparisons, connectives, `if`, min and max.
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/memo.h"
#include "expr/node.h"
#include "runtime/budget.h"

#include <math.h>

enum { UNORDERED = 2, BUDGET_CHECK_THRESHOLD = 64 };

static bool is_comparable_constant(Expr e) {
    return !(e->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED)) && !ex_is_call(e, FN_LIST);
}

// Returns the sign of a − b if it can be determined without assumptions, otherwise UNORDERED.
static int try_compare_values(Expr a, Expr b) {
    if (a == b)
        return 0;
    if (ex_is_numeric(a) && ex_is_numeric(b))
        return number_compare(a, b);
    if (ex_is_infinite(a) && (ex_is_infinite(b) || !(b->flags & CONTAINS_INFINITY)))
        return a == ex_inf() ? 1 : -1;
    if (ex_is_infinite(b) && !(a->flags & CONTAINS_INFINITY))
        return b == ex_inf() ? -1 : 1;
    if (!is_comparable_constant(a) || !is_comparable_constant(b))
        return UNORDERED;
    double sign = ex_evaluate_sign(ex_sub(a, b));
    return isnan(sign) ? UNORDERED : (int)sign;
}

static Expr build_comparison(Function function, Expr a, Expr b) {
    int order = try_compare_values(a, b);
    return order == UNORDERED ? node_intern_compound(EX_CALL, function, 2, (Expr[]){a, b})
                              : ex_bool(is_comparison_true(function, order));
}

static ExprList flatten_arguments(Function function, int count, const Expr *args) {
    ExprList all = {0};
    ExprMemo seen = {0};
    for (int k = 0; k < count; k++) {
        bool nested = ex_is_call(args[k], function);
        for (int j = 0; j < (nested ? args[k]->count : 1); j++) {
            Expr e = nested ? args[k]->args[j] : args[k];
            if (!memo_get(&seen, e))
                exprs_add(&all, memo_put(&seen, e, e));
        }
    }
    return all;
}

// Preserves the order of `args`, so that `0 < x and x < n` prints as it was built.
static Expr build_connective(Function function, int count, const Expr *args) {
    Expr identity = ex_bool(function == FN_AND), absorbing = ex_bool(function != FN_AND);
    ExprList kept =
        exprs_subtract(flatten_arguments(function, count, args), (ExprList){1, &identity});
    if (exprs_has(kept, absorbing))
        return absorbing;
    if (kept.count < 2)
        return kept.count ? kept.items[0] : identity;
    return node_intern_compound(EX_CALL, function, kept.count, kept.items);
}

static Expr build_negation(Expr e) {
    if (!ex_is_condition(e))
        return node_intern_compound(EX_CALL, FN_NOT, 1, &e);
    if (e->kind == EX_CONSTANT)
        return ex_bool(e == ex_bool(false));
    if (ex_is_inequality(e))
        return (e->function == FN_LESS ? ex_less_equal : ex_less)(e->args[1], e->args[0]);
    if (ex_is_comparison(e))
        return ex_call(e->function == FN_EQUAL ? FN_NOT_EQUAL : FN_EQUAL, 2, e->args);
    if (e->function == FN_NOT)
        return e->args[0];
    ExprList negated = {0};
    for (int k = 0; k < e->count; k++)
        exprs_add(&negated, build_negation(e->args[k]));
    return ex_call(e->function == FN_AND ? FN_OR : FN_AND, negated.count, negated.items);
}

static Expr build_conditional(const Expr *args) {
    Expr then = args[1] ? args[1] : ex_aborted(), otherwise = args[2] ? args[2] : ex_aborted();
    if (args[0] == ex_bool(true) || then == otherwise)
        return then;
    if (args[0] == ex_bool(false))
        return otherwise;
    return node_intern_compound(EX_CALL, FN_IF, 3, (Expr[]){args[0], then, otherwise});
}

static Expr build_min_max(Function function, int count, const Expr *args) {
    ExprList all = flatten_arguments(function, count, args), kept = {0};
    Expr best = NULL, absorbing = function == FN_MAX ? ex_inf() : ex_minus_inf();
    for (int k = 0; k < all.count; k++) {
        if (k >= BUDGET_CHECK_THRESHOLD && !budget_consume(1))
            return ex_aborted();
        Expr e = all.items[k];
        int order = best ? try_compare_values(e, best) : UNORDERED;
        if (!is_comparable_constant(e) || (best && order == UNORDERED))
            exprs_add(&kept, e);
        else if (!best || order == (function == FN_MAX ? 1 : -1))
            best = e;
    }
    if (best == absorbing || !kept.count)
        return best;
    if (best && !ex_is_infinite(best))
        exprs_add(&kept, best);
    exprs_sort(kept);
    return kept.count == 1 ? kept.items[0]
                           : node_intern_compound(EX_CALL, function, kept.count, kept.items);
}

Expr build_logic_call(Function function, int count, const Expr *args) {
    if (function_has_trait(function, TRAIT_EXTREMUM))
        return build_min_max(function, count, args);
    if (function_has_trait(function, TRAIT_COMPARISON))
        return build_comparison(function, args[0], args[1]);
    if (function == FN_NOT)
        return build_negation(args[0]);
    return function == FN_IF ? build_conditional(args) : build_connective(function, count, args);
}
