// Rewrites formulas in the notation of a textbook. The results are for display only: ȳ is a plain
// symbol in them.
#pragma once

#include "distribution/distribution.h"

// Returns the symbol ȳ for the sample `y`.
Expr create_sample_mean_symbol(Expr y);
// Returns `e` with the total Σy of a symbolic sample written as nȳ, or `e` if that does not apply.
Expr write_with_sample_means(Expr e, const Assumptions *assumptions);
// Adds a step that writes the mean of `posterior`, which `label` names, as a weighted average of an
// estimate from the data and the mean of `prior`. Adds nothing unless it is one, in symbols.
void show_weighted_average(const Distribution *prior, const Distribution *posterior,
                           const Message *label, Derivation *steps);
