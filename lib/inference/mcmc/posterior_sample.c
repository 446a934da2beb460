#include "inference/mcmc/posterior_sample.h"

#include "inference/exact/posterior.h"
#include "inference/exact/update.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// One entry, since draws are large and the undo history keeps many models. The draws depend only on
// the model and the seed, so sessions may share it.
static PosteriorSample *latest_sample;

bool model_allows_sampling(const Model *model) {
    int dimension = 0;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        dimension += ex_is_indexed(dist->variables[0].symbol) ? MAX_NUMERICAL_DIMENSIONS + 1
                                                              : dist->dimension;
    }
    return model_has_data(model) && dimension > MAX_NUMERICAL_DIMENSIONS;
}

bool model_is_sampled(const Model *model) {
    return model_allows_sampling(model) && !model_compute_update(model) && error_recover();
}

// Sets the tails of `sample`, and whether it `is_direct`. Sets an error and returns false unless
// its posterior is proved proper.
static bool prove_propriety(PosteriorSample *sample) {
    sample->tails = analyze_tails(sample->graph, sample->predictors);
    Error error = *error_get_current();
    if (sample->tails || !error_recover())
        return !has_error();
    const BayesUpdate *update = model_compute_update(sample->model);
    TailAnalysis empty = create_empty_analysis(sample->graph);
    sample->tails = COPY(&empty);
    sample->is_direct = update && update->joint->propriety.finite == YES;
    if (!sample->is_direct && error_recover_from(ERRORS_REJECTED))
        error_restore(error);
    return !has_error();
}

PosteriorSample *get_posterior_sample(const Model *model, unsigned long seed) {
    static bool is_registered;
    if (!is_registered)
        heap_add_root(&latest_sample, sizeof latest_sample);
    is_registered = true;
    if (latest_sample && latest_sample->model == model && latest_sample->seed == seed)
        return latest_sample;
    PosteriorSample sample = {model, build_model_graph(model), .seed = seed};
    sample.predictors = sample.graph ? find_predictors(sample.graph) : NULL;
    return sample.graph && prove_propriety(&sample) ? (latest_sample = COPY(&sample)) : NULL;
}

Chains *sample_get_chains(PosteriorSample *sample, SamplerKind kind) {
    if (!sample->is_attempted[kind] ||
        (sample->chains[kind] && sample->chains[kind]->is_interrupted)) {
        Chains *chains =
            kind == SAMPLER_DIRECT
                ? chains_create_direct(sample->graph, &sample->direct_source, sample->seed)
                : chains_create(sample->graph, sample->predictors, kind, sample->seed);
        sample->is_attempted[kind] = !has_error();
        sample->chains[kind] = has_error() ? NULL : chains;
    }
    return sample->chains[kind];
}
