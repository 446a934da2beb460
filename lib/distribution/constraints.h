// Range constraints on the arguments of a distribution, and the ranges of symbols that they imply.
#pragma once

#include "expr/assumptions.h"

typedef struct {
    Expr value;
    Range range;
    const Message *description; // names `value` in error messages, such as "Gamma's `rate`"
} Constraint;

typedef struct {
    int count;
    Constraint *items;
} Constraints;

// Appends the constraint that `value` lies in `range`.
void constraints_add(Constraints *constraints, Expr value, Range range, const Message *description);
// Returns `constraints` with `to` substituted for `from`.
Constraints constraints_substitute(Constraints constraints, ExprList from, ExprList to);
// Returns the constraints of `first` followed by those of `second`.
Constraints constraints_concat(Constraints first, Constraints second);
// Each sets an error and returns false if a constraint is provably unsatisfiable.
bool check_constraint(Constraint constraint, const Assumptions *assumptions);
bool check_constraints(Constraints constraints, const Assumptions *assumptions);

// Whether a symbol may take a boundary value that makes the distribution degenerate, such as p = 0.
typedef enum { BOUNDARY_EXCLUDED, BOUNDARY_INCLUDED } BoundaryMode;

// Extends `*assumptions` so that `constraints` are satisfied: if sigma^2 or t*theta must be
// positive, each symbol is assumed positive. A bound that relates several symbols is put on the
// last of `unknowns` in it. Sets an error and returns false if a constraint is unsatisfiable.
bool infer_constrained_ranges(Constraints constraints, ExprList unknowns, BoundaryMode mode,
                              const Assumptions **assumptions);

// Returns the intersection of `a` and `b`. Where two bounds cannot be ordered, the result is their
// max or min.
Range range_intersect(Range a, Range b, const Assumptions *assumptions);
// Returns `range` as text to follow "must be", such as "positive" or "between 0 and 1".
const Message *range_format_as_words(Range range);
