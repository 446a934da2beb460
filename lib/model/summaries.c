#include "model/summaries.h"

#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "runtime/error.h"

#include <math.h>

// Summaries that differ by less than this fraction agree: typed values are rounded.
static const double AGREEMENT_TOLERANCE = 1e-9;
// An inequality between statistics may fail by this fraction, which is rounding error.
static const double ROUNDING_TOLERANCE = 1e-12;

static bool is_sample_statistic(Expr e) {
    return ex_is_reduction(e) && e->function != FN_COUNT;
}

ExprList find_sample_statistics(Expr e) {
    return ex_find_nodes(e, is_sample_statistic);
}

static bool is_size_formula(const Likelihood *likelihood, Expr formula) {
    return formula == likelihood->size || ex_is_call(formula, FN_COUNT);
}

static bool extract_row_count(const Likelihood *likelihood, ExprList formulas, ExprList values,
                              long *rows) {
    Expr count = NULL, y = ex_symbol(likelihood->variable->name);
    for (int k = 0; k < formulas.count; k++) {
        if (!is_size_formula(likelihood, formulas.items[k]))
            continue;
        if (count && count != values.items[k])
            return set_error("The sample size is given twice, as $%m$ and $%m$.", count,
                             values.items[k]);
        count = values.items[k];
    }
    if (!count) {
        set_error("Summaries need the number of observations.");
        return set_error_hint("Give it on the same line, as in `count(%m) = 10`.", y);
    }
    return (ex_to_long(count, rows) && *rows >= 1) ||
           set_error(
               "The number of observations must be an integer, 1 or more, and here it is $%m$.",
               count);
}

typedef struct {
    Expr rows;
    const Assumptions *assumptions;
} SummaryContext;

static Expr expand_summary_sum(Expr e, void *context) {
    const SummaryContext *sample = context;
    if (ex_is_call(e, FN_COUNT))
        return sample->rows;
    return ex_is_call(e, FN_SUM) ? build_sample_sum(e->args[0], sample->rows, sample->assumptions)
                                 : e;
}

// Solves `formula` = `value` for one more statistic, possibly in terms of others, and adds it to
// `batch`.
static bool solve_for_statistic(Expr formula, Expr value, Batch *batch) {
    ExprList statistics = find_sample_statistics(formula);
    double tolerance = AGREEMENT_TOLERANCE * fabs(ex_evaluate(value));
    if (!statistics.count)
        return fabs(ex_evaluate(ex_sub(formula, value))) <= tolerance ||
               set_error("These summaries contradict each other: the others make one of them $%m$, "
                         "not $%m$.",
                         formula, value);
    if (ex_contains(formula, ex_fraction(1, 2)) && is_nonnegative(formula, NULL)) {
        if (ex_evaluate(value) < 0)
            return set_error("A standard deviation cannot be negative, and here it is $%m$.",
                             value);
        formula = ex_powi(formula, 2);
        value = ex_powi(value, 2);
    }
    exprs_sort(statistics);
    for (int k = statistics.count - 1; k >= 0; k--) {
        Variable unknown = {ex_dummy_symbol("s"), make_real_range()};
        Expr statistic = statistics.items[k], *totals = batch->totals.items;
        Expr residual = ex_substitute(ex_sub(formula, value), statistic, unknown.symbol);
        Expr root = find_unique_root(residual, unknown, NULL);
        if (!root)
            continue;
        for (int j = 0; j < batch->totals.count; j++)
            totals[j] = ex_expand(ex_substitute(totals[j], statistic, root));
        exprs_add(&batch->statistics, statistic);
        exprs_add(&batch->totals, ex_expand(root));
        return true;
    }
    return set_error(
        "No sample has $%m = %m$, or else that does not determine any sum of the data.", formula,
        value);
}

bool build_summary_batch(const Likelihood *likelihood, ExprList formulas, ExprList values,
                         Batch *batch) {
    long rows = 0;
    if (!extract_row_count(likelihood, formulas, values, &rows))
        return false;
    *batch = (Batch){.kind = BATCH_SUMMARY, .rows = (size_t)rows};
    SummaryContext sample = {ex_int(rows), likelihood->dist->assumptions};
    // Solve formulas with one statistic first, so that the mean is known before the standard
    // deviation.
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < formulas.count; k++) {
            Expr formula = formulas.items[k];
            if (is_size_formula(likelihood, formula) ||
                (find_sample_statistics(formula).count > 1) != pass)
                continue;
            if (!ex_is_one(likelihood->size))
                formula = ex_substitute_bound(formula, 1, &likelihood->size, &sample.rows);
            formula = summary_substitute(batch, ex_rewrite(formula, expand_summary_sum, &sample));
            if (!ex_is_valid(formula))
                return set_error("A sample of one has no spread.");
            if (!solve_for_statistic(formula, values.items[k], batch))
                return false;
        }
    return true;
}

static double evaluate_summary_statistic(const Batch *batch, Function function, Expr body) {
    return ex_evaluate(summary_substitute(batch, ex_call1(function, body)));
}

// Returns true if `a` exceeds `b` by more than rounding error; false if either is NaN.
static bool is_clearly_greater(double a, double b) {
    return a > b + ROUNDING_TOLERANCE * fabs(b);
}

static bool report_impossible_statistic(Expr statistic, const Batch *batch, const Message *reason) {
    Expr total = summary_substitute(batch, statistic);
    return set_error("No sample of %z from this model has $%m = %p$: %p.", batch->rows, statistic,
                     ex_is_integer(total) ? format_message("%m", total)
                                          : format_message("%g", ex_evaluate(total)),
                     reason);
}

static bool check_statistic(Expr statistic, Expr total, const Assumptions *assumptions,
                            const Batch *batch) {
    Expr body = statistic->args[0];
    double value = ex_evaluate(total);
    if (isnan(value))
        return true;
    if (is_integer_valued(body, assumptions) && value != floor(value)) {
        report_impossible_statistic(statistic, batch, format_message("that must be an integer"));
        return set_error_hint("If a mean was rounded, give the sum itself.");
    }
    Expr per_row = statistic->function == FN_SUM ? ex_div(total, ex_int((long)batch->rows)) : total;
    if (!is_proved(ex_less(per_row, body), assumptions) &&
        !is_proved(ex_less(body, per_row), assumptions))
        return true;
    const char *relation = statistic->function == FN_SUM ? "on average" : "equal to";
    return report_impossible_statistic(
        statistic, batch,
        format_message("$%m$ cannot be %s $%g$", body, relation, ex_evaluate(per_row)));
}

static bool check_summary_consistency(Expr y, Range support, const Batch *batch) {
    double n = (double)batch->rows, mean = evaluate_summary_statistic(batch, FN_SUM, y) / n;
    double min = evaluate_summary_statistic(batch, FN_SAMPLE_MIN, y),
           max = evaluate_summary_statistic(batch, FN_SAMPLE_MAX, y);
    double mean_square = evaluate_summary_statistic(batch, FN_SUM, ex_powi(y, 2)) / n;
    Expr squares = ex_call1(FN_SUM, ex_powi(y, 2));
    if (is_clearly_greater(mean * mean, mean_square))
        return report_impossible_statistic(squares, batch,
                                           format_message("its variance would be negative"));
    if (is_clearly_greater(evaluate_summary_statistic(batch, FN_SUM, ex_log(y)) / n, log(mean)))
        return report_impossible_statistic(
            ex_call1(FN_SUM, ex_log(y)), batch,
            format_message("the mean of the logs is at most the log of the mean"));
    if (is_clearly_greater(min, max) || is_clearly_greater(min, mean) ||
        is_clearly_greater(mean, max))
        return set_error("No sample has these summaries: the minimum, the mean and the maximum "
                         "must come in that order.");
    double lo = ex_evaluate(support.lo), hi = ex_evaluate(support.hi);
    if (is_clearly_greater((max + (n - 1) * fmax(lo, min)) / n, mean) ||
        is_clearly_greater(mean, (min + (n - 1) * fmin(hi, max)) / n))
        return set_error(
            "No sample of %z from this model has both that mean and that extreme value.",
            batch->rows);
    if (isfinite(lo) && isfinite(hi) && is_clearly_greater(mean_square, (lo + hi) * mean - lo * hi))
        return report_impossible_statistic(
            squares, batch, format_message("the support is too narrow for that spread"));
    return true;
}

bool check_summary(const Likelihood *likelihood, const Batch *batch) {
    Expr y = ex_indexed_symbol(likelihood->variable->name);
    Range support = batch_substitute_range(batch, likelihood->dist->variables[0].range);
    const Assumptions *assumptions =
        assumptions_set_range(likelihood->dist->assumptions, y, support);
    for (int k = 0; k < batch->statistics.count; k++)
        if (!check_statistic(batch_substitute(batch, batch->statistics.items[k]),
                             batch_substitute(batch, batch->totals.items[k]), assumptions, batch))
            return false;
    return check_summary_consistency(y, support, batch);
}
