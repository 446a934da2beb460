// A Bayes rule that is a quantile or a function of moments, compiled once for all outcomes of the
// statistic on which the posterior depends.
#pragma once

#include "decision/decision.h"

typedef struct CompiledRule CompiledRule;

// Returns the rule that `decision` describes for `posterior`, a function of `statistic`. Returns
// NULL, with no error, if it has another form or its expectations are not proved finite.
CompiledRule *compiled_rule_create(const Distribution *posterior, Expr statistic, const Loss *loss,
                                   const Decision *decision);
// Returns the Bayes action at the outcome `x`; NaN, with no error, if `rule` is NULL or the
// quadrature fails.
double compiled_rule_find_action(CompiledRule *rule, double x);
// Returns the mean of the posterior risk over the outcomes `x`, given the normalised `joint`
// density of `x` and the parameter. Returns NaN, with no error, if the quadrature fails.
double compiled_rule_average_risk(const CompiledRule *rule, Expr joint, Variable x);
