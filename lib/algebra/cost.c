// A measure of the printed complexity of an expression, in which one symbol costs 10.
#include "algebra/normal_form.h"

#include "expr/rational.h"

#include <limits.h>
#include <stdlib.h>

enum {
    COST_SYMBOL = 10,
    COST_PLUS = 6,
    COST_TIMES = 2,
    COST_SIGN = 3,
    COST_PARENS = 4,
    COST_POWER = 5,
    COST_CALL = 12,
    COST_NESTED_FRACTION = 26,
    COST_GAMMA = 30
};
enum { MAX_COST = INT_MAX / 8, MAX_MEASURED_SIZE = 20000 };

static int compute_number_cost(Expr e) {
    if (e->kind == EX_REAL)
        return 2 * COST_SYMBOL;
    size_t bits = ex_count_total_bits(e);
    int digits = bits > MAX_MEASURED_SIZE ? MAX_MEASURED_SIZE : (int)bits / 3;
    int fraction_cost =
        ex_is_integer(e)
            ? 0
            : COST_SIGN + (mpz_cmpabs_ui(mpq_numref(EX_GET_RATIONAL(e)), 1) == 0 ? 0 : COST_POWER);
    return COST_SYMBOL + digits + fraction_cost + (ex_get_number_sign(e) < 0 ? COST_SIGN : 0);
}

static int compute_operand_cost(Expr e) {
    return compute_complexity(e) + (e->kind == EX_ADD ? COST_PARENS : 0);
}

static bool has_denominator(Expr term) {
    for (int k = 0; term->kind == EX_MUL && k < term->count; k++)
        if (has_denominator(term->args[k]))
            return true;
    return ex_is_integer(ex_get_exponent(term)) && ex_has_minus_sign(ex_get_exponent(term));
}

// Returns the penalty for the terms of `sum` that would print as a fraction inside a fraction.
static int compute_nesting_cost(Expr sum) {
    int count = 0;
    for (int k = 0; sum->kind == EX_ADD && k < sum->count; k++) {
        Expr coefficient = ex_get_coefficient(sum->args[k]);
        count += has_denominator(sum->args[k]) ||
                 (coefficient->kind == EX_NUMBER && !ex_is_integer(coefficient));
    }
    return count * COST_NESTED_FRACTION;
}

static int compute_product_cost(Expr e) {
    int cost = COST_TIMES * (e->count - 1);
    bool is_quotient = has_denominator(e);
    for (int k = 0; k < e->count && cost < MAX_COST; k++) {
        Expr factor = e->args[k];
        cost += ex_is_int(factor, -1) ? COST_SIGN - COST_TIMES : compute_operand_cost(factor);
        if (is_quotient && (factor->flags & CONTAINS_SYMBOL) &&
            !(factor->flags & CONTAINS_REDUCTION))
            cost += compute_nesting_cost(factor);
    }
    return cost;
}

static int compute_power_cost(Expr e) {
    Expr base = e->args[0], exponent = e->args[1];
    int cost = compute_operand_cost(base) +
               (base->kind == EX_MUL || base->kind == EX_POW ? COST_PARENS : 0);
    if (ex_is_integer(exponent) && ex_has_minus_sign(exponent))
        cost += compute_nesting_cost(base);
    if (ex_is_int(exponent, -1))
        return cost + COST_SIGN;
    if (ex_is_integer(exponent) || ex_is_int(ex_get_denominator(exponent), 2))
        return cost + compute_number_cost(exponent) - COST_POWER;
    return cost + compute_complexity(exponent) + COST_PARENS;
}

static bool has_integer_content(Expr sum) {
    long common = 0, coefficient;
    for (int k = 0; k < sum->count && common != 1; k++)
        common = ex_to_long(ex_get_coefficient(sum->args[k]), &coefficient)
                     ? compute_gcd(common, coefficient)
                     : 1;
    return common > 1;
}

// A negative term has no extra cost if a positive term can be printed first.
static int compute_sum_cost(Expr e) {
    int cost = COST_PLUS * (e->count - 1) + COST_SYMBOL * has_integer_content(e),
        negative_count = 0;
    for (int k = 0; k < e->count; k++) {
        // Each fractional term is printed with a separate fraction bar.
        cost += compute_complexity(e->args[k]) + (has_denominator(e->args[k]) ? COST_PARENS : 0);
        negative_count += ex_has_minus_sign(e->args[k]);
    }
    return cost - COST_SIGN * (negative_count - (negative_count == e->count));
}

int compute_complexity(Expr e) {
    if (!ex_is_valid(e))
        return MAX_COST;
    if (e->size > MAX_MEASURED_SIZE)
        return 20 * (int)e->size;
    if (ex_is_numeric(e))
        return compute_number_cost(e);
    if (e->kind == EX_POW)
        return compute_power_cost(e);
    if (e->kind == EX_ADD)
        return compute_sum_cost(e);
    if (e->kind == EX_MUL)
        return compute_product_cost(e);
    if (e->kind != EX_CALL)
        return COST_SYMBOL;
    // A binomial coefficient is cheaper than the factorials that it replaces.
    bool is_gamma = ex_has_trait(e, TRAIT_GAMMA_PRODUCT) || e->function == FN_LGAMMA;
    int cost = is_gamma && e->function != FN_CHOOSE ? COST_GAMMA : COST_CALL;
    for (int k = e->function == FN_POLYGAMMA; k < e->count && cost < MAX_COST; k++)
        cost += ex_is_valid(e->args[k]) ? compute_complexity(e->args[k]) : COST_SYMBOL;
    return cost;
}

Expr choose_simpler(Expr first, Expr second) {
    return first != second && compute_complexity(second) < compute_complexity(first) ? second
                                                                                     : first;
}
