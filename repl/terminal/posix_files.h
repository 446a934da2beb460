// The POSIX implementation of the library's file callbacks.
#pragma once

#include "priori.h"

// The callbacks ignore their `data`. The state directory is $XDG_STATE_HOME/priori or
// ~/.local/state/priori, created on first use; the lesson path is $PRIORI_LESSONS.
extern const PrioriFileSystem posix_file_system;
