// Derivation steps for an integral or a sum over the univariate `context.dist`, whose `value` is
// already known.
#pragma once

#include "query/answer_steps.h"

// Adds the step "`label` = ∫ `g` p(x | given) dx" over `x`.
void show_defining_integral(AnswerContext context, const Message *label, Expr g, Variable x,
                            Expr value);
// Continues show_defining_integral.
void show_density_integral(AnswerContext context, Expr g, Variable x, Expr value);
// Adds the steps that sum `g`·p(x) over `x` term by term. Returns false if the range is too long.
bool show_enumerated_sum(AnswerContext context, Expr g, Variable x, Expr value);
// Adds the steps for P(`event`) under the univariate `context.dist`. Returns false if `event` is
// not a union of intervals.
bool show_region_probability(AnswerContext context, Expr event, Expr value);
