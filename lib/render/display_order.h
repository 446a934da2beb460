// Sorts terms and factors into conventional display order. Allocates no expression, so it still
// works after a statement has exhausted its budget.
#pragma once

#include "expr/expr.h"

// A factor as base^exponent.
typedef struct {
    Expr base;
    Expr exponent; // NULL if the exponent is the small fraction numerator/denominator
    long numerator, denominator;
    int rank; // the primary sort key
} DisplayFactor;

// Whether the exponent of `factor` is numerator/denominator.
bool has_exponent(DisplayFactor factor, long numerator, long denominator);
// Returns the `*count` factors of `e` other than its numeric coefficient, in display order: nθ(1 −
// θ) e^θ log θ.
DisplayFactor *sort_display_factors(Expr e, int *count);
// Returns the e->count terms of the sum `e` in display order: n − x + 1, 1 − θ, θ² − 2θ + 1.
Expr *sort_display_terms(Expr e);
