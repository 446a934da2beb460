// Empirical Bayes: estimates the hyperparameters by maximising the marginal likelihood.
#pragma once

#include "model/model.h"

// Returns `model` with each hyperparameter that has no prior and no given value fixed at its
// estimate; the `estimated` field lists them. Sets an error and returns NULL if there is no such
// hyperparameter, there are no data, or the maximum is not at a valid value.
const Model *estimate_hyperparameters(const Model *model, Derivation *steps);
