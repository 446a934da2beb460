// Builds univariate data series, and the plot that overlays them.
#pragma once

#include "model/model.h"
#include "plot/curves.h"

typedef enum {
    SCALE_DENSITY,  // density or probability values
    SCALE_FORMULA,  // the values of an expression
    SCALE_RELATIVE, // known up to a constant factor; `graph` returns logarithms
} SeriesScale;

typedef struct {
    const Message *label;
    Expr quantity; // along the x axis
    SeriesScale scale;
    Interval support;
    PlotFunction graph; // `central_interval` is the preferred window; there is no function if all
                        // mass is in `points`
    PlotCurve points;   // the point masses
    const Distribution *dist; // NULL unless it is a distribution
    bool shows_family;        // the legend may name the family of `dist`
    int shaded_count;
    Interval *shaded;
    const Message *shaded_label;
    bool is_sampled; // the density is estimated from draws, and `dist` is NULL
} PlotSeries;

// Each of these three constructors sets an error when it returns NULL.
// Returns the series for the distribution of `quantity`, labelled as unnormalised if it is
// improper.
PlotSeries *create_dist_series(const Distribution *dist, Expr quantity, const Message *label);
// Returns the series for the likelihood of the model's only `parameter`, scaled to unit area.
PlotSeries *create_likelihood_series(const Model *model, Variable parameter);
// Returns the series for `e` as a function of `variable`.
PlotSeries *create_expr_series(Expr e, Variable variable, const Message *label);

// Returns the marginal distribution of `quantity` if it has a closed form, otherwise `dist`.
const Distribution *try_closed_marginal(const Distribution *dist, Expr quantity);
// Sets an error and returns false if `e` contains a symbol that is not in `variables`, or
// unobserved data.
bool require_no_free_symbols(Expr e, ExprList variables);
// Returns the likelihood of the observed data, which is 0 outside its support. Sets an error and
// returns NULL if there are no data.
Expr build_likelihood_expr(const Model *model);

// Returns whether `series`, which may be NULL, can be shaded. Sets an error if not.
bool require_shadable(const PlotSeries *series);
// Each of these three replaces the shaded region of `series`. It returns false if its Expr argument
// is NULL, and sets an error too if the region is invalid.
// Shades `bounds`, a pair of numbers or a list of pairs. `name` starts the legend and may be NULL.
bool shade_intervals(PlotSeries *series, Expr bounds, const Message *name);
// Shades the highest-density region or the equal-tailed interval with probability `level`.
bool shade_credible_region(PlotSeries *series, bool is_hpd, Expr level);
// Shades the values of `series->quantity` that satisfy `event`, labelled with its probability.
bool shade_event(PlotSeries *series, Expr event);

// Returns a window for all `series`. If `primary` is not NULL, the others extend its window by a
// bounded multiple of its width.
Interval choose_plot_window(PlotSeries *const *series, int count, const PlotSeries *primary);
// Returns a plot of `count` `series` over `window`. Sets an error and returns NULL if `window` is
// degenerate or a series has no points in it.
Plot *build_series_plot(PlotSeries *const *series, int count, Interval window);
