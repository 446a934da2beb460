#include "harness.h"
#include "support.h"

#include "eval/grid_program.h"
#include "eval/log_integrand.h"
#include "expr/column.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "numeric/quadrature/density.h"
#include "numeric/quadrature/pooled_cdf.h"
#include "numeric/quadrature/prefix_moments.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

static const double ROWS[] = {0.23, 3.23, 3.57, 1.16, 1.46, 1.14, 0.48, 0.57};

static Expr bind_rows(const char *density) {
    const Column *column =
        column_from_doubles("y", LENGTH(ROWS), COPY_ARRAY(ROWS, LENGTH(ROWS), 0));
    return ex_substitute(build_expr(density), ex_symbol("y"), ex_column(column));
}

static const PrefixMoments *compute_all_prefixes(const char *prior, const char *density,
                                                 int dimension, const Variable *variables) {
    budget_reset();
    PrefixMoments *moments = NEW_ARRAY(PrefixMoments, LENGTH(ROWS));
    for (int k = 0; k < LENGTH(ROWS); k++)
        moments[k].row_count = k + 1;
    SequentialKernel kernel = {build_expr(prior), exprs_create_single(bind_rows(density)),
                               dimension, variables};
    compute_prefix_moments(&kernel, LENGTH(ROWS), moments);
    return moments;
}

TEST(prefix_means_match_normal_inverse_gamma_update) {
    Variable variables[] = {{ex_symbol("m"), make_real_range()},
                            {ex_symbol("v"), make_positive_range()}};
    // m | v ~ Normal(0, v), and v ~ InvGamma(4, 3).
    const PrefixMoments *moments = compute_all_prefixes(
        "v^(-11/2)*exp(-(6 + m^2)/(2*v))", "exp(-(y - m)^2/(2*v))/sqrt(v)", 2, variables);
    double sum = 0, squares = 0;
    for (int n = 1; n <= LENGTH(ROWS); n++) {
        sum += ROWS[n - 1];
        squares += ROWS[n - 1] * ROWS[n - 1];
        ck_assert(moments[n - 1].converged);
        ck_assert_double_eq_tol(moments[n - 1].means[0], sum / (n + 1), 1e-7);
        ck_assert_double_eq_tol(moments[n - 1].means[1],
                                (3 + (squares - sum * sum / (n + 1)) / 2) / (3 + n / 2.0), 1e-7);
    }
}

TEST(prefix_moments_include_narrow_prior_component) {
    Variable t = {ex_symbol("t"), make_real_range()};
    // Equal weights on Normal(0, 1) and Normal(2.1, 1e-8).
    const double means[] = {0, 2.1}, variances[] = {1, 1e-8};
    const PrefixMoments *moments = compute_all_prefixes(
        "exp(-t^2/2) + 10^4*exp(-10^8*(t - 21/10)^2/2)", "exp(-(y - t)^2/2)", 1, &t);
    double sum = 0;
    for (int n = 1; n <= LENGTH(ROWS); n++) {
        sum += ROWS[n - 1];
        double mass = 0, first = 0, second = 0;
        for (int k = 0; k < 2; k++) {
            double spread = variances[k] + 1.0 / n, distance = sum / n - means[k];
            double weight = exp(-distance * distance / (2 * spread)) / sqrt(spread);
            double mean = means[k] + distance * variances[k] / spread;
            mass += weight;
            first += weight * mean;
            second += weight * (mean * mean + variances[k] / (n * spread));
        }
        ck_assert(moments[n - 1].converged);
        ck_assert_double_eq_tol(moments[n - 1].means[0], first / mass, 1e-8);
        ck_assert_double_eq_tol(moments[n - 1].sd, sqrt(second / mass - pow(first / mass, 2)),
                                1e-8);
    }
}

TEST(prefix_with_infinite_variance_does_not_converge) {
    // The posterior of n rows is InvGamma(n, Σy), whose variance is finite only for n > 2.
    Variable t = {ex_symbol("t"), make_positive_range()};
    const PrefixMoments *moments = compute_all_prefixes("1/t", "exp(-y/t)/t", 1, &t);
    ck_assert(moments[LENGTH(ROWS) - 1].converged);
    ck_assert(!moments[0].converged && !moments[1].converged);
}

static const struct {
    const char *prior, *density, *range;
    double point;
} pooled_models[] = {
    {"t*exp(-t)", "t*exp(-t*y)", "(0, inf)", 0.9},
    {"exp(-t^2/50)", "1/(1 + 100*(y - t)^2)", "(-inf, inf)", 2.6},
    {"exp(-t^2/50) + 10^3*exp(-10^6*(t - 1)^2)", "exp(-(y - t)^2/2)", "(-inf, inf)", 1.1},
    {"1", "t*exp(-y) + (1 - t)*exp(-y/4)/4", "(0, 1)", 0.35},
};

TEST_EACH(pooled_decision_matches_quadrature, LENGTH(pooled_models)) {
    enum { SAMPLE_COUNT = 30, SIZE = 5 };
    const double tail = 0.2;
    budget_reset();
    Points values = {0};
    for (int k = 0; k < SAMPLE_COUNT * SIZE; k++)
        points_add(&values, 0.05 + (k * k * 37 % 101) / 101.0 * (1 + k / SIZE % 5));
    Variable t = {ex_symbol("t"), build_range(pooled_models[row].range)};
    Expr prior = build_expr(pooled_models[row].prior), y = ex_symbol("y"),
         density = build_expr(pooled_models[row].density);
    PooledCdf *pool = pooled_cdf_create(
        &(PooledProblem){prior, false, density, y, t, pooled_models[row].point, values});
    int central_count = 0;
    for (int k = 0; k < SAMPLE_COUNT; k++) {
        Points sample = {SIZE, values.items + (size_t)k * SIZE};
        Expr kernel = prior;
        for (int j = 0; j < SIZE; j++)
            kernel = ex_mul(kernel, ex_substitute(density, y, ex_real(sample.items[j])));
        Estimate cdf = density_compute_cdf(density_create(kernel, t), pooled_models[row].point);
        bool is_central = tail <= cdf.value && cdf.value <= 1 - tail;
        ck_assert(cdf.converged);
        ck_assert_int_eq(pooled_cdf_is_central(pool, sample, tail), is_central ? YES : NO);
        central_count += is_central;
    }
    ck_assert(0 < central_count && central_count < SAMPLE_COUNT);
}

TEST(pooled_decision_is_unknown_for_improper_posterior) {
    budget_reset();
    Points values = {2, COPY_ARRAY(ROWS, 2, 0)};
    PooledCdf *pool = pooled_cdf_create(&(PooledProblem){
        ex_int(1), false, build_expr("exp(-y^2/2) + exp(-(y - t)^2/2)"), ex_symbol("y"),
        (Variable){ex_symbol("t"), make_positive_range()}, 1, values});
    ck_assert_int_eq(pooled_cdf_is_central(pool, values, 0.025), UNKNOWN);
}

static const char *const grid_formulas[] = {"a/b*(y/b)^(a - 1)*exp(-(y/b)^a)",
                                            "expit(a - b*y)",
                                            "gamma(a + y)/gamma(a)",
                                            "1/(1 + (y - a)^2/b^2)",
                                            "b^y",
                                            "y"};

TEST_EACH(grid_matches_pointwise_values, LENGTH(grid_formulas)) {
    enum { COUNT = 4 };
    Expr e = build_expr(grid_formulas[row]);
    ExprList inputs = {3, (Expr[]){ex_symbol("y"), ex_symbol("a"), ex_symbol("b")}};
    GridProgram *program = grid_program_compile(e, inputs, 1, 2, COUNT);
    grid_program_set_axes(program, COUNT, ROWS);
    for (int run = 0; run < 2; run++) {
        const double *logs = grid_program_run(program, &ROWS[run]);
        for (int k = 0; k < COUNT * COUNT; k++) {
            const double point[] = {ROWS[run], ROWS[k % COUNT], ROWS[COUNT + k / COUNT]};
            double expected = ex_evaluate_at(ex_log(e), inputs.count, inputs.items, point);
            ck_assert_double_eq_tol(logs[k], expected, 1e-12 * (1 + fabs(expected)));
        }
    }
}
