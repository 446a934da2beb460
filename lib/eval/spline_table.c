#include "eval/spline_table.h"

#include "expr/special_functions.h"

#include <math.h>

// Beyond these upper ends the functions are below 2e-12.
enum { SOFTPLUS_END = 27, LOG_PNORM_START = -8, LOG_PNORM_END = 7 };

// Returns a function's value at `x`, and stores its derivative.
typedef double (*Tabulated)(double x, double *slope);

// Fills `coefficients` unless that has been done. The piece at `hi` stays 0.
static SplineTable fill_table(Tabulated function, int lo, int hi, double *coefficients) {
    double step = 1.0 / SPLINE_STEPS_PER_UNIT, slope = 0, next_slope = 0;
    int piece_count = coefficients[0] == 0 ? (hi - lo) * SPLINE_STEPS_PER_UNIT : 0;
    double value = piece_count ? function(lo, &slope) : 0, *c = coefficients;
    for (int piece = 1; piece <= piece_count; piece++, c += 4) {
        double next = function(lo + piece * step, &next_slope);
        c[0] = value;
        c[1] = slope * step;
        c[2] = 3 * (next - value) - (2 * slope + next_slope) * step;
        c[3] = 2 * (value - next) + (slope + next_slope) * step;
        value = next;
        slope = next_slope;
    }
    return (SplineTable){lo, hi, coefficients};
}

static double compute_softplus(double x, double *slope) {
    double ratio = exp(-x);
    *slope = -ratio / (1 + ratio);
    return log1p(ratio);
}

double compute_log_pnorm_slope(double x, double log_pnorm) {
    return exp(-x * x / 2 - log_pnorm) / sqrt(2 * M_PI);
}

static double compute_log_pnorm(double x, double *slope) {
    double value = evaluate_log_pnorm(x);
    *slope = compute_log_pnorm_slope(x, value);
    return value;
}

SplineTable get_softplus_table(void) {
    static double coefficients[4 * (SOFTPLUS_END * SPLINE_STEPS_PER_UNIT + 1)];
    return fill_table(compute_softplus, 0, SOFTPLUS_END, coefficients);
}

SplineTable get_log_pnorm_table(void) {
    static double coefficients[4 * ((LOG_PNORM_END - LOG_PNORM_START) * SPLINE_STEPS_PER_UNIT + 1)];
    return fill_table(compute_log_pnorm, LOG_PNORM_START, LOG_PNORM_END, coefficients);
}
