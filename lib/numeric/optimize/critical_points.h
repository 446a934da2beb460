// Finds the possible poles, discontinuities, kinks and modes of an expression from its structure.
#pragma once

#include "eval/log_integrand.h"
#include "expr/expr.h"

typedef struct CriticalPointFinder CriticalPointFinder;

// Returns a finder for `e` as a function of `x`, with `outer` as parameters.
CriticalPointFinder *finder_create(Expr e, Expr x, ExprList outer);
// Returns the critical points between `lo` and `hi`. `inputs` contains the values of the outer
// variables and one spare element. `hints` are extra scan points for zeros that have no closed
// form.
CriticalPoints finder_find_points(const CriticalPointFinder *finder, double *inputs, double lo,
                                  double hi, Points hints);
// Returns the breaks and kinks of finder_find_points as one sorted list.
Points finder_find_breakpoints(const CriticalPointFinder *finder, double *inputs, double lo,
                               double hi, Points hints);
// Makes `finder` omit the seeds that have no closed form.
void finder_remove_scanned_seeds(CriticalPointFinder *finder);
// Returns whether the expression of `finder` oscillates or has infinitely many steps.
bool finder_is_periodic(const CriticalPointFinder *finder);
// Returns whether every break and kink of `finder` has a closed form, so that none is missed.
bool finder_is_exact(const CriticalPointFinder *finder);
// Returns whether `finder` scans for zeros numerically, and so uses hints.
bool finder_uses_hints(const CriticalPointFinder *finder);
// Returns a list of `e` and of the integrands in it at their limits and their own critical points.
// An integral can change abruptly with `x` only where a feature of its integrand meets one of
// those.
Expr list_with_sections(Expr e, Expr x);
// Returns `e` with every column reduced to at most `row_count` roughly evenly spaced rows.
Expr subsample_columns(Expr e, size_t row_count);
