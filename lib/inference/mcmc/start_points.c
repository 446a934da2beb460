#include "inference/mcmc/start_points.h"

#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/special_functions.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { GRID_SIZE = 201, MAX_ATTEMPTS = 300 };
// The grid of a coordinate is sinh(t) for |t| up to these: 4e6 for a location, and 27 for a log.
static const double LOCATION_EXTENT = 16, LOG_EXTENT = 4;
// The sd of a coordinate that is kept to a moderate size, or near the scale of the data.
static const double START_SD = 1.5;

typedef enum { START_MODERATE, START_NEAR_DATA, START_FROM_PRIOR, START_KIND_COUNT } StartKind;

typedef struct {
    double *coordinates, *log_masses;
    bool has_prior; // otherwise the masses are those of a flat density
} PriorGrid;

struct StartGenerator {
    Target *target;
    RandomGenerator *random;
    PriorGrid *grids; // by variable
    int draw_count, data_count;
    const double *data; // the first observed variable
    double log_data_sd;
};

static TapeNode *emit_bound(Expr bound) {
    return ex_is_infinite(bound) ? NULL : tape_emit_scalar(ex_evaluate(bound));
}

static PriorGrid build_prior_grid(const ModelGraph *graph, const GraphVariable *variable) {
    const GraphFactor *prior = &graph->factors[variable->prior];
    PriorGrid grid = {NEW_DOUBLES(GRID_SIZE), NEW_DOUBLES(GRID_SIZE),
                      prior->binding_count == 1 && prior->dist->propriety.finite == YES};
    double extent = is_location_variable(variable) ? LOCATION_EXTENT : LOG_EXTENT;
    for (int k = 0; k < GRID_SIZE; k++) {
        double t = extent * (2.0 * k / (GRID_SIZE - 1) - 1);
        grid.coordinates[k] = sinh(t);
        grid.log_masses[k] = log(cosh(t));
    }
    if (!grid.has_prior)
        return grid;
    Tape tape = {0};
    TapeNode *log_jacobian = NULL;
    TapeNode *value = emit_constrained_value(&tape, tape_emit_constant(GRID_SIZE, grid.coordinates),
                                             emit_bound(variable->range.lo),
                                             emit_bound(variable->range.hi), &log_jacobian);
    TapeNode *log_density = factor_emit_expr(&tape, prior, prior->log_density,
                                             exprs_create_single(variable->symbol), &value);
    for (int k = 0; log_density && k < GRID_SIZE; k++)
        grid.log_masses[k] += tape_get_value(log_density, k) + tape_get_value(log_jacobian, k);
    return grid;
}

StartGenerator *start_generator_create(Target *target, RandomGenerator *random) {
    const ModelGraph *graph = target->graph;
    StartGenerator *generator = NEW(StartGenerator);
    *generator =
        (StartGenerator){target, random, .grids = NEW_ARRAY(PriorGrid, graph->variable_count)};
    for (int k = 0; k < graph->variable_count; k++)
        if (target->variables[k].input)
            generator->grids[k] = build_prior_grid(graph, &graph->variables[k]);
    for (int k = graph->factor_count - 1; k >= 0; k--) {
        const GraphFactor *factor = &graph->factors[k];
        if (factor->kind != FACTOR_OBSERVED)
            continue;
        generator->data = factor_find_binding(factor, factor->dist->variables[0].symbol)->values;
        generator->data_count = factor->row_count;
        double log_sd = log(gsl_stats_sd(generator->data, 1, (size_t)factor->row_count));
        generator->log_data_sd = isfinite(log_sd) ? log_sd : 0;
    }
    return generator;
}

// Draws from `grid`, times a normal density with this `mean` and `sd`, by the Gumbel-max method.
static double draw_from_grid(const PriorGrid *grid, double mean, double sd,
                             RandomGenerator *random) {
    // A mass this far below the best, on the log scale, would be selected once in a million times.
    enum { NEGLIGIBLE_LOG_MASS = 14 };
    double best = -INFINITY, coordinate = 0;
    for (int k = 0; k < GRID_SIZE; k++) {
        double z = (grid->coordinates[k] - mean) / sd, score = grid->log_masses[k] - z * z / 2;
        if (score > best - NEGLIGIBLE_LOG_MASS)
            score -= log(-log(random_draw_uniform(random)));
        if (score > best) {
            best = score;
            coordinate = grid->coordinates[k];
        }
    }
    return coordinate;
}

static double draw_coordinate(const StartGenerator *generator, int index, StartKind kind) {
    const GraphVariable *variable = &generator->target->graph->variables[index];
    const PriorGrid *grid = &generator->grids[index];
    RandomGenerator *random = generator->random;
    bool is_near_data = kind == START_NEAR_DATA && generator->data_count > 0;
    if (range_is_bounded(variable->range) && kind != START_MODERATE)
        return evaluate_logit(random_draw_uniform(random));
    if (generator->target->variables[index].sd || range_is_bounded(variable->range))
        return random_draw_normal(random);
    if (is_near_data && is_location_variable(variable))
        return generator->data[random_draw_index(random, generator->data_count)];
    double sd = kind == START_FROM_PRIOR && grid->has_prior ? INFINITY : START_SD;
    // The noise separates exchangeable variables that select the same point of the grid.
    return draw_from_grid(grid, is_near_data ? generator->log_data_sd : 0, sd, random) +
           random_draw_normal(random) / GRID_SIZE;
}

bool draw_start_point(StartGenerator *generator, double *point) {
    Target *target = generator->target;
    double *gradient = NEW_DOUBLES(target->dimension + 1);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        StartKind kind = generator->draw_count++ % START_KIND_COUNT;
        if (target->is_regular && attempt < START_KIND_COUNT)
            kind = START_MODERATE;
        // A linear predictor with large covariates overflows unless its coefficients are small.
        double shrinkage = kind == START_MODERATE ? pow(0.1, attempt % 7) : 1;
        for (int k = 0; k < target->graph->variable_count; k++) {
            const TargetVariable *nodes = &target->variables[k];
            for (int j = 0; nodes->input && j < nodes->input->length; j++)
                point[nodes->offset + j] = shrinkage * draw_coordinate(generator, k, kind);
        }
        if (isfinite(target_evaluate(target, point, gradient)))
            return true;
    }
    set_unable_error("The posterior density is 0 at all %d starting points that were tried.",
                     MAX_ATTEMPTS);
    return set_error_hint("Check that the priors allow these data.");
}
