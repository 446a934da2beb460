// The formula sheet of `help formulas`.
#pragma once

#include "interp/context.h"

// Appends to `report` the densities and moments of the common families, and for the common
// likelihoods the conjugate update, the information and Jeffreys' prior, all derived now. Sets an
// error and returns false at a limit or an interrupt.
bool report_formula_sheet(const Context *context, Report *report);
