#include "plot/curves.h"

#include "numeric/optimize/scalar_minimum.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>

enum { WINDOW_POINTS = 241, CENTRAL_POINTS = 121, MAX_STEMS = 120, DEFAULT_SPAN = 5 };

// The fraction of the window on each side of a pole that is excluded from the y range.
static const double POLE_MARGIN = 0.02;
static const double WINDOW_INSET = 1e-9; // as a fraction of its width; invisible in a plot
// A smooth maximum is within this factor of the adjacent samples.
static const double MAX_SMOOTH_RATIO = 1.05;

bool interval_is_empty(Interval interval) {
    return !(interval.lo < interval.hi);
}

Interval interval_compute_hull(Interval a, Interval b) {
    if (interval_is_empty(a) || interval_is_empty(b))
        return interval_is_empty(a) ? b : a;
    return (Interval){fmin(a.lo, b.lo), fmax(a.hi, b.hi)};
}

Interval intersect_intervals(Interval a, Interval b) {
    return (Interval){fmax(a.lo, b.lo), fmin(a.hi, b.hi)};
}

Interval compute_extent(const double *values, int count) {
    Interval extent = {INFINITY, -INFINITY};
    for (int i = 0; i < count; i++)
        extent = (Interval){fmin(extent.lo, values[i]), fmax(extent.hi, values[i])};
    return extent;
}

Interval pad_interval(Interval interval, double fraction) {
    double margin = fraction * (interval.hi - interval.lo);
    return (Interval){interval.lo - margin, interval.hi + margin};
}

Interval interval_make_finite(Interval interval) {
    if (isinf(interval.lo) && isinf(interval.hi))
        return (Interval){-DEFAULT_SPAN, DEFAULT_SPAN};
    if (isinf(interval.hi))
        interval.hi = interval.lo + DEFAULT_SPAN * fmax(1, fabs(interval.lo));
    if (isinf(interval.lo))
        interval.lo = interval.hi - DEFAULT_SPAN * fmax(1, fabs(interval.hi));
    return interval;
}

double round_relative_to_spread(double value, double spread) {
    if (!isnormal(value))
        return value;
    double digits = isnormal(spread) ? 3 + floor(log10(fabs(value))) - floor(log10(spread)) : 4;
    return strtod(string_format("%.*g", (int)fmin(15, fmax(4, digits)), value), NULL);
}

static int add_grid_points(double *x, int count, Interval interval, int point_count) {
    for (int i = 1; i + 1 < point_count; i++)
        x[count++] = interval.lo + (interval.hi - interval.lo) * i / (point_count - 1);
    return count;
}

// Fills `x` and returns the point count. The bounds of `window` are offset inwards, since a density
// may be undefined there.
static int choose_sample_points(double *x, Interval window, PlotFunction graph) {
    double width = window.hi - window.lo;
    int count = add_grid_points(x, 0, window, WINDOW_POINTS);
    for (int k = 0; k <= graph.component_count; k++) {
        Interval central =
            intersect_intervals(window, k < graph.component_count ? graph.component_intervals[k]
                                                                  : graph.central_interval);
        if (!interval_is_empty(central) && central.hi - central.lo < width / 3)
            count = add_grid_points(x, count, central, CENTRAL_POINTS);
    }
    x[count++] = window.lo + WINDOW_INSET * width;
    x[count++] = window.hi - WINDOW_INSET * width;
    gsl_sort(x, 1, (size_t)count);
    return count;
}

// Returns −|f(x)| for the RealFunction f that `context` points to.
static double evaluate_negated_magnitude(double x, void *context) {
    return -fabs(evaluate_real(*(RealFunction *)context, x));
}

// Returns whether |`function`| keeps increasing toward its maximum on (a, b), as it does at a pole;
// at a local maximum it converges.
static bool has_pole_between(RealFunction function, double a, double b) {
    // Two distances from the maximum, as fractions of b − a. Even a log grows by `min_growth`.
    const double far = 3e-4, near = 2e-7, tolerance = 1e-6, min_growth = 1.2;
    double x = find_minimum((RealFunction){evaluate_negated_magnitude, &function},
                            (MinimumSearch){a, b, NAN, tolerance});
    double magnitudes[2] = {NAN, NAN};
    for (int k = 0; k < 4; k++) {
        double probe = x + (k % 2 ? 1 : -1) * (k < 2 ? far : near) * (b - a);
        if (a < probe && probe < b)
            magnitudes[k / 2] = fmax(magnitudes[k / 2], fabs(evaluate_real(function, probe)));
    }
    return isinf(magnitudes[1]) || magnitudes[1] > min_growth * magnitudes[0];
}

static bool is_pole(RealFunction function, const PlotCurve *curve, int i, double median) {
    int before = i > 0 ? i - 1 : i, after = i + 1 < curve->count ? i + 1 : i;
    double magnitude = fabs(curve->y[i]);
    double lower = fmin(fabs(curve->y[before]), fabs(curve->y[after]));
    bool is_smooth =
        magnitude < MAX_SMOOTH_RATIO * lower && !isnan(curve->y[before] + curve->y[after]);
    if (!(magnitude > 2 * median) || fabs(curve->y[before]) > magnitude ||
        fabs(curve->y[after]) > magnitude || is_smooth)
        return false;
    return isinf(magnitude) || has_pole_between(function, curve->x[before], curve->x[after]);
}

static double compute_median_magnitude(const PlotCurve *curve) {
    double *magnitudes = NEW_DOUBLES(curve->count + 1);
    int count = 0;
    for (int i = 0; i < curve->count; i++)
        if (isfinite(curve->y[i]))
            magnitudes[count++] = fabs(curve->y[i]);
    gsl_sort(magnitudes, 1, (size_t)count);
    return magnitudes[count / 2];
}

// Excludes points near poles from the y range of `curve`, and sets `y` to NaN where a pole changes
// sign.
static void clip_poles(RealFunction function, PlotCurve *curve, double *y) {
    double median = compute_median_magnitude(curve);
    double radius = POLE_MARGIN * (curve->x[curve->count - 1] - curve->x[0]);
    bool *is_near = NEW_ARRAY(bool, curve->count), has_pole = false;
    for (int i = 0; i < curve->count; i++) {
        if (is_near[i] || !is_pole(function, curve, i, median))
            continue;
        has_pole = true;
        for (int k = 0; k < curve->count; k++)
            is_near[k] |= fabs(curve->x[k] - curve->x[i]) < radius;
    }
    curve->y_min = INFINITY;
    curve->y_max = -INFINITY;
    for (int i = 0; has_pole && i < curve->count; i++) {
        if (!is_near[i] && isfinite(y[i])) {
            curve->y_min = fmin(curve->y_min, y[i]);
            curve->y_max = fmax(curve->y_max, y[i]);
        } else if (i > 0 && y[i] * y[i - 1] < 0) {
            y[i] = NAN;
        }
    }
}

PlotCurve sample_plot_function(PlotFunction graph, Interval window, const Message *label) {
    int capacity = WINDOW_POINTS + CENTRAL_POINTS * (1 + graph.component_count);
    double *x = NEW_DOUBLES(capacity), *y = NEW_DOUBLES(capacity);
    PlotCurve curve = {.label = label, .x = x, .y = y};
    if (graph.integer && window.hi - window.lo < MAX_STEMS) {
        curve.kind = CURVE_STEMS;
        curve.count = (int)(floor(window.hi) - ceil(window.lo)) + 1;
        for (int i = 0; i < curve.count; i++)
            x[i] = ceil(window.lo) + i;
    } else {
        curve.count = choose_sample_points(x, window, graph);
    }
    for (int i = 0; i < curve.count; i++) {
        if (!budget_poll_interrupt("Plotting", (double)i / curve.count))
            return (PlotCurve){0};
        x[i] = graph.integer ? round(x[i]) : x[i];
        y[i] = evaluate_real(graph.function, x[i]);
    }
    if (!graph.integer)
        clip_poles(graph.function, &curve, y);
    return curve;
}
