// Tabulated forms of the functions on which the likelihoods of binary data and of mixtures spend
// their time. They are accurate to 1e-10, which is far below any Monte Carlo error.
#pragma once

enum { SPLINE_STEPS_PER_UNIT = 64 };

// Cubic Hermite pieces on (`lo`, `hi`), each as four coefficients in its fractional position.
typedef struct {
    double lo, hi;
    const double *coefficients;
} SplineTable;

// Return the tables of log(1 + e^(−x)) for x ≥ 0, and of log Φ(x). Each function is 0 beyond `hi`.
SplineTable get_softplus_table(void);
SplineTable get_log_pnorm_table(void);
// Returns the derivative of log Φ at `x`, where its value is `log_pnorm`.
double compute_log_pnorm_slope(double x, double log_pnorm);
