// A statistic of given draws. Each estimate is, to first order, the mean over the draws of an
// influence function. The variance and the autocorrelation of that function give the Monte Carlo
// error.
#pragma once

#include "query/sampled_estimate.h"

enum { EVENT_INDICATOR, FIRST_QUANTITY, SECOND_QUANTITY };
// The largest Monte Carlo error of an sd, relative to it; that of a normal sample of 3,200.
static const double MAX_SD_ERROR = 0.0125;

// The draws of a question, and the moments from which its influence function is computed.
typedef struct {
    const SampledQuestion *question;
    ChainValues draws[SECOND_QUANTITY + 1];
    int count, event_count;
    double means[2], sds[2], correlation;
    double threshold, fraction_below; // of a quantile
    ChainValues influences;
} Estimation;

// Returns whether `statistic` is neither a quantile nor an end of an interval.
bool is_moment_statistic(Statistic statistic);
// Returns the number of draws at which the event of the question is true.
int count_event_draws(const Estimation *estimation);
// Returns the quantile of `values`, which it reorders.
double compute_draw_quantile(double *values, int count, double probability);
// Fills `estimate` from the draws of `estimation`. Returns the fraction of the required draws that
// they are, by the ESS and by the error of an sd.
double compute_estimate(Estimation *estimation, SampledEstimate *estimate);
// Returns the influence of a draw at which the quantities are `a` and `b`. It has mean 0.
double compute_influence(const Estimation *estimation, double a, double b);
