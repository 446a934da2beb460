// The blocked Gibbs sampler of a ConjugateModel. A sweep draws all location variables jointly, and
// then each other variable, from sufficient statistics: its cost does not depend on the row count.
// A shape variable gets Metropolis steps.
#pragma once

#include "inference/mcmc/conjugate_model.h"

typedef struct ConjugateSampler ConjugateSampler;

// Returns warmed-up chains. Returns NULL if they mix slowly, or if chains from distant starts stay
// in another region that may have mass, such as a second mode or a funnel. Sets an error only if it
// is interrupted.
ConjugateSampler *conjugate_sampler_create(ConjugateModel *model, RandomGenerator *random);
// Returns about the number of sweeps for each effective draw of the variable that mixes most
// slowly.
double conjugate_sampler_get_autocorrelation_time(const ConjugateSampler *sampler);
// Makes a sweep in each chain, and stores the values of the variables in `slots`. Returns false if
// rounding errors were too large.
bool conjugate_sampler_sweep(ConjugateSampler *sampler, RandomGenerator *random, Lanes *slots);
