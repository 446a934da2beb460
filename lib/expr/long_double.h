// Evaluation of short elementary formulas in long double arithmetic, with a running error bound.
// It is much faster than ball arithmetic, and saves loading Arb. Internal to this directory.
#pragma once

#include "expr/expr.h"

typedef struct {
    long double value;
    long double error; // a bound on the absolute error of `value`
} BoundedValue;

// Returns the value of `e` where `symbols` have `values`. Its error is NaN or infinite if `e` is
// not such a formula or is not defined there, or if the platform's long double is not x87's.
BoundedValue evaluate_in_long_double(Expr e, ExprList symbols, const double *values);
