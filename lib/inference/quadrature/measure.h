// The one or two variables of a Factorization that remain for quadrature, and their kernel.
#pragma once

#include "distribution/factorization.h"
#include "numeric/quadrature/joint.h"

typedef struct {
    const Distribution *first_factor;
    int dimension;
    Variable variables[2];
    Expr kernel;
    const Assumptions *assumptions;
} Measure;

// Initialises `measure`. Sets an error and returns false if `factorization` has more than two
// variables or has point masses.
bool measure_init(Factorization factorization, Measure *measure);
// Returns the cached bivariate density. Returns NULL if `measure` is univariate or the statement
// was interrupted.
JointDensity *measure_get_joint(const Measure *measure);
// Returns the marginal density of the only variable in `g`, or NULL if `g` contains both.
Density *measure_get_density(const Measure *measure, Expr g);
// Returns E[g] by quadrature; the estimate records whether it converged.
Estimate measure_compute_mean(const Measure *measure, Expr g);

// Returns whether `g` depends on one factor of no named family, and is shown to have a finite mean
// under it. The mean is not computed.
bool is_kernel_mean_finite(Factorization factorization, Expr g);
// Return E[g] by quadrature over all the variables of `factorization`, or set an error and return
// NULL. A mean is tested for existence and may be ±inf; `name` identifies it in error messages. For
// a probability, `g` must be nonnegative with a finite mean.
Expr integrate_mean(Factorization factorization, Expr g, Expr name);
Expr integrate_probability(Factorization factorization, Expr g);
// Below this, a probability from integrate_probability may have underflowed.
static const double MIN_DOUBLE_PROBABILITY = 1e-290;
// Like integrate_probability, on the log scale. Returns 0 only if the integrand vanishes.
Expr integrate_tiny_probability(Factorization factorization, Expr g);
// Sets the error that the mean of `name` has the form ∞ − ∞, and returns NULL.
void *report_undefined_mean(Expr name);
// If `general` has a finite second moment for all values of its symbols, caches that result for
// `particular`, an instance of it.
void inherit_second_moment(const Distribution *general, const Distribution *particular);
// Returns the joint density of `factorization`, or NULL unless it has exactly two variables and no
// point masses.
JointDensity *find_joint_density(Factorization factorization);
// Returns the marginal density of `symbol`. Sets an error and returns NULL if measure_init fails or
// a symbol is unbound.
Density *find_marginal_density(Factorization factorization, Expr symbol);

// Sets an error that lists `unknowns` and returns false, unless the list is empty.
bool require_no_unknowns(ExprList unknowns);
// Count the results of quadrature that have been used, so that a caller can tell by the difference
// whether an answer depends on one. require_converged and get_converged_value count theirs.
void record_quadrature_use(void);
unsigned long get_quadrature_use_count(void);
// Returns `value`, the result of a formula or a search. Sets an error if it is NaN.
double require_number(double value);
// Returns the value of `estimate` as an EX_REAL. Sets an error and returns NULL if it did not
// converge.
Expr require_converged(Estimate estimate);
// Returns the value of `estimate`. Sets an error and returns NaN if it did not converge.
double get_converged_value(Estimate estimate);
