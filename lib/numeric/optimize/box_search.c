#include "numeric/optimize/box_search.h"

#include "algebra/collect.h"
#include "eval/rearrange.h"
#include "expr/lists.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/quadratic_bound.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <string.h>

enum { MAX_EXACT_ROWS = 64 }; // interval programs bound larger samples in blocks
// The work of a search: about a second, and up to MAX_WORK_FACTOR times that for a large sample.
static const double BASE_WORK = 4e7, BASE_ROW_COUNT = 100, MAX_WORK_FACTOR = 8;
// Relative widths: of the narrowest side that is bisected, and of the gap left at a nonzero bound.
static const double MIN_SIDE_WIDTH = 1e-11, BOUND_GAP = 1e-13;
// A side that spans more than this in log scale is bisected first; no Taylor form is tight on it.
static const double MAX_LOG_SPAN = 3;
// With a smaller gap between its bounds, a box is about to be resolved by its Taylor form.
static const double MIN_DECISIVE_GAP = 100;
// No cover accepts a box that exceeds both of these.
static const double UNRESOLVED_CONVEXITY = 10, UNRESOLVED_VARIATION = 50;
static const double BISECTION_GAIN =
    4; // the usual ratio of the convexity of a box to that of its halves
static const double PLAIN_SPEEDUP = 20; // of a plain operation over an interval one
static const double BOX_OVERHEAD = 100; // the cost of handling a box, in interval operations
// A pass over the rows counts as at most this, so that the largest samples still get enough passes.
static const double MAX_PASS_WORK = 2e5;
static const double MAX_CHEAP_WORK = 2000; // about that of bounding one box over blocks of rows

double axis_to_x(const BoxAxis *axis, double w) {
    Interval range = axis->range;
    if (!axis->is_transformed)
        return w;
    if (isinf(range.lo) || isinf(range.hi))
        return isinf(range.hi) ? range.lo + exp(w) : range.hi - exp(-w);
    double distance = interval_get_width(range) / (1 + exp(fabs(w)));
    return w < 0 ? range.lo + distance : range.hi - distance;
}

double axis_to_w(const BoxAxis *axis, double x) {
    Interval range = axis->range;
    if (!axis->is_transformed)
        return x;
    return (isinf(range.lo) ? 0 : log(x - range.lo)) - (isinf(range.hi) ? 0 : log(range.hi - x));
}

// Returns the variable of `axis` as a function of `w`, and multiplies `jacobian` by its derivative.
static Expr build_axis_map(const BoxAxis *axis, Range range, Expr w, Expr *jacobian) {
    if (!axis->is_transformed)
        return w;
    if (isinf(axis->range.lo) || isinf(axis->range.hi)) {
        // The hold marks the exponential as safe from overflow.
        Expr distance = ex_hold(ex_exp(isinf(axis->range.hi) ? w : ex_neg(w)));
        *jacobian = ex_mul(*jacobian, distance);
        return isinf(axis->range.hi) ? ex_add(range.lo, distance) : ex_sub(range.hi, distance);
    }
    Expr distance = ex_mul(ex_sub(range.hi, range.lo), ex_call1(FN_EXPIT, w));
    // A probability is not held, so that the log of its complement stays accurate.
    distance = ex_is_zero(range.lo) && !ex_is_one(range.hi) ? ex_hold(distance) : distance;
    *jacobian = ex_mul(*jacobian, ex_mul(distance, ex_call1(FN_EXPIT, ex_neg(w))));
    return ex_is_zero(range.lo) ? distance : ex_hold(ex_add(range.lo, distance));
}

typedef struct {
    Variable variable; // has two finite bounds
    Expr coordinate;
} LogitAxis;

// Rewrites a sum that is linear in the variable as a weighted mean of its values at the bounds, if
// terms then cancel: f − p·f + p·g becomes (1 − p)·f + p·g, whose enclosures are positive.
static Expr interpolate_between_bounds(Expr e, void *context) {
    const LogitAxis *axis = context;
    Variable x = axis->variable;
    ExprList linear_terms = {0};
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++) {
        int degree = bound_degree(e->args[k], x.symbol);
        if (degree == 0 || degree == 1)
            exprs_add(&linear_terms, e->args[k]);
    }
    Expr linear = ex_add_list(linear_terms), terms[] = {e, NULL, NULL, NULL};
    if (!ex_contains(linear, x.symbol))
        return e;
    int term_count = 0;
    for (int side = 0; side < 2; side++) {
        Expr value = ex_substitute(linear, x.symbol, side ? x.range.hi : x.range.lo);
        term_count += ex_is_zero(value) ? 0 : ex_get_terms(value).count;
        terms[1 + side] =
            ex_mul(value, ex_call1(FN_EXPIT, side ? axis->coordinate : ex_neg(axis->coordinate)));
    }
    terms[3] = ex_neg(linear);
    return term_count < linear_terms.count ? ex_add_all(LENGTH(terms), terms) : e;
}

// Returns false if the structure of `e` shows that it has no zero as the symbols vary.
static bool may_vanish(Expr e) {
    if (!(e->flags & CONTAINS_SYMBOL) || ex_is_exp(e) ||
        ex_has_trait(e, TRAIT_GAMMA_PRODUCT | TRAIT_TAIL_AREA | TRAIT_SYMMETRIC_CDF) ||
        ex_is_call(e, FN_EXPIT))
        return false;
    if (e->kind == EX_POW || ex_is_call(e, FN_HOLD))
        return may_vanish(e->args[0]);
    bool has_zero = e->kind != EX_MUL && e->kind != EX_ADD && !ex_is_call(e, FN_IF);
    for (int k = ex_is_call(e, FN_IF); !has_zero && k < e->count; k++)
        has_zero = may_vanish(e->args[k]) || (e->kind == EX_ADD && ex_has_minus_sign(e->args[k]));
    return has_zero;
}

// The log of a sum is computed from the logs of its terms, unless they are held. A term's zero
// would then be a pole, at which the derivatives have no bounds.
static Expr hold_vanishing_terms(Expr e) {
    ExprList terms = {0};
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++)
        exprs_add(&terms,
                  may_vanish(e->args[k]) && (ex_contains_node(e->args[k], ex_is_exp) ||
                                             ex_contains_trait(e->args[k], TRAIT_EXPONENTIAL))
                      ? ex_hold(e->args[k])
                      : e->args[k]);
    return terms.count ? ex_add_list(terms) : e;
}

static Expr prepare_log_argument(Expr e) {
    if (ex_is_call(e, FN_LOG))
        return ex_log(hold_vanishing_terms(e->args[0]));
    return e->kind == EX_POW && !ex_is_exp(e) ? ex_pow(hold_vanishing_terms(e->args[0]), e->args[1])
                                              : e;
}

// Returns whether `e` is an integral, or a tail area with a shape, that depends on the `symbols`.
static bool lacks_derivative_bounds(Expr e, void *symbols) {
    for (int k = !ex_is_binder(e); (ex_is_binder(e) || ex_is_tail_area(e)) && k < e->count; k++)
        if (ex_contains_any(e->args[k], *(ExprList *)symbols))
            return true;
    return false;
}

BoxSearch *box_search_create(Expr kernel, int count, const Variable *variables, SearchGoal goal) {
    ExprList symbols = {0}, maps = {0};
    for (int k = 0; k < count; k++)
        exprs_add(&symbols, variables[k].symbol);
    if (count > MAX_SEARCH_VARIABLES ||
        ex_find_all(kernel, lacks_derivative_bounds, &symbols).count)
        return NULL;
    BoxSearch *search = NEW(BoxSearch);
    *search = (BoxSearch){count, .goal = goal, .coordinates = exprs_create_dummies(count, "w")};
    kernel = symmetrize_logistic_factor(merge_row_sums(stabilize_kernel(kernel, symbols)));
    Expr jacobian = ex_int(1);
    for (int k = 0; k < count; k++) {
        Range range = variables[k].range;
        BoxAxis *axis = &search->axes[k];
        axis->range = range_to_interval(range);
        axis->is_integer = range.is_integer;
        axis->is_transformed =
            !range.is_integer && (isfinite(axis->range.lo) || isfinite(axis->range.hi));
        exprs_add(&maps, build_axis_map(axis, range, search->coordinates.items[k], &jacobian));
        if (axis->is_transformed && isfinite(interval_get_width(axis->range)))
            kernel = ex_rewrite(kernel, interpolate_between_bounds,
                                &(LogitAxis){variables[k], search->coordinates.items[k]});
        range.lo = ex_is_closed(range.lo) ? ex_minus_inf() : range.lo;
        range.hi = ex_is_closed(range.hi) ? ex_inf() : range.hi;
        kernel = ex_mul(kernel,
                        ex_if(range_to_condition(range, symbols.items[k]), ex_int(1), ex_int(0)));
    }
    kernel = ex_rewrite_nodes(ex_substitute_list(kernel, symbols, maps), prepare_log_argument);
    search->kernel = goal == SEARCH_MASS ? ex_mul(kernel, jacobian) : kernel;
    search->program = interval_program_compile_log(search->kernel, search->coordinates, count);
    if (get_max_row_count(kernel) > MAX_EXACT_ROWS)
        search->exact = program_compile_log(search->kernel, count, search->coordinates.items);
    return search->program ? search : NULL;
}

static Interval choose_domain(const BoxAxis *axis, double factor) {
    Interval range = axis->range;
    if (!axis->is_transformed) {
        double origin = fmin(fmax(0, range.lo), range.hi);
        double radius = ceil(factor * (1 + fabs(axis->centre - origin)));
        radius = axis->is_integer ? fmin(radius, 1 / DBL_EPSILON) : radius;
        return interval_intersect(range, (Interval){origin - radius, origin + radius});
    }
    Interval domain = {fmin(axis->centre, 0) - log(factor), fmax(axis->centre, 0) + log(factor)};
    if (isfinite(range.lo))
        domain.lo = fmax(domain.lo, axis_to_w(axis, range.lo + BOUND_GAP * fabs(range.lo)));
    if (isfinite(range.hi))
        domain.hi = fmin(domain.hi, axis_to_w(axis, range.hi - BOUND_GAP * fabs(range.hi)));
    return domain;
}

Box *box_create(const BoxSearch *search, const Interval *sides) {
    Box *box = NEW(Box);
    box->sides = heap_alloc_bytes((size_t)search->count * sizeof *sides);
    for (int k = 0; k < search->count; k++)
        box->sides[k] = sides[k];
    return box;
}

static double get_work(const BoxSearch *search) {
    return interval_program_get_work(search->program) + search->exact_work +
           BOX_OVERHEAD * (double)search->box_count;
}

Box *box_search_restart(BoxSearch *search, const double *centre, double factor) {
    Interval sides[MAX_SEARCH_VARIABLES];
    for (int k = 0; k < search->count; k++) {
        BoxAxis *axis = &search->axes[k];
        axis->centre = isfinite(centre[k]) ? centre[k] : 0;
        sides[k] = axis->domain = choose_domain(axis, factor);
    }
    double row_count = (double)get_max_row_count(search->kernel);
    search->max_work = BASE_WORK * fmin(sqrt(1 + row_count / BASE_ROW_COUNT), MAX_WORK_FACTOR);
    search->initial_work = get_work(search);
    search->queue = (PriorityQueue){0};
    return box_create(search, sides);
}

static double get_midpoint(Interval a) {
    return a.lo / 2 + a.hi / 2;
}

// Returns `side` on the log scale of its axis.
static Interval convert_to_log_scale(const BoxAxis *axis, Interval side) {
    return axis->is_transformed
               ? side
               : (Interval){asinh(side.lo - axis->centre), asinh(side.hi - axis->centre)};
}

bool box_spans_magnitudes(const BoxSearch *search, const Box *box) {
    for (int k = 0; k < search->count; k++)
        if (interval_get_width(convert_to_log_scale(&search->axes[k], box->sides[k])) >
            MAX_LOG_SPAN)
            return true;
    return false;
}

// Returns the axis along which the kernel may vary most, unless one spans many magnitudes.
static int choose_split_axis(const BoxSearch *search, const Box *box, const Interval *gradient) {
    int best = -1, best_rank = -1;
    double best_score = 0;
    bool has_overflow = false;
    for (int k = 0; k < search->count; k++)
        has_overflow |= !box->may_jump && isinf(interval_get_magnitude(gradient[k]));
    for (int k = 0; k < search->count; k++) {
        double width = interval_get_width(box->sides[k]);
        double variation = width * interval_get_magnitude(gradient[k]);
        double span = interval_get_width(convert_to_log_scale(&search->axes[k], box->sides[k]));
        bool is_coarse = (span > MAX_LOG_SPAN || has_overflow) && !(variation < 1);
        int rank = is_coarse ? 2 : !isfinite(variation);
        double score = rank ? span : variation;
        if (width > 0 && (rank > best_rank || (rank == best_rank && score > best_score))) {
            best = k;
            best_rank = rank;
            best_score = score;
        }
    }
    return best;
}

void box_bisect(const BoxSearch *search, const Box *box, Box **halves) {
    int k = box->split_axis;
    const BoxAxis *axis = &search->axes[k];
    Interval side = box->sides[k], logs = convert_to_log_scale(axis, side);
    // The offset keeps round numbers, at which kinks and jumps lie, off the faces of boxes.
    const double offset = 1.0 / 1021;
    double middle = get_midpoint(side);
    if (!axis->is_transformed && interval_get_width(logs) > 1)
        middle = axis->centre + sinh(get_midpoint(logs) + offset);
    Interval gap = {middle, middle};
    if (axis->is_integer) {
        gap.lo = fmin(fmax(floor(middle), side.lo), side.hi - 1);
        gap.hi = gap.lo + 1;
    } else if (interval_get_width(side) <
               MIN_SIDE_WIDTH * (interval_get_magnitude(side) + MIN_SIDE_WIDTH)) {
        gap = side;
    }
    halves[0] = box_create(search, box->sides);
    halves[1] = box_create(search, box->sides);
    halves[0]->parent_gradient = halves[1]->parent_gradient =
        gap.lo == gap.hi ? box->gradient : NULL;
    halves[0]->sides[k].hi = gap.lo;
    halves[1]->sides[k].lo = gap.hi;
}

bool box_is_concave(BoxSearch *search, const Box *box) {
    QuadraticBound bound = {.count = search->count};
    double radii[MAX_SEARCH_VARIABLES] = {0}, offset[MAX_SEARCH_VARIABLES] = {0};
    for (int k = 0; k < bound.count; k++)
        radii[k] = interval_get_width(box->sides[k]) / 2;
    Enclosure whole = compute_enclosure(search->program, box->sides, 2);
    return !whole.flags && isfinite(quadratic_set_curvature(&bound, whole.hessian, radii)) &&
           quadratic_solve_shifted(&bound, 0, offset);
}

// Returns a bound on the rise of the log kernel from `point`, the centre of `box`, by the first-
// and second-order Taylor forms, and moves `point` to the maximum of the second. Stores in
// `uncertainty` the part of it that is due to the width of `slopes`, the gradient at the centre.
static double compute_taylor_rise(BoxSearch *search, Box *box, Enclosure whole,
                                  const Interval *slopes, double *point, double *uncertainty) {
    enum { MAX_SHIFT_REDUCTIONS = 6 };
    QuadraticBound bound = {0};
    bound.count = search->count;
    double radii[MAX_SEARCH_VARIABLES] = {0}, offset[MAX_SEARCH_VARIABLES] = {0}, slack = 0,
           second_order = 0;
    box->variation = 0;
    for (int k = 0; k < bound.count; k++) {
        radii[k] = interval_get_width(box->sides[k]) / 2;
        box->variation +=
            radii[k] > 0 ? 2 * radii[k] * interval_get_magnitude(whole.gradient[k]) : 0;
        for (int j = 0; j <= k; j++)
            if (radii[j] * radii[k] > 0)
                second_order += (j < k ? 4 : 2) * radii[j] * radii[k] *
                                interval_get_magnitude(whole.hessian[get_hessian_index(j, k)]);
    }
    double shift = whole.flags ? NAN : quadratic_set_curvature(&bound, whole.hessian, radii);

    for (int k = 0; k < bound.count; k++) {
        bound.slope[k] = radii[k] > 0 ? radii[k] * get_midpoint(slopes[k]) : 0;
        slack += radii[k] > 0 ? radii[k] * interval_get_width(slopes[k]) / 2 : 0;
        second_order += 2 * fabs(bound.slope[k]);
    }
    box->variation = fmin(box->variation, second_order + 2 * slack);
    double rise = box->variation / 2;
    shift = isfinite(shift + slack) && quadratic_solve_shifted(&bound, 0, offset) ? 0 : shift;
    if (shift == 0 || (isfinite(shift + slack) && quadratic_solve_shifted(&bound, shift, offset))) {
        for (int k = 0; shift > 0 && k < MAX_SHIFT_REDUCTIONS &&
                        quadratic_solve_shifted(&bound, shift / 4, offset);
             k++)
            shift /= 4;
        box->convexity = shift * bound.count / 2;
        rise = fmin(rise, slack + quadratic_maximize(&bound, shift, offset));
        for (int k = 0; k < bound.count; k++)
            point[k] += radii[k] * offset[k];
    }
    *uncertainty = slack;
    return rise;
}

// Returns bounds on the log kernel at `point`. For a large sample they come from plain arithmetic
// over all rows if `is_exact`, and otherwise from intervals over blocks.
static Interval enclose_point(BoxSearch *search, const double *point, bool is_exact) {
    const double accuracy = 1e-9; // relative; well below the tolerance of any search
    if (search->exact && is_exact) {
        LogValue value = program_run_signed_log(search->exact, point, 0, accuracy);
        search->exact_work += fmin(program_get_cost(search->exact) / PLAIN_SPEEDUP, MAX_PASS_WORK);
        if (isfinite(value.log + value.error))
            return (Interval){value.log - value.error, value.log + value.error};
    }
    Interval sides[MAX_SEARCH_VARIABLES];
    for (int k = 0; k < search->count; k++)
        sides[k] = interval_from_point(point[k]);
    return compute_enclosure(search->program, sides, 0).value;
}

// Applies the Taylor bounds about `point`, and returns the width that the blocks of rows add to
// them. A large sample is summed exactly at the centre only if its blocks cause most of the gap
// between the bounds.
static double bound_about_centre(BoxSearch *search, Box *box, Enclosure whole, Enclosure centre,
                                 double threshold, double *point) {
    double middle[MAX_SEARCH_VARIABLES];
    memcpy(middle, point, (size_t)search->count * sizeof *point);
    double slack = 0,
           rise = compute_taylor_rise(search, box, whole, centre.gradient, point, &slack);
    box->upper = fmin(box->upper, centre.value.hi + rise);
    bool is_cheap =
        search->exact && program_get_cost(search->exact) / PLAIN_SPEEDUP < MAX_CHEAP_WORK;
    box->is_coarse = search->exact && !is_cheap && rise > interval_get_width(centre.value);
    if (search->exact && box->upper > threshold && !box->is_coarse) {
        centre.value = enclose_point(search, middle, true);
        box->upper = fmin(box->upper, centre.value.hi + rise);
    }
    return slack + (search->exact && box->is_coarse ? 0 : interval_get_width(centre.value));
}

// Makes `point`, where the log kernel is at least `value`, the point of `box` if it is the best so
// far.
static void record_sample(const BoxSearch *search, Box *box, const double *point, double value) {
    if (box->point && !(value > box->value))
        return;
    box->value = isnan(value) ? -INFINITY : value;
    box->point = box->point ? box->point : NEW_DOUBLES(search->count);
    for (int k = 0; k < search->count; k++)
        box->point[k] = point[k];
}

// Records `point`, rounded along integer axes, as a sample of `box`.
static void sample_point(BoxSearch *search, Box *box, double *point) {
    for (int k = 0; k < search->count; k++)
        point[k] = search->axes[k].is_integer ? round(point[k]) : point[k];
    record_sample(search, box, point, enclose_point(search, point, !box->is_coarse).lo);
}

// Returns whether a search for mass will bisect `box` whatever its sample, so that the value at its
// centre, which is known, will do.
static bool is_far_from_resolved(const BoxSearch *search, const Box *box) {
    bool has_integer = false;
    for (int k = 0; k < search->count; k++)
        has_integer |= search->axes[k].is_integer;
    return search->goal == SEARCH_MASS && !search->exact && !has_integer && !box->may_jump &&
           !box->is_monotone && box->convexity > UNRESOLVED_CONVEXITY &&
           box->variation > UNRESOLVED_VARIATION;
}

// A boundary of the support that crosses a box usually leaves a corner on each side.
static void sample_corners(BoxSearch *search, Box *box) {
    double point[2] = {0};
    for (unsigned corner = 0; search->count <= 2 && corner < 1U << search->count; corner++) {
        for (int k = 0; k < search->count; k++)
            point[k] = corner & 1U << k ? box->sides[k].hi : box->sides[k].lo;
        sample_point(search, box, point);
    }
}

// Returns whether the maximum over `box` is on a face that it shares with another box. Shrinks
// `box` to any other face on which the maximum must lie, and then sets `is_shrunk`.
static bool apply_monotonicity(const BoxSearch *search, Box *box, Enclosure whole,
                               bool *is_shrunk) {
    for (int k = 0; k < search->count; k++) {
        Interval *side = &box->sides[k], domain = search->axes[k].domain;
        if (side->lo == side->hi || !(whole.gradient[k].lo > 0 || whole.gradient[k].hi < 0))
            continue;
        double face = whole.gradient[k].lo > 0 ? side->hi : side->lo;
        if (!whole.flags && !search->axes[k].is_integer && domain.lo < face && face < domain.hi)
            return true;
        *side = (Interval){face, face};
        *is_shrunk = true;
    }
    return false;
}

// Changes the split axis of a two-dimensional `box` if only the width of the other axis keeps its
// upper bound above `threshold`. Each half would otherwise repeat the same failure.
static void prefer_decisive_axis(BoxSearch *search, Box *box, double threshold) {
    int axis = box->split_axis;
    if (search->count != 2 || axis < 0 || box->may_jump || !(box->value < threshold) ||
        !(box->upper - box->value > MIN_DECISIVE_GAP))
        return;
    Interval lines[2][2] = {{interval_from_point(box->point[0]), box->sides[1]},
                            {box->sides[0], interval_from_point(box->point[1])}};
    Enclosure centre;
    if (compute_enclosure(search->program, lines[!axis], 0).value.hi <= threshold &&
        enclose_about_centre(search->program, lines[axis], &centre).value.hi > threshold)
        box->split_axis = !axis;
}

bool box_compute_bounds(BoxSearch *search, Box *box, double threshold) {
    search->box_count++;
    double direct_upper = box->upper = compute_enclosure(search->program, box->sides, 0).value.hi;
    if (!(box->upper > threshold))
        return false;
    box->variation = box->convexity = INFINITY;
    if (box->parent_gradient) {
        box->value = -INFINITY;
        box->split_axis = choose_split_axis(search, box, box->parent_gradient);
        return true;
    }
    Enclosure centre, whole = enclose_about_centre(search->program, box->sides, &centre);
    box->upper = fmin(box->upper, whole.value.hi);
    bool is_continuous = !(whole.flags & ~(unsigned)MAY_KINK), is_shrunk = false;
    if (is_continuous && search->goal == SEARCH_VALUE &&
        apply_monotonicity(search, box, whole, &is_shrunk))
        return false;
    if (is_shrunk)
        return box_compute_bounds(search, box, threshold);
    box->is_monotone = is_continuous;
    box->may_jump = !is_continuous;
    box->split_axis = choose_split_axis(search, box, whole.gradient);
    double point[MAX_SEARCH_VARIABLES] = {0};
    for (int k = 0; k < search->count; k++) {
        point[k] = get_midpoint(box->sides[k]);
        box->is_monotone &= !interval_contains(whole.gradient[k], 0);
    }
    box->is_coarse = false;
    double middle[MAX_SEARCH_VARIABLES];
    memcpy(middle, point, (size_t)search->count * sizeof *point);
    double point_width =
        is_continuous ? bound_about_centre(search, box, whole, centre, threshold, point) : INFINITY;
    if (!(box->upper > threshold))
        return false;
    if (is_far_from_resolved(search, box))
        record_sample(search, box, middle, centre.value.lo);
    else
        sample_point(search, box, point);
    if (box->may_jump)
        sample_corners(search, box);
    // Bisection does not reduce the part of the gap that comes from blocks of rows.
    if (!(4 * point_width < box->upper - box->value) &&
        (box->convexity > 0 || box->upper - box->value < 1) &&
        interval_program_refine(search->program, box->sides, is_continuous))
        return box_compute_bounds(search, box, threshold);
    bool is_taylor_useless =
        box->upper == direct_upper &&
        box->convexity >
            BISECTION_GAIN * (UNRESOLVED_CONVEXITY + fmax(threshold - box->value, 0) / 2);
    // No program has run since `whole` was computed, because the centre was the sample.
    if (is_taylor_useless && is_far_from_resolved(search, box))
        box->gradient = heap_copy(whole.gradient, (size_t)search->count * sizeof(Interval),
                                  (size_t)search->count * sizeof(Interval));
    prefer_decisive_axis(search, box, threshold);
    return true;
}

void box_refine_sample(BoxSearch *search, Box *box) {
    if (box->is_coarse)
        box->value = fmax(box->value, enclose_point(search, box->point, true).lo);
    box->is_coarse = false;
}

bool box_search_has_budget(BoxSearch *search) {
    double work = get_work(search), fraction = (work - search->initial_work) / search->max_work;
    if (search->goal == SEARCH_MASS)
        budget_record_work(work - search->recorded_work);
    search->recorded_work = work;
    return fraction < 1 && budget_consume(0) && budget_poll_interrupt("Searching", fraction);
}
