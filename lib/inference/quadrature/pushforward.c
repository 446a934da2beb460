#include "inference/quadrature/pushforward.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/distribution_cache.h"
#include "distribution/transform.h"
#include "inference/quadrature/measure.h"
#include "runtime/error.h"

static bool is_discrete_variable(const Distribution *dist, int index) {
    return dist->kind == DIST_POINT || dist_is_discrete(dist) ||
           dist->variables[index].range.is_integer;
}

bool is_discrete_quantity(Factorization factorization, Expr quantity) {
    for (int i = 0; i < factorization.count; i++) {
        const Distribution *factor = factorization.factors[i];
        for (int j = 0; j < factor->dimension; j++)
            if (ex_contains(quantity, factor->variables[j].symbol) &&
                !is_discrete_variable(factor, j))
                return false;
    }
    return true;
}

static const Distribution *remove_point_masses(const Distribution *dist, Expr *weight) {
    ComponentList kept = {0};
    Expr total = ex_int(0);
    for (int i = 0; i < dist_count_components(dist); i++)
        if (dist->components[i].dist->kind != DIST_POINT) {
            components_add(&kept, dist->components[i].weight, dist->components[i].dist);
            total = ex_add(total, dist->components[i].weight);
        }
    if (kept.count == dist_count_components(dist))
        return dist;
    *weight = total;
    if (kept.count < 2)
        return kept.count ? kept.items[0].dist : NULL;
    return dist_create_mixture(kept.count, kept.items, dist->assumptions);
}

const Distribution *derive_pushforward(Factorization factorization, Expr quantity, Expr *weight) {
    *weight = ex_int(1);
    ExprList symbols = factorization_get_symbols(factorization);
    if (symbols.count == 0 || symbols.count > 2 ||
        (factorization.count > 1 && factorization_find_symbols(factorization, quantity).count == 1))
        return NULL;
    // The closed form of a sum or a ratio is often a long polynomial subject to cancellation, so
    // prefer quadrature.
    bool has_closed_form =
        factorization.count == 1 && (symbols.count == 1 || factorization.factors[0]->density);
    if (!has_closed_form && factorization_find_unknowns(factorization, quantity).count == 0)
        return NULL;
    const Distribution *dist = remove_point_masses(factorization_to_dist(factorization), weight);
    if (!dist || !dist->kernel)
        return NULL;
    if (symbols.count == 1 && quantity == symbols.items[0])
        return dist;
    const Distribution *pushforward = dist_cache_get(dist, CACHED_IMAGE, quantity);
    if (!pushforward) {
        pushforward = dist_transform(dist, quantity, ex_dummy_symbol("q"), NULL);
        dist_cache_put(dist, CACHED_IMAGE, quantity, pushforward);
    }
    if (!pushforward)
        error_recover_from(ERRORS_NO_RESULT);
    return pushforward;
}

static Expr restrict_to_range(Range range, Expr x, Expr value, const Assumptions *assumptions) {
    range.includes_lo = range.includes_hi = true;
    Expr inside = range_to_condition(range, x);
    Truth truth = decide_condition(inside, assumptions);
    return truth == YES ? value : truth == NO ? ex_int(0) : ex_if(inside, value, ex_int(0));
}

Expr build_density_at(const Distribution *dist, Expr x, const Assumptions *assumptions) {
    if (dist->kind == DIST_POINT)
        return ex_int(0);
    Variable v = dist->variables[0];
    if (dist->kind != DIST_MIXTURE)
        return restrict_to_range(v.range, x, ex_substitute(dist_get_density(dist), v.symbol, x),
                                 assumptions);
    Expr total = ex_int(0);
    for (int i = 0; i < dist->component_count; i++)
        total = ex_add(total, ex_mul(dist->components[i].weight,
                                     build_density_at(dist->components[i].dist, x, assumptions)));
    return total;
}

// Change of variables: returns the density at `x` of `quantity` as a function of `v`, which has
// `density`. Returns NULL if `quantity` cannot be inverted.
static Expr transform_density(Variable v, Expr density, Expr quantity, Expr x,
                              const Assumptions *assumptions) {
    Expr slope, intercept;
    if (match_linear(quantity, v.symbol, assumptions, &slope, &intercept)) {
        Expr inverse = ex_div(ex_sub(x, intercept), slope);
        Expr value = ex_substitute(density, v.symbol, inverse);
        return ex_div(restrict_to_range(v.range, inverse, value, assumptions),
                      refine_expr(ex_call1(FN_ABS, slope), assumptions));
    }
    Expr t = ex_dummy_symbol("t"), total = ex_int(0);
    MonotoneBranch *branches;
    int count = find_inverse_branches(quantity, v, t, assumptions, &branches);
    for (int i = 0; i < count; i++) {
        Expr jacobian = ex_call1(FN_ABS, ex_differentiate(branches[i].inverse, t));
        Expr term = ex_mul(jacobian, ex_substitute(density, v.symbol, branches[i].inverse));
        total = ex_add(total, restrict_to_range(branches[i].image, t, term, assumptions));
    }
    return count ? ex_substitute(total, t, x) : NULL;
}

Density *create_bivariate_pushforward(Factorization factorization, Expr quantity, Variable x) {
    JointDensity *joint = find_joint_density(factorization);
    Measure measure = {0};
    if (!joint || !measure_init(factorization, &measure))
        return NULL;
    const Assumptions *assumptions =
        assumptions_set_range(factorization.assumptions, x.symbol, x.range);
    // A variable in which the quantity is linear needs no branches, so it is tried first.
    for (int attempt = 0; attempt < 4; attempt++) {
        Variable v = measure.variables[1 - attempt % 2], other = measure.variables[attempt % 2];
        Expr slope, intercept;
        if (v.range.is_integer || !ex_contains(quantity, v.symbol) ||
            !ex_is_closed(other.range.lo) || !ex_is_closed(other.range.hi) ||
            match_linear(quantity, v.symbol, assumptions, &slope, &intercept) != (attempt < 2))
            continue;
        Expr kernel = transform_density(v, measure.kernel, quantity, x.symbol, assumptions);
        if (ex_is_valid(kernel))
            return joint_create_pushforward(joint, quantity, build_integral(kernel, 1, &other), x);
    }
    return NULL;
}

Expr derive_conditional_density(Factorization *factorization, Expr quantity, Expr x) {
    for (int i = factorization->count - 1; i >= 0; i--) {
        const Distribution *factor = factorization->factors[i];
        Expr symbol = factor->variables[0].symbol;
        if (factor->dimension > 1 || is_discrete_variable(factor, 0) ||
            !factorization_is_leaf(*factorization, i) || !ex_contains(quantity, symbol))
            continue;
        Expr factor_density = factor->kind == DIST_MIXTURE
                                  ? build_density_at(factor, symbol, factorization->assumptions)
                                  : dist_get_density(factor);
        Expr density = transform_density(factor->variables[0], factor_density, quantity, x,
                                         factorization->assumptions);
        if (ex_is_valid(density)) {
            *factorization = factorization_replace(*factorization, i, NULL);
            return density;
        }
    }
    set_unable_error("Cannot find the density of this quantity.");
    return set_error_hint("Its mean, its quantiles and probabilities about it may still be found.");
}

int find_monotone_direction(Expr quantity, Variable variable, const Assumptions *assumptions) {
    if (quantity == variable.symbol)
        return 1;
    variable.range.is_integer = false;
    assumptions = assumptions_set_range(assumptions, variable.symbol, variable.range);
    ExprList breaks = {0};
    if (!find_break_points(quantity, variable, assumptions, &breaks) || breaks.count > 0)
        return 0;
    Expr slope = ex_differentiate(quantity, variable.symbol);
    if (!ex_is_valid(slope) || ex_is_zero(slope))
        return 0;
    return is_nonnegative(slope, assumptions) ? 1 : is_nonpositive(slope, assumptions) ? -1 : 0;
}
