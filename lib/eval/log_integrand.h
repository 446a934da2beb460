// Integrands evaluated on the log scale, their critical points, and log-scale sums.
#pragma once

#include "eval/estimate.h"

// The evaluation accuracy that suffices for a mode search.
#define SEARCH_ACCURACY 1e-3
// Relative tolerances for the integral of a closed form, of an expression that contains integrals,
// and in two dimensions. The error estimates are conservative: actual errors are commonly 100 times
// smaller.
#define FULL_TOLERANCE 1e-10
#define NESTED_TOLERANCE 1e-9
#define JOINT_TOLERANCE 1e-6
// A relative log below this underflows, even after multiplication by any Jacobian.
#define UNDERFLOW_LOG (-1e3)

typedef struct {
    double log; // log |f(x)| − log_offset; NaN where f is undefined
    double sign;
    double error; // absolute error of `log`
} LogValue;

typedef struct LogIntegrand {
    LogValue (*evaluate)(void *context, double x, double log_offset, double accuracy);
    void *context;
    bool is_expensive; // evaluations should be minimised
    bool is_nested;    // is evaluated within an outer loop, so its mode search is narrower
    const struct LogIntegrand *approximation; // inexpensive, or NULL
    const struct BoundedFactor *factors;      // for its certificate; NULL if it cannot have one
} LogIntegrand;

// Each list is sorted and lies inside the range.
typedef struct {
    Points breaks; // poles and discontinuities
    Points kinks;  // also the constants of the formula
    Points seeds;  // candidate modes suggested by the data
} CriticalPoints;

// A signed sum on the log scale. A divergent sum has an infinite `log` and `converged` false.
typedef struct {
    double log, sign;
    double log_absolute; // log of the sum of the absolute values of the terms
    bool converged;
    double relative_error, tolerance; // as in Estimate
} LogSum;

// Returns log |f(x)| − `log_offset` for `integrand` f, to `accuracy`; its `log` is NaN if
// undefined.
static inline LogValue evaluate_log_integrand(const LogIntegrand *integrand, double x,
                                              double log_offset, double accuracy) {
    return integrand->evaluate(integrand->context, x, log_offset, accuracy);
}

// Returns the product of `a` and `b`, with their errors added.
static inline LogValue multiply_log_values(LogValue a, LogValue b) {
    return (LogValue){a.log + b.log, a.sign * b.sign, a.error + b.error};
}

// Returns a copy of `integrand` that caches its value at each point.
const LogIntegrand *memoize_log_integrand(const LogIntegrand *integrand);

// A hash table keyed by doubles. Initialise it with `PointTable table = {0}`.
typedef struct {
    int count, capacity;
    struct PointSlot *slots;
} PointTable;

// Returns the slot for `x`, inserting one that contains NULL if there is none.
void **point_table_get_slot(PointTable *table, double x);

// Appends `x`. The capacity is implied by the count, so `points` must have been built only by this
// function.
void points_add(Points *points, double x);
// Returns the index of the first of the sorted `points` that exceeds `x`, or their count.
int points_find_above(Points points, double x);
// Each returns the given points that lie strictly between `lo` and `hi`, sorted and without
// duplicates.
Points points_restrict(Points points, double lo, double hi);
Points points_merge(Points a, Points b, double lo, double hi);

// Returns the sum with the single term sign·e^log; not converged if `log` is +inf or either is NaN.
LogSum log_sum_create(double log, double sign);
// Returns a + b, which is converged only if both are.
LogSum log_sum_add(LogSum a, LogSum b);
// Returns `sum` times e^log_factor.
LogSum log_sum_scale(LogSum sum, double log_factor);
// Returns `sum` in units of e^log_unit, or 0 if its terms cancel to within rounding error. Not
// converged if the value is not finite.
Estimate log_sum_to_estimate(LogSum sum, double log_unit);
// Returns log(e^a + e^b).
double add_logs(double a, double b);
