#include "expr/evaluate.h"

#include "expr/ball.h"
#include "expr/long_double.h"
#include "expr/memo.h"
#include "expr/node.h"
#include "expr/rational.h"
#include "expr/traversal.h"

#include <float.h>
#include <math.h>

// The precision limits, in bits: for a constant; for one that has a slow function or is still
// unbounded; and for a value at given symbol values, of which there may be thousands.
enum { MAX_PRECISION = 1 << 15, MAX_SLOW_PRECISION = 4096, MAX_POINTWISE_PRECISION = 2048 };
// The accuracy, 8 digits, that is accepted if no more precision is available.
enum { MIN_BITS = 27 };
// The accuracy that is required of a result that depends on a double-precision tail area.
enum { ESTIMATE_TARGET_BITS = 36 };
// The relative error, under a tenth of a double's rounding, at which a long double is accepted.
#define MAX_LONG_DOUBLE_ERROR 0x1p-57L
// A number below 2^UNDERFLOW_EXPONENT rounds to 0 as a double.
enum { UNDERFLOW_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG - 1 };

typedef enum { OUTPUT_VALUE, OUTPUT_SIGN, OUTPUT_LOG } EvaluationOutput;

// Returns true if `result` determines the `output` to `bits` bits, or shows that there is none.
static bool is_resolved(const arb_t result, EvaluationOutput output, long bits) {
    if (ball_is_undefined(result) || ball_is_infinite(result) || arb_is_zero(result))
        return true;
    if (output == OUTPUT_SIGN)
        return !arb_contains_zero(result);
    return arb_rel_accuracy_bits(result) >= bits || ball_is_below(result, UNDERFLOW_EXPONENT);
}

// Returns whether `e` is a long number, or may give one.
static bool may_have_extreme_size(Expr e) {
    const double max_exponent = 16;
    if (e->kind == EX_NUMBER)
        return ex_count_height_bits(e) > INITIAL_PRECISION;
    if (e->kind == EX_POW)
        return e->args[1]->kind != EX_NUMBER || fabs(ex_to_double(e->args[1])) > max_exponent;
    return e->kind == EX_REAL || ex_has_trait(e, TRAIT_EXPONENTIAL | TRAIT_SPECIAL);
}

static bool is_elementary_call(Expr e) {
    return ex_has_trait(e, TRAIT_ELEMENTARY);
}

// Returns whether `e` is a transcendental formula in moderate numbers. If MAX_SLOW_PRECISION leaves
// its sign open, it is almost certainly 0, which no precision can prove.
static bool is_moderate_formula(Expr e) {
    return ex_contains_node(e, is_elementary_call) && !ex_contains_node(e, may_have_extreme_size);
}

static bool is_last_precision(Expr e, const arb_t result, const BallContext *context) {
    if (context->has_estimate && context->precision > INITIAL_PRECISION)
        return true;
    if (context->symbols.count)
        return context->precision >= MAX_POINTWISE_PRECISION;
    return context->precision >= MAX_PRECISION ||
           (context->precision >= MAX_SLOW_PRECISION &&
            (context->is_slow || !arb_is_finite(result) || is_moderate_formula(e)));
}

static double evaluate_adaptively(Expr e, BallContext context, EvaluationOutput output) {
    if (!ex_is_valid(e) || (e->flags & CONTAINS_INTEGRAL) ||
        (!context.symbols.count && (e->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED))))
        return NAN;
    if (ex_is_infinite(e) && output != OUTPUT_LOG)
        return copysign(output == OUTPUT_SIGN ? 1.0 : HUGE_VAL, e == ex_inf() ? 1 : -1);
    if (output == OUTPUT_LOG) {
        double sign = evaluate_adaptively(e, context, OUTPUT_SIGN);
        if (!(fabs(sign) > 0))
            return sign == 0 ? -INFINITY : NAN;
        e = ex_log(ex_hold(sign > 0 ? e : ex_neg(e)));
    }
    BoundedValue estimate = evaluate_in_long_double(e, context.symbols, context.values);
    if (estimate.error == 0 && estimate.value == 0)
        return 0;
    if (estimate.error <
        (output == OUTPUT_SIGN ? 1 : MAX_LONG_DOUBLE_ERROR) * fabsl(estimate.value))
        return (double)(output == OUTPUT_SIGN ? copysignl(1, estimate.value) : estimate.value);
    static const char operations[OUTPUT_LOG + 1];
    Expr cached = context.symbols.count ? NULL : cache_get(&operations[output], e, NULL);
    if (cached || !load_arb())
        return cached && cached->kind == EX_REAL ? cached->real : NAN;
    arb_t result;
    arb_init(result);
    for (context.precision = INITIAL_PRECISION;;
         context.precision *= context.precision < 1024 ? 3 : 2) {
        context.has_estimate = false;
        ball_enclose_expr(result, e, &context);
        // Near a root, cancellation between double-precision tail areas leaves only absolute
        // accuracy.
        if (context.has_estimate && context.symbols.count && output == OUTPUT_VALUE &&
            mag_cmp_2exp_si(arb_radref(result), -ESTIMATE_TARGET_BITS) < 0)
            mag_zero(arb_radref(result));
        if (is_resolved(result, output,
                        context.has_estimate ? ESTIMATE_TARGET_BITS : TARGET_BITS) ||
            is_last_precision(e, result, &context))
            break;
    }
    double value = is_resolved(result, output, MIN_BITS) ? ball_to_double(result) : NAN;
    if (output == OUTPUT_SIGN && !isnan(value))
        value = arf_sgn(arb_midref(result));
    else if (value == 0 && arb_contains_zero(result))
        value = 0; // the sign of the midpoint is arbitrary
    arb_clear(result);
    // Expensive results are cached, except −0 and infinities, which an EX_REAL cannot store.
    bool is_expensive = context.is_slow || context.precision > INITIAL_PRECISION;
    if (is_expensive && !context.symbols.count && !isinf(value) && (value != 0 || !signbit(value)))
        cache_put(&operations[output], e, NULL, ex_real(value));
    return value;
}

double ex_evaluate(Expr e) {
    return ex_is_numeric(e) ? ex_to_double(e)
                            : evaluate_adaptively(e, (BallContext){0}, OUTPUT_VALUE);
}

double ex_evaluate_sign(Expr e) {
    return ex_is_numeric(e) ? ex_get_number_sign(e)
                            : evaluate_adaptively(e, (BallContext){0}, OUTPUT_SIGN);
}

double ex_evaluate_at(Expr e, int count, const Expr *symbols, const double *values) {
    return evaluate_adaptively(e, (BallContext){{count, (Expr *)symbols}, .values = values},
                               OUTPUT_VALUE);
}

double ex_evaluate_log_at(Expr e, int count, const Expr *symbols, const double *values) {
    return evaluate_adaptively(e, (BallContext){{count, (Expr *)symbols}, .values = values},
                               OUTPUT_LOG);
}

Expr ex_approximate(Expr e) {
    double value = ex_evaluate(e);
    bool has_accurate_complement = !(e->flags & CONTAINS_REAL) ||
                                   ex_is_one(ex_get_constant_term(e)) || ex_contains_tail_area(e);
    if (value > 1 - MIN_COMPLEMENT && value <= 1 && has_accurate_complement)
        return e;
    if (isnormal(value))
        return ex_real(value);
    double log_size = ex_evaluate_log_at(e, 0, NULL, NULL);
    if (isnan(log_size))
        return NULL;
    if (isinf(log_size))
        return ex_evaluate_sign(e) == 0 ? ex_real(0) : e;
    return ex_mul(ex_int((long)ex_evaluate_sign(e)), ex_exp(ex_real(log_size)));
}
