// Extrapolates the integrand beyond the last panel as a power of x, times a power of log x.
#include "numeric/quadrature/panels_internal.h"

#include <float.h>

static const double MIN_DECAY_RATE = 1e-7; // a smaller rate is rounding error in a constant tail

enum { TAIL_PROBE_COUNT = 4 };

typedef struct {
    double distances[TAIL_PROBE_COUNT]; // from the start of the tail
    double logs[TAIL_PROBE_COUNT], sign;
} TailProbes;

static bool probe_tail(const QuadratureState *state, double start, int direction, double step,
                       int from, int to, TailProbes *probes) {
    const VariableTransform *transform = &state->region->transform;
    bool is_valid = true;
    for (int k = from; k < to; k++) {
        double x = transform_to_x(transform, direction * (start + k * step)),
               w = transform_to_w(transform, x);
        LogValue value = evaluate_weighted(state, w, x, transform_get_jacobian(transform, x));
        probes->distances[k] = direction * w - start;
        probes->logs[k] = value.log;
        probes->sign = k ? probes->sign : value.sign;
        is_valid &= !isnan(value.log);
    }
    return is_valid;
}

static double compute_decay_rate(const TailProbes *probes, int k) {
    return (probes->logs[k] - probes->logs[k + 1]) /
           (probes->distances[k + 1] - probes->distances[k]);
}

// Adds a power of log x to the decay of `tail`, if two such fits to `probes` give a smaller error.
static void fit_log_power_tail(Panel *tail, const TailProbes *probes) {
    const double *distances = probes->distances, *logs = probes->logs;
    // |log| of x, or of its distance from a finite bound.
    double x = panel_to_x(tail, tail->inner);
    double origin = fabs(log(transform_get_jacobian(&tail->region->transform, x)));
    TailDecay first = decay_fit(distances, logs, origin);
    TailDecay second = decay_fit(distances + 1, logs + 1, origin);
    double mass = decay_integrate_tail(first, 0);
    double error = 4 * fabs(decay_integrate_tail(second, 0) - mass);
    if (!(error < mass && error * exp(logs[0] - tail->log_scale) < tail->error))
        return;
    tail->decay = first;
    tail->log_scale = logs[0] - decay_evaluate_log(first, distances[0]);
    tail->mass = probes->sign * mass;
    tail->error = error;
}

// Adds the tail beyond `start`, with the log integrand extrapolated linearly. The slope is measured
// further out, or further in if that overflows or is undefined.
void add_tail(QuadratureState *state, double start, int direction) {
    double available =
        transform_get_limit(&state->region->transform, direction, 4 * DBL_EPSILON) - start;
    double step = fmin(available / 3, 3 + start / 16);
    TailProbes probes = {0};
    if (!(available > 1) || !probe_tail(state, start, direction, step, 0, 3, &probes)) {
        step = -fmin(start / 3, 2);
        probe_tail(state, start, direction, step, 0, 3, &probes);
    }
    double first = compute_decay_rate(&probes, 0), rate = compute_decay_rate(&probes, 1);
    if (!(rate > MIN_DECAY_RATE && first > 0 && isfinite(rate))) {
        bool diverges = rate <= MIN_DECAY_RATE && first <= MIN_DECAY_RATE;
        state->total = log_sum_add(state->total, log_sum_create(diverges ? INFINITY : NAN, 1));
        return;
    }
    Panel tail = {state->region, direction * start, copysign(INFINITY, direction),
                  .decay.rate = rate};
    tail.log_scale = probes.logs[1] + rate * probes.distances[1];
    tail.mass = probes.sign / rate;
    tail.error = fabs(first / rate - 1) / rate * fmin(fabs(step), 1 + 1 / rate);
    if (tail.log_scale + log(tail.error) > get_log_lower_bound(state) + log(state->tolerance) &&
        probe_tail(state, start, direction, step, 3, TAIL_PROBE_COUNT, &probes))
        fit_log_power_tail(&tail, &probes);
    accept_panel(state, tail, 0, FIT_NOISE_LIMITED);
}

double panel_get_tail_fraction(const Panel *tail, double w) {
    return decay_integrate_tail(tail->decay, fabs(w - tail->inner)) /
           decay_integrate_tail(tail->decay, 0);
}
