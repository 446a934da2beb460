// Extends the chains until an estimate has converged, and checks that they have not missed mass.
#include "query/sampled_estimate.h"

#include "expr/lists.h"
#include "query/direct_draws.h"
#include "query/estimation.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_GROWTH = 5,
    MIN_EVENT_DRAWS = 100,
};
// The thresholds of Vehtari et al. (2021), and one that more draws would not bring R-hat back from.
static const double MAX_RHAT = 1.01, MAX_RECOVERABLE_RHAT = 1.1;
// Below this ESS for each draw of an independence sampler, the next sampler is likely to be faster.
static const double MIN_INDEPENDENCE_EFFICIENCY = 0.04;
// Chains are extended this much further than their ESS so far predicts to be enough.
static const double GROWTH_MARGIN = 1.08;
// Rare divergences bias an estimate by about their frequency, which must be well below its error.
static const double MAX_DIVERGENT_FRACTION = 0.001;
// The Pareto k of an influence function must be below 1/2 for its variance to be finite. If that is
// proved, the draws need only be enough to show it (Vehtari et al. 2024).
static const double MAX_UNPROVED_PARETO_K = 0.5, MAX_PROVED_PARETO_K = 0.7;
// Mass that the chains missed may move an estimate by at most this many standard errors.
static const double MAX_MISSED_ERRORS = 2, MAX_REPORTED_RIDGE_MASS = 0.1;
// A point of a ridge stands for a cell around it, so one that is beyond the draws by less than this
// fraction of their range, about one sd, stands mostly for mass that they cover.
static const double RANGE_MARGIN = 0.1;

static Expr get_second_quantity(const SampledQuestion *question) {
    return question->second ? question->second : question->quantity;
}

// Returns the order up to which the influence function of `question` is proved to have moments.
static double bound_influence_order(const PosteriorSample *sample,
                                    const SampledQuestion *question) {
    if (!is_moment_statistic(question->statistic))
        return INFINITY;
    double order =
        fmin(bound_quantity_order(sample, question->predictives, question->quantity),
             bound_quantity_order(sample, question->predictives, get_second_quantity(question)));
    return question->statistic == STATISTIC_MEAN ? order : order / 2;
}

static const char *get_statistic_name(Statistic statistic) {
    return statistic == STATISTIC_MEAN      ? "mean"
           : is_moment_statistic(statistic) ? "variance"
                                            : "quantile";
}

static bool report_unstable_tail(const SampledQuestion *question, const Message *cause) {
    set_unable_error("The %s of $%m$ cannot be estimated, because its tail is unstable: %p.",
                     get_statistic_name(question->statistic), question->quantity, cause);
    return set_error_hint("Ask for `median` or `interval`, or use priors that are less vague.");
}

// Returns whether `question` is about discrete parameters with finite ranges alone, which have no
// tail to fit.
static bool has_finitely_many_values(const ModelGraph *graph, const SampledQuestion *question) {
    ExprList symbols =
        ex_find_symbols(ex_list(2, (Expr[]){question->quantity, get_second_quantity(question)}));
    for (int k = 0; k < symbols.count; k++) {
        int slot = graph_find_slot(graph, symbols.items[k]);
        const GraphVariable *variable = slot < 0 ? NULL : graph_get_slot_variable(graph, slot);
        if (!variable || !variable->states || variable->is_truncated)
            return false;
    }
    return symbols.count > 0;
}

static bool check_tail(const Estimation *estimation, double order) {
    if (!is_moment_statistic(estimation->question->statistic) ||
        ex_is_condition(estimation->question->quantity))
        return true;
    // A tail fit is needed only if one draw has a visible share of the variance.
    double *sizes = NEW_DOUBLES(estimation->count), max = 0;
    for (int row = 0; row < estimation->count; row++) {
        sizes[row] = fabs(estimation->influences.values[row]);
        max = sizes[row] > max ? sizes[row] : max;
    }
    if (order > 2 &&
        max * max < MAX_SD_ERROR * compute_dot_product(estimation->count, sizes, sizes))
        return true;
    double shape = estimate_pareto_shape(sizes, estimation->count);
    return shape < (order > 2 ? MAX_PROVED_PARETO_K : MAX_UNPROVED_PARETO_K) ||
           report_unstable_tail(estimation->question,
                                format_message("a few draws dominate it (Pareto k = %g)",
                                               round_to_error(shape, 0.01)));
}

// If the variance of the influence may be infinite, the standard error omits the values beyond the
// largest draw. Returns their effect for a Pareto tail of the proved `order`, or else 0.
static double bound_unseen_tail(const Estimation *estimation, double order, double ess) {
    if (order > 2)
        return 0;
    double min = 0, max = 0;
    gsl_stats_minmax(&min, &max, estimation->influences.values, 1, (size_t)estimation->count);
    if (estimation->question->statistic != STATISTIC_MEAN)
        order = fmax(order, 1 / MAX_PROVED_PARETO_K);
    return fmax(max, -min) / ess * order / (order - 1);
}

// Returns the mass that the draws cover over that of the mode, which in a funnel is a small part of
// it. The points along each of `dimension` coordinates give one estimate, and this is their median.
static double estimate_covered_mass(RidgePoints ridge, const bool *is_missed, int dimension) {
    double *totals = NEW_DOUBLES(dimension + 1);
    for (int k = 0; k < ridge.count; k++)
        totals[ridge.items[k].coordinate] += is_missed[k] ? 0 : ridge.items[k].mass;
    return 1 + (ridge.count > 0 ? compute_draw_quantile(totals, dimension, 0.5) : 0);
}

// Checks that the points on ridges beyond all the draws would not change `estimate`.
static bool check_ridges(const Estimation *estimation, Chains *chains, int length) {
    const SampledQuestion *question = estimation->question;
    const ModelGraph *graph = chains->target->graph;
    RidgePoints ridge = chains_get_ridge_points(chains);
    ExprList symbols = {0};
    exprs_add_missing(
        &symbols,
        ex_find_symbols(ex_list(2, (Expr[]){question->quantity, get_second_quantity(question)})));
    bool *is_missed = NEW_ARRAY(bool, ridge.count + 1);
    for (int s = 0; s < symbols.count && ridge.count > 0; s++) {
        int slot = graph_find_slot(graph, symbols.items[s]);
        double min = -INFINITY, max = INFINITY;
        if (slot >= 0)
            gsl_stats_minmax(&min, &max, chains_get_slot(chains, slot, length).values, 1,
                             (size_t)estimation->count);
        double margin = RANGE_MARGIN * (max - min);
        for (int k = 0; slot >= 0 && k < ridge.count; k++)
            is_missed[k] |= ridge.items[k].slots[slot] < min - margin ||
                            ridge.items[k].slots[slot] > max + margin;
    }
    double shift = 0, mass = 0, *shifts = NEW_DOUBLES(chains->target->dimension + 1),
           *masses = NEW_DOUBLES(chains->target->dimension + 1);
    for (int k = 0; k < ridge.count; k++) {
        const double *slots = ridge.items[k].slots;
        if (!is_missed[k] ||
            (question->event && evaluate_at_slots(graph, question->event, slots) == 0))
            continue;
        double influence =
            compute_influence(estimation, evaluate_at_slots(graph, question->quantity, slots),
                              evaluate_at_slots(graph, get_second_quantity(question), slots));
        shifts[ridge.items[k].coordinate] += isnan(influence) ? 0 : ridge.items[k].mass * influence;
        masses[ridge.items[k].coordinate] += ridge.items[k].mass;
    }
    double total = estimate_covered_mass(ridge, is_missed, chains->target->dimension);
    for (int k = 0; k < chains->target->dimension; k++) {
        mass = fabs(shifts[k]) / total > shift ? masses[k] / total : mass;
        shift = fmax(shift, fabs(shifts[k]) / total);
    }
    double variance = compute_dot_product(estimation->count, estimation->influences.values,
                                          estimation->influences.values) /
                      estimation->count;
    if (!has_error() && shift <= MAX_MISSED_ERRORS * fmax(sqrt(variance / TARGET_ESS),
                                                          variance > 0 ? 0 : 1.0 / TARGET_ESS))
        return true;
    // A larger mass is beyond the accuracy of the approximation that gave it.
    const Message *size =
        mass < MAX_REPORTED_RIDGE_MASS
            ? format_message(" of probability about %g", round_to_error(mass, mass))
            : NULL;
    return report_unstable_tail(question,
                                format_message("the posterior has a ridge%p, which the chains do "
                                               "not enter and which would change the answer",
                                               size));
}

static bool report_poor_mixing(const Chains *chains, const SampledQuestion *question,
                               const SampledEstimate *estimate) {
    Expr quantity = question->quantity;
    if (estimate->rhat > MAX_RHAT && chains->modes.count > 1) {
        set_unable_error("The chains are in different modes, where $%m$ differs: R-hat is %g.",
                         quantity, round_to_error(estimate->rhat, 0.01));
        return set_error_hint("In a mixture the labels can switch. Ask about a quantity that does "
                              "not depend on them, such as `min(m1, m2)`.");
    }
    if (estimate->rhat > MAX_RHAT)
        set_unable_error("The chains disagree about $%m$: R-hat is %g, above %g.", quantity,
                         round_to_error(estimate->rhat, 0.001), MAX_RHAT);
    else
        set_unable_error(
            "The chains give too little information on $%m$: %d draws have an effective sample "
            "size of %g, and the precision of %d is beyond the limit.",
            quantity, CHAIN_COUNT * estimate->length, round(estimate->ess), TARGET_ESS);
    return set_error_hint(
        question->event ? "Condition on a more probable event."
                        : "Centre and scale the covariates, or use priors that are less vague.");
}

static bool check_divergences(const Chains *chains, int length) {
    int count = chains_count_divergences(chains, length);
    if (count <= MAX_DIVERGENT_FRACTION * CHAIN_COUNT * length)
        return true;
    set_unable_error(
        "%d of %d transitions diverged, so the chains may miss a part of the posterior, "
        "such as a funnel or a boundary.",
        count, CHAIN_COUNT * length);
    return set_error_hint("Use priors that are less vague, above all for scales.");
}

// Checks that no integer parameter comes near the end of the values that were summed over.
static bool check_truncations(const Chains *chains, int length) {
    const ModelGraph *graph = chains->target->graph;
    for (int slot = 0; slot < graph->slot_count; slot++) {
        const GraphVariable *variable = graph_get_slot_variable(graph, slot);
        if (!variable->is_truncated)
            continue;
        double limit = variable->states[variable->state_count * 9 / 10];
        if (gsl_stats_max(chains_get_slot(chains, slot, length).values, 1,
                          (size_t)CHAIN_COUNT * (size_t)length) < limit)
            continue;
        set_unable_error(
            "The posterior of $%m$ reaches %g, near the last value that is summed over.",
            variable->symbol, limit);
        return set_error_hint("Give the prior a finite range, as in `on 1..1000`.");
    }
    return true;
}

// Checks that an estimate with no error, or a probability of 0 or 1, is not due to a continuous
// variable of `quantity` that has the same value in all draws.
static bool check_movement(const Chains *chains, Expr quantity, const SampledEstimate *estimate) {
    const ModelGraph *graph = chains->target->graph;
    ExprList symbols = estimate->mcse == 0 || estimate->value == 0 || estimate->value == 1
                           ? ex_find_symbols(quantity)
                           : (ExprList){0};
    for (int k = 0; k < symbols.count; k++) {
        int slot = graph_find_slot(graph, symbols.items[k]);
        if (slot < 0 || graph_get_slot_variable(graph, slot)->states)
            continue;
        double min = 0, max = 0;
        gsl_stats_minmax(&min, &max, chains_get_slot(chains, slot, estimate->length).values, 1,
                         (size_t)CHAIN_COUNT * (size_t)estimate->length);
        if (min == max)
            return set_unable_error("The chains do not move: $%m$ is %g in every draw.",
                                    symbols.items[k], min);
    }
    return true;
}

// Extends `chains` until `estimate` has converged. Sets an error and returns false if it does not.
static bool run_until_converged(const PosteriorSample *sample, Chains *chains,
                                Estimation *estimation, SampledEstimate *estimate) {
    const SampledQuestion *question = estimation->question;
    Expr quantities[] = {question->event ? question->event : ex_int(1), question->quantity,
                         get_second_quantity(question)};
    int max_length = chains_get_max_length(chains), length = chains->first_length;
    if (max_length < length)
        return report_sampling_limit();
    for (;;) {
        if (!draw_quantities(sample, chains, question->predictives,
                             (ExprList){LENGTH(quantities), quantities}, true, length,
                             estimation->draws) ||
            !check_divergences(chains, length))
            return false;
        estimation->count = CHAIN_COUNT * length;
        estimation->event_count = count_event_draws(estimation);
        if (estimation->event_count < MIN_EVENT_DRAWS)
            return set_unable_error(
                "Only %d of %d draws meet the condition $%m$, which is too few.",
                estimation->event_count, estimation->count, question->event);
        *estimate = (SampledEstimate){.sampler = chains->kind, .length = length};
        double progress = compute_estimate(estimation, estimate);
        if (isnan(estimate->value) || (progress >= 1 && estimate->rhat <= MAX_RHAT))
            return true;
        double needed = length * GROWTH_MARGIN / fmin(progress, 1);
        bool is_stalling = chains->kind != SAMPLER_NUTS &&
                           estimate->ess < MIN_INDEPENDENCE_EFFICIENCY * estimation->event_count;
        bool is_beyond_limit = length == max_length ||
                               !(needed < (chains->kind == SAMPLER_NUTS ? 2.0 : 1.0) * max_length);
        if (is_beyond_limit && estimate->rhat <= MAX_RHAT && progress < estimate->ess / TARGET_ESS)
            return report_unstable_tail(
                question, format_message("its error after %d draws is still %g", estimation->count,
                                         round_to_error(estimate->mcse, estimate->mcse / 10)));
        if (!(estimate->rhat < MAX_RECOVERABLE_RHAT) || is_stalling || is_beyond_limit)
            return report_poor_mixing(chains, question, estimate);
        length = (int)fmin(fmin(needed, MAX_GROWTH * length), max_length);
    }
}

static bool require_moment(const SampledQuestion *question, double order) {
    if (order > 1)
        return true;
    set_unable_error(
        "The posterior %s of $%m$ may not exist: priori cannot show that its tails decay "
        "fast enough, and draws would give a number even if they do not.",
        get_statistic_name(question->statistic),
        question->second ? ex_list(2, (Expr[]){question->quantity, question->second})
                         : question->quantity);
    return set_error_hint("Ask for `median` or `interval`, which always exist.");
}

static bool require_tail_draws(const SampledQuestion *question) {
    double p = question->probability;
    double tail = question->statistic == STATISTIC_QUANTILE ? fmin(p, 1 - p) : (1 - p) / 2;
    return is_moment_statistic(question->statistic) || tail * TARGET_ESS >= MIN_TAIL_DRAWS ||
           set_unable_error("A tail of probability %g holds too few of %d draws to be located.",
                            tail, TARGET_ESS);
}

// Sets `is_final` unless another sampler could succeed where `chains` fail.
static bool try_chains(const PosteriorSample *sample, Chains *chains,
                       const SampledQuestion *question, double order, SampledEstimate *estimate,
                       bool *is_final) {
    Estimation estimation = {.question = question};
    if (!(*is_final = run_until_converged(sample, chains, &estimation, estimate)))
        return false;
    if (isnan(estimate->value) && is_moment_statistic(question->statistic))
        return set_undefined_error("A constant has no correlation.");
    if (isnan(estimate->value)) {
        set_unable_error("The highest-density region of $%m$ is not one interval of a continuous "
                         "quantity, so it cannot be estimated from draws.",
                         question->quantity);
        return set_error_hint("Ask for `interval`.");
    }
    estimate->mcse += bound_unseen_tail(&estimation, order, estimate->ess);
    if (!check_movement(chains, question->quantity, estimate) ||
        !check_truncations(chains, estimate->length))
        return false;
    // NUTS may enter a ridge that a proposal misses.
    *is_final = chains->kind != SAMPLER_INDEPENDENCE;
    return check_ridges(&estimation, chains, estimate->length) &&
           (has_finitely_many_values(chains->graph, question) || check_tail(&estimation, order));
}

bool estimate_from_chains(const PosteriorSample *sample, Chains *chains,
                          const SampledQuestion *question, SampledEstimate *estimate) {
    double order = bound_influence_order(sample, question);
    return require_moment(question, order) &&
           try_chains(sample, chains, question, order, estimate, &(bool){false});
}

bool estimate_by_sampling(PosteriorSample *sample, const SampledQuestion *question,
                          SampledEstimate *estimate) {
    Expr formulas = ex_list(3, (Expr[]){question->quantity, get_second_quantity(question),
                                        question->event ? question->event : ex_int(1)});
    if (!require_sampled_symbols(sample->graph, question->predictives, formulas) ||
        !require_tail_draws(question))
        return false;
    double order = bound_influence_order(sample, question);
    bool is_final = !require_moment(question, order);
    if (sample->is_direct)
        return !is_final && prepare_direct_draws(sample) &&
               try_chains(sample, sample_get_chains(sample, SAMPLER_DIRECT), question, order,
                          estimate, &is_final);
    for (SamplerKind kind = 0; kind < MARKOV_SAMPLER_COUNT && !is_final && error_recover();
         kind++) {
        // Such a posterior reaches far along each axis, where no elliptical proposal follows it, so
        // the chains would miss the tails and understate their error.
        if (kind == SAMPLER_INDEPENDENCE &&
            has_heavy_tailed_vector(sample->graph, sample->predictors))
            continue;
        Chains *chains = sample_get_chains(sample, kind);
        is_final = has_error();
        if (chains && try_chains(sample, chains, question, order, estimate, &is_final))
            return true;
    }
    return false;
}

SampledQuestion *select_interval_end(SampledQuestion *question, bool is_hpd, double level,
                                     bool is_upper) {
    question->statistic = !is_hpd    ? STATISTIC_QUANTILE
                          : is_upper ? STATISTIC_HPD_UPPER
                                     : STATISTIC_HPD_LOWER;
    question->probability = is_hpd ? level : (1 + (is_upper ? level : -level)) / 2;
    return question;
}

SampledEstimate select_worst_diagnostics(SampledEstimate worst, SampledEstimate estimate) {
    estimate.ess = worst.length > 0 ? fmin(worst.ess, estimate.ess) : estimate.ess;
    estimate.rhat = fmax(worst.rhat, estimate.rhat);
    return estimate;
}

double round_to_error(double value, double mcse) {
    if (!(mcse > 0) || !isfinite(mcse) || !isfinite(value))
        return value;
    int digits = (int)(floor(log10(fabs(value) + mcse)) - floor(log10(mcse)));
    double unit = pow(10, floor(log10(mcse)));
    // Printing the multiple of `unit` gives the double nearest to that decimal.
    return strtod(string_format("%.*e", digits + 1, round(value / unit) * unit), NULL) + 0.0;
}
