#include "decision/risk_steps.h"

#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "distribution/claims.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "query/answer_steps.h"
#include "query/integral_steps.h"
#include "query/query.h"
#include "query/sampling.h"
#include "query/supremum.h"
#include "runtime/error.h"

// The size limit for a displayed formula. Larger ones, such as a sum expanded term by term, are
// unreadable.
enum { MAX_SHOWN_NODES = 120 };

bool is_short_formula(Expr e) {
    return e && e->size <= MAX_SHOWN_NODES;
}

// Returns the parameters that the frequentist risk holds fixed.
static ExprList get_fixed_parameters(const Model *model) {
    return model->likelihood_count
               ? model->likelihoods[0].parameters
               : get_variable_symbols(model->parameter_count, model->parameters);
}

// If `*g` depends on the data through one statistic with a known distribution, adds the steps that
// state it, rewrites `*g` in its variable and sets `context->dist`.
static void show_sampling_dist(const DecisionRule *rule, Expr *g, AnswerContext *context) {
    Expr rewritten = *g;
    const Distribution *dist =
        derive_sampling_dist(rule->model, &rewritten, rule->symbols, rule->values);
    if (!error_recover_from(ERRORS_REJECTED) || !dist || dist->dimension > 1 || !dist->kernel ||
        !is_short_formula(dist->kernel) || !ex_contains_any(rewritten, dist_get_symbols(dist)))
        return;
    Variable x = dist->variables[0];
    show_statistic_name(dist, *g, context->steps);
    const Message *label = dist_format_variables(dist, context->given);
    step_mark_definition(step_add(context->steps, "distribution",
                                  format_message("The distribution of $%m$", x.symbol),
                                  dist->kind == DIST_KERNEL && dist->density
                                      ? format_message("$p(%p) = %m$,  %p", label, dist->density,
                                                       range_format_condition(x.range, x.symbol))
                                      : dist_format_statement(label, dist)));
    context->dist = dist;
    *g = rewritten;
}

// Adds the step "`label` = `value`" for the mean of `g`, a function of the data.
static void add_moment_step(const DecisionRule *rule, AnswerContext context, const char *name,
                            const char *text, const Message *label, Expr g, Expr value) {
    Step *step = step_write(context.steps, name, text, "$%p %p %m$", label,
                            format_relation(round_for_display(value)), round_for_display(value));
    const Distribution *dist = derive_sampling_dist(rule->model, &g, rule->symbols, rule->values);
    if (error_recover_from(ERRORS_REJECTED) && dist)
        step_claim_mean(step, dist, g, value);
    else
        step_claim_equal(step, compute_sampling_mean(rule, g), value, rule->model->assumptions);
    error_recover_from(ERRORS_REJECTED);
}

// If the loss is a multiple of squared error, adds the bias-variance decomposition of the
// frequentist `risk`, which may be NULL.
static BiasAndVariance show_bias_and_variance(const DecisionRule *rule, AnswerContext context,
                                              Expr risk) {
    const Assumptions *assumptions = rule->model->assumptions;
    Expr weight, target, g = rule->formula;
    // The parts of a long risk with cases are no easier to read than it is.
    if ((risk && !is_short_formula(risk) && ex_contains_call(g, FN_IF)) ||
        !loss_is_squared(rule->loss, (ExprList){0}, assumptions, &weight, &target))
        return (BiasAndVariance){0};
    Expr mean = accept_intermediate(compute_sampling_mean(rule, g));
    Expr second_moment = is_short_formula(mean)
                             ? accept_intermediate(compute_sampling_mean(rule, ex_powi(g, 2)))
                             : NULL;
    if (!is_short_formula(second_moment) ||
        (mean->flags | second_moment->flags) & CONTAINS_INFINITY)
        return (BiasAndVariance){0};
    Expr raw_bias = ex_sub(mean, rule_bind(rule, target));
    Expr bias = accept_intermediate(canonicalize_result(raw_bias, assumptions));
    Expr variance = accept_intermediate(
        canonicalize_result(ex_sub(second_moment, ex_powi(mean, 2)), assumptions));
    if (!bias || !variance)
        return (BiasAndVariance){0};
    show_sampling_dist(rule, &g, &context);
    if (context.dist)
        derive_mean(context, g);
    Expr delta = ex_symbol("delta");
    const Message *mean_label = format_mean_label(context, delta);
    if (!context.dist)
        add_moment_step(rule, context, "mean", "Mean of the rule", mean_label, g, mean);
    Step *step = step_write(context.steps, "bias", "Bias", "$%p − %p %p %m$", mean_label,
                            format_operand(target), format_relation(round_for_display(bias)),
                            round_for_display(bias));
    step_claim_equal(step, raw_bias, bias, assumptions);
    if (context.dist)
        show_variance_steps(context, g, variance);
    else
        add_moment_step(rule, context, "variance", "Variance",
                        format_message("$var(%p)$", format_given(context, delta)),
                        ex_powi(ex_sub(g, mean), 2), variance);
    Expr total = round_for_display(variance);
    if (!ex_is_zero(bias))
        total = ex_add(ex_hold(total), ex_powi(ex_hold(round_for_display(bias)), 2));
    weight = rule_bind(rule, weight);
    step = ex_is_one(weight)
               ? step_write(context.steps, "decompose", "Variance plus squared bias", "$R %p %m$",
                            format_relation(total), total)
               : step_write(context.steps, "decompose", "Weight × (variance plus squared bias)",
                            "$R %p %p · %p$", format_relation(total), format_operand(weight),
                            format_operand(total));
    step_explain(step, "Add and subtract $E[δ]$ inside the square; the cross term has mean 0.");
    Expr sum = ex_mul(weight, ex_add(variance, ex_powi(bias, 2)));
    step_claim_equal(step, risk ? risk : ex_mul(weight, total), sum, assumptions);
    if (is_short_formula(risk))
        add_value_step(context.steps, "Simplify", sum, risk, assumptions);
    return (BiasAndVariance){bias, variance};
}

BiasAndVariance show_frequentist_risk_steps(const DecisionRule *rule, Expr risk,
                                            Derivation *steps) {
    const Model *model = rule->model;
    Expr g = rule->formula ? loss_evaluate(rule->loss, rule->formula) : NULL;
    if (!model->likelihood_count) {
        if (g && is_short_formula(risk))
            step_claim_equal(
                step_write(steps, "risk", "With no data, the risk is the loss", "$R = %m$", risk),
                rule_bind(rule, g), risk, model->assumptions);
        return (BiasAndVariance){0};
    }
    AnswerContext context = {NULL, dist_format_label(get_fixed_parameters(model), NULL), steps,
                             &(ExprList){0}};
    Step *step = step_write(steps, "risk", "Average the loss over the data", "$R = E[%m | %p]$",
                            loss_evaluate(rule->loss, ex_symbol("delta")), context.given);
    step_explain(step_mark_definition(step),
                 "The frequentist risk holds the parameter fixed and lets the data vary.");
    BiasAndVariance parts = g ? show_bias_and_variance(rule, context, risk) : (BiasAndVariance){0};
    if (!parts.bias && is_short_formula(g) && is_short_formula(risk) &&
        !(risk->flags & CONTAINS_INFINITY)) {
        show_sampling_dist(rule, &g, &context);
        if (context.dist)
            show_mean_steps(context, g, risk);
    }
    error_recover_from(ERRORS_REJECTED);
    return parts;
}

void show_integrated_risk_steps(const DecisionRule *rule, Expr risk, Expr integrated,
                                Derivation *steps) {
    const Distribution *prior =
        is_short_formula(risk) && is_short_formula(integrated)
            ? dist_bind_constants(rule->model, model_compute_prior(rule->model), rule->symbols,
                                  rule->values)
            : NULL;
    if (!error_recover_from(ERRORS_REJECTED) || !prior ||
        !ex_contains_any(risk, dist_get_symbols(prior)) ||
        ex_contains_any(exprs_to_expr(rule->symbols), get_fixed_parameters(rule->model)))
        return;
    Step *step = step_write(steps, "integrate", "Average over the prior", "$r = E[%m]$",
                            round_for_display(risk));
    step_explain(step_mark_definition(step),
                 "The integrated risk lets the parameter vary too, with its prior.");
    show_mean_steps((AnswerContext){prior, NULL, steps, &(ExprList){0}}, risk, integrated);
    error_recover_from(ERRORS_REJECTED);
}

void show_maximum_risk_steps(const DecisionRule *rule, Expr risk, Expr maximum, Derivation *steps) {
    const Model *model = rule->model;
    if (!is_short_formula(maximum) || maximum == risk || maximum->flags & CONTAINS_INFINITY ||
        model->parameter_count != 1 ||
        (model->prior_count > 0 && dist_is_discrete(model->priors[0].dist)))
        return;
    Variable x = model->parameters[0];
    x.range =
        range_substitute(x.range, rule->symbols.count, rule->symbols.items, rule->values.items);
    Supremum supremum;
    bool is_found = !x.range.is_integer && !ex_contains_trait(risk, TRAIT_PIECEWISE) &&
                    find_supremum(risk, x, model->assumptions, &supremum);
    if (!error_recover_from(ERRORS_REJECTED) || !is_found || !supremum.is_attained ||
        supremum.points.count == 0)
        return;
    Expr slope = ex_simplify(ex_differentiate(risk, x.symbol), model->assumptions),
         point = supremum.points.items[0];
    if (!is_short_formula(slope) || !ex_is_valid(slope))
        return;
    Step *step = step_write(steps, "differentiate", "For the maximum, differentiate",
                            "$dR/d%m = %m$", x.symbol, slope);
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, risk, x.symbol), slope, model->assumptions);
    step = step_write(steps, "maximum", "Compare its zeros and the bounds",
                      "sup $R %p %m$ at $%m %p %m$", format_relation(maximum), maximum, x.symbol,
                      format_relation(point), point);
    step_claim_equal(step, ex_substitute(risk, x.symbol, point), maximum, model->assumptions);
    step_claim_maximum(step, risk, &x, exprs_create_single(point), model->assumptions);
}
