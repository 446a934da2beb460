// Decodes and measures UTF-8, and transliterates mathematical symbols to ASCII and LaTeX.
#pragma once

#include "runtime/string_buffer.h"

#include <stdint.h>

typedef struct {
    const char *unicode, *ascii;
    const char *latex; // for math mode
} SymbolSpelling;

typedef enum { SCRIPT_NONE, SCRIPT_SUB, SCRIPT_SUPER } ScriptKind;

// Returns the code point at `*cursor` and advances past it. An invalid byte gives U+FFFD.
uint32_t read_code_point(const char **cursor);
// Returns the width of `text` in terminal columns.
int measure_text_width(const char *text);
// Returns the byte length of the longest prefix of `text` that fits in `width` columns.
size_t measure_fitting_prefix(const char *text, int width);

// Returns the non-ASCII symbol that `text` starts with, or NULL.
const SymbolSpelling *find_spelling(const char *text);
// Returns the Greek letter whose name is the first `length` bytes of `name`, or NULL.
const SymbolSpelling *find_greek_letter(const char *name, size_t length);
// Returns the symbol for a LaTeX `command` such as \leq, or NULL.
const SymbolSpelling *find_latex_spelling(const char *command);
// Returns `text` in subscript or superscript characters, or NULL if Unicode lacks one of them.
const char *convert_to_script(const char *text, ScriptKind script);
// Consumes subscript or superscript characters at `*cursor`, stores their ASCII form in `*run`, and
// returns their kind. Returns SCRIPT_NONE if there are none.
ScriptKind read_script(const char **cursor, const char **run);

// Returns `text` as valid UTF-8, with every control character except newline replaced.
const char *convert_to_printable(const char *text);
// Returns `text` as printable ASCII: θ becomes theta.
const char *convert_to_ascii(const char *text);
// Returns `text` escaped for LaTeX's text mode.
const char *escape_latex_text(const char *text);
