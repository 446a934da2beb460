// The multinomial No-U-Turn sampler (Hoffman and Gelman 2014; Betancourt 2017), with an independent
// chain in each lane.
#pragma once

#include "inference/mcmc/cholesky.h"
#include "inference/mcmc/target.h"

typedef struct NutsChains NutsChains;

// Returns chains at `point`, where the density must be positive. The metric of each is its element
// of `precisions`, or the identity if they are all NULL, times a diagonal that warm-up adapts.
NutsChains *nuts_create(Target *target, const Lanes *point, const Cholesky *const *precisions,
                        RandomGenerator *random);
// Adapts the metrics and the step sizes over `window_count` windows of doubling length, for a mean
// acceptance probability of `acceptance`. Returns false, with an error set, if it is interrupted.
bool nuts_warm_up(NutsChains *chains, int window_count, double acceptance);
// Makes one transition in each chain.
void nuts_advance(NutsChains *chains);
// Returns whether the latest trajectory in `lane` diverged.
bool nuts_has_diverged(const NutsChains *chains, int lane);
// Returns the current point of `chains`.
const Lanes *nuts_get_point(const NutsChains *chains);
