// Deciding conditions, and simplifying the piecewise functions that depend on them.
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/lists.h"

bool is_integer_valued(Expr e, const Assumptions *assumptions) {
    if (ex_is_kind(e, EX_SYMBOL))
        return assumptions_get_range(assumptions, e).is_integer;
    if (ex_is_kind(e, EX_COLUMN))
        return e->column->decimals == 0;
    if (!e || !e->count || ex_has_trait(e, TRAIT_INTEGER_VALUED))
        return ex_is_integer(e) || ex_has_trait(e, TRAIT_INTEGER_VALUED);
    bool is_conditional = ex_is_call(e, FN_IF);
    if (e->kind == EX_CALL && !is_conditional && !ex_has_trait(e, TRAIT_PRESERVES_INTEGERS))
        return false;
    for (int k = is_conditional; k < e->count; k++)
        if (!is_integer_valued(e->args[k], assumptions))
            return false;
    return e->kind != EX_POW || is_nonnegative(e->args[1], assumptions);
}

static Truth decide_comparison(Expr e, const Assumptions *assumptions) {
    Expr difference = ex_sub(e->args[1], e->args[0]);
    unsigned signs = infer_signs(difference, assumptions);
    unsigned required = (is_comparison_true(e->function, -1) ? MAY_BE_POSITIVE : 0) |
                        (is_comparison_true(e->function, 0) ? MAY_BE_ZERO : 0) |
                        (is_comparison_true(e->function, 1) ? MAY_BE_NEGATIVE : 0);
    bool is_uncertain = (signs & required) && (signs & ~required);
    if (is_uncertain && !ex_is_inequality(e) && is_identically_zero(difference, assumptions))
        signs = MAY_BE_ZERO;
    if (!(signs & required))
        return NO;
    return signs & ~required ? UNKNOWN : YES;
}

// Each operand is decided assuming that the earlier operands did not short-circuit `e`.
static Truth decide_connective(Expr e, const Assumptions *assumptions) {
    Truth absorbing = e->function == FN_AND ? NO : YES, result = absorbing == NO ? YES : NO;
    for (int k = 0; k < e->count; k++) {
        Truth part = decide_condition(e->args[k], assumptions);
        if (part == absorbing)
            return part;
        if (part == UNKNOWN) {
            result = UNKNOWN;
            assumptions =
                assumptions_add(assumptions, absorbing == NO ? e->args[k] : ex_not(e->args[k]));
        }
    }
    return result;
}

Truth decide_condition(Expr condition, const Assumptions *assumptions) {
    if (!ex_is_condition(condition))
        return UNKNOWN;
    if (condition->kind == EX_CONSTANT)
        return condition == ex_bool(true) ? YES : NO;
    for (const Assumptions *entry = assumptions; entry; entry = entry->next)
        if (entry->condition == condition)
            return YES;
    if (condition->function == FN_AND || condition->function == FN_OR)
        return decide_connective(condition, assumptions);
    return condition->function == FN_NOT ? UNKNOWN : decide_comparison(condition, assumptions);
}

bool is_proved(Expr condition, const Assumptions *assumptions) {
    return decide_condition(condition, assumptions) == YES;
}

static Expr refine_min_max(Expr e, const Assumptions *assumptions) {
    enum { MAX_ARGUMENTS = 20 }; // the number of comparisons is quadratic
    ExprList kept = {e->count, (Expr *)e->args};
    for (int k = 0; k < e->count && e->count < MAX_ARGUMENTS; k++) {
        ExprList others = exprs_subtract(kept, exprs_create_single(e->args[k]));
        for (int j = 0; j < others.count && kept.count > others.count; j++) {
            Expr excess = ex_sub(others.items[j], e->args[k]);
            if (is_nonnegative(e->function == FN_MAX ? excess : ex_neg(excess), assumptions))
                kept = others;
        }
    }
    return ex_call(e->function, kept.count, kept.items);
}

Expr refine_call(Expr e, const Assumptions *assumptions) {
    if (ex_is_condition(e)) {
        Truth truth = decide_condition(e, assumptions);
        return truth == UNKNOWN ? e : ex_bool(truth == YES);
    }
    if (ex_is_kind(e, EX_POW) && ex_is_zero(e->args[0]) && is_positive(e->args[1], assumptions))
        return e->args[0];
    if (!ex_is_kind(e, EX_CALL) || !e->count)
        return e;
    Expr x = e->args[0];
    switch (e->function) {
    case FN_ABS:
        if (is_nonnegative(x, assumptions))
            return x;
        return is_nonpositive(x, assumptions) ? ex_neg(x) : e;
    case FN_SIGN:
        return infer_strict_sign(x, assumptions) ? ex_int(infer_strict_sign(x, assumptions)) : e;
    case FN_FLOOR:
        return is_integer_valued(x, assumptions) ? x : e;
    case FN_MIN:
    case FN_MAX:
        return refine_min_max(e, assumptions);
    case FN_COUNT:
        return get_sample_size(assumptions, x);
    default:
        return e;
    }
}

typedef struct {
    Expr (*transform)(Expr e, const Assumptions *assumptions);
    const Assumptions *assumptions;
} TransformContext;

static Expr apply_transform(Expr e, void *context) {
    const TransformContext *state = context;
    return state->transform(e, state->assumptions);
}

Expr map_with_assumptions(Expr e, Expr (*transform)(Expr e, const Assumptions *assumptions),
                          const Assumptions *assumptions) {
    if (ex_is_call(e, FN_IF)) {
        Expr condition = transform(e->args[0], assumptions);
        if (condition == ex_bool(true) || condition == ex_bool(false))
            return transform(e->args[condition == ex_bool(true) ? 1 : 2], assumptions);
        return ex_if(condition, transform(e->args[1], assumptions_add(assumptions, condition)),
                     transform(e->args[2], assumptions_add(assumptions, ex_not(condition))));
    }
    if (ex_is_binder(e)) {
        Expr x = e->args[1], lo = transform(e->args[2], assumptions),
             hi = transform(e->args[3], assumptions);
        const Assumptions *inner = assumptions_remove_symbol(assumptions, x);
        if (e->function == FN_SERIES)
            inner = assumptions_set_range(inner, x, make_integer_range(lo, hi));
        else if (is_proved(ex_less_equal(lo, hi), assumptions))
            inner = assumptions_set_range(inner, x, make_open_range(lo, hi));
        return ex_rebuild(e, (Expr[]){transform(e->args[0], inner), x, lo, hi});
    }
    // A centred sum, such as Σ(y − ȳ)², is already in the preferred form.
    bool is_centred = ex_is_reduction(e) && (e->args[0]->flags & CONTAINS_REDUCTION);
    if (ex_is_call(e, FN_HOLD) || ex_is_call(e, FN_DERIVATIVE) || is_centred)
        return e;
    return ex_map_args(e, apply_transform, &(TransformContext){transform, assumptions});
}

Expr refine_expr(Expr e, const Assumptions *assumptions) {
    return ex_is_valid(e) && e->count
               ? refine_call(map_with_assumptions(e, refine_expr, assumptions), assumptions)
               : e;
}
