// Minimises the expected value of a loss that is smooth in the action, in terms of moments.
#include "decision/problem.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/extremum.h"
#include "calculus/solve.h"
#include "distribution/claims.h"
#include "expr/lists.h"
#include "inference/exact/closed_expectation.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/string_buffer.h"

// Formats `terms` with expectations: a² − 2a E[θ | y] + E[θ² | y].
static const Message *format_terms(LinearCombination terms, const Message *given) {
    const Message *sum = ex_is_zero(terms.constant) ? NULL : format_message("%m", terms.constant);
    for (int i = 0; i < terms.parts.count; i++) {
        Expr c = terms.coefficients.items[i];
        if (ex_is_zero(c))
            continue;
        bool minus = ex_has_minus_sign(c);
        c = minus ? ex_neg(c) : c;
        const Message *term =
            format_message("%pE[%m%p]", format_coefficient(c), terms.parts.items[i], given);
        term = minus && !sum ? format_message("−%p", term) : term;
        sum = message_join(sum, minus ? " − " : " + ", term);
    }
    return sum;
}

static LinearCombination differentiate_terms(LinearCombination terms, Expr action,
                                             const Assumptions *assumptions) {
    LinearCombination gradient = {
        ex_simplify(ex_differentiate(terms.constant, action), assumptions), terms.parts, {0}};
    for (int i = 0; i < terms.parts.count; i++)
        exprs_add(&gradient.coefficients,
                  ex_simplify(ex_differentiate(terms.coefficients.items[i], action), assumptions));
    return gradient;
}

// Symbols m₁, m₂, ... for the expectations in the derivative of the risk, with their values.
typedef struct {
    ExprList symbols, parts, values; // values[k] = E[parts[k]]
    const Assumptions *assumptions;
    Expr gradient;
    Expr condition;      // under which all are finite
    ExprList exceptions; // the actions that remove a moment that may be infinite from the risk
    Expr divergent_part; // one whose expectation is always infinite, or NULL
} Moments;

// Adds the actions at which the risk may be finite although the moment with `coefficient` is not:
// the roots of `coefficient`, and the bounds of the target, as 0 is for (a − θ)²/θ.
static void add_exceptions(const DecisionProblem *problem, Expr coefficient, ExprList *actions) {
    const Loss *loss = problem->loss;
    Range support = assumptions_get_range(problem->dist->assumptions, loss->targets.items[0]);
    Range allowed =
        loss->is_restricted ? loss->range : make_closed_range(loss->range.lo, loss->range.hi);
    ExprList found = {0};
    solve_equation(coefficient, (Variable){loss->action, make_real_range()},
                   problem->dist->assumptions, &found);
    found = exprs_copy_and_add(exprs_copy_and_add(found, support.lo), support.hi);
    for (int k = 0; k < found.count; k++)
        if (!ex_is_infinite(found.items[k]) &&
            is_proved(range_to_condition(allowed, found.items[k]), problem->assumptions))
            exprs_add_unique(actions, found.items[k]);
}

// Returns `a` and `b`, without a conjunct that the other condition implies.
static Expr combine_conditions(Expr a, Expr b, const Assumptions *assumptions) {
    if (is_proved(b, assumptions_add(assumptions, a)))
        return a;
    return is_proved(a, assumptions_add(assumptions, b)) ? b : ex_and(a, b);
}

static bool find_moments(const DecisionProblem *problem, LinearCombination terms,
                         LinearCombination gradient, Moments *moments) {
    moments->gradient = gradient.constant;
    for (int i = 0; i < gradient.parts.count; i++) {
        if (ex_is_zero(gradient.coefficients.items[i]))
            continue;
        Expr part = gradient.parts.items[i], value = dist_compute_mean(problem->dist, part);
        if (!value && !(problem->is_symbolic && error_recover_from(ERRORS_NO_RESULT)))
            return false;
        if (ex_is_infinite(value) || has_finiteness_condition(value))
            add_exceptions(problem, terms.coefficients.items[i], &moments->exceptions);
        if (ex_is_infinite(value)) {
            moments->divergent_part = part;
            return false;
        }
        if (value && has_finiteness_condition(value)) {
            moments->condition =
                combine_conditions(moments->condition, value->args[0], problem->assumptions);
            value = value->args[1];
        }
        Expr m = ex_dummy_symbol(string_format("m%d", moments->symbols.count + 1));
        exprs_add(&moments->symbols, m);
        exprs_add(&moments->parts, part);
        exprs_add(&moments->values, value ? value : ex_undefined("it has no formula"));
        if (is_nonnegative(part, problem->assumptions))
            moments->assumptions =
                assumptions_set_range(moments->assumptions, m, make_positive_range());
        moments->gradient = ex_add(moments->gradient, ex_mul(gradient.coefficients.items[i], m));
    }
    return true;
}

// Returns the condition under which `action` has a finite risk; false if that is not known.
static Expr find_finiteness_condition(const DecisionProblem *problem, Expr action) {
    Expr risk = compute_expected_loss(problem->dist, problem->loss, action);
    error_recover_from(ERRORS_NO_RESULT);
    if (has_finiteness_condition(risk) && !(risk->args[1]->flags & CONTAINS_INFINITY))
        return risk->args[0];
    return ex_bool(risk && !(risk->flags & CONTAINS_INFINITY));
}

// If a moment diverges, only an action that removes it from the risk can be optimal.
static bool solve_divergent_loss(const DecisionProblem *problem, const Moments *moments) {
    const Message *moment = format_message("$E[%m%p]$", moments->divergent_part, problem->given);
    ExprList actions = {0};
    Expr condition = ex_bool(false);
    for (int k = 0; k < moments->exceptions.count; k++) {
        Expr is_finite = find_finiteness_condition(problem, moments->exceptions.items[k]);
        if (is_finite != ex_bool(false))
            exprs_add(&actions, moments->exceptions.items[k]);
        condition = ex_or(condition, is_finite);
    }
    if (actions.count == 0)
        return set_undefined_error(
            "%p is infinite, so the expected loss does not determine an action.", moment);
    add_risk_step(problem, NULL);
    step_mark_definition(step_add(problem->steps, "diverges",
                                  format_message("%p is infinite", moment),
                                  format_message("$ρ < ∞$ only at $%m = %p$", problem->loss->action,
                                                 dist_format_label(actions, NULL))));
    problem->decision->condition = condition;
    return select_best_action(problem, actions);
}

// Returns `action` limited by the exception that it passes exactly where the strict inequality
// `condition` fails, or NULL if there is none.
static Expr limit_by_exception(Expr action, Expr formula, Expr condition, ExprList exceptions,
                               const Assumptions *assumptions) {
    for (int k = 0; k < exceptions.count && ex_is_call(condition, FN_LESS); k++) {
        Expr slack = ex_sub(condition->args[1], condition->args[0]), bound = exceptions.items[k];
        Expr ratio = ex_simplify(ex_div(ex_sub(formula, bound), slack), assumptions);
        int sign = infer_strict_sign(ratio, assumptions);
        if (sign && is_positive(ex_simplify(ex_div(ex_int(sign), ratio), assumptions), assumptions))
            return clamp_to_range(action,
                                  sign > 0 ? make_open_range(bound, ex_inf())
                                           : make_open_range(ex_minus_inf(), bound),
                                  assumptions);
    }
    return NULL;
}

// Returns whether `condition` holds both at the lowest value of one of its integer symbols and
// above it.
static bool is_proved_by_cases(Expr condition, const Assumptions *assumptions) {
    ExprList symbols = ex_find_symbols(condition);
    Expr s = ex_dummy_symbol("s");
    assumptions = assumptions_set_range(assumptions, s, make_integer_range(ex_int(1), ex_inf()));
    for (int k = 0; k < symbols.count; k++) {
        Expr x = symbols.items[k];
        Range range = assumptions_get_range(assumptions, x);
        if (range.is_integer && !ex_is_infinite(range.lo) &&
            is_proved(ex_substitute(condition, x, range.lo), assumptions) &&
            is_proved(ex_substitute(condition, x, ex_add(range.lo, s)), assumptions))
            return true;
    }
    return false;
}

// Extends the action, which is valid where the moments are finite, to the data and constants for
// which only one of their exceptions has a finite risk.
static void add_exceptional_cases(const DecisionProblem *problem, const Moments *moments) {
    Decision *decision = problem->decision;
    const Assumptions *assumptions = problem->assumptions;
    Expr formula = decision->action, otherwise = NULL, covered = ex_bool(false);
    ExprList actions = {0}, conjuncts = ex_get_conjuncts(decision->condition);
    for (int k = 0; k < moments->exceptions.count; k++) {
        Expr action = moments->exceptions.items[k];
        Expr is_finite = find_finiteness_condition(problem, action);
        if (decide_condition(is_finite,
                             assumptions_add(assumptions, ex_not(decision->condition))) == NO ||
            ex_simplify(is_finite, assumptions) == decision->condition)
            continue;
        exprs_add(&actions, action);
        otherwise = otherwise ? ex_if(is_finite, action, otherwise) : action;
        covered = ex_or(covered, is_finite);
    }
    if (!otherwise)
        return;
    Expr cases = ex_if(decision->condition, formula, otherwise), limited = formula;
    bool is_covered = true;
    for (int k = 0; k < conjuncts.count; k++) {
        Expr conjunct = conjuncts.items[k];
        is_covered &= is_proved(covered, assumptions_add(assumptions, ex_not(conjunct)));
        if (limited)
            limited = limit_by_exception(limited, formula, conjunct, actions, assumptions);
    }
    Step *step = step_write(problem->steps, "diverges", "Otherwise a moment is infinite",
                            "$ρ < ∞$ only at $%m = %p$", problem->loss->action,
                            dist_format_label(actions, NULL));
    step_mark_definition(step);
    step_explain(step, "Unless $%m$, every other action has an infinite expected loss.",
                 decision->condition);
    decision->action = limited ? limited : cases;
    decision->cases = cases;
    is_covered = is_covered || is_proved_by_cases(covered, assumptions);
    decision->condition = is_covered ? ex_bool(true) : ex_simplify(covered, assumptions);
}

// Formats `e` if it is 1 or one of the symbols of `moments`. Otherwise returns NULL.
static const Message *format_moment(const Moments *moments, Expr e, const Message *given) {
    int index = exprs_find_index(moments->symbols, e);
    if (index >= 0 && index < moments->parts.count)
        return format_message("E[%m%p]", moments->parts.items[index], given);
    return ex_is_one(e) ? format_message("1") : NULL;
}

static const Message *format_root(const Moments *moments, Expr root, const Message *given) {
    Expr numerator, denominator;
    split_fraction(root, &numerator, &denominator);
    const Message *top = format_moment(moments, numerator, given),
                  *bottom = format_moment(moments, denominator, given);
    if (top && bottom)
        return ex_is_one(denominator) ? top : format_message("%p/%p", top, bottom);
    const Message *definitions = NULL;
    for (int k = 0; k < moments->symbols.count; k++)
        definitions = message_join(definitions, ", ",
                                   format_message("%m = E[%m%p]", moments->symbols.items[k],
                                                  moments->parts.items[k], given));
    return definitions ? format_message("%m$, where $%p", root, definitions)
                       : format_message("%m", root);
}

static void show_stationary_point(const DecisionProblem *problem, LinearCombination terms,
                                  LinearCombination gradient, const Moments *moments, Expr root) {
    Expr a = problem->loss->action, expanded = combination_to_expr(terms);
    Step *step = add_risk_step(problem, format_terms(terms, problem->given));
    step_claim_equal(step, problem->loss->formula, expanded, problem->assumptions);
    step = step_add(problem->steps, "differentiate", format_message("Differentiate in $%m$", a),
                    format_message("$ρ′(%m) = %p$", a, format_terms(gradient, problem->given)));
    step_explain(step, "The expectations do not depend on the action, so they are constants.");
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, expanded, a), combination_to_expr(gradient),
                     problem->assumptions);
    step = step_write(problem->steps, "solve", "Solve $ρ′ = 0$; there $ρ″ > 0$", "$%m = %p$", a,
                      format_root(moments, root, problem->given));
    step_explain(step, "The only stationary point is a minimum, so it is the lowest point.");
    // The sides of ρ′ = 0 are compared, because a sum that cancels has no relative accuracy.
    Expr negative, positive = split_terms_by_sign(ex_expand(moments->gradient), &negative);
    step_claim_equal(step, ex_substitute(positive, a, root), ex_substitute(negative, a, root),
                     moments->assumptions);
}

// Adds the steps for the value of each moment, and one for the `action` that they give.
static void show_moments(const DecisionProblem *problem, const Moments *moments, Expr root,
                         Expr action) {
    if (!problem->steps)
        return;
    const Assumptions *finite = assumptions_add(problem->assumptions, moments->condition);
    AnswerContext answer = problem->answer;
    if (moments->condition != ex_bool(true))
        answer.dist = dist_replace_assumptions(
            answer.dist, assumptions_add(answer.dist->assumptions, moments->condition));
    bool is_moment = exprs_has(moments->symbols, root);
    for (int k = 0; k < moments->symbols.count; k++) {
        Expr part = moments->parts.items[k], value = moments->values.items[k];
        if (!ex_is_valid(value) || is_undisplayable(value))
            continue;
        show_mean_steps(answer, part, value);
    }
    if (is_moment || is_undisplayable(action))
        return;
    Step *step = step_write(problem->steps, "substitute", "Substitute",
                            action->flags & CONTAINS_REAL ? "$%m ≈ %m$" : "$%m = %m$",
                            problem->loss->action, round_for_display(action));
    step_claim_equal(step, ex_substitute_list(root, moments->symbols, moments->values), action,
                     finite);
}

// Returns the best action in the range of the loss, given the unconstrained `minimum`, or NULL.
static Expr restrict_action(const DecisionProblem *problem, StationaryMaximum minimum,
                            Expr condition) {
    const Assumptions *assumptions = assumptions_add(problem->assumptions, condition);
    // A quadratic risk is symmetric about its minimum, so the nearest integer is the best.
    if (problem->loss->range.is_integer)
        minimum.root = ex_ceiling(ex_sub(minimum.root, ex_fraction(1, 2)));
    return restrict_maximizer(minimum, problem->loss->range, assumptions);
}

// A risk that is concave in the action has its minimum at a bound of a closed range.
static bool is_minimum_at_bounds(const DecisionProblem *problem) {
    const Loss *loss = problem->loss;
    Expr curvature = ex_differentiate(ex_differentiate(loss->formula, loss->action), loss->action);
    return loss->range.includes_lo && loss->range.includes_hi &&
           is_nonpositive(curvature, problem->assumptions);
}

// Solves a loss that does not separate into moments, if its risk has a formula with one stationary
// point. Returns false otherwise.
static bool solve_by_risk_formula(const DecisionProblem *problem) {
    enum { FORMULA_BUDGET = 30000 }; // about 3 ms, a tenth of the numerical search
    Variable a = {problem->loss->action, problem->loss->range};
    const Distribution *dist = dist_replace_assumptions(problem->dist, problem->assumptions);
    Expr risk = problem->loss->formula, slope = NULL;
    StationaryMaximum minimum = {0};
    long outer_limit = budget_begin_attempt(FORMULA_BUDGET);
    Factorization joint = dist_factorize_for(dist, &risk);
    if (integrate_out_factors(factorization_prune(joint, risk), &risk).count == 0 &&
        !ex_contains_trait(risk, TRAIT_NONSMOOTH | TRAIT_PIECEWISE)) {
        risk = ex_simplify(risk, problem->assumptions);
        slope = ex_simplify(ex_differentiate(risk, a.symbol), problem->assumptions);
        minimum = find_stationary_maximum(ex_neg(slope), a, (ExprList){0}, (ExprList){0},
                                          problem->assumptions);
    }
    Expr action =
        minimum.is_unimodal ? restrict_maximizer(minimum, a.range, problem->assumptions) : NULL;
    if (!budget_end_attempt(outer_limit) || !error_recover_from(ERRORS_NO_RESULT) || !action ||
        (ex_list(2, (Expr[]){risk, action})->flags & CONTAINS_REAL))
        return false;
    step_claim_mean(add_risk_step(problem, format_message("%m", risk)), dist,
                    problem->loss->formula, risk);
    Step *step = step_write(problem->steps, "differentiate", "Differentiate", "$ρ′(%m) = %m$",
                            a.symbol, slope);
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, risk, a.symbol), slope, problem->assumptions);
    step = step_write(problem->steps, "solve", "Solve $ρ′ = 0$; there $ρ″ > 0$", "$%m = %m$",
                      a.symbol, minimum.root);
    step_explain(step, "The only stationary point is a minimum, so it is the lowest point.");
    step_claim_equal(step, ex_substitute(slope, a.symbol, minimum.root), ex_int(0),
                     problem->assumptions);
    problem->decision->action = show_restriction(problem, minimum.root, action);
    return true;
}

bool solve_smooth_loss(const DecisionProblem *problem) {
    const Loss *loss = problem->loss;
    if (is_minimum_at_bounds(problem)) {
        add_risk_step(problem, NULL);
        step_write(problem->steps, "concave", "As $ρ″ ≤ 0$, compare the bounds",
                   "$ρ(%m)$ and $ρ(%m)$", loss->range.lo, loss->range.hi);
        return select_best_action(problem, (ExprList){2, (Expr[]){loss->range.lo, loss->range.hi}});
    }
    Variable a = {loss->action, loss->range};
    LinearCombination terms;
    Moments moments = {.assumptions = problem->assumptions, .condition = ex_bool(true)};
    if (a.range.is_integer && bound_degree(loss->formula, a.symbol) != 2)
        return false;
    if (!separate_loss_terms(problem->dist, loss, &terms))
        return !a.range.is_integer && solve_by_risk_formula(problem);
    LinearCombination gradient = differentiate_terms(terms, a.symbol, problem->assumptions);
    if (!find_moments(problem, terms, gradient, &moments))
        return moments.divergent_part && solve_divergent_loss(problem, &moments);
    StationaryMaximum minimum = find_stationary_maximum(
        ex_neg(moments.gradient), a, moments.symbols, moments.values, moments.assumptions);
    Expr root = minimum.root, action = NULL;
    if (!root)
        return false;
    minimum.root = ex_substitute_list(root, moments.symbols, moments.values);
    if (!problem->is_symbolic || ex_is_valid(minimum.root)) {
        minimum.root = canonicalize_result(minimum.root, problem->assumptions);
        if (!minimum.root || !(action = restrict_action(problem, minimum, moments.condition)))
            return false;
    } else if (loss->is_restricted) {
        return false;
    }
    show_stationary_point(problem, terms, gradient, &moments, root);
    problem->decision->condition = ex_simplify(moments.condition, problem->assumptions);
    problem->decision->method =
        (ActionMethod){.root = root, .symbols = moments.symbols, .parts = moments.parts};
    if (!action) {
        problem->decision->description =
            format_message("$%p$", format_root(&moments, root, problem->given));
        return true;
    }
    show_moments(problem, &moments, root, minimum.root);
    problem->decision->action = show_restriction(problem, minimum.root, action);
    if (problem->decision->condition != ex_bool(true))
        add_exceptional_cases(problem, &moments);
    return !has_error();
}
