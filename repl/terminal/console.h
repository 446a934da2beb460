// Writes reports, pause prompts and the progress line to standard output and standard error.
#pragma once

#include "options.h"
#include "priori.h"

// Initialises the console from `options`, and returns a host with its output callbacks. Sets only
// the LC_CTYPE locale, so that numbers keep their decimal point.
PrioriHost console_init(const Options *options);
// Returns whether standard input and output are terminals and --json is off, so that prompts and
// pauses are allowed.
bool console_is_interactive(void);
// Returns whether standard output accepts colour escape sequences.
bool console_has_colour(void);

// Write `text` to standard output, and flush it. Each exits the program on a write error.
void console_write_text(const char *text);
void console_flush_output(void);
// Returns whether a report has produced output since the previous call, and clears that flag.
bool console_reset_output_flag(void);

// Writes "priori: `subject`: `detail`" to standard error.
void console_print_error(const char *subject, const char *detail);
