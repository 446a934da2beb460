// The supremum of a function of one variable.
#pragma once

#include "expr/assumptions.h"

typedef struct {
    Expr value;       // may be inf
    ExprList points;  // where it is attained or approached; empty if that depends on other symbols
    bool is_attained; // otherwise `value` is a limit at `points`
} Supremum;

// Stores the supremum of `f` over `x` in `supremum`: in closed form if all the critical points are
// found, otherwise numerically. Sets an error and returns false if it cannot be found.
bool find_supremum(Expr f, Variable x, const Assumptions *assumptions, Supremum *supremum);
