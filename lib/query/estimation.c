#include "query/estimation.h"

#include "runtime/heap.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { DENSITY_BIN_COUNT = 25 };
// A highest-density region is one interval if no density inside is below this fraction of that at
// its ends, which allows for the noise of a histogram.
static const double MIN_INNER_DENSITY = 0.7;

bool is_moment_statistic(Statistic statistic) {
    return statistic < STATISTIC_QUANTILE;
}

static bool is_in_event(const Estimation *estimation, int row) {
    return estimation->draws[EVENT_INDICATOR].values[row] != 0;
}

int count_event_draws(const Estimation *estimation) {
    int count = 0;
    for (int row = 0; row < estimation->count; row++)
        count += is_in_event(estimation, row);
    return count;
}

// Returns the draws from `first` to `end` of the first quantity that are in the event.
static double *select_draws(const Estimation *estimation, int first, int end, int *count) {
    double *selected = NEW_DOUBLES(end - first);
    *count = 0;
    for (int row = first; row < end; row++)
        if (is_in_event(estimation, row))
            selected[(*count)++] = estimation->draws[FIRST_QUANTITY].values[row];
    return selected;
}

static void compute_moments(Estimation *estimation) {
    const double *a = estimation->draws[FIRST_QUANTITY].values,
                 *b = estimation->draws[SECOND_QUANTITY].values;
    const double *weights = estimation->draws[EVENT_INDICATOR].values;
    double sums[2] = {0}, squares[2] = {0}, product = 0, count = estimation->event_count;
    int origin = 0; // sums are taken about a draw in the event, so that they do not cancel
    while (!is_in_event(estimation, origin))
        origin++;
    for (int row = 0; row < estimation->count; row++) {
        double x = weights[row] * (a[row] - a[origin]), y = weights[row] * (b[row] - b[origin]);
        sums[0] += x, sums[1] += y;
        squares[0] += x * x, squares[1] += y * y;
        product += x * y;
    }
    for (int k = 0; k < 2; k++) {
        estimation->means[k] = (k ? b : a)[origin] + sums[k] / count;
        estimation->sds[k] = sqrt(fmax(squares[k] - sums[k] * sums[k] / count, 0) / count);
    }
    estimation->correlation =
        (product - sums[0] * sums[1] / count) / count / (estimation->sds[0] * estimation->sds[1]);
}

double compute_influence(const Estimation *estimation, double a, double b) {
    double x = a - estimation->means[0], y = b - estimation->means[1];
    double sd = estimation->sds[0], sd_product = sd * estimation->sds[1];
    switch (estimation->question->statistic) {
    case STATISTIC_MEAN:
        return x;
    case STATISTIC_VARIANCE:
        return x * x - sd * sd;
    case STATISTIC_SD:
        return sd > 0 ? (x * x - sd * sd) / (2 * sd) : 0;
    case STATISTIC_COVARIANCE:
        return sd_product > 0 ? x * y - estimation->correlation * sd_product : 0;
    case STATISTIC_CORRELATION:
        return x * y / sd_product -
               estimation->correlation * (pow(x / sd, 2) + pow(y / estimation->sds[1], 2)) / 2;
    default:
        return (a <= estimation->threshold) - estimation->fraction_below;
    }
}

double compute_draw_quantile(double *values, int count, double probability) {
    return select_by_rank(values, count, (int)fmax(0, fmin(ceil(probability * count), count) - 1));
}

// Sorts `values`, and returns the index at which their shortest interval of `width` steps starts.
// Lengths are averaged over neighbouring starts, since their minimum is flat and noisy.
static int find_shortest_interval(double *values, int count, int width) {
    gsl_sort(values, 1, (size_t)count);
    int start_count = count - width, best = 0;
    double *totals = NEW_DOUBLES(start_count + 1), best_length = INFINITY;
    for (int start = 0; start < start_count; start++)
        totals[start + 1] = totals[start] + values[start + width] - values[start];
    for (int start = 0; start < start_count; start++) {
        int radius = (int)fmin(fmin(start, start_count - 1 - start), start_count / 2.0) / 3;
        double length = (totals[start + radius + 1] - totals[start - radius]) / (2 * radius + 1);
        best = length < best_length ? start : best;
        best_length = fmin(length, best_length);
    }
    return best;
}

// Returns one end of the highest-density interval of `values`, or NaN if the region is not one
// interval of a continuous quantity.
static double compute_hpd_end(const SampledQuestion *question, double *values, int count,
                              bool is_checked) {
    int width = (int)fmin(question->probability * count, count - 1);
    int start = find_shortest_interval(values, count, width);
    double widest_end = 0, widest_inner = 0, narrowest = INFINITY;
    for (int bin = 0; is_checked && bin < DENSITY_BIN_COUNT; bin++) {
        double length = values[start + (long)width * (bin + 1) / DENSITY_BIN_COUNT] -
                        values[start + (long)width * bin / DENSITY_BIN_COUNT];
        double *widest = bin == 0 || bin + 1 == DENSITY_BIN_COUNT ? &widest_end : &widest_inner;
        *widest = fmax(*widest, length);
        narrowest = fmin(narrowest, length);
    }
    if (MIN_INNER_DENSITY * widest_inner > widest_end || narrowest == 0)
        return NAN;
    return values[question->statistic == STATISTIC_HPD_LOWER ? start : start + width];
}

// Returns the Monte Carlo error of an end of a highest-density interval, from that of each half
// chain.
static double estimate_hpd_error(const Estimation *estimation) {
    double ends[2 * CHAIN_COUNT];
    for (int part = 0, count = 0; part < LENGTH(ends); part++) {
        double *values = select_draws(estimation, estimation->count / LENGTH(ends) * part,
                                      estimation->count / LENGTH(ends) * (part + 1), &count);
        ends[part] =
            count > 1 ? compute_hpd_end(estimation->question, values, count, false) : INFINITY;
    }
    return gsl_stats_sd(ends, 1, LENGTH(ends)) / sqrt(LENGTH(ends));
}

static double compute_value(Estimation *estimation, double *selected) {
    const SampledQuestion *question = estimation->question;
    if (is_moment_statistic(question->statistic)) {
        compute_moments(estimation);
        double sd = estimation->sds[0], sd_product = sd * estimation->sds[1];
        return (double[]){estimation->means[0], sd * sd, sd,
                          sd_product > 0 ? estimation->correlation * sd_product : 0,
                          estimation->correlation}[question->statistic];
    }
    int count = estimation->event_count, below_count = 0;
    estimation->threshold = question->statistic == STATISTIC_QUANTILE
                                ? compute_draw_quantile(selected, count, question->probability)
                                : compute_hpd_end(question, selected, count, true);
    for (int row = 0; row < count; row++)
        below_count += selected[row] <= estimation->threshold;
    estimation->fraction_below = (double)below_count / count;
    return estimation->threshold;
}

__attribute__((flatten)) static ChainSummary summarize_influences(const Estimation *estimation,
                                                                  ChainValues *influences) {
    double *values = NEW_DOUBLES(estimation->count);
    // No store can change this copy, so its fields stay in registers.
    SampledQuestion question = *estimation->question;
    Estimation copy = *estimation;
    copy.question = &question;
    for (int row = 0; row < copy.count; row++)
        if (is_in_event(&copy, row))
            values[row] = compute_influence(&copy, copy.draws[FIRST_QUANTITY].values[row],
                                            copy.draws[SECOND_QUANTITY].values[row]);
    *influences = (ChainValues){estimation->count / CHAIN_COUNT, values};
    return summarize_chains(*influences);
}

double compute_estimate(Estimation *estimation, SampledEstimate *estimate) {
    const SampledQuestion *question = estimation->question;
    Statistic statistic = question->statistic;
    int count = estimation->event_count;
    double *selected = is_moment_statistic(statistic)
                           ? NULL
                           : select_draws(estimation, 0, estimation->count, &count);
    estimate->value = compute_value(estimation, selected);
    ChainSummary summary = summarize_influences(estimation, &estimation->influences);
    double event_fraction = (double)count / estimation->count, progress = INFINITY;
    estimate->mcse = sqrt(summary.variance / summary.ess) / event_fraction;
    estimate->ess = summary.ess * event_fraction;
    estimate->rhat = summary.rhat;
    if (statistic == STATISTIC_QUANTILE)
        estimate->mcse =
            (compute_draw_quantile(selected, count, question->probability + estimate->mcse) -
             compute_draw_quantile(selected, count, question->probability - estimate->mcse)) /
            2;
    else if (!is_moment_statistic(statistic))
        estimate->mcse = estimate_hpd_error(estimation);
    if (is_moment_statistic(statistic) && statistic != STATISTIC_MEAN) {
        double scale = statistic == STATISTIC_SD ? estimation->sds[0]
                       : statistic == STATISTIC_CORRELATION
                           ? 2
                           : 2 * estimation->sds[0] * estimation->sds[1];
        progress = estimate->mcse > 0 && !question->is_for_table
                       ? pow(MAX_SD_ERROR * scale / estimate->mcse, 2)
                       : INFINITY;
        Estimation centred = *estimation;
        centred.question = &(SampledQuestion){.statistic = STATISTIC_MEAN};
        summary = summarize_influences(&centred, &centred.influences);
        estimate->ess = summary.ess * event_fraction;
        estimate->rhat = fmax(estimate->rhat, summary.rhat);
    }
    // An event that never or always occurred may still have a probability of about one draw.
    if (ex_is_condition(question->quantity))
        estimate->mcse = fmax(estimate->mcse, 1.0 / fmin(estimate->ess, TARGET_ESS));
    return fmin(progress, estimate->ess / TARGET_ESS);
}
