// Evaluates the declarations `likelihood`, `also` and `prior`. The boolean functions set an error
// and return false if the declaration is invalid.
#pragma once

#include "interp/context.h"

// Each evaluates `context->statement`, updates the model in `context` and reports the result.
bool declare_likelihood(Context *context);
bool declare_added_likelihood(Context *context);
// `default_target` is the parameter of a distribution or kernel that has no left side.
bool declare_prior_for(Context *context, Expr default_target);
// Applies the `rule` clause to `targets`, unless the statement selects parameters.
bool declare_rule(Context *context, ExprList targets);
// Declares `y | theta ~ ...` without reporting the priors. `is_added` keeps the existing
// likelihoods, as `also` does.
bool declare_explicit_likelihood(Context *context, bool is_added);
// Adds `likelihood` and its `definitions` to the model in `context`, and reports it.
bool install_likelihood(Context *context, Likelihood likelihood, const Definition *definitions,
                        bool is_added);
// Reports the prior `dist`, and the priors of `old` that it replaced.
void describe_new_prior(Context *context, const Model *old, const Distribution *dist);
// Declares a statement that has ~ or ∝ but no keyword.
bool declare_without_keyword(Context *context);
// Returns the latest declaration that was read as a prior and could describe the data `name`, in
// either case, or any data if `name` is NULL. Returns NULL if there is none.
const AstNode *find_provisional_data(const Context *context, const char *name);
// Returns the declaration of the data `name` that the latest declaration replaced, if neither had a
// keyword and there were no data then. Otherwise returns NULL.
const AstNode *find_replaced_likelihood(const Context *context, const char *name);
// If there is no likelihood and `context->statement` shows an earlier declaration to have described
// data, makes that one the likelihood. Restores a replaced likelihood whose data it observes.
// Returns false only on error.
bool promote_provisional_data(Context *context);

// If the statement has a `family` clause, as in `fisher poisson for theta`, declares and reports
// that likelihood, first removing the priors of its parameters if `replaces_prior`. `selected`
// receives the parameters of any `for` clause. Returns false only on error.
bool apply_shorthand(Context *context, ExprList *selected, bool replaces_prior);
