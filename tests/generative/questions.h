// Draws questions about a problem, and judges priori's answers against the reference.
#pragma once

#include "problem.h"

typedef enum {
    VERDICT_RIGHT,
    VERDICT_DECLINED,
    VERDICT_WRONG,
    VERDICT_NO_REFERENCE, // the reference is not accurate enough to judge; not counted as asked
    VERDICT_COUNT
} Verdict;

// Receives the `verdict` on one question of `kind`, with the `detail` of a wrong or declined
// answer.
typedef void (*VerdictSink)(const char *kind, Verdict verdict, const char *detail);

// Asks questions about `problem`, whose posterior must be tabulated: first with its values, then,
// where they apply, in symbols whose values are substituted afterwards.
void ask_questions(const Problem *problem, VerdictSink sink);
