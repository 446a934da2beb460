// Sufficient statistics for the phase of a sinusoid that is fitted by least squares.
#pragma once

#include "expr/expr.h"

// Returns an expression equal to `kernel` in which each Σ(p + q·sin(u + φ))², or the same with cos,
// is a trigonometric polynomial in φ, if only φ contains `x` and it is the same in every row. Its
// sums over the rows are then free of `x`. A sum whose terms would cancel too much is not changed.
Expr separate_phase(Expr kernel, Expr x);
