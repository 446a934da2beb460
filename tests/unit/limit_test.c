#include "harness.h"
#include "support.h"

#include "algebra/test_points.h"
#include "calculus/limit.h"
#include "render/math.h"
#include "runtime/heap.h"

// Limits from above. `value` is NULL if the limit does not exist or depends on the sign of c.
static const struct {
    const char *f, *point, *value;
} limits[] = {
    {"(a + c*x)/(a + b + x)", "inf", "c"},
    {"x*c*(1 - c)/(a + b + x)^2", "inf", "0"},
    {"(1 + c/x)^x", "inf", "exp(c)"},
    {"sin(x)/x", "0", "1"},
    {"sin(x)/x", "inf", "0"},
    {"(tan(x) - sin(x))/x^3", "0", "1/2"},
    {"(sin(tan(x)) - tan(sin(x)))/x^7", "0", "-1/30"},
    {"x^x", "0", "1"},
    {"x^a*log(x)", "0", "0"},
    {"(x^c - 1)/(x - 1)", "1", "c"},
    {"sqrt(x^2 + x) - x", "inf", "1/2"},
    {"sqrt(x^2 + x) + x", "-inf", "-1/2"},
    {"(3^x + 5^x)^(1/x)", "inf", "5"},
    {"log(log(x))/log(x)", "inf", "0"},
    {"x!*exp(x)/x^(x + 1/2)", "inf", "sqrt(2*pi)"},
    {"gamma(x + a)/(gamma(x)*x^a)", "inf", "1"},
    {"choose(x, 3)*(a/x)^3*(1 - a/x)^(x - 3)", "inf", "a^3*exp(-a)/6"},
    {"gamma(x) - 1/x", "0", "-eulergamma"},
    {"x*(digamma(x) - log(x))", "inf", "-1/2"},
    {"x*exp(x^2)*(1 - erf(x))", "inf", "1/sqrt(pi)"},
    {"atan(x)", "-inf", "-pi/2"},
    {"1/(1 - x)", "1", "-inf"},
    {"abs(x)/x", "0", "1"},
    {"floor(x)", "2", "2"},
    {"floor(x)/x", "inf", "1"},
    {"sin(x)", "inf", NULL},
    {"x*sin(x)", "inf", NULL},
    {"(-1)^x", "inf", NULL},
    {"c*x", "inf", NULL},
    {"x^c", "inf", NULL},
    {"sqrt(-x)", "inf", NULL},
};

TEST_EACH(limit_from_above_equals_expected_value, LENGTH(limits)) {
    const Assumptions *assumptions = build_assumptions("a in (0, inf); b in (0, inf)");
    Expr actual = compute_limit(build_expr(limits[row].f), ex_symbol("x"),
                                build_expr(limits[row].point), FROM_ABOVE, assumptions);
    Expr expected = limits[row].value ? build_expr(limits[row].value) : NULL;
    ck_assert_msg(
        actual == expected ||
            (actual && expected && check_equal_at_points(actual, expected, assumptions) == YES),
        "%s: %s", limits[row].f, actual ? render_expr(actual, NOTATION_PLAIN) : "none");
}

TEST(one_sided_limits_differ_at_discontinuity) {
    Expr x = ex_symbol("x"), zero = ex_int(0);
    ck_assert(compute_limit(build_expr("exp(1/x)"), x, zero, FROM_BELOW, NULL) == zero);
    ck_assert(compute_limit(build_expr("exp(1/x)"), x, zero, FROM_ABOVE, NULL) == ex_inf());
    ck_assert(compute_limit(build_expr("floor(x)"), x, zero, FROM_BELOW, NULL) == ex_int(-1));
}
