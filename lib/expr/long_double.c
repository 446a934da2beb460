#include "expr/long_double.h"

#include "expr/lists.h"
#include "expr/rational.h"
#include "runtime/budget.h"

#include <float.h>
#include <math.h>

enum {
    X87_MANTISSA_BITS = 64,
    // A larger expression may share subexpressions, which only ball arithmetic evaluates once.
    MAX_SIZE = 200,
    // Bounds on the error of libm's functions, in units of LDBL_EPSILON. They are twice the maxima
    // that glibc's manual lists.
    ELEMENTARY_ULPS = 2,
    GAMMA_ULPS = 10,
};
// An error is propagated through a function by its derivative. If the relative error of the
// argument and of the result is below MAX_LINEAR_ERROR, LINEAR_MARGIN covers the terms of higher
// order.
#define MAX_LINEAR_ERROR 0x1p-30L
#define LINEAR_MARGIN 1.001L
// The rounding errors below are relative, which holds only far from underflow.
#define MIN_MAGNITUDE 0x1p-1000L

static const BoundedValue unbounded = {NAN, NAN};

// Returns `value` with the error `propagated` from its arguments, and `ulps` of its own.
static BoundedValue add_rounding_error(long double value, long double propagated, double ulps) {
    return (BoundedValue){value, LINEAR_MARGIN * propagated + ulps * LDBL_EPSILON * fabsl(value)};
}

// Like add_rounding_error, for a `value` that cannot be 0 and has a `relative` propagated error.
static BoundedValue add_relative_error(long double value, long double relative, double ulps) {
    if (!(relative < MAX_LINEAR_ERROR && fabsl(value) > MIN_MAGNITUDE))
        return unbounded;
    return add_rounding_error(value, relative * fabsl(value), ulps);
}

// Returns NaN unless `x` is certainly not 0, and its relative error is below MAX_LINEAR_ERROR.
static long double get_relative_error(BoundedValue x) {
    return x.error < MAX_LINEAR_ERROR * fabsl(x.value) ? x.error / fabsl(x.value) : NAN;
}

static BoundedValue add_values(BoundedValue a, BoundedValue b) {
    return add_rounding_error(a.value + b.value, a.error + b.error, 0.5);
}

static BoundedValue multiply_values(BoundedValue a, BoundedValue b) {
    return add_relative_error(a.value * b.value, get_relative_error(a) + get_relative_error(b),
                              0.5);
}

static BoundedValue raise_value(BoundedValue base, BoundedValue exponent) {
    long double relative = fabsl(exponent.value) * get_relative_error(base);
    if (exponent.error != 0)
        relative += fabsl(logl(base.value)) * exponent.error;
    // powl is several times slower than these.
    bool is_exact = exponent.error == 0;
    long double power = is_exact && exponent.value == -1  ? 1 / base.value
                        : is_exact && exponent.value == 2 ? base.value * base.value
                                                          : powl(base.value, exponent.value);
    return add_relative_error(power, relative, ELEMENTARY_ULPS);
}

static BoundedValue apply_function(Function function, BoundedValue x) {
    long double relative = get_relative_error(x);
    if (!(x.value > 0 && relative >= 0))
        return unbounded;
    if (function == FN_LOG)
        return add_rounding_error(logl(x.value), relative, ELEMENTARY_ULPS);
    // |ψ(x)| ≤ |log x| + 1/x
    long double log_gamma_error = x.error * fabsl(logl(x.value)) + relative;
    return function == FN_LGAMMA
               ? add_rounding_error(lgammal(x.value), log_gamma_error, GAMMA_ULPS)
               : add_relative_error(tgammal(x.value), log_gamma_error, GAMMA_ULPS);
}

static BoundedValue evaluate_leaf(Expr e, ExprList symbols, const double *values) {
    long numerator, denominator;
    int index = e->kind == EX_SYMBOL ? exprs_find_index(symbols, e) : -1;
    if (e->kind == EX_REAL || index >= 0) {
        double value = index >= 0 ? values[index] : e->real;
        return isfinite(value) ? (BoundedValue){value, 0} : unbounded;
    }
    if (ex_is_condition(e))
        return (BoundedValue){e == ex_bool(true), 0};
    if (e == ex_pi() || e == ex_e())
        return add_rounding_error(e == ex_pi() ? 3.14159265358979323846264L : expl(1), 0, 1);
    if (e->kind != EX_NUMBER || !ex_match_small_fraction(e, &numerator, &denominator))
        return unbounded;
    bool is_exact = (denominator & (denominator - 1)) == 0;
    return add_rounding_error((long double)numerator / denominator, 0, is_exact ? 0 : 0.5);
}

static BoundedValue evaluate_node(Expr e, ExprList symbols, const double *values) {
    if (!e->count)
        return evaluate_leaf(e, symbols, values);
    if (e->kind == EX_POW && e->args[0] == ex_e()) {
        BoundedValue exponent = evaluate_node(e->args[1], symbols, values);
        return add_relative_error(expl(exponent.value), exponent.error, ELEMENTARY_ULPS);
    }
    if (e->kind == EX_CALL && e->function != FN_HOLD && e->function != FN_LOG &&
        e->function != FN_GAMMA && e->function != FN_LGAMMA)
        return unbounded;
    BoundedValue result = evaluate_node(e->args[0], symbols, values);
    if (e->kind == EX_CALL)
        return e->function == FN_HOLD ? result : apply_function(e->function, result);
    for (int k = 1; k < e->count && isfinite(result.error); k++) {
        BoundedValue operand = evaluate_node(e->args[k], symbols, values);
        if (!isfinite(operand.error))
            return unbounded;
        result = e->kind == EX_ADD   ? add_values(result, operand)
                 : e->kind == EX_MUL ? multiply_values(result, operand)
                                     : raise_value(result, operand);
    }
    return result;
}

BoundedValue evaluate_in_long_double(Expr e, ExprList symbols, const double *values) {
    if (LDBL_MANT_DIG != X87_MANTISSA_BITS || e->size > MAX_SIZE || !budget_consume(e->size))
        return unbounded;
    return evaluate_node(e, symbols, values);
}
