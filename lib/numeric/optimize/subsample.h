// Inexpensive approximations of a kernel with a large sample, which guide a search.
#pragma once

#include "eval/program.h"

// Compiles the log of `kernel` with each sum over rows estimated from `row_count` of them. Returns
// NULL if that would not save most of the rows.
Program *program_compile_subsampled(Expr kernel, size_t row_count, ExprList inputs);
