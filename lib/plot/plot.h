// A description of a plot, from which both the terminal and image files are drawn.
#pragma once

#include "runtime/error.h"

typedef enum {
    CURVE_LINE,  // joins the points; one that is NaN leaves a gap
    CURVE_STEMS, // a stem from 0 to each point
    CURVE_AREA,  // shades between 0 and the line
} CurveKind;

typedef struct {
    CurveKind kind;
    const Message *label; // for the legend; may be NULL
    int count;
    const double *x, *y; // garbage-collected; y may be infinite
    double y_min, y_max; // if y_min < y_max, limits on the y axis that exclude a pole
    int style_index;     // selects the line style and colour; set by plot_add_curve
    bool is_jagged;      // like a trace, so that a dash pattern or dense markers would hide it
} PlotCurve;

typedef struct {
    const Message *label;
    double lo, hi;
    bool integer; // ticks only at integers
} Axis;

typedef struct Plot {
    const Message *title; // may be NULL
    Axis x, y;
    int curve_count;
    PlotCurve *curves;
} Plot;

// The number of distinct line styles.
enum { CURVE_STYLE_COUNT = 6 };

// Appends `curve`. An area reuses the previous curve's style; any other curve takes the next style.
// Usage: NEW(Plot), plot_add_curve, plot_fit_axes, report_add_plot.
void plot_add_curve(Plot *plot, PlotCurve curve);
// Sets the bounds of each axis with lo == hi so that every curve is visible.
void plot_fit_axes(Plot *plot);

typedef struct {
    int count;
    double *values;
    const char **labels; // in ASCII
} Ticks;

// Returns round values within `axis`: at least two where possible, and otherwise at most
// `max_count`.
Ticks compute_ticks(Axis axis, int max_count);
// Maps `value` linearly so that axis.lo is 0 and axis.hi is 1, clamped to [−3, 4].
double normalize_to_axis(Axis axis, double value);
