#include "algebra/test_points.h"

#include "algebra/derivative.h"
#include "algebra/sample.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_ATTEMPTS = 40, POINT_COUNT = 12, MIN_POINTS = 4 };
// Relative tolerances. Exact formulas are evaluated to at least 40 bits; the doubles in an inexact
// one carry the rounding error of earlier steps.
static const double EXACT_TOLERANCE = 1e-11, INEXACT_TOLERANCE = 1e-8;
// An exact value below this is 0: it exceeds the error of the finite difference, about 1e-40.
static const double ZERO_TOLERANCE = 1e-30;

typedef struct {
    const Assumptions *assumptions;
    TestPoint *point;
    uint64_t state;
    bool in_tails;
    size_t rows;
    ExprList visited;
    double scale; // if above 1, multiplies about half of the draws
} PointSampler;

// Returns a uniform variate in (0, 1) from SplitMix64.
static double draw_uniform(PointSampler *sampler) {
    uint64_t z = sampler->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return ((double)((z ^ (z >> 31)) >> 11) + 0.5) / 9007199254740992.0;
}

static double draw_scale(PointSampler *sampler) {
    return sampler->scale > 1 && draw_uniform(sampler) < 0.5 ? ceil(sampler->scale) : 1;
}

static Expr draw_integer(PointSampler *sampler, double lo, double hi) {
    double span = fmin(hi - lo, (sampler->in_tails ? 40 : 8) * draw_scale(sampler)),
           step = floor(draw_uniform(sampler) * (span + 1));
    if (isfinite(lo))
        return ex_shortest_decimal(ceil(lo) + step);
    return ex_shortest_decimal(isfinite(hi) ? floor(hi) - step : step - floor(span / 2));
}

static Expr draw_real(PointSampler *sampler, Range range) {
    double spread = sampler->in_tails ? 8 : 2.6;
    Expr t = ex_fraction(1 + lround(997 * exp(spread * (draw_uniform(sampler) - 0.5))), 997);
    t = ex_mul(t, ex_shortest_decimal(draw_scale(sampler)));
    if (range_is_whole_line(range))
        return draw_uniform(sampler) < 0.5 ? ex_neg(t) : t;
    return range_map_from_positive(range, t);
}

static Expr substitute_values(const TestPoint *point, Expr e) {
    return ex_substitute_bound(e, point->symbols.count, point->symbols.items, point->values.items);
}

static void draw_symbols(PointSampler *sampler, Expr e);

// Returns `fallback` if `bound` depends on the symbol being drawn; satisfies_assumptions later
// rejects values outside the range.
static Expr evaluate_bound(PointSampler *sampler, Expr bound, size_t row, Expr fallback) {
    draw_symbols(sampler, bound);
    Expr value = sample_substitute_row(
        unroll_reductions(substitute_values(sampler->point, bound), SIZE_MAX), row);
    return ex_is_closed(value) ? value : fallback;
}

static Expr draw_in_range(PointSampler *sampler, Range range, size_t row) {
    Expr lo = evaluate_bound(sampler, range.lo, row, ex_minus_inf());
    Expr hi = evaluate_bound(sampler, range.hi, row, ex_inf());
    return range.is_integer ? draw_integer(sampler, ex_evaluate(lo), ex_evaluate(hi))
                            : draw_real(sampler, make_open_range(lo, hi));
}

static bool is_sample_size(const Assumptions *assumptions, Expr symbol) {
    for (; assumptions; assumptions = assumptions->next)
        if (ex_is_call(assumptions->condition, FN_EQUAL) &&
            ex_contains(assumptions->condition, symbol) &&
            ex_contains_call(assumptions->condition, FN_COUNT))
            return true;
    return false;
}

static Expr draw_value(PointSampler *sampler, Expr symbol) {
    Range range = assumptions_get_range(sampler->assumptions, symbol);
    if (!ex_is_indexed(symbol))
        return is_sample_size(sampler->assumptions, symbol) ? ex_int((long)sampler->rows)
                                                            : draw_in_range(sampler, range, 0);
    Expr *values = NEW_ARRAY(Expr, sampler->rows);
    for (size_t row = 0; row < sampler->rows; row++) {
        values[row] = draw_in_range(sampler, range, row);
        if (!isfinite(ex_evaluate(values[row])))
            return ex_aborted();
    }
    return ex_column(column_from_exprs(symbol->name, sampler->rows, values));
}

static void draw_symbols(PointSampler *sampler, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    for (int k = 0; k < symbols.count; k++) {
        if (exprs_has(sampler->visited, symbols.items[k]))
            continue;
        exprs_add(&sampler->visited, symbols.items[k]);
        Expr value = draw_value(sampler, symbols.items[k]);
        exprs_add(&sampler->point->symbols, symbols.items[k]);
        exprs_add(&sampler->point->values, value);
    }
}

static bool is_true_in_all_rows(const PointSampler *sampler, Expr condition) {
    Expr bound = unroll_reductions(substitute_values(sampler->point, condition), SIZE_MAX);
    for (size_t row = 0; row < (bound->flags & CONTAINS_INDEXED ? sampler->rows : 1); row++) {
        Expr truth = sample_substitute_row(bound, row);
        if (!ex_is_valid(truth) || truth == ex_bool(false))
            return false;
    }
    return true;
}

static bool satisfies_assumptions(PointSampler *sampler) {
    for (const Assumptions *entry = sampler->assumptions; entry; entry = entry->next) {
        Expr symbol = entry->variable.symbol, condition = entry->condition;
        if (symbol && exprs_has(sampler->point->symbols, symbol))
            condition = range_to_condition(entry->variable.range, symbol);
        if (!condition || !ex_contains_any(condition, sampler->point->symbols))
            continue;
        draw_symbols(sampler, condition);
        if (!is_true_in_all_rows(sampler, condition))
            return false;
    }
    return true;
}

// Draws the symbols of `e` into sampler.point until the assumptions hold. Symbols of `kept` that
// are not in `varying` keep their values. Returns false if every attempt fails.
static bool draw_valid_point(PointSampler sampler, Expr e, TestPoint kept, ExprList varying) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS && budget_consume(1); attempt++) {
        sampler.visited = exprs_subtract(kept.symbols, varying);
        *sampler.point = (TestPoint){.symbols = exprs_subtract(kept.symbols, varying)};
        for (int k = 0; k < kept.symbols.count; k++)
            if (!exprs_has(varying, kept.symbols.items[k]))
                exprs_add(&sampler.point->values, kept.values.items[k]);
        int kept_count = sampler.point->symbols.count;
        draw_symbols(&sampler, e);
        if (satisfies_assumptions(&sampler))
            return true;
        if (sampler.point->symbols.count == kept_count)
            break; // nothing was drawn
    }
    return false;
}

bool draw_test_point(Expr e, const Assumptions *assumptions, unsigned seed, TestPoint *point) {
    PointSampler sampler = {assumptions, point, seed, seed % 4 == 3, 3 + seed % 3, {0}, 1};
    return draw_valid_point(sampler, e, (TestPoint){0}, (ExprList){0});
}

bool complete_test_point(Expr e, const Assumptions *assumptions, unsigned seed, TestPoint kept,
                         size_t row_count, TestPoint *point) {
    PointSampler sampler = {assumptions, point, seed, seed % 4 == 3, row_count ? row_count : 3,
                            {0},         1};
    if (draw_valid_point(sampler, e, kept, (ExprList){0}))
        return true;
    // A symbol that bounds a kept value may need to be as large as it.
    for (int k = 0; k < kept.values.count; k++) {
        Expr value = kept.values.items[k];
        sampler.scale = fmax(sampler.scale, ex_is_kind(value, EX_COLUMN)
                                                ? fmax(value->column->max, -value->column->min)
                                                : fabs(ex_evaluate(value)));
    }
    return sampler.scale > 1 && draw_valid_point(sampler, e, kept, (ExprList){0});
}

size_t test_point_count_rows(const TestPoint *point) {
    for (int k = 0; k < point->values.count; k++)
        if (ex_is_kind(point->values.items[k], EX_COLUMN))
            return point->values.items[k]->column->count;
    return 0;
}

// A central difference in exact arithmetic checks a derivative independently of the differentiation
// rules.
static Expr rewrite_as_finite_difference(Expr e) {
    if (!ex_is_call(e, FN_DERIVATIVE))
        return ex_is_call(e, FN_HOLD) ? e->args[0] : e;
    Expr body = e->args[0], x = e->args[1], step = ex_powi(ex_int(10), -20);
    if ((body->flags & (CONTAINS_INTEGRAL | CONTAINS_REAL)) || ex_contains_tail_area(body))
        return ex_differentiate(body, x);
    return ex_div(
        ex_sub(ex_substitute(body, x, ex_add(x, step)), ex_substitute(body, x, ex_sub(x, step))),
        ex_mul(ex_int(2), step));
}

Expr substitute_test_point(const TestPoint *point, Expr e) {
    enum { MAX_UNROLLED_ROWS = 64 };
    e = substitute_values(point, ex_rewrite_nodes(e, rewrite_as_finite_difference));
    return sample_substitute_row(unroll_reductions(e, MAX_UNROLLED_ROWS), 0);
}

typedef struct {
    double (*evaluate)(Expr e);
    double tolerance;
} ValueComparator;

static Truth compare_values(Expr a, Expr b, ValueComparator comparator) {
    if (ex_is_call(a, FN_LIST) || ex_is_call(b, FN_LIST)) {
        Truth all =
            ex_is_call(a, FN_LIST) && ex_is_call(b, FN_LIST) && a->count == b->count ? YES : NO;
        for (int k = 0; all == YES && k < a->count; k++)
            all = compare_values(a->args[k], b->args[k], comparator);
        return all;
    }
    double x = comparator.evaluate(a), y = comparator.evaluate(b);
    if (isnan(x) || isnan(y))
        return UNKNOWN;
    if (x == y && (isnormal(x) || a == b))
        return YES;
    if (isnormal(x) && isnormal(y))
        return fabs(x - y) <= comparator.tolerance * fabs(x) ? YES : NO;
    double ratio = comparator.evaluate(ex_div(a, b));
    if (isnormal(ratio))
        return fabs(ratio - 1) <= comparator.tolerance ? YES : NO;
    // One value is zero, so compare with an absolute tolerance.
    bool inexact = (a->flags | b->flags) & (CONTAINS_REAL | CONTAINS_INTEGRAL);
    return x == y || fabs(x - y) <= (inexact ? comparator.tolerance : ZERO_TOLERANCE) ? YES : NO;
}

static Truth compare_at_seed(Expr a, Expr b, ExprList varying, const Assumptions *assumptions,
                             unsigned seed, ValueComparator comparator) {
    Expr both = ex_list(2, (Expr[]){a, b});
    TestPoint point, other;
    if (!draw_test_point(both, assumptions, seed, &point))
        return UNKNOWN;
    Expr first = substitute_test_point(&point, a), second = substitute_test_point(&point, b);
    if (!varying.count)
        return compare_values(first, second, comparator);
    PointSampler sampler = {assumptions, &other, seed + 1000003U, seed % 4 == 1, 3 + seed % 3,
                            {0},         1};
    if (!draw_valid_point(sampler, both, point, varying))
        return UNKNOWN;
    if (comparator.evaluate(ex_div(first, second)) < 0)
        return NO;
    return compare_values(ex_mul(first, substitute_test_point(&other, b)),
                          ex_mul(second, substitute_test_point(&other, a)), comparator);
}

Truth compare_at_points(Expr a, Expr b, ExprList varying, const Assumptions *assumptions,
                        double (*evaluate)(Expr e), double tolerance) {
    if (!ex_is_valid(a) || !ex_is_valid(b))
        return UNKNOWN;
    int match_count = 0;
    bool is_constant = ex_is_closed(a) && ex_is_closed(b) && !varying.count;
    for (unsigned seed = 0; seed < POINT_COUNT; seed++) {
        Truth truth = compare_at_seed(a, b, varying, assumptions, seed,
                                      (ValueComparator){evaluate, tolerance});
        if (truth == NO || is_constant)
            return truth;
        match_count += truth == YES;
    }
    return match_count >= MIN_POINTS ? YES : UNKNOWN;
}

Truth check_equal_at_points(Expr a, Expr b, const Assumptions *assumptions) {
    return check_proportional_at_points(a, b, (ExprList){0}, assumptions);
}

Truth check_proportional_at_points(Expr a, Expr b, ExprList varying,
                                   const Assumptions *assumptions) {
    bool is_inexact = a && b && ((a->flags | b->flags) & CONTAINS_REAL);
    return compare_at_points(a, b, varying, assumptions, ex_evaluate,
                             is_inexact ? INEXACT_TOLERANCE : EXACT_TOLERANCE);
}
