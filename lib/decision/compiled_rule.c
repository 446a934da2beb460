#include "decision/compiled_rule.h"

#include "algebra/collect.h"
#include "decision/problem.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "numeric/quadrature/density_family.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// About twice the work of an integrated risk with power-law tails.
enum { AVERAGE_BUDGET = 800000 };

// The expectation of a function of the parameter. It is integrated as a difference from its value
// at the median, so that the error is small relative to its spread.
typedef struct {
    Program *function;
    QuantityFamily *deviation;
    // An exponential overflows at remote outcomes, so `function` and the expectation are its logs,
    // and `deviation` is relative.
    bool is_log;
} Moment;

typedef struct {
    Density *posterior;
    double action;
} Outcome;

struct CompiledRule {
    DensityFamily *posteriors;
    QuantityFamily *loss; // indexed by the action
    Interval actions;
    Variable parameter;
    double level; // of the quantile; NaN if the action is `root`
    int moment_count;
    Moment *moments;
    Program *root;       // of the moments
    PointTable outcomes; // of Outcome
};

// Returns whether every term of the loss has a finite mean under `posterior` for all outcomes.
static bool has_finite_risk(const Distribution *posterior, const Loss *loss, bool is_quantile) {
    LinearCombination terms = {.parts = dist_get_symbols(posterior)};
    bool is_finite = posterior->propriety.finite == YES &&
                     (is_quantile || separate_loss_terms(posterior, loss, &terms));
    for (int k = 0; is_finite && k < terms.parts.count; k++)
        is_finite = analyze_convergence(ex_mul(terms.parts.items[k], posterior->kernel), 1,
                                        posterior->variables, posterior->assumptions, NULL)
                        .finite == YES;
    return is_finite;
}

static bool compile_moments(CompiledRule *rule, const ActionMethod *method, Expr theta) {
    Expr centre = ex_dummy_symbol("centre");
    Expr root = method->root;
    for (int k = 0; k < method->parts.count; k++) {
        Expr part = method->parts.items[k], symbol = method->symbols.items[k];
        bool is_log = ex_is_exp(part);
        Expr function = is_log ? ex_get_exponent(part) : part, change = ex_sub(function, centre);
        Moment moment = {program_compile(function, 1, &theta),
                         quantity_family_create(is_log ? ex_add_int(ex_exp(change), -1) : change,
                                                theta, centre, false),
                         is_log};
        root = is_log ? ex_substitute(root, symbol, ex_exp(symbol)) : root;
        if (!moment.function || !moment.deviation)
            return false;
        APPEND(rule->moments, rule->moment_count, moment);
    }
    rule->root = program_compile(root, method->symbols.count, method->symbols.items);
    return rule->root;
}

CompiledRule *compiled_rule_create(const Distribution *posterior, Expr statistic, const Loss *loss,
                                   const Decision *decision) {
    const ActionMethod *method = &decision->method;
    if (posterior->dimension != 1 || !posterior->kernel || loss->is_restricted ||
        loss->range.is_integer || loss_has_several_actions(loss))
        return NULL;
    Variable theta = *posterior->variables;
    bool is_quantile = method->level && method->target == theta.symbol;
    if (is_quantile ? !ex_is_closed(method->level) : !method->root)
        return NULL;
    Expr x = ex_dummy_symbol("x");
    CompiledRule rule = {
        density_family_create(ex_substitute(posterior->kernel, statistic, x), theta, x),
        quantity_family_create(loss->formula, theta.symbol, loss->action,
                               is_quantile && ex_is_zero(loss_evaluate(loss, theta.symbol))),
        range_to_interval(loss->range), theta,
        .level = is_quantile ? ex_evaluate(method->level) : NAN};
    bool is_usable = rule.posteriors && rule.loss &&
                     (is_quantile || compile_moments(&rule, method, theta.symbol)) &&
                     has_finite_risk(posterior, loss, is_quantile);
    return error_recover_from(ERRORS_REJECTED) && is_usable ? COPY(&rule) : NULL;
}

static double solve_for_action(const CompiledRule *rule, Density *posterior) {
    if (!rule->root) {
        Estimate quantile = density_find_quantile(posterior, rule->level);
        return quantile.converged ? quantile.value : NAN;
    }
    double *means = NEW_DOUBLES(rule->moment_count + 1);
    double median = density_estimate_quantile(posterior, 0.5);
    for (int k = 0; k < rule->moment_count; k++) {
        double centre = program_run(rule->moments[k].function, &median);
        means[k] = centre + (rule->moments[k].is_log ? quantity_family_expect_log1p
                                                     : quantity_family_expect)(
                                rule->moments[k].deviation, centre, posterior);
    }
    return program_run(rule->root, means);
}

static Outcome *get_outcome(CompiledRule *rule, double x) {
    void **slot = point_table_get_slot(&rule->outcomes, x);
    if (!*slot)
        *slot = COPY(&(Outcome){density_family_get(rule->posteriors, x), NAN});
    return *slot;
}

double compiled_rule_find_action(CompiledRule *rule, double x) {
    Outcome *outcome = rule ? get_outcome(rule, x) : NULL;
    if (!outcome || !outcome->posterior)
        return NAN;
    double action =
        isnan(outcome->action) ? solve_for_action(rule, outcome->posterior) : outcome->action;
    return outcome->action = rule->actions.lo < action && action < rule->actions.hi ? action : NAN;
}

static double evaluate_posterior_risk(double x, void *context) {
    CompiledRule *rule = context;
    double action = compiled_rule_find_action(rule, x);
    return isnan(action)
               ? NAN
               : quantity_family_expect(rule->loss, action, get_outcome(rule, x)->posterior);
}

static double evaluate_log_marginal(double x, void *rule) {
    Density *posterior = get_outcome(rule, x)->posterior;
    return posterior ? density_get_log_mass(posterior).value : NAN;
}

double compiled_rule_average_risk(const CompiledRule *rule, Expr joint, Variable x) {
    CompiledRule joint_rule = *rule;
    joint_rule.outcomes = (PointTable){0};
    joint_rule.posteriors = density_family_create(joint, rule->parameter, x.symbol);
    if (!joint_rule.posteriors || !ex_is_closed(x.range.lo) || !ex_is_closed(x.range.hi))
        return NAN;
    long outer_limit = budget_begin_attempt(AVERAGE_BUDGET);
    Estimate risk = integrate_against_density((RealFunction){evaluate_log_marginal, &joint_rule}, x,
                                              (RealFunction){evaluate_posterior_risk, &joint_rule});
    return budget_end_attempt(outer_limit) && risk.converged ? risk.value : NAN;
}
