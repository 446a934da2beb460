// Compiles and runs programs, with a higher-precision fallback for inaccurate results.
#include "eval/program.h"

#include "eval/lower.h"
#include "eval/rearrange.h"
#include "eval/tabulated_sum.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

// Larger samples are too slow to recompute in higher precision.
enum { MAX_ROWS_RECOMPUTED = 64 };
// A program is run again to test the effect of a cancelled term only up to this cost, and its log
// has no correct digit if that effect is larger than this.
static const double MAX_REPEATED_COST = 1e4, MAX_CANCELLED_CHANGE = 0.1;

// The parts of an instruction that every run reads, in one place.
typedef struct {
    uint64_t input_mask; // the step is run only if one of these inputs has changed
    Opcode op;
    int result, a, b;
} Step;

struct Program {
    Bytecode *code;
    int step_count;
    Step *steps;          // in the order of their evaluation
    int outer_step_count; // of the first steps, which do not depend on the last input
    double *values, *errors;
    double cost;
    uint64_t stale_mask; // the inputs to treat as changed in the next run

    // The result of a log program is the log of `recomputable` plus that of the expensive factors.
    bool is_log;
    Expr recomputable;
    PreciseLog *precise;
    PointTable recomputed; // values of `recomputable`, keyed by the only input
    int result, expensive_log, sign, expensive_sign;
    // If not 0, the log of an argument that is within its error of 0 is taken to be exact, and this
    // much below the log of that error.
    double cancelled_log_drop;
    bool has_uncertain_log; // the last run had such an argument
    bool has_cancellation;  // the argument of some log cancelled to 0 within its rounding error
};

static const uint64_t ALWAYS_STALE = 1;

// Returns the mask bit of input `k`. Bit 63 represents all inputs from 62 on.
static uint64_t get_input_bit(int k) {
    return (uint64_t)1 << (unsigned)(k < 62 ? k + 1 : 63);
}

// Returns the mask of the inputs on which each register of `code` depends.
static const uint64_t *compute_input_masks(const Bytecode *code) {
    uint64_t *masks = heap_alloc_bytes(sizeof *masks * (size_t)code->count);
    for (int k = 1; k < code->count; k++) {
        const Instruction *instruction = &code->instructions[k];
        if (k <= code->inputs.count)
            masks[k] = get_input_bit(k - 1);
        // An integral also depends on the requested accuracy.
        if (instruction->op == OP_LOG_INTEGRAL || instruction->op == OP_INTEGRAL_SIGN)
            masks[k] = ALWAYS_STALE;
        for (int j = 0; j < MAX_OPERANDS; j++)
            masks[k] |= masks[instruction->operands[j]];
        masks[k] = masks[k] || instruction->op <= OP_COLUMN ? masks[k] : ALWAYS_STALE;
    }
    return masks;
}

static double estimate_cost(const Instruction *instruction) {
    Opcode op = instruction->op;
    enum { INTEGRAL_COST = 100000, TRANSCENDENTAL_COST = 20 };
    if (op == OP_TABULATED_SUM)
        return instruction->sum->cost;
    double row_cost = op == OP_LOG_INTEGRAL         ? INTEGRAL_COST
                      : op > OP_SQRT && op < OP_SUM ? TRANSCENDENTAL_COST
                                                    : 1;
    return row_cost * fmax(1, (double)instruction->row_count);
}

// Returns the mask of the steps that a run repeats when only the last input of `code` has changed.
static uint64_t get_inner_mask(const Bytecode *code) {
    return ALWAYS_STALE | get_input_bit(code->inputs.count - 1);
}

// Moves to the front the steps of `program` that such a run skips, as every run of a slice does.
static void hoist_outer_steps(Program *program) {
    if (program->code->inputs.count < 2 || !program->step_count)
        return;
    const Step *steps = COPY_ARRAY(program->steps, program->step_count, 0);
    uint64_t inner_mask = get_inner_mask(program->code);
    for (int k = 0; k < program->step_count; k++)
        if (!(steps[k].input_mask & inner_mask))
            program->steps[program->outer_step_count++] = steps[k];
    for (int k = 0, count = program->outer_step_count; k < program->step_count; k++)
        if (steps[k].input_mask & inner_mask)
            program->steps[count++] = steps[k];
}

static Program *schedule_instructions(Program *program) {
    const Bytecode *code = program->code;
    bytecode_finish(program->code);
    if (code->failed || (code->instructions[program->result].dependencies & DEPENDS_ON_ROW))
        return NULL;
    bool *needed = heap_alloc_bytes((size_t)code->count);
    needed[program->result] = needed[program->expensive_log] = true;
    needed[program->sign] = needed[program->expensive_sign] = true;
    if (program->precise)
        precise_log_mark_registers(program->precise, needed);
    for (int k = code->count - 1; k > 0; k--)
        for (int j = 0; needed[k] && j < MAX_OPERANDS; j++)
            needed[code->instructions[k].operands[j]] = true;
    program->values = NEW_DOUBLES(code->count);
    program->errors = NEW_DOUBLES(code->count);
    program->stale_mask = UINT64_MAX;
    const uint64_t *masks = compute_input_masks(code);
    for (int k = 0; k < code->count; k++) {
        const Instruction *instruction = &code->instructions[k];
        if (instruction->op == OP_CONSTANT)
            program->values[k] = instruction->constant;
        if (!needed[k] || instruction->op <= OP_COLUMN)
            continue;
        program->cost += estimate_cost(instruction);
        if (!(instruction->dependencies & DEPENDS_ON_ROW))
            APPEND(program->steps, program->step_count,
                   (Step){masks[k], instruction->op, k, instruction->operands[0],
                          instruction->operands[1]});
    }
    hoist_outer_steps(program);
    return program;
}

static Program *create_program(int count, const Expr *inputs) {
    Program *program = NEW(Program);
    program->code = bytecode_create((ExprList){count, count ? COPY_ARRAY(inputs, count, 0) : NULL});
    return program;
}

size_t get_max_row_count(Expr e) {
    ExprList columns = ex_find_columns(e);
    size_t row_count = 0;
    for (int k = 0; k < columns.count; k++)
        if (columns.items[k]->column->count > row_count)
            row_count = columns.items[k]->column->count;
    return row_count;
}

static bool is_expensive(Expr e) {
    return (e->flags & CONTAINS_INTEGRAL) || get_max_row_count(e) > MAX_ROWS_RECOMPUTED;
}

Program *program_compile(Expr e, int count, const Expr *inputs) {
    if (!ex_is_valid(e))
        return NULL;
    Program *program = create_program(count, inputs);
    program->result = emit_lgamma_cancellation(program->code, lower_value(program->code, e));
    program->recomputable = is_expensive(e) ? NULL : e;
    return schedule_instructions(program);
}

static bool has_gamma(Expr e) {
    return ex_contains_call(e, FN_GAMMA) || ex_contains_call(e, FN_LGAMMA) ||
           ex_contains_call(e, FN_BETA);
}

// Returns the recomputable factors of `e` and stores the others in `expensive`. Gamma functions
// stay in one group, so that they can cancel.
static Expr split_expensive_factors(Expr e, Expr *expensive) {
    *expensive = ex_int(1);
    if (!is_expensive(e))
        return e;
    ExprList factors = ex_get_split_factors(e), groups[2] = {{0}, {0}};
    bool has_expensive_gamma = false;
    for (int k = 0; k < factors.count; k++)
        has_expensive_gamma |= is_expensive(factors.items[k]) && has_gamma(factors.items[k]);
    for (int k = 0; k < factors.count; k++) {
        Expr f = factors.items[k];
        exprs_add(&groups[is_expensive(f) || (has_expensive_gamma && has_gamma(f))], f);
    }
    *expensive = ex_mul_list(groups[1]);
    return ex_mul_list(groups[0]);
}

Program *program_compile_log(Expr e, int count, const Expr *inputs) {
    if (!ex_is_valid(e))
        return NULL;
    Program *program = create_program(count, inputs);
    Bytecode *code = program->code;
    Expr expensive_part = NULL;
    program->recomputable =
        split_expensive_factors(expand_trigamma_differences(e), &expensive_part);
    SignedLog recomputable = lower_log(code, program->recomputable);
    SignedLog expensive = lower_log(code, expensive_part);
    program->is_log = true;
    program->result = emit_lgamma_cancellation(code, recomputable.log);
    program->expensive_log = emit_lgamma_cancellation(code, expensive.log);
    program->sign = recomputable.sign;
    program->expensive_sign = expensive.sign;
    program->precise = precise_log_create(code, program->recomputable);
    code->failed |= code->instructions[program->expensive_log].dependencies & DEPENDS_ON_ROW;
    return schedule_instructions(program);
}

Program *program_compile_rows(Expr e, int count, const Expr *inputs) {
    if (!ex_is_valid(e))
        return NULL;
    Program *program = create_program(count, inputs);
    program->result = lower_value(program->code, e);
    if (program->code->instructions[program->result].dependencies & DEPENDS_ON_ROW)
        program->result = emit_binary(program->code, OP_GATHER, program->result, 0);
    return schedule_instructions(program);
}

// Handles register `k` if it is a log whose argument cancelled to its rounding error. If it is
// −inf, replaces it by the log of that error, which bounds the true value.
static void bound_cancelled_log(Program *program, int k) {
    Opcode op = program->code->instructions[k].op;
    double error = program->errors[program->code->instructions[k].operands[0]];
    if (!program->is_log || (op != OP_LOG && op != OP_LOG1P && op != OP_LOG1P_EXP) || !(error > 0))
        return;
    program->has_uncertain_log |= op == OP_LOG;
    if (op == OP_LOG && program->cancelled_log_drop != 0) {
        program->values[k] = log(error) - program->cancelled_log_drop;
        program->errors[k] = 0;
    } else if (program->values[k] == -INFINITY) {
        program->values[k] = log(error);
        program->errors[k] = INFINITY;
        program->has_cancellation = true;
    } else {
        return;
    }
    program->stale_mask = UINT64_MAX;
}

// Like evaluate_with_error, for a sum, difference or product. Most steps are these, so it is
// inlined.
static inline void evaluate_arithmetic(const Step *step, double *values, double *errors) {
    double x = values[step->a], y = values[step->b], x_error = errors[step->a],
           y_error = errors[step->b];
    bool is_product = step->op == OP_MULTIPLY;
    double result = is_product ? x * y : step->op == OP_ADD ? x + y : x - y;
    errors[step->result] = DBL_EPSILON / 2 * fabs(result) +
                           (is_product ? fabs(x) * y_error + fabs(y) * x_error : x_error + y_error);
    values[step->result] = result;
}

static void execute_steps(Program *program, const double *inputs) {
    const Bytecode *code = program->code;
    double *values = program->values, *errors = program->errors;
    uint64_t changed = program->stale_mask | ALWAYS_STALE;
    for (int k = 0; k < code->inputs.count; k++) {
        changed |= values[k + 1] == inputs[k] && inputs[k] != 0 ? 0 : get_input_bit(k);
        values[k + 1] = inputs[k];
    }
    program->stale_mask = 0;
    program->has_cancellation = program->has_uncertain_log = false;
    const Step *steps = program->steps;
    int first = changed & ~get_inner_mask(code) ? 0 : program->outer_step_count;
    for (int index = first, count = program->step_count; index < count; index++) {
        const Step *step = &steps[index];
        if (!(step->input_mask & changed))
            continue;
        if (step->op <= OP_MULTIPLY) {
            evaluate_arithmetic(step, values, errors);
            continue;
        }
        int k = step->result;
        const Instruction *instruction = &code->instructions[k];
        if (instruction->op >= OP_LOG_INTEGRAL) {
            values[k] = evaluate_instruction(code, instruction, values);
            errors[k] = DBL_EPSILON * fabs(values[k]);
            if (isnan(values[k])) // it may have been interrupted
                program->stale_mask |= step->input_mask;
            if (instruction->op == OP_LOG_INTEGRAL)
                errors[k] += code->accuracy / 16;
            if (instruction->op == OP_SUM_OF_LOGS)
                errors[k] += DBL_EPSILON * sqrt((double)instruction->row_count);
            continue;
        }
        evaluate_with_error(instruction, k, values, errors);
        if (values[k] == -INFINITY || errors[k] == INFINITY)
            bound_cancelled_log(program, k);
    }
}

// Returns whether `program->recomputable` can be evaluated in higher precision at the current
// inputs. That is slow, so it is disabled once the statement has consumed RECOMPUTE_BUDGET.
static bool can_recompute(const Program *program) {
    enum { RECOMPUTE_BUDGET = 6000000 };
    for (int k = 0; k < program->code->inputs.count; k++)
        if (!isfinite(program->values[k + 1]) || program->code->inputs.items[k]->kind != EX_SYMBOL)
            return false;
    return program->recomputable && budget_get_consumed() < RECOMPUTE_BUDGET;
}

// Runs the log `program`. A term that cancels to its rounding error makes the error of the result
// infinite, even if another term is far larger; so the result is then compared at both extremes of
// that term, and their difference is its error.
static void execute_log_steps(Program *program, const double *inputs, double accuracy) {
    const double drops[] = {-2, 30}; // the error of the term may itself be underestimated
    execute_steps(program, inputs);
    double *error = &program->errors[program->result], results[LENGTH(drops)];
    if (*error < INFINITY || !program->has_uncertain_log || program->cost > MAX_REPEATED_COST)
        return;
    for (int k = 0; k < LENGTH(drops); k++) {
        program->cancelled_log_drop = drops[k];
        program->stale_mask = UINT64_MAX;
        execute_steps(program, inputs);
        results[k] = program->values[program->result];
    }
    program->cancelled_log_drop = 0;
    program->stale_mask = UINT64_MAX;
    *error += fabs(results[0] - results[1]);
    if (!(*error < (can_recompute(program) ? accuracy : MAX_CANCELLED_CHANGE)))
        execute_steps(program, inputs);
}

static double recompute_value(const Program *program, const double *inputs) {
    ExprList symbols = program->code->inputs;
    return ex_evaluate_at(program->recomputable, symbols.count, symbols.items, inputs);
}

// Returns recompute_value, from a cache if `program` has one input: each expectation evaluates a
// kernel at the same points.
static double get_recomputed_value(Program *program, const double *inputs) {
    bool has_cache = program->code->inputs.count == 1;
    const double *cached = has_cache ? *point_table_get_slot(&program->recomputed, *inputs) : NULL;
    double value = cached ? *cached : recompute_value(program, inputs);
    if (has_cache && !cached && !isnan(value))
        *point_table_get_slot(&program->recomputed, *inputs) = COPY(&value);
    return value;
}

// Returns whether `result` is too small to be worth recomputing: far below `log_offset` or, in a
// mode search, inaccurate and far below any relevant value. Recomputing it could take seconds.
static bool is_negligible(double result, double error, double log_offset, double accuracy) {
    const double min_search_accuracy = SEARCH_ACCURACY / 1e3; // quadrature requests more
    const double max_search_error = 0.1, min_relevant_log = -200;
    if (accuracy < min_search_accuracy)
        return result < UNDERFLOW_LOG && log_offset != 0;
    return result < UNDERFLOW_LOG ||
           (!(error < max_search_error) && !(log_offset + result > min_relevant_log));
}

LogValue program_run_signed_log(Program *program, const double *inputs, double log_offset,
                                double accuracy) {
    program->code->accuracy = accuracy;
    execute_log_steps(program, inputs, accuracy);
    const double *values = program->values, *errors = program->errors;
    double expensive = values[program->expensive_log], error = errors[program->result];
    double result = (values[program->result] - log_offset) + expensive;
    double sign = values[program->sign], expensive_error = errors[program->expensive_log];
    bool negligible = is_negligible(result, error, log_offset, accuracy);
    result = program->has_cancellation && !(error < INFINITY) ? -INFINITY : result;
    if (values[program->result] == -INFINITY) {
        result = -INFINITY;
        error = 0;
    } else if (negligible) {
        sign = isnan(sign) ? 1 : sign;
        error = fmin(error, 1);
    } else if (!(error <= fmax(accuracy * (1 + fabs(result)), 2 * expensive_error) &&
                 isfinite(result) && !isnan(sign)) &&
               isfinite(expensive) && can_recompute(program)) {
        double value =
            !isfinite(error) || isnan(sign) ? get_recomputed_value(program, inputs) : NAN;
        sign = isnan(value) ? sign : copysign(1, value);
        double precise = precise_log_evaluate(program->precise, values, errors,
                                              log_offset - expensive, accuracy / 4);
        result = isnan(precise) ? result : precise;
        error = isnan(precise) ? error : accuracy / 4;
    }
    sign *= values[program->expensive_sign];
    return (LogValue){isnan(sign) && result != -INFINITY ? NAN : result, sign,
                      error + expensive_error};
}

double program_run_log(Program *program, const double *inputs, double log_offset, double accuracy) {
    return program_run_signed_log(program, inputs, log_offset, accuracy).log;
}

double program_run(Program *program, const double *inputs) {
    const double accuracy = 1e-11; // relative; one digit more than FULL_TOLERANCE
    if (program->is_log) {
        LogValue result = program_run_signed_log(program, inputs, 0, accuracy);
        return result.sign < 0 && result.log != -INFINITY ? NAN : result.log;
    }
    execute_steps(program, inputs);
    double value = program->values[program->result];
    if (program->step_count == 0 ||
        (isfinite(value) && program->errors[program->result] <= accuracy * fabs(value)) ||
        !can_recompute(program))
        return value;
    double precise = recompute_value(program, inputs);
    return isnan(precise) && isinf(value) ? value : precise;
}

double program_evaluate_at(double x, void *program) {
    return program_run(program, &x);
}

const double *program_run_rows(Program *program, const double *inputs, size_t *count) {
    execute_steps(program, inputs);
    const Instruction *result = &program->code->instructions[program->result];
    bool has_rows = result->op == OP_GATHER;
    *count = has_rows ? result->row_count : 1;
    return has_rows ? reduction_get_rows(result->loop) : &program->values[program->result];
}

double program_get_error(const Program *program) {
    return program->errors[program->result];
}

double program_get_cost(const Program *program) {
    return program->cost;
}

double evaluate_numeric(Expr e) {
    if (!ex_is_valid(e))
        return NAN;
    if (!(e->flags & CONTAINS_INTEGRAL))
        return ex_evaluate(e);
    Program *program = program_compile(e, 0, NULL);
    return program ? program->values[program->result] : NAN;
}
