// Evaluates queries inside expressions: mean(theta), P(theta < 1/2), marginal(y), new(y).
#pragma once

#include "interp/context.h"

// Returns whether the call or index `node` is a query. mean(y) of a sample is a statistic, not a
// query.
bool is_query(Context *context, const AstNode *node);
// Returns whether `node` is a call or an index with the name of a query, whatever its arguments.
bool has_query_name(const AstNode *node);
// Returns the value of the query `node`. Sets an error and returns NULL if it is invalid or cannot
// be computed.
Expr evaluate_query(Context *context, const AstNode *node);
// Returns the target and the conditions of the query `node`, and stores its second argument, or
// NULL, in `argument`. Sets an error and returns NULL if they are invalid.
struct Query *parse_query_call(Context *context, const AstNode *node, Expr *argument);
// Reports `value` with its label, such as E[θ | y], for a query that is an entire statement.
void report_query_result(Context *context, const AstNode *node, Expr value);
