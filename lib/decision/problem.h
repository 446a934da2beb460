// The state shared by the methods that find a Bayes action. Internal to this directory.
#pragma once

#include "algebra/collect.h"
#include "decision/decision.h"
#include "query/answer_steps.h"

typedef struct {
    const Distribution *dist;
    const Loss *loss;
    const Message *given; // " | y", to follow a quantity; NULL if there are no data
    const Assumptions *assumptions;
    Decision *decision; // the output
    Derivation *steps;
    bool is_symbolic;
    AnswerContext answer; // for the steps of moments and quantiles
} DecisionProblem;

// Writes the loss as constant + Σ coefficients[k]·parts[k], where no part contains the action.
// Returns false if that is impossible.
bool separate_loss_terms(const Distribution *dist, const Loss *loss, LinearCombination *terms);
// Differentiates the risk under the expectation and solves ρ′ = 0. Returns false if no unique
// minimum is found, with an error only if no other method can succeed.
bool solve_smooth_loss(const DecisionProblem *problem);
// Stores the best of `actions`, with cases if that depends on symbols, and their risks. Sets an
// error and returns false if a risk is not found or all are infinite.
bool select_best_action(const DecisionProblem *problem, ExprList actions);
// Returns `restricted`, and adds a step if it differs from the unconstrained minimiser `action`.
Expr show_restriction(const DecisionProblem *problem, Expr action, Expr restricted);

// Adds and returns the step that defines the risk, equal to `expansion` unless that is NULL.
Step *add_risk_step(const DecisionProblem *problem, const Message *expansion);
// Formats `c` as a prefix of a product: "c·", or NULL if `c` is 1.
const Message *format_coefficient(Expr c);
// Returns `e` as a linear function of a symbol that is 0 or 1, if that removes its cases, or a
// condition as true if it holds at both values. Otherwise returns `e`, which may be NULL.
Expr remove_binary_cases(Expr e, const Assumptions *assumptions);
