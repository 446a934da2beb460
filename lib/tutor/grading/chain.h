// Evaluates the steps of a student's working.
#pragma once

#include "tutor/grading/answer.h"

typedef enum {
    WORKING_CHECK,
    // A reply may have labels and intermediate steps that cannot be read, but must end in a result.
    WORKING_REPLY,
} WorkingKind;

typedef struct {
    // `answer.key` is NULL if the step cannot be read. After a label such as ℓ′(θ), it is the key
    // of that intermediate result.
    Answer answer;
    const AstNode *clause;
} ChainStep;

typedef struct {
    int count;
    ChainStep *steps;
} Chain;

// Evaluates the clause `steps` into `chain`, without its labels. Sets an error and returns false if
// there are too many steps, or one that `kind` requires cannot be evaluated.
bool evaluate_chain(Context *context, const AnswerKey *key, const AstNode *steps, WorkingKind kind,
                    Chain *chain);
// Returns a text that is the same for readable steps that are written alike: those that name a
// distribution, or differ only in brackets, the order of terms or factors, + 0, × 1 or a power
// of 1.
const char *format_step_signature(const ChainStep *step);
// Returns true if the correct `answer` needs no further step: it names the family of its key, or is
// a number or a formula in the form of the key.
bool is_in_final_form(const Answer *answer);
