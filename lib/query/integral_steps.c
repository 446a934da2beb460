#include "query/integral_steps.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/recognition.h"
#include "expr/evaluate.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include "algebra/sign.h"
#include "algebra/test_points.h"
#include "calculus/integrate.h"
#include "runtime/string_buffer.h"

#include <math.h>

// Longer sums are abbreviated with an ellipsis; longer constants are shown as decimals.
enum { MAX_SHOWN_TERMS = 8, MAX_OPERAND_SIZE = 14 };

// Two exact constants whose ratio is this close to 1 are taken to be one constant.
static const double CONSTANT_TOLERANCE = 1e-12;

void add_value_step(Derivation *steps, const char *text, Expr previous, Expr value,
                    const Assumptions *assumptions) {

    Step *step =
        step_write(steps, "value", text, value->flags & CONTAINS_REAL ? "$≈ %m$" : "$= %m$", value);
    step_claim_equal(step, previous, value, assumptions);
}

const Message *format_relation(Expr shown) {
    return format_message(shown->flags & CONTAINS_REAL ? "$≈$" : "$=$");
}

static Expr shorten_constant(Expr e) {
    if (ex_contains_call(e, FN_HOLD))
        return e;
    bool is_long = ex_is_closed(e) && e->size > MAX_OPERAND_SIZE && !(e->flags & CONTAINS_INTEGRAL);
    return is_long ? ex_real(ex_evaluate(e)) : round_for_display(e);
}

const Message *format_operand(Expr e) {
    e = shorten_constant(e);
    return format_message(e->kind == EX_ADD || ex_has_minus_sign(e) ? "$(%m)$" : "$%m$", e);
}

const Message *format_prefix(Expr e) {
    Expr numerator, denominator;
    split_fraction(e, &numerator, &denominator);
    if (ex_is_one(e))
        return NULL;
    bool is_ambiguous =
        (!ex_is_one(denominator) && !ex_is_exp(e)) || ex_contains_trait(e, TRAIT_PREFIX_NOTATION);
    return is_ambiguous ? format_message("$(%m) $", shorten_constant(e))
                        : format_message("$%p $", format_operand(e));
}

static const Message *format_ratio_side(Expr e) {
    bool is_atom = e->kind == EX_SYMBOL || e->kind == EX_REAL || ex_is_integer(e);
    return format_message(is_atom ? "$%m$" : "$(%m)$", e);
}

const Message *format_ratio(Expr numerator, Expr denominator) {
    return format_message("$%p/%p$", format_ratio_side(numerator), format_ratio_side(denominator));
}

// Returns `integrand` with the terms of its exponential collected in `x`, if that shortens it.
static Expr collect_exponent(Expr integrand, Expr x, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(integrand);
    for (int k = 0; k < factors.count; k++) {
        if (!ex_is_exp(factors.items[k]))
            continue;
        Expr exponent = ex_get_exponent(factors.items[k]);
        Expr collected = combination_to_expr(
            collect_coefficients(exponent, exprs_create_single(x), assumptions));
        if (ex_is_valid(collected) && collected->size <= exponent->size)
            factors.items[k] = ex_exp(collected);
    }
    return ex_mul_list(factors);
}

// Returns `e` in the form of the family's formula, such as 4¹⁰/Γ(10), if it is the `power` of the
// normalising constant of the family of `dist`. Otherwise returns `e`.
static Expr hold_family_constant(const Distribution *dist, long power, Expr e) {
    const Family *family = dist_get_family(dist);
    if (!family || !family->density || ex_is_one(e))
        return e;
    Expr constant =
        ex_split_factors(family->density, exprs_create_single(family->variable.symbol), NULL);
    if (!ex_is_closed(e)) {
        Expr formula = family_instantiate(dist, ex_powi(constant, power));
        return power < 0 && check_equal_at_points(formula, e, dist->assumptions) == YES ? formula
                                                                                        : e;
    }
    Expr *held = NEW_ARRAY(Expr, family->parameter_count);
    for (int k = 0; k < family->parameter_count; k++)
        held[k] = ex_is_one(dist->arguments[k]) ? dist->arguments[k] : ex_hold(dist->arguments[k]);
    Expr formula = family_substitute(family, held, ex_powi(constant, power));
    return fabs(ex_evaluate(ex_div(ex_remove_holds(formula), e)) - 1) < CONSTANT_TOLERANCE ? formula
                                                                                           : e;
}

// Returns the relation between the product of `a` and `b` and the form that format_operand shows.
static const Message *format_product_relation(Expr a, Expr b) {
    bool is_rounded = (shorten_constant(a)->flags | shorten_constant(b)->flags) & CONTAINS_REAL;
    return format_message(is_rounded ? "$≈$" : "$=$");
}

// Adds the steps for `constant`·∫ `kernel` dx. Returns false unless `kernel` is that of a family.
static bool show_kernel_integral(Expr constant, Expr kernel, Variable x, Expr value,
                                 const Assumptions *assumptions, Derivation *steps) {
    KernelRecognition recognition =
        recognize_kernel(build_expanded_log(kernel, assumptions), x, assumptions);
    if (!error_recover_from(ERRORS_REJECTED) || !recognition.dist ||
        recognition.dist->propriety.finite == NO || !ex_is_valid(recognition.log_integral))
        return false;
    Expr condition = recognition.dist->propriety.condition;
    if (condition)
        assumptions = assumptions_add(assumptions, condition);
    Expr total = build_factored_exp(recognition.log_integral, assumptions);
    const Distribution *named = dist_unwrap(recognition.dist);
    total = hold_family_constant(recognition.dist, -1, total);
    const Message *variable =
        named == recognition.dist ? NULL : format_message(" in $%m$", named->variables[0].symbol);
    const Message *math =
        ex_is_one(constant)
            ? format_message("$= %m$", total)
            : format_message("$%p %p · %p$", format_product_relation(constant, total),
                             format_operand(constant), format_operand(total));
    Step *step =
        step_add(steps, "kernel-integral",
                 format_message("Recognise the kernel%p of %p%p", variable, dist_format(named),
                                condition ? format_message(", if $%m$", condition) : NULL),
                 math);
    step_explain(step, "A density integrates to 1, so its kernel integrates to the reciprocal of "
                       "its normalising constant.");
    step_claim_equal(step, ex_mul(constant, total), value, assumptions);

    add_value_step(steps, "Simplify", ex_mul(constant, total), value, assumptions);
    return true;
}

// Adds the steps for `constant`·∫ `kernel` dx by its antiderivative. Returns false unless `kernel`
// is a power or a short polynomial, and `x` is continuous and bounded.
static bool show_polynomial_integral(Expr constant, Expr kernel, Variable x, Expr value,
                                     const Assumptions *assumptions, Derivation *steps) {
    ExprList coefficients = {0}, terms = {0};
    int degree = bound_degree(kernel, x.symbol);
    Expr power = ex_add_int(ex_get_exponent(kernel), 1);
    bool is_power = ex_get_base(kernel) == x.symbol && !ex_contains(power, x.symbol) &&
                    is_positive(power, assumptions);
    if (x.range.is_integer || !range_is_bounded(x.range) ||
        (!is_power && (degree == NOT_POLYNOMIAL || degree >= MAX_SHOWN_TERMS ||
                       !match_polynomial(kernel, x.symbol, assumptions, &coefficients))))
        return false;
    for (int k = 0; k < coefficients.count; k++)
        exprs_add(&terms,
                  ex_div(ex_mul(coefficients.items[k], ex_powi(x.symbol, k + 1)), ex_int(k + 1)));
    Expr primitive = is_power ? ex_div(ex_pow(x.symbol, power), power) : ex_add_list(terms);
    Expr total = ex_mul(constant, ex_sub(ex_substitute(primitive, x.symbol, x.range.hi),
                                         ex_substitute(primitive, x.symbol, x.range.lo)));
    const Message *factor =
        ex_is_one(constant) ? NULL : format_message("$%p · $", format_operand(constant));
    Step *step = step_write(
        steps, "antiderivative", "Integrate each power", "$%p %p[%m]$ from $%m$ to $%m$",
        format_product_relation(constant, ex_int(1)), factor, primitive, x.range.lo, x.range.hi);
    step_explain(step,
                 "Subtract the antiderivative at the lower limit from that at the upper limit.");
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, primitive, x.symbol), kernel, assumptions);
    add_value_step(steps, "Evaluate", total, value, assumptions);
    return true;
}

// Adds a step for each standard formula or substitution that integrates `kernel` over `x`.
static void show_integration_methods(Expr kernel, Variable x, const Assumptions *assumptions,
                                     Derivation *steps) {
    Derivation methods = {0};
    Expr condition;
    integrate_symbolically(kernel, x, assumptions, &condition, &methods);
    bool is_split = false;
    // A cited formula is for the whole range, and not for the pieces of a split one.
    for (int k = 0; error_recover_from(ERRORS_REJECTED) && k < methods.count; k++) {
        is_split |= string_equals(methods.steps[k]->rule, "split");
        if (!is_split || methods.steps[k]->kind != STEP_CITATION)
            APPEND(steps->steps, steps->count, methods.steps[k]);
    }
}

void show_integral_steps(const Distribution *source, Expr integrand, Variable x, Expr value,
                         const Assumptions *assumptions, Derivation *steps) {
    assumptions = assume_variable_ranges(assumptions, 1, &x);
    ExprList factors = ex_get_split_factors(collect_exponent(integrand, x.symbol, assumptions));
    Expr kernel = ex_int(1), constant = ex_int(1);
    for (int k = 0; k < factors.count; k++) {
        Expr *side = ex_contains(factors.items[k], x.symbol) ? &kernel : &constant;
        *side = ex_mul(*side, factors.items[k]);
    }
    Expr integral = build_integral(kernel, 1, &x), product = ex_mul(constant, integral);
    constant = hold_family_constant(source, 1, constant);
    bool is_shown = !is_undisplayable(kernel) && !(integrand->flags & CONTAINS_INTEGRAL);
    if (is_shown) {
        Step *step = ex_is_one(constant)
                         ? step_write(steps, "integrand", "Substitute", "$= %m$", integral)
                         : step_write(steps, "integrand", "Substitute, and take out the constant",
                                      "$%p %p · %m$", format_product_relation(constant, ex_int(1)),
                                      format_operand(constant), integral);
        step_explain(step,
                     "A factor without $%m$ goes outside, and powers of one base are collected.",
                     x.symbol);
        step_claim_equal(step, ex_mul(constant, integral), value, assumptions);
        bool is_power = ex_get_base(kernel) == x.symbol;
        if (!ex_is_infinite(value) &&
            ((is_power &&
              show_polynomial_integral(constant, kernel, x, value, assumptions, steps)) ||
             show_kernel_integral(constant, kernel, x, value, assumptions, steps) ||
             show_polynomial_integral(constant, kernel, x, value, assumptions, steps)))
            return;
    }
    int count = steps->count;
    if (is_shown && !ex_is_infinite(value) && !(value->flags & CONTAINS_REAL))
        show_integration_methods(kernel, x, assumptions, steps);
    if (steps->count > count) {
        if (!ex_is_one(constant))
            step_claim_equal(step_write(steps, "multiply", "Multiply by the constant", "$%m = %m$",
                                        ex_mul(ex_hold(constant), integral), value),
                             product, value, assumptions);
        return;
    }
    const char *text = ex_is_infinite(value)          ? "This diverges"
                       : value->flags & CONTAINS_REAL ? "Evaluate numerically"
                       : x.range.is_integer           ? "Sum"
                                                      : "Integrate";
    add_value_step(steps, text, product, value, assumptions);
}

void show_weighted_sum_steps(const char *text, ExprList weights, ExprList terms, Expr value,
                             const Assumptions *assumptions, Derivation *steps) {
    const Message *sum = NULL;
    ExprList products = {0};
    bool is_rounded = false;
    for (int k = 0; k < terms.count; k++) {
        exprs_add(&products, ex_mul(weights.items[k], terms.items[k]));
        is_rounded |=
            (shorten_constant(weights.items[k])->flags | shorten_constant(terms.items[k])->flags) &
            CONTAINS_REAL;
        const Message *term = format_operand(weights.items[k]);
        if (!ex_is_one(terms.items[k]))
            term = format_message("$%p · %p$", term, format_operand(terms.items[k]));
        if (k < MAX_SHOWN_TERMS - 1 || k == terms.count - 1)
            sum = message_join(sum, k >= MAX_SHOWN_TERMS ? "$ + … + $" : "$ + $", term);
    }
    if (terms.count > 1 || (terms.count == 1 && !ex_is_one(terms.items[0])))
        step_claim_equal(
            step_write(steps, "weighted-sum", text, is_rounded ? "$≈ %p$" : "$= %p$", sum),
            ex_add_list(products), value, assumptions);
    add_value_step(steps, terms.count > 1 ? "Add" : "Evaluate", ex_add_list(products), value,
                   assumptions);
}
