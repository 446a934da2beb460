// An instructor's list of problems: topics, templates and own questions, with their points. The
// format is in docs/instructors.md.
#pragma once

#include "tutor/practice/problem_set.h"

enum { MAX_ASSIGNMENT_PROBLEMS = 50 };

// The source from which one problem is drawn.
typedef struct {
    TopicList topics;  // empty for a user's template
    Template template; // a user's template
    int points;        // as in ProblemText
} ProblemSpec;

typedef struct {
    const char *title;
    Template introduction; // starts with the title; its `file` is the assignment's
    const char *seed;      // the text of `@seed`, or ""
    int problem_count;
    ProblemSpec *problems;
} Assignment;

// Returns the file `path` as a template. Sets an error and leaves `text` NULL if it cannot be read
// or is not UTF-8.
Template load_template(const char *path);
// Returns whether the text of `file` has a `@problem` line.
bool is_assignment(Template file);
// Parses `file`, and reads the templates that it names. Sets an error with the line number and
// returns NULL if it is malformed.
const Assignment *parse_assignment_file(Template file);

// Returns `spec` with one of its templates, chosen at random among those whose `file` is not in
// `used_files` if there are any, as its `template`, and with only the topic of that template.
ProblemSpec choose_spec_template(ProblemSpec spec, StringList used_files, RandomGenerator *random);
// Expands the `template` of `spec`. Sets an error and leaves `text` NULL if it is malformed.
ProblemText draw_problem(ProblemSpec spec, RandomGenerator *random);
