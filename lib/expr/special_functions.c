// Wrappers for R's standalone mathematics library. It prints warnings on standard output, so
// arguments that would cause a warning are handled here.
#include "expr/special_functions.h"

#include <gsl/gsl_sf_psi.h>
#include <gsl/gsl_sf_zeta.h>
#include <math.h>
#include <stdbool.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

// Rmath's beta and gamma functions underflow, overflow or warn for shapes outside these bounds.
static const double MIN_SHAPE = 1e-300, MAX_SHAPE = 1e150;
// Rmath's choose needs arguments whose neighbouring integers are distinct doubles.
static const double MAX_CHOOSE_ARGUMENT = 1e15;
// Beyond these arguments, the leading term of the expansion is exact in double precision.
static const double DIGAMMA_ASYMPTOTE = 1e100, POLYGAMMA_ASYMPTOTE = 1e18, POLYGAMMA_POLE = 1e-18;

static bool is_integer(double x) {
    return x == floor(x);
}

static bool is_pole(double x) {
    return x <= 0 && is_integer(x);
}

static bool is_valid_shape(double x) {
    return x >= MIN_SHAPE && x < MAX_SHAPE;
}

double evaluate_sign(double x) {
    return isnan(x) ? x : (x > 0) - (x < 0);
}

double evaluate_logit(double p) {
    return log(p) - log1p(-p);
}

double evaluate_expit(double x) {
    return 1 / (1 + exp(-x));
}

double evaluate_factorial(double n) {
    return evaluate_gamma(n + 1);
}

double evaluate_gamma(double x) {
    return is_pole(x) ? NAN : tgamma(x);
}

double evaluate_lgamma(double x) {
    return lgamma(x);
}

double evaluate_lbeta(double a, double b) {
    if (!(a > 0 && b > 0))
        return NAN;
    if (fmin(a, b) < MIN_SHAPE || !is_valid_shape(a + b))
        return lgamma(a) + lgamma(b) - lgamma(a + b);
    return lbeta(a, b);
}

double evaluate_beta(double a, double b) {
    if (a > 0 && b > 0)
        return exp(evaluate_lbeta(a, b));
    return evaluate_gamma(a) * evaluate_gamma(b) / (is_pole(a + b) ? INFINITY : tgamma(a + b));
}

// Returns the sign of 1/Γ(x), which is 0 at a pole.
static double compute_gamma_sign(double x) {
    if (x > 0)
        return 1;
    return is_pole(x) ? 0 : 1 + 2 * fmod(floor(x), 2);
}

// For an integer k and a negative n, choose(n, k) = (−1)^k·choose(k − n − 1, k).
double evaluate_choose_sign(double n, double k) {
    if (is_integer(k) && (k < 0 || n < 0))
        return k < 0 ? 0 : 1 - 2 * fmod(k, 2);
    if (is_pole(n + 1) || isnan(n + k))
        return NAN;
    return compute_gamma_sign(n + 1) * compute_gamma_sign(k + 1) * compute_gamma_sign(n - k + 1);
}

double evaluate_log_choose(double n, double k) {
    double sign = evaluate_choose_sign(n, k);
    if (!(fabs(sign) > 0))
        return log(sign);
    if (k == 0 || k == n)
        return 0;
    if (is_integer(k) && n < 0)
        return -log(k) - evaluate_lbeta(k, -n);
    if (n > -1 && k > -1 && n - k > -1)
        return -log1p(n) - evaluate_lbeta(k + 1, n - k + 1);
    // By the reflection formula, |choose(n, k)| = B(n + 1, k − n)·|sin π(k − n)|/π for k > n.
    if (n > -1 && k > n)
        return evaluate_lbeta(n + 1, k - n) + log(fabs(sinpi(is_integer(k) ? n : k - n)) / M_PI);
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

double evaluate_choose(double n, double k) {
    // Rmath's choose rounds an `n` that is within 1e-7 of an integer.
    if (is_integer(n) && is_integer(k) && fabs(n) < MAX_CHOOSE_ARGUMENT &&
        fabs(k) < MAX_CHOOSE_ARGUMENT)
        return choose(n, k);
    return evaluate_choose_sign(n, k) * exp(evaluate_log_choose(n, k));
}

enum { MAX_SERIES_ORDER = 4 };

// Returns |ψ⁽ⁿ⁾(x)| for a small positive `order` n and a positive `x`, by the recurrence and the
// asymptotic series. The certificates call it so often that Rmath's psigamma would dominate them.
static double sum_polygamma_series(int order, double x) {
    const double min_asymptotic = 10 + 2 * order; // the first omitted term is then below 1e-16
    // B₂ₖ/(2k)!
    static const double coefficients[] = {1.0 / 12,          -1.0 / 720,
                                          1.0 / 30240,       -1.0 / 1209600,
                                          1.0 / 47900160,    -691.0 / 1307674368000,
                                          1.0 / 74724249600, -3617.0 / 10670622842880000.0};
    int shift = x < min_asymptotic ? (int)ceil(min_asymptotic - x) : 0;
    double inverse = 1 / (x + shift), term = (order + 1) * inverse * inverse, factorial = 1;
    double total = 1.0 / order + inverse / 2;
    for (int k = 0; k < (int)(sizeof coefficients / sizeof *coefficients); k++) {
        total += coefficients[k] * term;
        term *= (order + 2 * k + 2) * (order + 2 * k + 3) * inverse * inverse;
    }
    for (int k = 1; k <= order; k++) {
        total *= inverse;
        factorial *= k;
    }
    while (shift-- > 0) {
        double power = x + shift;
        for (int k = 0; k < order; k++)
            power *= x + shift;
        total += 1 / power;
    }
    return factorial * total;
}

double evaluate_polygamma(double order, double x) {
    if (!(order >= 0 && order <= 100 && is_integer(order)) || isnan(x) || is_pole(x))
        return NAN;
    bool is_moderate = x > POLYGAMMA_POLE && x < POLYGAMMA_ASYMPTOTE;
    if (order == 0)
        return x > DIGAMMA_ASYMPTOTE ? log(x) : is_moderate ? gsl_sf_psi(x) : digamma(x);
    // psigamma would overflow for extreme `x`.
    double parity = fmod(order, 2) == 1 ? 1 : -1;
    if (x > POLYGAMMA_ASYMPTOTE)
        return parity * tgamma(order) * pow(x, -order);
    if (fabs(x) < POLYGAMMA_POLE)
        return parity * tgamma(order + 1) * pow(x, -order - 1);
    return is_moderate && order <= MAX_SERIES_ORDER ? parity * sum_polygamma_series((int)order, x)
                                                    : psigamma(x, order);
}

// GSL's error handler aborts, so gsl_sf_zeta is called only where it cannot fail.
double evaluate_zeta(double s) {
    if (!(s > -100) || s == 1)
        return NAN;
    return s > 100 ? 1 : gsl_sf_zeta(s);
}

// pbeta underflows for `x` near 0, where the lower tail is proportional to x^a.
static double compute_beta_tail(double x, double a, double b, bool lower) {
    static const double near_zero = 1e-200;
    if (!is_valid_shape(a) || !is_valid_shape(b))
        return NAN;
    if (!(x > 0 && x < near_zero))
        return pbeta(x, a, b, lower, false);
    double below = pbeta(near_zero, a, b, true, false), log_ratio = a * log(x / near_zero);
    return lower ? below * exp(log_ratio)
                 : pbeta(near_zero, a, b, false, false) - below * expm1(log_ratio);
}

double evaluate_pbeta(double x, double a, double b) {
    return compute_beta_tail(x, a, b, true);
}

double evaluate_pbeta_upper(double x, double a, double b) {
    return compute_beta_tail(x, a, b, false);
}

double evaluate_pgamma(double x, double shape) {
    return is_valid_shape(shape) ? pgamma(x, shape, 1, true, false) : NAN;
}

double evaluate_pgamma_upper(double x, double shape) {
    return is_valid_shape(shape) ? pgamma(x, shape, 1, false, false) : NAN;
}

double evaluate_pnorm(double x) {
    return pnorm(x, 0, 1, true, false);
}

double evaluate_log_pnorm(double x) {
    // This takes half the time of Rmath's function. Where erfc underflows, the asymptotic series of
    // Mills' ratio has full precision.
    const double min_erfc_argument = -37;
    if (x < min_erfc_argument) {
        double r = 1 / (x * x), series = 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)));
        return log(series / -x) - M_LN_SQRT_2PI - x / 2 * x;
    }
    double tail = erfc(fabs(x) * M_SQRT1_2) / 2;
    return x > 0 ? log1p(-tail) : log(tail);
}

double evaluate_pt(double x, double df) {
    if (!(df > 0))
        return NAN;
    return is_valid_shape(df) ? pt(x, df, true, false) : evaluate_pnorm(x);
}

double evaluate_qnorm(double p) {
    return p >= 0 && p <= 1 ? qnorm(p, 0, 1, true, false) : NAN;
}
