#include "harness.h"
#include "support.h"

#include "eval/log_integrand.h"
#include "eval/program.h"
#include "eval/rearrange.h"
#include "expr/evaluate.h"
#include "expr/special_functions.h"
#include "expr/traversal.h"
#include "numeric/optimize/maximum.h"
#include "numeric/optimize/roots.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/quadrature/density_internal.h"
#include "numeric/quadrature/joint.h"
#include "numeric/quadrature/quadrature.h"
#include "numeric/random.h"
#include "numeric/tail_slopes.h"
#include "runtime/heap.h"

#include <math.h>

static Variable make_variable(const char *name, const char *range) {
    return (Variable){ex_symbol(name), build_range(range)};
}

static double get_converged_value(Estimate estimate) {
    ck_assert(estimate.converged);
    return estimate.value;
}

static double evaluate_text(const char *text) {
    return ex_evaluate(build_expr(text));
}

static const char *const INTEGRALS[][3] = {
    {"exp(-(x - 170)^2/(2*1.5^2))", "(-inf, inf)", "1.5*sqrt(2*pi)"},
    {"exp(-(x - 10^6)^2/2) + exp(-10^8*(x - 3)^2/2)", "(0, inf)", "1.0001*sqrt(2*pi)"},
    {"x^(-0.999)*exp(-x)", "(0, inf)", "gamma(0.001)"},
    {"x^(-1/2)*(1 - x)^(-9/10)", "(0, 1)", "beta(1/2, 1/10)"},
    {"abs(x - 1/4)^(-1/2)", "(0, 1)", "1 + sqrt(3)"},
    {"exp(-abs(x - 1) - abs(x + 2))", "(-inf, inf)", "4*exp(-3)"},
    {"sign(x + 835/997)*(x + 2)*exp(-abs(x + 835/997)*997/2702)", "(-inf, inf)", "2*(2702/997)^2"},
    {"(31*x^(1/30) - 30)*x^(-29/30)*exp(-x^(1/30))", "(0, inf)", "30"},
    {"(1 - sinh(x)^2/cosh(x)^2)/cosh(x)", "(-inf, inf)", "pi/2"},
    {"(1 + x)^(-1.01)", "(0, inf)", "100"},
    {"log(x)*exp(-x)", "(0, inf)", "-eulergamma"},
    {"if(x^3 + x < 10, x, 0)", "(0, inf)", "2"},
    {"(99/100)^x", "203..inf", "100*(99/100)^203"},
    {"exp(-x^2/50)*sin(x)^200", "(-inf, inf)", "sqrt(50*pi)*choose(200, 100)/2^200"},
    {"1/(x*log(x)^2)", "(2, inf)", "1/log(2)"},
    {"log(x)^2*x^(-1.02)", "(1, inf)", "2/0.02^3"},
    {"x*exp(-abs(x) - (x - 1)^2/2)", "(-inf, inf)", "sqrt(2*pi)*exp(3/2)*(1 - erf(sqrt(2)))"},
    {"(3*x^2 + 1)/(1 + (x^3 + x - 50000)^2)^4", "(-inf, inf)", "5*pi/16"},
    {"(1/x^2 - exp(x)/(exp(x) - 1)^2)", "(0, inf)", "1/2"},
    {"1/x^2", "1..inf", "pi^2/6"},
    {"5000^x*exp(-5000)/factorial(x)", "0..inf", "1"},
    {"x*(1 - 10^(-6))^x", "0..inf", "10^12 - 10^6"},
};

TEST_EACH(integrals_match_closed_forms, LENGTH(INTEGRALS)) {
    assert_close(get_converged_value(integrate_numeric(build_expr(INTEGRALS[row][0]),
                                                       make_variable("x", INTEGRALS[row][1]))),
                 evaluate_text(INTEGRALS[row][2]), 1e-8);
}

TEST(divergent_integral_does_not_converge) {
    ck_assert(
        !integrate_numeric(build_expr("1/(1 + x)"), make_variable("x", "(0, inf)")).converged);
    ck_assert(
        !integrate_numeric(build_expr("1/(x - 1)^2"), make_variable("x", "(0, 3)")).converged);
    ck_assert(!integrate_numeric(build_expr("1/x"), make_variable("x", "1..inf")).converged);
}

TEST(log_program_avoids_cancellation) {
    Expr x = ex_symbol("x");
    double large = 1e12;
    Program *cancelling = program_compile_log(build_expr("x*trigamma(x) - 1"), 1, &x);
    assert_close(program_run(cancelling, &large), -log(2 * large), 1e-10);
    Program *ratio = program_compile_log(build_expr("gamma(x + 2)/gamma(x)"), 1, &x);
    assert_close(program_run(ratio, &large), 2 * log(large), 1e-10);
}

// Compares quadrature of a Gamma kernel with the closed forms of the family.
TEST_EACH(gamma_kernel_matches_closed_form_mean_and_quantiles, 12) {
    RandomGenerator *random = random_create((unsigned long)row + 1);
    double shape = pow(10, 7 * random_draw_uniform(random) - 1);
    double rate = pow(10, 12 * random_draw_uniform(random) - 6);
    Expr names[] = {ex_symbol("a"), ex_symbol("r")}, x = ex_symbol("x");
    Expr values[] = {ex_shortest_decimal(shape), ex_shortest_decimal(rate)};
    Expr kernel = ex_substitute_all(build_expr("x^(a - 1)*exp(-r*x)"), 2, names, values);
    Density *density = density_create(kernel, make_variable("x", "(0, inf)"));
    assert_close(get_converged_value(density_compute_expectation(density, x)), shape / rate, 1e-9);
    double q = get_converged_value(density_find_quantile(density, 0.025));
    assert_close(get_function_info(FN_PGAMMA)->real2(q * rate, shape), 0.025, 1e-8);
    q = get_converged_value(density_find_upper_quantile(density, 1e-30));
    assert_close(get_function_info(FN_PGAMMA_UPPER)->real2(q * rate, shape), 1e-30, 1e-7);
}

// Kernels in x and their cdfs, in two positive constants whose logs lie in the given ranges.
static const struct {
    const char *kernel, *range, *cdf;
    double a[2], b[2];
} CONJUGATE[] = {
    {"x^(a - 1)*(1 - x)^(b - 1)", "(0, 1)", "pbeta(x, a, b)", {-1, 5}, {0, 5}},
    {"exp(-(x - a)^2/(2*b^2))", "(-inf, inf)", "pnorm((x - a)/b)", {-3, 4}, {-2, 6}},
    {"x^(-a - 1)*exp(-b/x)", "(0, inf)", "1 - pgamma(b/x, a)", {-1, 5}, {-6, 6}},
    {"x^(-a - 1)", "(b, inf)", "1 - (b/x)^a", {-1, 4}, {-6, 6}},
    {"(1 + (x - b)^2/a)^(-(a + 1)/2)", "(-inf, inf)", "pt(x - b, a)", {-0.5, 4}, {-3, 5}},
};

static Expr draw_log_uniform(RandomGenerator *random, const double *log_bounds) {
    return ex_shortest_decimal(
        pow(10, log_bounds[0] + (log_bounds[1] - log_bounds[0]) * random_draw_uniform(random)));
}

TEST_EACH(kernel_quantiles_invert_closed_form_cdf, 8 * LENGTH(CONJUGATE)) {
    int index = row % LENGTH(CONJUGATE);
    RandomGenerator *random = random_create((unsigned long)row + 1);
    Expr names[] = {ex_symbol("a"), ex_symbol("b")}, values[2];
    values[0] = draw_log_uniform(random, CONJUGATE[index].a);
    values[1] = draw_log_uniform(random, CONJUGATE[index].b);
    Variable x = make_variable("x", CONJUGATE[index].range);
    x.range = range_substitute(x.range, 2, names, values);
    Density *density =
        density_create(ex_substitute_all(build_expr(CONJUGATE[index].kernel), 2, names, values), x);
    Expr cdf = ex_substitute_all(build_expr(CONJUGATE[index].cdf), 2, names, values);
    const double probabilities[] = {0.025, 0.5, 0.975};
    for (int k = 0; k < LENGTH(probabilities); k++) {
        double q = get_converged_value(density_find_quantile(density, probabilities[k]));
        assert_close(ex_evaluate_at(cdf, 1, &x.symbol, &q), probabilities[k], 1e-7);
    }
}

// A normal sample with mean m and sum of squares q, under the prior 1/v.
TEST_EACH(normal_marginals_are_student_and_inverse_gamma, 6) {
    RandomGenerator *random = random_create((unsigned long)row + 1);
    Expr names[] = {ex_symbol("n"), ex_symbol("m"), ex_symbol("q")}, values[3];
    values[0] = ex_int(3L << (2U * (unsigned)row));
    values[1] = draw_log_uniform(random, (double[]){-2, 5});
    values[2] = draw_log_uniform(random, (double[]){0, 6});
    Variable variables[] = {make_variable("x", "(-inf, inf)"), make_variable("v", "(0, inf)")};
    Expr kernel = build_expr("v^(-n/2 - 1)*exp(-(q + n*(x - m)^2)/(2*v))");
    JointDensity *joint = joint_create(ex_substitute_all(kernel, 3, names, values), variables);
    const char *const cdfs[] = {"pt((x - m)*sqrt(n*(n - 1)/q), n - 1)",
                                "1 - pgamma(q/(2*v), (n - 1)/2)"};
    for (int k = 0; k < 2; k++) {
        double q = get_converged_value(density_find_quantile(joint_get_marginal(joint, k), 0.1));
        Expr cdf = ex_substitute_all(build_expr(cdfs[k]), 3, names, values);
        assert_close(ex_evaluate_at(cdf, 1, &variables[k].symbol, &q), 0.1, 1e-5);
    }
}

TEST(modes_and_hpd_regions_match_closed_forms) {
    Density *density = density_create(build_expr("exp(-(x - 20)^2/2) + exp(-(x + 20)^2/2)"),
                                      make_variable("x", "(-inf, inf)"));
    Intervals region = density_find_hpd(density, 0.95);
    ck_assert(region.converged && region.count == 2 && density_find_modes(density).count == 2);
    assert_close(region.intervals[1].hi, 21.959963984540054, 1e-9);
    density = density_create(build_expr("x^3*exp(-2*x)"), make_variable("x", "(0, inf)"));
    assert_close(density_find_modes(density).items[0].x, 1.5, 1e-8);
    density = density_create(build_expr("1/sqrt(x*(1 - x))"), make_variable("x", "(0, 1)"));
    region = density_find_hpd(density, 0.5);
    ck_assert(region.converged && region.count == 2);
    assert_close(region.intervals[0].hi, pow(sin(M_PI / 8), 2), 1e-8);
    density = density_create(build_expr("exp(-x)"), make_variable("x", "(0, inf)"));
    ck_assert(density_find_modes(density).items[0].x == 0);
    assert_close(density_find_hpd(density, 0.9).intervals[0].hi, log(10), 1e-8);
}

TEST(poisson_kernel_matches_closed_form_summaries) {
    Density *density =
        density_create(build_expr("4.5^x/factorial(x)"), make_variable("x", "0..inf"));
    assert_close(get_converged_value(density_compute_expectation(density, build_expr("x^2"))),
                 4.5 + 4.5 * 4.5, 1e-10);
    assert_close(get_converged_value(density_compute_cdf(density, 1)), 5.5 * exp(-4.5), 1e-10);
    ck_assert(get_converged_value(density_find_quantile(density, 0.5)) == 4);
    ck_assert(density_find_modes(density).items[0].x == 4);
}

TEST(correlated_normal_with_large_mean_matches_closed_forms) {
    Variable variables[] = {make_variable("x", "(-inf, inf)"), make_variable("y", "(-inf, inf)")};
    Expr log_kernel = build_expr("-(x - 1000)^2/2 - 50*(y - x)^2");
    JointDensity *joint = joint_create(ex_exp(log_kernel), variables);
    assert_close(get_converged_value(density_get_log_mass(joint_get_marginal(joint, 0))),
                 log(M_PI / 5), 1e-6);
    assert_close(
        get_converged_value(joint_compute_expectation(joint, build_expr("(x - 1000)*(y - 1000)"))),
        1, 1e-6);
    assert_close(get_converged_value(joint_compute_probability(joint, build_expr("y > x + 0.1"))),
                 0.158655253931457, 1e-6);
    Maximum maximum = find_global_maximum(log_kernel, 2, variables);
    ck_assert(maximum.kind == MAXIMUM_INTERIOR);
    assert_close(maximum.point[1], 1000, 1e-10);
}

TEST(joint_density_supports_dependent_range) {
    Variable variables[] = {make_variable("x", "(0, inf)"), make_variable("y", "(0, x)")};
    JointDensity *joint = joint_create(build_expr("exp(-x)"), variables);
    assert_close(get_converged_value(density_find_quantile(joint_get_marginal(joint, 1), 0.5)),
                 log(2), 1e-6);
}

// Given x ~ Gamma(3), y is Normal(x², x), so (y − x²)/√x is a standard normal whatever x is.
TEST(joint_samples_match_conditional_distribution) {
    Variable variables[] = {make_variable("x", "(0, inf)"), make_variable("y", "(-inf, inf)")};
    JointDensity *joint =
        joint_create(build_expr("x^(3/2)*exp(-x - (y - x^2)^2/(2*x))"), variables);
    RandomGenerator *random = random_create(1);
    for (int k = 0; k < 200; k++) {
        double uniforms[] = {random_draw_uniform(random), random_draw_uniform(random)}, point[2];
        ck_assert(joint_draw_sample(joint, uniforms, point));
        ck_assert_double_eq_tol(evaluate_pgamma(point[0], 3), uniforms[0], 1e-5);
        double score = (point[1] - point[0] * point[0]) / sqrt(point[0]);
        ck_assert_double_eq_tol(evaluate_pnorm(score), uniforms[1], 1e-3);
    }
}

TEST(gauss_rule_reproduces_moments) {
    GaussRule rule = build_gauss_rule(
        density_create(build_expr("x^4*exp(-x)"), make_variable("x", "(0, inf)")), 16);
    double moments[3] = {0};
    for (int k = 0; k < rule.count; k++)
        for (int power = 0; power < 3 && !rule.nodes[k].is_tail_probe; power++)
            moments[power] += rule.nodes[k].weight * pow(rule.nodes[k].x, power);
    assert_close(moments[0], 1, 1e-9);
    assert_close(moments[1], 5, 1e-8);
    assert_close(moments[2], 30, 1e-8);
}

// As a grows, aᵃ/(a + 3)ᵃ tends to e⁻³, though each power is far beyond the range of a double.
TEST(ratio_of_large_powers_avoids_cancellation) {
    Expr a = ex_symbol("a");
    Expr kernel = stabilize_kernel(build_expr("a^a*(a + 3)^(-a - 2)"), exprs_create_single(a));
    ck_assert(ex_contains(kernel, build_expr("1 + 3/a")));
    assert_close(program_run(program_compile_log(kernel, 1, &a), (double[]){1e30}),
                 -3 - 60 * log(10), 1e-13);
}

static const char *const MAXIMA[][3] = {
    {"-x", "(0, inf)", "0"},
    {"log(x)", "(0, inf)", "inf"},
    {"-log(1 + exp(-x))", "(-inf, inf)", "inf"},
    {"3*log(x)", "(0, 1)", "1"},
    {"5*log(x) - 10^9*x", "(0, inf)", "5/10^9"},
    {"-abs(x - 2) - abs(x - 7) - abs(x + 1)", "(-inf, inf)", "2"},
    {"x*log(15/2) - lgamma(x + 1)", "0..inf", "7"},
    {"-log(x)", "203..inf", "203"},
};

TEST_EACH(interior_and_boundary_maxima_are_found, LENGTH(MAXIMA)) {
    Variable x = make_variable("x", MAXIMA[row][1]);
    Maximum maximum = find_global_maximum(build_expr(MAXIMA[row][0]), 1, &x);
    double expected = evaluate_text(MAXIMA[row][2]);
    ck_assert(maximum.kind != MAXIMUM_NOT_FOUND && !maximum.is_tied);
    ck_assert_msg(maximum.point[0] == expected || fabs(maximum.point[0] / expected - 1) < 1e-8,
                  "actual %.15g", maximum.point[0]);
}

TEST(maximum_on_plateau_is_tied) {
    Variable x = make_variable("x", "(-inf, inf)");
    ck_assert(find_global_maximum(build_expr("-abs(x - 2) - abs(x - 7)"), 1, &x).is_tied);
}

TEST(joint_tail_test_detects_infinite_moment) {
    Variable variables[] = {make_variable("x", "(-inf, inf)"), make_variable("y", "(-inf, inf)")};
    JointDensity *joint = joint_create(build_expr("(1 + x^2 + y^2)^(-2)"), variables);
    ck_assert(joint_is_finite(joint, ex_int(1)) == YES);
    ck_assert(joint_is_finite(joint, build_expr("1 + x^2 + y^2")) == NO);
}

TEST(points_restrict_sorts_and_deduplicates_long_list) {
    enum { COUNT = 300007, STRIDE = 7919 };
    Points points = {0};
    for (long k = 0; k < 2L * COUNT; k++)
        points_add(&points, (double)(k * STRIDE % COUNT));
    points = points_restrict(points, -1, COUNT);
    ck_assert_int_eq(points.count, COUNT);
    int mismatch_count = 0;
    for (int k = 0; k < COUNT; k++)
        mismatch_count += points.items[k] != k;
    ck_assert_int_eq(mismatch_count, 0);
}

static RealFunction compile_function(const char *text) {
    Expr x = ex_symbol("x");
    return (RealFunction){program_evaluate_at, program_compile(build_expr(text), 1, &x)};
}

// A function on [0, 3], and its minimiser.
static const char *const MINIMA[][2] = {
    {"exp(x) - 4*x", "log(4)"},
    {"abs(x - 1/3)", "1/3"},
    {"-x", "3"},
    {"min((x - 1/4)^2, (x - 11/4)^2 - 1)", "11/4"},
};

TEST_EACH(minimum_is_found_with_and_without_guess, 2 * LENGTH(MINIMA)) {
    MinimumSearch search = {0, 3, .guess = row % 2 ? 1.5 : NAN};
    double actual = find_minimum(compile_function(MINIMA[row / 2][0]), search);
    assert_close(actual, evaluate_text(MINIMA[row / 2][1]), row % 2 ? 1e-5 : 1e-8);
}

TEST(root_search_reaches_any_magnitude) {
    RealFunction f = compile_function("log(x)");
    RootSearch search = {0, INFINITY, .guess = NAN};
    assert_close(invert_increasing(f, -500, search), exp(-500), 1e-12);
    assert_close(invert_increasing(f, 500, search), exp(500), 1e-12);
    ck_assert_double_nan(find_root(f, 2, 3));
}

// The log of x^power, sampled at x = e², e⁴, ...
TEST_EACH(tail_slope_of_power_is_its_exponent, 3) {
    double power = (row - 1) / 2.0;
    TailSamples tail = {2, 4, {2 * power, 4 * power, 6 * power, 8 * power}};
    TailExponents actual = tail_estimate_exponents(&tail, 8);
    ck_assert(actual.power.min == power && actual.power.max == power);
    ck_assert_int_eq(are_exponents_integrable(actual), power < 0 ? YES : NO);
}

// The log of (log x)^power, for powers −1, −2 and −3.
TEST_EACH(tail_with_log_power_is_integrable_below_minus_one, 3) {
    double power = -1.0 - row;
    TailSamples tail = {5, 4, {power * log(5), power * log(10), power * log(15), power * log(20)}};
    ck_assert_int_eq(are_exponents_integrable(tail_estimate_exponents(&tail, 20)),
                     power < -1 ? YES : UNKNOWN);
}
