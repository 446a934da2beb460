#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/sort.h"

#include "harness.h"

#include <gsl/gsl_sort_double.h>

enum { VALUE_COUNT = 20000 };

// The modulus selects constant, heavily tied, periodic or distinct values.
static const long moduli[] = {1, 2, 97, 1000003};

static double *create_values(long modulus) {
    double *values = NEW_DOUBLES(VALUE_COUNT);
    for (long k = 0; k < VALUE_COUNT; k++)
        values[k] = (double)(k * k % modulus);
    return values;
}

TEST_EACH(sort_agrees_with_heapsort, LENGTH(moduli)) {
    budget_reset();
    double *actual = create_values(moduli[row]), *expected = create_values(moduli[row]);
    gsl_sort(expected, 1, VALUE_COUNT);
    ck_assert(sort_doubles(actual, VALUE_COUNT));
    ck_assert_mem_eq(actual, expected, VALUE_COUNT * sizeof *actual);
}

TEST_EACH(sorted_indices_agree_with_heapsort, LENGTH(moduli)) {
    double *values = create_values(moduli[row]);
    // Some values are negative, and some differ only in their last digits.
    for (int k = 0; k < VALUE_COUNT; k += 2)
        values[k] = k % 4 ? -values[k] : 1 + 1e-15 * values[k];
    const uint32_t *order = sort_indices(values, VALUE_COUNT);
    double *expected = COPY_ARRAY(values, VALUE_COUNT, 0);
    gsl_sort(expected, 1, VALUE_COUNT);
    for (int k = 0; k < VALUE_COUNT; k++)
        ck_assert(values[order[k]] == expected[k]);
}

TEST(sort_stops_at_interrupt) {
    budget_reset();
    request_interrupt();
    ck_assert(!sort_doubles(create_values(97), VALUE_COUNT));
}
