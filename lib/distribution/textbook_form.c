#include "distribution/textbook_form.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

Expr create_sample_mean_symbol(Expr y) {
    return ex_symbol(string_format("%sbar", y->name));
}

Expr write_with_sample_means(Expr e, const Assumptions *assumptions) {
    ExprList sums = e->flags & CONTAINS_COLUMN ? (ExprList){0} : ex_find_calls(e, FN_SUM);
    ExprList totals = {0}, products = {0};
    for (int k = 0; k < sums.count; k++) {
        Expr y = sums.items[k]->args[0];
        if (!ex_is_indexed(y))
            continue;
        // A total of bounded counts is a number of successes, which books leave as a sum.
        Range range = assumptions_get_range(assumptions, y);
        Expr size = get_sample_size(assumptions, y);
        if (y->name[1] || size->kind != EX_SYMBOL || (range.is_integer && range_is_bounded(range)))
            continue;
        exprs_add(&totals, sums.items[k]);
        exprs_add(&products, ex_mul(size, create_sample_mean_symbol(y)));
    }
    // With sums of covariates too, as in a regression, means would not shorten the formula.
    return totals.count == 1 ? ex_substitute_list(e, totals, products) : e;
}

// Returns the mean of `dist` where it is finite, or NULL unless `dist` has a univariate family.
static Expr get_finite_mean(const Distribution *dist) {
    Expr mean = dist_get_family(dist) && dist->dimension == 1 ? dist->family->mean : NULL;
    return mean && !ex_is_call(mean, FN_IF) ? family_instantiate(dist, mean) : NULL;
}

// Returns the weight w of `estimate` if `mean` = w·estimate + (1 − w)·`prior_mean` with w in (0, 1)
// and free of `statistic`, and otherwise NULL.
static Expr find_estimate_weight(Expr mean, Expr prior_mean, Expr estimate, Expr statistic,
                                 const Assumptions *assumptions) {
    Expr weight =
        ex_simplify(ex_div(ex_sub(mean, prior_mean), ex_sub(estimate, prior_mean)), assumptions);
    bool is_weight = ex_is_valid(weight) && !ex_contains(weight, statistic) &&
                     is_positive(weight, assumptions) &&
                     is_positive(ex_one_minus(weight), assumptions);
    return is_weight ? weight : NULL;
}

void show_weighted_average(const Distribution *prior, const Distribution *posterior,
                           const Message *label, Derivation *steps) {
    Expr prior_mean = get_finite_mean(prior), mean = get_finite_mean(posterior);
    if (!steps || !ex_is_valid(prior_mean) || !ex_is_valid(mean) || mean->flags & CONTAINS_COLUMN)
        return;
    const Assumptions *assumptions = posterior->assumptions;
    ExprList others =
        exprs_subtract(ex_find_symbols(mean), ex_find_symbols(dist_collect_formulas(prior)));
    ExprList statistics = ex_find_calls(mean, FN_SUM);
    statistics = statistics.count > 0 ? statistics : others;
    // The estimate is a statistic, or its ratio to a sample size or a number of trials.
    ExprList sizes = {0};
    if (statistics.count == 1 && ex_is_call(statistics.items[0], FN_SUM) &&
        ex_is_indexed(statistics.items[0]->args[0]))
        exprs_add(&sizes, get_sample_size(assumptions, statistics.items[0]->args[0]));
    exprs_add(&sizes, ex_int(1));
    exprs_add_missing(&sizes, others);
    for (int k = 0; k < statistics.count * sizes.count; k++) {
        Expr statistic = statistics.items[k / sizes.count], size = sizes.items[k % sizes.count];
        Expr estimate = ex_div(statistic, size), slope, intercept, t = ex_dummy_symbol("t");
        if (size == statistic ||
            !match_linear(ex_substitute(mean, statistic, t), t, assumptions, &slope, &intercept))
            continue;
        Expr weight = find_estimate_weight(mean, prior_mean, estimate, statistic, assumptions);
        if (!weight)
            continue;
        Expr w =
            ex_create_fresh_symbol("w", ex_list(2, (Expr[]){mean, posterior->variables[0].symbol}));
        Step *step = step_write(steps, "weighted-average", "The mean is a weighted average",
                                ex_is_kind(prior_mean, EX_ADD) || ex_has_minus_sign(prior_mean)
                                    ? "$%p = %m · %m + (1 − %m) · (%m)$,  $%m = %m$"
                                    : "$%p = %m · %m + (1 − %m) · %m$,  $%m = %m$",
                                label, w, write_with_sample_means(estimate, assumptions), w,
                                prior_mean, w, weight);
        step_explain(step,
                     "The estimate from the data has weight $%m$, and the prior mean has the rest.",
                     w);
        step_claim_equal(step, mean,
                         ex_add(ex_mul(weight, estimate), ex_mul(ex_one_minus(weight), prior_mean)),
                         assumptions);
        return;
    }
}
