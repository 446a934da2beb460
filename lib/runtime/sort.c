// GSL's heapsort cannot be interrupted, and takes seconds for 10⁷ values, so longer arrays are
// first partitioned as in quicksort.
#include "runtime/sort.h"

#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_sort_double.h>
#include <stdint.h>
#include <string.h>

enum { MAX_HEAPSORT_COUNT = 64, MIN_POLLED_COUNT = 4096 };

// The page faults of a copy of 10⁷ values can take longer than Ctrl-C may.
double *copy_doubles(const double *values, size_t count) {
    enum { CHUNK_COUNT = 1 << 18 };
    double *copy = NEW_DOUBLES(count);
    for (size_t first = 0; first < count; first += CHUNK_COUNT) {
        if (first && !budget_poll_interrupt("Sorting the data", -1) && is_interrupt_pending())
            return NULL;
        size_t length = count - first < CHUNK_COUNT ? count - first : CHUNK_COUNT;
        memcpy(copy + first, values + first, sizeof(double) * length);
    }
    return copy;
}

// Moves to the front the `values` below `pivot` or, if `includes_pivot`, not above it, and returns
// their number. The loop has no branch, which would be mispredicted.
static size_t partition_values(double *values, size_t count, double pivot, bool includes_pivot) {
    size_t front_count = 0;
    for (size_t k = 0; k < count; k++) {
        double value = values[k];
        values[k] = values[front_count];
        values[front_count] = value;
        front_count += includes_pivot ? !(value > pivot) : value < pivot;
    }
    return front_count;
}

bool sort_doubles(double *values, size_t count) {
    while (count > MAX_HEAPSORT_COUNT) {
        // A limit error may be cleared later, so only Ctrl-C leaves the values unsorted.
        if (count >= MIN_POLLED_COUNT && !budget_poll_interrupt("Sorting the data", -1) &&
            is_interrupt_pending())
            return false;
        // A pseudo-random position, so that no common arrangement of the data is a worst case.
        double pivot = values[(count * UINT64_C(0x9E3779B97F4A7C15) >> 20) % count];
        size_t front_count = partition_values(values, count, pivot, false);
        // If the pivot is the minimum, its copies are moved to the front, where they are in order.
        if (!front_count)
            front_count = partition_values(values, count, pivot, true);
        else if (!sort_doubles(values, front_count))
            return false;
        values += front_count;
        count -= front_count;
    }
    gsl_sort(values, 1, count);
    return true;
}

typedef struct {
    uint32_t key, index;
} SortEntry;

// Returns an integer that increases with `x`.
static uint64_t get_sort_key(double x) {
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 63U ? ~bits : bits | UINT64_C(1) << 63U;
}

// Sorts `entries` by their keys, with three passes of a radix sort, into `output`.
static void sort_entries(SortEntry *entries, SortEntry *output, size_t count) {
    enum { DIGIT_BITS = 11, DIGIT_COUNT = 1U << DIGIT_BITS };
    for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
        uint32_t starts[DIGIT_COUNT + 1] = {0};
        for (size_t k = 0; k < count; k++)
            starts[(entries[k].key >> shift) % DIGIT_COUNT + 1]++;
        for (int digit = 0; digit < DIGIT_COUNT; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t k = 0; k < count; k++)
            output[starts[(entries[k].key >> shift) % DIGIT_COUNT]++] = entries[k];
        SortEntry *swapped = entries;
        entries = output;
        output = swapped;
    }
}

// Sorts the `count` indices in `order` by the leading 32 bits in which their `values` differ, and
// then each run that those bits do not separate. `buffer` has 2·`count` entries.
static void sort_by_leading_bits(const double *values, uint32_t *order, size_t count,
                                 SortEntry *buffer) {
    if (count <= MAX_HEAPSORT_COUNT) {
        for (size_t k = 1; k < count; k++) {
            uint32_t index = order[k];
            size_t j = k;
            for (; j > 0 && values[order[j - 1]] > values[index]; j--)
                order[j] = order[j - 1];
            order[j] = index;
        }
        return;
    }
    uint64_t differences = 0, first_key = get_sort_key(values[*order]);
    for (size_t k = 0; k < count; k++)
        differences |= get_sort_key(values[order[k]]) ^ first_key;
    unsigned shift = 0;
    while (differences >> shift > UINT32_MAX)
        shift++;
    for (size_t k = 0; k < count; k++)
        buffer[k] = (SortEntry){(uint32_t)(get_sort_key(values[order[k]]) >> shift), order[k]};
    SortEntry *sorted = buffer + count;
    sort_entries(buffer, sorted, count);
    for (size_t k = 0; k < count; k++)
        order[k] = sorted[k].index;
    // A run is sorted in the entries before its end, which are no longer needed.
    for (size_t first = 0, end = 0; shift > 0 && first < count; first = end) {
        while (end < count && sorted[end].key == sorted[first].key)
            end++;
        sort_by_leading_bits(values, order + first, end - first, buffer);
    }
}

const uint32_t *sort_indices(const double *values, size_t count) {
    uint32_t *order = heap_alloc_bytes(sizeof *order * count);
    for (size_t k = 0; k < count; k++)
        order[k] = (uint32_t)k;
    sort_by_leading_bits(values, order, count, heap_alloc_bytes(2 * sizeof(SortEntry) * count));
    return order;
}
