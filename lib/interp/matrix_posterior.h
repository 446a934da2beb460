// The `posterior` and `conditionals` of a linear model in matrix symbols.
#pragma once

#include "interp/context.h"

// Each runs its statement on `context->state.matrix_model`. Sets an error and returns false if the
// coefficients have no prior, or the result has no formula.
bool show_matrix_posterior(Context *context);
bool show_matrix_conditionals(Context *context);
// Runs `mle` for the coefficients. Sets an error and returns false if they are not determined.
bool show_matrix_estimate(Context *context);
