// The random quantity is divided at its quantiles into cells of known probability. An enclosure of
// the loss on each cell bounds the risk over a whole interval of actions, which excludes all but
// the neighbourhoods of the lowest minima. Those are then refined with the exact risk.
#include "decision/certified_action.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "decision/decision.h"
#include "eval/enclosure.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "numeric/optimize/critical_points.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/quadrature/step_factor.h"
#include "query/numeric_marginal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <stdlib.h>

// The outer two of the central cells are divided TAIL_CELL_COUNT times by 4, down to 1e-9.
enum { CENTRAL_CELL_COUNT = 251, TAIL_CELL_COUNT = 11, MAX_SAMPLES = 600, MAX_INTERVALS = 20000 };
enum { MAX_CELLS = 600 };
// In units of the quantity's scale: the largest action, and the narrowest interval that is
// bisected.
static const double MAX_ACTION = 1e9, MIN_WIDTH = 1e-10;
static const double SNAP_DISTANCE = 1e-6; // in the same units; a minimum this near a jump is at it
static const double RISK_TOLERANCE = 1e-9, JUMP_TOLERANCE = 1e-4; // relative

typedef struct {
    Interval actions;
    double action, risk; // a sample, or the middle and a lower bound while it is pending
} ActionInterval;

typedef struct {
    const Distribution *dist;
    const Loss *loss;
    Expr quantity, formula; // the loss, in a dummy symbol for the random quantity
    IntervalProgram *program;
    int cell_count;
    Interval *cells;
    Points masses, levels; // of each cell, its probability and that below it
    NumericMarginal *marginal;
    bool is_discrete;
    double centre, scale;
    Interval domain;
    int pending_count, sample_count, sampled_interval_count;
    ActionInterval *pending, *samples;
    FunctionSample best;
} ActionSearch;

static bool is_free_of_action(Expr e, void *loss) {
    return !ex_contains(e, ((const Loss *)loss)->action) && !ex_is_condition(e) &&
           !ex_is_call(e, FN_LIST);
}

// Returns the one random quantity through which the loss depends on the variables, and sets
// `search->formula`. Returns NULL if there is none.
static Expr extract_quantity(ActionSearch *search) {
    const Loss *loss = search->loss;
    ExprList variables = dist_get_symbols(search->dist);
    ExprList candidates = ex_find_all(loss->formula, is_free_of_action, (void *)loss);
    exprs_add_missing(&candidates, loss->targets);
    Expr kink = loss_find_kink(loss, search->dist->assumptions);
    exprs_add(&candidates, kink ? kink : ex_int(0));
    for (int k = 0; k < candidates.count; k++) {
        Expr quantity = candidates.items[k];
        ExprList used = exprs_select_used(variables, quantity);
        if (!used.count)
            continue;
        search->formula = ex_substitute(loss->formula, quantity, search->quantity);
        if (!ex_contains_any(search->formula, variables))
            return quantity;
        // A sum is flattened into the terms around it, so solve for one of its variables.
        Expr slope, intercept;
        if (!match_linear(quantity, used.items[0], NULL, &slope, &intercept))
            continue;
        Expr inverse = ex_div(ex_sub(search->quantity, intercept), slope);
        search->formula =
            ex_rewrite_nodes(ex_substitute(loss->formula, used.items[0], inverse), ex_expand);
        if (ex_is_valid(search->formula) && !ex_contains_any(search->formula, variables))
            return quantity;
    }
    return NULL;
}

static bool create_cells(ActionSearch *search, NumericMarginal *marginal) {
    enum { LAST = CENTRAL_CELL_COUNT + 2 * TAIL_CELL_COUNT - 2 };
    double previous_x = NAN, previous_p = 0;
    for (int k = 0; k <= LAST && !has_error(); k++) {
        int rank = (k < LAST - k ? k : LAST - k) - TAIL_CELL_COUNT;
        double tail = (rank < 0 ? pow(4, rank) : rank + 1) / CENTRAL_CELL_COUNT;
        double p = k < LAST - k ? tail : 1 - tail, x = marginal_draw(marginal, p);
        if (!isfinite(x) && rank >= 0)
            return set_unable_error("Cannot compute the quantiles that bound the expected loss.");
        if (!isfinite(x))
            continue;
        Interval *last = search->cell_count ? &search->cells[search->cell_count - 1] : NULL;
        if (last && last->lo == x) {
            search->masses.items[search->cell_count - 1] += p - previous_p;
        } else if (!isnan(previous_x)) {
            APPEND(search->cells, search->cell_count,
                   (Interval){fmin(previous_x, x), fmax(previous_x, x)});
            points_add(&search->masses, p - previous_p);
            points_add(&search->levels, previous_p);
        }
        previous_x = x;
        previous_p = p;
    }
    search->centre = marginal_draw(marginal, 0.5);
    search->scale = marginal_draw(marginal, 0.9) - marginal_draw(marginal, 0.1);
    search->scale = search->scale > 0 ? search->scale : 1;
    return !has_error();
}

// Returns bounds on the risk over `actions`, with adjacent cells merged up to the width
// `resolution`. An action is excluded where its loss is undefined.
static Interval enclose_risk(const ActionSearch *search, Interval actions, double resolution) {
    Interval total = {0, 0};
    for (int k = 0; k < search->cell_count;) {
        Interval cell = search->cells[k];
        double mass = search->masses.items[k++];
        for (; k < search->cell_count &&
               interval_get_width(interval_join(cell, search->cells[k])) < resolution;
             k++) {
            cell = interval_join(cell, search->cells[k]);
            mass += search->masses.items[k];
        }
        Interval loss = compute_enclosure(search->program, (Interval[]){cell, actions}, 0).value;
        total.lo += mass * loss.lo;
        total.hi += mass * loss.hi;
    }
    return total;
}

// Returns the width of merged cells that adds little to the error of bounds over `actions`.
static double choose_resolution(Interval actions) {
    const double fraction = 0.25;
    return fraction * interval_get_width(actions);
}

static Expr convert_action(const ActionSearch *search, double action) {
    return search->loss->range.is_integer ? ex_shortest_decimal(round(action)) : ex_real(action);
}

static double evaluate_exact_risk(const ActionSearch *search, Expr action) {
    Expr risk = has_error() ? NULL : compute_expected_loss(search->dist, search->loss, action);
    error_recover_from(ERROR_UNDEFINED);
    return risk ? ex_evaluate(risk) : INFINITY;
}

// The minimiser's last Newton step may leave its bracket, and so the range of actions.
static double restrict_action(const ActionSearch *search, double action) {
    action = fmin(fmax(action, search->domain.lo), search->domain.hi);
    return search->loss->range.is_integer ? round(action) : action;
}

// Returns the risk of `action`, and records it if it is the lowest so far.
static double sample_risk(double action, void *context) {
    ActionSearch *search = context;
    action = restrict_action(search, action);
    double risk = evaluate_exact_risk(search, convert_action(search, action));
    if (risk < search->best.value)
        search->best = (FunctionSample){action, risk};
    return risk;
}

// Queues `actions`, to be bisected geometrically if they span many magnitudes.
static void add_pending(ActionSearch *search, Interval actions) {
    double lo = asinh((actions.lo - search->centre) / search->scale);
    double hi = asinh((actions.hi - search->centre) / search->scale);
    double middle = hi - lo > 1 ? search->centre + search->scale * sinh((lo + hi) / 2)
                                : actions.lo / 2 + actions.hi / 2;
    if (search->loss->range.is_integer)
        middle = fmax(actions.lo, fmin(floor(middle), actions.hi - 1));
    double bound = enclose_risk(search, actions, choose_resolution(actions)).lo;
    if (bound <= search->best.value)
        APPEND(search->pending, search->pending_count, (ActionInterval){actions, middle, bound});
}

// Bisects the cell that causes much of the width of `risk`, the enclosure at `action`, as the cell
// at a jump of the loss does. Returns false if there is none, or the enclosure is narrow enough.
static bool split_dominant_cell(ActionSearch *search, double action, Interval risk) {
    const double max_relative_width = 3e-3, min_width_fraction = 0.25, min_mass = 1e-9,
                 max_mass = 0.9 / CENTRAL_CELL_COUNT;
    double max_width = min_width_fraction * interval_get_width(risk);
    if (search->is_discrete || search->cell_count >= MAX_CELLS ||
        !(interval_get_width(risk) > max_relative_width * interval_get_magnitude(risk)))
        return false;
    int widest = -1;
    for (int k = 0; k < search->cell_count; k++) {
        Interval box[] = {search->cells[k], interval_from_point(action)};
        double width = search->masses.items[k] *
                       interval_get_width(compute_enclosure(search->program, box, 0).value);
        widest = width > max_width ? k : widest;
        max_width = fmax(max_width, width);
    }
    // Only the cells of the tails span long ranges.
    if (widest < 0 || search->masses.items[widest] < min_mass ||
        search->masses.items[widest] > max_mass)
        return false;
    Interval cell = search->cells[widest];
    double mass = search->masses.items[widest] / 2, level = search->levels.items[widest] + mass;
    double x = marginal_draw(search->marginal, level);
    if (!(cell.lo < x && x < cell.hi))
        return false;
    search->cells[widest].hi = x;
    search->masses.items[widest] = mass;
    APPEND(search->cells, search->cell_count, (Interval){x, cell.hi});
    points_add(&search->masses, mass);
    points_add(&search->levels, level);
    return true;
}

static bool is_narrowest(const ActionSearch *search, ActionInterval interval) {
    return interval_get_width(interval.actions) <=
           MIN_WIDTH * (search->scale + fabs(interval.action));
}

// Returns whether bisection cannot improve the bound of `interval`, since the cells dominate its
// error.
static bool is_resolved(ActionSearch *search, ActionInterval interval) {
    Interval middle = interval_from_point(interval.action);
    Interval at_middle = enclose_risk(search, middle, choose_resolution(interval.actions));
    if (at_middle.lo - interval.risk >
            interval_get_width(at_middle) / 2 + RISK_TOLERANCE * fabs(at_middle.lo) &&
        !is_narrowest(search, interval))
        return false;
    at_middle = enclose_risk(search, middle, 0);
    interval.risk = enclose_risk(search, interval.actions, 0).lo;
    // Only an action that may be the best needs smaller cells.
    while (at_middle.lo - interval.risk <= interval_get_width(at_middle) / 2 &&
           at_middle.lo <= search->best.value &&
           split_dominant_cell(search, interval.action, at_middle)) {
        at_middle = enclose_risk(search, middle, 0);
        interval.risk = enclose_risk(search, interval.actions, 0).lo;
    }
    double error = interval_get_width(at_middle) + RISK_TOLERANCE * fabs(at_middle.lo);
    return is_narrowest(search, interval) ||
           (at_middle.lo - interval.risk <= error / 2 && isfinite(error));
}

// Adds samples of the risk in `interval`. The risk of a step loss is cheap, and has a kink wherever
// a step meets a jump of the density, so the most promising intervals get several.
static void sample_interval(ActionSearch *search, ActionInterval interval) {
    enum { PART_COUNT = 8, MAX_DIVIDED_INTERVALS = 48 };
    bool is_divided = search->sampled_interval_count++ < MAX_DIVIDED_INTERVALS &&
                      !search->is_discrete && !search->loss->range.is_integer &&
                      is_step_function(search->formula, search->quantity) &&
                      interval_get_width(interval.actions) > SNAP_DISTANCE * search->scale;
    Interval whole = interval.actions;
    int count = is_divided ? PART_COUNT : 1;
    for (int k = 1; k <= count; k++) {
        interval.actions.hi =
            k < count ? whole.lo + interval_get_width(whole) * k / count : whole.hi;
        interval.action =
            is_divided ? interval.actions.lo / 2 + interval.actions.hi / 2 : interval.action;
        interval.risk = sample_risk(interval.action, search);
        APPEND(search->samples, search->sample_count, interval);
        interval.actions.lo = interval.actions.hi;
    }
}

// Fills `search->samples` with the intervals that may contain the minimum.
static bool exclude_actions(ActionSearch *search) {
    add_pending(search, search->domain);
    for (int step = 0; search->pending_count && budget_consume(1); step++) {
        ActionInterval *lowest = search->pending;
        for (int k = 1; k < search->pending_count; k++)
            lowest = search->pending[k].risk < lowest->risk ? &search->pending[k] : lowest;
        ActionInterval interval = *lowest;
        *lowest = search->pending[--search->pending_count];
        if (interval.risk > search->best.value)
            break;
        if (step > MAX_INTERVALS || search->sampled_interval_count > MAX_SAMPLES)
            return set_unable_error("Cannot prove which action has the least expected loss: too "
                                    "many actions are nearly as good.");
        if (is_resolved(search, interval)) {
            sample_interval(search, interval);
            continue;
        }
        double next = interval.action + search->loss->range.is_integer;
        add_pending(search, (Interval){interval.actions.lo, interval.action});
        add_pending(search, (Interval){next, interval.actions.hi});
    }
    return !has_error();
}

static int compare_intervals(const void *a, const void *b) {
    double x = ((const ActionInterval *)a)->action, y = ((const ActionInterval *)b)->action;
    return (x > y) - (x < y);
}

// Minimises the risk near each sample that is lower than its adjacent ones.
static void refine_samples(ActionSearch *search) {
    ActionInterval *samples = search->samples;
    int count = search->sample_count, step = search->loss->range.is_integer;
    // The kinks of a continuous loss are smoothed by a density.
    bool has_smooth_risk =
        loss_is_smooth(search->loss) ||
        !(search->is_discrete || is_step_function(search->formula, search->quantity));
    if (samples)
        qsort(samples, (size_t)count, sizeof *samples, compare_intervals);
    for (int k = 0; k < count; k++) {
        Interval actions = samples[k].actions;
        double noise = RISK_TOLERANCE * fabs(samples[k].risk);
        bool has_left = k > 0 && samples[k - 1].actions.hi + step == actions.lo;
        bool has_right = k + 1 < count && samples[k + 1].actions.lo - step == actions.hi;
        if ((has_left && samples[k - 1].risk <= samples[k].risk + noise &&
             samples[k].action != search->best.x) ||
            (has_right && samples[k + 1].risk < samples[k].risk - noise))
            continue;
        actions.lo = has_left ? samples[k - 1].action : actions.lo;
        actions.hi = has_right ? samples[k + 1].action : actions.hi;
        if (actions.lo == actions.hi)
            continue;
        double tolerance = step ? 0.25 / interval_get_width(actions) : 0;
        double guess = !step && has_smooth_risk ? samples[k].action : NAN;
        // The minimum lies between two samples that are equally low.
        if (has_left && samples[k - 1].risk <= samples[k].risk + noise)
            guess = (guess + actions.lo) / 2;
        else if (has_right && samples[k + 1].risk <= samples[k].risk + noise)
            guess = (guess + actions.hi) / 2;
        double x = find_minimum((RealFunction){sample_risk, search},
                                (MinimumSearch){actions.lo, actions.hi, guess, tolerance});
        x = restrict_action(search, x);
        double risk = sample_risk(x, search);
        // The minimiser's own result is more accurate than the lowest of its noisy samples.
        if (!step && risk <= search->best.value + RISK_TOLERANCE * fabs(risk))
            search->best = (FunctionSample){x, risk};
        for (int side = -1; step && side <= 1; side += 2)
            sample_risk(fmin(fmax(x + side, actions.lo), actions.hi), search);
    }
}

// Returns the actions at which the risk may jump or have a kink: those of the loss at a point mass
// of the quantity, and those that do not depend on the quantity.
static Points find_breakpoints(const ActionSearch *search) {
    const CriticalPointFinder *finder =
        finder_create(search->formula, search->loss->action, exprs_create_single(search->quantity));
    Interval domain = search->domain;
    Points breakpoints = {0};
    for (int k = 0; k < search->cell_count; k++) {
        Interval cell = search->cells[k];
        if (k > 0 && !search->is_discrete && cell.lo != cell.hi)
            continue;
        Points found = finder_find_breakpoints(finder, (double[]){cell.hi, 0}, domain.lo, domain.hi,
                                               (Points){0});
        breakpoints = points_merge(breakpoints, found, domain.lo, domain.hi);
    }
    return breakpoints;
}

static bool is_sampled(const ActionSearch *search, double x) {
    for (int k = 0; k < search->sample_count; k++) {
        Interval actions = search->samples[k].actions;
        double margin = SNAP_DISTANCE * search->scale;
        if (actions.lo - margin <= x && x <= actions.hi + margin)
            return true;
    }
    return false;
}

// Returns a bound or a breakpoint if it is as good as the best sample, and otherwise that sample.
static Expr select_action(ActionSearch *search) {
    Range range = search->loss->range;
    ExprList candidates = {0};
    exprs_add(&candidates, range.lo);
    exprs_add(&candidates, range.hi);
    Points breakpoints = range.is_integer ? (Points){0} : find_breakpoints(search);
    for (int k = 0; k < breakpoints.count; k++)
        exprs_add(&candidates, ex_decimal(string_format("%.14g", breakpoints.items[k])));
    Expr action = convert_action(search, search->best.x), unattained = NULL;
    double min_risk = search->best.value, noise = RISK_TOLERANCE * fabs(min_risk);
    for (int k = 0; k < candidates.count; k++) {
        double x = ex_evaluate(candidates.items[k]);
        double risk =
            is_sampled(search, x) ? evaluate_exact_risk(search, candidates.items[k]) : INFINITY;
        bool is_near = fabs(x - search->best.x) < SNAP_DISTANCE * search->scale;
        if (risk < min_risk - noise || (is_near && risk <= min_risk + noise)) {
            action = candidates.items[k];
            min_risk = risk;
        } else if (is_near && risk > min_risk + JUMP_TOLERANCE * fabs(min_risk)) {
            unattained = candidates.items[k];
        }
    }
    if (!unattained || action->kind != EX_REAL)
        return action;
    // The risk may be constant beside the jump.
    double away = search->best.x + copysign(100 * SNAP_DISTANCE * search->scale,
                                            search->best.x - ex_evaluate(unattained));
    if (interval_contains(search->domain, away) && sample_risk(away, search) <= min_risk + noise)
        return ex_real(away);
    return set_undefined_error("The expected loss has no minimum: it decreases as $%m → %m$, and "
                               "is higher at that action.",
                               search->loss->action, unattained);
}

// Returns whether the least risk is approached only as the action tends to infinity.
static bool decreases_to_infinity(ActionSearch *search, Interval support) {
    for (int side = 0; side < 2; side++) {
        double bound = side ? search->domain.hi : search->domain.lo, best = search->best.value;
        if (!ex_is_infinite(side ? search->loss->range.hi : search->loss->range.lo) ||
            !is_sampled(search, bound))
            continue;
        double risk = evaluate_exact_risk(search, convert_action(search, bound));
        // Beyond a bounded support the risk may be constant, and so be attained.
        double beyond = (side ? support.hi : support.lo) + (side ? 10 : -10) * search->scale;
        if (risk <= best + RISK_TOLERANCE * fabs(best) &&
            !(isfinite(beyond) && interval_contains(search->domain, beyond) &&
              evaluate_exact_risk(search, convert_action(search, beyond)) <= risk))
            return true;
    }
    return false;
}

Expr find_certified_action(const Distribution *dist, const Loss *loss) {
    ActionSearch search = {dist, loss, ex_dummy_symbol("quantity"), .best = {NAN, INFINITY}};
    Expr quantity = extract_quantity(&search);
    ExprList inputs = {2, (Expr[]){search.quantity, loss->action}};
    if (!ex_contains_any(loss->formula, dist_get_symbols(dist))) {
        quantity = loss->targets.items[0];
        search.formula = loss->formula;
    }
    search.program = quantity ? interval_program_compile(search.formula, inputs, 0) : NULL;
    if (!search.program)
        return set_unable_error("Cannot prove which action has the least expected loss: the loss "
                                "is not convex, and depends on more than one random quantity.");
    NumericMarginal *marginal = search.marginal = marginal_create(dist, quantity);
    if (!marginal || !create_cells(&search, marginal))
        return NULL;
    search.is_discrete = !marginal_has_density(marginal) || marginal_is_integer(marginal);
    double radius = ceil(MAX_ACTION * fmax(1, search.scale + fabs(search.centre)));
    Interval range = range_to_interval(loss->range);
    search.domain = (Interval){isinf(range.lo) ? fmin(range.hi, 0) - radius : range.lo,
                               isinf(range.hi) ? fmax(range.lo, 0) + radius : range.hi};
    search.scale = fmin(search.scale, fmax(interval_get_width(search.domain), DBL_MIN));
    if (!exclude_actions(&search))
        return NULL;
    if (search.best.value == INFINITY)
        return set_undefined_error("The expected loss is infinite for every action.");
    refine_samples(&search);
    if (decreases_to_infinity(&search, marginal_get_support(marginal)))
        return set_undefined_error("The expected loss keeps decreasing as the magnitude of the "
                                   "action increases, so it has no minimum.");
    Expr action = select_action(&search);
    return has_error() ? NULL : action;
}
