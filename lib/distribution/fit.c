#include "distribution/fit.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/family_definition.h"
#include "eval/program.h"
#include "numeric/optimize/roots.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// Each variable is mapped to the real line and searched on a grid that reaches about ±45.
enum { GRID_HALF_WIDTH = 18 };
// The residual at a root, relative to those at the adjacent grid points, and from rounding alone.
static const double MAX_RELATIVE_RESIDUAL = 1e-7, RESIDUAL_NOISE = 1e-13;

typedef struct {
    int count, inner_index;
    Program *lo[2], *hi[2], *residuals[2], *variance;
    double unconstrained[2], values[2];
} FitSearch;

// Runs `program` at the current unconstrained point, and stores its image in `fit->values`.
static double evaluate_at_point(FitSearch *fit, Program *program) {
    for (int k = 0; k < fit->count; k++) {
        double lo = program_run(fit->lo[k], fit->values), hi = program_run(fit->hi[k], fit->values);
        VariableTransform transform = transform_create(lo, hi);
        fit->values[k] = transform_to_x(&transform, fit->unconstrained[k]);
    }
    return program_run(program, fit->values);
}

static double get_grid_point(int k) {
    return k * (0.25 + fabs((double)k) / 8);
}

static double find_root_in_cell(RealFunction f, int k, double f_left, double f_right) {
    bool changes_sign = (f_left < 0) != (f_right < 0) && !isnan(f_left) && !isnan(f_right);
    return changes_sign ? find_root(f, get_grid_point(k), get_grid_point(k + 1)) : NAN;
}

static double evaluate_inner_residual(double t, void *context) {
    FitSearch *fit = context;
    fit->unconstrained[fit->inner_index] = t;
    return budget_consume(10) ? evaluate_at_point(fit, fit->residuals[0]) : NAN;
}

// Returns the root of the inner residual nearest to 0 on the unconstrained scale, or NaN.
static double find_inner_root(FitSearch *fit) {
    RealFunction f = {evaluate_inner_residual, fit};
    double f_lo = evaluate_real(f, 0), f_hi = f_lo;
    for (int k = 0; k < GRID_HALF_WIDTH; k++) {
        double next_f_hi = evaluate_real(f, get_grid_point(k + 1)),
               root = find_root_in_cell(f, k, f_hi, next_f_hi);
        double next_f_lo = isnan(root) ? evaluate_real(f, get_grid_point(-k - 1)) : NAN;
        root = isnan(root) ? find_root_in_cell(f, -k - 1, next_f_lo, f_lo) : root;
        if (!isnan(root))
            return root;
        f_hi = next_f_hi;
        f_lo = next_f_lo;
    }
    return NAN;
}

static double evaluate_outer_residual(double t, void *context) {
    FitSearch *fit = context;
    fit->unconstrained[fit->count - 1 - fit->inner_index] = t;
    if (fit->count == 2 && isnan(fit->unconstrained[fit->inner_index] = find_inner_root(fit)))
        return NAN;
    return evaluate_at_point(fit, fit->residuals[fit->count - 1]);
}

// Returns the root with the smallest variance, or NULL. Sign changes at discontinuities and poles
// are rejected, because the residual there is not small relative to the adjacent grid points.
static Expr *find_best_root(FitSearch *fit) {
    RealFunction f = {evaluate_outer_residual, fit};
    Expr *best = NULL;
    double min_variance = INFINITY, f_left = evaluate_real(f, get_grid_point(-GRID_HALF_WIDTH));
    for (int k = -GRID_HALF_WIDTH; k < GRID_HALF_WIDTH; k++) {
        double f_right = evaluate_real(f, get_grid_point(k + 1)),
               root = find_root_in_cell(f, k, f_left, f_right);
        double tolerance = MAX_RELATIVE_RESIDUAL * fmin(fabs(f_left), fabs(f_right));
        f_left = f_right;
        if (isnan(root) || !(fabs(evaluate_real(f, root)) <= tolerance + RESIDUAL_NOISE))
            continue;
        double variance = fit->variance ? program_run(fit->variance, fit->values) : 0;
        variance = variance >= 0 ? variance : INFINITY;
        if (best && variance >= min_variance)
            continue;
        min_variance = variance;
        best = NEW_ARRAY(Expr, fit->count);
        for (int j = 0; j < fit->count; j++)
            best[j] = ex_real(fit->values[j]);
    }
    return best;
}

// Returns values of the `count` `variables` at which all `residuals` are zero, or NULL if none are
// found. Among several roots, chooses the one that minimises `variance`, which may be NULL. A range
// may depend on an earlier variable.
static Expr *solve_fit_numerically(int count, const Variable *variables, ExprList residuals,
                                   Expr variance) {
    if (count < 1 || count > 2)
        return NULL;
    FitSearch fit = {.count = count};
    Expr symbols[] = {variables[0].symbol, variables[count - 1].symbol};
    for (int k = 0; k < count; k++) {
        fit.lo[k] = program_compile(variables[k].range.lo, k, symbols);
        fit.hi[k] = program_compile(variables[k].range.hi, k, symbols);
        fit.residuals[k] = program_compile(residuals.items[k], count, symbols);
        if (!fit.lo[k] || !fit.hi[k] || !fit.residuals[k])
            return NULL;
    }
    fit.variance = program_compile(variance, count, symbols);
    Expr *roots = NULL;
    for (; !roots && fit.inner_index < count; fit.inner_index++)
        roots = find_best_root(&fit);
    return roots;
}

// Returns the branch of the moment `formula` where it is finite, or NULL, and adds the condition of
// that branch to `*condition`.
static Expr extract_finite_moment(Expr formula, Expr *condition) {
    if (ex_is_call(formula, FN_IF)) {
        *condition = ex_and(*condition, formula->args[0]);
        formula = formula->args[1];
    }
    return formula == family_get_undefined_symbol() || ex_is_infinite(formula) ? NULL : formula;
}

// Returns the expression, in the parameters of `family`, that is zero when `target` is satisfied.
// Sets an error and returns NULL if there is none.
static Expr build_residual(const Family *family, FitTarget target, Expr value, Expr *condition) {
    static const char *const names[] = {"mean", "variance", "mode", "quantiles"};
    Expr formulas[] = {family->mean, family->variance, family->mode, family->quantile};
    Expr formula = formulas[target.kind];
    if (target.kind != TARGET_QUANTILE)
        formula = extract_finite_moment(formula, condition);
    else if (family->variable.range.is_integer)
        return set_error("The quantile function of %s is a step function, so quantiles do not "
                         "determine its arguments.",
                         family->name);
    else if (formula)
        formula = ex_substitute(formula, family->probability, target.probability);
    else if (family->cdf)
        return ex_sub(ex_substitute(family->cdf, family->variable.symbol, value),
                      target.probability);
    return formula ? ex_sub(formula, value)
                   : set_unable_error("%s has no formula for its %s, so its arguments cannot be "
                                      "determined that way.",
                                      family->name, names[target.kind]);
}

// Solves one of `residuals` for one of `unknowns`, substitutes the root and recurses. Returns the
// list `solution` with all roots substituted, or NULL.
static Expr solve_by_substitution(ExprList residuals, ExprList unknowns, Expr solution,
                                  const Assumptions *assumptions) {
    if (!residuals.count)
        return ex_simplify(solution, assumptions);
    for (int pair = 0; pair < residuals.count * unknowns.count; pair++) {
        int equation = pair / unknowns.count;
        Expr residual = ex_simplify(residuals.items[equation], assumptions);
        Expr unknown = unknowns.items[unknowns.count - 1 - pair % unknowns.count];
        ExprList roots = {0}, others = {0};
        Variable x = {unknown, assumptions_get_range(assumptions, unknown)};
        if (!ex_contains(residual, unknown) || ex_contains_call(residual, FN_GAMMA) ||
            ex_contains_call(residual, FN_PBETA) ||
            !solve_equation(residual, x, assumptions, &roots) || roots.count != 1)
            continue;
        for (int k = 0; k < residuals.count; k++)
            if (k != equation)
                exprs_add(&others, ex_substitute(residuals.items[k], unknown, roots.items[0]));
        Expr found = solve_by_substitution(
            others, unknowns, ex_substitute(solution, unknown, roots.items[0]), assumptions);
        if (found)
            return found;
    }
    return NULL;
}

static bool report_no_fit(const Family *family) {
    set_error("No %s distribution was found with these moments or quantiles.", family->name);
    return set_error_hint("Check that they lie in its support, in increasing order, and that the "
                          "variance is not too large for this family.");
}

// Returns each of `unknowns` with its range, restricted by the existence `condition` of the
// moments.
static Variable *list_unknowns(const Family *family, const Expr *arguments, ExprList unknowns,
                               Expr condition) {
    Variable *variables = NEW_ARRAY(Variable, unknowns.count);
    ExprList bounds = ex_get_conjuncts(condition);
    for (int k = 0; k < family->parameter_count; k++) {
        int index = exprs_find_index(unknowns, arguments[k]);
        if (index < 0)
            continue;
        Range range = family_substitute_range(family, arguments, family->parameters[k].range);
        range.is_integer = false;
        for (int j = 0; j < bounds.count; j++)
            if (bounds.items[j]->count == 2 && bounds.items[j]->args[1] == arguments[k] &&
                ex_is_closed(bounds.items[j]->args[0]))
                range = range_intersect(range, make_open_range(bounds.items[j]->args[0], ex_inf()),
                                        NULL);
        variables[index] = (Variable){arguments[k], range};
    }
    return variables;
}

bool family_fit_arguments(const Family *family, Expr *arguments, int count,
                          const FitTarget *targets, const Assumptions *assumptions) {
    ExprList unknowns = {0}, residuals = {0};
    for (int k = 0; k < family->parameter_count; k++)
        if (!arguments[k])
            exprs_add(&unknowns,
                      arguments[k] = ex_dummy_symbol(family->parameters[k].symbol->name));
    Expr condition = ex_bool(true);
    for (int k = 0; k < count; k++) {
        // Use a placeholder, since the target value may contain the same symbols as the family's
        // formulas.
        Expr placeholder = ex_dummy_symbol("v");
        Expr residual = build_residual(family, targets[k], placeholder, &condition);
        if (!residual)
            return false;
        exprs_add(&residuals, ex_substitute(family_substitute(family, arguments, residual),
                                            placeholder, targets[k].value));
    }
    Variable *variables =
        list_unknowns(family, arguments, unknowns, family_substitute(family, arguments, condition));
    assumptions = assume_variable_ranges(assumptions, count, variables);
    Expr argument_list = ex_list(family->parameter_count, arguments);
    Expr solution = solve_by_substitution(residuals, unknowns, argument_list, assumptions);
    if (!solution && ex_find_symbols(ex_list(count, residuals.items)).count > count)
        return set_unable_error(
            "There is no symbolic solution for this %s. Give numbers, or its own arguments.",
            family->name);
    if (!solution) {
        Expr exists = ex_bool(true);
        Expr variance = extract_finite_moment(family->variance, &exists);
        variance = family_substitute(family, arguments, variance);
        Expr *roots = solve_fit_numerically(count, variables, residuals, variance);
        solution = roots ? ex_substitute_all(argument_list, count, unknowns.items, roots) : NULL;
    }
    if (!ex_is_valid(solution) ||
        decide_condition(family_substitute(family, solution->args, condition), assumptions) == NO ||
        !check_constraints(family_get_constraints(family, solution->args), assumptions))
        return error_recover_from(ERROR_INVALID) && report_no_fit(family);
    for (int k = 0; k < family->parameter_count; k++)
        arguments[k] = solution->args[k];
    return true;
}
