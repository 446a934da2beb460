// Completes the square in sums over a symbolic sample, which gives formulas their textbook form and
// makes their sign provable.
#pragma once

#include "expr/assumptions.h"

// Returns `e` with Σy² − 2μΣy + nμ² rewritten as Σ(y − μ)² and Σy² − (Σy)²/n as Σ(y − ȳ)², also
// under a root. Returns `e` unchanged if it contains no such sum.
Expr fold_sum_squares(Expr e, const Assumptions *assumptions);
// Returns `e` with each sum of squares or products centred: nΣxy − ΣxΣy becomes nΣ(x − x̄)(y − ȳ).
// Returns `e` unchanged unless this eliminates all first-order sums, such as Σx.
Expr centre_sample_sums(Expr e, const Assumptions *assumptions);
