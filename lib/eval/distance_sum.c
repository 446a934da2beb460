// Evaluates Σ|y − x| in logarithmic time, from the prefix sums of the sorted values y.
#include "eval/tabulated_sum.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/sort.h"

enum { EVALUATION_COST = 20 };

typedef struct {
    TabulatedSum sum;
    size_t count;
    double *sorted;
    double median;
    double *prefix_sums; // element k is the sum of y − median over the first k sorted values
} DistanceSum;

// Returns the number of values in `table` that are below `x`.
static size_t count_below(const DistanceSum *table, double x) {
    size_t lo = 0, hi = table->count;
    while (lo < hi) {
        size_t middle = lo + (hi - lo) / 2;
        if (table->sorted[middle] < x)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}

// Returns the derivative of the sum from the left at `x`.
static double compute_slope(const DistanceSum *table, double x) {
    return 2 * (double)count_below(table, x) - (double)table->count;
}

static double evaluate_distance_sum(const TabulatedSum *sum, double x) {
    const DistanceSum *table = (const DistanceSum *)sum;
    size_t lo = count_below(table, x);
    return table->prefix_sums[table->count] - 2 * table->prefix_sums[lo] +
           (x - table->median) * (2 * (double)lo - (double)table->count);
}

// The sum is convex, and smallest at the median.
static UnaryBounds bound_distance_sum(const TabulatedSum *sum, Interval x) {
    const double slack = 1e-12; // of a difference of prefix sums
    const DistanceSum *table = (const DistanceSum *)sum;
    double nearest = select_min(select_max(table->median, x.lo), x.hi);
    double hi = isinf(interval_get_width(x)) ? INFINITY
                                             : select_max(evaluate_distance_sum(sum, x.lo),
                                                          evaluate_distance_sum(sum, x.hi));
    Interval first = {compute_slope(table, x.lo), compute_slope(table, x.hi)};
    bool is_linear = first.lo == first.hi;
    return (UnaryBounds){interval_widen(evaluate_distance_sum(sum, nearest), hi, slack),
                         first,
                         {0, is_linear ? 0 : INFINITY},
                         is_linear ? 0 : MAY_KINK};
}

const TabulatedSum *create_distance_sum(const double *values, size_t count) {
    // After Ctrl-C the table is discarded, so one row stands for the column.
    count = is_interrupt_pending() ? 1 : count;
    double *sorted = copy_doubles(values, count);
    count = sorted && sort_doubles(sorted, count) ? count : 1;
    sorted = sorted ? sorted : copy_doubles(values, count);
    DistanceSum table = {{evaluate_distance_sum, bound_distance_sum, EVALUATION_COST},
                         count,
                         sorted,
                         sorted[count / 2],
                         NEW_DOUBLES(count + 1)};
    long double sum = 0;
    for (size_t k = 0; k < count && !is_interrupt_pending(); k++) {
        sum += sorted[k] - table.median;
        table.prefix_sums[k + 1] = (double)sum;
    }
    return &((const DistanceSum *)COPY(&table))->sum;
}
