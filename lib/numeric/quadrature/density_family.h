// Densities of one variable whose kernel depends on another symbol. The kernel, its interval
// bounds and each quantity are compiled once for all values of that symbol.
#pragma once

#include "numeric/quadrature/density.h"

typedef struct DensityFamily DensityFamily;
typedef struct QuantityFamily QuantityFamily;

// Returns the densities of `x` proportional to `kernel`, indexed by the symbol `index`. Returns
// NULL if there is another symbol, if the range depends on `index`, or if they could not be
// certified.
DensityFamily *density_family_create(Expr kernel, Variable x, Expr index);
// Returns the normalised member of `family` at `index`, or NULL if its quadrature fails.
Density *density_family_get(const DensityFamily *family, double index);

// Compiles `e` as a function of `x` and the symbol `index`. `is_polynomial` asserts that it is a
// polynomial in `x` between its kinks. Returns NULL if it has another symbol.
QuantityFamily *quantity_family_create(Expr e, Expr x, Expr index, bool is_polynomial);
// Returns the expectation under `density` of the member of `family` at `index`; NaN on failure.
double quantity_family_expect(QuantityFamily *family, double index, Density *density);
// Returns the log of 1 plus that expectation, which may be too large for a double; NaN on failure.
double quantity_family_expect_log1p(QuantityFamily *family, double index, Density *density);

// Returns E[`quantity`] under the normalised density of `x` whose log is `log_density`. It has no
// interval bounds, so the result is converged only if quadrature finds its whole mass of 1.
Estimate integrate_against_density(RealFunction log_density, Variable x, RealFunction quantity);
