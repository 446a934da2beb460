// The prior of single elements, such as theta[2], of the vectors of a model with a group column.
#pragma once

#include "model/model.h"

// Returns the product of `hyperprior`, which may be NULL, and the priors of the elements that occur
// in `used` and of those on which they depend. Returns NULL if there is no factor, or if an error
// is set because an element does not exist or its prior needs data that have not been observed.
const Distribution *append_element_priors(const Model *model, const Distribution *hyperprior,
                                          Expr used);
