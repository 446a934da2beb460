// Sliders on the arguments of the priors and on the amount of data, and the posterior that results.
#pragma once

#include "model/model.h"
#include "plot/curves.h"
#include "report/report.h"

typedef struct {
    const Message *label;
    int position, max_position; // positions start at 0
    Expr value;                 // at `position`
} Slider;

typedef struct {
    int count;
    Slider *items;
} SliderList;

// Returns the sliders of `model`. The first `position_count` are at `positions`, clamped to their
// ranges; the others are at the values of `model`.
SliderList list_sliders(const Model *model, int position_count, const int *positions);
// Adds to `report` the plot and the posterior of `model` with the values of `sliders`. The x axis
// covers `*window`, which may be empty, and is stored in it. Sets an error and returns false if the
// values are invalid together, or nothing can be plotted.
bool report_slider_model(Report *report, const Model *model, SliderList sliders, Interval *window);
