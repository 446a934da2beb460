// The log density of one observation, in the coordinates of a box search. Posteriors that differ
// only in their rows share its bounds.
#pragma once

#include "numeric/optimize/box_search.h"

typedef struct {
    Expr density;            // as a function of `inputs`
    ExprList inputs;         // the values of a row, then the coordinates of the variables
    IntervalProgram *bounds; // of the log of `density`, with derivatives in the coordinates
} RowTerm;

// Returns `density` as a function of `row_values`, which are symbols or columns, and of `dimension`
// continuous `variables`. Returns NULL if it has another symbol, a kink or jump in a variable, or
// no interval bounds.
const RowTerm *row_term_create(Expr density, ExprList row_values, int dimension,
                               const Variable *variables);
// Returns the log of the length by which to multiply a density on `side` of `axis`. A side that
// ends the domain also stands for the tail beyond it, so it counts as at least one unit of log
// scale, and `*is_outermost` is then set.
double compute_log_length(const BoxAxis *axis, Interval side, bool *is_outermost);
