// Random sampling from any proper distribution.
#pragma once

#include "distribution/distribution.h"
#include "eval/program.h"
#include "numeric/random.h"

typedef struct Sampler Sampler;

// Returns a sampler for `dist`, which may depend on the symbols `given`. Sets an error and returns
// NULL if `dist` is improper or contains any other unbound symbol.
Sampler *sampler_create(const Distribution *dist, ExprList given);
// Reads the values of `given` from the start of `values`, and writes one draw of the variables
// after them. Sets an error and returns false if the draw fails.
// A draw beyond the range of a double is ±inf.
bool sampler_draw(Sampler *sampler, RandomGenerator *random, double *values);
// Returns `e` at the latest draw, which is in `values`; `program` is `e` compiled for those inputs.
// A draw is not rounded to a bound first, so that log(θ) and logit(θ) are right for small shapes.
double sampler_evaluate(const Sampler *sampler, Expr e, Program *program, const double *values);
