// The minimiser of univariate functions, in double precision.
#pragma once

#include "eval/estimate.h"

typedef struct {
    double lo, hi;    // finite
    double guess;     // NaN, unless the function is expected to be smooth with one minimum
    double tolerance; // of the result, as a fraction of hi − lo; 0 for full precision
} MinimumSearch;

// Returns the minimiser of `f` on [lo, hi]; of several local minima, the lowest that a grid search
// finds. The grid is skipped if `f` is lower at `guess` than at the bounds, and proves to be
// smooth; the error is then about 1e-6 of hi − lo. A NaN value counts as +inf.
double find_minimum(RealFunction f, MinimumSearch search);
// Returns whether `f` is within `tolerance` of `value` for two steps on one side of `x`, so that an
// optimum at `x` is not unique.
bool is_plateau(RealFunction f, double x, double value, double step, double tolerance);
