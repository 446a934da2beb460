// Derivations: sequences of steps to display with a result. Every function that takes a Derivation
// or a Step accepts NULL, which means that steps are not recorded.
#pragma once

#include "expr/assumptions.h"

// The identity that a step asserts. Tests check it numerically at points that satisfy
// `assumptions`.
typedef struct {
    Expr before, after;
    ExprList varying; // proportional as functions of these symbols; equal if empty
    const Assumptions *assumptions;
} Claim;

// What justifies an equation or a proportionality in a step. The tests reject a derived one that
// has no claim.
typedef enum {
    STEP_DERIVED,
    STEP_DEFINITION, // introduces a name or a case, or restates a definition or an input
    STEP_CITATION,   // quotes a standard formula, in names of its own
} StepKind;

typedef struct Derivation {
    int count;
    struct Step **steps;
} Derivation;

typedef struct Step {
    const char *rule;    // a stable identifier: "differentiate"
    const Message *text; // the description: "Differentiate again"
    const Message *math; // $ℓ″(θ) = −y/θ²$; a leading relation continues the previous step
    const Message *reason; // the justification, shown by `why`
    StepKind kind;
    int claim_count;
    Claim *claims;
    Derivation details; // substeps, shown by `why`
} Step;

// Appends a step to `derivation` and returns it. Returns NULL if `derivation` is NULL.
Step *step_add(Derivation *derivation, const char *rule, const Message *text, const Message *math);
// Sets the justification that `why` shows for `step`.
void step_set_reason(Step *step, const Message *reason);
// Like step_add and step_set_reason, with format strings as for format_message, which are expanded
// only if steps are recorded. `text` has no conversions.
Step *step_write(Derivation *derivation, const char *rule, const char *text, const char *math, ...);
void step_explain(Step *step, const char *format, ...);
// Add the claim that `before` equals `after`, or is proportional to it as a function of `varying`.
// Nothing is added if a side is NULL.
void step_claim_equal(Step *step, Expr before, Expr after, const Assumptions *assumptions);
void step_claim_proportional(Step *step, Expr before, Expr after, ExprList varying,
                             const Assumptions *assumptions);
// Sets the kind of `step` to STEP_DEFINITION, and returns `step`.
Step *step_mark_definition(Step *step);
// Returns the derivation that stores the substeps of `step`, or NULL if `step` is NULL.
Derivation *step_get_details(Step *step);
// Appends the steps of `source` to `derivation`.
void derivation_append(Derivation *derivation, const Derivation *source);
