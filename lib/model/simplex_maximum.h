// The maximum of Σ cₖ·log pₖ over proportions that sum to 1. For cₖ ≥ 0, Gibbs' inequality proves
// that it is at pₖ = cₖ/Σc, also where that is on the boundary.
#pragma once

#include "expr/assumptions.h"

typedef struct {
    Expr maximiser; // a list of all but the last proportion; NULL if the function has another form
    Expr total_weight; // Σc
    bool on_boundary;  // some weight is 0
} SimplexMaximum;

// Returns the maximum of `log_function` if `variables` are a simplex, it has the form above plus a
// constant, and the weights are proved to be nonnegative and are not all 0. Sets no error.
SimplexMaximum find_simplex_maximum(Expr log_function, int count, const Variable *variables,
                                    const Assumptions *assumptions);
// Returns the inverse of the negated Hessian at an interior `maximum`: (diag(p) − ppᵀ)/Σc.
Expr compute_simplex_covariance(SimplexMaximum maximum);
