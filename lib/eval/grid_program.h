// The log of an expression on a grid of up to two axes, in plain double precision. Each operation
// is computed only along the axes that it depends on, and only when one of its inputs has changed.
#pragma once

#include "expr/expr.h"

typedef struct GridProgram GridProgram;

// Compiles log |e| as a function of `inputs`. The `axis_count` inputs from `first_axis` on are the
// axes, with at most `capacity` points each; the others are scalars. Returns NULL if `e` has
// another symbol, a column or an integral.
GridProgram *grid_program_compile(Expr e, ExprList inputs, int first_axis, int axis_count,
                                  int capacity);
// Sets the `count` points of each axis, from `points`, which lists one axis after the other.
void grid_program_set_axes(GridProgram *program, int count, const double *points);
// Returns the logs at all points, with the first axis varying fastest, given the `scalars` in
// order. They are NaN where `e` is undefined, and valid until the next run.
const double *grid_program_run(GridProgram *program, const double *scalars);
