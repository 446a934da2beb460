// A growable string on the C heap.
#pragma once

#include <stddef.h>

// Initialise with `LineBuffer buffer = {0}`, and pass `bytes` to free.
typedef struct {
    char *bytes; // NUL-terminated after the first line_buffer_append
    size_t length, capacity;
} LineBuffer;

// Appends `length` `bytes` to `buffer`. Exits the program if memory is exhausted.
void line_buffer_append(LineBuffer *buffer, const char *bytes, size_t length);
// Returns `memory`, the result of an allocation. Exits the program if it is NULL.
void *check_allocation(void *memory);
