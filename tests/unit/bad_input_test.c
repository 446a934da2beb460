// Input that exceeds each limit of docs/limits.md, and aborted statements.
#include "algebra/simplify.h"
#include "distribution/distribution_cache.h"
#include "numeric/quadrature/joint.h"
#include "playback.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "support.h"
#include "terminal.h"

#include "harness.h"

#include <string.h>

// Expands to `start`, `repeat_count` copies of `opening`, `middle`, and `repeat_count` copies of
// `closing`. In `opening`, # is replaced by the index of the copy.
typedef struct {
    const char *start, *opening, *middle, *closing;
    int repeat_count;
} Pattern;

static const char *expand_pattern(Pattern pattern) {
    StringBuffer text = {0};
    buffer_append(&text, pattern.start);
    for (int k = 0; k < pattern.repeat_count; k++)
        for (const char *cursor = pattern.opening; *cursor; cursor++)
            buffer_append(&text, *cursor == '#' ? string_format("%d", k) : string_copy(cursor, 1));
    buffer_append(&text, pattern.middle);
    for (int k = 0; k < pattern.repeat_count; k++)
        buffer_append(&text, pattern.closing);
    return playback_retain(buffer_get_string(&text));
}

static const struct {
    Pattern pattern;
    const char *message;
} too_large[] = {
    {{"", "(", "1", ")", 201}, "200 deep"},
    {{"", "2^", "2", "", 5000}, "200 deep"},
    {{"", "x+", "x", "", 2001}, "2000 operations"},
    {{"", "x", "", "", 101}, "100"},
    {{"", "1", "", "", 30001}, "30000 digits"},
    {{"assume ", "x#, ", "x > 0", "", 500}, "500 different names"},
    {{"likelihood poisson; observe ", "y > 3, ", "y > 3", "", 50000}, "limit for one statement"},
    {{"prior x ~ Beta(2, 2); mean(x*", "abs(1-", "x)", ")", 30}, "limit for one statement"},
    {{"", "", "1..100001", "", 0}, "100000 items"},
    {{"", "", "[1..100000, 1]", "", 0}, "100000 items"},
    {{"", "", "x^(1..100000)", "", 0}, "150000 expression nodes"},
    {{"", "", "9^9^9^9", "", 0}, "too many digits"},
    {{"", "", "(10^10)!", "", 0}, "too many digits"},
    {{"", "", "1e30001", "", 0}, "30000 digits"},
    {{"", "", "diff(x, x, 51)", "", 0}, "0 to 50"},
    {{"", "", "diff(x^x^x, x, 50)", "", 0}, "20000 expression nodes"},
    {{"", "", "expand((a+b+c+d+f)^60)", "", 0}, "20000 terms"},
    {{"", "", "expand((1+x)^201)", "", 0}, "power of 200"},
    {{"", "", "prod(10^9..(10^9 + 99999))", "", 0}, "limit for one statement"},
    {{"", "", "choose(1/3, 4000..5000)", "", 0}, "limit for one statement"},
    {{"", "", "simulate 100001 from Normal(0, 1)", "", 0}, "100"},
};

TEST_EACH(limit_error_leaves_session_usable, LENGTH(too_large)) {
    playback_start();
    playback_run("let a1 = 6");
    playback_run(expand_pattern(too_large[row].pattern));
    ck_assert(playback_has_failed());
    const char *message = render_message(playback_get_last_report()->error.message, NOTATION_PLAIN);
    ck_assert_msg(strstr(message, too_large[row].message), "%.300s", message);
    ck_assert_str_eq(playback_run("a1*7"), "42\n");
}

TEST(exhausted_attempt_does_not_fail_statement) {
    budget_reset();
    long attempt = budget_begin_attempt(10);
    ck_assert(!budget_consume(11));
    ck_assert(!budget_end_attempt(attempt));
    ck_assert(budget_consume(1000) && !has_error());

    attempt = budget_begin_attempt(10);
    budget_consume(11);
    request_interrupt();
    ck_assert(!budget_end_attempt(attempt));
    ck_assert_int_eq(error_get_current()->kind, ERROR_INTERRUPT);
}

static void consume_one_unit(void *completed) {
    *(bool *)completed = budget_consume(1) && !has_error();
}

TEST(uninterruptible_callback_completes_with_interrupt_pending) {
    budget_reset();
    request_interrupt();
    ck_assert(!budget_consume(0));
    bool completed = false;
    run_uninterruptible(consume_one_unit, &completed);
    ck_assert(completed);
    ck_assert_int_eq(error_get_current()->kind, ERROR_INTERRUPT);
}

TEST(aborted_simplification_is_not_memoised) {
    for (long units = 0; units < 200; units += 3) {
        heap_collect();
        budget_reset();
        Expr e = build_expr("(x^2 - 1)/(x - 1) - x");
        long attempt = budget_begin_attempt(units);
        ex_simplify(e, NULL);
        budget_end_attempt(attempt);
        ck_assert_msg(ex_simplify(e, NULL) == ex_int(1), "stopped after %ld units", units);
    }
}

TEST(interrupt_invalidates_distribution_cache) {
    budget_reset();
    Variable x = {build_expr("x"), make_positive_range()};
    const Distribution *dist = dist_create(1, &x, NULL);
    dist_cache_put(dist, CACHED_MEAN, x.symbol, ex_int(7));
    ck_assert_ptr_eq(dist_cache_get(dist, CACHED_MEAN, x.symbol), ex_int(7));
    set_interrupt_error();
    error_clear();
    ck_assert_ptr_null(dist_cache_get(dist, CACHED_MEAN, x.symbol));
}

TEST(interrupt_invalidates_joint_density_cache) {
    budget_reset();
    Variable over[] = {{build_expr("a"), make_real_range()}, {build_expr("b"), make_real_range()}};
    Expr kernel = build_expr("exp(-a^4 - b^4 - a*b)");
    const JointDensity *first = joint_create(kernel, over);
    ck_assert_ptr_eq(joint_create(kernel, over), first);
    set_interrupt_error();
    error_clear();
    ck_assert_ptr_ne(joint_create(kernel, over), first);
}

static void record_peak_heap_size(const Report *report, void *peak_bytes) {
    ck_assert_int_eq(report->error.kind, ERROR_NONE);
    if (heap_get_bytes_in_use() > *(size_t *)peak_bytes)
        *(size_t *)peak_bytes = heap_get_bytes_in_use();
}

TEST(heap_size_is_bounded_inside_loaded_script) {
    enter_temporary_directory();
    playback_start();
    write_whole_file("inner",
                     expand_pattern((Pattern){"", "let v = diff(x^#/(1+x), x)\n", "", "", 1500}));
    write_whole_file("outer", "let u = 6\nload \"inner\"\nlet w = 7u\n");
    static size_t peak_bytes;
    Session *session =
        session_create(session_get_commands(playback_get_session()),
                       (SessionHost){.show = record_peak_heap_size, .data = &peak_bytes});
    ck_assert(session_run_script(session, (Script){.text = "load \"outer\"; w + v"}));
    ck_assert_uint_lt(peak_bytes, 6 << 20);
}

TEST(list_may_span_50000_lines) {
    enter_temporary_directory();
    write_whole_file("s", expand_pattern((Pattern){"sum([\n", "(1),\n", "1])\n6*7\n", "", 50000}));
    ck_assert_str_eq(shell_run("priori s").output, "50001\n42\n");
}

// AddressSanitizer cannot start under a limit on the address space.
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer)
// One allocation that is too large, many small ones, and allocations by GMP.
static const char *const memory_exhausting[] = {
    "observe y from \"large.txt\" all",
    "sum(exp((1..100000)*a) + sin((1..100000)*b) + cos((1..100000)*c))",
    "sum(7^5000 + (1..50000))"};

TEST_EACH(exhausted_memory_fails_only_the_statement, LENGTH(memory_exhausting)) {
    enter_temporary_directory();
    write_whole_file("large.txt",
                     row ? "" : expand_pattern((Pattern){"", "1 2 3 4 5\n", "", "", 2000000}));
    write_whole_file(
        "s", string_format("likelihood poisson\nlet k = 6\n%s\nk*7\n", memory_exhausting[row]));
    const char *output = shell_run("ulimit -v 60000; priori --keep-going --json s").output;
    const char *error = strstr(output, "not enough memory");
    ck_assert_msg(error && strstr(error, "\"42\""), "%.2000s", output);
}
#endif

// Rmath would print a warning on standard output for each of these.
static const char *const underflowing[] = {"median(Beta(1e-9, 2))", "pbeta(5e-324, 1e-9, 2)",
                                           "pbeta(0.03, 5e-324, 40)", "pt(1e300, 1e308)"};

TEST_EACH(standard_output_contains_only_json, LENGTH(underflowing)) {
    const char *output =
        shell_run(string_format("priori --json -e '%s'", underflowing[row])).output;
    ck_assert_msg(output[0] == '{' && strchr(output, '\n')[1] == '\0', "%.300s", output);
}
