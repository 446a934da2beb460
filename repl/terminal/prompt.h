// The interactive read-eval-print loop.
#pragma once

#include "priori.h"

// Reads and runs statements in `session` until Ctrl-D or `quit`.
void prompt_run_loop(PrioriSession *session);
// Implements PrioriHost.read_line: returns the line entered at `prompt`, or NULL after Ctrl-C or
// Ctrl-D.
const char *prompt_read_line(void *data, const char *prompt);
