// Queries about a quantity, which is any expression in a distribution's variables. A result is
// exact where possible, and otherwise a converged EX_REAL. On failure a function sets an error and
// returns NULL.
#pragma once

#include "distribution/factorization.h"

// Return a moment or a probability under `dist`.
Expr dist_compute_mean(const Distribution *dist, Expr quantity); // inf if it diverges
Expr dist_compute_variance(const Distribution *dist, Expr quantity);
Expr dist_compute_sd(const Distribution *dist, Expr quantity);
Expr dist_compute_covariance(const Distribution *dist, Expr a, Expr b);
Expr dist_compute_correlation(const Distribution *dist, Expr a, Expr b);
Expr dist_compute_probability(const Distribution *dist, Expr event);

// Return the quantile at `probability`, and the equal-tailed interval of probability `level`.
Expr dist_compute_quantile(const Distribution *dist, Expr quantity, Expr probability);
Expr dist_compute_interval(const Distribution *dist, Expr quantity, Expr level); // [lo, hi]

// Returns the density at `x`, or the mass for a discrete quantity.
Expr dist_compute_pdf(const Distribution *dist, Expr quantity, Expr x);
// Returns the mode, or a list of tied modes.
Expr dist_compute_mode(const Distribution *dist, Expr quantity);
// Returns the highest-density region of probability `level`: [lo, hi], or a list of such pairs.
Expr dist_compute_hpd(const Distribution *dist, Expr quantity, Expr level);

// Sets an error and returns false if `dist` is known to be improper.
bool require_proper(const Distribution *dist);
// Sets an error and returns false if a log or a root in `quantity` has a negative argument with
// probability above DBL_EPSILON.
bool require_defined(const Distribution *dist, Expr quantity);
// Returns `value` simplified, or as a decimal if its closed form is too long. Sets an error and
// returns NULL if it is undefined or cannot be evaluated.
Expr canonicalize_result(Expr value, const Assumptions *assumptions);
// Returns `e` with each symbolic sum such as Σ(y − ȳ)² expanded in sums of powers of the data.
Expr expand_centred_sums(Expr e, const Assumptions *assumptions);
// Sets an error and returns false if `level` is not strictly between 0 and 1.
bool require_level(Expr level, const Assumptions *assumptions);
// Returns whether `quantity` is a shifted and scaled Normal or Student t variable, whose
// equal-tailed interval is the shortest.
bool is_normal_or_t(const Distribution *dist, Expr quantity);
// Returns the cdf of `dist`, or NULL unless `dist` belongs to a family that defines one.
Expr get_family_cdf(const Distribution *dist);
// Returns the factor of `joint` that defines `symbol` and stores its `variable`, or returns NULL.
const Distribution *find_factor(Factorization joint, Expr symbol, Variable *variable);
// Returns `x` as an exact integer if `is_exact` and it is one, and otherwise as an EX_REAL.
Expr create_number(double x, bool is_exact);
// Returns the only element of `items`, or otherwise their list.
Expr create_scalar_or_list(ExprList items);
// Returns a copy of `constants` in ascending order of value.
Expr *sort_constants(int count, const Expr *constants);
