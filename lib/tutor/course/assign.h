// Gives each student on a roster a variant of an assignment.
#pragma once

#include "interp/context.h"

// Writes a variant of the assignment `assignment_path` for each student of `roster_path` to
// `output_directory`/students, and its key to `output_directory`/keys. A file that exists with the
// same contents is kept. Returns a summary. Sets an error and returns NULL, having written nothing,
// if an input is invalid or a file exists with other contents. Collects garbage, so it must not be
// called during a statement.
const Report *assign_variants(const Command *const *commands, const char *assignment_path,
                              const char *roster_path, const char *output_directory);
