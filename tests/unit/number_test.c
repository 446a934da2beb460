// Exact arithmetic against GMP, factorisation, and evaluation in long double against ball
// arithmetic.
#include "harness.h"
#include "random_formula.h"
#include "support.h"

#include "algebra/polynomial.h"
#include "algebra/simplify.h"
#include "expr/ball.h"
#include "expr/evaluate.h"
#include "expr/long_double.h"
#include "expr/node.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

// Fractions on both sides of the limits of arithmetic in longs, and of a small number.
static const char *const fractions[] = {
    "0",
    "1",
    "-7/3",
    "2147483647",
    "-2147483647/2147483646",
    "2147483648/3",
    "5/4294967296",
    "4611686018427387903",
    "4611686018427387904",
    "-1/4611686018427387904",
    "-9223372036854775808",
    "18446744073709551617/18446744073709551615",
};

TEST_EACH(arithmetic_agrees_with_gmp, LENGTH(fractions)) {
    mpq_t a, b, expected;
    mpq_inits(a, b, expected, NULL);
    mpq_set_str(a, fractions[row], 10);
    for (size_t k = 0; k < LENGTH(fractions); k++) {
        mpq_set_str(b, fractions[k], 10);
        Expr x = ex_rational(a), y = ex_rational(b);
        ck_assert(mpq_equal(EX_GET_RATIONAL(x), a));
        ck_assert_int_eq(number_compare(x, y), (mpq_cmp(a, b) > 0) - (mpq_cmp(a, b) < 0));
        mpq_add(expected, a, b);
        ck_assert(number_add(x, y) == ex_rational(expected));
        mpq_mul(expected, a, b);
        ck_assert(number_mul(x, y) == ex_rational(expected));
        if (mpq_sgn(b) != 0) {
            mpq_div(expected, a, b);
            ck_assert(ex_div(x, y) == ex_rational(expected));
        }
    }
    mpq_clears(a, b, expected, NULL);
}

TEST(a_power_of_a_large_prime_is_factored) {
    ck_assert(build_expr("(1009^12)^(1/4)") == build_expr("1009^3"));
}

// Each sum has this many factors that are sums. In the last two, no factor contains every symbol.
static const struct {
    const char *sum;
    int factor_count;
} quadratics[] = {{"x^2 + y^2", 1},           {"3 - x^2/2", 1},         {"x^2 - 3*y", 1},
                  {"x^2*y + x*z + y^3*z", 1}, {"x^2 - y^2", 2},         {"9*x^2/4 - 1", 2},
                  {"6*x^2 - 5*x*y + y^2", 2}, {"(x^2 + 1)*(y + 2)", 2}, {"(x^2 + z)*(y^2 - 2)", 2}};

TEST_EACH(quadratic_is_factored_unless_it_is_irreducible, LENGTH(quadratics)) {
    Expr sum = ex_expand(build_expr(quadratics[row].sum)), product = factor_flat_sum(sum);
    ck_assert(ex_expand(product) == sum);
    ck_assert_int_eq(ex_get_factors(ex_strip_coefficient(product)).count,
                     quadratics[row].factor_count);
}

// Asserts that the error bound of `e` holds, and returns whether it is finite.
static bool check_long_double_bound(Expr e, ExprList symbols, const double *values) {
    BoundedValue actual = evaluate_in_long_double(e, symbols, values);
    if (!isfinite(actual.error) || !isnormal((double)actual.value))
        return false;
    double high = (double)actual.value, low = (double)(actual.value - high);
    Expr rounded = ex_add(ex_binary_fraction(high), ex_binary_fraction(low));
    arb_t error;
    arb_init(error);
    ball_enclose_expr(error, ex_sub(ex_hold(e), rounded),
                      &(BallContext){symbols, values, .precision = 256});
    ck_assert_msg(fabs(ball_to_double(error)) <= actual.error + 0x1p-200 * fabs(high), "%s",
                  render_plain(e));
    arb_clear(error);
    return true;
}

TEST(long_double_error_bounds_hold) {
    enum { FORMULA_COUNT = 400 };
    const char *const formulas[] = {"lgamma(a/7)",        "gamma(100*a/3)",  "a^(x*1000/3)",
                                    "exp(700*p/3)",       "log(1 + p/10^8)", "(x/3)^3 - pi*exp(1)",
                                    "(a/3)^(10^6*p/10^4)"};
    Expr symbols[] = {ex_symbol("a"), ex_symbol("p"), ex_symbol("x"), ex_symbol("n")};
    ck_assert(load_arb());
    int bounded_count = 0;
    for (unsigned seed = 0; seed < FORMULA_COUNT; seed++) {
        double values[] = {0.01 + seed / 97.0, (seed + 1.0) / (FORMULA_COUNT + 1), 3 * sin(seed),
                           1 + seed % 9};
        Expr e = seed % 2 ? generate_random_formula(seed)
                          : build_expr(formulas[seed % LENGTH(formulas)]);
        bounded_count += check_long_double_bound(e, (ExprList){LENGTH(symbols), symbols}, values);
    }
    ck_assert(LDBL_MANT_DIG != 64 || bounded_count > FORMULA_COUNT / 2);
}

TEST(cancellation_falls_back_to_ball_arithmetic) {
    assert_close(ex_evaluate(build_expr("log(1 + 1/10^15)")), log1p(1e-15), 1e-15);
    assert_close(ex_evaluate(build_expr("exp(1/10^12) - 1")), expm1(1e-12), 1e-15);
}
