// Declares several priors in one modification of a model.
#pragma once

#include "model/model.h"

// Like model_replace_prior for each of the `count` `priors`, which must cover different parameters.
// The model is resolved and checked once, so the cost is that of a single prior.
const Model *model_replace_priors(const Model *model, int count, const Prior *priors);
