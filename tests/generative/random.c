// The random stream, which is also the source of Rmath's variates.
#include "problem.h"

#include <gsl/gsl_rng.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

void seed_random(unsigned long seed) {
    // Nearby seeds give correlated streams in Rmath's generator, so they are hashed first.
    gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(generator, seed + 1);
    unsigned first = (unsigned)gsl_rng_get(generator), second = (unsigned)gsl_rng_get(generator);
    gsl_rng_free(generator);
    set_seed(first | 1, second | 1);
}

double draw_between(double lo, double hi) {
    return runif(lo, hi);
}

int draw_index(int count) {
    return (int)fmin(floor(runif(0, count)), count - 1);
}

double round_significant(double value, int digit_count) {
    char text[32];
    snprintf(text, sizeof text, "%.*e", digit_count - 1, value);
    return strtod(text, NULL);
}
