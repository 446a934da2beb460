// The modes and highest-density regions of a density.
#include "algebra/derivative.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/traversal.h"
#include "numeric/chebyshev.h"
#include "numeric/optimize/roots.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/quadrature/density_internal.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { POINTS_PER_CELL = 8, MAX_LISTED_INTEGERS = 2000, MAX_TIES = 50 };

static const double ROUNDING_NOISE = 1e-12; // absolute, in the log of a closed-form kernel

// Sorted points with their log densities. Once the extrema are refined, the density is monotone
// between adjacent points.
typedef struct {
    Density *density;
    int count;
    Mode *points;
    double noise;
} DensitySamples;

static double evaluate_log_pdf(Density *density, double x) {
    double log_pdf = density_compute_log_pdf(density, density->integrand.integer ? round(x) : x);
    return isnan(log_pdf) ? -INFINITY : log_pdf;
}

static void add_point(DensitySamples *samples, double x, double log_pdf) {
    if (!samples->count || x > samples->points[samples->count - 1].x)
        APPEND(samples->points, samples->count, (Mode){x, .log_pdf = log_pdf});
}

// Returns whether `density` is an integral, or a sum over quadrature nodes, of other densities.
static bool is_average_over_parameters(const Density *density) {
    if (!density->kernel)
        return true;
    ExprList averages = ex_find_nodes(density->kernel, ex_is_binder);
    ExprList factors = ex_get_factors(density->kernel);
    for (int k = 0; k < factors.count; k++)
        if (ex_is_call(factors.items[k], FN_SUM))
            exprs_add(&averages, factors.items[k]);
    return ex_contains(exprs_to_expr(averages), density->symbol);
}

// Returns the one-sided limit of the log density at the finite bound beside `cell` on `side` (±1);
// inf at a pole.
static double evaluate_bound_limit(Density *density, const DensityCell *cell, int side) {
    const VariableTransform *transform = &cell->panel->region->transform;
    // An integral is slow so near a bound. If it has decayed already, a pole there is negligible.
    const double max_decayed_log = -12;
    if (density->integrand.function->is_expensive && isfinite(cell->panel->outer) &&
        density->kernel && density->kernel->flags & CONTAINS_INTEGRAL &&
        is_average_over_parameters(density) &&
        evaluate_log_pdf(density, side < 0 ? cell->lo : cell->hi) +
                log(region_get_spread(cell->panel->region)) <
            max_decayed_log)
        return -INFINITY;
    // A log density that increases by `min_growth` over the last two units of w has a pole.
    const double max_w = 60, min_growth = 1e-3;
    double w = fmin(transform_get_limit(transform, side, 16 * DBL_EPSILON), max_w);
    double nearest = evaluate_log_pdf(density, transform_to_x(transform, side * w));
    double before = evaluate_log_pdf(density, transform_to_x(transform, side * fmax(w - 2, 0)));
    return nearest - before > min_growth && nearest > UNDERFLOW_LOG ? INFINITY : nearest;
}

static void sample_point(DensitySamples *samples, double x) {
    double log_pdf = density_compute_log_pdf(samples->density, x);
    if (!isnan(log_pdf))
        add_point(samples, x, log_pdf);
}

// Samples each panel, and the check points, between which the density has no other feature.
static void sample_continuous(DensitySamples *samples) {
    Density *density = samples->density;
    const Certificate *certificate = &density->partition.certificate;
    int next = 0;
    for (int k = 0; k < density->cell_count; k++) {
        const DensityCell *cell = &density->cells[k];
        const Panel *panel = cell->panel;
        const ModeRegion *region = panel->region;
        const VariableTransform *transform = &region->transform;
        if ((k == 0 || cell[-1].panel->region != region) && region->lo == transform->lo &&
            isfinite(transform->lo))
            APPEND(samples->points, samples->count,
                   (Mode){transform->lo, .log_pdf = evaluate_bound_limit(density, cell, -1)});
        // Sample at the panel's Chebyshev nodes, where an expensive integrand is memoised.
        double half_width = (panel->outer - panel->inner) / 2;
        for (int j = 0; isfinite(half_width) && j <= POINTS_PER_CELL; j++) {
            int point =
                (half_width > 0 ? j : POINTS_PER_CELL - j) * CHEBYSHEV_MAX_DEGREE / POINTS_PER_CELL;
            double x = transform_to_x(transform, panel_get_node(panel, point));
            for (; next < certificate->count && certificate->points[next].x < x; next++)
                if (j > 0)
                    sample_point(samples, certificate->points[next].x);
            sample_point(samples, x);
        }
        bool last = k + 1 == density->cell_count || cell[1].panel->region != region;
        if (last && region->hi == transform->hi && isfinite(transform->hi))
            add_point(samples, transform->hi, evaluate_bound_limit(density, cell, 1));
    }
}

// Adds every integer near the mode of a narrow `region`, and increasingly sparse ones away from the
// mode of any region.
static void add_region_integers(const ModeRegion *region, Points *points) {
    const double dense_widths = 8, min_radius = 100, per_unit = 8, units = 5;
    const VariableTransform *transform = &region->transform;
    double radius = dense_widths * region_get_spread(region);
    int dense_radius = 2 * radius < MAX_LISTED_INTEGERS ? (int)fmax(radius, min_radius) : 0;
    for (int k = -dense_radius; k <= dense_radius; k++)
        points_add(points, round(transform->centre) + k);
    for (int k = (int)(-per_unit * units); k <= per_unit * units; k++)
        points_add(points, round(transform_to_x(transform, region->width * sinh(k / per_unit))));
}

static void sample_integers(DensitySamples *samples) {
    Density *density = samples->density;
    double lo = density->integrand.lo, hi = density->integrand.hi;
    Points points = {0};
    for (int k = 0; k < density->partition.count; k++)
        add_region_integers(&density->partition.regions[k], &points);
    for (int k = 0; hi - lo < MAX_LISTED_INTEGERS && k < hi - lo; k++)
        points_add(&points, lo + k);
    points_add(&points, lo);
    points_add(&points, hi);
    points = points_restrict(points, fmax(lo - 1, -MAX_SUMMED_INTEGER),
                             fmin(hi + 1, MAX_SUMMED_INTEGER));
    for (int k = 0; k < points.count; k++) {
        double x = points.items[k], offset = density->partition.log_offset;
        LogValue term =
            evaluate_log_integrand(density->integrand.function, x, offset, SEARCH_ACCURACY);
        add_point(samples, x,
                  term.log > -NEGLIGIBLE_TERM_LOG ? evaluate_log_pdf(density, x) : -INFINITY);
    }
}

typedef struct {
    Density *density;
    double direction, log_offset;
} SignedLogPdf;

static double evaluate_signed_log_pdf(double x, void *context) {
    const SignedLogPdf *pdf = context;
    return pdf->direction * (evaluate_log_pdf(pdf->density, x) - pdf->log_offset);
}

static bool has_term_ratio(const Density *density) {
    return density->kernel && !(density->kernel->flags & (CONTAINS_INTEGRAL | CONTAINS_COLUMN));
}

// Returns a value with the sign of the directed change from term `x` to term `x` + 1. Uses the term
// ratio if there is one, because at a wide mode the logs differ by less than rounding error.
static double compute_forward_difference(double x, void *context) {
    const SignedLogPdf *pdf = context;
    Expr kernel = pdf->density->kernel, k = pdf->density->symbol;
    if (has_term_ratio(pdf->density)) {
        Expr ratio = ex_div(ex_substitute(kernel, k, ex_add(k, ex_int(1))), kernel);
        double increase = ex_evaluate_at(ex_sub(ratio, ex_int(1)), 1, &k, &x);
        if (isfinite(increase))
            return pdf->direction * increase;
    }
    return evaluate_signed_log_pdf(x + 1, context) - evaluate_signed_log_pdf(x, context);
}

typedef struct {
    Expr symbol, formula;
} ExactFunction;

static double evaluate_exactly(double x, void *context) {
    const ExactFunction *function = context;
    return ex_evaluate_at(function->formula, 1, &function->symbol, &x);
}

// Returns the root of the kernel's derivative within `radius` of `x`, or `x` if there is none.
// Where the curvature vanishes too, the values alone give only four digits.
static double refine_flat_extremum(const Density *density, double x, double radius) {
    enum { MAX_ROWS = 1000 }; // more are too slow in high precision
    Expr kernel = density->kernel;
    if (get_max_row_count(kernel) > MAX_ROWS)
        return x;
    ExactFunction slope = {density->symbol,
                           ex_div(ex_differentiate(kernel, density->symbol), kernel)};
    double root = find_root((RealFunction){evaluate_exactly, &slope}, x - radius, x + radius);
    return fabs(root - x) < radius ? root : x;
}

// Returns the minimiser of `pdf`, or 0 or a kink if the value there is as low.
static double find_continuous_extremum(SignedLogPdf *pdf, MinimumSearch search, double noise) {
    const double resolution = 1e-6; // of a smooth extremum: the square root of the rounding error
    RealFunction f = {evaluate_signed_log_pdf, pdf};
    const double flat_fraction = 1e-4; // of the bracket; a quadratic log changes visibly over it
    double x = find_minimum(f, search), span = search.hi - search.lo;
    if (isnan(search.guess) && evaluate_real(f, x + flat_fraction * span) +
                                       evaluate_real(f, x - flat_fraction * span) -
                                       2 * evaluate_real(f, x) <
                                   ROUNDING_NOISE)
        x = refine_flat_extremum(pdf->density, x,
                                 fmin(span / 4, fmin(x - search.lo, search.hi - x)));
    if (fabs(x) < resolution * fmin(-search.lo, search.hi) &&
        evaluate_real(f, 0) <= evaluate_real(f, x) + noise)
        x = 0;
    Points kinks = points_restrict(pdf->density->partition.kinks, search.lo, search.hi);
    for (int k = 0; k < kinks.count; k++)
        x = evaluate_real(f, kinks.items[k]) <= evaluate_real(f, x) ? kinks.items[k] : x;
    return x;
}

// Returns extremum `k` of `samples`, refined between points `first` and `last`. One at a kink or a
// discontinuity is located exactly.
static Mode refine_extremum(const DensitySamples *samples, int k, int first, int last,
                            double direction) {
    Density *density = samples->density;
    Mode extremum = samples->points[k];
    if (first < 0 || last >= samples->count || isinf(extremum.log_pdf))
        return extremum;
    // Next to a pole, the rest of the bracket has negligible mass, so do not refine.
    if (samples->points[first].log_pdf == INFINITY || samples->points[last].log_pdf == INFINITY)
        return extremum;
    double lo = samples->points[first].x, hi = samples->points[last].x;
    SignedLogPdf pdf = {density, -direction, extremum.log_pdf};
    if (extremum.x == samples->points[k - 1].x || extremum.x == samples->points[k + 1].x)
        return extremum;
    bool has_formula = density->kernel && !(density->kernel->flags & CONTAINS_INTEGRAL);
    RootSearch among_integers = {lo, hi, true, .guess = extremum.x};
    double x =
        density->integrand.integer
            ? invert_increasing((RealFunction){compute_forward_difference, &pdf}, 0, among_integers)
            : find_continuous_extremum(
                  &pdf, (MinimumSearch){lo, hi, has_formula ? NAN : extremum.x, 0}, samples->noise);
    // The search can fail at a cusp, so keep the original point if it is better.
    Mode refined = {x, .log_pdf = evaluate_log_pdf(density, x)};
    return direction * (refined.log_pdf - extremum.log_pdf) >= -samples->noise ? refined : extremum;
}

// Returns the endpoints and the extrema of `samples` that exceed its noise. Maxima and minima
// alternate.
static DensitySamples extract_extrema(const DensitySamples *samples) {
    DensitySamples extrema = {samples->density, .noise = samples->noise};
    const Mode *points = samples->points;
    double direction = 0;
    int extreme = 0;
    for (int k = 1; k < samples->count; k++) {
        double change = points[k].log_pdf - points[extreme].log_pdf;
        if (direction * change > 0) {
            extreme = k;
        } else if (fabs(change) > samples->noise) {
            int first = extreme - 1;
            double value = points[extreme].log_pdf;
            while (first > 0 && fabs(points[first].log_pdf - value) <= samples->noise)
                first--;
            bool at_start = first == 0 && fabs(points[0].log_pdf - value) <= samples->noise;
            APPEND(extrema.points, extrema.count,
                   at_start ? points[0] : refine_extremum(samples, extreme, first, k, direction));
            direction = change > 0 ? 1 : -1;
            extreme = k;
        }
    }
    if (extrema.count)
        APPEND(extrema.points, extrema.count, points[samples->count - 1]);
    return extrema;
}

// Returns whether point `end` is a pole with negligible mass up to point `minimum`. Any probability
// of a Gamma shape below 1 gives a predictive density a pole at 0, which would hide the main mode.
static bool is_negligible_pole(const DensitySamples *extrema, int end, int minimum) {
    const double min_mass = 1e-6; // too small to change a printed probability
    const Mode *points = extrema->points;
    if (extrema->count < 3 || points[end].log_pdf != INFINITY)
        return false;
    double a = points[end].x, b = points[minimum].x;
    Estimate mass = density_estimate_interval_mass(extrema->density, fmin(a, b), fmax(a, b));
    return mass.converged && mass.value < min_mass;
}

static DensitySamples find_extrema(Density *density, bool omits_negligible_poles) {
    DensitySamples samples = {
        density, .noise = density->integrand.integer ? ROUNDING_NOISE : 10 * density->tolerance};
    if (density_normalize(density))
        (density->integrand.integer ? sample_integers : sample_continuous)(&samples);
    DensitySamples extrema = samples.count == 1 ? samples : extract_extrema(&samples);
    if (!omits_negligible_poles)
        return extrema;
    extrema.count -= is_negligible_pole(&extrema, extrema.count - 1, extrema.count - 2);
    if (is_negligible_pole(&extrema, 0, 1)) {
        extrema.points++;
        extrema.count--;
    }
    return extrema;
}

static int compare_modes(const void *a, const void *b) {
    const Mode *first = a, *second = b;
    if (first->log_pdf == second->log_pdf)
        return (first->x > second->x) - (first->x < second->x);
    return first->log_pdf < second->log_pdf ? 1 : -1;
}

// Adds the integers tied with mode `index`, as λ − 1 and λ are for a Poisson with integer mean λ.
static void add_ties(Density *density, Modes *modes, int index) {
    Mode mode = modes->items[index];
    const BoundIntegrand *bound = &density->integrand;
    SignedLogPdf pdf = {density, 1, mode.log_pdf};
    double noise = has_term_ratio(density) ? 0 : ROUNDING_NOISE;
    for (int side = -1; side <= 1; side += 2)
        for (int k = 1; k <= MAX_TIES; k++) {
            double x = mode.x + side * k;
            if (x < bound->lo || x > bound->hi ||
                !(fabs(compute_forward_difference(x - (side > 0), &pdf)) <= noise))
                break;
            APPEND(modes->items, modes->count, (Mode){x, .log_pdf = mode.log_pdf});
            modes->items[index].is_plateau |= k == MAX_TIES;
        }
}

// Returns whether the density is constant on one side of `mode`, as a Laplace likelihood is between
// the two middle observations.
static bool is_on_plateau(Density *density, Mode mode) {
    const CriticalPoints *critical = &density->integrand.critical;
    if (density->integrand.integer || !isfinite(mode.log_pdf) ||
        critical->kinks.count + critical->breaks.count == 0)
        return false;
    double step =
        (density_estimate_quantile(density, 0.75) - density_estimate_quantile(density, 0.25)) / 100;
    RealFunction log_pdf = {evaluate_signed_log_pdf, &(SignedLogPdf){density, 1, 0}};
    return is_plateau(log_pdf, mode.x, mode.log_pdf, step, ROUNDING_NOISE);
}

Modes density_find_modes(Density *density) {
    // A pole of a formula is its mode. An average has one if any value of the parameters gives one.
    DensitySamples extrema = find_extrema(density, is_average_over_parameters(density));
    Modes modes = {0};
    for (int k = 0; k < extrema.count; k++)
        if (extrema.count == 1 || extrema.points[k].log_pdf > extrema.points[k ? k - 1 : 1].log_pdf)
            APPEND(modes.items, modes.count, extrema.points[k]);
    for (int k = 0; k < modes.count; k++)
        modes.items[k].is_plateau = is_on_plateau(density, modes.items[k]);
    for (int k = modes.count - 1; k >= 0 && density->integrand.integer; k--)
        add_ties(density, &modes, k);
    if (modes.count)
        qsort(modes.items, (size_t)modes.count, sizeof *modes.items, compare_modes);
    return modes;
}

static double interpolate_signed_log_pdf(double x, void *context) {
    const SignedLogPdf *pdf = context;
    if (pdf->density->integrand.integer)
        return evaluate_signed_log_pdf(x, context);
    double log_pdf = density_interpolate_log_pdf(pdf->density, x);
    return pdf->direction * ((isnan(log_pdf) ? -INFINITY : log_pdf) - pdf->log_offset);
}

// Returns `x`, a root of the interpolated density, corrected by one Newton step on the exact
// density.
static double correct_root(SignedLogPdf *pdf, double x, RootSearch bracket) {
    const double relative_step = 1e-4; // of the central difference; balances its two errors
    double step = relative_step * fmin(x - bracket.lo, bracket.hi - x);
    double fit_error = evaluate_signed_log_pdf(x, pdf) - interpolate_signed_log_pdf(x, pdf);
    if (fit_error == 0)
        return x;
    double shift =
        fit_error * 2 * step /
        (interpolate_signed_log_pdf(x - step, pdf) - interpolate_signed_log_pdf(x + step, pdf));
    return fabs(shift) < 10 * step ? x + shift : x;
}

static bool is_rounding_gap(double lo, double hi) {
    return hi - lo < 4 * BOUND_MARGIN * fabs(hi);
}

// Returns where the log density equals `threshold`, between `below`, where it is lower, and
// `above`.
static double find_crossing(Density *density, double threshold, double below, double above) {
    if (below == above)
        return below;
    bool is_increasing = below < above, integer = density->integrand.integer;
    SignedLogPdf pdf = {density, is_increasing ? 1 : -1, threshold};
    // Move both ends inward: the density is undefined at a pole, and two-valued at a jump.
    double margin =
        integer || is_rounding_gap(fmin(below, above), fmax(below, above)) ? 0 : BOUND_MARGIN;
    above -= integer ? 0 : pdf.direction * fmax(DBL_MIN, margin * fabs(above));
    // A marginal of a joint density has no accurate value so near the end of its support.
    if (margin > 0 && density->partition.certificate.cover && below != 0 &&
        density->integrand.lo < below && below < density->integrand.hi) {
        double inner = below + pdf.direction * margin * fabs(below);
        if (density_interpolate_log_pdf(density, inner) >= threshold)
            return below;
        below = inner;
    }
    RootSearch search = {fmin(below, above), fmax(below, above), integer,
                         .guess = isinf(below) ? above : NAN};
    double x = invert_increasing((RealFunction){interpolate_signed_log_pdf, &pdf},
                                 is_increasing ? 0 : DBL_MIN, search);
    if (integer)
        return !is_increasing && evaluate_log_pdf(density, x) < threshold ? x - 1 : x;
    return density->integrand.function->is_expensive ? correct_root(&pdf, x, search) : x;
}

static Intervals find_superlevel_set(const DensitySamples *extrema, double threshold) {
    Density *density = extrema->density;
    Intervals region = {.converged = true};
    for (int k = 0; k < extrema->count; k++) {
        const Mode *point = &extrema->points[k];
        if (point->log_pdf < threshold)
            continue;
        bool first = k == 0, last = k + 1 == extrema->count;
        if (first || point[-1].log_pdf < threshold) {
            double before = first ? density->integrand.lo : point[-1].x;
            double lo = find_crossing(density, threshold, before, point->x);
            APPEND(region.intervals, region.count, (Interval){lo, NAN});
        }
        if (region.count && (last || point[1].log_pdf < threshold)) {
            double after = last ? density->integrand.hi : point[1].x;
            region.intervals[region.count - 1].hi =
                find_crossing(density, threshold, after, point->x);
        }
    }
    return region;
}

static Estimate compute_total_mass(Density *density, Intervals region) {
    Estimate total = {0, .converged = true};
    for (int k = 0; k < region.count; k++) {
        Interval interval = region.intervals[k];
        Estimate part = density_estimate_interval_mass(
            density, interval.lo - density->integrand.integer, interval.hi);
        total =
            (Estimate){total.value + part.value, .converged = total.converged && part.converged};
    }
    return total;
}

static double compute_superlevel_mass(double negated_threshold, void *context) {
    const DensitySamples *extrema = context;
    return compute_total_mass(extrema->density, find_superlevel_set(extrema, -negated_threshold))
        .value;
}

// Removes the intervals and gaps that arise where two jumps coincide but are rounded differently.
static void remove_rounding_gaps(Intervals *region) {
    int count = 0;
    for (int k = 0; k < region->count; k++) {
        Interval next = region->intervals[k];
        if (count && is_rounding_gap(region->intervals[count - 1].hi, next.lo))
            region->intervals[count - 1].hi = next.hi;
        else if (region->count == 1 || !is_rounding_gap(next.lo, next.hi))
            region->intervals[count++] = next;
    }
    region->count = count;
}

Intervals density_find_hpd(Density *density, double level) {
    DensitySamples extrema = find_extrema(density, true);
    if (!extrema.count)
        return (Intervals){0};
    double guess = -evaluate_log_pdf(density, density_find_quantile(density, 0.5).value);
    // `max_log` is beyond the log of any double. `max_error` allows for the errors of the bounds.
    const double max_log = -10 * UNDERFLOW_LOG, max_error = 1e3 * density->tolerance;
    RootSearch search = {-max_log, max_log, false, guess, 1, .tolerance = density->tolerance / 100};
    bool integer = density->integrand.integer;
    double negated_threshold =
        invert_increasing((RealFunction){compute_superlevel_mass, &extrema},
                          integer ? level * (1 - LEVEL_TOLERANCE) : level, search);
    Intervals region = find_superlevel_set(&extrema, -negated_threshold);
    Estimate mass = compute_total_mass(density, region);
    if (!integer)
        remove_rounding_gaps(&region);
    // On a plateau no threshold gives probability `level`.
    region.converged =
        mass.converged && region.count && (integer || fabs(mass.value - level) < max_error);
    if (!region.converged && mass.converged) {
        double step = 10 * extrema.noise;
        region.is_tied = compute_superlevel_mass(negated_threshold + step, &extrema) -
                             compute_superlevel_mass(negated_threshold - step, &extrema) >
                         max_error;
    }
    return region;
}
