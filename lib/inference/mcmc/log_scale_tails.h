// The tails of a regression in which both the location and the log of the scale are linear, as in
// Normal(b0 + b1·x, exp(c0 + c1·x)).
#pragma once

#include "inference/mcmc/tail_evidence.h"

// Adds the sites of `factor`, whose location has the `predictor`. Adds nothing unless it is
// observed, has that form, and has enough rows.
void add_log_scale_regression(TailEvidence *evidence, const GraphFactor *factor,
                              const Predictor *predictor);
