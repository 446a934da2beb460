// Sign inference: the signs that it must prove, and its soundness on random formulas.
#include "harness.h"
#include "random_formula.h"
#include "support.h"

#include "algebra/sign.h"
#include "algebra/test_points.h"
#include "expr/evaluate.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

enum { POSITIVE = MAY_BE_POSITIVE, NEGATIVE = MAY_BE_NEGATIVE, ZERO = MAY_BE_ZERO };

static const struct {
    const char *formula, *assumptions;
    unsigned signs;
} cases[] = {
    {"1 - p + p^2", "p in (0, 1)", POSITIVE},
    {"p^2 - p", "p in (0, 1)", NEGATIVE},
    {"n - k", "n in 1..inf; k in 0..n", POSITIVE | ZERO},
    {"n - k + 1/2", "n in 1..inf; k in 0..n", POSITIVE},
    {"1/k!", "k in 0..20", POSITIVE},
    {"choose(20, k)", "k in 0..20", POSITIVE},
    {"x^2 - x + 1", "a > 0", POSITIVE},
    {"x^2 - 2*x*y + y^2", "a > 0", POSITIVE | ZERO},
    {"x - y", "a > 0", ANY_SIGN},
    {"b - a", "a < b", POSITIVE},
    {"t - b", "b > 0; t in (max(b, x), inf)", POSITIVE},
    {"1 - exp(-a)", "a > 0", POSITIVE},
    {"exp(a) - 1 - a", "a > 0", POSITIVE},
    {"p + log(1 - p)", "p in (0, 1)", NEGATIVE},
    {"a*trigamma(a) - 1", "a > 0", POSITIVE},
    {"trigamma(a) - trigamma(a + b)", "a > 0; b > 0", POSITIVE},
    {"sqrt(p) - p", "p in (0, 1)", POSITIVE},
    {"sin(w)*cos(w)", "w in (0, pi/2)", POSITIVE},
    {"1 + r*y", "r in (-1, 1); y in (-1, 1)", POSITIVE},
    {"1/(p - 1/2) + 3", "p in (0, 1)", ANY_SIGN},
    {"sum(y^2) - sum(y)^2/n", "n in 1..inf; n = count(y[i])", POSITIVE | ZERO},
    {"pi - 355/113", "a > 0", NEGATIVE},
};

TEST_EACH(infers_expected_sign_set, LENGTH(cases)) {
    unsigned signs =
        infer_signs(build_expr(cases[row].formula), build_assumptions(cases[row].assumptions));
    ck_assert_msg(signs == cases[row].signs, "%s has signs %u", cases[row].formula, signs);
}

TEST(decides_conditions) {
    const Assumptions *assumptions = build_assumptions("n in 1..inf; k in 0..n");
    ck_assert_int_eq(decide_condition(build_expr("0 < k + 1 and k <= n"), assumptions), YES);
    ck_assert_int_eq(decide_condition(build_expr("k > n"), assumptions), NO);
    ck_assert_int_eq(decide_condition(build_expr("0 < k and k < n"), assumptions), UNKNOWN);
}

TEST_EACH(inferred_signs_hold_at_random_points, 8) {
    const Assumptions *assumptions = create_random_formula_assumptions();
    int proved_count = 0;
    for (unsigned seed = 100U * (unsigned)row; seed < 100U * (unsigned)(row + 1); seed++) {
        budget_reset();
        Expr e = generate_random_formula(seed);
        unsigned signs = infer_signs(e, assumptions);
        proved_count += signs != ANY_SIGN;
        TestPoint test_point;
        for (unsigned point = 0;
             point < 8 && signs != ANY_SIGN && draw_test_point(e, assumptions, point, &test_point);
             point++) {
            double sign = ex_evaluate_sign(substitute_test_point(&test_point, e));
            ck_assert_msg(isnan(sign) || (signs & (1U << (int)(sign + 1))),
                          "the sign of %s is not in the inferred set %u",
                          render_expr(e, NOTATION_PLAIN), signs);
        }
    }
    ck_assert_int_gt(proved_count, 15);
}
