#include "harness.h"
#include "playback.h"
#include "plot/plot.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "terminal.h"

#include <math.h>
#include <string.h>

#define BINOMIAL "likelihood x | p ~ Binomial(n, p); prior p ~ Beta(2, 2); observe x = 3, n = 10; "

static const Plot *run_plot(const char *statements) {
    playback_start();
    const char *output = playback_run(statements);
    ck_assert_msg(!playback_has_failed(), "%.900s", output);
    const Report *report = playback_get_last_report();
    return report->blocks[report->block_count - 1].plot;
}

static const char *render_label(const Plot *plot, int index) {
    return render_message(plot->curves[index].label, NOTATION_UNICODE);
}

static double integrate_curve(const PlotCurve *curve) {
    double area = 0;
    for (int i = 1; i < curve->count; i++)
        area += (curve->x[i] - curve->x[i - 1]) * (curve->y[i] + curve->y[i - 1]) / 2;
    return area;
}

TEST(default_plot_has_three_curves_of_unit_area) {
    const Plot *plot = run_plot(BINOMIAL "plot");
    ck_assert_int_eq(plot->curve_count, 3);
    for (int i = 0; i < 3; i++)
        assert_close(integrate_curve(&plot->curves[i]), 1, 1e-3);
    // Beta(5, 9) has the constant 13!/(4! 8!).
    double p = plot->curves[2].x[100];
    assert_close(plot->curves[2].y[100], 6435 * pow(p, 4) * pow(1 - p, 8), 1e-9);
}

TEST(y_axis_excludes_poles) {
    const Plot *plot = run_plot("plot Beta(1/2, 1/2), Uniform(0, 1)");
    ck_assert(plot->x.lo == 0 && plot->x.hi == 1 && plot->y.hi > 1.5 && plot->y.hi < 3);
    plot = run_plot("plot 1/(x - 1/3) on (-1, 1)");
    ck_assert(plot->y.lo > -50 && plot->y.hi < 50);
}

TEST(y_axis_includes_narrow_mode) {
    const Plot *plot = run_plot("plot Normal(0, 100), Normal(3, sd = 0.01)");
    ck_assert_double_gt(plot->y.hi, 1 / (0.01 * sqrt(2 * M_PI)));
}

TEST(improper_prior_is_labelled_unnormalised) {
    ck_assert_str_eq(render_label(run_plot("prior jeffreys poisson; plot"), 0),
                     "prior (improper, unnormalised)");
}

TEST(mass_function_is_drawn_as_stems) {
    const PlotCurve *curve = run_plot("plot Binomial(4, 1/2)")->curves;
    ck_assert(curve->kind == CURVE_STEMS && curve->count == 5);
    assert_close(curve->y[2], 6.0 / 16, 1e-12);
}

TEST(observed_x_is_not_substituted_for_axis_variable) {
    assert_close(integrate_curve(run_plot(BINOMIAL "plot x^2 on (0, 3)")->curves), 9, 1e-3);
    assert_close(integrate_curve(run_plot(BINOMIAL "plot Beta(2, 3)")->curves), 1, 1e-3);
}

TEST(shaded_area_equals_credible_level) {
    const Plot *plot = run_plot(BINOMIAL "plot posterior with hpd 80%");
    ck_assert(plot->curves[1].kind == CURVE_AREA);
    assert_close(integrate_curve(&plot->curves[1]), 0.8, 1e-3);
}

// Returns the minimum distance of `probability` from 50%, 80% or 95%.
static double compute_level_error(double probability) {
    return fmin(fabs(probability - 0.5), fmin(fabs(probability - 0.8), fabs(probability - 0.95)));
}

// A model, and its correlation. The last is so high that a square grid would miss the ridge.
static const struct {
    const char *statements;
    double correlation;
} normal_pairs[] = {
    {"prior a, b ~ Normal(0, 1); plot", 0},
    {"prior a, b ~ Normal(0, 1); plot on (0, 3), (-1, 1)", 0},
    {"prior a ~ Normal(0, 1); prior b | a ~ Normal(0.6a, 1 - 0.6^2); plot", 0.6},
    {"prior a ~ Normal(0, 1); prior b | a ~ Normal(-0.9999a, 1 - 0.9999^2); plot", -0.9999},
};

// Within Mahalanobis distance d, a bivariate normal has probability 1 − exp(−d²/2).
TEST_EACH(contours_of_a_normal_bound_credible_regions, LENGTH(normal_pairs)) {
    const PlotCurve *curve = run_plot(normal_pairs[row].statements)->curves;
    double rho = normal_pairs[row].correlation;
    ck_assert_int_gt(curve->count, 100);
    for (int i = 0; i < curve->count; i++) {
        double a = curve->x[i], b = curve->y[i];
        double square = (a * a - 2 * rho * a * b + b * b) / (1 - rho * rho);
        ck_assert(isnan(square) || compute_level_error(1 - exp(-square / 2)) < 0.01);
    }
}

// Within radius r, the bivariate Cauchy has probability 1 − (1 + r²)^(−1/2).
TEST(credible_regions_include_heavy_tail_mass) {
    const Plot *plot = run_plot("prior v ~ InvGamma(1/2, 1/2); prior a | v ~ Normal(0, v); "
                                "prior b | v ~ Normal(0, v); plot prior a, b");
    ck_assert_ptr_nonnull(strstr(render_label(plot, 0), "highest-density"));
    for (int i = 0; i < plot->curves->count; i++) {
        double radius = hypot(plot->curves->x[i], plot->curves->y[i]);
        ck_assert(isnan(radius) || compute_level_error(1 - 1 / hypot(1, radius)) < 0.015);
    }
}

TEST(likelihood_contours_are_fractions_of_maximum) {
    const Plot *plot = run_plot("likelihood x | a ~ Normal(a, 1); also z | b ~ Normal(b, 1); "
                                "observe x = 0, z = 0; plot likelihood");
    ck_assert_ptr_nonnull(strstr(render_label(plot, 0), "greatest height"));
    for (int i = 0; i < plot->curves->count; i++) {
        double ratio = exp(-pow(hypot(plot->curves->x[i], plot->curves->y[i]), 2) / 2);
        double level_error = fmin(fmin(fabs(ratio - 0.05), fabs(ratio - 0.25)),
                                  fmin(fabs(ratio - 0.5), fabs(ratio - 0.8)));
        ck_assert(isnan(ratio) || level_error < 0.005);
    }
}

// The density of this sum is (1 + |x|) e^(−|x|)/4.
TEST(formula_in_two_parameters_is_drawn_as_density) {
    const PlotCurve *curve = run_plot("prior a, b ~ Laplace(0, 1); plot a + b")->curves;
    for (int i = 0; i < curve->count; i++) {
        double size = fabs(curve->x[i]);
        ck_assert_double_eq_tol(curve->y[i], (1 + size) * exp(-size) / 4, 5e-4);
    }
}

TEST(shaded_event_is_labelled_with_probability) {
    const Plot *plot = run_plot("plot Exponential(1) with x < log(2)");
    assert_close(integrate_curve(&plot->curves[1]), 0.5, 1e-3);
    ck_assert_ptr_nonnull(strstr(render_label(plot, 1), "0.5"));
    plot = run_plot(BINOMIAL "plot new(x) with P(new(x) < 2)");
    ck_assert_int_eq(plot->curves[1].count, 2);
}

TEST(points_of_a_discrete_prior_are_shaded) {
    const Plot *plot = run_plot("prior a ~ Discrete(1..4, [1, 4, 4, 1]); plot with hpd 80%");
    ck_assert(plot->curves[1].kind == CURVE_AREA && plot->curves[1].count == 2);
}

TEST(vector_element_is_drawn_as_distribution) {
    const Plot *plot = run_plot("prior p ~ Dirichlet([2, 3, 4]); plot p[2]");
    ck_assert_ptr_nonnull(strstr(render_label(plot, 0), "Beta(a = 3, b = 6)"));
}

TEST(hierarchical_plot_omits_group_parameters) {
    const Plot *plot = run_plot("likelihood y[i] | t[i] ~ Normal(t[i], 1); prior t[i] | m ~ "
                                "Normal(m, 1); prior m ~ Normal(0, 1); observe 1 3; plot");
    ck_assert_int_eq(plot->curve_count, 3);
    ck_assert_str_eq(render_label(plot, 2), "posterior: Normal(mean = 1, var = 1/2)");
}

TEST(compare_draws_every_parameter_or_the_quantity_chosen) {
    const char *model = "likelihood normal; observe 1 3 2 6; ";
    const Plot *plot = run_plot(string_format("%scompare flat and jeffreys", model));
    ck_assert_str_eq(render_message(plot->x.label, NOTATION_PLAIN), "sigma");
    plot = run_plot(string_format("%scompare for log(sigma) with flat, jeffreys", model));
    ck_assert_str_eq(render_message(plot->x.label, NOTATION_PLAIN), "log(sigma)");
    assert_close(integrate_curve(&plot->curves[1]), 1, 1e-2);
}

TEST(compare_draws_each_posterior_and_keeps_the_model) {
    const Plot *plot = run_plot(BINOMIAL "compare flat, jeffreys, Beta(10, 10)");
    ck_assert_int_eq(plot->curve_count, 3);
    ck_assert_str_eq(render_label(plot, 2), "Beta(10, 10)");
    ck_assert_ptr_nonnull(strstr(playback_run("mean(p)"), "5/14"));
}

static const char *const invalid_plots[][2] = {
    {"plot", "no prior"},
    {"plot Beta(a, 2)", "value"},
    {"plot postrior", "Did you mean `posterior`?"},
    {"plot x*y", "has no value"},
    {"plot x on (0, inf)", "between two numbers"},
    {"plot log(x) on (-2, -1)", "nothing to draw"},
    {"plot x to \"a.gif\"", ".svg, .pdf or .png"},
    {"plot x to \"no/such/directory.svg\"", "Cannot write"},
    {"prior jeffreys poisson; plot posterior", "until there are data"},
    {"prior jeffreys poisson; plot prior with hpd", "proper"},
    {BINOMIAL "compare flat, Beta(-1, 2)", "must be positive"},
};

TEST_EACH(invalid_plot_reports_expected_error, LENGTH(invalid_plots)) {
    enter_temporary_directory();
    playback_start();
    const char *output = playback_run(invalid_plots[row][0]);
    ck_assert_msg(playback_has_failed() && strstr(output, invalid_plots[row][1]), "%.900s", output);
}

static const char *const signatures[][2] = {{"svg", "<?xml"}, {"pdf", "%PDF"}, {"PNG", "\x89PNG"}};

TEST_EACH(file_extension_selects_image_format, LENGTH(signatures)) {
    enter_temporary_directory();
    const char *path = string_format("a.%s", signatures[row][0]);
    write_whole_file(path, "previous contents");
    ck_assert_int_eq(shell_run(string_format("priori -e 'plot x^2 to \"%s\"'", path)).status, 0);
    ck_assert(string_starts_with(read_whole_file(path), signatures[row][1]));
}

TEST(untrusted_script_cannot_overwrite_file) {
    enter_temporary_directory();
    playback_start();
    write_whole_file("a.svg", "original");
    Script script = {.text = "plot x to \"a.svg\"", .untrusted = true};
    ck_assert(!session_run_script(playback_get_session(), script));
    ck_assert_str_eq(read_whole_file("a.svg"), "original");
}

TEST(narrow_mixture_component_is_sampled) {
    const Plot *plot = run_plot("plot 0.9*Normal(0, 100) + 0.1*Normal(3, sd = 0.01)");
    assert_close(integrate_curve(plot->curves), 1, 1e-2);
}
