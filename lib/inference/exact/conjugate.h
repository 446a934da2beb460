// Derives the conjugate prior of a likelihood from the functional form of its parameters.
#pragma once

#include "model/model.h"

typedef struct {
    // Has free hyperparameters: a named family with symbolic arguments if one matches, otherwise a
    // kernel.
    const Distribution *prior;
    LogLikelihood loglik; // the symbolic log-likelihood that updates `prior`
    ExprList statistics;  // the sufficient statistics, as sample reductions: sum(y), max(y)
} ConjugatePrior;

// Returns the conjugate prior for `parameters`, treating the other parameters as known. Returns
// NULL, with no error, if `likelihood` has no sufficient statistic of fixed dimension. If `steps`
// is NULL, the propriety of an unrecognised kernel is not tested.
const ConjugatePrior *derive_conjugate_prior(const Model *model, const Likelihood *likelihood,
                                             ExprList parameters, Derivation *steps);
