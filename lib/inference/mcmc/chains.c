#include "inference/mcmc/chains.h"

#include "inference/mcmc/centred_graph.h"
#include "inference/mcmc/conjugate_sampler.h"
#include "inference/mcmc/nuts.h"
#include "inference/mcmc/proposal.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <math.h>
#include <string.h>

enum {
    // The dimensions up to which a proposal can be fitted, ridges are followed, and a Hessian is
    // worth its cost.
    MAX_PROPOSAL_DIMENSION = 120,
    MAX_RIDGE_DIMENSION = 16,
    MAX_NEWTON_DIMENSION = 400,
    STANDARDIZATION_ROUNDS = 3,
    INDEPENDENCE_BURN_IN = 30,
    // Warm-up windows, with and without a Laplace approximation to start from.
    SHORT_WARM_UP = 3,
    LONG_WARM_UP = 5,
    TRIAL_LENGTH = 500, // the draws of each chain that decide whether the step size is small enough
    // Draws of many slots are stored in chunks that span huge pages, which saves page faults.
    MIN_CHUNK_LENGTH = 256,
    LARGE_CHUNK_BYTES = 8 << 20,
    MIN_LARGE_SLOT_COUNT = 100,
    MAX_REFINEMENTS = 2,
    DIRECT_DRAW_COST = 50000, // in about nanoseconds, most of which invert a numerical cdf
    MAX_STORED_VALUES = 40000000,
    MAX_LENGTH = 250000,
};
// The chains of one model may take about a minute, of which evaluations are about half.
static const double MAX_WORK = 2.5e10;
// An independence chain stalls where its proposal is too thin. The mean length of the run of equal
// draws that a draw is in estimates the autocorrelation time. A proposal is refined if that or the
// longest run exceeds these, and is abandoned for NUTS if refinement leaves the mean above the
// last.
static const double MAX_MEAN_RUN = 5, MAX_LONGEST_RUN = 60, MAX_REFINED_MEAN_RUN = 25;
// The mean acceptance probabilities that NUTS tries in turn, until no trial draw diverges.
static const double acceptances[] = {0.8, 0.93, 0.985};

struct ChainState {
    double *stalled_point; // that of the longest run of the independence sampler
    int run_length, longest_run;
    double run_square_total;
    int divergence_count;
    int *divergences; // the indices of the divergent transitions
};

const char *get_sampler_name(SamplerKind kind) {
    static const char *const names[] = {[SAMPLER_GIBBS] = "a blocked Gibbs sampler",
                                        [SAMPLER_COLLAPSED] = "a collapsed sampler",
                                        [SAMPLER_INDEPENDENCE] =
                                            "an independence Metropolis–Hastings sampler",
                                        [SAMPLER_NUTS] = "the No-U-Turn sampler",
                                        [SAMPLER_DIRECT] = "independent draws"};
    return names[kind];
}

_Static_assert((int)CHAIN_COUNT == LANE_COUNT, "each chain is in one lane");

static void advance_nuts_chains(Chains *chains, Lanes *slots) {
    nuts_advance(chains->nuts);
    for (int c = 0; c < CHAIN_COUNT; c++)
        if (nuts_has_diverged(chains->nuts, c))
            APPEND(chains->states[c].divergences, chains->states[c].divergence_count,
                   chains->length);
    target_evaluate_lanes(chains->target, nuts_get_point(chains->nuts), &(Lanes){0}, NULL);
    target_draw_slots(chains->target, chains->random, slots);
}

// A sweep that rounding errors spoil counts as divergent.
static void advance_gibbs_chains(Chains *chains, Lanes *slots) {
    chains->target->work += CHAIN_COUNT * chains->target->cost;
    if (conjugate_sampler_sweep(chains->conjugate, chains->random, slots))
        return;
    for (ChainState *state = chains->states; state < chains->states + CHAIN_COUNT; state++)
        APPEND(state->divergences, state->divergence_count, chains->length);
}

static void advance_direct_chains(Chains *chains, Lanes *slots) {
    const DirectSource *source = chains->direct_source;
    chains->target->work += chains->draw_cost;
    for (int c = 0; c < CHAIN_COUNT; c++)
        if (!source->draw(source->data, chains->random, c, slots))
            return;
}

WIDE_VECTORS static void advance_independence_chains(Chains *chains, Lanes *slots) {
    Target *target = chains->target;
    Lanes proposal_densities, log_densities, uniforms;
    proposal_draw(chains->proposal, chains->random, chains->proposed, &proposal_densities);
    target_evaluate_lanes(target, chains->proposed, &log_densities, NULL);
    target_draw_slots(target, chains->random, slots);
    random_fill_uniform(chains->random, CHAIN_COUNT, (double *)&uniforms);
    Lanes log_weights = log_densities - proposal_densities;
    LaneBits is_accepted =
        (LaneBits)(log_weights - compute_lane_log(uniforms) > chains->log_weights);
    chains->log_weights = select_lanes(is_accepted, log_weights, chains->log_weights);
    for (int k = 0; k < target->dimension; k++)
        chains->current[k] = select_lanes(is_accepted, chains->proposed[k], chains->current[k]);
    for (int slot = 0; chains->previous && slot < target->graph->slot_count; slot++)
        slots[slot] = select_lanes(is_accepted, slots[slot], chains->previous[slot]);
    for (int c = 0; c < CHAIN_COUNT; c++) {
        ChainState *state = &chains->states[c];
        state->run_length = is_accepted[c] ? 1 : state->run_length + 1;
        state->run_square_total += 2 * state->run_length - 1;
        if (state->run_length > state->longest_run) {
            state->longest_run = state->run_length;
            read_lane(chains->current, c, target->dimension, state->stalled_point);
        }
    }
}

static Lanes *get_draw(const Chains *chains, int index) {
    return chains->chunks[index / chains->chunk_length] +
           (size_t)(index % chains->chunk_length) * (size_t)chains->target->graph->slot_count;
}

bool chains_extend(Chains *chains, int length) {
    for (; chains->length < length; chains->length++) {
        if (chains->length == chains->chunk_count * chains->chunk_length)
            APPEND(chains->chunks, chains->chunk_count,
                   NEW_LANES(chains->chunk_length * chains->target->graph->slot_count));
        Lanes *slots = get_draw(chains, chains->length);
        if (chains->kind == SAMPLER_GIBBS)
            advance_gibbs_chains(chains, slots);
        else if (chains->kind == SAMPLER_NUTS)
            advance_nuts_chains(chains, slots);
        else if (chains->kind == SAMPLER_DIRECT)
            advance_direct_chains(chains, slots);
        else
            advance_independence_chains(chains, slots);
        chains->previous = slots;
        chains->is_interrupted =
            has_error() ||
            !target_poll_interrupt(chains->target, "Sampling", (double)chains->length / length);
        if (chains->is_interrupted)
            return false;
    }
    return true;
}

int chains_get_max_length(const Chains *chains) {
    double stored = (double)MAX_STORED_VALUES / (CHAIN_COUNT * chains->target->graph->slot_count);
    return (int)fmin(fmin(MAX_WORK / (1 + chains->draw_cost), stored), MAX_LENGTH);
}

void *report_sampling_limit(void) {
    return set_unable_error("Sampling this model to an effective sample size of %d would exceed "
                            "the limit on time or memory.",
                            TARGET_ESS);
}

ChainValues chains_get_slot(const Chains *chains, int slot, int length) {
    double *values = NEW_DOUBLES(CHAIN_COUNT * length);
    int stride = chains->target->graph->slot_count;
    for (int first = 0; first < length; first += chains->chunk_length) {
        const Lanes *draw = get_draw(chains, first) + slot;
        for (int index = first; index < min_int(length, first + chains->chunk_length);
             index++, draw += stride)
            for (int c = 0; c < CHAIN_COUNT; c++)
                values[c * length + index] = (*draw)[c];
    }
    double exponent = 0;
    int scale_slot = find_multiplier_slot(chains->target->graph, slot, &exponent);
    const double *scales =
        scale_slot < 0 ? NULL : chains_get_slot(chains, scale_slot, length).values;
    for (int k = 0; scales && k < CHAIN_COUNT * length; k++)
        values[k] /= pow(scales[k], exponent);
    return (ChainValues){length, values};
}

int chains_count_divergences(const Chains *chains, int length) {
    int count = 0;
    for (int c = 0; c < CHAIN_COUNT; c++)
        for (int k = 0; k < chains->states[c].divergence_count; k++)
            count += chains->states[c].divergences[k] < length;
    return count;
}

RidgePoints chains_get_ridge_points(Chains *chains) {
    Target *target = chains->target;
    if (target->is_regular || target->dimension > MAX_RIDGE_DIMENSION || chains->modes.count == 0)
        return (RidgePoints){0};
    RidgePoints ridge = chains->ridge ? *chains->ridge : follow_ridges(target, chains->modes.items);
    if (!has_error())
        chains->ridge = COPY(&ridge);
    return ridge;
}

// Fits the standardisation of `target` at its mode or, in many dimensions, at a draw.
static bool fit_standardization(Target *target, StartGenerator *starts, RandomGenerator *random) {
    bool is_standardized = false;
    for (int k = 0; k < target->graph->variable_count; k++)
        is_standardized |= target->variables[k].sd != NULL;
    double *point = NEW_DOUBLES(target->dimension + 1);
    if (!is_standardized || target->gaussian || !draw_start_point(starts, point))
        return !has_error();
    for (int round = 0; round < STANDARDIZATION_ROUNDS && !has_error(); round++) {
        if (target->dimension <= MAX_NEWTON_DIMENSION) {
            find_local_mode(target, point);
        } else {
            NutsChains *nuts = nuts_create(target, broadcast_vector(target->dimension, point),
                                           (const Cholesky *[CHAIN_COUNT]){0}, random);
            nuts_warm_up(nuts, 2, acceptances[0]);
            read_lane(nuts_get_point(nuts), 0, target->dimension, point);
        }
        target_fit_standardization(target, point);
    }
    return !has_error();
}

// An estimate that finds the chains too short is computed again, which takes about as long as the
// draws. Most quantities mix faster than the slowest, so the length grows by at most half.
static void set_first_length(Chains *chains, double autocorrelation_time) {
    double length =
        fmin(FIRST_LENGTH * fmin(autocorrelation_time, 1.5), chains_get_max_length(chains));
    chains->first_length = (int)fmax(length, FIRST_LENGTH);
}

// Discards the draws, and runs until every chain is at a point of positive density.
static void restart_independence_chains(Chains *chains) {
    int dimension = chains->target->dimension;
    chains->log_weights = BROADCAST(-HUGE_VAL);
    chains->proposed = NEW_LANES(dimension);
    chains->current = NEW_LANES(dimension);
    for (int c = 0; c < CHAIN_COUNT; c++)
        chains->states[c].stalled_point = NEW_DOUBLES(dimension + 1);
    chains->length = 0;
    for (bool is_inside = false; !is_inside && chains_extend(chains, INDEPENDENCE_BURN_IN);) {
        is_inside = !has_set_lane(~find_finite_lanes(chains->log_weights));
        chains->length = 0;
        for (ChainState *state = chains->states; state < chains->states + CHAIN_COUNT; state++)
            state->run_square_total = state->run_length = state->longest_run = 0;
    }
}

static bool start_independence_chains(Chains *chains, RandomGenerator *random) {
    // Equal modes have further copies, and chains that jump between those known would hide them.
    PosteriorModes modes = chains->modes;
    if (modes.count == 0 || (!modes.is_complete && has_symmetric_modes(modes)))
        return false;
    chains->proposal = fit_proposal(chains->target, &chains->modes, random);
    for (int level = 0; chains->proposal; level++) {
        restart_independence_chains(chains);
        if (has_error() || !chains_extend(chains, FIRST_LENGTH))
            return false;
        const double *stalled[CHAIN_COUNT];
        double mean_run = 0, longest_run = 0;
        for (int c = 0; c < CHAIN_COUNT; c++) {
            const ChainState *state = &chains->states[c];
            stalled[c] = state->stalled_point;
            mean_run += state->run_square_total / (CHAIN_COUNT * fmax(chains->length, 1));
            longest_run = fmax(longest_run, state->longest_run);
        }
        set_first_length(chains, mean_run);
        if ((mean_run <= MAX_MEAN_RUN && longest_run <= MAX_LONGEST_RUN) ||
            level == MAX_REFINEMENTS)
            return mean_run <= MAX_REFINED_MEAN_RUN;
        chains->proposal = refine_proposal(chains->proposal, CHAIN_COUNT, stalled, random);
    }
    return false;
}

// Stores in `point` a start near `mode`, or one from `starts` if that is NULL.
static bool draw_nuts_start(Chains *chains, const PosteriorMode *mode, StartGenerator *starts,
                            double *point) {
    int dimension = chains->target->dimension;
    if (!mode)
        return draw_start_point(starts, point);
    random_fill_normal(chains->random, dimension, point);
    cholesky_solve_upper(mode->precision, point);
    for (int k = 0; k < dimension; k++)
        point[k] += mode->point[k];
    if (!isfinite(target_evaluate(chains->target, point, NULL)))
        memcpy(point, mode->point, sizeof(double) * (size_t)dimension);
    return true;
}

// Starts each chain near one of the modes. The last chain takes the smallest, so that R-hat shows
// whether the quantity asked differs there.
static bool warm_up_nuts_chains(Chains *chains, StartGenerator *starts) {
    PosteriorModes modes = chains->modes;
    int dimension = chains->target->dimension;
    const Cholesky *precisions[CHAIN_COUNT];
    Lanes *points = NEW_LANES(dimension);
    double *point = NEW_DOUBLES(dimension);
    for (int c = 0; c < CHAIN_COUNT; c++) {
        const PosteriorMode *mode = modes.count == 0       ? NULL
                                    : c + 1 == CHAIN_COUNT ? &modes.items[modes.count - 1]
                                                           : &modes.items[c % modes.count];
        if (!draw_nuts_start(chains, mode, starts, point))
            return false;
        write_lane(points, c, dimension, point);
        precisions[c] = mode ? mode->precision : NULL;
    }
    chains->nuts = nuts_create(chains->target, points, precisions, chains->random);
    return nuts_warm_up(chains->nuts, modes.count ? SHORT_WARM_UP : LONG_WARM_UP, acceptances[0]);
}

static bool start_nuts_chains(Chains *chains, StartGenerator *starts) {
    if (!warm_up_nuts_chains(chains, starts))
        return false;
    for (int level = 1;; level++) {
        double work = chains->target->work;
        if (!chains_extend(chains, TRIAL_LENGTH))
            return false;
        chains->draw_cost = (chains->target->work - work) / TRIAL_LENGTH;
        if (level == LENGTH(acceptances) || chains_count_divergences(chains, TRIAL_LENGTH) <= 1 ||
            chains_get_max_length(chains) < 10 * TRIAL_LENGTH)
            return true;
        chains->length = 0;
        chains->states = NEW_ARRAY(ChainState, CHAIN_COUNT);
        if (!nuts_warm_up(chains->nuts, SHORT_WARM_UP + 1, acceptances[level]))
            return false;
    }
}

static Chains *allocate_chains(SamplerKind kind, Target *target, unsigned long seed) {
    Chains chains = {kind,
                     target,
                     .states = NEW_ARRAY(ChainState, CHAIN_COUNT),
                     .draw_cost = CHAIN_COUNT * target->cost,
                     .random = random_create_fast(seed),
                     .first_length = FIRST_LENGTH};
    int slot_count = target->graph->slot_count;
    chains.chunk_length = slot_count < MIN_LARGE_SLOT_COUNT
                              ? MIN_CHUNK_LENGTH
                              : LARGE_CHUNK_BYTES / (int)sizeof(Lanes) / slot_count + 1;
    return COPY(&chains);
}

static Chains *create_gibbs_chains(const ModelGraph *graph, const Predictor *predictors,
                                   unsigned long seed) {
    ConjugateModel *model = match_conjugate_model(graph, predictors);
    if (!model)
        return NULL;
    Target target = {graph, .cost = gaussian_block_get_cost(model->block) + model->shape.tape.cost +
                                    model->shape.effect_count};
    Chains *chains = allocate_chains(SAMPLER_GIBBS, COPY(&target), seed);
    if (chains_get_max_length(chains) >= FIRST_LENGTH)
        chains->conjugate = conjugate_sampler_create(model, chains->random);
    if (!chains->conjugate)
        return NULL;
    set_first_length(chains, conjugate_sampler_get_autocorrelation_time(chains->conjugate));
    return chains;
}

static Chains *start_chains(const ModelGraph *graph, const Predictor *predictors, SamplerKind kind,
                            unsigned long seed) {
    if (kind == SAMPLER_GIBBS)
        return create_gibbs_chains(graph, predictors, seed);
    const GaussianForm *forms =
        kind == SAMPLER_COLLAPSED ? find_gaussian_forms(graph, predictors) : NULL;
    Target *target =
        kind != SAMPLER_COLLAPSED || forms ? target_create(graph, predictors, forms) : NULL;
    if (!target || (kind != SAMPLER_NUTS && target->dimension > MAX_PROPOSAL_DIMENSION))
        return NULL;
    if (kind == SAMPLER_NUTS && target->dimension == 0)
        return set_unable_error("The No-U-Turn sampler needs a continuous parameter.");
    Chains *chains = allocate_chains(kind, target, seed);
    if (chains_get_max_length(chains) < FIRST_LENGTH)
        return kind == SAMPLER_NUTS ? report_sampling_limit() : NULL;
    RandomGenerator *random = chains->random;
    StartGenerator *starts = start_generator_create(target, random);
    if (!fit_standardization(target, starts, random))
        return NULL;
    if (target->dimension <= MAX_NEWTON_DIMENSION)
        chains->modes = find_posterior_modes(target, starts);
    if (has_error())
        return NULL;
    return (kind == SAMPLER_NUTS ? start_nuts_chains(chains, starts)
                                 : start_independence_chains(chains, random))
               ? chains
               : NULL;
}

Chains *chains_create(const ModelGraph *graph, const Predictor *predictors, SamplerKind kind,
                      unsigned long seed) {
    const ModelGraph *centred = centre_graph(graph);
    Chains *chains = centred ? start_chains(centred, find_predictors(centred), kind, seed)
                             : start_chains(graph, predictors, kind, seed);
    if (chains)
        chains->graph = graph;
    return chains;
}

Chains *chains_create_direct(const ModelGraph *graph, const DirectSource *source,
                             unsigned long seed) {
    Target target = {graph, .cost = DIRECT_DRAW_COST};
    Chains *chains = allocate_chains(SAMPLER_DIRECT, COPY(&target), seed);
    chains->direct_source = source;
    chains->graph = graph;
    return chains;
}
