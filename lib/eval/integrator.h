// The interface through which bytecode evaluates an integral or a series. An integrand is itself
// compiled to bytecode, so evaluation and quadrature are mutually recursive: eval/ declares these
// functions, numeric/quadrature/integrand.c defines them, and the linker binds the two.
#pragma once

#include "eval/log_integrand.h"
#include "expr/expr.h"

enum { MAX_OUTER_VARIABLES = 6 };

typedef struct Integrand Integrand;

// Compiles `body` for integration over `variable`, or summation if `integer`. Returns NULL if it
// contains a symbol other than `variable` and `outer`, or if `outer` exceeds MAX_OUTER_VARIABLES.
Integrand *integrand_compile(Expr body, Expr variable, bool integer, ExprList outer);
// Returns the integral or sum from `lo` to `hi` at the values `outer`; an integral is negated if
// `hi` < `lo`. Not converged if a bound is NaN or `tolerance` is not met.
LogSum integrand_integrate(Integrand *integrand, const double *outer, double lo, double hi,
                           double tolerance);
