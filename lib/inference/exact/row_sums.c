#include "inference/exact/row_sums.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/lists.h"
#include "runtime/string_buffer.h"

#include <assert.h>

// The parts of one row that contain no target, and the indexed symbols that stand for them.
typedef struct {
    ExprList targets, symbols, values;
    Expr response; // the factor's variable, which has a plus sign in a value of unknown sign
    const Assumptions *assumptions;
} RowAbbreviations;

static const Assumptions *assume_same_sign(const Assumptions *assumptions, Expr symbol,
                                           Expr value) {
    Range range = make_positive_range();
    range.includes_lo = !is_positive(value, assumptions);
    return is_nonnegative(value, assumptions) ? assumptions_set_range(assumptions, symbol, range)
                                              : assumptions;
}

// Returns `e`, which has no target, with a symbol for its factors that vary by row.
static Expr abbreviate_value(RowAbbreviations *row, Expr e) {
    Expr value, scalar = ex_split_factors(e, sample_find_indexed(e), &value);
    if (ex_is_one(value) || value->kind == EX_SYMBOL)
        return e;
    ExprList leading = ex_contains(value, row->response) ? exprs_create_single(row->response)
                                                         : sample_find_indexed(value);
    // A value of known sign is made nonnegative, as in 1 − y for a binary y.
    bool is_negated = value->kind == EX_ADD && !is_nonnegative(value, row->assumptions) &&
                      (is_nonnegative(ex_neg(value), row->assumptions) ||
                       ex_has_minus_sign(ex_select_terms(value, leading)));
    if (is_negated) {
        ExprList terms = ex_get_terms(value);
        for (int k = 0; k < terms.count; k++)
            terms.items[k] = ex_neg(terms.items[k]);
        value = ex_add_list(terms);
        scalar = ex_neg(scalar);
    }
    int index = exprs_find_index(row->values, value);
    if (index < 0) {
        index = row->values.count;
        exprs_add(&row->values, value);
        exprs_add(&row->symbols, ex_indexed_symbol(string_format("row value %d", index)));
        row->assumptions = assume_same_sign(row->assumptions, row->symbols.items[index], value);
    }
    assert(row->symbols.items);
    return ex_mul(scalar, row->symbols.items[index]);
}

static Expr abbreviate_row(Expr e, void *context) {
    RowAbbreviations *row = context;
    if (!(e->flags & CONTAINS_INDEXED) || ex_is_condition(e))
        return e;
    if (!ex_contains_any(e, row->targets))
        return abbreviate_value(row, e);
    Expr x = row->targets.items[0], dependent = NULL;
    if (e->kind == EX_ADD && row->targets.count == 1 && bound_degree(e, x) == 1)
        return ex_add(ex_mul(x, abbreviate_value(row, ex_differentiate(e, x))),
                      abbreviate_value(row, ex_substitute(e, x, ex_int(0))));
    if (e->kind != EX_ADD && e->kind != EX_MUL)
        return ex_map_args(e, abbreviate_row, row);
    Expr others = abbreviate_value(
        row, (e->kind == EX_ADD ? ex_split_terms : ex_split_factors)(e, row->targets, &dependent));
    dependent = dependent->kind == e->kind ? ex_map_args(dependent, abbreviate_row, row)
                                           : abbreviate_row(dependent, row);
    return (e->kind == EX_ADD ? ex_add : ex_mul)(others, dependent);
}

// Returns what is shown for `sum`, which is over the selected rows of `factor`, and defines it.
static Expr name_selected_sum(RowSums *sums, const RowFactor *factor, Expr sum) {
    static const char *const names[] = {"S", "T", "U", "V"};
    Expr body = sum->args[0], avoided = exprs_to_expr(sums->shown), name = NULL;
    bool is_mean = body == factor->variable && !ex_get_subscript(body);
    for (int k = 0; !name || (!is_mean && ex_contains(ex_mul(avoided, factor->density), name)); k++)
        name = ex_symbol(is_mean ? string_format("%sbar[%s]", body->name, factor->subscript)
                         : k < 4 ? string_format("%s[%s]", names[k], factor->subscript)
                                 : string_format("S%d[%s]", k, factor->subscript));
    sums->note = message_join(sums->note, ", ",
                              is_mean ? format_message("$%m$ is the mean of $%m$", name, body)
                                      : format_message("$%m$ is the sum of $%m$", name, body));
    sums->assumptions = assume_same_sign(sums->assumptions, name, sum);
    return is_mean ? ex_mul(factor->size, name) : name;
}

static Expr intern_sum(RowSums *sums, const RowFactor *factor, Expr sum) {
    int index = factor->selection ? -1 : exprs_find_index(sums->sums, sum);
    assert(index < 0 || sums->symbols.items);
    if (index >= 0)
        return sums->symbols.items[index];
    Expr symbol = ex_dummy_symbol("sum");
    exprs_add(&sums->shown, factor->selection ? name_selected_sum(sums, factor, sum) : sum);
    exprs_add(&sums->symbols, symbol);
    exprs_add(&sums->sums, sum);
    sums->assumptions = assume_same_sign(sums->assumptions, symbol, sum);
    return symbol;
}

static Expr select_log_terms(const RowSums *sums, const RowFactor *factor) {
    const Assumptions *assumptions = assumptions_merge(factor->assumptions, sums->assumptions);
    return ex_select_terms(build_expanded_log(factor->density, assumptions), sums->targets);
}

// Returns the terms of `e`, with a factor that has no target distributed over a sum of terms.
static ExprList list_target_terms(Expr e, ExprList targets) {
    ExprList terms = ex_get_terms(e), result = {0};
    for (int k = 0; k < terms.count; k++) {
        Expr dependent, weight = ex_split_factors(terms.items[k], targets, &dependent);
        ExprList inner = dependent->kind == EX_ADD
                             ? list_target_terms(ex_select_terms(dependent, targets), targets)
                             : exprs_create_single(dependent);
        for (int j = 0; j < inner.count; j++)
            exprs_add(&result, ex_mul(weight, inner.items[j]));
    }
    return result;
}

// Returns those terms with equal functions of the targets combined.
static ExprList collect_target_terms(Expr e, ExprList targets) {
    ExprList terms = list_target_terms(e, targets), parts = {0}, weights = {0};
    for (int k = 0; k < terms.count; k++) {
        Expr part, weight = ex_split_factors(terms.items[k], targets, &part);
        exprs_add_to_group(&parts, &weights, part, weight);
    }
    for (int k = 0; k < parts.count; k++) {
        Expr expanded = ex_expand(weights.items[k]);
        parts.items[k] = ex_mul(
            parts.items[k], expanded->size < weights.items[k]->size ? expanded : weights.items[k]);
    }
    return parts;
}

Expr sum_log_factor(RowSums *sums, const RowFactor *factor) {
    Expr log_density = select_log_terms(sums, factor), total = ex_int(0);
    sums->assumptions = assumptions_merge(factor->assumptions, sums->assumptions);
    if (ex_is_one(factor->size))
        return log_density;
    if (ex_is_kind(factor->size, EX_SYMBOL))
        sums->assumptions = assumptions_set_range(sums->assumptions, factor->size,
                                                  make_integer_range(ex_int(1), ex_inf()));
    RowAbbreviations row = {sums->targets, .response = factor->variable,
                            .assumptions = sums->assumptions};
    ExprList terms = collect_target_terms(log_density, sums->targets);
    for (int k = 0; k < terms.count; k++)
        total = ex_add(total, abbreviate_row(terms.items[k], &row));
    total = build_sample_sum_for(total, factor->size, sums->targets, row.assumptions);
    total = ex_select_terms(distribute_in_symbols(total, sums->targets), sums->targets);
    ExprList found = ex_find_calls(total, FN_SUM), replacements = {0};
    for (int k = 0; k < found.count; k++) {
        Expr body = ex_substitute_list(found.items[k]->args[0], row.symbols, row.values);
        Expr coefficient = ex_get_coefficient(body), sum = ex_sum(ex_strip_coefficient(body));
        if (ex_is_call(sum, FN_SUM) && !ex_contains_any(sum, sums->targets))
            sum = intern_sum(sums, factor, sum);
        exprs_add(&replacements, ex_mul(coefficient, sum));
    }
    return ex_substitute_list(total, found, replacements);
}

Expr build_factor_kernel(const RowSums *sums, const RowFactor *factor) {
    const Assumptions *assumptions = assumptions_merge(factor->assumptions, sums->assumptions);
    Expr log_density = select_log_terms(sums, factor);
    if (ex_is_one(factor->size))
        return build_factored_exp(log_density, assumptions);
    ExprList terms = collect_target_terms(log_density, sums->targets);
    Expr constant = ex_int(0), exponent = ex_int(0), product = ex_int(1);
    for (int k = 0; k < terms.count; k++) {
        Expr term = terms.items[k];
        Expr body, scalar = ex_split_factors(term, sample_find_indexed(term), &body);
        bool is_log = ex_contains_call(term, FN_LOG) || ex_contains_call(term, FN_LGAMMA);
        if (ex_is_one(body))
            constant = ex_add(constant, ex_mul(factor->size, term));
        // A bare sum of the data would be displayed as a multiple of the mean of all rows.
        else if (is_log || (factor->selection && body->kind == EX_SYMBOL))
            product = ex_mul(product, build_factored_exp(term, assumptions));
        else
            exponent = ex_add(exponent, ex_mul(scalar, ex_sum(body)));
    }
    if (!ex_is_one(product))
        exponent = ex_add(exponent, ex_sum(ex_log(ex_hold(product))));
    return ex_mul(build_factored_exp(constant, assumptions), ex_exp(exponent));
}

// Returns `assumptions` with `size` as the number of rows of each indexed symbol of `e`.
static const Assumptions *assume_row_count(const Assumptions *assumptions, Expr e, Expr size) {
    ExprList symbols = sample_find_indexed(e);
    for (int k = 0; k < symbols.count; k++) {
        Expr previous = get_sample_size(assumptions, symbols.items[k]);
        if (previous != size && ex_is_kind(previous, EX_SYMBOL))
            assumptions = assumptions_remove_symbol(assumptions, previous);
        assumptions =
            assumptions_add(assumptions, ex_equal(size, ex_call1(FN_COUNT, symbols.items[k])));
    }
    return assumptions;
}

void claim_factor_kernel(Step *step, const RowSums *sums, const RowFactor *factor) {
    if (!step || !ex_is_kind(factor->size, EX_SYMBOL))
        return;
    RowSums own = {sums->targets, .assumptions = sums->assumptions};
    Expr total = sum_log_factor(&own, factor), kernel = build_factor_kernel(&own, factor);
    step_claim_proportional(step, ex_exp(ex_substitute_list(total, own.symbols, own.sums)),
                            ex_remove_holds(kernel), sums->targets,
                            assume_row_count(own.assumptions, factor->density, factor->size));
}

const Distribution *expand_row_sums(const RowSums *sums, const Distribution *dist) {
    return dist_substitute(dist, sums->symbols.count, sums->symbols.items, sums->shown.items);
}
