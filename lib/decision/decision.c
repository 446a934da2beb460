#include "decision/problem.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/extremum.h"
#include "distribution/claims.h"
#include "distribution/factorization.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/quadrature/pushforward.h"
#include "model/substitution_check.h"
#include "query/integral_steps.h"
#include "query/point_estimate.h"
#include "query/query.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// Actions whose risks differ by less than this fraction, the error of quadrature, are tied.
static const double RISK_TIE_TOLERANCE = 1e-8;
// Actions this close, relative to their size, differ only by the rounding of a quantile function.
static const double SAME_ACTION_TOLERANCE = 1e-11;
// With more actions, their risks are listed without steps.
enum { MAX_SHOWN_ACTIONS = 3 };

Step *add_risk_step(const DecisionProblem *problem, const Message *expansion) {
    const Loss *loss = problem->loss;
    Step *step =
        step_write(problem->steps, "expected-loss", "Average the loss", "$ρ(%p) = E[%m%p]%p$",
                   dist_format_label(loss_get_actions(loss), NULL), loss->formula, problem->given,
                   expansion ? format_message(" = %p", expansion) : NULL);
    step_explain(step, "The risk of an action is its loss averaged over what is still unknown. The "
                       "Bayes action makes it least.");
    return expansion ? step : step_mark_definition(step);
}

Expr show_restriction(const DecisionProblem *problem, Expr action, Expr restricted) {
    const Loss *loss = problem->loss;
    Step *step = step_write(restricted != action ? problem->steps : NULL, "restrict",
                            "Take the nearest action allowed", "$%m = %m$,  as %p", loss->action,
                            round_for_display(restricted),
                            range_format_condition(loss->range, loss->action));
    step_explain(step, "The expected loss rises with the distance from its minimum.");
    if (step) {
        Expr distance = ex_neg(ex_call1(FN_ABS, ex_sub(loss->action, action)));
        step_claim_maximum(step, distance, &(Variable){loss->action, loss->range},
                           exprs_create_single(restricted), problem->assumptions);
    }
    return restricted;
}

// Adds the steps for the expected loss `risk` of `action`.
static void show_action_risk(const DecisionProblem *problem, Expr action, Expr risk) {
    Expr loss = loss_evaluate(problem->loss, action);
    if (!ex_is_valid(loss) || risk->flags & CONTAINS_INFINITY)
        return;
    bool is_random = ex_contains_any(loss, dist_get_symbols(problem->dist));
    Expr mean = is_random ? derive_mean(problem->answer, loss) : loss;
    if (!mean)
        return;
    Step *step =
        step_add(problem->steps, "action-risk",
                 format_message("The risk of $%m = %m$", problem->loss->action, action),
                 format_message("$ρ(%m) %p %m$", action, format_relation(round_for_display(risk)),
                                round_for_display(risk)));
    step_claim_equal(step, mean, risk, problem->assumptions);
}

bool select_best_action(const DecisionProblem *problem, ExprList choices) {
    Expr min_risk = NULL;
    for (int i = 0; i < choices.count; i++) {
        Expr risk = compute_expected_loss(problem->dist, problem->loss, choices.items[i]);
        if (!risk)
            return false;
        exprs_add(&problem->decision->risks, risk);
        if (problem->steps && choices.count <= MAX_SHOWN_ACTIONS &&
            !(problem->is_symbolic && dist_is_discrete(problem->dist)))
            show_action_risk(problem, choices.items[i], risk);
        Expr better = i ? ex_less(risk, min_risk) : ex_bool(true);
        Truth truth = decide_condition(better, problem->assumptions);
        if (truth == NO)
            continue;
        Expr *action = &problem->decision->action;
        *action = truth == YES ? choices.items[i] : ex_if(better, choices.items[i], *action);
        min_risk = truth == YES ? risk : ex_call2(FN_MIN, min_risk, risk);
    }
    Decision *decision = problem->decision;
    // A finite set of actions is shown as cases, by the names of its elements.
    if (!problem->loss->choices.count) {
        decision->action = remove_binary_cases(decision->action, problem->assumptions);
        decision->condition = remove_binary_cases(decision->condition, problem->assumptions);
    }
    return min_risk != ex_inf() ||
           set_undefined_error("The expected loss is infinite for every action.");
}

const Message *format_coefficient(Expr c) {
    return ex_is_one(c) ? NULL : format_message(c->kind == EX_ADD ? "(%m)·" : "%m·", c);
}

// Stores `action`. A NULL `action` is accepted for a symbolic problem, which has only a
// description.
static bool store_action(const DecisionProblem *problem, Expr action) {
    problem->decision->action = action;
    return action || (problem->is_symbolic && error_recover_from(ERRORS_NO_RESULT));
}

// `over` and `under` are the costs per unit by which the action exceeds or falls short of `kink`.
static bool solve_by_quantile(const DecisionProblem *problem, Expr kink, Expr over, Expr under) {
    Expr a = problem->loss->action;
    Expr level = ex_simplify(ex_div(under, ex_add(over, under)), problem->assumptions);
    const Message *lower_tail = format_message("P(%m ≤ %m%p)", kink, a, problem->given);
    add_risk_step(problem, NULL);
    const Message *slope =
        format_message("$ρ′(%m) = %p%p − %pP(%m > %m%p)$", a, format_coefficient(over), lower_tail,
                       format_coefficient(under), kink, a, problem->given);
    Step *step = step_add(problem->steps, "differentiate",
                          format_message("Differentiate each side of $%m = %m$", kink, a), slope);
    step_explain(step, "Raising the action adds to the loss where it is already too high, and "
                       "takes from it where it is too low.");
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, problem->loss->formula, a),
                     ex_if(ex_less_equal(kink, a), over, ex_neg(under)), problem->assumptions);
    step = step_write(problem->steps, "solve", "Solve $ρ′ = 0$", "$%p = %m$", lower_tail, level);
    step_explain(step, "The slope rises with the action, so its zero is the minimum.");
    step_claim_equal(step, ex_mul(over, level), ex_mul(under, ex_one_minus(level)),
                     problem->assumptions);
    const Message *name = level == ex_fraction(1, 2) ? format_message("median")
                                                     : format_message("$%m$ quantile", level);
    problem->decision->description = format_message("the %p of $%m%p$", name, kink, problem->given);
    problem->decision->method = (ActionMethod){kink, .level = level};
    Expr quantile = dist_compute_quantile(problem->dist, kink, level);
    if (quantile && problem->steps)
        show_quantile_solution(problem->answer, kink, a, level, quantile);
    Expr action =
        quantile ? clamp_to_range(quantile, problem->loss->range, problem->assumptions) : NULL;
    if (problem->loss->is_restricted && (!action || action != quantile))
        problem->decision->description =
            format_message("the action nearest to %p", problem->decision->description);
    return store_action(problem, action ? show_restriction(problem, quantile, action) : NULL);
}

static bool solve_by_mode(const DecisionProblem *problem, Expr kink, Expr error_cost) {
    Expr a = problem->loss->action, q = kink;
    Factorization joint = dist_factorize_for(problem->dist, &q);
    const Message *probability = format_message("P(%m = %m%p)", kink, a, problem->given);
    Step *step =
        add_risk_step(problem, format_message(ex_is_one(error_cost) ? "%p1 − %p" : "%p(1 − %p)",
                                              format_coefficient(error_cost), probability));
    step_claim_equal(step, problem->loss->formula, ex_if(ex_equal(kink, a), ex_int(0), error_cost),
                     problem->assumptions);
    if (!is_discrete_quantity(joint, q) && joint.factors[0]->kind != DIST_MIXTURE)
        step_mark_definition(step_write(
            problem->steps, "window", "A point has probability 0, so allow an error of $ε → 0$",
            "$P(|%m − %m| < ε%p) ≈ 2ε·p(%m%p)$", kink, a, problem->given, a, problem->given));
    step_mark_definition(step_write(problem->steps, "maximise", "Maximise this probability",
                                    "$%m =$ mode$(%m%p)$", a, kink, problem->given));
    problem->decision->description = format_message("the mode of $%m%p$", kink, problem->given);
    Expr mode = dist_compute_mode(problem->dist, kink);
    if (mode && problem->steps)
        show_mode_steps(problem->answer, kink, mode);
    if (mode && ex_is_call(mode, FN_LIST)) {
        problem->decision->description =
            format_message("one of the modes $%m$, which are equally good", mode);
        mode = mode->args[0];
    }
    return store_action(problem, mode);
}

static bool is_constant_cost(const DecisionProblem *problem, Expr cost, Expr distance) {
    return ex_is_valid(cost) && !ex_contains(cost, distance) &&
           !ex_contains_any(cost, dist_get_symbols(problem->dist)) &&
           !is_nonpositive(cost, problem->assumptions);
}

// Solves a loss that is constant (mode) or linear (quantile) on both sides of its kink. Returns
// false for any other loss.
static bool solve_nonsmooth_loss(const DecisionProblem *problem) {
    const Loss *loss = problem->loss;
    Expr kink = loss_find_kink(loss, problem->assumptions), d = ex_dummy_symbol("d");
    if (!kink || !ex_contains_any(kink, dist_get_symbols(problem->dist)) || loss->range.is_integer)
        return false;
    const Assumptions *assumptions =
        assumptions_set_range(problem->dist->assumptions, d, make_positive_range());
    // The loss at the kink does not depend on the action, so it does not affect the minimum.
    Expr base = ex_simplify(loss_evaluate(loss, kink), assumptions);
    Expr over = ex_simplify(ex_sub(loss_evaluate_near_kink(loss, kink, 1, d, assumptions), base),
                            assumptions);
    Expr under = ex_simplify(ex_sub(loss_evaluate_near_kink(loss, kink, -1, d, assumptions), base),
                             assumptions);
    if (over == under && !loss->is_restricted && ex_is_zero(base) &&
        is_constant_cost(problem, over, d))
        return solve_by_mode(problem, kink, over);
    over = ex_simplify(ex_div(over, d), assumptions);
    under = ex_simplify(ex_div(under, d), assumptions);
    return is_constant_cost(problem, over, d) && is_constant_cost(problem, under, d) &&
           solve_by_quantile(problem, kink, over, under);
}

static bool solve_several_actions(const DecisionProblem *problem);

static bool solve_decision(AnswerContext answer, const Loss *loss, Decision *decision) {
    const Distribution *dist = answer.dist;
    const Message *given = answer.given ? format_message(" | %p", answer.given) : NULL;
    Derivation *steps = answer.steps;
    *decision = (Decision){.condition = ex_bool(true)};
    ExprList actions = loss_get_actions(loss);
    const Assumptions *assumptions = dist->assumptions;
    for (int k = 0; k < actions.count; k++)
        assumptions = assumptions_set_range(assumptions, actions.items[k], loss->range);
    bool is_symbolic =
        factorization_find_unknowns(dist_factorize(dist), loss->formula).count > actions.count;
    DecisionProblem problem = {dist,     loss,  given,       assumptions,
                               decision, steps, is_symbolic, answer};
    if (actions.count > 1)
        return solve_several_actions(&problem);
    if (loss->choices.count > 0) {
        add_risk_step(&problem, NULL);
        return select_best_action(&problem, loss->choices);
    }
    if (loss_is_smooth(loss) ? solve_smooth_loss(&problem) : solve_nonsmooth_loss(&problem))
        return true;
    if (has_error())
        return false;
    add_risk_step(&problem, NULL);
    decision->description = format_message("the value that makes $ρ$ least");
    if (problem.is_symbolic)
        return true;
    decision->action = search_bayes_action(dist, loss);

    if (decision->action && steps)
        step_claim_maximum(step_write(steps, "minimise", "Minimise numerically", "$%m ≈ %m$",
                                      loss->action, decision->action),
                           ex_neg(build_expectation(dist, loss->formula)),
                           &(Variable){loss->action, loss->range},
                           exprs_create_single(decision->action), assumptions);
    return decision->action != NULL;
}

// Returns whether the loss increases with the length of the interval between its two actions, in a
// term of its own.
static bool is_interval_loss(const DecisionProblem *problem, ExprList actions) {
    Expr formula = distribute_in_symbols(problem->loss->formula, actions);
    Expr cost =
        ex_select_terms(ex_split_terms(formula, dist_get_symbols(problem->dist), NULL), actions);
    Expr rate =
        ex_simplify(ex_div(cost, ex_sub(actions.items[1], actions.items[0])), problem->assumptions);
    return actions.count == 2 && !ex_contains_any(rate, actions) &&
           is_positive(rate, problem->assumptions);
}

// Minimises the expected loss over all the actions together, as a function of their symbols.
static bool solve_jointly(const DecisionProblem *problem, ExprList actions) {
    // An action inside a log or a root is restricted to where that is defined.
    const Assumptions *assumptions = problem->assumptions;
    Constraints domain = {0};
    constraints_add(&domain, problem->loss->formula, make_real_range(), format_message("The loss"));
    if (!infer_constrained_ranges(domain, actions, BOUNDARY_EXCLUDED, &assumptions))
        return false;
    Variable *variables = NEW_ARRAY(Variable, actions.count);
    for (int k = 0; k < actions.count; k++)
        variables[k] =
            (Variable){actions.items[k], assumptions_get_range(assumptions, actions.items[k])};
    if (is_interval_loss(problem, actions)) {
        variables[1].range.lo = actions.items[0];
        step_write(problem->steps, "interval", "The actions are the ends of an interval",
                   "$%m ≤ %m$", actions.items[0], actions.items[1]);
    }
    const Distribution *dist = dist_replace_assumptions(
        problem->dist, assume_variable_ranges(problem->assumptions, actions.count, variables));
    Expr risk = dist_compute_mean(dist, problem->loss->formula);
    if (!risk)
        return false;
    step_claim_mean(
        add_risk_step(problem, is_undisplayable(risk) ? NULL : format_message("%m", risk)), dist,
        problem->loss->formula, risk);
    PointEstimate optimum;
    if (!find_point_estimate(ex_neg(risk), actions.count, variables, dist->assumptions,
                             "negated expected loss", NULL, &optimum) ||
        !require_global_maximum(&optimum, "negated expected loss"))
        return false;
    problem->decision->action = optimum.maximiser;
    Step *step =
        step_write(problem->steps, "minimise", "Minimise over all the actions", "$%m %p %m$",
                   problem->loss->action, format_relation(optimum.maximiser), optimum.maximiser);
    step_claim_maximum(step, ex_neg(risk), variables,
                       (ExprList){actions.count, (Expr *)optimum.maximiser->args},
                       dist->assumptions);
    return true;
}

// Solves for each action alone if no term of the loss has two, and otherwise for all together.
static bool solve_several_actions(const DecisionProblem *problem) {
    ExprList actions = loss_get_actions(problem->loss), solutions = {0};
    Expr formula = distribute_in_symbols(problem->loss->formula, actions);
    ExprList terms = ex_get_terms(formula);
    for (int k = 0; k < terms.count; k++)
        if (exprs_select_used(actions, terms.items[k]).count > 1)
            return solve_jointly(problem, actions);
    step_add(problem->steps, "separate",
             format_message("No term has two actions, so minimise over each alone"), NULL);
    Decision *decision = problem->decision, part;
    for (int k = 0; k < actions.count; k++) {
        Loss single = *problem->loss;
        single.action = actions.items[k];
        single.formula = ex_select_terms(formula, exprs_create_single(single.action));
        if (!solve_decision(problem->answer, &single, &part))
            return false;
        exprs_add(&solutions, part.action);
        decision->condition = ex_and(decision->condition, part.condition);
        if (part.description)
            decision->description =
                message_join(decision->description, " and ",
                             format_message("$%m$ is %p", single.action, part.description));
    }
    decision->action = ex_is_valid(exprs_to_expr(solutions)) ? exprs_to_expr(solutions) : NULL;
    return true;
}

bool find_bayes_action(const Distribution *dist, const Loss *loss, const Message *given,
                       Decision *decision, Derivation *steps) {
    return require_proper(dist) &&
           solve_decision((AnswerContext){dist, given, steps, &(ExprList){0}}, loss, decision);
}

void show_decision_dist(const Distribution *dist, const Message *given, Derivation *steps) {
    if (dist->dimension == 1 && dist->kernel && dist->kind != DIST_MIXTURE &&
        !is_undisplayable(dist->kernel)) {
        Step *step =
            step_add(steps, "distribution", format_message(given ? "The posterior" : "The prior"),
                     dist_format_statement(dist_format_variables(dist, given), dist));
        step_explain(step, given ? "`posterior` shows how it is derived."
                                 : "There are no data to update it.");
        step_mark_definition(step);
    }
}

static Expr substitute_point(Expr e, const void *point) {
    return substitute_test_point(point, e);
}

// Returns `problem` with the values of `point`.
static DecisionProblem instantiate_problem(const DecisionProblem *problem, const TestPoint *point) {
    Loss *loss = COPY(problem->loss);
    loss->formula = substitute_test_point(point, loss->formula);
    return (DecisionProblem){.dist = dist_map_exprs(problem->dist, substitute_point, point), loss};
}

// Returns the Bayes action and its risk at `point`, or only the action if `candidate` has no risk.
static Expr solve_at_point(const void *problem, const TestPoint *point, Expr candidate) {
    DecisionProblem instance = instantiate_problem(problem, point);
    const Loss *loss = instance.loss;
    Decision decision;
    if (!instance.dist || !find_bayes_action(instance.dist, loss, NULL, &decision, NULL) ||
        !decision.action)
        return NULL;
    Expr action = decision.action, claimed = candidate->args[0];
    // The risks matter only as a tie-break between different actions.
    if (candidate->count == 1 && fabs(ex_evaluate(claimed) - ex_evaluate(action)) <=
                                     SAME_ACTION_TOLERANCE * fabs(ex_evaluate(action)))
        return ex_list(1, &action);
    Expr risk = compute_minimum_risk(instance.dist, loss, &decision);
    if (risk && claimed != action && is_proved(range_to_condition(loss->range, claimed), NULL)) {
        Expr claimed_risk = compute_expected_loss(instance.dist, loss, claimed);
        double excess = claimed_risk ? ex_evaluate(claimed_risk) - ex_evaluate(risk) : NAN;
        action = excess <= RISK_TIE_TOLERANCE * fabs(ex_evaluate(risk)) ? claimed : action;
    }
    return risk ? ex_list(candidate->count, (Expr[]){action, risk}) : NULL;
}

bool check_bayes_action(const Distribution *dist, const Loss *loss, const Decision *decision,
                        Expr risk) {
    ExprList unknowns = factorization_find_unknowns(dist_factorize(dist), loss->formula);
    DecisionProblem problem = {.dist = dist, loss};
    SubstitutionCheck check = {risk ? "Bayes action and its risk" : "Bayes action",
                               exprs_to_expr(exprs_subtract(unknowns, loss_get_actions(loss))),
                               solve_at_point, &problem};
    return check_by_substitution(ex_list(risk ? 2 : 1, (Expr[]){decision->action, risk}), check,
                                 assumptions_add(dist->assumptions, decision->condition));
}
