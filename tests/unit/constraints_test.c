// Tests the inference of symbol ranges from the constraints on a family's arguments.
#include "distribution/constraints.h"
#include "expr/traversal.h"
#include "harness.h"
#include "runtime/heap.h"
#include "support.h"

static const struct {
    const char *value, *required, *assumed, *name, *expected;
} rows[] = {
    {"sigma^2", "(0, inf)", NULL, "sigma", "(0, inf)"},
    {"t*theta", "[0, inf)", NULL, "t", "(0, inf)"},
    {"1/theta", "(0, inf)", NULL, "theta", "(0, inf)"},
    {"theta + 3", "[0, inf)", NULL, "theta", "(-3, inf)"},
    {"-theta", "(0, inf)", NULL, "theta", "(-inf, 0)"},
    {"s^2 + tau^2", "(0, inf)", NULL, "tau", "(0, inf)"},
    {"exp(theta)", "(0, inf)", NULL, "theta", "(-inf, inf)"},
    {"expit(a + theta*x[i])", "[0, 1]", NULL, "theta", "(-inf, inf)"},
    {"2*theta", "[0, 1]", NULL, "theta", "(0, 1/2)"},
    {"theta^2", "[0, 1]", NULL, "theta", "(0, 1)"},
    {"(1 + theta)/2", "[0, 1]", NULL, "theta", "(-1, 1)"},
    {"log(theta)", "(-inf, inf)", NULL, "theta", "(0, inf)"},
    {"log(theta)", "(0, inf)", NULL, "theta", "(1, inf)"},
    {"theta", "(0, inf)", "theta in (-1, 5)", "theta", "(0, 5)"},
    {"theta^2", "(0, inf)", "theta in (-1, 5)", "theta", "(-1, 5)"},
    {"n", "0..inf", NULL, "n", "1..inf"},
    {"theta*(1 - theta)", "(0, inf)", NULL, "theta", "(0, 1)"},
    {"(m - 1)*(theta - 2)", "(0, inf)", "m in (0, 1)", "theta", "(-inf, 2)"},
    {"t*theta", "(0, inf)", "theta in (-1, 1)", "theta", "(0, 1)"},
    {"theta", "(a, inf)", NULL, "theta", "(a, inf)"},
};

TEST_EACH(constraint_implies_symbol_range, LENGTH(rows)) {
    Constraints constraints = {0};
    constraints_add(&constraints, build_expr(rows[row].value), build_range(rows[row].required),
                    format_message("It"));
    const Assumptions *assumptions =
        rows[row].assumed ? build_assumptions(rows[row].assumed) : NULL;
    ck_assert(infer_constrained_ranges(constraints, exprs_create_single(ex_symbol("theta")),
                                       BOUNDARY_EXCLUDED, &assumptions));
    ck_assert_msg(
        range_has_same_bounds(assumptions_get_range(assumptions, ex_symbol(rows[row].name)),
                              build_range(rows[row].expected)),
        "%s in %s", rows[row].value, rows[row].required);
}
