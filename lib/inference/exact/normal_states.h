// A normal linear model that also has discrete parameters, such as a change point or indicators of
// inclusion. It has one block of coefficients for each state, or combination of their values.
#pragma once

#include "inference/exact/normal_block.h"

// Returns the block of `model`, which has data. If it has discrete parameters, its `scale_prior`
// and `loglik` are in those too. Returns NULL if algebra gives it exact answers quickly, or if it
// is not a normal linear model, or is too nearly singular. May set an error.
const NormalBlock *eliminate_normal_block(const Model *model);
// Like append_coefficient_dists, for each state in `posterior` if `block` has states.
const Distribution *append_coefficients_by_state(const NormalBlock *block,
                                                 const Distribution *posterior, Expr used);
