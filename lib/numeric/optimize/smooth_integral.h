// Interpolates the integral or series in a prior that a rule derives from the Fisher information.
// Every later posterior evaluates it, at hundreds of values of the parameter.
#pragma once

#include "eval/integrator.h"
#include "expr/assumptions.h"

typedef struct SmoothIntegral SmoothIntegral;

// Records the integrals and series in `kernel` that depend only on `parameter` and have constant
// bounds. Only the latest few are kept.
void register_smooth_integrals(Expr kernel, Variable parameter);
// Returns the recorded integral of `body` over `variable` as a function of `outer`, or NULL.
SmoothIntegral *find_smooth_integral(Expr body, Expr variable, ExprList outer);
// Returns whether every integral and series in `e` is recorded.
bool has_only_smooth_integrals(Expr e);
// Returns the log of `integral` over `bounds` at `x`. Returns NaN if `integral` is NULL, is not
// positive there, or cannot meet `tolerance`.
double interpolate_log_integral(SmoothIntegral *integral, double x, Interval bounds,
                                double tolerance);
