// Finds roots by inverting one function at a time. A step never loses a root. If it may add
// extraneous ones, it records the condition that excludes them, which is tested at the end.
#include "calculus/solve.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/nesting.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/real_domain.h"
#include "expr/evaluate.h"
#include "expr/formula.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/symbolic_attempt.h"

#include <math.h>

enum { MAX_DEPTH = 14, MAX_PERIODS = 64, SOLVER_BUDGET = 400000 };
// The budget for the critical points of a formula with a periodic or gamma function. Unless an
// early derivative has one sign, the later ones only grow. It is divided by 4 whenever it is
// exhausted, since other forms of the equation then rarely succeed.
enum { PERSISTENT_TERM_BUDGET = 8000 };
// An inexact root is accepted if its residual is below RESIDUAL_TOLERANCE, which is rounding error,
// or below the effect of changing the root by the relative amount ROOT_TOLERANCE.
static const double RESIDUAL_TOLERANCE = 1e-12, ROOT_TOLERANCE = 1e-6;

typedef struct {
    Expr x;
    Range range;
    const Assumptions *assumptions;
    int depth;                    // the number of nested rewrites
    long *persistent_term_budget; // shared by all the attempts on one equation
    Expr guard;         // the condition under which the current equation implies the original one
    RootSet candidates; // their conditions may contain `x`
} Solver;

static bool isolate_variable(Solver *solver, Expr g, Expr value);
static bool find_roots(Solver *solver, Expr f);

static Solver create_child_solver(const Solver *solver, Expr x, Range range) {
    const Assumptions *assumptions = assumptions_set_range(solver->assumptions, x, range);
    return (Solver){x,
                    range,
                    assumptions,
                    solver->depth,
                    solver->persistent_term_budget,
                    ex_bool(true),
                    {.generic = ex_bool(true)}};
}

// Adds `root` to `set`, or extends its condition if it is present.
static void add_root(RootSet *set, Expr root, Expr condition) {
    for (int i = 0; i < set->conditions.count; i++)
        if (set->roots.items[i] == root) {
            set->conditions.items[i] = ex_or(set->conditions.items[i], condition);
            return;
        }
    exprs_add(&set->roots, root);
    exprs_add(&set->conditions, condition);
}

static void merge_generic_conditions(Solver *solver, const Solver *child) {
    solver->candidates.generic = ex_and(solver->candidates.generic, child->candidates.generic);
    solver->candidates.is_conditional |= child->candidates.is_conditional;
}

// Restricts the solution to values of the other symbols at which `divisor` is not zero.
static void require_nonzero(Solver *solver, Expr divisor) {
    if (is_nonzero(divisor, solver->assumptions))
        return;
    Expr condition = ex_call2(FN_NOT_EQUAL, divisor, ex_int(0));
    solver->candidates.generic = ex_and(solver->candidates.generic, condition);
    solver->candidates.is_conditional = true;
}

// Adds the roots of `f` to `solver->candidates`. Returns false if some may be missing.
static bool solve_for_zero(Solver *solver, Expr f) {
    return isolate_variable(solver, f, ex_int(0));
}

// Like solve_for_zero, for an `f` that implies the current equation only where `guard` holds.
static bool solve_guarded(Solver *solver, Expr guard, Expr f) {
    Expr outer = solver->guard;
    solver->guard = ex_and(outer, guard);
    bool solved = solver->guard == ex_bool(false) || solve_for_zero(solver, f);
    solver->guard = outer;
    return solved;
}

// Returns false if `condition` on the other symbols cannot hold. Otherwise adds it to the guard of
// the current call of isolate_variable.
static bool is_possible(Solver *solver, Expr condition) {
    Truth truth = decide_condition(condition, solver->assumptions);
    solver->candidates.is_conditional |= truth == UNKNOWN;
    solver->guard = truth == UNKNOWN ? ex_and(solver->guard, condition) : solver->guard;
    return truth != NO;
}

// Solves `u` = ±`value`, for a nonnegative `value`.
static bool isolate_abs(Solver *solver, Expr u, Expr value) {
    if (ex_is_zero(value))
        return isolate_variable(solver, u, value);
    return (is_nonnegative(u, solver->assumptions) || isolate_variable(solver, u, ex_neg(value))) &&
           (is_nonpositive(u, solver->assumptions) || isolate_variable(solver, u, value));
}

static bool isolate_base(Solver *solver, Expr base, Expr exponent, Expr value) {
    if (ex_is_zero(value))
        return !is_possible(solver, ex_less(ex_int(0), exponent)) ||
               isolate_variable(solver, base, value);
    Expr root = ex_div(ex_int(1), exponent);
    long integer = 0;
    bool is_integer = ex_to_long(exponent, &integer);
    if (!is_integer && is_integer_valued(exponent, solver->assumptions) &&
        !is_nonnegative(base, solver->assumptions))
        return false; // the negative roots depend on the parity of `exponent`
    if (integer % 2 != 0 && !is_nonnegative(base, solver->assumptions)) {
        if (integer == -1)
            return isolate_variable(solver, base, ex_pow(value, root));
        Expr magnitude = ex_pow(ex_call1(FN_ABS, value), root);
        return isolate_variable(solver, base, ex_mul(ex_call1(FN_SIGN, value), magnitude));
    }
    if (!is_possible(solver, ex_less_equal(ex_int(0), value)))
        return true;
    return is_integer ? isolate_abs(solver, base, ex_pow(value, root))
                      : isolate_variable(solver, base, ex_pow(value, root));
}

// Solves `u` = `angle` + k·`period` for each integer k that the range of `u` allows.
static bool isolate_angle(Solver *solver, Expr u, Expr angle, Expr period) {
    for (long period_count = 1; period_count <= MAX_PERIODS; period_count *= 4) {
        Expr radius = ex_mul(ex_int(period_count), period);
        Expr bounded = ex_and(ex_less_equal(ex_neg(radius), u), ex_less_equal(u, radius));
        if (!is_proved(bounded, solver->assumptions))
            continue;
        for (long k = -period_count - 1; k <= period_count; k++)
            if (!isolate_variable(solver, u, ex_add(angle, ex_mul(ex_int(k), period))))
                return false;
        return true;
    }
    return false;
}

// Solves `call` = `value` through the inverse in the function table.
static bool isolate_call(Solver *solver, Expr call, Expr value) {
    Expr u = call->args[0], inverse = function_apply_inverse(call->function, value), pi = ex_pi();
    if (!inverse)
        return find_roots(solver, ex_sub(call, value));
    if (!is_possible(solver, range_to_condition(function_get_range(call->function), value)))
        return true;
    if (ex_has_trait(call, TRAIT_SINUSOID)) {
        Expr reflection = call->function == FN_SIN ? ex_sub(pi, inverse) : ex_neg(inverse);
        Expr period = ex_mul(ex_int(2), pi);
        return isolate_angle(solver, u, inverse, period) &&
               isolate_angle(solver, u, reflection, period);
    }
    if (ex_has_trait(call, TRAIT_PERIODIC))
        return isolate_angle(solver, u, inverse, pi);
    return (ex_has_trait(call, TRAIT_EVEN) ? isolate_abs : isolate_variable)(solver, u, inverse);
}

static bool solve_factors(Solver *solver, Expr product) {
    ExprList factors = ex_get_factors(product);
    for (int i = 0; i < factors.count; i++)
        if (ex_contains(factors.items[i], solver->x) && !solve_for_zero(solver, factors.items[i]))
            return false;
    return true;
}

// a^p·b^(−p) = value becomes (a/b)^p = value.
static bool isolate_product(Solver *solver, Expr g, Expr value) {
    if (ex_is_zero(value))
        return solve_factors(solver, g);
    Expr common = ex_get_exponent(g->args[0]), base = ex_int(1);
    if (ex_is_kind(common, EX_NUMBER))
        common = ex_div(ex_int(1), ex_get_denominator(common));
    bool shared = !ex_is_one(common) && !ex_contains(common, solver->x);
    for (int i = 0; i < g->count && shared; i++) {
        Expr multiple = ex_div(ex_get_exponent(g->args[i]), common);
        // A factor that may be negative would lose its sign under the common power.
        shared = ex_is_integer(multiple) && (!ex_is_integer(ex_get_exponent(g->args[i])) ||
                                             is_nonnegative(g->args[i], solver->assumptions));
        base = ex_mul(base, ex_pow(ex_get_base(g->args[i]), multiple));
    }
    return shared ? isolate_base(solver, base, common, value)
                  : find_roots(solver, ex_sub(g, value));
}

// Solves `base`^`u` = `value` for a `base` that does not contain x.
static bool isolate_exponent(Solver *solver, Expr base, Expr u, Expr value) {
    Expr is_valid_base = ex_less(ex_int(0), base);
    Truth truth = decide_condition(is_valid_base, solver->assumptions);
    if (truth == NO)
        return false;
    if (truth == UNKNOWN)
        solver->candidates.generic = ex_and(solver->candidates.generic, is_valid_base);
    return !is_possible(solver, ex_less(ex_int(0), value)) ||
           isolate_variable(solver, u, ex_div(ex_log(value), ex_log(base)));
}

// Inverts the outermost operation of `g`, which contains x.
static bool isolate_operand(Solver *solver, Expr g, Expr value) {
    Expr inner, rest;
    switch (g->kind) {
    case EX_ADD:
        rest = ex_split_terms(g, exprs_create_single(solver->x), &inner);
        return ex_is_kind(inner, EX_ADD) ? find_roots(solver, ex_sub(g, value))
                                         : isolate_variable(solver, inner, ex_sub(value, rest));
    case EX_MUL:
        rest = ex_split_factors(g, exprs_create_single(solver->x), &inner);
        require_nonzero(solver, rest);
        return ex_is_kind(inner, EX_MUL) ? isolate_product(solver, inner, ex_div(value, rest))
                                         : isolate_variable(solver, inner, ex_div(value, rest));
    case EX_POW:
        if (!ex_contains(g->args[1], solver->x))
            return isolate_base(solver, g->args[0], g->args[1], value);
        if (!ex_contains(g->args[0], solver->x))
            return isolate_exponent(solver, g->args[0], g->args[1], value);
        return ex_is_zero(value) ? isolate_variable(solver, g->args[0], value)
                                 : find_roots(solver, ex_sub(g, value));
    default:
        return isolate_call(solver, g, value);
    }
}

// Adds to `solver->candidates` each x with g(x) = `value`. Returns false if some may be missing.
static bool isolate_variable(Solver *solver, Expr g, Expr value) {
    if (!budget_consume(1) || !ex_is_valid(g))
        return false;
    if (!ex_is_valid(value))
        return true;
    if (g == solver->x) {
        add_root(&solver->candidates, value, solver->guard);
        return true;
    }
    if (!ex_contains(g, solver->x)) {
        Expr difference = ex_sub(g, value);
        require_nonzero(solver, difference);
        return is_nonzero(difference, solver->assumptions) ||
               (solver->depth > 0 && !ex_is_closed(difference) &&
                !is_identically_zero(difference, solver->assumptions));
    }
    Expr guard = solver->guard;
    bool solved = isolate_operand(solver, g, value);
    solver->guard = guard;
    return solved;
}

// Solves `f` = 0 if `f` is linear or quadratic in a power of x.
static bool try_quadratic_formula(Solver *solver, Expr f) {
    ExprList c = {0};
    if (!match_polynomial(f, solver->x, solver->assumptions, &c) || c.count < 2)
        return false;
    int degree = c.count - 1, half = degree % 2 == 0 ? degree / 2 : 0;
    for (int k = 1; k < degree; k++)
        if (k != half && !ex_is_zero(c.items[k]))
            return false;
    Expr a = c.items[degree], b = half ? c.items[half] : ex_int(0);
    require_nonzero(solver, a);
    if (ex_is_zero(b))
        return isolate_variable(solver, ex_powi(solver->x, degree), ex_neg(ex_div(c.items[0], a)));
    Expr discriminant = ex_formula("y^2 - 4*x*z", (Expr[]){a, b, c.items[0]});
    discriminant = ex_simplify(discriminant, solver->assumptions);
    if (!is_possible(solver, ex_less_equal(ex_int(0), discriminant)))
        return true;
    Expr power = ex_powi(solver->x, half), two_a = ex_mul(ex_int(2), a);
    Expr root = ex_sqrt(discriminant);
    return isolate_variable(solver, power, ex_div(ex_sub(ex_neg(b), root), two_a)) &&
           isolate_variable(solver, power, ex_div(ex_sub(root, b), two_a));
}

static bool try_factoring(Solver *solver, Expr f) {
    Expr factored = ex_factor(f, solver->assumptions), inner;
    Expr constant = ex_split_factors(factored, exprs_create_single(solver->x), &inner);
    require_nonzero(solver, constant);
    if (ex_is_zero(factored) || ex_is_kind(inner, EX_ADD) || inner == f)
        return false;
    return solve_factors(solver, inner);
}

// Returns the maximal subexpressions in which `e` is rational: x, e^x, √x, log x.
static ExprList find_generators(Expr e, Expr x) {
    ExprList generators = {0};
    if (!ex_contains(e, x) || !budget_consume(1))
        return generators;
    if (e->kind != EX_ADD && e->kind != EX_MUL && !(e->kind == EX_POW && ex_is_integer(e->args[1])))
        return exprs_create_single(e);
    for (int i = 0; i < e->count; i++)
        exprs_add_missing(&generators, find_generators(e->args[i], x));
    return generators;
}

// If all generators of `f` are powers of one expression, solves for that expression first.
static bool try_substitution(Solver *solver, Expr f) {
    ExprList generators = find_generators(f, solver->x), powers = {0}, scales = {0};
    if (generators.count == 0)
        return false;
    Expr base = ex_get_base(generators.items[0]), unit = NULL, denominator = ex_int(1);
    for (int i = 0; i < generators.count; i++) {
        Expr exponent = ex_get_exponent(generators.items[i]), shift = ex_int(0);
        if (!ex_contains(base, solver->x))
            shift = ex_split_terms(ex_expand(exponent), exprs_create_single(solver->x), &exponent);
        unit = unit ? unit : exponent;
        Expr multiple = ex_simplify(ex_div(exponent, unit), solver->assumptions);
        if (ex_get_base(generators.items[i]) != base || !ex_is_kind(multiple, EX_NUMBER))
            return false;
        denominator = ex_mul(denominator, ex_get_denominator(ex_mul(multiple, denominator)));
        exprs_add(&powers, multiple);
        exprs_add(&scales, ex_pow(base, shift));
    }
    Expr generator = ex_pow(base, ex_div(unit, denominator));
    if (generator == solver->x)
        return false;
    Expr t = ex_dummy_symbol("t");
    Range range =
        is_positive(generator, solver->assumptions) ? make_positive_range() : make_real_range();
    for (int i = 0; i < powers.count; i++)
        powers.items[i] = ex_mul(scales.items[i], ex_pow(t, ex_mul(powers.items[i], denominator)));
    Solver inner = create_child_solver(solver, t, range);
    if (!solve_for_zero(&inner, ex_substitute_list(f, generators, powers)))
        return false;
    merge_generic_conditions(solver, &inner);
    for (int i = 0; i < inner.candidates.roots.count; i++) {
        Expr value = ex_simplify(inner.candidates.roots.items[i], solver->assumptions);
        solver->guard = evaluate_condition_at(inner.candidates.conditions.items[i], t, value,
                                              solver->assumptions);
        if (solver->guard != ex_bool(false) && !isolate_variable(solver, generator, value))
            return false;
    }
    return true;
}

// Σ cₖ log uₖ = c becomes Π uₖ^cₖ = e^c.
static bool try_combining_logs(Solver *solver, Expr f) {
    LinearCombination sum =
        collect_coefficients(f, exprs_create_single(solver->x), solver->assumptions);
    if (sum.parts.count < 2)
        return false;
    Expr unit = sum.coefficients.items[0], product = ex_int(1);
    require_nonzero(solver, unit);
    for (int i = 0; i < sum.parts.count; i++) {
        if (!ex_is_call(sum.parts.items[i], FN_LOG))
            return false;
        Expr multiple = ex_div(sum.coefficients.items[i], unit);
        product = ex_mul(product, ex_pow(sum.parts.items[i]->args[0], multiple));
    }
    return isolate_variable(solver, product, ex_exp(ex_neg(ex_div(sum.constant, unit))));
}

// Solves a = b for positive products a and b, if log a − log b is linear in x.
static bool try_taking_logs(Solver *solver, Expr f) {
    if (f->kind != EX_ADD || f->count != 2 || ex_contains_call(f, FN_LOG))
        return false;
    bool first = is_positive(f->args[0], solver->assumptions);
    Expr a = f->args[!first], b = ex_neg(f->args[first]);
    if (!is_positive(a, solver->assumptions) || !is_positive(b, solver->assumptions))
        return false;
    Expr log_a = build_expanded_log(a, solver->assumptions), slope, intercept;
    Expr difference = ex_sub(log_a, build_expanded_log(b, solver->assumptions));
    return match_linear(difference, solver->x, solver->assumptions, &slope, &intercept) &&
           !ex_is_zero(slope) &&
           isolate_variable(solver, ex_mul(slope, solver->x), ex_neg(intercept));
}

// Solves `f` = 0 separately for each branch of the piecewise call `g`.
static bool solve_branches(Solver *solver, Expr f, Expr g) {
    Expr u = g->args[0], zero = ex_int(0);
    if (g->function == FN_IF)
        return solve_guarded(solver, u, ex_substitute(f, g, g->args[1])) &&
               solve_guarded(solver, ex_not(u), ex_substitute(f, g, g->args[2]));
    if (g->function == FN_ABS)
        return solve_guarded(solver, ex_less_equal(zero, u), ex_substitute(f, g, u)) &&
               solve_guarded(solver, ex_less_equal(u, zero), ex_substitute(f, g, ex_neg(u)));
    if (g->function == FN_SIGN) {
        Expr at_zero = ex_equal(ex_substitute(f, g, zero), zero);
        return solve_guarded(solver, ex_is_valid(at_zero) ? at_zero : ex_bool(false), u) &&
               solve_guarded(solver, ex_less(zero, u), ex_substitute(f, g, ex_int(1))) &&
               solve_guarded(solver, ex_less(u, zero), ex_substitute(f, g, ex_int(-1)));
    }
    for (int k = 0; k < g->count; k++) {
        Expr guard = ex_bool(true), selected = g->args[k];
        for (int j = 0; j < g->count; j++)
            guard = ex_and(guard, g->function == FN_MAX ? ex_less_equal(g->args[j], selected)
                                                        : ex_less_equal(selected, g->args[j]));
        if (!solve_guarded(solver, guard, ex_substitute(f, g, selected)))
            return false;
    }
    return true;
}

static bool try_case_split(Solver *solver, Expr f) {
    ExprList calls = ex_find_by_trait(f, TRAIT_PIECEWISE, solver->x);
    for (int i = calls.count - 1; i >= 0; i--) {
        Expr g = calls.items[i];
        if (g->function != FN_FLOOR && !(g->flags & CONTAINS_INDEXED) && ex_contains(f, g))
            return solve_branches(solver, f, g);
    }
    return false;
}

// Returns whether an element of `list` has an odd power of √`u` among its generators.
static bool has_radical_of(Expr list, Expr u, Expr x) {
    for (int k = 0; k < list->count; k++) {
        ExprList generators = find_generators(list->args[k], x);
        for (int i = 0; i < generators.count; i++)
            if (ex_get_base(generators.items[i]) == u &&
                is_half_integer(ex_get_exponent(generators.items[i])))
                return true;
    }
    return false;
}

// a + b√u = 0 is equivalent to a² = b²u and ab ≤ 0. That removes √u unless a or b contains it.
static bool try_squaring(Solver *solver, Expr f) {
    ExprList generators = find_generators(f, solver->x);
    for (int i = 0; i < generators.count; i++) {
        Expr g = generators.items[i], t = ex_dummy_symbol("t"), a, b;
        if (!is_half_integer(ex_get_exponent(g)) ||
            !match_linear(ex_substitute(f, g, t), t, solver->assumptions, &b, &a) ||
            has_radical_of(ex_list(2, (Expr[]){a, b}), g->args[0], solver->x))
            continue;
        Expr square = ex_mul(ex_powi(b, 2), ex_pow(g->args[0], ex_mul(ex_int(2), g->args[1])));
        return solve_guarded(solver, ex_less_equal(ex_mul(a, b), ex_int(0)),
                             ex_expand(ex_sub(ex_powi(a, 2), square)));
    }
    return false;
}

static bool try_basic_functions(Solver *solver, Expr f) {
    Expr basic = expand_logs(rewrite_in_basic_functions(f), solver->assumptions);
    return basic != f && solve_for_zero(solver, basic);
}

static RootSet collect_valid_roots(const Solver *solver, Expr f);

// Returns whether `e` is a function of `x` whose derivatives are all of the same kind.
static bool survives_differentiation(Expr e, void *x) {
    return (ex_has_trait(e, TRAIT_PERIODIC | TRAIT_GAMMA_PRODUCT) || ex_is_call(e, FN_LGAMMA) ||
            ex_is_call(e, FN_POLYGAMMA)) &&
           ex_contains(e, x);
}

// Adds the roots of `slope`, a derivative, to `critical`. Returns false if some may be missing.
static bool find_critical_points(const Solver *solver, Solver *critical, Expr slope) {
    if (is_nonzero(slope, solver->assumptions))
        return true;
    bool is_persistent = ex_find_all(slope, survives_differentiation, (void *)solver->x).count > 0;
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(
        is_persistent ? *solver->persistent_term_budget : SOLVER_BUDGET);
    bool is_solved = solve_for_zero(critical, slope),
         is_complete = budget_end_symbolic_attempt(attempt);
    *solver->persistent_term_budget /= is_persistent && !is_complete ? 4 : 1;
    return is_solved && is_complete;
}

static bool try_monotonicity(Solver *solver, Expr f) {
    if (ex_find_symbols(f).count != 1 || (f->flags & (CONTAINS_INTEGRAL | CONTAINS_COLUMN)))
        return false;
    Variable x = {solver->x, solver->range};
    Solver critical = create_child_solver(solver, solver->x, solver->range);
    critical.depth += match_polynomial(f, solver->x, solver->assumptions, &(ExprList){0}) ? -1 : 3;
    Expr slope = ex_differentiate(f, solver->x);
    ExprList points = {0}, roots = {0};
    if (!ex_is_valid(slope) || !find_break_points(f, x, solver->assumptions, &points) ||
        !find_critical_points(solver, &critical, slope))
        return false;
    // At a break point `f` may be zero although its limits are not.
    for (int i = 0; i < points.count; i++)
        add_root(&solver->candidates, points.items[i], ex_equal(f, ex_int(0)));
    exprs_add_missing(&points, collect_valid_roots(&critical, slope).roots);
    if (!find_bracketed_roots(f, x, points, solver->assumptions, &roots))
        return false;
    for (int i = 0; i < roots.count; i++)
        add_root(&solver->candidates, roots.items[i], ex_bool(true));
    return true;
}

// Solves `f` = 0 when the unknown occurs more than once. Returns false if no method applies.
static bool find_roots(Solver *solver, Expr f) {
    static bool (*const methods[])(Solver *, Expr) = {
        try_factoring,      try_quadratic_formula, try_substitution,
        try_combining_logs, try_taking_logs,       try_case_split,
        try_squaring,       try_basic_functions,   try_monotonicity};
    if (is_nonzero(f, solver->assumptions))
        return true;
    if (solver->depth >= MAX_DEPTH || !ex_contains(f, solver->x) || !budget_enter_recursion())
        return false;
    bool solved = false;
    for (int i = 0; i < LENGTH(methods) && !solved && budget_consume(0); i++) {
        Solver attempt = create_child_solver(solver, solver->x, solver->range);
        attempt.depth++;
        solved = methods[i](&attempt, f);
        RootSet found = attempt.candidates;
        for (int k = 0; solved && k < found.roots.count; k++)
            add_root(&solver->candidates, found.roots.items[k],
                     ex_and(solver->guard, found.conditions.items[k]));
        if (solved)
            merge_generic_conditions(solver, &attempt);
    }
    budget_leave_recursion();
    return solved;
}

// Returns whether `f` is proved not to be zero at `root`, where its domain condition may hold.
static bool has_nonzero_residual(const Solver *solver, Expr f, Expr root) {
    Expr residual = ex_substitute(f, solver->x, root);
    if (!((residual->flags | root->flags) & CONTAINS_REAL))
        return !ex_is_valid(residual) || (!is_identically_zero(residual, solver->assumptions) &&
                                          is_nonzero(residual, solver->assumptions));
    Expr perturbed = ex_substitute(f, solver->x, ex_mul(root, ex_real(1 + ROOT_TOLERANCE)));
    return fabs(ex_evaluate(residual)) >
               fmax(RESIDUAL_TOLERANCE, fabs(ex_evaluate(ex_sub(perturbed, residual)))) &&
           !is_zero_within_rounding(f, solver->x, root);
}

// Returns the condition on the other symbols under which the candidate `root`, with `guard`, is a
// root of `f`.
static Expr build_root_condition(const Solver *solver, Expr f, Expr root, Expr guard) {
    const Assumptions *assumptions = solver->assumptions;
    if (!ex_is_valid(root) || ex_is_infinite(root) ||
        (solver->range.is_integer && ex_is_closed(root) && !is_integer_valued(root, assumptions)))
        return ex_bool(false);
    Expr required = ex_and(range_to_condition(solver->range, solver->x), guard);
    required = ex_and(required, build_domain_condition(f, assumptions));
    required = ex_and(build_domain_condition(root, assumptions), required);
    if (solver->range.is_integer && !is_integer_valued(root, assumptions))
        required = ex_and(required, ex_equal(ex_call1(FN_FLOOR, root), root));
    Expr condition = evaluate_condition_at(required, solver->x, root, assumptions);
    return condition == ex_bool(false) || has_nonzero_residual(solver, f, root) ? ex_bool(false)
                                                                                : condition;
}

static void insert_sorted(RootSet *set, Expr root, Expr condition, const Assumptions *assumptions) {
    int count = set->roots.count;
    for (int i = 0; i < count; i++)
        if (is_proved(ex_equal(set->roots.items[i], root), assumptions))
            root = set->roots.items[i];
    add_root(set, root, condition);
    Expr *roots = set->roots.items, *conditions = set->conditions.items;
    for (int i = count;
         i > 0 && i < set->roots.count && is_proved(ex_less_equal(root, roots[i - 1]), assumptions);
         i--) {
        roots[i] = roots[i - 1];
        conditions[i] = conditions[i - 1];
        roots[i - 1] = root;
        conditions[i - 1] = condition;
    }
}

static RootSet collect_valid_roots(const Solver *solver, Expr f) {
    RootSet found = solver->candidates;
    RootSet valid = {.generic = found.generic, .is_conditional = found.is_conditional};
    for (int i = 0; i < found.roots.count; i++) {
        Expr root = ex_simplify(found.roots.items[i], solver->assumptions);
        Expr condition = build_root_condition(solver, f, root, found.conditions.items[i]);
        if (condition != ex_bool(false))
            insert_sorted(&valid, root, condition, solver->assumptions);
    }
    return valid;
}

bool find_root_set(Expr f, Variable x, const Assumptions *assumptions, RootSet *solution) {
    Solver outer = {.assumptions = assumptions,
                    .persistent_term_budget = &(long){PERSISTENT_TERM_BUDGET}};
    Solver solver = create_child_solver(&outer, x.symbol, x.range);
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(SOLVER_BUDGET);
    bool solved = !(ex_is_valid(f) && is_too_nested(f)) && solve_for_zero(&solver, f);
    solved &= budget_end_symbolic_attempt(attempt);
    *solution = solved ? collect_valid_roots(&solver, f) : (RootSet){0};
    return solved && budget_consume(1);
}
