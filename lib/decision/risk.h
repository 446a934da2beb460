// The frequentist risk and the integrated (Bayes) risk of a decision rule.
#pragma once

#include "decision/decision_rule.h"

// Returns E[g] over the data, given the parameters. Sets an error and returns NULL if it cannot be
// computed.
Expr compute_sampling_mean(const DecisionRule *rule, Expr g);
// Return the expected loss over the data, and over both the data and the prior. Each sets an error
// and returns NULL if it cannot be computed; the second also if the prior is improper.
Expr compute_frequentist_risk(const DecisionRule *rule);
Expr compute_integrated_risk(const DecisionRule *rule);
// Returns the frequentist risk of a rule with a formula as an unevaluated integral or series over
// one statistic with a named family. Returns NULL, with no error, for any other rule.
Expr build_risk_integral(const DecisionRule *rule);
// Returns the frequentist risk of `rule`, which has a formula, by certified quadrature alone. Sets
// an error and returns NULL if that fails.
Expr integrate_frequentist_risk(const DecisionRule *rule);

// Returns the supremum of the frequentist `risk` over the parameters: over the support of a
// discrete prior, and otherwise over their ranges. Returns NULL, with no recoverable error, if it
// is not found or `rule` fixes a parameter.
Expr compute_maximum_risk(const DecisionRule *rule, Expr risk);
// Returns whether `rule` is Bayes under the proper prior and `risk`, its frequentist risk, is
// constant. Such a rule is minimax.
bool is_equalizer_bayes_rule(const DecisionRule *rule, Expr risk);
