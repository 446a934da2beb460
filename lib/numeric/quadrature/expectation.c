// Expectations and probabilities under a univariate density.
#include "algebra/collect.h"
#include "expr/lists.h"
#include "numeric/quadrature/density_internal.h"
#include "numeric/quadrature/step_factor.h"
#include "runtime/heap.h"

#include <math.h>

// Returns whether `e` is a polynomial in `x` between the points at which its conditions change.
static bool is_piecewise_polynomial(Expr e, Expr x) {
    bool is_piecewise = e->kind == EX_ADD || e->kind == EX_MUL || ex_is_call(e, FN_IF) ||
                        ex_is_call(e, FN_ABS) || ex_has_trait(e, TRAIT_EXTREMUM);
    for (int k = ex_is_call(e, FN_IF); is_piecewise && k < e->count; k++)
        is_piecewise = is_piecewise_polynomial(e->args[k], x);
    return is_piecewise || bound_degree(e, x) != NOT_POLYNOMIAL;
}

CompiledQuantity *compile_quantity(Expr e, Expr x, ExprList outer) {
    ExprList inputs = exprs_copy_and_add(outer, x);
    Program *program = x ? program_compile_log(e, inputs.count, inputs.items) : NULL;
    if (!program)
        return NULL;
    // The constants of a polynomial do not indicate narrow peaks, so it is not searched.
    bool is_polynomial = bound_degree(e, x) != NOT_POLYNOMIAL;
    // Nor is a zero of `e` itself a peak, so only its terms are.
    Expr searched = is_polynomial ? x : exprs_to_expr(ex_get_terms(e));
    CompiledQuantity quantity = {program, finder_create(searched, x, outer), outer.count,
                                 .is_polynomial = is_polynomial};
    quantity.is_polynomial |=
        !outer.count && finder_is_exact(quantity.finder) && is_piecewise_polynomial(e, x);
    bool is_periodic = finder_is_periodic(quantity.finder);
    if ((!outer.count || is_periodic) && !(e->flags & CONTAINS_INTEGRAL))
        quantity.factors = factors_compile(e, inputs, is_periodic);
    return COPY(&quantity);
}

typedef struct {
    const CompiledQuantity *quantity;
    double *inputs;
} QuantityContext;

// Evaluates the quantity at `x` to 100 times `accuracy`: it loses relative accuracy near a zero,
// but contributes little there.
static LogValue evaluate_quantity(void *context, double x, double log_offset, double accuracy) {
    const QuantityContext *bound = context;
    bound->inputs[bound->quantity->input_index] = x;
    return program_run_signed_log(bound->quantity->program, bound->inputs, log_offset,
                                  100 * accuracy);
}

typedef struct {
    const LogIntegrand *first, *second;
} IntegrandProduct;

static LogValue evaluate_product(void *context, double x, double log_offset, double accuracy) {
    const IntegrandProduct *product = context;
    LogValue value = evaluate_log_integrand(product->first, x, log_offset, accuracy);
    if (value.log == -INFINITY)
        return value;
    return multiply_log_values(value, evaluate_log_integrand(product->second, x, 0, accuracy));
}

// Returns the kernel of `density` times `weight`. It has interval bounds if both factors do.
static BoundIntegrand multiply_by_weight(const Density *density, WeightFunction weight) {
    BoundIntegrand integrand = density->integrand;
    IntegrandProduct product = {integrand.function, weight.function};
    LogIntegrand function = {evaluate_product, COPY(&product), integrand.function->is_expensive,
                             .is_nested = integrand.function->is_nested};
    if (integrand.function->factors && weight.function->factors)
        function.factors =
            factors_concatenate(weight.function->factors, integrand.function->factors);
    integrand.function = COPY(&function);
    return integrand;
}

// Returns the certificate of `product`, the kernel of `density` times `weight`.
static Certificate certify_product(const Density *density, BoundIntegrand product,
                                   WeightFunction weight) {
    const ModePartition *partition = &density->partition;
    product.critical.kinks =
        points_merge(partition->kinks, weight.breakpoints, product.lo, product.hi);
    product.critical.seeds =
        points_merge(product.critical.seeds, get_mode_positions(partition), product.lo, product.hi);
    return certify_integrand(&(CertificateRequest){
        product.function, product.critical, product.lo, product.hi,
        .log_offset = partition->log_offset, .log_mass_estimate = -INFINITY,
        .tolerance = density->tolerance, .cover = partition->certificate.cover,
        .weight = weight.function->factors});
}

// Returns whether each check point of `certificate` lies in a region of `partition`.
static bool are_points_covered(const Certificate *certificate, const ModePartition *partition) {
    int covered_count = 0;
    for (int k = 0; k < partition->count; k++)
        covered_count += certificate_find_point(certificate, partition->regions[k].hi) -
                         certificate_find_point(certificate, partition->regions[k].lo);
    return covered_count == certificate->count;
}

// Returns the expectation of `weight` under the normalised `density`. `certificate` is replaced by
// that of the product if both have interval bounds.
static LogSum integrate_product(Density *density, WeightFunction weight, Certificate certificate) {
    LogSum sum = log_sum_create(NAN, 1);
    BoundIntegrand product = multiply_by_weight(density, weight);
    if (product.function->factors && !product.integer)
        certificate = certify_product(density, product, weight);
    if (certificate.is_incomplete)
        return sum;
    ModePartition partition = density->partition;
    partition.certificate = certificate;
    weight.base_panels = &density->panels;
    if (!product.integer && are_points_covered(&certificate, &partition))
        sum = panels_integrate(&partition, &weight, density->tolerance, NULL);
    // The product may need modes of its own, and a break at each breakpoint of the weight.
    if (product.integer || (!sum.converged && (weight.breakpoints.count ||
                                               (certificate.count && !certificate.omits_weight &&
                                                sum.log != INFINITY)))) {
        product.critical.breaks =
            points_merge(product.critical.breaks, weight.breakpoints, product.lo, product.hi);
        sum = log_sum_scale(integrate_bound_integrand(&product, density->tolerance),
                            -density->partition.log_offset);
    }
    return log_sum_scale(sum, -density->mass.log);
}

LogSum density_integrate_weight(Density *density, WeightFunction weight) {
    return density_normalize(density)
               ? integrate_product(density, weight, (Certificate){.log_omitted_mass = -INFINITY})
               : density->mass;
}

static Points find_breakpoints(const Density *density, const CompiledQuantity *quantity,
                               double *inputs) {
    enum { HINTS_PER_CELL = 8 };
    Points hints = {0};
    for (int k = 0; finder_uses_hints(quantity->finder) && k < density->cell_count; k++) {
        const Panel *panel = density->cells[k].panel;
        double step = (panel->outer - panel->inner) / HINTS_PER_CELL;
        for (int j = 0; isfinite(panel->outer) && j < HINTS_PER_CELL; j++)
            points_add(&hints, panel_to_x(panel, panel->inner + step * j));
    }
    double lo = density->integrand.lo, hi = density->integrand.hi;
    return finder_find_breakpoints(quantity->finder, inputs, lo, hi, hints);
}

// Returns whether the certificate of the kernel holds for its product with `quantity`, which
// `function` evaluates. A polynomial has no narrow feature, but could amplify the omitted mass.
static bool is_covered_by_kernel(const Density *density, const CompiledQuantity *quantity,
                                 const LogIntegrand *function) {
    const Certificate *certificate = &density->partition.certificate;
    const ModeRegion *region = find_dominant_region(&density->partition);
    if (!quantity->is_polynomial || !region || certificate->log_omitted_mass == -INFINITY)
        return quantity->is_polynomial;
    double log_typical = -INFINITY;
    for (int side = -1; side <= 1; side += 2) {
        double x = transform_to_x(&region->transform, side * region->width);
        log_typical =
            fmax(log_typical, evaluate_log_integrand(function, x, 0, SEARCH_ACCURACY).log);
    }
    double log_omitted = certificate->log_omitted_mass + certificate->log_offset -
                         density->partition.log_offset - density->mass.log;
    return log_omitted + factors_enclose(quantity->factors, certificate->extent).value.hi <
           log_typical + log(ERROR_SAFETY * density->tolerance);
}

LogSum density_integrate_quantity(Density *density, const CompiledQuantity *quantity,
                                  double *inputs) {
    if (!quantity || !density_normalize(density))
        return quantity ? density->mass : log_sum_create(NAN, 1);
    QuantityContext bound = {quantity, inputs};
    LogIntegrand function = {evaluate_quantity, .context = &bound};
    WeightFunction weight = {&function, find_breakpoints(density, quantity, inputs), NULL};
    if (quantity->factors && is_covered_by_kernel(density, quantity, &function)) {
        Certificate certificate = density->partition.certificate;
        certificate.omits_weight = true;
        certificate.log_omitted_mass = -INFINITY;
        LogSum sum = integrate_product(density, weight, certificate);
        if (sum.converged || sum.log == INFINITY || !certificate.count)
            return sum;
    }
    function.factors = factors_bind(quantity->factors, inputs);
    return density_integrate_weight(density, weight);
}

// Returns the expectation of `step`, which is constant between the `points`, and stores the log of
// its largest absolute value in `log_max`.
static LogSum sum_steps(Density *density, const CompiledQuantity *step, double *inputs,
                        Points points, Estimate (*interval_probability)(Density *, double, double),
                        double *log_max) {
    LogSum total = log_sum_create(-INFINITY, 1);
    for (int k = 0; k <= points.count && total.converged; k++) {
        double lo = k ? points.items[k - 1] : density->integrand.lo;
        double hi = k < points.count ? points.items[k] : density->integrand.hi;
        // Evaluate off centre, to avoid an isolated point at which the value changes.
        VariableTransform transform = transform_create(lo, hi);
        inputs[step->input_index] = transform_to_x(&transform, M_1_PI);
        LogValue value = program_run_signed_log(step->program, inputs, 0, density->tolerance);
        if (value.log == -INFINITY)
            continue;
        Estimate part = interval_probability(density, lo, hi);
        *log_max = fmax(*log_max, value.log);
        if (part.value > 0)
            total = log_sum_add(total, log_sum_create(value.log + log(part.value), value.sign));
        total.converged &= part.converged;
    }
    return total;
}

// Returns the expectation of the step function `step`, from the distribution function.
static LogSum integrate_steps(Density *density, const CompiledQuantity *step, double *inputs) {
    if (!density_normalize(density))
        return density->mass;
    Points points = find_breakpoints(density, step, inputs);
    // If the total is not small, its tail intervals need only absolute accuracy.
    double log_max = -INFINITY;
    LogSum approximate =
        sum_steps(density, step, inputs, points, density_estimate_interval_mass, &log_max);
    if (approximate.converged && approximate.log_absolute >= log_max + log(BULK_PROBABILITY))
        return approximate;
    return sum_steps(density, step, inputs, points, density_compute_interval_mass, &log_max);
}

Estimate density_integrate_event(Density *density, const CompiledQuantity *event, double *inputs) {
    // A scan for the bounds of the event could miss some, which a certificate finds.
    if (!event || density->integrand.integer ||
        (event->factors && density->integrand.function->factors && !finder_is_exact(event->finder)))
        return log_sum_to_estimate(density_integrate_quantity(density, event, inputs), 0);
    Estimate probability = log_sum_to_estimate(integrate_steps(density, event, inputs), 0);
    probability.value = probability.value > 1 ? 1 : probability.value;
    return probability;
}

Estimate density_compute_probability(Density *density, Expr event) {
    double input = 0;
    Expr indicator = ex_if(event, ex_int(1), ex_int(0));
    return density_integrate_event(
        density, compile_quantity(indicator, density->symbol, (ExprList){0}), &input);
}

double choose_centring_offset(const double *typical_values) {
    // A quantity that is constant to this relative accuracy would leave only rounding error, which
    // has no interval bounds, so a narrow feature of it could be missed.
    const double min_change = 1e-11;
    double middle = typical_values[1];
    double below = fabs(typical_values[0] - middle), above = fabs(typical_values[2] - middle);
    // `middle` is the value at a node, where a deviation of 0 would be recomputed in high
    // precision.
    return below + above < fabs(middle) / 16 && fmin(below, above) > min_change * fabs(middle)
               ? middle + (below + above) / 64
               : 0;
}

Estimate density_compute_expectation(Density *density, Expr quantity) {
    Program *program = program_compile(quantity, 1, &density->symbol);
    double input = 0, typical_values[3] = {0};
    const ModeRegion *region = !density_normalize(density) || density->integrand.integer
                                   ? NULL
                                   : find_dominant_region(&density->partition);
    for (int k = 0; program && region && k < LENGTH(typical_values); k++) {
        input = transform_to_x(&region->transform, (k - 1) * region->width);
        typical_values[k] = program_run(program, &input);
    }
    double offset = choose_centring_offset(typical_values);
    Expr deviation = ex_sub(quantity, ex_shortest_decimal(offset));
    CompiledQuantity *compiled = compile_quantity(deviation, density->symbol, (ExprList){0});
    // Without bounds on its derivatives, a deviation is never resolved near its zero.
    if (region && offset != 0 && compiled && compiled->factors &&
        (factors_enclose(compiled->factors, (Interval){region->transform.centre, input}).flags &
         LACKS_DERIVATIVES)) {
        offset = 0;
        compiled = compile_quantity(deviation = quantity, density->symbol, (ExprList){0});
    }
    bool has_known_steps =
        compiled && !density->integrand.integer && finder_is_exact(compiled->finder) &&
        !(deviation->flags & CONTAINS_REDUCTION) && is_step_function(deviation, density->symbol);
    LogSum total =
        (has_known_steps ? integrate_steps : density_integrate_quantity)(density, compiled, &input);
    // Report a result within the integration error of 0 as exactly 0.
    if (total.log < total.log_absolute + log(density->tolerance / 4))
        total.log = -INFINITY;
    Estimate expectation = log_sum_to_estimate(total, 0);
    expectation.value += offset;
    return expectation;
}

typedef struct {
    Density *density;
    const CompiledQuantity *quantity;
} ParametricExpectation;

static double evaluate_parametric_expectation(double x, void *context) {
    const ParametricExpectation *expectation = context;
    Estimate estimate = log_sum_to_estimate(
        density_integrate_quantity(expectation->density, expectation->quantity, (double[]){x, 0}),
        0);
    return estimate.converged ? estimate.value : NAN;
}

RealFunction density_approximate_expectation(Density *density, Expr quantity, Expr x) {
    ParametricExpectation expectation = {
        density, compile_quantity(quantity, density->symbol, exprs_create_single(x))};
    return (RealFunction){evaluate_parametric_expectation, COPY(&expectation)};
}

static LogValue evaluate_real_function(void *context, double x, double log_offset,
                                       double accuracy) {
    double value = evaluate_real(*(RealFunction *)context, x);
    return (LogValue){log(fabs(value)) - log_offset, value < 0 ? -1 : 1, accuracy};
}

Estimate density_integrate_function(Density *density, RealFunction quantity, Points breakpoints) {
    const double tolerance = 1e-8; // `quantity` is typically a quadrature of this accuracy
    LogIntegrand function = {evaluate_real_function, .context = &quantity};
    Density *coarse =
        density_create_from_integrand(density->integrand, fmax(density->tolerance, tolerance));
    WeightFunction weight = {&function, .breakpoints = breakpoints};
    return log_sum_to_estimate(density_integrate_weight(coarse, weight), 0);
}
