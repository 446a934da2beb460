// Expands a problem's template into lesson text. The format is in docs/practice.md.
#pragma once

#include "numeric/random.h"
#include "runtime/split.h"

typedef struct {
    const char *file; // used in error messages
    const char *text;
    int line_offset; // the number of lines of `file` before `text`
} Template;

// Returns the lesson text of `template`, taking every random choice from `random` and running no
// statements. Sets an error with the line number and returns NULL if it is malformed.
const char *template_expand(Template template, RandomGenerator *random);
// Returns the lines of `text`, without a byte order mark, carriage returns or no-break spaces.
StringList split_text_lines(const char *text);
// Returns the text after `directive` if that is the first word of `line`, and otherwise NULL.
const char *match_directive(const char *line, const char *directive);
// Puts `location` and a colon before the message of the current error, and returns NULL.
void *prefix_error(const char *location);
// Returns the embedded file lessons/quiz/`name`.txt. Its `text` is NULL if there is none.
Template template_find_builtin(const char *name);
