// Classifies, extrapolates and integrates a tail from the slopes of its log.
#include "numeric/tail_slopes.h"

#include "eval/gsl.h"

#include <assert.h>
#include <gsl/gsl_sf_gamma.h>
#include <math.h>
#include <stdbool.h>

static const double SLOPE_NOISE = 1e-5; // from the evaluation error of the samples

// Returns the slope between adjacent samples, `index` intervals before the last.
static double get_slope(const TailSamples *tail, int index) {
    int k = tail->count - 1 - index;
    assert(k > 0);
    return (tail->logs[k] - tail->logs[k - 1]) / tail->step;
}

static const SlopeInterval UNBOUNDED = {-INFINITY, INFINITY};

// Returns bounds on the limit of a sequence that ends in `last`, after `increment`, and converges
// no slower than 1/w. `step_count` is its last w in steps.
static SlopeInterval bound_slow_limit(double last, double increment, double step_count) {
    double bound = last + 2 * increment * step_count;
    return (SlopeInterval){fmin(last, bound), fmax(last, bound)};
}

static SlopeInterval estimate_power(const TailSamples *tail, double step_count) {
    // Increments that shrink by `geometric_ratio` per step, well below the ratio that a power of
    // log x gives, decay like a power of x. Beyond `max_ratio` the slopes diverge.
    const double geometric_ratio = fmin(0.55, 0.8 * (step_count - 2.5) / (step_count - 0.5));
    const double max_ratio = 0.95;
    // A limit within twice `min_error` of a twelfth is that fraction, once the increments are
    // small.
    const double min_error = 1e-4, small_increment = 5e-3;
    double last = get_slope(tail, 0), step = last - get_slope(tail, 1);
    double ratio = step / (get_slope(tail, 1) - get_slope(tail, 2));
    if (fabs(step) < SLOPE_NOISE || fabs(ratio) < geometric_ratio) {
        double limit = fabs(step) < SLOPE_NOISE ? last : last + step * ratio / (1 - ratio);
        double rounded = round(limit * 12) / 12, error = min_error + 2 * fabs(limit - last);
        if (fabs(limit - rounded) < 2 * min_error && fabs(step) < small_increment)
            return (SlopeInterval){rounded, rounded};
        return (SlopeInterval){limit - error, limit + error};
    }
    return ratio > 0 ? bound_slow_limit(last, step, ratio < max_ratio ? step_count : INFINITY)
                     : UNBOUNDED;
}

// Fits (w + c)^p to each of the last two pairs of slopes, and returns bounds on the limit of p.
static SlopeInterval estimate_log_power(const TailSamples *tail, double step_count) {
    double outer = get_slope(tail, 0), middle = get_slope(tail, 1), inner = get_slope(tail, 2);
    if (fabs(outer) < SLOPE_NOISE && fabs(middle) < 100 * SLOPE_NOISE)
        return (SlopeInterval){0, 0};
    if (!(inner < middle && middle < outer && outer < 0))
        return UNBOUNDED;
    double last = tail->step / (1 / outer - 1 / middle);
    return bound_slow_limit(last, last - tail->step / (1 / middle - 1 / inner), step_count);
}

TailExponents tail_estimate_exponents(const TailSamples *tail, double last_w) {
    double step_count = last_w / tail->step;
    if (tail->count < 4)
        return (TailExponents){UNBOUNDED, UNBOUNDED};
    return (TailExponents){estimate_power(tail, step_count), estimate_log_power(tail, step_count)};
}

Truth are_exponents_integrable(TailExponents exponents) {
    const double max_log_power = -1.5; // −1, less a margin for a factor of log log x
    if (exponents.power.max < -MIN_DECISIVE_SLOPE || exponents.log_power.max < max_log_power)
        return YES;
    return exponents.power.min > MIN_DECISIVE_SLOPE || exponents.log_power.min >= 0 ? NO : UNKNOWN;
}

TailDecay decay_fit(const double *distances, const double *logs, double origin) {
    const double zero_tolerance = 1e-10; // a smaller rate is rounding error
    double slopes[2], log_slopes[2];
    for (int k = 0; k < 2; k++) {
        double step = distances[k + 1] - distances[k];
        slopes[k] = (logs[k + 1] - logs[k]) / step;
        log_slopes[k] = log1p(step / (origin + distances[k])) / step;
    }
    double power = (slopes[1] - slopes[0]) / (log_slopes[1] - log_slopes[0]);
    double rate = power * log_slopes[0] - slopes[0];
    return fabs(rate) < zero_tolerance ? (TailDecay){0, slopes[0] / log_slopes[0], origin}
                                       : (TailDecay){rate, power, origin};
}

double decay_evaluate_log(TailDecay decay, double distance) {
    double power_term = decay.power == 0 ? 0 : decay.power * log1p(distance / decay.origin);
    return power_term - decay.rate * distance;
}

double decay_integrate_tail(TailDecay decay, double distance) {
    const double max_convergent_power = -1.001; // −1, less the error of a fit
    if (distance == INFINITY)
        return 0;
    if (decay.rate < 0 || (decay.rate == 0 && decay.power > max_convergent_power))
        return INFINITY;
    double value = exp(decay_evaluate_log(decay, distance)), start = decay.origin + distance;
    if (decay.power == 0)
        return value / decay.rate;
    if (decay.rate == 0)
        return value * start / (-1 - decay.power);
    // ∫ e^(−z(t − 1))·t^(a − 1) over t > 1 is e^z·z^(−a)·Γ(a, z).
    double z = decay.rate * start, a = decay.power + 1;
    disable_gsl_error_handler();
    return value == 0 ? 0 : value * start * exp(z - a * log(z) + log(gsl_sf_gamma_inc(a, z)));
}
