// Sign and range inference for a single function call or power.
#pragma once

#include "algebra/sign.h"

enum { NONNEGATIVE = MAY_BE_ZERO | MAY_BE_POSITIVE, NONZERO = MAY_BE_NEGATIVE | MAY_BE_POSITIVE };

// Returns the possible signs of a value in `range`.
unsigned infer_range_signs(Range range, const Assumptions *assumptions);
// Returns the possible signs of `call`, as SignBit flags, inferred from its arguments.
unsigned infer_call_signs(Expr call, const Assumptions *assumptions);
// Returns a range that contains every value of `atom`; (−inf, inf) if nothing is known. `enclosing`
// is the expression that contains `atom`, whose other sample sums may give a bound.
Range infer_bounds(Expr atom, Expr enclosing, const Assumptions *assumptions);
// Return the possible signs of the product, and of the sum, of values with the sign sets `a` and
// `b`.
unsigned signs_multiply(unsigned a, unsigned b);
unsigned signs_add(unsigned a, unsigned b);

// Returns true if `sum` is positive at one test point and negative at another, beyond rounding
// error.
bool detect_sign_change(Expr sum, const Assumptions *assumptions);
// Returns true if `e` is a long sum that is negative at a test point.
bool detect_negative_value(Expr e, const Assumptions *assumptions);
// Returns the signs of `sum` if it is the upper bound of a symbol minus that symbol, as the last
// proportion of a simplex is. Otherwise returns ANY_SIGN.
unsigned infer_slack_signs(Expr sum, const Assumptions *assumptions);
// Returns whether `sum` is many symbols and at most one other term, as 1 − p₁ − … − p₂₀ is. A
// search for its sign would substitute each of their ranges in turn.
bool is_long_remainder(Expr sum);
