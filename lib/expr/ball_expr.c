// The traversal of an expression in ball arithmetic.
#include "expr/ball.h"

#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

// The budget for one function value at INITIAL_PRECISION.
enum { ELEMENTARY_COST = 10, SPECIAL_COST = 60 };

typedef void (*BallOperation)(arb_t result, const arb_t a, const arb_t b, slong precision);

static void consume_scaled_budget(const BallContext *context, long cost) {
    long words = context->precision / INITIAL_PRECISION;
    budget_consume(cost * words * (1 + words / 32));
}

// Arb gives an infinite radius to the product of an infinity and an inexact number.
static void multiply_balls(arb_t result, const arb_t a, const arb_t b, slong precision) {
    bool is_infinite = (ball_is_infinite(a) && !arb_contains_zero(b)) ||
                       (ball_is_infinite(b) && !arb_contains_zero(a));
    arb_mul(result, a, b, precision);
    if (is_infinite)
        mag_zero(arb_radref(result));
}

static void select_min(arb_t result, const arb_t a, const arb_t b, slong precision) {
    if (arb_le(a, b) || arb_le(b, a))
        arb_set(result, arb_le(a, b) ? a : b);
    else
        arb_union(result, a, b, precision);
}

static void select_max(arb_t result, const arb_t a, const arb_t b, slong precision) {
    if (arb_le(a, b) || arb_le(b, a))
        arb_set(result, arb_le(a, b) ? b : a);
    else
        arb_union(result, a, b, precision);
}

static void fold_arguments(arb_t result, Expr e, BallContext *context, BallOperation combine) {
    arb_t next;
    arb_init(next);
    ball_enclose_expr(result, e->args[0], context);
    for (int k = 1; k < e->count && !ball_is_undefined(result); k++) {
        ball_enclose_expr(next, e->args[k], context);
        combine(result, result, next, context->precision);
    }
    arb_clear(next);
}

static void fold_rows(arb_t result, Expr e, BallContext *context) {
    ExprList columns = ex_find_columns(e->args[0]);
    size_t rows = columns.count ? columns.items[0]->column->count : 0;
    for (int k = 1; k < columns.count; k++)
        if (columns.items[k]->column->count != rows)
            rows = 0;
    arb_set_d(result, rows ? (double)rows : NAN);
    if (e->function == FN_COUNT)
        return;
    const Column *column = e->args[0]->kind == EX_COLUMN ? e->args[0]->column : NULL;
    if (rows && column && !column->exact && e->function != FN_SUM) {
        double extremum = e->function == FN_SAMPLE_MIN ? column->min : column->max;
        ball_enclose_expr(result, ex_shortest_decimal(extremum), context);
        return;
    }
    BallOperation select = e->function == FN_SAMPLE_MIN ? select_min : select_max;
    BallContext inner = *context;
    inner.in_reduction = true;
    arb_t next;
    arb_init(next);
    for (inner.row = 0; inner.row < rows && !ball_is_undefined(result); inner.row++) {
        ball_enclose_expr(inner.row ? next : result, e->args[0], &inner);
        if (inner.row)
            (e->function == FN_SUM ? arb_add : select)(result, result, next, context->precision);
    }
    arb_clear(next);
    context->is_slow |= inner.is_slow;
    context->has_estimate |= inner.has_estimate;
}

Expr substitute_current_values(Expr e, const BallContext *context) {
    ExprList columns = context->in_reduction ? ex_find_columns(e) : (ExprList){0};
    for (int k = 0; k < columns.count; k++)
        if (context->row < columns.items[k]->column->count)
            e = ex_substitute(e, columns.items[k],
                              column_get_value(columns.items[k]->column, context->row));
    for (int k = 0; k < context->symbols.count; k++)
        if (isfinite(context->values[k]) && ex_contains(e, context->symbols.items[k]))
            e = ex_substitute(e, context->symbols.items[k], ex_binary_fraction(context->values[k]));
    return e;
}

// Replaces `result`, an enclosure of a − b that contains 0, by one of the exact difference, in
// which equal operands cancel.
static void resolve_tie(arb_t result, Expr a, Expr b, BallContext *context) {
    if (arb_is_finite(result) && !arb_is_exact(result) && arb_contains_zero(result))
        ball_enclose_expr(result, substitute_current_values(ex_sub(a, b), context), context);
}

static void enclose_comparison(arb_t result, Expr e, BallContext *context) {
    fold_arguments(result, e, context, arb_sub);
    resolve_tie(result, e->args[0], e->args[1], context);
    if (ball_is_undefined(result))
        return;
    if (arb_is_zero(result) || !arb_contains_zero(result))
        arb_set_si(result, is_comparison_true(e->function, arf_sgn(arb_midref(result))));
    else
        arb_unit_interval(result);
}

// Replaces `x`, an enclosure of the argument of the sign or floor `e`, by the discontinuity that it
// contains, if they are proved equal.
static void resolve_step_argument(arb_t x, Expr e, BallContext *context) {
    fmpz_t jump = {0};
    if (arb_is_exact(x) || (e->function == FN_FLOOR && !arb_get_unique_fmpz(jump, x)))
        return;
    arb_sub_fmpz(x, x, jump, context->precision);
    resolve_tie(x, e->args[0], ex_from_fmpq(&(fmpq){*jump, 1}), context);
    if (e->function == FN_FLOOR && arb_is_finite(x) && !arb_contains_zero(x))
        arb_floor(x, x, context->precision); // adding `jump` would round a small difference away
    arb_add_fmpz(x, x, jump, context->precision);
    fmpz_clear(jump);
}

static void enclose_conditional(arb_t result, Expr e, BallContext *context) {
    ball_enclose_expr(result, e->args[0], context);
    if (ball_is_undefined(result))
        return;
    bool is_false = arb_is_zero(result), is_decided = is_false || !arb_contains_zero(result);
    if (e->function == FN_NOT) {
        if (is_decided)
            arb_set_si(result, is_false);
        else
            arb_unit_interval(result);
        return;
    }
    ball_enclose_expr(result, e->args[1 + is_false], context);
    if (is_decided)
        return;
    arb_t otherwise;
    arb_init(otherwise);
    ball_enclose_expr(otherwise, e->args[2], context);
    arb_union(result, result, otherwise, context->precision);
    if (!arb_is_finite(result))
        arb_zero_pm_inf(result);
    arb_clear(otherwise);
}

// Encloses a power or a call of a real function.
static void enclose_operation(arb_t result, Expr e, BallContext *context) {
    arb_struct args[3];
    bool is_defined = true, is_slow = ex_has_trait(e, TRAIT_SPECIAL), is_exp = ex_is_exp(e);
    for (int k = 0; k < 3; k++) {
        arb_init(&args[k]);
        if (k >= is_exp && k < e->count)
            ball_enclose_expr(&args[k], e->args[k], context);
        is_defined &= !ball_is_undefined(&args[k]);
    }
    context->is_slow |= is_slow;
    if (is_slow)
        consume_scaled_budget(context, SPECIAL_COST * context->precision / INITIAL_PRECISION);
    else
        consume_scaled_budget(context,
                              ex_is_integer(ex_get_last_argument(e)) ? 1 : ELEMENTARY_COST);
    if (is_defined && ex_has_trait(e, TRAIT_STEP))
        resolve_step_argument(args, e, context);
    if (!is_defined)
        arb_indeterminate(result);
    else if (is_exp)
        arb_exp(result, &args[1], context->precision);
    else if (e->kind == EX_POW)
        ball_enclose_power(result, &args[0], &args[1], context->precision);
    else
        ball_enclose_function(result, e->function, args, context);
    if (is_defined && is_exp && ball_is_undefined(result))
        arb_zero_pm_inf(result);
    for (int k = 0; k < 3; k++)
        arb_clear(&args[k]);
}

static void enclose_call(arb_t result, Expr e, BallContext *context) {
    Function function = e->function;
    if (function == FN_MIN || function == FN_AND)
        fold_arguments(result, e, context, select_min);
    else if (function == FN_MAX || function == FN_OR)
        fold_arguments(result, e, context, select_max);
    else if (function == FN_LOGIT || function == FN_EXPIT)
        ball_enclose_expr(result, ex_expand_definition(e), context);
    else if (ex_has_trait(e, TRAITS_REAL_FUNCTION))
        enclose_operation(result, e, context);
    else if (ex_is_comparison(e))
        enclose_comparison(result, e, context);
    else if (function == FN_NOT || function == FN_IF)
        enclose_conditional(result, e, context);
    else if (ex_is_reduction(e))
        fold_rows(result, e, context);
    else if (function == FN_HOLD)
        ball_enclose_expr(result, e->args[0], context);
    else
        arb_indeterminate(result);
}

static void enclose_rational(arb_t result, Expr number, long precision) {
    fmpq_t value = {{0, 1}};
    ex_to_fmpq(value, number);
    if (ex_is_integer(number))
        arb_set_fmpz(result, fmpq_numref(value));
    else
        arb_set_fmpq(result, value, precision);
    fmpq_clear(value);
}

static void enclose_leaf(arb_t result, Expr e, BallContext *context) {
    int index = e->kind == EX_SYMBOL ? exprs_find_index(context->symbols, e) : -1;
    if (e->kind == EX_NUMBER)
        enclose_rational(result, e, context->precision);
    else if (e->kind == EX_REAL || index >= 0)
        arb_set_d(result, index >= 0 ? context->values[index] : e->real);
    else if (e->kind == EX_COLUMN && context->in_reduction)
        ball_enclose_expr(result, column_get_value(e->column, context->row), context);
    else if (e == context->ball_symbol)
        arb_set(result, context->ball_value);
    else if (e == ex_pi())
        arb_const_pi(result, context->precision);
    else if (e == ex_e())
        arb_const_e(result, context->precision);
    else if (e == ex_eulergamma())
        arb_const_euler(result, context->precision);
    else if (ex_is_condition(e))
        arb_set_si(result, e == ex_bool(true));
    else
        arb_set_d(result, e == ex_inf() ? INFINITY : NAN);
}

static void enclose_node(arb_t result, Expr e, BallContext *context) {
    if (!budget_consume(1 + context->precision / 512))
        arb_indeterminate(result);
    else if (!e->count)
        enclose_leaf(result, e, context);
    else if (e->kind == EX_POW)
        enclose_operation(result, e, context);
    else if (e->kind == EX_CALL)
        enclose_call(result, e, context);
    else
        fold_arguments(result, e, context, e->kind == EX_ADD ? arb_add : multiply_balls);
    bool may_cancel = e->kind == EX_ADD || ex_is_call(e, FN_LOG) || ex_has_trait(e, TRAIT_PERIODIC);
    if (may_cancel && context->precision > INITIAL_PRECISION && !context->is_splitting &&
        arb_is_finite(result) &&
        arb_rel_accuracy_bits(result) < (context->has_estimate ? TARGET_BITS / 2 : TARGET_BITS))
        resolve_cancellation(result, e, context);
}

// The enclosures of the large subexpressions met so far, so that a shared one is evaluated once.
typedef struct BallMemo {
    const BallContext *owner; // a copy of this context may have other inputs, so it is not served
    bool is_splitting;
    ExprMemo indices;
    arb_struct *balls;
    int count;
} BallMemo;

static void enclose_with_new_memo(arb_t result, Expr e, BallContext *context) {
    BallMemo memo = {.owner = context, .is_splitting = context->is_splitting},
             *outer = context->memo;
    context->memo = &memo;
    enclose_node(result, e, context);
    context->memo = outer;
    for (int k = 0; k < memo.count; k++)
        arb_clear(&memo.balls[k]);
}

void ball_enclose_expr(arb_t result, Expr e, BallContext *context) {
    enum { MIN_MEMOIZED_SIZE = 50 };
    BallMemo *memo = context->memo;
    long index;
    if (e->size < MIN_MEMOIZED_SIZE) {
        enclose_node(result, e, context);
    } else if (!memo || memo->owner != context || memo->is_splitting != context->is_splitting) {
        enclose_with_new_memo(result, e, context);
    } else if (ex_to_long(memo_get(&memo->indices, e), &index)) {
        arb_set(result, &memo->balls[index]);
    } else {
        enclose_node(result, e, context);
        memo_put(&memo->indices, e, ex_int(memo->count));
        APPEND(memo->balls, memo->count, (arb_struct){0});
        arb_set(&memo->balls[memo->count - 1], result);
    }
}
