// Adaptive Gauss–Legendre cubature. The nodes of a box are used only where interval bounds on the
// curvature show that no peak lies between them; any other box counts as error, with a bound on
// its mass. The longest prefix is integrated first, so that the remote boxes, which only the wide
// posteriors of short prefixes need, are evaluated for few rows.
#include "numeric/quadrature/prefix_moments.h"

#include "eval/enclosure_rerun.h"
#include "eval/grid_program.h"
#include "expr/column.h"
#include "expr/lists.h"
#include "numeric/quadrature/row_term.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_legendre.h>
#include <string.h>

enum { MAX_NODES = 16, PROBE_COUNT = 3, MAX_CELLS_PER_PREFIX = 2000 };
// The error is estimated from this many of the last Legendre coefficients.
enum { DEGREE_COUNT = 2 };
// The smaller rule is tried only on a cell whose log mass is MIN_SMALL_RULE_DEPTH below the total.
enum { RULE_COUNT = 2 };
static const int RULE_SIZES[RULE_COUNT] = {9, MAX_NODES};
static const double MIN_SMALL_RULE_DEPTH = 4;
// Bounds on the estimated error, relative to the spread, for one and for two variables.
static const double TOLERANCES[] = {NESTED_TOLERANCE, JOINT_TOLERANCE};
// The largest deviation of the log kernel from a line between two nodes.
static const double MAX_DEVIATION = 0.5;
// Above this relative size of the last coefficients, the nodes do not resolve the kernel.
static const double MAX_ROUGHNESS = 0.05;
// On a wider side of a log coordinate, the nodes may resolve the kernel but not its moments.
static const double MAX_LOG_WIDTH = 8;
// Curvature that allows a larger rise of the log kernel between probes does not show where to
// split.
static const double MAX_USEFUL_RISE = 100;
// Each round refines the cells whose log error is within this of the largest.
static const double ROUND_DEPTH = 2;

// A Gauss–Legendre rule on [0, 1].
typedef struct {
    int size;
    double nodes[MAX_NODES], weights[MAX_NODES];
    double projections[DEGREE_COUNT][MAX_NODES];
    double max_gap; // between two nodes
} Rule;

// What is known of one posterior on a cell.
typedef struct {
    double log_error, log_mass; // `log_mass` is −inf unless the nodes are used
    double means[MAX_PREFIX_DIMENSION], variances[MAX_PREFIX_DIMENSION];
    double deviation; // a bound on the log height of a peak that spans the cell
    int rule_count;   // of the rules that have been tried
    int split_axis;   // −1 if the curvature is too loose to choose one
} CellPart;

typedef struct {
    Box *box;
    Interval ranges[MAX_PREFIX_DIMENSION]; // in x
    double log_area;
    bool is_outermost;
    bool needs_curvature;
    CellPart *parts;       // indexed by the number of rows
    double weighted_error; // the log error of the current prefix, allowing for its moments
} Cell;

typedef struct {
    const RowTerm *term;
    ExprList columns;
    int row_count;
    IntervalProgram *rerun; // of the bounds of `term`, for the rows after the first
    GridProgram *log_density;
} RowGroup;

// Bounds on a log kernel and on its second derivative along each axis.
typedef struct {
    double upper;
    Interval curvatures[MAX_PREFIX_DIMENSION];
} KernelBounds;

typedef struct {
    int dimension;
    BoxSearch *prior;
    GridProgram *log_prior;
    int group_count;
    RowGroup *groups;
    Rule rules[RULE_COUNT];
    int row_count;   // of the current prefix
    double log_mass; // of the current prefix, over the cells integrated so far
    int cell_count;
    Cell *cells;
    KernelBounds *bounds;
    double *logs; // the log kernel of each prefix at each node of a cell
} Cubature;

enum { MAX_CELL_NODES = MAX_NODES * MAX_NODES };

static double get_row_value(const RowGroup *group, int column_index, int row) {
    return group->columns.items[column_index]->column->values[row];
}

// Evaluates the prefixes on the grid of `cell` that has `count` `fractions` of each side, and
// returns the number of its points. The first axis varies fastest.
static int evaluate_grid(Cubature *cubature, const Cell *cell, int count, const double *fractions) {
    int point_count = cubature->dimension > 1 ? count * count : count, index = 0;
    double points[MAX_PREFIX_DIMENSION * MAX_NODES], *logs = cubature->logs;
    for (int k = 0; k < cubature->dimension * count; k++) {
        Interval side = cell->box->sides[k / count];
        points[k] = side.lo + interval_get_width(side) * fractions[k % count];
    }
    grid_program_set_axes(cubature->log_prior, count, points);
    memcpy(logs, grid_program_run(cubature->log_prior, NULL), sizeof *logs * (size_t)point_count);
    for (const RowGroup *group = cubature->groups; index < cubature->row_count; group++) {
        grid_program_set_axes(group->log_density, count, points);
        for (int row = 0; row < group->row_count && index < cubature->row_count; row++, index++) {
            double values[MAX_SEARCH_VARIABLES];
            for (int k = 0; k < group->columns.count; k++)
                values[k] = get_row_value(group, k, row);
            const double *terms = grid_program_run(group->log_density, values);
            for (int k = 0; k < point_count; k++)
                logs[MAX_CELL_NODES + k] = logs[k] + terms[k];
            logs += MAX_CELL_NODES;
        }
    }
    return point_count;
}

static void add_enclosure(KernelBounds *sum, Enclosure term, int axis_count) {
    sum->upper += term.value.hi;
    for (int k = 0; k < axis_count; k++)
        sum->curvatures[k] =
            term.flags ? WHOLE_LINE
                       : interval_add(sum->curvatures[k], term.hessian[get_hessian_index(k, k)]);
}

// Returns the bounds over `sides` of each prefix, with derivatives if `order` is 2. They are valid
// until the next call.
static const KernelBounds *enclose_prefixes(const Cubature *cubature, const Interval *sides,
                                            int order) {
    KernelBounds *bounds = cubature->bounds;
    *bounds = (KernelBounds){0};
    int axis_count = order ? cubature->dimension : 0, index = 0;
    add_enclosure(bounds, compute_enclosure(cubature->prior->program, sides, order), axis_count);
    for (const RowGroup *group = cubature->groups; index < cubature->row_count; group++) {
        Interval inputs[MAX_SEARCH_VARIABLES];
        for (int k = 0; k < cubature->dimension; k++)
            inputs[group->columns.count + k] = sides[k];
        for (int row = 0; row < group->row_count && index < cubature->row_count; row++, index++) {
            for (int k = 0; k < group->columns.count; k++)
                inputs[k] = interval_from_point(get_row_value(group, k, row));
            bounds[index + 1] = bounds[index];
            add_enclosure(
                &bounds[index + 1],
                compute_enclosure(row ? group->rerun : group->term->bounds, inputs, order),
                axis_count);
        }
    }
    return bounds;
}

// Returns the width of side `k` of `cell` on a log scale.
static double get_log_span(const Cubature *cubature, const Cell *cell, int k) {
    Interval side = cell->box->sides[k];
    return cubature->prior->axes[k].is_transformed ? interval_get_width(side)
                                                   : asinh(side.hi) - asinh(side.lo);
}

static Cell create_cell(const Cubature *cubature, Box *box) {
    Cell cell = {box, .needs_curvature = true};
    cell.parts = heap_alloc_bytes(sizeof *cell.parts * (size_t)(cubature->row_count + 1));
    for (int k = 0; k < cubature->dimension; k++) {
        const BoxAxis *axis = &cubature->prior->axes[k];
        cell.ranges[k] =
            (Interval){axis_to_x(axis, box->sides[k].lo), axis_to_x(axis, box->sides[k].hi)};
        cell.log_area += compute_log_length(axis, box->sides[k], &cell.is_outermost);
        if (get_log_span(cubature, &cell, k) > MAX_LOG_WIDTH)
            cell.needs_curvature = false;
    }
    const KernelBounds *bounds = enclose_prefixes(cubature, box->sides, 0);
    for (int count = 0; count <= cubature->row_count; count++)
        cell.parts[count] =
            (CellPart){isnan(bounds[count].upper) ? INFINITY : bounds[count].upper + cell.log_area,
                       .log_mass = -INFINITY, .deviation = INFINITY, .split_axis = -1};
    return cell;
}

// Returns the largest of the `count` `logs`, or inf if one is NaN.
static double find_max_log(const double *logs, int count) {
    double max = -INFINITY;
    for (int k = 0; k < count; k++)
        max = isnan(logs[k]) ? INFINITY : select_max(max, logs[k]);
    return max;
}

// Narrows the bound of `part` by its largest probe `max_log` and its `curvatures`, and decides
// whether the nodes can be used and which axis to split.
static void apply_curvatures(const Cubature *cubature, const Cell *cell, const Interval *curvatures,
                             double max_log, CellPart *part) {
    const double probe_gap = 1.0 / (PROBE_COUNT - 1);
    double rise = 0, deviation = 0, scores[MAX_PREFIX_DIMENSION] = {0};
    for (int k = 0; k < cubature->dimension; k++) {
        double width = interval_get_width(cell->box->sides[k]), scale = width * width / 8;
        double concavity = fmax(-curvatures[k].lo, 0) * scale,
               convexity = fmax(curvatures[k].hi, 0) * scale;
        rise += concavity * probe_gap * probe_gap;
        // A peak between two nodes needs curvature of both signs.
        deviation += fmin(concavity, convexity);
        scores[k] = concavity + convexity;
    }
    part->split_axis = fmin(scores[0], scores[1]) * probe_gap * probe_gap < MAX_USEFUL_RISE
                           ? scores[1] > scores[0]
                           : -1;
    part->deviation = cell->is_outermost ? INFINITY : deviation;
    if (isfinite(max_log))
        part->log_error = fmin(part->log_error, max_log + rise + cell->log_area);
}

static void bound_by_curvature(Cubature *cubature, Cell *cell) {
    static const double probes[PROBE_COUNT] = {0, 0.5, 1};
    const KernelBounds *bounds = enclose_prefixes(cubature, cell->box->sides, 2);
    int point_count = evaluate_grid(cubature, cell, PROBE_COUNT, probes);
    for (int count = 0; count <= cubature->row_count; count++)
        apply_curvatures(cubature, cell, bounds[count].curvatures,
                         find_max_log(cubature->logs + (size_t)count * MAX_CELL_NODES, point_count),
                         &cell->parts[count]);
    cell->needs_curvature = false;
}

// Returns whether no peak of `part` can lie between the nodes of `rule`. A cell whose log mass is
// `depth` below the total may be rougher, since an error in it matters less.
static bool is_resolved(const CellPart *part, const Rule *rule, double depth) {
    return part->deviation * rule->max_gap * rule->max_gap <= MAX_DEVIATION * (1 + depth);
}

// Stores in `marginal` the masses at the nodes of `axis`, and returns the total size of the last
// Legendre coefficients of the `values` along it.
static double project_on_axis(const Rule *rule, int dimension, const double *values, int axis,
                              double *marginal) {
    int line_count = dimension > 1 ? rule->size : 1;
    int stride = axis ? rule->size : 1, line_stride = axis ? 1 : rule->size;
    double total = 0;
    for (int line = 0; line < line_count; line++) {
        double weight = line_count > 1 ? rule->weights[line] : 1, sums[DEGREE_COUNT] = {0};
        for (int k = 0; k < rule->size; k++) {
            double value = weight * values[line * line_stride + k * stride];
            marginal[k] += value * rule->weights[k];
            for (int j = 0; j < DEGREE_COUNT; j++)
                sums[j] += value * rule->projections[j][k];
        }
        for (int j = 0; j < DEGREE_COUNT; j++)
            total += fabs(sums[j]);
    }
    return total;
}

// Integrates the prefix of `row_count` rows over `cell`, from its logs at the nodes of `rule`. `x`
// contains the nodes of each axis in turn.
static void integrate_part(const Cubature *cubature, Cell *cell, const Rule *rule, const double *x,
                           int row_count) {
    // A function with coefficients r of degree n has an error of about r² in a rule of degree 2n.
    const double safety = 3;
    int point_count = cubature->dimension > 1 ? rule->size * rule->size : rule->size;
    const double *logs = cubature->logs + (size_t)row_count * MAX_CELL_NODES;
    double max_log = find_max_log(logs, point_count), values[MAX_CELL_NODES] = {0};
    if (!isfinite(max_log))
        return;
    for (int k = 0; k < point_count; k++)
        values[k] = exp(logs[k] - max_log);
    CellPart part = cell->parts[row_count];
    double mass = 0, roughness[MAX_PREFIX_DIMENSION] = {0};
    for (int axis = 0; axis < cubature->dimension; axis++, x += rule->size) {
        double marginal[MAX_NODES] = {0}, mean = 0, variance = 0;
        roughness[axis] = project_on_axis(rule, cubature->dimension, values, axis, marginal);
        mass = 0;
        for (int k = 0; k < rule->size; k++) {
            mass += marginal[k];
            mean += marginal[k] * x[k];
        }
        mean /= mass;
        for (int k = 0; k < rule->size; k++)
            variance += marginal[k] * (x[k] - mean) * (x[k] - mean);
        part.means[axis] = mean;
        part.variances[axis] = variance / mass;
    }
    double relative = (roughness[0] + roughness[1]) / mass;
    part.split_axis = roughness[1] > roughness[0];
    part.log_mass = max_log + log(mass) + cell->log_area;
    part.log_error = part.log_mass + log(safety * relative * relative + DBL_EPSILON);
    if (relative <= MAX_ROUGHNESS)
        cell->parts[row_count] = part;
}

// Applies rule `index` to the current prefix on `cell`, and to the shorter ones that it resolves.
static void integrate_cell(Cubature *cubature, Cell *cell, int index) {
    const Rule *rule = &cubature->rules[index];
    double x[MAX_PREFIX_DIMENSION * MAX_NODES] = {0};
    for (int k = 0; k < cubature->dimension * rule->size; k++) {
        Interval side = cell->box->sides[k / rule->size];
        x[k] = axis_to_x(&cubature->prior->axes[k / rule->size],
                         side.lo + interval_get_width(side) * rule->nodes[k % rule->size]);
    }
    evaluate_grid(cubature, cell, rule->size, rule->nodes);
    for (int count = 1; count <= cubature->row_count; count++) {
        CellPart *part = &cell->parts[count];
        if (part->rule_count > index ||
            !(count == cubature->row_count || is_resolved(part, rule, 0)))
            continue;
        part->rule_count = index + 1;
        integrate_part(cubature, cell, rule, x, count);
    }
}

// Returns the axis to split if the curvature is too loose to choose one. The span of a location
// does not show its width relative to a scale, so it is split once the scale is known roughly.
static int choose_longer_axis(const Cubature *cubature, const Cell *cell) {
    const double min_location_span = 1;
    const BoxAxis *axes = cubature->prior->axes;
    double spans[MAX_PREFIX_DIMENSION] = {0};
    for (int k = 0; k < cubature->dimension; k++)
        spans[k] = fmax(get_log_span(cubature, cell, k),
                        !axes[k].is_transformed && axes[!k].is_transformed ? min_location_span : 0);
    return spans[1] > spans[0];
}

// Takes cell `index` to its next stage, or bisects it. Returns false if it is too narrow for that.
static bool refine_cell(Cubature *cubature, int index) {
    Cell *cell = &cubature->cells[index];
    const CellPart *part = &cell->parts[cubature->row_count];
    if (cell->needs_curvature) {
        bound_by_curvature(cubature, cell);
        return true;
    }
    double depth = fmax(cubature->log_mass - fmax(part->log_error, part->log_mass), 0);
    for (int k = part->rule_count; k < RULE_COUNT; k++)
        if ((k || depth > MIN_SMALL_RULE_DEPTH) && is_resolved(part, &cubature->rules[k], depth)) {
            integrate_cell(cubature, cell, k);
            return true;
        }
    Box *halves[2];
    int axis = cell->box->split_axis =
        part->split_axis < 0 ? choose_longer_axis(cubature, cell) : part->split_axis;
    box_bisect(cubature->prior, cell->box, halves);
    *cell = create_cell(cubature, halves[0]);
    APPEND(cubature->cells, cubature->cell_count, create_cell(cubature, halves[1]));
    return interval_get_width(halves[0]->sides[axis]) > 0;
}

// The totals of the current prefix over the cells whose nodes are used.
typedef struct {
    double log_mass;
    double means[MAX_PREFIX_DIMENSION], spreads[MAX_PREFIX_DIMENSION], variance;
} Totals;

static Totals compute_totals(const Cubature *cubature) {
    Totals totals = {.log_mass = -INFINITY};
    const Cell *cells = cubature->cells, *end = cells + cubature->cell_count;
    for (const Cell *cell = cells; cell < end; cell++)
        totals.log_mass = select_max(totals.log_mass, cell->parts[cubature->row_count].log_mass);
    for (int pass = 0; pass < 2 && isfinite(totals.log_mass); pass++) {
        double mass = 0;
        for (const Cell *cell = cells; cell < end; cell++) {
            const CellPart *part = &cell->parts[cubature->row_count];
            double weight = part->log_mass > -INFINITY ? exp(part->log_mass - totals.log_mass) : 0;
            mass += weight;
            for (int k = 0; k < cubature->dimension && weight > 0; k++) {
                double distance = part->means[k] - totals.means[k];
                double square = part->variances[k] + distance * distance;
                totals.means[k] += pass ? 0 : distance * weight / mass;
                totals.spreads[k] += pass ? weight * sqrt(square) : 0;
                totals.variance += pass ? weight * square : 0;
            }
        }
        totals.log_mass += log(mass);
    }
    return totals;
}

// Sets the `weighted_error` of each cell, relative to the mass if that is known, and returns the
// largest.
static double weigh_errors(Cubature *cubature, const Totals *totals) {
    double max_error = -INFINITY;
    for (Cell *cell = cubature->cells; cell < cubature->cells + cubature->cell_count; cell++) {
        cell->weighted_error = cell->parts[cubature->row_count].log_error;
        if (cell->weighted_error < totals->log_mass + UNDERFLOW_LOG) {
            cell->weighted_error = -INFINITY;
        } else if (isfinite(totals->log_mass)) {
            double distance = 0;
            for (int k = 0; k < cubature->dimension; k++)
                distance += select_max(totals->means[k] - cell->ranges[k].lo,
                                       cell->ranges[k].hi - totals->means[k]) /
                            totals->spreads[k];
            cell->weighted_error +=
                log(1 + (cubature->dimension > 1 ? 1 : distance) * distance) - totals->log_mass;
        }
        max_error = select_max(max_error, cell->weighted_error);
    }
    return max_error;
}

static double sum_errors(const Cubature *cubature) {
    double total = 0;
    for (int k = 0; k < cubature->cell_count; k++)
        total += cubature->cells[k].weighted_error == -INFINITY
                     ? 0
                     : exp(cubature->cells[k].weighted_error);
    return total;
}

// Refines the cells until the prefix of `moments` has converged. Returns false if it does not.
static bool integrate_prefix(Cubature *cubature, PrefixMoments *moments) {
    double tolerance = TOLERANCES[cubature->dimension - 1];
    int max_cell_count = cubature->cell_count + MAX_CELLS_PER_PREFIX;
    cubature->row_count = moments->row_count;
    for (;;) {
        Totals totals = compute_totals(cubature);
        cubature->log_mass = totals.log_mass;
        double max_error = weigh_errors(cubature, &totals);
        if (isfinite(totals.log_mass) && max_error < log(tolerance) &&
            sum_errors(cubature) <= tolerance) {
            // Report a mean within the integration error of 0 as exactly 0.
            for (int k = 0; k < cubature->dimension; k++)
                moments->means[k] =
                    fabs(totals.means[k]) < tolerance * totals.spreads[k] ? 0 : totals.means[k];
            moments->sd = sqrt(totals.variance);
            return true;
        }
        if (!(max_error > -INFINITY))
            return false;
        for (int k = 0, count = cubature->cell_count; k < count; k++)
            if (!(cubature->cells[k].weighted_error < max_error - ROUND_DEPTH) &&
                (cubature->cell_count > max_cell_count || !budget_consume(cubature->row_count) ||
                 !refine_cell(cubature, k)))
                return false;
    }
}

static Rule create_rule(int size) {
    Rule rule = {size, .max_gap = 0};
    gsl_integration_glfixed_table *table = gsl_integration_glfixed_table_alloc((size_t)size);
    for (int k = 0; k < size; k++) {
        gsl_integration_glfixed_point(0, 1, (size_t)k, &rule.nodes[k], &rule.weights[k], table);
        for (int j = 0; j < DEGREE_COUNT; j++)
            rule.projections[j][k] =
                rule.weights[k] * gsl_sf_legendre_Pl(size - 1 - j, 2 * rule.nodes[k] - 1);
        rule.max_gap = fmax(rule.max_gap, k ? rule.nodes[k] - rule.nodes[k - 1] : 0);
    }
    gsl_integration_glfixed_table_free(table);
    return rule;
}

// Compiles `kernel` for prefixes of at most `cubature->row_count` rows. Returns false if it cannot.
static bool compile_kernel(Cubature *cubature, const SequentialKernel *kernel) {
    int dimension = kernel->dimension, row_count = 0;
    for (int k = 0; k < kernel->densities.count && row_count < cubature->row_count; k++) {
        Expr density = kernel->densities.items[k];
        RowGroup group = {.columns = ex_find_columns(density),
                          .row_count = (int)fmax((double)get_max_row_count(density), 1)};
        if (!(group.term = row_term_create(density, group.columns, dimension, kernel->variables)))
            return false;
        group.rerun = interval_program_create_rerun(group.term->bounds);
        group.log_density = grid_program_compile(group.term->density, group.term->inputs,
                                                 group.columns.count, dimension, MAX_NODES);
        if (!group.log_density)
            return false;
        APPEND(cubature->groups, cubature->group_count, group);
        row_count += group.row_count;
    }
    BoxSearch *prior = cubature->prior =
        box_search_create(kernel->prior, dimension, kernel->variables, SEARCH_MASS);
    cubature->log_prior =
        prior ? grid_program_compile(prior->kernel, prior->coordinates, 0, dimension, MAX_NODES)
              : NULL;
    return cubature->log_prior && row_count >= cubature->row_count;
}

void compute_prefix_moments(const SequentialKernel *kernel, int count, PrefixMoments *moments) {
    if (count == 0 || kernel->dimension > MAX_PREFIX_DIMENSION || !kernel->prior ||
        has_loose_enclosure(kernel->prior) || ex_find_nonsmooth(kernel->prior).count)
        return;
    Cubature cubature = {kernel->dimension, .row_count = moments[count - 1].row_count};
    if (!compile_kernel(&cubature, kernel))
        return;
    for (int k = 0; k < RULE_COUNT; k++)
        cubature.rules[k] = create_rule(RULE_SIZES[k]);
    cubature.logs = NEW_DOUBLES((cubature.row_count + 1) * MAX_CELL_NODES);
    cubature.bounds = NEW_ARRAY(KernelBounds, cubature.row_count + 1);
    Box *domain =
        box_search_restart(cubature.prior, (double[MAX_PREFIX_DIMENSION]){0}, FULL_SEARCH_FACTOR);
    APPEND(cubature.cells, cubature.cell_count, create_cell(&cubature, domain));
    // A shorter prefix has heavier tails, so it would not converge after a longer one has failed.
    for (int k = count - 1; k >= 0 && integrate_prefix(&cubature, &moments[k]); k--)
        moments[k].converged = true;
}
