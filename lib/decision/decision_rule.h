// Decision rules, and the derivation of the Bayes rule as a function of the data.
#pragma once

#include "decision/compiled_rule.h"
#include "eval/log_integrand.h"
#include "numeric/surrogate.h"

// The symbolic posterior and the loss, from which the action is computed for each outcome.
typedef struct {
    const Distribution *posterior;
    Loss loss;
    Decision decision;      // for symbolic data
    const Message *given;   // the names of the data; NULL if there are none
    PointTable actions;     // cache, keyed by outcome
    CompiledRule *compiled; // NULL if each outcome needs a decision of its own
    bool is_compilation_tried;
    bool is_interpolated;   // the risk is needed at many values of the parameter
    Surrogate *interpolant; // of the action at a continuous outcome, if `is_interpolated`
} BayesRule;

// A decision rule with a bound loss. `values` are substituted for `symbols`, except that the
// integrated risk takes the expectation over parameters that have priors.
typedef struct {
    const Model *model;
    const Loss *loss;
    ExprList symbols, values;
    Expr formula;               // a function of the data; NULL for a Bayes rule with no closed form
    const Message *description; // displayed if `formula` is NULL
    Expr condition;   // on the data and constants, under which `formula` is valid; may be NULL
    BayesRule *bayes; // NULL for any other rule
} DecisionRule;

// Sets `rule` to the Bayes rule of its model and loss. Sets an error and returns false if the
// posterior or the Bayes action cannot be found.
bool rule_derive_bayes(DecisionRule *rule);
// Works as rule_derive_bayes, without checking the formula at test values.
bool rule_derive_unchecked(DecisionRule *rule);
// Appends the derivation of the Bayes rule to `steps`, if `rule` is that rule.
void rule_append_steps(const DecisionRule *rule, Derivation *steps);
// Makes the values of `rule` replace those that were observed for the same constants.
void rule_override_constants(DecisionRule *rule);
// Returns a copy of `rule` with `symbol` fixed at `value`.
DecisionRule rule_fix_symbol(DecisionRule rule, Expr symbol, Expr value);
// Returns `rule` without the values of parameters that have priors.
DecisionRule rule_unbind_parameters(const DecisionRule *rule);
// Returns `e` with the rule's values and the model's constants substituted.
Expr rule_bind(const DecisionRule *rule, Expr e);
