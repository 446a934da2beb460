// Transformed parameters: symbols defined as a function of a base symbol, such as sigma^2 or
// log(theta).
#pragma once

#include "distribution/distribution.h"

// Returns the defining expression of `symbol`, or `symbol` itself if it is not transformed.
Expr parameter_get_definition(Expr symbol);
// Returns the base symbol of `symbol`: sigma for both sigma^2 and sigma.
Expr parameter_get_base(Expr symbol);
// Returns the symbol for `definition`, which is a symbol or a function of one symbol.
Expr parameter_create_symbol(Expr definition);
// Returns whether `symbol` is its base symbol or a numeric power of it.
bool parameter_is_power(Expr symbol);
// Returns the base symbol, whose range is `base`, in terms of `symbol`, and stores the range of
// `symbol` in `*image`. The base of a power is assumed positive. Sets an error and returns NULL
// unless the function is one-to-one.
Expr parameter_invert(Expr symbol, Range base, const Assumptions *assumptions, Range *image);
// Returns the element of `others` with the same base symbol as `symbol`, or NULL.
Expr parameter_find_same_base(Expr symbol, ExprList others);
// Returns whether an element of `others` has the same base symbol as `symbol`.
bool parameter_has_same_base(Expr symbol, ExprList others);
// Returns the elements of `symbols` for which parameter_has_same_base(element, `others`) is
// `has_base`.
ExprList parameter_filter_by_base(ExprList symbols, ExprList others, bool has_base);
// Returns the base symbol in terms of `symbol`, which must be a power of it.
Expr parameter_invert_power(Expr symbol);
