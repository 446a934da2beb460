// Priors derived by a formal rule, such as Jeffreys' rule.
#pragma once

#include "model/information.h"

// Derives the prior that `prior.rule` gives for `parameters` from the likelihoods of `model`. Sets
// an error and returns NULL if the rule does not apply.
const Distribution *derive_rule_prior(const Model *model, Prior prior, ExprList parameters,
                                      Derivation *steps);
// Returns Jeffreys' prior from precomputed `information`. Sets an error and returns NULL if it is
// singular or not finite on the whole range.
const Distribution *derive_jeffreys_prior(const Model *model, ExprList parameters,
                                          FisherInformation information);

// Returns the keyword of `rule`, such as "jeffreys".
const char *get_prior_rule_name(PriorRule rule);

// Returns true if `prior` is derived from the observed values, and so must be rederived after new
// data.
bool is_data_dependent_rule(const Model *model, Prior prior);

// Derives the prior for `prior.rule`. If some of `parameters` are regression coefficients, the
// result covers only those. Sets an error and returns NULL if the rule does not apply.
const Distribution *derive_unit_or_g_prior(const Model *model, Prior prior, int count,
                                           const Variable *parameters, Derivation *steps);
