// Mathematics in Markdown: preserves it between dollar signs during parsing, and converts its TeX.
#pragma once

#include <cmark.h>
#include <stdbool.h>

typedef struct {
    const char *end;  // the position after the closing delimiter; NULL if there is no span
    const char *text; // the `length` bytes of mathematics
    size_t length;
    bool is_display;
} MathSpan;

// Returns the span that starts at `start`: $...$, $$...$$, \(...\), \[...\], a display environment
// or a macro definition.
MathSpan markdown_find_math(const char *start);
// Parses `markdown` with the markup characters inside mathematics masked. The caller frees the
// document with cmark_node_free.
cmark_node *markdown_parse(const char *markdown);
// Returns a garbage-collected copy of `literal`, a string from a markdown_parse document, with its
// masked characters restored.
const char *markdown_unmask_text(const char *literal);

// Returns `math` in Unicode notation: theta and \theta become θ, and \frac{1}{n + 1} becomes 1/(n +
// 1). Unknown commands are copied unchanged.
const char *convert_tex_math(const char *math);
