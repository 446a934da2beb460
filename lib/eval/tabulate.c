// Recognises the sums over rows that have a TabulatedSum.
#include "eval/tabulated_sum.h"
#include "runtime/heap.h"

enum { NO_MATCH = -1, MAX_MATCH_DEPTH = 8 };

static bool is_data_column(const Bytecode *code, int a) {
    return code->instructions[a].dependencies == DEPENDS_ON_ROW;
}

static bool is_invariant(const Bytecode *code, int a) {
    return !(code->instructions[a].dependencies & DEPENDS_ON_ROW);
}

static int emit_lookup(Bytecode *code, const TabulatedSum *sum, int argument) {
    return sum ? emit_instruction(code, (Instruction){OP_TABULATED_SUM, {argument}, .sum = sum})
               : NO_MATCH;
}

// Emits Σ|y ± θ|, which has a kink at every row and is evaluated at many points.
static int emit_distance_sum(Bytecode *code, Instruction difference) {
    bool is_additive = difference.op == OP_ADD || difference.op == OP_SUBTRACT;
    for (int side = 0; is_additive && side < 2; side++) {
        int data = difference.operands[side], point = difference.operands[1 - side];
        if (!is_data_column(code, data) ||
            code->instructions[point].dependencies != DEPENDS_ON_INPUT)
            continue;
        const TabulatedSum *sum =
            create_distance_sum(bytecode_compute_column(code, data), difference.row_count);
        return emit_lookup(code, sum, emit_scaling(code, difference.op == OP_ADD ? -1 : 1, point));
    }
    return NO_MATCH;
}

// Emits the log of register `a` if it is built from exponentials and positive constants by sums,
// products and quotients. Its derivatives then have tight bounds.
static int emit_positive_log(Bytecode *code, int a, int depth) {
    Instruction instruction = code->instructions[a];
    Opcode op = instruction.op;
    if (op == OP_EXP)
        return instruction.operands[0];
    if (op == OP_CONSTANT && instruction.constant > 0)
        return emit_constant(code, log(instruction.constant));
    if ((op != OP_ADD && op != OP_MULTIPLY && op != OP_DIVIDE) || depth == 0)
        return NO_MATCH;
    int first = emit_positive_log(code, instruction.operands[0], depth - 1);
    int second = first < 0 ? first : emit_positive_log(code, instruction.operands[1], depth - 1);
    if (second < 0)
        return NO_MATCH;
    return op == OP_ADD
               ? emit_ternary(code, OP_LOG_SUM, first, second, emit_constant(code, 1))
               : emit_binary(code, op == OP_MULTIPLY ? OP_ADD : OP_SUBTRACT, first, second);
}

// Emits the sum of the OP_LGAMMA_REMAINDER `term`.
static int emit_lgamma_sum(Bytecode *code, Instruction term) {
    int shape = term.operands[0], data = term.operands[1];
    if (!is_invariant(code, shape) || !is_data_column(code, data))
        return NO_MATCH;
    const double *counts = bytecode_compute_column(code, data);
    if (!code->is_for_intervals)
        return emit_lookup(code, create_lgamma_sum(counts, term.row_count), shape);
    int log_shape = emit_positive_log(code, shape, MAX_MATCH_DEPTH);
    int rising =
        log_shape < 0
            ? NO_MATCH
            : emit_lookup(code, create_rising_factorial_sum(counts, term.row_count), log_shape);
    if (rising < 0)
        return NO_MATCH;
    int base = emit_binary(code, OP_LGAMMA_REMAINDER, shape, 0);
    return emit_binary(code, OP_ADD, rising, emit_scaling(code, (double)term.row_count, base));
}

// Emits the derivative of register `a` with respect to the register `*data`, which it sets, if `a`
// is linear in that one column.
static int emit_row_slope(Bytecode *code, int a, int *data, int depth) {
    Instruction instruction = code->instructions[a];
    const int *operands = instruction.operands;
    if (is_invariant(code, a))
        return 0;
    if (is_data_column(code, a) && (*data == NO_MATCH || *data == a)) {
        *data = a;
        return emit_constant(code, 1);
    }
    bool is_additive = instruction.op == OP_ADD || instruction.op == OP_SUBTRACT;
    int side = is_invariant(code, operands[0]);
    if (is_data_column(code, a) || depth == 0 ||
        !(is_additive || (instruction.op == OP_MULTIPLY && is_invariant(code, operands[!side]))))
        return NO_MATCH;
    int first = emit_row_slope(code, operands[0], data, depth - 1);
    int second = first < 0 ? first : emit_row_slope(code, operands[1], data, depth - 1);
    if (second < 0)
        return NO_MATCH;
    return is_additive ? emit_binary(code, instruction.op, first, second)
                       : emit_binary(code, OP_MULTIPLY, side ? second : first, operands[!side]);
}

// Emits register `a`, which emit_row_slope has matched, with `value` in place of its column.
static int emit_at_value(Bytecode *code, int a, double value) {
    Instruction instruction = code->instructions[a];
    if (is_invariant(code, a) || is_data_column(code, a))
        return is_data_column(code, a) ? emit_constant(code, value) : a;
    int first = emit_at_value(code, instruction.operands[0], value);
    return emit_binary(code, instruction.op, first,
                       emit_at_value(code, instruction.operands[1], value));
}

// Returns the table of log Σ w·e^(x·d), where d is the difference between `values` and `*origin`,
// or if `is_power` that of their logs. `weights` may be NULL. Returns NULL unless the weights are
// nonnegative and every d is finite.
static const TabulatedSum *tabulate_exponentials(const double *values, const double *weights,
                                                 size_t row_count, bool is_power, double *origin) {
    double *offsets = NEW_DOUBLES(row_count), *kept_weights = NEW_DOUBLES(row_count), mean = 0;
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++) {
        kept_weights[count] = weights ? weights[row] : 1;
        offsets[count] = is_power ? log(values[row]) : values[row];
        if (!(kept_weights[count] >= 0 &&
              fabs(offsets[count]) + kept_weights[count] < sqrt(DBL_MAX)))
            return NULL;
        mean += offsets[count] / (double)row_count;
        count += kept_weights[count] > 0;
    }
    *origin = is_power ? exp(mean) : mean;
    for (size_t row = 0, index = 0; row < row_count; row++)
        if (!weights || weights[row] > 0)
            offsets[index++] = is_power ? log(values[row] / *origin) : values[row] - *origin;
    return count ? create_exponential_sum(offsets, kept_weights, count) : NULL;
}

// Emits the sum of `term`, times the column `weights` unless that is NULL, if it is e^(u + v·y) or
// (u·y)^v: that is its value at one y, times a sum that depends only on v.
static int emit_exponential_sum(Bytecode *code, Instruction term, const double *weights) {
    bool is_power = term.op == OP_POWER;
    int argument = term.operands[0], exponent = term.operands[1], data = NO_MATCH;
    Instruction base = code->instructions[argument];
    bool is_proportional = is_data_column(code, argument) ||
                           (base.op == OP_MULTIPLY && (is_data_column(code, base.operands[0]) ||
                                                       is_data_column(code, base.operands[1])));
    if (is_power ? !is_proportional || !is_invariant(code, exponent) : term.op != OP_EXP)
        return NO_MATCH;
    int slope = emit_row_slope(code, argument, &data, MAX_MATCH_DEPTH),
        rate = is_power ? exponent : slope;
    if (slope < 0 || data < 0 || (is_power && !code->instructions[rate].dependencies))
        return NO_MATCH;
    double origin = 0;
    const TabulatedSum *sum = tabulate_exponentials(bytecode_compute_column(code, data), weights,
                                                    term.row_count, is_power, &origin);
    if (!sum)
        return NO_MATCH;
    int log = emit_at_value(code, argument, origin), sign = emit_constant(code, 1);
    if (is_power) {
        int log_base = code->is_for_intervals ? emit_positive_log(code, log, MAX_MATCH_DEPTH) : -1;
        if (log_base < 0) {
            sign = emit_binary(code, OP_POWER, emit_binary(code, OP_SIGN, log, 0), exponent);
            log_base = emit_binary(code, OP_LOG, log, 0);
        }
        log = emit_binary(code, OP_MULTIPLY_OR_ZERO, exponent, log_base);
    }
    log = emit_binary(code, OP_ADD, log, emit_lookup(code, sum, rate));
    return emit_binary(code, OP_MULTIPLY, sign, emit_binary(code, OP_EXP, log, 0));
}

int emit_tabulated_sum(Bytecode *code, int a) {
    Instruction term = code->instructions[a];
    if (is_data_column(code, a))
        return NO_MATCH;
    if (term.op == OP_ABS)
        return emit_distance_sum(code, code->instructions[term.operands[0]]);
    if (term.op == OP_LGAMMA_REMAINDER)
        return emit_lgamma_sum(code, term);
    for (int side = 0; term.op == OP_MULTIPLY && side < 2; side++)
        if (is_data_column(code, term.operands[side])) {
            const double *weights = bytecode_compute_column(code, term.operands[side]);
            return emit_exponential_sum(code, code->instructions[term.operands[!side]], weights);
        }
    return emit_exponential_sum(code, term, NULL);
}
