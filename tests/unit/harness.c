#include "harness.h"

#include "runtime/budget.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 4096, TIMEOUT_SECONDS = 300 };

static struct {
    const TTest *test;
    int row_count;
} registered[MAX_TESTS];
static int registered_count;

void harness_register(const TTest *test, int row_count) {
    if (registered_count == MAX_TESTS)
        abort();
    registered[registered_count].test = test;
    registered[registered_count++].row_count = row_count;
}

void harness_assert_close(double actual, double expected, double tolerance, const char *file,
                          int line) {
    bool close = actual == expected ||
                 fabs(actual - expected) <= tolerance * (expected == 0 ? 1 : fabs(expected));
    ck_assert_msg(close, "%s:%d: actual %.17g, expected %.17g", file, line, actual, expected);
}

static const char *get_environment_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value ? value : fallback;
}

const char *get_source_path(const char *relative) {
    return string_format("%s/%s", get_environment_or("PRIORI_SOURCE", "."), relative);
}

const char *get_program_path(void) {
    return get_environment_or("PRIORI_PROGRAM", "build/priori");
}

// "tests/unit/simplify_test.c" is the suite "simplify". Check keeps the name, so it is static.
static const char *get_suite_name(const char *file) {
    static char names[MAX_TESTS][64];
    static int used;
    const char *slash = strrchr(file, '/');
    const char *base = slash ? slash + 1 : file;
    const char *suffix = strstr(base, "_test.c");
    size_t length = suffix ? (size_t)(suffix - base) : strlen(base);
    return memcpy(names[used++], base, length < sizeof *names ? length : sizeof *names - 1);
}

int main(void) {
    SRunner *runner = srunner_create(NULL);
    Suite *suite = NULL;
    for (int k = 0; k < registered_count; k++) {
        const TTest *test = registered[k].test;
        if (k == 0 || !string_equals(test->file, registered[k - 1].test->file)) {
            suite = suite_create(get_suite_name(test->file));
            srunner_add_suite(runner, suite);
        }
        TCase *group = tcase_create(test->name);
        tcase_set_timeout(group, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(group, budget_reset, NULL);
        tcase_add_loop_test(group, test, 0, registered[k].row_count);
        suite_add_tcase(suite, group);
    }
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
