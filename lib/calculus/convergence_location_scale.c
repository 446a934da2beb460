// Convergence of location-scale posteriors q(μ)·p(s)·Π g((yᵢ − μ)/s). If q = O(|μ|^j), g =
// O(|z|^(−ν)), and m of the n values are tied, then the integral over μ is O(p(s)·s^(1 + j)) for
// large s and O(p(s)·s^(1 + (n − m)ν)) for small s.
#include "calculus/convergence_internal.h"

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

#include <math.h>

// The terms of the log kernel, grouped by the variables that they contain.
typedef struct {
    Expr column, size; // the data and their number of rows
    Expr row_term, location_term, scale_term;
} LocationScaleTerms;

static bool split_log_kernel(Expr log_f, Expr mu, Expr scale, const Assumptions *assumptions,
                             LocationScaleTerms *parts) {
    ExprList columns = ex_find_columns(log_f), terms = ex_get_terms(log_f);
    if (columns.count != 1)
        return false;
    Expr y = columns.items[0], zero = ex_int(0), mixed = zero, slope, intercept;
    *parts = (LocationScaleTerms){y, ex_int((long)y->column->count), zero, zero, zero};
    for (int i = 0; i < terms.count; i++) {
        Expr term = terms.items[i], inner,
             weight = ex_split_factors(term, exprs_create_single(mu), &inner);
        if (!ex_contains(term, mu))
            parts->scale_term = ex_add(parts->scale_term, term);
        else if (ex_is_call(inner, FN_SUM))
            parts->row_term = ex_add(parts->row_term, ex_mul(weight, inner->args[0]));
        else if (!ex_contains(term, scale))
            parts->location_term = ex_add(parts->location_term, term);
        else
            mixed = ex_add(mixed, term);
    }
    // Move a term linear in μ, which simplification extracted from the sum, back into `row_term`.
    if (ex_is_zero(parts->row_term) || !match_linear(mixed, mu, assumptions, &slope, &intercept))
        return false;
    Expr mean = ex_div(evaluate_reductions(ex_call1(FN_SUM, y)), parts->size);
    parts->row_term = ex_add(parts->row_term, ex_div(ex_mul(slope, ex_sub(mu, y)), parts->size));
    parts->scale_term = ex_add(parts->scale_term, ex_add(intercept, ex_mul(slope, mean)));
    return true;
}

// Returns p such that exp(`log_f`) = O(|x|^p) as x → ±∞. Returns NULL if no such p is found or
// the function may have poles.
static Expr find_bounding_exponent(Expr log_f, Expr x) {
    enum { MIN_EXPONENT = -50 };
    Variable line = {x, make_real_range()};
    PoleSet poles = find_poles(rewrite_in_basic_functions(ex_exp(log_f)), line, NULL);
    Expr power = ex_int(MIN_EXPONENT), log_x = ex_log(ex_call1(FN_ABS, x));
    for (int side = 0; side < 2; side++) {
        Expr end = side ? ex_inf() : ex_minus_inf();
        Expr slope = compute_limit(ex_div(log_f, log_x), x, end, FROM_BELOW, NULL);
        if (!slope || slope == ex_inf() || !ex_is_closed(slope))
            return NULL;
        power = ex_evaluate(slope) > ex_evaluate(power) ? slope : power;
        Expr rest = compute_limit(ex_sub(log_f, ex_mul(power, log_x)), x, end, FROM_BELOW, NULL);
        if (!rest || rest == ex_inf())
            return NULL;
    }
    return poles.complete && !poles.numerical && poles.points.count == 0 ? power : NULL;
}

// Returns an upper bound on the integral over `mu`, or NULL unless `parts.row_term` is a function
// of (y − μ)/`spread` that decays fast enough.
static Expr bound_marginal(LocationScaleTerms parts, Expr mu, Expr spread,
                           const Assumptions *assumptions) {
    Expr z = ex_dummy_symbol("z"), one = ex_int(1);
    Expr row = ex_substitute(parts.row_term, mu, ex_sub(parts.column, ex_mul(spread, z)));
    row = expand_logs(ex_simplify(row, assumptions), assumptions);
    Expr shape, offset = ex_split_terms(ex_expand(row), exprs_create_single(z), &shape);
    if (ex_find_symbols(shape).count != 1 || (row->flags & CONTAINS_INDEXED))
        return NULL;
    Expr decay = find_bounding_exponent(shape, z),
         growth = find_bounding_exponent(parts.location_term, mu);
    if (!decay || !growth || !(ex_evaluate(decay) < -1))
        return NULL;
    growth = ex_evaluate(growth) > 0 ? growth : ex_int(0);
    if (!(ex_evaluate(ex_add(ex_mul(parts.size, decay), growth)) < -1))
        return NULL;
    long tie_count;
    find_most_frequent_value(parts.column->column, &tie_count);
    Expr untied_count = ex_add_int(parts.size, -tie_count);
    Expr bound =
        ex_if(ex_less(spread, one), ex_pow(spread, ex_sub(one, ex_mul(untied_count, decay))),
              ex_pow(spread, ex_add(one, growth)));
    return ex_mul(ex_exp(ex_add(parts.scale_term, ex_mul(parts.size, offset))), bound);
}

// Returns false if one point shows that `parts.row_term` is not a function of y − `mu`. That is
// much faster than the simplification in bound_marginal.
static bool may_be_shift_invariant(LocationScaleTerms parts, Expr mu, Expr scale) {
    const double tolerance = 1e-9; // relative; far above the rounding error of the shift
    Expr symbols[] = {ex_dummy_symbol("y"), mu, scale};
    Expr row = ex_substitute(parts.row_term, parts.column, symbols[0]);
    double before = ex_evaluate_at(row, LENGTH(symbols), symbols, (double[]){1.75, 0.5, 1.5});
    double after = ex_evaluate_at(row, LENGTH(symbols), symbols, (double[]){2.75, 1.5, 1.5});
    return !(fabs(after - before) > tolerance * (1 + fabs(before)));
}

Convergence check_location_scale(const MultipleIntegral *problem, Variable location,
                                 Variable scale) {
    const Assumptions *assumptions = problem->assumptions;
    Expr log_f = ex_int(0);
    LocationScaleTerms parts;
    if (location.range.is_integer || scale.range.is_integer ||
        !is_positive(scale.symbol, assumptions) || !ex_is_closed(scale.range.lo) ||
        !ex_is_closed(scale.range.hi))
        return (Convergence){0};
    ExprList factors = ex_get_factors(problem->f);
    for (int i = 0; i < factors.count; i++) {
        Expr part = factors.items[i];
        log_f = ex_add(log_f, is_positive(part, assumptions) ? build_expanded_log(part, assumptions)
                                                             : ex_log(ex_call1(FN_ABS, part)));
    }
    if (!split_log_kernel(log_f, location.symbol, scale.symbol, assumptions, &parts) ||
        !may_be_shift_invariant(parts, location.symbol, scale.symbol))
        return (Convergence){0};
    Expr bound = bound_marginal(parts, location.symbol, scale.symbol, assumptions);
    if (!bound)
        bound = bound_marginal(parts, location.symbol, ex_sqrt(scale.symbol), assumptions);
    Convergence result =
        bound ? check_convergence_1d(bound, scale, assumptions, NULL) : (Convergence){0};
    result.reason =
        format_message("$%m$ is a location and $%m$ a scale, and the data are enough to make "
                       "the kernel integrable as $%m$ grows and as it shrinks",
                       location.symbol, scale.symbol, scale.symbol);
    return result.finite == YES ? result : (Convergence){0};
}
