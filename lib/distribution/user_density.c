#include "distribution/user_density.h"

#include "algebra/sign.h"
#include "algebra/test_points.h"
#include "calculus/integrate.h"
#include "calculus/solve.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "numeric/quadrature/quadrature.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <assert.h>
#include <math.h>

enum { GRID_SIZE = 24, TOTAL_PROBES = 3, SIGN_PROBES = 16 };
// The integral of a density must be 1 to within the error of quadrature, which is larger where it
// has not converged.
static const double TOTAL_TOLERANCE = 1e-7, UNCONVERGED_TOLERANCE = 1e-3;

typedef struct {
    Expr density;
    Variable x;
    ExprList parameters; // the symbols other than `x`
} UserDensity;

static UserDensity bind_parameters(const UserDensity *input, const TestPoint *point) {
    UserDensity fixed = {substitute_test_point(point, input->density), input->x, {0}};
    fixed.x.range.lo = substitute_test_point(point, input->x.range.lo);
    fixed.x.range.hi = substitute_test_point(point, input->x.range.hi);
    return fixed;
}

static double compute_grid_point(double lo, double hi, bool integer, int k) {
    double fraction = (1 - cos(M_PI * (k + 0.5) / GRID_SIZE)) / 2, odds = fraction / (1 - fraction);
    if (integer)
        return isfinite(lo) ? fmin(lo + k, hi) : fmin(hi, GRID_SIZE / 2.0) - k;
    if (isfinite(lo) && isfinite(hi))
        return lo + fraction * (hi - lo);
    return isfinite(lo) ? lo + sqrt(odds) : isfinite(hi) ? hi - sqrt(odds) : log(odds);
}

// Returns whether `fixed` is nonnegative on the grid and defined on most of it. `*negative_point`
// receives a point where it is negative, or NaN.
static bool is_nonnegative_on_grid(const UserDensity *fixed, double *negative_point) {
    Program *program =
        ex_is_valid(fixed->density) ? program_compile(fixed->density, 1, &fixed->x.symbol) : NULL;
    double lo = ex_evaluate(fixed->x.range.lo), hi = ex_evaluate(fixed->x.range.hi);
    int undefined_count = 0;
    *negative_point = NAN;
    for (int k = 0; program && k < GRID_SIZE; k++) {
        double x = compute_grid_point(lo, hi, fixed->x.range.is_integer, k);
        double value = program_run(program, &x);
        // Rounding error can make a small value negative, so confirm at higher precision.
        if (value < 0 && ex_evaluate_at(fixed->density, 1, &fixed->x.symbol, &x) < 0) {
            *negative_point = x;
            return false;
        }
        undefined_count += isnan(value) != 0;
    }
    return program && undefined_count < GRID_SIZE / 2;
}

static bool is_density_at(const UserDensity *input, const TestPoint *point) {
    UserDensity fixed = bind_parameters(input, point);
    double negative_point = NAN;
    if (!is_nonnegative_on_grid(&fixed, &negative_point))
        return false;
    Estimate total = integrate_numeric(fixed.density, fixed.x);
    return fabs(total.value - 1) < (total.converged ? TOTAL_TOLERANCE : UNCONVERGED_TOLERANCE);
}

// Extends `point` with a generic value for each unassigned parameter: `guess` plus a per-parameter
// offset if that is in range, otherwise an interior point.
static TestPoint choose_point(const UserDensity *input, const Assumptions *assumptions, Expr guess,
                              TestPoint point) {
    for (int pass = 0; pass <= input->parameters.count; pass++)
        for (int k = 0; k < input->parameters.count; k++) {
            Expr symbol = input->parameters.items[k];
            Range range =
                range_substitute(assumptions_get_range(assumptions, symbol), point.symbols.count,
                                 point.symbols.items, point.values.items);
            if (exprs_has(point.symbols, symbol) || !ex_is_closed(range.lo) ||
                !ex_is_closed(range.hi))
                continue;
            Expr value = range.is_integer ? ex_int(4 + k) : ex_add(guess, ex_fraction(k, 31));
            if (!is_proved(range_to_condition(range, value), NULL))
                value = range.is_integer ? ex_call1(FN_FLOOR, choose_interior_point(range))
                                         : choose_interior_point(range);
            exprs_add(&point.symbols, symbol);
            exprs_add(&point.values, value);
        }
    return point;
}

// Infers the `*range` of `symbol` from the test values at which `input` is a density. Consecutive
// test values bracket the candidate bounds −1, 0 and 1. Returns false if the result is
// inconclusive.
static bool infer_range(const UserDensity *input, const Assumptions *assumptions, Expr guess,
                        Expr symbol, Range *range) {
    static const int test_tenths[] = {-63, -11, -9, -3, 3, 9, 11, 63};
    Expr bounds[] = {ex_minus_inf(), NULL,      ex_int(-1), NULL,    ex_int(0),
                     NULL,           ex_int(1), NULL,       ex_inf()};
    int first = -1, last = -1, count = 0;

    for (int k = 0; k < LENGTH(test_tenths); k++) {
        Expr value = ex_fraction(test_tenths[k], 10);
        TestPoint point = {exprs_create_single(symbol), exprs_create_single(value)};
        point = choose_point(input, assumptions, guess, point);
        if (!is_density_at(input, &point))
            continue;
        first = first < 0 ? k : first;
        last = k;
        count++;
    }
    if (!count || count != last - first + 1 || !bounds[first] || !bounds[last + 1])
        return false;
    *range = make_open_range(bounds[first], bounds[last + 1]);

    // If the density is even in `symbol`, assume that `symbol` is positive.
    if (ex_substitute(input->density, symbol, ex_neg(symbol)) == input->density)
        range->lo = ex_int(0);
    return true;
}

static bool report_wrong_total(const UserDensity *input, const Message *total) {
    bool is_discrete = input->x.range.is_integer;
    set_error("This is not a %s: over `%p` it %s to %p, not 1.",
              is_discrete ? "mass function" : "density", range_format_source(input->x.range),
              is_discrete ? "adds up" : "integrates", total);
    if (!ex_contains(input->density, input->x.symbol) && input->parameters.count > 1)
        return set_error_hint("The formula does not contain $%m$. Use the same name on both sides.",
                              input->x.symbol);
    return set_error_hint("Check the range and the constant factor. A prior may leave the constant "
                          "out, with `propto`.");
}

static const Message *format_probe_point(const TestPoint *point) {
    const Message *list = NULL;
    for (int k = 0; k < point->symbols.count; k++)
        list = message_join(list, ", ",
                            format_message("$%m = %g$", point->symbols.items[k],
                                           ex_evaluate(point->values.items[k])));
    return list ? format_message(" at %p", list) : NULL;
}

static bool report_unknown_range(Expr symbol) {
    set_unable_error("Cannot determine for which values of $%m$ this is a density.", symbol);
    return set_error_hint("Declare its range first, as in `assume %m in (0, inf)`.", symbol);
}

// Appends a constraint for each parameter with no range. If `input` is not a density at any generic
// point, the parameters are assumed positive, so that its integral can be reported.
static bool infer_missing_ranges(const UserDensity *input, const Assumptions *assumptions,
                                 Constraints *constraints) {
    ExprList unconstrained = {0};
    for (int k = 0; k < input->parameters.count; k++)
        if (!assumptions_has_symbol(assumptions, input->parameters.items[k]))
            exprs_add(&unconstrained, input->parameters.items[k]);
    Expr guess = NULL;
    bool found = false;
    for (long tenths = 4; unconstrained.count && !found && tenths < 100; tenths *= 4) {
        guess = ex_fraction(tenths, 10);
        TestPoint point = choose_point(input, assumptions, guess, (TestPoint){0});
        found = is_density_at(input, &point);
    }
    for (int k = 0; k < unconstrained.count; k++) {
        Range range = make_positive_range();
        if (found && !infer_range(input, assumptions, guess, unconstrained.items[k], &range))
            return report_unknown_range(unconstrained.items[k]);
        constraints_add(constraints, unconstrained.items[k], range,
                        format_message("$%m$", unconstrained.items[k]));
    }
    return true;
}

static bool check_total_numerically(const UserDensity *input, const Assumptions *assumptions) {
    Expr all_exprs = exprs_to_expr(input->parameters);
    int converged_count = 0;
    for (unsigned seed = 0; seed < (input->parameters.count ? TOTAL_PROBES : 1U); seed++) {
        TestPoint point = choose_point(input, assumptions, ex_fraction(7, 10), (TestPoint){0});
        if (seed && !draw_test_point(all_exprs, assumptions, seed, &point))
            continue;
        UserDensity fixed = bind_parameters(input, &point);
        Estimate total =
            ex_is_valid(fixed.density) ? integrate_numeric(fixed.density, fixed.x) : (Estimate){0};
        if (total.converged && !(fabs(total.value - 1) < TOTAL_TOLERANCE))
            return report_wrong_total(
                input, format_message("$%g$%p", total.value, format_probe_point(&point)));
        converged_count += total.converged;
    }
    if (converged_count || has_error())
        return !has_error();
    if (check_convergence(input->density, 1, &input->x, assumptions, NULL).finite == NO)
        return report_wrong_total(input, format_message("$∞$"));
    return set_unable_error("Cannot compute the integral of this formula to check that it is 1.");
}

static bool check_total(const UserDensity *input, const Assumptions *assumptions,
                        Constraints *constraints) {
    Expr condition = NULL;
    Expr total = integrate_symbolically(input->density, input->x, assumptions, &condition, NULL);
    if (total && !ex_is_one(total) &&
        check_equal_at_points(total, ex_int(1), assumptions_add(assumptions, condition)) == NO)
        return report_wrong_total(input, format_message("$%m$", total));
    if (!ex_is_one(total))
        return check_total_numerically(input, assumptions);
    ExprList conditions = ex_get_conjuncts(condition);
    for (int k = 0; k < conditions.count; k++)
        if (ex_is_call(conditions.items[k], FN_LESS)) {
            Expr slack = ex_sub(conditions.items[k]->args[1], conditions.items[k]->args[0]);
            constraints_add(constraints, slack, make_positive_range(),
                            format_message("For a total of 1, $%m$", slack));
        }
    return true;
}

static bool report_invalid_sign(const TestPoint *point, bool negative) {
    set_error(negative ? "A density cannot be negative, but this formula is negative%p."
                       : "This has no real value%p.",
              format_probe_point(point));
    return set_error_hint("Check the range. A prior's can be given at the end, as in `on (0, "
                          "inf)`; a parameter's with `assume`.");
}

// Checks the sign of `input` on a grid over its support, at small and large parameter values.
static bool check_sign_on_grids(const UserDensity *input, const Assumptions *assumptions) {
    static const int tenths[] = {1, 9, 70, -9, -70};
    if (is_nonnegative(input->density, assume_variable_ranges(assumptions, 1, &input->x)))
        return true;
    for (int k = 0; k < (input->parameters.count ? LENGTH(tenths) : 1); k++) {
        TestPoint point =
            choose_point(input, assumptions, ex_fraction(tenths[k], 10), (TestPoint){0});
        UserDensity fixed = bind_parameters(input, &point);
        double negative_point = NAN;
        if (is_nonnegative_on_grid(&fixed, &negative_point) || isnan(negative_point))
            continue;
        exprs_add(&point.symbols, input->x.symbol);
        exprs_add(&point.values, ex_real(negative_point));
        return report_invalid_sign(&point, true);
    }
    return true;
}

// Returns whether `e` is a root or log whose argument is not provably nonnegative.
static bool may_be_complex(Expr e, void *assumptions) {
    bool needs_sign = ex_is_call(e, FN_LOG) || (e->kind == EX_POW && !ex_is_integer(e->args[1]));
    return needs_sign && !is_nonnegative(e->args[0], *(const Assumptions **)assumptions);
}

bool check_nonnegative(Expr formula, const Assumptions *assumptions) {
    if (ex_is_zero(formula))
        return set_error("This is zero everywhere, so it gives no distribution.");
    if (is_nonnegative(formula, assumptions) &&
        !ex_find_all(formula, may_be_complex, &assumptions).count)
        return true;
    int undefined_count = 0;
    for (unsigned seed = 1; seed <= SIGN_PROBES; seed++) {
        TestPoint point;
        if (!draw_test_point(formula, assumptions, seed, &point))
            continue;
        Expr value = substitute_test_point(&point, formula);
        double sign = ex_is_valid(value) ? ex_evaluate_sign(value) : NAN;
        undefined_count += isnan(sign) && !(ex_is_valid(value) && value->flags & CONTAINS_INTEGRAL);
        if (sign < 0 || undefined_count > 2)
            return report_invalid_sign(&point, sign < 0);
    }
    ExprList symbols = ex_find_symbols(formula);
    if (symbols.count != 1 || formula->flags & (CONTAINS_REDUCTION | CONTAINS_INDEXED))
        return !has_error();
    UserDensity univariate = {
        formula, {symbols.items[0], assumptions_get_range(assumptions, symbols.items[0])}, {0}};
    return check_sign_on_grids(&univariate, assumptions);
}

void add_support_constraints(Range support, Constraints *constraints) {
    Expr bounds[] = {support.lo, support.hi};
    for (int k = 0; k < LENGTH(bounds) && support.is_integer; k++)
        if (ex_is_kind(bounds[k], EX_SYMBOL))
            constraints_add(constraints, bounds[k], make_integer_range(ex_int(0), ex_inf()),
                            format_message("A bound of the range"));
    if (!range_is_bounded(support))
        return;
    Range upper = {support.lo, ex_inf(), .includes_lo = support.is_integer,
                   .is_integer = support.is_integer};
    if (!ex_is_closed(support.lo) || !ex_is_closed(support.hi))
        constraints_add(constraints, support.hi, upper,
                        format_message("The upper bound of the range"));
}

// Replaces the indexed symbols (covariates) of `input` by scalar symbols. Stores the new symbols in
// `*scalars` and returns the original ones.
static ExprList replace_indexed_symbols(UserDensity *input, ExprList *scalars,
                                        const Assumptions **assumptions) {
    Expr all_exprs =
        ex_list(4, (Expr[]){input->x.symbol, input->density, input->x.range.lo, input->x.range.hi});
    ExprList symbols = ex_find_symbols(all_exprs);
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        exprs_add(scalars, ex_is_indexed(symbol) ? ex_symbol(symbol->name) : symbol);
        if (scalars->items[k] != symbol && assumptions_has_symbol(*assumptions, symbol))
            *assumptions = assumptions_set_range(*assumptions, scalars->items[k],
                                                 assumptions_get_range(*assumptions, symbol));
        if (k)
            exprs_add(&input->parameters, scalars->items[k]);
    }
    assert(scalars->items);
    input->density = ex_substitute_list(input->density, symbols, *scalars);
    input->x.symbol = scalars->items[0];
    input->x.range = range_substitute(input->x.range, symbols.count, symbols.items, scalars->items);
    return symbols;
}

bool check_density(Expr density, Variable x, const Assumptions *assumptions,
                   Constraints *constraints) {
    if (range_depends_on(x.range, x.symbol))
        return set_error("The range of $%m$ cannot depend on $%m$ itself.", x.symbol, x.symbol);
    UserDensity input = {density, x, {0}};
    ExprList scalars = {0}, originals = replace_indexed_symbols(&input, &scalars, &assumptions);
    Constraints support = {0}, inferred = {0}, total = {0};
    ExprList unknowns = input.parameters;
    assumptions = assumptions_remove_symbol(assumptions, input.x.symbol);
    add_support_constraints(input.x.range, &support);
    if (!infer_constrained_ranges(support, unknowns, BOUNDARY_EXCLUDED, &assumptions) ||
        !infer_missing_ranges(&input, assumptions, &inferred) ||
        !infer_constrained_ranges(inferred, unknowns, BOUNDARY_EXCLUDED, &assumptions) ||
        !check_total(&input, assumptions, &total) ||
        !infer_constrained_ranges(total, unknowns, BOUNDARY_EXCLUDED, &assumptions) ||
        !check_sign_on_grids(&input, assumptions) ||
        !check_nonnegative(input.density, assume_variable_ranges(assumptions, 1, &input.x)))
        return false;
    inferred = constraints_concat(constraints_concat(support, inferred), total);
    inferred = constraints_substitute(inferred, scalars, originals);
    *constraints = constraints_concat(*constraints, inferred);
    return true;
}
