#include "inference/mcmc/conjugate_sampler.h"

#include "inference/mcmc/wishart_draw.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { BURN_IN = 30, PILOT_LENGTH = 100, PROBE_ROUNDS = 5, MAX_PROBE_LENGTH = 60 };
enum { METROPOLIS_STEPS = 4 }; // which leave about a sixth of the correlation with the start
// The most efficient acceptance rate in one dimension (Gelman, Roberts and Gilks 1996), and the
// relative change of the step size in burn-in, which can scale it by a thousand.
static const double TARGET_ACCEPTANCE = 0.44, ADAPTATION_RATE = 0.04;
// Another sampler is faster if the log of a state has a higher lag-1 autocorrelation than these.
// The collapsed one gains most if the block is costly and its proposal has few dimensions, and does
// not apply to a matrix; with a shape variable it has many dimensions.
static const double MAX_COSTLY_AUTOCORRELATION = 0.25, MAX_AUTOCORRELATION = 0.6,
                    MAX_FALLBACK_AUTOCORRELATION = 0.85;
enum { MIN_COSTLY_BLOCK = 1000, MAX_EASY_DIMENSION = 5 };
// A probe starts with each variable's state multiplied by one of these, so that a precision is
// negligible, typical or dominant. Their ratio leaves the block three digits.
static const double probe_factors[] = {1e-7, 1e3, 1};
// A region whose log density is this far below the typical one has a negligible mass.
static const double NEGLIGIBLE_LOG_DENSITY = 20;

// The range of a pilot run, about 3 sds on each side, is widened to 4.5 by this fraction of it.
static const double RANGE_MARGIN = 0.25;
// At a single mode, a probe goes from a negligible density into that range in a few relaxation
// times.
static const double MAX_RELAXATION_TIMES = 7;

struct ConjugateSampler {
    ConjugateModel *model;
    Lanes *rates, *shapes; // of each term and of each slot, given the shape variable
    Lanes *statistics;     // the coefficient of each of its functions in the log density
    double step_size, adaptation_rate; // of the steps in its log
    Lanes *states;                     // of each slot, and then 1
    Lanes *sums;                       // Q of each term
    Lanes *determinants;               // of each precision matrix
    double autocorrelation;            // the highest at lag 1 in the pilot run
    int scale_count, *scales;          // the slots of the variables with gamma conditionals
};

// The region that the chains visited in a pilot run.
typedef struct {
    double *min, *max;  // by slot
    double log_density; // the mean over the chains at its end
} PilotRange;

static void set_weights(const ConjugateSampler *sampler) {
    const ConjugateModel *model = sampler->model;
    for (int k = 0; k < model->term_count; k++)
        model->block->weights[k] =
            sampler->states[model->terms[k].first] * sampler->states[model->terms[k].second];
}

// Stores in `rate` the coefficient of the state of `slot` in the negative log density.
static void compute_rate(const ConjugateSampler *sampler, int slot, Lanes *rate) {
    const ConjugateSlot *own = &sampler->model->slots[slot];
    *rate = (Lanes){0};
    for (int k = 0; k < own->term_count; k++) {
        ConjugateTerm term = sampler->model->terms[own->terms[k]];
        *rate += (sampler->sums[own->terms[k]] * 0.5 + sampler->rates[own->terms[k]]) *
                 sampler->states[term.first == slot ? term.second : term.first];
    }
}

LANE_FUNCTION bool are_all_positive_and_finite(Lanes x) {
    return !IS_ANY_LANE(~((x > 0) & (x < HUGE_VAL)));
}

LANE_FUNCTION Lanes invert_power(Lanes state, double power) {
    return power == 1    ? state
           : power == -1 ? 1 / state
           : power == -2 ? 1 / compute_lane_sqrt(state)
                         : compute_lane_exp(compute_lane_log(state) / power);
}

static bool draw_scale(ConjugateSampler *sampler, int slot, RandomGenerator *random, Lanes *slots) {
    Lanes rate, variates, shapes = sampler->shapes[slot];
    compute_rate(sampler, slot, &rate);
    if (!are_all_positive_and_finite(shapes))
        return false;
    // Only a shape variable makes the shapes differ between lanes.
    int run_length = sampler->model->shape.symbol ? 1 : CHAIN_COUNT;
    for (int lane = 0; lane < CHAIN_COUNT; lane += run_length)
        random_fill_gamma(random, shapes[lane], run_length, (double *)&variates + lane);
    Lanes state = sampler->states[slot] = variates / rate;
    slots[slot] = invert_power(state, sampler->model->slots[slot].power);
    return are_all_positive_and_finite(state);
}

static bool draw_matrix(ConjugateSampler *sampler, int index, RandomGenerator *random,
                        Lanes *slots) {
    const ConjugateMatrix *matrix = &sampler->model->matrices[index];
    int size = matrix->size;
    WishartDraw draw;
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++) {
            compute_rate(sampler, matrix->slots[i * size + j], &draw.scatter[i][j]);
            draw.scatter[i][j] *= i == j ? 2.0 : 1.0;
        }
    draw_wishart(size, matrix->df, CHAIN_COUNT, random, &draw);
    bool is_precision = matrix->prior->family == get_wishart_family();
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++) {
            int slot = matrix->slots[i * size + j];
            sampler->states[slot] = draw.precision[i][j];
            slots[slot] = (is_precision ? draw.precision : draw.covariance)[i][j];
        }
    sampler->determinants[index] = draw.determinant;
    return are_all_positive_and_finite(draw.determinant);
}

static void evaluate_shape_functions(ShapeVariable *shape, const Lanes *values) {
    shape->input->lanes.values[0] = *values;
    tape_run_lanes(&shape->tape, NULL);
}

// Sets the rates and the shapes for the current state of the shape variable.
static void apply_shape_effects(const ConjugateSampler *sampler) {
    ConjugateModel *model = sampler->model;
    ShapeVariable *shape = &model->shape;
    for (int k = 0; k < model->term_count; k++)
        sampler->rates[k] = (Lanes){0} + model->terms[k].rate;
    for (int slot = 0; slot < model->graph->slot_count; slot++)
        sampler->shapes[slot] = (Lanes){0} + model->slots[slot].shape;
    evaluate_shape_functions(shape, &sampler->states[shape->slot]);
    for (int k = 0; k < shape->effect_count; k++) {
        ShapeEffect effect = shape->effects[k];
        (effect.is_rate ? sampler->rates : sampler->shapes)[effect.index] +=
            effect.multiple * shape->outputs[effect.function]->lanes.values[0];
    }
}

static void compute_shape_statistics(const ConjugateSampler *sampler) {
    const ShapeVariable *shape = &sampler->model->shape;
    memset(sampler->statistics, 0, sizeof(Lanes) * (size_t)shape->functions.count);
    for (int k = 0; k < shape->effect_count; k++) {
        ShapeEffect effect = shape->effects[k];
        Lanes *statistic = &sampler->statistics[effect.function];
        if (effect.is_rate) {
            ConjugateTerm term = sampler->model->terms[effect.index];
            *statistic -=
                sampler->states[term.first] * sampler->states[term.second] * effect.multiple;
        } else {
            *statistic += effect.multiple * compute_lane_log(sampler->states[effect.index]);
        }
    }
}

// Stores the conditional log density of the shape variable at `values`, up to a constant.
static void evaluate_shape_conditional(const ConjugateSampler *sampler, const Lanes *values,
                                       Lanes *log_densities) {
    ShapeVariable *shape = &sampler->model->shape;
    evaluate_shape_functions(shape, values);
    *log_densities = (Lanes){0};
    for (int k = 0; k < shape->functions.count; k++)
        *log_densities += sampler->statistics[k] * shape->outputs[k]->lanes.values[0];
}

// Makes random-walk Metropolis steps in the log of the shape variable.
static void step_shape_variable(ConjugateSampler *sampler, RandomGenerator *random, Lanes *slots) {
    int slot = sampler->model->shape.slot;
    Lanes *state = &sampler->states[slot], current, proposed, normals, uniforms;
    compute_shape_statistics(sampler);
    evaluate_shape_conditional(sampler, state, &current);
    for (int step = 0; step < METROPOLIS_STEPS; step++) {
        random_fill_normal(random, CHAIN_COUNT, (double *)&normals);
        random_fill_uniform(random, CHAIN_COUNT, (double *)&uniforms);
        Lanes log_ratios = sampler->step_size * normals,
              proposals = *state * compute_lane_exp(log_ratios);
        evaluate_shape_conditional(sampler, &proposals, &proposed);
        LaneBits is_accepted =
            find_finite_lanes(proposed) &
            (LaneBits)(compute_lane_log(uniforms) < log_ratios + proposed - current);
        *state = select_lanes(is_accepted, proposals, *state);
        current = select_lanes(is_accepted, proposed, current);
        for (int lane = 0; lane < CHAIN_COUNT; lane++)
            sampler->step_size *=
                1 + sampler->adaptation_rate * ((is_accepted[lane] != 0) - TARGET_ACCEPTANCE);
    }
    slots[slot] = *state;
    apply_shape_effects(sampler);
}

WIDE_VECTORS bool conjugate_sampler_sweep(ConjugateSampler *sampler, RandomGenerator *random,
                                          Lanes *slots) {
    GaussianBlock *block = sampler->model->block;
    set_weights(sampler);
    bool is_valid = gaussian_block_factorize(block);
    gaussian_block_draw(block, random, slots);
    gaussian_block_sum_products(block, sampler->sums);
    for (int k = 0; k < sampler->scale_count; k++)
        is_valid &= draw_scale(sampler, sampler->scales[k], random, slots);
    for (int k = 0; k < sampler->model->matrix_count; k++)
        is_valid &= draw_matrix(sampler, k, random, slots);
    if (sampler->model->shape.symbol)
        step_shape_variable(sampler, random, slots);
    return is_valid;
}

// Stores in `values` the log density of the logs of the states, with the locations integrated out.
static void compute_log_densities(const ConjugateSampler *sampler, Lanes *values) {
    const ConjugateModel *model = sampler->model;
    set_weights(sampler);
    gaussian_block_factorize(model->block);
    for (int lane = 0; lane < CHAIN_COUNT; lane++) {
        double total = gaussian_block_integrate(model->block, lane);
        for (int k = 0; k < model->term_count; k++)
            total -= sampler->rates[k][lane] * model->block->weights[k][lane];
        for (int slot = 0; slot < model->graph->slot_count; slot++)
            if (model->slots[slot].power != 0)
                total += sampler->shapes[slot][lane] * log(sampler->states[slot][lane]);
        for (int k = 0; k < model->matrix_count; k++)
            total += model->matrices[k].df / 2 * log(sampler->determinants[k][lane]);
        (*values)[lane] = total;
    }
}

static bool run_warm_up_sweep(ConjugateSampler *sampler, RandomGenerator *random, Lanes *slots) {
    return conjugate_sampler_sweep(sampler, random, slots) &&
           budget_poll_interrupt("Warming up", -1);
}

// Returns whether the state of `slot` is a precision or another positive number.
static bool has_positive_state(const ConjugateModel *model, int slot) {
    const ConjugateSlot *own = &model->slots[slot];
    return own->power != 0 || (own->matrix && own->initial_state > 0);
}

// Returns the log of the state of `slot` if that is positive, and otherwise its value in `slots`.
static double get_coordinate(const ConjugateSampler *sampler, const Lanes *slots, int slot,
                             int lane) {
    return has_positive_state(sampler->model, slot) ? log(sampler->states[slot][lane])
                                                    : slots[slot][lane];
}

// Stores the range of `slot` in `history`, which has the coordinates after each sweep of a pilot
// run. Returns their lag-1 autocorrelation.
static double summarize_history(const Lanes *history, int stride, int slot, PilotRange *range) {
    double sum = 0, square_sum = 0, jump_sum = 0, origin = history[slot][0], min = 0, max = 0;
    for (int lane = 0; lane < CHAIN_COUNT; lane++) {
        double previous = 0;
        for (int k = 0; k < PILOT_LENGTH; k++) {
            double x = history[k * stride + slot][lane] - origin;
            min = x < min ? x : min;
            max = x > max ? x : max;
            sum += x;
            square_sum += x * x;
            jump_sum += k > 0 ? (x - previous) * (x - previous) : 0;
            previous = x;
        }
    }
    range->min[slot] = origin + min - RANGE_MARGIN * (max - min);
    range->max[slot] = origin + max + RANGE_MARGIN * (max - min);
    return 1 - jump_sum / (2 * (square_sum - sum * sum / (CHAIN_COUNT * PILOT_LENGTH)));
}

static double get_max_autocorrelation(const ConjugateSampler *sampler) {
    if (sampler->model->matrix_count > 0 || sampler->model->shape.symbol)
        return MAX_FALLBACK_AUTOCORRELATION;
    bool is_costly = gaussian_block_get_cost(sampler->model->block) > MIN_COSTLY_BLOCK;
    return is_costly && sampler->scale_count <= MAX_EASY_DIMENSION ? MAX_COSTLY_AUTOCORRELATION
                                                                   : MAX_AUTOCORRELATION;
}

// Returns false if the chains fail or mix slowly.
static bool run_pilot(ConjugateSampler *sampler, RandomGenerator *random, PilotRange *range) {
    int count = sampler->model->graph->slot_count;
    Lanes *slots = NEW_LANES(count), *history = NEW_LANES(PILOT_LENGTH * count), log_densities;
    for (int k = -BURN_IN; k < PILOT_LENGTH; k++) {
        sampler->adaptation_rate = k < 0 ? ADAPTATION_RATE : 0;
        if (!run_warm_up_sweep(sampler, random, slots))
            return false;
        for (int slot = 0; k >= 0 && slot < count; slot++)
            for (int lane = 0; lane < CHAIN_COUNT; lane++)
                history[k * count + slot][lane] = get_coordinate(sampler, slots, slot, lane);
    }
    *range = (PilotRange){NEW_DOUBLES(count), .max = NEW_DOUBLES(count)};
    for (int slot = 0; slot < count; slot++) {
        double autocorrelation = summarize_history(history, count, slot, range);
        if (!(autocorrelation < get_max_autocorrelation(sampler)))
            return false;
        sampler->autocorrelation = fmax(sampler->autocorrelation, autocorrelation);
    }
    compute_log_densities(sampler, &log_densities);
    for (int lane = 0; lane < CHAIN_COUNT; lane++)
        range->log_density += log_densities[lane] / CHAIN_COUNT;
    return true;
}

// Returns a copy of `sampler` at distant states. In round 0 all states are low, and in one chain of
// round 1 all are high.
static ConjugateSampler create_probe(const ConjugateSampler *sampler, int round,
                                     RandomGenerator *random) {
    const ConjugateModel *model = sampler->model;
    const ModelGraph *graph = model->graph;
    ConjugateSampler probe = *sampler;
    probe.states = COPY_ARRAY(sampler->states, graph->slot_count + 1, 0);
    probe.determinants = NEW_LANES(model->matrix_count + 1);
    for (int lane = 0; lane < CHAIN_COUNT; lane++) {
        int choice = 0;
        for (int k = 0; k < graph->variable_count; k++) {
            const GraphVariable *variable = &graph->variables[k];
            // The entries of a matrix have one prior, and must be scaled together.
            if (k == 0 || !model->slots[variable->offset].matrix ||
                variable->prior != variable[-1].prior)
                choice = round == 0 ? 0
                         : round == 1 && lane == 0
                             ? 1
                             : random_draw_index(random, LENGTH(probe_factors));
            // At an extreme shape, gamma variates would round to 0.
            double factor = variable->symbol == model->shape.symbol
                                ? pow(probe_factors[choice], 0.2)
                                : probe_factors[choice];
            for (int j = 0; j < variable->size; j++)
                probe.states[variable->offset + j][lane] *= factor;
        }
    }
    apply_shape_effects(&probe);
    return probe;
}

static bool is_in_range(const ConjugateSampler *probe, const Lanes *slots, const PilotRange *range,
                        int lane) {
    for (int slot = 0; slot < probe->model->graph->slot_count; slot++) {
        double x = get_coordinate(probe, slots, slot, lane);
        if (!(x >= range->min[slot] && x <= range->max[slot]))
            return false;
    }
    return true;
}

// Returns false if a chain of `probe`, before it enters `range`, has a density that is not
// negligible for longer than convergence to a single mode takes.
static bool run_probe(ConjugateSampler *probe, const PilotRange *range, RandomGenerator *random) {
    Lanes *slots = NEW_LANES(probe->model->graph->slot_count), log_densities;
    bool has_returned[CHAIN_COUNT] = {0};
    int outside_counts[CHAIN_COUNT] = {0};
    for (int k = 0, returned_count = 0; k < MAX_PROBE_LENGTH && returned_count < CHAIN_COUNT; k++) {
        if (!run_warm_up_sweep(probe, random, slots))
            return false;
        compute_log_densities(probe, &log_densities);
        returned_count = 0;
        for (int lane = 0; lane < CHAIN_COUNT; lane++) {
            returned_count += has_returned[lane] |= is_in_range(probe, slots, range, lane);
            outside_counts[lane] +=
                !has_returned[lane] &&
                !(log_densities[lane] < range->log_density - NEGLIGIBLE_LOG_DENSITY);
            if (outside_counts[lane] * (1 - probe->autocorrelation) > MAX_RELAXATION_TIMES)
                return false;
        }
    }
    return true;
}

ConjugateSampler *conjugate_sampler_create(ConjugateModel *model, RandomGenerator *random) {
    int slot_count = model->graph->slot_count;
    ConjugateSampler sampler = {model,
                                NEW_LANES(model->term_count + 1),
                                NEW_LANES(slot_count),
                                NEW_LANES(model->shape.functions.count + 1),
                                .step_size = 1,
                                .states = NEW_LANES(slot_count + 1),
                                .sums = NEW_LANES(model->term_count + 1),
                                .determinants = NEW_LANES(model->matrix_count + 1)};
    for (int slot = 0; slot <= slot_count; slot++) {
        sampler.states[slot] += model->slots[slot].initial_state;
        if (model->slots[slot].power != 0 && !(model->shape.symbol && slot == model->shape.slot))
            APPEND(sampler.scales, sampler.scale_count, slot);
    }
    apply_shape_effects(&sampler);
    PilotRange range;
    if (!run_pilot(&sampler, random, &range))
        return NULL;
    for (int round = 0; round < PROBE_ROUNDS; round++) {
        ConjugateSampler probe = create_probe(&sampler, round, random);
        if (!run_probe(&probe, &range, random))
            return NULL;
    }
    apply_shape_effects(&sampler);
    return COPY(&sampler);
}

double conjugate_sampler_get_autocorrelation_time(const ConjugateSampler *sampler) {
    return (1 + sampler->autocorrelation) / (1 - sampler->autocorrelation);
}
