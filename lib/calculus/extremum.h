// Symbolic maxima of a function of one variable over a range.
#pragma once

#include "expr/assumptions.h"

typedef struct {
    Expr root; // NULL if there is no unique stationary point, or it is not a maximum
    // Whether the function is proved to increase below `root` and to decrease above it, even for
    // values of the other symbols that put `root` outside the range.
    bool is_unimodal;
} StationaryMaximum;

// Returns the only root of `derivative` in `x`, if it is a local maximum. `values` are substituted
// for `symbols` where the sign of the curvature depends on them; both lists may be empty.
StationaryMaximum find_stationary_maximum(Expr derivative, Variable x, ExprList symbols,
                                          ExprList values, const Assumptions *assumptions);
// Returns the maximiser over the closure of `range`: the root, with a max or min for each bound
// that it may pass. Returns NULL if it may pass one and `maximum` is not unimodal.
Expr restrict_maximizer(StationaryMaximum maximum, Range range, const Assumptions *assumptions);
// Returns the point of the closure of `range` that is nearest to `value`.
Expr clamp_to_range(Expr value, Range range, const Assumptions *assumptions);
