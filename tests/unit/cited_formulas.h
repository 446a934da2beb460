// Numerical verification of the standard formulas that derivation steps cite.
#pragma once

#include "expr/derivation.h"

// Returns the number of formulas that the tests know.
int count_cited_formulas(void);
// Returns an instance of formula `index`, as a claim with an unevaluated integral or series.
Claim build_cited_claim(int index);
// Returns whether `math` is one of the known formulas.
bool is_known_citation(const Message *math);
