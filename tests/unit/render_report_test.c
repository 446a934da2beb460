#include "harness.h"
#include "support.h"

#include "plot/plot.h"
#include "render/render.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

static Report *create_two_step_report(void) {
    Report *report = NEW(Report);
    report->line = 1;
    Derivation *steps = report_add_steps(report);
    step_add(steps, "multiply", format_message("Multiply out"),
             format_message("$f(x) = %m$", build_expr("x*(a+b)")));
    step_add(steps, "expand", format_message("Expand"),
             format_message("$= %m$", build_expr("a*x + b*x")));
    return report;
}

static const char *render_at_width(const Report *report, int width) {
    return render_report(report, &(Style){.width = width});
}

TEST(continued_step_aligns_at_relation) {
    ck_assert_str_eq(render_at_width(create_two_step_report(), 80),
                     "  1  Multiply out    f(x) = x(a + b)\n"
                     "  2  Expand               = ax + bx\n");
}

TEST(narrow_page_stacks_math_below_text) {
    ck_assert_str_eq(render_at_width(create_two_step_report(), 30), "  1  Multiply out\n"
                                                                    "         f(x) = x(a + b)\n"
                                                                    "  2  Expand\n"
                                                                    "              = ax + bx\n");
}

TEST(steps_off_renders_only_conclusion) {
    ck_assert_str_eq(
        render_report(create_two_step_report(), &(Style){.width = 80, .steps = STEPS_OFF}),
        "f(x) = ax + bx\n");
}

TEST(overlong_formula_breaks_at_lowest_precedence_operator) {
    Report *report = NEW(Report);
    report_add_text(report, "The sum is $%m$.", build_expr("x*(a+b) + y*(c+d) + z*(f+g)"));
    ck_assert_str_eq(render_at_width(report, 33), "The sum is\nx(a + b) + y(c + d) + z(f + g).\n");
    ck_assert_str_eq(render_at_width(report, 26),
                     "The sum is\nx(a + b) + y(c + d)\n  + z(f + g).\n");
}

TEST(matrix_renders_in_rows) {
    Report *report = NEW(Report);
    report_add_result(report, "$I = %m$", build_expr("[[1/v, 0], [0, 2]]"));
    ck_assert_str_eq(render_at_width(report, 80), "I = ⎡ 1/v   0 ⎤\n    ⎣ 0     2 ⎦\n");
}

TEST(overwide_table_renders_as_records) {
    Report *report = NEW(Report);
    Table *table = report_add_table(report, 3);
    const char *cells[] = {"Prior",      "Posterior",  "Interval",
                           "Beta(1, 1)", "Beta(4, 8)", "[0.1, 0.6]"};
    for (int i = 0; i < LENGTH(cells); i++)
        table_add_cell(table, "%s", cells[i]);
    ck_assert_str_eq(render_at_width(report, 80), "  Prior        Posterior    Interval\n"
                                                  "  ──────────   ──────────   ──────────\n"
                                                  "  Beta(1, 1)   Beta(4, 8)   [0.1, 0.6]\n");
    ck_assert_str_eq(render_at_width(report, 30), "  Prior: Beta(1, 1)\n"
                                                  "    Posterior: Beta(4, 8)\n"
                                                  "    Interval: [0.1, 0.6]\n");
}

TEST(error_reports_file_line_and_column) {
    Report report = {.source = "(θ +\n θ ?)", .file = "a.txt", .line = 7, .column = 3};
    report.error = (Error){ERROR_INVALID, format_message("No."), format_message("Try again."), 10};
    ck_assert_str_eq(render_at_width(&report, 80),
                     "a.txt:8:4:\n   θ ?)\n     ^\nError: No.\nTry again.\n");
    ck_assert_ptr_nonnull(strstr(render_json(&report), "\"line\": 8, \"column\": 4"));
}

TEST(json_nests_dotted_paths_and_includes_steps) {
    Report *report = create_two_step_report();
    report_set_formula(report, "family.params.rate", build_expr("n/2"));
    report_set_truth(report, "proper", UNKNOWN);
    const char *json = render_json(report);
    ck_assert_ptr_nonnull(
        strstr(json, "\"family\": {\"params\": {\"rate\": \"n/2\"}}, \"proper\": null"));
    ck_assert_ptr_nonnull(strstr(json, "{\"rule\": \"expand\", \"text\": \"Expand\", \"math\": "
                                       "\"= a*x + b*x\", \"latex\": \"= a x + b x\"}"));
}

TEST(latex_aligns_the_steps) {
    ck_assert_str_eq(render_latex(create_two_step_report()),
                     "\\begin{align*}\n"
                     "  &\\text{Multiply out} & f(x) &= x (a + b) \\\\\n"
                     "  &\\text{Expand} & &= a x + b x\n"
                     "\\end{align*}\n");
}

TEST(tick_labels_are_round_and_distinct) {
    Ticks ticks = compute_ticks((Axis){.lo = 0, .hi = 1}, 6);
    ck_assert_int_eq(ticks.count, 6);
    ck_assert_str_eq(ticks.labels[3], "0.6");
    ticks = compute_ticks((Axis){.lo = 1e6 - 0.011, .hi = 1e6 + 0.011}, 4);
    ck_assert_int_eq(ticks.count, 3);
    ck_assert_str_eq(ticks.labels[0], "999999.99");
}
