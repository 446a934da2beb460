// The Gibbs and Metropolis samplers: agreement with closed forms, calibration, plots and CSV.
#include "calibration.h"
#include "harness.h"
#include "playback.h"
#include "support.h"

#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "plot/chain_plots.h"
#include "query/query.h"
#include "query/stepped_run.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const SteppedRun *run_sampler(const Model *model, bool is_gibbs, int count, int seed) {
    RunRequest request = {model, is_gibbs, count, count / 10, .seed = (unsigned long)seed};
    const SteppedRun *run = get_stepped_run(COPY(&request));
    ck_assert_msg(run, "%s", get_error_text());
    return run;
}

static ChainValues get_kept_draws(const SteppedRun *run, Expr quantity) {
    ChainValues draws;
    ck_assert(run_evaluate_quantity(&run->run, quantity, &draws));
    return discard_draws(draws, run->run.discarded_count);
}

#define REALS "y = [0.3, 1.4, 2.2, 0.9, 3.1, 2.6]"
#define COVARIATE "x = [-1.2, -0.4, 0.1, 0.5, 0.9, 1.7], "
#define PAIRS "observe y = [[1, 2], [2, 4], [3, 3], [0, 1], [2, 1]]"

// `kind` is that of the first conditional, and `quantity` has a closed-form mean and variance.
static const struct {
    const char *statements, *quantity;
    ConditionalKind kind;
} closed_forms[] = {
    {"likelihood y[i] | a, b, v ~ Normal(a + b*x[i], v); prior a, b | v ~ Normal(1, 4*v); prior v "
     "~ InvGamma(6, 5); observe " COVARIATE REALS,
     "b", CONDITIONAL_FAMILY},
    {"likelihood y[i] | m, s ~ Normal(m, s^2); prior jeffreys; observe n = 12, mean(y) = 2, var(y) "
     "= 3",
     "s", CONDITIONAL_FAMILY},
    {"likelihood y[i] | t[i] ~ Normal(t[i], 1); prior t[i] | m ~ Normal(m, 2); prior m ~ Normal(0, "
     "9); observe " REALS,
     "m", CONDITIONAL_FAMILY},
    {"likelihood y[i] | t ~ Uniform(0, t); prior t ~ Pareto(4, 1); observe " REALS, "t",
     CONDITIONAL_FAMILY},
    {"likelihood y | m ~ Normal(m, 1); prior m ~ Normal(0, 1) on (0, inf); observe -3", "m",
     CONDITIONAL_FAMILY},
    {"likelihood y | m ~ Laplace(m, 1); prior m ~ Normal(0, 4); observe 2", "m",
     CONDITIONAL_UNNAMED},
    {"likelihood y | k, p ~ Binomial(k, p); prior k ~ Poisson(9); prior p ~ Beta(2, 4); observe 5",
     "k", CONDITIONAL_DISCRETE},
    {"likelihood y | p ~ Multinomial(20, p); prior p ~ Dirichlet([1, 2, 3, 1]); observe y = [2, 9, "
     "0, 9]",
     "p[3]", CONDITIONAL_DIRICHLET},
    {"likelihood y[i] | a, b ~ Normal(a + b*x[i], 2); prior a, b ~ MultivariateNormal([0, 1], [[4, "
     "1], [1, 2]]); observe " COVARIATE REALS,
     "a + b", CONDITIONAL_NORMAL},
};

static void assert_mean_within_error(const SteppedRun *run, Expr quantity, double expected) {
    DrawDiagnostics diagnostics = diagnose_draws(get_kept_draws(run, quantity));
    ck_assert_double_gt(diagnostics.bulk_ess, 100);
    ck_assert_double_eq_tol(diagnostics.mean, expected, 4 * diagnostics.mcse);
}

TEST_EACH(moments_agree_with_closed_forms, 2 * LENGTH(closed_forms)) {
    bool is_gibbs = row % 2;
    const Model *model = build_model(closed_forms[row / 2].statements);
    Expr quantity = build_expr(closed_forms[row / 2].quantity);
    const Distribution *exact = model_compute_posterior(model, NULL);
    double mean = ex_evaluate(dist_compute_mean(exact, quantity));
    const SteppedRun *run = run_sampler(model, is_gibbs, 4000, row + 1);
    if (is_gibbs)
        ck_assert_int_eq(run->state->conditionals.items[0].kind, closed_forms[row / 2].kind);
    assert_mean_within_error(run, quantity, mean);
    assert_mean_within_error(run, ex_powi(ex_sub(quantity, ex_real(mean)), 2),
                             ex_evaluate(dist_compute_variance(exact, quantity)));
}

// About the mean (1, 2) the data have the scatter matrix [[7, 4], [4, 7]]. With the prior's that is
// [[9, 5], [5, 9]], and there are 9 + 5 degrees of freedom.
TEST_EACH(wishart_block_has_its_closed_form_moments, 2) {
    const Model *model = build_model(
        row ? "likelihood y[i] | S ~ MultivariateNormal([1, 2], S^-1); prior S ~ "
              "Wishart(9, [[2/3, -1/3], [-1/3, 2/3]]); " PAIRS
            : "likelihood y[i] | S ~ MultivariateNormal([1, 2], S); prior S ~ InvWishart(9, [[2, "
              "1], [1, 2]]); " PAIRS);
    const SteppedRun *run = run_sampler(model, true, 3000, row + 1);
    ck_assert_int_eq(run->state->conditionals.items[0].kind, CONDITIONAL_WISHART);
    Expr diagonal = ex_symbol("S[2,2]"), corner = ex_symbol("S[1,2]");
    assert_mean_within_error(run, diagonal, row ? 14 * 9.0 / 56 : 9.0 / 11);
    assert_mean_within_error(run, corner, row ? 14 * -5.0 / 56 : 5.0 / 11);
    // The diagonal entry is 9/56 times χ² on 14 degrees of freedom, or 9 over χ² on 13.
    assert_mean_within_error(run, ex_powi(diagonal, 2),
                             row ? pow(9.0 / 56, 2) * 14 * 16 : 81.0 / (11 * 9));
}

static bool draw_for_calibration(const Model *model, int sampler, int seed, ExprList symbols,
                                 ChainValues *draws) {
    const SteppedRun *run = run_sampler(model, sampler, sampler ? 150 : 1000, seed);
    for (int k = 0; k < symbols.count; k++)
        draws[k] = get_kept_draws(run, symbols.items[k]);
    return true;
}

TEST_EACH(posterior_quantiles_of_true_values_are_uniform, 2) {
    assert_calibrated(draw_for_calibration, row);
}

#define NORMAL_MODEL                                                                               \
    "likelihood y[i] | m, v ~ Normal(m, v); prior m ~ Normal(0, 9); prior v ~ InvGamma(3, 3); "    \
    "observe " REALS

TEST(run_depends_on_the_seed_and_returns_after_undo) {
    build_model(NORMAL_MODEL);
    const char *first = playback_retain(playback_run("seed 3; gibbs 50; diagnostics"));
    ck_assert_str_eq(first, playback_run("seed 3; gibbs 50; diagnostics"));
    const char *diagnostics = playback_retain(playback_run("diagnostics"));
    playback_run("gibbs 50");
    ck_assert_str_ne(diagnostics, playback_run("diagnostics"));
    playback_run("undo");
    ck_assert_str_eq(diagnostics, playback_run("diagnostics"));
}

TEST(interrupt_stops_a_run) {
    const Model *model = build_model(NORMAL_MODEL);
    run_sampler(model, true, 1, 1);
    request_interrupt();
    ck_assert(!get_stepped_run(&(RunRequest){model, true, .iteration_count = MAX_ITERATIONS}));
    ck_assert_int_eq(error_get_current()->kind, ERROR_INTERRUPT);
}

TEST(saved_draws_have_quoted_names_and_omit_the_burn_in) {
    enter_temporary_directory();
    build_model("likelihood y[i] | t ~ Normal(t[g[i]], 1); prior t[j] ~ Normal(0, 4); observe g = "
                "[\"=1+1\", \"a,b\"], y = [1, 2]; gibbs 5 burnin 3; save draws \"draws.csv\"");
    const char *csv = read_whole_file("draws.csv");
    ck_assert_str_eq(take_line(&csv), "chain,iteration,\"t[\"\"=1+1\"\"]\",\"t[\"\"a,b\"\"]\"");
    for (int k = 0; k < 2 * CHAIN_COUNT; k++)
        ck_assert(
            string_starts_with(take_line(&csv), string_format("%d,%d,", k / 2 + 1, k % 2 + 4)));
    ck_assert_ptr_null(take_line(&csv));
    assert_contains(playback_run("save draws \"draws.csv\""), "Saved");
    write_whole_file("data.csv", "y\n1\n");
    assert_contains(playback_run("save draws \"data.csv\""), "exists already");
}

// The prior keeps s^2 near 100, so a column of s would be near 10.
TEST(transformed_parameter_is_saved_under_its_own_name) {
    enter_temporary_directory();
    build_model(
        "likelihood y[i] | t[i] ~ Poisson(exp(t[i])); prior t[i] | s ~ Normal(0, s^2); prior "
        "s^2 ~ InvGamma(1000, 100000); observe y = [1, 2]; gibbs 20; save draws "
        "\"draws.csv\"");
    const char *csv = read_whole_file("draws.csv");
    ck_assert(string_starts_with(take_line(&csv), "chain,iteration,\"s^2\","));
    assert_close(strtod(take_line(&csv) + strlen("1,3,"), NULL), 100, 0.2);
}

TEST(plots_show_running_means_and_autocorrelations) {
    enum { CHAIN_LENGTH = 100 };
    double *values = NEW_DOUBLES(CHAIN_COUNT * CHAIN_LENGTH);
    for (int k = 0; k < CHAIN_COUNT * CHAIN_LENGTH; k++)
        values[k] = k % 2 ? 1 : 3;
    ChainPlotData data = {format_message("x"), {CHAIN_LENGTH, values}, 11, 2};
    const Plot *plot = build_running_mean_plot(data);
    ck_assert_double_eq(plot->curves[1].x[2], 13);
    assert_close(plot->curves[1].y[2], 7.0 / 3, 1e-12);
    ck_assert_double_eq(plot->curves[CHAIN_COUNT].y[0], 2);
    plot = build_autocorrelation_plot(data);
    assert_close(plot->curves[0].y[1], -0.99, 1e-12);
    assert_close(plot->curves[0].y[2], 0.98, 1e-12);
}
