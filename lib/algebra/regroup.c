// Conversion of a normal form to conventional notation. Each regrouping is kept only if it reduces
// complexity.
#include "algebra/normal_form.h"

#include "algebra/collect.h"
#include "algebra/polynomial.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"

#include "expr/formula.h"
#include "expr/lists.h"
#include "runtime/budget.h"

enum { MAX_FACTORS = 12, MAX_REGROUPED_TERMS = 30, MAX_PIVOTS = 8, MAX_MERGED_NODES = 100 };
// The budget for trying pivots in one sum, and the complexity of a small multiple of a log.
enum { PIVOT_BUDGET = 20000, MAX_LOG_POWER_COST = 15 };

// Returns x if `factor` is an integer power of Γ(x) whose exponent has the sign `power`; else NULL.
static Expr match_gamma_factor(Expr factor, int power) {
    Expr base = ex_get_base(factor), exponent = ex_get_exponent(factor);
    bool has_power = ex_is_integer(exponent) && ex_get_number_sign(exponent) == power;
    return has_power && ex_is_call(base, FN_GAMMA) ? base->args[0] : NULL;
}

// Rewrites a ratio of Γ(a)Γ(b) and Γ(total) in `product` as a beta function or a binomial
// coefficient. `power` is the sign of the exponent of Γ(total).
static Expr rewrite_gamma_ratio(Expr product, Expr total, int power,
                                const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(product);
    for (int k = 0; k < factors.count; k++) {
        Expr a = match_gamma_factor(factors.items[k], -power);
        for (int j = k; a && j < factors.count; j++) {
            Expr b = match_gamma_factor(factors.items[j], -power);
            if (!b || (j == k && ex_get_exponent(factors.items[k]) == ex_int(-power)))
                continue;
            Expr excess = ex_expand(ex_sub(ex_add(a, b), total)), replacement = NULL;
            Expr ratio = ex_div(ex_mul(ex_gamma(a), ex_gamma(b)), ex_gamma(total));
            if (ex_is_zero(excess))
                replacement = ex_call2(FN_BETA, a, b);
            else if (ex_is_one(excess) && is_integer_valued(a, assumptions) &&
                     is_integer_valued(b, assumptions))
                replacement =
                    ex_formula("1/choose(x - 1, y - 1)", (Expr[]){total, choose_simpler(a, b)});
            if (replacement)
                return ex_mul(product, ex_powi(ex_div(ratio, replacement), power));
        }
    }
    return product;
}

static Expr rewrite_gamma_ratios(Expr product, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(product);
    for (int k = 0; k < factors.count && factors.count <= 2 * MAX_FACTORS; k++) {
        int power = ex_get_number_sign(ex_get_exponent(factors.items[k]));
        Expr total = match_gamma_factor(factors.items[k], power);
        if (total && ex_contains(product, factors.items[k]))
            product = rewrite_gamma_ratio(product, total, power, assumptions);
    }
    return product;
}

static Expr rewrite_as_factorial(Expr e, const Assumptions *assumptions) {
    if (ex_is_call(e, FN_GAMMA) && is_integer_valued(e->args[0], assumptions))
        return choose_simpler(e, ex_call1(FN_FACTORIAL, ex_add_int(e->args[0], -1)));
    return e;
}

// Applies `transform` to the operands of the sum, product or power `e`, and simplifies exponents
// and call arguments.
static Expr restore_operands(Expr e, Expr (*transform)(Expr, const Assumptions *),
                             const Assumptions *assumptions) {
    if (e->kind == EX_POW)
        return ex_pow(transform(e->args[0], assumptions), ex_simplify(e->args[1], assumptions));
    if (e->kind == EX_CALL)
        return rewrite_as_factorial(map_with_assumptions(e, ex_simplify, assumptions), assumptions);
    if (e->kind == EX_MUL)
        e = rewrite_gamma_ratios(e, assumptions);
    return e->kind == EX_MUL || e->kind == EX_ADD ? map_with_assumptions(e, transform, assumptions)
                                                  : transform(e, assumptions);
}

Expr restore_notation(Expr e, const Assumptions *assumptions) {
    return ex_is_valid(e) && e->count ? restore_operands(e, restore_notation, assumptions) : e;
}

// Rewrites −log(a/b) as log(b/a).
static Expr invert_negated_log(Expr term) {
    Expr log = ex_strip_coefficient(term), numerator, denominator;
    if (!ex_has_minus_sign(term) || !ex_is_call(log, FN_LOG))
        return term;
    split_fraction(log->args[0], &numerator, &denominator);
    if (ex_is_one(denominator))
        return term;
    return ex_mul(ex_neg(ex_get_coefficient(term)), ex_log(ex_div(denominator, numerator)));
}

static Expr multiply_terms(Expr sum, Expr multiplier, const Assumptions *assumptions) {
    ExprList terms = ex_get_terms(sum);
    for (int k = 0; k < terms.count; k++)
        terms.items[k] =
            invert_negated_log(restore_notation(ex_mul(terms.items[k], multiplier), assumptions));
    return ex_add_list(terms);
}

// Moves a number or an exponential of `product` into the sum in `factor`, as in −(a − b) or (e^θ −
// 1)/e^θ.
static Expr rescale_sum(Expr product, Expr factor, const Assumptions *assumptions) {
    Expr sum = ex_get_base(factor), exponent = ex_get_exponent(factor), best = product;
    ExprList multipliers = {0};
    if (ex_is_integer(exponent))
        exprs_add(&multipliers, ex_int(-1));
    // An integer factor stays outside, as in 2(1 − θ); a divisor may move inside, as in Σy + 1/2.
    Expr number = ex_pow(ex_get_coefficient(product), exponent);
    if ((ex_is_one(exponent) || ex_is_int(exponent, -1)) && !ex_is_integer(number))
        exprs_add_unique(&multipliers, number);
    for (int k = 0; k < sum->count && sum->count <= 3; k++) {
        ExprList parts = ex_get_factors(sum->args[k]);
        for (int j = 0; j < parts.count; j++)
            if (!ex_is_numeric(ex_get_exponent(parts.items[j])) &&
                is_positive(parts.items[j], assumptions))
                exprs_add_unique(&multipliers, ex_powi(parts.items[j], -1));
    }
    for (int k = 0; k < multipliers.count; k++) {
        Expr multiplier = multipliers.items[k];
        if (ex_is_one(multiplier) ||
            (ex_has_minus_sign(multiplier) && is_nonnegative(sum, assumptions)))
            continue;
        Expr outside = ex_div(ex_div(product, factor), ex_pow(multiplier, exponent));
        best = choose_simpler(
            best, ex_mul(restore_notation(outside, assumptions),
                         ex_pow(multiply_terms(sum, multiplier, assumptions), exponent)));
    }
    return best;
}

// Merges `a` and `b` into one factor, as for (1 − ρ)(1 + ρ), √2·√π, y^k/λ^k or sin/cos. Returns
// NULL if no rule applies.
static Expr merge_factors(Expr a, Expr b, const Assumptions *assumptions) {
    Expr x = ex_get_base(a), y = ex_get_base(b), exponent = ex_get_exponent(a);
    bool has_same_exponent = exponent == ex_get_exponent(b);
    if (!has_same_exponent && !ex_is_zero(ex_add(exponent, ex_get_exponent(b))))
        return NULL;
    if (!has_same_exponent && ex_is_call(x, FN_SIN) && y == ex_call1(FN_COS, x->args[0]))
        return ex_pow(ex_call1(FN_TAN, x->args[0]), exponent);
    bool is_binomial_product = has_same_exponent && x->kind == EX_ADD && y->kind == EX_ADD &&
                               x->count * y->count <= 6 && x->size + y->size <= MAX_MERGED_NODES &&
                               ex_expand(ex_mul(x, y))->count == 2;
    if (ex_is_integer(exponent))
        return is_binomial_product ? ex_pow(ex_expand(ex_mul(x, y)), exponent) : NULL;
    if (!is_nonnegative(x, assumptions) || !is_nonnegative(y, assumptions) || x == ex_e() ||
        y == ex_e())
        return NULL;
    Expr base = has_same_exponent ? ex_mul(x, y) : ex_div(x, y);
    if (!has_same_exponent && ex_has_minus_sign(exponent))
        return ex_pow(ex_powi(base, -1), ex_neg(exponent));
    return ex_pow(is_binomial_product ? choose_simpler(base, ex_expand(base)) : base, exponent);
}

// Rewrites √2/(2√π) as 1/√(2π).
static Expr move_surd_to_denominator(Expr product) {
    ExprList factors = ex_get_factors(product);
    Expr half = ex_fraction(1, 2), surd = NULL, root = NULL;
    for (int k = 0; k < factors.count; k++) {
        Expr factor = factors.items[k];
        if (ex_is_integer(ex_get_base(factor)) && ex_get_exponent(factor) == half)
            surd = factor;
        else if (ex_get_exponent(factor) == ex_neg(half))
            root = factor;
    }
    if (!surd || !root)
        return product;
    Expr rest = ex_mul(ex_div(product, root), surd);
    return choose_simpler(product,
                          ex_div(rest, ex_sqrt(ex_mul(ex_get_base(surd), ex_get_base(root)))));
}

static Expr merge_first_factor_pair(Expr product, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(product);
    for (int k = 0; k < factors.count; k++) {
        for (int j = 0; j < factors.count; j++) {
            Expr a = factors.items[k], b = factors.items[j];
            if (j == k || ex_is_numeric(a) || ex_is_numeric(b))
                continue;
            Expr pair = merge_factors(a, b, assumptions);
            Expr candidate = pair ? ex_mul(pair, ex_div(product, ex_mul(a, b))) : product;
            if (choose_simpler(product, candidate) != product)
                return candidate;
        }
    }
    return product;
}

static Expr regroup_product(Expr product, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(product);
    if (factors.count > MAX_FACTORS)
        return product;
    for (int k = 0; k < factors.count; k++) {
        Expr factor = factors.items[k];
        if (ex_get_base(factor)->kind == EX_ADD && exprs_has(ex_get_factors(product), factor))
            product = rescale_sum(product, factor, assumptions);
    }
    product = move_surd_to_denominator(product);
    for (Expr previous = NULL; previous != product && product->kind == EX_MUL;) {
        previous = product;
        product = merge_first_factor_pair(product, assumptions);
    }
    return product;
}

// Groups the terms of `sum` by their power of `pivot` and factors each group, as in π² + 6(1 − γ)².
static Expr group_by_pivot(Expr sum, Expr pivot, const Assumptions *assumptions) {
    ExprList powers = {0}, groups = {0};
    for (int k = 0; k < sum->count; k++) {
        Expr power, rest = ex_split_factors(sum->args[k], exprs_create_single(pivot), &power);
        exprs_add_to_group(&powers, &groups, power, rest);
    }
    if (groups.count == 1 || groups.count == sum->count)
        return sum;
    for (int k = 0; k < groups.count; k++) {
        Expr group = groups.items[k];
        if (group->kind == EX_ADD)
            group = choose_simpler(
                group, regroup_expr(compute_normal_form(group, assumptions), assumptions));
        groups.items[k] = ex_mul(group, powers.items[k]);
    }
    return ex_add_list(groups);
}

// Combines logs, as in log(1 + θ) − log(1 − θ), into one if that reduces complexity.
static Expr combine_logs(Expr sum, const Assumptions *assumptions) {
    for (int k = 0; k < sum->count; k++) {
        Expr first = ex_strip_coefficient(sum->args[k]),
             multiple = ex_get_coefficient(sum->args[k]);
        if (!ex_is_call(first, FN_LOG) || ex_has_minus_sign(multiple))
            continue;
        Expr argument = ex_int(1), rest = ex_int(0);
        for (int j = 0; j < sum->count; j++) {
            Expr log = ex_strip_coefficient(sum->args[j]);
            Expr power = ex_div(ex_get_coefficient(sum->args[j]), multiple);
            bool small = ex_is_one(power) || ex_is_int(power, -1) ||
                         (ex_is_closed(log) && ex_is_integer(power) &&
                          compute_complexity(power) < MAX_LOG_POWER_COST);
            if (ex_is_call(log, FN_LOG) && small)
                argument = ex_mul(argument, ex_pow(log->args[0], power));
            else
                rest = ex_add(rest, sum->args[j]);
        }
        return choose_simpler(
            sum, ex_add(rest, ex_mul(multiple, ex_log(regroup_product(argument, assumptions)))));
    }
    return sum;
}

static Expr regroup_sum(Expr sum, const Assumptions *assumptions) {
    if (sum->count > MAX_REGROUPED_TERMS)
        return sum;
    Expr best = combine_logs(sum, assumptions);
    ExprList pivots = sum->count > 2 ? find_atoms(sum) : (ExprList){0};
    long budget_limit = budget_get_consumed() + PIVOT_BUDGET;
    for (int k = 0; k < pivots.count && k < MAX_PIVOTS && budget_get_consumed() < budget_limit; k++)
        best = choose_simpler(best, group_by_pivot(sum, pivots.items[k], assumptions));
    return best;
}

static Expr regroup_compound(Expr e, const Assumptions *assumptions) {
    e = restore_operands(e, regroup_expr, assumptions);
    if (e->kind == EX_ADD)
        return regroup_sum(e, assumptions);
    return e->kind == EX_MUL ? regroup_product(e, assumptions) : e;
}

Expr regroup_expr(Expr e, const Assumptions *assumptions) {
    static const char operation;
    return e && e->count ? apply_cached(&operation, regroup_compound, e, assumptions) : e;
}
