// Checks a symbolic result against the same problem solved with numbers. Algebra can be valid only
// for generic values, so the first test points put integer symbols on the bounds of their ranges.
#pragma once

#include "algebra/test_points.h"

// Solves `problem` with the values of `point`. Returns `candidate`, the value of the symbolic
// result, if that is an equally good solution. Returns NULL if no solution is found.
typedef Expr (*PointSolver)(const void *problem, const TestPoint *point, Expr candidate);

typedef struct {
    const char *name; // of the result, for the error message
    Expr inputs;      // contains the symbols of `problem` that need values
    PointSolver solve;
    const void *problem;
} SubstitutionCheck;

// Sets an ERROR_UNABLE and returns false if `formula` differs from the solution at a test point.
// Points at which either has no value, or that exceed a small budget, are skipped.
bool check_by_substitution(Expr formula, SubstitutionCheck check, const Assumptions *assumptions);
