// The supremum of a frequentist risk over the parameters, and the minimax property.
#include "decision/risk.h"

#include "algebra/simplify.h"
#include "inference/exact/posterior.h"
#include "query/query.h"
#include "query/supremum.h"
#include "runtime/budget.h"
#include "runtime/error.h"

// The maximum is an addition to the answer, so it gets a budget of about 6 ms.
enum { MAX_LISTED_VALUES = 200, MAXIMUM_BUDGET = 60000 };

// Returns the values of `parameter` if its prior or its range has only a few; else an empty list.
static ExprList list_parameter_values(const Model *model, Variable parameter) {
    const Prior *prior = model_find_prior(model, parameter.symbol);
    ExprList values = {0};
    long lo, hi;
    if (prior && prior->dist->dimension == 1 && dist_is_discrete(prior->dist))
        for (int k = 0; k < dist_count_components(prior->dist); k++)
            exprs_add(&values, prior->dist->components[k].dist->point);
    else if (is_short_range(parameter.range, MAX_LISTED_VALUES, &lo, &hi))
        for (long k = lo; k <= hi; k++)
            exprs_add(&values, ex_int(k));
    return values;
}

static Expr maximize_over_parameter(const DecisionRule *rule, Expr risk, Variable parameter) {
    const Assumptions *assumptions = rule->model->assumptions;
    ExprList values = list_parameter_values(rule->model, parameter);
    for (int k = 0; k < values.count; k++)
        values.items[k] = ex_substitute(risk, parameter.symbol, rule_bind(rule, values.items[k]));
    if (values.count > 0)
        return values.count > 1 ? ex_call(FN_MAX, values.count, values.items) : values.items[0];
    parameter.range.lo = rule_bind(rule, parameter.range.lo);
    parameter.range.hi = rule_bind(rule, parameter.range.hi);
    Supremum supremum;
    return find_supremum(risk, parameter, assumptions, &supremum) ? supremum.value : NULL;
}

static bool has_fixed_parameter(const DecisionRule *rule) {
    const Model *model = rule->model;
    ExprList parameters = get_variable_symbols(model->parameter_count, model->parameters);
    return ex_contains_any(exprs_to_expr(rule->symbols), parameters);
}

Expr compute_maximum_risk(const DecisionRule *rule, Expr risk) {
    const Model *model = rule->model;
    if (has_fixed_parameter(rule) || has_error())
        return NULL;
    long outer_limit = budget_begin_attempt(MAXIMUM_BUDGET);
    for (int k = model->parameter_count - 1; k >= 0 && risk && ex_is_valid(risk); k--)
        if (exprs_has(ex_find_all_symbols(risk), model->parameters[k].symbol))
            risk = ex_is_indexed(model->parameters[k].symbol)
                       ? NULL
                       : maximize_over_parameter(rule, risk, model->parameters[k]);
    risk = ex_is_valid(risk) ? canonicalize_result(risk, model->assumptions) : NULL;
    return budget_end_attempt(outer_limit) && error_recover_from(ERRORS_REJECTED) ? risk : NULL;
}

bool is_equalizer_bayes_rule(const DecisionRule *rule, Expr risk) {
    const Model *model = rule->model;
    ExprList parameters = get_variable_symbols(model->parameter_count, model->parameters);
    if (!risk || risk->flags & CONTAINS_INFINITY || ex_contains_any(risk, parameters) ||
        !model->prior_count || has_fixed_parameter(rule))
        return false;
    const Distribution *prior = model_compute_prior(model);
    DecisionRule bayes = *rule;
    bool is_bayes = prior && prior->propriety.finite == YES &&
                    (rule->bayes || rule_derive_bayes(&bayes)) && bayes.formula && !bayes.condition;
    error_recover_from(ERRORS_REJECTED);
    return is_bayes && is_identically_zero(rule_bind(rule, ex_sub(bayes.formula, rule->formula)),
                                           model->assumptions);
}
