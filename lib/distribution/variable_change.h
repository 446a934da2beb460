// Builds a one-to-one change of one or two variables of a distribution.
#pragma once

#include "calculus/solve.h"
#include "distribution/distribution.h"

typedef struct {
    ExprList maps, images;        // each image is a new symbol, equal to its map of `originals`
    ExprList originals, inverses; // each original symbol in terms of `images`
    int dimension;
    Variable *variables;            // all variables after the change
    const Assumptions *assumptions; // the assumptions after the change
    Expr determinant;               // of ∂originals/∂images
    Expr jacobian;                  // the absolute value of `determinant`
} Reparameterization;

// Stores the variables of `dist` that occur in `maps` in `*used`. Sets an error and returns false
// if there are none.
bool find_used_variables(const Distribution *dist, ExprList maps, ExprList *used);
// Stores the monotone branches of `image` = `map` in `*branches` and returns their count. Sets an
// error and returns 0 if `map` cannot be inverted for `x`.
int require_inverse_branches(Expr map, Variable x, Expr image, const Assumptions *assumptions,
                             MonotoneBranch **branches);
// Returns the change `images` = `maps`. Sets an error and returns NULL unless `maps` is one-to-one
// and uses one continuous variable per map, two at most.
const Reparameterization *create_variable_change(const Distribution *dist, ExprList maps,
                                                 ExprList images);
// Returns the change `image` = `map` of the variable `x`, where `branch` is known to be the only
// branch of `map`.
const Reparameterization *create_branch_change(const Distribution *dist, Expr x, Expr map,
                                               Expr image, MonotoneBranch branch);

// A change by a monotone map with no closed-form inverse, such as θ + log θ.
typedef struct {
    Variable image;
    Expr jacobian; // |dθ/dφ|, in terms of θ
    Expr kernel;   // of `image`, in terms of θ
} ImplicitChange;

// Returns the change `images` = `maps`. Returns NULL, adding no steps, unless `dist` has one
// continuous variable and `maps` is a single monotone map with no closed-form inverse.
const ImplicitChange *try_implicit_change(const Distribution *dist, ExprList maps, ExprList images,
                                          Derivation *steps);
