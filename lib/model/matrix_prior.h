// Recognises a prior that is a power of the determinant of a matrix, as the flat prior and
// Jeffreys' prior of a covariance matrix are.
#pragma once

#include "model/model.h"

// Appends `prior` to the `*count` `*priors`. A formula or a rule for a whole matrix is restricted
// to positive definite ones. If it has a factor that is such a power, that becomes an improper
// inverse Wishart, and the rest a prior of its own. Sets an error and returns false on failure.
bool append_split_prior(const Model *model, Prior prior, Prior **priors, int *count);
