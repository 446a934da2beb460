// Restricts the support of a distribution by a condition, and integrates over the result.
#pragma once

#include "distribution/distribution.h"

// A domain of integration: variables with their ranges, and an indicator factor.
typedef struct {
    int count;
    Variable *variables;
    Expr indicator; // of the conditions that could not be expressed as ranges
    bool empty;
} Domain;

// Returns the support of `dist` restricted to where `condition` is true.
Domain domain_restrict(const Distribution *dist, Expr condition, const Assumptions *assumptions);
// Returns the log of the integral of exp(`log_integrand`) over `domain`, which may contain
// unevaluated integrals.
Expr domain_compute_log_integral(Domain domain, Expr log_integrand, const Assumptions *assumptions,
                                 Derivation *steps);

// Returns the value of `log_mass`, whose integrals may overflow or underflow a double, or NaN if it
// contains a symbol or a quadrature does not converge.
double evaluate_log_mass(Expr log_mass);
