// Proofs of concavity from the structure of an expression, by the composition rules of convex
// analysis.
#pragma once

#include "expr/assumptions.h"

// Returns `e` with sums over the rows merged where they differ only in their weights: Σf − Σy·f
// becomes Σw·f, so that the sign of the column w = 1 − y is known. Rows of weight 0 are dropped.
Expr merge_row_sums(Expr e);
// Returns true if `e` is proved positive, and its log jointly concave in the `count` `variables`.
bool is_provably_log_concave(Expr e, int count, const Variable *variables);
// Returns true if `e` is proved jointly concave in the `count` `variables` (continuous, with
// constant bounds) or in a one-to-one function of them, such as (μ/σ, 1/σ). Every local maximum is
// then global.
bool is_concave_when_reparameterized(Expr e, int count, const Variable *variables);
