// Evaluates queries conditional on an event, as in mean(theta | theta > 1).
#include "interp/query_target.h"

#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "inference/exact/update.h"
#include "inference/quadrature/measure.h"
#include "query/query.h"
#include "runtime/heap.h"

#include <math.h>

Expr compute_conditional_mean(const Distribution *dist, Expr quantity, Expr event) {
    if (event == ex_bool(false))
        return set_error("The condition after `|` is false for the known values.");
    Expr probability = dist_compute_probability(dist, event);
    if (!probability)
        return NULL;
    if (ex_evaluate_sign(probability) == 0)
        return set_undefined_error("The condition $%m$ has probability 0.", event);
    Expr partial_mean = dist_compute_mean(dist, ex_is_condition(quantity)
                                                    ? ex_and(quantity, event)
                                                    : ex_mul(quantity, create_indicator(event)));
    // Unlike a probability, a mean by quadrature is not computed on the log scale.
    if (ex_is_kind(partial_mean, EX_REAL) && fabs(partial_mean->real) < MIN_DOUBLE_PROBABILITY &&
        ex_evaluate(probability) < MIN_DOUBLE_PROBABILITY)
        return set_unable_error(
            "The probability of the condition $%m$ is too small to compute a mean given it.",
            event);
    return partial_mean ? canonicalize_result(ex_div(partial_mean, probability), dist->assumptions)
                        : NULL;
}

Expr compute_conditional_variance(const Distribution *dist, Expr quantity, Expr event) {
    Expr mean = compute_conditional_mean(dist, quantity, event);
    if (!mean || ex_is_infinite(mean))
        return mean ? set_undefined_error("The mean is not finite, so there is no variance.")
                    : NULL;
    return compute_conditional_mean(dist, ex_powi(ex_sub(quantity, mean), 2), event);
}

const Distribution *truncate_to_event(const Distribution *dist, Expr event, Expr quantity) {
    ExprList symbols = dist_get_symbols(dist), event_symbols = ex_find_symbols(event);
    int index = event_symbols.count == 1 ? exprs_find_index(symbols, event_symbols.items[0]) : -1;
    if (index < 0)
        return NULL;
    // Truncating a range that depends on another variable would also truncate that variable's
    // range.
    if (dist->dimension > 2 || range_depends_on_any(dist->variables[index].range, symbols)) {
        ExprList query_symbols = ex_find_symbols(quantity);
        bool is_same_variable =
            query_symbols.count == 1 && query_symbols.items[0] == event_symbols.items[0];
        dist = is_same_variable ? dist_marginalize(dist, event_symbols, NULL) : NULL;
        index = 0;
    }
    Region region;
    if (!dist || !dist->kernel ||
        !solve_condition(event, dist->variables[index], dist->assumptions, &region) ||
        region.count != 1 || region.ranges[0].lo == region.ranges[0].hi)
        return NULL;
    Variable *variables = COPY_ARRAY(dist->variables, dist->dimension, 0);
    variables[index].range = region.ranges[0];
    return dist_normalize_kernel(dist->kernel, dist->dimension, variables, dist->assumptions, NULL);
}

const Distribution *update_by_event(const Distribution *dist, Expr event, Expr quantity) {
    Factorization joint =
        factorization_prune(dist_factorize(dist), ex_list(2, (Expr[]){quantity, event}));
    ExprList kept = factorization_get_symbols(factorization_prune(joint, quantity));
    Expr weight = create_indicator(event);
    for (int i = joint.count - 1; i >= 0; i--) {
        const Distribution *factor = joint.factors[i];
        if (exprs_has(kept, factor->variables[0].symbol) || !factorization_is_leaf(joint, i))
            continue;
        Expr value = expect_over_factor(factor, weight, joint.assumptions);
        weight = value ? value : weight;
        joint = value ? factorization_replace(joint, i, NULL) : joint;
    }
    weight = ex_simplify(weight, joint.assumptions);
    if (joint.count == 0 || factorization_get_symbols(joint).count > 2 ||
        ex_contains_call(weight, FN_EQUAL) || ex_is_zero(weight))
        return NULL;
    LogLikelihood loglik = {ex_int(0), ex_bool(true), .is_complete = true};
    ExprList factors = ex_get_factors(weight);
    for (int i = 0; i < factors.count; i++) {
        Expr factor = factors.items[i];
        if (ex_is_call(factor, FN_IF) && ex_is_zero(factor->args[2])) {
            loglik.support = ex_and(loglik.support, factor->args[0]);
            factors.items[i] = factor->args[1];
        }
    }
    loglik.log_likelihood = build_expanded_log(ex_mul_list(factors), joint.assumptions);
    const BayesUpdate *update =
        compute_bayes_update(factorization_to_dist(joint), loglik, true, joint.assumptions);
    return update ? update->posterior : NULL;
}
