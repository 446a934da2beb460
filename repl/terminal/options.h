// Parses the command-line options.
#pragma once

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

typedef enum {
    TASK_RUN,
    TASK_HELP,
    TASK_VERSION,
    TASK_CHECK_LESSON,
    TASK_HANDOUT,
    TASK_ASSIGN,
    TASK_GRADE
} Task;

// A source of statements: either `text`, the argument of -e, or the path `file`, where - is
// standard input.
typedef struct {
    const char *text, *file;
} InputSource;

typedef struct {
    Task task;
    bool json, keep_going, ascii, solutions;
    int instructor_task_count; // of the options that select an instructor's task
    const char *subject;       // the argument of that option
    const char *output_path, *roster_path, *key_directory;
    int seed_count;   // 0 if it is not given
    int source_count; // in the order given
    InputSource *sources;
} Options;

// Parses `argv` into `*options`, whose `sources` the caller frees. Prints an error and returns
// false on invalid usage.
bool options_parse_args(Options *options, int argc, char **argv);
extern const char options_help[];
