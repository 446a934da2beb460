// Symbolic one-sided limits.
#pragma once

#include "expr/assumptions.h"

typedef enum { FROM_BELOW, FROM_ABOVE } LimitSide;

// Returns the limit of `f`, possibly ±inf, as `x` tends to `point` from `side`, which is ignored at
// ±inf. Returns NULL if the limit does not exist or is not found.
Expr compute_limit(Expr f, Expr x, Expr point, LimitSide side, const Assumptions *assumptions);

// Like compute_limit, but if the limit depends on the sign of an expression in the other symbols,
// returns an `if` with one branch for each case.
Expr compute_limit_by_cases(Expr f, Expr x, Expr point, LimitSide side,
                            const Assumptions *assumptions);

// Returns whether `domain` is proved false as `x` tends to `point` from `side`.
bool is_false_near(Expr domain, Expr x, Expr point, LimitSide side, const Assumptions *assumptions);
