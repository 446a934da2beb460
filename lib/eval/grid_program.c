#include "eval/grid_program.h"

#include "eval/lower.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// What a register depends on.
enum { FIRST_AXIS = 1, SECOND_AXIS = 2, BOTH_AXES = 3, SCALARS = 4, CONSTANTS = 8 };

typedef struct {
    unsigned dependencies;
    bool is_needed;
    double *values; // one for each point of the axes in `dependencies`
} GridRegister;

struct GridProgram {
    const Bytecode *code;
    int first_axis, axis_count, point_count;
    int result;
    unsigned changed;
    GridRegister *registers;
    double *output;
};

static int count_values(unsigned dependencies, int point_count) {
    return (dependencies & FIRST_AXIS ? point_count : 1) *
           (dependencies & SECOND_AXIS ? point_count : 1);
}

// Returns false if a needed instruction is not elementary.
static bool allocate_registers(GridProgram *program, int capacity) {
    const Bytecode *code = program->code;
    GridRegister *registers = program->registers = NEW_ARRAY(GridRegister, code->count);
    registers[program->result].is_needed = true;
    for (int k = code->count - 1; k > 0; k--)
        for (int j = 0; registers[k].is_needed && j < MAX_OPERANDS; j++)
            registers[code->instructions[k].operands[j]].is_needed = true;
    for (int k = 0; k < code->count; k++) {
        const Instruction *instruction = &code->instructions[k];
        int axis = k - 1 - program->first_axis;
        unsigned dependencies = instruction->op != OP_INPUT               ? CONSTANTS
                                : axis < 0 || axis >= program->axis_count ? SCALARS
                                : axis                                    ? SECOND_AXIS
                                                                          : FIRST_AXIS;
        for (int j = 0; instruction->op > OP_COLUMN && j < MAX_OPERANDS; j++)
            dependencies |= registers[instruction->operands[j]].dependencies;
        registers[k].dependencies = dependencies;
        registers[k].values = NEW_DOUBLES(count_values(dependencies, capacity));
        *registers[k].values = instruction->op == OP_CONSTANT ? instruction->constant : 0;
        if (registers[k].is_needed &&
            (instruction->op == OP_COLUMN || instruction->op >= OP_LOG_INTEGRAL))
            return false;
    }
    return true;
}

GridProgram *grid_program_compile(Expr e, ExprList inputs, int first_axis, int axis_count,
                                  int capacity) {
    if (!ex_is_valid(e))
        return NULL;
    Bytecode *code = bytecode_create(inputs);
    GridProgram program = {code, first_axis, axis_count, .changed = CONSTANTS};
    program.result = emit_lgamma_cancellation(code, lower_log(code, e).log);
    bytecode_finish(code);
    program.output = NEW_DOUBLES(count_values(axis_count > 1 ? BOTH_AXES : FIRST_AXIS, capacity));
    return !code->failed && allocate_registers(&program, capacity) ? COPY(&program) : NULL;
}

void grid_program_set_axes(GridProgram *program, int count, const double *points) {
    program->point_count = count;
    program->changed |= BOTH_AXES;
    for (int axis = 0; axis < program->axis_count; axis++, points += count)
        memcpy(program->registers[1 + program->first_axis + axis].values, points,
               sizeof *points * (size_t)count);
}

// The values of a register along one line of the grid.
typedef struct {
    const double *values;
    size_t stride;
} Line;

// Returns `source` along the first of `axes`, at point `index` of the second if there are both.
static Line get_line(const GridProgram *program, const GridRegister *source, unsigned axes,
                     int index) {
    unsigned along = axes & FIRST_AXIS ? FIRST_AXIS : SECOND_AXIS;
    int length = count_values(source->dependencies & FIRST_AXIS, program->point_count);
    return (Line){source->values + (source->dependencies & SECOND_AXIS ? index * length : 0),
                  (source->dependencies & along) != 0};
}

// Returns log |1 + x| with a relative error below 1e-13, in a third of the time of log1p.
static double compute_log1p(double x) {
    const double min_magnitude = 0.002;
    return fabs(x) > min_magnitude ? log(fabs(1 + x)) : log1p(x);
}

#define COMPUTE_LINE(formula)                                                                      \
    for (size_t k = 0; k < count; k++) {                                                           \
        double a = x.values[k * x.stride], b = y.values[k * y.stride];                             \
        (void)b;                                                                                   \
        out[k] = (formula);                                                                        \
    }                                                                                              \
    return

static void compute_line(const Instruction *instruction, size_t count, double *out, Line x, Line y,
                         Line z) {
    switch (instruction->op) {
    case OP_ADD:
        COMPUTE_LINE(a + b);
    case OP_SUBTRACT:
        COMPUTE_LINE(a - b);
    case OP_MULTIPLY:
        COMPUTE_LINE(a * b);
    case OP_DIVIDE:
        COMPUTE_LINE(a / b);
    case OP_MULTIPLY_OR_ZERO:
        COMPUTE_LINE(a == 0 ? 0 : a * b);
    case OP_LOG1P:
        COMPUTE_LINE(compute_log1p(a));
    case OP_MAX:
        COMPUTE_LINE(a > b || isnan(a) ? a : b);
    case OP_EXP:
        COMPUTE_LINE(exp(a));
    case OP_EXP_NEG_DISTANCE:
        COMPUTE_LINE(isinf(a) && a == b ? 0 : exp(-fabs(a - b)));
    default:
        COMPUTE_LINE(evaluate_elementary(instruction, a, b, z.values[k * z.stride]));
    }
}

// Computes a power over both axes from the logs of its `base`, which has at most one.
static void compute_power(const GridProgram *program, const GridRegister *base,
                          const GridRegister *exponent, double *out) {
    size_t count = (size_t)program->point_count;
    GridRegister logs = {base->dependencies, .values = program->output};
    for (int k = 0; k < count_values(base->dependencies, program->point_count); k++)
        logs.values[k] = log(base->values[k]);
    for (int index = 0; index < program->point_count; index++) {
        Line x = get_line(program, &logs, BOTH_AXES, index),
             y = get_line(program, exponent, BOTH_AXES, index),
             z = get_line(program, base, BOTH_AXES, index);
        for (size_t k = 0; k < count; k++) {
            double a = x.values[k * x.stride], b = y.values[k * y.stride];
            *out++ = isfinite(a) ? exp(a * b) : pow(z.values[k * z.stride], b);
        }
    }
}

static void compute_register(const GridProgram *program, int index) {
    const Instruction *instruction = &program->code->instructions[index];
    const GridRegister *target = &program->registers[index], *sources[3];
    unsigned axes = target->dependencies & BOTH_AXES;
    bool is_flat = true; // every operand has all of `axes` or none
    for (int j = 0; j < LENGTH(sources); j++) {
        sources[j] = &program->registers[instruction->operands[j]];
        unsigned source_axes = sources[j]->dependencies & BOTH_AXES;
        is_flat &= source_axes == axes || !source_axes;
    }
    if (instruction->op == OP_POWER && axes == BOTH_AXES &&
        (sources[0]->dependencies & BOTH_AXES) != BOTH_AXES) {
        compute_power(program, sources[0], sources[1], target->values);
        return;
    }
    size_t length =
        (size_t)(is_flat ? count_values(axes, program->point_count) : program->point_count);
    for (int line = 0; line < (is_flat ? 1 : program->point_count); line++)
        compute_line(instruction, length, target->values + (size_t)line * length,
                     get_line(program, sources[0], axes, line),
                     get_line(program, sources[1], axes, line),
                     get_line(program, sources[2], axes, line));
}

const double *grid_program_run(GridProgram *program, const double *scalars) {
    const Bytecode *code = program->code;
    for (int k = 1; k < code->count; k++) {
        const GridRegister *target = &program->registers[k];
        if (code->instructions[k].op == OP_INPUT && target->dependencies == SCALARS)
            *target->values = *scalars++;
        else if (target->is_needed && code->instructions[k].op > OP_COLUMN &&
                 (target->dependencies & (program->changed | SCALARS)))
            compute_register(program, k);
    }
    program->changed = 0;
    const GridRegister *result = &program->registers[program->result];
    unsigned axes = program->axis_count > 1 ? BOTH_AXES : FIRST_AXIS;
    if ((result->dependencies & BOTH_AXES) == axes)
        return result->values;
    double *out = program->output;
    for (int index = 0; index < (axes == BOTH_AXES ? program->point_count : 1); index++) {
        Line line = get_line(program, result, axes, index);
        for (size_t k = 0; k < (size_t)program->point_count; k++)
            *out++ = line.values[k * line.stride];
    }
    return program->output;
}
