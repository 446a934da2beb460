#include "inference/mcmc/conditional_laplace.h"

#include "inference/mcmc/student_mixture.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The grid has GRID_RADIUS nodes on each side of the mode. A node costs about five gradients for
// each dimension, which is too slow beyond MAX_DIMENSION.
enum { GRID_RADIUS = 8, GRID_WIDTH = 2 * GRID_RADIUS + 1, MAX_DIMENSION = 120 };
// The spacing of the grid, in marginal sds, for one scale and for two.
static const double grid_spacings[MAX_CONDITIONING_COUNT] = {0.6, 1};

typedef struct GridNode {
    double *mean;
    double *slopes[MAX_CONDITIONING_COUNT]; // of `mean`, for one spacing of each scale
    const Cholesky *precision;              // with the identity for the scales
} GridNode;

// Replaces `gradient` by the Newton step for it, in which the scales do not move.
static void solve_newton_step(const ConditionalLaplace *laplace, const Cholesky *precision,
                              double *gradient) {
    for (int k = 0; k < laplace->count; k++)
        gradient[laplace->coordinates[k]] = 0;
    cholesky_solve_lower(precision, gradient);
    cholesky_solve_upper(precision, gradient);
}

// Returns the index among the scales of the coordinate `axis`, or −1 if it is not one.
static int find_scale(const ConditionalLaplace *laplace, int axis) {
    int scale = laplace->count - 1;
    while (scale >= 0 && laplace->coordinates[scale] != axis)
        scale--;
    return scale;
}

// Stores in `offset` half a spacing if `axis` is a scale, and otherwise that principal axis of
// `node`.
static void compute_offset(const ConditionalLaplace *laplace, const GridNode *node, int axis,
                           double *offset) {
    int scale = find_scale(laplace, axis);
    memset(offset, 0, sizeof(double) * (size_t)laplace->target->dimension);
    offset[axis] = scale >= 0 ? laplace->spacings[scale] / 2 : 1;
    if (scale < 0)
        cholesky_solve_upper(node->precision, offset);
}

// The mean differs from the mode by the Newton step for the expected gradient, which is half the
// sum of its second differences along the principal axes.
static const GridNode *create_node(const ConditionalLaplace *laplace, PosteriorMode maximum) {
    int size = laplace->target->dimension;
    GridNode node = {NEW_DOUBLES(size), .precision = maximum.precision};
    double *offset = NEW_DOUBLES(size);
    Lanes *points = NEW_LANES(size), *gradients = NEW_LANES(size), values;
    target_evaluate(laplace->target, maximum.point, node.mean);
    for (int k = 0; k < size; k++)
        node.mean[k] *= laplace->count + 1 - size;
    for (int scale = 0; scale < laplace->count; scale++)
        node.slopes[scale] = NEW_DOUBLES(size);
    // Each pair of lanes has the two ends of one axis.
    for (int first = 0; first < size; first += LANE_COUNT / 2) {
        int lane_count = min_int(LANE_COUNT, 2 * (size - first));
        for (int lane = 0; lane < lane_count; lane += 2) {
            compute_offset(laplace, &node, first + lane / 2, offset);
            for (int k = 0; k < size; k++) {
                points[k][lane] = maximum.point[k] - offset[k];
                points[k][lane + 1] = maximum.point[k] + offset[k];
            }
        }
        target_evaluate_lanes(laplace->target, points, &values, gradients);
        for (int lane = 0; lane < lane_count; lane++) {
            int scale = find_scale(laplace, first + lane / 2);
            double weight = scale < 0  ? 0.5
                            : lane % 2 ? 1
                                       : -1,
                   *total = scale < 0 ? node.mean : node.slopes[scale];
            for (int k = 0; isfinite(values[lane]) && k < size; k++)
                total[k] += weight * gradients[k][lane];
        }
    }
    for (int scale = 0; scale < laplace->count; scale++)
        solve_newton_step(laplace, node.precision, node.slopes[scale]);
    solve_newton_step(laplace, node.precision, node.mean);
    for (int k = 0; k < size; k++)
        node.mean[k] += maximum.point[k];
    return COPY(&node);
}

// Returns the node at `position`, in spacings from the mode. Its search starts from the neighbour
// towards the mode, which replaces it if the search fails. Returns NULL if the central one fails.
static const GridNode *get_node(ConditionalLaplace *laplace, const int *position) {
    int index = 0, inner[MAX_CONDITIONING_COUNT] = {0}, axis = 0;
    for (int k = 0; k < laplace->count; k++) {
        index = index * GRID_WIDTH + GRID_RADIUS + position[k];
        inner[k] = position[k];
        axis = abs(position[k]) > abs(position[axis]) ? k : axis;
    }
    if (laplace->nodes[index])
        return laplace->nodes[index];
    int size = laplace->target->dimension, step = (inner[axis] > 0) - (inner[axis] < 0);
    inner[axis] -= step;
    const GridNode *neighbour = step ? get_node(laplace, inner) : NULL;
    double *point = COPY_ARRAY(neighbour ? neighbour->mean : laplace->mode->point, size, 0);
    for (int k = 0; neighbour && k < size; k++)
        point[k] += step * neighbour->slopes[axis][k];
    bool *is_fixed = NEW_ARRAY(bool, size);
    for (int k = 0; k < laplace->count; k++) {
        int coordinate = laplace->coordinates[k];
        point[coordinate] = laplace->mode->point[coordinate] + position[k] * laplace->spacings[k];
        is_fixed[coordinate] = true;
    }
    PosteriorMode maximum = find_conditional_mode(laplace->target, point, is_fixed);
    const GridNode *node = maximum.precision ? create_node(laplace, maximum) : neighbour;
    laplace->nodes[index] = has_error() ? NULL : node;
    return node;
}

ConditionalLaplace *conditional_laplace_create(Target *target, const PosteriorMode *mode) {
    ConditionalLaplace laplace = {target, mode,
                                  .nodes = NEW_ARRAY(const GridNode *, GRID_WIDTH *GRID_WIDTH)};
    bool has_vector = false;
    for (int k = 0; k < target->graph->variable_count; k++) {
        const GraphVariable *variable = &target->graph->variables[k];
        has_vector |= variable->size > 1;
        if (variable->size > 1 || is_location_variable(variable))
            continue;
        if (laplace.count == MAX_CONDITIONING_COUNT)
            return NULL;
        laplace.coordinates[laplace.count++] = target->variables[k].offset;
    }
    if (!has_vector || laplace.count == 0 || target->gaussian || target->has_kinks ||
        target->block_count > 0 || target->dimension > MAX_DIMENSION)
        return NULL;
    double *column = NEW_DOUBLES(target->dimension);
    for (int k = 0; k < laplace.count; k++) {
        cholesky_invert_column(mode->precision, laplace.coordinates[k], column);
        laplace.spacings[k] =
            grid_spacings[laplace.count - 1] * sqrt(column[laplace.coordinates[k]]);
    }
    return get_node(&laplace, (int[MAX_CONDITIONING_COUNT]){0}) && !has_error() ? COPY(&laplace)
                                                                                : NULL;
}

double conditional_laplace_draw(ConditionalLaplace *laplace, const double *scales, double df,
                                RandomGenerator *random, double *point) {
    int size = laplace->target->dimension, position[MAX_CONDITIONING_COUNT] = {0};
    double fractions[MAX_CONDITIONING_COUNT] = {0};
    for (int k = 0; k < laplace->count; k++) {
        double offset =
            (scales[k] - laplace->mode->point[laplace->coordinates[k]]) / laplace->spacings[k];
        offset = fmax(-GRID_RADIUS, fmin(offset, GRID_RADIUS));
        position[k] = (int)lround(offset);
        fractions[k] = offset - position[k];
    }
    const GridNode *node = get_node(laplace, position);
    draw_student_vector(size, df, random, point);
    for (int k = 0; k < laplace->count; k++)
        point[laplace->coordinates[k]] = 0;
    double distance = compute_dot_product(size, point, point);
    cholesky_solve_upper(node->precision, point);
    for (int j = 0; j < size; j++) {
        point[j] += node->mean[j];
        for (int k = 0; k < laplace->count; k++)
            point[j] += fractions[k] * node->slopes[k][j];
    }
    for (int k = 0; k < laplace->count; k++)
        point[laplace->coordinates[k]] = scales[k];
    size -= laplace->count;
    return compute_student_log_constant(size, df, node->precision) -
           (df + size) / 2 * log(1 + distance / df);
}
