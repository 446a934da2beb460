// Wraps messages into lines of a given width.
#pragma once

#include "render/math.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"

// Returns `text` as at least one line of at most `width` columns. Mathematics is split only if it
// exceeds a full line, and then at its lowest-precedence operator. A matrix is laid out in rows if
// it fits.
StringList wrap_message(const Message *text, Notation notation, int width);
// Returns the width of the widest line, in columns.
int measure_lines_width(StringList lines);
// Returns line `row`, or "" if `row` is out of range.
const char *get_line(StringList lines, int row);
// Appends `text`, then spaces up to `width` columns.
void buffer_append_padded(StringBuffer *out, const char *text, int width);
// Returns the column of the first relation (=, ∝, ~, ≈) outside brackets, or −1 if there is none.
int find_relation_column(const char *line);
