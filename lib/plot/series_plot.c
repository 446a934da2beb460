// Chooses a window for several series, and overlays them in one plot.
#include "plot/series.h"
#include "runtime/heap.h"

#include <math.h>

// The maximum extension of the window, as a multiple of its width, to include another series or a
// bound of the support.
static const double SERIES_EXTENSION = 2.5, SUPPORT_EXTENSION = 0.5;
// The margin around point masses, as a fraction of their extent.
static const double POINT_MARGIN = 0.1;
// A window must stay a normal double when it is divided this finely, and be wide enough relative to
// its position for its sample points to be distinct.
static const double MAX_SUBDIVISIONS = 1e6, MIN_RELATIVE_WIDTH = 1e-12;

static Interval get_preferred_window(const PlotSeries *series) {
    Interval points = compute_extent(series->points.x, series->points.count);
    Interval central = series->graph.central_interval;
    if (series->points.count == 0)
        return central;
    if (!interval_is_empty(central))
        return (Interval){fmin(points.lo, central.lo), fmax(points.hi, central.hi)};
    return points.lo < points.hi ? pad_interval(points, POINT_MARGIN)
                                 : (Interval){points.lo - 1, points.hi + 1};
}

Interval choose_plot_window(PlotSeries *const *series, int count, const PlotSeries *primary) {
    Interval window = {0, 0}, support = {0, 0};
    for (int i = 0; i < count; i++) {
        window = interval_compute_hull(window, get_preferred_window(series[i]));
        support = interval_compute_hull(support, series[i]->support);
    }
    bool needs_full_support =
        primary && primary->scale == SCALE_RELATIVE && isfinite(support.hi - support.lo);
    if (interval_is_empty(window) || needs_full_support)
        return interval_make_finite(support);
    Interval primary_window = primary ? get_preferred_window(primary) : window;
    if (!interval_is_empty(primary_window))
        window = intersect_intervals(window, pad_interval(primary_window, SERIES_EXTENSION));
    double extension = SUPPORT_EXTENSION * (window.hi - window.lo);
    return (Interval){window.lo - support.lo < extension ? support.lo : window.lo,
                      support.hi - window.hi < extension ? support.hi : window.hi};
}

typedef struct {
    RealFunction log_function;
    double log_scale;
} ScaledFunction;

static double evaluate_scaled(double x, void *context) {
    const ScaledFunction *scaled = context;
    return exp(evaluate_real(scaled->log_function, x) - scaled->log_scale);
}

// Scales `graph` to unit area over `window` by the midpoint rule, which avoids poles at the bounds.
static PlotFunction normalize_over_window(PlotFunction graph, Interval window) {
    enum { PROBES = 50 };
    double logs[PROBES], max_log = -INFINITY, total = 0, step = (window.hi - window.lo) / PROBES;
    for (int i = 0; i < PROBES; i++) {
        double x = window.lo + (i + 0.5) * step;
        logs[i] = evaluate_real(graph.function, graph.integer ? round(x) : x);
        max_log = isfinite(logs[i]) ? fmax(max_log, logs[i]) : max_log;
    }
    for (int i = 0; i < PROBES; i++)
        total += isfinite(logs[i]) ? exp(logs[i] - max_log) * step : 0;
    ScaledFunction *scaled = NEW(ScaledFunction);
    *scaled = (ScaledFunction){graph.function, total > 0 ? max_log + log(total) : 0};
    graph.function = (RealFunction){evaluate_scaled, scaled};
    return graph;
}

static PlotCurve select_points_in_interval(PlotCurve points, Interval interval) {
    while (points.count > 0 && points.x[0] < interval.lo) {
        points.x++;
        points.y++;
        points.count--;
    }
    while (points.count > 0 && points.x[points.count - 1] > interval.hi)
        points.count--;
    return points;
}

static void add_shading(Plot *plot, const PlotSeries *series, Interval window) {
    const Message *label = series->shaded_label;
    for (int i = 0; i < series->shaded_count; i++) {
        Interval interval = intersect_intervals(series->shaded[i], window);
        if (interval.lo > interval.hi)
            continue;
        PlotCurve area = series->graph.function.evaluate
                             ? sample_plot_function(series->graph, interval, NULL)
                             : select_points_in_interval(series->points, interval);
        if (area.count == 0)
            continue;
        area.label = label;
        area.kind = CURVE_AREA;
        plot_add_curve(plot, area);
        label = NULL;
    }
}

static bool add_series_curves(Plot *plot, const PlotSeries *series, Interval window) {
    PlotFunction graph = series->graph;
    bool has_line = graph.function.evaluate;
    if (has_line) {
        if (series->scale == SCALE_RELATIVE)
            graph = normalize_over_window(graph, window);
        PlotCurve curve = sample_plot_function(graph, window, series->label);
        bool has_points = false;
        for (int i = 0; i < curve.count; i++)
            has_points |= isfinite(curve.y[i]) != 0;
        if (!has_points)
            return set_undefined_error("There is nothing to draw of %p between %g and %g.",
                                       series->label, window.lo, window.hi);
        plot_add_curve(plot, curve);
        add_shading(plot, series, window);
    }
    if (series->points.count > 0) {
        PlotCurve points = series->points;
        points.label =
            has_line ? format_message("%p: probability at a point", series->label) : series->label;
        plot_add_curve(plot, points);
        PlotCurve *last = &plot->curves[plot->curve_count - 1];
        if (has_line)
            last->style_index = last[-1].style_index;
        else
            add_shading(plot, series, window);
    }
    return true;
}

static const Message *choose_y_label(PlotSeries *const *series, int count) {
    int density_count = 0, mass_count = 0;
    for (int i = 0; i < count; i++) {
        if (series[i]->scale != SCALE_DENSITY || !(series[i]->dist || series[i]->is_sampled))
            continue;
        bool has_line = series[i]->graph.function.evaluate && !series[i]->graph.integer;
        density_count += has_line;
        mass_count += !has_line || series[i]->points.count > 0;
    }
    if (density_count && mass_count)
        return format_message("density or probability");
    if (density_count || mass_count)
        return format_message(density_count ? "density" : "probability");
    return series[0]->scale == SCALE_FORMULA ? NULL : format_message("relative height");
}

Plot *build_series_plot(PlotSeries *const *series, int count, Interval window) {
    double width = window.hi - window.lo;
    if (!isnormal(width / MAX_SUBDIVISIONS) || width < MIN_RELATIVE_WIDTH * fabs(window.hi))
        return set_unable_error("The range from %g to %g is too narrow, or too wide, to draw.",
                                window.lo, window.hi);
    Plot *plot = NEW(Plot);
    ExprList quantities = {0};
    plot->x.integer = true;
    for (int i = 0; i < count; i++) {
        if (!add_series_curves(plot, series[i], window))
            return NULL;
        exprs_add_unique(&quantities, series[i]->quantity);
        plot->x.integer &= series[i]->graph.integer;
    }
    for (int i = 0; i < quantities.count; i++)
        plot->x.label =
            message_join(plot->x.label, ", ", format_message("$%m$", quantities.items[i]));
    double margin = plot->x.integer ? 0.5 : 0;
    plot->x.lo = window.lo - margin;
    plot->x.hi = window.hi + margin;
    plot->y.label = choose_y_label(series, count);
    return plot;
}
