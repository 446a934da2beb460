// Evaluates a statement that is an expression, with the observed data substituted.
#pragma once

#include "interp/context.h"

// Parses the expression and reports its value. Sets an error and returns false if it is invalid.
bool run_expression_statement(Context *context);
// Returns `e`, the value of `node`, simplified and with the data substituted. Sets an error and
// returns NULL if it is undefined, not real or too large.
Expr compute_display_value(Context *context, const AstNode *node, Expr e);
