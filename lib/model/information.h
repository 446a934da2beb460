// Fisher information. The compute_ functions set an error and return false if the model is not
// regular.
#pragma once

#include "model/model.h"

typedef struct {
    // A list of rows. An entry with no closed form contains an unevaluated integral or series.
    Expr matrix;
    Expr condition; // the condition for the entries to be finite; often `true`
} FisherInformation;

// Computes the information about `parameters` in one observation from `dist`. Entries may contain
// covariates as indexed symbols.
bool compute_dist_information(const Distribution *dist, ExprList parameters,
                              FisherInformation *information, Derivation *steps);
// Returns the information matrix as unevaluated E[score × score], for points where the closed form
// is 0/0. Sets an error and returns NULL if differentiation fails.
Expr build_information_integrals(const Distribution *dist, ExprList parameters);
// Computes the information in one observation from each likelihood of `model`.
bool compute_unit_information(const Model *model, ExprList parameters,
                              FisherInformation *information, Derivation *steps);
// Computes the information in all the samples of `model`, for symbolic data.
bool compute_sample_information(const Model *model, ExprList parameters,
                                FisherInformation *information, Derivation *steps);
// Returns the parameters of all the likelihoods, without duplicates.
ExprList get_likelihood_parameters(const Model *model);
// Returns the distribution of `likelihood` with the assumptions of `model` attached, and without
// its index if the observations are identically distributed.
const Distribution *prepare_likelihood_dist(const Model *model, const Likelihood *likelihood);
// Returns the only entry of a 1×1 `matrix`, otherwise `matrix`.
Expr unwrap_scalar_matrix(Expr matrix);

// Sets an error and returns false if the support or a discontinuity of the density depends on one
// of `parameters`, a parameter is an integer, or `dist` has no density.
bool check_regularity(const Distribution *dist, ExprList parameters);
// Returns true if the density has a non-smooth point that depends on one of `parameters`, so that
// −E[ℓ″] is not the information.
bool has_parametric_kink(const Distribution *dist, ExprList parameters);
