// String buffers and string utilities. Results are garbage-collected.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A growable string; initialise with `StringBuffer buffer = {0}`.
typedef struct {
    char *bytes;
    size_t length, capacity;
} StringBuffer;

// Append a string, `length` bytes, one byte or printf-formatted text to `buffer`.
void buffer_append(StringBuffer *buffer, const char *string);
void buffer_append_bytes(StringBuffer *buffer, const char *bytes, size_t length);
void buffer_append_char(StringBuffer *buffer, char byte);
__attribute__((format(printf, 2, 3))) void buffer_printf(StringBuffer *buffer, const char *format,
                                                         ...);
// Returns the NUL-terminated contents of `buffer`, without copying; "" if it is empty.
const char *buffer_get_string(const StringBuffer *buffer);

// Returns a NUL-terminated copy of the first `length` bytes of `bytes`.
const char *string_copy(const char *bytes, size_t length);
// Returns a copy of `string`, or NULL if it is NULL.
const char *string_duplicate(const char *string);
// Returns a new printf-formatted string.
__attribute__((format(printf, 1, 2))) const char *string_format(const char *format, ...);
// Returns true if `a` and `b` have the same contents or are both NULL.
bool string_equals(const char *a, const char *b);
// Returns true if `string` starts with `prefix`.
bool string_starts_with(const char *string, const char *prefix);
// Returns true if `word` is one of the space-separated `words`; false if either is NULL.
bool string_is_one_of(const char *word, const char *words);
// Returns the candidate with the smallest edit distance to `word`, or NULL if none is close enough
// to be a misspelling.
const char *string_find_nearest(const char *word, const char *const *candidates, int count);
