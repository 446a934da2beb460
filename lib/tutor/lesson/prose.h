// The inline content of a lesson: text, mathematics, code, and inline expressions that are
// evaluated when shown.
#pragma once

#include "session/session.h"

typedef enum {
    SPAN_TEXT,
    SPAN_EMPHASIS,
    SPAN_MATH,
    SPAN_CODE,
    SPAN_EXPRESSION,
    SPAN_IMAGE
} SpanKind;

typedef struct {
    SpanKind kind;
    const char *text; // for SPAN_EXPRESSION, `= EXPR` or `~ EXPR`; for SPAN_IMAGE, its description
    const char *path; // of a SPAN_IMAGE
    bool is_display;  // a SPAN_MATH is set on its own line
} ProseSpan;

typedef struct {
    int count;
    ProseSpan *spans;
} Prose;

struct cmark_node;

// Return the spans inside `node`, a Markdown paragraph or heading, or in the string `markdown`.
Prose prose_extract(struct cmark_node *node);
Prose prose_parse(const char *markdown);

// Runs `statements` as untrusted, without output, and returns the report of the last. Sets an error
// and returns NULL if one fails or there are none.
const Report *run_hidden_statements(Session *session, const char *statements);
// Return `prose` as one message per span, or as a single message. Both set an error and return NULL
// if an inline expression cannot be evaluated in `session`.
const Message **prose_evaluate_spans(Session *session, Prose prose);
const Message *prose_evaluate(Session *session, Prose prose);
// Returns `e` with each number rounded to three significant digits.
const Message *format_rounded(Expr e);
// Returns the concatenation of the `count` messages in `spans`.
const Message *join_spans(const Message *const *spans, int count);

// Returns the Markdown table in `prose`, each row of which starts and ends with `|`, or NULL if it
// is not a table. `spans` come from prose_evaluate_spans.
const Table *prose_parse_table(Prose prose, const Message *const *spans);
