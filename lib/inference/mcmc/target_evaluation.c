// Evaluates a Target at one point or in lanes, and draws the variables that it sums or integrates
// out.
#include "inference/mcmc/target.h"

#include "inference/mcmc/centred_graph.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// The step for differences in a coordinate, whose posterior sd is of order 1 or 0.01.
static const double DIFFERENCE_STEP = 1e-4;
// A reverse pass costs about as much as the forward one, and all the lanes as much as two points.
static const double GRADIENT_COST_RATIO = 2, LANE_COST_RATIO = 2;

// Adds the log integral over the Gaussian block to the finite lanes of `values`.
static void add_gaussian_integral(Target *target, Lanes *values) {
    GaussianBlock *block = target->gaussian;
    for (int c = 0; c < block->class_count; c++) {
        const TapeNode *node = target->precisions[c].node;
        block->weights[c] =
            node->lanes.values[node->length > 1 ? target->precisions[c].element : 0];
    }
    gaussian_block_factorize(block);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (!isfinite((*values)[lane]))
            continue;
        (*values)[lane] += gaussian_block_integrate(block, lane);
        target->imprecise_count += isnan((*values)[lane]) != 0;
    }
}

// Stores the log density in `values`, and leaves the adjoints in the tape if `is_reversed`.
WIDE_VECTORS static void run_lanes(Target *target, const Lanes *point, bool is_reversed,
                                   Lanes *values) {
    if (!target->has_lanes)
        tape_prepare_lanes(&target->tape);
    target->has_lanes = true;
    const TargetVariable *end = target->variables + target->graph->variable_count;
    for (const TargetVariable *nodes = target->variables; nodes < end; nodes++)
        for (int k = 0; nodes->input && k < nodes->input->length; k++)
            nodes->input->lanes.values[k] = point[nodes->offset + k];
    tape_run_lanes(&target->tape, is_reversed ? target->output : NULL);
    target->work += target->cost * LANE_COST_RATIO * (is_reversed ? GRADIENT_COST_RATIO : 1);
    *values = target->output->lanes.values[0];
    if (target->gaussian)
        add_gaussian_integral(target, values);
}

static void differentiate_numerically(Target *target, const Lanes *point, Lanes *gradient) {
    Lanes *shifted = memcpy(target->scratch, point, sizeof(Lanes) * (size_t)target->dimension);
    for (int k = 0; k < target->dimension; k++) {
        Lanes below, above;
        shifted[k] = point[k] - DIFFERENCE_STEP;
        run_lanes(target, shifted, false, &below);
        shifted[k] = point[k] + DIFFERENCE_STEP;
        run_lanes(target, shifted, false, &above);
        shifted[k] = point[k];
        gradient[k] = (above - below) / (2 * DIFFERENCE_STEP);
    }
}

WIDE_VECTORS void target_evaluate_lanes(Target *target, const Lanes *point, Lanes *values,
                                        Lanes *gradient) {
    bool is_reversed = gradient && !target->gaussian;
    if (gradient && !is_reversed)
        differentiate_numerically(target, point, gradient);
    run_lanes(target, point, is_reversed, values);
    const TargetVariable *end = target->variables + target->graph->variable_count;
    for (const TargetVariable *nodes = target->variables; is_reversed && nodes < end; nodes++)
        for (int k = 0; nodes->input && k < nodes->input->length; k++)
            gradient[nodes->offset + k] = nodes->input->lanes.adjoints[k];
    Lanes total = *values;
    for (int k = 0; gradient && k < target->dimension; k++)
        total += gradient[k];
    *values = select_lanes(find_finite_lanes(total), *values, BROADCAST(-HUGE_VAL));
}

// The Gaussian block is factorised only in lanes, so `point` is evaluated in all of them.
static double evaluate_collapsed(Target *target, const double *point, double *gradient) {
    int size = target->dimension;
    Lanes *lane_point = target->scratch + size, *lane_gradient = lane_point + size, values;
    for (int k = 0; k < size; k++)
        lane_point[k] = BROADCAST(point[k]);
    target_evaluate_lanes(target, lane_point, &values, gradient ? lane_gradient : NULL);
    read_lane(lane_gradient, 0, gradient ? size : 0, gradient);
    return values[0];
}

double target_evaluate(Target *target, const double *point, double *gradient) {
    if (target->gaussian)
        return evaluate_collapsed(target, point, gradient);
    const TargetVariable *end = target->variables + target->graph->variable_count;
    for (const TargetVariable *nodes = target->variables; nodes < end; nodes++)
        for (int k = 0; nodes->input && k < nodes->input->length; k++)
            nodes->input->values[k] = point[nodes->offset + k];
    tape_run(&target->tape, gradient ? target->output : NULL);
    target->work += target->cost * (gradient ? GRADIENT_COST_RATIO : 1);
    double value = target->output->values[0], total = value;
    for (const TargetVariable *nodes = target->variables; gradient && nodes < end; nodes++)
        for (int k = 0; nodes->input && k < nodes->input->length; k++)
            total += gradient[nodes->offset + k] = nodes->input->adjoints[k];
    return isfinite(total) ? value : -INFINITY;
}

bool target_poll_interrupt(Target *target, const char *activity, double fraction) {
    enum { POLL_WORK = 500000 };
    if (target->work < target->next_poll && !is_interrupt_pending())
        return !has_error();
    target->next_poll = target->work + POLL_WORK;
    return budget_poll_interrupt(activity, fraction);
}

double get_state_value(const ModelGraph *graph, const DiscreteBlock *block, int variable,
                       int state) {
    for (int k = block->variable_count - 1; block->variables[k] != variable; k--)
        state /= graph->variables[block->variables[k]].state_count;
    const GraphVariable *own = &graph->variables[variable];
    return own->states[state < own->state_count ? state : state % own->state_count];
}

// Each state is found by counting, since a search would mispredict its last branch.
WIDE_VECTORS static void draw_discrete_block(const ModelGraph *graph, const DiscreteBlock *block,
                                             RandomGenerator *random, Lanes *slots) {
    const Lanes *probabilities = block->log_totals->lanes.partials;
    for (int element = 0; element < block->size; element++) {
        Lanes remaining = BROADCAST(0.5);
        if (random)
            random_fill_uniform(random, LANE_COUNT, (double *)&remaining);
        LaneBits states = {0};
        for (int state = 0; state + 1 < block->state_count; state++) {
            remaining -= probabilities[state];
            states -= (LaneBits)(remaining > 0);
        }
        for (int k = 0; k < block->variable_count; k++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                slots[graph->variables[block->variables[k]].offset + element][lane] =
                    get_state_value(graph, block, block->variables[k], (int)states[lane]);
        probabilities += block->state_count;
    }
}

WIDE_VECTORS void target_draw_slots(const Target *target, RandomGenerator *random, Lanes *slots) {
    const ModelGraph *graph = target->graph;
    for (int k = 0; k < graph->variable_count; k++)
        for (int j = 0; target->variables[k].value && j < graph->variables[k].size; j++)
            slots[graph->variables[k].offset + j] = target->variables[k].value->lanes.values[j];
    for (int k = 0; k < target->block_count; k++)
        draw_discrete_block(graph, &target->blocks[k], random, slots);
    if (target->gaussian)
        gaussian_block_draw(target->gaussian, random, slots);
}

const double *target_compute_typical_slots(Target *target, const double *point) {
    int count = target->graph->slot_count;
    Lanes *lanes = NEW_LANES(count);
    target_evaluate_lanes(target, broadcast_vector(target->dimension, point), &(Lanes){0}, NULL);
    target_draw_slots(target, NULL, lanes);
    double *slots = NEW_DOUBLES(count);
    for (int slot = 0; slot < count; slot++) {
        double exponent = 0;
        int scale_slot = find_multiplier_slot(target->graph, slot, &exponent);
        slots[slot] = lanes[slot][0] / (scale_slot < 0 ? 1 : pow(lanes[scale_slot][0], exponent));
    }
    return slots;
}
