// The constructors of function calls.
#include "expr/formula.h"
#include "expr/node.h"
#include "expr/traversal.h"

#include <math.h>

// Evaluates a call whose arguments are numeric and include an EX_REAL. Returns NULL otherwise, or
// if the result is not a normal double, or is a tail area near 1.
static Expr fold_inexact_call(Function function, int count, const Expr *args) {
    double values[3] = {0};
    bool inexact = false;
    for (int k = 0; k < count; k++) {
        if (!ex_is_numeric(args[k]))
            return NULL;
        inexact |= args[k]->kind == EX_REAL;
    }
    for (int k = 0; inexact && k < count; k++)
        values[k] = ex_to_double(args[k]);
    double value = inexact ? function_evaluate(function, values) : NAN;
    bool is_near_one = function_has_trait(function, TRAIT_TAIL_AREA) && value > 1 - MIN_COMPLEMENT;
    return isnormal(value) && !is_near_one ? ex_real(value) : NULL;
}

// An indexed symbol used as the bound variable is renamed, so that a later substitution of data
// cannot capture it.
static Expr create_binder(Function function, const Expr *args) {
    Expr body = args[0], variable = args[1];
    if (ex_is_zero(body) || (function == FN_INTEGRAL && args[2] == args[3]))
        return ex_int(0);
    if (ex_is_indexed(variable)) {
        variable = ex_create_fresh_symbol(variable->name, ex_list(4, args));
        body = ex_substitute(body, args[1], variable);
    }
    return node_intern_compound(EX_CALL, function, 4, (Expr[]){body, variable, args[2], args[3]});
}

Expr ex_call(Function function, int count, const Expr *args) {
    const FunctionInfo *info = get_function_info(function);
    if (info->arity == ANY_ARITY ? !count && (info->traits & TRAIT_EXTREMUM) : count != info->arity)
        return ex_undefined("a function has the wrong number of arguments");
    // A branch of an `if` may be undefined, so only the condition is checked.
    Expr result = node_find_undefined(function == FN_IF ? 1 : count, args);
    if (result)
        return result;
    if (function == FN_IF || (info->traits & (TRAIT_EXTREMUM | TRAITS_CONDITION)))
        return build_logic_call(function, count, args);
    if (info->traits & TRAIT_BINDER)
        return create_binder(function, args);
    if (info->traits & TRAITS_REAL_FUNCTION) {
        result = info->traits & TRAIT_STEP ? NULL : fold_inexact_call(function, count, args);
        result = result ? result : fold_special_value(function, args);
    } else if (function == FN_SUM && ex_is_zero(args[0])) {
        result = args[0];
    }
    return result ? result : node_intern_compound(EX_CALL, function, count, args);
}

Expr ex_call1(Function function, Expr a) {
    return ex_call(function, 1, &a);
}

Expr ex_call2(Function function, Expr a, Expr b) {
    return ex_call(function, 2, (Expr[]){a, b});
}

Expr ex_call3(Function function, Expr a, Expr b, Expr c) {
    return ex_call(function, 3, (Expr[]){a, b, c});
}

Expr ex_log(Expr a) {
    return ex_call1(FN_LOG, a);
}

Expr ex_gamma(Expr a) {
    return ex_call1(FN_GAMMA, a);
}

Expr ex_ceiling(Expr a) {
    return ex_neg(ex_call1(FN_FLOOR, ex_neg(a)));
}

Expr ex_sum(Expr body) {
    return ex_call1(FN_SUM, body);
}

Expr ex_hold(Expr a) {
    return ex_call1(FN_HOLD, a);
}

Expr ex_less(Expr a, Expr b) {
    return ex_call2(FN_LESS, a, b);
}

Expr ex_less_equal(Expr a, Expr b) {
    return ex_call2(FN_LESS_EQUAL, a, b);
}

Expr ex_equal(Expr a, Expr b) {
    return ex_call2(FN_EQUAL, a, b);
}

Expr ex_and(Expr a, Expr b) {
    return ex_call2(FN_AND, a, b);
}

Expr ex_or(Expr a, Expr b) {
    return ex_call2(FN_OR, a, b);
}

Expr ex_not(Expr a) {
    return ex_call1(FN_NOT, a);
}

Expr ex_if(Expr condition, Expr then, Expr otherwise) {
    return ex_call3(FN_IF, condition, then, otherwise);
}

Expr ex_list(int count, const Expr *items) {
    return ex_call(FN_LIST, count, items);
}

Expr ex_integral(Expr body, Expr variable, Expr lo, Expr hi) {
    return ex_call(FN_INTEGRAL, 4, (Expr[]){body, variable, lo, hi});
}

Expr ex_series(Expr body, Expr variable, Expr lo, Expr hi) {
    return ex_call(FN_SERIES, 4, (Expr[]){body, variable, lo, hi});
}

Expr ex_rebuild(Expr e, const Expr *args) {
    switch (e->kind) {
    case EX_ADD:
        return ex_add_all(e->count, args);
    case EX_MUL:
        return ex_mul_all(e->count, args);
    case EX_POW:
        return ex_pow(args[0], args[1]);
    case EX_CALL:
        return ex_call(e->function, e->count, args);
    default:
        return e;
    }
}

Expr ex_expand_definition(Expr e) {
    const char *definition =
        ex_is_kind(e, EX_CALL) ? get_function_info(e->function)->definition : NULL;
    return definition ? ex_formula(definition, e->args) : e;
}
