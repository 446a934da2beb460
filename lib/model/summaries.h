// Data given as summaries: count(y) = 10, mean(y) = 150.
#pragma once

#include "model/observations.h"

// Sets `batch` to the summary in which each of `formulas`, an expression in the sample size and
// reductions, equals its entry in `values`. Sets an error and returns false if the count is missing
// or the values are inconsistent.
bool build_summary_batch(const Likelihood *likelihood, ExprList formulas, ExprList values,
                         Batch *batch);
// Sets an error and returns false if no sample from the support has the statistics in `batch`.
bool check_summary(const Likelihood *likelihood, const Batch *batch);
// Returns the sample sums, minima and maxima that occur in `e`.
ExprList find_sample_statistics(Expr e);
