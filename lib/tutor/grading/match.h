// Compares an evaluated answer with its key.
#pragma once

#include "tutor/grading/answer.h"

enum { NO_ROUNDING = 0 };

typedef struct {
    Truth truth;
    bool is_rounded;         // it is correct only after rounding
    bool has_wrong_constant; // its kernel is correct, but `=` requires the constant too
    // The answer as it was last compared, which is as a formula if its constant was compared.
    Answer compared;
} AnswerMatch;

// Compares `answer` with `answer->key`. Decimals of at least `min_digits` significant digits may be
// rounded, unless that is NO_ROUNDING. Sets an error only at a limit or an interrupt.
AnswerMatch match_answer(const Answer *answer, int min_digits);
