// Instantiation of the formulas that are compiled into the program, such as those of the function
// table. User input is parsed by syntax/ instead.
//
// A formula has integers, pi, inf, the variables x, y and z, the operators + - * / ^, parentheses,
// and calls of exp, sqrt and the functions of the table by name, as in "log(x)" or "<(y, x)". A
// malformed formula fails an assertion.
#pragma once

#include "expr/assumptions.h"

// Returns `formula` with x, y and z replaced by args[0], args[1] and args[2]; an undefined node if
// it has no value there.
Expr ex_formula(const char *formula, const Expr *args);
// Return the domain and the range in the row of `function`; (−inf, inf) if the row has none.
Range function_get_domain(Function function);
Range function_get_range(Function function);
// Returns the principal inverse of `function` at `value`, or NULL if the row has no inverse.
Expr function_apply_inverse(Function function, Expr value);
