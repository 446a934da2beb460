#include "numeric/quadrature/density_family.h"

#include "eval/rearrange.h"
#include "expr/lists.h"
#include "numeric/quadrature/density_internal.h"
#include "runtime/heap.h"

struct DensityFamily {
    const Integrand *integrand;
    const BoundedFactor *factors;
    Interval range;
};

struct QuantityFamily {
    CompiledQuantity *quantity;
    double inputs[2];
};

DensityFamily *density_family_create(Expr kernel, Variable x, Expr index) {
    if (!ex_is_valid(kernel) || has_sampled_factor(kernel) || x.range.is_integer ||
        !ex_is_closed(x.range.lo) || !ex_is_closed(x.range.hi))
        return NULL;
    ExprList outer = exprs_create_single(index), inputs = exprs_copy_and_add(outer, x.symbol);
    // The certificate of a periodic kernel needs more boxes than an inner integral may use.
    if (finder_is_periodic(finder_create(kernel, x.symbol, outer)))
        return NULL;
    DensityFamily family = {integrand_compile(kernel, x.symbol, false, outer),
                            factors_compile(stabilize_kernel(kernel, inputs), inputs, false),
                            range_to_interval(x.range)};
    return family.integrand && family.factors ? COPY(&family) : NULL;
}

Density *density_family_get(const DensityFamily *family, double index) {
    const double *outer = COPY(&index);
    BoundIntegrand bound =
        integrand_bind(family->integrand, outer, family->range.lo, family->range.hi);
    LogIntegrand *function = COPY(bound.function);
    function->factors = factors_bind(family->factors, outer);
    bound.function = function;
    Density *density = density_create_from_integrand(bound, NESTED_TOLERANCE);
    return density_normalize(density) ? density : NULL;
}

QuantityFamily *quantity_family_create(Expr e, Expr x, Expr index, bool is_polynomial) {
    ExprList outer = exprs_create_single(index);
    QuantityFamily *family = NEW(QuantityFamily);
    CompiledQuantity *quantity = family->quantity = compile_quantity(e, x, outer);
    if (!quantity || (e->flags & CONTAINS_INTEGRAL) || finder_is_periodic(quantity->finder))
        return NULL;
    quantity->is_polynomial |= is_polynomial && finder_is_exact(quantity->finder);
    quantity->factors =
        factors_bind(factors_compile(e, exprs_copy_and_add(outer, x), false), family->inputs);
    return quantity->factors ? family : NULL;
}

static LogSum integrate_member(QuantityFamily *family, double index, Density *density) {
    family->inputs[0] = index;
    return density_integrate_quantity(density, family->quantity, family->inputs);
}

double quantity_family_expect(QuantityFamily *family, double index, Density *density) {
    Estimate mean = log_sum_to_estimate(integrate_member(family, index, density), 0);
    return mean.converged ? mean.value : NAN;
}

double quantity_family_expect_log1p(QuantityFamily *family, double index, Density *density) {
    LogSum mean = integrate_member(family, index, density);
    return !mean.converged ? NAN : mean.sign > 0 ? add_logs(0, mean.log) : log1p(-exp(mean.log));
}

static LogValue evaluate_log_density(void *context, double x, double log_offset, double accuracy) {
    double log = evaluate_real(*(RealFunction *)context, x);
    return (LogValue){log - log_offset, 1, fmin(accuracy, NESTED_TOLERANCE / 16)};
}

Estimate integrate_against_density(RealFunction log_density, Variable x, RealFunction quantity) {
    const double tolerance = 1e-8; // that of density_integrate_function, so that nodes are shared
    LogIntegrand function = {evaluate_log_density, &log_density, .is_expensive = true};
    Interval range = range_to_interval(x.range);
    Density *density = density_create_from_integrand(
        (BoundIntegrand){&function, .lo = range.lo, .hi = range.hi, .integer = x.range.is_integer},
        tolerance);
    Estimate log_mass = density_get_log_mass(density);
    return log_mass.converged && fabs(log_mass.value) < tolerance
               ? density_integrate_function(density, quantity, (Points){0})
               : (Estimate){NAN, .converged = false};
}
