// Derives the fields that follow from a model's declarations. Internal to the files that modify a
// model.
#pragma once

#include "model/model.h"

// Returns a mutable copy of `model` with an empty cache and capacity for one more likelihood and
// one more prior.
Model *model_create_draft(const Model *model);
// Returns a mutable pointer to the likelihood of `draft` at `index`.
Likelihood *get_draft_likelihood(Model *draft, int index);
// Derives the parameters, ranges, constants and assumptions of `draft` and returns it. Sets an
// error and returns NULL if the declarations contradict each other.
const Model *model_resolve_draft(Model *draft);

// Returns the constraints of all the likelihoods and priors.
Constraints model_collect_constraints(const Model *model);
// Returns true if `symbol` is a parameter of any likelihood.
bool parameter_is_in_likelihood(const Model *model, Expr symbol);
// Returns true if a likelihood or the prior of another parameter depends on `symbol`.
bool parameter_is_used(const Model *model, Expr symbol);
