// Decides whether a function is integrable in a one-sided neighbourhood of a point.
#pragma once

#include "calculus/expansion.h"

typedef struct {
    Expr finite;          // true, false, or the exact condition; NULL if undecided
    Expr order;           // asymptotic order of |f|, up to a constant; NULL if unknown
    bool bounded;         // |f| is known to be bounded
    bool superpolynomial; // |f| grows or decays faster than any power
    bool numerical;
} TailBehavior;

// Returns the behaviour of `f` at `target`, with `finite` NULL if undecided. `f` must use only
// basic functions. If `integer` is true, tests summability instead of integrability.
TailBehavior analyze_tail(Expr f, LimitPoint target, bool integer, const Assumptions *assumptions);
// Like analyze_tail, but estimates numerically the exponents of factors that cannot be expanded.
TailBehavior estimate_tail(Expr f, LimitPoint target, bool integer, const Assumptions *assumptions);
