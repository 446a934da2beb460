#include "calculus/integral.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/traversal.h"

enum { MAX_MULTIPLIED_POWER = 8, MAX_LOG_POWER = 6 };

bool is_natural_up_to(Expr e, long max) {
    long value;
    return ex_to_long(e, &value) && value >= 0 && value <= max;
}

bool has_degree_up_to(Expr e, Expr x, int max) {
    int degree = bound_degree(e, x);
    return degree != NOT_POLYNOMIAL && degree <= max;
}

Expr negate_terms(Expr e) {
    ExprList terms = ex_get_terms(e), opposite = {0};
    for (int k = 0; k < terms.count; k++)
        exprs_add(&opposite, ex_neg(terms.items[k]));
    return ex_add_list(opposite);
}

Expr subtract_terms(Expr a, Expr b) {
    return ex_add(a, negate_terms(b));
}

Expr simplify_in(const Integral *integral, Expr e) {
    return e->size <= 3 ? e : ex_simplify(e, integral->assumptions);
}

Expr get_bound(const Integral *integral, int end) {
    return end ? integral->range.hi : integral->range.lo;
}

Expr get_dependent_factor(Expr e, Expr x, Expr *constant) {
    Expr dependent, rest = ex_split_factors(e, exprs_create_single(x), &dependent);
    if (constant)
        *constant = rest;
    return dependent;
}

static int get_definite_sign(unsigned signs) {
    if (!(signs & MAY_BE_NEGATIVE))
        return 1;
    return signs & MAY_BE_POSITIVE ? 0 : -1;
}

// Returns the sign of `line` on the range from its values at the bounds, where its extrema are.
static int find_linear_sign(const Integral *integral, Expr line) {
    Expr slope, intercept, bounds[] = {integral->range.lo, integral->range.hi};
    if (!match_linear(line, integral->x, integral->assumptions, &slope, &intercept))
        return 0;
    unsigned signs = 0;
    for (int k = 0; k < 2; k++) {
        Expr value = ex_is_infinite(bounds[k]) ? ex_mul(ex_int(2 * k - 1), slope)
                                               : ex_add(ex_mul(slope, bounds[k]), intercept);
        signs |= infer_signs(simplify_in(integral, value), integral->assumptions);
    }
    return get_definite_sign(signs);
}

int find_sign_on_range(const Integral *integral, Expr e) {
    int sign = bound_degree(e, integral->x) == 1 ? find_linear_sign(integral, e) : 0;
    return sign ? sign : get_definite_sign(infer_signs(e, integral->assumptions));
}

// Normal form.

static bool is_multiplier(Expr base, Expr power, Expr x) {
    return base->kind == EX_ADD && is_natural_up_to(power, MAX_MULTIPLIED_POWER) &&
           bound_degree(base, x) != 1;
}

static bool divides_by_sum(Expr term, Expr x) {
    ExprList factors = ex_get_factors(term);
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]), power = ex_get_exponent(factors.items[k]);
        if (base->kind == EX_ADD && ex_is_integer(power) && ex_has_minus_sign(power) &&
            ex_contains(base, x))
            return true;
    }
    return false;
}

// Factors `sum` if its terms share a power of x or one of them divides by a sum.
static Expr factor_sum(const Integral *integral, Expr sum) {
    Expr x = integral->x, min_power = NULL;
    for (int k = 0; k < sum->count; k++) {
        if (divides_by_sum(sum->args[k], x))
            return ex_factor(sum, integral->assumptions);
        Expr part = get_dependent_factor(sum->args[k], x, NULL);
        Expr power = ex_get_base(part) == x ? ex_get_exponent(part) : ex_int(0);
        if (!ex_is_kind(power, EX_NUMBER))
            power = ex_int(0);
        if (!min_power || ex_has_minus_sign(ex_sub(power, min_power)))
            min_power = power;
    }
    if (!min_power || ex_is_zero(min_power))
        return sum;
    ExprList terms = {0};
    for (int k = 0; k < sum->count; k++)
        exprs_add(&terms, ex_div(sum->args[k], ex_pow(x, min_power)));
    return ex_mul(ex_pow(x, min_power), ex_add_list(terms));
}

// Returns `base`^`power`, with `power` distributed over the factors of known sign.
static Expr distribute_power(const Integral *integral, Expr base, Expr power) {
    if (base->kind == EX_ADD && !is_multiplier(base, power, integral->x))
        base = factor_sum(integral, base);
    if (ex_is_integer(power) || (base->kind != EX_MUL && base->kind != EX_POW))
        return ex_pow(base, power);
    ExprList factors = ex_get_factors(base);
    Expr outside = ex_int(1), inside = ex_int(1);
    for (int k = 0; k < factors.count; k++) {
        Expr root = ex_get_base(factors.items[k]), exponent = ex_get_exponent(factors.items[k]);
        int sign =
            ex_contains(factors.items[k], integral->x) ? find_sign_on_range(integral, root) : 0;
        if (sign < 0 && ex_is_integer(exponent)) {
            inside = ex_mul(inside, ex_pow(ex_int(-1), exponent));
            outside = ex_mul(outside, ex_pow(negate_terms(root), ex_mul(exponent, power)));
        } else if (sign > 0) {
            outside = ex_mul(outside, ex_pow(root, ex_mul(exponent, power)));
        } else {
            inside = ex_mul(inside, factors.items[k]);
        }
    }
    return ex_mul(outside, ex_pow(inside, power));
}

// Returns e^`exponent`, with each term c·log g converted to the factor g^c.
static Expr normalize_exponential(const Integral *integral, Expr exponent) {
    Expr x = integral->x, product = ex_int(1);
    Expr scale, sum = get_dependent_factor(exponent, x, &scale);
    ExprList terms = ex_get_terms(sum);
    bool has_log = false;
    for (int k = 0; k < terms.count; k++) {
        Expr term = ex_mul(scale, terms.items[k]);
        Expr constant, part = get_dependent_factor(term, x, &constant);
        bool is_log = ex_is_call(part, FN_LOG);
        product = ex_mul(product, is_log ? distribute_power(integral, part->args[0], constant)
                                         : ex_exp(term));
        has_log = has_log || is_log;
    }
    return has_log ? product : ex_exp(exponent);
}

static Expr simplify_product(const Integral *integral, Expr product) {
    Expr constant, dependent = get_dependent_factor(product, integral->x, &constant);
    ExprList factors = ex_get_factors(dependent), simplified = {0};
    exprs_add(&simplified, simplify_in(integral, constant));
    for (int k = 0; k < factors.count; k++) {
        Expr power = ex_get_exponent(factors.items[k]);
        if (!ex_contains(power, integral->x))
            power = simplify_in(integral, power);
        exprs_add(&simplified, ex_pow(ex_get_base(factors.items[k]), power));
    }
    return ex_mul_list(simplified);
}

static bool contains_nested_sum(Expr sum, Expr x) {
    int dependent = 0;
    for (int k = 0; k < sum->count; k++) {
        Expr part = get_dependent_factor(sum->args[k], x, NULL);
        dependent += part == x ? 1 : 2 * !ex_is_one(part);
    }
    return dependent > 1;
}

static Expr normalize_argument(Expr e, void *integral) {
    return normalize_integrand(integral, e);
}

Expr normalize_integrand(const Integral *integral, Expr e) {
    Expr x = integral->x, slope, intercept;
    if (e == x || !ex_contains(e, x))
        return e;
    e = ex_map_args(e, normalize_argument, (void *)integral);
    if (ex_is_call(e, FN_LOG))
        return expand_logs(e, integral->assumptions);
    if (e->kind == EX_ADD && bound_degree(e, x) == 1 && contains_nested_sum(e, x) &&
        match_linear(e, x, integral->assumptions, &slope, &intercept))
        return ex_add(ex_mul(slope, x), intercept);
    if (e->kind == EX_POW && !ex_contains(e->args[1], x))
        return simplify_product(integral, distribute_power(integral, e->args[0], e->args[1]));
    if (e->kind == EX_POW && e->args[0] == ex_e())
        return simplify_product(integral, normalize_exponential(integral, e->args[1]));
    return e->kind == EX_MUL ? simplify_product(integral, e) : e;
}

// Decomposition into IntegrandFactors.

static void add_integrand_factor(IntegrandFactors *form, Expr item, Expr x) {
    Expr base = ex_get_base(item), power = ex_get_exponent(item);
    if (!ex_contains(item, x)) {
        form->coefficient = ex_mul(form->coefficient, item);
    } else if (ex_contains(power, x) && ex_contains(base, x)) {
        // A factor such as x^x fits no field, so store it as a base that no method matches.
        exprs_add(&form->bases, item);
        exprs_add(&form->powers, ex_int(1));
    } else if (ex_contains(power, x)) {
        Expr dependent, constant = ex_split_terms(power, exprs_create_single(x), &dependent);
        form->coefficient = ex_mul(form->coefficient, ex_pow(base, constant));
        form->exponent = ex_add(form->exponent, ex_mul(dependent, ex_log(base)));
    } else if (is_multiplier(base, power, x)) {
        form->multiplier = ex_mul(form->multiplier, item);
    } else {
        exprs_add(&form->bases, base);
        exprs_add(&form->powers, power);
    }
}

IntegrandFactors factor_integrand(Expr f, Expr x) {
    IntegrandFactors form = {
        .coefficient = ex_int(1), .multiplier = ex_int(1), .exponent = ex_int(0)};
    ExprList factors = ex_get_factors(f);
    for (int k = 0; k < factors.count; k++)
        add_integrand_factor(&form, factors.items[k], x);
    return form;
}

IntegrandFactors factor_without_logs(const Integral *integral) {
    ExprList factors = ex_get_factors(integral->f), epsilons = {0}, arguments = {0}, orders = {0};
    Expr product = ex_int(1);
    for (int k = 0; k < factors.count; k++) {
        Expr item = factors.items[k], base = ex_get_base(item);
        if (ex_is_call(base, FN_LOG) && ex_contains(base, integral->x) &&
            is_natural_up_to(ex_get_exponent(item), MAX_LOG_POWER)) {
            Expr epsilon = ex_dummy_symbol("epsilon");
            exprs_add(&epsilons, epsilon);
            exprs_add(&arguments, base->args[0]);
            exprs_add(&orders, ex_get_exponent(item));
            item = distribute_power(integral, base->args[0], epsilon);
        }
        product = ex_mul(product, item);
    }
    IntegrandFactors form = factor_integrand(product, integral->x);
    form.epsilons = epsilons;
    form.log_arguments = arguments;
    form.log_orders = orders;
    return form;
}

Expr drop_epsilons(const IntegrandFactors *form, Expr e) {
    for (int k = 0; k < form->epsilons.count; k++)
        e = ex_substitute(e, form->epsilons.items[k], ex_int(0));
    return e;
}

// Applies (∂/∂ε + shifts[k]) to `value` once for each power of log factor k, then sets each ε to 0.
// An empty `shifts` means 0.
static Expr differentiate_logs(const IntegrandFactors *form, Expr value, ExprList shifts) {
    for (int k = 0; k < form->epsilons.count; k++)
        for (long order = 0; !ex_is_int(form->log_orders.items[k], order) && ex_is_valid(value);
             order++)
            value = ex_add(ex_differentiate(value, form->epsilons.items[k]),
                           shifts.count ? ex_mul(value, shifts.items[k]) : ex_int(0));
    return drop_epsilons(form, value);
}

// The derivatives of a product F are F times polynomials in the derivatives of log F. This form
// keeps a result such as (ψ(a) − ψ(a + b))² factored.
Expr restore_log_factors(const IntegrandFactors *form, Expr value) {
    Expr inner, total = ex_int(0), constant = ex_split_factors(value, form->epsilons, &inner);
    if (!form->epsilons.count)
        return value;
    ExprList factors = ex_get_factors(inner), slopes = {0};
    for (int k = 0; k < factors.count; k++) {
        Expr sum = factors.items[k];
        if (sum->kind != EX_ADD)
            continue;
        for (int j = 0; j < sum->count; j++)
            total =
                ex_add(total, restore_log_factors(form, ex_mul(ex_div(inner, sum), sum->args[j])));
        return ex_mul(constant, total);
    }
    for (int k = 0; k < form->epsilons.count; k++) {
        Expr slope = ex_int(0), epsilon = form->epsilons.items[k];
        for (int j = 0; j < factors.count; j++)
            slope = ex_add(slope,
                           ex_div(ex_differentiate(factors.items[j], epsilon), factors.items[j]));
        exprs_add(&slopes, slope);
    }
    total = ex_mul(drop_epsilons(form, inner), differentiate_logs(form, ex_int(1), slopes));
    if (!ex_is_valid(total))
        total = differentiate_logs(form, inner, (ExprList){0});
    return ex_mul(constant, total);
}
