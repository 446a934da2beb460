// Bounds the moments of a quantity from the tails of the variables, by Hölder's inequality.
#include "inference/mcmc/tail_orders.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/mcmc/centred_graph.h"
#include "inference/mcmc/matrix_tails.h"
#include "inference/mcmc/row_orders.h"
#include "inference/mcmc/standardized_sites.h"
#include "runtime/heap.h"

#include <math.h>

// The exponential moments that are tried: just above those that the error of a variance, a variance
// and a mean need.
static const double tilt_multiples[] = {8.1, 4.05, 2.02, 1.01};

// The Monte Carlo error of a variance needs four moments, so slower bounds are not tried above it.
enum { SUFFICIENT_ORDER = 4 };

typedef struct {
    const TailAnalysis *analysis;
    const Assumptions *assumptions;
    KnownOrders known;
    bool uses_rows; // bound_order_by_rows is slower than the other bounds, so it is tried last
} MomentScope;

static double bound_order(const MomentScope *scope, Expr e);

static Expr get_bound(Range range, RangeEnd end) {
    return end == LOWER_END ? range.lo : range.hi;
}

// Returns the order, up to just above 2, that the mean and variance of the conditional prior of the
// variable at `slot` give it. Those of a location are accounted for by its sites.
static double bound_order_by_prior(const MomentScope *scope, int slot) {
    const ModelGraph *graph = scope->analysis->graph;
    const GraphVariable *variable = graph_get_slot_variable(graph, slot);
    const GraphFactor *prior = &graph->factors[variable->prior];
    const Family *family = prior->dist->dimension == 1 ? dist_get_family(prior->dist) : NULL;
    if (!family || !family->mean || !family->variance || is_location_variable(variable))
        return 0;
    Expr mean = family_instantiate(prior->dist, family->mean),
         variance = family_instantiate(prior->dist, family->variance);
    int row = slot - variable->offset;
    return fmin(MAX_ORDER_FROM_VARIANCE,
                fmin(bound_order(scope, factor_bind_row(graph, prior, mean, row)),
                     2 * bound_order(scope, factor_bind_row(graph, prior, variance, row))));
}

static double bound_order_without_rows(const TailAnalysis *analysis, Expr quantity) {
    return bound_order(
        &(MomentScope){analysis, .assumptions = assume_slot_ranges(analysis->graph, quantity)},
        quantity);
}

// Returns the order of the variable at `slot` at `end`, in the sense of TailBound.
static double bound_end_order(const MomentScope *scope, int slot, RangeEnd end) {
    double order = scope->analysis->bounds[slot][end].order;
    return scope->uses_rows && order < tilt_multiples[0]
               ? fmax(order,
                      bound_order_by_rows(scope->analysis, slot, end, bound_order_without_rows))
               : order;
}

// Returns the least order of the elements of the vector `symbol`, or 0 if it is not one.
static double bound_vector_order(const MomentScope *scope, Expr symbol) {
    const ModelGraph *graph = scope->analysis->graph;
    int index = ex_is_indexed(symbol) ? graph_find_variable(graph, symbol) : NO_VARIABLE;
    double order = index == NO_VARIABLE ? 0 : INFINITY;
    for (int k = 0; order > 0 && k < graph->variables[index].size; k++)
        order = fmin(order, bound_order(scope, graph_get_slot_symbol(
                                                   graph, graph->variables[index].offset + k)));
    return order;
}

static double bound_symbol_order(const MomentScope *scope, Expr symbol) {
    const ModelGraph *graph = scope->analysis->graph;
    int slot = graph_find_slot(graph, symbol),
        index = exprs_find_index(scope->known.symbols, symbol);
    if (slot < 0)
        return index >= 0 && scope->known.orders ? scope->known.orders[index]
                                                 : bound_vector_order(scope, symbol);
    double entry_order = bound_entry_order(scope->analysis, symbol), order = INFINITY;
    if (entry_order > 0)
        return entry_order;
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        Expr bound = get_bound(graph_get_slot_variable(graph, slot)->range, end);
        order = fmin(order, ex_is_infinite(bound) ? bound_end_order(scope, slot, end)
                                                  : bound_order(scope, bound));
    }
    return order > 2 ? order : fmax(order, bound_order_by_prior(scope, slot));
}

static bool can_each_part_absorb(SitePartition partition, int slot_count, const double *tilt) {
    for (int k = 0; k < partition.count; k++)
        if (!can_absorb_tilt(partition.parts[k], slot_count, tilt))
            return false;
    return partition.count > 0;
}

// Returns the order of exp(Σ tilt·slot), from the sites of `analysis`. Overwrites `tilt`.
static double bound_absorbed_order(const TailAnalysis *analysis, double *tilt) {
    const ModelGraph *graph = analysis->graph;
    double previous = 1;
    SiteList all = {0};
    for (int k = 0; k < analysis->confining.count + analysis->one_sided.count; k++)
        APPEND(all.items, all.count,
               k < analysis->confining.count
                   ? analysis->confining.items[k]
                   : analysis->one_sided.items[k - analysis->confining.count]);
    for (int k = 0; k < LENGTH(tilt_multiples); k++) {
        for (int slot = 0; slot < graph->slot_count; slot++)
            tilt[slot] *= tilt_multiples[k] / previous;
        previous = tilt_multiples[k];
        if (can_absorb_tilt(analysis->confining, graph->slot_count, tilt) ||
            (analysis->one_sided.count > 0 && can_absorb_tilt(all, graph->slot_count, tilt)) ||
            can_each_part_absorb(analysis->log_scales, graph->slot_count, tilt))
            return tilt_multiples[k];
    }
    return 0;
}

// Returns the order of exp(e) for an `e` that is linear in locations with constant coefficients.
static double bound_tilt_order(const MomentScope *scope, Expr e) {
    const TailAnalysis *analysis = scope->analysis;
    const ModelGraph *graph = analysis->graph;
    ExprList symbols = ex_find_symbols(e);
    double *tilt = NEW_DOUBLES(graph->slot_count);
    for (int k = 0; k < symbols.count; k++) {
        int slot = graph_find_slot(graph, symbols.items[k]);
        Expr slope = ex_differentiate(e, symbols.items[k]);
        if (slot < 0 || !ex_is_closed(slope) ||
            !is_location_variable(graph_get_slot_variable(graph, slot)))
            return 0;
        tilt[slot] += ex_evaluate(slope);
    }
    return bound_absorbed_order(analysis, tilt);
}

// Returns the order of exp(`term`), where `term` is not linear in locations.
static double bound_exp_term_order(const MomentScope *scope, Expr term) {
    if (is_nonpositive(term, scope->assumptions))
        return INFINITY;
    const ModelGraph *graph = scope->analysis->graph;
    Expr rest = NULL;
    double coefficient = ex_evaluate(ex_split_factors(term, ex_find_symbols(term), &rest));
    if (ex_has_trait(rest, TRAIT_EXTREMUM) || ex_is_call(rest, FN_IF)) {
        double order = INFINITY;
        for (int k = ex_is_call(rest, FN_IF); k < rest->count; k++)
            order =
                fmin(order, bound_order(scope, ex_exp(ex_mul(ex_div(term, rest), rest->args[k]))));
        return order;
    }
    int slot = ex_is_kind(rest, EX_SYMBOL) ? graph_find_slot(graph, rest) : -1;
    RangeEnd end = coefficient > 0 ? UPPER_END : LOWER_END;
    if (slot >= 0 && !ex_is_closed(get_bound(graph_get_slot_variable(graph, slot)->range, end)))
        return 0;
    if (slot >= 0 && ex_is_infinite(get_bound(graph_get_slot_variable(graph, slot)->range, end)))
        return scope->analysis->bounds[slot][end].rate / fabs(coefficient);
    return slot >= 0 || ex_has_trait(rest, TRAIT_BOUNDED) ? INFINITY : 0;
}

static double bound_exp_order(const MomentScope *scope, Expr exponent) {
    const ModelGraph *graph = scope->analysis->graph;
    ExprList terms = ex_get_terms(ex_expand(exponent)), linear = {0};
    double order = INFINITY;
    for (int k = 0; k < terms.count; k++) {
        Expr term = terms.items[k], rest = NULL;
        ex_split_factors(term, ex_find_symbols(term), &rest);
        int slot = ex_is_kind(rest, EX_SYMBOL) ? graph_find_slot(graph, rest) : -1;
        if (slot >= 0 && is_location_variable(graph_get_slot_variable(graph, slot)))
            exprs_add(&linear, term);
        else if (!ex_is_closed(term))
            order = combine_orders(order, bound_exp_term_order(scope, term));
    }
    if (linear.count > 0)
        order = combine_orders(order, bound_tilt_order(scope, ex_add_list(linear)));
    if (order > SUFFICIENT_ORDER || !scope->uses_rows)
        return order;
    double *tilt = NEW_DOUBLES(graph->slot_count);
    TailAnalysis standardized = {graph,
                                 .confining = list_standardized_sites(graph, exponent, tilt)};
    return fmax(order, bound_absorbed_order(&standardized, tilt));
}

// Returns the order of 1/`e`, where `e` is linear in one variable, or 0.
static double bound_linear_reciprocal(const MomentScope *scope, Expr e) {
    const ModelGraph *graph = scope->analysis->graph;
    ExprList symbols = ex_find_symbols(e);
    int slot = symbols.count == 1 ? graph_find_slot(graph, symbols.items[0]) : -1;
    Expr slope = slot < 0 ? NULL : ex_differentiate(e, symbols.items[0]);
    if (!ex_is_closed(slope))
        return 0;
    const GraphVariable *variable = graph_get_slot_variable(graph, slot);
    double root = -ex_evaluate(ex_div(ex_substitute(e, symbols.items[0], ex_int(0)), slope));
    for (int k = 0; k < variable->state_count; k++)
        if (variable->states[k] == root)
            return 0;
    for (RangeEnd end = LOWER_END; end < END_COUNT && !variable->states; end++) {
        Expr bound = get_bound(variable->range, end);
        double gap =
            ex_is_closed(bound) && !ex_is_infinite(bound) ? ex_evaluate(bound) - root : NAN;
        if (gap == 0)
            return bound_end_order(scope, slot, end);
        if (end == LOWER_END ? gap > 0 : gap < 0)
            return INFINITY;
    }
    return variable->states ? INFINITY : 0;
}

// Returns the order of 1/`e`.
static double bound_reciprocal_order(const MomentScope *scope, Expr e) {
    if (e->kind == EX_MUL || e->kind == EX_POW || ex_is_closed(e))
        return bound_order(scope, ex_powi(e, -1));
    if (ex_is_call(e, FN_EXPIT))
        return bound_exp_order(scope, ex_neg(e->args[0]));
    bool is_choice =
        ex_has_trait(e, TRAIT_EXTREMUM) || ex_is_call(e, FN_IF) || ex_is_call(e, FN_ABS);
    double order = is_choice ? INFINITY
                             : fmax(bound_linear_reciprocal(scope, e),
                                    bound_definite_reciprocal(scope->analysis, e));
    for (int k = ex_is_call(e, FN_IF); is_choice && k < e->count; k++)
        order = fmin(order, bound_reciprocal_order(scope, e->args[k]));
    bool is_positive_sum = e->kind == EX_ADD;
    for (int k = 0; is_positive_sum && k < e->count; k++)
        is_positive_sum = is_nonnegative(e->args[k], scope->assumptions);
    for (int k = 0; is_positive_sum && k < e->count; k++)
        order = fmax(order, bound_reciprocal_order(scope, e->args[k]));
    return order;
}

static double bound_power_order(const MomentScope *scope, Expr e) {
    Expr base = e->args[0], exponent = e->args[1];
    if (!ex_is_closed(exponent))
        return bound_exp_order(scope, ex_mul(exponent, ex_log(base)));
    double power = ex_evaluate(exponent);
    if (power > 0)
        return bound_order(scope, base) / power;
    // A product or a power is left here only if the signs of its parts are unknown.
    if (base->kind == EX_POW && ex_is_closed(base->args[1]))
        return bound_order(scope, ex_pow(base->args[0], ex_neg(base->args[1]))) / -power;
    return bound_reciprocal_order(scope, base) / -power;
}

static double bound_call_order(const MomentScope *scope, Expr e) {
    if (ex_is_condition(e) || ex_has_trait(e, TRAIT_BOUNDED))
        return INFINITY;
    if (ex_is_call(e, FN_LOG))
        return bound_order(scope, e->args[0]) > 0 && bound_reciprocal_order(scope, e->args[0]) > 0
                   ? INFINITY
                   : 0;
    if (ex_has_trait(e, TRAIT_PIECEWISE | TRAIT_REDUCTION)) {
        double order = INFINITY;
        for (int k = 0; k < e->count; k++)
            order = fmin(order, bound_order(scope, e->args[k]));
        return order;
    }
    Expr defined = ex_expand_definition(e);
    return defined == e ? 0 : bound_order(scope, defined);
}

static double bound_order(const MomentScope *scope, Expr e) {
    if (ex_is_kind(e, EX_COLUMN))
        return INFINITY;
    if (!ex_is_valid(e) || ex_is_closed(e))
        return ex_is_valid(e) && !(e->flags & CONTAINS_INFINITY) ? INFINITY : 0;
    if (e->kind == EX_SYMBOL)
        return bound_symbol_order(scope, e);
    if (e->kind == EX_POW)
        return bound_power_order(scope, e);
    if (e->kind == EX_CALL)
        return bound_call_order(scope, e);
    double order = INFINITY;
    for (int k = 0; k < e->count; k++)
        order = (e->kind == EX_ADD ? fmin : combine_orders)(order, bound_order(scope, e->args[k]));
    // A ratio such as τ²/(τ² + σ²) is bounded although its factors are not.
    Expr ratio = ex_strip_coefficient(e);
    bool is_bounded = e->kind == EX_MUL && order < tilt_multiples[0] &&
                      (is_nonnegative(ex_one_minus(ex_powi(ratio, 2)), scope->assumptions) ||
                       (is_nonnegative(ratio, scope->assumptions) &&
                        is_nonnegative(ex_one_minus(ratio), scope->assumptions)));
    return is_bounded ? INFINITY : order;
}

double bound_moment_order(const TailAnalysis *analysis, Expr quantity) {
    return bound_extended_order(analysis, quantity, (KnownOrders){0});
}

double bound_extended_order(const TailAnalysis *analysis, Expr quantity, KnownOrders known) {
    MomentScope scope = {analysis, assume_slot_ranges(analysis->graph, quantity), .known = known};
    double order = bound_order(&scope, quantity);
    if (analysis->centred) {
        Expr centred = centre_quantity(analysis->centred->graph, quantity);
        order = fmax(order, bound_extended_order(analysis->centred, centred, known));
    }
    scope.uses_rows = true;
    order = order > SUFFICIENT_ORDER ? order : fmax(order, bound_order(&scope, quantity));
    StateAnalyses states =
        order > SUFFICIENT_ORDER ? (StateAnalyses){0} : get_state_analyses(analysis);
    double least = states.count > 0 ? INFINITY : 0;
    for (int k = 0; k < states.count && least > order; k++)
        least = fmin(least, bound_extended_order(states.items[k], quantity, known));
    return fmax(order, least);
}
