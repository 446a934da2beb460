// The conditions under which an expression has a real value, and their evaluation at a point.
#pragma once

#include "expr/assumptions.h"

// Returns the condition under which `e` has a finite real value, with inner subexpressions first. A
// power needs a nonnegative base unless its exponent is known to be an integer. Poles of the gamma
// function and the bodies of reductions and integrals are not covered.
Expr build_domain_condition(Expr e, const Assumptions *assumptions);
// Returns `condition` at `x` = `point`: true, false, or the part that is undecided. A comparison is
// false where either side is undefined. If `point` is inexact, two sides that are equal within its
// rounding error count as equal.
Expr evaluate_condition_at(Expr condition, Expr x, Expr point, const Assumptions *assumptions);
// Returns `e` with each abs, sign, min, max and `if` that depends on `x` replaced by the branch
// that applies at `point`, where that is decided.
Expr select_branches_at(Expr e, Expr x, Expr point, const Assumptions *assumptions);
// Returns whether `f` is zero at the inexact number `point`, within the rounding error of `point`.
bool is_zero_within_rounding(Expr f, Expr x, Expr point);
