#include "inference/mcmc/envelopes.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "expr/lists.h"
#include "runtime/heap.h"

// The family of a row, with a new symbol for each argument that has unknowns.
typedef struct {
    const GraphFactor *factor;
    const Distribution *dist;
    const Family *family; // NULL if it has no univariate density
    Expr *arguments;
    ExprList symbols;
    const Assumptions *assumptions; // the ranges of `symbols`
} GeneralRow;

static GeneralRow generalize_row(const GraphFactor *factor, const Distribution *dist) {
    const Family *family = dist->dimension == 1 ? dist_get_family(dist) : NULL;
    GeneralRow row = {factor, dist, .family = family && family->density ? family : NULL};
    if (!row.family)
        return row;
    row.arguments = COPY_ARRAY(dist->arguments, family->parameter_count, 0);
    for (int k = 0; k < family->parameter_count; k++) {
        if (factor_find_unknowns(factor, dist->arguments[k]).count == 0)
            continue;
        Range range = range_to_open(family->parameters[k].range);
        exprs_add(&row.symbols, row.arguments[k] = ex_dummy_symbol("argument"));
        if (ex_is_closed(range.lo) && ex_is_closed(range.hi))
            row.assumptions = assumptions_set_range(row.assumptions, row.arguments[k], range);
    }
    return row;
}

// Returns the log density of x, or of log x if x is positive, at the location of the family, and
// stores the index of that argument. Returns NULL if there is no location on that scale.
static Expr build_log_maximum(const GeneralRow *row, int *index) {
    const Family *family = row->family;
    Range range = family->variable.range;
    bool is_positive = !range.is_integer && ex_is_zero(range.lo) && range.hi == ex_inf();
    if (!is_positive && !range_is_whole_line(range))
        return NULL;
    Expr x = family->variable.symbol, residual = ex_dummy_symbol("residual");
    for (*index = 0; *index < family->parameter_count; ++*index) {
        Expr location = family->parameters[*index].symbol, shifted = ex_add(location, residual);
        if (!range_is_whole_line(family->parameters[*index].range))
            continue;
        Expr density = ex_substitute(is_positive ? ex_mul(x, family->density) : family->density, x,
                                     is_positive ? ex_exp(shifted) : shifted);
        if (!ex_contains(density, location))
            return build_expanded_log(
                family_substitute(family, row->arguments,
                                  ex_substitute(density, residual, ex_int(0))),
                row->assumptions);
    }
    return NULL;
}

static Expr build_size(Expr argument, Range range, RangeEnd end) {
    Expr bound = end == LOWER_END ? range.lo : range.hi;
    return ex_is_infinite(bound) ? argument
           : end == LOWER_END    ? ex_powi(ex_sub(argument, bound), -1)
                                 : ex_powi(ex_sub(bound, argument), -1);
}

// Returns the envelopes that the bound `log_bound` on the log density gives. It must be a sum of
// terms in one argument each, of which all but the one that is used are bounded above.
static EnvelopeList split_log_bound(const GeneralRow *row, Expr log_bound) {
    EnvelopeList all = {0}, unbounded = {0};
    int unbounded_count = 0;
    for (int k = 0; k < row->family->parameter_count; k++) {
        Expr symbol = row->arguments[k];
        if (!exprs_has(row->symbols, symbol) || !ex_contains(log_bound, symbol))
            continue;
        Expr term = ex_select_terms(log_bound, exprs_create_single(symbol));
        if (exprs_select_used(row->symbols, term).count > 1)
            return (EnvelopeList){0};
        Range range = row->family->parameters[k].range;
        EnvelopeList own = {0};
        bool is_bounded = true;
        for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
            Envelope envelope = {
                build_size(row->dist->arguments[k], range, end),
                measure_decay((RowFunction){row->factor, term, .symbol = symbol}, range, end)};
            for (int index = 0; index < row->factor->row_count; index++)
                is_bounded &= envelope.decays[index].power >= 0;
            // On the whole line, one end does not bound the absolute value.
            if (range_is_whole_line(range))
                continue;
            APPEND(own.items, own.count, envelope);
            APPEND(all.items, all.count, envelope);
        }
        unbounded = is_bounded ? unbounded : own;
        unbounded_count += !is_bounded;
    }
    return unbounded_count == 0 ? all : unbounded_count == 1 ? unbounded : (EnvelopeList){0};
}

EnvelopeList list_row_envelopes(const GraphFactor *factor, const Distribution *dist) {
    GeneralRow row = generalize_row(factor, dist);
    int location = 0;
    Expr log_maximum = row.family ? build_log_maximum(&row, &location) : NULL;
    if (log_maximum) {
        // Whatever its scale, a unimodal density is at most 1/|error|.
        EnvelopeList envelopes = split_log_bound(&row, log_maximum);
        APPEND(envelopes.items, envelopes.count, (Envelope){.size = dist->arguments[location]});
        return envelopes;
    }
    if (!row.family || row.symbols.count != 1)
        return (EnvelopeList){0};
    return split_log_bound(
        &row, build_family_log_density(dist, row.arguments, factor->dist->variables[0].symbol));
}

EnvelopeList list_prior_envelopes(const GraphFactor *factor) {
    GeneralRow row = generalize_row(factor, factor->dist);
    Expr log_maximum = row.family ? build_log_maximum(&row, &(int){0}) : NULL;
    return log_maximum ? split_log_bound(&row, log_maximum) : (EnvelopeList){0};
}
