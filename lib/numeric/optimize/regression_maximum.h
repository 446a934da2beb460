// The maximum of a smooth function of many coefficients and at most one scale, by Newton's method.
// Its cost grows like the square of their number.
#pragma once

#include "expr/assumptions.h"

typedef struct {
    const double *point;      // NULL if the method does not apply or finds no strict maximum
    const double *covariance; // the inverse of the negated Hessian there, row by row
    bool is_local;            // the function is not proved concave in all its variables together
} RegressionMaximum;

// Maximises `log_function` over `count` `variables`. All but one must range over the whole line,
// and the function must be provably concave in those; the other may be positive. Sets no error
// unless the budget runs out.
RegressionMaximum find_regression_maximum(Expr log_function, int count, const Variable *variables);
