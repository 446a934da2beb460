// Expressions compiled for fast evaluation in double precision, including sums over columns,
// integrals and series. A condition evaluates to 1 or 0. A program tracks its rounding errors and
// falls back to expr/evaluate.h where they are too large.
#pragma once

#include "eval/log_integrand.h"
#include "expr/expr.h"

typedef struct Program Program;

// Compiles `e` as a function of `count` `inputs`. Returns NULL if it contains another free symbol.
Program *program_compile(Expr e, int count, const Expr *inputs);
// Compiles log |e|, avoiding overflow and cancellation in the tails. Returns NULL if `e` contains a
// free symbol other than `inputs`.
Program *program_compile_log(Expr e, int count, const Expr *inputs);
// Returns the result of `program` at `inputs`; NaN if it is undefined, or is the log of a negative
// value.
double program_run(Program *program, const double *inputs);
// Runs a one-input `program` at `x`, with the signature of a RealFunction.
double program_evaluate_at(double x, void *program);
// Returns the value of the closed expression `e`, by quadrature if it contains an integral; NaN on
// failure.
double evaluate_numeric(Expr e);

// Runs a log `program` and returns log |e| − `log_offset`, with an error below accuracy·(1 +
// |result|) if attainable; NaN if it is undefined.
double program_run_log(Program *program, const double *inputs, double log_offset, double accuracy);
// Returns that log with the sign of e and an error bound.
LogValue program_run_signed_log(Program *program, const double *inputs, double log_offset,
                                double accuracy);

// Returns the approximate cost of a run, in arithmetic operations.
double program_get_cost(const Program *program);
// Returns the length of the longest column in `e`, or 0 if it has none.
size_t get_max_row_count(Expr e);

// Compiles an `e` that may contain columns outside any sum, to give one value per row in plain
// double precision. Returns NULL if it contains a free symbol other than `inputs`.
Program *program_compile_rows(Expr e, int count, const Expr *inputs);
// Runs such a `program`, stores the number of rows in `count` and returns their values.
const double *program_run_rows(Program *program, const double *inputs, size_t *count);

// Returns an error bound for the last run of a rows `program` that gave one row.
double program_get_error(const Program *program);
