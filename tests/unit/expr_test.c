// Constructors, evaluation, substitution, reductions over data, and garbage collection.
#include "harness.h"
#include "support.h"

#include "algebra/sample.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/host.h"

#include <math.h>

static const char *const equal_forms[][2] = {
    {"x + 2*y - (x + y)", "y"},     {"x^a*x/x^(a + 1)", "1"},
    {"sqrt(8/3)", "2*sqrt(6)/3"},   {"sqrt(2)*sqrt(6)", "2*sqrt(3)"},
    {"exp(2*log(x))", "x^2"},       {"gamma(5/2)", "3*sqrt(pi)/4"},
    {"gamma(-1/2)", "-2*sqrt(pi)"}, {"beta(4, 8)", "1/1320"},
    {"trigamma(2)", "pi^2/6 - 1"},  {"digamma(1/2)", "-eulergamma - 2*log(2)"},
    {"cos(2*pi/3)", "-1/2"},        {"atan(1)", "pi/4"},
    {"choose(3, 5)", "0"},          {"max(2, pi, 3)", "pi"},
    {"floor(log(8)/log(2))", "3"},  {"1/(1 + exp(-inf))", "1"},
};

TEST_EACH(equal_formulas_construct_the_same_node, LENGTH(equal_forms)) {
    ck_assert_msg(build_expr(equal_forms[row][0]) == build_expr(equal_forms[row][1]), "%s",
                  equal_forms[row][0]);
}

static void assert_undefined(Expr actual, const char *expected_reason) {
    ck_assert_int_eq(actual->kind, EX_UNDEFINED);
    ck_assert_str_eq(actual->name, expected_reason);
}

TEST(invalid_operations_construct_undefined_nodes) {
    assert_undefined(ex_add(ex_symbol("x"), ex_div(ex_int(1), ex_int(0))), "division by zero");
    assert_undefined(ex_sub(ex_inf(), ex_inf()), "infinity minus infinity is indeterminate");
    assert_undefined(ex_mul(ex_int(0), ex_inf()), "zero times infinity is indeterminate");
    assert_undefined(ex_sqrt(ex_int(-1)), "a root of a negative number is not real");
    ck_assert(ex_mul(NULL, ex_int(2)) == ex_aborted());
}

// The values are from mpmath.
static const struct {
    const char *formula;
    double value;
} values[] = {
    {"(exp(1e-100) - 1)*1e100", 1},
    {"gamma(1000000.25)/gamma(1000000)", 31.622773637048379},
    {"trigamma(1/3)", 10.095597125427094},
    {"polygamma(2, 7/3)", -0.27837239940160755},
    {"1e12*(1e12*trigamma(1e12) - 1)", 0.50000000000016667},
    {"1 - pnorm(10)", 7.6198530241605261e-24},
    {"log(6) - log(2) - log(3)", 0},
};

TEST_EACH(evaluation_is_accurate_despite_cancellation, LENGTH(values)) {
    assert_close(ex_evaluate(build_expr(values[row].formula)), values[row].value, 1e-14);
}

TEST(substitution_does_not_replace_or_capture_bound_variables) {
    Expr y = ex_indexed_symbol("y"), x = ex_symbol("x"), t = ex_symbol("t");
    ck_assert(ex_substitute(build_expr("y[i] - sum(y[i])"), y, x) == build_expr("x - sum(y[i])"));
    Expr substituted = ex_substitute(ex_integral(ex_mul(x, t), t, ex_int(0), ex_int(1)), x, t);
    ck_assert(ex_contains(substituted, t) && substituted->args[1] != t);
}

TEST(sum_of_squares_is_exact_for_data_with_large_mean) {
    enum { ROWS = 3000 };
    double *data = NEW_DOUBLES(ROWS);
    for (int k = 0; k < ROWS; k++)
        data[k] = (100000000 + k % 3) / 100.0;
    Expr y = ex_indexed_symbol("y"), column = ex_column(column_from_doubles("y", ROWS, data));
    Expr sum_of_squares =
        ex_substitute_bound(build_expr("sum(y^2) - sum(y)^2/3000"), 1, &y, &column);
    ck_assert(evaluate_reductions(sum_of_squares) == ex_fraction(1, 5));
    Expr logs = evaluate_reductions(ex_substitute_bound(build_expr("sum(log(y))"), 1, &y, &column));
    assert_close(ex_evaluate(logs), ROWS * log(1000000.01), 1e-14);
}

TEST(garbage_collection_frees_only_unreachable_nodes) {
    static Expr root;
    heap_add_root(&root, sizeof root);
    root = build_expr("x^2 + 10^40");
    heap_collect();
    size_t before = heap_get_bytes_in_use();
    for (long k = 0; k < 500; k++)
        ex_add(root, ex_powi(ex_int(k), 30));
    heap_collect();
    ck_assert_uint_lt(heap_get_bytes_in_use(), before + 40000);
    ck_assert(root == build_expr("10^40 + x*x"));
}

static bool request_stop(void *data) {
    (void)data;
    return true;
}

TEST(stop_request_postpones_a_long_collection) {
    enum { CELL_COUNT = 1 << 18 };
    static void **list;
    heap_add_root((void *)&list, sizeof list);
    heap_collect();
    size_t before = heap_get_bytes_in_use();
    for (int k = 0; k < 2 * CELL_COUNT; k++) {
        void **cell = NEW(void *);
        *cell = (void *)list;
        list = k % 2 ? cell : list;
    }
    size_t allocated = heap_get_bytes_in_use() - before;
    PrioriHost host = *host_get_current();
    host_set_current(&(PrioriHost){.is_stop_requested = request_stop});
    heap_collect_if_due();
    host_set_current(&host);
    ck_assert_uint_eq(heap_get_bytes_in_use(), before + allocated);
    heap_collect_if_due();
    ck_assert_uint_eq(heap_get_bytes_in_use(), before + allocated / 2);
    list = NULL;
}

TEST(stop_request_during_a_purge_keeps_nodes_unique) {
    enum { NODE_COUNT = 1 << 17 };
    Expr x = ex_symbol("x");
    for (int k = 0; k < NODE_COUNT; k++)
        ex_pow(x, ex_int(k));
    size_t before = heap_get_bytes_in_use();
    PrioriHost host = *host_get_current();
    host_set_current(&(PrioriHost){.is_stop_requested = request_stop});
    heap_collect_if_due();
    host_set_current(&host);
    ck_assert_uint_eq(heap_get_bytes_in_use(), before);
    x = ex_symbol("x");
    int mismatch_count = 0;
    for (int k = 2; k < NODE_COUNT; k++) {
        Expr power = ex_pow(x, ex_int(k));
        mismatch_count += power->args[0] != x || power->args[1] != ex_int(k);
    }
    ck_assert_int_eq(mismatch_count, 0);
    heap_collect();
    ck_assert_uint_lt(heap_get_bytes_in_use(), before);
}

TEST(oversized_expression_sets_limit_error) {
    Expr e = ex_symbol("x");
    for (int k = 0; k < 100; k++)
        e = ex_add(ex_call1(FN_SIN, e), ex_call1(FN_COS, e));
    ck_assert(!ex_is_valid(e));
    ck_assert_int_eq(error_get_current()->kind, ERROR_LIMIT);
}
