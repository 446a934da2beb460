// Lookup by name of the built-in mathematical functions and constants.
#pragma once

#include "expr/expr.h"

typedef struct {
    const char *name;
    int arity;
    Function function;
    const char *formula; // see expr/formula.h; NULL if the result is a plain call of `function`
} Builtin;

// Stores the built-in function called `name` in `builtin`. Returns false if there is none.
bool builtin_find(const char *name, Builtin *builtin);
// Applies `builtin` to `args`, element-wise over list arguments. Sets an error and returns NULL if
// list lengths differ or the budget is exhausted.
Expr builtin_apply(const Builtin *builtin, int count, const Expr *args);
// Returns a NULL-terminated array of the names of all built-in functions.
const char *const *builtin_get_names(void);
// Returns the constant called `name` (pi, e, inf, ...), or NULL if there is none.
Expr builtin_find_constant(const char *name);
