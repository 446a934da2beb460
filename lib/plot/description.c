#include "plot/description.h"

#include "plot/curves.h"

#include <math.h>

// Rounds `value` to between 0.3% and 3% of the span of `axis`, since curves are only sampled.
static double round_for_axis(Axis axis, double value) {
    double unit = pow(10, round(log10(axis.hi - axis.lo)) - 2);
    double rounded = unit * round(value / unit) + 0.0; // the sum turns −0 into 0
    return isfinite(rounded) ? rounded : value;
}

static const Message *get_axis_name(Axis axis) {
    return axis.label ? axis.label : format_message("values");
}

static const Message *describe_extent(Axis axis, Interval extent) {
    return format_message("%p from about %g to %g", get_axis_name(axis),
                          round_for_axis(axis, fmax(axis.lo, extent.lo)),
                          round_for_axis(axis, fmin(axis.hi, extent.hi)));
}

// Returns whether `curve` never turns back along the x axis, as a contour does.
static bool is_graph_of_function(const PlotCurve *curve) {
    double previous = -INFINITY;
    for (int i = 0; i < curve->count; i++) {
        if (curve->x[i] < previous)
            return false;
        previous = fmax(previous, curve->x[i]);
    }
    return true;
}

// Returns the predicate of a sentence about `curve`, or NULL if it has no points.
static const Message *describe_curve(const Plot *plot, const PlotCurve *curve) {
    Interval x = compute_extent(curve->x, curve->count), y = compute_extent(curve->y, curve->count);
    if (y.lo > y.hi)
        return NULL;
    if (curve->kind == CURVE_AREA)
        return format_message("shaded for %p", describe_extent(plot->x, x));
    if (!is_graph_of_function(curve))
        return format_message("spans %p, and %p", describe_extent(plot->x, x),
                              describe_extent(plot->y, y));
    if (curve->kind == CURVE_LINE && round_for_axis(plot->y, y.lo) == round_for_axis(plot->y, y.hi))
        return format_message("nearly level, at about %g", round_for_axis(plot->y, y.hi));
    int peak = 0;
    while (curve->y[peak] != y.hi)
        peak++;
    return format_message("highest near %p = %g", get_axis_name(plot->x),
                          round_for_axis(plot->x, curve->x[peak]));
}

const Message *describe_plot_subject(const Plot *plot) {
    if (plot->title)
        return plot->title;
    return format_message("Plot of %p against %p", get_axis_name(plot->y), get_axis_name(plot->x));
}

const Message *describe_plot_contents(const Plot *plot) {
    const Message *text = format_message("Horizontal axis: %p. Vertical axis: %p.",
                                         describe_extent(plot->x, (Interval){-INFINITY, INFINITY}),
                                         describe_extent(plot->y, (Interval){-INFINITY, INFINITY}));
    for (const PlotCurve *curve = plot->curves; curve < plot->curves + plot->curve_count; curve++) {
        const Message *predicate = describe_curve(plot, curve);
        if (predicate)
            text = format_message("%p %p: %p.", text,
                                  curve->label ? curve->label : format_message("Curve"), predicate);
    }
    return text;
}
