// The internals of IntervalProgram, for the files that implement it.
#pragma once

#include "eval/jet.h"
#include "eval/row_blocks.h"

// Registers in the order of their evaluation.
typedef struct {
    int count;
    int *items;
} Registers;

typedef struct {
    Registers columns, steps;
    RowBlocks blocks;
    // A bound on the change of the program's log per unit change of the sum; infinite if unknown.
    double sensitivity;
} BlockLoop;

typedef struct {
    Registers steps;
    Registers pauses; // the indices in `steps` of the reductions and of the registers in `ends_sum`
} Schedule;

struct IntervalProgram {
    Bytecode *code;
    int dimension, result, sign;
    Registers steps;
    // Those steps, divided by whether they depend only on inputs that are not variables. The fixed
    // ones are run again only when those inputs change.
    Schedule fixed, varying;
    bool has_fixed_values;
    BlockLoop **loops; // indexed by register
    Jet *registers;    // followed by two spare ones
    Interval *centre, *centre_gradient;
    Interval *offsets;     // of each variable from `centre`
    Interval *centre_jets; // the value and the gradient of each register at `centre`
    bool *ends_sum; // whether a register is compared, or is a sum that another operation reads
    bool is_narrowing;
    struct LocalRun *local; // NULL until enclose_locally runs
    bool is_local;
    bool has_inexact_blocks;
    double work;
};

static inline bool is_row_sum(Opcode op) {
    return op == OP_SUM || op == OP_SUM_OF_LOGS;
}

// Returns the work of one instruction on a jet of `component_count` intervals.
static inline int estimate_jet_cost(int component_count) {
    return 1 + component_count / 2;
}

// Sets `program->centre` to the midpoint of `box`, or its point nearest to 0 if it is unbounded.
void set_centre(IntervalProgram *program, const Interval *box);
// Returns the jet of the operand of reduction `k`, which encloses that of each row of `block`.
const Jet *run_block(IntervalProgram *program, JetShape shape, int k, const RowBlock *block);
// Returns run_block for a `program` of one variable in `range`. A term that is constant to rounding
// error over a range is recorded in `block`, and reused inside that range.
const Jet *run_block_unless_flat(IntervalProgram *program, JetShape shape, int k, RowBlock *block,
                                 Interval range);
// Sets the `sensitivity` of each loop of the log `program`.
void set_loop_sensitivities(IntervalProgram *program);
// Sets `out` to the identity of the reduction `op`.
void start_reduction(Jet *out, Opcode op);
// Combines `term`, the jet of each row of `block`, into `out` by the reduction `op`.
void reduce_block_jet(JetShape shape, Jet *out, Opcode op, const Jet *term, const RowBlock *block);
// Runs reduction `k` for enclose_locally.
void run_local_reduction(IntervalProgram *program, JetShape shape, int k);
