#include "inference/exact/closed_expectation.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integrate.h"
#include "calculus/solve.h"
#include "distribution/family.h"
#include "distribution/terms.h"
#include "expr/evaluate.h"
#include "expr/rational.h"
#include "runtime/budget.h"

#include <math.h>

enum {
    MAX_EXPANDED_POWER = 6,
    MAX_CONSTANT_NODES = 10, // size limit of a constant in a query
    MAX_CONSTANT_BITS = 40,  // bit limit of a rational constant in a query
    MAX_TERMS = 120,         // term limit of an expanded finite sum
    MAX_EXACT_SHAPE = 24     // largest integer shape whose cdf is expanded as a polynomial
};

static bool is_non_finite(Expr e) {
    return !ex_is_valid(e) || ex_is_infinite(e) || e == ex_symbol("undefined") ||
           e == ex_symbol("divergent");
}

bool has_finiteness_condition(Expr e) {
    return ex_is_call(e, FN_IF) && is_non_finite(e->args[2]);
}

static bool is_indicator(Expr e) {
    return ex_is_call(e, FN_IF) && ex_is_one(e->args[1]) && ex_is_zero(e->args[2]);
}

// Returns the largest integer less than `x`, or less than or equal to `x` if `inclusive`.
static Expr round_down_bound(Expr x, bool inclusive, const Assumptions *assumptions) {
    bool is_integer = is_integer_valued(x, assumptions);
    if (inclusive)
        return is_integer ? x : ex_call1(FN_FLOOR, x);
    return ex_sub(is_integer ? x : ex_ceiling(x), ex_int(1));
}

static Expr build_conditional(Expr condition, Expr then, Expr otherwise,
                              const Assumptions *assumptions) {
    Truth truth = decide_condition(condition, assumptions);
    return truth == YES ? then : truth == NO ? otherwise : ex_if(condition, then, otherwise);
}

// Whether integrating the density would give a short elementary formula for the family's `cdf`.
static bool has_elementary_form(Expr cdf) {
    ExprList calls = ex_find_tail_areas(cdf);
    if (calls.count != 1 || calls.items[0]->count < 2 || calls.items[0]->function == FN_PT)
        return false;
    long total = 0, shape;
    for (int i = 1; i < calls.items[0]->count; i++) {
        if (!ex_to_long(calls.items[0]->args[i], &shape) || shape > MAX_EXACT_SHAPE)
            return false;
        total += shape;
    }
    return total <= (calls.items[0]->count == 3 ? MAX_EXACT_SHAPE : 4);
}

static bool is_high_power(Expr e, void *symbol) {
    return e->kind == EX_POW && ex_is_kind(e->args[1], EX_NUMBER) &&
           ex_contains(e->args[0], symbol) && ex_evaluate(e->args[1]) > MAX_EXPANDED_POWER;
}

// Whether the density has an exponent above MAX_EXPANDED_POWER. Its integral up to a symbolic bound
// is a long polynomial that cancels in double precision.
static bool has_high_power(const Distribution *factor) {
    return ex_find_all(factor->density, is_high_power, (void *)factor->variables[0].symbol).count >
           0;
}

static bool is_very_high_power_of_sum(Expr e, void *symbol) {
    return is_high_power(e, symbol) && e->args[0]->kind == EX_ADD &&
           ex_evaluate(e->args[1]) > MAX_EXACT_SHAPE;
}

static bool is_numeric_without_family(const Distribution *factor, Expr g) {
    return factor->kind != DIST_FAMILY && factor->density &&
           ex_find_symbols(ex_mul(g, factor->density)).count == 1;
}

static bool is_long_constant(Expr e) {
    if (e->kind == EX_NUMBER)
        return ex_count_height_bits(e) > MAX_CONSTANT_BITS;
    return e->kind == EX_REAL || (ex_is_closed(e) && e->size > MAX_CONSTANT_NODES);
}

bool should_use_quadrature(const Distribution *factor, Expr g) {
    if (!is_numeric_without_family(factor, g) || factor->variables[0].range.is_integer)
        return false;
    Expr varying, constant = ex_split_factors(factor->density, dist_get_symbols(factor), &varying);
    return constant->size > MAX_EXACT_NODES || ex_contains_tail_area(constant) ||
           ex_contains_node(g, is_long_constant);
}

static Expr integrate_tail(const Distribution *factor, Expr x, bool upper,
                           const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    if (!factor->density ||
        (factor->density->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL | CONTAINS_REAL)))
        return NULL;
    if (!ex_is_closed(x) && has_high_power(factor))
        return NULL;
    Expr bound = ex_is_closed(x) ? x : ex_dummy_symbol("t");
    if (bound != x)
        assumptions = assumptions_set_range(assumptions, bound, v.range);
    Range subrange = v.range;
    if (upper)
        subrange.lo = v.range.is_integer ? ex_add(bound, ex_int(1)) : bound;
    else
        subrange.hi = bound;
    long lo, hi;
    if (is_short_range(subrange, MAX_TERMS, &lo, &hi))
        return expand_finite_sum(factor->density, v.symbol, lo, hi);
    Expr area = integrate_symbolically(factor->density, (Variable){v.symbol, subrange}, assumptions,
                                       NULL, NULL);
    return ex_is_valid(area) ? ex_substitute(area, bound, x) : NULL;
}

// Returns the family's sf (if `upper`) or cdf at `x`, or NULL if it has none.
static Expr get_family_tail(const Distribution *factor, Expr x, bool upper) {
    const Family *family = dist_get_family(factor);
    if (!family || !family->cdf || !family->sf)
        return NULL;
    return family_instantiate_at(factor, upper ? family->sf : family->cdf, x);
}

// Returns P(X > x) if `upper`, else P(X ≤ x), or NULL if no formula is found. `x` may lie outside
// the support, but must be an integer if X is.
static Expr compute_factor_tail(const Distribution *factor, Expr x, bool upper,
                                const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    Expr value_below = ex_int(upper), value_above = ex_int(!upper);
    if (ex_is_infinite(x))
        return x == ex_inf() ? value_above : value_below;
    Expr below = v.range.is_integer ? ex_less(x, v.range.lo) : ex_less_equal(x, v.range.lo);
    Expr above = ex_less_equal(v.range.hi, x);
    if (is_proved(below, assumptions))
        return value_below;
    if (is_proved(above, assumptions))
        return value_above;
    Expr tail = get_family_tail(factor, x, upper);
    if (!ex_is_valid(tail) || (ex_is_kind(x, EX_NUMBER) && has_elementary_form(tail))) {
        Expr area = integrate_tail(factor, x, upper, assumptions);
        tail = ex_is_valid(area) ? area : tail;
    }
    if (!ex_is_valid(tail))
        return NULL;
    return build_conditional(below, value_below,
                             build_conditional(above, value_above, tail, assumptions), assumptions);
}

static Expr compute_point_mass(const Distribution *factor, Expr x, const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    if (!v.range.is_integer)
        return ex_int(0);
    Expr in_support = range_to_condition(v.range, x);
    if (!is_integer_valued(x, assumptions))
        in_support = ex_and(in_support, ex_equal(x, ex_call1(FN_FLOOR, x)));
    if (decide_condition(in_support, assumptions) == NO)
        return ex_int(0);
    if (!factor->density)
        return NULL;
    return build_conditional(in_support, ex_substitute(factor->density, v.symbol, x), ex_int(0),
                             assumptions);
}

static Expr compute_range_mass(const Distribution *factor, Range subrange,
                               const Assumptions *assumptions) {
    if (subrange.lo == subrange.hi)
        return compute_point_mass(factor, subrange.lo, assumptions);
    Range support = factor->variables[0].range;
    Expr lo = subrange.lo, hi = subrange.hi;
    if (support.is_integer && !ex_is_infinite(lo))
        lo = round_down_bound(lo, !subrange.includes_lo, assumptions);
    if (support.is_integer && !ex_is_infinite(hi))
        hi = round_down_bound(hi, subrange.includes_hi, assumptions);
    if (hi == support.hi || hi == ex_inf())
        return compute_factor_tail(factor, lo, true, assumptions);
    Expr lower_tail = compute_factor_tail(factor, lo, false, assumptions);
    if (!lower_tail)
        return NULL;
    // Subtract the smaller pair of tails to limit cancellation.
    bool upper = ex_is_closed(lower_tail) && ex_evaluate(lower_tail) > 0.5;
    Expr large = compute_factor_tail(factor, upper ? lo : hi, upper, assumptions);
    Expr small = upper ? compute_factor_tail(factor, hi, true, assumptions) : lower_tail;
    if (!large || !small)
        return NULL;
    if (ex_is_zero(small))
        return large;
    return build_conditional(ex_less_equal(lo, hi), ex_sub(large, small), ex_int(0), assumptions);
}

// Returns P(event) for a linear comparison, else NULL. Solving on the whole real line keeps min and
// max out of `threshold`.
static Expr compute_linear_probability(const Distribution *factor, Expr event,
                                       const Assumptions *assumptions) {
    Expr slope, intercept;
    bool equality = ex_is_call(event, FN_EQUAL), closed = ex_is_call(event, FN_LESS_EQUAL);
    if (!(equality || closed || ex_is_call(event, FN_LESS)) ||
        !match_linear(ex_sub(event->args[1], event->args[0]), factor->variables[0].symbol,
                      assumptions, &slope, &intercept) ||
        ex_is_zero(slope))
        return NULL;
    Expr threshold = ex_neg(ex_div(intercept, slope));
    if (equality && factor->variables[0].range.is_integer && !is_nonzero(slope, assumptions))
        return NULL;
    if (equality)
        return compute_point_mass(factor, threshold, assumptions);
    unsigned signs = infer_signs(slope, assumptions);
    Range above = {threshold, ex_inf(), closed, false, false};
    Range below = {ex_minus_inf(), threshold, false, closed, false};
    if (signs == MAY_BE_POSITIVE || signs == MAY_BE_NEGATIVE)
        return compute_range_mass(factor, signs == MAY_BE_POSITIVE ? above : below, assumptions);
    Expr mass_above = compute_range_mass(factor, above, assumptions),
         mass_below = compute_range_mass(factor, below, assumptions);
    if (!mass_above || !mass_below)
        return NULL;
    Expr constant_case = create_indicator(ex_call2(event->function, ex_int(0), intercept));
    return ex_if(ex_less(ex_int(0), slope), mass_above,
                 ex_if(ex_less(slope, ex_int(0)), mass_below, constant_case));
}

static Expr compute_factor_probability(const Distribution *factor, Expr event,
                                       const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    Expr dependent = ex_bool(true), independent = dependent;
    ExprList conjuncts = ex_get_conjuncts(event);
    for (int i = 0; i < conjuncts.count; i++) {
        Expr *side = ex_contains(conjuncts.items[i], v.symbol) ? &dependent : &independent;
        *side = ex_and(*side, conjuncts.items[i]);
    }
    bool unequal = ex_is_call(dependent, FN_NOT_EQUAL);
    Expr total =
        compute_linear_probability(factor, unequal ? ex_not(dependent) : dependent, assumptions);
    if (total && unequal)
        total = ex_one_minus(total);
    if (!total) {
        Region region;
        if (!solve_condition(dependent, v, assumptions, &region))
            return NULL;
        total = ex_int(0);
        for (int i = 0; i < region.count; i++)
            total = ex_add(total, compute_range_mass(factor, region.ranges[i], assumptions));
    }
    return ex_mul(create_indicator(independent), total);
}

Expr evaluate_family_property(const Distribution *dist, Expr formula,
                              const Assumptions *assumptions) {
    Expr value = formula ? refine_expr(family_instantiate(dist, formula), assumptions) : NULL;
    return is_non_finite(value) ? NULL : value;
}

// E[g] = g(μ) + g″σ²/2 for a quadratic, which does not cancel as E[X²] − μ² would.
static Expr expect_quadratic(const Distribution *factor, Expr g, const Assumptions *assumptions) {
    Expr x = factor->variables[0].symbol;
    ExprList c;
    if (factor->kind != DIST_FAMILY || !factor->family->mean ||
        !match_polynomial(g, x, assumptions, &c) || c.count > 3)
        return NULL;
    Expr mean = evaluate_family_property(factor, factor->family->mean, assumptions);
    Expr variance = ex_int(0);
    if (c.count == 3)
        variance = evaluate_family_property(factor, factor->family->variance, assumptions);
    if (!mean || !variance || has_finiteness_condition(variance))
        return NULL;
    return ex_add(ex_substitute(g, x, mean), ex_mul(c.items[c.count - 1], variance));
}

static Expr derive_moment(const Distribution *factor, Expr g, const Assumptions *assumptions) {
    if (!factor->density || ex_contains_tail_area(g) ||
        ((factor->density->flags | g->flags) & (CONTAINS_COLUMN | CONTAINS_INTEGRAL)))
        return NULL;
    bool has_cases = ex_contains_call(g, FN_IF) || ex_contains_call(g, FN_ABS) ||
                     ex_contains_trait(g, TRAIT_EXTREMUM);
    if (has_cases && ex_find_symbols(g).count > 1 && has_high_power(factor))
        return NULL;
    void *symbol = (void *)factor->variables[0].symbol;
    if (is_numeric_without_family(factor, g) &&
        ex_find_all(factor->density, is_very_high_power_of_sum, symbol).count > 1)
        return NULL;
    Expr condition = ex_bool(true);
    Expr value =
        derive_expectation(g, dist_replace_assumptions(factor, assumptions), &condition, NULL);
    if (!ex_is_valid(value) || decide_condition(condition, assumptions) == NO)
        return NULL;
    Expr otherwise = is_nonnegative(g, assumptions)   ? ex_inf()
                     : is_nonpositive(g, assumptions) ? ex_minus_inf()
                                                      : ex_symbol("divergent");
    return build_conditional(condition, value, otherwise, assumptions);
}

Expr apply_weight(Expr weight, Expr value) {
    bool is_rounded = ex_is_valid(value) && (weight->flags & CONTAINS_REAL) &&
                      !(value->flags & (CONTAINS_SYMBOL | CONTAINS_INFINITY));
    double rounded = is_rounded ? ex_evaluate(value) : NAN;
    return ex_mul(weight, isnormal(rounded) ? ex_real(rounded) : value);
}

static Expr expect_over_mixture(const Distribution *factor, Expr g,
                                const Assumptions *assumptions) {
    ExprList terms = {0};
    for (int i = 0; i < factor->component_count; i++) {
        const MixtureComponent *component = &factor->components[i];
        if (ex_is_zero(component->weight))
            continue;
        Factorization remaining = dist_factorize(component->dist);
        remaining.assumptions = assumptions_merge(assumptions, component->dist->assumptions);
        Expr value = g;
        if (integrate_out_factors(remaining, &value).count > 0)
            return NULL;
        exprs_add(&terms, apply_weight(component->weight, value));
    }
    return ex_add_list(terms);
}

static Expr expect_by_enumeration(const Distribution *factor, Expr g, long lo, long hi) {
    Expr x = factor->variables[0].symbol;
    if (factor->density)
        return expand_finite_sum(ex_mul(g, factor->density), x, lo, hi);
    return ex_div(expand_finite_sum(ex_mul(g, factor->kernel), x, lo, hi),
                  expand_finite_sum(factor->kernel, x, lo, hi));
}

static Expr expect_termwise(const Distribution *factor, Expr g, const Assumptions *assumptions) {
    ExprList terms = {0};
    for (int i = 0; i < g->count; i++) {
        Expr term = expect_over_factor(factor, g->args[i], assumptions);
        if (!term)
            return NULL;
        exprs_add(&terms, term);
    }
    return ex_add_list(terms);
}

// Returns the conjunction of the conditions if `g` is a product of indicators, else NULL.
static Expr extract_event(Expr g) {
    ExprList factors = ex_get_factors(g);
    Expr event = ex_bool(true);
    for (int i = 0; i < factors.count; i++) {
        if (!is_indicator(factors.items[i]))
            return NULL;
        event = ex_and(event, factors.items[i]->args[0]);
    }
    return event;
}

// Returns E[if(c, A, B)] = A·P(c) + B·P(not c) for non-random A and B, else NULL.
static Expr expect_step_function(const Distribution *factor, Expr g,
                                 const Assumptions *assumptions) {
    Expr x = factor->variables[0].symbol;
    if (!ex_is_call(g, FN_IF) || is_indicator(g) || ex_contains(g->args[1], x) ||
        ex_contains(g->args[2], x))
        return NULL;
    return ex_add(
        ex_mul(g->args[1], compute_factor_probability(factor, g->args[0], assumptions)),
        ex_mul(g->args[2], compute_factor_probability(factor, ex_not(g->args[0]), assumptions)));
}

static Expr expect_univariate(const Distribution *factor, Expr g, const Assumptions *assumptions) {
    long lo, hi;
    bool is_enumerable = factor->kernel &&
                         !(factor->kernel->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL)) &&
                         is_short_range(factor->variables[0].range, MAX_TERMS, &lo, &hi);
    Expr event = extract_event(g);
    if (should_use_quadrature(factor, g))
        return NULL;
    if (is_enumerable && hi - lo < 2 && !ex_is_call(event, FN_EQUAL))
        return expect_by_enumeration(factor, g, lo, hi);
    Expr value = event ? compute_factor_probability(factor, event, assumptions)
                       : expect_step_function(factor, g, assumptions);
    if (!ex_is_valid(value) && !event)
        value = expect_quadratic(factor, g, assumptions);
    if (!ex_is_valid(value) && is_enumerable)
        value = expect_by_enumeration(factor, g, lo, hi);
    if (!ex_is_valid(value) && g->kind == EX_ADD && ex_contains_call(g, FN_IF))
        value = expect_termwise(factor, g, assumptions);
    return ex_is_valid(value) || event ? value : derive_moment(factor, g, assumptions);
}

static Expr expect_reparameterized(const Distribution *factor, Expr g,
                                   const Assumptions *assumptions) {
    assumptions = assumptions_merge(assumptions, factor->reparameterized->assumptions);
    g = split_powers(ex_substitute(g, factor->variables[0].symbol, factor->inverse_map),
                     assumptions);
    return expect_over_factor(factor->reparameterized, g, assumptions);
}

bool is_numerically_unstable(Expr value) {
    return value && ex_is_closed(value) && !(value->flags & CONTAINS_INTEGRAL) &&
           (ex_contains_tail_area(value) || value->size > MAX_TERMS) && isnan(ex_evaluate(value));
}

Expr expect_over_factor(const Distribution *factor, Expr g, const Assumptions *assumptions) {
    Expr varying;
    Expr constant = ex_split_factors(g, dist_get_symbols(factor), &varying);
    if (ex_is_one(varying))
        return g;
    if (!budget_consume(1))
        return NULL;
    Expr value = NULL;
    if (factor->kind == DIST_POINT)
        value = ex_substitute(varying, factor->variables[0].symbol, factor->point);
    else if (factor->kind == DIST_MIXTURE)
        value = expect_over_mixture(factor, varying, assumptions);
    else if (factor->kind == DIST_REPARAMETERIZED)
        value = expect_reparameterized(factor, varying, assumptions);
    if (!value && factor->dimension == 1 && !dist_is_kind(factor, DIST_POINT | DIST_MIXTURE))
        value = expect_univariate(factor, varying, assumptions);
    if (is_numerically_unstable(value))
        return NULL;
    value = ex_mul(constant, value);
    return ex_is_valid(value) && !ex_is_infinite(value) ? value : NULL;
}

// Whether `factor` occurs in several conjuncts, as a does in a > b and a > c. Integrating out b and
// c first leaves one smooth integral.
static bool is_in_several_conjuncts(const Distribution *factor, Expr g) {
    Expr event = extract_event(g);
    ExprList conjuncts = event ? ex_get_conjuncts(event) : (ExprList){0};
    int count = 0;
    for (int i = 0; i < conjuncts.count; i++)
        count += ex_contains_any(conjuncts.items[i], dist_get_symbols(factor));
    return count > 1;
}

Factorization integrate_out_factors(Factorization joint, Expr *g) {
    joint = apply_stick_breaking(joint, g);
    for (int attempt = 2 * joint.count - 1; attempt >= 0; attempt--) {
        int i = attempt % joint.count;
        const Distribution *factor = joint.factors[i];
        if ((attempt < joint.count) != is_in_several_conjuncts(factor, *g) ||
            !factorization_is_leaf(joint, i))
            continue;
        Expr value = expect_over_factor(factor, *g, joint.assumptions);
        if (value) {
            *g = value;
            return integrate_out_factors(factorization_replace(joint, i, NULL), g);
        }
    }
    return joint;
}
