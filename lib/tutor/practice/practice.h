// Code shared by `quiz`, `exam` and `homework`: options, printing a problem set and recording
// grades.
#pragma once

#include "tutor/practice/problem_set.h"

typedef enum { OUTPUT_INTERACTIVE, OUTPUT_SCREEN, OUTPUT_MARKDOWN, OUTPUT_LATEX } PracticeOutput;

typedef struct {
    int seed;
    bool is_seeded; // the user chose the seed, so the problems must be reproducible
    bool solutions;
    PracticeOutput output; // never OUTPUT_INTERACTIVE without a terminal
    const char *path;      // the handout to write, or NULL
} PracticeOptions;

// The names of topics, for completion.
#define TOPIC_WORDS                                                                                \
    "bayes conjugacy hierarchy decision risk consistency predictive intervals jeffreys "           \
    "invariance propriety unit-information objective"

// Evaluate the option clauses of the statement; the second also chooses a seed if none is given.
// Both set an error and return false if an option is invalid.
bool evaluate_output_options(const Context *context, PracticeOptions *options);
bool evaluate_practice_options(Context *context, PracticeOptions *options);
// Prints `set` to `options.output`, which must not be OUTPUT_INTERACTIVE. Sets an error and returns
// false if the handout cannot be rendered or written.
bool print_problem_set(Context *context, const ProblemSet *set, PracticeOptions options);

// Appends the label, question and choices of `item` to `report`.
void report_problem_item(Report *report, const ProblemSet *set, const ProblemItem *item);
// Shows examples of the answer syntax, followed by `extra_text`.
void show_answer_instructions(Session *session, const char *extra_text);
// Records an answer to `item` under its topic. Stores any warning from the progress store in
// `*warning`, unless that is already set.
void record_grade(const ProblemItem *item, bool is_correct, const Message **warning);
