// Decides whether an integral or sum is finite, from asymptotics at its bounds and interior poles.
#pragma once

#include "expr/derivation.h"
#include "runtime/truth.h"

typedef struct {
    Truth finite;
    Expr condition;        // if UNKNOWN: finite exactly when this holds; NULL if undecided
    const Message *reason; // a clause: the integral diverges as θ → ∞, like θ^(−1/2)
    bool numerical;        // estimated from tail slopes, not proved
} Convergence;

// Returns whether the integral of |f| over the `count` variables is finite; `finite` is UNKNOWN if
// undecided. `f` may contain sums over columns. A range may depend on earlier variables.
Convergence check_convergence(Expr f, int count, const Variable *over,
                              const Assumptions *assumptions, Derivation *steps);
// Like check_convergence, but without the fallback to two-dimensional quadrature.
Convergence analyze_convergence(Expr f, int count, const Variable *over,
                                const Assumptions *assumptions, Derivation *steps);

// Returns `over[0].symbol` and the variables coupled to it, directly or transitively, by an element
// of `parts` or by a range.
ExprList find_coupled_variables(ExprList parts, int count, const Variable *over);
