#include "runtime/string_buffer.h"

#include "runtime/heap.h"
#include "runtime/integers.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void reserve_capacity(StringBuffer *buffer, size_t extra) {
    size_t required = buffer->length + extra + 1;
    if (buffer->bytes && required <= buffer->capacity)
        return;
    size_t capacity = required > 2 * buffer->capacity + 32 ? required : 2 * buffer->capacity + 32;
    char *bytes = heap_alloc_bytes(capacity);
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, buffer->length);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
}

void buffer_append_bytes(StringBuffer *buffer, const char *bytes, size_t length) {
    reserve_capacity(buffer, length);
    if (length)
        memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_append(StringBuffer *buffer, const char *string) {
    buffer_append_bytes(buffer, string, strlen(string));
}

void buffer_append_char(StringBuffer *buffer, char byte) {
    buffer_append_bytes(buffer, &byte, 1);
}

__attribute__((format(printf, 2, 0))) static void
append_formatted(StringBuffer *buffer, const char *format, va_list arguments) {
    va_list arguments_copy;
    va_copy(arguments_copy, arguments);
    char local[128];
    int length = vsnprintf(local, sizeof local, format, arguments);
    if (length >= 0 && (size_t)length < sizeof local) {
        buffer_append_bytes(buffer, local, (size_t)length);
    } else if (length > 0) {
        reserve_capacity(buffer, (size_t)length);
        vsnprintf(buffer->bytes + buffer->length, (size_t)length + 1, format, arguments_copy);
        buffer->length += (size_t)length;
    }
    va_end(arguments_copy);
}

void buffer_printf(StringBuffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_formatted(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_get_string(const StringBuffer *buffer) {
    return buffer->bytes ? buffer->bytes : "";
}

const char *string_copy(const char *bytes, size_t length) {
    char *copy = heap_alloc_bytes(length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

const char *string_duplicate(const char *string) {
    return string ? string_copy(string, strlen(string)) : NULL;
}

const char *string_format(const char *format, ...) {
    StringBuffer buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&buffer, format, arguments);
    va_end(arguments);
    return buffer_get_string(&buffer);
}

bool string_equals(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool string_starts_with(const char *string, const char *prefix) {
    // The lexer tests many prefixes at each character, and nearly all differ in their first byte.
    return !*prefix || (*string == *prefix && strncmp(string, prefix, strlen(prefix)) == 0);
}

bool string_is_one_of(const char *word, const char *words) {
    for (; word && words && *words; words += *words == ' ') {
        const char *rest = word;
        for (; *rest == *words && *words && *words != ' '; words++)
            rest++;
        if (!*rest && (!*words || *words == ' '))
            return true;
        while (*words && *words != ' ')
            words++;
    }
    return false;
}

enum { MAX_WORD_LENGTH = 40 };

static bool equals_ignoring_case(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Counts insertions, deletions, substitutions and adjacent transpositions, ignoring case.
static int compute_edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > MAX_WORD_LENGTH || columns > MAX_WORD_LENGTH)
        return MAX_WORD_LENGTH;
    int cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1] = {{0}};
    for (int k = 0; k <= MAX_WORD_LENGTH; k++)
        cost[k][0] = cost[0][k] = k;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            int best = min_int(min_int(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !equals_ignoring_case(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && equals_ignoring_case(a[i - 1], b[j - 2]) &&
                equals_ignoring_case(a[i - 2], b[j - 1]))
                best = min_int(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *string_find_nearest(const char *word, const char *const *candidates, int count) {
    size_t length = strlen(word);
    int max_distance = (length > 2) + (length > 5) + (length > 9);
    const char *nearest = NULL;
    for (int k = 0; k < count; k++) {
        int distance = compute_edit_distance(word, candidates[k]);
        if (distance <= max_distance) {
            nearest = candidates[k];
            max_distance = distance - 1;
        }
    }
    return nearest;
}
