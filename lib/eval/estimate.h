// The argument and result types of the numerical methods.
#pragma once

#include <stdbool.h>

typedef struct {
    double (*evaluate)(double x, void *context);
    void *context;
} RealFunction;

typedef struct {
    double x, value;
} FunctionSample;

typedef struct {
    double lo, hi;
} Interval;

// A `value` that is not `converged` must not be shown as an answer. The numerical methods set no
// error, but they stop when the statement is interrupted or its budget is exhausted.
typedef struct {
    double value;
    bool converged;
    // The estimated error of the quadrature, beyond that of its converged panels, relative to the
    // integral of the absolute value, and the largest that was acceptable. Both are 0 if unknown.
    double relative_error, tolerance;
} Estimate;

// A list of doubles. Initialise it with `Points points = {0}`.
typedef struct {
    int count;
    double *items;
} Points;

// Returns f(x).
static inline double evaluate_real(RealFunction f, double x) {
    return f.evaluate(x, f.context);
}
