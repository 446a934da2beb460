// Branch and bound. On a cell, the log kernel lies within its curvature of the chord between its
// ends, which bounds the mass on both sides. Most samples are decided by a few values.
#include "numeric/quadrature/pooled_cdf.h"

#include "eval/enclosure_rerun.h"
#include "eval/grid_program.h"
#include "expr/traversal.h"
#include "numeric/quadrature/row_term.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/sort.h"

enum { CENTRAL_BIN_COUNT = 16, MAX_BINS = 64, MAX_SAMPLE_SIZE = 128, MAX_PARTS = 400 };
// The bound on a cell that ends the domain is increased by this log factor, so that a posterior is
// accepted only if its tails decay.
static const double OUTERMOST_LOG_MARGIN = 12;
// The ends of a cell are not evaluated if its curvature allows a larger rise between them.
static const double MAX_USEFUL_RISE = 30;
// A prior with no bounds is sampled on cells up to this width. On wider ones its log is taken to be
// at most SAMPLED_LOG_MARGIN above that at the point.
static const double MAX_SAMPLED_WIDTH = 3, SAMPLED_LOG_MARGIN = 40;
// The absolute accuracy of the log prior; a cdf this close to a threshold is not decided anyway.
static const double PRIOR_ACCURACY = 1e-6;

// Bounds over a cell on a log factor and on its second derivative.
typedef struct {
    double upper;
    Interval curvature;
} TermBounds;

typedef struct {
    double w, log_prior;
    bool has_prior;
    int sample_index; // of the sample to which `log_kernel` belongs
    double log_kernel;
} CellEnd;

typedef struct PooledCell {
    CellEnd *ends[2];
    double log_length;
    bool is_outermost;
    TermBounds prior; // its `upper` is NaN until a prior with no bounds is sampled
    TermBounds bins[MAX_BINS];
    uint64_t known_bins; // bit k is set once bins[k] is computed
    struct PooledCell *halves[2];
} PooledCell;

// A cell, with bounds on the log mass that the current sample gives it.
typedef struct {
    PooledCell *cell;
    Interval log_mass, curvature;
    int side; // of the point
    bool uses_ends;
} Part;

struct PooledCdf {
    BoxSearch *search; // over the prior, or only its Jacobian if that is sampled
    bool is_prior_sampled;
    Program *log_prior; // of x
    const RowTerm *term;
    IntervalProgram *rerun;
    GridProgram *log_density;
    int bin_count;
    Interval bins[MAX_BINS];
    PooledCell *roots[2];
    PointTable ends;
    // The current sample: its distinct values, their counts, and the count in each bin.
    int sample_index, value_count;
    double counts[MAX_SAMPLE_SIZE], bin_counts[MAX_BINS];
    uint64_t used_bins;
    int part_count;
    Part parts[MAX_PARTS];
};

static CellEnd *get_end(PooledCdf *pool, double w) {
    void **slot = point_table_get_slot(&pool->ends, w + 0.0); // −0 would be a second key for 0
    if (!*slot)
        *slot = COPY(&(CellEnd){w, .has_prior = false});
    return *slot;
}

// Returns the log of the prior times the Jacobian at `end`.
static double get_log_prior(PooledCdf *pool, CellEnd *end) {
    if (end->has_prior)
        return end->log_prior;
    const BoxAxis *axis = pool->search->axes;
    double x = axis_to_x(axis, end->w);
    VariableTransform transform = transform_create(axis->range.lo, axis->range.hi);
    end->log_prior = program_run_log(pool->log_prior, &x, 0, PRIOR_ACCURACY) +
                     (axis->is_transformed ? log(transform_get_jacobian(&transform, x)) : 0);
    end->has_prior = true;
    return end->log_prior;
}

static double get_log_kernel(PooledCdf *pool, CellEnd *end) {
    if (end->sample_index == pool->sample_index)
        return end->log_kernel;
    const double *terms = grid_program_run(pool->log_density, &end->w);
    end->sample_index = pool->sample_index;
    end->log_kernel = get_log_prior(pool, end);
    for (int k = 0; k < pool->value_count; k++)
        end->log_kernel += pool->counts[k] * terms[k];
    return end->log_kernel;
}

static TermBounds convert_enclosure(Enclosure bounds) {
    return (TermBounds){isnan(bounds.value.hi) ? INFINITY : bounds.value.hi,
                        bounds.flags ? WHOLE_LINE : *bounds.hessian};
}

// Estimates the bounds of a smooth prior from its values at the ends and the middle of `side`.
static TermBounds sample_prior(PooledCdf *pool, Interval side) {
    // The curvature is taken to be at most `safety` times the estimate, plus `min_curvature`.
    const double safety = 4, min_curvature = 0.25;
    double width = interval_get_width(side), logs[3];
    if (width > MAX_SAMPLED_WIDTH)
        return (TermBounds){get_log_prior(pool, pool->roots[0]->ends[1]) + SAMPLED_LOG_MARGIN,
                            WHOLE_LINE};
    for (int k = 0; k < LENGTH(logs); k++)
        logs[k] = get_log_prior(pool, get_end(pool, k == 1 ? side.lo / 2 + side.hi / 2
                                                    : k    ? side.hi
                                                           : side.lo));
    double curvature =
        min_curvature + safety * fabs(logs[0] - 2 * logs[1] + logs[2]) * 4 / (width * width);
    double upper = fmax(logs[0], logs[2]) + curvature * width * width / 8;
    return isfinite(upper) ? (TermBounds){upper, {-curvature, curvature}}
                           : (TermBounds){INFINITY, WHOLE_LINE};
}

static PooledCell *create_cell(PooledCdf *pool, Interval side) {
    PooledCell *cell = NEW(PooledCell);
    cell->ends[0] = get_end(pool, side.lo);
    cell->ends[1] = get_end(pool, side.hi);
    cell->log_length = compute_log_length(pool->search->axes, side, &cell->is_outermost);
    cell->log_length += cell->is_outermost ? OUTERMOST_LOG_MARGIN : 0;
    cell->prior = pool->is_prior_sampled
                      ? (TermBounds){NAN, WHOLE_LINE}
                      : convert_enclosure(compute_enclosure(pool->search->program, &side, 2));
    return cell;
}

static Interval get_side(const PooledCell *cell) {
    return (Interval){cell->ends[0]->w, cell->ends[1]->w};
}

// Returns the bounds over `cell` on the log-likelihood of the current sample.
static TermBounds enclose_likelihood(PooledCdf *pool, PooledCell *cell) {
    TermBounds total = {0};
    IntervalProgram *program = pool->term->bounds;
    for (int k = 0; k < pool->bin_count; k++) {
        uint64_t bit = (uint64_t)1 << (unsigned)k;
        if (!(pool->used_bins & bit))
            continue;
        if (!(cell->known_bins & bit)) {
            cell->bins[k] = convert_enclosure(
                compute_enclosure(program, (Interval[]){pool->bins[k], get_side(cell)}, 2));
            program = pool->rerun;
        }
        total.upper += pool->bin_counts[k] * cell->bins[k].upper;
        total.curvature.lo += pool->bin_counts[k] * cell->bins[k].curvature.lo;
        total.curvature.hi += pool->bin_counts[k] * cell->bins[k].curvature.hi;
    }
    cell->known_bins |= pool->used_bins;
    return total;
}

static Part create_part(PooledCdf *pool, PooledCell *cell, int side) {
    TermBounds likelihood = enclose_likelihood(pool, cell);
    TermBounds prior = isnan(cell->prior.upper) ? sample_prior(pool, WHOLE_LINE) : cell->prior;
    double upper = likelihood.upper + prior.upper + cell->log_length;
    return (Part){cell,
                  {-INFINITY, isnan(upper) ? INFINITY : upper},
                  interval_add(likelihood.curvature, prior.curvature),
                  .side = side};
}

// Narrows the bounds of `part` by the log kernel at its ends. Returns false if that cannot help.
static bool apply_ends(PooledCdf *pool, Part *part) {
    PooledCell *cell = part->cell;
    double width = interval_get_width(get_side(cell)), scale = width * width / 8;
    double rise = fmax(-part->curvature.lo, 0) * scale, fall = fmax(part->curvature.hi, 0) * scale;
    if (part->uses_ends || !(rise < MAX_USEFUL_RISE))
        return false;
    part->uses_ends = true;
    double left = get_log_kernel(pool, cell->ends[0]), right = get_log_kernel(pool, cell->ends[1]);
    double change = fabs(right - left) + DBL_EPSILON;
    if (!isfinite(change))
        return false;
    double log_mass = fmax(left, right) + cell->log_length +
                      (cell->is_outermost ? 0 : log(-expm1(-change) / change));
    part->log_mass.hi = fmin(part->log_mass.hi, log_mass + rise + PRIOR_ACCURACY);
    part->log_mass.lo = cell->is_outermost ? -INFINITY : log_mass - fall - PRIOR_ACCURACY;
    return true;
}

// Narrows the bounds of part `index`, or bisects it. Returns false at the limit on parts.
static bool refine_part(PooledCdf *pool, int index) {
    Part *part = &pool->parts[index];
    PooledCell *cell = part->cell;
    if (isnan(cell->prior.upper)) {
        cell->prior = sample_prior(pool, get_side(cell));
        *part = create_part(pool, cell, part->side);
        return true;
    }
    if (apply_ends(pool, part))
        return true;
    if (!cell->halves[0]) {
        Box *halves[2], *box = box_create(pool->search, (Interval[]){get_side(cell)});
        box_bisect(pool->search, box, halves);
        for (int k = 0; k < 2; k++)
            cell->halves[k] = create_cell(pool, *halves[k]->sides);
    }
    if (pool->part_count == MAX_PARTS || cell->halves[0]->ends[1] != cell->halves[1]->ends[0])
        return false;
    pool->parts[pool->part_count++] = create_part(pool, cell->halves[1], part->side);
    *part = create_part(pool, cell->halves[0], part->side);
    return true;
}

// Returns bounds on the log mass on `side` of the point, and stores in `widest` the index of the
// part with the largest difference between its own bounds.
static Interval sum_side(const PooledCdf *pool, int side, int *widest) {
    // A term this far below the largest in log adds less than its rounding error to a sum.
    const double negligible_log = 37;
    Interval max = {-INFINITY, -INFINITY}, sum = {0, 0};
    const Part *parts = pool->parts;
    for (int k = 0; k < pool->part_count; k++) {
        if (parts[k].side != side)
            continue;
        *widest = parts[k].log_mass.hi >= max.hi ? k : *widest;
        max = (Interval){select_max(max.lo, parts[k].log_mass.lo),
                         select_max(max.hi, parts[k].log_mass.hi)};
    }
    if (!isfinite(max.lo) || max.hi > max.lo + negligible_log)
        return (Interval){max.lo, max.hi + log(pool->part_count)};
    double max_difference = 0;
    for (int k = 0; k < pool->part_count; k++) {
        Interval mass = parts[k].log_mass;
        if (parts[k].side != side || mass.hi < max.lo - negligible_log)
            continue;
        mass = (Interval){mass.lo > -INFINITY ? exp(mass.lo - max.lo) : 0, exp(mass.hi - max.lo)};
        sum = (Interval){sum.lo + mass.lo, sum.hi + mass.hi};
        *widest = mass.hi - mass.lo > max_difference ? k : *widest;
        max_difference = select_max(max_difference, mass.hi - mass.lo);
    }
    return (Interval){max.lo + log(sum.lo), max.lo + log(sum.hi)};
}

static void set_sample(PooledCdf *pool, Points sample) {
    double *values = COPY_ARRAY(sample.items, sample.count, 0);
    sort_doubles(values, (size_t)sample.count);
    pool->sample_index++;
    pool->value_count = 0;
    pool->used_bins = 0;
    for (int k = 0, bin = 0; k < sample.count; k++) {
        while (bin + 1 < pool->bin_count && values[k] > pool->bins[bin].hi)
            bin++;
        uint64_t bit = (uint64_t)1 << (unsigned)bin;
        pool->bin_counts[bin] = pool->used_bins & bit ? pool->bin_counts[bin] + 1 : 1;
        pool->used_bins |= bit;
        if (k == 0 || values[k] != values[pool->value_count - 1])
            pool->counts[pool->value_count++] = 0;
        values[pool->value_count - 1] = values[k];
        pool->counts[pool->value_count - 1]++;
    }
    grid_program_set_axes(pool->log_density, pool->value_count, values);
}

Truth pooled_cdf_is_central(PooledCdf *pool, Points sample, double tail) {
    if (sample.count > MAX_SAMPLE_SIZE)
        return UNKNOWN;
    set_sample(pool, sample);
    double max_log_odds = log((1 - tail) / tail);
    int widest[2] = {0, 1};
    Interval masses[2];
    for (pool->part_count = 0; pool->part_count < 2; pool->part_count++) {
        int side = pool->part_count;
        pool->parts[side] = create_part(pool, pool->roots[side], side);
        masses[side] = pool->parts[side].log_mass;
    }
    while (budget_consume(1)) {
        // Each side's mass, relative to the other's, is at most `excess`.
        double excess[] = {masses[0].hi - masses[1].lo, masses[1].hi - masses[0].lo};
        if (excess[0] <= max_log_odds && excess[1] <= max_log_odds)
            return YES;
        // The larger side must be bounded too, or the posterior could be improper.
        int side = !(interval_get_width(masses[0]) >= interval_get_width(masses[1]));
        for (int k = 0; k < 2; k++) {
            if (excess[k] < -max_log_odds && interval_get_width(masses[!k]) < max_log_odds)
                return NO;
            side = excess[k] < -max_log_odds ? !k : side;
        }
        side = isinf(masses[0].lo) && isinf(masses[1].lo) ? masses[1].hi > masses[0].hi
               : isinf(masses[side].lo) && masses[side].hi < masses[!side].hi - max_log_odds ? !side
                                                                                             : side;
        if (!refine_part(pool, widest[side]))
            break;
        masses[side] = sum_side(pool, side, &widest[side]);
    }
    return UNKNOWN;
}

// Divides the pooled `values` into bins, which are smaller towards each end, where values are far
// apart. Equal values are in one bin.
static void create_bins(PooledCdf *pool, Points values) {
    double *sorted = COPY_ARRAY(values.items, values.count, 0);
    sort_doubles(sorted, (size_t)values.count);
    for (int first = 0, end = 0; first < values.count; first = end) {
        double size = fmin(fmin(first, (values.count - first) / 2.0),
                           (double)values.count / CENTRAL_BIN_COUNT);
        end = pool->bin_count + 1 < MAX_BINS ? first + 1 + (int)size : values.count;
        while (end < values.count && sorted[end] == sorted[end - 1])
            end++;
        pool->bins[pool->bin_count++] = (Interval){sorted[first], sorted[end - 1]};
    }
}

// Sets the search and the log prior of `pool`. Returns false if the prior cannot be used.
static bool compile_prior(PooledCdf *pool, const PooledProblem *problem) {
    Expr prior = problem->prior, symbol = problem->parameter.symbol;
    pool->is_prior_sampled = (prior->flags & CONTAINS_INTEGRAL) || has_loose_enclosure(prior);
    if (pool->is_prior_sampled && !problem->is_prior_smooth)
        return false;
    const Variable *parameter = &problem->parameter;
    pool->search =
        box_search_create(pool->is_prior_sampled ? ex_int(1) : prior, 1, parameter, SEARCH_MASS);
    if (!pool->search)
        return false;
    pool->log_prior = program_compile_log(prior, 1, &symbol);
    return pool->log_prior;
}

PooledCdf *pooled_cdf_create(const PooledProblem *problem) {
    PooledCdf *pool = NEW(PooledCdf);
    pool->term = row_term_create(problem->density, exprs_create_single(problem->observation), 1,
                                 &problem->parameter);
    if (!pool->term || !compile_prior(pool, problem))
        return NULL;
    pool->rerun = interval_program_create_rerun(pool->term->bounds);
    pool->log_density =
        grid_program_compile(pool->term->density, pool->term->inputs, 0, 1, MAX_SAMPLE_SIZE);
    double w = axis_to_w(pool->search->axes, problem->point);
    Interval domain = *box_search_restart(pool->search, &w, FULL_SEARCH_FACTOR)->sides;
    if (!pool->log_density || !(domain.lo < w && w < domain.hi))
        return NULL;
    create_bins(pool, problem->values);
    pool->roots[0] = create_cell(pool, (Interval){domain.lo, w});
    pool->roots[1] = create_cell(pool, (Interval){w, domain.hi});
    return pool;
}
