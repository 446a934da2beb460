// The samplers: gradients, diagnostics, agreement with closed forms, and calibration.
#include "calibration.h"
#include "harness.h"
#include "playback.h"
#include "support.h"

#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "inference/mcmc/proposal.h"
#include "query/query.h"
#include "query/sampled_marginal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#define COVARIATE "x = [-1.2, -0.4, 0.1, 0.5, 0.9, 1.7], "
#define GROUPS "g = [1, 1, 2, 2, 3, 3], "
#define REALS "y = [0.3, 1.4, 2.2, 0.9, 3.1, 2.6]"
#define OUTCOMES "y = [0, 1, 0, 1, 1, 0]"
#define COUNTS "y = [0, 2, 1, 4, 0, 7]"
#define COEFFICIENTS "; prior a, b, c ~ Normal(0, 4); observe "

// Between them, these use every operation of a tape.
static const char *const gradient_models[] = {
    "likelihood y[i] | a, b, c ~ Bernoulli(pnorm(a + b*x[i] + c*x[i]^2))" COEFFICIENTS COVARIATE
        OUTCOMES,
    "likelihood y[i] | a, b, c ~ Binomial(8, expit(a + b*x[i] + c*x[i]^2))" COEFFICIENTS COVARIATE
        COUNTS,
    "likelihood y[i] | a, b, c ~ Bernoulli(1 - exp(-exp(a + b*x[i] + c*x[i]^2)))" COEFFICIENTS
        COVARIATE OUTCOMES,
    "likelihood y[i] | a, b, c ~ NegBinomial(exp(c), expit(a + b*x[i]))" COEFFICIENTS COVARIATE
        COUNTS,
    "likelihood y[i] | a, b, c ~ Laplace(a*sin(b*x[i]) + max(c, x[i]), 2)" COEFFICIENTS COVARIATE
        REALS,
    "likelihood y[i] | a, b, s, v ~ StudentT(v, a + b*x[i], s); prior a, b ~ Cauchy(0, 2); prior "
    "s, v ~ Gamma(3, 1); observe " COVARIATE REALS,
    "likelihood y[i] | a, b, k ~ Gamma(k, exp(a + b*x[i])); prior a, b ~ Normal(0, 4); prior k ~ "
    "Uniform(1, 5); observe " COVARIATE REALS "; observe x = [0, 1], y > [1, 2]",
    "likelihood y[i] | w, m ~ w[1]*Normal(m[1], 1) + w[2]*Normal(m[2], 1) + w[3]*Normal(m[3], 1); "
    "prior w ~ Dirichlet([2, 3, 4]); prior m[j] ~ Normal(0, 9); observe " REALS,
    "likelihood y[i] | m, z, s ~ Normal(m[z[i]], s[z[i]]^2); prior z[i] | w ~ Categorical(w); "
    "prior w ~ Dirichlet([2, 2]); prior m[j] ~ Normal(0, 9); prior s[j] ~ Gamma(2, 1); "
    "observe " REALS,
    "likelihood y[i] | a, b, c, k ~ Poisson(exp(if(x[i] <= k/4, a, b) + c*x[i])); prior k ~ "
    "DiscreteUniform(-4, 6)" COEFFICIENTS COVARIATE COUNTS,
    "likelihood y[i] | t, b ~ Poisson(exp(t[g[i]] + b*x[i])); prior t[j] | m, s ~ Normal(m, s^2); "
    "prior m, b ~ Normal(0, 4); prior s ~ HalfNormal(1); observe " GROUPS COVARIATE COUNTS,
    "likelihood y[i] | t, b ~ Poisson(t[g[i]]*exp(b*x[i])); prior t[j] | m, s ~ Gamma(m, s); prior "
    "b ~ Normal(0, 4); prior m, s ~ Gamma(2, 1); observe " GROUPS COVARIATE COUNTS,
    "likelihood y[i] | p ~ Binomial(8, p[g[i]]); prior p[j] | a, b ~ Beta(a, b); prior a, b ~ "
    "Gamma(2, 1); observe " GROUPS COUNTS,
};

TEST_EACH(gradient_matches_finite_differences, LENGTH(gradient_models)) {
    const double step = 1e-5;
    const ModelGraph *graph = build_model_graph(build_model(gradient_models[row]));
    ck_assert(graph);
    Target *target = target_create(graph, find_predictors(graph), NULL);
    RandomGenerator *random = random_create((unsigned long)row + 1);
    double *point = NEW_DOUBLES(target->dimension), *gradient = NEW_DOUBLES(target->dimension);
    for (int trial = 0; trial < 4; trial++) {
        for (int k = 0; k < target->dimension; k++)
            point[k] = random_draw_normal(random) / 2;
        ck_assert(isfinite(target_evaluate(target, point, gradient)));
        for (int k = 0; k < target->dimension; k++) {
            point[k] += step;
            double above = target_evaluate(target, point, NULL);
            point[k] -= 2 * step;
            double slope = (above - target_evaluate(target, point, NULL)) / (2 * step);
            point[k] += step;
            ck_assert_double_eq_tol(gradient[k], slope, 1e-5 * (1 + fabs(slope)));
        }
        target_fit_standardization(target, point);
    }
}

TEST_EACH(each_lane_agrees_with_evaluation_at_one_point, LENGTH(gradient_models)) {
    const ModelGraph *graph = build_model_graph(build_model(gradient_models[row]));
    Target *target = target_create(graph, find_predictors(graph), NULL);
    int size = target->dimension;
    RandomGenerator *random = random_create_fast((unsigned long)row + 1);
    Lanes *points = NEW_LANES(size), *gradients = NEW_LANES(size), values;
    double *point = NEW_DOUBLES(size), *expected = NEW_DOUBLES(size);
    for (int trial = 0; trial < 4; trial++) {
        random_fill_normal(random, LANE_COUNT * size, (double *)points);
        points[0][trial] = NAN; // which must not affect the other lanes
        target_evaluate_lanes(target, points, &values, gradients);
        ck_assert(values[trial] == -INFINITY);
        for (int offset = 1; offset < LANE_COUNT; offset++) {
            int lane = (trial + offset) % LANE_COUNT;
            read_lane(points, lane, size, point);
            assert_close(values[lane], target_evaluate(target, point, expected), 1e-11);
            for (int k = 0; k < size; k++)
                ck_assert_double_eq_tol(gradients[k][lane], expected[k],
                                        1e-8 * (1 + fabs(expected[k])));
        }
        target_fit_standardization(target, point);
    }
}

TEST(exp_and_log_in_lanes_agree_with_libm) {
    for (int k = -7000; k <= 7000; k++) {
        Lanes x = {k / 10.0, k / 9973.0, k * 1e-12, sin(k)}, powers = compute_lane_exp(x),
              logs = compute_lane_log(powers);
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (!(fabs(powers[lane] / exp(x[lane]) - 1) < 1e-15 &&
                  fabs(logs[lane] - log(powers[lane])) <= 1e-15 * fabs(logs[lane])))
                ck_abort_msg("exp or log is inaccurate for x = %.17g", x[lane]);
    }
    Lanes powers = compute_lane_exp((Lanes){-INFINITY, -800, 800, NAN});
    ck_assert(powers[0] == 0 && powers[1] == 0 && powers[2] == INFINITY && isnan(powers[3]));
    Lanes logs = compute_lane_log((Lanes){0, -1, INFINITY, 1});
    ck_assert(logs[0] == -INFINITY && isnan(logs[1]) && logs[2] == INFINITY && logs[3] == 0);
}

static const struct {
    const char *statements, *quantity;
    bool is_gaussian;
} conjugate_models[] = {
    {"likelihood y[i] | a, b, v ~ Normal(a + b*x[i], v); prior a, b | v ~ Normal(1, 4*v); prior v "
     "~ InvGamma(6, 5); observe " COVARIATE REALS,
     "b", true},
    {"likelihood y[i] | a, b, v ~ Normal(a + b*x[i], v); prior a, b | v ~ Normal(1, 4*v); prior v "
     "~ InvGamma(6, 5); observe " COVARIATE REALS,
     "v", true},
    {"likelihood y[i] | t[i] ~ Normal(t[i], 1); prior t[i] | m ~ Normal(m, 2); prior m ~ Normal(0, "
     "9); observe " REALS,
     "m", true},
    {"likelihood y | p ~ Multinomial(20, p); prior p ~ Dirichlet([1, 2, 3, 1]); observe y = [2, 9, "
     "0, 9]",
     "p[3]", false},
};

TEST_EACH(sampler_agrees_with_closed_form, MARKOV_SAMPLER_COUNT *LENGTH(conjugate_models)) {
    SamplerKind kind = row % MARKOV_SAMPLER_COUNT;
    const Model *model = build_model(conjugate_models[row / MARKOV_SAMPLER_COUNT].statements);
    Expr quantity = build_expr(conjugate_models[row / MARKOV_SAMPLER_COUNT].quantity);
    const Distribution *exact = model_compute_posterior(model, NULL);
    const double expected[] = {
        ex_evaluate(dist_compute_mean(exact, quantity)),
        ex_evaluate(dist_compute_sd(exact, quantity)),
        ex_evaluate(dist_compute_quantile(exact, quantity, ex_fraction(9, 10)))};
    const Statistic statistics[] = {STATISTIC_MEAN, STATISTIC_SD, STATISTIC_QUANTILE};
    PosteriorSample *sample = get_posterior_sample(model, (unsigned long)row + 1);
    ck_assert(sample);
    Chains *chains = sample_get_chains(sample, kind);
    ck_assert_int_eq(chains != NULL, kind > SAMPLER_COLLAPSED ||
                                         conjugate_models[row / MARKOV_SAMPLER_COUNT].is_gaussian);
    for (int k = 0; chains && k < LENGTH(statistics); k++) {
        SampledEstimate estimate;
        ck_assert(estimate_from_chains(
            sample, chains, &(SampledQuestion){statistics[k], quantity, .probability = 0.9},
            &estimate));
        ck_assert_double_ge(estimate.ess, TARGET_ESS);
        ck_assert_double_eq_tol(estimate.value, expected[k], 4 * estimate.mcse);
    }
}

#define SCALED_HIERARCHY                                                                           \
    "likelihood y[i] | t[i], v ~ Normal(t[i], v); prior t[i] | v ~ Normal(1, 2*v); prior v ~ "     \
    "InvGamma(6, 5); observe " REALS

// Each y is N(1, 3v) given v, so the data have a multivariate t distribution.
TEST_EACH(mean_importance_weight_is_the_marginal_likelihood, 2) {
    const double half_squares = (0.49 + 0.16 + 1.44 + 0.01 + 4.41 + 2.56) / 6;
    double expected =
        exp(6 * log(5) + lgamma(9) - lgamma(6) - 3 * log(6 * M_PI) - 9 * log(5 + half_squares));
    SamplerKind kind = SAMPLER_COLLAPSED + row;
    PosteriorSample *sample = get_posterior_sample(build_model(SCALED_HIERARCHY), 1);
    sample->is_attempted[SAMPLER_COLLAPSED] = kind == SAMPLER_INDEPENDENCE;
    SampledEstimate estimate;
    ck_assert(estimate_marginal_likelihood(sample, &estimate));
    ck_assert_int_eq(estimate.sampler, kind);
    ck_assert_int_eq(sample->chains[kind]->proposal->laplace != NULL, kind == SAMPLER_INDEPENDENCE);
    ck_assert_double_eq_tol(estimate.value, expected, 4 * estimate.mcse);
    ck_assert_double_lt(estimate.mcse, 0.01 * expected);
}

TEST(refined_proposal_keeps_the_marginal_likelihood) {
    PosteriorSample *sample = get_posterior_sample(build_model(gradient_models[0]), 1);
    SampledEstimate before, after;
    ck_assert(estimate_marginal_likelihood(sample, &before));
    Chains *chains = sample->chains[before.sampler];
    const double *points[] = {(double[]){2, -1, 0}, (double[]){-2, 2, -2}};
    int count = chains->proposal->mixture->count;
    chains->proposal =
        refine_proposal(chains->proposal, LENGTH(points), points, random_create_fast(2));
    ck_assert_int_ge(chains->proposal->mixture->count, count + LENGTH(points));
    ck_assert(estimate_marginal_likelihood(sample, &after));
    ck_assert_double_eq_tol(after.value, before.value, 4 * hypot(before.mcse, after.mcse));
}

// The posterior of v is inverse gamma with shape 1.9, so it has a mean and no variance.
TEST(mean_with_infinite_variance_is_within_its_error_or_declined) {
    enum { SEED_COUNT = 6 };
    const Model *model =
        build_model("likelihood y[i] | a, b, v ~ Normal(a + b*x[i], v); prior a, b | v ~ Normal(1, "
                    "4*v); prior v ~ InvGamma(0.4, 1); observe x = [0, 1, 2], y = [1, 3, 2]");
    Expr v = build_expr("v");
    double expected = ex_evaluate(dist_compute_mean(model_compute_posterior(model, NULL), v));
    for (unsigned long seed = 1; seed <= SEED_COUNT; seed++) {
        SampledEstimate estimate;
        if (estimate_by_sampling(get_posterior_sample(model, seed),
                                 &(SampledQuestion){STATISTIC_MEAN, .quantity = v}, &estimate))
            ck_assert_double_eq_tol(estimate.value, expected, 3 * estimate.mcse);
        else
            assert_contains(get_error_text(), "tail is unstable");
        error_clear();
    }
}

TEST_EACH(interrupt_stops_the_chains_and_does_not_change_later_draws, MARKOV_SAMPLER_COUNT) {
    enum { REQUESTED_LENGTH = FIRST_LENGTH + 10 };
    PosteriorSample *sample = get_posterior_sample(build_model(SCALED_HIERARCHY), 1);
    Chains *uninterrupted = chains_create(sample->graph, sample->predictors, (SamplerKind)row, 1);
    Chains *chains = sample_get_chains(sample, (SamplerKind)row);
    request_interrupt();
    ck_assert(!chains_extend(chains, REQUESTED_LENGTH));
    ck_assert_int_eq(error_get_current()->kind, ERROR_INTERRUPT);
    error_clear();
    budget_reset();
    chains = sample_get_chains(sample, (SamplerKind)row);
    ck_assert(chains_extend(chains, REQUESTED_LENGTH) &&
              chains_extend(uninterrupted, REQUESTED_LENGTH));
    ck_assert_mem_eq(chains_get_slot(chains, 0, REQUESTED_LENGTH).values,
                     chains_get_slot(uninterrupted, 0, REQUESTED_LENGTH).values,
                     sizeof(double) * CHAIN_COUNT * REQUESTED_LENGTH);
}

static bool draw_for_calibration(const Model *model, int sampler, int seed, ExprList symbols,
                                 ChainValues *draws) {
    enum { CALIBRATION_LENGTH = 100 };
    PosteriorSample *sample = get_posterior_sample(model, (unsigned long)seed);
    Chains *chains = sample_get_chains(sample, (SamplerKind)sampler);
    if (!chains || !chains_extend(chains, CALIBRATION_LENGTH))
        return false;
    for (int k = 0; k < symbols.count; k++)
        draws[k] = chains_get_slot(chains, graph_find_slot(sample->graph, symbols.items[k]),
                                   CALIBRATION_LENGTH);
    return true;
}

TEST_EACH(posterior_quantiles_of_true_values_are_uniform, MARKOV_SAMPLER_COUNT) {
    assert_calibrated_on(row == SAMPLER_GIBBS ? CALIBRATION_CONJUGATE : CALIBRATION_HIERARCHY,
                         draw_for_calibration, row);
}

TEST(gibbs_quantiles_of_a_true_covariance_matrix_are_uniform) {
    assert_calibrated_on(CALIBRATION_MATRIX, draw_for_calibration, SAMPLER_GIBBS);
}

TEST(gibbs_quantiles_of_a_true_shape_are_uniform) {
    assert_calibrated_on(CALIBRATION_SHAPE, draw_for_calibration, SAMPLER_GIBBS);
}

#define PAIRS "; observe y = [[1, 2], [3, 1], [2, 5], [0, 1], [4, 4], [2, 2]]"

// The pairs have mean (2, 2.5) and scatter [[10, 5], [5, 13.5]]. With a flat mean, the posterior of
// the matrix has 5 more degrees of freedom; with the mean N(0, S/2), 6 more and the further scatter
// 1.5·(2, 2.5)ᵀ(2, 2.5). The Poisson means are by numerical integration.
static const struct {
    const char *statements, *quantity;
    double mean;
} gibbs_models[] = {
    {"likelihood y[i] | m, S ~ MultivariateNormal(m, S); prior S ~ InvWishart(8, [[2, 1], [1, "
     "3]]); prior m | S ~ MultivariateNormal([0, 0], S/2)" PAIRS,
     "S[1,2]", (1 + 5 + 7.5) / (14 - 3)},
    {"likelihood y[i] | m, S ~ MultivariateNormal(m, S); prior S ~ InvWishart(8, [[2, 1], [1, "
     "3]]); prior m | S ~ MultivariateNormal([0, 0], S/2)" PAIRS,
     "m[2]", 6 * 2.5 / 8},
    {"likelihood y[i] | m, W ~ MultivariateNormal(m, W^-1); prior W ~ Wishart(4, [[1, 0], [0, "
     "2]]); prior m ~ MultivariateNormal([0, 0], [[10^8, 0], [0, 10^8]])" PAIRS,
     "W[1,2]", -9.0 * 5 / (11 * 14 - 25)},
    {"likelihood y[i] | t ~ Poisson(t[g[i]]); prior t[j] | b ~ Gamma(2, b); prior b ~ Gamma(3, 1); "
     "observe " GROUPS COUNTS,
     "b", 1.327402},
    {"likelihood y[i] | t ~ Poisson(t[g[i]]); prior t[j] | a, b ~ Gamma(a, b); prior a, b ~ "
     "Gamma(3, 1); "
     "observe " GROUPS COUNTS,
     "a", 4.126496},
};

TEST_EACH(gibbs_sampler_gives_the_known_mean, LENGTH(gibbs_models)) {
    PosteriorSample *sample = get_posterior_sample(build_model(gibbs_models[row].statements), 1);
    ck_assert(sample);
    SampledEstimate estimate;
    ck_assert(estimate_by_sampling(
        sample,
        &(SampledQuestion){STATISTIC_MEAN, .quantity = ex_symbol(gibbs_models[row].quantity)},
        &estimate));
    ck_assert_int_eq(estimate.sampler, SAMPLER_GIBBS);
    ck_assert_double_eq_tol(estimate.value, gibbs_models[row].mean, 4 * estimate.mcse);
}

// The data conflict with the prior of a. At one mode a is near 30 and v near 0.3; at the other, a
// is near 1 and v near 700. A Gibbs chain stays at the one that it finds first.
TEST(gibbs_sampler_is_not_used_for_a_bimodal_posterior) {
    PosteriorSample *sample = get_posterior_sample(
        build_model("likelihood y[i] | a, b, v ~ Normal(a + b*x[i], v); prior a ~ Normal(0, 9); "
                    "prior b ~ Normal(0, 1); prior v ~ InvGamma(1, 1); observe x = [-1, 1, -1, 1, "
                    "-1, 1, -1, 1, -1, 1, -1, 1], y = [30, 30.5, 29.5, 30, 30.2, 29.8, 30.4, 29.6, "
                    "30, 30.1, 29.9, 30]"),
        1);
    ck_assert(!sample_get_chains(sample, SAMPLER_GIBBS) && !has_error());
    ck_assert_int_eq(sample_get_chains(sample, SAMPLER_COLLAPSED)->modes.count, 2);
}

// By integration over a grid, the second mode has a mass from 0.0005 to 0.05 for these prior means.
// The diagonal of the precision matrix is about the same there.
TEST_EACH(gibbs_sampler_is_not_used_if_a_covariance_can_explain_a_conflict, 4) {
    double mean = 20 - 0.5 * row;
    const Model *model = build_model(string_format(
        "likelihood y[i] | m, S ~ MultivariateNormal(m, S); prior m ~ MultivariateNormal([%g, %g], "
        "[[9, 0], [0, 9]]); prior S ~ InvWishart(4, [[1, 0], [0, 1]])" PAIRS
        "; observe y = [[1, 1], [2, 3], [3, 3], [2, 1], [1, 3], [2, 2]]",
        mean, -mean));
    for (unsigned long seed = 1; seed <= 5; seed++)
        ck_assert(!sample_get_chains(get_posterior_sample(model, seed), SAMPLER_GIBBS));
    ck_assert(!has_error());
}

// Compares the frequencies of bins, two of them in the tails, with their probabilities.
TEST_EACH(fast_variates_have_their_distribution, 4) {
    enum { COUNT = 400000 };
    static const double shapes[] = {0, 1, 2.5, 40};
    static const double probabilities[] = {0,    1e-4, 0.01, 0.2,    0.45, 0.5,
                                           0.55, 0.8,  0.99, 0.9999, 1};
    RandomGenerator *random = random_create_fast((unsigned long)row);
    double *values = NEW_DOUBLES(COUNT), statistic = 0, shape = shapes[row];
    random_fill_normal(random, COUNT, values);
    for (int k = 0; shape > 0 && k < COUNT; k++)
        values[k] = random_draw_gamma(random, shape);
    double count_below = 0;
    for (int bin = 1; bin < LENGTH(probabilities); bin++) {
        double p = probabilities[bin], expected = COUNT * (p - probabilities[bin - 1]), count = 0;
        double limit = shape > 0 ? gsl_cdf_gamma_Pinv(p, shape, 1) : gsl_cdf_ugaussian_Pinv(p);
        for (int k = 0; k < COUNT; k++)
            count += values[k] < limit;
        statistic += pow(count - count_below - expected, 2) / expected;
        count_below = count;
    }
    ck_assert_double_lt(statistic, gsl_cdf_chisq_Qinv(0.001, LENGTH(probabilities) - 2));
}

enum { SERIES_LENGTH = 5000 };

// Returns chains of an AR(1) process with unit variance, the last of them moved by `shift`.
static ChainValues simulate_autoregression(double correlation, double shift) {
    RandomGenerator *random = random_create(1);
    double *values = NEW_DOUBLES(CHAIN_COUNT * SERIES_LENGTH), state = 0;
    for (int k = 0; k < CHAIN_COUNT * SERIES_LENGTH; k++) {
        state =
            correlation * state + sqrt(1 - correlation * correlation) * random_draw_normal(random);
        values[k] = state + (k / SERIES_LENGTH + 1 == CHAIN_COUNT ? shift : 0);
    }
    return (ChainValues){SERIES_LENGTH, values};
}

TEST_EACH(ess_of_an_autoregression_matches_its_formula, 3) {
    double correlation = 0.5 * row - 0.3;
    ChainValues draws = simulate_autoregression(correlation, 0);
    double expected = CHAIN_COUNT * SERIES_LENGTH * (1 - correlation) / (1 + correlation);
    assert_close(summarize_chains(draws).ess, expected, 0.15);
    assert_close(summarize_chains(normalize_ranks(draws)).ess, expected, 0.15);
    ck_assert_double_lt(summarize_chains(draws).rhat, 1.01);
}

TEST(shifted_chain_has_a_large_rhat_and_a_small_ess) {
    ChainSummary summary = summarize_chains(simulate_autoregression(0, 1));
    // Two of eight half chains are shifted by 1, so the variance of their means is 3/14.
    assert_close(summary.rhat, sqrt(1 + 3.0 / 14), 0.01);
    ck_assert_double_lt(summary.ess, 100);
}

TEST_EACH(pareto_shape_is_recovered, 3) {
    enum { COUNT = 20000 };
    double shape = 0.2 + 0.3 * row, *values = NEW_DOUBLES(COUNT);
    RandomGenerator *random = random_create(1);
    for (int k = 0; k < COUNT; k++)
        values[k] = pow(random_draw_uniform(random), -shape);
    ck_assert_double_eq_tol(estimate_pareto_shape(values, COUNT), shape, 0.2);
}

TEST(answer_depends_on_the_seed_and_not_on_earlier_questions) {
    const char *answers[3];
    for (int k = 0; k < LENGTH(answers); k++) {
        build_model(string_format("seed %d; %s", k / 2 + 1, gradient_models[0]));
        playback_run(k == 1 ? "interval(b, 0.99); mean(a)" : "mean(a)");
        const Field *mcse = report_find_field(playback_get_last_report(), "mcse");
        answers[k] = playback_retain(string_format("%a", ex_evaluate(mcse->expr)));
    }
    ck_assert_str_eq(answers[0], answers[1]);
    ck_assert_str_ne(answers[0], answers[2]);
}

TEST(estimate_is_rounded_at_the_leading_digit_of_its_error) {
    ck_assert_double_eq(round_to_error(46.58731, 0.017), 46.59);
    ck_assert_double_eq(round_to_error(-1234.5, 31), -1230);
    ck_assert_double_eq(round_to_error(0.99996, 0.0001), 1);
    ck_assert_double_eq(round_to_error(0.0004, 0.02), 0);
}
