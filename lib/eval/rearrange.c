// Algebraic rewrites that avoid cancellation in double precision.
#include "eval/rearrange.h"

#include "algebra/normal_form.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_FACTORS = 40, MAX_EXPANDED_SIZE = 80 };
static const double MIN_VERTEX_SHIFT = 30; // a nearer vertex cancels under three digits
static const double MAX_REMAINDER = 0.1;   // of the constant term that a completed square absorbs

// Returns the magnitude of the numeric coefficient of `part` among the `terms`.
static double get_coefficient_size(ExprList terms, Expr part) {
    for (int k = 0; k < terms.count; k++)
        if (ex_strip_coefficient(terms.items[k]) == part)
            return fabs(ex_evaluate(ex_get_coefficient(terms.items[k])));
    return 0;
}

// Returns whether `completed` is better than `sum`, from which it is formed with the square
// `scale`·(x + `shift`)²: the vertex is far from 0, or the square absorbs a term or most of the
// constant term. A far vertex must not enlarge a term that varies, which would then cancel near 0.
static bool is_worth_completing(Expr sum, Expr completed, Expr scale, Expr shift) {
    ExprList before = ex_get_terms(sum), after = ex_get_terms(completed);
    Expr part = ex_strip_coefficient(scale);
    if (ex_is_numeric(shift) && fabs(ex_evaluate(shift)) >= MIN_VERTEX_SHIFT &&
        (ex_is_numeric(scale) ||
         get_coefficient_size(after, part) <= get_coefficient_size(before, part)))
        return true;
    double constants[2] = {0};
    for (int side = 0; side < 2; side++) {
        ExprList terms = side ? after : before;
        for (int k = 0; k < terms.count; k++)
            constants[side] += ex_is_numeric(terms.items[k]) ? ex_evaluate(terms.items[k]) : 0;
    }
    return after.count < before.count - 1 ||
           fabs(constants[1]) < MAX_REMAINDER * fabs(constants[0]);
}

static Expr complete_square(Expr sum, Expr x) {
    Expr square = ex_powi(x, 2);
    ExprList terms = ex_get_terms(sum);
    for (int k = 0; k < terms.count; k++) {
        Expr quadratic = terms.items[k];
        if (exprs_find_index(ex_get_factors(quadratic), square) < 0)
            continue;
        Expr scale = ex_div(quadratic, square);
        for (int j = 0; j < terms.count; j++) {
            Expr linear = terms.items[j];
            if (exprs_find_index(ex_get_factors(linear), x) < 0)
                continue;
            Expr shift = ex_div(linear, ex_mul(ex_int(2), ex_mul(scale, x)));
            // A symbolic scale may be 0, so it must cancel from the shift.
            if (!ex_is_numeric(shift) && (!ex_is_numeric(scale) || ex_contains(shift, x)))
                continue;
            Expr completed = ex_add_all(5, (Expr[]){sum, ex_neg(quadratic), ex_neg(linear),
                                                    ex_mul(scale, ex_powi(ex_add(x, shift), 2)),
                                                    ex_neg(ex_mul(scale, ex_powi(shift, 2)))});
            if (is_worth_completing(sum, completed, scale, shift)) {
                sum = completed;
                break;
            }
        }
    }
    return sum;
}

static Expr complete_squares(Expr e, void *context) {
    const ExprList *symbols = context;
    for (int k = 0; e->kind == EX_ADD && k < symbols->count; k++)
        e = complete_square(e, symbols->items[k]);
    return e;
}

// A factor of a kernel, as the product of base^exponent over `row_count` rows.
typedef struct {
    Expr base, exponent;
    size_t row_count; // 0 for a scalar power
} RowPower;

static RowPower match_power(Expr factor) {
    ExprList parts = ex_is_exp(factor) ? ex_get_factors(ex_get_exponent(factor)) : (ExprList){0};
    for (int k = 0; k < parts.count; k++) {
        Expr part = parts.items[k], log = ex_is_call(part, FN_SUM) ? part->args[0] : part;
        size_t row_count = log == part ? 0 : sample_count_rows(log);
        if (ex_is_call(log, FN_LOG) && (row_count > 0 || log == part))
            return (RowPower){log->args[0], ex_div(ex_get_exponent(factor), part), row_count};
    }
    return (RowPower){ex_get_base(factor), ex_get_exponent(factor), 0};
}

static Expr build_power(RowPower power) {
    // Keep the exponent inside the sum, so that emit_sum preserves the relative accuracy of small
    // logs.
    return power.row_count ? ex_exp(ex_call1(FN_SUM, ex_mul(power.exponent, ex_log(power.base))))
                           : ex_pow(power.base, power.exponent);
}

// Returns aᵖ·(a + b)^q as (a + b)^(p + q)·(1 + b/a)⁻ᵖ, if p depends on `symbols` and p + q does
// not; else NULL.
static Expr rewrite_as_ratio(RowPower term, RowPower sum, ExprList symbols) {
    if (term.row_count || !ex_is_kind(sum.base, EX_ADD) ||
        !ex_contains_any(term.exponent, symbols) ||
        exprs_find_index(ex_get_terms(sum.base), term.base) < 0)
        return NULL;
    Expr row_exponent = ex_div(term.exponent, ex_int(sum.row_count ? (long)sum.row_count : 1));
    RowPower rest = {sum.base, ex_expand(ex_add(row_exponent, sum.exponent)), sum.row_count};
    if (!ex_is_valid(rest.exponent) || ex_contains_any(rest.exponent, symbols))
        return NULL;
    Expr ratio = ex_add(ex_int(1), ex_div(ex_sub(sum.base, term.base), term.base));
    return ex_mul(build_power(rest),
                  build_power((RowPower){ratio, ex_neg(row_exponent), sum.row_count}));
}

// Returns ((a + b)/a)ᵖ or (1 + b/a)ᵖ in the second form, with p inside any sum over rows, if p
// depends on the symbol a; else `factor`. A large p would amplify the rounding of a product.
static Expr divide_power_base(Expr factor, Expr a) {
    RowPower power = match_power(factor);
    if (!ex_contains(power.exponent, a))
        return factor;
    Expr sum = ex_mul(power.base, a), excess = ex_mul(ex_add_int(power.base, -1), a);
    if (ex_is_kind(sum, EX_ADD))
        excess = ex_sub(sum, a);
    if (!ex_is_valid(excess) || ex_contains(excess, a))
        return factor;
    power.base = ex_add_int(ex_div(excess, a), 1);
    Expr divided = build_power(power);
    return ex_is_valid(divided) ? divided : factor;
}

static Expr divide_power_bases(Expr kernel, ExprList symbols) {
    ExprList factors = ex_get_split_factors(kernel), divided = {0};
    bool is_changed = false;
    for (int k = 0; k < factors.count && factors.count <= MAX_FACTORS; k++) {
        Expr factor = factors.items[k];
        for (int j = 0; j < symbols.count && factor == factors.items[k]; j++)
            factor = divide_power_base(factor, symbols.items[j]);
        exprs_add(&divided, factor);
        is_changed |= factor != factors.items[k];
    }
    return is_changed ? ex_mul_list(divided) : kernel;
}

static Expr rewrite_power_ratios(Expr kernel, ExprList symbols) {
    ExprList factors = ex_get_split_factors(kernel);
    for (int i = 0; i < factors.count && factors.count <= MAX_FACTORS; i++)
        for (int j = 0; j < factors.count; j++) {
            Expr ratio = rewrite_as_ratio(match_power(factors.items[i]),
                                          match_power(factors.items[j]), symbols);
            if (!ex_is_valid(ratio))
                continue;
            factors.items[i] = ratio;
            factors.items[j] = ex_int(1);
            return ex_mul_list(factors);
        }
    return divide_power_bases(kernel, symbols);
}

// Returns the sum `e` with the first of `symbols` that divides every term factored out, if any
// does.
static Expr factor_out_symbol(Expr e, ExprList symbols) {
    for (int k = 0; ex_is_kind(e, EX_ADD) && k < symbols.count; k++) {
        ExprList quotients = {0};
        for (int j = 0; j < e->count; j++)
            exprs_add(&quotients, ex_div(e->args[j], symbols.items[k]));
        Expr quotient = ex_add_list(quotients);
        if (!ex_contains(quotient, symbols.items[k]))
            return ex_mul(symbols.items[k], quotient);
    }
    return e;
}

// Collects the argument of a gamma function, so that equal ones cancel and kμ + k(1 − μ) is k.
static Expr collect_gamma_argument(Expr e, void *context) {
    const ExprList *symbols = context;
    if (!(ex_is_call(e, FN_GAMMA) || ex_is_call(e, FN_LGAMMA)) ||
        exprs_select_used(*symbols, e).count < 2)
        return e;
    Expr varying,
        fixed = ex_split_terms(distribute_in_symbols(e->args[0], *symbols), *symbols, &varying);
    return ex_call1(e->function, ex_add(fixed, factor_out_symbol(varying, *symbols)));
}

Expr stabilize_kernel(Expr kernel, ExprList symbols) {
    if (!ex_is_valid(kernel))
        return kernel;
    kernel = ex_rewrite(kernel, collect_gamma_argument, &symbols);
    return rewrite_power_ratios(ex_rewrite(kernel, complete_squares, &symbols), symbols);
}

static Expr expand_exponent(Expr e) {
    return ex_is_exp(e) ? ex_exp(ex_expand(ex_get_exponent(e))) : e;
}

// Returns whether `e` is a sum of two terms that are each 1 or an exponential, and stores their
// logs.
static bool match_exponential_sum(Expr e, Expr *logs) {
    bool is_match = ex_is_kind(e, EX_ADD) && e->count == 2;
    for (int k = 0; is_match && k < 2; k++) {
        is_match = ex_is_one(e->args[k]) || ex_is_exp(e->args[k]);
        logs[k] = ex_is_one(e->args[k]) ? ex_int(0) : ex_get_exponent(e->args[k]);
    }
    return is_match;
}

Expr symmetrize_logistic_factor(Expr kernel) {
    ExprList factors = ex_get_factors(kernel);
    for (int k = 0; k < factors.count; k++)
        if (factors.items[k]->size <= MAX_EXPANDED_SIZE)
            factors.items[k] = expand_exponent(factors.items[k]);
    Expr expanded = ex_mul_list(factors);
    factors = ex_get_split_factors(expanded);
    for (int k = 0; k < factors.count; k++) {
        RowPower half = match_power(factors.items[k]);
        Expr logs[2];
        if (!match_exponential_sum(half.base, logs) || !ex_is_numeric(half.exponent))
            continue;
        // eᵖ + e^q is e^((p + q)/2) times the geometric mean of 1 + e^(q − p) and 1 + e^(p − q).
        half.exponent = ex_div(half.exponent, ex_int(2));
        Expr total = ex_expand(ex_add(logs[0], logs[1]));
        if (half.row_count)
            total =
                evaluate_reductions(build_sample_sum(total, ex_int((long)half.row_count), NULL));
        Expr rest = ex_mul(ex_div(expanded, factors.items[k]),
                           expand_exponent(ex_exp(ex_mul(half.exponent, total))));
        if (!ex_is_valid(rest) || ex_get_split_factors(rest).count >= factors.count - 1)
            continue;
        Expr z = ex_is_zero(logs[0]) ? logs[1] : ex_simplify(ex_sub(logs[1], logs[0]), NULL);
        for (int side = 0; side < 2; side++) {
            half.base = ex_add_int(ex_exp(side ? ex_neg(z) : z), 1);
            rest = ex_mul(rest, build_power(half));
        }
        return rest;
    }
    return kernel;
}

// Returns x if `term` is a number times ψ′(x), and stores that number; otherwise returns NULL.
static Expr match_trigamma(Expr term, Expr *coefficient) {
    ExprList factors = ex_get_factors(term);
    Expr last = factors.items[factors.count - 1];
    if (!ex_is_call(last, FN_POLYGAMMA) || !ex_is_one(last->args[0]) ||
        !(last->flags & CONTAINS_SYMBOL))
        return NULL;
    *coefficient = ex_div(term, last);
    return ex_is_numeric(*coefficient) ? last->args[1] : NULL;
}

bool is_trigamma_difference(Expr e) {
    bool has_sign[2] = {false, false};
    Expr coefficient = NULL;
    for (int k = 0; e->kind == EX_ADD && !(e->flags & CONTAINS_INDEXED) && k < e->count; k++)
        if (match_trigamma(e->args[k], &coefficient))
            has_sign[ex_has_minus_sign(coefficient)] = true;
    return has_sign[0] && has_sign[1] && ex_find_symbols(e).count == 1;
}

static Expr expand_trigamma_difference(Expr e) {
    // ψ′(x) = 1/x + 1/(2x²) + Σ B₂ₖ/x^(2k + 1). From MIN_ARGUMENT on, these Bernoulli numbers B₄,
    // B₆, ... leave a relative error below 1e-15 in the terms after x⁻³.
    enum { MIN_ARGUMENT = 16 };
    static const long bernoulli[][2] = {{-1, 30},     {1, 42}, {-1, 30},     {5, 66},
                                        {-691, 2730}, {7, 6},  {-3617, 510}, {43867, 798}};
    if (!is_trigamma_difference(e))
        return e;
    Expr leading = ex_int(0), remainder = ex_int(0), is_large = ex_bool(true), coefficient = NULL;
    for (int k = 0; k < e->count; k++) {
        Expr x = match_trigamma(e->args[k], &coefficient), series = ex_int(0);
        if (!x) {
            leading = ex_add(leading, e->args[k]);
            continue;
        }
        for (int j = LENGTH(bernoulli) - 1; j >= 0; j--)
            series = ex_add(ex_fraction(bernoulli[j][0], bernoulli[j][1]),
                            ex_div(series, ex_powi(x, 2)));
        remainder = ex_add(remainder, ex_div(ex_mul(coefficient, series), ex_powi(x, 5)));
        for (int power = 1, divisor = 1; power <= 3; divisor *= ++power)
            leading =
                ex_add(leading, ex_div(coefficient, ex_mul(ex_int(divisor), ex_powi(x, power))));
        is_large = ex_and(is_large, ex_less(ex_int(MIN_ARGUMENT), x));
    }
    Expr series = ex_add(compute_normal_form(leading, NULL), remainder);
    return ex_is_valid(series) ? ex_if(is_large, series, e) : e;
}

Expr expand_trigamma_differences(Expr e) {
    return ex_contains_call(e, FN_POLYGAMMA) ? ex_rewrite_nodes(e, expand_trigamma_difference) : e;
}
