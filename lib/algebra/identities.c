// Identities that relate one function to another, or to itself at another argument.
#include "algebra/normal_form.h"
#include "algebra/simplify.h"
#include "expr/formula.h"
#include "expr/lists.h"

#include <assert.h>

enum { MAX_SHIFT = 16, MAX_TRIG_CALLS = 4, MAX_RELATED_CALLS = 100, MAX_EXPANDED_CALL_SIZE = 200 };

static Expr expand_definition_or_lgamma(Expr e) {
    return ex_is_call(e, FN_LGAMMA) ? ex_log(ex_gamma(e->args[0])) : ex_expand_definition(e);
}

Expr rewrite_in_basic_functions(Expr e) {
    return ex_rewrite_nodes(e, expand_definition_or_lgamma);
}

static bool has_recurrence(Expr e) {
    return ex_has_trait(e, TRAIT_GAMMA_POLES) && (e->count == 1 || ex_is_integer(e->args[0]));
}

// Returns f(x + steps) in terms of `lower`, which is f(x).
static Expr apply_recurrence(Expr lower, long steps) {
    Expr value = lower;
    for (long k = 0; k < steps; k++) {
        Expr x = ex_add_int(ex_get_last_argument(lower), k), order = lower->args[0];
        if (lower->function == FN_GAMMA)
            value = ex_mul(value, x);
        else if (lower->function == FN_LGAMMA)
            value = ex_add(value, ex_log(ex_call1(FN_ABS, x)));
        else
            value = ex_add(value, ex_formula("(-1)^y*factorial(y)*x^(-1 - y)", (Expr[]){x, order}));
    }
    return value;
}

static Expr rewrite_by_recurrence(Expr call, ExprList calls) {
    Expr lowest = call;
    long max_steps = 0;
    for (int j = 0; j < calls.count; j++) {
        Expr other = calls.items[j];
        long steps;
        bool is_same_function = other->function == call->function &&
                                other->symbol_mask == call->symbol_mask &&
                                (call->count == 1 || other->args[0] == call->args[0]);
        if (!is_same_function)
            continue;
        Expr shift = ex_expand(ex_sub(ex_get_last_argument(call), ex_get_last_argument(other)));
        if (ex_to_long(shift, &steps) && steps > max_steps && steps <= MAX_SHIFT) {
            lowest = other;
            max_steps = steps;
        }
    }
    return apply_recurrence(lowest, max_steps);
}

static Expr rewrite_by_half_angle(Expr call, ExprList calls) {
    Expr half = ex_div(call->args[0], ex_int(2));
    Expr sine = ex_call1(FN_SIN, half), cosine = ex_call1(FN_COS, half);
    if (!exprs_has(calls, sine) && !exprs_has(calls, cosine))
        return call;
    return ex_formula(call->function == FN_SIN ? "2*(x*y)" : "y^2 - x^2", (Expr[]){sine, cosine});
}

// Rewrites F(−x) as 1 − F(x) if `calls` contains F(x).
static Expr rewrite_by_reflection(Expr call, ExprList calls) {
    Expr x = call->args[0];
    for (int k = 0; k < calls.count; k++) {
        Expr other = calls.items[k], y = other->args[0];
        bool is_same_function = other->function == call->function &&
                                (call->count == 1 || other->args[1] == call->args[1]);
        bool should_rewrite = ex_has_minus_sign(x) == ex_has_minus_sign(y) ? ex_compare(x, y) < 0
                                                                           : ex_has_minus_sign(x);
        if (is_same_function && should_rewrite && x->symbol_mask == y->symbol_mask &&
            ex_is_zero(ex_expand(ex_add(x, y))))
            return ex_one_minus(other);
    }
    return call;
}

// Replaces each of `calls` in `e` by the result of `rewrite`, which may refer to the other calls.
static Expr rewrite_related_calls(Expr e, ExprList calls, Expr (*rewrite)(Expr, ExprList)) {
    if (calls.count < 2 || calls.count > MAX_RELATED_CALLS)
        return e;
    ExprList values = {0};
    for (int k = 0; k < calls.count; k++)
        exprs_add(&values, rewrite(calls.items[k], calls));
    return ex_substitute_list(e, calls, values);
}

// A definition may repeat its argument, so nested calls would otherwise grow exponentially.
static Expr expand_small_definition(Expr e) {
    return e->size <= MAX_EXPANDED_CALL_SIZE ? ex_expand_definition(e) : e;
}

Expr apply_function_identities(Expr e) {
    e = ex_rewrite_nodes(e, expand_small_definition);
    e = rewrite_related_calls(e, ex_find_by_trait(e, TRAIT_SYMMETRIC_CDF, NULL),
                              rewrite_by_reflection);
    e = rewrite_related_calls(e, ex_find_nodes(e, has_recurrence), rewrite_by_recurrence);
    return rewrite_related_calls(e, ex_find_by_trait(e, TRAIT_SINUSOID, NULL),
                                 rewrite_by_half_angle);
}

// The square of each function in terms of the other function of its pair.
static const char *const squares[FUNCTION_COUNT] = {[FN_SIN] = "1 - cos(x)^2",
                                                    [FN_COS] = "1 - sin(x)^2",
                                                    [FN_SINH] = "cosh(x)^2 - 1",
                                                    [FN_COSH] = "sinh(x)^2 + 1"};

static bool has_pythagorean_identity(Expr e) {
    return e->kind == EX_CALL && squares[e->function];
}

// Rewrites each square of the Function that `context` points to by its entry in `squares`.
static Expr eliminate_squares(Expr e, void *context) {
    Function function = *(Function *)context;
    Expr base = ex_get_base(e);
    long power;
    if (e->kind == EX_ADD || e->kind == EX_MUL)
        return ex_map_args(e, eliminate_squares, context);
    if (!ex_is_call(base, function) || !ex_to_long(ex_get_exponent(e), &power) || power < 2)
        return e;
    Expr square = ex_formula(squares[function], base->args);
    return ex_mul(ex_powi(base, power % 2), ex_powi(square, power / 2));
}

static int count_terms(Expr e) {
    return e->kind == EX_ADD ? e->count : !ex_is_zero(e);
}

Expr apply_pythagorean_identity(Expr flat) {
    ExprList calls = ex_find_nodes(flat, has_pythagorean_identity);
    if (!calls.count)
        return flat;
    // Negative powers are cleared first, so that 1/sin² − 1 reduces to cos²/sin².
    Expr multiplier = ex_int(1);
    ExprList terms = ex_get_terms(flat);
    for (int j = 0; j < calls.count; j++) {
        long lowest = 0, power;
        for (int k = 0; k < terms.count; k++) {
            Expr part;
            ex_split_factors(terms.items[k], exprs_create_single(calls.items[j]), &part);
            if (ex_get_base(part) == calls.items[j] && ex_to_long(ex_get_exponent(part), &power))
                lowest = power < lowest ? power : lowest;
        }
        multiplier = ex_mul(multiplier, ex_powi(calls.items[j], -lowest));
    }
    Expr cleared = ex_expand(ex_mul(flat, multiplier)), best = flat;
    for (int j = 0; j < calls.count && j < MAX_TRIG_CALLS; j++) {
        assert(calls.items[j]);
        Function function = calls.items[j]->function;
        Expr reduced =
            ex_expand(ex_div(ex_expand(eliminate_squares(cleared, &function)), multiplier));
        if (ex_is_valid(reduced) && count_terms(reduced) < count_terms(best))
            best = reduced;
    }
    return best;
}
