// Problems with their answer keys evaluated. Evaluation uses a separate session, so the student's
// model is unchanged.
#pragma once

#include "tutor/lesson/handout.h"
#include "tutor/practice/syllabus.h"

// A problem whose template has been expanded.
typedef struct {
    const char *file;  // used in error messages, and to locate its files
    const char *text;  // lesson source that starts with its title; NULL after an error
    const char *topic; // NULL if the problem is from a user's template
    int points;        // in hundredths, shared among its parts; 0 keeps the parts' own points
} ProblemText;

enum { NO_SEED = -1 };

// One lettered part of a problem.
typedef struct {
    const Report *preamble; // the text between the previous item and this one
    const Problem *problem;
    const char *topic;
    int problem_number; // from 1
    char letter;
    int points; // in hundredths
} ProblemItem;

typedef struct {
    const Command *const *commands;
    const char *command; // the statement that regenerates this problem set
    int seed;            // NO_SEED for a variant of an assignment
    int problem_count, item_count;
    ProblemItem *items;
    bool is_paper;               // its problems are numbered, and its points are shown
    HandoutSection introduction; // of a paper
    HandoutSection *problems;
} ProblemSet;

// Returns an empty problem set.
ProblemSet *problem_set_create(const Command *const *commands, const char *command, int seed,
                               bool is_paper);
// Evaluates the lesson source `text`, from `file`, as the introduction of `set`. Sets an error and
// returns false if it fails or has a question.
bool problem_set_introduce(ProblemSet *set, const char *file, const char *text);
// Evaluates `source` as the next problem of `set`, without adding it. Sets an error and returns
// NULL if a part fails or there is no question.
const HandoutSection *evaluate_problem(const ProblemSet *set, ProblemText source);
// Appends `problem`, a result of evaluate_problem, to `set`. Returns false if `problem` is NULL.
bool problem_set_add(ProblemSet *set, const HandoutSection *problem, const char *topic);

// Returns a one-problem quiz, where `argument` follows `quiz` in the regenerating command. Sets an
// error and returns NULL if `template` is invalid.
const ProblemSet *generate_quiz(const Command *const *commands, const char *argument,
                                const char *topic, Template template, int seed);

// Returns the points of problem `problem_number` of `set`, or of all problems if that is 0.
int sum_points(const ProblemSet *set, int problem_number);
// Returns a label such as "2(b)", or "(b)" in a quiz.
const char *format_item_label(const ProblemSet *set, const ProblemItem *item);
// Returns the index of the item that `label` names, as "2(b)", "2b" or "2" for its first part, or
// −1.
int find_item_index(const ProblemSet *set, const char *label);
// Returns the title and the instructions of the paper `set`.
Report *create_introduction_report(const ProblemSet *set);
