// Runs statements from -e, a file or a pipe.
#pragma once

#include "options.h"
#include "priori.h"

// Runs the statements of `source` and returns the exit status. Each statement runs as soon as its
// last line is read. Stops at the first error unless `keep_going`.
int batch_run_source(PrioriSession *session, InputSource source, bool keep_going);
