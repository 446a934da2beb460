// Exact and inexact numbers, and arithmetic on them.
#include "expr/node.h"
#include "expr/rational.h"
#include "expr/special_functions.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_BITS = 1 << 21,
    MAX_POWER_BITS = 1 << 17,
    MAX_DECIMAL_EXPONENT = 30000,
    MAX_CACHED_INTEGER = 16,
    TRIAL_DIVISION_LIMIT = 1000,
};

_Static_assert(sizeof(mp_limb_t) >= sizeof(long), "a small integer fits in one limb");

static bool is_small_integer(long value) {
    return value >= -MAX_SMALL_INTEGER && value <= MAX_SMALL_INTEGER;
}

static bool is_small_mpz(const mpz_t value) {
    return mpz_size(value) <= 1 && mpz_getlimbn(value, 0) <= MAX_SMALL_INTEGER;
}

static bool is_small_number(Expr e) {
    return e->kind == EX_NUMBER && e->rational[0] != LARGE_MARKER;
}

static Expr intern_small_number(long numerator, long denominator) {
    return node_intern_leaf((struct Node){.kind = EX_NUMBER, .rational = {numerator, denominator}});
}

mpq_srcptr ex_view_rational(Expr number, RationalView *view) {
    if (!is_small_number(number))
        return (const void *)number->args;
    long numerator = number->rational[0];
    view->limbs[0] = (mp_limb_t)labs(numerator);
    view->limbs[1] = (mp_limb_t)number->rational[1];
    mpz_roinit_n(mpq_numref(view->value), &view->limbs[0], numerator < 0 ? -1 : 1);
    mpz_roinit_n(mpq_denref(view->value), &view->limbs[1], 1);
    return view->value;
}

bool ex_match_small_fraction(Expr number, long *numerator, long *denominator) {
    *numerator = number->rational[0];
    *denominator = number->rational[1];
    return is_small_number(number);
}

static size_t count_height_bits(const mpq_t value) {
    size_t numerator_bits = mpz_sizeinbase(mpq_numref(value), 2),
           denominator_bits = mpz_sizeinbase(mpq_denref(value), 2);
    return numerator_bits > denominator_bits ? numerator_bits : denominator_bits;
}

size_t ex_count_height_bits(Expr number) {
    return count_height_bits(EX_GET_RATIONAL(number));
}

size_t ex_count_total_bits(Expr number) {
    mpq_srcptr value = EX_GET_RATIONAL(number);
    return mpz_sizeinbase(mpq_numref(value), 2) + mpz_sizeinbase(mpq_denref(value), 2);
}

long compute_gcd(long a, long b) {
    if (!a || !b)
        return labs(a + b);
    return (long)mpn_gcd_1(&(mp_limb_t){(mp_limb_t)labs(a)}, 1, (mp_limb_t)labs(b));
}

Expr ex_rational(const mpq_t value) {
    if (is_small_mpz(mpq_numref(value)) && is_small_mpz(mpq_denref(value)))
        return intern_small_number(mpz_get_si(mpq_numref(value)), mpz_get_si(mpq_denref(value)));
    long bits = (long)count_height_bits(value);
    if (bits > MAX_BITS)
        set_limit_error("This number exceeds the limit of about 600,000 digits.");
    if (bits > MAX_BITS || (bits > 64 && !budget_consume(bits / 32 + bits * bits / 4000000)))
        return ex_undefined("the number is too large");
    return node_intern_large_number(value);
}

Expr ex_consume_rational(mpq_t value) {
    Expr number = ex_rational(value);
    mpq_clear(value);
    return number;
}

Expr ex_fraction(long numerator, long denominator) {
    if (!denominator)
        return ex_undefined("division by zero");
    if (is_small_integer(numerator) && is_small_integer(denominator)) {
        if (denominator == 1)
            return ex_int(numerator);
        long divisor = compute_gcd(numerator, denominator) * (denominator < 0 ? -1 : 1);
        return intern_small_number(numerator / divisor, denominator / divisor);
    }
    mpq_t value;
    mpz_init_set_si(mpq_numref(value), numerator);
    mpz_init_set_si(mpq_denref(value), denominator);
    mpq_canonicalize(value);
    return ex_consume_rational(value);
}

Expr ex_int(long value) {
    static Expr cache[2 * MAX_CACHED_INTEGER + 1];
    if (value < -MAX_CACHED_INTEGER || value > MAX_CACHED_INTEGER)
        return is_small_integer(value) ? intern_small_number(value, 1) : ex_fraction(value, 1);
    if (!cache[value + MAX_CACHED_INTEGER]) {
        heap_add_root(cache, sizeof cache);
        cache[value + MAX_CACHED_INTEGER] = intern_small_number(value, 1);
    }
    return cache[value + MAX_CACHED_INTEGER];
}

Expr ex_integer(const mpz_t value) {
    mpq_t fraction;
    *mpq_numref(fraction) = *value;
    mpz_roinit_n(mpq_denref(fraction), &(mp_limb_t){1}, 1);
    return ex_rational(fraction);
}

Expr ex_decimal(const char *literal) {
    StringBuffer digits = {0};
    bool negative = *literal == '-', after_point = false;
    long exponent = 0;
    for (literal += negative || *literal == '+'; *literal; literal++) {
        if (isdigit((unsigned char)*literal))
            buffer_append_char(&digits, *literal);
        else if (*literal != '.' || after_point)
            break;
        exponent -= after_point;
        after_point |= *literal == '.';
    }
    long explicit_exponent = *literal == 'e' || *literal == 'E' ? strtol(literal + 1, NULL, 10) : 0;
    if (!digits.length)
        return ex_undefined("it is not a number");
    if (explicit_exponent > MAX_DECIMAL_EXPONENT || explicit_exponent < -MAX_DECIMAL_EXPONENT ||
        digits.length > MAX_DECIMAL_EXPONENT) {
        set_limit_error("This number exceeds the limit of %d digits.", MAX_DECIMAL_EXPONENT);
        return ex_undefined("the number is too large");
    }
    exponent += explicit_exponent;
    mpq_t value;
    mpq_init(value);
    mpz_ptr numerator = mpq_numref(value), denominator = mpq_denref(value);
    mpz_set_str(numerator, digits.bytes, 10);
    if (negative)
        mpz_neg(numerator, numerator);
    mpz_ui_pow_ui(denominator, 10, (unsigned long)labs(exponent));
    if (exponent > 0) {
        mpz_mul(numerator, numerator, denominator);
        mpz_set_ui(denominator, 1);
    }
    mpq_canonicalize(value);
    return ex_consume_rational(value);
}

Expr ex_real(double value) {
    if (isnan(value))
        return ex_undefined("it has no real value");
    if (isinf(value))
        return value > 0 ? ex_inf() : ex_minus_inf();
    return node_intern_leaf(
        (struct Node){.kind = EX_REAL, .flags = CONTAINS_REAL, .real = value + 0.0});
}

Expr ex_shortest_decimal(double value) {
    if (!isfinite(value))
        return ex_real(value);
    if (value == floor(value) && fabs(value) < MAX_EXACT_INTEGER)
        return ex_int((long)value);
    char literal[40];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(literal, sizeof literal, "%.*g", digits, value);
        if (strtod(literal, NULL) == value)
            break;
    }
    return ex_decimal(literal);
}

Expr ex_binary_fraction(double value) {
    int exponent;
    double mantissa = ldexp(frexp(value, &exponent), DBL_MANT_DIG);
    return ex_mul(ex_int((long)mantissa), ex_powi(ex_int(2), exponent - DBL_MANT_DIG));
}

double ex_to_double(Expr number) {
    if (number->kind == EX_REAL)
        return number->real;
    double numerator = (double)number->rational[0], denominator = (double)number->rational[1];
    if (is_small_number(number) && fabs(numerator) < 0x1p53 && denominator < 0x1p53)
        return numerator / denominator;
    MPFR_DECL_INIT(rounded, DBL_MANT_DIG);
    mpfr_set_q(rounded, EX_GET_RATIONAL(number), MPFR_RNDN);
    return mpfr_get_d(rounded, MPFR_RNDN);
}

int ex_get_number_sign(Expr number) {
    if (number->kind == EX_REAL)
        return (number->real > 0) - (number->real < 0);
    if (is_small_number(number))
        return (number->rational[0] > 0) - (number->rational[0] < 0);
    return number->kind == EX_NUMBER ? mpq_sgn(EX_GET_RATIONAL(number)) : 0;
}

Expr ex_get_numerator(Expr number) {
    if (!ex_is_kind(number, EX_NUMBER) || ex_is_integer(number))
        return number;
    return ex_integer(mpq_numref(EX_GET_RATIONAL(number)));
}

Expr ex_get_denominator(Expr number) {
    if (!ex_is_kind(number, EX_NUMBER) || ex_is_integer(number))
        return ex_int(1);
    return ex_integer(mpq_denref(EX_GET_RATIONAL(number)));
}

Expr ex_floor_number(Expr number) {
    // Arithmetic on numbers gives an undefined node once the budget is exhausted.
    if (!ex_is_numeric(number))
        return ex_aborted();
    if (number->kind == EX_REAL)
        return ex_shortest_decimal(floor(number->real));
    if (ex_is_integer(number))
        return number;
    mpq_srcptr value = EX_GET_RATIONAL(number);
    mpq_t floored;
    mpq_init(floored);
    mpz_fdiv_q(mpq_numref(floored), mpq_numref(value), mpq_denref(value));
    return ex_consume_rational(floored);
}

bool ex_is_even(Expr e) {
    return ex_is_integer(e) && mpz_getlimbn(mpq_numref(EX_GET_RATIONAL(e)), 0) % 2 == 0;
}

bool ex_to_long(Expr e, long *value) {
    if (!ex_is_integer(e) || !is_small_number(e))
        return false;
    *value = e->rational[0];
    return true;
}

static Expr convert_to_rational(Expr number) {
    return number->kind == EX_REAL ? ex_binary_fraction(number->real) : number;
}

// Returns true if one number is an EX_REAL, and the other does not underflow or overflow as one.
static bool can_use_doubles(Expr a, Expr b) {
    Expr other = ex_is_kind(a, EX_REAL) ? b : a;
    return (ex_is_kind(a, EX_REAL) || ex_is_kind(b, EX_REAL)) && ex_is_valid(other) &&
           (other->kind == EX_REAL || ex_is_zero(other) || isnormal(ex_to_double(other)));
}

// Returns whether `a` and `b` are fractions so short that the sum of two products of their
// numerators and denominators fits in a long. Most are, and GMP would allocate memory for each
// operation.
static bool can_use_longs(Expr a, Expr b) {
    const long limit = 1L << (sizeof(long) * CHAR_BIT / 2 - 1);
    return a && b && is_small_number(a) && is_small_number(b) &&
           (labs(a->rational[0]) | a->rational[1] | labs(b->rational[0]) | b->rational[1]) < limit;
}

int number_compare(Expr a, Expr b) {
    if (can_use_longs(a, b)) {
        long difference = a->rational[0] * b->rational[1] - b->rational[0] * a->rational[1];
        return (difference > 0) - (difference < 0);
    }
    if (a->kind == EX_NUMBER && b->kind == EX_NUMBER)
        return (int)evaluate_sign(mpq_cmp(EX_GET_RATIONAL(a), EX_GET_RATIONAL(b)));
    if (!can_use_doubles(a, b) && a->kind != b->kind)
        return number_compare(convert_to_rational(a), convert_to_rational(b));
    double x = ex_to_double(a), y = ex_to_double(b);
    return (x > y) - (x < y);
}

static Expr apply_exact_operation(void (*operation)(mpq_ptr, mpq_srcptr, mpq_srcptr), Expr a,
                                  Expr b) {
    if (!ex_is_valid(a) || !ex_is_valid(b))
        return ex_is_valid(a) ? b : a;
    mpq_t result;
    mpq_init(result);
    operation(result, EX_GET_RATIONAL(convert_to_rational(a)),
              EX_GET_RATIONAL(convert_to_rational(b)));
    return ex_consume_rational(result);
}

// A sum outside the range of a double is computed as a rational, to avoid overflow.
Expr number_add(Expr a, Expr b) {
    if (ex_is_int(a, 0) || ex_is_int(b, 0))
        return ex_is_int(a, 0) ? b : a;
    if (can_use_longs(a, b))
        return ex_fraction(a->rational[0] * b->rational[1] + b->rational[0] * a->rational[1],
                           a->rational[1] * b->rational[1]);
    if (ex_is_valid(a) && ex_is_valid(b) && (a->kind == EX_REAL || b->kind == EX_REAL)) {
        double sum = ex_to_double(a) + ex_to_double(b);
        if (isnormal(sum) || (sum == 0 && can_use_doubles(a, b)))
            return ex_real(sum);
    }
    return apply_exact_operation(mpq_add, a, b);
}

Expr number_mul(Expr a, Expr b) {
    if (ex_is_one(a) || ex_is_one(b))
        return ex_is_one(a) ? b : a;
    if (can_use_longs(a, b))
        return ex_fraction(a->rational[0] * b->rational[0], a->rational[1] * b->rational[1]);
    if (can_use_doubles(a, b)) {
        double product = ex_to_double(a) * ex_to_double(b);
        if (isnormal(product))
            return ex_real(product);
    }
    return apply_exact_operation(mpq_mul, a, b);
}

static Expr build_unevaluated_power(Expr base, Expr exponent) {
    return node_intern_compound(EX_POW, 0, 2, (Expr[]){base, exponent});
}

// Returns log₂ of the larger of the numerator and the denominator of the rational `e`.
static double compute_log2_height(Expr e) {
    mpq_srcptr value = EX_GET_RATIONAL(e);
    mpz_srcptr numerator = mpq_numref(value), denominator = mpq_denref(value);
    long exponent;
    double mantissa =
        mpz_get_d_2exp(&exponent, mpz_cmpabs(numerator, denominator) > 0 ? numerator : denominator);
    return (double)exponent + log2(fabs(mantissa));
}

// `base` is undefined if the budget ran out while it was computed.
static Expr compute_integer_power(Expr base, Expr exponent) {
    if (!ex_is_valid(base))
        return base;
    if (ex_is_int(base, -1))
        return ex_int(ex_is_even(exponent) ? 1 : -1);
    long power;
    if (!ex_to_long(exponent, &power) ||
        (labs(power) > 1 && fabs((double)power) * compute_log2_height(base) > MAX_POWER_BITS))
        return build_unevaluated_power(base, exponent);
    if (power == -1 && is_small_number(base))
        return ex_fraction(base->rational[1], base->rational[0]);
    mpq_srcptr value = EX_GET_RATIONAL(base);
    mpq_t result;
    mpq_init(result);
    mpz_pow_ui(mpq_numref(result), mpq_numref(value), (unsigned long)labs(power));
    mpz_pow_ui(mpq_denref(result), mpq_denref(value), (unsigned long)labs(power));
    if (power < 0)
        mpq_inv(result, result);
    return ex_consume_rational(result);
}

// Replaces `integer`, which must exceed 1, by its least integer root. Returns the root's degree.
static long extract_integer_root(mpz_t integer) {
    long degree = 1;
    mpz_t root;
    mpz_init(root);
    for (long k = 2; mpz_perfect_power_p(integer); k++)
        for (; mpz_root(root, integer, (unsigned long)k); degree *= k)
            mpz_swap(integer, root);
    mpz_clear(root);
    return degree;
}

static void add_prime_powers(PowerList *powers, const mpz_t integer, long sign) {
    mpz_t rest, prime;
    mpz_inits(rest, prime, NULL);
    mpz_abs(rest, integer);
    for (unsigned long p = 2; p < TRIAL_DIVISION_LIMIT && mpz_cmp_ui(rest, p * p) >= 0;
         p += 1 + (p > 2)) {
        budget_consume(p % 8 == 7 ? (long)mpz_size(rest) : 0);
        if (!mpz_divisible_ui_p(rest, p))
            continue;
        mpz_set_ui(prime, p);
        exprs_add(&powers->bases, ex_int((long)p));
        exprs_add(&powers->exponents, ex_int(sign * (long)mpz_remove(rest, rest, prime)));
    }
    if (mpz_cmp_ui(rest, 1) != 0) {
        size_t bits = mpz_sizeinbase(rest, 2);
        long multiplicity = bits > 19 && bits < 2000 ? extract_integer_root(rest) : 1;
        exprs_add(&powers->bases, ex_integer(rest));
        exprs_add(&powers->exponents, ex_int(sign * multiplicity));
    }
    mpz_clears(rest, prime, NULL);
}

PowerList ex_factor_rational(Expr number) {
    PowerList powers = {0};
    mpq_srcptr value = EX_GET_RATIONAL(number);
    add_prime_powers(&powers, mpq_numref(value), 1);
    add_prime_powers(&powers, mpq_denref(value), -1);
    return powers;
}

static int compare_bases(const void *a, const void *b) {
    return ex_compare(ex_get_base(*(const Expr *)a), ex_get_base(*(const Expr *)b));
}

// Returns a rational times roots of integers with distinct exponents in (0, 1): √(8/3) = (2/3)·√6.
static Expr compute_rational_power(Expr base, Expr exponent) {
    PowerList primes = ex_factor_rational(base), roots = {0};
    Expr coefficient = ex_int(1);
    for (int k = 0; k < primes.bases.count; k++) {
        Expr prime = primes.bases.items[k], power = number_mul(primes.exponents.items[k], exponent);
        if (!ex_is_numeric(power))
            return power; // undefined, because a limit was reached
        Expr floored = ex_floor_number(power), fraction = ex_sub(power, floored);
        Expr factor = compute_integer_power(prime, floored);
        if (!ex_is_numeric(factor) || !ex_is_valid(fraction))
            return build_unevaluated_power(base, exponent);
        coefficient = number_mul(coefficient, factor);
        int index = exprs_find_index(roots.exponents, fraction);
        if (index >= 0) {
            roots.bases.items[index] = number_mul(roots.bases.items[index], prime);
        } else if (!ex_is_zero(fraction)) {
            exprs_add(&roots.bases, prime);
            exprs_add(&roots.exponents, fraction);
        }
    }
    if (!roots.bases.count || !ex_is_valid(coefficient))
        return coefficient;
    ExprList factors = exprs_create_single(coefficient);
    for (int k = 0; k < roots.bases.count; k++)
        exprs_add(&factors,
                  build_unevaluated_power(roots.bases.items[k], roots.exponents.items[k]));
    qsort(factors.items + 1, (size_t)roots.bases.count, sizeof(Expr), compare_bases);
    int skip = ex_is_one(coefficient);
    if (factors.count - skip == 1)
        return factors.items[skip];
    return node_intern_compound(EX_MUL, 0, factors.count - skip, factors.items + skip);
}

Expr number_pow(Expr base, Expr exponent) {
    if (ex_get_number_sign(base) == 0)
        return ex_get_number_sign(exponent) > 0 ? base : ex_undefined("division by zero");
    if (ex_get_number_sign(base) < 0 && ex_sub(exponent, ex_floor_number(exponent)) != ex_int(0) &&
        !(exponent->kind == EX_REAL && exponent->real == floor(exponent->real)))
        return ex_undefined("a root of a negative number is not real");
    if (base->kind == EX_REAL || exponent->kind == EX_REAL) {
        double power = pow(ex_to_double(base), ex_to_double(exponent));
        return isnormal(power) && can_use_doubles(base, exponent)
                   ? ex_real(power)
                   : build_unevaluated_power(base, exponent);
    }
    return ex_is_integer(exponent) ? compute_integer_power(base, exponent)
                                   : compute_rational_power(base, exponent);
}
