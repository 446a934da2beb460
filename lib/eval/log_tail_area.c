// The logs of the Gamma, Beta and Student t tail areas, which stay finite where the areas
// underflow.
#include "eval/bytecode.h"
#include "expr/special_functions.h"

#include <float.h>
#include <math.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

// Returns log I_x(a, b) for an `x` far below the mean, by its hypergeometric series. Rmath's log
// scale prints warnings there.
static double compute_log_beta_tail(double log_x, double a, double b) {
    enum { MAX_TERMS = 10000 };
    double x = exp(log_x), sum = 0, term = 1, ratio = 0;
    for (int k = 0; k < MAX_TERMS && term > DBL_EPSILON * sum; k++) {
        sum += term;
        ratio = x * (a + b + k) / (a + 1 + k);
        term *= ratio;
    }
    return a * log_x + b * log(-expm1(log_x)) - log(a) - evaluate_lbeta(a, b) +
           log(sum + term / (1 - ratio));
}

double compute_log_tail_area(Function function, double x, double a, double b) {
    const double min_area = 1e-280; // Rmath's intermediate results underflow slightly earlier
    double area = function_evaluate(function, (double[]){x, a, b});
    bool is_gamma = function == FN_PGAMMA || function == FN_PGAMMA_UPPER;
    if (is_gamma && (area < min_area || area > 0.5))
        return pgamma(x, a, 1, function == FN_PGAMMA, true);
    if (area > 0.5)
        return log1p(function == FN_PT ? -evaluate_pt(-x, a) : -evaluate_pbeta_upper(x, a, b));
    if (!(area < min_area) || isinf(x) || (function == FN_PBETA && x <= 0))
        return log(area);
    if (function == FN_PBETA)
        return compute_log_beta_tail(log(x), a, b);
    double log_x = x * x < INFINITY ? -log1p(x * x / a) : log(a) - 2 * log(-x);
    return compute_log_beta_tail(log_x, a / 2, 0.5) - M_LN2;
}
