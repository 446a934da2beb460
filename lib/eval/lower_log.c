// Emits the log of an expression, which stays accurate where the value overflows or cancels.
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "eval/lower.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/special_functions.h"

#include <math.h>

static bool are_all_arguments(Expr e, int first, bool (*predicate)(Expr e)) {
    for (int k = first; k < e->count; k++)
        if (!predicate(e->args[k]))
            return false;
    return true;
}

bool is_overflow_safe(Expr e) {
    const double max_safe_power = 8, max_safe_log = 200; // a double overflows at e⁷⁰⁹
    if (e->kind == EX_NUMBER)
        return ex_is_zero(e) || fabs(log(fabs(ex_evaluate(e)))) < max_safe_log;
    if (e->kind == EX_POW)
        return ex_is_numeric(e->args[1]) && fabs(ex_evaluate(e->args[1])) <= max_safe_power &&
               is_overflow_safe(e->args[0]);
    if (e->kind == EX_ADD || e->kind == EX_MUL || ex_is_call(e, FN_IF))
        return are_all_arguments(e, e->kind == EX_CALL, is_overflow_safe);
    return !ex_has_trait(e, TRAIT_EXPONENTIAL | TRAIT_BINDER);
}

// Returns whether the structure of `e` shows that it is never negative.
static bool is_trivially_nonnegative(Expr e) {
    if (is_scalar_constant(e))
        return !signbit(ex_evaluate(e));
    if (e->kind == EX_COLUMN)
        return e->column->min >= 0;
    if (e->kind == EX_POW)
        return ex_is_even(e->args[1]) || is_trivially_nonnegative(e->args[0]);
    if (e->kind == EX_ADD || e->kind == EX_MUL || ex_is_call(e, FN_IF) || ex_is_call(e, FN_SUM))
        return are_all_arguments(e, ex_is_call(e, FN_IF), is_trivially_nonnegative);
    return ex_has_trait(e, TRAIT_NONNEGATIVE);
}

static SignedLog make_positive_log(Bytecode *code, int log) {
    return (SignedLog){log, emit_constant(code, 1)};
}

static SignedLog lower_log_directly(Bytecode *code, Expr e) {
    bool near_one = e->kind == EX_ADD && ex_is_one(e->args[0]);
    int argument = lower_value(code, near_one ? ex_sub(e, ex_int(1)) : e);
    int log = emit_binary(code, near_one ? OP_LOG1P : OP_LOG, argument, 0);
    if (is_trivially_nonnegative(e))
        return make_positive_log(code, log);
    return (SignedLog){log, emit_binary(code, OP_SIGN, lower_value(code, e), 0)};
}

static SignedLog emit_log_sum(Bytecode *code, SignedLog a, SignedLog b) {
    if (a.log == 0 && b.log != 0)
        return emit_log_sum(code, b, a);
    int signs = emit_binary(code, OP_MULTIPLY, a.sign, b.sign);
    int sign =
        emit_ternary(code, OP_SELECT, emit_binary(code, OP_LESS, a.log, b.log), b.sign, a.sign);
    if (code->is_for_intervals)
        return (SignedLog){emit_ternary(code, OP_LOG_SUM, a.log, b.log, signs), sign};
    int larger = emit_binary(code, OP_MAX, a.log, b.log);
    int rest =
        bytecode_is_constant(code, signs, 1)
            ? emit_binary(code, OP_LOG1P, emit_binary(code, OP_EXP_NEG_DISTANCE, a.log, b.log), 0)
            : emit_ternary(code, OP_LOG1P_EXP, a.log, b.log, signs);
    return (SignedLog){emit_binary(code, OP_ADD, larger, rest), sign};
}

// If `e` is 1 − F(x) for a cdf F, returns the equivalent upper-tail call; else NULL.
static Expr match_upper_tail(Expr e) {
    if (e->count != 2 || !ex_is_one(e->args[0]))
        return NULL;
    Expr lower = ex_neg(e->args[1]);
    if (ex_is_call(lower, FN_EXPIT) || ex_is_call(lower, FN_PNORM))
        return ex_call1(lower->function, ex_neg(lower->args[0]));
    if (ex_is_call(lower, FN_PGAMMA))
        return ex_call(FN_PGAMMA_UPPER, 2, lower->args);
    if (ex_is_call(lower, FN_PT))
        return ex_call2(FN_PT, ex_neg(lower->args[0]), lower->args[1]);
    return NULL;
}

// Returns `e` in lower tail areas if it is a difference of upper ones in which only the shape
// varies. At a large shape the logs of the upper areas both underflow to 0.
static Expr reflect_gamma_difference(const Bytecode *code, Expr e) {
    if (e->count != 2)
        return e;
    Expr areas[2];
    for (int k = 0; k < 2; k++) {
        Expr area = ex_strip_coefficient(e->args[k]);
        if (!ex_is_call(area, FN_PGAMMA_UPPER) || ex_contains_any(area->args[0], code->inputs))
            return e;
        areas[k] = ex_mul(ex_get_coefficient(e->args[k]), ex_call(FN_PGAMMA, 2, area->args));
    }
    return ex_is_zero(ex_add(ex_get_coefficient(e->args[0]), ex_get_coefficient(e->args[1])))
               ? ex_sub(ex_neg(areas[0]), areas[1])
               : e;
}

static bool is_scaled_gamma_area(Expr e) {
    Expr area = ex_strip_coefficient(e);
    return ex_is_call(area, FN_PGAMMA) || ex_is_call(area, FN_PGAMMA_UPPER);
}

static SignedLog lower_log_sum(Bytecode *code, Expr e) {
    Expr reflected = reflect_gamma_difference(code, e);
    if (reflected != e)
        return lower_log(code, reflected);
    Expr tail = match_upper_tail(e);
    if (ex_is_kind(tail, EX_CALL))
        return lower_log(code, tail);
    bool may_underflow = are_all_arguments(e, false, is_scaled_gamma_area);
    Expr safe_sum = ex_int(0);
    ExprList parts = {0};
    for (int k = 0; k < e->count; k++)
        if (!may_underflow && is_overflow_safe(e->args[k]))
            safe_sum = ex_add(safe_sum, e->args[k]);
        else
            exprs_add(&parts, e->args[k]);
    if (!parts.count)
        return lower_log_directly(code, e);
    if (!ex_is_zero(safe_sum))
        exprs_add(&parts, safe_sum);
    SignedLog total = lower_log(code, parts.items[0]);
    for (int k = 1; k < parts.count; k++)
        total = emit_log_sum(code, total, lower_log(code, parts.items[k]));
    return total;
}

static SignedLog lower_log_power(Bytecode *code, Expr e) {
    int exponent = lower_value(code, e->args[1]);
    if (ex_is_exp(e))
        return make_positive_log(code, exponent);
    SignedLog base = lower_log(code, e->args[0]);
    int log = emit_binary(code, OP_MULTIPLY_OR_ZERO, exponent, base.log);
    if (ex_is_even(e->args[1]))
        return make_positive_log(code, log);
    int sign =
        ex_is_integer(e->args[1]) ? base.sign : emit_binary(code, OP_POWER, base.sign, exponent);
    return (SignedLog){log, sign};
}

// Returns the register of the first large constant seen with `varying`, if `constant` is near it;
// else 0. In Γ(n − k + a)/Γ(n − k) the constants dominate, so sharing one lets the leading terms
// cancel.
static int find_shared_constant(Bytecode *code, Expr varying, int constant) {
    const double min_shared = 1e3; // smaller leading terms cancel with little loss
    double value = code->instructions[constant].constant;
    if (!ex_has_minus_sign(varying) || code->instructions[constant].op != OP_CONSTANT ||
        value < min_shared)
        return 0;
    int *first =
        bytecode_get_memo(code, (MemoKey){(uintptr_t)varying, .tag = MEMO_SHARED_CONSTANT});
    *first = *first < 0 ? constant : *first;
    return fabs(code->instructions[*first].constant - value) < value / 2 ? *first : 0;
}

// Emits log Γ(`argument`) as a leading term plus a remainder, so that Γ(a + y)/Γ(a) keeps its
// precision for large a. An indexed input is an observation, so it is not part of a.
static int lower_log_gamma(Bytecode *code, Expr argument) {
    Expr varying = NULL;
    ExprList inputs = {0};
    for (int k = 0; k < code->inputs.count; k++)
        if (!ex_is_indexed(code->inputs.items[k]) && ex_contains(argument, code->inputs.items[k]))
            exprs_add(&inputs, code->inputs.items[k]);
    inputs = inputs.count ? inputs : code->inputs;
    Expr fixed = ex_split_terms(expand_in_symbols(argument, inputs), inputs, &varying);
    int rest = lower_value(code, fixed), shared = find_shared_constant(code, varying, rest);
    int a = emit_binary(code, OP_ADD, lower_value(code, varying), shared);
    int b = emit_binary(code, OP_SUBTRACT, rest, shared);
    int remainder = emit_binary(code, OP_LGAMMA_REMAINDER, a, b);
    return emit_binary(code, OP_ADD, remainder, emit_binary(code, OP_LGAMMA_LEADING, a, 0));
}

static int lower_log_beta(Bytecode *code, Expr a, Expr b, Expr total) {
    int first = lower_log_gamma(code, a);
    int numerator = emit_binary(code, OP_ADD, first, lower_log_gamma(code, b));
    return emit_binary(code, OP_SUBTRACT, numerator, lower_log_gamma(code, total));
}

// Returns the `log` of a product of gamma functions with its sign. That can be negative only at a
// negative argument, where the log is NaN in double precision and unbounded as an interval.
static SignedLog make_gamma_log(Bytecode *code, int log) {
    if (!code->is_for_intervals || !(code->instructions[log].dependencies & DEPENDS_ON_INPUT))
        return make_positive_log(code, log);
    int is_bounded = emit_binary(code, OP_LESS, emit_constant(code, -INFINITY), log);
    return (SignedLog){log, emit_ternary(code, OP_SELECT, is_bounded, emit_constant(code, 1),
                                         emit_constant(code, -1))};
}

// Emits log |choose(n, k)| and its sign. The gamma functions give them only if all their arguments
// are positive, or if n and k are natural numbers, as they are in the rows of a sample.
static SignedLog lower_log_choose(Bytecode *code, Expr e) {
    static const FunctionInfo log_info = {.arity = 2, .real2 = evaluate_log_choose},
                              sign_info = {.arity = 2, .real2 = evaluate_choose_sign};
    enum { MAX_PRODUCT_FACTORS = 8 };
    Expr n = e->args[0], k = e->args[1], excess = ex_sub(n, k);
    long count;
    if (ex_to_long(k, &count) && count <= MAX_PRODUCT_FACTORS) {
        Expr product = ex_int(1);
        for (long j = 0; j < count; j++)
            product = ex_mul(product, ex_div(ex_add_int(n, -j), ex_int(j + 1)));
        return lower_log(code, product);
    }
    int reciprocal =
        lower_log_beta(code, ex_add_int(k, 1), ex_add_int(excess, 1), ex_add_int(n, 1));
    SignedLog regular = make_gamma_log(code, emit_scaling(code, -1, reciprocal));
    if (code->is_for_intervals || (e->flags & CONTAINS_INDEXED))
        return regular;
    int is_regular = lower_value(code, ex_less(ex_int(-1), ex_call3(FN_MIN, n, k, excess)));
    int log = lower_operation(code, (Instruction){OP_CALL, .function = &log_info}, e);
    int sign = lower_operation(code, (Instruction){OP_CALL, .function = &sign_info}, e);
    return (SignedLog){
        emit_ternary(code, OP_SELECT, is_regular, emit_lgamma_cancellation(code, regular.log), log),
        emit_ternary(code, OP_SELECT, is_regular, regular.sign, sign)};
}

static SignedLog lower_log_integral(Bytecode *code, Expr e) {
    Expr body = e->args[0], variable = e->args[1];
    ExprList outer =
        exprs_subtract(exprs_select_used(code->inputs, body), (ExprList){1, &variable});
    ExprList indexed = sample_find_indexed(body);
    for (int k = 0; k < indexed.count; k++)
        if (indexed.items[k]->kind == EX_COLUMN)
            exprs_add_unique(&outer, indexed.items[k]);
    Instruction instruction = {.op = OP_LOG_INTEGRAL};
    instruction.operands[0] = lower_value(code, e->args[2]);
    instruction.operands[1] = lower_value(code, e->args[3]);
    instruction.integrand = integrand_compile(body, variable, e->function == FN_SERIES, outer);
    if (!instruction.integrand) {
        code->failed = true;
        return make_positive_log(code, 0);
    }
    for (int k = 0; k < outer.count; k++)
        instruction.operands[k + 2] = lower_value(code, outer.items[k]);
    int log = emit_instruction(code, instruction);
    instruction.op = OP_INTEGRAL_SIGN;
    return (SignedLog){log, emit_instruction(code, instruction)};
}

static SignedLog lower_log_conditional(Bytecode *code, Expr e) {
    int condition = lower_value(code, e->args[0]);
    SignedLog then = lower_log(code, e->args[1]), otherwise = lower_log(code, e->args[2]);
    then.log = emit_lgamma_cancellation(code, then.log);
    otherwise.log = emit_lgamma_cancellation(code, otherwise.log);
    return (SignedLog){emit_ternary(code, OP_SELECT, condition, then.log, otherwise.log),
                       emit_ternary(code, OP_SELECT, condition, then.sign, otherwise.sign)};
}

static SignedLog lower_log_call(Bytecode *code, Expr e) {
    Expr a = e->args[0];
    switch (e->function) {
    case FN_HOLD:
        return lower_log(code, a);
    case FN_ABS:
        return make_positive_log(code, lower_log(code, a).log);
    case FN_GAMMA:
        return make_gamma_log(code, lower_log_gamma(code, a));
    case FN_FACTORIAL:
        return make_gamma_log(code, lower_log_gamma(code, ex_add_int(a, 1)));
    case FN_BETA:
        return make_gamma_log(code, lower_log_beta(code, a, e->args[1], ex_add(a, e->args[1])));
    case FN_CHOOSE:
        return lower_log_choose(code, e);
    case FN_EXPIT:
        return lower_log(code, ex_powi(ex_add_int(ex_exp(ex_neg(a)), 1), -1));
    case FN_SINH:
    case FN_COSH: {
        Expr doubled = (e->function == FN_SINH ? ex_sub : ex_add)(ex_exp(a), ex_exp(ex_neg(a)));
        return lower_log(code, ex_div(doubled, ex_int(2)));
    }
    case FN_PNORM:
        return make_positive_log(code, emit_binary(code, OP_LOG_PNORM, lower_value(code, a), 0));
    case FN_PGAMMA:
    case FN_PGAMMA_UPPER:
    case FN_PBETA:
    case FN_PT: {
        Instruction area = {OP_LOG_TAIL_AREA, .function = get_function_info(e->function)};
        return make_positive_log(code, lower_operation(code, area, e));
    }
    case FN_IF:
        return lower_log_conditional(code, e);
    case FN_INTEGRAL:
    case FN_SERIES:
        return lower_log_integral(code, e);
    default:
        return lower_log_directly(code, e);
    }
}

static SignedLog lower_log_constant(Bytecode *code, Expr e) {
    const double min_distance = 1e-3; // nearer to 1, the log of a rounded value loses three digits
    double value = ex_evaluate(e), size = fabs(value);
    bool is_accurate = value == 1 || (isnormal(value) && fabs(size - 1) > min_distance);
    int result =
        emit_constant(code, is_accurate ? log(size) : ex_evaluate_log_at(e, 0, NULL, NULL));
    return (SignedLog){result, emit_constant(code, signbit(value) ? -1 : 1)};
}

// Emits the log of the product `e`. A false indicator makes it zero even where other factors are
// undefined.
static SignedLog lower_log_product(Bytecode *code, Expr e) {
    SignedLog product = make_positive_log(code, 0);
    for (int k = 0; k < e->count; k++) {
        SignedLog factor = lower_log(code, e->args[k]);
        product.log = emit_binary(code, OP_ADD, product.log, factor.log);
        product.sign = emit_binary(code, OP_MULTIPLY, product.sign, factor.sign);
    }
    for (int k = 0; k < e->count; k++)
        if (ex_is_call(e->args[k], FN_IF) && ex_is_zero(e->args[k]->args[2]))
            product.log = emit_ternary(code, OP_SELECT, lower_value(code, e->args[k]->args[0]),
                                       emit_lgamma_cancellation(code, product.log),
                                       emit_constant(code, -INFINITY));
    return product;
}

static SignedLog lower_log_uncached(Bytecode *code, Expr e) {
    if (is_scalar_constant(e))
        return lower_log_constant(code, e);
    if (e->kind == EX_ADD)
        return lower_log_sum(code, e);
    if (e->kind == EX_POW)
        return lower_log_power(code, e);
    if (e->kind == EX_CALL)
        return lower_log_call(code, e);
    return e->kind == EX_MUL ? lower_log_product(code, e) : lower_log_directly(code, e);
}

SignedLog lower_log(Bytecode *code, Expr e) {
    MemoKey log_key = {(uintptr_t)e, .tag = MEMO_LOG};
    MemoKey sign_key = {(uintptr_t)e, .tag = MEMO_SIGN};
    SignedLog result = {.log = *bytecode_get_memo(code, log_key)};
    result.sign = *bytecode_get_memo(code, sign_key);
    if (result.log < 0) {
        result = lower_log_uncached(code, e);
        *bytecode_get_memo(code, log_key) = result.log;
        *bytecode_get_memo(code, sign_key) = result.sign;
    }
    return result;
}

int lower_strict_log(Bytecode *code, Expr e) {
    SignedLog parts = lower_log(code, e);
    const Instruction *sign = &code->instructions[parts.sign];
    int source = sign->op == OP_SIGN ? sign->operands[0] : parts.sign;
    return emit_binary(code, OP_ADD, parts.log, emit_binary(code, OP_CHECK_NONNEGATIVE, source, 0));
}
