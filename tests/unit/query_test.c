// Queries by quadrature of a kernel must agree with the formulas of its named family.
#include "harness.h"
#include "support.h"

#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "numeric/random.h"
#include "playback.h"
#include "query/numeric_marginal.h"
#include "query/query.h"
#include "runtime/heap.h"

#include "query/answer_check.h"
#include "runtime/string_buffer.h"

#include <math.h>

// Format strings that each take three integers.
static const char *const conjugate_models[] = {
    "likelihood y | t ~ Binomial(n, t); prior t ~ Beta(%d/4, 3/2); observe y = %d, n = 60 + %d",
    "likelihood y[i] | t ~ Poisson(t); prior t ~ Gamma(%d/4, 1/2); observe %d %d",
    "likelihood y[i] | t ~ Normal(t, 2); prior t ~ Normal(%d, 9); observe %d %d",
    "likelihood y[i] | t ~ Normal(0, t); prior t ~ InvGamma(2 + %d/4, 1); observe %d %d",
    "likelihood y[i] | t ~ Uniform(0, t); prior t ~ Pareto(1 + %d/4, 1); observe %d %d",
    "likelihood y[i] | t ~ Geometric(t); prior t ~ Beta(%d/4, 1); observe %d %d",
};

enum { DATASET_COUNT = 4 };

static const Distribution *create_random_posterior(int row) {
    RandomGenerator *random = random_create((unsigned long)row + 1);
    int numbers[3];
    for (int i = 0; i < LENGTH(numbers); i++)
        numbers[i] = 1 + random_draw_index(random, 50);
    playback_start();
    playback_run(
        string_format(conjugate_models[row / DATASET_COUNT], numbers[0], numbers[1], numbers[2]));
    ck_assert(!playback_has_failed());
    const Distribution *dist =
        model_compute_posterior(session_get_state(playback_get_session()).model, NULL);
    ck_assert(dist_is_kind(dist, DIST_FAMILY));
    return dist;
}

static const Distribution *copy_without_family(const Distribution *named) {
    Distribution *dist = dist_create(1, named->variables, named->assumptions);
    dist->kernel = named->kernel;
    dist->propriety = named->propriety;
    return dist;
}

static void assert_agreement(Expr numerical, Expr exact, double scale) {
    ck_assert(numerical && exact);
    ck_assert_double_eq_tol(ex_evaluate(numerical), ex_evaluate(exact), 1e-8 * scale);
}

TEST_EACH(quadrature_agrees_with_conjugate_formulas, LENGTH(conjugate_models) * DATASET_COUNT) {
    const Distribution *named = create_random_posterior(row), *unnamed = copy_without_family(named);
    Expr t = build_expr("t"), level = build_expr("0.95");
    double scale = ex_evaluate(dist_compute_sd(named, t));
    ck_assert(ex_is_kind(dist_compute_mean(unnamed, t), EX_REAL));
    assert_agreement(dist_compute_mean(unnamed, t), dist_compute_mean(named, t), scale);
    assert_agreement(dist_compute_sd(unnamed, t), dist_compute_sd(named, t), scale);
    assert_agreement(dist_compute_mode(unnamed, t), dist_compute_mode(named, t), scale);
    Expr bounds = dist_compute_interval(named, t, level),
         unnamed_bounds = dist_compute_interval(unnamed, t, level);
    for (int i = 0; i < 2; i++) {
        assert_agreement(unnamed_bounds->args[i], bounds->args[i], scale);
        assert_agreement(dist_compute_pdf(unnamed, t, bounds->args[i]),
                         dist_compute_pdf(named, t, bounds->args[i]), 1 / scale);
    }
    Expr upper_tail = ex_less(dist_compute_quantile(named, t, build_expr("1 - 1e-9")), t);
    assert_close(ex_evaluate(dist_compute_probability(unnamed, upper_tail)), 1e-9, 1e-6);
}

TEST_EACH(hpd_interval_has_requested_level_and_minimum_width,
          LENGTH(conjugate_models) * DATASET_COUNT) {
    const Distribution *dist = create_random_posterior(row);
    Expr t = build_expr("t"), level = build_expr("0.9");
    Expr region = dist_compute_hpd(dist, t, level),
         equal_tailed = dist_compute_interval(dist, t, level);
    double lo = ex_evaluate(region->args[0]), hi = ex_evaluate(region->args[1]);
    NumericMarginal *marginal = marginal_create(dist, t);
    assert_close(marginal_compute_tail(marginal, hi, false) -
                     marginal_compute_tail(marginal, lo, false),
                 0.9, 1e-9);
    ck_assert_double_le(hi - lo, ex_evaluate(ex_sub(equal_tailed->args[1], equal_tailed->args[0])) *
                                     (1 + 1e-12));
    if (lo > marginal_get_support(marginal).lo)
        assert_close(marginal_compute_pdf(marginal, lo), marginal_compute_pdf(marginal, hi), 1e-7);
}

static const struct {
    const char *value, *bounds, *assumptions;
    bool is_accepted;
} bounded_values[] = {
    {"1", "(0, 1)", "", true},
    {"2", "(0, 1)", "", false},
    {"[1/2, -1/100]", "(0, 1)", "", false},
    {"inf", "(0, inf)", "", true},
    {"x/n", "(0, 1)", "n in 1..inf; x in 0..n", true},
    {"a - 100", "(0, inf)", "a in (0, inf)", false},
    {"max(y)", "(0, t)", "t in (0, inf); y[i] in (0, t)", true},
    // Wrong only on a boundary.
    {"if(p = 0, 2, p)", "(0, 1)", "p in [0, 1]", false},
    {"(x - 1)/n", "(0, 1)", "n in 1000..inf; x in 0..n", false},
};

TEST_EACH(value_outside_its_bounds_is_an_error, LENGTH(bounded_values)) {
    Expr value = build_expr(bounded_values[row].value);
    Expr result = require_within(value, build_range(bounded_values[row].bounds), "value",
                                 build_assumptions(bounded_values[row].assumptions));
    ck_assert_ptr_eq(result, bounded_values[row].is_accepted ? value : NULL);
    ck_assert_int_eq(error_get_current()->kind, result ? ERROR_NONE : ERROR_UNABLE);
}

TEST(reversed_interval_is_an_error) {
    const Distribution *dist = create_random_posterior(0);
    Expr t = dist->variables[0].symbol;
    ck_assert(check_answer(build_expr("[1/4, 1/2]"), ANSWER_INTERVAL, dist, t, NULL));
    ck_assert(!check_answer(build_expr("[1/2, 1/4]"), ANSWER_INTERVAL, dist, t, NULL));
}
