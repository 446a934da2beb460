// Interactive prompts for lessons and practice problems. The session's host must provide
// `read_line`. State changes made by statements run at a prompt are reverted afterwards.
#pragma once

#include "tutor/lesson/exercise.h"

typedef enum {
    PROMPT_CONTINUE,         // Enter at a pause
    PROMPT_CORRECT,          // correct on the first attempt, with no help
    PROMPT_CORRECT_ASSISTED, // correct after help or an incorrect attempt
    PROMPT_SOLUTION_SHOWN,   // the student requested the solution
    PROMPT_SKIPPED,
    PROMPT_BACK,
    PROMPT_QUIT, // quit, Ctrl-C or Ctrl-D
} PromptResult;

// What the student has been shown during one lesson or quiz. Initialise only `session`.
typedef struct {
    Session *session;
    // The questions that have had a hint, a solution, a wrong answer or a result from priori.
    int assisted_count;
    const Exercise **assisted;
    ReportList results; // of the student's own statements, other than arithmetic and `help`
} Dialogue;

// Returns true if a correct answer to `exercise` would no longer be right at the first try.
bool dialogue_is_assisted(const Dialogue *dialogue, const Exercise *exercise);

// Reads one line into `*line` and trims its whitespace. Returns false for a navigation command,
// Ctrl-C or Ctrl-D, and stores which in `*result`.
bool dialogue_read_line(Session *session, const char *prompt, const char **line,
                        PromptResult *result);
// Returns true if `line` is one of the space-separated `words`, ignoring case.
bool is_keyword(const char *line, const char *words);
// Returns true if `line` is a command or `try EXPR`, and not an answer.
bool is_student_statement(const Session *session, const char *line);
// Shows the form that an answer to `problem` takes, followed by `other_options`.
void show_answer_help(Session *session, const Problem *problem, const char *other_options);
// Immediately shows one block of `kind`, formatted as by format_message. It is omitted from JSON
// output.
void show_paragraph(Session *session, BlockKind kind, const char *format, ...);
// Prompts until the student presses Enter or types a navigation command. Returns PROMPT_CONTINUE,
// PROMPT_BACK or PROMPT_QUIT.
PromptResult dialogue_wait_for_enter(Dialogue *dialogue);
// Shows the question and choices of `problem` under a `label` such as "Question 2 of 5".
void dialogue_show_problem(Session *session, const Problem *problem, const char *label);
// Shows `problem` under `label` and grades answers until one is correct, or the student requests
// the solution or types a navigation command. Returns which occurred.
PromptResult dialogue_ask(Dialogue *dialogue, const Problem *problem, const char *label);
