// Answers a question together with its derivation, for `derive` and `why`.
#pragma once

#include "interp/context.h"

struct Query;

// Reports the steps for each query in the expression `context->statement`, and then its value. Sets
// an error and returns false if it has no value.
bool derive_question(Context *context);
// Reports the steps of the posterior of `model`, with a table if the prior is discrete or a
// mixture. Sets an error and returns false if there is no posterior.
bool report_posterior_steps(Report *report, const Model *model);
// Returns whether `given` has the group parameters of a hierarchy and every other parameter but the
// one in `requested`. The posterior is then a full conditional, given all the groups.
bool is_conditional_on_groups(const Model *model, ExprList requested, ExprList given);
// Reports the full conditional of `symbol`, with its steps. Sets an error and returns false if it
// cannot be derived.
bool report_full_conditional(Report *report, const Model *model, Expr symbol);
// Reports the steps that give `dist`, which query_build_distribution returned for `query`.
void report_query_dist_steps(Context *context, const struct Query *query, const Distribution *dist);
