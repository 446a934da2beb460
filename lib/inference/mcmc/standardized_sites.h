// A regression with one scale, in its standardised coefficients. If a row has the density
// s·h(s·error), its site is linear in s and in the products s·b. That bounds exp(s·b), such as the
// hazard ratio exp(−k·b) of a Weibull regression, although the priors alone give it no moments.
#pragma once

#include "inference/mcmc/sites.h"

// Returns those sites, in which the slot of each location b stands for s·b and that of the scale
// for s, and stores the coefficients of `exponent` in `tilt`. Returns none unless `exponent` is
// linear in them, and the other factors of `graph` cannot offset their decay.
SiteList list_standardized_sites(const ModelGraph *graph, Expr exponent, double *tilt);
