// Strings that live until the next problem is drawn.
#pragma once

// Returns the printf-formatted string. Aborts if the strings of one problem exceed the arena.
__attribute__((format(printf, 1, 2))) const char *format_text(const char *format, ...);
// Returns the `count` `values` as a list literal, such as "[1, 2.5]".
const char *format_list(int count, const double *values);
// Invalidates every string returned so far.
void release_texts(void);
