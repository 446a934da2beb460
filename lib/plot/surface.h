// A positive function of two variables, and its contour levels.
#pragma once

#include "eval/program.h"
#include "plot/curves.h"

enum { MAX_LEVELS = 4 };

typedef struct {
    const Message *label;
    Expr kernel;
    Variable variables[2];
    bool is_density;     // of a proper distribution, so that a contour encloses a probability
    Interval windows[2]; // contain most of its mass

    Program *log_kernel, *in_support;
    // A narrow diagonal ridge is sampled in sheared coordinates, with y − slope·x in `band`.
    // Otherwise `slope` is 0.
    double slope;
    Interval band;
    int level_count;
    double levels[MAX_LEVELS]; // log values; none if the levels are fractions of the maximum
} PlotSurface;

// Computes the fields from `log_kernel` onwards. If the levels bound credible regions, updates
// `label` and fits `windows` to the largest. Sets an error and returns false if `kernel` has other
// symbols.
bool surface_prepare(PlotSurface *surface);
// Returns the log kernel at (`x`, `offset` + slope·`x`), or NaN outside the ranges of the
// variables.
double surface_evaluate_log(const PlotSurface *surface, double x, double offset);

// Adds the contours of `surface` within the x and y `windows` to `plot`, and sets its axes. Sets an
// error and returns false if there are no contours.
bool plot_add_contours(Plot *plot, const PlotSurface *surface, const Interval *windows);
