// The marginals of a conjugate normal and Wishart posterior, as products of scalar families.
#pragma once

#include "inference/exact/wishart_update.h"

// Returns the proper Wishart or inverse Wishart prior of `model` if it depends on no other symbol,
// and the symbols of `used` are some of its entries; otherwise NULL.
const Distribution *find_used_matrix_prior(const Model *model, Expr used);
// Returns a distribution that has the unknowns of `posterior` in `used`, and auxiliary variables.
// Sets an error and returns NULL unless they are all in the mean, or all in the matrix.
const Distribution *build_wishart_marginal(WishartPosterior posterior, Expr used);
