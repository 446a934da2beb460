// Reductions over columns: one block of rows at a time, in loops that the compiler can vectorise.
#include "eval/bytecode.h"
#include "eval/jet.h"
#include "eval/row_blocks.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { LANE_COUNT = 4, BLOCK_SIZE = 256, ROWS_BETWEEN_CHECKS = 256 * BLOCK_SIZE };

// Sorting rows into blocks costs about as much as RUNS_BETWEEN_PROBES sums over them, and bounding
// the blocks about as much as summing MIN_SORTED_ROWS rows.
enum { RUNS_BETWEEN_PROBES = 16, MIN_SORTED_ROWS = 1500 };
// The relative width to which outward rounding widens the bounds on a constant term.
static const double CONSTANT_TOLERANCE = 32 * DBL_EPSILON;

typedef enum { FROM_REGISTER, FROM_COLUMN, COMPUTED } OperandSource;

typedef struct LoopStep {
    OperandSource origin;
    Opcode op;
    int source; // the register that this step computes
    const struct LoopStep *operands[MAX_OPERANDS];
    const double *column;
    const double *values; // of the current block
    double *buffer;
} LoopStep;

typedef struct {
    int count;
    LoopStep **items;
} LoopSteps;

struct ReductionLoop {
    Opcode op;
    size_t row_count;
    LoopSteps steps[COMPUTED + 1]; // indexed by OperandSource
    const LoopStep *reduced;
    double *gathered;
    unsigned long run_count;
    // Set once most terms are seen to be equal, as they are outside the window of a box or a peak.
    RowBlocks blocks;
    Jet *bounds; // of each register, over one of `blocks`
};

static int clamp_count(size_t a, int b) {
    return a < (size_t)b ? (int)a : b;
}

const double *bytecode_compute_column(Bytecode *code, int a) {
    if (code->instructions[a].op == OP_COLUMN)
        return code->instructions[a].column;
    Instruction gather = {OP_GATHER, .operands = {a}, .row_count = code->instructions[a].row_count};
    ReductionLoop *loop = reduction_create(code, &gather);
    reduction_run(loop, code, NULL);
    code->instructions[a] = (Instruction){OP_COLUMN, .dependencies = DEPENDS_ON_ROW,
                                          .row_count = gather.row_count, .column = loop->gathered};
    return loop->gathered;
}

static const LoopStep *add_step(ReductionLoop *loop, Bytecode *code, int a, bool is_repeated) {
    for (OperandSource origin = FROM_REGISTER; origin <= COMPUTED; origin++)
        for (int k = 0; k < loop->steps[origin].count; k++)
            if (loop->steps[origin].items[k]->source == a)
                return loop->steps[origin].items[k];
    if (is_repeated && code->instructions[a].dependencies == DEPENDS_ON_ROW)
        bytecode_compute_column(code, a);
    const Instruction *instruction = &code->instructions[a];
    LoopStep *step = NEW(LoopStep);
    int lane_groups = (clamp_count(loop->row_count, BLOCK_SIZE) + LANE_COUNT - 1) / LANE_COUNT;
    double *buffer = NEW_DOUBLES(lane_groups * LANE_COUNT);
    *step = (LoopStep){FROM_REGISTER, instruction->op, a, .values = buffer, .buffer = buffer};
    if (instruction->op == OP_COLUMN) {
        step->origin = FROM_COLUMN;
        step->column = instruction->column;
        if (loop->row_count <= BLOCK_SIZE)
            memcpy(buffer, step->column, sizeof(double) * loop->row_count);
    } else if (instruction->dependencies & DEPENDS_ON_ROW) {
        step->origin = COMPUTED;
        for (int k = 0; k < MAX_OPERANDS; k++)
            step->operands[k] = add_step(loop, code, instruction->operands[k], is_repeated);
    }
    LoopSteps *steps = &loop->steps[step->origin];
    APPEND(steps->items, steps->count, step);
    return step;
}

ReductionLoop *reduction_create(Bytecode *code, const Instruction *reduction) {
    ReductionLoop *loop = NEW(ReductionLoop);
    loop->op = reduction->op;
    loop->row_count = reduction->row_count;
    if (loop->op == OP_GATHER)
        loop->gathered = NEW_DOUBLES(loop->row_count);
    loop->reduced =
        add_step(loop, code, reduction->operands[0], reduction->dependencies & DEPENDS_ON_INPUT);
    return loop;
}

const double *reduction_get_rows(const ReductionLoop *loop) {
    return loop->gathered;
}

#define COMPUTE_IN_LANES(formula)                                                                  \
    for (int first = 0; first < count;                                                             \
         first += LANE_COUNT, out += LANE_COUNT, a += LANE_COUNT, b += LANE_COUNT)                 \
        for (int k = 0; k < LANE_COUNT; k++)                                                       \
            out[k] = (formula);                                                                    \
    return true

static bool compute_in_lanes(Opcode op, int count, double *restrict out, const double *restrict a,
                             const double *restrict b) {
    switch (op) {
    case OP_ADD:
        COMPUTE_IN_LANES(a[k] + b[k]);
    case OP_SUBTRACT:
        COMPUTE_IN_LANES(a[k] - b[k]);
    case OP_MULTIPLY:
        COMPUTE_IN_LANES(a[k] * b[k]);
    case OP_DIVIDE:
        COMPUTE_IN_LANES(a[k] / b[k]);
    case OP_MULTIPLY_OR_ZERO:
        COMPUTE_IN_LANES(a[k] == 0 ? 0 : a[k] * b[k]);
    case OP_ABS:
        COMPUTE_IN_LANES(fabs(a[k]));
    case OP_SIGN:
        COMPUTE_IN_LANES(a[k] < 0 ? -1.0 : 1.0);
    case OP_CHECK_NONNEGATIVE:
        COMPUTE_IN_LANES(a[k] >= 0 ? 0.0 : NAN);
    case OP_MAX:
        COMPUTE_IN_LANES(a[k] > b[k] || isnan(a[k]) ? a[k] : b[k]);
    case OP_LESS:
        COMPUTE_IN_LANES(isunordered(a[k], b[k]) ? NAN : (double)(a[k] < b[k]));
    default:
        return false;
    }
}

static void compute_step(LoopStep *step, const Bytecode *code, int count) {
    const double *a = step->operands[0]->values, *b = step->operands[1]->values;
    if (compute_in_lanes(step->op, count, step->buffer, a, b))
        return;
    const Instruction *instruction = &code->instructions[step->source];
    const double *c = step->operands[2]->values;
    if (instruction->op == OP_SELECT) {
        for (int row = 0; row < count; row++)
            step->buffer[row] = isnan(a[row]) ? NAN : a[row] != 0 ? b[row] : c[row];
        return;
    }
    if (instruction->op == OP_EXP) {
        // libm reports underflow by a slow path, which most rows of a narrow peak would take.
        const double min_log = -746; // e^min_log rounds to 0
        for (int row = 0; row < count; row++)
            step->buffer[row] = a[row] < min_log ? 0 : exp(a[row]);
        return;
    }
    if (instruction->op < OP_LOG_INTEGRAL) {
        for (int row = 0; row < count; row++)
            step->buffer[row] = evaluate_elementary(instruction, a[row], b[row], c[row]);
        return;
    }
    for (int row = 0; row < count; row++) {
        double operands[MAX_OPERANDS];
        for (int k = 0; k < MAX_OPERANDS; k++)
            operands[k] = step->operands[k]->values[row];
        step->buffer[row] = evaluate_integral(instruction, operands, code->accuracy);
    }
}

static const double *run_block(ReductionLoop *loop, const Bytecode *code, size_t first, int count) {
    // A single block is in the buffers already.
    for (int k = 0; loop->row_count > BLOCK_SIZE && k < loop->steps[FROM_COLUMN].count; k++) {
        LoopStep *step = loop->steps[FROM_COLUMN].items[k];
        step->values = count % LANE_COUNT == 0
                           ? step->column + first
                           : memcpy(step->buffer, step->column + first, sizeof(double) * count);
    }
    for (int k = 0; k < loop->steps[COMPUTED].count; k++)
        compute_step(loop->steps[COMPUTED].items[k], code, count);
    return loop->reduced->values;
}

static double sum_block(const double *values, int count) {
    double lanes[LANE_COUNT] = {0};
    int row = 0;
    for (; row + LANE_COUNT <= count; row += LANE_COUNT)
        for (int k = 0; k < LANE_COUNT; k++)
            lanes[k] += values[row + k];
    for (; row < count; row++)
        lanes[0] += values[row];
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

// Returns Σ log |values| as the log of their product; if that overflows or underflows, recurses on
// each half.
static double sum_block_logs(const double *values, int count) {
    double even[LANE_COUNT] = {1, 1, 1, 1}, odd[LANE_COUNT] = {1, 1, 1, 1};
    int row = 0;
    for (; row + 2 * LANE_COUNT <= count; row += 2 * LANE_COUNT)
        for (int k = 0; k < LANE_COUNT; k++) {
            even[k] *= values[row + k];
            odd[k] *= values[row + LANE_COUNT + k];
        }
    double product = 1;
    for (; row < count; row++)
        product *= values[row];
    bool in_range = isnormal(product);
    for (int k = 0; count >= 2 * LANE_COUNT && k < LANE_COUNT; k++) {
        product *= even[k] * odd[k];
        in_range &= isnormal(product);
    }
    if (in_range || count == 1)
        return log(fabs(product));
    int half = count / 2;
    return sum_block_logs(values, half) + sum_block_logs(values + half, count - half);
}

static long double reduce_block(ReductionLoop *loop, const double *values, size_t first, int count,
                                long double accumulator) {
    if (loop->op == OP_SUM)
        return accumulator + sum_block(values, count);
    if (loop->op == OP_SUM_OF_LOGS)
        return accumulator + sum_block_logs(values, count);
    if (loop->op == OP_GATHER) {
        memcpy(loop->gathered + first, values, sizeof(double) * count);
        return 0;
    }
    const Instruction selector = {.op = loop->op == OP_REDUCE_MIN ? OP_MIN : OP_MAX};
    double extreme = first ? (double)accumulator : values[0];
    for (int row = 0; row < count; row++)
        extreme = evaluate_elementary(&selector, extreme, values[row], 0);
    return extreme;
}

// Combines the `row_count` rows from `first` into `result`. Returns NaN if Ctrl-C is pressed.
static long double reduce_rows_from(ReductionLoop *loop, const Bytecode *code, size_t first,
                                    size_t row_count, long double result) {
    for (size_t offset = 0; offset < row_count; offset += BLOCK_SIZE) {
        if (offset % ROWS_BETWEEN_CHECKS == BLOCK_SIZE &&
            !budget_poll_interrupt("Summing over the data", -1))
            return NAN;
        int count = clamp_count(row_count - offset, BLOCK_SIZE);
        const double *values = run_block(loop, code, first + offset, count);
        result = reduce_block(loop, values, first + offset, count, result);
    }
    return result;
}

static bool has_finite_columns(const ReductionLoop *loop) {
    for (int k = 0; k < loop->steps[FROM_COLUMN].count; k++)
        for (size_t row = 0; row < loop->row_count; row++)
            if (!isfinite(loop->steps[FROM_COLUMN].items[k]->column[row]))
                return false;
    return true;
}

// Returns whether `loop` is a long sum of elementary terms, a third of which equal the next.
static bool has_repeated_terms(ReductionLoop *loop, const Bytecode *code) {
    if ((loop->op != OP_SUM && loop->op != OP_SUM_OF_LOGS) || loop->row_count < MIN_SORTED_ROWS)
        return false;
    for (int k = 0; k < loop->steps[COMPUTED].count; k++) {
        // Interval arithmetic may divide log Γ between its two operations in another way.
        Opcode op = loop->steps[COMPUTED].items[k]->op;
        if (op >= OP_LOG_INTEGRAL || op == OP_LGAMMA_LEADING || op == OP_LGAMMA_REMAINDER)
            return false;
    }
    const double *values = run_block(loop, code, 0, BLOCK_SIZE);
    int repeat_count = 0;
    for (int row = 1; row < BLOCK_SIZE; row++)
        repeat_count += values[row] == values[row - 1];
    return 3 * repeat_count > BLOCK_SIZE && has_finite_columns(loop);
}

static void sort_into_blocks(ReductionLoop *loop, const Bytecode *code) {
    LoopSteps inputs = loop->steps[FROM_COLUMN];
    const double **columns = NEW_ARRAY(const double *, inputs.count);
    for (int k = 0; k < inputs.count; k++)
        columns[k] = inputs.items[k]->column;
    loop->blocks = row_blocks_create(columns, inputs.count, loop->row_count);
    // After Ctrl-C the blocks may not have their own columns yet.
    if (is_interrupt_pending())
        return;
    for (int k = 0; k < inputs.count; k++)
        inputs.items[k]->column = loop->blocks.columns[k];
    loop->bounds = NEW_ARRAY(Jet, code->count + 1);
}

// Interval programs have OP_LOG_SUM in place of OP_EXP_NEG_DISTANCE, so jet_evaluate omits that.
static void bound_step(const LoopStep *step, const Bytecode *code, Jet *bounds) {
    jet_evaluate((JetShape){0}, code, step->source, bounds);
    const Jet *a = &bounds[step->operands[0]->source], *b = &bounds[step->operands[1]->source];
    if (step->op == OP_EXP_NEG_DISTANCE && !jet_is_undefined(&bounds[step->source]))
        bounds[step->source].value =
            interval_exp(interval_negate(interval_abs(interval_subtract(a->value, b->value))));
}

// Returns whether interval arithmetic shows that every row of `block` has the same term.
static bool is_constant_on(ReductionLoop *loop, const Bytecode *code, const RowBlock *block) {
    for (int k = 0; k < loop->steps[FROM_COLUMN].count; k++)
        loop->bounds[loop->steps[FROM_COLUMN].items[k]->source].value = block->bounds[k];
    for (int k = 0; k < loop->steps[COMPUTED].count; k++)
        bound_step(loop->steps[COMPUTED].items[k], code, loop->bounds);
    const Jet *term = &loop->bounds[loop->reduced->source];
    return !(term->flags & MAY_BE_UNDEFINED) && isfinite(term->value.lo) &&
           term->value.hi - term->value.lo <= CONSTANT_TOLERANCE * fabs(term->value.lo);
}

// Returns the sum `loop`, evaluating only one row of each block on which its term is constant.
static double sum_by_blocks(ReductionLoop *loop, const Bytecode *code) {
    for (int k = 0; k < loop->steps[FROM_REGISTER].count; k++) {
        const LoopStep *step = loop->steps[FROM_REGISTER].items[k];
        jet_set_constant(&loop->bounds[step->source], *step->buffer);
    }
    long double sum = 0;
    for (int k = 0; k < loop->blocks.count; k++) {
        const RowBlock *block = &loop->blocks.items[k];
        if (is_constant_on(loop, code, block))
            sum += (long double)block->row_count * reduce_rows_from(loop, code, block->first, 1, 0);
        else
            sum = reduce_rows_from(loop, code, block->first, block->row_count, sum);
    }
    return budget_poll_interrupt("Summing over the data", -1) ? (double)sum : NAN;
}

double reduction_run(ReductionLoop *loop, const Bytecode *code, const double *registers) {
    int width = clamp_count(loop->row_count, BLOCK_SIZE);
    for (int k = 0; k < loop->steps[FROM_REGISTER].count; k++) {
        const LoopStep *step = loop->steps[FROM_REGISTER].items[k];
        int a = step->source;
        double value = registers ? registers[a] : code->instructions[a].constant,
               *buffer = step->buffer;
        if (*buffer == value && signbit(*buffer) == signbit(value))
            continue;
        for (int row = 0; row < width; row++)
            buffer[row] = value;
    }
    if (!loop->bounds && ++loop->run_count % RUNS_BETWEEN_PROBES == 0 &&
        has_repeated_terms(loop, code))
        sort_into_blocks(loop, code);
    return loop->bounds ? sum_by_blocks(loop, code)
                        : (double)reduce_rows_from(loop, code, 0, loop->row_count, 0);
}
