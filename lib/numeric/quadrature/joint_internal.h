// The internals of JointDensity, for the files that implement it.
#pragma once

#include "numeric/quadrature/density_internal.h"
#include "numeric/quadrature/joint.h"
#include "numeric/quadrature/joint_cover.h"

enum { CUBATURE_COUNT = 6 };

// A conditional density used to interpolate samples, with its outer value and its spread, both in
// unconstrained coordinates.
typedef struct {
    Density *slice;
    double outer, spread;
} GridSlice;

// One order of integration: `marginal` is the density of `outer`, with `inner` integrated out.
typedef struct {
    Expr kernel;
    Variable outer, inner;
    int index; // of `outer` among the variables of the joint density
    Density *marginal;
    bool is_searched;
    bool is_separable;      // the variables are independent, so all slices are equal
    const MassCover *cover; // seeds the mode search of each slice; may be NULL
    Points inner_extrema;   // the local maxima and minima of one slice, if it is multimodal
    Integrand *integrand;
    Program *lo, *hi;
    PointTable slices; // the conditional density of `inner`, keyed by the value of `outer`
    PointTable grid_slices;
    const struct Cubature *cubatures[CUBATURE_COUNT];
} IntegrationOrder;

struct JointDensity {
    Expr kernel;
    Variable variables[2];
    IntegrationOrder *orders[2]; // indexed by the outer variable
    const MassCover *cover;
};

// Returns the marginal with the inner integral split at `minima` and with candidate modes `seeds`.
// Without them its tails are correct, but it may miss some modes. NULL if it cannot be compiled.
Density *order_build_marginal(const IntegrationOrder *order, Points minima, Points seeds);
// Returns the marginal as a formula, with every mode, if the kernel and the ranges of `order` show
// that its variables are independent and the inner integral converges; otherwise NULL.
Density *order_build_independent_marginal(const IntegrationOrder *order);
// Makes `order->marginal` account for every mode, or sets it to NULL if that cannot be proved.
void order_search_modes(JointDensity *joint, IntegrationOrder *order);
// Returns the cover of the kernel of `joint` times `weight`, or NULL if it has no interval bounds.
const MassCover *joint_create_cover(const JointDensity *joint, Expr weight);
// Compiles the integrand and the inner bounds of `order`. Returns false if that is impossible.
bool order_compile(IntegrationOrder *order);
// Returns the kernel of a compiled `order` as a function of the inner variable, at the outer `x`.
BoundIntegrand order_bind_slice(const IntegrationOrder *order, double x);
// Returns the normalised marginal of the only variable in `e`, or NULL if there is none.
Density *joint_find_sufficient_marginal(JointDensity *joint, Expr e);
// Returns E[`e`] by nested quadrature. `is_event` means that `e` is an indicator.
Estimate integrate_iterated(IntegrationOrder *order, Expr e, bool is_event);
// Returns an order whose marginal can be normalised, preferably one that already is; NULL if there
// is none.
IntegrationOrder *joint_choose_order(JointDensity *joint);
// Returns the conditional density of the inner variable at the outer value `x`, or NULL if it
// cannot be compiled.
Density *order_get_slice(IntegrationOrder *order, double x);
// Returns the values of `quantity` at the three quartiles of both variables; NaN where that fails.
Points order_get_typical_values(IntegrationOrder *order, Expr quantity);
// Returns E[`quantity`] by Gauss rules of increasing size; converged if two consecutive rules
// agree.
Estimate integrate_by_cubature(IntegrationOrder *order, Expr quantity);
