#include "distribution/claims.h"

#include "distribution/factorization.h"
#include "expr/lists.h"

Expr build_expectation(const Distribution *dist, Expr g) {
    g = ex_is_condition(g) ? create_indicator(g) : g;
    if (!ex_contains_any(g, dist_get_symbols(dist)))
        return g;
    if (dist->kind == DIST_POINT)
        return ex_substitute(g, dist->variables[0].symbol, dist->point);
    if (dist->kind == DIST_MIXTURE) {
        ExprList terms = {0};
        for (int k = 0; k < dist->component_count; k++)
            exprs_add(&terms, ex_mul(dist->components[k].weight,
                                     build_expectation(dist->components[k].dist, g)));
        return ex_add_list(terms);
    }
    if (dist->kind == DIST_PRODUCT) {
        for (int k = dist->factor_count - 1; k >= 0; k--)
            g = build_expectation(dist->factors[k], g);
        return g;
    }
    Expr total = build_integral(ex_mul(g, dist_get_weight(dist)), dist->dimension, dist->variables);
    return dist->density
               ? total
               : ex_div(total, build_integral(dist->kernel, dist->dimension, dist->variables));
}

void step_claim_mean(Step *step, const Distribution *dist, Expr g, Expr value) {
    if (!step || !dist)
        return;
    Expr condition = dist->propriety.condition;
    step_claim_equal(step, build_expectation(dist, g), value,
                     condition ? assumptions_add(dist->assumptions, condition) : dist->assumptions);
}

void step_claim_maximum(Step *step, Expr f, const Variable *variables, ExprList point,
                        const Assumptions *assumptions) {
    if (!step)
        return;
    Expr maximum = ex_substitute_list(f, get_variable_symbols(point.count, variables), point);
    if (!ex_is_valid(maximum)) { // a pole
        step_claim_equal(
            step,
            ex_substitute_list(ex_powi(f, -1), get_variable_symbols(point.count, variables), point),
            ex_int(0), assumptions);
        return;
    }
    step_claim_equal(step, ex_call2(FN_MAX, f, maximum), maximum,
                     assume_variable_ranges(assumptions, point.count, variables));
}

Expr build_density_value(const Distribution *dist, Expr x) {
    Variable variable = dist->variables[0];
    if (dist->kind == DIST_POINT)
        return create_indicator(ex_equal(x, dist->point));
    if (dist->kind == DIST_MIXTURE) {
        ExprList terms = {0};
        for (int k = 0; k < dist->component_count; k++)
            exprs_add(&terms, ex_mul(dist->components[k].weight,
                                     build_density_value(dist->components[k].dist, x)));
        return ex_add_list(terms);
    }
    Expr inside = range_to_condition(make_closed_range(variable.range.lo, variable.range.hi), x);
    if (variable.range.is_integer)
        inside = ex_and(inside, ex_equal(x, ex_call1(FN_FLOOR, x)));
    return inside == ex_bool(false)
               ? ex_int(0)
               : ex_if(inside, ex_substitute(dist_get_density(dist), variable.symbol, x),
                       ex_int(0));
}

void step_claim_quantile(Step *step, const Distribution *dist, Expr quantity, Expr probability,
                         Expr value) {
    if (!step)
        return;
    // P(quantity < value) ≤ probability ≤ P(quantity ≤ value).
    Expr below = build_expectation(dist, ex_less(quantity, value));
    Expr up_to = build_expectation(dist, ex_less_equal(quantity, value));
    step_claim_equal(step, ex_call2(FN_MAX, below, ex_call2(FN_MIN, probability, up_to)),
                     probability, dist->assumptions);
}
