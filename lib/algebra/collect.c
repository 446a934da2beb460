#include "algebra/collect.h"

#include "algebra/simplify.h"
#include "expr/traversal.h"
#include "runtime/integers.h"

enum { MAX_DEGREE = 200, SATURATED_DEGREE = 1000000 };

// Returns the factors of `term` that contain none of `symbols`, and stores the others in `part`. A
// power b^(a + θ) of such a factor is split into b^a and b^θ.
static Expr split_term(Expr term, ExprList symbols, Expr *part) {
    ExprList coefficients = {0}, parts = ex_get_factors(term);
    for (int k = 0; k < parts.count; k++) {
        Expr base = ex_get_base(parts.items[k]), varying;
        if (ex_contains_any(base, symbols))
            continue;
        Expr exponent = distribute_in_symbols(ex_get_exponent(parts.items[k]), symbols);
        exprs_add(&coefficients, ex_pow(base, ex_split_terms(exponent, symbols, &varying)));
        parts.items[k] = ex_pow(base, varying);
    }
    *part = ex_mul_list(parts);
    return ex_mul_list(coefficients);
}

LinearCombination collect_coefficients(Expr e, ExprList symbols, const Assumptions *assumptions) {
    if (!ex_is_valid(e))
        return (LinearCombination){.constant = ex_neg(e)};
    Expr dependent, constant = ex_split_terms(expand_in_symbols(e, symbols), symbols, &dependent);
    ExprList terms = ex_is_zero(dependent) ? (ExprList){0} : ex_get_terms(dependent), parts = {0},
             sums = {0};
    for (int k = 0; k < terms.count; k++) {
        Expr part, coefficient = split_term(terms.items[k], symbols, &part);
        exprs_add_to_group(&parts, &sums, part, coefficient);
    }
    LinearCombination result = {.constant = ex_simplify(constant, assumptions)};
    for (int k = 0; k < parts.count; k++) {
        Expr coefficient = ex_simplify(sums.items[k], assumptions);
        if (ex_is_zero(coefficient))
            continue;
        exprs_add(&result.parts, parts.items[k]);
        exprs_add(&result.coefficients, coefficient);
    }
    return result;
}

Expr combination_to_expr(LinearCombination combination) {
    ExprList terms = exprs_create_single(combination.constant);
    for (int k = 0; k < combination.parts.count; k++)
        exprs_add(&terms, ex_mul(combination.coefficients.items[k], combination.parts.items[k]));
    return ex_add_list(terms);
}

int bound_degree(Expr e, Expr x) {
    if (e == x || !ex_contains(e, x))
        return e == x;
    long degree = 0;
    if (e->kind == EX_POW && ex_to_long(e->args[1], &degree) && degree > 0) {
        int inner = bound_degree(e->args[0], x);
        if (inner < 1)
            return NOT_POLYNOMIAL;
        return degree < SATURATED_DEGREE / inner ? (int)degree * inner : SATURATED_DEGREE;
    }
    if (e->kind != EX_ADD && e->kind != EX_MUL)
        return NOT_POLYNOMIAL;
    for (int k = 0; k < e->count; k++) {
        int inner = bound_degree(e->args[k], x);
        if (inner == NOT_POLYNOMIAL)
            return NOT_POLYNOMIAL;
        degree = e->kind == EX_MUL ? degree + inner : max_int((int)degree, inner);
    }
    return degree < SATURATED_DEGREE ? (int)degree : SATURATED_DEGREE;
}

static bool may_be_polynomial(Expr e, Expr x) {
    if (e == x || !ex_contains(e, x))
        return true;
    if (e->kind == EX_POW)
        return ex_is_integer(e->args[1]) && may_be_polynomial(e->args[0], x);
    for (int k = 0; k < e->count; k++)
        if (e->kind == EX_CALL || !may_be_polynomial(e->args[k], x))
            return false;
    return true;
}

bool match_polynomial(Expr e, Expr x, const Assumptions *assumptions, ExprList *coefficients) {
    if (!ex_is_valid(e) || !may_be_polynomial(e, x))
        return false;
    LinearCombination sum = collect_coefficients(e, exprs_create_single(x), assumptions);
    *coefficients = exprs_create_single(sum.constant);
    for (int k = 0; k < sum.parts.count; k++) {
        Expr part = sum.parts.items[k];
        long degree = 1;
        bool is_power =
            part == x || (ex_get_base(part) == x && ex_to_long(ex_get_exponent(part), &degree));
        if (!is_power || degree < 0 || degree > MAX_DEGREE)
            return false;
        while (coefficients->count <= degree)
            exprs_add(coefficients, ex_int(0));
        coefficients->items[degree] = sum.coefficients.items[k];
    }
    return true;
}

bool match_linear(Expr e, Expr x, const Assumptions *assumptions, Expr *slope, Expr *intercept) {
    ExprList coefficients;
    if (!match_polynomial(e, x, assumptions, &coefficients) || coefficients.count > 2)
        return false;
    *intercept = coefficients.items[0];
    *slope = coefficients.count == 2 ? coefficients.items[1] : ex_int(0);
    return true;
}

void split_fraction(Expr e, Expr *numerator, Expr *denominator) {
    ExprList factors = ex_get_factors(e), numerators = {0}, denominators = {0};
    for (int k = 0; k < factors.count; k++) {
        Expr factor = factors.items[k];
        if (ex_is_kind(factor, EX_NUMBER)) {
            exprs_add(&numerators, ex_get_numerator(factor));
            exprs_add(&denominators, ex_get_denominator(factor));
        } else if (ex_has_minus_sign(ex_get_exponent(factor))) {
            exprs_add(&denominators, ex_powi(factor, -1));
        } else {
            exprs_add(&numerators, factor);
        }
    }
    *numerator = ex_mul_list(numerators);
    *denominator = ex_mul_list(denominators);
}
