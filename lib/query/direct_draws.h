// Independent draws of all the unknowns of a graph, from a posterior that Bayes' rule has derived.
#pragma once

#include "inference/mcmc/posterior_sample.h"

// Sets the `direct_source` of `sample`. Sets an error and returns false if the posterior of its
// model cannot be drawn from, or is not of the unknowns of its graph.
bool prepare_direct_draws(PosteriorSample *sample);
