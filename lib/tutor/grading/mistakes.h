// Diagnoses an incorrect answer by making each known mistake on purpose and comparing the results.
#pragma once

#include "tutor/grading/match.h"

// In the order in which a diagnosis mentions them: the more specific a mistake, the earlier.
typedef enum {
    MISTAKE_SUPPORT,
    MISTAKE_JACOBIAN,
    MISTAKE_INVERTED_CONDITIONAL,
    MISTAKE_PLUG_IN,
    MISTAKE_BIAS_OMITTED,
    MISTAKE_LOG_OMITTED,
    MISTAKE_PRIOR_OMITTED,
    MISTAKE_LIKELIHOOD_OMITTED,
    MISTAKE_WRONG_SUMMARY,
    MISTAKE_SAMPLE_SIZE,
    MISTAKE_RATE_SCALE,
    MISTAKE_SD_VARIANCE,
    MISTAKE_SWAPPED_ARGUMENTS,
    MISTAKE_SQUARE_ROOT,
    MISTAKE_SIGN,
    MISTAKE_OFF_BY_ONE,
    MISTAKE_RECIPROCAL,
    MISTAKE_PARENTHESES,
    MISTAKE_ROUNDING,
    MISTAKE_KIND_COUNT
} MistakeKind;

typedef struct {
    unsigned mistakes;   // bit k is set if MistakeKind k reproduces the answer
    const Message *text; // does not reveal the correct answer; may be NULL
} Diagnosis;

// Returns the identifier of `kind`, such as "rate-scale".
const char *get_mistake_name(MistakeKind kind);
// Diagnoses `answer`, for which match_answer returned the failure `match`. If no mistake reproduces
// it, the text only says where it differs.
Diagnosis diagnose_answer(const Answer *answer, const AnswerMatch *match);
// Returns true if a known mistake gives exactly the value of `answer`.
bool is_reproduced_by_mistake(const Answer *answer);
