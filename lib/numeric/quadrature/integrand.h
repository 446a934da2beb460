// An expression compiled for integration or summation over one variable, at any values of the outer
// variables. eval/integrator.h declares the functions that bytecode uses.
#pragma once

#include "eval/integrator.h"
#include "numeric/optimize/critical_points.h"
#include "numeric/optimize/mode_search.h"

// Beyond this, a double does not separate the integers and their midpoints.
#define MAX_SUMMED_INTEGER 0x1p52
// A term this far below the total in log is under its rounding error.
#define NEGLIGIBLE_TERM_LOG 45

// An integrand with its outer variables bound to values, and its integration bounds.
typedef struct {
    const LogIntegrand *function;
    CriticalPoints critical;
    double lo, hi;
    bool integer;
} BoundIntegrand;

// Like integrand_compile with no outer variables, for a marginal of a joint density that has its
// own certificate. A `body` that contains an integral then gets none.
Integrand *integrand_compile_marginal(Expr body, Expr variable, bool integer);
// Returns `integrand` at the values `outer`, with its critical points between `lo` and `hi`.
BoundIntegrand integrand_bind(const Integrand *integrand, const double *outer, double lo,
                              double hi);

// Returns the attainable relative tolerance for the integral of `body`.
double choose_tolerance(Expr body);

// Returns the regions of the modes of `bound`, or of its terms, that a sampled search finds.
ModePartition search_integrand(const BoundIntegrand *bound);
// Returns that `partition` ready for integration: certified if `bound` has interval bounds, and
// with polynomial fits if it has an approximation.
ModePartition complete_partition(ModePartition partition, const BoundIntegrand *bound,
                                 double tolerance);
// Returns the result of both steps.
ModePartition partition_integrand(const BoundIntegrand *bound, double tolerance);
// Returns the integral or sum of `bound` between its inclusive limits.
LogSum integrate_bound_integrand(const BoundIntegrand *bound, double tolerance);

// Returns the sum of `series` over the integers in its range; not converged if it diverges or
// `tolerance` is not met.
LogSum sum_series_numeric(const BoundIntegrand *series, double tolerance);
