// Expectations in closed form, and the arrangement of a log-likelihood as one term for each
// function of the data whose expectation is needed.
#pragma once

#include "distribution/distribution.h"

// Returns `e` as a sum with one term for each distinct function of the symbols `data`.
Expr group_terms_by_data(Expr e, ExprList data, const Assumptions *assumptions);
// Returns the product of the sums `a` and `b`, distributed over their terms.
Expr multiply_termwise(Expr a, Expr b);
// Returns the log of `density`, taken inside each branch of a piecewise density in `data`.
Expr expand_log_density(Expr density, ExprList data, const Assumptions *assumptions);
// Returns whether `e` is structurally an affine function of `symbols`.
bool is_linear_in(Expr e, ExprList symbols);

// Returns the simplified E[`g`] under the normalised `dist`, or NULL if no closed form is found or
// it diverges. `condition`, unless NULL, receives the convergence condition. Using a family's
// moment formula adds nothing to `steps`.
Expr derive_expectation(Expr g, const Distribution *dist, Expr *condition, Derivation *steps);
