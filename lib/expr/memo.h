// Memoisation keyed by expression node, so that shared subexpressions are processed once.
#pragma once

#include "expr/expr.h"

// A hash map for one traversal; initialise with `ExprMemo memo = {0}`.
typedef struct {
    Expr *keys, *values;
    size_t capacity, count;
} ExprMemo;

// Returns the value stored for `key`, or NULL if there is none.
Expr memo_get(const ExprMemo *memo, Expr key);
// Stores `value` for `key` and returns `value`.
Expr memo_put(ExprMemo *memo, Expr key, Expr value);

// A global cache of the results of a pure `operation` on `key` in a `context`, such as a list of
// assumptions. cache_get returns NULL on a miss; cache_put returns `value`. An entry may be evicted
// at any time, and each garbage collection clears the cache.
Expr cache_get(const void *operation, Expr key, const void *context);
Expr cache_put(const void *operation, Expr key, const void *context, Expr value);
