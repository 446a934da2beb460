#include "inference/mcmc/tail_evidence.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "expr/lists.h"
#include "inference/mcmc/log_scale_tails.h"
#include "inference/mcmc/matrix_tails.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

// Exponents that were measured at two values of another variable agree to this tolerance.
static const double POWER_TOLERANCE = 0.01;

static const GraphVariable *get_bound_variable(const TailEvidence *evidence,
                                               const GraphFactor *factor, Expr symbol) {
    return &evidence->graph->variables[factor_find_binding(factor, symbol)->variable];
}

static TailBound *get_row_bounds(const TailEvidence *evidence, const GraphFactor *factor,
                                 Expr symbol, int row) {
    return evidence
        ->bounds[binding_get_slot(evidence->graph, factor_find_binding(factor, symbol), row)];
}

static bool report_unbounded_factor(const GraphFactor *factor) {
    set_unable_error("priori cannot tell whether the posterior is proper, because it cannot bound "
                     "the density of %p.",
                     dist_format_variables(factor->dist, NULL));
    return set_error_hint("Give each parameter a proper prior of its own.");
}

void add_site(TailEvidence *evidence, int key, ScaledSite site) {
    int index = 0;
    while (index < evidence->class_count && evidence->classes[index].key != key)
        index++;
    if (index == evidence->class_count)
        APPEND(evidence->classes, evidence->class_count, (SiteClass){.key = key});
    APPEND(evidence->classes[index].sites, evidence->classes[index].count, COPY(&site));
}

// Records that one factor integrates out the location at `slot`, and leaves it the moments below
// `order`, which is infinite for Gaussian tails.
static void add_location_bound(TailEvidence *evidence, int slot, double order) {
    bool is_gaussian = isinf(order);
    static const double one = 1;
    double rate = is_gaussian ? INFINITY : 0;
    add_site(evidence, is_gaussian ? CLASS_CONFINING : CLASS_HEAVY,
             (ScaledSite){{1, COPY(&slot), &one, 0, {{rate, INFINITY}, {rate, INFINITY}}},
                          .order = fmax(order, MIN_TAIL_ORDER)});
}

bool add_univariate_factor(TailEvidence *evidence, const GraphFactor *factor, Expr log_density,
                           Expr symbol) {
    Range range = get_bound_variable(evidence, factor, symbol)->range;
    bool is_prior = factor->kind == FACTOR_PRIOR && dist_find_variable(factor->dist, symbol) >= 0;
    bool is_proper = is_prior && factor->dist->propriety.finite == YES;
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        const Decay *decays =
            measure_decay((RowFunction){factor, log_density, .symbol = symbol}, range, end);
        // The measure of t is t·d(log t) at an infinite end, and d(log t)/t at a finite one.
        double measure = !is_prior                                                ? 0
                         : ex_is_infinite(end == LOWER_END ? range.lo : range.hi) ? -1
                                                                                  : 1;
        for (int row = 0; row < factor->row_count; row++) {
            if (isnan(decays[row].power) && is_prior && !is_proper)
                return report_unbounded_factor(factor);
            TailBound *bound = &get_row_bounds(evidence, factor, symbol, row)[end];
            double order = isnan(decays[row].power) ? 0 : decays[row].power + measure;
            bound->order += is_proper ? fmax(order, MIN_TAIL_ORDER) : order;
            bound->rate += decays[row].rate;
        }
    }
    return true;
}

// Returns `g` as a function of `symbol`, with the predictor at `eta` and each other dispersion at
// the unconstrained `coordinate`.
static RowFunction fix_other_inputs(const TailEvidence *evidence, const GraphFactor *factor,
                                    const Predictor *predictor, Expr symbol, double eta,
                                    double coordinate) {
    ExprList fixed = exprs_subtract(exprs_copy_and_add(predictor->dispersions, predictor->symbol),
                                    exprs_create_single(symbol));
    double *values = NEW_DOUBLES(fixed.count + 1);
    for (int k = 0; k < fixed.count; k++)
        values[k] =
            fixed.items[k] == predictor->symbol
                ? eta
                : get_interior_point(get_bound_variable(evidence, factor, fixed.items[k])->range,
                                     coordinate);
    return (RowFunction){factor, predictor->log_density, symbol, fixed, values};
}

// The rows of a factor that have the same scale.
typedef struct {
    SiteList sites;       // empty unless the predictor is linear
    int excess_count;     // the number of rows beyond those that determine an exact fit
    bool is_contradicted; // no exact fit to all of them exists
} ScaleRows;

// Returns the η that fits each row exactly, such as log(y) in a gamma regression, or NULL if the
// predictor is not linear or that η is not found.
static const TapeNode *find_exact_fits(const TailEvidence *evidence, const GraphFactor *factor,
                                       const Predictor *predictor) {
    if (!predictor->is_linear || predictor->location)
        return predictor->is_linear ? tape_emit_scalar(0) : NULL;
    RowFunction function = fix_other_inputs(evidence, factor, predictor, predictor->symbol, 0, 0);
    Expr log_density = function.log_density;
    for (int k = 0; k < function.fixed.count; k++)
        log_density = ex_substitute(log_density, function.fixed.items[k],
                                    ex_shortest_decimal(function.fixed_values[k]));
    return find_row_maximizers(factor, predictor, log_density);
}

static ScaleRows collect_scale_rows(const TailEvidence *evidence, const GraphFactor *factor,
                                    const Predictor *predictor, const TapeNode *fits, Expr symbol,
                                    int slot) {
    const ModelGraph *graph = evidence->graph;
    Span *span = span_create(graph->slot_count, evidence->magnitudes);
    ScaleRows rows = {.is_contradicted = !fits};
    for (int row = 0; row < factor->row_count; row++) {
        if (binding_get_slot(graph, factor_find_binding(factor, symbol), row) != slot)
            continue;
        rows.excess_count++;
        if (predictor->is_linear) {
            Site site = create_site(evidence->graph, predictor, row);
            site.offset -= fits ? tape_get_value(fits, row) : 0;
            rows.excess_count -= span_add(span, &site, &rows.is_contradicted);
            APPEND(rows.sites.items, rows.sites.count, COPY(&site));
        }
        // A nonlinear predictor is taken to fit one row for each of its unknowns.
        for (int k = 0; !predictor->is_linear && k < factor->binding_count; k++) {
            const SymbolBinding *binding = &factor->bindings[k];
            if (binding->values || binding->symbol == symbol ||
                graph->variables[binding->variable].states)
                continue;
            int other = binding_get_slot(graph, binding, row);
            rows.excess_count -= span_add(
                span, &(Site){1, &other, .coefficients = &evidence->magnitudes[other]}, NULL);
        }
    }
    rows.excess_count = rows.excess_count > 0 ? rows.excess_count : 0;
    return rows;
}

// Adds the effect of the scale `symbol` tending to `end`, where the rows concentrate and their
// maximum density grows like t^`growth`. Each excess row on the best exact fit contributes that
// growth, and each row off it decays with the `tail_order` of the errors (Fernández and Steel
// 1999).
static void add_concentration(TailEvidence *evidence, const GraphFactor *factor,
                              const Predictor *predictor, Expr symbol, RangeEnd end, double growth,
                              double tail_order) {
    const GraphVariable *variable = get_bound_variable(evidence, factor, symbol);
    const TapeNode *fits = find_exact_fits(evidence, factor, predictor);
    for (int slot = variable->offset; slot < variable->offset + variable->size; slot++) {
        ScaleRows rows = collect_scale_rows(evidence, factor, predictor, fits, symbol, slot);
        TailBound *bound = &evidence->bounds[slot][end];
        int unfitted = rows.is_contradicted && factor->kind != FACTOR_PRIOR ? rows.excess_count : 0;
        if (unfitted > 0 && isfinite(tail_order) && fits)
            unfitted =
                rows.sites.count - count_consistent_sites(rows.sites, evidence->graph->slot_count,
                                                          evidence->magnitudes);
        int fitted = rows.excess_count - unfitted;
        // Under a proper prior, a minority of ties is attributed to rounding.
        if (bound->order > 0 && fitted < unfitted && tail_order < 1)
            fitted = 0;
        bound->order +=
            growth * ((unfitted ? fmax(tail_order, MIN_TAIL_ORDER) * unfitted : 0) - fitted);
        if (fitted > 0 && bound->order <= 0 && factor->kind != FACTOR_PRIOR)
            evidence->fitted_slot = slot;
    }
}

// Adds the effects of the dispersion `symbol`, and appends those that widen a row to its site.
static void add_dispersion(TailEvidence *evidence, const GraphFactor *factor,
                           const Predictor *predictor, Expr symbol, ScaledSite *sites) {
    Range range = get_bound_variable(evidence, factor, symbol)->range;
    double growths[END_COUNT] = {0};
    bool widens[END_COUNT] = {0};
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        // A location family is measured at its mode. Any other must not depend on the predictor.
        const Decay *decays =
            measure_decay(fix_other_inputs(evidence, factor, predictor, symbol, 0, 0), range, end);
        const Decay *others = measure_decay(
            fix_other_inputs(evidence, factor, predictor, symbol, !predictor->location, -1), range,
            end);
        for (int row = 0; row < factor->row_count; row++) {
            double power = decays[row].power;
            if (power < 0 || (isinf(power) && !predictor->location))
                growths[end] = fmax(growths[end], isinf(power) ? 1 : -power);
            if (!(power > 0 && fabs(power - others[row].power) < POWER_TOLERANCE))
                continue;
            int slot = binding_get_slot(evidence->graph, factor_find_binding(factor, symbol), row);
            evidence->bounds[slot][end].order += power;
            APPEND(sites[row].scales, sites[row].scale_count,
                   (ScaleEffect){slot, end, power, power});
            widens[end] = true;
        }
    }
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++)
        if (growths[end] > 0 && widens[end == LOWER_END] &&
            !factor->dist->variables[0].range.is_integer)
            add_concentration(evidence, factor, predictor, symbol, end, growths[end],
                              sites[0].order);
}

// Returns whether each argument of the family of `factor` has at most one dispersion, none of which
// is a location or an allocation. Otherwise one of them could offset another.
static bool has_separate_dispersions(const TailEvidence *evidence, const GraphFactor *factor,
                                     const Predictor *predictor) {
    const Family *family = dist_get_family(factor->dist);
    for (int k = 0; k < predictor->dispersions.count; k++) {
        const GraphVariable *variable =
            get_bound_variable(evidence, factor, predictor->dispersions.items[k]);
        if ((variable->states && variable->size > 1) || is_location_variable(variable) || !family)
            return false;
    }
    for (int k = 0; family && k < family->parameter_count; k++)
        if (factor->dist->arguments[k] != predictor->location &&
            exprs_select_used(predictor->dispersions, factor->dist->arguments[k]).count > 1)
            return false;
    return true;
}

// Stores the tails of the rows of `factor` as functions of the predictor. Returns false if one
// grows.
static bool measure_sites(const TailEvidence *evidence, const GraphFactor *factor,
                          const Predictor *predictor, ScaledSite *sites) {
    for (int row = 0; row < factor->row_count; row++)
        sites[row] = (ScaledSite){
            predictor->is_linear ? create_site(evidence->graph, predictor, row) : (Site){0},
            .order = INFINITY};
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        const Decay *decays[2] = {0};
        for (int k = 0; k < 2; k++)
            decays[k] = k > 0 && predictor->dispersions.count == 0
                            ? decays[0]
                            : measure_decay(fix_other_inputs(evidence, factor, predictor,
                                                             predictor->symbol, 0, -k),
                                            make_real_range(), end);
        for (int row = 0; row < factor->row_count; row++) {
            double power = decays[0][row].power, other = decays[1][row].power;
            if (power < 0)
                return false;
            sites[row].site.decays[end] = decays[0][row];
            // Tails that depend on an unknown, such as degrees of freedom, can be any heavy ones.
            double order = !(power > 1 && other > 1) ? 0
                           : power == other || fabs(power - other) < POWER_TOLERANCE
                               ? power - 1
                               : MIN_TAIL_ORDER;
            sites[row].order = fmin(sites[row].order, order);
        }
    }
    return true;
}

static bool add_predictor_factor(TailEvidence *evidence, const GraphFactor *factor,
                                 const Predictor *predictor) {
    ScaledSite *sites = NEW_ARRAY(ScaledSite, factor->row_count);
    if (!measure_sites(evidence, factor, predictor, sites))
        return report_unbounded_factor(factor);
    for (int k = 0; k < predictor->dispersions.count; k++)
        if (!get_bound_variable(evidence, factor, predictor->dispersions.items[k])->states)
            add_dispersion(evidence, factor, predictor, predictor->dispersions.items[k], sites);
    bool is_proper_prior = factor->kind == FACTOR_PRIOR && factor->dist->propriety.finite == YES;
    for (int row = 0; predictor->is_linear && row < factor->row_count; row++) {
        ScaledSite site = sites[row];
        site.order = is_proper_prior ? fmax(site.order, MIN_TAIL_ORDER) : site.order;
        int rate_count =
            (site.site.decays[LOWER_END].rate > 0) + (site.site.decays[UPPER_END].rate > 0);
        bool has_scale = predictor->dispersions.count > 0;
        if (has_scale && site.order > 0)
            add_site(evidence,
                     factor_find_binding(factor, predictor->dispersions.items[0])->variable, site);
        else if (!has_scale && (rate_count > 0 || site.order > 0))
            add_site(evidence,
                     rate_count == 2  ? CLASS_CONFINING
                     : site.order > 0 ? CLASS_HEAVY
                                      : CLASS_ONE_SIDED,
                     site);
        else
            evidence->has_other_factors = true;
    }
    return true;
}

// Returns the log of the maximum density of each component of `factor` that has a location.
static ExprList list_component_log_maxima(const TailEvidence *evidence, const GraphFactor *factor) {
    enum { MAX_COMPONENTS = 50 };
    ExprList log_maxima = {0};
    Expr location = NULL;
    for (int k = 0; k < dist_count_components(factor->dist); k++)
        exprs_add(&log_maxima, build_residual_log_density(factor->dist->components[k].dist,
                                                          ex_int(0), &location));
    Expr height = build_residual_log_density(factor->dist, ex_int(0), &location);
    ExprList unknowns = height ? factor_find_unknowns(factor, height) : (ExprList){0};
    for (int k = 0; k < unknowns.count; k++) {
        const GraphVariable *latent = get_bound_variable(evidence, factor, unknowns.items[k]);
        for (int s = 0; latent->size > 1 && s < latent->state_count && s < MAX_COMPONENTS; s++)
            exprs_add(&log_maxima, ex_substitute(height, unknowns.items[k],
                                                 ex_shortest_decimal(latent->states[s])));
    }
    return log_maxima;
}

// Returns the maximum number of equal observations in `factor`, and stores how many are distinct.
static int count_ties(const GraphFactor *factor, int *distinct_count) {
    const double *observed = factor_find_binding(factor, factor->dist->variables[0].symbol)->values;
    double *values = COPY_ARRAY(observed, factor->row_count, 0);
    gsl_sort(values, 1, (size_t)factor->row_count);
    int max = 0;
    *distinct_count = 0;
    for (int row = 0, run = 0; row < factor->row_count; row++) {
        run = row > 0 && values[row] == values[row - 1] ? run + 1 : 1;
        *distinct_count += run == 1;
        max = run > max ? run : max;
    }
    return max;
}

// A component can collapse on tied observations, and the others then keep the likelihood positive
// whatever its scale. Only a scale that all components share is confined by the data.
static void add_mixture(TailEvidence *evidence, const GraphFactor *factor) {
    ExprList log_maxima = list_component_log_maxima(evidence, factor), seen = {0};
    int distinct_count = 0, tie_count = log_maxima.count ? count_ties(factor, &distinct_count) : 0;
    for (int k = 0; k < log_maxima.count; k++) {
        ExprList scales =
            log_maxima.items[k] ? factor_find_unknowns(factor, log_maxima.items[k]) : (ExprList){0};
        if (scales.count != 1 || exprs_has(seen, scales.items[0]))
            continue;
        Expr symbol = scales.items[0];
        exprs_add(&seen, symbol);
        bool is_shared = !ex_is_indexed(symbol) && distinct_count > 2 * log_maxima.count;
        for (int j = 0; j < log_maxima.count; j++)
            is_shared &= log_maxima.items[j] &&
                         ex_is_closed(ex_sub(log_maxima.items[j], log_maxima.items[k]));
        for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
            double power =
                measure_decay((RowFunction){factor, log_maxima.items[k], .symbol = symbol},
                              get_bound_variable(evidence, factor, symbol)->range, end)
                    ->power;
            TailBound *bound = &get_row_bounds(evidence, factor, symbol, 0)[end];
            if (is_shared && power != 0 && !isnan(power))
                bound->order += power > 0
                                    ? power * factor->row_count
                                    : fmax(tie_count == 1, distinct_count - 2 * log_maxima.count);
            if (!is_shared && power < 0 && tie_count > 1 &&
                (bound->order += power * (tie_count - 1)) <= 0 && evidence->tied_slot < 0)
                evidence->tied_slot =
                    binding_get_slot(evidence->graph, factor_find_binding(factor, symbol), 0);
        }
    }
}

// Splits an unconditional prior into one term for each variable. Returns false if it does not
// factorise.
static bool split_prior(const GraphFactor *factor, ExprList *terms) {
    ExprList symbols = dist_get_symbols(factor->dist);
    for (int k = 0; k < symbols.count; k++) {
        Expr term = ex_select_terms(factor->log_density, exprs_create_single(symbols.items[k]));
        Range range = factor->dist->variables[k].range;
        ExprList others =
            factor_find_unknowns(factor, ex_list(3, (Expr[]){term, range.lo, range.hi}));
        if (exprs_subtract(others, exprs_create_single(symbols.items[k])).count > 0)
            return false;
        exprs_add(terms, term);
    }
    return exprs_subtract(factor_find_unknowns(factor, factor->log_density), symbols).count == 0;
}

// Returns the order at `end` of the variable `symbol` of a proper prior that depends on others. If
// they only truncate a kernel with an exponential tail, it stays near its bound, which
// bound_moment_order accounts for.
static double bound_conditional_order(const TailEvidence *evidence, const GraphFactor *factor,
                                      Expr symbol, RangeEnd end) {
    Range range = get_bound_variable(evidence, factor, symbol)->range;
    if (factor->dist->dimension > 1 || factor->row_count > 1 ||
        !ex_is_infinite(end == LOWER_END ? range.lo : range.hi))
        return MIN_TAIL_ORDER;
    RowFunction kernel = {factor,
                          build_expanded_log(factor->dist->kernel, factor->dist->assumptions),
                          .symbol = symbol};
    return measure_decay(kernel, range, end)->rate > 0 ? INFINITY : MIN_TAIL_ORDER;
}

// Adds a prior that has no linear predictor, which must factorise or be proper.
static bool add_general_prior(TailEvidence *evidence, const GraphFactor *factor) {
    ExprList terms = {0}, symbols = dist_get_symbols(factor->dist);
    bool is_split = split_prior(factor, &terms), is_proper = factor->dist->propriety.finite == YES;
    bool is_gaussian =
        is_proper && factor_find_unknowns(factor, factor->log_density).count == symbols.count;
    for (int k = 0; k < symbols.count; k++)
        is_gaussian &= bound_degree(factor->log_density, symbols.items[k]) == 2;
    for (int k = 0; k < symbols.count; k++) {
        const GraphVariable *variable = get_bound_variable(evidence, factor, symbols.items[k]);
        bool is_location = is_location_variable(variable);
        if (variable->states || (is_split && is_location && ex_is_zero(terms.items[k])))
            continue;
        if (is_split && !is_location) {
            if (!add_univariate_factor(evidence, factor, terms.items[k], symbols.items[k]))
                return false;
            continue;
        }
        if (!is_proper)
            return report_unbounded_factor(factor);
        for (int slot = variable->offset; slot < variable->offset + variable->size; slot++) {
            if (is_location)
                add_location_bound(evidence, slot, is_gaussian ? INFINITY : 0);
            for (RangeEnd end = LOWER_END; !is_location && end < END_COUNT; end++)
                evidence->bounds[slot][end].order +=
                    bound_conditional_order(evidence, factor, symbols.items[k], end);
        }
    }
    return true;
}

static bool add_factor(TailEvidence *evidence, const GraphFactor *factor,
                       const Predictor *predictor) {
    if (add_matrix_prior(evidence, factor))
        return true;
    if (factor->kind == FACTOR_OBSERVED && !add_covariance_decay(evidence, factor))
        return report_unbounded_factor(factor);
    if (add_multivariate_sites(evidence, factor))
        return true;
    ExprList unknowns = factor_find_unknowns(factor, factor->log_density);
    bool has_predictor =
        predictor->log_density && has_separate_dispersions(evidence, factor, predictor);
    bool is_prior = factor->kind == FACTOR_PRIOR;
    // The prior of a variable that is not a location is never a site.
    if (is_prior && !is_location_variable(
                        get_bound_variable(evidence, factor, factor->dist->variables[0].symbol)))
        has_predictor = false;
    if (has_predictor && !add_predictor_factor(evidence, factor, predictor))
        return false;
    if (has_predictor && predictor->is_linear)
        return true;
    bool has_location = false;
    for (int k = 0; k < unknowns.count; k++)
        has_location |=
            is_location_variable(get_bound_variable(evidence, factor, unknowns.items[k]));
    evidence->has_other_factors |= has_location;
    if (is_prior)
        return add_general_prior(evidence, factor);
    if (has_predictor)
        return true;
    add_log_scale_regression(evidence, factor, predictor);
    if (unknowns.count == 1 && !has_location &&
        !get_bound_variable(evidence, factor, unknowns.items[0])->states &&
        factor_find_unknowns(factor, factor->support).count == 0)
        return add_univariate_factor(evidence, factor, factor->log_density, unknowns.items[0]);
    if (factor->kind == FACTOR_OBSERVED && factor->dist->dimension == 1)
        add_mixture(evidence, factor);
    return true;
}

bool collect_tail_evidence(TailEvidence *evidence, const Predictor *predictors) {
    const ModelGraph *graph = evidence->graph;
    evidence->bounds = heap_alloc_bytes(sizeof *evidence->bounds * (size_t)graph->slot_count);
    evidence->magnitudes = measure_magnitudes(graph, predictors);
    evidence->tied_slot = evidence->fitted_slot = -1;
    for (int k = 0; k < graph->factor_count; k++)
        if (!add_factor(evidence, &graph->factors[k], &predictors[k]) || !budget_consume(0))
            return false;
    return true;
}
