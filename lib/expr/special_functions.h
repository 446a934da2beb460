// The evaluators that libm lacks. Each returns NaN outside its domain and sets no error.
#pragma once

// Return the sign of `x` (−1, 0 or 1), log(p/(1 − p)), its inverse, and Γ(n + 1).
double evaluate_sign(double x);
double evaluate_logit(double p);
double evaluate_expit(double x);
double evaluate_factorial(double n);
// Return Γ(x), log |Γ(x)|, B(a, b), log B(a, b), the binomial coefficient, ψ⁽ᵒʳᵈᵉʳ⁾(x) and ζ(s).
double evaluate_gamma(double x);
double evaluate_lgamma(double x);
double evaluate_beta(double a, double b);
double evaluate_lbeta(double a, double b);
double evaluate_choose(double n, double k);
double evaluate_polygamma(double order, double x);
double evaluate_zeta(double s);
// Return the CDF, or for `_upper` the survival function, of the standard Beta, Gamma, Normal and
// Student t distributions.
double evaluate_pbeta(double x, double a, double b);
double evaluate_pbeta_upper(double x, double a, double b);
double evaluate_pgamma(double x, double shape);
double evaluate_pgamma_upper(double x, double shape);
double evaluate_pnorm(double x);
double evaluate_pt(double x, double df);
// Returns log Φ(x), which is finite where Φ(x) underflows.
double evaluate_log_pnorm(double x);
// Returns the standard Normal quantile; ±inf at 0 and 1.
double evaluate_qnorm(double p);
// Return log |choose(n, k)| and the sign of choose(n, k), for real `n` and `k`.
double evaluate_log_choose(double n, double k);
double evaluate_choose_sign(double n, double k);
