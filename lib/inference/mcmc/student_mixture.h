// A mixture of multivariate t distributions, in coordinates that may be mapped to remove skewness.
#pragma once

#include "inference/mcmc/cholesky.h"
#include "inference/mcmc/skew_map.h"
#include "numeric/random.h"

typedef struct {
    double weight, df;
    double *mean, *covariance; // `covariance` is the scale matrix of the t
    Cholesky *precision;
    double log_constant;
} StudentComponent;

typedef struct {
    int size, count;              // the last component is the defensive one
    StudentComponent *components; // of the images of the coordinates under `maps`
    const SkewMap *maps;          // may be NULL
    Lanes *responsibilities;      // of each component, for the density that was computed last
    Lanes *scratch;
} StudentMixture;

// Returns the mixture of `count` `components`, whose weights need not sum to 1, and a wide
// defensive component round all of them. Returns NULL if a covariance is singular.
StudentMixture *student_mixture_create(int size, int count, const StudentComponent *components,
                                       const SkewMap *maps);
// Stores a draw in each lane of `point`, and the log of its density in `log_density`.
void student_mixture_draw(StudentMixture *mixture, RandomGenerator *random, Lanes *point,
                          Lanes *log_density);
// Sets the `responsibilities` of all but the defensive component for each lane of the mapped
// `point`.
void student_mixture_classify(StudentMixture *mixture, const Lanes *point);

// Stores a draw of the standard t distribution in `size` dimensions in `point`.
void draw_student_vector(int size, double df, RandomGenerator *random, double *point);
// Returns the log density at the centre of a t distribution with this inverse scale matrix.
double compute_student_log_constant(int size, double df, const Cholesky *precision);
