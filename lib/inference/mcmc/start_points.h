// Random starting points for a search for modes, or for a chain.
#pragma once

#include "inference/mcmc/target.h"

typedef struct StartGenerator StartGenerator;

// Returns a generator of points for `target`.
StartGenerator *start_generator_create(Target *target, RandomGenerator *random);
// Stores a point of positive density in `point`. Successive points are of moderate size, near the
// data, or from the priors. Sets an error and returns false if none is found.
bool draw_start_point(StartGenerator *generator, double *point);
