// Derivation steps for the risks of a decision rule. Each function takes risks that are already
// computed. An intermediate result that cannot be computed shortens the derivation.
#pragma once

#include "decision/risk.h"

typedef struct {
    Expr bias, variance;
} BiasAndVariance;

// Returns whether `e` is non-NULL and short enough to display.
bool is_short_formula(Expr e);
// Adds the steps for the frequentist `risk`, which may be NULL. Returns the bias and the variance
// of `rule`, which are NULL unless the loss is squared error.
BiasAndVariance show_frequentist_risk_steps(const DecisionRule *rule, Expr risk, Derivation *steps);
// Add the steps from the frequentist `risk` to its prior mean, and to its supremum. Each adds
// nothing if a risk is NULL.
void show_integrated_risk_steps(const DecisionRule *rule, Expr risk, Expr integrated,
                                Derivation *steps);
void show_maximum_risk_steps(const DecisionRule *rule, Expr risk, Expr maximum, Derivation *steps);
