// The convergence tests behind calculus/convergence.h.
#pragma once

#include "calculus/convergence.h"

typedef struct {
    ExprList points; // candidates; a superset of the poles if `complete`
    bool complete;   // false if a pole may be missing from `points`
    bool numerical;  // poles of some subexpression were excluded without proof
} PoleSet;

// Returns the interior points of `x.range` at which `f` may be unbounded. `f` must use only basic
// functions, and `assumptions` must include the range of `x`.
PoleSet find_poles(Expr f, Variable x, const Assumptions *assumptions);

// Returns whether the integral or sum of |f| over `x` is finite; `finite` is UNKNOWN if undecided.
Convergence check_convergence_1d(Expr f, Variable x, const Assumptions *assumptions,
                                 Derivation *steps);
// Returns a result that is finite exactly when `condition` holds, or undecided if it is NULL.
Convergence convergence_create(Expr condition, const Assumptions *assumptions);
// Returns the condition under which `result` is finite (possibly true or false), or NULL if it is
// undecided.
Expr convergence_get_condition(Convergence result);

// The integral of |f| over two or more variables.
typedef struct {
    Expr f;
    int count;
    const Variable *over;
    ExprList symbols;               // of `over`
    const Assumptions *assumptions; // these include the ranges of `over`
    const Assumptions *outer;       // the caller's, which need not
    Derivation *steps;
} MultipleIntegral;

// Each test below returns a NULL `reason` if it does not apply.
// Proves convergence if `f` is a log-concave function with a mode, times a polynomially bounded
// factor.
Convergence check_log_concavity(const MultipleIntegral *problem);
// Proves convergence if `f` is a posterior in `location` and `scale` with an integrable upper
// bound.
Convergence check_location_scale(const MultipleIntegral *problem, Variable location,
                                 Variable scale);
// Proves divergence if `f` diverges along a family of straight lines determined by the data.
Convergence check_ray_divergence(const MultipleIntegral *problem, Variable a, Variable b);
// Returns the most frequent value of `column`, and stores its frequency in `tie_count`.
double find_most_frequent_value(const Column *column, long *tie_count);
