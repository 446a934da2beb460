// Powers and the functions of the table in ball arithmetic.
#include "expr/ball.h"

#include <math.h>

// MAX_ORDER is that of evaluate_polygamma. An integer exponent with more than MAX_EXPONENT_BITS
// would need too many squarings.
enum { MAX_ORDER = 100, MAX_EXPONENT_BITS = 1024 };

static bool has_uncertain_sign(const arb_t x) {
    return !arb_is_exact(x) && arb_contains_zero(x);
}

void ball_enclose_power(arb_t result, const arb_t base, const arb_t exponent, long precision) {
    if (arb_is_zero(exponent)) {
        arb_one(result);
    } else if (arb_is_zero(base) && !arb_contains_zero(exponent)) {
        arb_set_d(result, arb_is_positive(exponent) ? 0 : NAN);
    } else if (ball_is_infinite(base) || ball_is_infinite(exponent)) {
        double limit = pow(ball_to_double(base), ball_to_double(exponent));
        arb_set_d(result, limit == 0 || isinf(limit) ? limit : NAN);
    } else if (arb_is_negative(base) && !arb_contains_int(exponent)) {
        arb_indeterminate(result);
    } else {
        if (arb_is_int(exponent) && ball_is_below(exponent, MAX_EXPONENT_BITS)) {
            fmpz_t power = {0};
            arb_get_unique_fmpz(power, exponent);
            arb_pow_fmpz(result, base, power, precision);
            fmpz_clear(power);
        } else if (has_uncertain_sign(base) && arb_is_positive(exponent)) {
            // Wherever the power is real, it lies between 0 and its value at the upper bound.
            arb_t bound;
            arb_init(bound);
            arb_get_abs_ubound_arf(arb_midref(bound), base, precision);
            arb_pow(bound, bound, exponent, precision);
            arb_zero(result);
            arb_add_error(result, bound);
            arb_clear(bound);
        } else {
            arb_pow(result, base, exponent, precision);
        }
        if (!arb_is_finite(result))
            arb_zero_pm_inf(result);
    }
}

static void enclose_abs(arb_t result, const arb_t x, slong precision) {
    (void)precision;
    arb_abs(result, x);
}

static void enclose_sign(arb_t result, const arb_t x, slong precision) {
    (void)precision;
    arb_sgn(result, x);
}

static void enclose_factorial(arb_t result, const arb_t x, slong precision) {
    arb_add_si(result, x, 1, precision);
    arb_gamma(result, result, precision);
}

// Encloses log |Γ(x)|.
static void enclose_lgamma(arb_t result, const arb_t x, slong precision) {
    if (arb_is_positive(x)) {
        arb_lgamma(result, x, precision);
        return;
    }
    arb_gamma(result, x, precision);
    arb_abs(result, result);
    arb_log(result, result, precision);
}

// qnorm(p) = −√2·erfc⁻¹(2p)
static void enclose_qnorm(arb_t result, const arb_t p, slong precision) {
    arb_t root;
    arb_init(root);
    arb_sqrt_ui(root, 2, precision);
    arb_mul_2exp_si(result, p, 1);
    arb_hypgeom_erfcinv(result, result, precision);
    arb_mul(result, result, root, precision);
    arb_neg(result, result);
    arb_clear(root);
}

static void enclose_beta(arb_t result, const arb_t a, const arb_t b, long precision) {
    arb_t factor;
    arb_init(factor);
    arb_add(result, a, b, precision);
    arb_rgamma(result, result, precision);
    arb_gamma(factor, a, precision);
    arb_mul(result, result, factor, precision);
    arb_gamma(factor, b, precision);
    arb_mul(result, result, factor, precision);
    arb_clear(factor);
}

// Encloses Γ(n + 1)/(Γ(k + 1)Γ(n − k + 1)). For an integer k and a negative n, where the gamma
// functions may have poles, it is (−1)^k·choose(k − n − 1, k).
static void enclose_choose(arb_t result, const arb_t n, const arb_t k, long precision) {
    arb_t factor;
    arb_init(factor);
    if (arb_is_int(k) && arb_is_negative(k)) {
        arb_zero(result);
    } else if (arb_is_int(k) && arb_is_negative(n)) {
        arb_sub(factor, k, n, precision);
        arb_add_si(factor, factor, -1, precision);
        enclose_factorial(result, factor, precision);
        enclose_factorial(factor, k, precision);
        arb_div(result, result, factor, precision);
        arb_neg(factor, n);
        arb_rgamma(factor, factor, precision);
        arb_mul(result, result, factor, precision);
        arb_cos_pi(factor, k, precision);
        arb_mul(result, result, factor, precision);
    } else {
        enclose_factorial(result, n, precision);
        arb_sub(factor, n, k, precision);
        for (int index = 0; index < 2; index++) {
            arb_add_si(factor, index ? k : factor, 1, precision);
            arb_rgamma(factor, factor, precision);
            arb_mul(result, result, factor, precision);
        }
    }
    arb_clear(factor);
}

// Encloses Σ (x + k)^−s. Arb requires a positive x, so the first terms are added separately.
static void enclose_hurwitz_zeta(arb_t result, long s, const arb_t x, long precision) {
    enum { MAX_SHIFT = 10000 };
    arb_t shifted, term;
    arb_init(shifted), arb_init(term);
    arb_set(shifted, x);
    arb_zero(result);
    for (int k = 0; k < MAX_SHIFT && arb_is_negative(shifted); k++) {
        arb_pow_fmpz(term, shifted, &(fmpz){-s}, precision);
        arb_add(result, result, term, precision);
        arb_add_si(shifted, shifted, 1, precision);
    }
    arb_set_si(term, s);
    arb_hurwitz_zeta(term, term, shifted, precision);
    arb_add(result, result, term, precision);
    arb_clear(shifted), arb_clear(term);
}

// ψ⁽ᵐ⁾(x) = (−1)^(m + 1)·m!·ζ(m + 1, x) for m ≥ 1.
static void enclose_polygamma(arb_t result, const arb_t order, const arb_t x, long precision) {
    double m = ball_to_double(order);
    if (!arb_is_int(order) || m < 0 || m > MAX_ORDER) {
        arb_indeterminate(result);
    } else if (m == 0) {
        arb_digamma(result, x, precision);
    } else {
        enclose_hurwitz_zeta(result, (long)m + 1, x, precision);
        for (long k = 1; k <= (long)m; k++)
            arb_mul_si(result, result, k == 1 ? 1 : -k, precision);
    }
}

static void apply_function(arb_t result, Function function, arb_srcptr args, BallContext *context) {
    void (*const unary[FUNCTION_COUNT])(arb_t result, const arb_t x, slong precision) = {
        [FN_LOG] = arb_log,           [FN_ABS] = enclose_abs,
        [FN_SIGN] = enclose_sign,     [FN_FLOOR] = arb_floor,
        [FN_SIN] = arb_sin,           [FN_COS] = arb_cos,
        [FN_TAN] = arb_tan,           [FN_ASIN] = arb_asin,
        [FN_ACOS] = arb_acos,         [FN_ATAN] = arb_atan,
        [FN_SINH] = arb_sinh,         [FN_COSH] = arb_cosh,
        [FN_TANH] = arb_tanh,         [FN_GAMMA] = arb_gamma,
        [FN_LGAMMA] = enclose_lgamma, [FN_FACTORIAL] = enclose_factorial,
        [FN_ZETA] = arb_zeta,         [FN_ERF] = arb_hypgeom_erf,
        [FN_QNORM] = enclose_qnorm};
    if (unary[function])
        unary[function](result, args, context->precision);
    else if (function_has_trait(function, TRAIT_TAIL_AREA))
        ball_enclose_tail_area(result, function, args, context);
    else if (function == FN_QT || function == FN_QGAMMA || function == FN_QBETA)
        ball_enclose_quantile(result, function, args, context);
    else if (function == FN_BETA)
        enclose_beta(result, &args[0], &args[1], context->precision);
    else if (function == FN_CHOOSE)
        enclose_choose(result, &args[0], &args[1], context->precision);
    else if (function == FN_POLYGAMMA)
        enclose_polygamma(result, &args[0], &args[1], context->precision);
    else
        arb_indeterminate(result);
}

void ball_enclose_function(arb_t result, Function function, arb_srcptr args, BallContext *context) {
    apply_function(result, function, args, context);
    if (arb_is_finite(result))
        return;
    // Arb does not distinguish a limit, an undefined value and a lack of precision, so the value in
    // double precision classifies the result.
    double midpoints[3];
    bool has_infinity = false, is_certain = true;
    for (int k = 0; k < 3; k++) {
        midpoints[k] = ball_to_double(&args[k]);
        has_infinity |= ball_is_infinite(&args[k]);
        is_certain &= !has_uncertain_sign(&args[k]);
    }
    double value = function_evaluate(function, midpoints);
    bool is_pole =
        arb_is_int(args) && !function_has_trait(function, TRAIT_EXPONENTIAL) && midpoints[0] <= 1;
    bool is_limit = isinf(value) ? has_infinity || is_pole : has_infinity && value == round(value);
    if (is_certain && (is_limit || isnan(value)))
        arb_set_d(result, value);
    else if (function == FN_LOG && arb_is_negative(args))
        arb_indeterminate(result);
    else
        arb_zero_pm_inf(result);
}
