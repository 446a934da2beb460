// The maximiser of a log-likelihood or a log posterior, and the curvature at it.
#pragma once

#include "expr/derivation.h"

// A regression with more parameters is fitted numerically: its formulas would be too long.
enum { MAX_DERIVED_ESTIMATES = 4 };

typedef struct {
    Expr maximiser; // a list, in the order of the variables
    bool on_boundary, is_tied;
    bool is_local;   // a higher value far from `maximiser` was searched for, but is not excluded
    Expr covariance; // the inverse negative Hessian; NULL unless at a smooth interior maximum
} PointEstimate;

// Maximises `log_function` in closed form if possible, else numerically. `description` names the
// function in messages. `known` is the maximiser if already derived, else NULL. Sets an error and
// returns false if no maximum is found.
bool find_point_estimate(Expr log_function, int count, const Variable *variables,
                         const Assumptions *assumptions, const char *description, Expr known,
                         PointEstimate *estimate);
// Sets an error and returns false if `estimate` is not proved to be the global maximum.
bool require_global_maximum(const PointEstimate *estimate, const char *description);
