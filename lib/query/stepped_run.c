// Each chain starts where a short pilot run ends, which also tunes the scales of the proposals.
#include "query/stepped_run.h"

#include "algebra/sample.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "inference/exact/row_factors.h"
#include "inference/mcmc/posterior_sample.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "model/plates.h"
#include "numeric/transform.h"
#include "query/query.h"
#include "query/sampled_estimate.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum {
    PILOT_LENGTH = 200,
    START_CANDIDATES = 24,
    MAX_START_CANDIDATES = 600,
    SHOWN_SWEEPS = 3,
    SHOWN_PROPOSALS = 6,
    POLL_INTERVAL = 16,
    MAX_STORED_VALUES = 16000000, // 128 MB
};
// The adaptation rate of a pilot run starts at this, and halves in RATE_HALF_LIFE sweeps. A scale
// can then change by a factor of 10^15, and ends with an error of about 20%.
static const double FIRST_ADAPTATION_RATE = 2, RATE_HALF_LIFE = 15;
// About a minute, and the cost of a draw, in nanoseconds.
static const double MAX_RUN_COST = 6e10, DRAW_COST = 100;

static const SteppedRun *latest_run;

// Returns the graph of the priors of `model` and one factor for its whole likelihood, which needs
// only the summaries of the data.
static const ModelGraph *build_summary_graph(const Model *model) {
    Model *draft = model_create_draft(model_truncate_data(model, 0));
    Prior *priors = COPY_ARRAY(model->priors, model->prior_count, 0);
    for (int k = 0; k < model->prior_count; k++)
        priors[k].dist = model_bind_dist(model, priors[k].dist);
    draft->priors = priors;
    LogLikelihood loglik = model_compute_loglik(model);
    const ModelGraph *prior_graph = has_error() ? NULL : build_model_graph(draft);
    if (!prior_graph)
        return NULL;
    ModelGraph *graph = COPY(prior_graph);
    GraphFactor factor = {FACTOR_OBSERVED, model->likelihoods[0].dist,
                          evaluate_reductions(loglik.log_likelihood),
                          evaluate_reductions(loglik.support), .row_count = 1};
    for (int k = 0; k < graph->variable_count; k++)
        APPEND(factor.bindings, factor.binding_count,
               (SymbolBinding){graph->variables[k].symbol, NULL, k, NEW(int)});
    graph->factors = COPY_ARRAY(graph->factors, graph->factor_count, 1);
    graph->factors[graph->factor_count++] = factor;
    return graph;
}

static bool has_summaries(const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++)
        for (const Observations *node = model->likelihoods[k].observations; node; node = node->next)
            if (node->batch.kind == BATCH_SUMMARY ||
                (node->batch.kind == BATCH_CENSORED && node->batch.rows > 1))
                return true;
    return false;
}

// Returns the graph of `model`. Sets an error and returns NULL unless its posterior is proper.
// With no likelihood, that is the prior.
static const ModelGraph *build_proper_graph(const Model *model, unsigned long seed) {
    bool is_prior = model->likelihood_count == 0 && model->prior_count > 0;
    if (!is_prior && !check_model_ready(model))
        return NULL;
    if (!is_prior && !model_has_data(model)) {
        set_error("There are no data, so there is no posterior to sample.");
        return set_error_hint("Give them with `observe`. `simulate` draws from the prior.");
    }
    const Distribution *posterior =
        is_prior ? model_compute_prior(model) : model_compute_posterior(model, NULL);
    if (posterior && !require_proper(posterior))
        return set_error_hint("A chain would still give draws, but of no distribution.");
    if (posterior && posterior->propriety.finite == YES)
        return has_summaries(model) ? build_summary_graph(model) : build_model_graph(model);
    const PosteriorSample *sample = error_recover() ? get_posterior_sample(model, seed) : NULL;
    return sample ? sample->graph : NULL;
}

// Returns `graph` with the latent allocations that `conditionals` gives a mixture, unless there are
// none or too many, and stores their definition in `note`.
static const ModelGraph *add_allocations(const Model *model, const ModelGraph *graph,
                                         const Message **note) {
    const Model *allocated = model_add_allocations(model, note);
    const ModelGraph *extended = allocated == model ? NULL : build_model_graph(allocated);
    *note = extended ? *note : NULL;
    return extended ? extended : error_recover() ? graph : NULL;
}

// Returns a random observed value, or 0 if the data have none.
static double draw_observation(const ModelGraph *graph, RandomGenerator *random) {
    const GraphFactor *factor = &graph->factors[graph->factor_count - 1];
    const SymbolBinding *binding = factor_find_binding(factor, factor->dist->variables[0].symbol);
    return binding && binding->values
               ? binding->values[random_draw_index(random, factor->row_count)]
               : 0;
}

// Stores in the slots a random point within the ranges of the variables. `bounds` has the lower and
// the upper bound of each.
static void draw_candidate(SweepState *state, GraphTape *const *bounds, int attempt) {
    const ModelGraph *graph = state->graph;
    int spread = 1 + attempt / START_CANDIDATES;
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        graph_tape_run(bounds[k], state->slots);
        for (int element = 0; element < variable->size; element++) {
            double *value = &state->slots[variable->offset + element];
            VariableTransform transform =
                transform_create(tape_get_value(bounds[k]->outputs[0], element),
                                 tape_get_value(bounds[k]->outputs[1], element));
            if (variable->states)
                *value = variable->states[random_draw_index(state->random, variable->state_count)];
            else
                *value = transform_to_x(&transform, spread * random_draw_normal(state->random) / 2);
            if (!variable->states && attempt % 2 && transform_is_unbounded(&transform))
                *value += draw_observation(graph, state->random);
        }
    }
}

// Moves `state` to the best of several random points. Sets an error and returns false if none has a
// positive density.
static bool find_initial_point(SweepState *state) {
    const ModelGraph *graph = state->graph;
    GraphTape **bounds = NEW_ARRAY(GraphTape *, graph->variable_count);
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        Range range = variable->states ? make_real_range() : variable->range;
        bounds[k] = graph_tape_create(graph);
        for (int end = 0; end < 2; end++)
            graph_tape_add_output(bounds[k],
                                  graph_tape_emit_rows(bounds[k], &graph->factors[variable->prior],
                                                       end ? range.hi : range.lo));
        graph_tape_finish(bounds[k]);
    }
    double *best = NULL, best_density = -INFINITY;
    for (int attempt = 0; attempt < (best ? START_CANDIDATES : MAX_START_CANDIDATES); attempt++) {
        draw_candidate(state, bounds, attempt);
        double density = sweep_evaluate_density(state);
        best = density > best_density ? COPY_ARRAY(state->slots, graph->slot_count, 0) : best;
        best_density = fmax(best_density, density);
    }
    if (!best) {
        set_unable_error("No starting point with a positive posterior density was found.");
        return set_error_hint("Give a value for every parameter after `from`.");
    }
    state->slots = best;
    return !has_error();
}

static bool set_start_value(const ModelGraph *graph, int slot, Expr value, double *slots) {
    const GraphVariable *variable = graph_get_slot_variable(graph, slot);
    slots[slot] = ex_is_closed(value) ? ex_evaluate(value) : NAN;
    bool is_valid = isfinite(slots[slot]) && !variable->states;
    for (int k = 0; variable->states && k < variable->state_count; k++)
        is_valid |= variable->states[k] == slots[slot];
    return is_valid || set_error("$%m$ cannot start at $%m$, which is not one of its values.",
                                 graph_get_slot_symbol(graph, slot), value);
}

// Returns the starting values that `request` gives, with NaN in the other slots. Sets an error and
// returns NULL if one is invalid.
static const double *evaluate_start(const RunRequest *request, const ModelGraph *graph) {
    double *slots = NEW_DOUBLES(graph->slot_count);
    for (int slot = 0; slot < graph->slot_count; slot++)
        slots[slot] = NAN;
    for (int k = 0; k < request->start_symbols.count; k++) {
        Expr symbol = request->start_symbols.items[k], value = request->start_values.items[k];
        int index = graph_find_variable(graph, get_vector_symbol(symbol));
        // An allocation that was added is not in the declared model, so its name has no index.
        if (index == NO_VARIABLE && symbol->kind == EX_SYMBOL)
            index = graph_find_variable(graph, ex_indexed_symbol(symbol->name));
        int first =
            index == NO_VARIABLE ? graph_find_slot(graph, symbol) : graph->variables[index].offset;
        int size = index == NO_VARIABLE ? 1 : graph->variables[index].size;
        if (first < 0)
            return set_error("$%m$ is not a parameter with a prior, so it has no starting value.",
                             symbol);
        bool is_list = ex_is_call(value, FN_LIST);
        if (is_list && value->count != size)
            return set_error("$%m$ needs %d starting values, and has %d.", symbol, size,
                             value->count);
        for (int j = 0; j < size; j++)
            if (!set_start_value(graph, first + j, is_list ? value->args[j] : value, slots))
                return NULL;
    }
    return slots;
}

// Overwrites the slots of `state` for which `start` has a value, and returns how many there are.
static int apply_start(SweepState *state, const double *start) {
    int count = 0;
    for (int slot = 0; slot < state->graph->slot_count; slot++)
        if (!isnan(start[slot])) {
            state->slots[slot] = start[slot];
            count++;
        }
    return count;
}

static bool require_positive_density(SweepState *state) {
    return sweep_evaluate_density(state) > -INFINITY ||
           set_error("The posterior density is 0 at the starting point, so a chain cannot start "
                     "there.");
}

static bool run_pilot(SweepState *state, const double *start) {
    if (!find_initial_point(state)) {
        if (apply_start(state, start) < state->graph->slot_count || !error_recover() ||
            !require_positive_density(state))
            return false;
    }
    for (int sweep = 0; sweep < PILOT_LENGTH; sweep++) {
        state->adaptation_rate = FIRST_ADAPTATION_RATE / (1 + sweep / RATE_HALF_LIFE);
        if (!budget_poll_interrupt("Tuning", -1) || !run_gibbs_sweep(state))
            return false;
    }
    state->adaptation_rate = 0;
    return true;
}

static int count_continuous_slots(const ModelGraph *graph) {
    int count = 0;
    for (int k = 0; k < graph->variable_count; k++)
        count += graph->variables[k].states ? 0 : graph->variables[k].size;
    return count;
}

// Returns the scale that `request` gives for each slot, or 0 where it gives none. Sets an error and
// returns NULL if they are invalid.
static double *evaluate_scales(const RunRequest *request, const ModelGraph *graph) {
    Expr scale = request->scale;
    int count = count_continuous_slots(graph);
    if (!request->is_gibbs && count == 0) {
        set_error("A random walk needs a continuous parameter, and this model has none.");
        return set_error_hint("`gibbs` samples discrete parameters.");
    }
    if (ex_is_call(scale, FN_LIST) && scale->count != count)
        return set_error("`scale` needs one number, or one for each of the %d continuous "
                         "parameters. It has %d.",
                         count, scale->count);
    double *scales = NEW_DOUBLES(graph->slot_count);
    for (int slot = 0, next = 0; scale && slot < graph->slot_count; slot++) {
        if (graph_get_slot_variable(graph, slot)->states)
            continue;
        Expr value = ex_is_call(scale, FN_LIST) ? scale->args[next++] : scale;
        scales[slot] = ex_is_closed(value) && !ex_is_condition(value) ? ex_evaluate(value) : NAN;
        if (!(scales[slot] > 0 && isfinite(scales[slot])))
            return set_error("`scale` must be a positive number, not $%m$.", value);
    }
    return scales;
}

// Stores the starting point of each chain in `starts`, and sets the scales of `state`.
static bool prepare_chains(const RunRequest *request, SweepState *state, double **starts) {
    const ModelGraph *graph = state->graph;
    double *scales = evaluate_scales(request, graph), *log_scales = NEW_DOUBLES(graph->slot_count);
    const double *start = scales ? evaluate_start(request, graph) : NULL;
    if (!start)
        return false;
    for (int chain = 0; chain < CHAIN_COUNT; chain++) {
        if (!run_pilot(state, start))
            return false;
        // The other chains keep their own starts, so that R-hat can show what this one misses.
        if (chain == 0 && apply_start(state, start) > 0 && !require_positive_density(state))
            return false;
        starts[chain] = COPY_ARRAY(state->slots, graph->slot_count, 0);
        for (int slot = 0; slot < graph->slot_count; slot++)
            log_scales[slot] += log(state->scales[slot]) / CHAIN_COUNT;
    }
    // A proposal in d dimensions is best at 1/√d of the scale for one (Gelman et al. 1996).
    double divisor = request->is_gibbs ? 1 : sqrt(count_continuous_slots(graph));
    for (int slot = 0; slot < graph->slot_count; slot++) {
        double tuned = exp(log_scales[slot]) / divisor;
        state->scales[slot] = request->scale ? scales[slot] : round_to_error(tuned, tuned / 10);
    }
    for (int k = 0; k <= state->conditionals.count; k++)
        state->proposal_counts[k] = state->acceptance_counts[k] = 0;
    return true;
}

static bool check_limits(const RunRequest *request, const SweepState *state) {
    double sweep_cost = DRAW_COST * state->graph->slot_count;
    double step_cost = sweep_cost + state->joint_density->tape.cost;
    for (int k = 0; k < state->conditionals.count; k++) {
        const CompiledConditional *conditional = &state->conditionals.items[k];
        double cost = (conditional->tape ? conditional->tape->tape.cost
                                         : 2 * conditional->log_density->tape.cost) *
                      (conditional->is_sequential ? conditional->slot_count : 1);
        sweep_cost += cost;
        step_cost += conditional->kind == CONDITIONAL_DISCRETE ? cost : 0;
    }
    double max_count = fmin((MAX_RUN_COST / CHAIN_COUNT - PILOT_LENGTH * sweep_cost) /
                                (request->is_gibbs ? sweep_cost : step_cost),
                            (double)MAX_STORED_VALUES / CHAIN_COUNT / state->graph->slot_count);
    return request->iteration_count <= max_count ||
           set_limit_error("The limits on time and memory allow at most %d iterations for this "
                           "model, not %d.",
                           (int)fmax(max_count, 0), request->iteration_count);
}

// Checks that no integer parameter is near the end of the values that its conditional includes.
static bool check_integer_tails(const SweepState *state) {
    for (int k = 0; k < state->graph->variable_count; k++) {
        const GraphVariable *variable = &state->graph->variables[k];
        for (int j = 0; variable->is_truncated && j < variable->size; j++)
            if (state->slots[variable->offset + j] == variable->states[variable->state_count - 1]) {
                set_unable_error(
                    "The chain reached $%m = %g$, near the last value that is summed over.",
                    variable->symbol, state->slots[variable->offset + j]);
                return set_error_hint("Give the prior a finite range, as in `on 1..1000`.");
            }
    }
    return true;
}

static bool run_chain(SteppedRun *result, SweepState *state, int chain, double *draws) {
    const RunRequest *request = result->request;
    size_t length = (size_t)result->run.length;
    int shown_count = chain > 0 ? 0 : request->is_gibbs ? SHOWN_SWEEPS : SHOWN_PROPOSALS;
    double log_density = sweep_evaluate_density(state);
    for (int iteration = 0; iteration <= request->iteration_count; iteration++) {
        state->iteration = iteration;
        state->log = iteration <= shown_count ? &result->log : NULL;
        if (iteration > 0 && !((request->is_gibbs ? run_gibbs_sweep(state)
                                                  : run_metropolis_step(state, &log_density)) &&
                               check_integer_tails(state)))
            return false;
        size_t position = (size_t)chain * length + (size_t)iteration;
        for (int slot = 0; slot < state->graph->slot_count; slot++)
            draws[(size_t)slot * CHAIN_COUNT * length + position] = state->slots[slot];
        if (iteration % POLL_INTERVAL == 0 &&
            !budget_poll_interrupt("Sampling", (double)position / (double)(CHAIN_COUNT * length)))
            return false;
    }
    return true;
}

const SteppedRun *get_stepped_run(const RunRequest *request) {
    static bool is_registered;
    if (!is_registered)
        heap_add_root(&latest_run, sizeof latest_run);
    is_registered = true;
    if (latest_run && latest_run->request == request)
        return latest_run;
    const ModelGraph *graph = build_proper_graph(request->model, request->seed);
    const Message *note = NULL;
    if (graph && request->is_gibbs)
        graph = add_allocations(request->model, graph, &note);
    SweepState *state =
        graph ? sweep_state_create(graph, request->is_gibbs, random_create(request->seed)) : NULL;
    double *starts[CHAIN_COUNT];
    if (!state || !check_limits(request, state) || !prepare_chains(request, state, starts))
        return NULL;
    int length = request->iteration_count + 1;
    double *draws = NEW_DOUBLES((size_t)graph->slot_count * CHAIN_COUNT * (size_t)length);
    SteppedRun *result = NEW(SteppedRun);
    *result = (SteppedRun){request,
                           {graph, request->is_gibbs ? "Gibbs sampling" : "random-walk Metropolis",
                            length, 0, request->burn_in + 1, .draws = draws},
                           .state = state,
                           .allocation_note = note};
    for (int chain = 0; chain < CHAIN_COUNT; chain++) {
        state->slots = starts[chain];
        if (!run_chain(result, state, chain, draws))
            return NULL;
    }
    return latest_run = result;
}
