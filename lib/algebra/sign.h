// Proofs of signs and inequalities.
#pragma once

#include "expr/assumptions.h"
#include "runtime/truth.h"

// Flags for the set of signs that an expression may take where it is defined.
typedef enum { MAY_BE_NEGATIVE = 1, MAY_BE_ZERO = 2, MAY_BE_POSITIVE = 4, ANY_SIGN = 7 } SignBit;
// Returns the possible signs of `e` as SignBit flags; ANY_SIGN if nothing can be proved.
unsigned infer_signs(Expr e, const Assumptions *assumptions);

// Returns 1 if `e` is proved positive, −1 if it is proved negative, and otherwise 0.
int infer_strict_sign(Expr e, const Assumptions *assumptions);

// Each returns true if the property of `e` is proved from `assumptions`, and false if no proof is
// found.
bool is_positive(Expr e, const Assumptions *assumptions);
bool is_negative(Expr e, const Assumptions *assumptions);
bool is_nonnegative(Expr e, const Assumptions *assumptions);
bool is_nonpositive(Expr e, const Assumptions *assumptions);
bool is_nonzero(Expr e, const Assumptions *assumptions);
bool is_integer_valued(Expr e, const Assumptions *assumptions);
// Returns YES if `condition` is proved true wherever `assumptions` hold, NO if it is proved false
// there, otherwise UNKNOWN. Its operands may be infinite.
Truth decide_condition(Expr condition, const Assumptions *assumptions);
// Returns true if decide_condition returns YES.
bool is_proved(Expr condition, const Assumptions *assumptions);
