// The sampled posterior of a model. Nothing is drawn until a question needs it, and the draws of
// the latest model are kept for later questions.
#pragma once

#include "inference/mcmc/chains.h"
#include "inference/mcmc/tail_orders.h"

typedef struct {
    const Model *model;
    const ModelGraph *graph;
    const Predictor *predictors;
    const TailAnalysis *tails;
    unsigned long seed;
    // Set if only Bayes' rule, once it has integrated out the groups, proves the posterior proper.
    // Markov chains are unreliable in such tails, so the caller provides `direct_source`.
    bool is_direct;
    DirectSource direct_source;
    Chains *chains[SAMPLER_KIND_COUNT];
    bool is_attempted[SAMPLER_KIND_COUNT];
} PosteriorSample;

// Returns whether `model` has data and more unknowns than quadrature covers. Smaller models are
// never sampled: what quadrature cannot certify, a sampler cannot either.
bool model_allows_sampling(const Model *model);
// Returns whether it also has no posterior in closed form or for quadrature. An error is set only
// if the model has no posterior at all, or by an interrupt.
bool model_is_sampled(const Model *model);
// Returns the sample of `model` for `seed`. Sets an error and returns NULL if the model has no
// graph or its posterior is not proved proper.
PosteriorSample *get_posterior_sample(const Model *model, unsigned long seed);
// Returns the chains of the sampler `kind`, as chains_create or chains_create_direct does.
Chains *sample_get_chains(PosteriorSample *sample, SamplerKind kind);
