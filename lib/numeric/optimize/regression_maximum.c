#include "numeric/optimize/regression_maximum.h"

#include "algebra/collect.h"
#include "eval/gsl.h"
#include "eval/row_derivatives.h"
#include "expr/lists.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/quadratic_bound.h"
#include "runtime/heap.h"

#include <float.h>
#include <gsl/gsl_linalg.h>
#include <math.h>

enum { MAX_ITERATIONS = 100, MAX_HALVINGS = 60, NO_SCALE = -1 };
// The squared Newton step, in standard errors, below which its gain is too small to check against
// rounding, and below which it is the last, since the next would be about its square.
static const double SMALL_DECREMENT = 1e-6, DECREMENT_TOLERANCE = 1e-14;
// At this many standard errors from a strict maximum, the function has fallen as a quadratic does.
static const double PROBE_DISTANCE = 0.02;
// Terms that cancel, as the sums of squares of data far from 0 do, may add this rounding error to
// the function. It leaves the scale eight digits.
static const double MAX_ROUNDING_ERROR = 1e-8;
static const double MAX_LOG_SCALE_STEP = 3;
// The coefficients are first fitted at each of these logs of the scale: one where the data decide
// them, and one where a prior does.
static const double initial_log_scales[] = {-12, 12};

// The function in coordinates in which the scale is replaced by its log.
typedef struct {
    int count, scale_index;
    const RowFunctionSum *function;
} Objective;

typedef struct {
    const Objective *objective;
    double value, *point, *gradient;
    double *hessian; // of the negated function
} NewtonState;

static void compute_derivatives(NewtonState *state) {
    int count = state->objective->count;
    state->gradient = NEW_DOUBLES(count);
    state->hessian = NEW_DOUBLES(count * count);
    row_sum_add_derivatives(state->objective->function, state->point, state->gradient,
                            state->hessian);
    for (int k = 0; k < count * count; k++)
        state->hessian[k] = -state->hessian[k];
}

// Stores the Newton step in `step`, with the scale held fixed or moved by itself if the Hessian is
// not definite. Returns false if the block of the coefficients is not definite.
static bool solve_step(const NewtonState *state, bool is_scale_fixed, double *step) {
    int count = state->objective->count, scale = state->objective->scale_index;
    double *matrix = COPY_ARRAY(state->hessian, count * count, 0);
    if (!is_scale_fixed && solve_positive_definite(count, matrix, state->gradient, step))
        return true;
    if (scale == NO_SCALE)
        return false;
    matrix = COPY_ARRAY(state->hessian, count * count, 0);
    for (int k = 0; k < count; k++)
        matrix[scale * count + k] = matrix[k * count + scale] = k == scale;
    bool is_solved = solve_positive_definite(count, matrix, state->gradient, step);
    step[scale] = is_scale_fixed ? 0 : copysign(1, step[scale]);
    return is_solved;
}

// Moves along `step`, halved until the function rises unless `is_small`. Returns false if it never
// does.
static bool take_step(NewtonState *state, const double *step, bool is_small) {
    int count = state->objective->count, scale = state->objective->scale_index;
    double *trial = NEW_DOUBLES(count),
           length = scale == NO_SCALE ? 1 : fmin(1, MAX_LOG_SCALE_STEP / fabs(step[scale]));
    for (int halving = 0; halving < MAX_HALVINGS; halving++) {
        for (int k = 0; k < count; k++)
            trial[k] = state->point[k] + ldexp(length, -halving) * step[k];
        double value = row_sum_evaluate(state->objective->function, trial, NULL);
        if (isfinite(value) && (is_small || value > state->value)) {
            state->point = trial;
            state->value = value;
            return true;
        }
    }
    return false;
}

// Iterates until the squared step is below its tolerance, or takes one step if `is_scale_fixed`.
static bool run_newton(NewtonState *state, bool is_scale_fixed) {
    int count = state->objective->count;
    double *step = NEW_DOUBLES(count);
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        compute_derivatives(state);
        if (!solve_step(state, is_scale_fixed, step))
            return false;
        double decrement = 0;
        for (int k = 0; k < count; k++)
            decrement += step[k] * state->gradient[k];
        if (!take_step(state, step, decrement < SMALL_DECREMENT))
            return false;
        if (is_scale_fixed || decrement < DECREMENT_TOLERANCE)
            return true;
    }
    return false;
}

// Returns the local maximum above the start at `log_scale`. Its value is −inf if none is found.
static NewtonState search_from_scale(const Objective *objective, double log_scale) {
    int scale = objective->scale_index;
    NewtonState state = {objective, .point = NEW_DOUBLES(objective->count)};
    if (scale != NO_SCALE)
        state.point[scale] = log_scale;
    state.value = row_sum_evaluate(objective->function, state.point, NULL);
    if (!isfinite(state.value) || (scale != NO_SCALE && !run_newton(&state, true)) ||
        !run_newton(&state, false))
        state.value = -INFINITY;
    return state;
}

// Returns the inverse of the Hessian at the maximum `state`. Returns NULL unless the function falls
// as that predicts, which it does not on the way to a supremum at infinity.
static double *compute_checked_covariance(NewtonState *state) {
    int count = state->objective->count;
    double magnitude = 0;
    row_sum_evaluate(state->objective->function, state->point, &magnitude);
    if (!(DBL_EPSILON * magnitude < MAX_ROUNDING_ERROR))
        return NULL;
    compute_derivatives(state);
    gsl_matrix_view matrix = gsl_matrix_view_array(state->hessian, (size_t)count, (size_t)count);
    disable_gsl_error_handler();
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) || gsl_linalg_cholesky_invert(&matrix.matrix))
        return NULL;
    double *covariance = state->hessian, *probe = NEW_DOUBLES(count);
    for (int trial = 0; trial < 2 * count; trial++) {
        int i = trial / 2;
        double distance = (trial % 2 ? -1 : 1) * PROBE_DISTANCE / sqrt(covariance[i * count + i]);
        for (int k = 0; k < count; k++)
            probe[k] = state->point[k] + distance * covariance[i * count + k];
        double fall = state->value - row_sum_evaluate(state->objective->function, probe, NULL);
        if (!(fabs(fall / (PROBE_DISTANCE * PROBE_DISTANCE / 2) - 1) < 0.5))
            return NULL;
    }
    return covariance;
}

// Returns whether `e` is a polynomial of total degree at most 2 in `count` `variables`. It is then
// concave if its Hessian is negative definite at one point.
static bool is_quadratic(Expr e, int count, const Variable *variables) {
    // With this common factor, a term of total degree k has degree k in it.
    Expr factor = ex_dummy_symbol("t");
    ExprList symbols = {0}, multiples = {0};
    for (int k = 0; k < count; k++) {
        exprs_add(&symbols, variables[k].symbol);
        exprs_add(&multiples, ex_mul(factor, variables[k].symbol));
    }
    return bound_degree(ex_substitute_list(e, symbols, multiples), factor) == 2;
}

// Returns whether the method applies, and then compiles `log_function` into `objective`.
static bool create_objective(Expr log_function, int count, const Variable *variables,
                             Objective *objective) {
    *objective = (Objective){count, .scale_index = NO_SCALE};
    Variable *coefficients = NULL;
    int coefficient_count = 0;
    ExprList symbols = {0};
    Expr section = log_function;
    for (int k = 0; k < count; k++) {
        Variable x = variables[k];
        bool is_scale = range_has_same_bounds(x.range, make_positive_range());
        if (x.range.is_integer ||
            !(is_scale ? objective->scale_index == NO_SCALE : range_is_whole_line(x.range)))
            return false;
        exprs_add(&symbols, x.symbol);
        if (!is_scale) {
            APPEND(coefficients, coefficient_count, x);
            continue;
        }
        objective->scale_index = k;
        section = ex_substitute(log_function, x.symbol, ex_int(1));
        log_function = ex_substitute(log_function, x.symbol, ex_exp(x.symbol));
    }
    if (!ex_contains_any(exprs_to_expr(ex_find_nonsmooth(log_function)), symbols) &&
        (is_quadratic(section, coefficient_count, coefficients) ||
         is_concave_when_reparameterized(section, coefficient_count, coefficients)))
        objective->function = row_sum_compile(log_function, symbols);
    return objective->function;
}

RegressionMaximum find_regression_maximum(Expr log_function, int count, const Variable *variables) {
    Objective objective;
    if (!create_objective(log_function, count, variables, &objective))
        return (RegressionMaximum){0};
    int scale = objective.scale_index;
    NewtonState best = {.value = -INFINITY};
    for (int k = 0; k < (scale == NO_SCALE ? 1 : LENGTH(initial_log_scales)); k++) {
        NewtonState state = search_from_scale(&objective, initial_log_scales[k]);
        best = state.value > best.value ? state : best;
    }
    double *covariance = best.point ? compute_checked_covariance(&best) : NULL;
    if (!covariance || scale == NO_SCALE)
        return (RegressionMaximum){covariance ? best.point : NULL, .covariance = covariance};
    best.point[scale] = exp(best.point[scale]);
    for (int k = 0; k < count; k++) {
        covariance[scale * count + k] *= best.point[scale];
        covariance[k * count + scale] *= best.point[scale];
    }
    return (RegressionMaximum){best.point, covariance,
                               !is_concave_when_reparameterized(log_function, count, variables)};
}
