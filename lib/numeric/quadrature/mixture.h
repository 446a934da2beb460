// The density of a mixture whose mixing distribution is replaced by a Gauss rule.
#pragma once

#include "numeric/quadrature/density.h"

// Returns the mixture of `conditional` by the rule of `size_index`, as a sum over columns; NULL if
// there is no such rule.
typedef Expr (*MixtureBuilder)(void *context, Expr conditional, int size_index);

// Returns the density in `x` of the first mixture that agrees with the one before it to the
// relative `tolerance`, except in tails below MIXTURE_MIN_TAIL. Returns NULL if none does.
Density *create_converged_mixture(MixtureBuilder build, void *context, Expr conditional, Variable x,
                                  double tolerance);
// Returns that density for the normalised `conditional` density, mixed over `mixing`. Returns NULL
// unless `conditional` is smooth enough in the variable of `mixing`.
Density *density_create_mixture(Density *mixing, Expr conditional, Variable x);
// Returns the sum of `weights` times `e` over nodes, which have `coordinates` for each of one or
// two `symbols`. Returns NULL if `e` has an integral, or a sum over rows that has another symbol.
Expr build_weighted_sum(Expr e, ExprList symbols, const Points *coordinates, Points weights);
