#include "inference/mcmc/row_orders.h"

#include "algebra/sign.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/mcmc/envelopes.h"
#include "runtime/heap.h"

#include <math.h>

// Twelve rows give more moments than any estimate needs. The other limits bound the time.
enum { MAX_USED_ROWS = 12, MAX_TRIED_ROWS = 200, MAX_SPLIT_CONDITIONS = 6 };
// An order above this is proved, and not only a mark of integrability.
static const double MIN_PROVED_ORDER = 0.01;

// The variable t that tends to inf at one end of the range of a slot.
typedef struct {
    const TailAnalysis *analysis;
    OrderFunction bound_cofactor;
    int slot;
    Expr symbol, base; // t is |base|^sign
    double sign;
} TailVariable;

// States that (t/h)^power is at most a constant times max(1, size), for an h with `cofactor_order`.
// There is no such bound if `power` is 0.
typedef struct {
    double power, cofactor_order;
} PowerBound;

typedef struct {
    int count;
    PowerBound items[MAX_USED_ROWS];
} RowBounds;

double combine_orders(double a, double b) {
    return isinf(a) ? b : isinf(b) ? a : a > 0 && b > 0 ? a * b / (a + b) : 0;
}

const Assumptions *assume_slot_ranges(const ModelGraph *graph, Expr e) {
    const Assumptions *assumptions = graph->model->assumptions;
    ExprList symbols = ex_find_symbols(e);
    for (int k = 0; k < symbols.count; k++) {
        int slot = graph_find_slot(graph, symbols.items[k]);
        const GraphVariable *variable = slot < 0 ? NULL : graph_get_slot_variable(graph, slot);
        if (variable)
            assumptions = assumptions_set_range(assumptions, symbols.items[k],
                                                variable->states ? variable->range
                                                                 : range_to_open(variable->range));
    }
    return assumptions;
}

static PowerBound select_stronger_bound(PowerBound a, PowerBound b) {
    return combine_orders(MAX_USED_ROWS * b.power, b.cofactor_order) >
                   combine_orders(MAX_USED_ROWS * a.power, a.cofactor_order)
               ? b
               : a;
}

static PowerBound intersect_bounds(PowerBound a, PowerBound b) {
    return (PowerBound){fmin(a.power, b.power), fmin(a.cofactor_order, b.cofactor_order)};
}

static PowerBound bound_by_size(const TailVariable *t, Expr size, int split_count);

// Returns the bound by `rest` times the positive `exponent`th power of `sum`.
static PowerBound bound_by_sum(const TailVariable *t, Expr sum, Expr exponent, Expr rest) {
    const Assumptions *assumptions = assume_slot_ranges(t->analysis->graph, sum);
    bool is_positive_sum = true;
    for (int k = 0; k < sum->count; k++)
        is_positive_sum &= is_nonnegative(sum->args[k], assumptions);
    PowerBound best = {0};
    for (int k = 0; k < sum->count; k++) {
        Expr others = ex_sub(sum, sum->args[k]);
        if (!is_positive_sum && ex_contains(others, t->symbol))
            continue;
        PowerBound bound =
            bound_by_size(t, ex_mul(rest, ex_pow(sum->args[k], exponent)), MAX_SPLIT_CONDITIONS);
        // Terms of either sign can cancel this one, so they join the cofactor.
        if (bound.power > 0 && !is_positive_sum)
            bound.cofactor_order = combine_orders(
                bound.cofactor_order,
                bound.power *
                    t->bound_cofactor(t->analysis, ex_mul(rest, ex_pow(others, exponent))));
        best = select_stronger_bound(best, bound);
    }
    return best;
}

static bool is_if_call(Expr e) {
    return ex_is_call(e, FN_IF);
}

// Returns the bound that holds in each possible branch of `choice`, an `if` in `size`.
static PowerBound bound_by_branches(const TailVariable *t, Expr size, Expr choice,
                                    int split_count) {
    Truth truth =
        decide_condition(choice->args[0], assume_slot_ranges(t->analysis->graph, choice->args[0]));
    PowerBound bound = {INFINITY, INFINITY};
    for (int branch = 1; branch <= 2 && bound.power > 0; branch++)
        if (truth != (branch == 1 ? NO : YES))
            bound = intersect_bounds(
                bound, bound_by_size(t, ex_substitute(size, choice, choice->args[branch]),
                                     split_count + 1));
    return bound;
}

static PowerBound bound_by_size(const TailVariable *t, Expr size, int split_count) {
    if (!ex_is_valid(size) || !ex_contains(size, t->symbol))
        return (PowerBound){0};
    ExprList choices = ex_find_nodes(size, is_if_call);
    if (choices.count > 0 && split_count < MAX_SPLIT_CONDITIONS)
        return bound_by_branches(t, size, choices.items[0], split_count);
    Expr factor = NULL, rest = ex_split_factors(size, exprs_create_single(t->symbol), &factor);
    Expr base = ex_get_base(factor), exponent = ex_get_exponent(factor);
    double power = ex_is_closed(exponent) ? ex_evaluate(exponent) : 0;
    if (base == t->base && t->sign * power > 0)
        return (PowerBound){fabs(power),
                            fabs(power) * t->bound_cofactor(t->analysis, ex_powi(rest, -1))};
    return base->kind == EX_ADD && power > 0 ? bound_by_sum(t, base, exponent, rest)
                                             : (PowerBound){0};
}

// Returns the bound by the reciprocal of a density of `row` that has `envelopes`.
static PowerBound bound_by_envelopes(const TailVariable *t, const GraphFactor *factor,
                                     EnvelopeList envelopes, int row) {
    PowerBound best = {0};
    for (int k = 0; k < envelopes.count; k++) {
        Envelope envelope = envelopes.items[k];
        double power = envelope.decays ? envelope.decays[row].power : 1;
        if (!(power > 0))
            continue;
        PowerBound bound =
            bound_by_size(t, factor_bind_row(t->analysis->graph, factor, envelope.size, row), 0);
        if (bound.power > 0)
            best = select_stronger_bound(best,
                                         (PowerBound){power * bound.power, bound.cofactor_order});
    }
    return best;
}

static bool row_has_slot(const ModelGraph *graph, const GraphFactor *factor, int row, int slot) {
    for (int k = 0; k < factor->binding_count; k++)
        if (!factor->bindings[k].values &&
            binding_get_slot(graph, &factor->bindings[k], row) == slot)
            return true;
    return false;
}

// A mixture is at most its largest component. Rows are tried from both ends, since those are the
// ones whose side of a change point is known.
static void add_observed_rows(const TailVariable *t, const GraphFactor *factor, RowBounds *bounds) {
    const Distribution *dist = factor->dist;
    int count = dist->kind == DIST_MIXTURE ? dist_count_components(dist) : 1, tried_count = 0;
    EnvelopeList *envelopes = NEW_ARRAY(EnvelopeList, count);
    for (int c = 0; c < count; c++)
        envelopes[c] = list_row_envelopes(
            factor, dist->kind == DIST_MIXTURE ? dist->components[c].dist : dist);
    for (int k = 0;
         k < factor->row_count && bounds->count < MAX_USED_ROWS && tried_count < MAX_TRIED_ROWS;
         k++) {
        int row = k % 2 ? factor->row_count - 1 - k / 2 : k / 2;
        if (!row_has_slot(t->analysis->graph, factor, row, t->slot))
            continue;
        tried_count++;
        PowerBound bound = {INFINITY, INFINITY};
        for (int c = 0; c < count && bound.power > 0; c++)
            bound = intersect_bounds(bound, bound_by_envelopes(t, factor, envelopes[c], row));
        if (bound.power > 0)
            bounds->items[bounds->count++] = bound;
    }
}

// Returns the order of t under its prior alone; 0 unless that prior has no other unknown.
static double bound_prior_order(const TailVariable *t, RangeEnd end) {
    const GraphVariable *variable = graph_get_slot_variable(t->analysis->graph, t->slot);
    const GraphFactor *prior = &t->analysis->graph->factors[variable->prior];
    if (factor_find_unknowns(prior, ex_list(2, (Expr[]){prior->log_density, prior->support}))
            .count > 1)
        return 0;
    const Decay *decays = measure_decay(
        (RowFunction){prior, prior->log_density, .symbol = variable->symbol}, variable->range, end);
    return fmax(decays[prior->row_count > 1 ? t->slot - variable->offset : 0].power - t->sign, 0);
}

// Returns the best order from the rows whose cofactors have at least some order.
static double sum_row_bounds(const RowBounds *bounds, double prior_order) {
    double best = 0;
    for (int k = 0; k < bounds->count; k++) {
        double cofactor_order = bounds->items[k].cofactor_order, total = prior_order;
        for (int j = 0; j < bounds->count; j++)
            total += bounds->items[j].cofactor_order >= cofactor_order ? bounds->items[j].power : 0;
        best = fmax(best, combine_orders(total, cofactor_order));
    }
    return best;
}

// Returns the variable t for `end` of `slot`. Its `base` is NULL if that end depends on unknowns.
static TailVariable create_tail_variable(const TailAnalysis *analysis, int slot, RangeEnd end,
                                         OrderFunction bound_cofactor) {
    Range range = graph_get_slot_variable(analysis->graph, slot)->range;
    Expr symbol = graph_get_slot_symbol(analysis->graph, slot);
    Expr bound = end == LOWER_END ? range.lo : range.hi;
    Expr base = ex_is_infinite(bound)  ? symbol
                : !ex_is_closed(bound) ? NULL
                : end == LOWER_END     ? ex_sub(symbol, bound)
                                       : ex_sub(bound, symbol);
    return (TailVariable){analysis, bound_cofactor, slot,
                          symbol,   base,           ex_is_infinite(bound) ? 1 : -1};
}

static RowBounds collect_observed_rows(const TailVariable *t) {
    const ModelGraph *graph = t->analysis->graph;
    RowBounds bounds = {0};
    for (int k = 0; t->base && k < graph->factor_count; k++)
        if (graph->factors[k].kind == FACTOR_OBSERVED && graph->factors[k].dist->dimension == 1)
            add_observed_rows(t, &graph->factors[k], &bounds);
    return bounds;
}

// Returns whether the data alone make the log of the positive variable at `slot` integrable.
static bool is_confined_by_data(const TailVariable *t, int slot) {
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        if (t->analysis->bounds[slot][end].order > MIN_PROVED_ORDER)
            continue;
        TailVariable element = create_tail_variable(t->analysis, slot, end, t->bound_cofactor);
        RowBounds bounds = collect_observed_rows(&element);
        if (!(sum_row_bounds(&bounds, 0) > MIN_PROVED_ORDER))
            return false;
    }
    return true;
}

// Returns the order that remains for a cofactor once the data of the group parameter at `slot` have
// integrated it out in place of its prior; 0 if they do not. That takes one moment of a location,
// and only the log of a positive parameter.
static double bound_group_cofactor(const TailVariable *t, int slot) {
    if (!is_location_variable(graph_get_slot_variable(t->analysis->graph, slot)))
        return is_confined_by_data(t, slot) ? INFINITY : 0;
    TailVariable element = create_tail_variable(t->analysis, slot, UPPER_END, t->bound_cofactor);
    RowBounds bounds = collect_observed_rows(&element);
    // Two rows pay for that moment, which leaves the cofactor half of its order.
    double first = 0, second = 0;
    for (int k = 0; k < bounds.count; k++) {
        double order = bounds.items[k].power >= 1 ? bounds.items[k].cofactor_order : 0;
        second = fmax(second, fmin(first, order));
        first = fmax(first, order);
    }
    return second / 2;
}

// The prior of a group parameter acts like an observed row if the data confine that parameter.
static void add_group_rows(const TailVariable *t, const GraphFactor *factor, RowBounds *bounds) {
    const ModelGraph *graph = t->analysis->graph;
    EnvelopeList envelopes = list_prior_envelopes(factor);
    const SymbolBinding *binding = factor_find_binding(factor, factor->dist->variables[0].symbol);
    for (int row = 0; envelopes.count > 0 && row < factor->row_count && row < MAX_TRIED_ROWS &&
                      bounds->count < MAX_USED_ROWS;
         row++) {
        PowerBound bound = bound_by_envelopes(t, factor, envelopes, row);
        if (bound.power > 0)
            bound.cofactor_order = combine_orders(
                bound.cofactor_order,
                bound.power * bound_group_cofactor(t, binding_get_slot(graph, binding, row)));
        if (bound.power > 0 && bound.cofactor_order > 0)
            bounds->items[bounds->count++] = bound;
    }
}

double bound_order_by_rows(const TailAnalysis *analysis, int slot, RangeEnd end,
                           OrderFunction bound_cofactor) {
    const ModelGraph *graph = analysis->graph;
    for (int k = 0; k < graph->factor_count; k++)
        if (graph->factors[k].kind == FACTOR_PRIOR &&
            graph->factors[k].dist->propriety.finite != YES)
            return 0;
    TailVariable t = create_tail_variable(analysis, slot, end, bound_cofactor);
    RowBounds bounds = collect_observed_rows(&t);
    double prior_order = bound_prior_order(&t, end);
    // An observed row may be used once only, and may be one that confines a group parameter. If the
    // analysis has used the priors of the groups, the order of a cofactor may depend on them.
    bool uses_groups = t.base && bounds.count == 0 &&
                       analysis->bounds[slot][end].order < prior_order + MIN_PROVED_ORDER;
    for (int k = 0; uses_groups && k < graph->factor_count; k++)
        if (graph->factors[k].kind == FACTOR_PRIOR)
            add_group_rows(&t, &graph->factors[k], &bounds);
    return bounds.count > 0 ? sum_row_bounds(&bounds, prior_order) : 0;
}
