// Numerical integrals and series, with infinite bounds, poles, kinks and narrow modes. A converged
// estimate does not prove that the integral converges; see calculus/convergence.h.
#pragma once

#include "eval/estimate.h"
#include "expr/assumptions.h"

// Returns the integral of `body` over `variable`, or the sum if it is integer. `body` may change
// sign and contain integrals. Not converged if it has another free symbol or the quadrature fails.
Estimate integrate_numeric(Expr body, Variable variable);
// Returns the log of that integral or sum, for results beyond the range of a double. Not converged
// unless it is positive.
Estimate integrate_numeric_log(Expr body, Variable variable);
