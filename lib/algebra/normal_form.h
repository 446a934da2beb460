// The normal form, in which equal expressions become the same node, and its conversion to a
// readable form.
#pragma once

#include "expr/assumptions.h"

// Returns `e` as a product of powers of irreducible sums, in basic functions, with expanded
// exponents.
Expr compute_normal_form(Expr e, const Assumptions *assumptions);
// Returns base^exponent, with each factor of `base` whose sign is known raised separately.
Expr split_power_of_product(Expr base, Expr exponent, const Assumptions *assumptions);
// Returns log(e) as a sum over the factors of `e`. `positive` states that `e` is known to be
// positive.
Expr split_log_of_product(Expr e, bool positive, const Assumptions *assumptions);
// Returns `e` with Γ(a + 1) rewritten in terms of Γ(a), sin 2θ in terms of sin θ and so on, where
// both occur.
Expr apply_function_identities(Expr e);
// Returns the sum `flat` rewritten by sin² + cos² = 1 or cosh² − sinh² = 1 if that reduces its term
// count.
Expr apply_pythagorean_identity(Expr flat);
// Returns the normal form `e` with simplified exponents and arguments and with beta, choose and
// factorial notation restored. Its factorisation is kept.
Expr restore_notation(Expr e, const Assumptions *assumptions);
// Returns `e` as restore_notation does, with terms and factors also regrouped where that reduces
// complexity.
Expr regroup_expr(Expr e, const Assumptions *assumptions);
// Returns transform(e, assumptions), cached under the address `operation`. Returns `e` if the
// recursion limit is reached.
Expr apply_cached(const void *operation, Expr (*transform)(Expr e, const Assumptions *assumptions),
                  Expr e, const Assumptions *assumptions);
// Returns the printed complexity of `e`, in which one symbol costs 10.
int compute_complexity(Expr e);
// Returns the expression with the lower complexity; `first` in a tie.
Expr choose_simpler(Expr first, Expr second);
