// Reuses the bounds of a row's term where it is flat. Each row of a spectral line or of a narrow
// mixture component varies in a small part of the range, so most rows are flat on most boxes.
#include "eval/enclosure_internal.h"
#include "runtime/heap.h"

// A bound on the error that one reused block adds to the log; it is below the rounding of a sum.
static const double MAX_FLAT_CHANGE = 1e-14;

// Bounds that are valid on `range`, and so on each part of it.
typedef struct {
    Interval range;
    Jet jet;
    Interval derivatives[2];
} FlatTerm;

// A term with one peak is flat on two ranges.
typedef struct FlatTerms {
    FlatTerm items[2];
} FlatTerms;

void set_loop_sensitivities(IntervalProgram *program) {
    const Bytecode *code = program->code;
    double *sensitivities = NEW_DOUBLES(code->count);
    sensitivities[program->result] = 1;
    sensitivities[program->sign] = INFINITY;
    for (int k = code->count - 1; k > 0; k--) {
        const Instruction *instruction = &code->instructions[k];
        const Instruction *first = &code->instructions[instruction->operands[0]];
        bool is_scaling = instruction->op == OP_MULTIPLY && first->op == OP_CONSTANT;
        bool is_additive = instruction->op == OP_ADD || instruction->op == OP_SUBTRACT;
        double factor = is_scaling ? fabs(first->constant) : is_additive ? 1 : INFINITY;
        for (int j = 0; sensitivities[k] > 0 && j < MAX_OPERANDS; j++)
            sensitivities[instruction->operands[j]] += factor * sensitivities[k];
        if (program->loops[k] && is_row_sum(instruction->op))
            program->loops[k]->sensitivity = sensitivities[k];
    }
}

static bool is_flat(const Interval *derivatives, Interval range, double max_change) {
    double width = interval_get_width(range);
    return width * (interval_get_magnitude(derivatives[0]) +
                    width * interval_get_magnitude(derivatives[1])) <
           max_change;
}

// Merges `term` with a range of `flat` that it touches, or else replaces the narrower range.
static void record_flat_term(FlatTerms *flat, FlatTerm term, double max_change) {
    FlatTerm *slot = &flat->items[interval_get_width(flat->items[1].range) <
                                  interval_get_width(flat->items[0].range)];
    for (FlatTerm *known = flat->items; known < flat->items + LENGTH(flat->items); known++) {
        if (known->range.hi < term.range.lo || term.range.hi < known->range.lo)
            continue;
        FlatTerm merged = {interval_join(known->range, term.range),
                           {interval_join(known->jet.value, term.jet.value), NULL, VARIES},
                           {interval_join(known->derivatives[0], term.derivatives[0]),
                            interval_join(known->derivatives[1], term.derivatives[1])}};
        if (is_flat(merged.derivatives, merged.range, max_change)) {
            term = merged;
            slot = known;
            break;
        }
    }
    if (interval_get_width(term.range) > interval_get_width(slot->range)) {
        *slot = term;
        slot->jet.derivatives = slot->derivatives;
    }
}

const Jet *run_block_unless_flat(IntervalProgram *program, JetShape shape, int k, RowBlock *block,
                                 Interval range) {
    for (int j = 0; block->flat && j < LENGTH(block->flat->items); j++) {
        const FlatTerm *known = &block->flat->items[j];
        if (known->range.lo <= range.lo && range.hi <= known->range.hi)
            return &known->jet;
    }
    const Jet *jet = run_block(program, shape, k, block);
    double max_change =
        MAX_FLAT_CHANGE / (program->loops[k]->sensitivity * (double)block->row_count);
    if (shape.count < 2 || jet->flags != VARIES || !(range.lo < range.hi) ||
        !is_flat(jet->derivatives, range, max_change) || jet_is_undefined(jet))
        return jet;
    const FlatTerm empty = {.range = {INFINITY, -INFINITY}};
    block->flat = block->flat ? block->flat : COPY(&(FlatTerms){{empty, empty}});
    record_flat_term(block->flat,
                     (FlatTerm){range, *jet, {jet->derivatives[0], jet->derivatives[1]}},
                     max_change);
    return jet;
}
