#include "numeric/quadrature/trapezoid.h"

#include "numeric/quadrature/panels_internal.h"
#include "runtime/budget.h"

#include <math.h>

// The first step is one mode width. A tail that needs more such steps is left to panels.
enum { MAX_SIDE_STEPS = 40, NODES_PER_WIDTH = 4, MODE_INDEX = MAX_SIDE_STEPS * NODES_PER_WIDTH };

typedef struct {
    const ModePartition *partition;
    double tolerance;
    // The integrand in w at the nodes of the finest rule, in units of the estimated mass.
    double terms[2 * MODE_INDEX + 1];
    double total, noise; // the sums of the terms so far, and of their rounding errors
} Nodes;

static double get_node_w(const Nodes *nodes, int index) {
    return (index - MODE_INDEX) * nodes->partition->regions->width / NODES_PER_WIDTH;
}

static double get_node_x(const Nodes *nodes, int index) {
    return transform_to_x(&nodes->partition->regions->transform, get_node_w(nodes, index));
}

// Evaluates node `index` and returns its term; NaN if it is undefined or negative.
static double add_node(Nodes *nodes, int index) {
    const ModePartition *partition = nodes->partition;
    double x = get_node_x(nodes, index);
    LogValue value = evaluate_in_region(partition, partition->regions, get_node_w(nodes, index), x,
                                        nodes->tolerance / 4);
    double term = exp(value.log - partition->log_mass_estimate) *
                  transform_get_jacobian(&partition->regions->transform, x);
    term = value.sign > 0 || term == 0 ? term : NAN;
    nodes->total += term;
    nodes->noise += term > 0 ? term * value.error : 0;
    return nodes->terms[index] = term;
}

// Adds nodes one width apart in `direction` from the mode, until the rest is negligible at the
// current rate of decay. Returns the index of the last, or −1 if the rest never is.
static int add_side(Nodes *nodes, int direction) {
    const VariableTransform *transform = &nodes->partition->regions->transform;
    double limit = transform_get_limit(transform, direction, PRECISE_MARGIN),
           previous = nodes->terms[MODE_INDEX];
    for (int step = 1; step <= MAX_SIDE_STEPS; step++) {
        int index = MODE_INDEX + direction * step * NODES_PER_WIDTH;
        double term = fabs(get_node_w(nodes, index)) < limit ? add_node(nodes, index) : NAN;
        // A sudden zero may be a boundary of the support, at which the rule is not accurate.
        if (!(term > 0))
            return term == 0 && previous < nodes->tolerance * nodes->total ? index : -1;
        if (term < previous && term * previous / (previous - term) <
                                   NEGLIGIBLE_TAIL_FRACTION * nodes->tolerance * nodes->total)
            return index;
        previous = term;
    }
    return -1;
}

// Returns the largest relative error of the `period` rules that each take every `period`-th of the
// nodes from `first` to `last` that are `stride` apart.
static double measure_coarser_error(const Nodes *nodes, int first, int last, int stride,
                                    int period) {
    double max_error = 0;
    for (int phase = 0; phase < period; phase++) {
        double total = 0;
        for (int k = first + phase * stride; k <= last; k += period * stride)
            total += nodes->terms[k];
        max_error = fmax(max_error, fabs(period * total / nodes->total - 1));
    }
    return max_error;
}

static bool is_single_region(const ModePartition *partition) {
    const ModeRegion *region = partition->regions;
    return partition->count == 1 && !partition->is_undefined && !partition->is_unbounded &&
           !partition->certificate.cover && region->lo == region->transform.lo &&
           region->hi == region->transform.hi;
}

LogSum integrate_by_trapezoids(const ModePartition *partition, double tolerance) {
    LogSum failure = log_sum_create(NAN, 1);
    if (!is_single_region(partition))
        return failure;
    Nodes nodes = {partition, .tolerance = tolerance};
    add_node(&nodes, MODE_INDEX);
    int first = add_side(&nodes, -1), last = first < 0 ? -1 : add_side(&nodes, 1);
    if (last < 0 ||
        points_restrict(partition->kinks, get_node_x(&nodes, first), get_node_x(&nodes, last))
            .count)
        return failure;
    for (int stride = NODES_PER_WIDTH / 2; stride && budget_consume(last - first); stride /= 2) {
        for (int k = first + stride; k < last; k += 2 * stride)
            add_node(&nodes, k);
        // The error is about the square of that of the rule with twice the step. That one can be
        // small by chance, so the rules with three times the step are checked too.
        if (nodes.noise <= tolerance * nodes.total &&
            measure_coarser_error(&nodes, first, last, stride, 2) <= ERROR_SAFETY * tolerance &&
            measure_coarser_error(&nodes, first, last, stride, 3) <= cbrt(tolerance)) {
            double step = get_node_w(&nodes, MODE_INDEX + stride);
            return log_sum_create(log(nodes.total * step) + partition->log_mass_estimate, 1);
        }
    }
    return failure;
}
