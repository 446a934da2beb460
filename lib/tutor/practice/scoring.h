// Awards points for the answers to a paper, with credit for working and for following through.
#pragma once

#include "tutor/practice/problem_set.h"

enum { MAX_ANSWER_BYTES = 2000 };

typedef enum {
    SCORE_UNANSWERED,
    SCORE_REJECTED,  // it cannot be read, or leaves the work to priori
    SCORE_UNDECIDED, // priori cannot tell, or ran out of budget; a person should decide
    SCORE_INCORRECT,
    SCORE_FOLLOWED_THROUGH, // incorrect, but right for the student's earlier answer
    SCORE_CORRECT,
} ScoreKind;

typedef struct {
    ScoreKind kind;
    int points; // in hundredths
    const char *answer;
    Grade grade;
    const Message *comment; // the verdict, and the reason for the points
} ItemScore;

// Grades `answer`, which is untrusted, within the size limit and the budget for one answer. Fails
// as problem_grade_answer does, or with a limit error.
bool grade_untrusted_answer(Session *session, const Problem *problem, const char *answer,
                            Grade *grade);
// Returns one score per item of `set`. `answers` has one text per item, NULL if it is unanswered.
// All of them share one budget. Sets an error only at an interrupt.
const ItemScore *score_answers(Session *session, const ProblemSet *set, const char *const *answers);
// Returns the points that `scores` earn in problem `problem_number`, or in all if that is 0.
int sum_scores(const ProblemSet *set, const ItemScore *scores, int problem_number);
// Returns a report with the question `item`, the answer, its verdict and its points.
Report *create_score_report(const ProblemSet *set, const ProblemItem *item, const ItemScore *score);
// Returns `answer` on one line, cut to MAX_ANSWER_BYTES.
const char *join_answer_lines(const char *answer);
