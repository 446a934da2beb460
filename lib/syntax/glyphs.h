// Non-ASCII mathematical characters with their canonical spellings, and UTF-8 decoding.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GLYPH_SPACE,
    GLYPH_LETTER,
    GLYPH_WORD,
    GLYPH_OPERATOR,
    GLYPH_ACCENT,
    GLYPH_SUPERSCRIPT,
    GLYPH_SUBSCRIPT,
    GLYPH_FRACTION,
} GlyphKind;

typedef struct {
    const char *utf8, *canonical;
    GlyphKind kind;
} Glyph;

#define ASCII_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Returns the glyph that `text` starts with, or NULL if there is none.
const Glyph *find_glyph(const char *text);
// Returns whether `name` is one Latin or Greek letter with optional digits or subscript: n, theta2,
// mu_a.
bool is_letter_name(const char *name);
// Returns the ASCII letters of `word`, in lower case.
const char *extract_lowercase_letters(const char *word);
// Returns `text` advanced past its leading byte order mark, if it has one.
const char *skip_byte_order_mark(const char *text);
// Returns the byte length of the first UTF-8 character of `text`, or 0 if it is invalid.
int utf8_get_length(const char *text);
// Stores the first code point of `text` in `code_point` and returns its byte length, or 0 if it is
// invalid UTF-8.
int utf8_decode(const char *text, uint32_t *code_point);
