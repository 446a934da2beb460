#include "line_buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *check_allocation(void *memory) {
    if (!memory) {
        fputs("priori: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void line_buffer_append(LineBuffer *buffer, const char *bytes, size_t length) {
    if (buffer->length + length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + length + 1);
        buffer->bytes = check_allocation(realloc(buffer->bytes, buffer->capacity));
    }
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}
