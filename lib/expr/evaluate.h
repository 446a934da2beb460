// Adaptive-precision evaluation: the precision increases until the result is accurate as a double,
// despite cancellation or large intermediate values. For many points, use the bytecode evaluator.
#pragma once

#include "expr/expr.h"

// Returns the value of `e`, which may round to 0 or ±inf; 1 or 0 for a condition. Returns NaN if
// `e` is not a real constant, contains an unevaluated integral, or is unresolved at the highest
// precision.
double ex_evaluate(Expr e);
// Returns the sign of `e` (−1, 0 or 1), even if its value is outside the range of a double. Returns
// NaN if it is unresolved: 0 is returned only with a proof.
double ex_evaluate_sign(Expr e);
// Returns the value of `e` with symbols[k] = values[k], or NaN if it has no real value there. Beta,
// gamma and t tail areas have the accuracy of a double, which their differences may lose.
double ex_evaluate_at(Expr e, int count, const Expr *symbols, const double *values);
// Returns log |e| with symbols[k] = values[k], even if `e` is outside the range of a double.
double ex_evaluate_log_at(Expr e, int count, const Expr *symbols, const double *values);
// Returns the constant `e` as an EX_REAL or, outside the range of a double, as ±exp of an EX_REAL.
// Returns `e` if it is a probability so near 1 that rounding would lose its complement, and NULL if
// ex_evaluate gives no value.
Expr ex_approximate(Expr e);

// Returns true if the constant `e` is proved symbolically to be 0. Evaluation and algebra are
// mutually recursive: algebra/zero_test.c defines this function, and the linker binds the two.
bool prove_constant_zero(Expr e);
