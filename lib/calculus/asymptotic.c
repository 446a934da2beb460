#include "calculus/asymptotic.h"

#include "algebra/bounds.h"
#include "algebra/normal_form.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

// An inexact sum is zero if it is at most this fraction of a term, allowing for accumulated
// rounding.
static const double CANCELLATION_TOLERANCE = 1e-11;
// An inexact coefficient below this is zero, since the limit point is a numerically computed root.
static const double ROOT_RESIDUAL_TOLERANCE = 1e-10;

Expansion abort_expansion(ExpansionState *state, ExpansionStatus status) {
    if (!state->status)
        state->status = status;
    return expansion_create_constant(ex_int(1));
}

static unsigned refine_signs(const ExpansionState *state, Expr *c) {
    unsigned signs = infer_signs(*c, state->assumptions);
    if (!*c || !(signs & MAY_BE_ZERO) || signs == MAY_BE_ZERO ||
        budget_get_consumed() > state->budget_limit ||
        ((*c)->kind == EX_ADD && detect_sign_change(*c, state->assumptions)))
        return signs;
    // Simplification is slow, so run it only if the normal form is smaller or has other signs.
    Expr expanded = expand_logs(*c, state->assumptions),
         normal = compute_normal_form(expanded, state->assumptions);
    if (!ex_is_valid(normal) ||
        (normal->size >= (*c)->size && infer_signs(normal, state->assumptions) == signs))
        return signs;
    *c = ex_simplify(expanded, state->assumptions);
    return signs & infer_signs(*c, state->assumptions);
}

static void record_undecided_sign(ExpansionState *state, Expr c) {
    if (!state->status)
        state->undecided = c;
    bool can_split = ex_is_valid(c) && !ex_is_closed(c) && !has_oscillation(state, c);
    abort_expansion(state, can_split ? EXPANSION_SIGN_UNDECIDED : EXPANSION_FAILED);
}

int decide_sign(ExpansionState *state, Expr coefficient) {
    if (ex_is_numeric(coefficient))
        return ex_get_number_sign(coefficient);
    if (state->status)
        return 0;
    unsigned signs = refine_signs(state, &coefficient);
    if (signs != MAY_BE_POSITIVE && signs != MAY_BE_NEGATIVE && signs != MAY_BE_ZERO)
        record_undecided_sign(state, coefficient);
    return (signs == MAY_BE_POSITIVE) - (signs == MAY_BE_NEGATIVE);
}

bool has_oscillation(const ExpansionState *state, Expr coefficient) {
    return ex_contains_any(coefficient, state->oscillations);
}

static Expr add_coefficients(ExpansionState *state, Expr first, Expr second) {
    Expr sum = ex_add(first, second);
    // Expanding cancels constants symbolically, which is faster than a numerical zero test.
    if (sum->kind == EX_ADD && !(sum->flags & CONTAINS_SYMBOL))
        sum = ex_expand(sum);
    if (!(sum->flags & CONTAINS_REAL) || !ex_is_closed(sum) ||
        !(fabs(ex_evaluate(sum)) <= CANCELLATION_TOLERANCE * fabs(ex_evaluate(first))))
        return sum;
    state->inexact |= first != ex_neg(second);
    return ex_int(0);
}

// Level SCALE_LEVEL_COUNT is the scale 1.
const GrowthScale *scale_get_level(int level) {
    static GrowthScale scales[SCALE_LEVEL_COUNT + 1];
    if (!scales[0].powers[0]) {
        heap_add_root(scales, sizeof scales);
        for (int i = 0; i <= SCALE_LEVEL_COUNT; i++)
            for (int k = 0; k < SCALE_LEVEL_COUNT; k++)
                scales[i].powers[k] = ex_int(i == k);
    }
    return &scales[level];
}

const GrowthScale *scale_get_one(void) {
    return scale_get_level(SCALE_LEVEL_COUNT);
}

const GrowthScale *scale_pow(const GrowthScale *scale, Expr power) {
    if (scale == scale_get_one())
        return scale;
    GrowthScale raised = *scale;
    for (int k = 0; k < SCALE_LEVEL_COUNT; k++)
        if (!ex_is_zero(raised.powers[k]))
            raised.powers[k] = ex_mul(raised.powers[k], power);
    raised.exponent = expansion_mul_constant(scale->exponent, power);
    return COPY(&raised);
}

static const GrowthScale *scale_mul(ExpansionState *state, const GrowthScale *first,
                                    const GrowthScale *second) {
    if (first == scale_get_one() || second == scale_get_one())
        return first == scale_get_one() ? second : first;
    GrowthScale product = *first;
    for (int k = 0; k < SCALE_LEVEL_COUNT; k++)
        if (!ex_is_zero(second->powers[k]))
            product.powers[k] = add_coefficients(state, product.powers[k], second->powers[k]);
    product.exponent = expansion_add(state, first->exponent, second->exponent);
    return COPY(&product);
}

Expansion scale_log(ExpansionState *state, const GrowthScale *scale) {
    if (!ex_is_zero(scale->powers[SCALE_LEVEL_COUNT - 1]))
        return abort_expansion(state, EXPANSION_FAILED);
    Expansion sum = {0};
    for (int k = 0; k + 1 < SCALE_LEVEL_COUNT; k++)
        if (!ex_is_zero(scale->powers[k]))
            APPEND(sum.terms, sum.count, (ExpansionTerm){scale->powers[k], scale_get_level(k + 1)});
    return expansion_add(state, scale->exponent, sum);
}

int scale_compare(ExpansionState *state, const GrowthScale *first, const GrowthScale *second) {
    if (first == second || state->status)
        return 0;
    if (first->exponent.count > 0 || second->exponent.count > 0) {
        // The log of the last level is not representable, so its power only breaks ties.
        GrowthScale ratio = *scale_mul(state, first, scale_pow(second, ex_int(-1)));
        Expr last = ratio.powers[SCALE_LEVEL_COUNT - 1];
        ratio.powers[SCALE_LEVEL_COUNT - 1] = ex_int(0);
        int sign = expansion_find_sign(state, scale_log(state, &ratio));
        return sign != 0 ? sign : decide_sign(state, last);
    }
    for (int k = 0; k < SCALE_LEVEL_COUNT; k++) {
        if (first->powers[k] == second->powers[k])
            continue;
        Expr difference = add_coefficients(state, first->powers[k], ex_neg(second->powers[k]));
        int sign = decide_sign(state, difference);
        if (sign != 0)
            return sign;
    }
    return 0;
}

int scale_get_growth(ExpansionState *state, const GrowthScale *scale) {
    return scale_compare(state, scale, scale_get_one());
}

Expansion expansion_create_term(Expr coefficient, const GrowthScale *scale) {
    ExpansionTerm term = {coefficient, scale};
    return (Expansion){!ex_is_zero(coefficient), COPY(&term), NULL};
}

Expansion expansion_create_constant(Expr value) {
    return expansion_create_term(value, scale_get_one());
}

Expansion expansion_create_error(const GrowthScale *error) {
    return (Expansion){.error = error};
}

const GrowthScale *expansion_get_bound(Expansion u) {
    return u.count > 0 ? u.terms[0].scale : u.error;
}

Expansion expansion_drop_first(Expansion u) {
    return (Expansion){u.count - 1, u.terms + 1, u.error};
}

Expansion expansion_trim(ExpansionState *state, Expansion u) {
    while (u.count > 0 && !state->status) {
        Expr c = u.terms[0].coefficient;
        bool is_residual =
            (state->x_expansion.terms[0].coefficient->flags & c->flags & CONTAINS_REAL) &&
            fabs(ex_evaluate(c)) < ROOT_RESIDUAL_TOLERANCE;
        state->inexact |= is_residual;
        if (!is_residual && (ex_is_numeric(c) || refine_signs(state, &c) != MAY_BE_ZERO))
            break;
        u = expansion_drop_first(u);
    }
    return u;
}

int expansion_find_sign(ExpansionState *state, Expansion u) {
    for (int i = 0; i < u.count; i++) {
        int sign = decide_sign(state, u.terms[i].coefficient);
        if (sign != 0)
            return sign;
    }
    if (u.error)
        abort_expansion(state, EXPANSION_ORDER_TOO_LOW);
    return 0;
}

Expr expansion_split(ExpansionState *state, Expansion u, Expansion *unbounded,
                     Expansion *vanishing) {
    *unbounded = (Expansion){0, u.terms, NULL};
    Expr constant = ex_int(0);
    for (int growth = 1; u.count > 0 && growth > 0;) {
        growth = scale_get_growth(state, u.terms[0].scale);
        unbounded->count += growth > 0;
        constant = growth == 0 ? u.terms[0].coefficient : constant;
        u = growth < 0 ? u : expansion_drop_first(u);
    }
    *unbounded = expansion_trim(state, *unbounded);
    *vanishing = u;
    return constant;
}

Expansion expansion_add(ExpansionState *state, Expansion u, Expansion v) {
    if (!expansion_get_bound(u) || !expansion_get_bound(v))
        return expansion_get_bound(u) ? u : v;
    if (!budget_consume(u.count + v.count) || budget_get_consumed() > state->budget_limit)
        return abort_expansion(state, EXPANSION_FAILED);
    Expansion sum = {0, NEW_ARRAY(ExpansionTerm, u.count + v.count + 1), u.error};
    if (!u.error || (v.error && scale_compare(state, v.error, u.error) > 0))
        sum.error = v.error;
    for (int i = 0, k = 0; i < u.count || k < v.count;) {
        int order = i == u.count   ? -1
                    : k == v.count ? 1
                                   : scale_compare(state, u.terms[i].scale, v.terms[k].scale);
        ExpansionTerm term = order >= 0 ? u.terms[i++] : v.terms[k++];
        if (order == 0)
            term.coefficient = add_coefficients(state, term.coefficient, v.terms[k++].coefficient);
        if (sum.error && scale_compare(state, term.scale, sum.error) <= 0)
            break;
        if (!ex_is_zero(term.coefficient))
            sum.terms[sum.count++] = term;
    }
    return sum;
}

Expansion expansion_mul_constant(Expansion u, Expr factor) {
    if (ex_is_zero(factor))
        return (Expansion){0};
    if (u.count == 0 || ex_is_one(factor))
        return u;
    u.terms = COPY_ARRAY(u.terms, u.count, 0);
    for (int i = 0; i < u.count; i++)
        u.terms[i].coefficient = ex_mul(u.terms[i].coefficient, factor);
    return u;
}

static Expansion multiply_by_term(ExpansionState *state, Expansion u, ExpansionTerm term) {
    Expansion product = {u.count, NEW_ARRAY(ExpansionTerm, u.count + 1), NULL};
    for (int i = 0; i < u.count; i++)
        product.terms[i] = (ExpansionTerm){ex_mul(u.terms[i].coefficient, term.coefficient),
                                           scale_mul(state, u.terms[i].scale, term.scale)};
    product.error = u.error ? scale_mul(state, u.error, term.scale) : NULL;
    return product;
}

static Expansion truncate_expansion(Expansion u, int count) {
    return u.count > count ? (Expansion){count, u.terms, u.terms[count].scale} : u;
}

Expansion expansion_mul(ExpansionState *state, Expansion u, Expansion v) {
    if (!expansion_get_bound(u) || !expansion_get_bound(v))
        return (Expansion){0};
    // Keep 3 extra terms for products such as x·log x − x, which are exact and cheap.
    int max_terms = u.count > 1 && v.count > 1 ? state->order + 3 : u.count + v.count;
    Expansion product =
        expansion_create_error(u.error ? scale_mul(state, u.error, expansion_get_bound(v)) : NULL);
    for (int i = 0; i < u.count && !state->status; i++)
        product = truncate_expansion(
            expansion_add(state, product, multiply_by_term(state, v, u.terms[i])), max_terms);
    return product;
}

Expansion expansion_compose(ExpansionState *state, ExprList coefficients, Expansion vanishing) {
    Expansion sum = expansion_create_constant(coefficients.items[0]), power = vanishing;
    if (!expansion_get_bound(vanishing))
        return sum;
    if (scale_get_growth(state, expansion_get_bound(vanishing)) >= 0)
        return abort_expansion(state, EXPANSION_ORDER_TOO_LOW);
    vanishing = truncate_expansion(vanishing, state->order);
    Expansion error = expansion_create_error(
        scale_pow(expansion_get_bound(vanishing), ex_int(coefficients.count)));
    sum = expansion_add(state, sum, error);
    for (int k = 1; k < coefficients.count && !state->status; k++) {
        if (k > 1)
            power = expansion_add(state, expansion_mul(state, power, vanishing), error);
        if (!ex_is_valid(coefficients.items[k]))
            return abort_expansion(state, EXPANSION_FAILED);
        sum = expansion_add(state, sum, expansion_mul_constant(power, coefficients.items[k]));
    }
    return sum;
}

// Factors `u` as `leading`·(1 + `vanishing`). Sets `state->status` and returns false on failure,
// for example if the leading coefficient may be zero.
static bool factor_leading_term(ExpansionState *state, Expansion u, ExpansionTerm *leading,
                                Expansion *vanishing) {
    u = expansion_trim(state, u);
    if (u.count == 0) {
        abort_expansion(state, u.error ? EXPANSION_ORDER_TOO_LOW : EXPANSION_FAILED);
        return false;
    }
    *leading = u.terms[0];
    if (!ex_is_numeric(leading->coefficient) && !state->status &&
        (refine_signs(state, &leading->coefficient) & MAY_BE_ZERO))
        record_undecided_sign(state, leading->coefficient);
    ExpansionTerm inverse = {ex_powi(leading->coefficient, -1),
                             scale_pow(leading->scale, ex_int(-1))};
    *vanishing =
        multiply_by_term(state, truncate_expansion(expansion_drop_first(u), state->order), inverse);
    return !state->status;
}

Expansion expansion_pow(ExpansionState *state, Expansion u, Expr power) {
    long exponent;
    if (ex_to_long(power, &exponent) && exponent > 0 && exponent <= 4) {
        Expansion product = u;
        while (--exponent > 0)
            product = expansion_mul(state, product, u);
        return product;
    }
    if (u.count == 0 && decide_sign(state, power) > 0)
        return u.error ? expansion_create_error(scale_pow(u.error, power)) : u;
    ExpansionTerm leading;
    Expansion vanishing;
    if (!factor_leading_term(state, u, &leading, &vanishing))
        return abort_expansion(state, EXPANSION_FAILED);
    leading = (ExpansionTerm){ex_pow(leading.coefficient, power), scale_pow(leading.scale, power)};
    if (!ex_is_valid(leading.coefficient))
        return abort_expansion(state, EXPANSION_FAILED);
    ExprList series = exprs_create_single(ex_int(1));
    for (int k = 1; k <= state->order && expansion_get_bound(vanishing); k++)
        exprs_add(&series,
                  ex_mul(series.items[k - 1], ex_div(ex_add_int(power, 1 - k), ex_int(k))));
    return multiply_by_term(state, expansion_compose(state, series, vanishing), leading);
}

// Returns the scale whose log is `unbounded`.
static const GrowthScale *scale_exp(ExpansionState *state, Expansion unbounded) {
    if (unbounded.count == 0)
        return scale_get_one();
    GrowthScale scale = *scale_get_one();
    for (int i = 0; i < unbounded.count; i++) {
        int level = 1;
        while (level < SCALE_LEVEL_COUNT &&
               scale_compare(state, unbounded.terms[i].scale, scale_get_level(level)) != 0)
            level++;
        if (level < SCALE_LEVEL_COUNT)
            scale.powers[level - 1] = unbounded.terms[i].coefficient;
        else
            APPEND(scale.exponent.terms, scale.exponent.count, unbounded.terms[i]);
    }
    return COPY(&scale);
}

Expansion expansion_exp(ExpansionState *state, Expansion u) {
    Expansion unbounded, vanishing;
    Expr constant = expansion_split(state, u, &unbounded, &vanishing);
    if (u.error && scale_get_growth(state, u.error) >= 0) {
        // The order is unknown, but half of an exponent that tends to −∞ gives an upper bound.
        if (unbounded.count == 0 || expansion_find_sign(state, unbounded) >= 0 || state->order == 1)
            return abort_expansion(state, EXPANSION_ORDER_TOO_LOW);
        unbounded.count = 1;
        return expansion_create_error(
            scale_exp(state, expansion_mul_constant(unbounded, ex_fraction(1, 2))));
    }
    ExprList series = exprs_create_single(ex_int(1));
    for (int k = 1; k <= state->order; k++)
        exprs_add(&series, ex_div(series.items[k - 1], ex_int(k)));
    return multiply_by_term(state, expansion_compose(state, series, vanishing),
                            (ExpansionTerm){ex_exp(constant), scale_exp(state, unbounded)});
}

Expansion expansion_log_abs(ExpansionState *state, Expansion u) {
    ExpansionTerm leading;
    Expansion vanishing;
    if (!factor_leading_term(state, u, &leading, &vanishing))
        return abort_expansion(state, EXPANSION_FAILED);
    Expr c = leading.coefficient;
    int sign = infer_strict_sign(c, state->assumptions);
    Expr magnitude = sign ? ex_mul(ex_int(sign), c) : ex_call1(FN_ABS, c);
    ExprList coefficients = exprs_create_single(ex_log(magnitude));
    for (int k = 1; k <= state->order; k++)
        exprs_add(&coefficients, ex_fraction(k % 2 ? 1 : -1, k));
    return expansion_add(state, scale_log(state, leading.scale),
                         expansion_compose(state, coefficients, vanishing));
}
