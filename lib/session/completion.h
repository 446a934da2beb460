// What the prompt can offer: completions, and the `help` pages that do not describe a command.
#pragma once

#include "interp/context.h"
#include "priori.h"

// Returns the candidates, possibly none, for `line`, the text before the cursor.
PrioriCompletion find_completions(const Session *session, const char *line);

// Returns the pages as Commands with no `run` function. The last has a NULL `name`.
const Command *list_help_topics(void);
