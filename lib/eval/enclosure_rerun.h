// Encloses a function again on the same box, for other values of its leading inputs.
#pragma once

#include "eval/enclosure.h"

// Returns a program that shares the registers of `program`, and recomputes only those that depend
// on the inputs that are not variables of differentiation. It may be passed to `compute_enclosure`
// only after `program` was, with the same order and the same intervals for those variables.
// `program` must have no sum over rows.
IntervalProgram *interval_program_create_rerun(const IntervalProgram *program);
