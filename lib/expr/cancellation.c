// The values that no precision within the budget determines: exact zeros, and differences such as
// 1 − Φ(1000), which is about 10^−217150.
#include "expr/ball.h"

#include "expr/evaluate.h"
#include "expr/formula.h"
#include "expr/lists.h"
#include "runtime/budget.h"

#include <math.h>

// The formula of 1 − f, for the functions that approach 1 exponentially.
static const char *const complements[FUNCTION_COUNT] = {
    [FN_TANH] = "2*expit(-2*x)",        [FN_EXPIT] = "expit(-x)",
    [FN_ERF] = "2*pnorm(-x*sqrt(2))",   [FN_PBETA] = "pbeta(1 - x, z, y)",
    [FN_PGAMMA] = "pgamma_upper(x, y)", [FN_PGAMMA_UPPER] = "pgamma(x, y)",
    [FN_PNORM] = "pnorm(-x)",           [FN_PT] = "pt(-x, y)"};

// Stores an enclosure of `e` in `value`. Returns true if it is accurate, and too small to be added
// to a number of order 1 without losing half of the precision.
static bool enclose_if_negligible(arb_t value, Expr e, BallContext *context) {
    ball_enclose_expr(value, e, context);
    return ball_is_below(value, -context->precision / 2) &&
           arb_rel_accuracy_bits(value) >= TARGET_BITS;
}

// Returns the formula of the derivative of `e` in its argument `index`, or NULL if the mean value
// theorem may not apply to it.
static const char *get_partial_derivative(Expr e, int index) {
    if (e->kind != EX_CALL)
        return index ? "x^y*log(x)" : "y*x^(y - 1)";
    // The formula for a beta or gamma tail area is wrong outside the support.
    if (index > 1 || ex_is_nonsmooth(e) ||
        (ex_is_tail_area(e) && !ex_has_trait(e, TRAIT_SYMMETRIC_CDF)))
        return NULL;
    return get_function_info(e->function)->derivatives[index];
}

// Multiplies `change` by a bound on the derivative of `e`, whose arguments are `args`, while
// args[index] varies by `change`.
static void multiply_by_derivative(arb_t change, Expr e, ExprList args, int index,
                                   const BallContext *context) {
    BallContext inner = *context;
    arb_t range, slope;
    arb_init(range), arb_init(slope);
    ball_enclose_expr(range, args.items[index], &inner);
    arb_add_error(range, change);
    Expr argument = args.items[index];
    args.items[index] = inner.ball_symbol = ex_dummy_symbol("t");
    inner.ball_value = range;
    if (e->kind == EX_MUL) {
        args.items[index] = ex_int(1);
        ball_enclose_expr(slope, ex_mul_list(args), &inner);
    } else {
        ball_enclose_expr(slope, ex_formula(get_partial_derivative(e, index), args.items), &inner);
    }
    args.items[index] = argument;
    arb_mul(change, change, slope, context->precision);
    arb_clear(range), arb_clear(slope);
}

// Returns `e` without its negligible subexpressions, and stores e − result in `remainder`.
static Expr split_remainder(Expr e, arb_t remainder, BallContext *context) {
    if (enclose_if_negligible(remainder, e, context))
        return ex_int(0);
    const char *complement = e->kind == EX_CALL ? complements[e->function] : NULL;
    if (complement && enclose_if_negligible(remainder, ex_formula(complement, e->args), context)) {
        arb_neg(remainder, remainder);
        return ex_int(1);
    }
    arb_zero(remainder);
    ExprList args = {0};
    for (int k = 0; k < e->count; k++)
        exprs_add(&args, e->args[k]);
    arb_t change;
    arb_init(change);
    for (int k = 0; k < e->count && budget_consume(1); k++) {
        if (e->kind == EX_CALL && !get_partial_derivative(e, k))
            continue;
        args.items[k] = split_remainder(e->args[k], change, context);
        if (e->kind != EX_ADD && !arb_is_zero(change))
            multiply_by_derivative(change, e, args, k, context);
        if (arb_is_finite(change))
            arb_add(remainder, remainder, change, context->precision);
        else
            args.items[k] = e->args[k];
    }
    arb_clear(change);
    return ex_rebuild(e, args.items);
}

// An algebraic number as a quotient of algebraic integers, with log₂ of bounds on their conjugates.
typedef struct {
    double numerator, denominator;
} AlgebraicHeight;

// Returns the height of `e`, or NaNs if it is not built from rationals, radicals, and sines and
// cosines of rational multiples of π. Multiplies `degree` by that of each extension not in `seen`.
static AlgebraicHeight bound_height(Expr e, ExprList *seen, double *degree) {
    if (e->kind == EX_NUMBER) {
        mpq_srcptr value = EX_GET_RATIONAL(e);
        return (AlgebraicHeight){(double)mpz_sizeinbase(mpq_numref(value), 2),
                                 (double)mpz_sizeinbase(mpq_denref(value), 2)};
    }
    if (e->kind == EX_ADD || e->kind == EX_MUL) {
        AlgebraicHeight a = bound_height(e->args[0], seen, degree);
        for (int k = 1; k < e->count && !isnan(a.denominator); k++) {
            AlgebraicHeight b = bound_height(e->args[k], seen, degree);
            a.numerator = e->kind == EX_MUL
                              ? a.numerator + b.numerator
                              : 1 + fmax(a.numerator + b.denominator, b.numerator + a.denominator);
            a.denominator += b.denominator;
        }
        return a;
    }
    bool is_sinusoid = ex_has_trait(e, TRAIT_SINUSOID);
    Expr fraction = is_sinusoid ? ex_div(e->args[0], ex_pi()) : ex_get_exponent(e);
    if ((!is_sinusoid && e->kind != EX_POW) || fraction->kind != EX_NUMBER)
        return (AlgebraicHeight){NAN, NAN};
    double root = ex_to_double(ex_get_denominator(fraction));
    if (!exprs_has(*seen, e))
        *degree *= is_sinusoid ? 2 * root : root;
    exprs_add_unique(seen, e);
    if (is_sinusoid)
        return (AlgebraicHeight){1, 1};
    AlgebraicHeight base = bound_height(e->args[0], seen, degree);
    double power = ex_to_double(ex_get_numerator(fraction));
    double numerator = fabs(power) * (base.numerator + (root - 1) * base.denominator) / root;
    return power > 0 ? (AlgebraicHeight){numerator, power * base.denominator}
                     : (AlgebraicHeight){-power * base.denominator, numerator};
}

// A nonzero algebraic number is at least 1/(denominator·numerator^(degree − 1)) in magnitude: the
// separation bound of Burnikel, Funke, Mehlhorn, Schirra and Schmitt.
static bool is_below_separation_bound(const arb_t value, Expr e, long precision) {
    double degree = 1;
    AlgebraicHeight height = bound_height(e, &(ExprList){0}, &degree);
    double bits = height.denominator + (degree - 1) * height.numerator + 1;
    return bits < (double)precision && ball_is_below(value, -(long)ceil(bits));
}

void resolve_cancellation(arb_t result, Expr e, BallContext *context) {
    if (!budget_enter_recursion())
        return;
    arb_t remainder, value;
    arb_init(remainder), arb_init(value);
    context->is_splitting = true;
    Expr rest = split_remainder(e, remainder, context);
    context->is_splitting = false;
    if (rest != e) {
        ball_enclose_expr(value, rest, context);
        arb_add(value, value, remainder, context->precision);
        if (arb_is_finite(value) && mag_cmp(arb_radref(value), arb_radref(result)) < 0)
            arb_set(result, value);
    }
    if (!context->symbols.count)
        e = substitute_current_values(e, context);
    if (arb_contains_zero(result) && ex_is_closed(e) &&
        (is_below_separation_bound(result, e, context->precision) || prove_constant_zero(e)))
        arb_zero(result);
    arb_clear(remainder), arb_clear(value);
    budget_leave_recursion();
}
