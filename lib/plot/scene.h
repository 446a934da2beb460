// The contents of a plot of a model: curves or contours. Each function sets an error when it
// returns false or NULL, and fails if a `series` or `dist` argument is NULL.
#pragma once

#include "plot/series.h"
#include "plot/surface.h"

typedef struct {
    int series_count, surface_count;
    int constant_count; // the number of `series` that are constant formulas
    PlotSeries **series;
    PlotSurface *surfaces;
    const PlotSeries *primary; // the series that determines the window, or NULL
    Interval windows[2];       // the range of each axis; chosen automatically if it is empty
} Scene;

// Add `series`, or the series for the distribution of `quantity` under `dist`, which is not NULL.
bool add_series(Scene *scene, PlotSeries *series);
bool add_dist_series(Scene *scene, const Distribution *dist, Expr quantity, const Message *role);
// Each adds a curve or contours for the `selected` quantities, or for all variables if it is empty.
bool add_dist_to_scene(Scene *scene, const Distribution *dist, ExprList selected, const char *role);
bool add_prior_to_scene(const Model *model, ExprList selected, Scene *scene);
bool add_likelihood_to_scene(const Model *model, ExprList selected, Scene *scene);
bool add_posterior_to_scene(const Model *model, ExprList selected, Scene *scene);
// Adds whichever of the prior, likelihood and posterior exist, for `quantity` if it is not NULL.
bool add_model_to_scene(const Model *model, Expr quantity, Scene *scene);
// Returns the plot of `scene`, which is not empty.
Plot *scene_build_plot(const Scene *scene);
