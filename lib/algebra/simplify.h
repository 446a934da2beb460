// Rewrites that preserve the value of `e` wherever `assumptions` hold. Unless stated otherwise,
// each returns `e` unchanged if no rewrite applies.
#pragma once

#include "expr/assumptions.h"

// Returns the least complex form found for `e`. Recognises zero among rational functions of powers,
// exponentials, logs and gamma functions. Recurses into lists and conditions.
Expr ex_simplify(Expr e, const Assumptions *assumptions);
// Returns true if the normal form of `e` is 0.
bool is_identically_zero(Expr e, const Assumptions *assumptions);
// Returns `e` as one factored fraction in lowest terms, with each factor of known sign made
// positive.
Expr ex_factor(Expr e, const Assumptions *assumptions);
// Returns `e` with products and small integer powers of sums expanded, except inside calls and
// exponents.
Expr ex_expand(Expr e);
// Like ex_expand, with a higher limit on powers, for explicit user requests. Sets a limit error and
// returns NULL if a sum is too large to expand.
Expr ex_expand_fully(Expr e);
// Like ex_expand, but leaves subexpressions that contain none of `symbols` unexpanded.
Expr expand_in_symbols(Expr e, ExprList symbols);
// Like expand_in_symbols, but also leaves powers of sums unexpanded.
Expr distribute_in_symbols(Expr e, ExprList symbols);
// Returns `e` with logs of products and powers split, where signs are known. log Γ becomes lgamma.
Expr expand_logs(Expr e, const Assumptions *assumptions);
// Returns the expanded log of `e`, which must be positive, such as a density.
Expr build_expanded_log(Expr e, const Assumptions *assumptions);
// Returns exp(e) as a product of powers: the inverse of build_expanded_log.
Expr build_factored_exp(Expr e, const Assumptions *assumptions);
// Returns `e` with powers of products split and nested powers merged, where signs are known.
Expr split_powers(Expr e, const Assumptions *assumptions);
// Returns `e` with tan, sinh, cosh, tanh, logit, expit, beta, choose, factorial and lgamma
// rewritten in terms of sin, cos, exp, log and gamma.
Expr rewrite_in_basic_functions(Expr e);
// Returns `e` with abs, sign, floor, min, max, `if` and comparisons resolved where `assumptions`
// decide them.
Expr refine_expr(Expr e, const Assumptions *assumptions);
// Like refine_expr, but only for the outermost call of `e`.
Expr refine_call(Expr e, const Assumptions *assumptions);
// Returns `e` with `transform` applied to each argument, under the assumptions that hold in that
// branch or integrand.
Expr map_with_assumptions(Expr e, Expr (*transform)(Expr e, const Assumptions *assumptions),
                          const Assumptions *assumptions);
// Returns the factors of the positive `e` that depend on `symbols`, with powers of one base
// collected.
Expr extract_kernel(Expr e, ExprList symbols, const Assumptions *assumptions);
