// Symbolic proofs that a constant is 0, which no numerical evaluation can give.
#include "algebra/normal_form.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/formula.h"
#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/symbolic_attempt.h"

enum {
    MAX_PROVED_SIZE = 2000,
    PROOF_BUDGET = 300000,
    MAX_FINITE_TERMS = 1000,
    MAX_UNROLLED_ROWS = 200
};

static bool match_term_count(Expr shape, long *count) {
    return ex_to_long(shape, count) && *count > 0 && *count <= MAX_FINITE_TERMS;
}

// Returns the sum of the first `count` terms 1 + x·a/1 + x²·a(a + step)/2! + ...
static Expr sum_rising_terms(Expr x, Expr a, long step, long count) {
    ExprList terms = exprs_create_single(ex_int(1));
    for (long k = 1; k < count && budget_consume(1); k++) {
        Expr ratio = ex_div(ex_mul(x, ex_add_int(a, step * (k - 1))), ex_int(k));
        exprs_add(&terms, ex_mul(terms.items[k - 1], ratio));
    }
    return ex_add_list(terms);
}

// Returns the beta distribution function `call` as a finite sum if a shape is an integer, otherwise
// at the smaller of x and 1 − x.
static Expr rewrite_pbeta(Expr call) {
    Expr x = call->args[0], y = ex_one_minus(x), a = call->args[1], b = call->args[2];
    long count;
    if (ex_evaluate_sign(ex_mul(x, y)) != 1)
        return call;
    if (match_term_count(b, &count))
        return ex_mul(ex_pow(x, a), sum_rising_terms(y, a, 1, count));
    if (match_term_count(a, &count))
        return ex_one_minus(ex_mul(ex_pow(y, b), sum_rising_terms(x, b, 1, count)));
    bool is_reflected = x == y ? ex_compare(a, b) > 0 : ex_evaluate(x) > 0.5;
    return is_reflected ? ex_formula("1 - pbeta(1 - x, z, y)", call->args) : call;
}

static Expr rewrite_pgamma(Expr x, Expr shape) {
    long count;
    if (ex_evaluate_sign(x) == 1 && match_term_count(shape, &count))
        return ex_one_minus(ex_mul(ex_exp(ex_neg(x)), sum_rising_terms(x, ex_int(1), 0, count)));
    if (ex_evaluate_sign(x) == 1 && shape == ex_fraction(1, 2))
        return ex_formula("2*pnorm(sqrt(2*x)) - 1", &x);
    return ex_call2(FN_PGAMMA, x, shape);
}

// Rewrites `e` so that related functions have one form, and doubles are not rounded further.
static Expr canonicalize_node(Expr e) {
    if (e->kind == EX_REAL)
        return ex_binary_fraction(e->real);
    if (ex_is_call(e, FN_HOLD))
        return e->args[0];
    if (ex_is_call(e, FN_ERF))
        return ex_formula("2*pnorm(x*sqrt(2)) - 1", e->args);
    if (ex_is_call(e, FN_PBETA))
        return rewrite_pbeta(e);
    if (ex_is_call(e, FN_PGAMMA))
        return rewrite_pgamma(e->args[0], e->args[1]);
    if (ex_is_call(e, FN_PGAMMA_UPPER))
        return ex_one_minus(rewrite_pgamma(e->args[0], e->args[1]));
    if (ex_is_call(e, FN_PT) && ex_is_one(e->args[1]))
        return ex_formula("1/2 + atan(x)/pi", e->args);
    if (ex_is_call(e, FN_PT) && ex_is_int(e->args[1], 2))
        return ex_formula("1/2 + x/sqrt(2 + x^2)/2", e->args);
    if (ex_is_call(e, FN_GAMMA) && ex_is_numeric(e->args[0]) && ex_to_double(e->args[0]) > 0.5 &&
        ex_to_double(e->args[0]) < 1)
        return ex_formula("pi/(sin(pi*x)*gamma(1 - x))", e->args);
    return ex_is_call(e, FN_ACOS) ? ex_formula("pi/2 - asin(x)", e->args) : e;
}

// Evaluating the other form applies the separation bound for algebraic numbers to it.
static bool is_zero_in_other_form(Expr e) {
    Expr normal = compute_normal_form(
        ex_rewrite_nodes(evaluate_reductions(unroll_reductions(e, MAX_UNROLLED_ROWS)),
                         canonicalize_node),
        NULL);
    if (ex_is_zero(normal))
        return true;
    // A sum of logs is 0 if the product of their arguments is 1.
    Expr product = ex_contains_call(e, FN_LOG) ? build_factored_exp(e, NULL) : NULL;
    if (product && !ex_contains(product, ex_e()))
        return ex_evaluate_sign(ex_add_int(product, -1)) == 0;
    return normal != e && ex_evaluate_sign(normal) == 0;
}

bool prove_constant_zero(Expr e) {
    static const char operation;
    Expr verdict = cache_get(&operation, e, NULL);
    if (verdict || e->size > MAX_PROVED_SIZE)
        return verdict == ex_bool(true);
    // The normal form infers the sign of `e`; this placeholder ends that recursion.
    cache_put(&operation, e, NULL, ex_bool(false));
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(PROOF_BUDGET);
    bool is_zero = is_zero_in_other_form(e);
    is_zero &= budget_end_symbolic_attempt(attempt);
    return cache_put(&operation, e, NULL, ex_bool(is_zero)) == ex_bool(true);
}
