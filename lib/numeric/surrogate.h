// A piecewise polynomial surrogate for an expensive smooth function. A subinterval is fitted once
// it has been evaluated often enough.
#pragma once

#include "eval/estimate.h"
#include "numeric/transform.h"

typedef struct Surrogate Surrogate;

typedef struct {
    double segment_width; // in w, before any bisection
    int calls_before_fit; // the evaluations in a subinterval that are made directly
    // The error allowed is the sum of these. The first is relative to the variation of the function
    // over a subinterval.
    double relative_tolerance, absolute_tolerance;
} SurrogateOptions;

// Returns a surrogate for `f`, which should be smooth in the w of `transform`.
Surrogate *surrogate_create(RealFunction f, VariableTransform transform, SurrogateOptions options);
// Returns the fitted value at `x`, or NaN if there is no fit there. The call counts toward a fit
// only if `is_counted`.
double surrogate_look_up(Surrogate *surrogate, double x, bool is_counted);
// Returns the fitted value at `x` if there is a fit, else f(x).
double surrogate_evaluate(Surrogate *surrogate, double x);
