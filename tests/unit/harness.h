// Check tests that register themselves: each file is a suite, and each TEST runs in its own
// process.
#pragma once

#include <check.h>

// Check's deprecated macro would hide runtime/error.h's function.
#undef set_error

void harness_register(const TTest *test, int row_count);

// Runs the body once for each `row` from 0 to row_count - 1.
#define TEST_EACH(name, row_count)                                                                 \
    static void name(int row);                                                                     \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        harness_register(&test, row_count);                                                        \
    }                                                                                              \
    static void name(__attribute__((unused)) int row)

#define TEST(name) TEST_EACH(name, 1)

// Check's own tolerance is absolute; this one is relative.
#define assert_close(actual, expected, tolerance)                                                  \
    harness_assert_close(actual, expected, tolerance, __FILE__, __LINE__)
void harness_assert_close(double actual, double expected, double tolerance, const char *file,
                          int line);

// Returns the path of a file in the source tree, such as "tests/cases".
const char *get_source_path(const char *relative);
// Returns the path of the built program.
const char *get_program_path(void);
