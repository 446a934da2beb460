// Validates data against a model. Each check_ function sets an error when it returns false.
#pragma once

#include "model/observations.h"

// Checks `batch` against the support and the ranges of the covariates and constants.
bool check_batch(const Model *model, const Likelihood *likelihood, const Batch *batch);
// Checks the values of the constants against their ranges, the assumptions and the family
// constraints.
bool check_known_values(const Model *model);
// Checks all the data jointly against the parameter ranges and the priors.
bool check_data_possible(const Model *model);

// Returns the value of `column` at `row`, formatted without rounding.
const Message *format_observed_value(const Column *column, size_t row);
