// Emits the value of an expression.
#include "eval/lower.h"
#include "expr/evaluate.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

bool is_scalar_constant(Expr e) {
    return !(e->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED | CONTAINS_COLUMN | CONTAINS_INTEGRAL));
}

static int mark_failed(Bytecode *code) {
    code->failed = true;
    return 0;
}

// Combines the arguments of `e` with `op`, those with the fewest dependencies first, so that loops
// recompute as little as possible.
static int lower_associative(Bytecode *code, Opcode op, Expr e) {
    // In a sum, combine constants with the data before the inputs: (y − 1e6) − θ.
    const unsigned second = op == OP_ADD ? DEPENDS_ON_ROW : DEPENDS_ON_INPUT;
    const unsigned all = DEPENDS_ON_INPUT | DEPENDS_ON_ROW,
                   order[] = {0, second, all ^ second, all};
    int *parts = NEW_ARRAY(int, e->count), result = -1;
    for (int k = 0; k < e->count; k++)
        parts[k] = lower_value(code, e->args[k]);
    for (int rank = 0; rank < LENGTH(order); rank++)
        for (int k = 0; k < e->count; k++)
            if (code->instructions[parts[k]].dependencies == order[rank])
                result = result < 0 ? parts[k] : emit_binary(code, op, result, parts[k]);
    return result;
}

static int lower_via_log(Bytecode *code, Expr e) {
    SignedLog parts = lower_log(code, e);
    return emit_binary(code, OP_MULTIPLY, parts.sign,
                       emit_binary(code, OP_EXP, emit_lgamma_cancellation(code, parts.log), 0));
}

static int lower_sum(Bytecode *code, Expr e) {
    bool has_constant = e->count == 2 && ex_is_numeric(e->args[0]);
    Expr ratio = has_constant ? ex_neg(ex_div(e->args[1], e->args[0])) : NULL;
    if (!ratio || !ex_is_exp(ratio))
        return lower_associative(code, OP_ADD, e);
    int difference = emit_binary(code, OP_EXPM1, lower_value(code, ex_get_exponent(ratio)), 0);
    return emit_scaling(code, -ex_evaluate(e->args[0]), difference);
}

static int lower_product(Bytecode *code, Expr e) {
    int unsafe_count = 0;
    for (int k = 0; k < e->count; k++)
        unsafe_count += !is_overflow_safe(e->args[k]);
    return unsafe_count > 1 ? lower_via_log(code, e) : lower_associative(code, OP_MULTIPLY, e);
}

static int lower_integer_power(Bytecode *code, int base, long exponent) {
    if (exponent < 0)
        return emit_binary(code, OP_DIVIDE, emit_constant(code, 1),
                           lower_integer_power(code, base, -exponent));
    if (exponent <= 1)
        return exponent ? base : emit_constant(code, 1);
    int half = lower_integer_power(code, base, exponent / 2);
    int square = emit_binary(code, OP_MULTIPLY, half, half);
    return exponent % 2 ? emit_binary(code, OP_MULTIPLY, square, base) : square;
}

static int lower_power(Bytecode *code, Expr e) {
    enum { MAX_HALF_EXPONENT = 16 };
    if (ex_is_exp(e))
        return emit_binary(code, OP_EXP,
                           emit_lgamma_cancellation(code, lower_value(code, e->args[1])), 0);
    int base = lower_value(code, e->args[0]), exponent = lower_value(code, e->args[1]);
    const Instruction *instruction = &code->instructions[exponent];
    double doubled = 2 * instruction->constant;
    if (instruction->op != OP_CONSTANT || doubled != floor(doubled) ||
        fabs(doubled) > MAX_HALF_EXPONENT)
        return ex_is_kind(e->args[0], EX_ADD) && ex_is_one(e->args[0]->args[0])
                   ? lower_via_log(code, e)
                   : emit_binary(code, OP_POWER, base, exponent);
    long halves = (long)doubled;
    return halves % 2 ? lower_integer_power(code, emit_binary(code, OP_SQRT, base, 0), halves)
                      : lower_integer_power(code, base, halves / 2);
}

int lower_operation(Bytecode *code, Instruction instruction, Expr e) {
    for (int k = 0; k < e->count; k++)
        instruction.operands[k] = lower_value(code, e->args[k]);
    return emit_instruction(code, instruction);
}

static int lower_negation(Bytecode *code, int condition) {
    return emit_binary(code, OP_SUBTRACT, emit_constant(code, 1), condition);
}

// Emits `and` or `or` with short-circuit semantics: later arguments may be undefined once the
// result is determined.
static int lower_connective(Bytecode *code, Expr e) {
    int one = emit_constant(code, 1);
    bool is_and = e->function == FN_AND;
    int result = is_and ? one : 0;
    for (int k = 0; k < e->count; k++) {
        int part = lower_value(code, e->args[k]);
        result = emit_ternary(code, OP_SELECT, result, is_and ? part : one, is_and ? 0 : part);
    }
    return result;
}

// Emits a call of a function that has an opcode of its own, or an evaluator in the function table.
static int lower_table_function(Bytecode *code, Expr e) {
    static const struct {
        Function function;
        Opcode op;
    } opcodes[] = {{FN_ABS, OP_ABS},
                   {FN_IF, OP_SELECT},
                   {FN_SAMPLE_MIN, OP_REDUCE_MIN},
                   {FN_EQUAL, OP_EQUAL},
                   {FN_LESS, OP_LESS},
                   {FN_SAMPLE_MAX, OP_REDUCE_MAX},
                   {FN_LESS_EQUAL, OP_LESS_EQUAL}};
    for (int k = 0; k < LENGTH(opcodes); k++)
        if (opcodes[k].function == e->function)
            return lower_operation(code, (Instruction){.op = opcodes[k].op}, e);
    // These have interval bounds only for their logs.
    if (code->is_for_intervals && (ex_has_trait(e, TRAIT_GAMMA_PRODUCT | TRAIT_TAIL_AREA) ||
                                   e->function == FN_EXPIT || e->function == FN_COSH))
        return lower_via_log(code, e);
    const FunctionInfo *info = get_function_info(e->function);
    if (!info->real1 && !info->real2 && !info->real3)
        return mark_failed(code);
    return lower_operation(code, (Instruction){OP_CALL, .function = info}, e);
}

static int lower_call(Bytecode *code, Expr e) {
    switch (e->function) {
    case FN_HOLD:
        return lower_value(code, e->args[0]);
    case FN_LOG:
        return lower_strict_log(code, e->args[0]);
    case FN_LGAMMA:
        return lower_log(code, ex_call1(FN_GAMMA, e->args[0])).log;
    case FN_MIN:
    case FN_MAX:
        return lower_associative(code, e->function == FN_MIN ? OP_MIN : OP_MAX, e);
    case FN_NOT_EQUAL:
        return lower_negation(code, lower_operation(code, (Instruction){.op = OP_EQUAL}, e));
    case FN_NOT:
        return lower_negation(code, lower_value(code, e->args[0]));
    case FN_AND:
    case FN_OR:
        return lower_connective(code, e);
    case FN_SUM:
        return emit_sum(code, lower_value(code, e->args[0]));
    case FN_COUNT: {
        int items = lower_value(code, e->args[0]);
        return emit_constant(code, (double)code->instructions[items].row_count);
    }
    case FN_INTEGRAL:
    case FN_SERIES:
        return lower_via_log(code, e);
    default:
        return lower_table_function(code, e);
    }
}

static int lower_value_uncached(Bytecode *code, Expr e) {
    budget_consume(1); // lowering takes linear time, so it completes even if this fails
    if (ex_is_call(e, FN_LIST))
        return mark_failed(code);
    if (is_scalar_constant(e))
        return emit_constant(code, ex_evaluate(e));
    switch (e->kind) {
    case EX_COLUMN:
        return emit_instruction(code, (Instruction){OP_COLUMN, .dependencies = DEPENDS_ON_ROW,
                                                    .row_count = e->column->count,
                                                    .column = e->column->values});
    case EX_ADD:
        return lower_sum(code, e);
    case EX_MUL:
        return lower_product(code, e);
    case EX_POW:
        return lower_power(code, e);
    case EX_CALL:
        return lower_call(code, e);
    default:
        return mark_failed(code);
    }
}

int lower_value(Bytecode *code, Expr e) {
    int input = exprs_find_index(code->inputs, e);
    if (input >= 0)
        return input + 1;
    MemoKey key = {(uintptr_t)e, .tag = MEMO_VALUE};
    int result = *bytecode_get_memo(code, key);
    if (result < 0) {
        result = lower_value_uncached(code, e);
        *bytecode_get_memo(code, key) = result;
    }
    return result;
}
