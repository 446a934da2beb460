#include "inference/quadrature/measure.h"

#include "distribution/distribution_cache.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

static const Message *format_symbol_list(ExprList symbols) {
    const Message *list = NULL;
    for (int i = 0; i < symbols.count; i++)
        list = message_join(list, i + 1 < symbols.count ? ", " : " and ",
                            format_message("$%m$", symbols.items[i]));
    return list;
}

bool require_no_unknowns(ExprList unknowns) {
    if (unknowns.count == 0)
        return true;
    set_unable_error("No closed form was found, and numerical evaluation requires %s for %p.",
                     unknowns.count == 1 ? "a value" : "values", format_symbol_list(unknowns));
    return set_error_hint("Give data and known constants with observe.");
}

static unsigned long quadrature_use_count;

void record_quadrature_use(void) {
    quadrature_use_count++;
}

unsigned long get_quadrature_use_count(void) {
    return quadrature_use_count;
}

double require_number(double value) {
    if (isnan(value))
        require_converged((Estimate){value, .converged = false});
    return value;
}

Expr require_converged(Estimate estimate) {
    record_quadrature_use();
    if (!estimate.converged && isfinite(estimate.relative_error) &&
        estimate.relative_error > estimate.tolerance)
        return set_unable_error(
            "The numerical integration did not converge to the required accuracy: its estimated "
            "relative error %g exceeds the tolerance %g.",
            estimate.relative_error, estimate.tolerance);
    if (!estimate.converged || isnan(estimate.value))
        return set_unable_error(
            "The numerical integration did not converge to the required accuracy.");
    return ex_real(estimate.value);
}

double get_converged_value(Estimate estimate) {
    return require_converged(estimate) ? estimate.value : NAN;
}

bool measure_init(Factorization factorization, Measure *measure) {
    ExprList symbols = factorization_get_symbols(factorization);
    if (symbols.count > 2) {
        set_unable_error("This requires a numerical integral over %d variables (%p), but "
                         "quadrature supports two at most.",
                         symbols.count, format_symbol_list(symbols));
        return set_error_hint(
            "Use conjugate priors, or fix some parameters, to reduce the number of variables.");
    }
    *measure = (Measure){.first_factor = factorization.factors[0],
                         .kernel = ex_int(1),
                         .assumptions = factorization.assumptions};
    for (int i = 0; i < factorization.count; i++) {
        const Distribution *factor = factorization.factors[i];
        // A conditional factor needs its normalising constant, which depends on the conditioning
        // variable.
        bool conditional = i > 0 && !factorization_is_leaf(factorization, 0);
        if (!factor->kernel)
            return set_unable_error("Cannot integrate numerically over these point masses.");
        measure->kernel =
            ex_mul(measure->kernel, conditional ? dist_get_density(factor) : factor->kernel);
        for (int j = 0; j < factor->dimension; j++)
            measure->variables[measure->dimension++] = factor->variables[j];
    }
    return true;
}

JointDensity *measure_get_joint(const Measure *measure) {
    if (measure->dimension < 2)
        return NULL;
    Range last = measure->variables[1].range;
    Expr parts[] = {measure->kernel, measure->variables[1].symbol, last.lo, last.hi};
    Expr key = ex_list(LENGTH(parts), parts);
    JointDensity *joint = dist_cache_get(measure->first_factor, CACHED_JOINT, key);
    if (!joint) {
        joint = joint_create(measure->kernel, COPY_ARRAY(measure->variables, 2, 0));
        dist_cache_put(measure->first_factor, CACHED_JOINT, key, joint);
    }
    return joint;
}

Density *measure_get_density(const Measure *measure, Expr g) {
    if (measure->dimension == 1)
        return dist_get_numeric_density(measure->first_factor);
    bool has_first = ex_contains(g, measure->variables[0].symbol);
    if (has_first && ex_contains(g, measure->variables[1].symbol))
        return NULL;
    JointDensity *joint = measure_get_joint(measure);
    return joint ? joint_get_marginal(joint, has_first ? 0 : 1) : NULL;
}

Density *find_marginal_density(Factorization factorization, Expr symbol) {
    Measure measure = {0};
    if (!measure_init(factorization, &measure) ||
        !require_no_unknowns(factorization_find_unknowns(factorization, symbol)))
        return NULL;
    return measure_get_density(&measure, symbol);
}

Estimate measure_compute_mean(const Measure *measure, Expr g) {
    Density *density = measure->dimension == 1 ? measure_get_density(measure, g) : NULL;
    if (density)
        return density_compute_expectation(density, g);
    JointDensity *joint = measure_get_joint(measure);
    return joint ? joint_compute_expectation(joint, g) : (Estimate){NAN, .converged = false};
}

JointDensity *find_joint_density(Factorization factorization) {
    Measure measure = {0};
    if (factorization_get_symbols(factorization).count == 2 &&
        measure_init(factorization, &measure))
        return measure_get_joint(&measure);
    error_recover();
    return NULL;
}
