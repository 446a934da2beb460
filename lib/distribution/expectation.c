// Derives expectations from, in order: the family's moment formulas, the identity E[score] = 0, and
// integration.
#include "distribution/terms.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "calculus/integrate.h"
#include "distribution/claims.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"

enum { MAX_DIRECT_SUM_TERMS = 12, MAX_MOMENT_ORDER = 6 };

// Returns the moment `formula` at the arguments of `dist`, or NULL unless it is unconditionally
// finite.
static Expr get_finite_moment(const Distribution *dist, Expr formula) {
    Expr value = formula ? refine_expr(family_instantiate(dist, formula), dist->assumptions) : NULL;
    bool is_finite = value && ex_is_valid(value) && !(value->flags & CONTAINS_INFINITY);
    return is_finite && !ex_contains_call(value, FN_IF) ? value : NULL;
}

static Expr try_family_moments(Expr g, const Distribution *dist) {
    Expr y = dist->variables[0].symbol;
    ExprList c;
    if (dist->kind != DIST_FAMILY || bound_degree(g, y) == NOT_POLYNOMIAL ||
        !match_polynomial(g, y, dist->assumptions, &c) || c.count > 3)
        return NULL;
    Expr mean = get_finite_moment(dist, dist->family->mean);
    Expr variance = c.count == 3 ? get_finite_moment(dist, dist->family->variance) : ex_int(0);
    Expr correction = ex_mul(c.items[c.count - 1], variance);
    Expr value = mean ? ex_add(ex_substitute(g, y, mean), correction) : NULL;
    return ex_is_valid(value) ? value : NULL;
}

// A score of the form constant + slope·statistic, with respect to the symbol `parameter`.
typedef struct {
    Expr parameter, statistic, constant, slope;
} LinearScore;

// Returns E[T^k] for `part` = T^k, where T is `score.statistic`, or NULL. E[score] = 0 gives E[T];
// in an exponential family, the derivative of E[T^k] is slope·Cov(T^k, T).
static Expr compute_statistic_moment(LinearScore score, Expr part, const Assumptions *assumptions) {
    int order = 1;
    while (order <= MAX_MOMENT_ORDER && part != ex_powi(score.statistic, order))
        order++;
    if (order > (ex_contains(score.statistic, score.parameter) ? 1 : MAX_MOMENT_ORDER))
        return NULL;
    Expr mean = ex_simplify(ex_neg(ex_div(score.constant, score.slope)), assumptions),
         moment = mean;
    while (--order > 0) {
        Expr covariance = ex_div(ex_differentiate(moment, score.parameter), score.slope);
        moment = ex_simplify(ex_add(covariance, ex_mul(mean, moment)), assumptions);
    }
    return moment;
}

static Expr apply_score(LinearCombination g, LinearScore score, const Distribution *dist,
                        Derivation *steps) {
    Expr total = g.constant;
    for (int k = 0; k < g.parts.count; k++) {
        Expr moment = compute_statistic_moment(score, g.parts.items[k], dist->assumptions);
        total = ex_add(total, ex_mul(g.coefficients.items[k], moment));
    }
    if (!ex_is_valid(total))
        return NULL;
    Expr score_expr = ex_add(score.constant, ex_mul(score.slope, score.statistic));
    Step *step = step_write(steps, "mean-score", "The score has mean 0", "$E[%m] = 0$", score_expr);
    step_explain(step,
                 "The density has total 1 for every $%m$. Differentiating that total gives "
                 "$E[∂ℓ/∂%m] = 0$, and differentiating again gives the higher moments.",
                 score.parameter, score.parameter);
    step_claim_mean(step, dist, ex_mul(score.slope, score.statistic), ex_neg(score.constant));
    return total;
}

static bool is_regular_parameter(const Distribution *dist, Expr symbol) {
    return !range_depends_on(dist->variables[0].range, symbol) &&
           !assumptions_get_range(dist->assumptions, symbol).is_integer;
}

// Returns `e` as a linear combination of functions of `y`. Only a polynomial is expanded: any other
// term must match the score structurally.
static LinearCombination build_combination(Expr e, Expr y, const Assumptions *assumptions) {
    if (bound_degree(e, y) != NOT_POLYNOMIAL)
        return collect_coefficients(e, exprs_create_single(y), assumptions);
    Expr dependent, part;
    LinearCombination sum = {.constant = ex_split_terms(e, exprs_create_single(y), &dependent)};
    ExprList terms = ex_get_terms(dependent);
    for (int k = 0; k < terms.count; k++) {
        Expr weight = ex_split_factors(terms.items[k], exprs_create_single(y), &part);
        exprs_add_to_group(&sum.parts, &sum.coefficients, part, weight);
    }
    return sum;
}

// Returns false if the density is non-smooth, inexact or an integral, or if the support is small
// enough to sum directly.
static bool can_use_score_identity(const Distribution *dist) {
    Range support = dist->variables[0].range;
    long span;
    if (ex_contains_trait(dist->density, TRAIT_STEP) || ex_contains_call(dist->density, FN_IF) ||
        ex_contains_call(dist->density, FN_MAX))
        return false;
    return !(dist->density->flags & (CONTAINS_REAL | CONTAINS_INTEGRAL)) &&
           !(support.is_integer && ex_to_long(ex_sub(support.hi, support.lo), &span) &&
             span < MAX_DIRECT_SUM_TERMS);
}

static Expr try_score_identity(Expr g, const Distribution *dist, Derivation *steps) {
    Expr y = dist->variables[0].symbol;
    if (!can_use_score_identity(dist))
        return NULL;
    ExprList symbols = ex_find_symbols(dist->density);
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        if (symbol == y || !is_regular_parameter(dist, symbol))
            continue;
        Expr slope = ex_differentiate(build_expanded_log(dist->density, dist->assumptions), symbol);
        if (!ex_is_valid(slope))
            continue;
        LinearCombination score = build_combination(slope, y, dist->assumptions);
        if (score.parts.count != 1 ||
            (bound_degree(g, y) == NOT_POLYNOMIAL && bound_degree(slope, y) != NOT_POLYNOMIAL))
            continue;
        LinearScore linear = {symbol, score.parts.items[0], score.constant,
                              score.coefficients.items[0]};
        Expr value = apply_score(build_combination(g, y, dist->assumptions), linear, dist, steps);
        if (value)
            return value;
    }
    return NULL;
}

static Expr derive_mixture_expectation(Expr g, const Distribution *dist, Expr *condition) {
    Expr total = ex_int(0);
    for (int k = 0; k < dist->component_count && ex_is_valid(total); k++) {
        Expr finite = ex_bool(true);
        Expr part =
            derive_expectation(g, dist->components[k].dist, condition ? &finite : NULL, NULL);
        total = ex_add(total, ex_mul(dist->components[k].weight, part));
        if (condition)
            *condition = ex_and(*condition, finite);
    }
    return total;
}

// Returns E[`g`] under a Dirichlet or multinomial `dist`, or NULL unless `g` is linear in its
// variables.
static Expr derive_vector_expectation(Expr g, const Distribution *dist) {
    ExprList symbols = dist_get_symbols(dist);
    if (dist->kind != DIST_FAMILY || !is_linear_in(g, symbols))
        return NULL;
    Expr means = family_instantiate(dist, dist->family->mean);
    return means ? ex_substitute_all(g, symbols.count, symbols.items, means->args) : NULL;
}

static Expr try_expectation_rules(Expr g, const Distribution *dist, Expr *condition,
                                  Derivation *steps) {
    if (!ex_contains_any(g, dist_get_symbols(dist)))
        return g;
    if (dist->kind == DIST_POINT)
        return ex_substitute(g, dist->variables[0].symbol, dist->point);
    if (dist->kind == DIST_MIXTURE)
        return derive_mixture_expectation(g, dist, condition);
    if (dist->dimension > 1 || (dist->kind == DIST_FAMILY && !dist->family->density))
        return derive_vector_expectation(g, dist);
    Expr value = try_family_moments(g, dist);
    return value || !dist->density ? value : try_score_identity(g, dist, steps);
}

// Integrates out each variable of the multivariate normal `dist` given the earlier ones.
static Expr expect_by_conditioning(Expr g, const Distribution *dist) {
    for (int k = dist->dimension - 1; g && k >= 0; k--) {
        const Distribution *factor = normal_condition_on_earlier(dist, dist->variables[k].symbol);
        Expr required = ex_bool(true);
        g = factor ? derive_expectation(g, factor, &required, NULL) : NULL;
        g = required == ex_bool(true) ? g : NULL;
    }
    return g;
}

Expr derive_expectation(Expr g, const Distribution *dist, Expr *condition, Derivation *steps) {
    if (!ex_is_valid(g))
        return NULL;
    if (condition)
        *condition = ex_bool(true);
    Expr value = try_expectation_rules(g, dist, condition, steps);
    if (ex_is_valid(value))
        return ex_simplify(value, dist->assumptions);
    if (dist_get_family(dist) == get_multivariate_normal_family())
        return expect_by_conditioning(g, dist);
    if (dist->dimension > 1 || !dist->density)
        return NULL;
    return integrate_symbolically(ex_mul(g, dist->density), dist->variables[0], dist->assumptions,
                                  condition, steps);
}
