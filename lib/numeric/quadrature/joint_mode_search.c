// Builds the marginal for one order of integration. It is expensive to evaluate and has many
// slices, so both get only a narrow mode search. That suffices for a log-concave kernel; otherwise
// the searches are seeded by a cover of the mass or, if the kernel contains an integral and has no
// cover, by full searches along a few axis-parallel lines.
#include "algebra/simplify.h"
#include "expr/lists.h"
#include "expr/traversal.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/quadrature/joint_internal.h"
#include "numeric/quadrature/quadrature.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/shared_stage.h"

#include <math.h>

enum { MAX_REGIONS = 12, MAX_LINES = 4 };

// Returns the mode regions in `varying` with `fixed` set to `fixed_value`; none if that kernel
// cannot be compiled or has more than MAX_REGIONS.
static ModePartition find_modes_on_line(const IntegrationOrder *order, Variable varying,
                                        Variable fixed, double fixed_value) {
    Expr value = ex_real(fixed.range.is_integer ? round(fixed_value) : fixed_value);
    varying.range = range_substitute(varying.range, 1, &fixed.symbol, &value);
    Density *line = density_create(ex_substitute(order->kernel, fixed.symbol, value), varying);
    return line && line->partition.count <= MAX_REGIONS ? line->partition : (ModePartition){0};
}

static double evaluate_line(double x, void *partition) {
    const ModePartition *line = partition;
    return evaluate_log_integrand(line->integrand, x, line->log_offset, SEARCH_ACCURACY).log;
}

// Returns the minimum between each two adjacent regions of `partition` that no break separates.
static Points find_local_minima(ModePartition *partition) {
    Points minima = {0};
    for (int k = 0; k + 1 < partition->count; k++) {
        const ModeRegion *region = &partition->regions[k];
        MinimumSearch search = {region->transform.centre, region[1].transform.centre, NAN, 0};
        if (region->hi < region->transform.hi)
            points_add(&minima, find_minimum((RealFunction){evaluate_line, partition}, search));
    }
    return points_restrict(minima, -INFINITY, INFINITY);
}

// Returns the modes of `partition` merged with `minima`; empty if `minima` is.
static Points merge_extrema(const ModePartition *partition, Points minima) {
    Points maxima = minima.count ? get_mode_positions(partition) : (Points){0};
    return points_merge(minima, maxima, -INFINITY, INFINITY);
}

Density *order_build_marginal(const IntegrationOrder *order, Points minima, Points seeds) {
    Range range = order->inner.range;
    Expr total = ex_int(0);
    for (int k = 0; k <= minima.count; k++) {
        Expr lo = k ? ex_real(minima.items[k - 1]) : range.lo;
        Expr hi = k < minima.count ? ex_real(minima.items[k]) : range.hi;
        total = ex_add(total, (range.is_integer ? ex_series : ex_integral)(
                                  order->kernel, order->inner.symbol, lo, hi));
    }
    return density_create_with_hints(total, order->outer, JOINT_TOLERANCE,
                                     (CriticalPoints){.seeds = seeds});
}

Density *order_build_independent_marginal(const IntegrationOrder *order) {
    Expr outer = order->outer.symbol;
    if (order->kernel->flags & CONTAINS_INTEGRAL || range_depends_on(order->inner.range, outer))
        return NULL;
    ExprList factors = ex_get_split_factors(order->kernel), groups[2] = {{0}, {0}};
    for (int k = 0; k < factors.count; k++) {
        bool is_inner = ex_contains(factors.items[k], order->inner.symbol);
        if (is_inner && ex_contains(factors.items[k], outer))
            return NULL;
        exprs_add(&groups[is_inner], factors.items[k]);
    }
    Estimate log_mass = integrate_numeric_log(ex_mul_list(groups[1]), order->inner);
    if (!log_mass.converged || !isfinite(log_mass.value))
        return NULL;
    Expr kernel =
        ex_mul(ex_mul_list(groups[0]), ex_hold(ex_exp(ex_binary_fraction(log_mass.value))));
    Density *marginal = density_create_with_tolerance(kernel, order->outer, JOINT_TOLERANCE);
    return marginal && density_normalize(marginal) ? marginal : NULL;
}

// Returns the slice with the most modes among those at and beside the mode of `dominant`: modes
// that coincide in one slice may be separate in another.
static ModePartition find_most_multimodal_slice(const IntegrationOrder *order,
                                                const ModeRegion *dominant) {
    const double offset_widths = 3;
    ModePartition slice =
        find_modes_on_line(order, order->inner, order->outer, dominant->transform.centre);
    for (int side = -1; side <= 1 && slice.count && !slice.integrand->is_expensive; side += 2) {
        double x = transform_to_x(&dominant->transform, side * offset_widths * dominant->width);
        ModePartition offset_slice = find_modes_on_line(order, order->inner, order->outer, x);
        slice = offset_slice.count > slice.count ? offset_slice : slice;
    }
    return slice;
}

static void search_along_lines(IntegrationOrder *order) {
    const ModeRegion *dominant =
        order->marginal ? find_dominant_region(&order->marginal->partition) : NULL;
    if (!dominant)
        return;
    ModePartition slice = find_most_multimodal_slice(order, dominant);
    Points minima = find_local_minima(&slice), seeds = {0};
    order->inner_extrema = merge_extrema(&slice, minima);
    // The inner range can be split at constants only if it is continuous and independent of the
    // outer variable.
    if (order->inner.range.is_integer || range_depends_on(order->inner.range, order->outer.symbol))
        minima = (Points){0};
    for (int k = 0; k < slice.count && k < MAX_LINES; k++) {
        double y = slice.regions[k].transform.centre;
        ModePartition line = find_modes_on_line(order, order->outer, order->inner, y);
        seeds = points_merge(seeds, merge_extrema(&line, find_local_minima(&line)), -INFINITY,
                             INFINITY);
    }
    if (minima.count || seeds.count)
        order->marginal = order_build_marginal(order, minima, seeds);
}

static bool is_log_concave(const JointDensity *joint) {
    const Assumptions *assumptions = NULL;
    for (int k = 0; k < 2; k++)
        assumptions = assumptions_set_range(assumptions, joint->variables[k].symbol,
                                            range_to_open(joint->variables[k].range));
    return is_concave_when_reparameterized(build_expanded_log(joint->kernel, assumptions), 2,
                                           joint->variables);
}

const MassCover *joint_create_cover(const JointDensity *joint, Expr weight) {
    // The first mode that was found gives the magnitudes of the variables.
    KnownMode mode = {{NAN, NAN}, -INFINITY};
    IntegrationOrder *order = joint->orders[joint->orders[0] ? 0 : 1];
    const ModeRegion *outer =
        order && order->marginal ? find_dominant_region(&order->marginal->partition) : NULL;
    if (outer && order_compile(order)) {
        double x = mode.point[order->index] = outer->transform.centre;
        BoundIntegrand slice =
            order_bind_slice(order, order->outer.range.is_integer ? round(x) : x);
        ModePartition partition = partition_integrand(&slice, JOINT_TOLERANCE);
        const ModeRegion *inner = find_dominant_region(&partition);
        mode.point[!order->index] = inner ? inner->transform.centre : NAN;
        double log_mass =
            order->marginal->partition.log_offset + order->marginal->partition.log_mass_estimate;
        mode.log_mass = ex_is_one(weight) && isfinite(log_mass) ? log_mass - 1 : -INFINITY;
    }
    return cover_create(joint->kernel, weight, joint->variables, mode);
}

static LogValue evaluate_marginal(void *order, double x, double log_offset, double accuracy) {
    BoundIntegrand slice = order_bind_slice(order, x);
    LogSum total = slice.lo < slice.hi || slice.integer
                       ? integrate_bound_integrand(&slice, accuracy)
                       : log_sum_create(-INFINITY, 1);
    return (LogValue){total.converged || total.log == INFINITY ? total.log - log_offset : NAN,
                      total.sign, accuracy / 16};
}

// Returns whether the quadrature of the marginal of `order` has the mass that its cover proves,
// and has a region at each peak that matters.
static bool includes_all_peaks(const IntegrationOrder *order) {
    // Across 1/`variation` of a cell, the density changes by a factor of at most e.
    const double min_fraction = 0.1;
    Density *marginal = order->marginal;
    const MassCover *cover = order->cover;
    if (!density_normalize(marginal) || density_get_log_mass(marginal).value < cover->min_log_mass)
        return false;
    for (int k = 0; k < cover->count && !order->outer.range.is_integer; k++) {
        const CoverCell *cell = &cover->cells[k];
        Interval side = cell->sides[order->index];
        double x = cell->point[order->index];
        if (!cell->is_peak || isinf(cell->variation))
            continue;
        double lo = x - (x - side.lo) / (1 + cell->variation),
               hi = x + (side.hi - x) / (1 + cell->variation);
        double expected = (hi - lo) * density_compute_pdf(marginal, x).value;
        if (density_estimate_interval_mass(marginal, lo, hi).value <
                min_fraction * expected - JOINT_TOLERANCE &&
            hi - lo < fabs(x))
            return false;
    }
    return true;
}

// Returns the kinks and seeds of `initial` toward which `marginal` keeps rising. With one or two
// observations and a scale that can be 0, the marginal of a location has a pole at each.
static Points find_poles(const Density *initial, const LogIntegrand *marginal) {
    enum { MAX_CANDIDATES = 3 };
    const double distances[] = {1e-3, 1e-5}, min_rise = 0.1; // in spreads, and in log
    const BoundIntegrand *bound = &initial->integrand;
    const ModeRegion *region = find_dominant_region(&initial->partition);
    Points candidates =
               points_merge(bound->critical.kinks, bound->critical.seeds, bound->lo, bound->hi),
           poles = {0};
    for (int k = 0;
         region && !bound->integer && candidates.count <= MAX_CANDIDATES && k < candidates.count;
         k++) {
        double logs[LENGTH(distances)];
        for (int j = 0; j < LENGTH(distances); j++)
            logs[j] = evaluate_log_integrand(
                          marginal, candidates.items[k] + distances[j] * region_get_spread(region),
                          initial->partition.log_offset, SEARCH_ACCURACY)
                          .log;
        if (logs[1] - logs[0] > min_rise)
            points_add(&poles, candidates.items[k]);
    }
    return poles;
}

// Every numerical question about `joint` needs this cover.
static const MassCover *create_kernel_cover(const JointDensity *joint) {
    const Variable *variables = joint->variables;
    Expr parts[] = {joint->kernel, variables[0].range.lo, variables[0].range.hi,
                    variables[1].range.lo, variables[1].range.hi};
    SharedStage stage = budget_begin_shared_stage(ex_list(LENGTH(parts), parts));
    const MassCover *cover = has_error() ? NULL : joint_create_cover(joint, ex_int(1));
    budget_end_shared_stage(stage);
    return cover;
}

void order_search_modes(JointDensity *joint, IntegrationOrder *order) {
    order->is_searched = true;
    Density *initial = order->marginal;
    if (!initial || is_log_concave(joint))
        return;
    // After Ctrl-C, a cover would first scan every row.
    if (is_interrupt_pending()) {
        order->marginal = NULL;
        return;
    }
    const MassCover *cover = joint->cover ? joint->cover : create_kernel_cover(joint);
    joint->cover = budget_consume(0) ? cover : NULL;
    if (order->is_separable) {
        bool is_covered = cover && cover->is_complete;
        order->cover = is_covered ? cover : NULL;
        if (is_covered)
            return;
        order->is_separable = false;
        order->marginal = initial = order_build_marginal(order, (Points){0}, (Points){0});
    }
    if (!cover) {
        search_along_lines(order);
        return;
    }
    order->marginal = NULL;
    if (!cover->is_complete || !order_compile(order))
        return;
    order->cover = cover;
    BoundIntegrand bound = initial->integrand;
    LogIntegrand function = *bound.function;
    function.evaluate = evaluate_marginal;
    function.context = order;
    bound.function = memoize_log_integrand(COPY(&function));
    Points peaks = cover_get_peaks(cover, order->index, bound.lo, bound.hi);
    bound.critical.breaks = points_merge(bound.critical.breaks, find_poles(initial, bound.function),
                                         bound.lo, bound.hi);
    // The first search has scanned the other seeds.
    bound.critical.seeds =
        points_merge(get_mode_positions(&initial->partition), peaks, bound.lo, bound.hi);
    order->marginal = density_create_from_integrand(bound, JOINT_TOLERANCE);
    order->marginal->symbol = initial->symbol;
    order->marginal->kernel = initial->kernel;
    order->marginal = includes_all_peaks(order) ? order->marginal : NULL;
}
