// Runs a statement, which is a command, a declaration without a keyword or an expression.
#pragma once

#include "interp/context.h"

// Parses and runs `context->report->source`, and returns whether it succeeded. `command` receives
// the command that ran, if any.
bool dispatch_statement(Context *context, const Command **command);
// Returns the command called `word`, ignoring case and accepting aliases such as exit, or NULL.
const Command *find_command(const Session *session, const char *word);
// Returns the name of the command that `word` may be a misspelling of, or NULL.
const char *find_nearest_command(const Session *session, const char *word);
