// Adaptive quadrature over a mode partition. Panels extend outward from each mode and are bisected
// until a polynomial fits; the tail beyond the last is a power law.
#pragma once

#include "numeric/optimize/mode_search.h"
#include "numeric/tail_slopes.h"

// The minimum factor by which the error of a polynomial fit is overestimated.
#define ERROR_SAFETY 30.0

// The integrand over a subinterval of w, in units of e^log_scale relative to the partition's log
// offset.
typedef struct {
    const ModeRegion *region;
    double inner, outer; // `outer` is infinite in a tail, whose `decay` is 1 at `inner`
    TailDecay decay;
    int degree;
    const double *coefficients; // Chebyshev, from `inner` to `outer`
    double log_scale, mass, error;
    double log_neglected; // log of the mass omitted beyond the outermost panel
    // The integrand times the Jacobian at the `degree` + 1 nodes; NULL in a tail.
    const CheckPoint *nodes;
} Panel;

typedef struct {
    int count;
    Panel *items; // sorted by x
} Panels;

// A factor by which to multiply the integrand, with its non-smooth points.
typedef struct {
    const LogIntegrand *function;
    Points breakpoints;
    // The panels of the unweighted integrand, or NULL. Their bounds and the values at their nodes
    // are reused.
    const Panels *base_panels;
} WeightFunction;

// Returns the integral over `partition` of its integrand times `weight`, relative to its log
// offset, and appends the panels to `output`. Not converged if the relative `tolerance` is not met.
// `weight` and `output` may be NULL. The certificate of `partition` must be that of the product,
// unless its `omits_weight` is set.
LogSum panels_integrate(const ModePartition *partition, const WeightFunction *weight,
                        double tolerance, Panels *output);
// Returns the w of Chebyshev node `k` of `panel`.
double panel_get_node(const Panel *panel, int k);
// Returns the x that corresponds to `w` in the region of `panel`.
static inline double panel_to_x(const Panel *panel, double w) {
    return transform_to_x(&panel->region->transform, w);
}
// Returns the fraction of the mass of `tail` that lies beyond `w`.
double panel_get_tail_fraction(const Panel *tail, double w);
// Returns the mass from `panel->inner` to `w`.
double panel_integrate_to(const Panel *panel, double w);
// Fits polynomials to the log integrand near each smooth mode of `partition`, for
// evaluate_in_region.
void interpolate_modes(ModePartition *partition, double tolerance);
// Returns the integrand at `x` (transformed value `w`) in `region`, relative to the log offset of
// `partition`.
LogValue evaluate_in_region(const ModePartition *partition, const ModeRegion *region, double w,
                            double x, double accuracy);
