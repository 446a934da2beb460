// Searching and substitution in expressions. Bound variables are respected: y[i] does not occur in
// sum(y).
#pragma once

#include "expr/expr.h"

// Return true if `e` contains `part` (any node), any of `parts`, or a call of `function`.
bool ex_contains(Expr e, Expr part);
bool ex_contains_any(Expr e, ExprList parts);
bool ex_contains_call(Expr e, Function function);
// Return true if `e` contains a call with one of `traits`, or a node that satisfies `predicate`.
bool ex_contains_trait(Expr e, unsigned traits);
bool ex_contains_node(Expr e, bool (*predicate)(Expr e));
// Returns true if `e` is valid and has no free symbol and no unbound indexed symbol or column.
bool ex_is_closed(Expr e);
// Returns the free symbols of `e` in order of first appearance, excluding indexed symbols inside
// reductions.
ExprList ex_find_symbols(Expr e);
// Returns the free symbols of `e`, including indexed symbols inside reductions.
ExprList ex_find_all_symbols(Expr e);
// Returns the first indexed symbol or column that no reduction binds, or NULL if there is none.
Expr ex_find_first_indexed(Expr e);
// Returns every distinct node of `e`, bound or not, that satisfies `predicate`, innermost first.
ExprList ex_find_all(Expr e, bool (*predicate)(Expr e, void *context), void *context);
// Like ex_find_all, for a `predicate` that needs no context.
ExprList ex_find_nodes(Expr e, bool (*predicate)(Expr e));
// Returns the distinct calls in `e` that have one of `traits` and, unless it is NULL, contain `x`.
ExprList ex_find_by_trait(Expr e, unsigned traits, Expr x);
// Return the distinct nodes of `e` of the named kind, innermost first.
ExprList ex_find_calls(Expr e, Function function);
ExprList ex_find_columns(Expr e);
ExprList ex_find_nonsmooth(Expr e);
ExprList ex_find_tail_areas(Expr e);
// Returns true if `e` contains a node that satisfies ex_is_tail_area.
bool ex_contains_tail_area(Expr e);
// Returns the distinct reductions in `e`, innermost first.
ExprList ex_find_reductions(Expr e);
// Returns the first symbol among `name`, name1, name2, ... that does not occur in `avoid`.
Expr ex_create_fresh_symbol(const char *name, Expr avoid);

// Return `e` with each node `from` replaced by `to`, simultaneously. Return NULL if `e` is NULL.
Expr ex_substitute(Expr e, Expr from, Expr to);
Expr ex_substitute_all(Expr e, int count, const Expr *from, const Expr *to);
// Like ex_substitute_all, but also replaces indexed symbols inside reductions, e.g. by columns.
Expr ex_substitute_bound(Expr e, int count, const Expr *from, const Expr *to);
// Returns `e` rebuilt with `transform` applied to each argument.
Expr ex_map_args(Expr e, Expr (*transform)(Expr e, void *context), void *context);
// Returns `e` with `transform` applied to every node, bottom-up, once for each distinct compound
// node.
Expr ex_rewrite(Expr e, Expr (*transform)(Expr e, void *context), void *context);
// Like ex_rewrite, for a `transform` that needs no context.
Expr ex_rewrite_nodes(Expr e, Expr (*transform)(Expr e));
// Returns `e` with each EX_REAL replaced by an exact decimal, so that algebra on it does not round.
Expr ex_rationalize(Expr e);
// Returns `e` with every FN_HOLD call replaced by its argument.
Expr ex_remove_holds(Expr e);

// Return the product of the factors (or sum of the terms) of `e` that contain none of `symbols`,
// and store that of the others in `dependent`, which may be NULL.
Expr ex_split_factors(Expr e, ExprList symbols, Expr *dependent);
Expr ex_split_terms(Expr e, ExprList symbols, Expr *dependent);
// Returns a list that contains only `e`.
ExprList exprs_create_single(Expr e);
