// Detects the coefficients of a regression that its covariates do not identify.
#pragma once

#include "model/model.h"

// Sets an error that names them and their columns, and returns false, if the likelihood of the data
// of `model` is constant along a line of coefficients. The priors play no part.
bool check_coefficients_identified(const Model *model);
