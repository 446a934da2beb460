// The error state of the running statement. The first error is kept, so callers only propagate
// failure.
#pragma once

#include "runtime/message.h"

// Bit flags, so that error_recover_from can take a set of them.
typedef enum {
    ERROR_NONE = 0,
    ERROR_INVALID = 1 << 0,   // the input is malformed, or contradicts the model
    ERROR_UNDEFINED = 1 << 1, // the requested quantity does not exist
    ERROR_UNABLE = 1 << 2,    // the method cannot compute the result; another method may
    ERROR_IO = 1 << 3,        // a file cannot be read or written
    ERROR_LIMIT = 1 << 4,     // a stated limit is exceeded
    ERROR_INTERRUPT = 1 << 5, // the user pressed Ctrl-C
} ErrorKind;

enum {
    // The result is missing, whether it does not exist or could not be computed.
    ERRORS_NO_RESULT = ERROR_UNABLE | ERROR_UNDEFINED,
    // A candidate that the caller constructed was rejected, for any mathematical reason.
    ERRORS_REJECTED = ERRORS_NO_RESULT | ERROR_INVALID,
    ERRORS_RECOVERABLE = ERRORS_REJECTED | ERROR_IO,
};

enum { NO_POSITION = -1 };

typedef struct Error {
    ErrorKind kind;
    const Message *message; // the cause, as a sentence for the user
    const Message *hint;    // a suggested fix; may be NULL
    int position;           // byte offset in the statement, or NO_POSITION
} Error;

// Each sets the current error, unless one is already set, and returns NULL, so `return
// set_error(...)` works in functions that return a pointer or bool. `format` is as for
// format_message. A limit error replaces a recoverable error; an interrupt replaces any error.
void *set_error_of_kind(ErrorKind kind, int position, const char *format, ...);
#define set_error(...) set_error_of_kind(ERROR_INVALID, NO_POSITION, __VA_ARGS__)
#define set_error_at(position, ...) set_error_of_kind(ERROR_INVALID, position, __VA_ARGS__)
#define set_undefined_error(...) set_error_of_kind(ERROR_UNDEFINED, NO_POSITION, __VA_ARGS__)
#define set_unable_error(...) set_error_of_kind(ERROR_UNABLE, NO_POSITION, __VA_ARGS__)
#define set_io_error(...) set_error_of_kind(ERROR_IO, NO_POSITION, __VA_ARGS__)
#define set_limit_error(...) set_error_of_kind(ERROR_LIMIT, NO_POSITION, __VA_ARGS__)
void *set_interrupt_error(void);
// Set the hint or the position of the current error if it has none. Both return NULL.
void *set_error_hint(const char *format, ...);
void *set_error_position(int position);

// Returns true if an error is set.
bool has_error(void);
// Returns the current error; its kind is ERROR_NONE if there is none.
const Error *error_get_current(void);
// Returns how many times a limit or Ctrl-C has aborted a computation. Data under construction at
// that time may be incomplete.
long error_get_abort_count(void);
// Clears the current error, whatever its kind.
void error_clear(void);
// Makes `error` the current error.
void error_restore(Error error);
// Clears an ERROR_UNABLE before a fallback method runs. Returns false if another error is set.
bool error_recover(void);
// Clears an error whose kind is among `kinds`, a subset of ERRORS_RECOVERABLE. Returns false if
// another error is set.
bool error_recover_from(unsigned kinds);
