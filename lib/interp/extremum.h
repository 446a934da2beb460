// Evaluates maximize(F, x) and minimize(F, x).
#pragma once

#include "interp/context.h"

// Returns whether `node` is a call to one of them.
bool is_extremum_call(const AstNode *node);
// Returns the supremum or infimum, and reports where it is attained. Sets an error and returns NULL
// if the arguments are invalid or it cannot be found.
Expr evaluate_extremum(Context *context, const AstNode *call, const NameBinding *variables);
