// Adds descriptions of distributions to a report.
#pragma once

#include "inference/exact/update.h"
#include "report/report.h"

// Adds `label ~ dist`, as in θ | y ~ Gamma(...), unless the last step shows it, then calls
// describe_propriety.
void describe_distribution(Report *report, const Message *label, const Distribution *dist);

// Adds whether `dist` is proper, the reason, and its JSON fields.
void describe_propriety(Report *report, const Distribution *dist);
// Adds the JSON fields kernel, support, family, proper and condition, each path starting with
// `prefix`.
void add_distribution_fields(Report *report, const char *prefix, const Distribution *dist);
// Adds one line for `dist`, or for each of its factors, conditional on `data`.
void describe_factors(Report *report, const Distribution *dist, const Message *data);
// Adds a summary of the posterior, or nothing if there is no prior. Sets an error and returns false
// if the data are impossible under the prior.
bool describe_update(Report *report, const Model *model);
// Adds the posterior of a normal sample with a conjugate Wishart prior or with a known matrix of
// symbols, with its steps if `shows_steps`. Returns false, and adds nothing, for any other `model`.
bool describe_wishart_posterior(Report *report, const Model *model, bool shows_steps);

// Adds the steps of `update`, given `data`. A finite or mixture prior also gets a table of prior,
// likelihood, product and posterior.
void report_update_steps(Report *report, const BayesUpdate *update, const Message *data);
// Adds a table of each group's shrinkage, or nothing unless the posterior mean is a weighted
// average.
void tabulate_groups(Report *report, const BayesUpdate *update);
