// Evaluates AST nodes to expressions. Except for the lookups and predicates, each function sets an
// error when it returns NULL or false.
#pragma once

#include "interp/context.h"

// Returns `node` as an expression in the model's symbols. `let` names and queries are replaced by
// their values, but data are not substituted; see model_bind_data.
Expr evaluate_node(Context *context, const AstNode *node);
// Evaluates `node` with `variables` shadowing all other bindings.
Expr evaluate_with_bindings(Context *context, const AstNode *node, const NameBinding *variables);
// Calls evaluate_with_bindings, but rejects a list or a condition.
Expr evaluate_scalar(Context *context, const AstNode *node, const NameBinding *variables);
// Returns the value of `name` from `let` or the model, or NULL if it is undefined.
Expr resolve_name(const Context *context, const char *name);
// Returns the likelihood whose observed variable (not covariate) is called `name`, or NULL.
const Likelihood *find_likelihood_by_variable(const Model *model, const char *name);
// Returns the NULL-terminated names of the callable functions, excluding mathematical built-ins.
const char *const *get_function_names(void);
// Returns whether `name` is in get_function_names().
bool is_function_name(const char *name);
// Returns the scope in which to parse a statement that `context` will evaluate.
ParseScope create_parse_scope(const Context *context);
// Evaluates the AST_RANGE `node` into `range`.
bool evaluate_range(Context *context, const AstNode *node, const NameBinding *variables,
                    Range *range);
// Appends the assignments implied by `left` = `value` to `symbols` and `values`: p = [0.2, 0.8]
// assigns each element of p, and sigma = 2 assigns 4 to sigma^2. `name` is the AST of the left
// side.
bool assign_value(const AstNode *name, Expr left, Expr value, ExprList *symbols, ExprList *values);
// Evaluates the items NAME = VALUE of `clause`, which may be NULL, into `symbols` and `values`.
bool evaluate_assignments(Context *context, const AstNode *clause, ExprList *symbols,
                          ExprList *values);
// Evaluates the items of `clause`, which may be NULL, into `symbols`. Each is a model parameter, a
// power of one (returned as a transformed parameter) or a vector (returned as its elements).
bool evaluate_parameter_list(Context *context, const AstNode *clause, ExprList *symbols);

// Checks that `symbol` belongs to `model` or occurs in `extra_scope`, which may be NULL.
bool require_model_name(const Model *model, Expr symbol, Expr extra_scope);

// Returns the first name in `node`, such as sigma in sigma^2 or log(sigma), or NULL.
const AstNode *find_first_name_node(const AstNode *node);
// Returns whether `node` has the form y[i].
bool has_observation_index(const AstNode *node);
// Returns `node` as a symbol, an indexed symbol or a transformed parameter, ignoring existing
// bindings. Sets an error and returns NULL unless it contains exactly one name.
Expr evaluate_declared_symbol(const AstNode *node);

// Returns whether `name` is Greek, like theta, mu_a or beta2, which by convention denotes a
// parameter.
bool is_greek_name(const char *name);
// Returns whether the one index of `node` is a name other than i, as in theta[k]. The lexer reads
// [j] as [i].
bool has_group_index(const AstNode *node);
// The variable that is bound to the index of a prior over groups: the k of theta[k].
#define GROUP_INDEX_BINDING "[index]"
