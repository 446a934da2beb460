// Puts a plot into words, for a reader who cannot see it.
#pragma once

#include "plot/plot.h"

// Returns the title of `plot`, or if it has none, what is plotted against what.
const Message *describe_plot_subject(const Plot *plot);
// Returns sentences that give the range of each axis, and the position of each curve within them.
const Message *describe_plot_contents(const Plot *plot);
