// Polynomial fits to the log of an expensive integrand near its modes.
#include "numeric/chebyshev.h"
#include "numeric/quadrature/panels.h"
#include "runtime/heap.h"

enum { NODE_COUNT = CHEBYSHEV_MAX_DEGREE + 1 };

// Returns the w at a `coordinate` of the polynomial fit. On an unbounded range that is linear in x,
// because a log-likelihood is nearly quadratic in x.
static double map_from_fit_coordinate(const ModeRegion *region, double coordinate) {
    return transform_is_unbounded(&region->transform) ? asinh(coordinate) : coordinate;
}

// Returns the half-width of the polynomial fit of `region`, in the fit coordinate.
static double get_fit_radius(const ModeRegion *region) {
    return (transform_is_unbounded(&region->transform) ? 16 : 12) * region->width;
}

LogValue evaluate_in_region(const ModePartition *partition, const ModeRegion *region, double w,
                            double x, double accuracy) {
    if (!region->fit || fabs(w) > region->fit_radius)
        return evaluate_log_integrand(partition->integrand, x, partition->log_offset, accuracy);
    double t = (transform_is_unbounded(&region->transform) ? sinh(w) : w) / get_fit_radius(region);
    return (LogValue){chebyshev_evaluate(region->fit_degree, region->fit, t), 1, region->fit_error};
}

static bool fit_matches_check_points(const ModePartition *partition, const ModeRegion *region,
                                     double max_error) {
    const Certificate *certificate = &partition->certificate;
    for (int k = certificate_find_point(certificate,
                                        transform_to_x(&region->transform, -region->fit_radius));
         k < certificate->count; k++) {
        const CheckPoint *point = &certificate->points[k];
        double w = transform_to_w(&region->transform, point->x);
        if (w > region->fit_radius)
            break;
        double fitted = evaluate_in_region(partition, region, w, point->x, max_error).log;
        if (!(fabs(point->value.log + (certificate->log_offset - partition->log_offset) - fitted) <=
              ERROR_SAFETY * (max_error + point->value.error)))
            return false;
    }
    return true;
}

static void interpolate_region(const ModePartition *partition, ModeRegion *region,
                               double tolerance) {
    double radius = get_fit_radius(region), logs[NODE_COUNT], noise = 0;
    double *coefficients = NEW_DOUBLES(NODE_COUNT);
    for (int degree = 8; degree <= CHEBYSHEV_MAX_DEGREE; degree *= 2) {
        int stride = CHEBYSHEV_MAX_DEGREE / degree;
        for (int k = 0; k < NODE_COUNT; k += stride) {
            if (degree > 8 && k % (2 * stride) == 0)
                continue;
            double w = map_from_fit_coordinate(region, radius * chebyshev_get_node(k));
            double x = transform_to_x(&region->transform, w);
            LogValue value = evaluate_in_region(partition, region, w, x, tolerance / 4);
            if (!(value.log > UNDERFLOW_LOG && value.sign > 0))
                return;
            logs[k] = value.log;
            noise = fmax(noise, value.error);
        }
        chebyshev_fit(degree, logs, coefficients);
        ModeRegion fitted = *region;
        fitted.fit = coefficients;
        fitted.fit_degree = degree;
        fitted.fit_radius = map_from_fit_coordinate(region, radius);
        fitted.fit_error = noise;
        double max_error = fmax(tolerance, 2 * noise);
        if (chebyshev_estimate_error(degree, coefficients) <= max_error &&
            fit_matches_check_points(partition, &fitted, max_error)) {
            *region = fitted;
            return;
        }
    }
}

void interpolate_modes(ModePartition *partition, double tolerance) {
    for (int k = 0; k < partition->count; k++) {
        ModeRegion *region = &partition->regions[k];
        double radius = map_from_fit_coordinate(region, get_fit_radius(region));
        double lo = transform_to_x(&region->transform, -radius),
               hi = transform_to_x(&region->transform, radius);
        if (!points_restrict(partition->kinks, lo, hi).count &&
            region->log_mass_estimate - partition->log_offset >
                partition->log_mass_estimate + log(tolerance))
            interpolate_region(partition, region, tolerance);
    }
}
