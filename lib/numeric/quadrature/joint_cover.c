#include "numeric/quadrature/joint_cover.h"

#include "eval/log_integrand.h"
#include "expr/lists.h"
#include "numeric/quadrature/event_boundary.h"
#include "numeric/quadrature/tangent_bound.h"
#include "numeric/transform.h"
#include "runtime/heap.h"

#include <stdlib.h>

// A box whose mass is at most e^(−NEGLIGIBLE_LOG) of the total is discarded. The bound is loose, so
// all of them together hold less than JOINT_TOLERANCE.
static const double NEGLIGIBLE_LOG = 17;
// A peak in a cell with this variation is at least a quarter as wide as the cell.
static const double MAX_VARIATION = 8;
static const double MAX_CONVEXITY =
    0.5; // a deviation this small from a concave log kernel is not a peak
// A cell that a discontinuity crosses holds at most e^(−MIN_JUMP_DEPTH) of the mass.
static const double MIN_JUMP_DEPTH = 3;
// The bound on the mass of a cell with a simple boundary exceeds the lower bound on the total by at
// most this. Refining up to it gives cells inside the event, which raise that lower bound.
static const double MAX_BOUNDARY_EXCESS = 5;
// Within this of the highest log, a slice has far more mass than a discarded box.
static const double MAX_BULK_DEPTH = 8;

typedef struct {
    BoxSearch *boxes;
    // The log of the factors that contain a polygamma function, or NULL. A Jeffreys prior is a
    // determinant of them that cancels, so it gets an upper bound only.
    IntervalProgram *rough_factor;
    const EventBoundary *boundary; // of the event in `boxes`, or NULL
    BoxSearch *unrestricted;       // for the kernel without that event
    TangentBound *tangents;        // or NULL
    Interval
        linear_ranges[2]; // of a bounded variable that is its own coordinate; else the whole line
    MassCover *cover;
    double log_mass; // the larger of the known mode's and the cover's lower bound
} CoverSearch;

static double compute_log_area(const BoxSearch *search, const Box *box) {
    return log(interval_get_width(box->sides[0]) + search->axes[0].is_integer) +
           log(interval_get_width(box->sides[1]) + search->axes[1].is_integer);
}

static void visit_box(CoverSearch *search, Box *box) {
    double log_area = compute_log_area(search->boxes, box);
    IntervalProgram *rough = search->rough_factor;
    Interval rough_log = rough ? compute_enclosure(rough, box->sides, 0).value : (Interval){0, 0};
    double log_scale = log_area + rough_log.hi;
    double threshold = search->log_mass - NEGLIGIBLE_LOG - log_scale;
    if (!(log_scale > -INFINITY) ||
        (search->tangents &&
         tangent_bound_excludes(search->tangents, box->sides, threshold, false)) ||
        !box_compute_bounds(search->boxes, box, threshold))
        return;
    // No plane excludes a box whose sample is above the threshold.
    if (search->tangents && box->value < threshold &&
        tangent_bound_excludes(search->tangents, box->sides, threshold, true))
        return;
    // The log kernel falls by at most 1 within this fraction of each side from the sample.
    double log_fraction = -log1p(box->variation);
    double log_mass = box->value - 1 + log_area + 2 * log_fraction + rough_log.lo;
    search->cover->min_log_mass = fmax(search->cover->min_log_mass, log_mass);
    search->log_mass = fmax(search->log_mass, log_mass);
    box->priority = box->upper + log_scale;
    priority_queue_push(&search->boxes->queue, box->priority, box);
}

// Returns whether `box` can hide no peak. One with less of the mass may be rougher, since an error
// in it matters less.
static bool is_resolved(const CoverSearch *search, const Box *box) {
    double depth = fmax(search->log_mass - box->priority, 0);
    if (box->may_jump)
        return depth > MIN_JUMP_DEPTH && box->upper - box->value < depth;
    // A monotone or concave kernel may have a narrow peak at a bound.
    bool is_at_bound = false;
    for (int k = 0; k < 2; k++)
        is_at_bound |= box->sides[k].lo == search->linear_ranges[k].lo ||
                       box->sides[k].hi == search->linear_ranges[k].hi;
    return box->variation <= MAX_VARIATION + 2 * depth ||
           (!is_at_bound && (box->is_monotone || box->convexity < MAX_CONVEXITY * (1 + depth)));
}

// Returns whether the event has a simple boundary in `box`, and the kernel can hide no peak on
// either side of it. Otherwise may change the split axis of `box` to one that helps to prove that.
static bool resolve_boundary(const CoverSearch *search, Box *box) {
    if (!box->may_jump || !search->boundary)
        return false;
    BoundaryShape shape = boundary_classify(search->boundary, box->sides);
    if (shape.steepest_axis >= 0 && !box_spans_magnitudes(search->boxes, box))
        box->split_axis = shape.steepest_axis;
    if (!shape.is_simple || box->value == -INFINITY)
        return false;
    Box *whole = box_create(search->unrestricted, box->sides);
    if (!box_compute_bounds(search->unrestricted, whole, -INFINITY) || whole->may_jump)
        return false;
    if (whole->variation <= MAX_VARIATION + 2 * fmax(search->log_mass - box->priority, 0))
        return box->priority < search->log_mass + MAX_BOUNDARY_EXCESS;
    box->split_axis = whole->split_axis;
    return false;
}

static CoverCell create_cell(const CoverSearch *search, const Box *box) {
    CoverCell cell = {.log_value = box->value, .variation = box->variation};
    for (int k = 0; k < 2; k++) {
        const BoxAxis *axis = &search->boxes->axes[k];
        cell.sides[k] =
            (Interval){axis_to_x(axis, box->sides[k].lo), axis_to_x(axis, box->sides[k].hi)};
        // A seed must be inside the range. The log kernel changes by less than 1 over `margin`.
        double margin = interval_get_width(box->sides[k]) /
                        (2 + fmin(box->variation, MAX_VARIATION + 2 * NEGLIGIBLE_LOG));
        Interval range = search->linear_ranges[k];
        cell.point[k] = axis_to_x(axis, box->point[k] == range.lo   ? range.lo + margin
                                        : box->point[k] == range.hi ? range.hi - margin
                                                                    : box->point[k]);
    }
    return cell;
}

static int compare_cells(const void *a, const void *b) {
    const double *x = ((const CoverCell *)a)->point, *y = ((const CoverCell *)b)->point;
    int k = x[0] == y[0];
    return (x[k] > y[k]) - (x[k] < y[k]);
}

static bool are_adjacent(const BoxSearch *search, const CoverCell *a, const CoverCell *b) {
    for (int k = 0; k < 2; k++) {
        Interval common = interval_intersect(a->sides[k], b->sides[k]);
        if (common.lo > common.hi + search->axes[k].is_integer)
            return false;
    }
    return true;
}

// Returns whether cell `i` of `cover` has a higher neighbour. Sorting puts one near each cell that
// has. `extents` contains, for each cell, the smallest lower bound of variable 0 from that cell on,
// and the largest upper bound up to it.
static bool has_higher_neighbour(const BoxSearch *search, const MassCover *cover,
                                 const Interval *extents, int i) {
    const CoverCell *cells = cover->cells;
    double margin = search->axes[0].is_integer;
    bool is_open[] = {true, true};
    for (int distance = 1; is_open[0] || is_open[1]; distance++)
        for (int side = 0; side < 2; side++) {
            int j = side ? i + distance : i - distance;
            is_open[side] = is_open[side] && 0 <= j && j < cover->count &&
                            (side ? extents[j].lo <= cells[i].sides[0].hi + margin
                                  : extents[j].hi >= cells[i].sides[0].lo - margin);
            if (is_open[side] &&
                (side ? cells[j].log_value > cells[i].log_value
                      : cells[j].log_value >= cells[i].log_value) &&
                are_adjacent(search, &cells[i], &cells[j]))
                return true;
        }
    return false;
}

static void mark_peaks(const BoxSearch *search, MassCover *cover) {
    CoverCell *cells = cover->cells;
    if (!cells)
        return;
    int last = cover->count - 1;
    qsort(cells, (size_t)cover->count, sizeof *cells, compare_cells);
    Interval *extents = (Interval *)NEW_DOUBLES(2 * cover->count);
    for (int k = 0; k <= last; k++) {
        extents[k].hi = fmax(cells[k].sides[0].hi, k ? extents[k - 1].hi : -INFINITY);
        extents[last - k].lo =
            fmin(cells[last - k].sides[0].lo, k ? extents[last - k + 1].lo : INFINITY);
    }
    for (int k = 0; k <= last; k++)
        cells[k].is_peak = cells[k].is_peak && !has_higher_neighbour(search, cover, extents, k);
}

// Adds cells until the queue is empty. Returns false if the budget runs out.
static bool collect_cells(CoverSearch *search) {
    MassCover *cover = search->cover;
    for (Box *box; (box = priority_queue_pop(&search->boxes->queue));) {
        if (box->priority < search->log_mass - NEGLIGIBLE_LOG)
            break;
        if (!box_search_has_budget(search->boxes))
            return false;
        if (box->split_axis < 0 || is_resolved(search, box) || resolve_boundary(search, box)) {
            box_refine_sample(search->boxes, box);
            CoverCell cell = create_cell(search, box);
            // Only its loose upper bound keeps a cell with a negligible sample; it is not a seed.
            cell.is_peak = box->priority - box->upper + box->value >
                           search->log_mass - NEGLIGIBLE_LOG - MAX_VARIATION;
            APPEND(cover->cells, cover->count, cell);
            cover->max_log_value = fmax(cover->max_log_value, cell.log_value);
            cover->max_log_mass = add_logs(cover->max_log_mass, box->priority);
            continue;
        }
        Box *halves[2];
        box_bisect(search->boxes, box, halves);
        visit_box(search, halves[0]);
        visit_box(search, halves[1]);
    }
    return true;
}

// Returns whether variable `index` has finite bounds, and the log of `kernel` is smooth up to them
// on the line through `point`. It then needs no logit coordinate, whose tails take many boxes.
static bool is_smooth_at_bounds(Expr kernel, const Variable *variables, int index,
                                const double *point) {
    Interval line[] = {interval_from_point(point[0]), interval_from_point(point[1])};
    line[index] = range_to_interval(variables[index].range);
    if (variables[index].range.is_integer ||
        !isfinite(interval_get_width(line[index]) + point[!index]))
        return false;
    ExprList symbols =
        exprs_copy_and_add(exprs_create_single(variables[0].symbol), variables[1].symbol);
    IntervalProgram *program = interval_program_compile_log(kernel, symbols, 2);
    Enclosure bounds =
        program ? compute_enclosure(program, line, 1) : (Enclosure){.flags = MAY_JUMP};
    return !bounds.flags && isfinite(interval_get_width(bounds.gradient[index]));
}

// Returns the search of `kernel` times `weight` over two `variables`, with no `boxes` if
// box_search_create rejects it.
static CoverSearch create_search(Expr kernel, Expr weight, const Variable *variables) {
    ExprList factors = ex_get_factors(kernel), rough = {0};
    for (int k = 0; k < factors.count; k++)
        if (has_loose_enclosure(factors.items[k]))
            exprs_add(&rough, factors.items[k]);
    Expr smooth = ex_mul_list(exprs_subtract(factors, rough));
    BoxSearch *factor =
        rough.count ? box_search_create(ex_mul_list(rough), 2, variables, SEARCH_VALUE) : NULL;
    if (rough.count && !factor)
        return (CoverSearch){0};
    CoverSearch search = {box_search_create(ex_mul(smooth, weight), 2, variables, SEARCH_MASS),
                          factor ? factor->program : NULL,
                          .tangents = tangent_bound_create(smooth, variables)};
    if (ex_is_call(weight, FN_IF)) {
        search.unrestricted = box_search_create(smooth, 2, variables, SEARCH_MASS);
        search.boundary = search.unrestricted ? boundary_create(weight->args[0], variables) : NULL;
    }
    return search;
}

const MassCover *cover_create(Expr kernel, Expr weight, const Variable *variables, KnownMode mode) {
    // A variable is its own coordinate if it is given no bounds; the first box then imposes them.
    Variable searched[] = {variables[0], variables[1]};
    bool is_linear[2];
    for (int k = 0; k < 2; k++) {
        is_linear[k] = is_smooth_at_bounds(kernel, variables, k, mode.point);
        searched[k].range = is_linear[k] ? make_real_range() : searched[k].range;
    }
    CoverSearch search = create_search(kernel, weight, searched);
    if (!search.boxes)
        return NULL;
    search.log_mass = mode.log_mass;
    MassCover *cover = search.cover = NEW(MassCover);
    *cover = (MassCover){
        .min_log_mass = -INFINITY, .max_log_mass = -INFINITY, .max_log_value = -INFINITY};
    for (int k = 0; k < 2; k++)
        mode.point[k] = axis_to_w(&search.boxes->axes[k], mode.point[k]);
    Box *root = box_search_restart(search.boxes, mode.point, FULL_SEARCH_FACTOR);
    if (search.boundary)
        box_search_restart(search.unrestricted, mode.point, FULL_SEARCH_FACTOR);
    for (int k = 0; k < 2; k++) {
        search.linear_ranges[k] = is_linear[k] ? range_to_interval(variables[k].range) : WHOLE_LINE;
        root->sides[k] = is_linear[k] ? search.linear_ranges[k] : root->sides[k];
    }
    visit_box(&search, root);
    cover->is_complete = collect_cells(&search);
    if (cover->is_complete)
        mark_peaks(search.boxes, cover);
    return cover;
}

Points cover_get_peaks(const MassCover *cover, int index, double lo, double hi) {
    Points peaks = {0};
    for (int k = 0; k < cover->count; k++)
        if (cover->cells[k].is_peak)
            points_add(&peaks, cover->cells[k].point[index]);
    return points_restrict(peaks, lo, hi);
}

bool cover_sample_line(const MassCover *cover, int index, double x, Points *points) {
    bool is_in_bulk = false;
    for (const CoverCell *cell = cover->cells; cell < cover->cells + cover->count; cell++) {
        if (!interval_contains(cell->sides[index], x))
            continue;
        is_in_bulk |= cell->log_value > cover->max_log_value - MAX_BULK_DEPTH;
        points_add(points, cell->point[!index]);
        if (cell->variation > MAX_VARIATION) {
            points_add(points, cell->sides[!index].lo);
            points_add(points, cell->sides[!index].hi);
        }
    }
    return is_in_bulk;
}
