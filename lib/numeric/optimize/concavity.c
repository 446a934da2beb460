#include "numeric/optimize/concavity.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "eval/enclosure.h"
#include "eval/gsl.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_linalg.h>

// Bit flags, so that the curvature of a sum is the intersection of those of its terms.
enum { CONCAVE = 1, CONVEX = 2, AFFINE = CONCAVE | CONVEX };

typedef struct {
    ExprList symbols;
    const Assumptions *assumptions;
} CurvatureProblem;

static unsigned infer_curvature(Expr e, const CurvatureProblem *problem);

// Returns the values of the closed `e` as a column; `e` if it is constant, or NULL on failure.
static Expr compute_column(Expr e) {
    if (!(e->flags & CONTAINS_INDEXED) || e->kind == EX_COLUMN)
        return e;
    Program *program = program_compile_rows(e, 0, NULL);
    size_t count = 0;
    const double *rows = program ? program_run_rows(program, NULL, &count) : NULL;
    double *values = NEW_DOUBLES(count + 1);
    for (size_t k = 0; rows && k < count; k++)
        rows = isfinite(values[k] = rows[k]) ? rows : NULL;
    return rows ? ex_column(column_from_doubles("weight", count, values)) : NULL;
}

// Returns Σ `weights`·`term` over the rows in which that column is not 0.
static Expr sum_weighted_rows(Expr weights, Expr term) {
    Expr body = ex_mul(weights, term);
    const Column *mask = weights->column;
    size_t kept_count = 0;
    for (size_t row = 0; row < mask->count; row++)
        kept_count += mask->values[row] != 0;
    ExprList columns = ex_find_columns(body), subsets = {0};
    if (kept_count == 0 || kept_count == mask->count || term->flags & CONTAINS_REDUCTION)
        return ex_call1(FN_SUM, body);
    for (int k = 0; k < columns.count; k++) {
        const Column *column = columns.items[k]->column;
        double *values = NEW_DOUBLES(kept_count);
        for (size_t row = 0, count = 0; row < mask->count; row++)
            if (mask->values[row] != 0)
                values[count++] = column->values[row];
        exprs_add(&subsets, ex_column(column_from_doubles(column->name, kept_count, values)));
    }
    return ex_call1(FN_SUM, ex_substitute_bound(body, columns.count, columns.items, subsets.items));
}

static Expr merge_sum_terms(Expr e) {
    ExprList keys = {0}, weights = {0}, originals = {0}, original_keys = {0}, terms = {0};
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++) {
        Expr sum = ex_strip_coefficient(e->args[k]), varying;
        if (!ex_is_call(sum, FN_SUM) || !(sum->flags & CONTAINS_COLUMN)) {
            exprs_add(&terms, e->args[k]);
            continue;
        }
        Expr weight = ex_split_factors(sum->args[0], ex_find_symbols(sum->args[0]), &varying);
        Expr key = ex_list(2, (Expr[]){varying, ex_int((long)get_max_row_count(sum))});
        exprs_add_to_group(&keys, &weights, key, ex_mul(ex_get_coefficient(e->args[k]), weight));
        exprs_add_to_group(&original_keys, &originals, key, e->args[k]);
    }
    for (int k = 0; k < keys.count; k++) {
        Expr weight = weights.items[k];
        Expr column = originals.items[k]->kind == EX_ADD ? compute_column(weight) : weight;
        exprs_add(&terms, ex_is_kind(column, EX_COLUMN)
                              ? sum_weighted_rows(column, keys.items[k]->args[0])
                              : originals.items[k]);
    }
    return keys.count ? ex_add_list(terms) : e;
}

Expr merge_row_sums(Expr e) {
    return e->flags & CONTAINS_COLUMN ? ex_rewrite_nodes(e, merge_sum_terms) : e;
}

// Returns the possible signs of `weight` over all rows.
static unsigned infer_weight_signs(Expr weight, const CurvatureProblem *problem) {
    if (!(weight->flags & CONTAINS_INDEXED))
        return infer_signs(weight, problem->assumptions);
    Expr rows = compute_column(weight);
    if (!ex_is_kind(rows, EX_COLUMN))
        return ANY_SIGN;
    return (rows->column->min < 0 ? MAY_BE_NEGATIVE : 0) |
           (rows->column->max > 0 ? MAY_BE_POSITIVE : 0);
}

static unsigned scale_curvature(unsigned curvature, Expr weight, const CurvatureProblem *problem) {
    if (curvature == AFFINE || !curvature)
        return curvature;
    unsigned signs = infer_weight_signs(weight, problem);
    return !(signs & MAY_BE_NEGATIVE) ? curvature
           : signs & MAY_BE_POSITIVE  ? 0
                                      : AFFINE ^ curvature;
}

static bool is_constant(Expr e, const CurvatureProblem *problem) {
    return !ex_contains_any(e, problem->symbols);
}

// Returns the curvature that `infer` gives to all the arguments of `e` from index `first`.
static unsigned intersect_arguments(Expr e, int first,
                                    unsigned (*infer)(Expr, const CurvatureProblem *),
                                    const CurvatureProblem *problem) {
    unsigned curvature = AFFINE;
    for (int k = first; curvature && k < e->count; k++)
        curvature &= infer(e->args[k], problem);
    return curvature;
}

static bool is_log_concave_cdf(Expr e, const CurvatureProblem *problem) {
    return (ex_is_call(e, FN_PNORM) || ex_is_call(e, FN_EXPIT)) &&
           infer_curvature(e->args[0], problem) == AFFINE;
}

// Returns whether `e` is the survival function of a log-concave density: Φ(u), expit(u) or
// exp(−eᵘ), for an affine u. Then 1 − `e` is log-concave too.
static bool is_log_concave_tail(Expr e, const CurvatureProblem *problem) {
    Expr hazard = ex_is_exp(e) ? ex_neg(ex_get_exponent(e)) : NULL;
    return is_log_concave_cdf(e, problem) ||
           (ex_is_exp(hazard) && infer_curvature(ex_get_exponent(hazard), problem) == AFFINE);
}

// Returns whether `e` is F(u) − F(v), the mass that a log-concave density gives to (v, u).
static bool is_interval_probability(Expr e, const CurvatureProblem *problem) {
    if (e->kind != EX_ADD || e->count != 2)
        return false;
    int negative = ex_has_minus_sign(e->args[1]);
    Expr upper = e->args[!negative], lower = ex_neg(e->args[negative]);
    return is_log_concave_cdf(upper, problem) && is_log_concave_cdf(lower, problem) &&
           upper->function == lower->function;
}

static unsigned infer_log_curvature(Expr e, const CurvatureProblem *problem);

// An integral or series of log-convex terms is log-convex, by Hölder's inequality.
static unsigned infer_integral_log_curvature(Expr e, const CurvatureProblem *problem) {
    if (!is_constant(e->args[2], problem) || !is_constant(e->args[3], problem))
        return 0;
    Range range =
        (ex_is_call(e, FN_SERIES) ? make_integer_range : make_open_range)(e->args[2], e->args[3]);
    CurvatureProblem inner = {problem->symbols,
                              assumptions_set_range(problem->assumptions, e->args[1], range)};
    return infer_log_curvature(e->args[0], &inner) & CONVEX;
}

// Returns the curvature of log `e`, where `e` is positive.
static unsigned infer_log_curvature(Expr e, const CurvatureProblem *problem) {
    if (is_constant(e, problem))
        return infer_weight_signs(e, problem) & MAY_BE_NEGATIVE ? 0 : AFFINE;
    if (ex_is_exp(e))
        return infer_curvature(ex_get_exponent(e), problem);
    if (e->kind == EX_POW && is_constant(e->args[0], problem))
        return infer_curvature(e->args[1], problem) == AFFINE ? AFFINE : 0;
    if (e->kind == EX_POW && is_constant(e->args[1], problem) &&
        is_nonnegative(e->args[0], problem->assumptions))
        return scale_curvature(infer_log_curvature(e->args[0], problem), e->args[1], problem);
    if (is_log_concave_cdf(e, problem) || is_interval_probability(e, problem) ||
        is_log_concave_tail(ex_one_minus(e), problem))
        return CONCAVE;
    if (ex_is_call(e, FN_SUM) && infer_log_curvature(e->args[0], problem) & CONVEX)
        return CONVEX;
    if (ex_is_binder(e))
        return infer_integral_log_curvature(e, problem);
    if (ex_is_call(e, FN_COSH))
        return infer_curvature(e->args[0], problem) == AFFINE ? CONVEX : 0;
    unsigned curvature =
        (e->kind == EX_MUL && is_nonnegative(e, problem->assumptions)) || e->kind == EX_ADD
            ? intersect_arguments(e, 0, infer_log_curvature, problem)
            : 0;
    // A sum of log-convex terms is log-convex, and a concave function is log-concave.
    curvature &= e->kind == EX_ADD ? CONVEX : AFFINE;
    return curvature ? curvature : infer_curvature(e, problem) & CONCAVE;
}

static unsigned infer_power_curvature(Expr e, const CurvatureProblem *problem) {
    Expr base = e->args[0], exponent = e->args[1];
    if (is_constant(base, problem)) {
        unsigned inner = infer_curvature(exponent, problem);
        return inner == AFFINE || (inner == CONVEX && ex_is_exp(e)) ? CONVEX : 0;
    }
    double power = ex_is_closed(exponent) ? ex_evaluate(exponent) : NAN;
    if (ex_is_call(base, FN_ABS) && power >= 1)
        return infer_curvature(base, problem) & CONVEX;
    if (isnan(power) || infer_curvature(base, problem) != AFFINE ||
        !((ex_is_even(exponent) && power > 0) || is_positive(base, problem->assumptions)))
        return 0;
    return 0 < power && power < 1 ? CONCAVE : CONVEX;
}

static unsigned infer_call_curvature(Expr e, const CurvatureProblem *problem) {
    Expr argument = e->args[0];
    switch (e->function) {
    case FN_SUM:
    case FN_HOLD:
        return infer_curvature(argument, problem);
    case FN_IF:
        return is_constant(argument, problem) ? intersect_arguments(e, 1, infer_curvature, problem)
                                              : 0;
    case FN_LOG:
        return infer_log_curvature(argument, problem);
    case FN_MAX:
    case FN_MIN:
        return intersect_arguments(e, 0, infer_curvature, problem) &
               (e->function == FN_MAX ? CONVEX : CONCAVE);
    case FN_LGAMMA:
    case FN_ABS:
    case FN_COSH:
        return infer_curvature(argument, problem) == AFFINE ? CONVEX : 0;
    default:
        return 0;
    }
}

static unsigned infer_curvature(Expr e, const CurvatureProblem *problem) {
    if (e->kind == EX_SYMBOL || is_constant(e, problem))
        return AFFINE;
    if (!budget_consume(1))
        return 0;
    if (e->kind == EX_ADD)
        return intersect_arguments(e, 0, infer_curvature, problem);
    if (e->kind == EX_POW)
        return infer_power_curvature(e, problem);
    if (e->kind == EX_CALL)
        return infer_call_curvature(e, problem);
    Expr varying, weight = ex_split_factors(e, problem->symbols, &varying);
    // A product of log-convex factors is convex.
    unsigned curvature =
        varying->kind == EX_MUL
            ? intersect_arguments(varying, 0, infer_log_curvature, problem) & CONVEX
            : infer_curvature(varying, problem);
    return scale_curvature(curvature, weight, problem);
}

// Returns whether `e` has a constant, negative semidefinite Hessian.
static bool is_concave_quadratic(Expr e, ExprList symbols) {
    const double tolerance = 1e-12; // relative; the rounding error of the Hessian's entries
    size_t count = (size_t)symbols.count;
    IntervalProgram *program =
        is_interrupt_pending() ? NULL : interval_program_compile(e, symbols, symbols.count);
    Interval *box = NEW_ARRAY(Interval, count);
    for (size_t k = 0; k < count; k++)
        box[k] = WHOLE_LINE;
    Enclosure enclosure =
        program ? compute_enclosure(program, box, 2) : (Enclosure){.flags = MAY_JUMP};
    double *entries = NEW_DOUBLES(count * count);
    for (size_t k = 0; !enclosure.flags && k < count * count; k++) {
        Interval entry = enclosure.hessian[get_hessian_index((int)(k / count), (int)(k % count))];
        double slack = tolerance * interval_get_magnitude(entry);
        if (!(interval_get_width(entry) <= slack && isfinite(slack)))
            return false;
        entries[k] = -entry.lo + (k % (count + 1) ? 0 : (double)count * slack + DBL_MIN);
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(entries, count, count);
    disable_gsl_error_handler();
    return !enclosure.flags && !gsl_linalg_cholesky_decomp1(&matrix.matrix);
}

static bool is_non_polynomial(Expr e) {
    return e->kind == EX_POW ? !ex_is_int(e->args[1], 2)
                             : e->kind == EX_CALL && e->function != FN_SUM;
}

// Returns the positive, affine u if `term` is `weight`·log Γ(u); else NULL.
static Expr match_lgamma_term(Expr term, Expr weight, const CurvatureProblem *problem) {
    Expr call = ex_strip_coefficient(term);
    return ex_is_call(call, FN_LGAMMA) && ex_get_coefficient(term) == weight &&
                   infer_curvature(call->args[0], problem) == AFFINE &&
                   is_positive(call->args[0], problem->assumptions)
               ? call->args[0]
               : NULL;
}

// Returns `terms` without three that add up to −c·log B(u, v), for a positive c and affine u and v.
// That is concave, because the beta function is an integral of log-convex terms.
static ExprList remove_log_beta(ExprList terms, const CurvatureProblem *problem) {
    for (int i = 0; i < terms.count; i++) {
        Expr weight = ex_get_coefficient(terms.items[i]);
        Expr total =
            ex_has_minus_sign(weight) ? NULL : match_lgamma_term(terms.items[i], weight, problem);
        for (int j = 0; total && j < terms.count; j++) {
            Expr part = match_lgamma_term(terms.items[j], ex_neg(weight), problem);
            for (int k = 0; part && k < j; k++)
                if (match_lgamma_term(terms.items[k], ex_neg(weight), problem) ==
                    ex_sub(total, part))
                    return exprs_subtract(
                        terms,
                        (ExprList){3, (Expr[]){terms.items[i], terms.items[j], terms.items[k]}});
        }
    }
    return terms;
}

// Returns true if `e` is proved jointly concave in the `count` `variables`, which must be
// continuous, with constant bounds.
static bool is_provably_concave(Expr e, int count, const Variable *variables) {
    CurvatureProblem problem = {0};
    for (int k = 0; k < count; k++) {
        Range range = variables[k].range;
        if (range.is_integer || !ex_is_closed(range.lo) || !ex_is_closed(range.hi))
            return false;
        exprs_add(&problem.symbols, variables[k].symbol);
        problem.assumptions =
            assumptions_set_range(problem.assumptions, variables[k].symbol, range_to_open(range));
    }
    if (!ex_is_valid(e))
        return false;
    e = merge_row_sums(e);
    if (infer_curvature(e, &problem) & CONCAVE)
        return true;
    // A cross term such as a·b is concave only together with the squares.
    ExprList terms = ex_get_terms(distribute_in_symbols(e, problem.symbols)), quadratic = {0};
    terms = remove_log_beta(terms, &problem);
    for (int k = 0; k < terms.count; k++)
        if (!ex_contains_any(exprs_to_expr(ex_find_nodes(terms.items[k], is_non_polynomial)),
                             problem.symbols))
            exprs_add(&quadratic, terms.items[k]);
        else if (!(infer_curvature(terms.items[k], &problem) & CONCAVE))
            return false;
    return is_concave_quadratic(ex_add_list(quadratic), problem.symbols);
}

bool is_provably_log_concave(Expr e, int count, const Variable *variables) {
    const Assumptions *assumptions = NULL;
    for (int k = 0; k < count; k++)
        assumptions = assumptions_set_range(assumptions, variables[k].symbol,
                                            range_to_open(variables[k].range));
    return is_positive(e, assumptions) &&
           is_provably_concave(build_expanded_log(e, assumptions), count, variables);
}

// Returns τᵖ·`e` for the positive τ, with the factor moved inside sums, squares and absolute
// values: τ²·Σ(y − γ/τ)² becomes Σ(τ·y − γ)².
static Expr multiply_inside(Expr e, Expr tau, long power) {
    Expr varying, weight = ex_split_factors(e, exprs_create_single(tau), &varying);
    if (varying->kind == EX_ADD) {
        ExprList terms = {0};
        for (int k = 0; k < varying->count; k++)
            exprs_add(&terms, multiply_inside(varying->args[k], tau, power));
        return ex_mul(weight, ex_add_list(terms));
    }
    if (ex_is_call(varying, FN_SUM) || ex_is_call(varying, FN_ABS))
        return ex_mul(weight,
                      ex_call1(varying->function, multiply_inside(varying->args[0], tau, power)));
    if (varying->kind == EX_POW && varying->args[0] != tau && ex_is_int(varying->args[1], 2) &&
        power % 2 == 0)
        return ex_mul(weight, ex_powi(multiply_inside(varying->args[0], tau, power / 2), 2));
    return ex_mul(e, ex_powi(tau, power));
}

static Expr absorb_pivot(Expr e, void *pivot) {
    Expr tau = *(Expr *)pivot;
    long power;
    for (int k = 0; e->kind == EX_MUL && k < e->count; k++)
        if (ex_get_base(e->args[k]) == tau && ex_to_long(ex_get_exponent(e->args[k]), &power))
            return multiply_inside(ex_div(e, e->args[k]), tau, power);
    // A power such as (y·e^(−γ/τ))^τ is the exponential of an affine function.
    if (e->kind != EX_POW || ex_is_exp(e) || !ex_contains(e->args[1], tau))
        return e;
    Expr exponent = ex_mul(e->args[1], build_expanded_log(e->args[0], NULL));
    return ex_exp(distribute_in_symbols(exponent, exprs_create_single(tau)));
}

bool is_concave_when_reparameterized(Expr e, int count, const Variable *variables) {
    if (is_provably_concave(e, count, variables))
        return true;
    static const int powers[] = {-1, -2, 1}; // for a scale, a variance and a shape or rate
    for (int trial = 0; count > 1 && trial < count * LENGTH(powers); trial++) {
        Variable pivot = variables[trial / LENGTH(powers)];
        if (!range_has_same_bounds(pivot.range, make_positive_range()))
            continue;
        Variable *images = COPY_ARRAY(variables, count, 0);
        const Assumptions *assumptions = assumptions_set_range(NULL, pivot.symbol, pivot.range);
        ExprList symbols = {0}, maps = {0};
        for (int k = 0; k < count; k++) {
            Expr x = variables[k].symbol, map = ex_div(x, pivot.symbol);
            if (x == pivot.symbol) {
                map = ex_powi(x, powers[trial % LENGTH(powers)]);
            } else if (range_has_same_bounds(variables[k].range, make_positive_range())) {
                map = ex_exp(map);
                images[k].range = make_real_range();
            } else if (!range_is_whole_line(variables[k].range)) {
                return false;
            }
            exprs_add(&symbols, x);
            exprs_add(&maps, map);
        }
        Expr image = ex_substitute_list(split_powers(e, assumptions), symbols, maps);
        image = expand_logs(split_powers(image, assumptions), assumptions);
        if (is_provably_concave(ex_rewrite(image, absorb_pivot, &pivot.symbol), count, images))
            return true;
    }
    return false;
}
