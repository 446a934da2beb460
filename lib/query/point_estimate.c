#include "query/point_estimate.h"

#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "calculus/extremum.h"
#include "expr/evaluate.h"
#include "inference/quadrature/measure.h"
#include "model/mle.h"
#include "model/simplex_maximum.h"
#include "numeric/optimize/maximum.h"
#include "numeric/optimize/regression_maximum.h"
#include "query/query.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// Applies canonicalize_result to each element of the nested `list`. Returns NULL, with no error, if
// `list` or an element has no value.
static Expr canonicalize_list(Expr list, const Assumptions *assumptions) {
    if (!ex_is_valid(list))
        return NULL;
    ExprList items = {0};
    for (int i = 0; i < list->count; i++)
        exprs_add(&items, ex_is_call(list->args[i], FN_LIST)
                              ? canonicalize_list(list->args[i], assumptions)
                              : canonicalize_result(list->args[i], assumptions));
    list = exprs_to_expr(items);
    return error_recover_from(ERRORS_NO_RESULT) && ex_is_valid(list) ? list : NULL;
}

// A general formula may give a boundary point for particular data: x/n is 0 if there are no
// successes.
static bool is_interior_point(Expr maximiser, const Variable *variables, ExprList symbols,
                              const Assumptions *assumptions) {
    for (int i = 0; i < symbols.count; i++) {
        Range range =
            range_substitute(variables[i].range, symbols.count, symbols.items, maximiser->args);
        if (decide_condition(range_to_condition(range_to_open(range), maximiser->args[i]),
                             assumptions) == NO)
            return false;
    }
    return true;
}

static bool report_unproved_maximum(const char *description) {
    set_unable_error("Cannot prove that the highest value found of the %s is its global maximum.",
                     description);
    return set_error_hint("Give the parameters narrower ranges with `assume`, or fix one of them.");
}

bool require_global_maximum(const PointEstimate *estimate, const char *description) {
    return !estimate->is_local || report_unproved_maximum(description);
}

// Returns the global maximum. Beside an integer variable, one whose conditional maximiser has a
// formula is replaced by it, since branch and bound needs very many boxes along such a ridge.
static Maximum find_profile_maximum(Expr log_function, int count, const Variable *variables) {
    if (count != 2 || variables[0].range.is_integer == variables[1].range.is_integer)
        return find_global_maximum(log_function, count, variables);
    int index = variables[1].range.is_integer;
    Variable n = variables[index], x = variables[!index];
    const Assumptions *assumptions = assumptions_set_range(NULL, n.symbol, n.range);
    StationaryMaximum profile = {0};
    if (ex_is_closed(ex_list(4, (Expr[]){n.range.lo, n.range.hi, x.range.lo, x.range.hi})))
        profile = find_stationary_maximum(ex_differentiate(log_function, x.symbol), x,
                                          (ExprList){0}, (ExprList){0}, assumptions);
    if (!profile.root || !profile.is_unimodal ||
        !is_proved(range_to_condition(range_to_open(x.range), profile.root), assumptions))
        return find_global_maximum(log_function, count, variables);
    Maximum maximum =
        find_global_maximum(ex_substitute(log_function, x.symbol, profile.root), 1, &n);
    if (maximum.kind == MAXIMUM_UNCERTIFIED)
        return find_global_maximum(log_function, count, variables);
    double *point = NEW_DOUBLES(count);
    point[index] = maximum.point ? maximum.point[0] : NAN;
    point[!index] = ex_evaluate_at(profile.root, 1, &n.symbol, &point[index]);
    maximum.point = point;
    maximum.pole_axis = index;
    return maximum;
}

static bool maximize_numerically(Expr log_function, const Variable *variables, ExprList symbols,
                                 const char *description, PointEstimate *estimate) {
    ExprList maximiser = {0};
    if (log_function->flags & CONTAINS_REDUCTION && !(log_function->flags & CONTAINS_COLUMN)) {
        set_unable_error("No formula was found for the maximum of the %s.", description);
        return set_error_hint("With data from `observe`, priori can find it numerically.");
    }
    if (!require_no_unknowns(exprs_subtract(ex_find_symbols(log_function), symbols)))
        return false;
    Maximum maximum = find_profile_maximum(log_function, symbols.count, variables);
    if (maximum.kind == MAXIMUM_NOT_FOUND)
        return set_unable_error("Cannot find a maximum of the %s.", description);
    if (maximum.kind == MAXIMUM_UNBOUNDED)
        return set_undefined_error("The %s has no maximum: it is unbounded as $%m → %g$.",
                                   description, symbols.items[maximum.pole_axis],
                                   maximum.point[maximum.pole_axis]);
    if (maximum.kind == MAXIMUM_UNCERTIFIED)
        return report_unproved_maximum(description);
    for (int i = 0; i < symbols.count; i++) {
        double x = maximum.point[i];
        if (isinf(x))
            return set_undefined_error("The %s has no maximum: it keeps increasing as $%m → %m$.",
                                       description, symbols.items[i], ex_real(x));
        Range range = variables[i].range;
        exprs_add(&maximiser, x == ex_evaluate(range.lo)   ? range.lo
                              : x == ex_evaluate(range.hi) ? range.hi
                              : range.is_integer           ? ex_shortest_decimal(x)
                                                           : ex_real(x));
    }
    *estimate = (PointEstimate){exprs_to_expr(maximiser), maximum.kind == MAXIMUM_AT_BOUNDARY,
                                .is_tied = maximum.is_tied, .is_local = maximum.is_local};
    return !has_error();
}

static Expr invert_negative_hessian(Expr log_function, ExprList symbols, Expr maximiser,
                                    const Assumptions *assumptions) {
    if (ex_contains_call(log_function, FN_ABS))
        return NULL;
    log_function = make_differentiable(log_function, symbols);
    int count = symbols.count;
    Expr *entries = NEW_ARRAY(Expr, count * count);
    for (int i = 0; i < count; i++) {
        Expr gradient = ex_differentiate(log_function, symbols.items[i]);
        for (int j = 0; j <= i; j++)
            entries[i * count + j] = entries[j * count + i] =
                ex_neg(ex_substitute_all(ex_differentiate(gradient, symbols.items[j]), count,
                                         symbols.items, maximiser->args));
    }
    Expr matrix = canonicalize_list(matrix_create(count, count, entries), assumptions);
    Expr inverse = matrix_invert(matrix, assumptions);
    for (int i = 0; ex_is_valid(inverse) && i < count; i++)
        if (is_nonpositive(matrix_get_entry(inverse, i, i), assumptions))
            return NULL;
    return canonicalize_list(inverse, assumptions);
}

// Stores the estimate and returns true if `log_function` is that of a regression with data and too
// many variables for formulas.
static bool find_regression_estimate(Expr log_function, int count, const Variable *variables,
                                     PointEstimate *estimate) {
    RegressionMaximum maximum = count > MAX_DERIVED_ESTIMATES
                                    ? find_regression_maximum(log_function, count, variables)
                                    : (RegressionMaximum){0};
    if (!maximum.point)
        return false;
    Expr *values = NEW_ARRAY(Expr, count), *entries = NEW_ARRAY(Expr, count * count);
    for (int k = 0; k < count; k++)
        values[k] = ex_real(maximum.point[k]);
    for (int k = 0; k < count * count; k++)
        entries[k] = ex_real(maximum.covariance[k]);
    *estimate = (PointEstimate){ex_list(count, values), .is_local = maximum.is_local,
                                .covariance = matrix_create(count, count, entries)};
    return true;
}

bool find_point_estimate(Expr log_function, int count, const Variable *variables,
                         const Assumptions *assumptions, const char *description, Expr known,
                         PointEstimate *estimate) {
    SimplexMaximum simplex = find_simplex_maximum(log_function, count, variables, assumptions);
    Expr proportions = canonicalize_list(simplex.maximiser, assumptions);
    if (proportions) {
        *estimate = (PointEstimate){proportions, .on_boundary = simplex.on_boundary};
        if (!simplex.on_boundary)
            estimate->covariance =
                canonicalize_list(compute_simplex_covariance(simplex), assumptions);
        return !has_error();
    }
    if (!known && find_regression_estimate(log_function, count, variables, estimate))
        return true;
    ExprList symbols = get_variable_symbols(count, variables);
    bool has_integer = false;
    for (int i = 0; i < count; i++)
        has_integer = has_integer || variables[i].range.is_integer;
    if (!known && !has_integer && !(log_function->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL)))
        known = solve_mle(log_function, count, variables, assumptions, NULL);
    Expr maximiser = has_integer ? NULL : canonicalize_list(known, assumptions);
    *estimate = (PointEstimate){.maximiser = maximiser};
    if (!(maximiser && is_interior_point(maximiser, variables, symbols, assumptions)) &&
        !maximize_numerically(log_function, variables, symbols, description, estimate))
        return false;
    if (!estimate->on_boundary && !has_integer &&
        !ex_contains_trait(estimate->maximiser, TRAIT_EXTREMUM))
        estimate->covariance =
            invert_negative_hessian(log_function, symbols, estimate->maximiser, assumptions);
    return !has_error();
}
