// A bivariate distribution, normalised lazily by nested quadrature. It is garbage-collected.
#pragma once

#include "numeric/quadrature/density.h"

typedef struct JointDensity JointDensity;

// Returns the density of two `variables` proportional to `kernel`, or NULL if there is another free
// symbol. The second range may depend on the first variable; either may be integer. For the joint
// mode, see numeric/optimize/maximum.h.
JointDensity *joint_create(Expr kernel, const Variable *variables);

// Returns the marginal density of variable `index` (0 or 1), or NULL if it cannot be compiled.
Density *joint_get_marginal(JointDensity *joint, int index);
// Return E[`quantity`] and P(`event`) respectively; not converged if the quadrature fails.
Estimate joint_compute_expectation(JointDensity *joint, Expr quantity);
Estimate joint_compute_probability(JointDensity *joint, Expr event);
// joint_create_mixture returns the marginal density of `x`, given its normalised `conditional`
// density; it is accurate except in tails below MIXTURE_MIN_TAIL. Returns NULL unless `conditional`
// is smooth enough in the two variables.
#define MIXTURE_MIN_TAIL 1e-4
Density *joint_create_mixture(JointDensity *joint, Expr conditional, Variable x);
// joint_approximate_expectation returns E[`e`] as a formula in the other symbols of `e`, by Gauss
// rule `size_index` (below APPROXIMATE_RULE_COUNT), with no error check. Returns NULL if there is
// no rule.
enum { APPROXIMATE_RULE_COUNT = 3 };
Expr joint_approximate_expectation(JointDensity *joint, Expr e, int size_index);
// Returns the density of `quantity` from `kernel` in `x`, which is the joint kernel after a change
// of variables with the other variable integrated out. Returns NULL unless its mass equals that of
// `joint`.
Density *joint_create_pushforward(JointDensity *joint, Expr quantity, Expr kernel, Variable x);
// Transforms two `uniforms` into a sample, stored in `point`. Returns false if that fails.
bool joint_draw_sample(JointDensity *joint, const double *uniforms, double *point);
// Returns whether E|quantity| appears finite, as density_is_finite does; UNKNOWN if inconclusive.
Truth joint_is_finite(JointDensity *joint, Expr quantity);
