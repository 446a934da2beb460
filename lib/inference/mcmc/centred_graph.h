// Rewrites a non-centred hierarchy, in which a group effect is scale·z[j] with a standardised z[j],
// in the effects themselves. Its predictors are then linear, which the analysis of the tails and
// the faster samplers need.
#pragma once

#include "model/graph.h"

// Returns `graph` with the same slots, in which each such z has its scale as its `multiplier`.
// Returns NULL if there is none.
const ModelGraph *centre_graph(const ModelGraph *graph);
// Returns `quantity`, which is in the declared variables, in the slots of the `centred` graph.
Expr centre_quantity(const ModelGraph *centred, Expr quantity);
// Returns the slot of the scalar in the `multiplier` of `slot`, and stores its exponent. Returns −1
// if `slot` has no multiplier.
int find_multiplier_slot(const ModelGraph *graph, int slot, double *exponent);
