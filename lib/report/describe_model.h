// Adds descriptions of a model and its parts to a report.
#pragma once

#include "model/observations.h"
#include "report/report.h"

// Adds `likelihood`, as in yᵢ | θ ~ Poisson(mean = θ), θ > 0, with its support, constants and
// covariates.
void describe_likelihood(Report *report, const Model *model, const Likelihood *likelihood);
// Reports the data and priors of `old` that `model` has dropped.
void describe_model_changes(Report *report, const Model *old, const Model *model);
// Returns the label of the prior `dist`, such as μ | v.
const Message *format_prior_label(const Model *model, const Distribution *dist);
// Adds one line for each prior of `model`.
void describe_priors(Report *report, const Model *model);
// Returns the contents of `batch`, as in "y = 3, 1, 4; n = 10".
const Message *format_batch(const Likelihood *likelihood, const Batch *batch);
// Returns the observation at the zero-based `index`, in model_truncate_data's order, formatted as a
// batch.
const Message *format_observation(const Model *model, size_t index);
// Reports the parameters that have no prior, unless `model` has no priors at all.
void describe_missing_priors(Report *report, const Model *model);
// Returns the ranges of `symbols`, as in "a > 0, b > 0", or NULL if all are unrestricted.
const Message *format_symbol_ranges(const Model *model, ExprList symbols);
// Adds the likelihoods, priors, data, known values and assumptions of `model`.
void describe_model(Report *report, const Model *model);
