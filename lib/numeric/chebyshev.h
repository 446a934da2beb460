// Polynomial interpolation on [−1, 1] at Chebyshev nodes. Each degree is a power of two and reuses
// the nodes of the previous degree.
#pragma once

enum { CHEBYSHEV_MAX_DEGREE = 32 };

// Returns node `k` of the maximum degree: −1 for k = 0, increasing to 1 for CHEBYSHEV_MAX_DEGREE.
double chebyshev_get_node(int k);
// Returns the quadrature weight of node `k` in the rule of `degree` on [−1, 1].
double chebyshev_get_weight(int degree, int k);
// Computes the `degree` + 1 `coefficients` from `values` at the nodes, which are read with stride
// CHEBYSHEV_MAX_DEGREE/degree.
void chebyshev_fit(int degree, const double *values, double *coefficients);
// Returns the magnitude of the last `coefficients`, which bounds the error of a converged fit.
double chebyshev_estimate_error(int degree, const double *coefficients);
// Returns the ratio, at most 1, of the last quarter of the `coefficients` to the previous quarter.
// It is small only if the function is smooth and the fit is converging.
double chebyshev_estimate_decay(int degree, const double *coefficients);
// Returns the value of the series at `t`.
double chebyshev_evaluate(int degree, const double *coefficients, double t);
// Returns the integral of the series from −1 to `t`.
double chebyshev_integrate(int degree, const double *coefficients, double t);
