// Parses source text to an AST.
#pragma once

#include "syntax/ast.h"
#include "syntax/macros.h"

typedef enum {
    NAME_DEFINED,         // has a value from `let`, `assume` or the model
    NAME_OBSERVED,        // an observed variable or a covariate
    NAME_INDEXED,         // has a value for each observation
    NAME_FAMILY,          // a built-in or user-defined family
    NAME_HYPHENATED,      // a function name that may contain hyphens, as in Inverse-Gamma(2, 1)
    NAME_PARAMETER,       // a parameter of the model, or its base: sigma for sigma^2
    NAME_REPARAMETERIZED, // the base of a parameter that is a power or another function of it
    NAME_ASSIGNABLE, // a name that `observe` accepts, or would once a declaration is read as data
} NameKind;

// What the grammar needs to know about names. A zeroed scope has no names.
typedef struct {
    bool (*has_name)(const void *data, NameKind kind, const char *name);
    const void *data;
    const Macro *macros;
    bool has_data;
    const char *sole_parameter; // NULL unless the model has one parameter, which is a plain name
    // NULL unless the model has one observed variable, which is continuous and has no covariates.
    const char *censorable_variable;
} ParseScope;

// Returns whether `scope` has `name` as a name of this `kind`. `name` may be NULL.
bool scope_has_name(const ParseScope *scope, NameKind kind, const char *name);

// Hints for mistakes that are detected by the grammar in some statements, and by evaluation in
// others.
#define DENSITY_HINT                                                                               \
    "Give the complete density and its support: `likelihood y | theta ~ density "                  \
    "theta*exp(-theta*y) on (0, inf)`."
#define PRIOR_HINT "Try `prior theta ~ Beta(2, 3)`, `prior flat` or `prior jeffreys`."
#define FAMILY_HINT "Write it like `family Tilted(a > 0) ~ density a*x^(a-1) on (0, 1)`."

// Returns the AST of the statement `source`. An undefined word in the position of a command gives
// an AST_COMMAND with no clauses. Sets an error with a position and returns NULL on a syntax error.
const AstNode *parse_statement(const char *source, ParseScope scope);
// Works as parse_statement, but `source` must be one expression.
const AstNode *parse_formula(const char *source);
