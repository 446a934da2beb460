// Named distribution families, which are defined in the priori language and parsed on demand.
#pragma once

#include "distribution/constraints.h"
#include "distribution/distribution.h"

// An alternative parameterisation of one argument, such as sd for var.
typedef struct {
    Variable variable;
    int index;
    Expr value; // the argument at `index`, in terms of `variable`
} AlternativeArgument;

// An option that selects a related family, such as from = 1.
typedef struct {
    const char *key, *value, *family;
} FamilyOption;

struct Family {
    const char *name;
    int parameter_count;
    const Variable *parameters; // by position; each symbol's name is the argument's
    Variable variable;          // its range may depend on the parameters
    Expr density;               // NULL for the Dirichlet and the multinomial
    // Formulas from the definition; each may be NULL. A moment that exists only under a condition
    // is an `if` whose other branch is inf or undefined. `cdf` is P(X ≤ x) and `sf` is P(X > x),
    // for x in the support.
    Expr mean, variance, mode, cdf, sf, quantile;
    Expr probability; // the independent variable of `quantile`

    const Expr *defaults; // by position; NULL where the argument must be given
    int alias_count, alternative_count, option_count;
    const char **aliases;
    AlternativeArgument *alternatives;
    FamilyOption *options;
    // The arguments that `likelihood NAME` declares, and the unknown parameters in them.
    ExprList likelihood_arguments, likelihood_parameters;
    const char *description; // may be NULL
};

// Returns the family with the name or alias `name`, ignoring case and hyphens, or NULL.
const Family *family_find(const char *name);
// Returns whether `word` is the name or an alias of a built-in family.
bool is_family_name(const char *word);
// Returns whether `name` is the name or an alias of `family`.
bool family_has_name(const Family *family, const char *name);
// Return the number of scalar families in the catalogue, and the family or name at `index`. The
// order is that of kernel matching: a family precedes its special cases. Only family_get parses,
// and only the requested definition.
int family_get_count(void);
const Family *family_get(int index);
const char *family_get_name(int index);
// Returns the next family that could have `support`, or NULL. `*cursor` must initially be 0.
const Family *family_find_next(Range support, int *cursor);
// Returns the family name of which `word` is most likely a misspelling, or NULL.
const char *family_suggest_name(const char *word);

// Returns the distribution `symbol` ~ `family`(`arguments`). Sets an error and returns NULL if an
// argument is provably out of range or the density is undefined.
const Distribution *family_create_dist(const Family *family, const Expr *arguments, Expr symbol,
                                       const Assumptions *assumptions);
// Returns a proper DIST_FAMILY over `variables`, whose kernel and density the caller sets. Does not
// check `arguments`.
Distribution *dist_create_family(const Family *family, const Expr *arguments, int dimension,
                                 const Variable *variables, const Assumptions *assumptions);
// Returns `formula`, from the family of `dist`, with the arguments and variable of `dist`
// substituted. Returns NULL if `formula` is NULL.
Expr family_instantiate(const Distribution *dist, Expr formula);
// Like family_instantiate, with `x` as the value of the variable.
Expr family_instantiate_at(const Distribution *dist, Expr formula, Expr x);
// Returns the range constraints that `family` imposes on `arguments`.
Constraints family_get_constraints(const Family *family, const Expr *arguments);
// Return `formula` or `range` with `arguments` substituted for the parameters of `family`.
Expr family_substitute(const Family *family, const Expr *arguments, Expr formula);
Range family_substitute_range(const Family *family, const Expr *arguments, Range range);
