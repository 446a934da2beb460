// The search for a closed form: the order of the integration methods, and rollback of failed
// attempts.
#include "calculus/integrate.h"

#include "algebra/nesting.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integral.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "runtime/symbolic_attempt.h"

#include <math.h>

enum { MAX_DEPTH = 12, INTEGRATION_BUDGET = 150000, ATTEMPT_COST = 100 };

Expr integral_to_expr(const Integral *integral) {
    Range r = integral->range;
    return (r.is_integer ? ex_series : ex_integral)(integral->f, integral->x, r.lo, r.hi);
}

bool require_positive(const Integral *integral, Expr e) {
    e = simplify_in(integral, e);
    unsigned signs = infer_signs(e, integral->assumptions);
    if (!ex_is_valid(e) || !(signs & MAY_BE_POSITIVE))
        return false;
    if (signs != MAY_BE_POSITIVE)
        exprs_add_unique(&integral->search->conditions, e);
    return true;
}

// Returns whether steps are recorded and none has `rule` yet.
static bool needs_step(const IntegrationSearch *search, const char *rule) {
    for (int k = 0; k < search->steps.count; k++)
        if (string_equals(search->steps.steps[k]->rule, rule))
            return false;
    return search->record_steps;
}

Step *integral_add_step(const Integral *integral, const char *rule, const char *text,
                        const Message *math) {
    return needs_step(integral->search, rule)
               ? step_add(&integral->search->steps, rule, format_message(text), math)
               : NULL;
}

void cite_formula(const Integral *integral, const char *rule, const char *text,
                  const char *formula) {
    if (needs_step(integral->search, rule))
        integral_add_step(integral, rule, text, format_message(formula))->kind = STEP_CITATION;
}

// Records one derivation step for the entire sequence of substitutions.
static void add_substitution_step(const Integral *integral) {
    IntegrationSearch *search = integral->search;
    if (!needs_step(search, "substitute"))
        return;
    Expr after = integral_to_expr(integral);
    const Message *text = format_message("Substitute $%m = %m$", integral->x, integral->definition);
    Step *step = step_add(&search->steps, "substitute", text,
                          format_message("$%m = %m$", integral->original, after));
    step_explain(step,
                 "A one-to-one change of variable keeps the integral, if the limits move with "
                 "it and the integrand gains the factor $|dx/du|$.");
    step_claim_equal(step, integral->original, after, integral->assumptions);
}

Expr integrate_termwise(const Integral *integral) {
    IntegrandFactors shape = factor_integrand(integral->f, integral->x);
    Expr sum = expand_in_symbols(shape.multiplier, exprs_create_single(integral->x));
    if (sum->kind != EX_ADD)
        return NULL;
    Expr rest = ex_div(integral->f, shape.multiplier), total = ex_int(0);
    for (int k = 0; k < sum->count && ex_is_valid(total); k++)
        total = ex_add(total, integrate_term(integral, ex_mul(rest, sum->args[k])));
    return total;
}

// If a bound is finite, partial fractions give logs and arctangents, which are simpler than the
// incomplete beta function that a substitution would give.
static Expr try_rational_if_bounded(const Integral *integral) {
    return range_is_whole_line(integral->range) ? NULL : integrate_rational(integral);
}

typedef struct {
    Expr (*solve)(const Integral *integral);
    bool substitutes;
} IntegrationMethod;

static Expr try_method(const Integral *integral, IntegrationMethod method) {
    IntegrationSearch *search = integral->search;
    if (!budget_consume(ATTEMPT_COST) || budget_get_consumed() > search->budget_limit)
        return NULL;
    int condition_count = search->conditions.count, step_count = search->steps.count;
    Expr value = method.solve(integral);
    if (!ex_is_valid(value) || (value->flags & ~integral->f->flags & CONTAINS_INFINITY)) {
        search->conditions.count = condition_count;
        search->steps.count = step_count;
        return NULL;
    }
    if (!method.substitutes && integral->original) {
        // Insert the substitution step before the steps that `method` added.
        Derivation later = {0},
                   added = {search->steps.count - step_count, search->steps.steps + step_count};
        derivation_append(&later, &added);
        search->steps.count = step_count;
        add_substitution_step(integral);
        derivation_append(&search->steps, &later);
    }
    return value;
}

Expr integral_solve(const Integral *integral) {
    static const IntegrationMethod methods[] = {
        {integrate_by_table, false},      {integrate_by_parts, false},
        {try_rational_if_bounded, false}, {integrate_by_substitution, true},
        {integrate_termwise, false},      {integrate_trigonometric, true},
        {integrate_rational, false},      {integrate_partial_fractions, false},
        {integrate_by_chain_rule, true},  {integrate_transcendental, false},
    };
    if (!ex_is_valid(integral->f) || integral->depth > MAX_DEPTH)
        return NULL;
    Range range = integral->range;
    if (ex_is_zero(integral->f) || (!range.is_integer && range.lo == range.hi))
        return ex_int(0);
    if (integral->range.is_integer)
        return try_method(integral, (IntegrationMethod){sum_series, false});
    if (integral_has_kink(integral))
        return try_method(integral, (IntegrationMethod){integrate_piecewise, false});
    Integral normalized = *integral;
    normalized.f = normalize_integrand(integral, integral->f);
    Expr value = NULL;
    for (int k = 0; k < LENGTH(methods) && !value; k++)
        value = try_method(&normalized, methods[k]);
    return value;
}

static Integral create_subintegral(const Integral *integral, Expr f, Variable x) {
    if (!x.range.is_integer)
        x.range = range_to_open(x.range);
    bool same = x.symbol == integral->x && range_has_same_bounds(x.range, integral->range);
    const Assumptions *assumptions =
        same ? integral->assumptions
             : assumptions_set_range(integral->assumptions, x.symbol, x.range);
    return (Integral){f,           x.symbol,         x.range,
                      assumptions, integral->search, .depth = integral->depth + 1};
}

Expr integrate_part(const Integral *integral, Expr f, Range range) {
    Integral part = create_subintegral(integral, f, (Variable){integral->x, range});
    return integral_solve(&part);
}

Expr integrate_term(const Integral *integral, Expr f) {
    return integrate_part(integral, f, integral->range);
}

Expr integrate_substituted(const Integral *integral, Variable u, Expr definition, Expr f) {
    Integral changed = create_subintegral(integral, f, u);
    Expr dependent = get_dependent_factor(definition, integral->x, NULL);
    if (dependent->kind == EX_POW)
        changed.last_substitution =
            ex_contains(dependent->args[0], integral->x) ? SUBSTITUTION_POWER : SUBSTITUTION_EXP;
    else if (ex_is_call(dependent, FN_LOG))
        changed.last_substitution = SUBSTITUTION_LOG;
    if (integral->search->record_steps) {
        changed.original = integral->original ? integral->original : integral_to_expr(integral);
        changed.definition = integral->original
                                 ? ex_substitute(definition, integral->x, integral->definition)
                                 : definition;
    }
    return integral_solve(&changed);
}

// Returns the condition that all of `positives` exceed 0, omitting those that the others imply.
static Expr build_joint_condition(ExprList positives, const Assumptions *assumptions) {
    Expr condition = ex_bool(true);
    for (int k = 0; k < positives.count; k++) {
        const Assumptions *others = assumptions_add(assumptions, condition);
        for (int later = k + 1; later < positives.count; later++)
            others = assumptions_add(others, ex_less(ex_int(0), positives.items[later]));
        Expr left, right = split_terms_by_sign(positives.items[k], &left);
        if (!is_positive(positives.items[k], others))
            condition = ex_and(condition, ex_less(left, right));
    }
    return condition;
}

// Returns whether `value` is a constant with incomplete beta or gamma terms, known only in double
// precision, that evaluates to NaN.
static bool has_catastrophic_cancellation(Expr value) {
    return !(value->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED)) && ex_contains_tail_area(value) &&
           isnan(ex_evaluate(value));
}

// Integrates with floating-point numbers converted to fractions and rounds only the result, to
// avoid cancellation in expanded intermediate terms.
static Expr integrate_inexact(Expr f, Variable over, const Assumptions *assumptions) {
    over.range.lo = ex_rationalize(over.range.lo);
    over.range.hi = ex_rationalize(over.range.hi);
    Expr value = integrate_symbolically(ex_rationalize(f), over, assumptions, NULL, NULL);
    double number = value ? ex_evaluate(value) : NAN;
    return isfinite(number) ? ex_real(number) : NULL;
}

// Returns the simplified `value` of an integral, or NULL if it is so long that quadrature is
// better.
static Expr simplify_result(Expr value, const Assumptions *assumptions) {
    // A constant that takes longer to simplify than this is shown as a decimal anyway.
    enum { MAX_RESULT_NODES = 1500, CONSTANT_BUDGET = 50000 };
    if (!ex_is_closed(value))
        return value && value->size > MAX_RESULT_NODES ? NULL : ex_simplify(value, assumptions);
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(CONSTANT_BUDGET);
    value = ex_simplify(value, assumptions);
    return budget_end_symbolic_attempt(attempt) ? value : NULL;
}

Expr integrate_symbolically(Expr f, Variable over, const Assumptions *assumptions, Expr *condition,
                            Derivation *steps) {
    if (!ex_is_valid(f) ||
        (is_too_nested(f) && is_too_nested(get_dependent_factor(f, over.symbol, NULL))))
        return NULL;
    Expr inputs = ex_list(4, (Expr[]){f, over.symbol, over.range.lo, over.range.hi});
    if (inputs->flags & CONTAINS_REAL && ex_find_symbols(inputs).count == 1) {
        if (condition)
            *condition = ex_bool(true);
        return integrate_inexact(f, over, assumptions);
    }
    IntegrationSearch search = {.budget_limit = budget_get_consumed() + INTEGRATION_BUDGET,
                                .record_steps = steps != NULL};
    Expr constant, body = get_dependent_factor(f, over.symbol, &constant);
    Integral outer = {.assumptions = assumptions, .search = &search};
    Integral integral = create_subintegral(&outer, rewrite_in_basic_functions(body), over);
    Expr value = ex_is_zero(f) ? f : integral_solve(&integral);
    if (!value || ex_contains(value, over.symbol) || has_catastrophic_cancellation(value))
        return NULL;
    Expr required = build_joint_condition(search.conditions, assumptions);
    if (required == ex_bool(false) || (!condition && required != ex_bool(true)))
        return NULL;
    if (condition)
        *condition = required;
    assumptions = assumptions_add(assumptions, required);
    value = simplify_result(ex_mul(constant, value), assumptions);
    if (steps && ex_is_valid(value)) {
        integral.f = f;
        Expr before = integral_to_expr(&integral);
        derivation_append(steps, &search.steps);
        Step *step = step_write(steps, "evaluate", "Evaluate", "$%m = %m$", before, value);
        step_claim_equal(step, before, value, assumptions);
    }
    return ex_is_valid(value) ? value : NULL;
}
