// Node creation without rewriting. Internal to the constructors in this directory.
#pragma once

#include "expr/expr.h"

#include <gmp.h>

// Integers below this magnitude have at most DBL_DIG digits, so a double represents them exactly.
#define MAX_EXACT_INTEGER 1e15
// A probability nearer than this to 1 is not rounded: its complement would keep under ten digits.
#define MIN_COMPLEMENT 1e-6

// Returns the unique node equal to `leaf`, which must not be a large number.
Expr node_intern_leaf(struct Node leaf);
// Returns the unique node for the large number `value` (see expr/rational.h), which is copied.
Expr node_intern_large_number(const mpq_t value);
// Returns the unique node with this `kind`, `function` and `args`. Sets a limit error and returns
// an undefined node if it is too large or too deep.
Expr node_intern_compound(ExprKind kind, Function function, int count, const Expr *args);
// Returns an undefined node for the first of `args` that is undefined or NULL, or NULL if all are
// valid.
Expr node_find_undefined(int count, const Expr *args);

// Return a + b, a·b, base^exponent and the sign of a − b, for EX_NUMBER and EX_REAL
// operands. An invalid or oversized result is an undefined node.
Expr number_add(Expr a, Expr b);
Expr number_mul(Expr a, Expr b);
Expr number_pow(Expr base, Expr exponent);
int number_compare(Expr a, Expr b);

// Returns the closed form of function(args) at special arguments, or NULL if none is known.
Expr fold_special_value(Function function, const Expr *args);
// Returns a comparison, connective, `if`, min or max of `args`, with constant cases folded.
Expr build_logic_call(Function function, int count, const Expr *args);
