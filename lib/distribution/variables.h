// Accessors and range predicates for arrays of variables.
#pragma once

#include "expr/lists.h"

// Returns the symbols of the `count` `variables`.
ExprList get_variable_symbols(int count, const Variable *variables);
// Returns whether the range of `x` is the real line.
bool is_location(Variable x);
// Returns whether `variables` are all but the last of three or more proportions that sum to 1.
bool is_simplex(int count, const Variable *variables);
// Returns `assumptions` with the range of each of `variables`.
const Assumptions *assume_variable_ranges(const Assumptions *assumptions, int count,
                                          const Variable *variables);
// Returns the smallest range that contains `a` and `b`.
Range compute_range_hull(Range a, Range b, const Assumptions *assumptions);
// Returns whether `range` is at most `max_count` integers from `*lo` to `*hi`, and stores those.
bool is_short_range(Range range, int max_count, long *lo, long *hi);
// Returns the sum of `body` over `x` = `lo`, ..., `hi`, term by term.
Expr expand_finite_sum(Expr body, Expr x, long lo, long hi);
