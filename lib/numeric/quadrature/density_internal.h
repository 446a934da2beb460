// The internals of Density, for the files that implement it.
#pragma once

#include "eval/program.h"
#include "numeric/quadrature/density.h"
#include "numeric/quadrature/integrand.h"
#include "numeric/quadrature/panels.h"

// A panel with its bounds in x, its probability, and the tail probabilities on either side.
typedef struct {
    const Panel *panel;
    double lo, hi;
    double mass;
    double tail_mass[2], error[2]; // indexed by TailSide; each error includes that of this cell
} DensityCell;

struct Density {
    Expr symbol, kernel; // NULL if created from a function
    BoundIntegrand integrand;
    double tolerance;
    ModePartition partition;

    // Set by density_normalize.
    bool is_normalised;
    LogSum mass; // relative to `partition.log_offset`
    Panels panels;
    int cell_count;
    DensityCell *cells;
};

// A probability of at least this is accurate enough when read from the cells.
#define BULK_PROBABILITY 1e-3
// An integer variable's probability within this relative rounding error of a level attains it.
#define LEVEL_TOLERANCE 1e-12

typedef enum { LOWER, UPPER } TailSide;

// Returns the density of `kernel`, the marginal of a certified joint density, with extra critical
// points `hints` (used only if they include seeds). Returns NULL if `kernel` or the range contains
// another free symbol.
Density *density_create_with_hints(Expr kernel, Variable x, double tolerance, CriticalPoints hints);
// Returns the density proportional to `integrand`, after its mode search.
Density *density_create_from_integrand(BoundIntegrand integrand, double tolerance);
// Integrates the kernel of `density`, unless already done, and returns whether that converged.
bool density_normalize(Density *density);
// Returns the log density at `x`: −inf outside the support, NaN if normalisation fails.
double density_compute_log_pdf(Density *density, double x);
// Returns the log density at `x`, from a panel's polynomial if the integrand is expensive and the
// polynomial is accurate enough. NaN if normalisation fails.
double density_interpolate_log_pdf(Density *density, double x);
// Returns P(lo < X ≤ hi), with relative accuracy.
Estimate density_compute_interval_mass(Density *density, double lo, double hi);

// An expression in x and outer variables, compiled for integration over x.
typedef struct {
    Program *program;
    CriticalPointFinder *finder;
    int input_index;              // of x among the inputs
    const BoundedFactor *factors; // NULL if it is not certified
    bool is_polynomial;           // between breakpoints that all have closed forms
} CompiledQuantity;

// Compiles `e` as a function of `outer` and `x`. Returns NULL if it contains another symbol.
CompiledQuantity *compile_quantity(Expr e, Expr x, ExprList outer);
// Return E[`quantity`] and the probability of the indicator `event` respectively. `inputs` contains
// the values of the outer variables and one spare element. Not converged if the expression is NULL.
LogSum density_integrate_quantity(Density *density, const CompiledQuantity *quantity,
                                  double *inputs);
Estimate density_integrate_event(Density *density, const CompiledQuantity *event, double *inputs);
// Returns the middle of three `typical_values` if they are close relative to it but not equal, else
// 0. Subtracting it from a quantity makes the error of the expectation small relative to the
// spread, however large the mean is.
double choose_centring_offset(const double *typical_values);
// Returns the expectation of `weight`, which is smooth except at its breakpoints.
LogSum density_integrate_weight(Density *density, WeightFunction weight);

typedef struct {
    double x, weight;
    // A tail probe is not part of the rule. It lies where the integration stopped, and `weight` is
    // the mass beyond it: the function times `weight` must be negligible there.
    bool is_tail_probe;
} GaussNode;

typedef struct {
    int count;
    GaussNode *nodes;
} GaussRule;

// Returns a Gauss rule with up to `node_count` nodes per mode. It is empty if `density` is on the
// integers or cannot be normalised.
GaussRule build_gauss_rule(Density *density, int node_count);
