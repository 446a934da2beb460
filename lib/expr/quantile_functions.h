// The inverses of the t, Gamma and Beta distribution functions, in double precision.
#pragma once

// Each returns the `p` quantile, or NaN if `p` is outside [0, 1] or a shape is not positive.
double evaluate_qt(double p, double df);
double evaluate_qgamma(double p, double shape);
double evaluate_qbeta(double p, double a, double b);
