// One question of a lesson: evaluation of its answer key, and grading. These functions
// display nothing and leave the session state unchanged.
#pragma once

#include "tutor/grading/grade.h"
#include "tutor/lesson/prose.h"

typedef struct {
    Prose text;
    const char *test; // statements whose result is a boolean; NULL counts as true
    bool expected;    // the choice is correct if `test` evaluates to this
} ExerciseChoice;

// The author's response to one wrong answer.
typedef struct {
    const char *answer; // a reply, which may contain queries; or a choice's letter or first words
    Prose text;
} ExerciseFeedback;

typedef enum {
    DERIVATION_OPTIONAL,
    DERIVATION_REQUIRED,        // `working: derive`
    DERIVATION_OF_GIVEN_RESULT, // `working: show`; the question ends with its answer
} DerivationKind;

typedef struct {
    int line;
    Prose prompt, explanation;
    const char *setup; // statements that apply to this question only; may be NULL
    const char *key; // the left side of the equivalent `check` statement; NULL for multiple choice
    bool is_multi_select; // any number of the choices may be correct
    bool is_key_withheld; // the choices are marked `[?]`, as in a student's copy
    int points;           // in hundredths
    double tolerance;     // of a numerical answer; 0 selects the rule for rounded decimals
    bool is_tolerance_relative;
    DerivationKind derivation;
    int choice_count, hint_count, feedback_count;
    ExerciseFeedback *feedback;
    ExerciseChoice *choices;
    Prose *hints;
} Exercise;

// An exercise with its answer key evaluated. It stores the session state in which it was created,
// so it can be graded after that state has changed.
typedef struct {
    const Exercise *exercise;
    const Snapshot *snapshot;
    const Message *prompt, *explanation; // `explanation` may be NULL
    const Message **choices, **hints, **feedback;
    bool *is_correct; // one per choice
    AnswerKey key;
    SessionState state; // the state in which `key` was evaluated
    const Message *answer;
} Problem;

// Evaluates `exercise` in the current state of `session`. Sets an error and returns NULL if its
// key, a choice test or an inline expression cannot be evaluated.
const Problem *problem_create(Session *session, const Exercise *exercise);
// Grades `answer`, the student's input (3/4, Beta(2, 3), p | x ~ Beta(2, 3), a chain of steps or "a
// c"), into `grade`. Sets an error and returns false if it cannot be parsed or ends in a query that
// priori would compute; an incorrect answer returns true.
bool problem_grade_answer(Session *session, const Problem *problem, const char *answer,
                          Grade *grade);
// Works as problem_grade_answer, but does not reset the budget.
bool problem_grade_within_budget(Session *session, const Problem *problem, const char *answer,
                                 Grade *grade);
// Returns the index of the author's feedback for `answer`, whose grade is `grade`, or −1.
int problem_find_feedback(const Problem *problem, const char *answer, const Grade *grade);

// Returns the correct answer in input syntax.
const char *problem_format_answer(const Problem *problem);
// Returns the question text, without its choices.
const Message *problem_format_prompt(const Problem *problem);
// Append to `report` the choices of `problem`, or its solution.
void problem_report_choices(Report *report, const Problem *problem, const char *indent);
void problem_report_solution(Report *report, const Problem *problem);
