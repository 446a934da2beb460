// Definite integrals and sums in closed form.
#pragma once

#include "expr/derivation.h"

// Returns the simplified integral of `f` over `over.range`, or the sum if that is an integer range.
// Returns NULL if no closed form is found or it diverges. `condition` receives the condition on
// other symbols for convergence (true if there is none); if `condition` is NULL, a conditional
// result is rejected.
Expr integrate_symbolically(Expr f, Variable over, const Assumptions *assumptions, Expr *condition,
                            Derivation *steps);
