// Probabilities of regions under a bivariate density. Covers of the mass inside and outside the
// region locate each of its pieces and holes, however small or remote.
#include "expr/traversal.h"
#include "numeric/quadrature/joint_internal.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

// A segment of a slice that is narrower than a cell divided by this may be missed, near a tangent.
enum { CELL_SUBDIVISIONS = 8 };

typedef struct {
    IntegrationOrder *order;
    const CompiledQuantity *indicator;
    const MassCover *covers[2]; // of the region and of its complement
    int boundary_count;
    const CoverCell **boundary; // the cells of both that a discontinuity may cross
} EventRegion;

// Returns the inner values, bounds included, at which the event may change on the slice at `x`.
static Points find_segment_bounds(const EventRegion *region, double x) {
    IntegrationOrder *order = region->order;
    Points hints = {0};
    bool uses_hints = finder_uses_hints(region->indicator->finder);
    for (int k = 0; uses_hints && k < region->boundary_count; k++) {
        const CoverCell *cell = region->boundary[k];
        Interval side = cell->sides[!order->index];
        if (!(cell->sides[order->index].lo <= x && x <= cell->sides[order->index].hi))
            continue;
        points_add(&hints, cell->point[!order->index]);
        for (int j = 0; j <= CELL_SUBDIVISIONS; j++)
            points_add(&hints, side.lo + (side.hi - side.lo) * j / CELL_SUBDIVISIONS);
    }
    double lo = program_run(order->lo, &x), hi = program_run(order->hi, &x), inputs[] = {x, 0};
    Points breakpoints = finder_find_breakpoints(region->indicator->finder, inputs, lo, hi,
                                                 points_restrict(hints, lo, hi));
    Points bounds = {0};
    points_add(&bounds, lo);
    for (int k = 0; k < breakpoints.count; k++)
        points_add(&bounds, breakpoints.items[k]);
    points_add(&bounds, hi);
    return bounds;
}

// Returns the segments of the slice at `x` that are in the region, as pairs of bounds.
static Points find_segments(const EventRegion *region, double x) {
    Points bounds = find_segment_bounds(region, x), segments = {0};
    for (int k = 0; k + 1 < bounds.count; k++) {
        // Test the event off centre, to avoid an isolated point at which it changes.
        VariableTransform transform = transform_create(bounds.items[k], bounds.items[k + 1]);
        double inputs[] = {x, transform_to_x(&transform, M_1_PI)};
        if (program_run(region->indicator->program, inputs) != 0)
            continue;
        if (!segments.count || segments.items[segments.count - 1] != bounds.items[k]) {
            points_add(&segments, bounds.items[k]);
            points_add(&segments, 0);
        }
        segments.items[segments.count - 1] = bounds.items[k + 1];
    }
    return segments;
}

// Returns a number that changes where a segment appears, divides or reaches a bound.
static int classify_slice(const EventRegion *region, double x) {
    Points segments = find_segments(region, x);
    if (!segments.count)
        return 0;
    return 2 * segments.count + 2 * (segments.items[0] == program_run(region->order->lo, &x)) +
           (segments.items[segments.count - 1] == program_run(region->order->hi, &x));
}

// Returns the outer values at which the slices of the region change their form.
static Points find_tangent_points(const EventRegion *region) {
    enum { MAX_BISECTIONS = 44, MAX_CHANGES = 4 };
    int index = region->order->index;
    Points grid = {0}, tangents = {0};
    for (int k = 0; k < region->boundary_count; k++) {
        points_add(&grid, region->boundary[k]->point[index]);
        points_add(&grid, region->boundary[k]->sides[index].lo);
        points_add(&grid, region->boundary[k]->sides[index].hi);
    }
    const BoundIntegrand *outer = &region->order->marginal->integrand;
    grid = points_restrict(grid, outer->lo, outer->hi);
    for (int k = 0, previous = 0; k < grid.count; k++) {
        int form = classify_slice(region, grid.items[k]);
        double lo = grid.items[k - (k > 0)];
        // A boundary may enter and leave the range of the slices between two grid points.
        for (int change = 0; k > 0 && form != previous && change < MAX_CHANGES; change++) {
            double hi = grid.items[k];
            for (int j = 0; j < MAX_BISECTIONS; j++)
                *(classify_slice(region, (lo + hi) / 2) == previous ? &lo : &hi) = (lo + hi) / 2;
            points_add(&tangents, hi);
            lo = hi;
            previous = classify_slice(region, hi);
        }
        previous = form;
    }
    return tangents;
}

static double sum_segments(Density *slice, Points segments,
                           Estimate (*compute_mass)(Density *, double, double)) {
    double total = 0;
    for (int k = 0; k < segments.count; k += 2) {
        Estimate mass = compute_mass(slice, segments.items[k], segments.items[k + 1]);
        total += mass.converged ? mass.value : NAN;
    }
    return total;
}

// Returns the conditional probability of the region at the outer value `x`.
static LogValue evaluate_slice_probability(void *context, double x, double log_offset,
                                           double accuracy) {
    const EventRegion *region = context;
    Points segments = find_segments(region, x);
    Density *slice = segments.count ? order_get_slice(region->order, x) : NULL;
    double total = slice ? sum_segments(slice, segments, density_estimate_interval_mass) : 0;
    if (slice && !(total >= BULK_PROBABILITY))
        total = sum_segments(slice, segments, density_compute_interval_mass);
    return (LogValue){segments.count && !slice ? NAN : log(total) - log_offset, 1, accuracy / 4};
}

static LogValue evaluate_region_mass(void *context, double x, double log_offset, double accuracy) {
    const LogIntegrand *marginal = ((EventRegion *)context)->order->marginal->integrand.function;
    LogValue probability = evaluate_slice_probability(context, x, 0, accuracy);
    return probability.log == -INFINITY
               ? probability
               : multiply_log_values(probability,
                                     evaluate_log_integrand(marginal, x, log_offset, accuracy));
}

// Integrates over the extent of the cover of `region`, with a mode search of its own, so that the
// result has relative accuracy.
static Estimate integrate_small_region(EventRegion *region, Points breakpoints) {
    const MassCover *cover = region->covers[0];
    Density *marginal = region->order->marginal;
    int index = region->order->index;
    LogIntegrand function = {evaluate_region_mass, region, .is_expensive = true};
    BoundIntegrand part = {memoize_log_integrand(&function), .lo = INFINITY, .hi = -INFINITY};
    for (const CoverCell *cell = cover->cells; cell < cover->cells + cover->count; cell++) {
        part.lo = fmin(part.lo, cell->sides[index].lo);
        part.hi = fmax(part.hi, cell->sides[index].hi);
    }
    CriticalPoints known = marginal->integrand.critical;
    part.critical = (CriticalPoints){points_merge(known.breaks, breakpoints, part.lo, part.hi),
                                     points_restrict(known.kinks, part.lo, part.hi),
                                     .seeds = cover_get_peaks(cover, index, part.lo, part.hi)};
    return log_sum_to_estimate(integrate_bound_integrand(&part, JOINT_TOLERANCE),
                               density_get_log_mass(marginal).value);
}

static Estimate integrate_region(EventRegion *region, Expr indicator) {
    for (int side = 0; side < 2; side++)
        for (int k = 0; k < region->covers[side]->count; k++)
            if (isinf(region->covers[side]->cells[k].variation))
                APPEND(region->boundary, region->boundary_count, &region->covers[side]->cells[k]);
    Density *marginal = region->order->marginal;
    double lo = marginal->integrand.lo, hi = marginal->integrand.hi, input = 0;
    const CriticalPointFinder *finder =
        finder_create(indicator, region->order->outer.symbol, (ExprList){0});
    Points breakpoints = points_merge(finder_find_breakpoints(finder, &input, lo, hi, (Points){0}),
                                      find_tangent_points(region), lo, hi);
    LogIntegrand function = {evaluate_slice_probability, .context = region};
    Estimate bulk = log_sum_to_estimate(
        density_integrate_weight(marginal, (WeightFunction){&function, breakpoints, NULL}), 0);
    return bulk.converged && bulk.value >= BULK_PROBABILITY
               ? bulk
               : integrate_small_region(region, breakpoints);
}

Estimate joint_compute_probability(JointDensity *joint, Expr event) {
    Density *marginal = joint_find_sufficient_marginal(joint, event);
    if (marginal)
        return density_compute_probability(marginal, event);
    IntegrationOrder *order = joint_choose_order(joint);
    if (!order)
        return (Estimate){NAN, .converged = false};
    Expr indicator = ex_if(event, ex_int(1), ex_int(0));
    EventRegion region = {order,
                          .indicator = compile_quantity(indicator, order->inner.symbol,
                                                        exprs_create_single(order->outer.symbol))};
    const MassCover *inside = region.covers[0] = joint_create_cover(joint, indicator);
    bool is_covered = inside && inside->is_complete;
    double log_mass = density_get_log_mass(order->marginal).value;
    if (is_covered && (!inside->count || inside->max_log_mass - log_mass < log(DBL_MIN)))
        return (Estimate){0, .converged = true};
    if (is_covered && !order->outer.range.is_integer && !order->inner.range.is_integer)
        region.covers[1] = joint_create_cover(joint, ex_if(event, ex_int(0), ex_int(1)));
    Estimate probability = region.covers[1] && region.indicator && order_compile(order)
                               ? integrate_region(&region, indicator)
                               : integrate_iterated(order, indicator, true);
    // Quadrature that misses the region gives 0, or less than the lower bound from the cover.
    probability.converged &= probability.value > 0 &&
                             !(inside && log(probability.value) < inside->min_log_mass - log_mass);
    probability.value = probability.converged ? fmin(probability.value, 1) : NAN;
    return probability;
}
