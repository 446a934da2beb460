// The regular case of a key with several cases: the one formula that a textbook gives, such as
// (a − 1)/(a + b − 2) for the mode of a Beta.
#pragma once

#include "tutor/grading/answer_key.h"

typedef struct {
    Expr formula, condition; // both NULL if there is no regular case
} RegularCase;

// Returns the only case of `formula` that is not a constant, or NULL members if there is none.
// Unless `allows_finite_cases`, each other case must be infinite or undefined.
RegularCase find_regular_case(Expr formula, bool allows_finite_cases);
// Returns the regular case of `key`. Its other cases are infinite or undefined, or are the mode of
// a named family at an end of its support. Sets no error, except at a limit or an interrupt.
RegularCase find_key_regular_case(const Context *context, const AnswerKey *key);
// Returns a formula that equals `regular.formula` under its condition, and that comparisons ignore
// elsewhere.
Expr restrict_to_regular_case(RegularCase regular);
