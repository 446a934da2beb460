// Derives predictive (compound) distributions by integrating over a prior or posterior.
#pragma once

#include "distribution/distribution.h"

// Returns `conditional` integrated over `mixing`, a prior or posterior, with its family recognised
// if possible. Sets an error and returns NULL if `mixing` is improper or the integral cannot be
// formed.
const Distribution *dist_create_compound(const Distribution *conditional,
                                         const Distribution *mixing, Derivation *steps);
// Like dist_create_compound, with `given` as the conditioning label in `steps`.
const Distribution *dist_derive_predictive(const Distribution *conditional,
                                           const Distribution *mixing, const Message *given,
                                           Derivation *steps);

// Returns whether `dist` is a product of named factors that contain sums over a symbolic sample,
// with several location parameters or large arguments.
bool is_large_factorization(const Distribution *dist);
// Returns `conditional` compounded with each factor of `joint` that it depends on. Returns NULL
// unless every intermediate result has a named family.
const Distribution *compound_over_factors(const Distribution *conditional,
                                          const Distribution *joint, const Message *given,
                                          Derivation *steps);
