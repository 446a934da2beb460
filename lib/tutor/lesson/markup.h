// Formatters for the elements of a handout, one set per output format. Lesson text is escaped,
// never interpreted as markup.
#pragma once

#include "tutor/lesson/prose.h"

// Every function except `format_span` returns complete paragraphs followed by a blank line.
typedef struct {
    const char *preamble, *postamble;
    const char *figure_suffix;
    const char *image_suffixes; // the formats of the images that it can include
    const char *(*format_span)(SpanKind kind, const Message *text);
    // In the next two functions, `text` is output of `format_span`.
    const char *(*format_heading)(int level, const char *text);
    const char *(*format_paragraph)(int level, const char *marker, const char *text);
    const char *(*format_code)(const char *lines);
    const char *(*format_block)(const Block *block); // steps or a table
    const char *(*format_figure)(const char *file, const char *description);
    const char *(*format_display)(const Message *math);
    // The lines for a student's name, and a question with `line_count` empty lines for its answer.
    const char *name_lines;
    const char *(*format_question)(const char *text, int line_count);
} Markup;

extern const Markup markdown_markup, latex_markup;
