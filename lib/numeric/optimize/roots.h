// The root finder for univariate functions, in double precision. find_root takes a bracket;
// invert_increasing finds one.
#pragma once

#include "eval/estimate.h"

// Returns a root of `f` between the finite bounds `lo` and `hi`; NaN if `f` does not change sign or
// is NaN.
double find_root(RealFunction f, double lo, double hi);
// Options for invert_increasing. `lo` and `hi` may be infinite. The bracket expands from `guess`
// (NaN if unknown) in steps that start at `step` (0 if unknown), and is refined to `tolerance` (0
// for full precision).
typedef struct {
    double lo, hi;
    bool integer;
    double guess, step, tolerance;
    double relative_tolerance; // times |root|, is added to `tolerance`
    double residual_tolerance; // refinement also stops where |f − target| is below this
} RootSearch;

// Returns the smallest x in the range of `search` at which the nondecreasing `f` is at least
// `target`: a quantile, if `f` is a cdf. Returns a bound if `f` never crosses `target`, and NaN if
// `f` is NaN.
double invert_increasing(RealFunction f, double target, RootSearch search);
