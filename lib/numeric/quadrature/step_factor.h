// Evaluates the factors of an integrand that are constant between its jumps once for each piece.
#pragma once

#include "eval/log_integrand.h"
#include "expr/expr.h"

// Returns whether `x` occurs in `e` only in conditions.
bool is_step_function(Expr e, Expr x);
// Returns an integrand equal to `whole`, which evaluates `kernel` in `x`, or `whole` itself unless
// `kernel` has a step factor over many rows. `jumps` must contain every jump of `kernel`.
const LogIntegrand *cache_step_factor(const LogIntegrand *whole, Expr kernel, Expr x, Points jumps);
