// Tests whether a rule for choosing priors is invariant under reparameterisation.
#pragma once

#include "model/model.h"

typedef struct {
    PriorRule rule;
    ExprList symbols; // the prior's variables after the reparameterisation
    Expr transformed; // the prior's kernel after the change of variables, including the Jacobian
    Expr direct;      // the kernel that the rule gives for the new parameters
    Expr ratio;       // of the two kernels; NULL if `direct` is not a density on their range
    Truth invariant;
    bool proved; // false if the kernels were only compared numerically
    Derivation transform_steps, direct_steps;
} InvarianceResult;

// Compares the prior transformed by `images` = `maps` with the prior that its rule gives for
// `images`. Sets an error and returns NULL if the maps are not one-to-one or the rule cannot be
// applied.
const InvarianceResult *test_prior_invariance(const Model *model, ExprList maps, ExprList images);
