// ∫ g(T) dT is finite when g is smaller than 1/(T·log T·log log T···) by a power of the last log or
// more. So the sign of the leading term of log(g·T·log T·log log T···) decides.
#include "calculus/tail.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/lists.h"

enum { MAX_CASE_DEPTH = 3 };

typedef struct {
    LimitPoint target;
    bool integer;
    TailBehavior tail;
} TailQuery;

// Returns the condition `c` `relation` 0 with negative terms moved to the right, as in x < n.
static Expr build_sign_test(Function relation, Expr c, const Assumptions *assumptions) {
    Expr kept = ex_int(1);
    ExprList factors = ex_get_factors(ex_factor(c, assumptions));
    for (int i = 0; i < factors.count; i++) {
        int sign = infer_strict_sign(factors.items[i], assumptions);
        kept = ex_mul(kept, sign ? ex_int(sign) : factors.items[i]);
    }
    Expr right, left = split_terms_by_sign(ex_expand(kept), &right);
    Expr divisor = ex_get_coefficient(ex_is_numeric(left) ? right : left);
    if ((ex_is_numeric(left) || ex_is_numeric(right)) && !ex_is_zero(divisor))
        return ex_call2(relation, ex_div(left, divisor), ex_div(right, divisor));
    return ex_call2(relation, left, right);
}

// Returns the condition that `cases[0]`, `cases[1]` or `cases[2]` holds when `c` is negative, zero
// or positive, respectively. An impossible case is NULL.
static Expr combine_sign_cases(Expr c, const Expr cases[3], const Assumptions *assumptions) {
    Expr filled[3], condition = ex_bool(false);
    for (int i = 0; i < 3; i++)
        filled[i] = cases[i] ? cases[i] : cases[1] ? cases[1] : cases[0] ? cases[0] : cases[2];
    if (filled[0] == filled[1] && filled[1] == filled[2])
        return filled[0];
    if (filled[0] == filled[2] && filled[0] == ex_bool(true))
        return ex_or(build_sign_test(FN_NOT_EQUAL, c, assumptions), filled[1]);
    for (int i = 0; i < 3; i += 2) {
        Function relation = filled[i] == filled[1] ? FN_LESS_EQUAL : FN_LESS;
        Expr guard = build_sign_test(relation, i ? ex_neg(c) : c, assumptions);
        condition = ex_or(condition, ex_and(guard, filled[i]));
    }
    if (filled[1] == filled[0] || filled[1] == filled[2])
        return condition;
    return ex_or(condition, ex_and(build_sign_test(FN_EQUAL, c, assumptions), filled[1]));
}

// Returns the condition that the first nonzero term of `u` is negative and grows at least as fast
// as the last scale level. Returns NULL if undecided.
static Expr find_decay_condition(ExpansionState *state, Expansion u) {
    const GrowthScale *bound = expansion_get_bound(u);
    if (!bound || scale_get_growth(state, bound) <= 0)
        return ex_bool(false);
    if (u.count == 0 || scale_compare(state, bound, scale_get_level(SCALE_LEVEL_COUNT - 1)) < 0) {
        abort_expansion(state, u.count == 0 ? EXPANSION_ORDER_TOO_LOW : EXPANSION_FAILED);
        return NULL;
    }
    Expr c = u.terms[0].coefficient;
    unsigned signs = infer_signs(c, state->assumptions);
    if (signs & MAY_BE_ZERO) {
        c = ex_simplify(expand_logs(c, state->assumptions), state->assumptions);
        signs &= infer_signs(c, state->assumptions);
    }
    if (signs == MAY_BE_NEGATIVE || signs == MAY_BE_POSITIVE)
        return ex_bool(signs == MAY_BE_NEGATIVE);
    if (signs != MAY_BE_ZERO && (!ex_is_valid(c) || has_oscillation(state, c) || ex_is_closed(c)))
        return NULL;
    Expr cases[] = {signs & MAY_BE_NEGATIVE ? ex_bool(true) : NULL,
                    signs & MAY_BE_ZERO ? find_decay_condition(state, expansion_drop_first(u))
                                        : NULL,
                    signs & MAY_BE_POSITIVE ? ex_bool(false) : NULL};
    return (signs & MAY_BE_ZERO) && !cases[1] ? NULL
                                              : combine_sign_cases(c, cases, state->assumptions);
}

static bool is_sum(Expr e) {
    return e->kind == EX_ADD;
}

// Expands log |f|, replacing a factor such as |sin x| by its amplitude. `oscillation` receives the
// product of the oscillating parts, or 0 if `f` is identically zero near the limit.
static Expansion expand_log_amplitude(ExpansionState *state, Expr f, Expr *oscillation) {
    ExprList factors = ex_get_factors(f);
    Expansion log = {0};
    *oscillation = ex_int(1);
    for (int i = 0; i < factors.count; i++) {
        Expr base = ex_get_base(factors.items[i]), power = ex_get_exponent(factors.items[i]);
        if (!ex_contains(factors.items[i], state->x))
            continue;
        Expansion u = expansion_create_constant(ex_int(1));
        bool may_vanish = ex_contains_trait(base, TRAIT_SINUSOID | TRAIT_PIECEWISE);
        if (may_vanish && !ex_contains(power, state->x) && is_positive(power, state->assumptions))
            u = expansion_trim(state, expand_expr(state, base));
        if (!expansion_get_bound(u)) {
            *oscillation = ex_int(0);
            break;
        }
        Expr leading = u.count > 0 ? u.terms[0].coefficient : ex_int(1);
        bool oscillates =
            has_oscillation(state, leading) && !is_nonzero(leading, state->assumptions);
        *oscillation = oscillates ? ex_mul(*oscillation, leading) : *oscillation;
        Expansion part = oscillates
                             ? expansion_mul_constant(scale_log(state, u.terms[0].scale), power)
                             : expand_log(state, factors.items[i]);
        // Bounded terms do not affect convergence, so add O(1).
        log = expansion_add(state, log,
                            expansion_add(state, part, expansion_create_error(scale_get_one())));
    }
    return log;
}

// Returns whether the amplitude is only an upper bound. Over an interval it has the correct mean
// order, since the other factors are eventually monotone, but oscillations may cancel one another
// or vanish at every integer.
static bool is_upper_bound_only(const ExpansionState *state, Expr oscillation, bool integer) {
    int count = exprs_select_used(state->oscillations, oscillation).count;
    int sum_count = ex_find_nodes(oscillation, is_sum).count;
    return (integer && count > 0) || (count > 1 && sum_count > 0) || sum_count > 1;
}

static Expr extract_tail(ExpansionState *state, Expr f, void *context) {
    TailQuery *query = context;
    Expr oscillation;
    Expansion log = expand_log_amplitude(state, f, &oscillation);
    if (ex_is_zero(oscillation)) {
        query->tail = (TailBehavior){.order = oscillation, .bounded = true};
        return ex_bool(true);
    }
    Expansion unbounded, vanishing;
    expansion_split(state, log, &unbounded, &vanishing);
    Expr order = state->status ? NULL : exponentiate_terms(query->target, unbounded);
    bool is_tight = order && !has_oscillation(state, order) &&
                    (!log.error || scale_get_growth(state, log.error) <= 0);
    query->tail.order = is_tight ? order : NULL;
    Expr leading = unbounded.count > 0 ? unbounded.terms[0].coefficient : NULL;
    bool has_leading = leading && is_nonzero(leading, state->assumptions);
    query->tail.bounded =
        has_leading ? is_negative(leading, state->assumptions) : ex_is_one(query->tail.order);
    query->tail.superpolynomial =
        has_leading && scale_compare(state, unbounded.terms[0].scale, scale_get_level(1)) > 0;
    // At a finite point, dx = dT/T².
    for (int level = 1; level < SCALE_LEVEL_COUNT; level++) {
        int weight = level == 1 && !ex_is_infinite(query->target.point) ? -1 : 1;
        log = expansion_add(state, log,
                            expansion_create_term(ex_int(weight), scale_get_level(level)));
    }
    Expr finite = state->status ? NULL : find_decay_condition(state, log);
    bool is_bound = is_upper_bound_only(state, oscillation, query->integer);
    return is_bound && finite != ex_bool(true) ? NULL : finite;
}

// Solves `c` = 0 for one of its symbols or terms, and substitutes the solution into `f` and
// `target->point`. Returns false if `c` is linear in none.
static bool impose_zero(Expr c, const Assumptions *assumptions, Expr *f, LimitPoint *target) {
    ExprList parts = ex_find_symbols(c), terms = ex_get_terms(c);
    for (int i = 0; i < terms.count; i++)
        exprs_add_unique(&parts, ex_strip_coefficient(terms.items[i]));
    for (int i = 0; i < parts.count; i++) {
        Expr part = parts.items[i], t = ex_dummy_symbol("t"), slope, intercept;
        if (ex_is_closed(part) ||
            !match_linear(ex_substitute(c, part, t), t, assumptions, &slope, &intercept) ||
            !is_nonzero(slope, assumptions))
            continue;
        Expr value = ex_neg(ex_div(intercept, slope));
        *f = ex_substitute(*f, part, value);
        target->point = ex_substitute(target->point, part, value);
        return true;
    }
    return false;
}

static TailBehavior analyze_tail_cases(Expr f, LimitPoint target, bool integer,
                                       const Assumptions *assumptions, int depth) {
    ExpansionState state;
    TailQuery query = {target, integer, {0}};
    if (!ex_is_valid(f))
        return (TailBehavior){0};
    if (ex_is_zero(f))
        return (TailBehavior){.finite = ex_bool(true), .order = f, .bounded = true};
    query.tail.finite = expand_at_limit(&state, target, assumptions, f, extract_tail, &query);
    query.tail.numerical = state.inexact;
    // With data columns, limit the depth to 1, since each row would add cases.
    if (state.status != EXPANSION_SIGN_UNDECIDED ||
        depth == (f->flags & CONTAINS_COLUMN ? 1 : MAX_CASE_DEPTH))
        return query.tail;
    TailBehavior result = {0};
    Expr cases[3] = {0};
    unsigned signs = infer_signs(state.undecided, assumptions);
    for (int i = 0; i < 3; i++) {
        Expr case_f = f, c = state.undecided;
        Expr assumption = i == 1 ? ex_equal(c, ex_int(0)) : ex_less(i ? ex_neg(c) : c, ex_int(0));
        LimitPoint case_target = target;
        if (!(signs & (1U << i)))
            continue;
        if (i == 1 && !impose_zero(state.undecided, assumptions, &case_f, &case_target))
            return (TailBehavior){0};
        TailBehavior tail = analyze_tail_cases(case_f, case_target, integer,
                                               assumptions_add(assumptions, assumption), depth + 1);
        if (!tail.finite)
            return tail;
        cases[i] = tail.finite;
        result.numerical |= tail.numerical;
    }
    result.finite = combine_sign_cases(state.undecided, cases, assumptions);
    return result;
}

TailBehavior analyze_tail(Expr f, LimitPoint target, bool integer, const Assumptions *assumptions) {
    TailBehavior tail = analyze_tail_cases(f, target, integer, assumptions, 0);
    return ex_is_valid(tail.finite) ? tail : (TailBehavior){0};
}
