// Encloses a reduction over a large sample by descending the tree of blocks, only where the rows
// vary over the box. A sum is its value at the centre of the box plus bounds on that variation.
#include "eval/enclosure_internal.h"
#include "runtime/heap.h"

enum { PLAIN_SPEEDUP = 20 }; // of a plain operation over an interval one
enum { MIN_BLOCK_LIMIT = 512, MAX_BLOCK_LIMIT = 1000, MAX_STALLED_ROUNDS = 2 };
static const double MIN_PROGRESS = 0.85; // a round that keeps more of the error has stalled
static const double SMALL_ERROR = 0.25;  // in a log density, it does not prevent a conclusion
static const double POLE_ERROR = 1e100;  // per row, in place of an infinite error
static const double PLAIN_SLACK = 1e-12; // relative rounding error of a plain sum

typedef struct {
    RowBlock *block;
    Interval value, derivatives[2];
    unsigned flags;
    double error; // the part of the width of the sum that dividing `block` could remove
} BlockTerm;

typedef struct LocalRun {
    double width; // of the box
    int count, capacity;
    BlockTerm *terms;
    double *values;  // of the registers at the centre, in plain arithmetic
    int plain_steps; // the number of steps that `values` contains
} LocalRun;

static Jet get_jet(BlockTerm *term) {
    return (Jet){term->value, term->derivatives, term->flags};
}

// Returns a bound on the change in each row of `term` between two points `distance` apart.
static double bound_change(const BlockTerm *term, double distance) {
    if (!(term->flags & VARIES))
        return 0;
    double slope = term->flags & MAY_JUMP ? INFINITY : interval_get_magnitude(term->derivatives[0]);
    return select_min(slope * distance, interval_get_width(term->value));
}

static BlockTerm create_term(IntervalProgram *program, JetShape shape, int k, RowBlock *block) {
    const Jet *jet = run_block(program, shape, k, block);
    BlockTerm term = {block,
                      jet->value,
                      {jet_get_derivative(jet, 0), jet_get_derivative(jet, 1)},
                      .flags = jet->flags};
    double width = program->local->width, error = bound_change(&term, width);
    if (term.flags == VARIES)
        error = select_min(interval_get_width(term.derivatives[1]) * width * width, error);
    // Only exact blocks can exclude a jump, a kink or an undefined row.
    if (term.flags & ~(unsigned)(VARIES | LACKS_DERIVATIVES))
        error = select_max(error, 2 * SMALL_ERROR);
    term.error = block->is_exact ? 0 : (double)block->row_count * select_min(error, POLE_ERROR);
    program->work += (program->loops[k]->steps.count + 2) * estimate_jet_cost(shape.count);
    return term;
}

static void add_term(LocalRun *run, BlockTerm term) {
    if (run->count == run->capacity)
        APPEND(run->terms, run->capacity, term);
    run->terms[run->count++] = term;
}

static void reduce_terms(IntervalProgram *program, JetShape shape, int k) {
    Opcode op = program->code->instructions[k].op;
    LocalRun *run = program->local;
    start_reduction(&program->registers[k], op);
    for (int j = 0; j < run->count; j++) {
        Jet term = get_jet(&run->terms[j]);
        reduce_block_jet(shape, &program->registers[k], op, &term, run->terms[j].block);
    }
}

// Gives an error to the inexact blocks that may contain the minimum or maximum of reduction `k`.
static void select_extreme_terms(IntervalProgram *program, JetShape shape, int k) {
    reduce_terms(program, shape, k);
    LocalRun *run = program->local;
    for (BlockTerm *term = run->terms; term < run->terms + run->count; term++) {
        Interval common = interval_intersect(term->value, program->registers[k].value);
        term->error =
            term->block->is_exact || common.lo > common.hi ? 0 : (double)term->block->row_count;
    }
}

// Divides the blocks with the largest errors, until the total is small or stops decreasing. A
// smooth sum gets a limited number of blocks, since bisecting the box also works.
static void refine_terms(IntervalProgram *program, JetShape shape, int k, bool is_sum) {
    LocalRun *run = program->local;
    double min_error = INFINITY;
    size_t limit = MIN_BLOCK_LIMIT + program->code->instructions[k].row_count / PLAIN_SPEEDUP;
    limit = limit < MAX_BLOCK_LIMIT ? limit : MAX_BLOCK_LIMIT;
    for (int stalled = 0;;) {
        if (!is_sum)
            select_extreme_terms(program, shape, k);
        double error = 0;
        int inexact_count = 0, count = run->count;
        unsigned flags = 0;
        for (const BlockTerm *term = run->terms; term < run->terms + count; term++) {
            error += term->error;
            inexact_count += term->error > 0;
            flags |= term->error > 0 ? term->flags : 0;
        }
        stalled = error < MIN_PROGRESS * min_error ? 0 : stalled + 1;
        min_error = stalled ? min_error : error;
        bool is_smooth = is_sum && !(flags & ~(unsigned)VARIES);
        if (error <= SMALL_ERROR || stalled > MAX_STALLED_ROUNDS ||
            (is_smooth && (size_t)count > limit))
            return;
        for (int j = 0; j < count; j++) {
            if (run->terms[j].error < error / inexact_count / 2 ||
                !row_block_poll_interrupt(run->terms[j].block))
                continue;
            RowBlock *halves =
                row_blocks_get_halves(&program->loops[k]->blocks, run->terms[j].block);
            run->terms[j] = create_term(program, shape, k, &halves[0]);
            add_term(run, create_term(program, shape, k, &halves[1]));
        }
    }
}

// Returns register `k` at the centre of the box; NaN if plain arithmetic would compute another
// quantity, as it may when it divides log Γ in two parts.
static double evaluate_at_centre(IntervalProgram *program, int k) {
    const Bytecode *code = program->code;
    LocalRun *run = program->local;
    for (int j = 0; j <= k; j++)
        if (code->instructions[j].op == OP_LGAMMA_REMAINDER)
            return NAN;
    for (; run->plain_steps < program->steps.count && program->steps.items[run->plain_steps] <= k;
         run->plain_steps++) {
        int j = program->steps.items[run->plain_steps];
        run->values[j] = evaluate_instruction(code, &code->instructions[j], run->values);
        if (program->loops[j])
            program->work += (double)code->instructions[j].row_count *
                             program->loops[j]->steps.count / PLAIN_SPEEDUP;
    }
    return run->values[k];
}

// Intersects the value of the sum `k` with its value at the centre plus its variation.
static void narrow_sum(IntervalProgram *program, int k) {
    const LocalRun *run = program->local;
    Jet *sum = &program->registers[k];
    double radius = 0;
    for (const BlockTerm *term = run->terms; term < run->terms + run->count; term++)
        radius +=
            (double)term->block->row_count * (bound_change(term, run->width / 2) +
                                              PLAIN_SLACK * interval_get_magnitude(term->value));
    // The caller bounds a smooth sum by its derivatives, unless the plain sum costs no more.
    size_t row_count = program->code->instructions[k].row_count;
    if (!(radius < interval_get_width(sum->value) / 2) || (sum->flags & MAY_BE_UNDEFINED) ||
        (!(sum->flags & MAY_JUMP) && row_count > (size_t)run->count * 4 * PLAIN_SPEEDUP))
        return;
    double centre = evaluate_at_centre(program, k);
    if (interval_contains(sum->value, centre))
        sum->value = interval_intersect(sum->value, (Interval){centre - radius, centre + radius});
}

void run_local_reduction(IntervalProgram *program, JetShape shape, int k) {
    Opcode op = program->code->instructions[k].op;
    RowBlocks *blocks = &program->loops[k]->blocks;
    bool is_sum = is_row_sum(op);
    program->local->count = 0;
    for (int j = 0; j < blocks->count; j++)
        add_term(program->local, create_term(program, shape, k, &blocks->items[j]));
    refine_terms(program, shape, k, is_sum);
    reduce_terms(program, shape, k);
    if (is_sum)
        narrow_sum(program, k);
}

Enclosure enclose_locally(IntervalProgram *program, const Interval *box) {
    const Bytecode *code = program->code;
    if (!program->local)
        program->local = COPY(&(LocalRun){.values = NEW_DOUBLES(code->count)});
    LocalRun *run = program->local;
    set_centre(program, box);
    for (int k = 0; k < code->count; k++)
        if (code->instructions[k].op == OP_CONSTANT)
            run->values[k] = code->instructions[k].constant;
    for (int k = 0; k < code->inputs.count; k++)
        run->values[k + 1] = program->centre[k].lo;
    run->plain_steps = 0;
    run->width = interval_get_width(box[code->inputs.count - 1]);
    program->is_local = true;
    Enclosure enclosure = compute_enclosure(program, box, 2);
    program->is_local = false;
    return enclosure;
}
