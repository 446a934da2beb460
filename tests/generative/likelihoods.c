// The likelihoods of the grammar. Each log density is written here without the library.
#include "problem.h"

#include <math.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

// Returns a·log b, which is 0 if `a` is 0.
static double multiply_log(double a, double b) {
    return a == 0 ? 0 : a * log(b);
}

static double compute_log_normal(double y, double mean) {
    return -(y - mean) * (y - mean) / 2;
}

// Defines compute_log_NAME_density and draw_NAME from expressions in y, x, c and t.
#define DEFINE_LIKELIHOOD(name, log_density, variate)                                              \
    static double compute_log_##name##_density(double y, double x, double c, double t) {           \
        (void)x, (void)c;                                                                          \
        return log_density;                                                                        \
    }                                                                                              \
    static double draw_##name(double x, double c, double t) {                                      \
        (void)x, (void)c;                                                                          \
        return variate;                                                                            \
    }
#define FUNCTIONS_OF(name) compute_log_##name##_density, draw_##name

DEFINE_LIKELIHOOD(binomial, (multiply_log(y, t) + multiply_log(c - y, 1 - t)), (rbinom(c, t)))
DEFINE_LIKELIHOOD(squared_binomial, (2 * multiply_log(y, t) + multiply_log(c - y, 1 - t * t)),
                  (rbinom(c, t *t)))
DEFINE_LIKELIHOOD(noisy_binomial, (y * log(0.1 + 0.8 * t) + (c - y) * log(0.9 - 0.8 * t)),
                  (rbinom(c, 0.1 + 0.8 * t)))
DEFINE_LIKELIHOOD(negative_binomial, (multiply_log(c, t) + multiply_log(y, 1 - t)),
                  (rnbinom(c, fmax(t, 0.05))))
DEFINE_LIKELIHOOD(poisson, (multiply_log(y, t) - c * t), (rpois(c * t)))
DEFINE_LIKELIHOOD(exposure, (multiply_log(y, t) - c * t * x), (rpois(c * t * x)))
DEFINE_LIKELIHOOD(background, (y * log(t + c) - t), (rpois(t + c)))
DEFINE_LIKELIHOOD(gamma_rate, (c * log(t) - t * y), (rgamma(c, 1 / t)))
DEFINE_LIKELIHOOD(gamma_shape, (t * log(c * y) - lgamma(t)), (rgamma(fmax(t, 0.5), 1 / c)))
DEFINE_LIKELIHOOD(variance, (-log(t) / 2 - (y - c) * (y - c) / (2 * t)), (rnorm(c, sqrt(t))))
DEFINE_LIKELIHOOD(endpoint, (y <= c * t ? -log(t) : -INFINITY), (runif(0.01 * c * t, 0.99 * c * t)))
DEFINE_LIKELIHOOD(normal, (-(y - t) * (y - t) / (2 * c)), (rnorm(t, sqrt(c))))
DEFINE_LIKELIHOOD(slope, (-(y - t * x) * (y - t * x) / (2 * c)), (rnorm(t * x, sqrt(c))))
DEFINE_LIKELIHOOD(cauchy, (-log(c * c + (y - t) * (y - t))),
                  (t + fmax(-15, fmin(15, rcauchy(0, 3)))))
DEFINE_LIKELIHOOD(laplace, (-fabs(y - t) / c), (t + c * (exp_rand() - exp_rand())))
DEFINE_LIKELIHOOD(logistic, (plogis(t - c * x, 0, 1, y > 0, true)),
                  (rbinom(1, plogis(t - c * x, 0, 1, true, false))))
DEFINE_LIKELIHOOD(change_point, (x < t ? y * log(c) - c : -1), (rpois(x < t ? c : 1)))
DEFINE_LIKELIHOOD(step, (compute_log_normal(y, t <= x ? c : 0)), (rnorm(t <= x ? c : 0, 1)))
DEFINE_LIKELIHOOD(frequency, (compute_log_normal(y, c *sin(t *x))), (rnorm(c * sin(t * x), 1)))
DEFINE_LIKELIHOOD(period, (compute_log_normal(y, c *cos(2 * M_PI * x / t))),
                  (rnorm(c * cos(2 * M_PI * x / t), 1)))
DEFINE_LIKELIHOOD(spectral_line, (compute_log_normal(y, 5 * exp(-(x - t) * (x - t) / c))),
                  (rnorm(5 * exp(-(x - t) * (x - t) / c), 1)))
DEFINE_LIKELIHOOD(box, (compute_log_normal(y, fabs(x - t) < c ? 2 : 0)),
                  (rnorm(fabs(x - t) < c ? 2 : 0, 1)))
DEFINE_LIKELIHOOD(parabola, (compute_log_normal(y, t *(c - t) / 4)), (rnorm(t * (c - t) / 4, 1)))
DEFINE_LIKELIHOOD(contaminant, (log(0.9 * dnorm(y, 10, 10, false) + 0.1 * dnorm(y, t, c, false))),
                  (unif_rand() < 0.9 ? rnorm(10, 10) : rnorm(t, c)))

const Likelihood *list_likelihoods(int *count) {
    static const Likelihood likelihoods[] = {
        {"Binomial(#, t)", DOMAIN_UNIT, {1, 4, 20}, FUNCTIONS_OF(binomial)},
        {"Binomial(#, t^2)", DOMAIN_UNIT, {1, 3, 10}, FUNCTIONS_OF(squared_binomial)},
        {"Binomial(#, 1/10 + 4*t/5)", DOMAIN_UNIT, {1, 3, 10}, FUNCTIONS_OF(noisy_binomial)},
        {"NegativeBinomial(#, t)", DOMAIN_UNIT, {1, 2, 5}, FUNCTIONS_OF(negative_binomial)},
        {"Poisson(#*t)", DOMAIN_POSITIVE, {0.2, 1, 5}, FUNCTIONS_OF(poisson)},
        {"Poisson(#*t*x[i])", DOMAIN_POSITIVE, {0.2, 1, 2}, FUNCTIONS_OF(exposure)},
        {"Poisson(t + #)", DOMAIN_POSITIVE, {0.5, 1, 3}, FUNCTIONS_OF(background)},
        {"Gamma(#, t)", DOMAIN_POSITIVE, {1, 2, 7.5}, FUNCTIONS_OF(gamma_rate)},
        {"Gamma(t, #)", DOMAIN_POSITIVE, {1, 2, 0.5}, FUNCTIONS_OF(gamma_shape)},
        {"Normal(#, t)", DOMAIN_POSITIVE, {0, 1, 10}, FUNCTIONS_OF(variance)},
        {"Uniform(0, #*t)", DOMAIN_POSITIVE, {1, 2, 0.5}, FUNCTIONS_OF(endpoint)},
        {"Normal(t, #)", DOMAIN_REAL, {0.25, 1, 49}, FUNCTIONS_OF(normal)},
        {"Normal(t*x[i], #)", DOMAIN_REAL, {1, 4, 25}, FUNCTIONS_OF(slope)},
        {"Cauchy(t, #)", DOMAIN_REAL, {0.2, 1, 3}, FUNCTIONS_OF(cauchy)},
        {"Laplace(t, #)", DOMAIN_REAL, {0.5, 1, 3}, FUNCTIONS_OF(laplace)},
        {"Bernoulli(expit(t - #*x[i]))", DOMAIN_REAL, {0.5, 1, 2}, FUNCTIONS_OF(logistic)},
        {"Poisson(if(x[i] < t, #, 1))", DOMAIN_WINDOW, {2, 3, 6}, FUNCTIONS_OF(change_point)},
        {"Normal(if(t <= x[i], #, 0), 1)", DOMAIN_WINDOW, {1, 2, 4}, FUNCTIONS_OF(step)},
        {"Normal(#*sin(t*x[i]), 1)", DOMAIN_WINDOW, {1, 3, 8}, FUNCTIONS_OF(frequency)},
        {"Normal(#*cos(2*pi*x[i]/t), 1)", DOMAIN_WINDOW, {1, 2, 4}, FUNCTIONS_OF(period)},
        {"Normal(5*exp(-(x[i] - t)^2/#), 1)",
         DOMAIN_WINDOW,
         {0.04, 0.2, 2},
         FUNCTIONS_OF(spectral_line)},
        {"Normal(if(abs(x[i] - t) < #, 2, 0), 1)", DOMAIN_WINDOW, {0.3, 1, 3}, FUNCTIONS_OF(box)},
        {"Normal(t*(# - t)/4, 1)", DOMAIN_WINDOW, {10, 20, 7}, FUNCTIONS_OF(parabola)},
        {"0.9*Normal(10, 100) + 0.1*Normal(t, sd = #)",
         DOMAIN_WINDOW,
         {0.03, 0.1, 1},
         FUNCTIONS_OF(contaminant)},
    };
    *count = COUNT_OF(likelihoods);
    return likelihoods;
}
