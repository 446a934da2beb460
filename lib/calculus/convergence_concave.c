// Convergence by log-concavity. A concave function lies below its tangent planes, so if those near
// the mode decrease in every direction, the kernel decays exponentially and all moments are finite.
#include "calculus/convergence_internal.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "eval/gsl.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/maximum.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_linalg.h>
#include <math.h>

enum { MAX_VARIABLES = 12 };
static const double MODE_OFFSET = 0.01; // in standard deviations

// A denominator must exceed 1/MAX_RECIPROCAL everywhere to count as bounded away from 0.
enum { MAX_RECIPROCAL = 1000000 };

// Returns whether |e| is bounded by a polynomial.
static bool has_polynomial_bound(Expr e, const MultipleIntegral *problem) {
    if (!ex_contains_any(e, problem->symbols) || e->kind == EX_SYMBOL)
        return true;
    if (e->kind == EX_POW && !ex_is_numeric(e->args[1]))
        return false;
    if (e->kind == EX_POW && ex_has_minus_sign(e->args[1]))
        return is_positive(ex_sub(e->args[0], ex_fraction(1, MAX_RECIPROCAL)),
                           problem->assumptions);
    if (e->kind == EX_CALL && e->function != FN_ABS)
        return false;
    for (int i = 0; i < e->count; i++)
        if (!has_polynomial_bound(e->args[i], problem))
            return false;
    return true;
}

// Returns whether `e`, summed over the rows of its data, is clearly positive at one of a few
// points. That is much faster than a failed proof that it never is.
static bool is_positive_somewhere(Expr e, const MultipleIntegral *problem) {
    static const double coordinates[] = {-3.1, -0.4, 0.7, 4.3};
    static const double MIN_VALUE = 1e-6; // far above the rounding error of a sum that is 0
    Program *program = program_compile(e->flags & CONTAINS_INDEXED ? ex_sum(e) : e, problem->count,
                                       problem->symbols.items);
    double point[MAX_VARIABLES];
    for (int trial = 0; program && trial < LENGTH(coordinates) * LENGTH(coordinates); trial++) {
        for (int i = 0; i < problem->count; i++) {
            Interval bounds = range_to_interval(problem->over[i].range);
            VariableTransform transform = transform_create(bounds.lo, bounds.hi);
            int index = (trial + i * (trial / LENGTH(coordinates))) % LENGTH(coordinates);
            point[i] = transform_to_x(&transform, coordinates[index]);
        }
        double value = program_run(program, point);
        if (value > MIN_VALUE && isfinite(value))
            return true;
    }
    return false;
}

// Returns whether `e` is smooth and its Hessian has a nonpositive diagonal and either has rank one
// or is 2 × 2 with a nonnegative determinant.
static bool has_concave_hessian(Expr e, const MultipleIntegral *problem) {
    for (int i = 0; i < problem->count; i++) {
        Expr x = problem->symbols.items[i];
        if (is_positive_somewhere(ex_differentiate(ex_differentiate(e, x), x), problem))
            return false;
    }
    for (int i = 0; i < problem->count; i++) {
        Expr x = problem->symbols.items[i], slope = ex_differentiate(e, x),
             curvature = ex_differentiate(slope, x);
        ExprList breaks;
        if (!find_break_points(e, problem->over[i], problem->assumptions, &breaks) ||
            breaks.count > 0 ||
            !is_nonpositive(ex_simplify(curvature, problem->assumptions), problem->assumptions))
            return false;
        for (int k = 0; k < i; k++) {
            Expr y = problem->symbols.items[k];
            Expr minor = ex_sub(ex_mul(curvature, ex_differentiate(ex_differentiate(e, y), y)),
                                ex_powi(ex_differentiate(slope, y), 2));
            if (!is_identically_zero(minor, problem->assumptions) &&
                !(problem->count == 2 && is_nonnegative(minor, problem->assumptions)))
                return false;
        }
    }
    return true;
}

static bool is_concave(Expr e, const MultipleIntegral *problem) {
    if (!ex_contains_any(e, problem->symbols))
        return true;
    Expr inner, weight = ex_split_factors(e, problem->symbols, &inner);
    if (ex_is_call(inner, FN_SUM))
        return is_concave(ex_mul(weight, inner->args[0]), problem);
    bool all_concave = inner->kind == EX_ADD;
    for (int i = 0; all_concave && i < inner->count; i++)
        all_concave = is_concave(ex_mul(weight, inner->args[i]), problem);
    if (all_concave)
        return true;
    Expr expanded = expand_logs(e, problem->assumptions);
    return has_concave_hessian(e, problem) || (expanded != e && expanded->size < 4 * e->size &&
                                               has_concave_hessian(expanded, problem));
}

static double evaluate_at(Expr e, const MultipleIntegral *problem, const double *point) {
    Program *program = program_compile(e, problem->count, problem->symbols.items);
    return program ? program_run(program, point) : NAN;
}

// Returns the inverse of the negated Hessian at `point` in row-major order, or NULL if it is not
// positive definite.
static double *compute_covariance(ExprList gradient, const MultipleIntegral *problem,
                                  const double *point) {
    size_t count = (size_t)gradient.count;
    double *entries = NEW_DOUBLES(count * count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k <= i; k++)
            entries[i * count + k] = entries[k * count + i] = -evaluate_at(
                ex_differentiate(gradient.items[i], problem->symbols.items[k]), problem, point);
    gsl_matrix_view view = gsl_matrix_view_array(entries, count, count);
    disable_gsl_error_handler();
    bool is_definite = gsl_linalg_cholesky_decomp1(&view.matrix) == GSL_SUCCESS;
    return is_definite && gsl_linalg_cholesky_invert(&view.matrix) == GSL_SUCCESS ? entries : NULL;
}

// Returns whether the tangent plane at MODE_OFFSET from `mode` decreases along `axis` faster than
// it can increase along all other axes combined.
static bool decreases_along_axis(int axis, int sign, ExprList gradient,
                                 const MultipleIntegral *problem, const double *mode,
                                 const double *covariance) {
    int count = gradient.count;
    double *point = NEW_DOUBLES(count), margin = 0;
    for (int i = 0; i < count; i++) {
        point[i] = mode[i] + sign * MODE_OFFSET * covariance[i * count + axis] /
                                 sqrt(covariance[axis * count + axis]);
        if (!(ex_evaluate(problem->over[i].range.lo) < point[i] &&
              point[i] < ex_evaluate(problem->over[i].range.hi)))
            return false;
    }
    for (int i = 0; i < count; i++) {
        double slope =
            evaluate_at(gradient.items[i], problem, point) * sqrt(covariance[i * count + i]);
        margin += i == axis ? -sign * slope : -fabs(slope);
    }
    return fabs(margin - MODE_OFFSET) < MODE_OFFSET / 2;
}

static bool decreases_from_mode(Expr log_f, const MultipleIntegral *problem) {
    Maximum mode = find_unimodal_maximum(log_f, problem->count, problem->over);
    ExprList gradient = {0};
    for (int i = 0; i < problem->count; i++)
        exprs_add(&gradient, ex_differentiate(log_f, problem->symbols.items[i]));
    const double *covariance =
        mode.kind == MAXIMUM_INTERIOR ? compute_covariance(gradient, problem, mode.point) : NULL;
    for (int i = 0; covariance && i < 2 * gradient.count; i++)
        if (!decreases_along_axis(i / 2, i % 2 ? 1 : -1, gradient, problem, mode.point, covariance))
            return false;
    return covariance;
}

// Caches the last result, since every moment of a posterior repeats the same test.
static bool is_concave_with_mode(Expr log_f, const MultipleIntegral *problem) {
    static Expr cached_key;
    static bool cached_result;
    ExprList parts = exprs_create_single(log_f);
    for (int i = 0; i < problem->count; i++) {
        Variable x = problem->over[i];
        exprs_add(&parts, ex_list(3, (Expr[]){x.symbol, x.range.lo, x.range.hi}));
    }
    for (const Assumptions *entry = problem->assumptions; entry; entry = entry->next)
        if (entry->condition && ex_contains_any(entry->condition, problem->symbols))
            exprs_add(&parts, entry->condition);
    Expr key = exprs_to_expr(parts);
    if (!ex_is_valid(key))
        return false;
    if (key == cached_key)
        return cached_result;
    bool result = (is_provably_log_concave(ex_exp(log_f), problem->count, problem->over) ||
                   is_concave(log_f, problem)) &&
                  decreases_from_mode(log_f, problem);
    if (!budget_consume(0))
        return false;
    if (!cached_key)
        heap_add_root((void *)&cached_key, sizeof(Expr));
    cached_key = key;
    return cached_result = result;
}

Convergence check_log_concavity(const MultipleIntegral *problem) {
    for (int i = 0; i < problem->count; i++) {
        Range range = problem->over[i].range;
        if (range.is_integer || !ex_is_closed(range.lo) || !ex_is_closed(range.hi) ||
            problem->count > MAX_VARIABLES)
            return (Convergence){0};
    }
    ExprList factors = ex_get_factors(rewrite_in_basic_functions(problem->f));
    Expr log_f = ex_int(0);
    for (int i = 0; i < factors.count; i++)
        if (!has_polynomial_bound(factors.items[i], problem))
            log_f = ex_add(log_f, build_expanded_log(factors.items[i], problem->assumptions));
    if (!ex_is_valid(log_f) || !is_concave_with_mode(log_f, problem))
        return (Convergence){0};
    return (Convergence){
        YES, .reason = format_message("the log-likelihood is concave and has a peak, so the kernel "
                                      "falls exponentially in every direction")};
}
