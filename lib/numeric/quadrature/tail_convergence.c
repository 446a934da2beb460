// Tests numerically whether the integral of a density is finite, by sampling each of its tails.
#include "numeric/quadrature/density_internal.h"

#include <float.h>
#include <math.h>

enum { PROBE_COUNT = 4 };
// In w. An inner integral is slow and inaccurate beyond MAX_EXPENSIVE_DISTANCE.
static const double MIN_PROBE_DISTANCE = 5, MAX_PROBE_DISTANCE = 80, MAX_EXPENSIVE_DISTANCE = 20;
static const double PROBE_ACCURACY = SEARCH_ACCURACY / 100;
static const double PROBE_MARGIN = 1e-12; // relative distance from a bound, resolved to 4 digits

// One tail of `density`, weighted by `quantity` unless that is NULL.
typedef struct {
    const Density *density;
    Program *quantity;
    VariableTransform transform;
    int direction;
    double start; // the w from which the probes are measured
} DensityTail;

static double get_probe_point(DensityTail tail, double w) {
    double x = transform_to_x(&tail.transform, tail.direction * (tail.start + w));
    return tail.density->integrand.integer ? round(x) : x;
}

static double evaluate_log_quantity(DensityTail tail, double x) {
    return tail.quantity ? program_run_log(tail.quantity, &x, 0, PROBE_ACCURACY) : 0;
}

static bool is_quantity_bounded(DensityTail tail, double distance) {
    double inner = evaluate_log_quantity(tail, get_probe_point(tail, distance / 2));
    double outer = evaluate_log_quantity(tail, get_probe_point(tail, distance));
    return outer < INFINITY && outer <= inner + SEARCH_ACCURACY;
}

// Returns whether `tail` has a finite integral, from the log integrand in w at PROBE_COUNT points
// up to `distance`.
static Truth probe_tail(DensityTail tail, double distance) {
    const ModePartition *partition = &tail.density->partition;
    const LogIntegrand *function = tail.density->integrand.function;
    TailSamples samples = {.step = distance / PROBE_COUNT};
    double previous = NAN;
    for (int k = 1; k <= PROBE_COUNT; k++) {
        double x = get_probe_point(tail, k * samples.step);
        LogValue kernel =
            evaluate_log_integrand(function, x, partition->log_offset, PROBE_ACCURACY);
        double value = kernel.log + log(transform_get_jacobian(&tail.transform, x)) +
                       evaluate_log_quantity(tail, x);
        if (value < partition->log_mass_estimate + UNDERFLOW_LOG && !(value > previous))
            return YES;
        // An inner integral can overflow, and rounding errors can give a spurious slope. A shorter
        // range can then show convergence, but not divergence.
        if ((!(value < INFINITY) && function->is_expensive) ||
            kernel.error > MIN_DECISIVE_SLOPE * fmax(1, fabs(kernel.log / UNDERFLOW_LOG)))
            return distance > MIN_PROBE_DISTANCE && probe_tail(tail, distance / 2) == YES ? YES
                                                                                          : UNKNOWN;
        previous = samples.logs[samples.count++] = value;
    }
    return are_exponents_integrable(tail_estimate_exponents(&samples, tail.start + distance));
}

static Truth is_tail_finite(DensityTail tail) {
    // Enlarge the scale, so that the probes extend far from even a narrow mode.
    tail.transform.scale = fmax(tail.transform.scale, fmax(1, fabs(tail.transform.centre)) / 100);
    double limit = transform_get_limit(&tail.transform, tail.direction, PROBE_MARGIN);
    if (tail.quantity && is_quantity_bounded(tail, fmin(limit, MAX_PROBE_DISTANCE)))
        return YES;
    bool is_expensive = tail.density->integrand.function->is_expensive;
    double max_distance = is_expensive ? MAX_EXPENSIVE_DISTANCE : MAX_PROBE_DISTANCE;
    // Where a quantity such as max(x, 0) is still 0, the product only seems to have decayed.
    while (evaluate_log_quantity(tail, get_probe_point(tail, 0)) == -INFINITY &&
           tail.start + MIN_PROBE_DISTANCE < limit)
        tail.start += 1;
    return probe_tail(tail, fmin(limit - tail.start, max_distance));
}

static Truth are_tails_finite(const Density *density, Program *quantity) {
    const ModePartition *partition = &density->partition;
    bool integer = density->integrand.integer;
    Truth result =
        partition->count && !partition->is_undefined && !partition->is_unbounded ? YES : UNKNOWN;
    for (int index = 0; index < partition->count; index++) {
        const ModeRegion *region = &partition->regions[index];
        const VariableTransform *transform = &region->transform;
        // A mode whose width shrank to rounding error during refinement is a pole.
        const double pole_width = 1e3 * DBL_EPSILON;
        if (!integer && region_get_spread(region) < pole_width * fabs(transform->centre))
            result = UNKNOWN;
        for (int direction = -1; direction <= 1; direction += 2) {
            double bound = direction < 0 ? transform->lo : transform->hi;
            if (bound != (direction < 0 ? region->lo : region->hi) || (integer && isfinite(bound)))
                continue;
            // The integrand is still increasing at the limit of double precision.
            bool is_at_limit = transform_get_limit(transform, direction, PROBE_MARGIN / 10) < 3 &&
                               region->width > 0.5;
            VariableTransform used =
                is_at_limit ? transform_create(transform->lo, transform->hi) : *transform;
            Truth tail = is_tail_finite((DensityTail){density, quantity, used, direction, 0});
            if (tail == NO)
                return NO;
            result = tail == UNKNOWN || is_at_limit ? UNKNOWN : result;
        }
    }
    return result;
}

Truth density_is_finite(Density *density, Expr quantity) {
    if (ex_is_one(quantity))
        return are_tails_finite(density, NULL);
    const BoundIntegrand *bound = &density->integrand;
    // If the mass is finite and `quantity` has no poles, only the tails can diverge.
    const CompiledQuantity *compiled = compile_quantity(quantity, density->symbol, (ExprList){0});
    double input = 0;
    if (compiled && density_normalize(density) &&
        !finder_find_points(compiled->finder, &input, bound->lo, bound->hi, (Points){0})
             .breaks.count)
        return are_tails_finite(density, compiled->program);
    Integrand *integrand = integrand_compile(ex_mul(density->kernel, ex_call1(FN_ABS, quantity)),
                                             density->symbol, bound->integer, (ExprList){0});
    if (!integrand)
        return UNKNOWN;
    BoundIntegrand weighted = integrand_bind(integrand, NULL, bound->lo, bound->hi);
    return are_tails_finite(density_create_from_integrand(weighted, SEARCH_ACCURACY), NULL);
}
