// Symbolic differentiation, without simplification. At a kink the result is valid on either side:
// the derivative of abs is sign.
#pragma once

#include "expr/expr.h"

// Returns de/dx, or an undefined node if no rule applies, as for pbeta with respect to a shape.
Expr ex_differentiate(Expr e, Expr x);
