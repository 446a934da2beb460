// A session of the library, driven through priori.h and read as JSON.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// Replaces the session with a new one, and runs `script` in it. Returns false if that fails.
bool start_session(const char *script);
// Runs `script`, and returns the JSON of the statement that ran last; valid until the next call.
const json_t *run_script(const char *script);
// Returns the script of start_session and the last one run since, to reproduce an answer.
const char *get_reproducer(void);
// Returns the value of the JSON number, "inf" or "-inf" `value`, and otherwise NaN.
double read_number(const json_t *value);
