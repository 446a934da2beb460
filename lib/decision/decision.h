// Finds the action that minimises the expected loss under a prior or a posterior.
#pragma once

#include "decision/loss.h"

// How an action is found from a distribution. All members are empty for any other method.
typedef struct {
    Expr target, level;      // the action is the `level` quantile of `target`
    Expr root;               // or else this function of `symbols`,
    ExprList symbols, parts; // which stand for the expectations of `parts`
} ActionMethod;

typedef struct {
    // A list if the loss has several actions. NULL if the distribution is symbolic and the action
    // has no formula.
    Expr action;
    const Message *description; // "the median of θ | y"; may be NULL
    Expr condition;             // under which the expected loss is finite; often `true`
    ExprList risks;             // the expected loss of each of Loss.choices
    // `action` as a nested `if`, if a moment is infinite for some data or constants; otherwise
    // NULL.
    Expr cases;
    ActionMethod method;
} Decision;

// Stores the Bayes action in `decision`. `given` is the " | y" of E[θ | y], or NULL. Sets an error
// and returns false if `dist` is improper or the expected loss has no minimum.
bool find_bayes_action(const Distribution *dist, const Loss *loss, const Message *given,
                       Decision *decision, Derivation *steps);
// Adds a step that states `dist`, the posterior `given` the data or else the prior, if it is short.
void show_decision_dist(const Distribution *dist, const Message *given, Derivation *steps);
// Returns the expected loss of `action`. Sets an error and returns NULL if it is undefined or
// cannot be computed.
Expr compute_expected_loss(const Distribution *dist, const Loss *loss, Expr action);
// Returns the expected loss of `decision->action`, or NULL if that action has no formula.
Expr compute_minimum_risk(const Distribution *dist, const Loss *loss, const Decision *decision);

// Returns the action that minimises the expected loss. Sets an error and returns NULL if there is
// no minimum.
Expr search_bayes_action(const Distribution *dist, const Loss *loss);
// Compares a symbolic `decision`, and its `risk` unless that is NULL, with the solution for a few
// values of its symbols. Sets an error and returns false if they disagree.
bool check_bayes_action(const Distribution *dist, const Loss *loss, const Decision *decision,
                        Expr risk);
