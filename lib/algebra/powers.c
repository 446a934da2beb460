// Splitting and recombining powers and logs of products, using proved signs.
#include "algebra/normal_form.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/lists.h"

// Stores in `base` the nonnegative base of |factor|. Returns the sign of `factor`, or 0 if it is
// unknown.
static int split_factor_sign(Expr factor, bool is_density, const Assumptions *assumptions,
                             Expr *base) {
    Expr exponent = ex_get_exponent(factor);
    *base = ex_get_base(factor);
    // 0^x is 1 at x = 0, where x·log 0 is undefined.
    if (ex_is_zero(*base) && *base != factor)
        return 0;
    unsigned signs = infer_signs(*base, assumptions);
    // If a density contains x^a with a non-integer exponent a, then x > 0.
    if (!(signs & MAY_BE_NEGATIVE) ||
        (!ex_is_integer(exponent) && (is_density || ex_is_numeric(exponent))))
        return 1;
    if (!ex_is_integer(exponent))
        return 0;
    if (!(signs & MAY_BE_POSITIVE)) {
        *base = ex_add(ex_neg(*base), ex_int(0));
        return ex_is_even(exponent) ? 1 : -1;
    }
    if (!ex_is_even(exponent))
        return 0;
    *base = ex_call1(FN_ABS, *base);
    return 1;
}

// Adds the factors of `e` that have a known sign to `magnitudes`, as powers of nonnegative bases.
// Returns the product of the other factors and the overall sign.
static Expr split_by_sign(Expr e, bool positive, const Assumptions *assumptions,
                          PowerList *magnitudes) {
    ExprList factors = ex_get_factors(e), unknown = {0};
    int sign = 1;
    for (int k = 0; k < factors.count; k++) {
        Expr base;
        int factor_sign = split_factor_sign(factors.items[k], positive, assumptions, &base);
        if (!factor_sign) {
            exprs_add(&unknown, factors.items[k]);
        } else if (!ex_is_one(base)) {
            exprs_add(&magnitudes->bases, base);
            exprs_add(&magnitudes->exponents, ex_get_exponent(factors.items[k]));
        }
        sign *= factor_sign ? factor_sign : 1;
    }
    Expr only = unknown.count == 1 ? unknown.items[0] : NULL;
    if (only && only->kind == EX_POW && ex_is_integer(only->args[1])) {
        // An odd power has the sign of its base, so under a root or log the signed base is
        // nonnegative.
        exprs_add(&magnitudes->bases, ex_add_int(ex_mul(ex_int(sign), only->args[0]), 0));
        exprs_add(&magnitudes->exponents, only->args[1]);
        return ex_int(1);
    }
    for (int k = 0; k < unknown.count && sign < 0; k++) {
        if (ex_is_kind(unknown.items[k], EX_ADD)) {
            unknown.items[k] = ex_sub(ex_int(0), unknown.items[k]);
            sign = 1;
        }
    }
    return ex_mul(ex_int(sign), ex_mul_list(unknown));
}

// Excludes −x, the magnitude of a negative x, because splitting it would return −x again.
static bool can_split(Expr magnitude) {
    Expr negated = ex_neg(magnitude);
    return magnitude->kind == EX_POW || (magnitude->kind == EX_MUL && negated->kind == EX_MUL);
}

Expr split_power_of_product(Expr base, Expr exponent, const Assumptions *assumptions) {
    if (ex_is_integer(exponent) || !(ex_is_kind(base, EX_MUL) || ex_is_kind(base, EX_POW)))
        return ex_pow(base, exponent);
    PowerList magnitudes = {0};
    Expr product = ex_pow(split_by_sign(base, false, assumptions, &magnitudes), exponent);
    for (int k = 0; k < magnitudes.bases.count; k++) {
        Expr magnitude = magnitudes.bases.items[k],
             power = ex_mul(magnitudes.exponents.items[k], exponent);
        product = ex_mul(product, can_split(magnitude)
                                      ? split_power_of_product(magnitude, power, assumptions)
                                      : ex_pow(magnitude, power));
    }
    return ex_is_valid(product) ? product : ex_pow(base, exponent);
}

Expr split_powers(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e) || !e->count)
        return e;
    e = map_with_assumptions(e, split_powers, assumptions);
    return e->kind == EX_POW ? split_power_of_product(e->args[0], e->args[1], assumptions) : e;
}

static bool is_power_of_sum(Expr e) {
    return e->kind == EX_POW && e->args[0]->kind == EX_ADD && ex_get_number_sign(e->args[1]) > 0;
}

// Factors a sum such as θ − θ², but not one such as 1 + (y − θ)², whose expansion loses precision.
static Expr factor_if_simple(Expr sum, const Assumptions *assumptions) {
    enum { MAX_FACTORED_SIZE = 40 };
    if (sum->size > MAX_FACTORED_SIZE || (sum->flags & (CONTAINS_REAL | CONTAINS_COLUMN)) ||
        ex_contains_node(sum, is_power_of_sum))
        return sum;
    Expr factored = ex_factor(sum, assumptions);
    bool only_rescaled =
        ex_is_kind(ex_strip_coefficient(factored), EX_ADD) &&
        (!ex_is_integer(ex_get_coefficient(factored)) || ex_has_minus_sign(factored));
    bool is_too_complex = 2 * compute_complexity(factored) > 3 * compute_complexity(sum);
    return only_rescaled || is_too_complex ? sum : factored;
}

Expr split_log_of_product(Expr e, bool positive, const Assumptions *assumptions) {
    if (e == ex_mul(ex_int(2), ex_pi()) && positive)
        return ex_log(e);
    PowerList magnitudes = {0};
    Expr total = ex_log(split_by_sign(e, positive, assumptions, &magnitudes));
    for (int k = 0; k < magnitudes.bases.count; k++) {
        Expr base = magnitudes.bases.items[k], log;
        if (can_split(base))
            log = split_log_of_product(base, positive, assumptions);
        else if (ex_is_call(base, FN_GAMMA) && (positive || is_positive(base, assumptions)))
            log = ex_call1(FN_LGAMMA, base->args[0]);
        else
            log = ex_log(base);
        total = ex_add(total, ex_mul(magnitudes.exponents.items[k], log));
    }
    return ex_is_valid(total) ? total : ex_log(e);
}

// Factors the simple sums in the product `e`, and rewrites beta and expit as quotients.
static Expr factor_log_argument(Expr e, const Assumptions *assumptions) {
    if (e->kind == EX_MUL)
        return map_with_assumptions(e, factor_log_argument, assumptions);
    if (e->kind == EX_POW)
        return ex_pow(factor_log_argument(e->args[0], assumptions),
                      expand_logs(e->args[1], assumptions));
    if (ex_is_call(e, FN_BETA) || ex_is_call(e, FN_EXPIT))
        return ex_expand_definition(e);
    return e->kind == EX_ADD ? factor_if_simple(e, assumptions) : e;
}

Expr expand_logs(Expr e, const Assumptions *assumptions) {
    if (!ex_contains_call(e, FN_LOG))
        return e;
    e = map_with_assumptions(e, expand_logs, assumptions);
    if (!ex_is_call(e, FN_LOG))
        return e;
    return split_log_of_product(factor_log_argument(e->args[0], assumptions), false, assumptions);
}

Expr build_expanded_log(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e))
        return ex_log(e);
    return split_log_of_product(factor_log_argument(e, assumptions), true, assumptions);
}

static bool is_log(Expr e) {
    return ex_is_call(e, FN_LOG) || ex_is_call(e, FN_LGAMMA);
}

// Adds to `logs` the logs of which `e` is a linear combination. Returns false if two are multiplied
// together.
static bool find_linear_logs(Expr e, ExprList *logs) {
    if (is_log(e))
        exprs_add_unique(logs, e);
    if (e->kind != EX_ADD && e->kind != EX_MUL)
        return true;
    int log_arg_count = 0;
    for (int k = 0; k < e->count; k++) {
        ExprList inner = {0};
        if (!find_linear_logs(e->args[k], &inner))
            return false;
        log_arg_count += inner.count > 0;
        exprs_add_missing(logs, inner);
    }
    return e->kind == EX_ADD || log_arg_count < 2;
}

// Returns whether `exponent` is long and has several sums over data. It is then only evaluated, and
// a common denominator would be slow to find and widen its interval bounds.
static bool is_numerical_exponent(Expr exponent) {
    enum { MAX_SIMPLIFIED_SIZE = 24 };
    return exponent->size > MAX_SIMPLIFIED_SIZE && exponent->flags & CONTAINS_COLUMN &&
           ex_find_reductions(exponent).count > 1;
}

Expr build_factored_exp(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e))
        return ex_exp(e);
    ExprList terms = ex_get_terms(ex_add(e, ex_int(0))), powers = {0}, rest = {0};
    for (int k = 0; k < terms.count; k++) {
        ExprList logs = {0};
        bool linear = find_linear_logs(terms.items[k], &logs) && logs.count;
        ExprList summands =
            ex_get_terms(linear ? distribute_in_symbols(terms.items[k], logs) : terms.items[k]);
        for (int j = 0; j < summands.count; j++) {
            Expr log, coefficient = ex_split_factors(summands.items[j], logs, &log);
            if (!linear || !is_log(log))
                exprs_add(&rest, summands.items[j]);
            else
                exprs_add(&powers,
                          ex_pow(log->function == FN_LOG ? log->args[0] : ex_gamma(log->args[0]),
                                 coefficient));
        }
    }
    exprs_add(&powers, ex_exp(ex_add_list(rest)));
    ExprList factors = ex_get_factors(ex_mul_list(powers));
    for (int k = 0; k < factors.count; k++) {
        Expr exponent = ex_get_exponent(factors.items[k]);
        if (!is_numerical_exponent(exponent))
            factors.items[k] =
                ex_pow(ex_get_base(factors.items[k]), ex_simplify(exponent, assumptions));
    }
    return ex_mul_list(factors);
}

Expr extract_kernel(Expr e, ExprList symbols, const Assumptions *assumptions) {
    if (!ex_is_valid(e) || ex_is_zero(e))
        return e;
    Expr varying, constant = ex_split_factors(e, symbols, &varying);
    // Drop the constant only if the remaining factor is known to be nonnegative.
    if (!is_nonnegative(constant, assumptions) && !is_nonnegative(varying, assumptions))
        varying = e;
    Expr log = distribute_in_symbols(build_expanded_log(varying, assumptions), symbols);
    Expr kernel = build_factored_exp(ex_select_terms(log, symbols), assumptions);
    return ex_is_valid(kernel) ? kernel : e;
}
