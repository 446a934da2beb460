// Data that a command names after its bar, as in `posterior theta | x = 13`.
#pragma once

#include "interp/context.h"

// Returns a copy of `context` whose model has only the data that the statement assigns after `|`,
// and whose statement lacks those assignments. Returns `context` if there are none. Sets an error
// and returns NULL if the data are invalid.
Context *apply_given_data(Context *context);
