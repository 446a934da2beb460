// Validates user-defined densities and infers the ranges of their parameters.
#pragma once

#include "distribution/constraints.h"
#include "distribution/distribution.h"

// Sets an error that reports the integral and returns false unless `density` is a density or mass
// function over `x`. For each symbol with no range in `assumptions`, appends the range where it is
// one to `*constraints`.
bool check_density(Expr density, Variable x, const Assumptions *assumptions,
                   Constraints *constraints);
// Appends to `*constraints` the conditions for `support`, whose bounds may be symbolic, to be
// non-empty.
void add_support_constraints(Range support, Constraints *constraints);
// Sets an error and returns false if `formula` is identically 0, or is found to be negative or
// undefined within the ranges in `assumptions`.
bool check_nonnegative(Expr formula, const Assumptions *assumptions);
