// Bounds the tail of a variable by single rows, whatever the form of their arguments.
//
// Under proper priors the posterior without some rows is proper too, so the reciprocal of the
// product of their densities has a finite mean. A row whose density is at most size^(−p) therefore
// adds p moments to anything that `size` bounds.
#pragma once

#include "inference/mcmc/tail_orders.h"

// Returns an order of the moments of `quantity` without calling bound_order_by_rows.
typedef double (*OrderFunction)(const TailAnalysis *analysis, Expr quantity);

// Returns the order of the variable at `slot` at `end`, in the sense of TailBound; 0 if no row
// bounds it or a prior is improper. `bound_cofactor` is applied to the rest of a row's argument.
double bound_order_by_rows(const TailAnalysis *analysis, int slot, RangeEnd end,
                           OrderFunction bound_cofactor);
// Returns the order of a product of quantities with orders `a` and `b`, by Hölder's inequality.
double combine_orders(double a, double b);
// Returns the assumptions of the model of `graph`, with the range of each slot that is in `e`.
const Assumptions *assume_slot_ranges(const ModelGraph *graph, Expr e);
