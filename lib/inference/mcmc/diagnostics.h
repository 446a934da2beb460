// Convergence diagnostics for draws, after Vehtari et al. (2021), "Rank-normalization, folding, and
// localization".
#pragma once

enum { CHAIN_COUNT = 4 };

// One value for each draw: `length` from the first chain, then those of the second, and so on.
typedef struct {
    int length;
    const double *values;
} ChainValues;

typedef struct {
    double mean, variance;
    double ess;  // for the mean; the number of draws if they are all equal
    double rhat; // of the chains split in halves
} ChainSummary;

// Returns the moments and the diagnostics of `draws`.
ChainSummary summarize_chains(ChainValues draws);
// Returns `draws` replaced by the normal quantiles of their ranks, whose ESS is the bulk ESS.
ChainValues normalize_ranks(ChainValues draws);
// Returns the shape k of a generalised Pareto distribution fitted to the upper tail of `values`.
// Their moments of order below 1/k are finite.
double estimate_pareto_shape(const double *values, int count);
// Returns the element of zero-based `rank` in the sorted `values`, which it reorders so that no
// earlier element is greater and no later one is less.
double select_by_rank(double *values, int count, int rank);
