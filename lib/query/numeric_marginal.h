// The marginal distribution of one quantity in double precision, for plots, sampling and searches.
#pragma once

#include "distribution/distribution.h"
#include "numeric/quadrature/density.h"

typedef struct NumericMarginal NumericMarginal;

// Returns the cached marginal of `quantity`. Sets an error and returns NULL if `dist` is improper
// or has unbound symbols.
NumericMarginal *marginal_create(const Distribution *dist, Expr quantity);
// Whether the quantity is integer-valued and has no listed atoms.
bool marginal_is_integer(const NumericMarginal *marginal);
// Returns an interval that contains the support.
Interval marginal_get_support(const NumericMarginal *marginal);

// A point mass of a discrete prior or a mixture.
typedef struct {
    Expr value;
    double x, mass;
} Atom;

// Stores the atoms in ascending order and returns their count, which is 0 for an integer-valued
// family.
int marginal_get_atoms(const NumericMarginal *marginal, const Atom **atoms);
// Whether any probability lies outside the atoms.
bool marginal_has_density(const NumericMarginal *marginal);

// Returns the normalised density, or the pmf on integers, excluding the atoms. This and the next
// three functions set an error and return NaN if they do not converge.
double marginal_compute_pdf(NumericMarginal *marginal, double x);
// Returns the density at `x`, to plotting accuracy.
double marginal_approximate_pdf(NumericMarginal *marginal, double x);
// Returns P(Q > x) if `upper`, else P(Q ≤ x).
double marginal_compute_tail(NumericMarginal *marginal, double x, bool upper);
// Returns the smallest x with P(Q ≤ x) ≥ p, or with P(Q > x) ≤ p if `upper`.
double marginal_compute_quantile(NumericMarginal *marginal, double p, bool upper);
// Returns the `p` quantile for a constant `p`, also where the cdf is flat to double precision. Sets
// an error and returns NaN if it cannot be located.
double marginal_find_quantile(NumericMarginal *marginal, Expr p);
// Returns the `p` quantile to sampling accuracy. Returns NaN on failure, possibly without setting
// an error.
double marginal_draw(NumericMarginal *marginal, double p);
// Returns a finite interval that contains most of the probability.
Interval marginal_find_plot_range(NumericMarginal *marginal);
// Returns the density of marginal_compute_pdf, prepared for quadrature. Sets an error and returns
// NULL if it is not found.
Density *marginal_get_density(NumericMarginal *marginal);
// Returns the cached tabulated density of a quantity of two or more variables, or NULL if none can
// be built.
Density *marginal_get_table(NumericMarginal *marginal);
