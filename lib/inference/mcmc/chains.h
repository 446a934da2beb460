// Several Markov chains on the posterior of a graph. They are extended on demand and their draws
// are kept. The first n draws of each depend only on the seed, whatever is asked and in whatever
// order.
#pragma once

#include "inference/mcmc/diagnostics.h"
#include "inference/mcmc/modes.h"

typedef enum {
    SAMPLER_GIBBS, // for a model whose full conditionals are all normal, gamma or Wishart
    // The independence sampler, with the locations integrated out and drawn as a conjugate block.
    SAMPLER_COLLAPSED,
    SAMPLER_INDEPENDENCE, // Metropolis–Hastings with a proposal fitted to the whole posterior
    SAMPLER_NUTS,
    SAMPLER_DIRECT, // independent draws, from a DirectSource
    SAMPLER_KIND_COUNT,
    MARKOV_SAMPLER_COUNT = SAMPLER_DIRECT
} SamplerKind;

typedef struct {
    // Stores one draw in `lane` of `slots`. Sets an error and returns false on failure.
    bool (*draw)(void *data, RandomGenerator *random, int lane, Lanes *slots);
    void *data;
} DirectSource;

// The effective sample size of an estimate, and the least length of the chains for one.
enum { TARGET_ESS = 10000, FIRST_LENGTH = 2600 };

typedef struct ChainState ChainState;

typedef struct {
    SamplerKind kind;
    Target *target; // for SAMPLER_GIBBS and SAMPLER_DIRECT, it has only the graph and the cost
    struct ConjugateSampler *conjugate;
    const DirectSource *direct_source;
    PosteriorModes modes;
    struct Proposal *proposal;
    struct NutsChains *nuts;
    ChainState *states;
    Lanes *proposed, *current; // the points of the independence sampler
    Lanes log_weights;         // the importance weights of `current`
    double draw_cost;          // of one draw in every chain
    RandomGenerator *random;
    int first_length; // at least FIRST_LENGTH, and likely to be enough for most estimates
    int length, chunk_count, chunk_length;
    Lanes **chunks;        // each has the slots of `chunk_length` consecutive draws
    const Lanes *previous; // the slots of the latest draw
    bool is_interrupted;   // then a transition may have been cut short, so the chains are discarded
    const RidgePoints *ridge; // see chains_get_ridge_points
    const ModelGraph *graph;  // as declared; that of `target` may be centred
} Chains;

// Returns warmed-up chains of this Markov `kind`. Returns NULL if that sampler does not apply or
// would be slow, which is never so for NUTS. Sets an error if no sampler could succeed.
Chains *chains_create(const ModelGraph *graph, const Predictor *predictors, SamplerKind kind,
                      unsigned long seed);
// Returns chains of the kind SAMPLER_DIRECT. `source` is read at each draw.
Chains *chains_create_direct(const ModelGraph *graph, const DirectSource *source,
                             unsigned long seed);
// Extends each chain to at least `length` draws. Returns false, with an error set, if interrupted.
bool chains_extend(Chains *chains, int length);
// Returns the maximum length that the limits on time and memory allow.
int chains_get_max_length(const Chains *chains);
// Sets the error for chains whose maximum length is too short. Returns NULL.
void *report_sampling_limit(void);
// Returns the values of `slot` in the first `length` draws of each chain, which must exist.
ChainValues chains_get_slot(const Chains *chains, int slot, int length);
// Returns the number of divergent transitions among those draws.
int chains_count_divergences(const Chains *chains, int length);
// Returns points along the ridges of the posterior, which may be too narrow for a chain to enter.
RidgePoints chains_get_ridge_points(Chains *chains);
// Returns the name of the sampler, to follow "with".
const char *get_sampler_name(SamplerKind kind);
