#include "inference/mcmc/diagnostics.h"

#include "expr/special_functions.h"
#include "inference/mcmc/cholesky.h"
#include "runtime/heap.h"
#include "runtime/memory.h"
#include "runtime/sort.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Autocorrelations beyond this lag are taken to stay at their last value, so the ESS is tiny.
enum { HALF_COUNT = 2 * CHAIN_COUNT, MAX_LAG = 1000 };

static double compute_autocovariance(const double *centred, int half_length, int lag) {
    double total = 0;
    for (int half = 0; half < HALF_COUNT; half++, centred += half_length)
        total += compute_dot_product(half_length - lag, centred, centred + lag);
    return total / ((double)HALF_COUNT * half_length);
}

// `centred` has room for a copy of `draws`.
static ChainSummary compute_summary(ChainValues draws, double *centred) {
    int half_length = draws.length / 2, count = HALF_COUNT * half_length;
    double means[HALF_COUNT];
    for (int half = 0; half < HALF_COUNT; half++) {
        const double *values =
            draws.values + (size_t)(half / 2 * draws.length + half % 2 * half_length);
        double total = 0;
        for (int k = 0; k < half_length; k++)
            total += values[k] - values[0];
        means[half] = values[0] + total / half_length;
        for (int k = 0; k < half_length; k++)
            centred[half * half_length + k] = values[k] - means[half];
    }
    double variance = compute_autocovariance(centred, half_length, 0);
    double within = variance * half_length / (half_length - 1);
    double pooled = variance + gsl_stats_variance(means, 1, HALF_COUNT);
    ChainSummary summary = {gsl_stats_mean(means, 1, HALF_COUNT), pooled, count, 1};
    if (!(pooled > 0))
        return summary;
    summary.rhat = sqrt(pooled / within);
    // Geyer's initial monotone sequence: sums pairs of autocorrelations while they are positive.
    double total = 0, pair = INFINITY;
    for (int lag = 0; lag + 1 < half_length; lag += 2) {
        if (lag < MAX_LAG) {
            double covariances =
                (lag ? compute_autocovariance(centred, half_length, lag) : variance) +
                compute_autocovariance(centred, half_length, lag + 1);
            pair = fmin(pair, 2 - (2 * within - covariances) / pooled);
        }
        if (!(pair > 0))
            break;
        total += pair;
    }
    summary.ess = count / fmax(2 * total - 1, 1 / log10(count));
    return summary;
}

// The copy is freed at once, since new pages of the collected heap cost as much as the sums.
ChainSummary summarize_chains(ChainValues draws) {
    double *centred = memory_realloc(NULL, sizeof(double) * CHAIN_COUNT * (size_t)draws.length);
    ChainSummary summary = compute_summary(draws, centred);
    free(centred);
    return summary;
}

ChainValues normalize_ranks(ChainValues draws) {
    size_t count = (size_t)CHAIN_COUNT * (size_t)draws.length;
    const uint32_t *order = sort_indices(draws.values, count);
    // The sorted values are replaced by their scores. Separate loops overlap their cache misses.
    double *scores = NEW_DOUBLES(count), *sorted = NEW_DOUBLES(count);
    for (size_t k = 0; k < count; k++)
        sorted[k] = draws.values[order[k]];
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (end == first || sorted[end] == sorted[first]))
            end++;
        double score =
            evaluate_qnorm(((double)(first + end + 1) / 2 - 0.375) / ((double)count + 0.25));
        for (size_t k = first; k < end; k++)
            sorted[k] = score;
    }
    for (size_t k = 0; k < count; k++)
        scores[order[k]] = sorted[k];
    return (ChainValues){draws.length, scores};
}

double select_by_rank(double *values, int count, int rank) {
    return gsl_stats_select(values, 1, (size_t)count, (size_t)rank);
}

static double compute_mean_log1p(const double *excesses, int count, double theta) {
    double total = 0;
    for (int k = 0; k < count; k++)
        total += log1p(-theta * excesses[k]);
    return total / count;
}

// The estimator of Zhang and Stephens (2009), on the largest 3·sqrt(count) values.
double estimate_pareto_shape(const double *values, int count) {
    enum { GRID_SIZE = 24 };
    int tail_count = (int)fmin(count / 5.0, 3 * sqrt(count));
    double *copy = memcpy(NEW_DOUBLES(count), values, sizeof(double) * (size_t)count);
    double threshold = select_by_rank(copy, count, count - tail_count - 1);
    double *excesses = copy + count - tail_count;
    for (int k = 0; k < tail_count; k++)
        excesses[k] -= threshold;
    gsl_sort(excesses, 1, (size_t)tail_count);
    double quartile = excesses[tail_count / 4], thetas[GRID_SIZE], log_likelihoods[GRID_SIZE];
    if (!(quartile > 0))
        return 0;
    for (int j = 0; j < GRID_SIZE; j++) {
        thetas[j] =
            1 / excesses[tail_count - 1] + (1 - sqrt(GRID_SIZE / (j + 0.5))) / (3 * quartile);
        double shape = compute_mean_log1p(excesses, tail_count, thetas[j]);
        log_likelihoods[j] = tail_count * (log(-thetas[j] / shape) - shape - 1);
    }
    double max = gsl_stats_max(log_likelihoods, 1, GRID_SIZE), total = 0, theta = 0;
    for (int j = 0; j < GRID_SIZE; j++) {
        total += exp(log_likelihoods[j] - max);
        theta += exp(log_likelihoods[j] - max) * thetas[j];
    }
    return compute_mean_log1p(excesses, tail_count, theta / total);
}
