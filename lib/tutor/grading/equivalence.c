#include "tutor/grading/equivalence.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/traversal.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "tutor/grading/probes.h"

static bool is_either_inexact(Expr a, Expr b) {
    return (a->flags | b->flags) & (CONTAINS_REAL | CONTAINS_INTEGRAL);
}

static Truth conjoin_truths(Truth a, Truth b) {
    return a == YES || b == NO ? b : a;
}

Truth are_formulas_equivalent(Expr key, Expr answer, const Assumptions *assumptions) {
    if (!ex_is_valid(key) || !ex_is_valid(answer))
        return UNKNOWN;
    if (key == answer)
        return YES;
    bool is_list = ex_is_call(key, FN_LIST);
    if (is_list || ex_is_call(answer, FN_LIST)) {
        Truth result =
            is_list == ex_is_call(answer, FN_LIST) && key->count == answer->count ? YES : NO;
        for (int k = 0; k < key->count && result != NO; k++)
            result = conjoin_truths(
                result, are_formulas_equivalent(key->args[k], answer->args[k], assumptions));
        return result;
    }
    if (ex_is_infinite(key) || ex_is_infinite(answer) ||
        ex_is_condition(key) != ex_is_condition(answer))
        return NO;
    ProbeClaim claim = {key, answer, .assumptions = assumptions};
    if (is_claim_refuted(claim))
        return NO;
    if (!ex_is_condition(key) && !is_either_inexact(key, answer)) {
        Expr difference = ex_factor(ex_sub(answer, key), assumptions);
        if (ex_is_zero(difference))
            return YES;
        if (is_nonzero(difference, assumptions))
            return NO;
    }
    return test_claim(claim, NULL);
}

Truth are_kernels_equivalent(Expr key, Expr answer, ExprList varying,
                             const Assumptions *assumptions) {
    if (!ex_is_valid(key) || !ex_is_valid(answer))
        return UNKNOWN;
    ProbeClaim claim = {key, answer, varying, assumptions};
    if (ex_is_zero(answer) || is_claim_refuted(claim))
        return NO;
    if (is_either_inexact(key, answer))
        return test_claim(claim, NULL);
    Expr ratio = ex_factor(ex_div(answer, key), assumptions);
    bool is_proportional =
        ex_is_valid(ratio) && !ex_contains_any(ratio, varying) && is_positive(ratio, assumptions);
    // Cancellation is not valid on a branch where both are 0, but they are proportional there too.
    return is_proportional ? YES : test_claim(claim, NULL);
}

Truth are_supports_equivalent(const Distribution *key, const Distribution *answer) {
    Truth result = key->dimension == answer->dimension ? YES : NO;
    for (int k = 0; k < key->dimension && result != NO; k++) {
        Range expected = key->variables[k].range, actual = answer->variables[k].range;
        Truth bounds =
            conjoin_truths(are_formulas_equivalent(expected.lo, actual.lo, key->assumptions),
                           are_formulas_equivalent(expected.hi, actual.hi, key->assumptions));
        result = conjoin_truths(result, expected.is_integer == actual.is_integer ? bounds : NO);
    }
    return result;
}

// Returns `kernel` extended by 0 outside the range of the univariate `dist`.
static Expr extend_by_zero(const Distribution *dist, Expr kernel) {
    return ex_if(range_to_condition(dist->variables[0].range, dist->variables[0].symbol), kernel,
                 ex_int(0));
}

// A univariate distribution as point masses and a density.
typedef struct {
    ComponentList points;
    Expr density;
    bool is_integer; // `density` is a mass function
} Decomposition;

static Decomposition decompose_dist(const Distribution *dist) {
    Decomposition parts = {.density = ex_int(0)};
    int count = dist_count_components(dist);
    for (int k = 0; k < (count ? count : 1); k++) {
        MixtureComponent part = count ? dist->components[k] : (MixtureComponent){ex_int(1), dist};
        parts.is_integer |= part.dist->kernel && part.dist->variables[0].range.is_integer;
        if (part.dist->kind == DIST_POINT)
            components_add(&parts.points, part.weight, part.dist);
        else
            parts.density =
                ex_add(parts.density,
                       ex_mul(part.weight, extend_by_zero(part.dist, dist_get_density(part.dist))));
    }
    return parts;
}

// Returns the probability that `x` equals `location`, or NULL if that cannot be determined.
static Expr compute_mass_at(Decomposition parts, Expr x, Expr location,
                            const Assumptions *assumptions) {
    Expr total = parts.is_integer ? ex_substitute(parts.density, x, location) : ex_int(0);
    for (int k = 0; k < parts.points.count; k++) {
        MixtureComponent point = parts.points.items[k];
        Truth same = are_formulas_equivalent(location, point.dist->point, assumptions);
        if (same == UNKNOWN)
            return NULL;
        total = same == YES ? ex_add(total, point.weight) : total;
    }
    return total;
}

static Truth are_factors_equivalent(const Distribution *key, const Distribution *answer) {
    int count = dist_count_factors(key);
    bool is_same = count && count == dist_count_factors(answer);
    for (int k = 0; k < count && is_same; k++)
        is_same = are_dists_equivalent(key->factors[k], answer->factors[k]) == YES;
    return is_same ? YES : UNKNOWN;
}

// Compares two distributions of which at least one has point masses.
static Truth are_components_equivalent(const Distribution *key, const Distribution *answer) {
    const Distribution *smooth = key->kernel ? key : answer->kernel ? answer : NULL;
    if (key->dimension != answer->dimension || (smooth && !smooth->variables[0].range.is_integer))
        return NO;
    if (key->dimension > 1)
        return are_factors_equivalent(key, answer);
    const Assumptions *assumptions = key->assumptions;
    Decomposition expected = decompose_dist(key), actual = decompose_dist(answer);
    Expr x = key->variables[0].symbol, is_elsewhere = ex_bool(true);
    ExprList locations = {0};
    for (int k = 0; k < expected.points.count; k++)
        exprs_add_unique(&locations, expected.points.items[k].dist->point);
    for (int k = 0; k < actual.points.count; k++)
        exprs_add_unique(&locations, actual.points.items[k].dist->point);
    Truth result = YES;
    for (int k = 0; k < locations.count && result != NO; k++) {
        Expr at = locations.items[k];
        is_elsewhere = ex_and(is_elsewhere, ex_not(ex_equal(x, at)));
        result = conjoin_truths(
            result,
            are_formulas_equivalent(compute_mass_at(expected, x, at, assumptions),
                                    compute_mass_at(actual, x, at, assumptions), assumptions));
    }
    if (result == NO || expected.density == actual.density)
        return result;
    Range range = make_real_range();
    range.is_integer = expected.is_integer || actual.is_integer;
    return conjoin_truths(result,
                          are_formulas_equivalent(ex_if(is_elsewhere, expected.density, ex_int(0)),
                                                  ex_if(is_elsewhere, actual.density, ex_int(0)),
                                                  assumptions_set_range(assumptions, x, range)));
}

Truth are_dist_kernels_equivalent(const Distribution *key, const Distribution *answer) {
    // Compare on the open support: a density's value at an endpoint is irrelevant, and an indicator
    // may exclude it.
    const Assumptions *interior = key->assumptions;
    for (const Variable *x = key->variables; x < key->variables + key->dimension; x++)
        interior = assumptions_set_range(interior, x->symbol,
                                         x->range.is_integer ? x->range : range_to_open(x->range));
    return are_kernels_equivalent(key->kernel, refine_expr(answer->kernel, interior),
                                  dist_get_symbols(key), interior);
}

Truth are_dists_equivalent(const Distribution *key, const Distribution *answer) {
    if (!key->kernel || !answer->kernel)
        return are_components_equivalent(key, answer);
    Truth support = are_supports_equivalent(key, answer);
    if (support != NO)
        return conjoin_truths(support, are_dist_kernels_equivalent(key, answer));
    // A piecewise kernel may be 0 on the part of its range that the other lacks.
    if (key->dimension > 1 || answer->dimension > 1 ||
        key->variables[0].range.is_integer != answer->variables[0].range.is_integer ||
        !ex_contains_trait(ex_list(2, (Expr[]){key->kernel, answer->kernel}), TRAIT_PIECEWISE))
        return NO;
    Range range = make_real_range();
    range.is_integer = key->variables[0].range.is_integer;
    return are_kernels_equivalent(
        extend_by_zero(key, key->kernel), extend_by_zero(answer, answer->kernel),
        dist_get_symbols(key),
        assumptions_set_range(key->assumptions, key->variables[0].symbol, range));
}

const Distribution *build_dist_at_points(Expr kernel, Expr symbol, ExprList points,
                                         const Assumptions *assumptions) {
    MixtureComponent *components = NEW_ARRAY(MixtureComponent, points.count);
    Expr total = ex_int(0);
    for (int k = 0; k < points.count; k++) {
        components[k] = (MixtureComponent){ex_substitute(kernel, symbol, points.items[k]),
                                           dist_create_point(symbol, points.items[k], assumptions)};
        total = ex_add(total, components[k].weight);
    }
    if (!ex_is_valid(total) || is_nonpositive(total, assumptions))
        return set_error("That does not give a weight to each value of $%m$.", symbol);
    return dist_create_mixture(points.count, components, assumptions);
}

const Distribution *convert_to_point_masses(const Distribution *dist) {
    enum { MAX_POINTS = 100 };
    Variable x = dist->variables[0];
    long span = 0;
    if (!dist->kernel || dist->dimension > 1 || !x.range.is_integer ||
        !ex_to_long(ex_sub(x.range.hi, x.range.lo), &span) || span >= MAX_POINTS)
        return dist;
    ExprList points = {0};
    for (long k = 0; k <= span; k++)
        exprs_add(&points, ex_add_int(x.range.lo, k));
    return build_dist_at_points(dist->kernel, x.symbol, points, dist->assumptions);
}
