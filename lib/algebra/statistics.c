// Evaluation of reductions over observed data.
#include "algebra/sample.h"

#include "algebra/normal_form.h"
#include "algebra/sign.h"
#include "expr/evaluate.h"
#include "expr/rational.h"
#include "expr/special_functions.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_EXACT_ROWS = 200,
    MAX_HISTOGRAM_BINS = 4096,
    MAX_EXACT_COMPLEXITY = 70,
    MAX_DEGREE = 8,
    BLOCK_SIZE = 512,
    MAX_BLOCK_DEPTH = 50, // each level of evaluate_block keeps up to three blocks on the stack
};

// A sum and its accumulated rounding error.
typedef struct {
    double high, low;
} DoubleDouble;

static void add_compensated(DoubleDouble *sum, double high) {
    double total = sum->high + high, rounded_addend = total - sum->high;
    sum->low += (sum->high - (total - rounded_addend)) + (high - rounded_addend);
    sum->high = total;
}

static bool poll_progress(size_t row, size_t rows) {
    return row % (1 << 15) || budget_poll_interrupt("Summing the data", (double)row / (double)rows);
}

// Stores the factors of `body` in `columns`, repeated by exponent, and their count in `degree`.
// Returns false if `body` is not a product of columns.
static bool match_monomial(Expr body, const Column **columns, int *degree) {
    ExprList factors = ex_get_factors(body);
    *degree = 0;
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]);
        long power;
        if (base->kind != EX_COLUMN || base->column->exact ||
            !ex_to_long(ex_get_exponent(factors.items[k]), &power) || power < 0 ||
            power > MAX_DEGREE - *degree)
            return false;
        for (; power > 0; power--)
            columns[(*degree)++] = base->column;
    }
    return true;
}

// Returns the exact sum of an integer `column`, or NULL if it has non-integers or the sum may reach
// 2^53.
static Expr sum_integer_column(const Column *column) {
    if (column->decimals != 0 || fmax(-column->min, column->max) * (double)column->count >= 0x1p53)
        return NULL;
    double sum = 0;
    for (size_t row = 0; row < column->count; row++)
        sum += column->values[row];
    return ex_binary_fraction(sum);
}

// The exact sum of any doubles: bins[k] counts multiples of 2^(k + MIN_BIN_EXPONENT). A mantissa is
// added in two halves, so no bin overflows below 2^36 terms.
enum {
    MANTISSA_BITS = DBL_MANT_DIG - 1,
    HALF_BITS = 27,
    BIN_COUNT = 2048 + HALF_BITS,
    MIN_BIN_EXPONENT = -1075
};

static void add_to_bins(long *bins, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    size_t exponent = (bits >> MANTISSA_BITS) % 2048;
    long mantissa = (long)(bits % (1UL << MANTISSA_BITS)) + (1L << MANTISSA_BITS),
         sign = value < 0 ? -1 : 1;
    bins[exponent] += sign * (mantissa % (1L << HALF_BITS));
    bins[exponent + HALF_BITS] += sign * (mantissa >> HALF_BITS);
}

static Expr sum_bins(const long *bins) {
    mpq_t sum;
    mpz_t term;
    mpq_init(sum);
    mpz_init(term);
    for (int k = 0; k < BIN_COUNT; k++) {
        if (!bins[k])
            continue;
        mpz_set_si(term, bins[k]);
        mpz_mul_2exp(term, term, (mp_bitcnt_t)k);
        mpz_add(mpq_numref(sum), mpq_numref(sum), term);
    }
    mpz_clear(term);
    mpq_div_2exp(sum, sum, -MIN_BIN_EXPONENT);
    return ex_consume_rational(sum);
}

// Adds `product` times the `count` `factors` to `bins`, with the rounding error of each
// multiplication. Returns false on overflow or underflow.
static bool add_exact_product(long *bins, double product, const double *factors, int count) {
    if (!count) {
        add_to_bins(bins, product);
        return true;
    }
    double high = product * *factors, low = fma(product, *factors, -high);
    if (!isfinite(high) || fabs(high) < DBL_MIN / DBL_EPSILON / DBL_EPSILON)
        return *factors == 0;
    return add_exact_product(bins, high, factors + 1, count - 1) &&
           (low == 0 || add_exact_product(bins, low, factors + 1, count - 1));
}

// Returns the exact sum of the products of `columns`, with decimals scaled to integers. Returns
// NULL on overflow or underflow.
static Expr sum_monomial(const Column *const *columns, int degree, size_t rows) {
    Expr integer_sum = degree == 1 ? sum_integer_column(columns[0]) : NULL;
    if (integer_sum)
        return integer_sum;
    double scales[MAX_DEGREE], factors[MAX_DEGREE] = {0};
    long decimals = 0, *bins = heap_alloc_bytes(sizeof(long) * BIN_COUNT);
    for (int k = 0; k < degree; k++) {
        scales[k] = columns[k]->decimals > 0 ? pow(10, columns[k]->decimals) : 1;
        decimals += columns[k]->decimals > 0 ? columns[k]->decimals : 0;
    }
    for (size_t row = 0; row < rows && poll_progress(row, rows); row++) {
        for (int k = 0; k < degree; k++) {
            double value = columns[k]->values[row] * scales[k];
            factors[k] = scales[k] == 1 ? value : (double)(long)(value + copysign(0.5, value));
        }
        if (fpclassify(factors[0]) == FP_SUBNORMAL ||
            (factors[0] != 0 && !add_exact_product(bins, factors[0], factors + 1, degree - 1)))
            return NULL;
    }
    return ex_div(sum_bins(bins), ex_powi(ex_int(10), decimals));
}

// Evaluates `body` once for each distinct value of an integer column. Returns NULL if the column
// has non-integer, large or too many distinct values.
static Expr sum_by_frequency(Expr body, Expr leaf) {
    const Column *column = leaf->column;
    if (column->decimals != 0 || column->max - column->min >= MAX_HISTOGRAM_BINS)
        return NULL;
    size_t span = (size_t)(column->max - column->min) + 1;
    long *frequencies = heap_alloc_bytes(sizeof(long) * span);
    for (size_t row = 0; row < column->count; row++)
        frequencies[(size_t)(column->values[row] - column->min)]++;
    ExprList terms = {0};
    for (size_t k = 0; k < span; k++) {
        if (!frequencies[k])
            continue;
        if (terms.count == MAX_EXACT_ROWS || column->max > MAX_EXACT_ROWS)
            return NULL;
        Expr term = ex_substitute(body, leaf, ex_int((long)column->min + (long)k));
        exprs_add(&terms, ex_mul(ex_int(frequencies[k]), term));
    }
    return ex_add_list(terms);
}

static double apply_binary_operator(Expr e, double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    if (e->kind == EX_POW)
        return ex_is_exp(e) ? exp(b) : b == 2 ? a * a : b == -1 ? 1 / a : pow(a, b);
    if (e->kind != EX_CALL)
        return e->kind == EX_ADD ? a + b : a * b;
    if (ex_is_inequality(e))
        return e->function == FN_LESS ? a < b : a <= b;
    if (ex_is_comparison(e))
        return (a == b) == (e->function == FN_EQUAL);
    if (ex_is_call(e, FN_MIN) || ex_is_call(e, FN_AND))
        return fmin(a, b);
    if (ex_is_call(e, FN_MAX) || ex_is_call(e, FN_OR))
        return fmax(a, b);
    return e->count == 2 ? function_evaluate(e->function, (double[]){a, b}) : NAN;
}

// Returns true if rounding could move a row of `e`, a comparison, sign or floor, across its jump.
static bool has_inexact_jump(Expr e) {
    for (int k = 0; k < e->count && ex_has_trait(e, TRAIT_COMPARISON | TRAIT_STEP); k++) {
        Expr operand = e->args[k];
        bool is_stored = !operand->count && (operand->kind != EX_COLUMN || !operand->column->exact);
        if (!is_stored && !is_integer_valued(operand, NULL))
            return true;
    }
    return false;
}

// Returns true if `a` and `b` may differ only by the rounding error of the operations before them.
static bool is_near_tie(double a, double b) {
    static const double tolerance = 1e-9; // allows for the cancellation of six digits
    return fabs(a - b) <= tolerance * (b == 0 ? 1 : fabs(b));
}

static double compute_log_of_gammas(Function function, double a, double b) {
    if (function == FN_CHOOSE)
        return evaluate_choose_sign(a, b) < 0 ? NAN : evaluate_log_choose(a, b);
    if (function == FN_BETA)
        return evaluate_lbeta(a, b);
    a += function == FN_FACTORIAL;
    return a > 0 ? evaluate_lgamma(a) : NAN;
}

// Stores in `values` the double-precision value of `e` at `count` rows starting at `first`.
static void evaluate_block(Expr e, size_t first, size_t count, double *values) {
    if (!(e->flags & CONTAINS_INDEXED) || e->kind == EX_COLUMN) {
        double constant = e->kind == EX_COLUMN ? 0 : ex_evaluate(e);
        for (size_t k = 0; k < count; k++)
            values[k] = e->kind == EX_COLUMN ? e->column->values[first + k] : constant;
        return;
    }
    double next[BLOCK_SIZE];
    // A product of gamma functions overflows a double at arguments where its log does not.
    if (ex_is_call(e, FN_LOG) && ex_has_trait(e->args[0], TRAIT_GAMMA_PRODUCT)) {
        evaluate_block(e->args[0]->args[0], first, count, values);
        evaluate_block(ex_get_last_argument(e->args[0]), first, count, next);
        for (size_t k = 0; k < count; k++)
            values[k] = compute_log_of_gammas(e->args[0]->function, values[k], next[k]);
        return;
    }
    evaluate_block(e->args[0], first, count, values);
    bool checks_ties = has_inexact_jump(e);
    for (size_t k = 0; k < count && e->count == 1; k++)
        values[k] =
            checks_ties && is_near_tie(values[k], e->function == FN_FLOOR ? round(values[k]) : 0)
                ? ex_evaluate(sample_substitute_row(e, first + k))
                : function_evaluate(e->function, &values[k]);
    if (ex_is_call(e, FN_IF)) {
        double otherwise[BLOCK_SIZE];
        evaluate_block(e->args[1], first, count, next);
        evaluate_block(e->args[2], first, count, otherwise);
        for (size_t k = 0; k < count; k++)
            if (!isnan(values[k]))
                values[k] = values[k] != 0 ? next[k] : otherwise[k];
        return;
    }
    for (int arg = 1; arg < e->count; arg++) {
        evaluate_block(e->args[arg], first, count, next);
        for (size_t k = 0; k < count; k++)
            values[k] = checks_ties && is_near_tie(values[k], next[k])
                            ? ex_evaluate(sample_substitute_row(e, first + k))
                            : apply_binary_operator(e, values[k], next[k]);
    }
}

// Returns NULL if a row gives NaN, or if `e` is a sum whose value is not a normal double.
static Expr reduce_in_doubles(Expr e, size_t rows) {
    double values[BLOCK_SIZE], sign = e->function == FN_SAMPLE_MIN ? -1 : 1, best = -INFINITY;
    size_t best_row = 0;
    DoubleDouble sum = {0, 0};
    for (size_t first = 0; first < rows && poll_progress(first, rows); first += BLOCK_SIZE) {
        size_t count = rows - first < BLOCK_SIZE ? rows - first : BLOCK_SIZE;
        evaluate_block(e->args[0], first, count, values);
        for (size_t k = 0; k < count; k++) {
            add_compensated(&sum, values[k]);
            best_row = sign * values[k] > best ? first + k : best_row;
            best = sign * values[k] > best ? sign * values[k] : best;
        }
    }
    if (isnan(sum.high))
        return NULL;
    if (e->function != FN_SUM)
        return sample_substitute_row(e->args[0], best_row);
    return isnormal(sum.high + sum.low) ? ex_real(sum.high + sum.low) : NULL;
}

// Replaces a long exact `value`, such as a sum of many logs, by a floating-point approximation.
static Expr approximate_if_complex(Expr value) {
    int max_cost = (ex_is_kind(value, EX_NUMBER) ? 10 : 1) * MAX_EXACT_COMPLEXITY;
    if (!ex_is_valid(value) ||
        (!(value->flags & CONTAINS_COLUMN) && compute_complexity(value) <= max_cost))
        return value;
    Expr approximation = ex_approximate(value);
    return approximation ? approximation : ex_real(NAN);
}

static Expr evaluate_reduction(Expr e) {
    size_t rows = ex_is_reduction(e) ? sample_count_rows(e->args[0]) : 0;
    if (rows && e->function == FN_COUNT)
        return ex_int((long)rows);
    if (!rows || (e->flags & CONTAINS_SYMBOL))
        return e;
    Expr body = e->args[0], value = NULL;
    const Column *columns[MAX_DEGREE];
    int degree;
    if (e->function == FN_SUM && match_monomial(body, columns, &degree) &&
        (rows > MAX_EXACT_ROWS || (rows > MAX_EXACT_ROWS / 10 && degree <= 2)))
        value = sum_monomial(columns, degree, rows);
    if (value)
        return value;
    if (rows <= MAX_EXACT_ROWS)
        return approximate_if_complex(unroll_reductions(e, rows));
    ExprList indexed = sample_find_indexed(body);
    if (e->function == FN_SUM && indexed.count == 1)
        value = sum_by_frequency(body, indexed.items[0]);
    if (!value && body->depth < MAX_BLOCK_DEPTH)
        value = reduce_in_doubles(e, rows);
    return approximate_if_complex(value ? value : e);
}

Expr evaluate_reductions(Expr e) {
    return e && (e->flags & CONTAINS_COLUMN) ? ex_rewrite_nodes(e, evaluate_reduction) : e;
}
