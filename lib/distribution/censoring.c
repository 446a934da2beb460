#include "distribution/censoring.h"

#include "algebra/simplify.h"
#include "calculus/integrate.h"
#include "distribution/family.h"

enum { MAX_TERMS = 12 };

static Expr select_tighter_bound(Function extremum, Expr bound, Expr support,
                                 const Assumptions *assumptions) {
    if (ex_is_infinite(bound) || ex_is_infinite(support))
        return ex_is_infinite(bound) ? support : bound;
    return refine_expr(ex_call2(extremum, bound, support), assumptions);
}

Range intersect_support(const Distribution *dist, Range region, const Assumptions *assumptions) {
    Range interval = dist->variables[0].range;
    interval.lo = select_tighter_bound(FN_MAX, region.lo, interval.lo, assumptions);
    interval.hi = select_tighter_bound(FN_MIN, region.hi, interval.hi, assumptions);
    interval.includes_lo = interval.lo == region.lo ? region.includes_lo : interval.includes_lo;
    interval.includes_hi = interval.hi == region.hi ? region.includes_hi : interval.includes_hi;
    return interval;
}

static Expr build_order_condition(Expr low, Expr high, bool or_equal) {
    if (ex_is_infinite(low) || ex_is_infinite(high))
        return ex_bool(true);
    return or_equal ? ex_less_equal(low, high) : ex_less(low, high);
}

static Expr sum_masses(const Distribution *dist, Expr lo, Expr hi) {
    long width = 0;
    if (!ex_to_long(ex_sub(hi, lo), &width) || width >= MAX_TERMS)
        return NULL;
    Expr y = dist->variables[0].symbol, total = ex_int(0);
    for (long k = 0; k <= width; k++)
        total = ex_add(total, ex_substitute(dist->density, y, ex_add_int(lo, k)));
    return total;
}

static Expr try_family_cdf(const Distribution *dist, Range interval, Range support) {
    const Family *family = dist_get_family(dist);
    if (!family || !family->cdf || !family->sf)
        return NULL;
    Expr lower = interval.is_integer ? ex_add_int(interval.lo, -1) : interval.lo;
    if (interval.lo == support.lo)
        return family_instantiate_at(dist, family->cdf, interval.hi);
    if (interval.hi == support.hi)
        return family_instantiate_at(dist, family->sf, lower);
    return ex_sub(family_instantiate_at(dist, family->sf, lower),
                  family_instantiate_at(dist, family->sf, interval.hi));
}

static Expr try_finite_sum(const Distribution *dist, Range interval, Range support) {
    Expr inside = interval.is_integer ? sum_masses(dist, interval.lo, interval.hi) : NULL;
    if (inside || !interval.is_integer || interval.hi != support.hi)
        return inside;
    Expr outside = sum_masses(dist, support.lo, ex_add_int(interval.lo, -1));
    return outside ? ex_one_minus(outside) : NULL;
}

Expr compute_interval_probability(const Distribution *dist, Range region, Expr *overlaps) {
    Variable y = dist->variables[0];
    if (y.range.is_integer)
        region = range_intersect(make_integer_range(ex_minus_inf(), ex_inf()), region, NULL);
    *overlaps = ex_and(build_order_condition(region.lo, y.range.hi, y.range.is_integer),
                       build_order_condition(y.range.lo, region.hi, y.range.is_integer));
    const Assumptions *assumptions =
        assumptions_add(assumptions_remove_symbol(dist->assumptions, y.symbol), *overlaps);
    Range interval = intersect_support(dist, region, assumptions);
    if (interval.lo == y.range.lo && interval.hi == y.range.hi)
        return ex_int(1);
    Expr probability = try_finite_sum(dist, interval, y.range);
    if (ex_is_valid(probability))
        return ex_simplify(probability, assumptions);
    probability = try_family_cdf(dist, interval, y.range);
    if (ex_is_valid(probability))
        return refine_expr(probability, assumptions);
    Variable variable = {ex_dummy_symbol("t"), interval};
    Expr body = ex_substitute(dist->density, y.symbol, variable.symbol);
    probability = integrate_symbolically(body, variable, assumptions, NULL, NULL);
    return probability ? probability : build_integral(body, 1, &variable);
}
