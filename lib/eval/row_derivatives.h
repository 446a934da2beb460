// The gradient and Hessian of a sum over rows that depends on many symbols through a few linear
// predictors, as the log-likelihood of a regression does. The chain rule gives them as Xᵀg′ and
// XᵀWX, so no formula is built for each pair of symbols.
#pragma once

#include "expr/expr.h"

typedef struct RowFunctionSum RowFunctionSum;

// Compiles `e` as a function of `symbols`. Returns NULL if it does not have that form.
RowFunctionSum *row_sum_compile(Expr e, ExprList symbols);
// Returns `sum` at `point`, without the terms that have no symbol; NaN if the budget runs out.
// Unless `magnitude` is NULL, adds the absolute values of the terms to it.
double row_sum_evaluate(const RowFunctionSum *sum, const double *point, double *magnitude);
// Adds the gradient at `point` to `gradient`, and the Hessian, row by row, to `hessian`.
void row_sum_add_derivatives(const RowFunctionSum *sum, const double *point, double *gradient,
                             double *hessian);
