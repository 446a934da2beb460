#include "harness.h"
#include "playback.h"
#include "render/canvas.h"
#include "render/render.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *render_svg(const Plot *plot, ImageSize size) {
    StringBuffer bytes = {0};
    ck_assert(render_sized_image(plot, IMAGE_SVG, size, &bytes));
    return buffer_get_string(&bytes);
}

static const char *run_svg_plot(const char *statements, ImageSize size) {
    playback_start();
    const char *output = playback_run(statements);
    ck_assert_msg(!playback_has_failed(), "%.900s", output);
    const Report *report = playback_get_last_report();
    return render_svg(report->blocks[report->block_count - 1].plot, size);
}

static int count_occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static const char *const descriptions[][2] = {
    {"plot Beta(2, 5)", "= 0.2."}, // the mode is (2 − 1)/(2 + 5 − 2)
    {"plot Binomial(10, 0.3)", "= 3."},
    {"plot Uniform(0, 4) on (1, 2)", "nearly level, at about 0.25."},
    {"plot 1 - x^2 on (-1, 1)", "highest near x = 0."},
    {"likelihood bernoulli; prior theta ~ Beta(2, 2); observe 1 1 0; plot posterior with hpd",
     "shaded for θ from about 0.2"},
    {"likelihood x | mu, sigma ~ Normal(mu, sigma^2); observe 1 2 4 7; plot likelihood",
     "spans μ from about"},
};

TEST_EACH(description_locates_each_curve, LENGTH(descriptions)) {
    const char *svg = run_svg_plot(descriptions[row][0], (ImageSize){800, 450});
    const char *start = strstr(svg, "<desc>"), *end = strstr(svg, "</desc>");
    const char *description = string_copy(start, (size_t)(end - start));
    ck_assert_msg(strstr(description, descriptions[row][1]), "%s", description);
    ck_assert_int_eq(count_occurrences(svg, "<svg"), count_occurrences(svg, "</svg>"));
    ck_assert_ptr_null(strstr(svg, "nan"));
}

TEST(labels_never_become_markup) {
    const Message *label = format_message("%s", "</text><script>&amp;]]>\x1b\xff\xef\xbf\xbf");
    Plot plot = {.title = label, .x.label = label, .y.label = label};
    plot_add_curve(&plot,
                   (PlotCurve){CURVE_LINE, label, 2, .x = (double[]){0, 1}, .y = (double[]){1, 2}});
    plot_fit_axes(&plot);
    const char *svg = render_svg(&plot, (ImageSize){800, 450});
    ck_assert_ptr_nonnull(strstr(svg, "<title>&#60;/text&#62;&#60;script&#62;&#38;amp;]]&#62;"));
    ck_assert_ptr_null(strstr(svg, "<script"));
    ck_assert_ptr_null(strpbrk(svg, "\x1b\xff"));
    ck_assert_ptr_null(strstr(svg, "\xef\xbf\xbf"));
}

TEST(undefined_points_leave_a_gap) {
    const double x[] = {0, 1, 2, 3, 4}, y[] = {0, 1, NAN, 1, INFINITY};
    Plot plot = {0};
    plot_add_curve(&plot, (PlotCurve){CURVE_LINE, NULL, LENGTH(x), .x = x, .y = y});
    plot_fit_axes(&plot);
    const char *curve = strstr(strstr(render_svg(&plot, (ImageSize){800, 450}), "<svg x="), " d=");
    ck_assert_int_eq(count_occurrences(curve, "M"), 2);
    ck_assert_int_eq(count_occurrences(curve, "L"), 2);
}

// Returns the vertices of the first curve of `svg`, and sets `*count` to their number.
static const Vertex *parse_curve(const char *svg, int *count) {
    Vertex *vertices = NULL;
    char *cursor = strstr(strstr(svg, "<svg x="), " d=") + strlen(" d=\"");
    for (*count = 0; *cursor != '"';) {
        double x = strtod(cursor + 1, &cursor), y = strtod(cursor, &cursor);
        APPEND(vertices, *count, (Vertex){x, y});
    }
    return vertices;
}

TEST(simplified_curve_passes_every_point) {
    enum { POINT_COUNT = 1001, SPIKE_INDEX = 700 };
    double x[POINT_COUNT], y[POINT_COUNT];
    for (int k = 0; k < POINT_COUNT; k++) {
        x[k] = k / (POINT_COUNT - 1.0);
        y[k] = x[k] * x[k] + 0.01 * (k == SPIKE_INDEX);
    }
    Plot plot = {0};
    plot_add_curve(&plot, (PlotCurve){CURVE_LINE, NULL, POINT_COUNT, .x = x, .y = y});
    plot_fit_axes(&plot);
    int count = 0;
    const Vertex *path = parse_curve(render_svg(&plot, (ImageSize){800, 450}), &count);
    ck_assert_int_lt(count, POINT_COUNT / 10);
    // The curve runs from (0, 0) to (1, 1), which gives the scale.
    Vertex first = path[0], last = path[count - 1];
    for (int k = 0, index = 1; k < POINT_COUNT; k++) {
        Vertex expected = {first.x + x[k] * (last.x - first.x),
                           first.y + y[k] * (last.y - first.y)};
        while (index < count - 1 && path[index].x < expected.x)
            index++;
        Vertex a = path[index - 1], b = path[index];
        ck_assert_double_eq_tol(a.y + (b.y - a.y) * (expected.x - a.x) / (b.x - a.x), expected.y,
                                0.15);
    }
}

TEST(only_curves_and_background_have_fixed_colours) {
    const char *svg = run_svg_plot("plot Beta(2, 5)", (ImageSize){800, 450});
    ck_assert_int_eq(count_occurrences(svg, "stroke=\"#"), count_occurrences(svg, "#0072B2"));
    ck_assert_int_eq(count_occurrences(svg, "fill=\"#"), 1);
}

TEST(narrow_image_has_fewer_ticks) {
    const char *statement = "plot x on (100000, 100009)";
    int wide_count = count_occurrences(run_svg_plot(statement, (ImageSize){1600, 300}), "<text");
    ck_assert_int_lt(count_occurrences(run_svg_plot(statement, (ImageSize){400, 300}), "<text"),
                     wide_count);
}
