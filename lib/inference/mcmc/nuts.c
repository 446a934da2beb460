// Momenta and gradients are in whitened coordinates z, where the point is x = L⁻ᵀ·diag(scales)·z.
// The chains double their trajectories together, and one that has stopped waits for the others.
#include "inference/mcmc/nuts.h"

#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { MAX_DEPTH = 10, FIRST_WINDOW = 15, FINAL_WINDOW = 80 };
// A trajectory diverges if its energy rises by this much, as in Stan.
static const double MAX_ENERGY_ERROR = 1000;
// The constants of dual averaging, from Hoffman and Gelman, with a gain that converges faster.
static const double ADAPTATION_GAIN = 0.1, ADAPTATION_OFFSET = 10, ADAPTATION_DECAY = 0.75;
// The step size varies by this fraction, so that trajectories are not periodic.
static const double STEP_JITTER = 0.1;

// A point with its log density and its whitened gradient, which follows it in `values`.
typedef struct {
    Lanes log_density;
    Lanes *values;
} State;

// The trajectory since a doubling began.
typedef struct {
    State sample;
    Lanes weight;
    Lanes *first_momentum, *last_momentum, *momentum_sum;
} Subtree;

struct NutsChains {
    Target *target;
    const Cholesky *precisions[LANE_COUNT];
    RandomGenerator *random;
    int size;
    Lanes step_size, *scales;
    State front, back; // the end of the trajectory that is extended, and the other
    Lanes *momentum;   // at `front`
    Lanes *displacement, *scratch;
    Subtree trajectory;              // its sample is the current state
    Subtree subtrees[MAX_DEPTH + 1]; // one for each depth
    // Of the current transition.
    Lanes step; // negative where `front` moves backward in time
    Lanes initial_energy, acceptance_sum, step_count;
    LaneBits is_active, has_diverged;
};

static void copy_vector(int size, Lanes *to, const Lanes *from) {
    for (int k = 0; k < size; k++)
        to[k] = from[k];
}

static void copy_state(const NutsChains *chains, State *to, const State *from) {
    to->log_density = from->log_density;
    copy_vector(2 * chains->size, to->values, from->values);
}

// Exchanges the lanes of `a` and `b` that `mask` selects.
LANE_FUNCTION void swap_lanes(LaneBits mask, int size, Lanes *a, Lanes *b) {
    for (int k = 0; k < size; k++) {
        LaneBits difference = mask & ((LaneBits)a[k] ^ (LaneBits)b[k]);
        a[k] = (Lanes)((LaneBits)a[k] ^ difference);
        b[k] = (Lanes)((LaneBits)b[k] ^ difference);
    }
}

LANE_FUNCTION void swap_states(const NutsChains *chains, LaneBits mask, State *a, State *b) {
    swap_lanes(mask, 1, &a->log_density, &b->log_density);
    swap_lanes(mask, 2 * chains->size, a->values, b->values);
}

LANE_FUNCTION Lanes draw_uniforms(const NutsChains *chains) {
    Lanes values;
    random_fill_uniform(chains->random, LANE_COUNT, (double *)&values);
    return values;
}

static void evaluate_state(const NutsChains *chains, State *state) {
    Lanes *gradient = state->values + chains->size;
    target_evaluate_lanes(chains->target, state->values, &state->log_density, gradient);
    if (chains->precisions[0])
        cholesky_solve_lower_lanes(chains->precisions, gradient, chains->scratch);
    for (int k = 0, size = chains->size; k < size; k++)
        gradient[k] *= chains->scales[k];
}

static Subtree create_subtree(int size) {
    return (Subtree){.sample.values = NEW_LANES(2 * size),
                     .first_momentum = NEW_LANES(size),
                     .last_momentum = NEW_LANES(size),
                     .momentum_sum = NEW_LANES(size)};
}

NutsChains *nuts_create(Target *target, const Lanes *point, const Cholesky *const *precisions,
                        RandomGenerator *random) {
    int size = target->dimension;
    NutsChains *chains = NEW(NutsChains);
    *chains = (NutsChains){target,
                           .random = random,
                           .size = size,
                           .step_size = BROADCAST(pow(size, -0.25)),
                           .scales = NEW_LANES(size),
                           .front.values = NEW_LANES(2 * size),
                           .back.values = NEW_LANES(2 * size),
                           .momentum = NEW_LANES(size),
                           .displacement = NEW_LANES(size),
                           .scratch = NEW_LANES(size),
                           .trajectory = create_subtree(size)};
    memcpy(chains->precisions, precisions, sizeof chains->precisions);
    for (int k = 0; k < LENGTH(chains->subtrees); k++)
        chains->subtrees[k] = create_subtree(size);
    for (int k = 0; k < size; k++)
        chains->scales[k] = BROADCAST(1.0);
    copy_vector(size, chains->trajectory.sample.values, point);
    evaluate_state(chains, &chains->trajectory.sample);
    return chains;
}

const Lanes *nuts_get_point(const NutsChains *chains) {
    return chains->trajectory.sample.values;
}

bool nuts_has_diverged(const NutsChains *chains, int lane) {
    return chains->has_diverged[lane];
}

// Makes `tree` the one state at the front, and stores its energy.
static void start_subtree(const NutsChains *chains, Subtree *tree, Lanes *energy) {
    Lanes square_total = {0};
    copy_state(chains, &tree->sample, &chains->front);
    for (int k = 0, size = chains->size; k < size; k++) {
        Lanes momentum = chains->momentum[k];
        tree->first_momentum[k] = tree->last_momentum[k] = tree->momentum_sum[k] = momentum;
        square_total += momentum * momentum;
    }
    *energy = square_total / 2 - chains->front.log_density;
}

// Moves the front by one leapfrog step, as the subtree `leaf`. A chain that diverges stops.
WIDE_VECTORS static void take_step(NutsChains *chains, Subtree *leaf) {
    int size = chains->size;
    Lanes *momentum = chains->momentum, *point = chains->front.values, *gradient = point + size;
    Lanes *displacement = chains->displacement, zero = {0}, one = zero + 1, energy;
    Lanes step = select_lanes(chains->is_active, chains->step, zero), half_step = step / 2;
    for (int k = 0; k < size; k++) {
        momentum[k] += half_step * gradient[k];
        displacement[k] = step * chains->scales[k] * momentum[k];
    }
    if (chains->precisions[0])
        cholesky_solve_upper_lanes(chains->precisions, displacement, chains->scratch);
    for (int k = 0; k < size; k++)
        point[k] += displacement[k];
    evaluate_state(chains, &chains->front);
    for (int k = 0; k < size; k++)
        momentum[k] += half_step * gradient[k];
    start_subtree(chains, leaf, &energy);
    Lanes gain = chains->initial_energy - energy;
    LaneBits is_stable = (LaneBits)(gain > -MAX_ENERGY_ERROR);
    chains->step_count += select_lanes(chains->is_active, one, zero);
    chains->has_diverged |= chains->is_active & ~is_stable;
    chains->is_active &= is_stable;
    // The bound prevents overflow while warm-up is still far from the posterior.
    leaf->weight = compute_lane_exp(
        SELECT_LANES(gain < MAX_ENERGY_ERROR / 2, gain, BROADCAST(MAX_ENERGY_ERROR / 2)));
    chains->acceptance_sum +=
        select_lanes(chains->is_active, SELECT_LANES(gain < 0, leaf->weight, one), zero);
}

// Returns a mask of the lanes where the momenta `a` and `b` both point along `sum` plus `extra`.
LANE_FUNCTION LaneBits find_lanes_without_u_turn(int size, const Lanes *a, const Lanes *b,
                                                 const Lanes *sum, const Lanes *extra) {
    Lanes along_a = {0}, along_b = {0};
    for (int k = 0; k < size; k++) {
        along_a += a[k] * (sum[k] + extra[k]);
        along_b += b[k] * (sum[k] + extra[k]);
    }
    return (LaneBits)((along_a > 0) & (along_b > 0));
}

// Appends `next`, of this `depth`, to `tree`, and leaves it undefined. A chain that makes a U-turn
// stops. The whole trajectory favours the sample of `next`, which is further from its start.
WIDE_VECTORS static void merge_subtrees(NutsChains *chains, Subtree *tree, Subtree *next,
                                        int depth) {
    int size = chains->size;
    Lanes total = tree->weight + next->weight;
    Lanes threshold = draw_uniforms(chains) * (tree == &chains->trajectory ? tree->weight : total);
    swap_states(chains, chains->is_active & (LaneBits)(threshold < next->weight), &tree->sample,
                &next->sample);
    tree->weight = total;
    chains->is_active &= find_lanes_without_u_turn(size, tree->first_momentum, next->last_momentum,
                                                   tree->momentum_sum, next->momentum_sum);
    if (depth > 0)
        chains->is_active &=
            find_lanes_without_u_turn(size, tree->first_momentum, next->first_momentum,
                                      tree->momentum_sum, next->first_momentum) &
            find_lanes_without_u_turn(size, tree->last_momentum, next->last_momentum,
                                      next->momentum_sum, tree->last_momentum);
    for (int k = 0; k < size; k++)
        tree->momentum_sum[k] += next->momentum_sum[k];
    Lanes *unused = tree->last_momentum;
    tree->last_momentum = next->last_momentum;
    next->last_momentum = unused;
}

// Builds `tree` from 2^`depth` steps. Returns false once every chain has stopped.
static bool build_subtree(NutsChains *chains, int depth, Subtree *tree) {
    if (is_interrupt_pending())
        return false;
    if (depth == 0)
        take_step(chains, tree);
    else if (build_subtree(chains, depth - 1, tree) &&
             build_subtree(chains, depth - 1, &chains->subtrees[depth - 1]))
        merge_subtrees(chains, tree, &chains->subtrees[depth - 1], depth - 1);
    return has_set_lane(chains->is_active);
}

WIDE_VECTORS static void start_trajectory(NutsChains *chains) {
    Subtree *tree = &chains->trajectory;
    random_fill_normal(chains->random, LANE_COUNT * chains->size, (double *)chains->momentum);
    copy_state(chains, &chains->front, &tree->sample);
    copy_state(chains, &chains->back, &tree->sample);
    start_subtree(chains, tree, &chains->initial_energy);
    tree->weight = BROADCAST(1.0);
    chains->acceptance_sum = chains->step_count = (Lanes){0};
    chains->has_diverged = (LaneBits){0};
    chains->is_active = ~chains->has_diverged;
    chains->step = chains->step_size * (1 + STEP_JITTER * (2 * draw_uniforms(chains) - 1));
}

// Makes either end of each trajectory its front, with equal probabilities.
WIDE_VECTORS static void select_front(NutsChains *chains) {
    Subtree *tree = &chains->trajectory;
    LaneBits is_reversed = (LaneBits)(draw_uniforms(chains) < 0.5);
    swap_states(chains, is_reversed, &chains->front, &chains->back);
    swap_lanes(is_reversed, chains->size, tree->first_momentum, tree->last_momentum);
    copy_vector(chains->size, chains->momentum, tree->last_momentum);
    chains->step = select_lanes(is_reversed, -chains->step, chains->step);
}

void nuts_advance(NutsChains *chains) {
    start_trajectory(chains);
    for (int depth = 0; depth < MAX_DEPTH && has_set_lane(chains->is_active); depth++) {
        select_front(chains);
        if (!build_subtree(chains, depth, &chains->subtrees[MAX_DEPTH]))
            return;
        merge_subtrees(chains, &chains->trajectory, &chains->subtrees[MAX_DEPTH], depth);
    }
}

// Sums over a window of the whitened points and gradients, and of their squares.
typedef struct {
    Lanes *origin, *sums[2], *square_sums[2];
} WindowMoments;

static void accumulate_moments(const NutsChains *chains, WindowMoments *moments, int lane) {
    const Cholesky *precision = chains->precisions[lane];
    const Lanes *point = nuts_get_point(chains);
    for (int k = 0; k < chains->size; k++) {
        int index = precision ? precision->order[k] : k;
        double z = point[index][lane] - moments->origin[index][lane];
        if (precision)
            z /= precision->inverse_diagonal[k];
        for (int i = precision ? precision->starts[k] : 0;
             precision && i < precision->starts[k + 1]; i++)
            z += precision->values[i] *
                 (point[precision->rows[i]][lane] - moments->origin[precision->rows[i]][lane]);
        double values[] = {z / chains->scales[index][lane], point[chains->size + index][lane]};
        for (int kind = 0; kind < 2; kind++) {
            moments->sums[kind][index][lane] += values[kind];
            moments->square_sums[kind][index][lane] += values[kind] * values[kind];
        }
    }
}

// Scales each coordinate so that its draws and its gradients have equal variances, which is exact
// for a normal posterior after only a few draws (Seyboldt 2022).
static void rescale_metric(NutsChains *chains, const WindowMoments *moments, double count) {
    for (int k = 0; k < chains->size; k++) {
        Lanes variances[2];
        for (int kind = 0; kind < 2; kind++)
            variances[kind] = moments->square_sums[kind][k] -
                              moments->sums[kind][k] * moments->sums[kind][k] / count;
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            double factor = pow(variances[0][lane] / variances[1][lane], 0.25);
            chains->scales[k][lane] *= factor > 0 && isfinite(factor) ? factor : 1;
        }
    }
    evaluate_state(chains, &chains->trajectory.sample);
}

static bool run_window(NutsChains *chains, int count, double acceptance, bool adapts_metric) {
    int size = chains->size;
    WindowMoments moments = {
        NEW_LANES(size), {NEW_LANES(size), NEW_LANES(size)}, {NEW_LANES(size), NEW_LANES(size)}};
    copy_vector(size, moments.origin, nuts_get_point(chains));
    Lanes centre = compute_lane_log(2 * chains->step_size), mean_shortfall = {0},
          mean_log_step = {0};
    for (int k = 1; k <= count; k++) {
        if (!budget_poll_interrupt("Warming up", -1))
            return false;
        nuts_advance(chains);
        Lanes shortfall = acceptance - chains->acceptance_sum / chains->step_count;
        mean_shortfall += (shortfall - mean_shortfall) / (k + ADAPTATION_OFFSET);
        Lanes log_step = centre - sqrt(k) / ADAPTATION_GAIN * mean_shortfall;
        mean_log_step += pow(k, -ADAPTATION_DECAY) * (log_step - mean_log_step);
        chains->step_size = compute_lane_exp(log_step);
        for (int lane = 0; adapts_metric && lane < LANE_COUNT; lane++)
            accumulate_moments(chains, &moments, lane);
    }
    chains->step_size = compute_lane_exp(mean_log_step);
    if (adapts_metric)
        rescale_metric(chains, &moments, count);
    return true;
}

bool nuts_warm_up(NutsChains *chains, int window_count, double acceptance) {
    for (int k = 0; k < window_count; k++)
        if (!run_window(chains, FIRST_WINDOW << k, acceptance, true))
            return false;
    return run_window(chains, FINAL_WINDOW, acceptance, false);
}
