#include "harness.h"
#include "support.h"

#include "eval/enclosure.h"
#include "eval/program.h"
#include "eval/tabulated_sum.h"
#include "expr/column.h"
#include "expr/special_functions.h"
#include "expr/traversal.h"
#include "numeric/random.h"
#include "runtime/heap.h"

#include <gsl/gsl_sf_zeta.h>

// Functions of a and b. Between them they use every operation.
static const char *const FORMULAS[] = {
    "a^3*b - a/(1 + b^2) + sqrt(a^2 + 1)",
    "abs(a - b) + min(a, b^2) - max(a*b, 1)",
    "a^b + (a^2)^(1/3) + a^(-3) + 2^b",
    "exp(-a^2) + 3*exp(a*b) + 1",
    "exp(a) - exp(b)",
    "1 - exp(-a*b)",
    "log(1 + a)*log(b)",
    "sin(a*b) + cos(3*a) + tan(b)",
    "asin(a/3) + acos(b/5) + atan(a*b) + logit(a/7)",
    "sinh(a)*cosh(b) + tanh(a - b) + erf(a) + expit(a*b)",
    "pnorm(20*a - b)",
    "qnorm(a/5)*b",
    "gamma(a) + lgamma(b) + beta(a, b) + choose(a + 9, 3)",
    "gamma(100*a^2 + 7/2)/gamma(100*a^2)",
    "digamma(a) + trigamma(a + b) + zeta(b)",
    "pgamma(a, 5/2) + pt(a*b, 3) + pbeta(a/4, 2, 7/2)",
    "1 - pgamma(300*a, 3)",
    "pgamma(a, b) + pt(a, b) + pbeta(1/3, a, b)",
    "if(a < b and b <= 2, a^2, if(a = 1, 3, -b)) + floor(a) + sign(b)",
    "exp(-sum(log(1 + (y[i] - a)^2/b^2)))",
    "exp(-sum(abs(y[i] - a)) - sum((y[i] - sin(b*x[i]))^2)/1000)",
    "sum(log(exp(-(y[i] - a)^2) + exp(-(x[i] - b)^2/9)/3))",
    "sum(if(x[i] < a, y[i]*b, b^2)) + max(y[i]*a + x[i]) + min(x[i]*b - y[i])",
    "sum(lgamma(x[i]^2 + 50*a^2)) - count(x[i])*lgamma(50*a^2)",
    "sum(exp((a - y[i])/(10 + b^2))) + sum(x[i]^2*exp(a + b*atan(y[i])))",
    "sum(((1 + y[i]^2)/b)^a) + sum((exp(b)*(1 + x[i]^2))^a)",
    "sum(lgamma(floor(abs(x[i])) + exp(a) + exp(2*b))) - sum(lgamma(floor(abs(y[i])) + a))",
};

// Returns `e` with x[i] and y[i] replaced by columns of `row_count` random values.
static Expr substitute_random_columns(Expr e, RandomGenerator *random, int row_count) {
    Expr names[] = {build_expr("x[i]"), build_expr("y[i]")}, columns[2];
    for (int k = 0; k < 2; k++) {
        double *values = NEW_DOUBLES(row_count);
        for (int row = 0; row < row_count; row++)
            values[row] = round(100 * random_draw_student(random, 2)) / 100;
        columns[k] = ex_column(column_from_doubles(k ? "y" : "x", (size_t)row_count, values));
    }
    return ex_substitute_bound(e, 2, names, columns);
}

static Interval draw_interval(RandomGenerator *random) {
    double lo = 1 + 2 * random_draw_student(random, 3),
           width = exp(3 - 12 * random_draw_uniform(random));
    return (Interval){lo, lo + width};
}

static void assert_enclosed(Interval bounds, double value, double tolerance, const char *text) {
    double slack = tolerance * (1 + fabs(value));
    ck_assert_msg(!isfinite(value) || (bounds.lo <= value + slack && value - slack <= bounds.hi),
                  "%s: %.17g is outside [%.17g, %.17g]", text, value, bounds.lo, bounds.hi);
}

// Returns the value of `program` at `x` shifted by `step` along `direction`.
static double evaluate_shifted(Program *program, bool is_log, const double *x,
                               const double *direction, double step) {
    double point[] = {x[0] + step * direction[0], x[1] + step * direction[1]};
    return is_log ? program_run_log(program, point, 0, 1e-12) : program_run(program, point);
}

// Checks the values on a random chord of `box`. By the mean value theorem, its divided differences
// are derivatives at points of the box.
static void check_chord(Program *program, bool is_log, Enclosure bounds, const Interval *box,
                        RandomGenerator *random, const char *text) {
    double x[2], direction[2], values[3];
    for (int k = 0; k < 2; k++) {
        direction[k] = interval_get_width(box[k]) * (random_draw_uniform(random) - 0.5);
        x[k] = box[k].lo + fabs(direction[k]) +
               random_draw_uniform(random) * (interval_get_width(box[k]) - 2 * fabs(direction[k]));
    }
    for (int k = 0; k < 3; k++) {
        values[k] = evaluate_shifted(program, is_log, x, direction, k - 1);
        ck_assert_msg(!isnan(values[k]) || bounds.flags, "%s is undefined", text);
        assert_enclosed(bounds.value, values[k], 1e-10, text);
    }
    if (bounds.flags & MAY_BE_UNDEFINED)
        return;
    Interval first = {0, 0}, second = {0, 0};
    for (int i = 0; i < 2; i++) {
        first = interval_add(first, interval_scale(bounds.gradient[i], direction[i]));
        for (int j = 0; j < 2; j++)
            second = interval_add(second, interval_scale(bounds.hessian[get_hessian_index(i, j)],
                                                         direction[i] * direction[j]));
    }
    double tolerance = 1e-10 * (1 + fabs(values[1]));
    assert_enclosed(first, values[2] - values[1], tolerance, text);
    assert_enclosed(second, values[2] - 2 * values[1] + values[0], tolerance, text);
}

TEST_EACH(enclosure_contains_values_and_derivatives, 2 * LENGTH(FORMULAS)) {
    const char *text = FORMULAS[row / 2];
    bool is_log = row % 2;
    RandomGenerator *random = random_create((unsigned long)row + 1);
    Expr e = substitute_random_columns(build_expr(text), random, is_log ? 300 : 20);
    ExprList inputs = {2, (Expr[]){ex_symbol("a"), ex_symbol("b")}};
    Program *program = (is_log ? program_compile_log : program_compile)(e, 2, inputs.items);
    IntervalProgram *bounded =
        (is_log ? interval_program_compile_log : interval_program_compile)(e, inputs, 2);
    int finite_count = 0;
    for (int trial = 0; trial < 200; trial++) {
        Interval box[] = {draw_interval(random), draw_interval(random)}, outer[] = {box[0], box[1]};
        if (trial % 8 == 0)
            outer[trial / 8 % 2] =
                trial % 32 < 16 ? (Interval){box[trial / 8 % 2].lo, INFINITY} : WHOLE_LINE;
        if (trial % 50 == 1)
            interval_program_refine(bounded, outer, 2);
        Enclosure bounds =
            trial % 3 ? enclose_by_taylor(bounded, outer) : compute_enclosure(bounded, outer, 2);
        finite_count += isfinite(interval_get_width(bounds.value));
        check_chord(program, is_log, bounds, box, random, text);
    }
    ck_assert_int_gt(finite_count, 20);
}

TEST(fixed_steps_follow_the_inputs_that_are_not_variables) {
    RandomGenerator *random = random_create(7);
    Expr e = substitute_random_columns(build_expr("sum(y[i]*sin(a*x[i]))*cos(b) + exp(a)*b"),
                                       random, 20);
    ExprList inputs = {2, (Expr[]){ex_symbol("a"), ex_symbol("b")}};
    Program *program = program_compile(e, 2, inputs.items);
    IntervalProgram *bounded = interval_program_compile(e, inputs, 1);
    for (int trial = 0; trial < 40; trial++) {
        double point[] = {floor(trial / 4.0), random_draw_uniform(random)};
        Interval box[] = {interval_from_point(point[0]), interval_from_point(point[1])};
        Interval value = compute_enclosure(bounded, box, trial % 3).value;
        assert_enclosed(value, program_run(program, point), 1e-12, "value");
        ck_assert_double_lt(interval_get_width(value), 1e-9);
    }
}

TEST(reused_flat_terms_give_the_bounds_of_a_new_program) {
    RandomGenerator *random = random_create(8);
    Expr a = ex_symbol("a"),
         e = substitute_random_columns(
             build_expr("exp(-sum((y[i] - 5*exp(-900*(x[i] - a)^2))^2)/2)"), random, 40);
    IntervalProgram *reused = interval_program_compile_log(e, (ExprList){1, &a}, 1);
    for (int trial = 0; trial < 200; trial++) {
        Interval box = draw_interval(random);
        IntervalProgram *fresh = interval_program_compile_log(e, (ExprList){1, &a}, 1);
        Enclosure actual = compute_enclosure(reused, &box, 2),
                  expected = compute_enclosure(fresh, &box, 2);
        assert_enclosed(actual.value, expected.value.lo, 1e-12, "lower bound");
        assert_enclosed(actual.value, expected.value.hi, 1e-12, "upper bound");
        assert_enclosed(expected.value, actual.value.lo, 1e-12, "lower bound");
        assert_enclosed(expected.value, actual.value.hi, 1e-12, "upper bound");
        assert_enclosed(*actual.gradient, expected.gradient->hi, 1e-12, "slope");
        assert_enclosed(*actual.hessian, expected.hessian->lo, 1e-12, "curvature");
    }
}

static Enclosure enclose_log(const char *text, double lo, double hi) {
    Expr a = ex_symbol("a"),
         e = substitute_random_columns(build_expr(text), random_create(1), 5000);
    return compute_enclosure(interval_program_compile_log(e, (ExprList){1, &a}, 1),
                             &(Interval){lo, hi}, 2);
}

TEST(concavity_is_proved_on_unbounded_boxes_and_across_kinks) {
    ck_assert(enclose_log("a^3*exp(-2*a)", 0, INFINITY).hessian->hi <= 0);
    ck_assert(enclose_log("exp(-sum(abs(y[i] - a)))", -INFINITY, INFINITY).hessian->hi <= 0);
    ck_assert(enclose_log("exp(sum(log(expit(a*x[i]))))", -50, 50).hessian->hi <= 0);
    ck_assert(enclose_log("exp(-sum(log(1 + (y[i] - a)^2)))", -0.01, 0.01).hessian->hi < 0);
}

TEST(local_blocks_enclose_a_change_point_narrowly) {
    Expr a = ex_symbol("a"),
         e = substitute_random_columns(build_expr("exp(-sum((y[i] - if(x[i] < a, 1, 0))^2))"),
                                       random_create(1), 5000);
    IntervalProgram *bounded = interval_program_compile_log(e, (ExprList){1, &a}, 1);
    Program *exact = program_compile_log(e, 1, &a);
    for (int k = -20; k <= 20; k++) {
        Interval box = {k / 20.0, k / 20.0 + 0.002};
        double coarse_width = interval_get_width(compute_enclosure(bounded, &box, 2).value);
        Interval value = enclose_locally(bounded, &box).value;
        ck_assert_double_lt(interval_get_width(value), coarse_width / 10);
        for (int j = 0; j <= 10; j++)
            ck_assert(interval_contains(
                value, program_run_log(exact, &(double){box.lo + j * 0.0002}, 0, 1e-10)));
    }
}

TEST(flags_report_jumps_kinks_and_undefined_points) {
    ck_assert_uint_eq(enclose_log("if(a < 1, 2, a)", 0, 0.9).flags, 0);
    ck_assert_uint_eq(enclose_log("if(a < 1, 2, a)", 0.5, 2).flags, MAY_JUMP);
    ck_assert_uint_eq(enclose_log("if(a < 1, 1, -1)", 0.5, 2).flags, MAY_JUMP);
    ck_assert_uint_eq(enclose_log("exp(-abs(a))", -1, 1).flags, MAY_KINK);
    ck_assert_uint_eq(enclose_log("exp(-a^2) + exp(-(a - 1)^2)", -1, 2).flags, 0);
    ck_assert_double_nan(enclose_log("exp(sqrt(a))", -2, -1).value.lo);
}

enum { MAX_TABLE_ROWS = 500 };

typedef struct {
    size_t count;
    double values[MAX_TABLE_ROWS], weights[MAX_TABLE_ROWS];
} TableRows;

// Stores log Σ w·e^(x·y) and its two derivatives in `derivatives`, summed row by row.
static void sum_exponentials(const TableRows *rows, double x, double *derivatives) {
    double origin = rows->values[0];
    for (size_t k = 0; k < rows->count; k++)
        origin = x * rows->values[k] > x * origin ? rows->values[k] : origin;
    long double totals[3] = {0};
    for (size_t k = 0; k < rows->count; k++)
        for (int power = 0; power < 3; power++)
            totals[power] += rows->weights[k] * exp(x * (rows->values[k] - origin)) *
                             pow(rows->values[k] - origin, power);
    long double mean = totals[1] / totals[0];
    derivatives[0] = x * origin + log((double)totals[0]);
    derivatives[1] = origin + (double)mean;
    derivatives[2] = (double)(totals[2] / totals[0] - mean * mean);
}

// Stores Σ log Γ(eˣ + y)/Γ(eˣ) and its two derivatives in `derivatives`, summed factor by factor.
static void sum_rising_logs(const TableRows *rows, double x, double *derivatives) {
    double s = exp(x);
    for (size_t k = 0; k < rows->count; k++)
        for (int j = 0; j < rows->values[k]; j++) {
            derivatives[0] += log(s + j);
            derivatives[1] += s / (s + j);
            derivatives[2] += s / (s + j) * j / (s + j);
        }
}

TEST_EACH(tabulated_sums_match_direct_sums, 12) {
    static const size_t row_counts[] = {1, 2, 5, 20, 100, MAX_TABLE_ROWS};
    bool is_rising = row % 2;
    RandomGenerator *random = random_create((unsigned long)row + 1);
    TableRows rows = {.count = row_counts[row / 2]};
    for (size_t k = 0; k < rows.count; k++) {
        rows.values[k] = is_rising ? floor(30 * random_draw_uniform(random))
                                   : round(100 * random_draw_student(random, 2)) / 100;
        rows.weights[k] = exp(3 * random_draw_student(random, 5));
    }
    TableRows *copy = COPY(&rows);
    const TabulatedSum *sum = is_rising
                                  ? create_rising_factorial_sum(rows.values, rows.count)
                                  : create_exponential_sum(copy->values, copy->weights, rows.count);
    for (int trial = 0; trial < 100; trial++) {
        Interval box = interval_scale(draw_interval(random), trial % 4 ? 1 : is_rising ? 5 : 300);
        UnaryBounds bounds = sum->bound(sum, box);
        double x = box.lo + interval_get_width(box) * (trial % 3) / 2, expected[3] = {0};
        (is_rising ? sum_rising_logs : sum_exponentials)(&rows, x, expected);
        ck_assert_double_eq_tol(sum->evaluate(sum, x), expected[0],
                                1e-12 * (1 + fabs(expected[0])));
        assert_enclosed(bounds.value, expected[0], 1e-12, "value");
        assert_enclosed(bounds.first, expected[1], 1e-12, "slope");
        assert_enclosed(bounds.second, expected[2], 1e-12, "curvature");
    }
}

TEST(lgamma_sum_is_defined_wherever_its_terms_are) {
    const double counts[] = {3, 7, 4, 3}, shifts[] = {-2.5, -2, 0, 1e-9, 0.7, 42};
    const TabulatedSum *sum = create_lgamma_sum(counts, LENGTH(counts));
    for (int k = 0; k < LENGTH(shifts); k++) {
        double expected = 0;
        for (int j = 0; j < LENGTH(counts); j++)
            expected += lgamma(shifts[k] + counts[j]);
        ck_assert_double_eq_tol(sum->evaluate(sum, shifts[k]), expected, 1e-12);
    }
    ck_assert_ptr_null(create_lgamma_sum((double[]){1, 2.5}, 2));
}

TEST(polygamma_matches_the_hurwitz_zeta_function) {
    for (int order = 1; order <= 5; order++)
        for (int k = -60; k <= 60; k++) {
            double x = exp(k / 6.0);
            ck_assert_double_eq_tol(fabs(evaluate_polygamma(order, x)) /
                                        (tgamma(order + 1) * gsl_sf_hzeta(order + 1, x)),
                                    1, 1e-14);
        }
}
