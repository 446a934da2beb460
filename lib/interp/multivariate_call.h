// Evaluates calls to MultivariateNormal, Wishart and InvWishart.
#pragma once

#include "interp/distribution_reader.h"

// Returns the distribution that `call` denotes. Sets an error and returns NULL if it is invalid.
const Distribution *evaluate_multivariate_call(DistributionReader *reader, const Family *family,
                                               const AstNode *call);
// Returns whether `e` is a list of as many rows as each has numbers or formulas.
bool is_square_matrix(Expr e);
// Sets an error and returns false if the arguments of `call` are written in matrix symbols, as in
// N(X beta, sigma^2 I), which would otherwise be read as scalars.
bool check_no_matrix_symbols(const DistributionReader *reader, const AstNode *call);
// Returns `model` with vector observations of `size` elements, if its only likelihood is a
// MultivariateNormal whose size no literal, prior or data have determined; otherwise `model`. Sets
// an error and returns NULL on failure.
const Model *resize_multivariate_likelihood(const Model *model, int size);
