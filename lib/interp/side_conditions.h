// Evaluates the conditions that follow a declaration, as in `f(x | θ) = ..., 0 < x < θ, θ > 0`.
// Each function sets an error and returns false or NULL if its input is invalid.
#pragma once

#include "interp/distribution_reader.h"

typedef struct {
    int count;
    Variable *variables; // the declared variables, whose ranges the conditions replace
    bool keeps_ranges;   // the conditions narrow those ranges instead
    // For each variable, which of its bounds are stated; NULL if none is.
    struct StatedBounds *bounds;
    bool has_number_type;    // a set or an interval says whether the values are integers
    Expr indicator;          // of the conditions on the variables that are not bounds; may be NULL
    Constraints constraints; // on other names
} SideConditions;

// Evaluates the side conditions of `declaration`, which may be NULL, into `conditions`, whose first
// three fields the caller sets.
bool evaluate_side_conditions(Context *context, const AstNode *declaration,
                              const NameBinding *bindings, SideConditions *conditions);
// Evaluates those of the reader's declaration, and adds their constraints to the reader.
bool dist_reader_apply_conditions(DistributionReader *reader, SideConditions *conditions);
// Evaluates the right side of a density equation. If `conditions` give no support, it is the only
// customary one on which `node` is a density.
const Distribution *evaluate_printed_density(DistributionReader *reader, const AstNode *node,
                                             const SideConditions *conditions);
// Returns `dist`, the value of `call`, with the support that `conditions` state: unchanged if it
// has that support, or else a variant of its family that has, or a truncated prior.
const Distribution *apply_stated_support(DistributionReader *reader, const Distribution *dist,
                                         const AstNode *call, const SideConditions *conditions);
