// Derives the distribution of a function of random variables by a change of variables.
#pragma once

#include "distribution/variable_change.h"

// Returns the distribution of `image` = `map`. Sums the branches of a many-to-one map and
// integrates out the other variables. Sets an error and returns NULL if `map` cannot be inverted.
const Distribution *dist_transform(const Distribution *dist, Expr map, Expr image,
                                   Derivation *steps);
// Returns the joint distribution of `images` = `maps`, by the Jacobian determinant. Sets an error
// and returns NULL unless `maps` is one-to-one in the variables that it uses.
const Distribution *dist_transform_joint(const Distribution *dist, ExprList maps, ExprList images,
                                         Derivation *steps);
// Returns the distribution of all variables after `change`, including unchanged ones. Sets an error
// and returns NULL if `dist` has point masses.
const Distribution *dist_apply_change(const Distribution *dist, const Reparameterization *change,
                                      Derivation *steps);
// Returns `dist` with variable `index` replaced by `image` = `map`, a function of that variable
// only. Sets an error and returns NULL unless `map` is one-to-one.
const Distribution *dist_reparameterize(const Distribution *dist, int index, Expr map, Expr image);
// Returns the marginal distribution of the variables that `maps` uses. Sets an error and returns
// NULL if it uses none.
const Distribution *dist_marginalize_to_used(const Distribution *dist, ExprList maps,
                                             Derivation *steps);
// Returns the equations `lhs` = `rhs` as a list, such as "u = a + b,  v = a − b".
const Message *format_equations(ExprList lhs, ExprList rhs);
