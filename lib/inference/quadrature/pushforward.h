// The distribution of a function of the variables of a Factorization (its pushforward).
#pragma once

#include "distribution/factorization.h"
#include "numeric/quadrature/density.h"

// Whether every variable in `quantity` is discrete.
bool is_discrete_quantity(Factorization factorization, Expr quantity);
// Returns the continuous part of the distribution of `quantity`, and stores its probability in
// `*weight`. Returns NULL if it is not found; derive_conditional_density may still apply.
const Distribution *derive_pushforward(Factorization factorization, Expr quantity, Expr *weight);
// Returns the density of `quantity` at `x`, conditional on the factors left in `*factorization`.
// Sets an error and returns NULL if it is not found.
Expr derive_conditional_density(Factorization *factorization, Expr quantity, Expr x);
// Returns the numerical density, in `x`, of a `quantity` of two variables, or NULL if it is not
// found.
Density *create_bivariate_pushforward(Factorization factorization, Expr quantity, Variable x);
// Returns the density of `dist` at `x`, which is 0 outside the support.
Expr build_density_at(const Distribution *dist, Expr x, const Assumptions *assumptions);
// Returns 1 if `quantity` is continuous and increasing in `variable`, −1 if decreasing, else 0.
int find_monotone_direction(Expr quantity, Variable variable, const Assumptions *assumptions);
