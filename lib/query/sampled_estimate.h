// Estimates posterior summaries from draws, with their Monte Carlo errors. The chains run until the
// quantity asked has converged; if it does not, the error names the cause.
#pragma once

#include "query/quantity_draws.h"

enum {
    MIN_TAIL_DRAWS = 9, // effective, in a tail; with fewer, a relative error cannot be estimated
};

typedef enum {
    STATISTIC_MEAN, // a probability, for a condition
    STATISTIC_VARIANCE,
    STATISTIC_SD,
    STATISTIC_COVARIANCE,
    STATISTIC_CORRELATION,
    STATISTIC_QUANTILE,
    STATISTIC_HPD_LOWER,
    STATISTIC_HPD_UPPER,
} Statistic;

typedef struct {
    Statistic statistic;
    Expr quantity;
    Expr second;        // of a covariance or a correlation; otherwise NULL
    Expr event;         // that is conditioned on; NULL if there is none
    double probability; // of a quantile or a highest-density interval
    PredictiveList predictives;
    bool is_for_table; // then an sd need not be more precise than TARGET_ESS makes it
} SampledQuestion;

typedef struct {
    double value, mcse, ess, rhat;
    SamplerKind sampler;
    int length; // of each chain
} SampledEstimate;

// Makes `question` ask for the lower or the upper end of an interval of probability `level`, and
// returns it.
SampledQuestion *select_interval_end(SampledQuestion *question, bool is_hpd, double level,
                                     bool is_upper);
// Answers `question` with the first sampler that converges. Sets an error and returns false if none
// does, or if the moment asked is not proved to exist.
bool estimate_by_sampling(PosteriorSample *sample, const SampledQuestion *question,
                          SampledEstimate *estimate);
// Like estimate_by_sampling, with the given `chains` of `sample`.
bool estimate_from_chains(const PosteriorSample *sample, Chains *chains,
                          const SampledQuestion *question, SampledEstimate *estimate);
// Returns `estimate` with the lesser ESS and the greater R-hat of it and `worst`, which may be
// zeroed.
SampledEstimate select_worst_diagnostics(SampledEstimate worst, SampledEstimate estimate);
// Returns `value` rounded at the leading digit of `mcse`.
double round_to_error(double value, double mcse);
