// Sums over the integers: term by term near the bounds and narrow modes, and by the Euler–Maclaurin
// formula over the smooth subintervals between them.
#include "numeric/quadrature/integrand.h"
#include "runtime/budget.h"

#include <math.h>

enum { MAX_DIRECT_TERMS = 200, MAX_RUN_LENGTH = 800, MIN_SMOOTH_WIDTH = 100, TERM_COST = 3 };
enum { MIN_REMOTE_STEPS = 8 };
// Bounds on the change in log between adjacent terms: in a smooth run, and in one that has decayed.
static const double MAX_SMOOTH_CHANGE = 0.1, MIN_DECAY = 0.05;

typedef struct {
    const BoundIntegrand *series;
    double tolerance;
    ModePartition partition;
    LogSum total;
} SeriesState;

static LogSum evaluate_term(const SeriesState *sum, double k) {
    if (!budget_consume(TERM_COST))
        return log_sum_create(NAN, 1);
    LogValue value =
        evaluate_log_integrand(sum->series->function, k, sum->partition.log_offset, sum->tolerance);
    return log_sum_create(value.log, value.log == -INFINITY ? 1 : value.sign);
}

// The last four terms added by sum_terms.
typedef struct {
    double logs[4], signs[4];
    int smooth_steps; // consecutive steps with a negligible third difference
} TermHistory;

// Records `next` in `history` and returns whether the Euler–Maclaurin formula is now accurate
// enough. Its error is 17/5760 of the third difference.
static bool update_smoothness(TermHistory *history, LogSum next, double log_total,
                              double tolerance) {
    enum { MIN_SMOOTH_STEPS = 40 };
    static const double binomials[] = {1, -3, 3, -1};
    double difference = 0;
    for (int k = 0; k < 4; k++) {
        history->logs[k] = k < 3 ? history->logs[k + 1] : next.log;
        history->signs[k] = k < 3 ? history->signs[k + 1] : next.sign;
        difference += binomials[k] * history->signs[k] * exp(history->logs[k] - log_total);
    }
    bool is_smooth = fabs(history->logs[3] - history->logs[2]) < MAX_SMOOTH_CHANGE &&
                     history->signs[3] == history->signs[2];
    history->smooth_steps =
        is_smooth && fabs(difference) < 30 * tolerance ? history->smooth_steps + 1 : 0;
    return history->smooth_steps >= MIN_SMOOTH_STEPS;
}

// Adds terms from `first` toward `last` and returns the first index not added. Sets `decayed` if
// the terms became negligible.
static double sum_terms(SeriesState *sum, double first, double last, int direction, bool *decayed) {
    double previous = NAN;
    int steps = 0;
    TermHistory history = {0};
    *decayed = false;
    while (steps < MAX_RUN_LENGTH && direction * (last - first) >= steps && !*decayed &&
           sum->total.converged) {
        LogSum next = evaluate_term(sum, first + direction * steps++);
        sum->total = log_sum_add(sum->total, next);
        double log_total = fmax(sum->total.log_absolute, sum->partition.log_mass_estimate);
        *decayed =
            (next.log < log_total - NEGLIGIBLE_TERM_LOG && next.log < previous - MIN_DECAY) ||
            (next.log == -INFINITY && previous == -INFINITY && steps > 8);
        // A run that would still underflow at its end, at its present rate, adds nothing.
        bool is_remote =
            steps > MIN_REMOTE_STEPS && next.log > previous &&
            next.log + (next.log - previous) * MAX_RUN_LENGTH < log_total + UNDERFLOW_LOG;
        previous = next.log;
        if (direction * (last - first) > MAX_RUN_LENGTH &&
            (update_smoothness(&history, next, log_total, sum->tolerance) || is_remote))
            break;
    }
    return first + direction * steps;
}

static bool has_mode_within(const ModePartition *partition, double lo, double hi) {
    for (int k = 0; k < partition->count; k++)
        if (lo <= partition->regions[k].transform.centre &&
            partition->regions[k].transform.centre <= hi)
            return true;
    return false;
}

// Adds Σ f = ∫ f − [f′]/24 from `lo` to `hi`, with the integral extended by 1/2 at each bound.
static void add_euler_maclaurin(SeriesState *sum, double lo, double hi) {
    BoundIntegrand subinterval = {
        sum->series->function, {.seeds = sum->series->critical.seeds}, lo - 0.5, hi + 0.5, false};
    LogSum part = integrate_bound_integrand(&subinterval, sum->tolerance);
    sum->total = log_sum_add(sum->total, log_sum_scale(part, -sum->partition.log_offset));
    // Cancellation among the correction terms must not count as cancellation in the series.
    double log_cancelled = sum->total.log_absolute - sum->total.log;
    const double points[] = {lo, lo - 1, hi, hi + 1};
    for (int k = 0; k < 4; k++) {
        if (fabs(points[k]) >= MAX_SUMMED_INTEGER)
            continue;
        LogSum term = evaluate_term(sum, points[k]);
        LogSum correction = log_sum_create(term.log - log(24), k % 2 ? -term.sign : term.sign);
        sum->total = log_sum_add(sum->total, correction);
    }
    if (isfinite(log_cancelled))
        sum->total.log_absolute = sum->total.log + log_cancelled;
}

// Adds the terms from `lo` to `hi`, between which there is no non-smooth point.
static void add_subinterval(SeriesState *sum, double lo, double hi) {
    bool decayed_above = true, decayed_below = true;
    if (fabs(lo) < MAX_SUMMED_INTEGER)
        lo = sum_terms(sum, lo, hi, 1, &decayed_above);
    if (fabs(hi) < MAX_SUMMED_INTEGER)
        hi = sum_terms(sum, hi, lo, -1, &decayed_below);
    if (lo <= hi && sum->total.converged &&
        (!decayed_above || !decayed_below || has_mode_within(&sum->partition, lo, hi)))
        add_euler_maclaurin(sum, lo, hi);
}

static Points find_nonsmooth_points(const SeriesState *sum) {
    const BoundIntegrand *series = sum->series;
    Points points = {0};
    for (int k = 0; k < sum->partition.count; k++)
        if (region_get_spread(&sum->partition.regions[k]) < MIN_SMOOTH_WIDTH)
            points_add(&points, sum->partition.regions[k].transform.centre);
    // The certificate separates adjacent integers only where the terms are irregular.
    const Certificate *certificate = &sum->partition.certificate;
    for (int k = 1; k < certificate->count; k++)
        if (certificate->points[k].x - certificate->points[k - 1].x == 1)
            points_add(&points, certificate->points[k - 1].x);
    Points breakpoints =
        points_merge(series->critical.breaks, series->critical.kinks, series->lo, series->hi);
    return points_merge(points, breakpoints, series->lo, series->hi);
}

LogSum sum_series_numeric(const BoundIntegrand *series, double tolerance) {
    BoundIntegrand rounded = *series;
    rounded.lo = ceil(series->lo);
    rounded.hi = floor(series->hi);
    SeriesState sum = {&rounded, tolerance, .total = log_sum_create(-INFINITY, 1)};
    if (rounded.hi - rounded.lo < MAX_DIRECT_TERMS) {
        for (int k = 0; k <= rounded.hi - rounded.lo; k++)
            sum.total = log_sum_add(sum.total, evaluate_term(&sum, rounded.lo + k));
        return sum.total;
    }
    sum.partition = partition_integrand(&rounded, tolerance);
    Points points = find_nonsmooth_points(&sum);
    double from = rounded.lo;
    for (int k = 0; k <= points.count; k++) {
        double to = k < points.count ? floor(points.items[k]) : rounded.hi;
        if (from <= to)
            add_subinterval(&sum, from, to);
        from = fmax(from, to + 1);
    }
    LogSum total = log_sum_scale(sum.total, sum.partition.log_offset);
    const Certificate *certificate = &sum.partition.certificate;
    total.converged &= certificate->log_omitted_mass + certificate->log_offset <=
                       total.log_absolute + log(tolerance);
    return total;
}
