// Seeded formulas for property tests.
#pragma once

#include "expr/assumptions.h"

// Returns a finite formula in a > 0, 0 < p < 1, a real x and a positive integer n.
Expr generate_random_formula(unsigned seed);
// Returns the ranges of those symbols.
const Assumptions *create_random_formula_assumptions(void);
