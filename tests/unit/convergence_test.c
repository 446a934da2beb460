// Expected results are derived from the leading asymptotic term, on both sides of each threshold.
#include "harness.h"
#include "support.h"

#include "algebra/sign.h"
#include "algebra/test_points.h"
#include "calculus/convergence.h"
#include "expr/traversal.h"
#include "render/math.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *kernel, *range;
    Truth finite;
} UnivariateCase;

static const char *const REAL_LINE = "(-inf, inf)", *const POSITIVE = "(0, inf)";

static Convergence check_univariate(Expr f, const char *range, const char *assumptions) {
    Variable t = {ex_symbol("t"), build_range(range)};
    return check_convergence(f, 1, &t, assumptions ? build_assumptions(assumptions) : NULL, NULL);
}

static void assert_convergence(Convergence result, Truth finite, const char *name) {
    ck_assert_msg(result.finite == finite && !result.numerical, "%s: %d%s, as %s", name,
                  result.finite, result.numerical ? " numerically" : "",
                  render_message(result.reason, NOTATION_PLAIN));
}

static const UnivariateCase univariate_cases[] = {
    {"1", "(-inf, inf)", NO},
    {"1/t", "(1/100, 100)", YES},
    {"t^(-1001/1000)", "(1, inf)", YES},
    {"t^(-999/1000)", "(1, inf)", NO},
    {"t^(-999/1000)", "(0, 1)", YES},
    {"1/sqrt(t*(1-t))", "(0, 1)", YES},
    {"t^9/(1-t)", "(0, 1)", NO},
    {"exp(5*t)/(1+exp(t))^5", "(-inf, inf)", NO},
    {"exp(t/2)/(1+exp(t))", "(-inf, inf)", YES},
    {"exp(-10^6*(t-10^6)^2)", "(-inf, inf)", YES},
    {"exp(-t+t^2/10^6)", "(0, inf)", NO},
    {"exp(t-t^2/10^6)", "(0, inf)", YES},
    {"exp(t-exp(t))", "(-inf, inf)", YES},
    {"exp(-exp(t))", "(-inf, inf)", NO},
    {"exp(-exp(t)/(1+1/t))", "(1, inf)", YES},
    {"1/cosh(t)", "(-inf, inf)", YES},
    {"1-tanh(t)", "(0, inf)", YES},
    {"1-tanh(t)", "(-inf, inf)", NO},
    {"exp(-sqrt(abs(t)))", "(-inf, inf)", YES},
    {"exp(-log(t)^2/2)/t", "(0, inf)", YES},
    {"exp(-1/(2*t^2))/t^2", "(0, inf)", YES},
    {"exp(-1/(2*t^2))/t", "(0, inf)", NO},
    {"exp(1/t)", "(0, 1)", NO},
    {"exp(-1/t)", "(-1, 1)", NO},
    {"1/(t*log(t))", "(2, inf)", NO},
    {"1/(t*log(t)^2)", "(2, inf)", YES},
    {"1/(t*log(t)^2)", "(1, inf)", NO},
    {"1/(t*log(t)^2)", "(1/2, 2)", NO},
    {"-1/(t*log(t))", "(0, 1/2)", NO},
    {"1/(t*(pi^2+log(t)^2))", "(0, inf)", YES},
    {"1/(t*log(t)*log(log(t)))", "(3, inf)", NO},
    {"1/(t*log(t)*log(log(t))^2)", "(3, inf)", YES},
    {"1/(log(t)^10*t^(9/10))", "(2, inf)", NO},
    {"exp(-sqrt(log(t)))", "(1, inf)", NO},
    {"exp(-sqrt(log(t)))/t", "(1, inf)", YES},
    {"log(t)^(-log(t))", "(3, inf)", YES},
    {"t^(-1-1/t)", "(1, inf)", NO},
    {"t^(-1-1/log(t))", "(2, inf)", NO},
    {"t^(-t)", "(0, inf)", YES},
    {"1/sqrt(abs(t-1/2))", "(0, 1)", YES},
    {"1/abs(t-1/2)", "(0, 1)", NO},
    {"1/abs(t-2)", "(0, 1)", YES},
    {"1/(9*t^2-6*t+1)", "(0, 1)", NO},
    {"1/(9*t^2-6*t+1001/1000)", "(0, 1)", YES},
    {"1/abs(t^2-2)", "(0, 2)", NO},
    {"1/sqrt(abs(t^2-2))", "(0, 2)", YES},
    {"1/abs(exp(t)-2)", "(0, 1)", NO},
    {"1/abs(log(t))", "(1/2, 2)", NO},
    {"exp(-t^2)/sqrt(abs(t))", "(-inf, inf)", YES},
    {"log(abs(t))^2", "(-1, 1)", YES},
    {"abs(sin(t)/t)", "(-1, 1)", YES},
    {"1/abs(cos(t))", "(0, 3)", NO},
    {"sqrt(tan(t))", "(0, pi/2)", YES},
    {"tan(t)", "(0, pi/2)", NO},
    {"1/(1-cos(t))", "(1, 7)", NO},
    {"(1-exp(-t))/t^2", "(0, inf)", NO},
    {"(1-exp(-t))/t^(3/2)", "(0, inf)", YES},
    {"(1-exp(-t))^2/t^2", "(0, inf)", YES},
    {"(t-sin(t))/t^3", "(0, inf)", YES},
    {"(t-sin(t))/t^4", "(0, inf)", NO},
    {"(1-cos(t))/t^2", "(-inf, inf)", YES},
    {"1/t-log(1+1/t)", "(1, inf)", YES},
    {"log(1+1/t)", "(0, inf)", NO},
    {"log(1+1/t^2)", "(0, inf)", YES},
    {"sqrt(t^2+1)-t", "(0, inf)", NO},
    {"sqrt(t^4+1)-t^2", "(0, inf)", YES},
    {"e-(1+1/t)^t", "(1, inf)", NO},
    {"t/(exp(t)-1)", "(0, inf)", YES},
    {"1/(exp(t)-1)", "(0, inf)", NO},
    {"pi/2-atan(t)", "(0, inf)", NO},
    {"pi/2-atan(t^2)", "(0, inf)", YES},
    {"1/sqrt(pi/2-asin(t))", "(0, 1)", YES},
    {"1/acos(t)^2", "(0, 1)", NO},
    {"1-erf(t)", "(0, inf)", YES},
    {"(1-erf(t))*exp(t^2)", "(0, inf)", NO},
    {"(1-erf(t))*exp(t^2)/t", "(1, inf)", YES},
    {"gamma(t)/gamma(t+3/2)", "(1, inf)", YES},
    {"gamma(t)/gamma(t+1)", "(1, inf)", NO},
    {"gamma(t)/gamma(t+3/2)", "(0, inf)", NO},
    {"gamma(2*t)/(4^t*gamma(t)^2*t^2)", "(1, inf)", YES},
    {"gamma(2*t)/(4^t*gamma(t)^2*t^(3/2))", "(1, inf)", NO},
    {"10^t/gamma(t)", "(0, inf)", YES},
    {"t^t*exp(-t)/gamma(t+1)", "(1, inf)", NO},
    {"beta(t, 2)", "(1, inf)", YES},
    {"abs(gamma(t))", "(-3/2, -1/2)", NO},
    {"sqrt(trigamma(t))", "(0, 1)", NO},
    {"sqrt(t*trigamma(t)-1)", "(0, 1)", YES},
    {"sqrt(t*trigamma(t)-1)", "(1, inf)", NO},
    {"trigamma(t)-1/t", "(1, inf)", YES},
    {"log(t)-digamma(t)", "(1, inf)", NO},
    {"sqrt(trigamma(t/2)-trigamma((t+1)/2)-2*(t+3)/(t*(t+1)^2))", "(1, inf)", YES},
    {"zeta(t)-1", "(2, inf)", YES},
    {"zeta(t)", "(1, 2)", NO},
    {"sqrt(-(t+log(1-t))/t)/(-(1-t)*log(1-t))", "(0, 1)", NO},
    {"sqrt(-(t+log(1-t))/t)/(-(1-t)*log(1-t))", "(0, 1/2)", YES},
    {"sqrt(1/t^2-exp(t)/(exp(t)-1)^2)", "(0, 1)", YES},
    {"abs(sin(t))/t", "(0, inf)", NO},
    {"sin(t)^2/t^2", "(0, inf)", YES},
    {"(2+sin(t))/t", "(1, inf)", NO},
    {"1/(t^2*(2+cos(t)))", "(1, inf)", YES},
    {"exp(cos(t))", "(-inf, inf)", NO},
    {"abs(sin(1/t))/t", "(0, 1)", NO},
    {"min(1, 1/t^2)", "(-inf, inf)", YES},
    {"max(1/t, 1/t^2)", "(1, inf)", NO},
    {"max(0, 1-abs(t))", "(-inf, inf)", YES},
    {"if(t < 1, 1, 1/t^2)", "(0, inf)", YES},
    {"if(t < 1, 1/(1-t), exp(-t))", "(0, inf)", NO},
    {"floor(t)/t^3", "(1, inf)", YES},
    {"1/t", "1..inf", NO},
    {"1/t^2", "1..inf", YES},
    {"1/t^2", "0..inf", NO},
    {"1/(t-1/2)^2", "0..inf", YES},
    {"1/t", "1..1000", YES},
    {"100^t/t!", "0..inf", YES},
    {"choose(2*t, t)/4^t", "0..inf", NO},
    {"choose(t, 3)/2^t", "3..inf", YES},
};

TEST_EACH(univariate_convergence_is_proved_by_asymptotics, LENGTH(univariate_cases)) {
    UnivariateCase example = univariate_cases[row];
    assert_convergence(check_univariate(build_expr(example.kernel), example.range, NULL),
                       example.finite, example.kernel);
}

// These exceed the symbolic methods, so the result may be UNKNOWN but must not be incorrect.
static const UnivariateCase hard_cases[] = {
    {"abs(sin(pi*t))/t", "1..inf", YES},
    {"t/(1+t^6*sin(t)^2)", "(0, inf)", YES},
    {"exp(t*sin(t))", "(0, inf)", NO},
    {"exp(-t)/abs(sin(t))", "(1, inf)", NO},
    {"exp(-t)/(t-floor(t))", "(1/2, inf)", NO},
    {"(sin(t)^2+cos(t)^2-1+1/t)/t", "(1, inf)", YES},
    {"max(0, sin(t)-cos(t)^2-1)+1/t^2", "(1, inf)", YES},
    {"1/abs(t^5-t-1)", "(0, inf)", NO},
    {"1/sqrt(abs(t^5-t-1))", "(0, inf)", YES},
    {"1/abs(digamma(t))", "(1, 2)", NO},
    {"1/(t-cos(t))^2", "(0, 1)", NO},
};

TEST_EACH(hard_integral_is_undecided_or_correct, LENGTH(hard_cases)) {
    Truth finite =
        check_univariate(build_expr(hard_cases[row].kernel), hard_cases[row].range, NULL).finite;
    ck_assert_msg(finite == UNKNOWN || finite == hard_cases[row].finite, "%s",
                  hard_cases[row].kernel);
}

static const struct {
    const char *kernel, *range, *assumptions, *condition;
} symbolic_cases[] = {
    {"t^(x-1)*(1-t)^(n-x-1)", "(0, 1)", "n in 1..inf; x in 0..n", "0 < x and x < n"},
    {"t^(x-1/2)*(1-t)^(n-x-1/2)", "(0, 1)", "n in 1..inf; x in 0..n", "0 < 1"},
    {"t^(a-1)*exp(-b*t)", "(0, inf)", NULL, "0 < a and 0 < b"},
    {"t^(-a)*exp(-b*t)", "(1, inf)", NULL, "0 < b or (b = 0 and 1 < a)"},
    {"1/(t*log(t)^a)", "(2, inf)", NULL, "1 < a"},
    {"1/(1+t^a)", "(0, inf)", NULL, "1 < a"},
    {"t^2/(1+t^2/v)^((v+1)/2)", "(-inf, inf)", "v in (0, inf)", "2 < v"},
    {"1/(t+c)", "(0, 1)", "c in [0, inf)", "0 < c"},
    {"1/abs(t-c)", "(0, 1)", NULL, "c < 0 or 1 < c"},
    {"exp(-sum(log(1+(y[i]-t)^2)))*t^2", "(-inf, inf)", "n in 1..inf; n = count(y)", "3/2 < n"},
};

TEST_EACH(symbolic_kernel_gives_exact_condition, LENGTH(symbolic_cases)) {
    Convergence result =
        check_univariate(build_expr(symbolic_cases[row].kernel), symbolic_cases[row].range,
                         symbolic_cases[row].assumptions);
    Expr actual = result.finite == UNKNOWN ? result.condition : ex_bool(result.finite == YES);
    Expr expected = build_expr(symbolic_cases[row].condition);
    ck_assert_msg(actual, "%s: %s", symbolic_cases[row].kernel,
                  render_message(result.reason, NOTATION_PLAIN));
    const Assumptions *assumptions =
        symbolic_cases[row].assumptions ? build_assumptions(symbolic_cases[row].assumptions) : NULL;
    Expr one = ex_int(1), two = ex_int(2);
    ck_assert_msg(actual == expected ||
                      check_equal_at_points(ex_if(actual, one, two), ex_if(expected, one, two),
                                            assumptions) == YES,
                  "%s: %s", symbolic_cases[row].kernel, render_expr(actual, NOTATION_PLAIN));
}

static Expr bind_columns(const char *text, const char *x, const char *y) {
    Expr symbols[] = {ex_indexed_symbol("x"), ex_indexed_symbol("y")},
         lists[] = {build_expr(x), build_expr(y)}, columns[2];
    for (int i = 0; i < 2; i++)
        columns[i] =
            ex_column(column_from_exprs(symbols[i]->name, (size_t)lists[i]->count, lists[i]->args));
    return ex_substitute_bound(build_expr(text), 2, symbols, columns);
}

static const char *const LOGISTIC = "exp(sum(y[i]*x[i]*t-log(1+exp(x[i]*t))))";

TEST(kernel_with_column_sum_is_decided) {
    const char *y = "[-1.5, 0.5, 4]";
    assert_convergence(
        check_univariate(bind_columns("t^4*exp(-sum(log(1+(y[i]-t)^2)))", y, y), REAL_LINE, NULL),
        YES, "Cauchy");
    assert_convergence(
        check_univariate(bind_columns("t^5*exp(-sum(log(1+(y[i]-t)^2)))", y, y), REAL_LINE, NULL),
        NO, "Cauchy");
    assert_convergence(
        check_univariate(bind_columns("exp(-sum(abs(y[i]-t)))", y, y), REAL_LINE, NULL), YES,
        "Laplace");
    assert_convergence(
        check_univariate(bind_columns("exp(-sum(log(abs(y[i]-t))))", y, y), REAL_LINE, NULL), NO,
        "poles at data");
    assert_convergence(
        check_univariate(bind_columns("exp(-sum(log(abs(y[i]-t)))/2)", y, y), REAL_LINE, NULL), YES,
        "weak poles");
    const char *scale = "t^2*exp(-sum(log(t^2+y[i]^2)))";
    assert_convergence(check_univariate(bind_columns(scale, y, "[0, 1, 2]"), POSITIVE, NULL), YES,
                       "one tie");
    assert_convergence(check_univariate(bind_columns(scale, y, "[0, 0, 2]"), POSITIVE, NULL), NO,
                       "two ties");
    const char *weibull = "exp(sum(t*log(y[i])-y[i]^t))";
    assert_convergence(check_univariate(bind_columns(weibull, y, "[0.6, 1, 2.5]"), POSITIVE, NULL),
                       YES, "Weibull");
    assert_convergence(check_univariate(bind_columns(weibull, y, "[1, 1, 1]"), POSITIVE, NULL), NO,
                       "Weibull at 1");
    assert_convergence(
        check_univariate(bind_columns(LOGISTIC, "[-1, 0, 2]", "[1, 0, 1]"), REAL_LINE, NULL), YES,
        "overlap");
    assert_convergence(
        check_univariate(bind_columns(LOGISTIC, "[-1, 0, 2]", "[0, 0, 1]"), REAL_LINE, NULL), NO,
        "separated");
}

TEST(large_sample_is_decided_without_unrolling) {
    enum { ROWS = 100000 };
    double *x = NEW_DOUBLES(ROWS), *y = NEW_DOUBLES(ROWS);
    for (int i = 0; i < ROWS; i++) {
        x[i] = round(1000 * sin(i)) / 1000;
        y[i] = x[i] > 0;
    }
    Expr symbols[] = {ex_indexed_symbol("x"), ex_indexed_symbol("y")};
    Expr columns[] = {ex_column(column_from_doubles("x", ROWS, x)),
                      ex_column(column_from_doubles("y", ROWS, y))};
    assert_convergence(
        check_univariate(ex_substitute_bound(build_expr(LOGISTIC), 2, symbols, columns), REAL_LINE,
                         NULL),
        NO, "separated");
    Expr weibull = build_expr("exp(sum(t*log(x[i]+2)-(x[i]+2)^t))");
    assert_convergence(
        check_univariate(ex_substitute_bound(weibull, 2, symbols, columns), POSITIVE, NULL), YES,
        "Weibull");
}

TEST(divergence_reason_names_limit_point_and_order) {
    const char *reason = render_message(
        check_univariate(build_expr("1/sqrt(t+1)"), POSITIVE, NULL).reason, NOTATION_UNICODE);
    ck_assert_msg(strstr(reason, "t → ∞") && (strstr(reason, "t^(−1/2)") || strstr(reason, "1/√t")),
                  "%s", reason);
}

static const struct {
    const char *kernel, *first, *second;
    Truth finite;
} bivariate_cases[] = {
    {"exp(-a^2-b)", "(-inf, inf)", "(0, inf)", YES},
    {"exp(-a^2)/b", "(-inf, inf)", "(0, inf)", NO},
    {"1/(1+a^2+b^2)", "(-inf, inf)", "(-inf, inf)", NO},
    {"1/(1+a^2+b^2)^2", "(-inf, inf)", "(-inf, inf)", YES},
    {"exp(-(a-b)^2)", "(-inf, inf)", "(-inf, inf)", NO},
    {"exp(-(1+a^2)/b^2)/b^3", "(-inf, inf)", "(0, inf)", YES},
    {"exp(-(1+a^2)/b^2)/b^2", "(-inf, inf)", "(0, inf)", NO},
    {"a*exp(-(1+a^2)/b^2)/b^4", "(-inf, inf)", "(0, inf)", YES},
    {"a*exp(-(1+a^2)/b^2)/b^3", "(-inf, inf)", "(0, inf)", NO},
    {"exp(-a)/(1+b)^a", "(0, inf)", "(0, inf)", NO},
    {"1/a", "(0, 1)", "(0, a)", YES},
    {"1/a^2", "(0, 1)", "(0, a)", NO},
};

TEST_EACH(bivariate_convergence_is_proved, LENGTH(bivariate_cases)) {
    Variable over[] = {{ex_symbol("a"), build_range(bivariate_cases[row].first)},
                       {ex_symbol("b"), build_range(bivariate_cases[row].second)}};
    assert_convergence(
        check_convergence(build_expr(bivariate_cases[row].kernel), 2, over, NULL, NULL),
        bivariate_cases[row].finite, bivariate_cases[row].kernel);
}

#define WEIBULL "*a^4*b^(-4*a-1)*exp(sum(a*log(y[i])-(y[i]/b)^a))"
#define SCHOOLS "*exp(-sum(log(x[i]^2+b^2)+(y[i]-a)^2/(x[i]^2+b^2))/2)"
#define CAUCHY "*exp(-sum(log(1+(y[i]-a)^2/b^2)))/b^5"
#define DOSES "*exp(sum(y[i]*(a+b*x[i])-5*log(1+exp(a+b*x[i]))))"

static const struct {
    const char *kernel, *first, *second, *x, *y;
    Truth finite;
} posterior_cases[] = {
    {"1" WEIBULL, "(0, inf)", "(0, inf)", "[1]", "[0.6, 1.3, 0.9, 2]", YES},
    {"a^2" WEIBULL, "(0, inf)", "(0, inf)", "[1]", "[0.6, 1.3, 0.9, 2]", YES},
    {"b" WEIBULL, "(0, inf)", "(0, inf)", "[1]", "[0.6, 1.3, 0.9, 2]", NO},
    {"1" SCHOOLS, "(-inf, inf)", "(0, inf)", "[15, 10, 16, 11]", "[28, 8, -3, 7]", YES},
    {"b" SCHOOLS, "(-inf, inf)", "(0, inf)", "[15, 10, 16, 11]", "[28, 8, -3, 7]", YES},
    {"a" SCHOOLS, "(-inf, inf)", "(0, inf)", "[15, 10, 16, 11, 9]", "[28, 8, -3, 7, 1]", YES},
    {"b^2" SCHOOLS, "(-inf, inf)", "(0, inf)", "[15, 10, 16, 11]", "[28, 8, -3, 7]", NO},
    {"1/b" SCHOOLS, "(-inf, inf)", "(0, inf)", "[15, 10, 16, 11]", "[28, 8, -3, 7]", NO},
    {"a^2" CAUCHY, "(-inf, inf)", "(0, inf)", "[1]", "[1, 2, 4, 8]", YES},
    {"b^3" CAUCHY, "(-inf, inf)", "(0, inf)", "[1]", "[1, 2, 4, 8]", NO},
    {"1" CAUCHY, "(-inf, inf)", "(0, inf)", "[1]", "[1, 1, 1, 8]", NO},
    {"b^2" DOSES, "(-inf, inf)", "(-inf, inf)", "[-0.86, -0.3, -0.05, 0.73]", "[0, 1, 3, 5]", YES},
    {"a/b" DOSES, "(-inf, inf)", "(-inf, inf)", "[-0.86, -0.3, -0.05, 0.73]", "[0, 1, 3, 5]", NO},
    {"1" DOSES, "(-inf, inf)", "(-inf, inf)", "[-0.86, -0.3, -0.05, 0.73]", "[0, 0, 3, 5]", NO},
};

TEST_EACH(bivariate_posterior_moment_is_decided, LENGTH(posterior_cases)) {
    Variable over[] = {{ex_symbol("a"), build_range(posterior_cases[row].first)},
                       {ex_symbol("b"), build_range(posterior_cases[row].second)}};
    Expr f =
        bind_columns(posterior_cases[row].kernel, posterior_cases[row].x, posterior_cases[row].y);
    assert_convergence(check_convergence(f, 2, over, NULL, NULL), posterior_cases[row].finite,
                       posterior_cases[row].kernel);
}

TEST(log_concavity_decides_three_parameters) {
    Variable over[] = {{ex_symbol("a"), make_real_range()},
                       {ex_symbol("b"), make_real_range()},
                       {ex_symbol("c"), make_real_range()}};
    const char *kernel = "exp(sum(y[i]*(a+b*x[i]+c*x[i]^2)-log(1+exp(a+b*x[i]+c*x[i]^2))))";
    const char *x = "[-3, -2, -1, 0, 1, 2, 3]";
    assert_convergence(
        check_convergence(bind_columns(kernel, x, "[0, 1, 0, 1, 1, 0, 1]"), 3, over, NULL, NULL),
        YES, "overlap");
    // A quadratic in x separates these outcomes, so the posterior is improper.
    ck_assert(
        check_convergence(bind_columns(kernel, x, "[0, 0, 1, 1, 1, 0, 0]"), 3, over, NULL, NULL)
            .finite != YES);
}
