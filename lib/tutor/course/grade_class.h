// Grades a directory of submissions.
#pragma once

#include "interp/context.h"

// Grades the files in `submission_directory` against the keys in `key_directory`. Writes
// gradebook.csv, mistakes.csv, summary.txt and feedback/ to `output_directory`, which must be new
// or empty, and returns the summary. A submission that cannot be graded is reported, and is not an
// error. Sets an error and returns NULL if a directory is unusable or a key is damaged. Collects
// garbage, so it must not be called during a statement.
const Report *grade_class(const Command *const *commands, const char *submission_directory,
                          const char *key_directory, const char *output_directory);
