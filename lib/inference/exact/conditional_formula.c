#include "inference/exact/conditional_formula.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/truncation.h"
#include "inference/exact/update.h"
#include "runtime/error.h"

static bool is_normal(const Distribution *dist) {
    return dist_get_family(dist) == family_find("Normal");
}

// Returns `e`, held if it is a number that would otherwise merge with its neighbours. A decimal is
// shown as one.
static Expr hold_number(Expr e) {
    if (!ex_is_numeric(e) || ex_is_zero(e) || ex_is_one(e))
        return e;
    bool is_decimal = !ex_is_integer(e) && ex_shortest_decimal(ex_to_double(e)) == e;
    return ex_hold(is_decimal ? ex_real(ex_to_double(e)) : e);
}

Expr build_declared_kernel(const Distribution *prior, const Assumptions *assumptions) {
    if (!is_normal(prior) || !ex_is_numeric(prior->arguments[1]) ||
        ex_is_integer(prior->arguments[1]))
        return extract_kernel(prior->kernel, dist_get_symbols(prior), assumptions);
    Expr square = ex_powi(
        ex_sub(prior->variables[0].symbol, ex_remove_holds(hold_number(prior->arguments[0]))), 2);
    return ex_exp(ex_div(square, ex_mul(ex_int(-2), hold_number(prior->arguments[1]))));
}

static const Message *append_term(const Message *sum, Expr term) {
    bool is_subtracted = sum && ex_has_minus_sign(term);
    return ex_is_zero(term)
               ? sum
               : message_join(sum, is_subtracted ? "$ − $" : "$ + $",
                              format_message("$%m$", is_subtracted ? ex_neg(term) : term));
}

static bool contains_unknown(const Model *model, Expr e) {
    ExprList symbols = ex_find_symbols(e);
    for (int k = 0; k < symbols.count; k++)
        if (model_find_prior(model, symbols.items[k]))
            return true;
    return false;
}

const Message *format_precision_form(const Model *model, const Distribution *prior,
                                     RowFactorList factors, const Assumptions *assumptions,
                                     const Message *given) {
    if (!is_normal(prior))
        return NULL;
    Expr x = prior->variables[0].symbol, variance = hold_number(prior->arguments[1]);
    const Message *precision = append_term(NULL, ex_powi(variance, -1));
    const Message *weighted = append_term(NULL, ex_div(hold_number(prior->arguments[0]), variance));
    RowSums sums = {exprs_create_single(x), .assumptions = assumptions};
    bool has_varying_weight = false;
    for (int k = 0; k < factors.count; k++) {
        Expr term = sum_log_factor(&sums, &factors.items[k]);
        ExprList powers;
        if (!match_polynomial(term, x, sums.assumptions, &powers) || powers.count != 3)
            return NULL;
        Expr weight = ex_mul(ex_int(-2), powers.items[2]);
        has_varying_weight |= contains_unknown(model, ex_mul(weight, prior->arguments[1]));
        precision = append_term(precision, ex_substitute_list(weight, sums.symbols, sums.shown));
        weighted =
            append_term(weighted, ex_substitute_list(powers.items[1], sums.symbols, sums.shown));
    }
    if (!has_varying_weight || !weighted)
        return NULL;
    return format_message("$%p ∼$ Normal(mean = $(%p)/(%p)$, var = $1/(%p)$)",
                          dist_format_variables(prior, given), weighted, precision, precision);
}

const Message *format_symbolic_conditional(const Distribution *prior, RowFactorList factors,
                                           const Assumptions *assumptions, const Message *given) {
    RowSums sums = {dist_get_symbols(prior), .assumptions = assumptions};
    LogLikelihood loglik = {ex_int(0), ex_bool(true), .is_complete = true, .is_symbolic = true};
    for (int k = 0; k < factors.count; k++)
        loglik.log_likelihood =
            ex_add(loglik.log_likelihood, sum_log_factor(&sums, &factors.items[k]));
    const BayesUpdate *update = compute_bayes_update(prior, loglik, false, sums.assumptions);
    const Distribution *untruncated = update ? dist_find_untruncated(update->posterior) : NULL;
    if (untruncated)
        return dist_format_truncated(expand_row_sums(&sums, untruncated),
                                     update->posterior->variables[0], given);
    if (!update || !dist_get_family(dist_unwrap(update->posterior))) {
        error_recover_from(ERRORS_REJECTED);
        return NULL;
    }
    return dist_format_named(expand_row_sums(&sums, update->posterior), given);
}
