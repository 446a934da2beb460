// Evaluates the calculus functions: diff, integrate, sum, limit, solve, simplify, expand, factor.
#pragma once

#include "interp/context.h"

// Returns whether `node` is a call to a calculus function.
bool is_calculus_call(const AstNode *node);
// Returns the value of `call` with `variables` in scope. Sets an error and returns NULL if the
// arguments are invalid or the result cannot be computed.
Expr evaluate_calculus(Context *context, const AstNode *call, const NameBinding *variables);

// Returns the integral or sum of `f` over `variable`; integral limits may be in either order. The
// result is unevaluated if it has free symbols and no closed form. Sets an error and returns NULL
// if convergence or accuracy cannot be established, or if `f` is not real or `domain` is false on
// part of the range.
Expr evaluate_definite_integral(Context *context, Expr f, Expr domain, Variable variable);
// Returns the roots of the expression or equation `f`, or the solution set of the condition `f`,
// where `domain` holds. Adds side conditions to `report`. Sets an error and returns NULL unless the
// solution is complete.
Expr evaluate_solve(Report *report, Expr f, Expr domain, Variable x,
                    const Assumptions *assumptions);
