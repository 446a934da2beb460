// Evaluates a sum or product whose variable is an index, as in sum(x[i], i, 1, n).
#pragma once

#include "interp/context.h"

// Returns whether `node` is such a call.
bool is_indexed_sum(const AstNode *node);
// Returns `value`, that of `call`. Sets an error and returns NULL if `call` is a sum over i in
// which a sample is written without its index, as in sum(x, i, 1, n).
Expr check_no_row_index(const AstNode *call, Expr value);
// Returns the value of `call`: a statistic if it is over a whole sample, otherwise its terms one by
// one. Sets an error and returns NULL if neither is possible.
Expr evaluate_indexed_sum(Context *context, const AstNode *call, const NameBinding *variables);
