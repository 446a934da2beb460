// The moments of the posteriors after each of the first observations, computed together.
#pragma once

#include "model/model.h"
#include "numeric/quadrature/prefix_moments.h"

// Beyond this many rows, a posterior of its own is faster, because it bounds rows in blocks.
enum { MAX_SEQUENCE_ROWS = 50 };

// Fills in those of the `count` `moments` that shared quadrature can give, in the order of the
// variables of `posterior`, the posterior of `model`. The caller sets each `row_count`, and must
// have found the moments finite for some smaller count.
void compute_posterior_sequence(const Model *model, const Distribution *posterior, int count,
                                PrefixMoments *moments);
