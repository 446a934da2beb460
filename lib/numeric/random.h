// A seeded, garbage-collected random number generator whose output is the same on every machine.
#pragma once

typedef struct RandomGenerator RandomGenerator;

// Returns a new generator. Only the low 32 bits of `seed` are used.
RandomGenerator *random_create(unsigned long seed);
// Like random_create, for a different sequence whose variates take a quarter of the time.
RandomGenerator *random_create_fast(unsigned long seed);
// Returns a uniform variate strictly between 0 and 1, with 52 random bits.
double random_draw_uniform(RandomGenerator *random);
// Returns a uniform integer from 0 to `count` − 1.
int random_draw_index(RandomGenerator *random, int count);
// Each returns a variate of the standard distribution, or its log or logit, which does not round to
// a bound. The parameters must be positive and finite.
double random_draw_log_gamma(RandomGenerator *random, double shape);
double random_draw_logit_beta(RandomGenerator *random, double a, double b);
double random_draw_student(RandomGenerator *random, double df);
// Return a standard normal variate, and a Gamma(`shape`, 1) variate that may round to 0 at a small
// `shape`.
double random_draw_normal(RandomGenerator *random);
double random_draw_gamma(RandomGenerator *random, double shape);
// Store `count` uniform, or standard normal, variates in `values`. `random` must be from
// random_create_fast.
void random_fill_uniform(RandomGenerator *random, int count, double *values);
void random_fill_normal(RandomGenerator *random, int count, double *values);
// Stores `count` variates of Gamma(`shape`, 1) in `values`.
void random_fill_gamma(RandomGenerator *random, double shape, int count, double *values);
