// The fields of NumericMarginal and the functions shared by its implementation files.
#pragma once

#include "eval/program.h"
#include "inference/quadrature/measure.h"
#include "query/numeric_marginal.h"

// A tail probability below this may have lost digits to cancellation, as in 1 − e^(−x).
static const double CANCELLATION_THRESHOLD = 1e-4;

// A function of NumericMarginal.x: the expectation of `formula` over the factors in `remaining`.
typedef struct {
    Expr formula;
    Factorization remaining;
    int dimension;            // the number of variables in `remaining`
    Program *program;         // compiled `formula`, if no factors remain
    bool needs_precision;     // double precision was found to lose digits
    RealFunction uncertified; // see marginal_get_uncertified
} MarginalFunction;

struct NumericMarginal {
    Factorization joint;
    int dimension; // the number of variables in `joint`
    Expr quantity, x;
    bool is_integer, is_discrete;
    Interval support;
    int atom_count;
    Atom *atoms;
    Density *kernel_density; // set if quadrature of the kernel answers every query
    Density *density;
    // If each tail probability would be a double integral, the density is tabulated once in
    // `table`.
    bool table_attempted, mixture_attempted;
    Density *table;
    double min_tail;  // the smallest tail probability for which `table` is accurate
    Density *mixture; // see marginal_get_univariate_mixture
    double density_weight;
    MarginalFunction tails[2], pdf;
    struct MixtureApproximation *approximation;
    bool has_location;
    double centre, scale;
};

// Returns the cached function P(Q > x) if `upper`, else P(Q ≤ x).
MarginalFunction *marginal_get_tail(NumericMarginal *marginal, bool upper);
// Returns `function` by quadrature with no certificate, if it is an integral over one variable with
// a density; otherwise NULL. Its values are NaN where that does not converge.
const RealFunction *marginal_get_uncertified(const NumericMarginal *marginal,
                                             MarginalFunction *function);
// Returns the cached density of a mixture over one variable whose kernel has no interval bounds.
// Returns NULL for any other quantity, or if its Gauss rules do not agree.
Density *marginal_get_univariate_mixture(NumericMarginal *marginal);
// If the quantity is a mixture over two other variables, as a group parameter or a predictive
// variable may be, returns their joint density and stores the conditional density in
// `*conditional`. Otherwise returns NULL.
JointDensity *marginal_match_mixture(const NumericMarginal *marginal, Expr *conditional);
// Returns an unverified approximation of the `p` quantile of a bivariate mixture, or NaN for any
// other marginal.
double marginal_approximate_quantile(NumericMarginal *marginal, double p);
// Sets `centre` and `scale`, the initial guess and step of quantile searches.
void marginal_estimate_location(NumericMarginal *marginal);
