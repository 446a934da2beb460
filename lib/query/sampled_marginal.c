#include "query/sampled_marginal.h"

#include "inference/mcmc/proposal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <float.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { WEIGHTS_PER_CHAIN = 5000 };
// The variance of the weights is finite if their Pareto k is below this, and is well estimated if
// no weight has more than this fraction of it.
static const double MAX_PARETO_K = 0.5, MAX_UNCHECKED_FRACTION = 0.01;

static bool require_normalized_priors(const ModelGraph *graph) {
    for (int k = 0; k < graph->factor_count; k++) {
        const Distribution *dist = graph->factors[k].dist;
        if (graph->factors[k].kind != FACTOR_PRIOR || dist->density || dist_is_discrete(dist))
            continue;
        if (dist->propriety.finite != NO)
            return set_unable_error("The marginal likelihood needs the normalising constant of the "
                                    "prior of %p, which has no closed form.",
                                    dist_format_variables(dist, NULL));
        set_undefined_error("The prior of %p is improper, so the marginal likelihood has an "
                            "arbitrary constant in it.",
                            dist_format_variables(dist, NULL));
        return set_error_hint("Give the parameters a proper prior.");
    }
    return true;
}

static bool average_weights(Chains *chains, unsigned long seed, SampledEstimate *estimate) {
    int count = CHAIN_COUNT * WEIGHTS_PER_CHAIN;
    double *weights = NEW_DOUBLES(count);
    Lanes *point = NEW_LANES(chains->target->dimension), proposal_densities, log_densities;
    RandomGenerator *random = random_create_fast(~seed);
    for (int k = 0; k < count; k += LANE_COUNT) {
        proposal_draw(chains->proposal, random, point, &proposal_densities);
        target_evaluate_lanes(chains->target, point, &log_densities, NULL);
        for (int lane = 0; lane < LANE_COUNT; lane++)
            weights[k + lane] = log_densities[lane] - proposal_densities[lane];
        if (!budget_poll_interrupt("Sampling", (double)k / count))
            return false;
    }
    double log_max = gsl_stats_max(weights, 1, (size_t)count);
    for (int k = 0; k < count; k++)
        weights[k] = exp(weights[k] - log_max);
    ChainSummary summary = summarize_chains((ChainValues){WEIGHTS_PER_CHAIN, weights});
    double square_total = compute_dot_product(count, weights, weights);
    double shape = estimate_pareto_shape(weights, count);
    if (!(MAX_UNCHECKED_FRACTION * square_total > 1 || shape < MAX_PARETO_K))
        return set_unable_error("The marginal likelihood cannot be estimated: a few importance "
                                "weights dominate it (Pareto k = %g).",
                                round_to_error(shape, 0.01));
    double log_value = log_max + log(summary.mean);
    if (!(fabs(log_value) < log(DBL_MAX * DBL_EPSILON)))
        return set_unable_error(
            "The marginal likelihood is $e^%m$, which is beyond the floating-point range.",
            ex_real(round_to_error(log_value, sqrt(summary.variance / count) / summary.mean)));
    *estimate = (SampledEstimate){exp(log_value),
                                  exp(log_max) * sqrt(summary.variance / count),
                                  pow(count * summary.mean, 2) / square_total,
                                  summary.rhat,
                                  chains->kind,
                                  WEIGHTS_PER_CHAIN};
    return true;
}

bool estimate_marginal_likelihood(PosteriorSample *sample, SampledEstimate *estimate) {
    if (!require_normalized_priors(sample->graph))
        return false;
    for (SamplerKind kind = SAMPLER_COLLAPSED; kind < SAMPLER_NUTS && !has_error(); kind++) {
        Chains *chains = sample_get_chains(sample, kind);
        if (chains)
            return average_weights(chains, sample->seed, estimate);
    }
    return set_unable_error("The marginal likelihood cannot be estimated, because no proposal for "
                            "importance sampling is close enough to this posterior.");
}
