// The passes over a tape at a point in each lane.
#include "eval/tape.h"

typedef Lanes Value;
#define ARRAYS(node) ((node)->lanes)
#define NEW_VALUES NEW_LANES
#define SELECT SELECT_LANES
#define IS_ALL(condition) (!IS_ANY_LANE(~(condition)))
#define ABS compute_lane_abs
#define EXP compute_lane_exp
#define LOG compute_lane_log
#define SQRT compute_lane_sqrt
#define TRUNCATE(x) __builtin_convertvector(__builtin_convertvector(x, LaneIntegers), Lanes)
#define GATHER(pieces, position)                                                                   \
    gather_lanes(pieces, 4 * __builtin_convertvector(position, LaneIntegers))

typedef int LaneIntegers __attribute__((vector_size(LANE_COUNT * sizeof(int))));

LANE_FUNCTION Lanes gather_lanes(const double *values, LaneIntegers indices) {
    return (Lanes){values[indices[0]], values[indices[1]], values[indices[2]], values[indices[3]]};
}

#include "eval/tape_reverse_pass.h"

static void broadcast_values(TapeNode *node) {
    node->lanes.values = node->lanes.values ? node->lanes.values : NEW_LANES(node->length);
    for (int row = 0; row < node->length; row++)
        node->lanes.values[row] = BROADCAST(node->values[row]);
}

static void prepare_node(const Tape *tape, TapeNode *node) {
    broadcast_values(node);
    if (node->adjoints)
        node->lanes.adjoints = tape->lanes.adjoints + (node->adjoints - tape->adjoints);
    if (has_elementwise_partials(node) && !node->lanes.partials)
        node->lanes.partials = NEW_LANES(node->length);
}

void tape_prepare_lanes(Tape *tape) {
    if (!tape->lanes.adjoints)
        tape->lanes.adjoints = NEW_LANES(tape->adjoint_count);
    for (int k = 0; k < tape->leaf_count; k++)
        prepare_node(tape, tape->leaves[k]);
    for (int k = 0; k < tape->count; k++)
        prepare_node(tape, tape->nodes[k]);
}

WIDE_VECTORS void tape_run_lanes(Tape *tape, TapeNode *differentiated) {
    run_passes(tape, differentiated);
}
