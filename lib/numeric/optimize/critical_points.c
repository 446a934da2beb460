// Collects the subexpressions whose zeros are critical points, and locates those zeros.
#include "numeric/optimize/critical_points.h"

#include "eval/program.h"
#include "expr/formula.h"
#include "expr/lists.h"
#include "numeric/optimize/roots.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/transform.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// A break starts a mode search of its own. With more rows, it is faster to make each jump the bound
// of a panel, like a kink, and to leave the modes to the certificate.
enum { MAX_ROWS_AS_BREAKS = 24 };
enum { SEED_ROWS = 40, NESTED_SEED_ROWS = 12 };

typedef enum { POINT_BREAK, POINT_KINK, POINT_STEPS, POINT_SEED } CriticalKind;

// `program` computes the point itself if `is_solved`. Otherwise the points are its zeros or, for
// POINT_STEPS, its integer values.
typedef struct {
    CriticalKind kind;
    bool is_solved;
    Program *program;
} CriticalSource;

struct CriticalPointFinder {
    Expr x;
    ExprList inputs;        // the outer variables, then x
    ExprList input_columns; // the columns in `inputs`, each bound to one row of an enclosing sum
    ExprList seen[POINT_SEED + 1];
    int count;
    CriticalSource *sources;
    bool is_periodic;
    bool has_unsolved; // some break or kink has no closed form
};

Expr subsample_columns(Expr e, size_t row_count) {
    ExprList columns = ex_find_columns(e), samples = {0};
    for (int k = 0; k < columns.count; k++) {
        const Column *column = columns.items[k]->column;
        if (column->count <= row_count) {
            exprs_add(&samples, columns.items[k]);
            continue;
        }
        // Take one row from each stride, at irrational offsets to avoid aliasing with periodic
        // data.
        double *values = NEW_DOUBLES(row_count), stride = (double)column->count / (double)row_count;
        for (size_t row = 0; row < row_count; row++)
            values[row] =
                column->values[(size_t)(((double)row + fmod((double)row * M_SQRT2, 1)) * stride)];
        exprs_add(&samples, ex_column(column_from_doubles(column->name, row_count, values)));
    }
    return columns.count ? ex_substitute_bound(e, columns.count, columns.items, samples.items) : e;
}

static bool solve_by_inversion(Expr e, Expr target, Expr x, ExprList *roots);

static bool solve_power(Expr e, Expr target, Expr x, ExprList *roots) {
    Expr base = e->args[0], exponent = e->args[1];
    if (!ex_contains(base, x))
        return ex_is_zero(target) ||
               solve_by_inversion(exponent, ex_div(ex_log(target), ex_log(base)), x, roots);
    if (ex_contains(exponent, x))
        return false;
    if (ex_is_zero(target))
        return solve_by_inversion(base, target, x, roots);
    Expr magnitude = ex_pow(ex_call1(FN_ABS, target), ex_powi(exponent, -1));
    return solve_by_inversion(base, magnitude, x, roots) &&
           solve_by_inversion(base, ex_neg(magnitude), x, roots);
}

static bool solve_call(Expr e, Expr target, Expr x, ExprList *roots) {
    Function f = e->function;
    if (f == FN_ABS)
        return solve_by_inversion(e->args[0], target, x, roots) &&
               solve_by_inversion(e->args[0], ex_neg(target), x, roots);
    return (f == FN_LOG || f == FN_LOGIT || f == FN_EXPIT) &&
           solve_by_inversion(e->args[0], function_apply_inverse(f, target), x, roots);
}

// Adds to `roots` candidate solutions of `e` = `target` in `x`, by inverting each operation.
// Spurious roots are harmless. Returns false if some operation cannot be inverted.
static bool solve_by_inversion(Expr e, Expr target, Expr x, ExprList *roots) {
    // Each abs or even power doubles the number of branches.
    if (!budget_consume(1))
        return false;
    if (!ex_is_valid(target))
        return true;
    if (e == x) {
        exprs_add_unique(roots, target);
        return true;
    }
    if (e->kind == EX_POW)
        return solve_power(e, target, x, roots);
    if (e->kind == EX_CALL)
        return solve_call(e, target, x, roots);
    Expr part = NULL;
    bool is_sum = e->kind == EX_ADD;
    Expr rest = (is_sum ? ex_split_terms : ex_split_factors)(e, exprs_create_single(x), &part);
    if (part != e)
        return solve_by_inversion(part, (is_sum ? ex_sub : ex_div)(target, rest), x, roots);
    bool solved = e->kind == EX_MUL && ex_is_zero(target);
    for (int k = 0; solved && k < e->count; k++)
        solved = solve_by_inversion(e->args[k], target, x, roots);
    return solved;
}

static void add_source(CriticalPointFinder *finder, CriticalKind kind, bool solved, Expr e) {
    Program *program = program_compile_rows(e, finder->inputs.count, finder->inputs.items);
    if (program)
        APPEND(finder->sources, finder->count, (CriticalSource){kind, solved, program});
}

static bool is_never_zero(Expr e) {
    if (ex_is_exp(e) || (ex_is_kind(e, EX_POW) && ex_is_int(e->args[1], 2)) || ex_is_numeric(e))
        return !ex_has_minus_sign(e);
    bool all = e->kind == EX_ADD || e->kind == EX_MUL;
    for (int k = 0; all && k < e->count; k++)
        all = is_never_zero(e->args[k]);
    return all;
}

// Returns whether `e` may be an observation minus a function of x, whose zero is a candidate mode.
static bool may_be_residual(const CriticalPointFinder *finder, Expr e) {
    if ((e->flags & CONTAINS_REDUCTION) || is_never_zero(e))
        return false;
    if (finder->inputs.count == 1)
        return true;
    Expr varying = NULL;
    return ex_split_terms(e, exprs_create_single(finder->x), &varying)->flags & CONTAINS_INDEXED;
}

static void register_zeros(CriticalPointFinder *finder, CriticalKind kind, Expr e) {
    if (!ex_is_valid(e) || !ex_contains(e, finder->x) || (e->flags & CONTAINS_INTEGRAL) ||
        exprs_has(finder->seen[kind], e))
        return;
    exprs_add(&finder->seen[kind], e);
    bool per_row = (e->flags & CONTAINS_INDEXED) && !ex_contains_any(e, finder->input_columns);
    if (kind == POINT_BREAK && per_row && get_max_row_count(e) > MAX_ROWS_AS_BREAKS)
        kind = POINT_KINK;
    if (kind == POINT_SEED && per_row)
        e = subsample_columns(e, finder->inputs.count > 1 ? NESTED_SEED_ROWS : SEED_ROWS);
    // A constant of the formula may locate a narrow peak; a panel boundary there ensures it is
    // found.
    bool is_constant = kind == POINT_SEED && !per_row && finder->inputs.count == 1;
    ExprList roots = {0};
    bool is_solved = kind != POINT_STEPS && solve_by_inversion(e, ex_int(0), finder->x, &roots);
    finder->has_unsolved |= !is_solved && kind != POINT_SEED;
    if (is_solved)
        for (int k = 0; k < roots.count; k++)
            add_source(finder, is_constant ? POINT_KINK : kind, true, roots.items[k]);
    else if (kind == POINT_SEED ? may_be_residual(finder, e) : !(e->flags & CONTAINS_COLUMN))
        add_source(finder, kind, false, e);
}

// Registers the zeros of `e`, the base of a power or the argument of a log, as breaks. In a sum
// over rows they are rare and left to adaptive subdivision, unless `e` is an absolute value.
static void register_singularity(CriticalPointFinder *finder, Expr e) {
    bool per_row = e->flags & CONTAINS_INDEXED;
    if ((!per_row || ex_is_call(e, FN_ABS)) && !(e->kind == EX_ADD && is_never_zero(e)))
        register_zeros(finder, POINT_BREAK, e);
}

static void register_call(CriticalPointFinder *finder, Expr e) {
    Function function = e->function;
    finder->is_periodic |=
        (ex_has_trait(e, TRAIT_PERIODIC) || function == FN_FLOOR) && ex_contains(e, finder->x);
    if (function == FN_LOG)
        register_singularity(finder, e->args[0]);
    else if (function == FN_ABS || function == FN_SIGN)
        register_zeros(finder, function == FN_ABS ? POINT_KINK : POINT_BREAK, e->args[0]);
    else if (function == FN_FLOOR)
        register_zeros(finder, POINT_STEPS, e->args[0]);
    else if (ex_is_comparison(e))
        register_zeros(finder, POINT_BREAK, ex_sub(e->args[0], e->args[1]));
    for (int k = 1; ex_has_trait(e, TRAIT_EXTREMUM) && k < e->count; k++)
        for (int j = 0; j < k; j++)
            register_zeros(finder, POINT_KINK, ex_sub(e->args[j], e->args[k]));
}

static bool register_subexpression(Expr e, void *context) {
    CriticalPointFinder *finder = context;
    if (e->kind == EX_CALL)
        register_call(finder, e);
    else if (e->kind == EX_ADD)
        register_zeros(finder, POINT_SEED, e);
    else if (e->kind == EX_POW && !ex_is_exp(e) &&
             (!ex_is_integer(e->args[1]) || ex_has_minus_sign(e->args[1])))
        register_singularity(finder, e->args[0]);
    return false;
}

// Returns whether `e` is a sum whose only symbol is `y`.
static bool is_sum_in_symbol(Expr e, void *y) {
    ExprList symbols = e->kind == EX_ADD ? ex_find_symbols(e) : (ExprList){0};
    return symbols.count == 1 && symbols.items[0] == y && !(e->flags & CONTAINS_INTEGRAL);
}

Expr list_with_sections(Expr e, Expr x) {
    ExprList integrals = ex_find_nodes(e, ex_is_binder), sections = exprs_create_single(e);
    for (int k = 0; k < integrals.count; k++) {
        Expr body = integrals.items[k]->args[0], y = integrals.items[k]->args[1];
        if (!ex_is_call(integrals.items[k], FN_INTEGRAL) || !ex_contains(body, x))
            continue;
        ExprList values = {0}, sums = ex_find_all(body, is_sum_in_symbol, (void *)y);
        exprs_add(&values, integrals.items[k]->args[2]);
        exprs_add(&values, integrals.items[k]->args[3]);
        for (int j = 0; j < sums.count; j++)
            solve_by_inversion(sums.items[j], ex_int(0), y, &values);
        ExprList factors = ex_get_split_factors(body);
        for (int i = 0; i < values.count; i++)
            for (int j = 0; !ex_is_infinite(values.items[i]) && j < factors.count; j++) {
                Expr section = ex_substitute(factors.items[j], y, values.items[i]);
                if (ex_is_valid(section))
                    exprs_add(&sections, section);
            }
    }
    return exprs_to_expr(sections);
}

CriticalPointFinder *finder_create(Expr e, Expr x, ExprList outer) {
    CriticalPointFinder *finder = NEW(CriticalPointFinder);
    *finder = (CriticalPointFinder){x, .inputs = exprs_copy_and_add(outer, x)};
    for (int k = 0; k < outer.count; k++)
        if (outer.items[k]->kind == EX_COLUMN)
            exprs_add(&finder->input_columns, outer.items[k]);
    ex_find_all(e, register_subexpression, finder);
    return finder;
}

void finder_remove_scanned_seeds(CriticalPointFinder *finder) {
    int kept_count = 0;
    for (int k = 0; k < finder->count; k++)
        if (finder->sources[k].is_solved || finder->sources[k].kind != POINT_SEED)
            finder->sources[kept_count++] = finder->sources[k];
    finder->count = kept_count;
}

bool finder_is_periodic(const CriticalPointFinder *finder) {
    return finder->is_periodic;
}

bool finder_is_exact(const CriticalPointFinder *finder) {
    return !finder->has_unsolved;
}

bool finder_uses_hints(const CriticalPointFinder *finder) {
    for (int k = 0; k < finder->count; k++)
        if (!finder->sources[k].is_solved && finder->sources[k].kind != POINT_SEED)
            return true;
    return false;
}

typedef struct {
    Program *program;
    double *inputs;
    int input_index;
    double target;
    size_t row;
    double sign; // ±1, so that an approach to zero is a minimum
} ZeroSearch;

static const double *evaluate_rows(ZeroSearch *search, double x, size_t *count) {
    search->inputs[search->input_index] = x;
    return program_run_rows(search->program, search->inputs, count);
}

static double evaluate_residual(double x, void *context) {
    ZeroSearch *search = context;
    size_t count = 0;
    return evaluate_rows(search, x, &count)[search->row] - search->target;
}

static Points build_scan_grid(double lo, double hi, Points hints, bool is_nested) {
    VariableTransform transform = transform_create(lo, hi);
    Points grid = {0};
    int half_count = is_nested ? 12 : 120;
    for (int k = -half_count; k <= half_count; k++)
        points_add(&grid, transform_to_x(&transform, sinh(4.0 * k / half_count)));
    return points_merge(grid, hints, lo, hi);
}

// Adds to `found` the roots of one row between `grid[0]` and `grid[1]`, where its values are
// `before` and `after`.
static void add_roots_between(Points *found, ZeroSearch search, const double *grid, double before,
                              double after, bool at_integers) {
    enum { MAX_STEPS = 200 };
    double min_value = fmin(before, after), max_value = fmax(before, after);
    double first = at_integers ? ceil(min_value) : 0, last = at_integers ? floor(max_value) : 0;
    bool crosses = min_value <= first && last <= max_value && min_value < max_value;
    for (int step = 0; crosses && last - first < MAX_STEPS && step <= last - first; step++) {
        search.target = first + step;
        points_add(found, find_root((RealFunction){evaluate_residual, &search}, grid[0], grid[1]));
    }
}

// Returns whether `value` is within rounding error of 0, so that its sign is unreliable. Special
// functions may be wrong by several ulps.
static bool is_noise(const ZeroSearch *search, double value) {
    double error = program_get_error(search->program);
    return fabs(value) < 16 * error || (value == 0 && isnan(error));
}

static double evaluate_signed_residual(double x, void *context) {
    const ZeroSearch *search = context;
    return search->sign * evaluate_residual(x, context);
}

// Returns `grid` with the local minima of |residual| added: two close roots give no sign change
// between grid points.
static Points add_residual_minima(ZeroSearch search, Points grid, double lo, double hi) {
    Points minima = {0};
    double values[3] = {NAN, NAN, NAN};
    for (int k = 0; k < grid.count; k++) {
        memmove(values, values + 1, 2 * sizeof *values);
        values[2] = evaluate_residual(grid.items[k], &search);
        values[2] = values[2] != 0 && is_noise(&search, values[2]) ? NAN : values[2];
        search.sign = copysign(1, values[1]);
        double low = fabs(values[1]), left = search.sign * values[0],
               right = search.sign * values[2];
        if (low < left && low <= right && low < 8 * (fmax(left, right) - low))
            points_add(&minima,
                       find_minimum((RealFunction){evaluate_signed_residual, &search},
                                    (MinimumSearch){grid.items[k - 2], grid.items[k], NAN, 0}));
    }
    return minima.count ? points_merge(grid, minima, lo, hi) : grid;
}

static void add_roots(Points *found, ZeroSearch search, Points grid, bool at_integers) {
    double before[SEED_ROWS] = {0}, after[SEED_ROWS], bracket[] = {NAN, NAN};
    for (int k = 0; k < grid.count; k++) {
        size_t count = 0;
        const double *rows = evaluate_rows(&search, grid.items[k], &count);
        if (count == 1 && !at_integers && is_noise(&search, *rows))
            continue;
        count = count < SEED_ROWS ? count : SEED_ROWS;
        memcpy(after, rows, count * sizeof *rows);
        bracket[1] = grid.items[k];
        for (search.row = 0; !isnan(bracket[0]) && search.row < count; search.row++)
            add_roots_between(found, search, bracket, before[search.row], after[search.row],
                              at_integers);
        memcpy(before, after, count * sizeof *after);
        bracket[0] = bracket[1];
    }
}

// Returns `grid` with the breaks and kinks of subexpressions, which are found first, and the
// residual minima added. Near such a point the enclosing expression may have two close roots.
static Points refine_break_grid(ZeroSearch search, Points grid, const Points *found, double lo,
                                double hi) {
    Points inner = points_merge(found[POINT_BREAK], found[POINT_KINK], lo, hi);
    return add_residual_minima(search, points_merge(grid, inner, lo, hi), lo, hi);
}

static CriticalPoints find_points(const CriticalPointFinder *finder, double *inputs, double lo,
                                  double hi, Points hints, bool has_seeds) {
    Points found[POINT_SEED + 1] = {{0}}, grid = {0};
    int input_index = finder->inputs.count - 1;
    for (int index = 0; index < finder->count; index++) {
        const CriticalSource *source = &finder->sources[index];
        if (source->kind == POINT_SEED && !has_seeds)
            continue;
        Points *points = &found[source->kind == POINT_STEPS ? POINT_KINK : source->kind];
        ZeroSearch search = {source->program, inputs, .input_index = input_index};
        if (!source->is_solved) {
            grid = grid.count ? grid : build_scan_grid(lo, hi, hints, input_index > 0);
            bool is_break = source->kind == POINT_BREAK;
            add_roots(points, search,
                      is_break ? refine_break_grid(search, grid, found, lo, hi) : grid,
                      source->kind == POINT_STEPS);
        } else {
            size_t count = 0;
            const double *values = program_run_rows(source->program, inputs, &count);
            enum { ROWS_BETWEEN_POLLS = 1 << 18 };
            for (size_t row = 0; row < count && ((row + 1) % ROWS_BETWEEN_POLLS ||
                                                 budget_poll_interrupt("Searching", -1));
                 row++)
                if (lo < values[row] && values[row] < hi)
                    points_add(points, values[row]);
        }
    }
    const double margin = 1e-15; // relative; a point this near a bound is the bound, up to rounding
    double from = isfinite(lo) ? lo + margin * fabs(lo) : lo;
    double to = isfinite(hi) ? hi - margin * fabs(hi) : hi;
    return (CriticalPoints){points_restrict(found[POINT_BREAK], from, to),
                            points_restrict(found[POINT_KINK], from, to),
                            points_restrict(found[POINT_SEED], from, to)};
}

CriticalPoints finder_find_points(const CriticalPointFinder *finder, double *inputs, double lo,
                                  double hi, Points hints) {
    return find_points(finder, inputs, lo, hi, hints, true);
}

Points finder_find_breakpoints(const CriticalPointFinder *finder, double *inputs, double lo,
                               double hi, Points hints) {
    CriticalPoints critical = find_points(finder, inputs, lo, hi, hints, false);
    return points_merge(critical.breaks, critical.kinks, lo, hi);
}
