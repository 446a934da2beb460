// Removes propriety conditions that continuous data satisfy with probability 1.
#include "inference/exact/posterior.h"

#include "algebra/derivative.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"

// Returns true if the per-row term `row` is 0 for at most one value of `y` and positive elsewhere.
static bool has_at_most_one_zero(Expr row, Expr y, const Assumptions *assumptions) {
    if (row->flags & CONTAINS_REDUCTION || !is_nonnegative(row, assumptions))
        return false;
    Expr first_derivative =
        ex_differentiate(ex_is_call(row, FN_ABS) ? row->args[0] : ex_get_base(row), y);
    return ex_is_valid(first_derivative) && (is_positive(first_derivative, assumptions) ||
                                             is_negative(first_derivative, assumptions));
}

// Returns the per-row term of which `e` is the sample sum, minimum or maximum; otherwise `e`.
static Expr extract_row_term(Expr e, const Likelihood *likelihood, const Assumptions *assumptions) {
    if (ex_is_reduction(e))
        return ex_is_call(e, FN_COUNT) ? e : e->args[0];
    ExprList sums = ex_find_calls(e, FN_SUM);
    if (sums.count != 1)
        return e;
    Expr row = ex_substitute(ex_substitute(e, sums.items[0], sums.items[0]->args[0]),
                             likelihood->size, ex_int(1));
    Expr total = build_sample_sum(row, likelihood->size, assumptions);
    return is_identically_zero(ex_sub(total, e), assumptions) ? row : e;
}

static bool is_centered_sum_of_squares(Expr e, const Likelihood *likelihood,
                                       const Assumptions *assumptions) {
    Expr y = likelihood->variable, mean = ex_div(ex_call1(FN_SUM, y), likelihood->size);
    return ex_is_call(e, FN_SUM) && ex_is_int(ex_get_exponent(e->args[0]), 2) &&
           is_identically_zero(ex_sub(ex_get_base(e->args[0]), ex_sub(y, mean)), assumptions);
}

// Returns the condition to which `0 < e` reduces when data of probability 0 are excluded, or NULL
// if it does not reduce.
static Expr reduce_positivity_condition(Expr e, const Likelihood *likelihood,
                                        const Assumptions *assumptions) {
    if (likelihood->observations || likelihood->dist->variables[0].range.is_integer)
        return NULL;
    e = ex_has_minus_sign(e) ? e : ex_strip_coefficient(e);
    if (is_centered_sum_of_squares(e, likelihood, assumptions))
        return ex_less(ex_int(1), likelihood->size);
    Expr row = extract_row_term(e, likelihood, assumptions);
    return has_at_most_one_zero(row, likelihood->variable, assumptions) ? ex_bool(true) : NULL;
}

const Distribution *apply_almost_sure_propriety(const Model *model, const Distribution *dist) {
    if (dist->propriety.finite != UNKNOWN || !dist->propriety.condition)
        return dist;
    ExprList conjuncts = ex_get_conjuncts(dist->propriety.condition);
    Expr condition = ex_bool(true);
    const Message *exceptions = NULL;
    for (int k = 0; k < conjuncts.count; k++) {
        Expr conjunct = conjuncts.items[k], residual = NULL;
        Expr difference =
            ex_is_call(conjunct, FN_LESS) ? ex_sub(conjunct->args[1], conjunct->args[0]) : NULL;
        for (int j = 0; difference && !residual && j < model->likelihood_count; j++)
            residual =
                reduce_positivity_condition(difference, &model->likelihoods[j], model->assumptions);
        if (residual)
            exceptions =
                message_join(exceptions, " or ",
                             format_message("$%m = %m$", conjunct->args[1], conjunct->args[0]));
        residual = residual ? residual : conjunct;
        if (!exprs_has(ex_get_conjuncts(condition), residual))
            condition = ex_and(condition, residual);
    }
    if (!exceptions)
        return dist;
    const Message *reason =
        format_message("it %sfails only for data with %p, which have probability 0",
                       condition == ex_bool(true) ? "" : "then ", exceptions);
    Convergence propriety = create_propriety(condition, reason);
    propriety.numerical = dist->propriety.numerical;
    return dist_replace_propriety(dist, propriety);
}
