#include "decision/risk.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "eval/log_integrand.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "inference/exact/posterior.h"
#include "inference/expected_value.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "model/substitution_check.h"
#include "numeric/optimize/roots.h"
#include "numeric/surrogate.h"
#include "query/answer_check.h"
#include "query/numeric_marginal.h"
#include "query/query.h"
#include "query/sampling.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_EXCEPTIONAL_OUTCOMES = 6, MAX_OUTCOMES = 20000 };
// A support with fewer values than this is summed in full, without finding its quantiles.
enum { SHORT_SUPPORT = 200 };
// Tails with less probability than this are omitted from a sum over outcomes.
static const double NEGLIGIBLE_TAIL = 1e-12;
// The action is interpolated to this accuracy, which is below that of the quadrature that uses it.
static const double INTERPOLATION_TOLERANCE = 1e-9;

// Returns `g` as it is between the outcomes `lo` and `hi` of the integer `t`, or NULL if it still
// has cases there.
static Expr find_generic_formula(Expr g, Expr t, Expr lo, Expr hi, const Assumptions *assumptions) {
    Range distances = make_integer_range(ex_int(0), ex_inf());
    Expr s = ex_dummy_symbol("s");
    assumptions = assumptions_set_range(assumptions, s, distances);
    // Each bound is used alone, through the distance `s` from it.
    g = ex_substitute(refine_expr(ex_substitute(g, t, ex_add(lo, s)), assumptions), s,
                      ex_sub(t, lo));
    if (!ex_is_infinite(hi))
        g = ex_substitute(refine_expr(ex_substitute(g, t, ex_sub(hi, s)), assumptions), s,
                          ex_sub(hi, t));
    return ex_find_by_trait(g, TRAIT_NONSMOOTH, t).count == 0 ? g : NULL;
}

// Returns E[g] in symbols if `g` has cases only at the extreme outcomes of an integer statistic:
// the mean of its generic formula, plus a correction for each such outcome. Returns NULL, with no
// error, otherwise.
static Expr expect_with_exceptions(const Distribution *dist, Expr g) {
    ExprList used = exprs_select_used(dist_get_symbols(dist), g), outcomes = {0};
    if (used.count != 1 || !ex_find_by_trait(g, TRAIT_NONSMOOTH, used.items[0]).count)
        return NULL;
    Expr t = used.items[0], generic = NULL;
    Range range = dist->variables[dist_find_variable(dist, t)].range;
    bool has_upper = !ex_is_infinite(range.hi);
    if (!range.is_integer || !ex_is_integer(range.lo) ||
        range_depends_on_any(range, dist_get_symbols(dist)) ||
        !is_proved(ex_less(range.lo, range.hi), dist->assumptions))
        return NULL;
    if (has_upper)
        exprs_add(&outcomes, range.hi);
    for (int k = 0; k < (has_upper ? 1 : MAX_EXCEPTIONAL_OUTCOMES) && !generic; k++) {
        exprs_add(&outcomes, ex_add_int(range.lo, k));
        generic = find_generic_formula(g, t, ex_add_int(range.lo, k + 1), ex_add_int(range.hi, -1),
                                       dist->assumptions);
    }
    Expr mean = generic ? dist_compute_mean(dist, generic) : NULL;
    for (int k = 0; k < outcomes.count && ex_is_valid(mean); k++) {
        Expr correction =
            ex_simplify(ex_substitute(ex_sub(g, generic), t, outcomes.items[k]), dist->assumptions);
        mean = ex_add(mean, ex_mul(correction,
                                   dist_compute_probability(dist, ex_equal(t, outcomes.items[k]))));
    }
    mean = ex_is_valid(mean) && !ex_is_infinite(mean) ? canonicalize_result(mean, dist->assumptions)
                                                      : NULL;
    return error_recover_from(ERRORS_NO_RESULT) ? mean : NULL;
}

static Expr expect_over_data(const Distribution *dist, Expr g) {
    bool is_symbolic = factorization_find_unknowns(dist_factorize(dist), g).count > 0;
    Expr mean = is_symbolic ? expect_with_exceptions(dist, g) : NULL;
    return mean || has_error() ? mean : dist_compute_mean(dist, g);
}

Expr compute_sampling_mean(const DecisionRule *rule, Expr g) {
    Expr mean = compute_polynomial_mean(rule->model, g);
    if (mean)
        return canonicalize_result(rule_bind(rule, mean), rule->model->assumptions);
    const Distribution *dist =
        has_error() ? NULL : derive_sampling_dist(rule->model, &g, rule->symbols, rule->values);
    return dist ? expect_over_data(dist, g) : NULL;
}

// Context for an expectation over the outcomes of the sufficient `statistic`.
typedef struct {
    BayesRule *bayes;
    Expr statistic;
    const Loss *true_loss; // the loss at the true parameter; NULL to use the posterior risk
    Program *loss_program; // `true_loss` as a function of the action; may be NULL
    double target;         // the action whose outcome find_outcome_breakpoints is searching for
} OutcomeEvaluator;

static const Distribution *compute_outcome_posterior(const OutcomeEvaluator *evaluator, double x) {
    // Quadrature nodes are inexact, and long fractions are slow.
    Expr outcome = x == floor(x) ? ex_shortest_decimal(x) : ex_real(x);
    const Distribution *general = evaluator->bayes->posterior;
    const Distribution *dist = dist_substitute(general, 1, &evaluator->statistic, &outcome);
    if (dist)
        inherit_second_moment(general, dist);
    return dist;
}

// Returns the cached Bayes action at outcome `x`. `dist` is the posterior at `x`, or NULL to
// compute it.
static Expr find_outcome_action(const OutcomeEvaluator *evaluator, double x,
                                const Distribution *dist) {
    BayesRule *bayes = evaluator->bayes;
    Expr cached = *point_table_get_slot(&bayes->actions, x);
    if (cached || has_error() || !budget_consume(1))
        return cached;
    dist = dist ? dist : compute_outcome_posterior(evaluator, x);
    Decision decision;
    if (!dist || !find_bayes_action(dist, &bayes->loss, NULL, &decision, NULL))
        return NULL;
    if (!decision.action)
        require_no_unknowns(factorization_find_unknowns(dist_factorize(dist),
                                                        loss_evaluate(&bayes->loss, ex_pi())));
    *point_table_get_slot(&bayes->actions, x) = (void *)decision.action;
    return decision.action;
}

static double evaluate_exact_action(double x, void *context) {
    const OutcomeEvaluator *evaluator = context;
    double compiled = compiled_rule_find_action(evaluator->bayes->compiled, x);
    if (!isnan(compiled))
        return compiled;
    Expr action = find_outcome_action(evaluator, x, NULL);
    return action ? ex_evaluate(action) : NAN;
}

static double evaluate_action(double x, OutcomeEvaluator *evaluator) {
    Surrogate *interpolant = evaluator->bayes->interpolant;
    return interpolant ? surrogate_evaluate(interpolant, x) : evaluate_exact_action(x, evaluator);
}

static double evaluate_outcome_loss(double x, void *context) {
    OutcomeEvaluator *evaluator = context;
    if (evaluator->loss_program)
        return program_evaluate_at(evaluate_action(x, evaluator), evaluator->loss_program);
    const Distribution *dist =
        evaluator->true_loss || has_error() ? NULL : compute_outcome_posterior(evaluator, x);
    Expr action = find_outcome_action(evaluator, x, dist);
    if (!action || (!evaluator->true_loss && !dist))
        return NAN;
    Expr outcome_loss = dist ? compute_expected_loss(dist, &evaluator->bayes->loss, action)
                             : loss_evaluate(evaluator->true_loss, action);
    return outcome_loss ? ex_evaluate(outcome_loss) : NAN;
}

static double evaluate_offset(double x, void *context) {
    OutcomeEvaluator *evaluator = context;
    return evaluate_action(x, evaluator) - evaluator->target;
}

// Returns the outcomes at which the action crosses the kink of the loss or switches between
// choices. Adaptive quadrature would need far more evaluations to locate them.
static Points find_outcome_breakpoints(OutcomeEvaluator *evaluator, Density *density) {
    // Probabilities whose quantiles bracket the search, spaced to reach far into both tails.
    static const double probes[] = {1e-9, 1e-4, 0.05, 0.5, 0.95, 1 - 1e-4, 1 - 1e-9};
    bool has_choices = evaluator->bayes->loss.choices.count > 0;
    double kink =
        evaluator->true_loss ? ex_evaluate(loss_find_kink(evaluator->true_loss, NULL)) : NAN;
    Points breakpoints = {0};
    for (int k = 1; k < LENGTH(probes) && (has_choices || !isnan(kink)); k++) {
        double lo = density_estimate_quantile(density, probes[k - 1]),
               hi = density_estimate_quantile(density, probes[k]);
        if (!(lo < hi))
            continue;
        double before = evaluate_action(lo, evaluator), after = evaluate_action(hi, evaluator);
        evaluator->target = has_choices ? (before + after) / 2 : kink;
        if (before != after)
            points_add(&breakpoints, find_root((RealFunction){evaluate_offset, evaluator}, lo, hi));
    }
    error_recover_from(ERRORS_REJECTED);
    return points_restrict(breakpoints, -INFINITY, INFINITY);
}

static Expr sum_over_outcomes(NumericMarginal *marginal, RealFunction outcome_loss) {
    Interval bounds = marginal_get_support(marginal);
    if (!(bounds.hi - bounds.lo < SHORT_SUPPORT))
        bounds = (Interval){marginal_compute_quantile(marginal, NEGLIGIBLE_TAIL, false),
                            marginal_compute_quantile(marginal, NEGLIGIBLE_TAIL, true)};
    if (!(bounds.hi - bounds.lo < MAX_OUTCOMES))
        return set_unable_error(
            "The data have too many possible values to find the action for each.");
    double total = 0;
    for (int i = 0; i <= bounds.hi - bounds.lo && !has_error(); i++) {
        double mass = marginal_compute_pdf(marginal, bounds.lo + i);
        total += mass > 0 ? mass * evaluate_real(outcome_loss, bounds.lo + i) : 0;
    }
    return require_converged((Estimate){total, .converged = !has_error()});
}

static Surrogate *create_action_interpolant(const OutcomeEvaluator *evaluator,
                                            NumericMarginal *marginal, Density *density) {
    const double quartile_ranges = 4;
    Interval support = marginal_get_support(marginal);
    VariableTransform transform = transform_create(support.lo, support.hi);
    transform.centre = density_estimate_quantile(density, 0.5);
    transform.scale = quartile_ranges * (density_estimate_quantile(density, 0.75) -
                                         density_estimate_quantile(density, 0.25));
    OutcomeEvaluator persistent = {.bayes = evaluator->bayes, .statistic = evaluator->statistic};
    return surrogate_create((RealFunction){evaluate_exact_action, COPY(&persistent)}, transform,
                            (SurrogateOptions){1, 0, INTERPOLATION_TOLERANCE, 0});
}

static void compile_bayes_rule(BayesRule *bayes, Expr statistic) {
    if (!bayes->is_compilation_tried)
        bayes->compiled =
            compiled_rule_create(bayes->posterior, statistic, &bayes->loss, &bayes->decision);
    bayes->is_compilation_tried = true;
}

static Expr expect_over_outcomes(const Distribution *dist, Expr quantity,
                                 OutcomeEvaluator evaluator) {
    NumericMarginal *marginal = dist ? marginal_create(dist, quantity) : NULL;
    if (!marginal)
        return NULL;
    RealFunction outcome_loss = {evaluate_outcome_loss, &evaluator};
    BayesRule *bayes = evaluator.bayes;
    bool has_choices = bayes->loss.choices.count > 0, integer = marginal_is_integer(marginal);
    // The marginal distribution of a count may have a tail too long to sum term by term.
    bool is_long = !evaluator.true_loss && !has_choices && isinf(marginal_get_support(marginal).hi);
    compile_bayes_rule(bayes, evaluator.statistic);
    // An exact action for a count can equal the parameter, which matters to a 0-1 loss.
    if (evaluator.true_loss && !has_choices && (!integer || bayes->compiled))
        evaluator.loss_program =
            program_compile(evaluator.true_loss->formula, 1, &evaluator.true_loss->action);
    if (integer && !is_long)
        return sum_over_outcomes(marginal, outcome_loss);
    Density *density = marginal_get_density(marginal);
    if (!density)
        return NULL;
    if (evaluator.true_loss && !has_choices && bayes->is_interpolated && !bayes->interpolant)
        bayes->interpolant = create_action_interpolant(&evaluator, marginal, density);
    Points breakpoints = find_outcome_breakpoints(&evaluator, density);
    Expr value = require_converged(density_integrate_function(density, outcome_loss, breakpoints));
    return has_error() ? NULL : value;
}

static Expr find_statistic(const DecisionRule *rule) {
    ExprList statistics =
        collect_statistics(rule->model, dist_collect_formulas(rule->bayes->posterior));
    if (statistics.count != 1 || loss_has_several_actions(rule->loss))
        return set_unable_error(
            "Cannot take the expectation over the data: the Bayes rule has no formula, and the "
            "posterior does not depend on the data through a single statistic.");
    return statistics.items[0];
}

// Returns `model` with the bounds of each parameter that `g` compares included in its range, if its
// prior can have point masses there. An open range would decide p = 1 as false.
static const Model *include_compared_bounds(const Model *model, Expr g) {
    Model *closed = model_create_draft(model);
    for (int k = 0; k < model->parameter_count; k++) {
        Variable x = model->parameters[k];
        const Prior *prior = model_find_prior(model, x.symbol);
        if (!prior || (prior->dist->kernel && !prior->dist->variables[0].range.is_integer) ||
            !ex_find_by_trait(g, TRAIT_NONSMOOTH, x.symbol).count)
            continue;
        Range range = assumptions_get_range(model->allowed, x.symbol);
        closed->assumptions = assumptions_set_range(closed->assumptions, x.symbol, range);
        for (int j = 0; j < model->likelihood_count; j++) {
            const Distribution **dist = &get_draft_likelihood(closed, j)->dist;
            *dist = dist_replace_assumptions(
                *dist, assumptions_set_range((*dist)->assumptions, x.symbol, range));
        }
    }
    return closed;
}

static Expr derive_frequentist_risk(const DecisionRule *rule) {
    if (rule->formula) {
        Expr g = loss_evaluate(rule->loss, rule->formula);
        DecisionRule closed = *rule;
        closed.model = include_compared_bounds(rule->model, g);
        return compute_sampling_mean(&closed, g);
    }
    Expr statistic = find_statistic(rule), quantity = statistic;
    const Distribution *dist =
        statistic ? derive_sampling_dist(rule->model, &quantity, rule->symbols, rule->values)
                  : NULL;
    Loss true_loss = *rule->loss;
    true_loss.formula = rule_bind(rule, true_loss.formula);
    if (!dist || !require_no_unknowns(ex_find_symbols(loss_evaluate(&true_loss, ex_pi()))))
        return NULL;
    return expect_over_outcomes(
        dist, quantity, (OutcomeEvaluator){rule->bayes, statistic, .true_loss = &true_loss});
}

// Returns the joint distribution of the parameters and the statistics in `*e`.
static const Distribution *build_joint(const DecisionRule *rule, const Distribution *prior,
                                       Expr *e) {
    const Distribution *data = derive_sampling_dist(rule->model, e, rule->symbols, rule->values);
    return data ? dist_create_product(2, (const Distribution *[]){prior, data},
                                      assumptions_merge(data->assumptions, prior->assumptions))
                : NULL;
}

// Returns the mean of the posterior risk over the marginal distribution of the data, or NULL.
// Unlike the terms of the frequentist risk of a rule with cases, it has no divergent parts that
// cancel.
static Expr average_posterior_risk(const DecisionRule *rule, const Distribution *prior) {
    const BayesRule *bayes = rule->bayes;
    if (!bayes || rule->formula != bayes->decision.action ||
        !ex_contains_trait(rule->formula, TRAIT_PIECEWISE))
        return NULL;
    Expr g = compute_minimum_risk(bayes->posterior, &bayes->loss, &bayes->decision);
    const Distribution *joint =
        g && !(g->flags & CONTAINS_INFINITY) ? build_joint(rule, prior, &g) : NULL;
    Expr risk = joint ? expect_over_data(joint, g) : NULL;
    return error_recover_from(ERRORS_NO_RESULT) ? risk : NULL;
}

// Returns the prior mean of the frequentist `risk`. The corrections for the cases of a rule can
// cancel divergent terms, so a divergence that is found term by term is not accepted for such a
// rule.
static Expr average_over_prior(const DecisionRule *rule, const Distribution *prior, Expr risk) {
    Expr mean = dist_compute_mean(prior, risk);
    if (mean && ex_contains_trait(rule->formula, TRAIT_PIECEWISE) &&
        ex_contains_node(mean, has_finiteness_condition))
        return set_unable_error(
            "Cannot determine for which constants the integrated risk of this rule is finite.");
    return mean;
}

// Returns the integrated risk of a Bayes rule that can be compiled; otherwise NULL, with no error.
static Expr average_compiled_risk(const DecisionRule *rule, const Distribution *prior) {
    BayesRule *bayes = rule->bayes;
    Expr statistic = bayes && prior->density ? find_statistic(rule) : NULL, x = statistic;
    if (statistic)
        compile_bayes_rule(bayes, statistic);
    const Distribution *data =
        statistic && bayes->compiled
            ? derive_sampling_dist(rule->model, &x, rule->symbols, rule->values)
            : NULL;
    if (!error_recover_from(ERRORS_REJECTED) || !data || data->dimension != 1 || !data->density ||
        x != data->variables[0].symbol)
        return NULL;
    double risk = compiled_rule_average_risk(bayes->compiled, ex_mul(prior->density, data->density),
                                             *data->variables);
    return isnan(risk) ? NULL : require_converged((Estimate){risk, .converged = true});
}

// Returns the mean of the posterior risk of a Bayes rule over the outcomes of its statistic.
static Expr average_over_outcomes(const DecisionRule *rule, const Distribution *prior) {
    Expr risk = average_compiled_risk(rule, prior);
    if (risk || has_error())
        return risk;
    Expr statistic = find_statistic(rule), quantity = statistic;
    const Distribution *joint = statistic ? build_joint(rule, prior, &quantity) : NULL;
    return expect_over_outcomes(joint, quantity,
                                (OutcomeEvaluator){rule->bayes, .statistic = statistic});
}

static Expr derive_integrated_risk(const DecisionRule *rule) {
    DecisionRule unbound = rule_unbind_parameters(rule);
    const Distribution *prior = dist_bind_constants(rule->model, model_compute_prior(rule->model),
                                                    unbound.symbols, unbound.values);
    if (!prior)
        return NULL;
    if (prior->propriety.finite == NO)
        return set_undefined_error("The prior is improper, so the integrated risk is undefined.");
    if (!rule->formula)
        return average_over_outcomes(&unbound, prior);
    Expr risk = average_posterior_risk(&unbound, prior);
    if (risk || has_error())
        return risk;
    risk = derive_frequentist_risk(&unbound);
    if (risk && has_finiteness_condition(risk) &&
        !ex_contains_any(risk->args[0], dist_get_symbols(prior))) {
        Expr mean = dist_compute_mean(prior, risk->args[1]);
        return mean ? ex_if(risk->args[0], mean, risk->args[2]) : NULL;
    }
    if (risk || !error_recover_from(ERRORS_NO_RESULT))
        return risk ? average_over_prior(rule, prior, risk) : NULL;
    if ((risk = average_compiled_risk(&unbound, prior)) || has_error())
        return risk;
    Expr g = loss_evaluate(rule->loss, rule->formula);
    const Distribution *joint = build_joint(&unbound, prior, &g);
    return joint ? dist_compute_mean(joint, g) : NULL;
}

typedef struct {
    const DecisionRule *rule;
    Expr (*derive)(const DecisionRule *rule);
} RiskProblem;

static Expr derive_risk_at_point(const void *context, const TestPoint *point, Expr candidate) {
    const RiskProblem *problem = context;
    (void)candidate;
    DecisionRule rule = *problem->rule;
    for (int k = 0; k < point->symbols.count; k++)
        rule = rule_fix_symbol(rule, point->symbols.items[k], point->values.items[k]);
    return !rule.bayes || rule_derive_unchecked(&rule) ? problem->derive(&rule) : NULL;
}

// Returns the risk that `derive` gives. If it or the rule has cases, it must agree with the risk
// derived for a few values of its symbols.
static Expr derive_checked_risk(Expr (*derive)(const DecisionRule *rule),
                                const DecisionRule *rule) {
    Expr risk = derive(rule);
    risk = require_within(risk, find_loss_bounds(rule->loss->formula, rule->model->allowed), "risk",
                          rule->model->assumptions);
    if (!risk || !rule->formula || ex_contains_node(risk, ex_is_indexed) ||
        !ex_contains_trait(ex_list(2, (Expr[]){risk, rule->formula}), TRAIT_PIECEWISE))
        return risk;
    const Assumptions *assumptions = rule->model->assumptions;
    SubstitutionCheck check = {"risk", risk, derive_risk_at_point, &(RiskProblem){rule, derive}};
    return rule->condition || check_by_substitution(risk, check, assumptions) ? risk : NULL;
}

Expr compute_frequentist_risk(const DecisionRule *rule) {
    return derive_checked_risk(derive_frequentist_risk, rule);
}

Expr compute_integrated_risk(const DecisionRule *rule) {
    return derive_checked_risk(derive_integrated_risk, rule);
}

Expr integrate_frequentist_risk(const DecisionRule *rule) {
    Expr g = loss_evaluate(rule->loss, rule->formula);
    const Distribution *dist = derive_sampling_dist(rule->model, &g, rule->symbols, rule->values);
    return dist ? compute_expected_value_numeric(dist_factorize(dist), g, g) : NULL;
}

Expr build_risk_integral(const DecisionRule *rule) {
    Expr g = rule->formula ? loss_evaluate(rule->loss, rule->formula) : NULL;
    const Distribution *dist =
        g ? derive_sampling_dist(rule->model, &g, rule->symbols, rule->values) : NULL;
    if (!error_recover_from(ERRORS_REJECTED) || !dist_is_kind(dist, DIST_FAMILY) ||
        dist->dimension != 1 || !dist->density)
        return NULL;
    Variable x = *dist->variables;
    return (x.range.is_integer ? ex_series : ex_integral)(ex_mul(g, dist->density), x.symbol,
                                                          x.range.lo, x.range.hi);
}
