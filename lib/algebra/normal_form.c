// The normal form: each sum is put over a common denominator, expanded and factored.
#include "algebra/normal_form.h"

#include "algebra/nesting.h"
#include "algebra/polynomial.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"

static Expr normalize_node(Expr e, const Assumptions *assumptions);

// Returns true if `sum` is nonpositive or, when its sign is unknown, if most of its terms are
// negative (in a tie, if the last term is).
static bool should_negate_sum(Expr sum, const Assumptions *assumptions) {
    unsigned signs = infer_signs(sum, assumptions);
    if (!(signs & MAY_BE_NEGATIVE) || !(signs & MAY_BE_POSITIVE))
        return signs & MAY_BE_NEGATIVE;
    int balance = 0;
    for (int k = 0; k < sum->count; k++)
        balance += ex_has_minus_sign(sum->args[k]) ? -1 : 1;
    return balance ? balance < 0 : ex_has_minus_sign(sum->args[sum->count - 1]);
}

static Expr normalize_factor_signs(Expr e, const Assumptions *assumptions) {
    if (e->kind == EX_MUL)
        return map_with_assumptions(e, normalize_factor_signs, assumptions);
    Expr base = ex_get_base(e), exponent = ex_get_exponent(e);
    if (base->kind != EX_ADD || !ex_is_integer(exponent) || !should_negate_sum(base, assumptions))
        return e;
    return ex_mul(ex_pow(ex_int(-1), exponent), ex_pow(ex_sub(ex_int(0), base), exponent));
}

static Expr normalize_expanded(Expr exponent, const Assumptions *assumptions) {
    return exponent->count ? ex_expand(normalize_node(exponent, assumptions)) : exponent;
}

// Multiplying powers of one base adds their exponents, so each exponent is normalised again.
static Expr normalize_exponents(Expr e, const Assumptions *assumptions) {
    if (e->kind == EX_MUL)
        return map_with_assumptions(e, normalize_exponents, assumptions);
    Expr exponent = normalize_expanded(ex_get_exponent(e), assumptions);
    return exponent == ex_get_exponent(e) ? e : ex_pow(ex_get_base(e), exponent);
}

static Expr normalize_sum(Expr sum, const Assumptions *assumptions) {
    Expr common, flat = flatten_sum(sum, &common);
    if (!flat)
        return sum;
    Expr factored =
        normalize_factor_signs(factor_flat_sum(apply_pythagorean_identity(flat)), assumptions);
    return normalize_exponents(ex_mul(common, factored), assumptions);
}

// Splits a power of a number into prime powers: 12^(x + 1) = 12·2^(2x)·3^x.
static Expr normalize_numeric_power(Expr base, Expr exponent) {
    Expr integer_part = ex_floor_number(ex_get_constant_term(exponent)),
         product = ex_pow(base, integer_part);
    if (!ex_is_numeric(product)) {
        integer_part = ex_int(0);
        product = ex_int(1);
    }
    PowerList primes = ex_factor_rational(base);
    for (int k = 0; k < primes.bases.count; k++) {
        Expr power = ex_expand(ex_mul(primes.exponents.items[k], ex_sub(exponent, integer_part)));
        product = ex_mul(product, ex_pow(primes.bases.items[k], power));
    }
    return product;
}

static Expr normalize_exp(Expr exponent, const Assumptions *assumptions) {
    ExprList factors = ex_get_terms(exponent);
    for (int k = 0; k < factors.count; k++) {
        Expr term = factors.items[k], log = ex_strip_coefficient(term);
        bool is_lgamma = ex_is_call(log, FN_LGAMMA) && is_positive(log->args[0], assumptions);
        factors.items[k] =
            is_lgamma ? ex_pow(ex_gamma(log->args[0]), ex_get_coefficient(term)) : ex_exp(term);
    }
    return ex_mul_list(factors);
}

static Expr normalize_power(Expr base, Expr exponent, const Assumptions *assumptions) {
    if (!ex_is_valid(base) || !ex_is_valid(exponent) || ex_is_integer(exponent)) {
        long power;
        // sign(x)² = 1 except at x = 0, which has measure zero unless x is an integer.
        if (ex_is_call(base, FN_SIGN) && ex_to_long(exponent, &power) &&
            !is_integer_valued(base->args[0], assumptions))
            return power % 2 ? base : ex_int(1);
        return normalize_exponents(ex_pow(base, exponent), assumptions);
    }
    if (base == ex_e())
        return normalize_exponents(normalize_exp(exponent, assumptions), assumptions);
    ExprList factors = ex_get_factors(split_power_of_product(base, exponent, assumptions));
    for (int k = 0; k < factors.count; k++) {
        Expr factor_base = ex_get_base(factors.items[k]), power = ex_get_exponent(factors.items[k]);
        if (factor_base->kind == EX_NUMBER && ex_get_number_sign(factor_base) > 0 &&
            !ex_is_numeric(power))
            factors.items[k] = normalize_numeric_power(factor_base, ex_expand(power));
        else if (ex_is_call(factor_base, FN_ABS))
            factors.items[k] = ex_pow(refine_call(factor_base, assumptions), power);
    }
    return normalize_exponents(ex_mul_list(factors), assumptions);
}

static Expr split_numeric_logs(Expr e, void *unused) {
    if (e->kind == EX_ADD || e->kind == EX_MUL)
        return ex_map_args(e, split_numeric_logs, unused);
    if (!ex_is_call(e, FN_LOG) || e->args[0]->kind != EX_NUMBER)
        return e;
    PowerList primes = ex_factor_rational(e->args[0]);
    Expr total = ex_int(0);
    for (int k = 0; k < primes.bases.count; k++)
        total = ex_add(total, ex_mul(primes.exponents.items[k], ex_log(primes.bases.items[k])));
    return total;
}

static Expr normalize_abs(Expr x, const Assumptions *assumptions) {
    if (x->kind == EX_MUL)
        return map_with_assumptions(x, normalize_abs, assumptions);
    if (x->kind == EX_POW && ex_is_integer(x->args[1]))
        return ex_pow(refine_call(ex_call1(FN_ABS, x->args[0]), assumptions), x->args[1]);
    return refine_call(ex_call1(FN_ABS, x), assumptions);
}

static Expr normalize_call(Expr e, const Assumptions *assumptions) {
    bool expands_args = ex_has_trait(e, TRAITS_REAL_FUNCTION) && e->function != FN_LOG &&
                        e->function != FN_ABS && e->function != FN_SIGN;
    e = map_with_assumptions(e, expands_args ? normalize_expanded : normalize_node, assumptions);
    if (ex_is_call(e, FN_LOG)) {
        Expr split = split_numeric_logs(split_log_of_product(e->args[0], false, assumptions), NULL);
        return ex_is_kind(split, EX_ADD) ? normalize_sum(split, assumptions) : split;
    }
    if (ex_is_call(e, FN_ABS))
        return normalize_abs(e->args[0], assumptions);
    Expr refined = refine_call(e, assumptions);
    return ex_is_kind(refined, EX_ADD) ? normalize_sum(refined, assumptions) : refined;
}

static Expr normalize_compound(Expr e, const Assumptions *assumptions) {
    if (e->kind == EX_CALL)
        return normalize_call(e, assumptions);
    if (e->kind == EX_POW)
        return normalize_power(normalize_node(e->args[0], assumptions),
                               normalize_expanded(e->args[1], assumptions), assumptions);
    Expr mapped = map_with_assumptions(e, normalize_node, assumptions);
    return (e->kind == EX_MUL ? normalize_exponents : normalize_sum)(mapped, assumptions);
}

Expr apply_cached(const void *operation, Expr (*transform)(Expr e, const Assumptions *assumptions),
                  Expr e, const Assumptions *assumptions) {
    Expr result = ex_is_valid(e) && is_too_nested(e) ? e : cache_get(operation, e, assumptions);
    if (result || !budget_enter_recursion())
        return result ? result : e;
    result = transform(e, assumptions);
    budget_leave_recursion();
    return cache_put(operation, e, assumptions, result);
}

static Expr normalize_node(Expr e, const Assumptions *assumptions) {
    static const char operation;
    return e->count ? apply_cached(&operation, normalize_compound, e, assumptions) : e;
}

Expr compute_normal_form(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e) || !e->count)
        return e;
    Expr result = normalize_node(apply_function_identities(e), assumptions);
    // Some identities match only after the arguments are normalised.
    Expr rewritten = apply_function_identities(result);
    return rewritten == result ? result : normalize_node(rewritten, assumptions);
}

bool is_identically_zero(Expr e, const Assumptions *assumptions) {
    return ex_is_zero(compute_normal_form(e, assumptions));
}

Expr ex_factor(Expr e, const Assumptions *assumptions) {
    Expr factored = restore_notation(compute_normal_form(e, assumptions), assumptions);
    return ex_is_valid(factored) ? factored : e;
}
