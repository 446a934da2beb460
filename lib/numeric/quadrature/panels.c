// Places panels outward from each mode, until the remaining mass is negligible or a power law.
#include "numeric/quadrature/panels_internal.h"
#include "runtime/budget.h"

#include <float.h>

enum { MAX_BISECTIONS = 600 };
static const double FIRST_STEP = 4;       // in mode widths
static const double MAX_TAIL_START = 170; // in w, so that x⁴ stays finite
static const double MIN_TAIL_START = 16;  // in w, for a power law to apply
static const double MAX_NOISE = 1e-6;     // relative error accepted from rounding in the integrand

// Returns the log of the mass beyond the last panel at the current decay rate; a heavy tail may
// have much more.
static double estimate_log_remainder(const QuadratureState *state) {
    return state->last_log + log(fmax(1 / state->last_rate, state->region->width));
}

// Returns the log of the ratio of the remaining mass to the largest negligible mass.
static double compute_log_excess(const QuadratureState *state) {
    if (state->last_log == -INFINITY)
        return state->total.log_absolute > -INFINITY || !state->weight ? -INFINITY : INFINITY;
    if (!(state->last_rate > 0))
        return INFINITY;
    return estimate_log_remainder(state) - get_log_negligible_mass(state);
}

// Returns whether the integrand is still significant just inside the last bound. A factor may be
// zero at a breakpoint although the integrand has not decayed.
static bool is_isolated_zero(const QuadratureState *state) {
    return state->inner_log + log(state->region->width) > get_log_negligible_mass(state);
}

// Returns the nearest breakpoint beyond `w`, both measured in `direction`; inf if there is none.
static double find_next_breakpoint(const QuadratureState *state, double w, int direction) {
    const VariableTransform *transform = &state->region->transform;
    double x = transform_to_x(transform, direction * w);
    x += direction * 8 * DBL_EPSILON * (fabs(x) + transform_get_jacobian(transform, x) * w);
    Points points = state->breakpoints;
    int lo = 0, hi = points.count;
    while (lo < hi) {
        int middle = (lo + hi) / 2;
        if (points.items[middle] < x + (direction > 0 ? DBL_MIN : 0))
            lo = middle + 1;
        else
            hi = middle;
    }
    int k = direction > 0 ? lo : lo - 1;
    return k < 0 || k >= points.count ? INFINITY
                                      : direction * transform_to_w(transform, points.items[k]);
}

// Returns the w of the weight's last breakpoint in `direction`, or −1 if it has none. The weight
// may be zero up to that point.
static double find_last_weight_breakpoint(const QuadratureState *state, int direction) {
    Points points = state->weight ? state->weight->breakpoints : (Points){0};
    int k = direction < 0 ? 0 : points.count - 1;
    return points.count ? direction * transform_to_w(&state->region->transform, points.items[k])
                        : -1;
}

// Returns the nearest bound of a base panel beyond `w`, both measured in `direction`; inf if there
// is none.
static double find_next_base_bound(const QuadratureState *state, double w, int direction) {
    const Panels *base = state->weight ? state->weight->base_panels : NULL;
    double next = INFINITY;
    for (int k = state->first_base_panel;
         base && k < base->count && base->items[k].region == state->region; k++)
        if (direction * base->items[k].outer > w)
            next = fmin(next, direction * base->items[k].outer);
    return next;
}

static double find_precision_limit(const ModeRegion *region, int direction) {
    double precise_limit = transform_get_limit(&region->transform, direction, PRECISE_MARGIN);
    double absolute_limit = transform_get_limit(&region->transform, direction, BOUND_MARGIN);
    return fmax(precise_limit, fmin(absolute_limit, MIN_TAIL_START));
}

static void integrate_outward(QuadratureState *state, int direction) {
    const ModeRegion *region = state->region;
    double end =
        direction * transform_to_w(&region->transform, direction < 0 ? region->lo : region->hi);
    double limit =
        isfinite(end) ? end : fmin(find_precision_limit(region, direction), state->max_w);
    double last_breakpoint = find_last_weight_breakpoint(state, direction);
    double w = 0, mass_end = 0, step = FIRST_STEP * region->width;
    while (w < limit && state->total.converged) {
        double breakpoint = find_next_breakpoint(state, w, direction);
        double base_bound = find_next_base_bound(state, w, direction);
        double next = fmin(fmin(isfinite(base_bound) ? base_bound : w + step, limit),
                           breakpoint > w ? breakpoint : INFINITY);
        integrate_subinterval(state, direction * w, direction * next);
        w = next;
        double excess = compute_log_excess(state);
        // A negligible weight may increase again wherever the unweighted integrand has mass.
        bool is_past = w > last_breakpoint * (1 + PRECISE_MARGIN) &&
                       isinf(find_next_base_bound(state, w, direction));
        bool has_decayed = excess < 0 && is_past && w >= mass_end &&
                           !((w == breakpoint || w == base_bound) && is_isolated_zero(state));
        mass_end = has_decayed ? find_mass_end(state, w, limit, direction) : mass_end;
        if (has_decayed && mass_end <= w) {
            if (state->output && state->total.converged)
                state->output->items[state->output->count - 1].log_neglected =
                    estimate_log_remainder(state);
            return;
        }
        step = fmax(2 * w, FIRST_STEP * region->width);
        if (excess > 0 && state->last_rate > 0)
            step = fmin(step, fmax((excess + 2) / state->last_rate, step / 16));
    }
    if (isinf(end) && state->total.converged && (w == 0 || state->last_log > -INFINITY) &&
        (w == 0 || compute_log_excess(state) > 0))
        add_tail(state, w, direction);
}

static void reverse_panels(Panels *panels, int first) {
    for (int a = first, b = panels->count - 1; a < b; a++, b--) {
        Panel swapped = panels->items[a];
        panels->items[a] = panels->items[b];
        panels->items[b] = swapped;
    }
}

static LogSum integrate_partition(const ModePartition *partition, const WeightFunction *weight,
                                  double tolerance, Panels *output, double max_w,
                                  double log_lower_bound) {
    QuadratureState state = {partition,        weight,           tolerance,
                             partition->kinks, .output = output, .max_w = max_w};
    const Certificate *certificate = &partition->certificate;
    state.certificate = certificate;
    state.certificate_shift = certificate->log_offset - partition->log_offset;
    if (weight && weight->breakpoints.count + certificate->kinks.count)
        state.breakpoints =
            points_merge(points_merge(state.breakpoints, certificate->kinks, -INFINITY, INFINITY),
                         weight->breakpoints, -INFINITY, INFINITY);
    bool is_nested = partition->integrand->is_nested;
    state.bisections_left =
        MAX_BISECTIONS / (is_nested ? 4 : 1) + 8 * partition->count + certificate->count;
    state.log_lower_bound = log_lower_bound;
    state.log_noise = state.log_undefined_mass = -INFINITY;
    state.log_error = certificate->log_omitted_mass + state.certificate_shift;
    double initial = partition->is_unbounded ? INFINITY : partition->is_undefined ? NAN : -INFINITY;
    state.total = log_sum_create(initial, 1);
    for (int k = 0; k < partition->count; k++) {
        int first = output ? output->count : 0;
        state.region = &partition->regions[k];
        const Panels *base = weight ? weight->base_panels : NULL;
        while (base && state.first_base_panel < base->count &&
               base->items[state.first_base_panel].region < state.region)
            state.first_base_panel++;
        integrate_outward(&state, -1);
        if (output)
            reverse_panels(output, first);
        integrate_outward(&state, 1);
    }
    double log_absolute = state.total.log_absolute, max_error = ERROR_SAFETY * tolerance;
    state.total.converged &=
        state.log_error <= log_absolute + log(max_error) &&
        state.log_undefined_mass <= partition->log_mass_estimate + log(max_error) &&
        state.log_noise <= log_absolute + log(fmax(MAX_NOISE, max_error)) && budget_consume(0);
    double log_mass = partition->is_undefined ? partition->log_mass_estimate : log_absolute;
    double log_error = add_logs(state.log_error, state.log_noise);
    state.total.relative_error = log_error > -INFINITY ? exp(log_error - log_mass) : 0;
    state.total.tolerance = max_error;
    return state.total;
}

// Returns the log of a probable lower bound on the integral of the absolute value. Without one, the
// regions before the dominant one would be integrated relative to their own small mass.
static double estimate_log_lower_bound(const ModePartition *partition,
                                       const WeightFunction *weight) {
    const double log_margin = 3; // for the variation of `weight` across the mode
    if (!weight)
        return partition->log_mass_estimate - 1;
    const ModeRegion *region = find_dominant_region(partition);
    if (!region || region == partition->regions)
        return -INFINITY;
    double x = transform_to_x(&region->transform, region->width / 4);
    double log_weight = evaluate_log_integrand(weight->function, x, 0, SEARCH_ACCURACY).log;
    return isfinite(log_weight)
               ? region->log_mass_estimate - partition->log_offset + log_weight - log_margin
               : -INFINITY;
}

// Empties `panels` unless it is NULL, and returns it.
static Panels *clear_panels(Panels *panels) {
    if (panels)
        *panels = (Panels){0};
    return panels;
}

// A tail may need more panels before a power law applies, or the integrand may lose all precision
// far out in it. So an inaccurate result is computed again, with a later and then an earlier start
// of the power law.
LogSum panels_integrate(const ModePartition *partition, const WeightFunction *weight,
                        double tolerance, Panels *output) {
    double log_bound = estimate_log_lower_bound(partition, weight);
    LogSum total =
        integrate_partition(partition, weight, tolerance, output, MAX_TAIL_START, log_bound);
    if (weight && total.log_absolute < log_bound) {
        log_bound = -INFINITY;
        total = integrate_partition(partition, weight, tolerance, clear_panels(output),
                                    MAX_TAIL_START, log_bound);
    }
    if (total.log == INFINITY || partition->integrand->is_nested)
        return total;
    Panels panels = {0};
    if (!(total.relative_error <= total.tolerance) && !partition->integrand->is_expensive) {
        LogSum extended =
            integrate_partition(partition, weight, tolerance, &panels, INFINITY, log_bound);
        if (extended.converged && extended.relative_error <= extended.tolerance) {
            if (output)
                *output = panels;
            return extended;
        }
    }
    if (total.converged)
        return total;
    return integrate_partition(partition, weight, tolerance, clear_panels(output), MIN_TAIL_START,
                               log_bound);
}
