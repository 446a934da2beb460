// Upper bounds on the density of a row in one argument of its family, which hold for all values of
// the other arguments.
#pragma once

#include "inference/mcmc/decay.h"

// Where |`size`| ≥ 1, the density of a row is at most a constant times |`size`|^(−power).
typedef struct {
    Expr size;
    const Decay *decays; // the power of each row; NULL if all are 1
} Envelope;

typedef struct {
    int count;
    Envelope *items;
} EnvelopeList;

// Returns the envelopes of `dist`, which is the distribution of the observed `factor` or one of its
// components.
EnvelopeList list_row_envelopes(const GraphFactor *factor, const Distribution *dist);
// Returns the envelopes of the maximum density of x, or of log x if x is positive. The list is
// empty unless the prior `factor` of x is a location family on that scale.
EnvelopeList list_prior_envelopes(const GraphFactor *factor);
