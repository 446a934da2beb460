// The state of one run of panels_integrate, for the files that implement it.
#pragma once

#include "numeric/quadrature/panels.h"

#include <math.h>

// A relative distance from a bound that is resolved to 7 digits.
#define PRECISE_MARGIN 1e-9
// The fraction of the tolerance that one omitted tail may take, since many regions share it.
#define NEGLIGIBLE_TAIL_FRACTION 0.01

typedef struct {
    const ModePartition *partition;
    const WeightFunction *weight;
    double tolerance;
    Points breakpoints;
    const Certificate *certificate;
    double certificate_shift; // from the log offset of its points to that of the partition
    const ModeRegion *region;
    int first_base_panel; // the index of the first of the weight's base panels in `region`
    int bisections_left;
    Panels *output;

    double max_w;
    double log_lower_bound; // a lower bound on the log of the total
    LogSum total;
    double log_error, log_noise;
    double log_undefined_mass; // the integrand's mass where the weight is undefined
    // The log integrand and its decay rate at the outer bound of the last panel.
    double last_log, last_rate;
    double inner_log; // the log integrand slightly inside that bound
} QuadratureState;

typedef enum { FIT_FAILED, FIT_CONVERGED, FIT_NOISE_LIMITED } FitStatus;

// Returns a lower bound on the log of the integral of the absolute value.
static inline double get_log_lower_bound(const QuadratureState *state) {
    return fmax(state->log_lower_bound, state->total.log_absolute);
}

// Returns the log of the largest mass that may be left beyond the last panel of a region.
static inline double get_log_negligible_mass(const QuadratureState *state) {
    return get_log_lower_bound(state) + log(NEGLIGIBLE_TAIL_FRACTION * state->tolerance);
}

// Returns the integrand at `x` (transformed value `w`) times the weight and `jacobian`.
LogValue evaluate_weighted(const QuadratureState *state, double w, double x, double jacobian);
// Adds the panels from `inner` to `outer`, which is bisected until a polynomial fits each part.
void integrate_subinterval(QuadratureState *state, double inner, double outer);
// Adds `panel` to the total and the output. `absolute` is its absolute mass if its sign changes.
void accept_panel(QuadratureState *state, Panel panel, double absolute, FitStatus status);
// Adds the tail beyond `start`, measured in `direction`, as a power law.
void add_tail(QuadratureState *state, double start, int direction);
// Returns a w beyond which the certificate bounds the mass of the current region by a negligible
// one: `start` if that holds there or there is no certificate, and at most `limit`. All three are
// measured in `direction`.
double find_mass_end(const QuadratureState *state, double start, double limit, int direction);
