// Builds a family from its definition, in the catalogue or in a statement.
#pragma once

#include "distribution/family.h"
#include "syntax/statement.h"

// Returns the family that the `family` command `statement` defines. Sets an error and returns NULL
// if the definition is invalid.
Family *family_define(const AstNode *statement);
// Returns the placeholder for `undefined` in a family formula whose arguments are not yet known.
Expr family_get_undefined_symbol(void);

// Checks that the density integrates to 1 and that each formula agrees with quadrature at sample
// arguments, and infers missing parameter ranges. Returns the number of values compared. Sets an
// error and returns -1 if a check fails.
int family_validate(Family *family);
