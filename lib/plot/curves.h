// Interval operations, and sampling of a function over an interval into a plot curve.
#pragma once

#include "numeric/quadrature/density.h"
#include "plot/plot.h"

// A function of one variable, ready to be sampled.
typedef struct {
    RealFunction function; // returns NaN where it is undefined
    bool integer;
    Interval central_interval; // where it varies most, which is sampled densely; may be empty
    int component_count;
    Interval *component_intervals; // the central interval of each mixture component

} PlotFunction;

// Returns true unless `interval.lo` < `interval.hi`.
bool interval_is_empty(Interval interval);
// Returns the smallest interval that contains `a` and `b`.
Interval interval_compute_hull(Interval a, Interval b);
// Returns the intersection of `a` and `b`, which may be empty.
Interval intersect_intervals(Interval a, Interval b);
// Returns the bounds of the `count` `values` that are not NaN; (∞, −∞) if there are none.
Interval compute_extent(const double *values, int count);
// Returns `interval` widened on each side by `fraction` of its width.
Interval pad_interval(Interval interval, double fraction);
// Returns `interval` with each infinite bound replaced by a finite default.
Interval interval_make_finite(Interval interval);

// Returns `value` rounded at the third significant digit of `spread`, keeping at least four
// significant digits.
double round_relative_to_spread(double value, double spread);

// Samples `graph` over `window` as a line, or as stems at the integers. Returns an empty curve if
// the statement is interrupted.
PlotCurve sample_plot_function(PlotFunction graph, Interval window, const Message *label);
