// Samples from a bivariate density: the outer variable from its marginal, and the inner by
// interpolating the quantiles of four nearby slices. A new slice for each sample would be 100 times
// slower.
#include "numeric/quadrature/joint_internal.h"
#include "runtime/heap.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

enum { STENCIL_SIZE = 4 };
static const double SLICE_SPACING = 0.2; // in normal scores of the outer variable
// Cubic interpolation is used if the third difference is below this fraction of the spread. Its
// error is then at most about 0.001 of the spread.
static const double MAX_THIRD_DIFFERENCE = 0.03;

static double compute_third_difference(const double *values) {
    return values[3] - 3 * values[2] + 3 * values[1] - values[0];
}

static double interpolate_cubic(const double *values, double t) {
    double second = values[2] - 2 * values[1] + values[0], third = compute_third_difference(values);
    return values[0] + t * (values[1] - values[0] + (t - 1) / 2 * (second + (t - 2) / 3 * third));
}

static bool is_smooth(const double *values, double spread) {
    return fabs(compute_third_difference(values)) < MAX_THIRD_DIFFERENCE * spread;
}

// Returns the quantile of `density` at `p`, mapped to the real line so that interpolated values
// stay in range. The map is the identity if both bounds are infinite.
static double find_unconstrained_quantile(Density *density, double p) {
    VariableTransform transform = transform_create(density->integrand.lo, density->integrand.hi);
    double x = density_estimate_quantile(density, p);
    return transform_is_unbounded(&transform) ? x : transform_to_w(&transform, x);
}

static const GridSlice *get_grid_slice(IntegrationOrder *order, double index) {
    GridSlice *grid_slice = *point_table_get_slot(&order->grid_slices, index);
    if (grid_slice)
        return grid_slice;
    double p = gsl_cdf_ugaussian_P(index * SLICE_SPACING);
    Density *slice = order_get_slice(order, density_estimate_quantile(order->marginal, p));
    if (!slice || !density_normalize(slice))
        return NULL;
    double spread =
        find_unconstrained_quantile(slice, 0.7) - find_unconstrained_quantile(slice, 0.3);
    GridSlice created = {slice, find_unconstrained_quantile(order->marginal, p), spread};
    return *point_table_get_slot(&order->grid_slices, index) = COPY(&created);
}

// Returns the inner sample at the outer value `x`, or NaN if the quantiles do not vary smoothly, as
// between two modes.
static double interpolate_inner_sample(IntegrationOrder *order, double x, const double *uniforms) {
    double position = gsl_cdf_ugaussian_Pinv(uniforms[0]) / SLICE_SPACING,
           first = floor(position) - 1;
    double outer_values[STENCIL_SIZE], inner_values[STENCIL_SIZE], spread = INFINITY;
    for (int k = 0; k < STENCIL_SIZE; k++) {
        const GridSlice *grid_slice = get_grid_slice(order, first + k);
        if (!grid_slice)
            return NAN;
        outer_values[k] = grid_slice->outer;
        inner_values[k] = find_unconstrained_quantile(grid_slice->slice, uniforms[1]);
        spread = fmin(spread, grid_slice->spread);
    }
    if (!is_smooth(inner_values, spread) ||
        !is_smooth(outer_values, outer_values[3] - outer_values[0]))
        return NAN;
    VariableTransform transform =
        transform_create(program_run(order->lo, &x), program_run(order->hi, &x));
    double w = interpolate_cubic(inner_values, position - first);
    return transform_is_unbounded(&transform) ? w : transform_to_x(&transform, w);
}

bool joint_draw_sample(JointDensity *joint, const double *uniforms, double *point) {
    IntegrationOrder *order = joint_choose_order(joint);
    if (!order)
        return false;
    double x = density_estimate_quantile(order->marginal, uniforms[0]);
    bool has_integer = order->outer.range.is_integer || order->inner.range.is_integer;
    double y = has_integer ? NAN : interpolate_inner_sample(order, x, uniforms);
    Density *slice = isnan(y) ? order_get_slice(order, x) : NULL;
    int outer = order->outer.symbol == joint->variables[1].symbol;
    point[outer] = x;
    point[!outer] = slice ? density_estimate_quantile(slice, uniforms[1]) : y;
    return isfinite(point[0]) && isfinite(point[1]);
}
