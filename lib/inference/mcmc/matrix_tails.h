// The tails of a covariance or precision matrix with a Wishart or inverse Wishart prior.
#pragma once

#include "inference/mcmc/tail_evidence.h"

// Adds the bounds of the entries of the matrix whose prior is `factor`. Returns false, and adds
// nothing, unless that is a Wishart or inverse Wishart with numeric arguments, and either
// it or the data keep the matrix away from singular ones.
bool add_matrix_prior(TailEvidence *evidence, const GraphFactor *factor);
// Adds the decay of the observed `factor` as its variances tend to 0, if it is a multivariate
// normal whose covariance matrix has scalar parameters. Returns false if its likelihood may be
// unbounded.
bool add_covariance_decay(TailEvidence *evidence, const GraphFactor *factor);
// Adds the decay of `factor` as its variances grow, and a site for each component of each row.
// Returns false, and adds no site, unless it is a multivariate normal with linear residuals.
bool add_multivariate_sites(TailEvidence *evidence, const GraphFactor *factor);
// Returns the order of the moments of `symbol` if it is an entry of such a matrix, otherwise 0.
double bound_entry_order(const TailAnalysis *analysis, Expr symbol);
// Returns the order of 1/`e` if `e` is the determinant of such a matrix, or the variance that it
// gives to a linear combination; otherwise 0.
double bound_definite_reciprocal(const TailAnalysis *analysis, Expr e);
