// Tests family recognition, the factorisation of joint kernels, and the kinds of Distribution.
#include "harness.h"
#include "support.h"

#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "distribution/family.h"
#include "distribution/recognition.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

#include <math.h>

static const struct {
    const char *kernel, *range, *family, *arguments;
} family_cases[] = {
    {"1", "(0, 1)", "Beta", "[1, 1]"},
    {"x^2*(3 - 3*x)", "(0, 1)", "Beta", "[3, 2]"},
    {"1/sqrt(x - x^2)", "(0, 1)", "Beta", "[1/2, 1/2]"},
    {"exp(-3*x)", "(0, inf)", "Gamma", "[1, 3]"},
    {"x^2/2^x", "(0, inf)", "Gamma", "[3, log(2)]"},
    {"exp(-2/x)/x^4", "(0, inf)", "InvGamma", "[3, 2]"},
    {"exp(6*x - x^2)", "(-inf, inf)", "Normal", "[3, 1/2]"},
    {"(2*x^2 - 4*x + 12)^(-3)", "(-inf, inf)", "StudentT", "[5, 1, 1]"},
    {"exp(-abs(2*x - 1))", "(-inf, inf)", "Laplace", "[1/2, 1/2]"},
    {"(2*x + 6)^(-4)", "(0, inf)", "Lomax", "[3, 3]"},
    {"x^(-4)", "(5, inf)", "Pareto", "[3, 5]"},
    {"exp(-log(x)^2/2)", "(0, inf)", "LogNormal", "[1, 1]"},
    {"x^2*exp(-x^3/8)", "(0, inf)", "Weibull", "[3, 2]"},
    {"7", "(2, 5)", "Uniform", "[2, 5]"},
    {"3^x/factorial(x)", "0..inf", "Poisson", "[3]"},
    {"choose(7, x)*2^x", "0..7", "Binomial", "[7, 2/3]"},
    {"(x + 1)*(x + 2)/4^x", "0..inf", "NegBinomial", "[3, 3/4]"},
    {"choose(9, x)*beta(x + 1/2, 12 - x)", "0..9", "BetaBinomial", "[9, 1/2, 3]"},
    {"x + 1", "0..9", "BetaBinomial", "[9, 2, 1]"},
};

static KernelRecognition recognize_formula(const char *kernel, const char *range,
                                           const Assumptions *assumptions) {
    Variable x = {ex_symbol("x"), build_range(range)};
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    return recognize_kernel(build_expanded_log(build_expr(kernel), assumptions), x, assumptions);
}

static void assert_log_integral(KernelRecognition recognition, const char *kernel) {
    double expected =
        evaluate_numeric(build_integral(build_expr(kernel), 1, recognition.dist->variables));
    assert_close(exp(ex_evaluate(recognition.log_integral)), expected, 1e-7);
}

TEST_EACH(recognize_kernel_finds_family_arguments_and_integral, LENGTH(family_cases)) {
    KernelRecognition recognition =
        recognize_formula(family_cases[row].kernel, family_cases[row].range, NULL);
    ck_assert_msg(dist_is_kind(recognition.dist, DIST_FAMILY), "%s", family_cases[row].kernel);
    ck_assert_str_eq(recognition.dist->family->name, family_cases[row].family);
    Expr arguments = build_expr(family_cases[row].arguments);
    for (int k = 0; k < arguments->count; k++)
        assert_close(ex_evaluate(recognition.dist->arguments[k]), ex_evaluate(arguments->args[k]),
                     1e-12);
    assert_log_integral(recognition, family_cases[row].kernel);
}

static const char *const reparameterized_cases[][3] = {
    {"exp(-3/x^2)/x^4", "(0, inf)", "InvGamma"},
    {"(x - 2)*(7 - x)^3", "(2, 7)", "Beta"},
    {"4^x/factorial(x - 3)", "3..inf", "Poisson"},
};

TEST_EACH(recognize_kernel_reparameterizes_powers_and_shifts, LENGTH(reparameterized_cases)) {
    KernelRecognition recognition =
        recognize_formula(reparameterized_cases[row][0], reparameterized_cases[row][1], NULL);
    ck_assert_msg(dist_is_kind(recognition.dist, DIST_REPARAMETERIZED), "%s",
                  reparameterized_cases[row][0]);
    ck_assert_str_eq(recognition.dist->reparameterized->family->name,
                     reparameterized_cases[row][2]);
    assert_log_integral(recognition, reparameterized_cases[row][0]);
}

static const char *const unrecognized_cases[][2] = {
    {"1/x", "(0, 1)"},
    {"1", "(0, inf)"},
    {"exp(x^2)", "(-inf, inf)"},
    {"x*(1 - x)", "(0, 1/2)"},
    {"1/sqrt(1 + x^2)", "(-inf, inf)"},
    {"2^x", "0..inf"},
    {"1/x", "(1, inf)"},
    {"exp(-x^2 + x)", "(0, inf)"},
};

TEST_EACH(recognize_kernel_rejects_improper_and_truncated_kernels, LENGTH(unrecognized_cases)) {
    ck_assert_msg(
        !recognize_formula(unrecognized_cases[row][0], unrecognized_cases[row][1], NULL).dist, "%s",
        unrecognized_cases[row][0]);
}

TEST(symbolic_arguments_give_propriety_condition) {
    const Distribution *dist = recognize_formula("x^(k - 1)*(1 - x)^(4 - k)", "(0, 1)", NULL).dist;
    ck_assert_int_eq(dist->propriety.finite, UNKNOWN);
    for (int k = -1; k <= 6; k++) {
        Expr condition = ex_substitute(dist->propriety.condition, ex_symbol("k"), ex_int(k));
        ck_assert_int_eq(ex_evaluate(condition) != 0, k > 0 && k < 5);
    }
}

TEST(product_of_factors_equals_joint_density) {
    Variable variables[] = {{ex_symbol("s"), make_positive_range()},
                            {ex_symbol("a"), make_real_range()},
                            {ex_symbol("b"), make_real_range()}};
    Expr kernel = build_expr("s^(-7)*exp(-(3 + (a - 1)^2 + (a + 2*b)^2)/s^2)");
    const Distribution *dist =
        dist_normalize_kernel(kernel, LENGTH(variables), variables, NULL, NULL);
    ck_assert_int_eq(dist_count_factors(dist), 3);
    Expr product = ex_int(1);
    for (int k = 0; k < dist->factor_count; k++)
        product = ex_mul(product, dist->factors[k]->density);
    ck_assert_int_eq(check_equal_at_points(product, dist->density, dist->assumptions), YES);

    // a − 1 and a + 2b are independent given s, so a + b is t about 1/2.
    const Distribution *sum = dist_transform_linear(dist, build_expr("a + b"), ex_symbol("q"));
    ck_assert_ptr_eq(dist_get_family(sum), family_find("StudentT"));
    assert_close(ex_evaluate(sum->arguments[0]), 4, 1e-12);
    assert_close(ex_evaluate(sum->arguments[1]), 0.5, 1e-12);
    assert_close(ex_evaluate(sum->arguments[2]), sqrt(3.0 / 8), 1e-12);
}

TEST(substitution_keeps_kind_unless_result_is_improper) {
    const Distribution *dist = recognize_formula("x^(k - 1)*exp(-x)", "(0, inf)", NULL).dist;
    Expr k = ex_symbol("k"), positive = ex_int(2), negative = ex_int(-1);
    const Distribution *proper = dist_substitute(dist, 1, &k, &positive);
    ck_assert_ptr_eq(dist_get_family(proper), family_find("Gamma"));
    ck_assert_ptr_eq(proper->arguments[0], positive);
    const Distribution *improper = dist_substitute(dist, 1, &k, &negative);
    ck_assert_int_eq(improper->kind, DIST_KERNEL);
    ck_assert_int_eq(improper->propriety.finite, NO);
}

TEST(mixture_flattens_nested_mixtures) {
    Expr x = ex_symbol("x");
    const Distribution *zero = dist_create_point(x, ex_int(0), NULL);
    const Distribution *one = dist_create_point(x, ex_int(1), NULL);
    MixtureComponent parts[] = {{ex_int(1), zero}, {ex_int(3), one}};
    parts[0].dist = dist_create_mixture(LENGTH(parts), parts, NULL);
    const Distribution *mixture = dist_create_mixture(LENGTH(parts), parts, NULL);
    ck_assert_int_eq(dist_count_components(mixture), 3);
    ck_assert_ptr_eq(mixture->components[0].weight, ex_fraction(1, 16));
    ck_assert_ptr_eq(dist_get_point(mixture->components[0].dist), ex_int(0));
    ck_assert_ptr_null(dist_get_family(mixture));
    ck_assert_int_eq(dist_count_factors(mixture), 0);
}
