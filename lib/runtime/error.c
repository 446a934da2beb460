#include "runtime/error.h"

#include "runtime/heap.h"
#include "runtime/symbolic_attempt.h"

#include <assert.h>

static Error current_error = {.position = NO_POSITION};

static long abort_count;

void *set_error_of_kind(ErrorKind kind, int position, const char *format, ...) {
    // A limit error replaces a recoverable error, which a fallback could otherwise clear.
    if (kind == ERROR_LIMIT)
        abort_count += error_recover_from(ERRORS_RECOVERABLE);
    if (has_error())
        return NULL;
    heap_add_root(&current_error, sizeof current_error);
    va_list arguments;
    va_start(arguments, format);
    current_error = (Error){kind, vformat_message(format, arguments), NULL, position};
    va_end(arguments);
    return NULL;
}

void *set_interrupt_error(void) {
    if (current_error.kind != ERROR_INTERRUPT) {
        error_clear();
        set_error_of_kind(ERROR_INTERRUPT, NO_POSITION, "Interrupted. Nothing was changed.");
        abort_count++;
    }
    return NULL;
}

void *set_error_hint(const char *format, ...) {
    if (current_error.kind == ERROR_NONE || current_error.kind == ERROR_INTERRUPT ||
        current_error.hint)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    current_error.hint = vformat_message(format, arguments);
    va_end(arguments);
    return NULL;
}

void *set_error_position(int position) {
    if (has_error() && current_error.position == NO_POSITION)
        current_error.position = position;
    return NULL;
}

bool has_error(void) {
    return current_error.kind != ERROR_NONE;
}

const Error *error_get_current(void) {
    return &current_error;
}

long error_get_abort_count(void) {
    return abort_count;
}

void error_restore_abort_count(long count) {
    abort_count = count;
}

void error_clear(void) {
    current_error = (Error){.position = NO_POSITION};
}

void error_restore(Error error) {
    current_error = error;
}

bool error_recover(void) {
    return error_recover_from(ERROR_UNABLE);
}

bool error_recover_from(unsigned kinds) {
    assert(!(kinds & ~(unsigned)ERRORS_RECOVERABLE));
    if (current_error.kind & kinds)
        error_clear();
    return !has_error();
}
