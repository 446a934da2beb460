// Quantile and equal-tailed interval queries.

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "calculus/limit.h"
#include "calculus/solve.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"

#include "expr/evaluate.h"
#include "expr/formula.h"
#include "inference/exact/closed_expectation.h"
#include "inference/quadrature/pushforward.h"

#include "algebra/simplify.h"
#include "query/numeric_marginal.h"
#include "query/query.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/symbolic_attempt.h"

#include <math.h>

enum { MAX_SOLVED_NODES = 40 };
// A quantile search that passes this magnitude has overflowed.
static const double MAX_QUANTILE = 1e307;
// Within this relative distance of a bound, a double has too few digits of that distance to map.
static const double MIN_BOUND_DISTANCE = 1e-7;

Expr get_family_cdf(const Distribution *dist) {
    return dist_get_family(dist) ? family_instantiate(dist, dist->family->cdf) : NULL;
}

bool is_normal_or_t(const Distribution *dist, Expr quantity) {
    Factorization joint = dist_factorize_for(dist, &quantity);
    Expr cdf = joint.count == 1 ? get_family_cdf(joint.factors[0]) : NULL, slope, intercept;
    if (!cdf || !ex_has_trait(cdf, TRAIT_SYMMETRIC_CDF))
        return false;
    Expr x = joint.factors[0]->variables[0].symbol;
    return match_linear(cdf->args[0], x, joint.assumptions, &slope, &intercept) &&
           match_linear(quantity, x, joint.assumptions, &slope, &intercept);
}

// Returns the value of the first argument at which the standard distribution function `cdf` equals
// `p`: a number if the other arguments and `p` are constants, otherwise a quantile function or
// NULL.
static Expr invert_standard_cdf(Expr cdf, Expr p) {
    if (ex_has_trait(cdf, TRAIT_SYMMETRIC_CDF) && p == ex_fraction(1, 2))
        return ex_int(0);
    Expr *args = COPY_ARRAY(cdf->args, cdf->count, 0);
    args[0] = cdf->function == FN_PGAMMA_UPPER ? ex_one_minus(p) : p;
    Function inverse = cdf->function == FN_PNORM   ? FN_QNORM
                       : cdf->function == FN_PT    ? FN_QT
                       : cdf->function == FN_PBETA ? FN_QBETA
                                                   : FN_QGAMMA;
    Expr value = ex_call(inverse, cdf->count, args);
    if (!ex_is_closed(value))
        return value;
    // A level near 1 has lost its digits as a double, so use the opposite tail.
    bool is_reflected = ex_has_trait(cdf, TRAIT_SYMMETRIC_CDF) && ex_evaluate(p) > 0.5;
    double values[3] = {0};
    for (int k = 0; k < cdf->count; k++)
        values[k] = ex_evaluate(k == 0 && is_reflected ? ex_one_minus(p) : args[k]);
    double root = function_evaluate(inverse, values);
    return isfinite(root) ? ex_real(is_reflected ? -root : root) : NULL;
}

// Solves `area` = `p` for `v`, where `area` is a standard distribution function of a function of
// `v`.
static Expr solve_tail_area(Expr area, Expr p, Variable v, const Assumptions *assumptions) {
    Expr z = invert_standard_cdf(area, p), unknown = ex_dummy_symbol("z");
    if (!ex_has_trait(area, TRAIT_SYMMETRIC_CDF))
        assumptions = assumptions_set_range(assumptions, unknown,
                                            area->function == FN_PBETA ? make_unit_range()
                                                                       : make_positive_range());
    Expr root = z ? find_unique_root(ex_sub(area->args[0], unknown), v, assumptions) : NULL;
    Expr slope, intercept;
    if (root && match_linear(root, unknown, assumptions, &slope, &intercept))
        root = ex_add(intercept, ex_mul(unknown, slope));
    return root ? ex_substitute(root, unknown, z) : NULL;
}

// Rewrite callback: writes erf in terms of the Normal distribution function.
static Expr convert_erf(Expr e) {
    return ex_is_call(e, FN_ERF) ? ex_formula("2*pnorm(sqrt(2)*x) - 1", e->args) : e;
}

// Solves `cdf` = `p` for `t`, where `cdf` is linear in one standard distribution function of `t`,
// as for a truncated family. Returns NULL otherwise.
static Expr solve_truncated_cdf(Expr cdf, Expr p, Variable t, const Assumptions *assumptions) {
    ExprList areas = ex_find_by_trait(cdf, TRAIT_TAIL_AREA, t.symbol);
    Expr u = ex_dummy_symbol("u"), slope, intercept;
    Expr linear = areas.count == 1 ? ex_substitute(cdf, areas.items[0], u) : NULL;
    if (!linear || ex_contains(linear, t.symbol) ||
        !match_linear(linear, u, assumptions, &slope, &intercept))
        return NULL;
    return solve_tail_area(areas.items[0],
                           ex_simplify(ex_div(ex_sub(p, intercept), slope), assumptions), t,
                           assumptions);
}

// Returns a list of a new symbol t and, if it has a formula, P(X ≤ t) under `factor`. It is cached
// unless it is `symbolic`, and so may depend on `assumptions`.
static Expr get_cdf_formula(const Distribution *factor, bool symbolic,
                            const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    Expr key = ex_list(1, (Expr[]){ex_less_equal(v.symbol, ex_int(0))});
    Expr pair = symbolic ? NULL : dist_cache_get(factor, CACHED_MEAN, key);
    if (pair)
        return pair;
    Expr t = ex_dummy_symbol("t");
    Expr cdf = expect_over_factor(factor, create_indicator(ex_less_equal(v.symbol, t)),
                                  assumptions_set_range(assumptions, t, range_to_open(v.range)));
    pair = ex_list(cdf ? 2 : 1, (Expr[]){t, cdf});
    dist_cache_put(factor, CACHED_MEAN, key, symbolic ? NULL : pair);
    return pair;
}

// Solves F(x) = p where the cdf is elementary, or a standard function of an elementary one.
static Expr solve_quantile(const Distribution *factor, Expr p, bool symbolic,
                           const Assumptions *assumptions) {
    Variable v = factor->variables[0];
    Expr cdf = get_family_cdf(factor);
    if (ex_is_tail_area(cdf))
        return symbolic || ex_has_trait(cdf, TRAIT_SYMMETRIC_CDF)
                   ? solve_tail_area(cdf, p, v, assumptions)
                   : NULL;
    if (factor->kernel->flags & CONTAINS_REAL ||
        (!symbolic && should_use_quadrature(factor, v.symbol)))
        return NULL;
    Expr pair = get_cdf_formula(factor, symbolic, assumptions), t = pair->args[0];
    assumptions = assumptions_set_range(assumptions, t, range_to_open(v.range));
    cdf = pair->count > 1 ? pair->args[1] : NULL;
    Expr standard = cdf && symbolic ? ex_rewrite_nodes(cdf, convert_erf) : NULL;
    if (standard && ex_find_by_trait(standard, TRAIT_TAIL_AREA, t).count > 0)
        return solve_truncated_cdf(standard, p, (Variable){t, v.range}, assumptions);
    if (!cdf || cdf->size > MAX_SOLVED_NODES || ex_contains_tail_area(cdf))
        return NULL;
    // A longer search ends in a numerical root, which quadrature finds sooner.
    enum { NUMERIC_ROOT_BUDGET = 15000 };
    SymbolicAttempt attempt =
        symbolic ? (SymbolicAttempt){0} : budget_begin_symbolic_attempt(NUMERIC_ROOT_BUDGET);
    Expr root = find_unique_root(ex_sub(cdf, p), (Variable){t, v.range}, assumptions);
    return (symbolic || budget_end_symbolic_attempt(attempt)) && root &&
                   !(root->flags & CONTAINS_REAL)
               ? root
               : NULL;
}

static Expr derive_quantile(Factorization joint, Expr p) {
    const Distribution *factor = joint.factors[0];
    if (factor->kind == DIST_POINT)
        return factor->point;
    if (factorization_get_symbols(joint).count > 1 || factor->kind == DIST_MIXTURE ||
        factor->variables[0].range.is_integer)
        return NULL;
    if (factor->kind == DIST_FAMILY && factor->family->quantile)
        return ex_substitute(family_instantiate(factor, factor->family->quantile),
                             factor->family->probability, p);
    return solve_quantile(factor, p, factorization_find_unknowns(joint, p).count > 0,
                          joint.assumptions);
}

static Expr search_quantile(const Distribution *dist, Expr quantity, Expr p) {
    NumericMarginal *marginal = marginal_create(dist, quantity);
    if (!marginal)
        return NULL;
    if (!ex_is_closed(p))
        return set_unable_error(
            "No formula was found for this quantile, so its probability must be a number.");
    double x = marginal_find_quantile(marginal, p);
    if (isnan(x))
        return NULL;
    if (fabs(x) > MAX_QUANTILE)
        return set_unable_error("This quantile is too large for a floating-point number.");
    const Atom *atoms;
    for (int i = marginal_get_atoms(marginal, &atoms) - 1; i >= 0; i--)
        if (atoms[i].x == x)
            return atoms[i].value;
    return create_number(x, marginal_is_integer(marginal));
}

const Distribution *find_factor(Factorization joint, Expr symbol, Variable *variable) {
    for (int i = 0; i < joint.count; i++) {
        int index = dist_find_variable(joint.factors[i], symbol);
        if (index >= 0) {
            *variable = joint.factors[i]->variables[index];
            return joint.factors[i];
        }
    }
    return NULL;
}

static Expr find_quantile(const Distribution *dist, Expr quantity, Expr p);

// Returns the quantile of `e` that a map with monotone `direction` (±1) takes to its `p` quantile.
static Expr compute_directed_quantile(Factorization joint, Expr e, Expr p, int direction) {
    return find_quantile(factorization_to_dist(joint), e, direction > 0 ? p : ex_one_minus(p));
}

// Returns the `p` quantile of a monotone `map` of `symbol` by transforming a quantile of `symbol`;
// else NULL.
static Expr map_univariate_quantile(Factorization joint, Expr map, Expr symbol, Expr p) {
    Variable v = {0};
    const Distribution *factor = find_factor(joint, symbol, &v);
    if (joint.count == 1 && factor->kind == DIST_REPARAMETERIZED)
        return find_quantile(factor->reparameterized,
                             ex_substitute(map, symbol, factor->inverse_map), p);
    int direction = map == symbol ? 0 : find_monotone_direction(map, v, joint.assumptions);
    if (direction == 0 || (direction < 0 && is_discrete_quantity(joint, map)))
        return NULL;
    Expr inner = compute_directed_quantile(joint, symbol, p, direction);
    if (ex_is_kind(inner, EX_REAL) && v.range.lo != ex_minus_inf() &&
        (inner->real == ex_evaluate(v.range.lo) ||
         fabs(inner->real / ex_evaluate(v.range.hi) - 1) < MIN_BOUND_DISTANCE))
        return NULL; // the distance to the bound is lost in double precision
    return inner ? ex_substitute(map, symbol, inner) : NULL;
}

// Returns the smallest subexpression of `e` that contains all its random variables: a + b in
// expit(a + b).
static Expr find_random_subexpression(Expr e, Factorization joint) {
    Expr only = NULL;
    for (int i = 0; i < e->count; i++)
        if (factorization_find_symbols(joint, e->args[i]).count > 0) {
            if (only)
                return e;
            only = e->args[i];
        }
    bool can_descend = only && !ex_is_condition(only) && !ex_is_reduction(e) && !ex_is_binder(e);
    return can_descend ? find_random_subexpression(only, joint) : e;
}

// Returns the `p` quantile if `quantity` is a monotone function of one multivariate subexpression;
// else NULL.
static Expr map_multivariate_quantile(Factorization joint, Expr quantity, Expr p) {
    Expr subexpression = find_random_subexpression(quantity, joint);
    if (subexpression == quantity || is_discrete_quantity(joint, subexpression))
        return NULL;
    bool is_signed = !is_nonnegative(subexpression, joint.assumptions);
    Variable z = {ex_dummy_symbol("z"), is_signed ? make_real_range() : make_positive_range()};
    Expr map = ex_substitute(quantity, subexpression, z.symbol);
    int direction = find_monotone_direction(map, z, joint.assumptions);
    Expr inner = direction ? compute_directed_quantile(joint, subexpression, p, direction) : NULL;
    return inner ? ex_substitute(map, z.symbol, inner) : NULL;
}

static Expr find_support_bound(Factorization joint, Expr quantity, bool upper) {
    ExprList referenced = factorization_find_symbols(joint, quantity);
    Variable v = {0};
    int direction = 0;
    if (referenced.count == 1 && find_factor(joint, referenced.items[0], &v))
        direction = find_monotone_direction(quantity, v, joint.assumptions);
    LimitSide side = upper == (direction > 0) ? FROM_BELOW : FROM_ABOVE;
    Expr point = side == FROM_BELOW ? v.range.hi : v.range.lo;
    Expr bound =
        direction ? compute_limit(quantity, v.symbol, point, side, joint.assumptions) : NULL;
    if (!bound || factorization_find_symbols(joint, bound).count > 0)
        return set_unable_error("Cannot find the bounds of this quantity's support.");
    return bound;
}

static Expr find_quantile(const Distribution *dist, Expr quantity, Expr p) {
    Expr q = quantity;
    Factorization joint = dist_factorize_for(dist, &q);
    ExprList referenced = factorization_find_symbols(joint, q);
    if (referenced.count == 0)
        return q;
    if ((ex_is_zero(p) || ex_is_one(p)) && !dist_is_discrete(joint.factors[0]))
        return find_support_bound(joint, q, ex_is_one(p));
    Expr value = referenced.count == 1 ? map_univariate_quantile(joint, q, referenced.items[0], p)
                                       : map_multivariate_quantile(joint, q, p);
    if (!value && !has_error() && q == referenced.items[0])
        value = derive_quantile(joint, p);
    return ex_is_valid(value) || has_error() ? value : search_quantile(dist, quantity, p);
}

Expr dist_compute_quantile(const Distribution *dist, Expr quantity, Expr probability) {
    if (decide_condition(range_to_condition(make_closed_range(ex_int(0), ex_int(1)), probability),
                         dist->assumptions) == NO)
        return set_error("A quantile needs a probability between 0 and 1, not $%m$.", probability);
    if (!require_proper(dist))
        return NULL;
    return canonicalize_result(find_quantile(dist, quantity, probability), dist->assumptions);
}

bool require_level(Expr level, const Assumptions *assumptions) {
    if (decide_condition(range_to_condition(make_unit_range(), level), assumptions) != NO)
        return true;
    set_error("The level must lie between 0 and 1, and $%m$ does not.", level);
    return set_error_hint("Write `0.95` or `95%%`.");
}

Expr dist_compute_interval(const Distribution *dist, Expr quantity, Expr level) {
    if (!require_level(level, dist->assumptions))
        return NULL;
    Expr tail = ex_div(ex_one_minus(level), ex_int(2));
    Expr bounds[2] = {dist_compute_quantile(dist, quantity, tail)};
    bounds[1] = bounds[0] ? dist_compute_quantile(dist, quantity, ex_one_minus(tail)) : NULL;
    return bounds[1] ? ex_list(2, bounds) : NULL;
}
