// Derivation steps for `solve`.
#pragma once

#include "expr/derivation.h"

// Adds the steps that solve the equation or inequality `condition` for `x`, case by case if its
// formula changes. Adds nothing if the cases cannot be found or solved.
void show_solve_steps(Expr condition, Variable x, const Assumptions *assumptions,
                      Derivation *steps);
