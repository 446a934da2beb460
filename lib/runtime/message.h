// Text with embedded mathematics, stored as segments until it is rendered as Unicode, plain text or
// LaTeX. Format strings use Unicode (ℓ′ ∝ − → ∞ ≤ Σ ∫ √ θ), which renderers transliterate.
//
// $...$ delimits mathematical notation. Conversions: %m Expr, %p Message (NULL is empty), %s
// verbatim string, %d int, %z size_t, %g double; %% and %$ are literal characters.
//
// Example: format_message("Take $−E$, using $E[%m] = %m$", y, theta)
#pragma once

#include <stdarg.h>
#include <stdbool.h>

struct Node;

typedef enum { SEGMENT_TEXT, SEGMENT_VERBATIM, SEGMENT_EXPR, SEGMENT_NUMBER } SegmentKind;

typedef struct {
    SegmentKind kind;
    bool in_math;
    bool is_display;  // a handout sets this mathematics on its own line
    const char *text; // SEGMENT_TEXT: from the format; SEGMENT_VERBATIM: from %s
    const struct Node *expr;
    double number;
    // What an author wrote, which a handout uses in place of `text`; each may be NULL.
    const char *tex, *image_path, *image_description;
} MessageSegment;

typedef struct Message {
    int count;
    MessageSegment *segments;
} Message;

// Return the message built from `format` and its arguments. Never return NULL.
const Message *format_message(const char *format, ...);
const Message *vformat_message(const char *format, va_list arguments);
// Returns the concatenation of `list`, `separator` (a format string) and `item`, or only one of
// `list` and `item` if the other is NULL.
const Message *message_join(const Message *list, const char *separator, const Message *item);
