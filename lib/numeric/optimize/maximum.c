// Finds a local maximum and proves that it is global: by concavity, by splitting the variables into
// independent groups, or by branch and bound.
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "numeric/optimize/bounded_factors.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/local_maximum.h"

#include "runtime/heap.h"

enum { MAX_ASCENT_ITERATIONS = 25, MAX_NEWTON_ROWS = 500 };
// Log values closer than this are equal: absolute, and relative for the rounding of a long sum.
static const double VALUE_TOLERANCE = 1e-7, RELATIVE_TOLERANCE = 1e-12;
// A supremum at infinity is approached along a long ridge, so it is certified more coarsely.
static const double LIMIT_TOLERANCE = 1e-3;
static const double MIN_RESTART_GAIN = 0.1; // a smaller gain is refined only when the search ends
// With three or more variables, ridges that run to infinity can need millions of boxes. The proof
// then covers this factor about the maximum, and the rest gets this fraction of a search's work.
static const double NARROW_SEARCH_FACTOR = 20, WIDE_WORK_FRACTION = 0.25;

typedef struct {
    Expr log_function;
    int count;
    const Variable *variables;
    bool has_integer;
    Optimizer *optimizer;
    BoxSearch *relaxed; // with every variable continuous; NULL if there are no enclosures
    LocalMaximum best;
} GlobalProblem;

static bool has_infinite_limit(const GlobalProblem *problem, Maximum maximum) {
    for (int k = 0; maximum.kind == MAXIMUM_AT_BOUNDARY && k < problem->count; k++)
        if (isinf(maximum.point[k]))
            return true;
    return false;
}

static double get_tolerance(double value) {
    return VALUE_TOLERANCE + (isfinite(value) ? RELATIVE_TOLERANCE * fabs(value) : 0);
}

static bool is_conclusive(const GlobalProblem *problem, LocalMaximum newton) {
    return newton.maximum.kind == MAXIMUM_AT_BOUNDARY ||
           (newton.maximum.kind == MAXIMUM_INTERIOR && !problem->has_integer);
}

// Refines by Newton's method the variables of `ascent` that are continuous and not at a bound.
static LocalMaximum refine_free_variables(const GlobalProblem *problem, LocalMaximum ascent) {
    Variable free_variables[MAX_SEARCH_VARIABLES];
    int indices[MAX_SEARCH_VARIABLES], count = 0;
    double start[MAX_SEARCH_VARIABLES];
    Expr function = problem->log_function;
    for (int k = 0; k < problem->count; k++) {
        Variable x = problem->variables[k];
        if (!ex_is_closed(x.range.lo) || !ex_is_closed(x.range.hi))
            return ascent;
        if (x.range.is_integer || ascent.maximum.point[k] != ascent.x[k]) {
            function = ex_substitute(function, x.symbol, ex_real(ascent.x[k]));
            continue;
        }
        free_variables[count] = x;
        start[count] = ascent.x[k];
        indices[count++] = k;
    }
    BoxSearch *search =
        0 < count && count < problem->count
            ? box_search_create(ex_exp(function), count, free_variables, SEARCH_VALUE)
            : NULL;
    LocalMaximum newton = search ? run_newton_search(search, start) : (LocalMaximum){0};
    double *point = COPY_ARRAY(ascent.maximum.point, problem->count, 0);
    for (int j = 0; newton.is_stationary && j < count; j++)
        point[indices[j]] = newton.x[j];
    ascent.maximum.point = point;
    return ascent;
}

// Returns whether the function is strictly concave at `x`, refining blocks of rows only as needed.
// It is not on the way to a supremum at infinity, where the Hessian vanishes.
static bool is_strongly_concave(BoxSearch *search, const double *x) {
    const double radius = 1e-9; // relative; a box of zero width has no curvature
    Interval sides[MAX_SEARCH_VARIABLES];
    for (int k = 0; k < search->count; k++) {
        double w = axis_to_w(&search->axes[k], x[k]), margin = radius * (1 + fabs(w));
        sides[k] = (Interval){w - margin, w + margin};
    }
    const Box *box = box_create(search, sides);
    while (!box_is_concave(search, box))
        if (!interval_program_refine(search->program, sides, 2))
            return false;
    return true;
}

static LocalMaximum maximize_locally(const GlobalProblem *problem, const double *start) {
    // For a large sample, exact derivatives cost more than the ascent, and only check its result.
    bool is_large = get_max_row_count(problem->log_function) > MAX_NEWTON_ROWS;
    if (problem->relaxed && !is_large) {
        LocalMaximum newton = run_newton_search(problem->relaxed, start);
        if (is_conclusive(problem, newton))
            return newton;
        start = newton.is_stationary || !problem->has_integer ? newton.x : start;
    }
    LocalMaximum ascent = run_coordinate_ascent(problem->optimizer, start, MAX_ASCENT_ITERATIONS);
    if (!problem->relaxed || ascent.maximum.is_tied || has_infinite_limit(problem, ascent.maximum))
        return ascent;
    if (ascent.maximum.kind == MAXIMUM_AT_BOUNDARY)
        return refine_free_variables(problem, ascent);
    ascent.is_stationary = is_large && !problem->has_integer &&
                           ascent.maximum.kind == MAXIMUM_INTERIOR &&
                           is_strongly_concave(problem->relaxed, ascent.x);
    if (ascent.is_stationary)
        return ascent;
    LocalMaximum newton = run_newton_search(problem->relaxed, ascent.x);
    return is_conclusive(problem, newton) ? newton : refine_free_variables(problem, ascent);
}

static double *convert_point(const BoxSearch *search, const double *point,
                             double (*convert)(const BoxAxis *, double)) {
    double *converted = NEW_DOUBLES(search->count);
    for (int k = 0; k < search->count; k++)
        converted[k] = convert(&search->axes[k], point[k]);
    return converted;
}

typedef struct {
    GlobalProblem *problem;
    BoxSearch *search;
    const double *best_point; // the coordinates of `problem->best`
    const Box *record;        // has a higher sample than `problem->best`; NULL if there is none
    double max_value;
    int other_maximum_count;
    const Box **other_maxima; // boxes whose sample was as high as `max_value` when it was taken
} BranchAndBound;

// Replaces the best local maximum by the one above the sample of `state->record`.
static void refine_record(BranchAndBound *state) {
    LocalMaximum *best = &state->problem->best;
    *best = maximize_locally(state->problem,
                             convert_point(state->search, state->record->point, axis_to_x));
    state->best_point = convert_point(state->search, best->x, axis_to_w);
    state->max_value = fmax(state->max_value, best->maximum.value);
    state->record = NULL;
}

// Returns whether the function is concave on a box that contains `box` and the best stationary
// point, which is then the maximum over both.
static bool is_in_best_basin(const BranchAndBound *state, const Box *box) {
    if (box->convexity > 0 || !state->problem->best.is_stationary)
        return false;
    Box *hull = box_create(state->search, box->sides);
    for (int k = 0; k < state->search->count; k++)
        hull->sides[k] = interval_join(box->sides[k], interval_from_point(state->best_point[k]));
    return box_is_concave(state->search, hull);
}

static void visit_box(BranchAndBound *state, Box *box) {
    double tolerance = get_tolerance(state->max_value);
    if (!box_compute_bounds(state->search, box, state->max_value - tolerance) ||
        is_in_best_basin(state, box))
        return;
    if (box->value > state->max_value - 10 * tolerance)
        APPEND(state->other_maxima, state->other_maximum_count, box);
    if (box->value > state->max_value + tolerance / 2) {
        state->max_value = box->value;
        state->record = box;
        if (!(box->value < state->problem->best.maximum.value + MIN_RESTART_GAIN))
            refine_record(state);
    }
    box->priority = box->upper;
    if (box->split_axis >= 0)
        priority_queue_push(&state->search->queue, box->priority, box);
}

// Returns whether a sample is as high as the best point and is not part of the same peak.
static bool has_tied_maximum(const BranchAndBound *state) {
    double tolerance = get_tolerance(state->max_value);
    Interval middle[MAX_SEARCH_VARIABLES];
    for (int j = 0; j < state->other_maximum_count; j++) {
        const Box *other = state->other_maxima[j];
        if (other->value < state->max_value - 10 * tolerance)
            continue;
        for (int k = 0; k < state->search->count; k++) {
            double w = (other->point[k] + state->best_point[k]) / 2;
            if (state->search->axes[k].is_integer && other->point[k] != state->best_point[k] &&
                other->value > state->max_value - tolerance / 1000)
                return true;
            middle[k] = interval_from_point(state->search->axes[k].is_integer ? round(w) : w);
        }
        if (compute_enclosure(state->search->program, middle, 0).value.hi <
            state->max_value - 20 * tolerance)
            return true;
    }
    return false;
}

// Improves `problem->best` until no box within `factor` of it can contain a higher value. Returns
// false if that takes more than `work_fraction` of a search's budget.
static bool run_branch_and_bound(GlobalProblem *problem, double factor, double work_fraction) {
    BoxSearch *search = box_search_create(ex_exp(problem->log_function), problem->count,
                                          problem->variables, SEARCH_VALUE);
    LocalMaximum *best = &problem->best;
    BranchAndBound state = {problem, search, convert_point(search, best->x, axis_to_w),
                            .max_value = fmax(best->maximum.value, -INFINITY)};
    // A point at a bound or on the way to infinity says nothing about the scale of the variables.
    const double *centre = best->maximum.kind == MAXIMUM_INTERIOR
                               ? best->x
                               : optimizer_choose_start(problem->optimizer);
    Box *root = box_search_restart(search, convert_point(search, centre, axis_to_w), factor);
    search->max_work *= work_fraction;
    visit_box(&state, root);
    bool has_budget = true;
    for (const Box *box; has_budget && (box = priority_queue_pop(&search->queue));) {
        bool is_limit = !state.record && has_infinite_limit(problem, best->maximum);
        if (box->upper <=
            state.max_value + (is_limit ? LIMIT_TOLERANCE : get_tolerance(box->upper)))
            break;
        has_budget = box_search_has_budget(search);
        Box *halves[2];
        box_bisect(search, box, halves);
        visit_box(&state, halves[0]);
        visit_box(&state, halves[1]);
    }
    if (state.record)
        refine_record(&state);
    best->maximum.is_tied |= has_tied_maximum(&state);
    return has_budget &&
           best->maximum.value >= state.max_value - 10 * get_tolerance(state.max_value);
}

static bool certify_maximum(GlobalProblem *problem) {
    enum { MIN_NARROW_COUNT = 3 };
    if (problem->count < MIN_NARROW_COUNT)
        return run_branch_and_bound(problem, FULL_SEARCH_FACTOR, 1);
    // A first search that ran along a ridge may have missed a maximum near its start.
    if (problem->best.maximum.kind != MAXIMUM_INTERIOR)
        run_branch_and_bound(problem, NARROW_SEARCH_FACTOR, WIDE_WORK_FRACTION);
    if (run_branch_and_bound(problem, FULL_SEARCH_FACTOR, WIDE_WORK_FRACTION))
        return true;
    bool is_narrow = problem->best.maximum.kind == MAXIMUM_INTERIOR;
    bool is_certified =
        run_branch_and_bound(problem, is_narrow ? NARROW_SEARCH_FACTOR : FULL_SEARCH_FACTOR, 2);
    problem->best.maximum.is_local = is_narrow;
    return is_certified;
}

// Returns a copy of `variables` in which bounds such as max(a, 4) are resolved by the other ranges.
static const Variable *refine_ranges(int count, const Variable *variables) {
    Variable *refined = COPY_ARRAY(variables, count, 0);
    const Assumptions *assumptions = NULL;
    for (int k = 0; k < count; k++) {
        refined[k].range.lo = refine_expr(refined[k].range.lo, assumptions);
        refined[k].range.hi = refine_expr(refined[k].range.hi, assumptions);
        assumptions = assumptions_set_range(assumptions, refined[k].symbol, refined[k].range);
    }
    return refined;
}

// Returns whether `e` is A(t) + B(t)·Q, where Q is a function of the `others` and B has one sign.
// The maximiser in the `others` is then the same for every `t`, as for the variance in a
// regression.
static bool is_separable(Expr e, Variable t, ExprList others) {
    ExprList terms = ex_get_terms(distribute_in_symbols(e, exprs_copy_and_add(others, t.symbol)));
    Expr common = NULL;
    for (int k = 0; k < terms.count; k++) {
        if (!ex_contains_any(terms.items[k], others))
            continue;
        Expr factor;
        ex_split_factors(terms.items[k], exprs_create_single(t.symbol), &factor);
        if (ex_contains_any(factor, others) || (common && factor != common))
            return false;
        common = factor;
    }
    return common &&
           infer_strict_sign(common, assumptions_set_range(NULL, t.symbol, range_to_open(t.range)));
}

static bool is_found(Maximum maximum) {
    return maximum.kind == MAXIMUM_INTERIOR || maximum.kind == MAXIMUM_AT_BOUNDARY;
}

// Maximises over the variables other than `index` at its current value, and then over that one.
static Maximum maximize_in_two_stages(const GlobalProblem *problem, int index, ExprList others) {
    int count = problem->count;
    Variable t = problem->variables[index], *rest = NEW_ARRAY(Variable, count);
    for (int k = 0; k < count - 1; k++)
        rest[k] = problem->variables[k + (k >= index)];
    const double *x = problem->best.maximum.kind == MAXIMUM_INTERIOR
                          ? problem->best.x
                          : optimizer_choose_start(problem->optimizer);
    Maximum first = find_global_maximum(
        ex_substitute(problem->log_function, t.symbol, ex_real(x[index])), count - 1, rest);
    double *point = COPY_ARRAY(x, count, 0);
    ExprList values = {0};
    for (int k = 0; first.point && k < count - 1; k++)
        exprs_add(&values, ex_real(point[k + (k >= index)] = first.point[k]));
    first.pole_axis += first.pole_axis >= index;
    first.point = point;
    if (!is_found(first) || has_infinite_limit(problem, first))
        return first;
    Maximum second =
        find_global_maximum(ex_substitute_list(problem->log_function, others, values), 1, &t);
    point[index] = second.point ? second.point[0] : NAN;
    return (Maximum){second.kind == MAXIMUM_INTERIOR ? first.kind : second.kind,
                     point,
                     second.value,
                     first.is_tied || second.is_tied,
                     first.is_local,
                     index};
}

// Returns the index of a variable for which is_separable holds, and stores the `others`; else −1.
static int find_separable_variable(const GlobalProblem *problem, ExprList *others) {
    ExprList symbols = {0};
    for (int k = 0; k < problem->count; k++) {
        Range range = problem->variables[k].range;
        if (!ex_is_closed(range.lo) || !ex_is_closed(range.hi))
            return -1;
        exprs_add(&symbols, problem->variables[k].symbol);
    }
    for (int k = 0; problem->count > 1 && k < problem->count; k++) {
        *others = exprs_subtract(symbols, (ExprList){1, &symbols.items[k]});
        if (is_separable(problem->log_function, problem->variables[k], *others))
            return k;
    }
    return -1;
}

// Returns the global maximum of a function whose derivatives have no interval bounds.
static Maximum maximize_without_derivatives(const GlobalProblem *problem) {
    Maximum maximum = problem->best.maximum;
    if (maximum.kind == MAXIMUM_NOT_FOUND)
        return maximum;
    if (problem->count == 1)
        return run_certified_scan(problem->optimizer, problem->variables[0].symbol, problem->best.x)
            .maximum;
    if (problem->log_function->flags & CONTAINS_INTEGRAL)
        maximum.kind = MAXIMUM_UNCERTIFIED;
    maximum.is_local = true;
    return maximum;
}

static Maximum find_proved_maximum(Expr log_function, int count, const Variable *variables) {
    GlobalProblem problem = {log_function, count, variables,
                             .optimizer = optimizer_create(log_function, count, variables)};
    if (!problem.optimizer)
        return (Maximum){0};
    Variable *relaxed = COPY_ARRAY(variables, count, 0);
    for (int k = 0; k < count; k++) {
        problem.has_integer |= relaxed[k].range.is_integer;
        relaxed[k].range.is_integer = false;
    }
    if (count > 1 || (log_function->flags & CONTAINS_INTEGRAL) || !has_sampled_factor(log_function))
        problem.relaxed = box_search_create(ex_exp(log_function), count, relaxed, SEARCH_VALUE);
    LocalMaximum *best = &problem.best;
    *best = maximize_locally(&problem, optimizer_choose_start(problem.optimizer));
    bool is_concave = is_concave_when_reparameterized(log_function, count, variables);
    if ((is_concave && best->is_stationary) ||
        optimizer_find_pole(problem.optimizer, !is_concave, best) ||
        (is_concave && is_found(best->maximum)))
        return best->maximum;
    if (!problem.relaxed)
        return maximize_without_derivatives(&problem);
    ExprList others;
    int index = find_separable_variable(&problem, &others);
    if (index >= 0)
        return maximize_in_two_stages(&problem, index, others);
    bool is_certified = certify_maximum(&problem);
    if (!optimizer_find_pole(problem.optimizer, false, best) && !is_certified &&
        best->maximum.kind != MAXIMUM_NOT_FOUND)
        best->maximum.kind = MAXIMUM_UNCERTIFIED;
    return best->maximum;
}

Maximum find_global_maximum(Expr log_function, int count, const Variable *variables) {
    variables = refine_ranges(count, variables);
    int k = 0;
    while (k < count && (ex_is_closed(variables[k].range.lo) || variables[k].range.is_integer ||
                         variables[k].range.hi != ex_inf()))
        k++;
    if (k == count)
        return find_proved_maximum(log_function, count, variables);
    // Measure a variable from a lower bound that depends on the others, so that boxes fit the
    // range.
    Variable x = variables[k], *shifted = COPY_ARRAY(variables, count, 0);
    Expr image = ex_add(x.range.lo, x.symbol);
    ExprList symbols = {0};
    for (int j = 0; j < count; j++) {
        shifted[j].range = j == k ? make_positive_range()
                                  : range_substitute(variables[j].range, 1, &x.symbol, &image);
        exprs_add(&symbols, variables[j].symbol);
    }
    Maximum maximum =
        find_global_maximum(ex_substitute(log_function, x.symbol, image), count, shifted);
    if (!maximum.point)
        return maximum;
    double *point = COPY_ARRAY(maximum.point, count, 0);
    point[k] += isinf(point[k]) ? 0 : ex_evaluate_at(x.range.lo, count, symbols.items, point);
    maximum.point = point;
    return maximum;
}
