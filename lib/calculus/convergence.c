// Reduces convergence in several variables to one variable. By Tonelli's theorem the order of
// integration is arbitrary, but convergence of every slice is not sufficient: 1/(1 + x² + y²) has
// convergent slices and diverges.

#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/convergence_internal.h"
#include "calculus/integrate.h"
#include "calculus/solve.h"
#include "expr/lists.h"
#include "numeric/quadrature/joint.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

typedef struct {
    int count;
    Variable *items;
} VariableList;

static bool is_decided(Convergence result) {
    return convergence_get_condition(result) != NULL;
}

static const Assumptions *assume_ranges(const Assumptions *assumptions, int count,
                                        const Variable *over) {
    for (int i = 0; i < count; i++) {
        Range range = over[i].range.is_integer ? over[i].range : range_to_open(over[i].range);
        assumptions = assumptions_set_range(assumptions, over[i].symbol, range);
    }
    return assumptions;
}

// Returns the factors of `f`, with e^(a + b) split into e^a and e^b.
static ExprList split_into_factors(Expr f) {
    ExprList factors = ex_get_factors(f), pieces = {0};
    for (int i = 0; i < factors.count; i++) {
        ExprList terms = ex_get_terms(ex_get_exponent(factors.items[i]));
        for (int k = 0; k < terms.count; k++)
            exprs_add(&pieces, ex_pow(ex_get_base(factors.items[i]), terms.items[k]));
    }
    return pieces;
}

ExprList find_coupled_variables(ExprList parts, int count, const Variable *over) {
    ExprList couplings = {0}, symbols = {0}, group = exprs_create_single(over->symbol);
    exprs_add_missing(&couplings, parts);
    for (const Variable *x = over; x < over + count; x++) {
        exprs_add(&symbols, x->symbol);
        exprs_add(&couplings, ex_list(3, (Expr[]){x->symbol, x->range.lo, x->range.hi}));
    }
    for (int member = 0; member < group.count; member++)
        for (int i = 0; i < couplings.count; i++)
            if (ex_contains(couplings.items[i], group.items[member]))
                exprs_add_missing(&group, exprs_select_used(symbols, couplings.items[i]));
    return group;
}

static Convergence combine_convergence(Convergence first, Convergence second,
                                       const Assumptions *assumptions) {
    if (first.finite == NO || second.finite == NO)
        return first.finite == NO ? first : second;
    if (!is_decided(first) || !is_decided(second))
        return is_decided(first) ? second : first;
    Convergence result = convergence_create(
        ex_and(convergence_get_condition(first), convergence_get_condition(second)), assumptions);
    result.numerical = first.numerical || second.numerical;
    result.reason =
        result.finite == YES
            ? format_message("the kernel factorises, and each factor has a finite integral")
        : first.finite == YES  ? second.reason
        : second.finite == YES ? first.reason
                               : format_message("%p, and %p", first.reason, second.reason);
    return result;
}

static Convergence try_factorization(const MultipleIntegral *problem) {
    ExprList pieces = split_into_factors(split_powers(problem->f, problem->assumptions));
    ExprList group = find_coupled_variables(pieces, problem->count, problem->over);
    if (group.count == problem->count)
        return (Convergence){0};
    Convergence results[2];
    for (int side = 0; side < 2; side++) { // `group`, then the other variables
        Expr factor = ex_int(1);
        VariableList over = {0};
        for (int i = 0; i < pieces.count; i++)
            if (ex_contains_any(pieces.items[i], group) != side)
                factor = ex_mul(factor, pieces.items[i]);
        for (int i = 0; i < problem->count; i++)
            if (exprs_has(group, problem->over[i].symbol) != side)
                APPEND(over.items, over.count, problem->over[i]);
        results[side] =
            check_convergence(factor, over.count, over.items, problem->outer, problem->steps);
        if (results[side].finite == NO)
            return results[side];
    }
    return combine_convergence(results[0], results[1], problem->outer);
}

// Returns the variables other than `index`, or an empty list if any range depends on that variable.
static VariableList exclude_variable(const MultipleIntegral *problem, int index) {
    VariableList others = {0};
    for (int i = 0; i < problem->count; i++) {
        if (range_depends_on(problem->over[i].range, problem->over[index].symbol))
            return (VariableList){0};
        if (i != index)
            APPEND(others.items, others.count, problem->over[i]);
    }
    return others;
}

// Describes an interval of one of `others` on which `condition` is false, or returns NULL.
static const Message *format_failing_range(Expr condition, VariableList others,
                                           const Assumptions *assumptions) {
    for (int i = 0; i < others.count; i++) {
        Region region;
        Variable x = others.items[i];
        if (!ex_contains(condition, x.symbol) ||
            !solve_condition(ex_not(condition), x, assumptions, &region))
            continue;
        for (int k = 0; k < region.count; k++) {
            Range range = region.ranges[k];
            Function order = range.is_integer ? FN_LESS_EQUAL : FN_LESS;
            if (is_proved(ex_call2(order, range.lo, range.hi), assumptions))
                return range_format_condition(range, x.symbol);
        }
    }
    return NULL;
}

// Proves divergence by finding a set of divergent slices with positive measure.
static Convergence try_slices(const MultipleIntegral *problem) {
    // Case splits multiply in a large formula. If `f` has no other symbols, the numerical test
    // decides.
    enum { MAX_SIZE = 300, MAX_SUMS = 3 };
    Expr f = problem->f;
    bool is_long = (f->size > MAX_SIZE || ex_find_reductions(f).count > MAX_SUMS) &&
                   problem->count == 2 && ex_find_all_symbols(f).count == 2;
    for (int i = problem->count - 1; i >= 0 && !is_long && !(f->flags & CONTAINS_INTEGRAL); i--) {
        VariableList others = exclude_variable(problem, i);
        if (others.count == 0)
            continue;
        const Assumptions *given = assume_ranges(problem->outer, others.count, others.items);
        Derivation steps = {0};
        Convergence slice = check_convergence_1d(f, problem->over[i], given, &steps);
        const Message *range =
            slice.condition ? format_failing_range(slice.condition, others, given) : NULL;
        if (range)
            slice.reason = format_message("the integral over $%m$ diverges for %p: %p",
                                          problem->over[i].symbol, range, slice.reason);
        if (range || slice.finite == NO) {
            derivation_append(problem->steps, &steps);
            return (Convergence){NO, NULL, slice.reason, slice.numerical};
        }
    }
    return (Convergence){0};
}

// Returns the integral of |f| over `x`, or NULL if it is not found; `condition` is as for
// integrate_symbolically. If a factor q may change sign, sets `exact` to false and returns the
// Cauchy–Schwarz bound: (∫|q|g)² ≤ ∫g·∫q²g.
static Expr bound_integral(Expr f, Variable x, const Assumptions *assumptions, Expr *condition,
                           bool *exact) {
    Expr inner, outer = ex_split_factors(f, exprs_create_single(x.symbol), &inner);
    Expr g = ex_int(1), q = ex_int(1);
    ExprList factors = ex_get_factors(inner);
    for (int i = 0; i < factors.count; i++) {
        Expr part = factors.items[i];
        part = ex_is_call(part, FN_ABS) ? part->args[0] : part;
        Expr *product = is_nonnegative(part, assumptions) ? &g : &q;
        *product = ex_mul(*product, part);
    }
    *exact = ex_is_one(q);
    Expr mass = integrate_symbolically(g, x, assumptions, *exact ? condition : NULL, NULL);
    if (mass && !*exact)
        mass = ex_sqrt(ex_mul(
            mass, integrate_symbolically(ex_mul(ex_powi(q, 2), g), x, assumptions, NULL, NULL)));
    return ex_is_valid(mass) ? ex_mul(outer, mass) : NULL;
}

// If `e` is a sum over data, moves the factors that do not depend on the row outside it.
static Expr expand_data_sum(Expr e, void *assumptions) {
    ExprList columns = ex_is_call(e, FN_SUM) ? ex_find_columns(e) : (ExprList){0};
    if (columns.count == 0)
        return e;
    Expr size = ex_int((long)columns.items[0]->column->count);
    return evaluate_reductions(
        build_sample_sum(ex_expand(split_powers(e->args[0], assumptions)), size, assumptions));
}

// Returns whether `f` has a factor exp(p/q) in which q is a sum that couples both of its symbols,
// as is left when normal coefficients are integrated out under two variances. It rarely has an
// elementary integral, the search for one is slow, and the numerical test decides.
static bool has_coupled_rational_exponent(const MultipleIntegral *problem) {
    if (problem->count != 2 || ex_find_all_symbols(problem->f).count != 2)
        return false;
    ExprList pieces = split_into_factors(problem->f);
    for (int i = 0; i < pieces.count; i++) {
        ExprList factors = ex_get_factors(ex_get_exponent(pieces.items[i]));
        for (int k = 0; k < factors.count; k++) {
            Expr base = ex_get_base(factors.items[k]);
            if (base->kind == EX_ADD && ex_is_int(ex_get_exponent(factors.items[k]), -1) &&
                exprs_select_used(problem->symbols, base).count == 2)
                return true;
        }
    }
    return false;
}

static Convergence try_integrating_out(const MultipleIntegral *problem) {
    if (has_coupled_rational_exponent(problem))
        return (Convergence){0};
    const Assumptions *inner = problem->assumptions, *outer = problem->outer;
    Expr f = ex_rewrite(problem->f, expand_data_sum, (void *)inner);
    for (int i = problem->count - 1; i >= 0; i--) {
        VariableList others = exclude_variable(problem, i);
        Variable x = problem->over[i];
        Expr condition = ex_bool(true);
        bool exact;
        Expr marginal = others.count ? bound_integral(f, x, inner, &condition, &exact) : NULL;
        if (!marginal || ex_contains_any(condition, problem->symbols))
            continue;
        Derivation steps = {0};
        const char *text = exact ? "Integrate out $%m$" : "Bound the integral over $%m$";
        step_add(&steps, "integrate-out", format_message(text, x.symbol),
                 format_message("$%m$", marginal));
        Convergence result = check_convergence(marginal, others.count, others.items,
                                               assumptions_add(outer, condition), &steps);
        if (convergence_create(condition, outer).finite != YES) {
            // `condition` validates the closed form, but may be stronger than convergence requires.
            Convergence slice = check_convergence_1d(f, x, inner, NULL);
            if (!slice.condition || !is_proved(condition, assumptions_add(outer, slice.condition)))
                continue;
            slice.condition = condition;
            result = combine_convergence(slice, result, outer);
        }
        if (result.finite == YES || (exact && is_decided(result))) {
            derivation_append(problem->steps, &steps);
            result.reason = format_message("with $%m$ integrated out, %p", x.symbol, result.reason);
            return result;
        }
    }
    return (Convergence){0};
}

static Convergence try_scaling_or_concavity(const MultipleIntegral *problem) {
    Expr f = problem->f;
    Convergence result = {0};
    if (ex_find_symbols(f).count != problem->count || !(f->flags & CONTAINS_COLUMN) ||
        (f->flags & CONTAINS_INTEGRAL))
        return result;
    for (int i = 0; i < 2 && problem->count == 2 && !result.reason; i++)
        result = check_location_scale(problem, problem->over[i], problem->over[1 - i]);
    return result.reason ? result : check_log_concavity(problem);
}

static Convergence try_rays(const MultipleIntegral *problem) {
    Convergence result = {0};
    bool is_bivariate = problem->count == 2 && ex_find_symbols(problem->f).count == 2;
    for (int i = 0; i < 2 && is_bivariate && !result.reason; i++)
        result = check_ray_divergence(problem, problem->over[i], problem->over[1 - i]);
    return result;
}

Convergence analyze_convergence(Expr f, int count, const Variable *over,
                                const Assumptions *assumptions, Derivation *steps) {
    static Convergence (*const methods[])(const MultipleIntegral *) = {
        try_factorization, try_scaling_or_concavity, try_integrating_out, try_slices, try_rays};
    if (count == 0 || ex_is_zero(f))
        return (Convergence){YES, .reason = format_message("there is nothing to integrate")};
    if (count == 1 && ex_is_valid(f))
        return check_convergence_1d(f, over[0], assumptions, steps);
    MultipleIntegral problem = {
        f, count, over, {0}, assume_ranges(assumptions, count, over), assumptions, steps};
    for (int i = 0; i < count; i++)
        exprs_add(&problem.symbols, over[i].symbol);
    for (int i = 0; i < LENGTH(methods) && ex_is_valid(f) && budget_consume(1); i++) {
        Convergence result = methods[i](&problem);
        if (result.reason)
            return result;
    }
    const char *reason = "the kernel does not factorise, and no parameter could be integrated out";
    return (Convergence){.reason = format_message(reason)};
}

Convergence check_convergence(Expr f, int count, const Variable *over,
                              const Assumptions *assumptions, Derivation *steps) {
    Convergence result = analyze_convergence(f, count, over, assumptions, steps);
    if (is_decided(result) || count != 2 || !ex_is_valid(f) || ex_find_symbols(f).count != 2)
        return result;
    // Test the tail slopes of both marginals. Quadrature is slow if `f` contains a nested series or
    // integral, so that case has a budget.
    enum { NESTED_BUDGET = 1000000 };
    f = is_nonnegative(f, assume_ranges(assumptions, count, over)) ? f : ex_call1(FN_ABS, f);
    bool is_nested = f->flags & CONTAINS_INTEGRAL;
    long attempt = is_nested ? budget_begin_attempt(NESTED_BUDGET) : 0;
    JointDensity *joint = joint_create(f, over);
    Truth finite = joint ? joint_is_finite(joint, ex_int(1)) : UNKNOWN;
    if ((is_nested && !budget_end_attempt(attempt)) || finite == UNKNOWN)
        return result;
    const char *reason = finite == YES ? "the tails of both marginals fall fast enough"
                                       : "the tail of a marginal falls too slowly";
    return (Convergence){finite, NULL, format_message(reason), true};
}
