// Integrates the variables out of a joint kernel one at a time, by recognising the family of each
// conditional distribution.
#pragma once

#include "distribution/distribution.h"

typedef struct {
    int eliminated_count;
    const Distribution **conditionals; // of each eliminated variable, given those then remaining
    int remaining_count;
    Variable *remaining;
    Expr log_kernel;                // of the remaining variables, including all constants
    const Assumptions *assumptions; // includes the convergence conditions of the integrals
    bool finite;                    // the joint integral is known to be finite
} Elimination;

// Returns the state after integrating as many of `variables` as possible out of `log_kernel`. If
// the joint integral is known to be finite, `kept` lists the variables to keep, possibly none, and
// convergence conditions do not block a step. Otherwise `kept` is NULL.
Elimination eliminate_variables(Expr log_kernel, int count, const Variable *variables,
                                const ExprList *kept, const Assumptions *assumptions,
                                Derivation *steps);
// Returns the kernel of `kept`. Each other remaining variable is integrated symbolically or left in
// an unevaluated integral.
Expr integrate_remaining(const Elimination *elimination, ExprList kept);
// Returns `log_kernel`, a sum of logarithmic and rational terms, with like terms cancelled.
Expr simplify_log_kernel(Expr log_kernel, const Assumptions *assumptions);
// Returns the integral of `kernel` over `x`, or NULL if no closed form is found. Large kernels are
// rejected without an attempt.
Expr try_integrate_kernel(Expr kernel, Variable x, const Assumptions *assumptions);
