// Collects the answers to a paper at the prompt, without feedback, and lets the student review
// them.
#pragma once

#include "tutor/practice/problem_set.h"

typedef struct AnswerSheet {
    Session *session; // its host must provide `read_line`
    const ProblemSet *set;
    const char **answers; // one per item; NULL if it is unanswered
    int minutes;          // the time allowed, or 0 for no limit
    // Returns the time in seconds. Required only if `minutes` is set.
    double (*read_clock)(void);
    // Called after each change to `answers[index]`; may be NULL. Sets an error and returns false to
    // end the collection.
    bool (*save_answer)(const struct AnswerSheet *sheet, int index);
    void *data;        // for `save_answer`
    int visited_count; // receives the number of leading items that were answered or skipped
} AnswerSheet;

// Asks each item from the first unanswered one, and then shows the answers for review, until the
// student types `submit` or `quit` or the time is up.
void collect_answers(AnswerSheet *sheet);
