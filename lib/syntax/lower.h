// Lowers AST nodes to expressions: arithmetic, conditions, lists and built-in functions.
#pragma once

#include "expr/assumptions.h"
#include "syntax/statement.h"

// Name resolution callbacks. Any callback may be NULL, and so may a Scope pointer.
typedef struct Scope {
    // Returns the value of variable `name`. If NULL, `name` is a constant such as pi or a new
    // symbol.
    Expr (*lookup_variable)(const struct Scope *scope, const char *name);
    // Called first for each call and index node. Returning NULL with no error selects the default
    // lowering.
    Expr (*intercept)(const struct Scope *scope, const AstNode *node);
    void *data;
    // Returns whether the one-argument `call`, such as P(A), is a function of this scope and not a
    // product.
    bool (*is_call)(const struct Scope *scope, const AstNode *call);
    const char *const *(*get_call_names)(void); // NULL-terminated; for spelling suggestions
} Scope;

// Lower `node` to an expression or to `range`. Set an error with a position and return NULL or
// false if `node` is invalid or its value is undefined.
Expr lower_expr(const AstNode *node, const Scope *scope);
bool lower_range(const AstNode *node, const Scope *scope, Range *range);
// Like lower_expr, but also sets an error if the result is a condition or a list.
Expr lower_scalar(const AstNode *node, const Scope *scope);

// Returns `node` with any top-level call that denotes a product rewritten as one: p(1−p)^2 becomes
// p·(1−p)^2, and p^x(1−p) becomes p^x·(1−p). Sets an error and returns NULL if it is ambiguous.
const AstNode *regroup_products(const AstNode *node, const Scope *scope);
