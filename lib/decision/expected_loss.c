// The expected loss of a given action.
#include "decision/problem.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/exact/closed_expectation.h"
#include "inference/expected_value.h"
#include "query/query.h"
#include "runtime/error.h"

bool separate_loss_terms(const Distribution *dist, const Loss *loss, LinearCombination *terms) {
    const Assumptions *assumptions =
        assumptions_set_range(dist->assumptions, loss->action, loss->range);
    ExprList variables = dist_get_symbols(dist);
    *terms = collect_coefficients(expand_logs(loss->formula, assumptions), variables, assumptions);
    for (int i = 0; i < terms->parts.count; i++) {
        Expr part = terms->parts.items[i];
        if (!ex_contains(part, loss->action))
            continue;
        Expr action_free = ex_substitute(part, loss->action, ex_int(!ex_is_exp(part)));
        Expr ratio = ex_simplify(ex_div(part, action_free), assumptions);
        if (!ex_is_valid(ratio) || ex_contains_any(ratio, variables))
            return false;
        terms->parts.items[i] = action_free;
        terms->coefficients.items[i] = ex_mul(terms->coefficients.items[i], ratio);
    }
    return true;
}

// Takes expectations term by term and substitutes `action` afterwards, which keeps its formula out
// of the integrals. Returns NULL if the loss does not separate.
static Expr sum_term_risks(const Distribution *dist, const Loss *loss, Expr action) {
    LinearCombination terms;
    if (loss_has_several_actions(loss) || !loss_is_smooth(loss) ||
        !separate_loss_terms(dist, loss, &terms))
        return NULL;
    for (int i = 0; i < terms.parts.count; i++) {
        Expr mean = terms.parts.items[i] = dist_compute_mean(dist, terms.parts.items[i]);
        if (!mean || mean->flags & CONTAINS_INFINITY) {
            error_recover_from(ERRORS_NO_RESULT);
            return NULL;
        }
    }
    return canonicalize_result(ex_substitute(combination_to_expr(terms), loss->action, action),
                               dist->assumptions);
}

// Returns E[g] by quadrature, or NULL. At an inexact action, the closed form would be a long
// polynomial in a long fraction.
static Expr integrate_risk(const Distribution *dist, Expr g) {
    Expr name = g;
    Factorization joint = dist_factorize_for(dist, &g);
    if (factorization_get_symbols(joint).count != 1 ||
        factorization_find_unknowns(joint, g).count > 0 || !require_proper(dist))
        return NULL;
    Expr risk =
        canonicalize_result(compute_expected_value_numeric(joint, g, name), dist->assumptions);
    error_recover_from(ERRORS_NO_RESULT);
    return risk;
}

Expr compute_expected_loss(const Distribution *dist, const Loss *loss, Expr action) {
    Expr weight, target, risk;
    if (loss_is_squared(loss, dist_get_symbols(dist), dist->assumptions, &weight, &target)) {
        Expr variance = dist_compute_variance(dist, target),
             mean = variance ? dist_compute_mean(dist, target) : NULL;
        if (!mean || ex_is_infinite(variance))
            return mean ? variance : NULL;
        risk = ex_mul(weight, ex_add(variance, ex_powi(ex_sub(action, mean), 2)));
        return canonicalize_result(risk, dist->assumptions);
    }
    if (!ex_is_closed(action) && ((risk = sum_term_risks(dist, loss, action)) || has_error()))
        return risk;
    Expr g = loss_evaluate(loss, ex_rationalize(action));
    if (!ex_is_valid(g))
        return set_undefined_error("The loss is undefined at the action $%m$.", action);
    risk = action->flags & CONTAINS_REAL ? integrate_risk(dist, loss_evaluate(loss, action)) : NULL;
    risk = risk || has_error() ? risk : dist_compute_mean(dist, g);
    bool rounded = risk && action->flags & CONTAINS_REAL && ex_is_closed(risk);
    return rounded ? ex_real(ex_evaluate(risk)) : risk;
}

// Returns the expected loss of `cases`, a nested `if`, with one case for each of its actions.
static Expr compute_case_risks(const Distribution *dist, const Loss *loss, Expr cases,
                               const Assumptions *assumptions) {
    if (!ex_is_call(cases, FN_IF)) {
        Expr risk = compute_expected_loss(dist, loss, cases);
        // The condition of the decision ensures that the last case has a finite risk.
        risk = has_finiteness_condition(risk) ? risk->args[1] : risk;
        return risk ? ex_simplify(risk, assumptions) : NULL;
    }
    Expr condition = cases->args[0];
    Expr then = compute_expected_loss(dist, loss, cases->args[1]);
    Expr otherwise = then ? compute_case_risks(dist, loss, cases->args[2],
                                               assumptions_add(assumptions, ex_not(condition)))
                          : NULL;
    if (!otherwise)
        return NULL;
    return ex_if(condition, ex_simplify(then, assumptions_add(assumptions, condition)), otherwise);
}

// The risk at a Gamma or Beta quantile in symbols is several lines of nested tail areas.
static bool has_symbolic_quantile(Expr action) {
    return !ex_is_closed(action) &&
           (ex_contains_call(action, FN_QGAMMA) || ex_contains_call(action, FN_QBETA));
}

Expr remove_binary_cases(Expr e, const Assumptions *assumptions) {
    bool has_cases = e && (ex_is_condition(e) || ex_contains_call(e, FN_IF));
    ExprList symbols = has_cases ? ex_find_symbols(e) : (ExprList){0};
    for (int k = 0; k < symbols.count; k++) {
        Expr x = symbols.items[k];
        Range range = assumptions_get_range(assumptions, x);
        if (!range.is_integer || !ex_is_zero(range.lo) || !ex_is_one(range.hi))
            continue;
        Expr at_zero = ex_substitute(e, x, range.lo), at_one = ex_substitute(e, x, range.hi);
        if (ex_is_condition(e))
            return is_proved(ex_and(at_zero, at_one), assumptions) ? ex_bool(true) : e;
        Expr line = ex_add(at_zero, ex_mul(ex_sub(at_one, at_zero), x));
        if (ex_is_valid(line) && !(line->flags & CONTAINS_INFINITY) &&
            !ex_contains_call(line, FN_IF))
            return line;
    }
    return e;
}

Expr compute_minimum_risk(const Distribution *dist, const Loss *loss, const Decision *decision) {
    ExprList risks = decision->risks;
    const Assumptions *assumptions = assumptions_add(dist->assumptions, decision->condition);
    if (risks.count > 1) {
        Expr minimum = ex_call(FN_MIN, risks.count, risks.items);
        return canonicalize_result(
            loss->choices.count ? minimum : remove_binary_cases(minimum, assumptions), assumptions);
    }
    if (decision->cases) {
        Expr risk = compute_case_risks(dist, loss, decision->cases, assumptions);
        // An action that needs no cases meets its exceptions continuously, and so does its risk.
        bool is_continuous =
            ex_is_call(risk, FN_IF) && decision->action == decision->cases->args[1];
        return is_continuous ? risk->args[1] : risk;
    }
    if (!decision->action || has_symbolic_quantile(decision->action))
        return NULL;
    Expr risk = compute_expected_loss(dist, loss, decision->action);
    return risk && decision->condition != ex_bool(true) ? ex_simplify(risk, assumptions) : risk;
}
