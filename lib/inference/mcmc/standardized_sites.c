#include "inference/mcmc/standardized_sites.h"

#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/heap.h"

// Returns the only variable of `graph` that is not a location, if all are scalars and it is
// continuous on (0, inf); otherwise NULL.
static const GraphVariable *find_sole_scale(const ModelGraph *graph) {
    const GraphVariable *scale = NULL;
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        if (ex_is_indexed(variable->symbol) || (scale && !is_location_variable(variable)))
            return NULL;
        scale = is_location_variable(variable) ? scale : variable;
    }
    return scale && range_has_same_bounds(scale->range, make_positive_range()) && !scale->states
               ? scale
               : NULL;
}

// Returns the power s of `scale` such that `exponent` is a constant plus s times a linear function
// of the locations, and stores the coefficients in `tilt`. Returns NULL if there is none.
static Expr match_exponent(const ModelGraph *graph, const GraphVariable *scale, Expr exponent,
                           double *tilt) {
    ExprList terms = ex_get_terms(ex_expand(exponent));
    Expr common = NULL;
    for (int k = 0; k < terms.count; k++) {
        if (ex_is_closed(terms.items[k]))
            continue;
        Expr power = NULL, location = NULL;
        Expr rest = ex_split_factors(terms.items[k], exprs_create_single(scale->symbol), &power);
        Expr coefficient = ex_split_factors(rest, ex_find_symbols(rest), &location);
        int slot = ex_is_one(location)               ? scale->offset
                   : ex_is_kind(location, EX_SYMBOL) ? graph_find_slot(graph, location)
                                                     : -1;
        if (slot < 0 || ex_get_base(power) != scale->symbol ||
            !ex_is_closed(ex_get_exponent(power)) || (common && common != power))
            return NULL;
        tilt[slot] += ex_evaluate(coefficient);
        common = power;
    }
    return common;
}

// Returns the only observed factor of `graph`, or NULL. Each prior must have no other unknown, and
// be proper, flat or 1/`scale`. The other factors are censored, so they are at most 1.
static const GraphFactor *find_sole_sample(const ModelGraph *graph, const GraphVariable *scale) {
    const GraphFactor *sample = NULL;
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        Expr kernel = factor->dist->kernel;
        if (factor->kind == FACTOR_PRIOR &&
            (factor->binding_count > factor->dist->dimension ||
             !(factor->dist->propriety.finite == YES || ex_is_closed(kernel) ||
               kernel == ex_powi(scale->symbol, -1))))
            return NULL;
        if (factor->kind == FACTOR_OBSERVED && sample)
            return NULL;
        sample = factor->kind == FACTOR_OBSERVED ? factor : sample;
    }
    return sample;
}

// Returns the η that fits each row of `factor` exactly, or NULL unless the density of the row is
// `power` times a function of `power` times the difference from that.
static const TapeNode *find_standardized_fits(const GraphFactor *factor, const Predictor *predictor,
                                              Expr power) {
    const Assumptions *assumptions = factor->dist->assumptions;
    Expr scale = ex_get_base(power), eta = predictor->symbol;
    Expr fit = find_unique_root(
        ex_differentiate(ex_substitute(predictor->log_density, scale, ex_int(1)), eta),
        (Variable){eta, make_real_range()}, assumptions);
    if (!fit)
        return NULL;
    Expr standardized = ex_substitute(predictor->log_density, eta, ex_add(fit, ex_div(eta, power)));
    return is_identically_zero(ex_differentiate(ex_sub(standardized, ex_log(power)), scale),
                               assumptions)
               ? factor_emit_expr(&(Tape){0}, factor, fit, (ExprList){0}, NULL)
               : NULL;
}

SiteList list_standardized_sites(const ModelGraph *graph, Expr exponent, double *tilt) {
    const GraphVariable *scale = find_sole_scale(graph);
    Expr power = scale ? match_exponent(graph, scale, exponent, tilt) : NULL;
    const GraphFactor *factor = power ? find_sole_sample(graph, scale) : NULL;
    // The rows beyond one for each slot make a power of s that is integrable at 0.
    if (!factor || factor->row_count <= graph->slot_count + 1)
        return (SiteList){0};
    const Predictor *predictors = find_predictors(graph),
                    *predictor = &predictors[factor - graph->factors];
    const TapeNode *fits =
        predictor->is_linear ? find_standardized_fits(factor, predictor, power) : NULL;
    if (!fits)
        return (SiteList){0};
    RowFunction function = {factor, predictor->log_density, predictor->symbol,
                            exprs_create_single(scale->symbol), (double[]){1}};
    const Decay *lower = measure_decay(function, make_real_range(), LOWER_END),
                *upper = measure_decay(function, make_real_range(), UPPER_END);
    Span *span = span_create(graph->slot_count, measure_magnitudes(graph, predictors));
    SiteList sites = {0};
    int rank = 0;
    for (int row = 0; row < factor->row_count; row++) {
        if (!(lower[row].rate > 0 && upper[row].rate > 0))
            return (SiteList){0};
        Site site = create_site(graph, predictor, row);
        int *slots = COPY_ARRAY(site.slots, site.count, 1);
        double *coefficients = COPY_ARRAY(site.coefficients, site.count, 1);
        slots[site.count] = scale->offset;
        coefficients[site.count] = site.offset - tape_get_value(fits, row);
        site = (Site){site.count + 1, slots, coefficients, 0, {lower[row], upper[row]}};
        rank += span_add(span, &site, NULL);
        APPEND(sites.items, sites.count, COPY(&site));
    }
    return rank == graph->slot_count ? sites : (SiteList){0};
}
