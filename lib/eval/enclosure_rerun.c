#include "eval/enclosure_rerun.h"

#include "eval/enclosure_internal.h"
#include "runtime/heap.h"

IntervalProgram *interval_program_create_rerun(const IntervalProgram *program) {
    const Bytecode *code = program->code;
    IntervalProgram *rerun = COPY(program);
    bool *is_stale = heap_alloc_bytes((size_t)code->count);
    for (int k = 1; k < code->count; k++) {
        is_stale[k] = k <= code->inputs.count - program->dimension;
        for (int j = 0; j < MAX_OPERANDS; j++)
            is_stale[k] |= is_stale[code->instructions[k].operands[j]];
    }
    Registers steps = {0};
    for (int k = 0; k < program->varying.steps.count; k++)
        if (is_stale[program->varying.steps.items[k]])
            APPEND(steps.items, steps.count, program->varying.steps.items[k]);
    rerun->varying = (Schedule){steps, .pauses = {0}};
    return rerun;
}
