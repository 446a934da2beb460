// Closed forms of functions at special arguments, and their symmetries.
#include "expr/evaluate.h"
#include "expr/flint.h"
#include "expr/formula.h"
#include "expr/node.h"
#include "expr/rational.h"
#include "runtime/budget.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FACTORIAL = 5000, MAX_HALF_INTEGER = 200, MAX_SHIFT = 30 };

// Returns true if 2x is an integer and |x| ≤ `bound`; stores 2x in `twice`.
static bool match_half_integer(Expr x, long bound, long *twice) {
    return ex_is_kind(x, EX_NUMBER) && ex_to_long(ex_mul(ex_int(2), x), twice) &&
           labs(*twice) <= 2 * bound;
}

static Expr fold_log(Expr x) {
    if (ex_is_exp(x))
        return ex_get_exponent(x);
    if (ex_is_zero(x))
        return ex_minus_inf();
    if (ex_get_number_sign(x) < 0 || x == ex_minus_inf())
        return ex_undefined("the log of a negative number is not real");
    if (x == ex_inf())
        return x;
    if (ex_is_kind(x, EX_NUMBER) && ex_is_one(ex_get_numerator(x)))
        return ex_is_one(x) ? ex_int(0) : ex_neg(ex_log(ex_get_denominator(x)));
    return ex_is_kind(x, EX_REAL) && x->real == 1 ? ex_real(0) : NULL;
}

static Expr fold_abs_sign_floor(Function function, Expr x) {
    if (function == FN_FLOOR) {
        if (ex_is_numeric(x))
            return ex_floor_number(x);
        double floored = ex_evaluate(node_intern_compound(EX_CALL, FN_FLOOR, 1, &x));
        return fabs(floored) < MAX_EXACT_INTEGER || ex_is_infinite(x) ? ex_shortest_decimal(floored)
                                                                      : NULL;
    }
    double sign = ex_evaluate_sign(x);
    if (!isnan(sign))
        return function == FN_SIGN ? ex_int((long)sign) : ex_mul(ex_int((long)sign), x);
    return ex_is_call(x, function) || (function == FN_ABS && ex_is_exp(x)) ? x : NULL;
}

// Returns sin(k·π/12) if it is ± the square root of a rational, otherwise NULL.
static Expr compute_exact_sine(long k) {
    static const long quarters[] = {0, -1, 1, 2, 3, -1, 4};
    k = (k % 24 + 24) % 24;
    long first_quadrant = k % 12 > 6 ? 12 - k % 12 : k % 12;
    if (quarters[first_quadrant] < 0)
        return NULL;
    return ex_mul(ex_int(k < 12 ? 1 : -1), ex_sqrt(ex_fraction(quarters[first_quadrant], 4)));
}

static const Function trig_inverses[FUNCTION_COUNT] = {
    [FN_SIN] = FN_ASIN, [FN_COS] = FN_ACOS, [FN_TAN] = FN_ATAN,
    [FN_ASIN] = FN_SIN, [FN_ACOS] = FN_COS, [FN_ATAN] = FN_TAN};

static Expr fold_trig(Function function, Expr x) {
    if (ex_is_infinite(x))
        return ex_undefined("it oscillates, and has no limit");
    if (ex_is_call(x, trig_inverses[function]))
        return x->args[0];
    if (function != FN_TAN && ex_is_call(x, function == FN_SIN ? FN_ACOS : FN_ASIN))
        return ex_sqrt(ex_one_minus(ex_powi(x->args[0], 2)));
    long k;
    if ((x->flags & CONTAINS_SYMBOL) || !ex_to_long(ex_div(ex_mul(ex_int(12), x), ex_pi()), &k))
        return NULL;
    Expr sine = compute_exact_sine(k), cosine = compute_exact_sine(k + 6);
    if (!sine || function == FN_SIN)
        return sine;
    return function == FN_COS ? cosine : ex_div(sine, cosine);
}

static Expr fold_inverse_trig(Function function, Expr x) {
    if (x == ex_inf() && function == FN_ATAN)
        return ex_mul(ex_fraction(1, 2), ex_pi());
    if (x->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED))
        return NULL;
    double value = ex_evaluate(x), twelfths = 12 / M_PI * function_evaluate(function, &value);
    if (isnan(twelfths))
        return isnan(value) ? NULL : ex_undefined("its argument must lie between -1 and 1");
    Expr angle = ex_mul(ex_fraction(lround(twelfths), 12), ex_pi());
    return fold_trig(trig_inverses[function], angle) == x ? angle : NULL;
}

static Expr fold_gamma(Expr x) {
    long twice;
    if (x == ex_inf())
        return x;
    if (ex_is_integer(x) && ex_get_number_sign(x) <= 0)
        return ex_undefined("gamma and factorial are undefined at a pole");
    if (!match_half_integer(x, ex_is_integer(x) ? MAX_FACTORIAL : MAX_HALF_INTEGER, &twice))
        return NULL;
    // A half-integer uses Γ(x + 1) = xΓ(x) if it is negative, otherwise the duplication formula.
    if (twice % 2 && twice < 0)
        return ex_div(fold_gamma(ex_add_int(x, 1)), x);
    if (twice % 2)
        return ex_formula("2^(1 - 2*x)*sqrt(pi)*gamma(2*x)/gamma(x + 1/2)", &x);
    mpq_t value;
    mpq_init(value);
    mpz_fac_ui(mpq_numref(value), (unsigned long)(twice / 2 - 1));
    return ex_consume_rational(value);
}

static Expr fold_lgamma(Expr x) {
    long twice;
    if (x == ex_inf() || (ex_is_integer(x) && ex_get_number_sign(x) <= 0))
        return ex_inf();
    return match_half_integer(x, 12, &twice) && twice > 0 ? ex_log(fold_gamma(x)) : NULL;
}

static Expr fold_beta(Expr a, Expr b) {
    if (ex_is_one(a) || ex_is_one(b))
        return ex_powi(ex_is_one(a) ? b : a, -1);
    if (!ex_is_kind(a, EX_NUMBER) || !ex_is_kind(b, EX_NUMBER))
        return NULL;
    Expr first = fold_gamma(a), second = fold_gamma(b), total = fold_gamma(ex_add(a, b));
    return first && second && total ? ex_div(ex_mul(first, second), total) : NULL;
}

static Expr fold_choose(Expr n, Expr k) {
    if (ex_is_zero(k) || (n == k && ex_get_number_sign(k) >= 0))
        return ex_int(1);
    if (ex_is_one(k))
        return n;
    if (ex_is_integer(k) && ex_get_number_sign(k) < 0)
        return ex_int(0);
    if (!ex_is_integer(k) || !ex_is_kind(n, EX_NUMBER))
        return NULL;
    bool is_natural = ex_is_integer(n) && ex_get_number_sign(n) >= 0;
    if (is_natural && number_compare(k, n) > 0)
        return ex_int(0);
    if (is_natural && number_compare(ex_sub(n, k), k) < 0)
        k = ex_sub(n, k);
    long count;
    if (!ex_to_long(k, &count) || count > MAX_FACTORIAL || ex_count_height_bits(n) > 64 ||
        !budget_consume(2 * count + count * count / 200))
        return NULL;
    mpq_t value, remaining, factor;
    mpq_inits(value, remaining, factor, NULL);
    mpq_set_ui(value, 1, 1);
    mpq_set(remaining, EX_GET_RATIONAL(n));
    for (long j = 1; j <= count; j++) {
        mpq_set_si(factor, j, 1);
        mpq_div(factor, remaining, factor);
        mpq_mul(value, value, factor);
        mpz_sub(mpq_numref(remaining), mpq_numref(remaining), mpq_denref(remaining));
    }
    mpq_clears(remaining, factor, NULL);
    return ex_consume_rational(value);
}

// ζ(2k) = |B₂ₖ|·(2π)^(2k) / (2·(2k)!)
static Expr fold_zeta(Expr s) {
    long n;
    if (ex_is_one(s))
        return ex_undefined("zeta has a pole at 1");
    if (!ex_to_long(s, &n) || n < 2 || n > MAX_SHIFT || n % 2)
        return s == ex_inf() ? ex_int(1) : NULL;
    if (!load_flint())
        return NULL;
    fmpq_t bernoulli = {{0, 1}};
    arith_bernoulli_number(bernoulli, (ulong)n);
    Expr number = ex_from_fmpq(bernoulli);
    fmpq_clear(bernoulli);
    return ex_formula("abs(y)*(2*pi)^x/(2*factorial(x))", (Expr[]){s, number});
}

// Starts from the value at 1 or 1/2 and applies ψ⁽ᵐ⁾(x + 1) = ψ⁽ᵐ⁾(x) + (−1)ᵐ·m!/x^(m+1).
static Expr fold_polygamma(Expr order, Expr x) {
    long m, twice;
    if (ex_is_integer(x) && ex_get_number_sign(x) <= 0)
        return ex_undefined("polygamma has a pole at that argument");
    if (x == ex_inf() && ex_is_numeric(order))
        return ex_is_zero(order) ? x : ex_int(0);
    if (!ex_to_long(order, &m) || m < 0 || m > MAX_SHIFT ||
        !match_half_integer(x, MAX_SHIFT, &twice) || twice < 0)
        return NULL;
    Expr step = ex_mul(ex_int(m % 2 ? -1 : 1), fold_gamma(ex_int(m + 1)));
    Expr value = ex_neg(m ? ex_mul(step, ex_call1(FN_ZETA, ex_int(m + 1))) : ex_eulergamma());
    if (twice % 2)
        value = m ? ex_mul(ex_int((2L << m) - 1), value)
                  : ex_sub(value, ex_mul(ex_int(2), ex_log(ex_int(2))));
    for (long k = 2 - twice % 2; k < twice; k += 2)
        value = ex_add(value, ex_div(step, ex_powi(ex_fraction(k, 2), m + 1)));
    return value;
}

// Evaluates a CDF outside its support or at its centre of symmetry. Returns NULL elsewhere.
static Expr fold_cdf(Function function, const Expr *args) {
    Expr x = args[0];
    bool symmetric = function_has_trait(function, TRAIT_SYMMETRIC_CDF);
    if (function == FN_PNORM && ex_is_call(x, FN_QNORM))
        return x->args[0];
    if (function == FN_PNORM && ex_is_kind(x, EX_MUL) && ex_is_call(ex_neg(x), FN_QNORM))
        return ex_one_minus(ex_neg(x)->args[0]);
    if (symmetric && ex_is_zero(x))
        return ex_fraction(1, 2);
    if (x == ex_minus_inf() || (!symmetric && ex_is_numeric(x) && ex_get_number_sign(x) <= 0))
        return ex_int(function == FN_PGAMMA_UPPER);
    if (x == ex_inf() ||
        (function == FN_PBETA && ex_is_numeric(x) && number_compare(x, ex_int(1)) >= 0))
        return ex_int(function != FN_PGAMMA_UPPER);
    return function == FN_PBETA && x == ex_fraction(1, 2) && args[1] == args[2] ? x : NULL;
}

static Expr fold_qnorm(Expr p) {
    if (!ex_is_numeric(p))
        return ex_is_call(p, FN_PNORM) ? p->args[0] : NULL;
    if (ex_get_number_sign(p) < 0 || number_compare(p, ex_int(1)) > 0)
        return ex_undefined("its argument must lie between 0 and 1");
    if (ex_is_zero(p) || number_compare(p, ex_int(1)) == 0)
        return ex_is_zero(p) ? ex_minus_inf() : ex_inf();
    return number_compare(p, ex_fraction(1, 2)) == 0 ? ex_int(0) : NULL;
}

// Evaluates a function of one argument at 0 or ±inf, if the value is infinite or a multiple of 1/2.
static Expr fold_zero_or_limit(Function function, Expr x) {
    if (!ex_is_zero(x) && !ex_is_infinite(x))
        return NULL;
    double value = function_evaluate(function, (double[3]){ex_evaluate(x)});
    return 2 * value == round(2 * value) ? ex_shortest_decimal(value) : NULL;
}

Expr fold_special_value(Function function, const Expr *args) {
    Expr x = args[0];
    if (ex_has_minus_sign(x) && function_has_trait(function, TRAIT_EVEN | TRAIT_ODD)) {
        Expr reflected = ex_call1(function, ex_neg(x));
        return function_has_trait(function, TRAIT_ODD) ? ex_neg(reflected) : reflected;
    }
    if (function_has_trait(function, TRAIT_TAIL_AREA))
        return fold_cdf(function, args);
    switch (function) {
    case FN_LOG:
        return fold_log(x);
    case FN_ABS:
    case FN_SIGN:
    case FN_FLOOR:
        return fold_abs_sign_floor(function, x);
    case FN_SIN:
    case FN_COS:
    case FN_TAN:
        return fold_trig(function, x);
    case FN_ASIN:
    case FN_ACOS:
    case FN_ATAN:
        return fold_inverse_trig(function, x);
    case FN_GAMMA:
        return fold_gamma(x);
    case FN_FACTORIAL:
        return ex_is_numeric(x) || x == ex_inf() ? fold_gamma(ex_add(x, ex_int(1))) : NULL;
    case FN_LGAMMA:
        return fold_lgamma(x);
    case FN_BETA:
        return fold_beta(x, args[1]);
    case FN_CHOOSE:
        return fold_choose(x, args[1]);
    case FN_POLYGAMMA:
        return fold_polygamma(x, args[1]);
    case FN_ZETA:
        return fold_zeta(x);
    case FN_LOGIT:
        if (ex_is_numeric(x))
            return ex_sub(ex_log(x), ex_log(ex_one_minus(x)));
        return ex_is_call(x, FN_EXPIT) ? x->args[0] : NULL;
    case FN_QNORM:
        return fold_qnorm(x);
    case FN_EXPIT:
        return ex_is_call(x, FN_LOGIT) ? x->args[0] : fold_zero_or_limit(function, x);
    default:
        return fold_zero_or_limit(function, x);
    }
}
