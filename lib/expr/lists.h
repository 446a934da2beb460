// Set operations, substitution and selection on lists of expressions. Results keep the order of
// the first argument.
#pragma once

#include "expr/assumptions.h"
#include "expr/traversal.h"

// Returns true if `e` is an element of `list`.
bool exprs_has(ExprList list, Expr e);
// Appends the elements of `more` that `list` does not have.
void exprs_add_missing(ExprList *list, ExprList more);
// Returns the elements of `list` that are not in `removed`.
ExprList exprs_subtract(ExprList list, ExprList removed);
// Returns the elements of `list` that occur in `e`.
ExprList exprs_select_used(ExprList list, Expr e);
// Returns `count` distinct dummy symbols called `name`.
ExprList exprs_create_dummies(int count, const char *name);
// Returns the FN_LIST expression with the elements of `list`.
Expr exprs_to_expr(ExprList list);
// Returns `e` with each element of `from` replaced by that of `to`, as ex_substitute_all does.
Expr ex_substitute_list(Expr e, ExprList from, ExprList to);
// Returns the sum of the terms of `e` that contain one of `symbols`.
Expr ex_select_terms(Expr e, ExprList symbols);
// Returns true if a bound of `range` contains one of `symbols`.
bool range_depends_on_any(Range range, ExprList symbols);
