// Compiles and runs interval programs, with reductions over blocks of rows.
#include "eval/enclosure_internal.h"
#include "eval/lower.h"
#include "eval/packed_interval.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

static int count_derivatives(int dimension, int order) {
    return (order > 0 ? dimension : 0) + (order > 1 ? dimension * (dimension + 1) / 2 : 0);
}

// Returns which registers `first` and `second` depend on, themselves included. If `is_loop`, only
// through registers that depend on the row.
static bool *find_needed(const Bytecode *code, int first, int second, bool is_loop) {
    bool *needed = heap_alloc_bytes((size_t)code->count);
    needed[first] = needed[second] = true;
    for (int k = code->count - 1; k > 0; k--) {
        needed[k] &= !is_loop || (code->instructions[k].dependencies & DEPENDS_ON_ROW);
        for (int j = 0; needed[k] && j < MAX_OPERANDS; j++)
            needed[code->instructions[k].operands[j]] = true;
    }
    return needed;
}

// Splits the `blocks` whose error is at least `min_error`. If the rows are few, or at most twice as
// many, makes them exact, which costs less than testing at each box whether they are too coarse.
static void refine_blocks(RowBlocks *blocks, size_t row_count, double min_error) {
    row_blocks_split(blocks, min_error);
    for (int count = 0;
         (row_count <= 2 * (size_t)MAX_EXACT_ROWS || row_count <= 2 * (size_t)blocks->count) &&
         count < blocks->count;) {
        count = blocks->count;
        row_blocks_split(blocks, 0);
    }
}

static BlockLoop *create_loop(const Bytecode *code, const Instruction *reduction) {
    BlockLoop *loop = NEW(BlockLoop);
    const bool *needed = find_needed(code, reduction->operands[0], 0, true);
    const double **columns = NEW_ARRAY(const double *, code->count);
    for (int k = 1; k < code->count; k++) {
        if (!needed[k])
            continue;
        Registers *list = code->instructions[k].op == OP_COLUMN ? &loop->columns : &loop->steps;
        if (list == &loop->columns)
            columns[list->count] = code->instructions[k].column;
        APPEND(list->items, list->count, k);
    }
    loop->blocks = row_blocks_create(columns, loop->columns.count, reduction->row_count);
    loop->sensitivity = INFINITY;
    return loop;
}

static bool is_sum(Opcode op) {
    return op == OP_ADD || op == OP_SUBTRACT || is_row_sum(op);
}

// Divides the steps of `program` between its two schedules. Inexact blocks may be refined, so a
// reduction over them is not fixed.
static void schedule_steps(IntervalProgram *program) {
    const Bytecode *code = program->code;
    bool *varies = heap_alloc_bytes((size_t)code->count);
    for (int k = 1; k < code->count; k++) {
        const Instruction *instruction = &code->instructions[k];
        varies[k] = instruction->op == OP_INPUT ? k > code->inputs.count - program->dimension
                                                : instruction->row_count > MAX_EXACT_ROWS;
        for (int j = 0; j < MAX_OPERANDS; j++)
            varies[k] |= varies[instruction->operands[j]];
    }
    for (int step = 0; step < program->steps.count; step++) {
        int k = program->steps.items[step];
        Schedule *schedule = varies[k] ? &program->varying : &program->fixed;
        if (program->loops[k] || program->ends_sum[k])
            APPEND(schedule->pauses.items, schedule->pauses.count, schedule->steps.count);
        APPEND(schedule->steps.items, schedule->steps.count, k);
    }
}

// Enables the reuse of flat terms. The halves of a block start with none, so a sample that has not
// many more rows than blocks is divided at once.
static void prepare_flat_terms(IntervalProgram *program) {
    set_loop_sensitivities(program);
    for (int k = 0; k < program->code->count; k++)
        if (program->loops[k] && isfinite(program->loops[k]->sensitivity))
            refine_blocks(&program->loops[k]->blocks, program->code->instructions[k].row_count,
                          INFINITY);
}

static IntervalProgram *compile_program(Expr e, ExprList inputs, int dimension, bool is_log) {
    if (!ex_is_valid(e))
        return NULL;
    Bytecode *code = bytecode_create(inputs);
    code->is_for_intervals = true;
    SignedLog parts = is_log ? lower_log(code, e) : (SignedLog){lower_value(code, e), 0};
    IntervalProgram program = {code, dimension, emit_lgamma_cancellation(code, parts.log),
                               .sign = parts.sign};
    bytecode_finish(code);
    if (code->failed || (code->instructions[program.result].dependencies & DEPENDS_ON_ROW))
        return NULL;
    int stride = count_derivatives(dimension, 2);
    Interval *derivatives = (Interval *)NEW_DOUBLES(2 * stride * (code->count + 2));
    program.registers = NEW_ARRAY(Jet, code->count + 2);
    for (int k = 0; k < code->count + 2; k++, derivatives += stride)
        program.registers[k].derivatives = derivatives;
    program.loops = NEW_ARRAY(BlockLoop *, code->count);
    program.centre = NEW_ARRAY(Interval, inputs.count);
    program.centre_gradient = NEW_ARRAY(Interval, dimension);
    program.offsets = NEW_ARRAY(Interval, dimension);
    program.centre_jets = (Interval *)NEW_DOUBLES(2 * (1 + dimension) * code->count);
    program.ends_sum = NEW_ARRAY(bool, code->count);
    program.ends_sum[program.result] = true;
    const bool *needed = find_needed(code, program.result, program.sign, false);
    for (int k = 0; k < code->count; k++) {
        const Instruction *instruction = &code->instructions[k];
        if (instruction->op == OP_CONSTANT)
            jet_set_constant(&program.registers[k], instruction->constant);
        for (int j = 0; needed[k] && !is_sum(instruction->op) && j < MAX_OPERANDS; j++)
            program.ends_sum[instruction->operands[j]] |=
                is_sum(code->instructions[instruction->operands[j]].op) ||
                instruction->op == OP_LESS || instruction->op == OP_LESS_EQUAL;
        if (!needed[k] || instruction->op <= OP_COLUMN ||
            (instruction->dependencies & DEPENDS_ON_ROW))
            continue;
        APPEND(program.steps.items, program.steps.count, k);
        program.loops[k] = instruction->loop ? create_loop(code, instruction) : NULL;
    }
    schedule_steps(&program);
    if (is_log && inputs.count == 1 && dimension == 1)
        prepare_flat_terms(&program);
    return COPY(&program);
}

IntervalProgram *interval_program_compile(Expr e, ExprList inputs, int dimension) {
    return compile_program(e, inputs, dimension, false);
}

IntervalProgram *interval_program_compile_log(Expr e, ExprList inputs, int dimension) {
    return compile_program(e, inputs, dimension, true);
}

// Returns the total width of the highest derivatives of `jet`, or the width of its value if it has
// none or may jump.
static double measure_width(JetShape shape, const Jet *jet) {
    if (!shape.count || (jet->flags & (MAY_JUMP | LACKS_DERIVATIVES)))
        return interval_get_width(jet->value);
    bool has_hessian = shape.count > shape.dimension && !(jet->flags & MAY_KINK);
    double width = 0;
    for (int k = 0; k < shape.dimension; k++)
        width += interval_get_width(
            jet_get_derivative(jet, has_hessian ? shape.dimension + get_hessian_index(k, k) : k));
    return width;
}

const Jet *run_block(IntervalProgram *program, JetShape shape, int k, const RowBlock *block) {
    const Bytecode *code = program->code;
    const BlockLoop *loop = program->loops[k];
    Jet *registers = program->registers, *spare = &registers[code->count + 1];
    for (int j = 0; j < loop->columns.count; j++) {
        Interval bounds = block->bounds[j];
        // An infinite value is stored as a limit, as interval_from_point does.
        packed_store(&registers[loop->columns.items[j]].value,
                     bounds.lo <= bounds.hi ? packed_clamp(pack_interval(bounds))
                                            : (PackedInterval){NAN, NAN});
    }
    jet_run_steps(shape, code, loop->steps.items, loop->steps.count, registers);
    const Jet *term = &registers[code->instructions[k].operands[0]];
    if (code->instructions[k].op != OP_SUM_OF_LOGS || jet_is_undefined(term))
        return term;
    jet_compose(shape, spare, term, bound_log(term->value));
    return spare;
}

void start_reduction(Jet *out, Opcode op) {
    jet_set_constant(out, op == OP_REDUCE_MAX ? -INFINITY : op == OP_REDUCE_MIN ? INFINITY : 0);
}

void reduce_block_jet(JetShape shape, Jet *out, Opcode op, const Jet *term, const RowBlock *block) {
    int direction = op == OP_REDUCE_MAX ? 1 : op == OP_REDUCE_MIN ? -1 : 0;
    if (!direction)
        jet_accumulate(shape, out, term, (double)block->row_count);
    // The second selection allows for the kinks between the rows of the block.
    for (int repeat = 0; direction && repeat < (block->is_exact ? 1 : 2); repeat++)
        jet_select_extremum(shape, out, out, term, direction);
}

static void run_reduction(IntervalProgram *program, JetShape shape, int k) {
    Opcode op = program->code->instructions[k].op;
    const BlockLoop *loop = program->loops[k];
    Jet *out = &program->registers[k];
    start_reduction(out, op);
    for (RowBlock *block = loop->blocks.items; block < loop->blocks.items + loop->blocks.count;
         block++) {
        const Jet *term =
            isinf(loop->sensitivity)
                ? run_block(program, shape, k, block)
                : run_block_unless_flat(program, shape, k, block, program->registers[1].value);
        reduce_block_jet(shape, out, op, term, block);
        block->error = block->is_exact ? 0 : (double)block->row_count * measure_width(shape, term);
        program->has_inexact_blocks |= !block->is_exact;
    }
    program->work +=
        (double)loop->blocks.count * (loop->steps.count + 2) * estimate_jet_cost(shape.count);
}

// Intersects the gradient and the value of register `k` with their mean-value forms.
static void narrow_register(IntervalProgram *program, int k) {
    int dimension = program->dimension;
    Jet *jet = &program->registers[k];
    const Interval *centre = &program->centre_jets[(size_t)k * (size_t)(1 + dimension)];
    const Interval *hessian = jet->derivatives + dimension;
    PackedInterval value = packed_load(&centre[dimension]);
    for (int i = 0; i < dimension; i++) {
        PackedInterval slope = packed_load(&centre[i]);
        for (int j = 0; j < dimension; j++)
            slope =
                packed_add(slope, packed_multiply(packed_load(&hessian[get_hessian_index(i, j)]),
                                                  packed_load(&program->offsets[j])));
        slope = packed_intersect(slope, packed_load(&jet->derivatives[i]));
        packed_store(&jet->derivatives[i], slope);
        value = packed_add(value, packed_multiply(slope, packed_load(&program->offsets[i])));
    }
    packed_store(&jet->value, packed_intersect(value, packed_load(&jet->value)));
}

static void run_schedule(IntervalProgram *program, const Schedule *schedule, JetShape shape,
                         bool is_local) {
    const Bytecode *code = program->code;
    Jet *registers = program->registers;
    const int *steps = schedule->steps.items;
    int done_count = 0;
    for (int pause = 0; pause < schedule->pauses.count; pause++) {
        int step = schedule->pauses.items[pause], k = steps[step];
        if (!program->loops[k] && !program->is_narrowing)
            continue;
        jet_run_steps(shape, code, steps + done_count, step + !program->loops[k] - done_count,
                      registers);
        done_count = step + 1;
        if (program->loops[k])
            (is_local ? run_local_reduction : run_reduction)(program, shape, k);
        if (program->is_narrowing && program->ends_sum[k] && registers[k].flags == VARIES)
            narrow_register(program, k);
    }
    if (done_count < schedule->steps.count)
        jet_run_steps(shape, code, steps + done_count, schedule->steps.count - done_count,
                      registers);
    program->work += (double)schedule->steps.count * estimate_jet_cost(shape.count);
}

static JetShape get_shape(const IntervalProgram *program, int order) {
    return (JetShape){program->dimension, count_derivatives(program->dimension, order)};
}

static const Jet *run_program(IntervalProgram *program, const Interval *box, JetShape shape) {
    int input_count = program->code->inputs.count;
    for (int k = 0, variable = program->dimension - input_count; k < input_count; k++, variable++) {
        Jet *input = &program->registers[k + 1];
        program->has_fixed_values &=
            variable >= 0 || (input->value.lo == box[k].lo && input->value.hi == box[k].hi);
        input->value = box[k];
        input->flags = variable >= 0 ? VARIES : 0;
        if (variable >= 0)
            input->derivatives[variable] = (Interval){1, 1};
    }
    program->has_inexact_blocks &= program->is_local;
    if (!program->has_fixed_values)
        run_schedule(program, &program->fixed, get_shape(program, 2), false);
    // An interrupt leaves an integral undefined.
    program->has_fixed_values = program->has_fixed_values || budget_consume(0);
    run_schedule(program, &program->varying, shape, program->is_local);
    return &program->registers[program->result];
}

Enclosure compute_enclosure(IntervalProgram *program, const Interval *box, int order) {
    JetShape shape = get_shape(program, order);
    const Jet *result = run_program(program, box, shape),
              *sign = &program->registers[program->sign];
    Interval *derivatives = program->registers[program->code->count].derivatives;
    unsigned flags =
        (result->flags | (sign->flags & (MAY_JUMP | MAY_BE_UNDEFINED))) & ~(unsigned)VARIES;
    for (int k = 0; k < shape.count; k++)
        derivatives[k] = sign->flags & MAY_JUMP ? WHOLE_LINE : jet_get_derivative(result, k);
    // A factor of 0 has no sign.
    bool is_undefined = jet_is_undefined(sign) && result->value.lo > -INFINITY;
    return (Enclosure){is_undefined ? sign->value : result->value, derivatives,
                       derivatives + program->dimension, flags};
}

void set_centre(IntervalProgram *program, const Interval *box) {
    int count = program->code->inputs.count;
    for (int k = 0; k < count; k++) {
        double middle = box[k].lo / 2 + box[k].hi / 2;
        middle = isfinite(middle) ? middle : select_min(select_max(box[k].lo, 0), box[k].hi);
        program->centre[k] = k < count - program->dimension ? box[k] : interval_from_point(middle);
    }
}

Enclosure enclose_about_centre(IntervalProgram *program, const Interval *box, Enclosure *centre) {
    int dimension = program->dimension;
    set_centre(program, box);
    *centre = compute_enclosure(program, program->centre, 1);
    for (int k = 0, input = program->code->inputs.count - dimension; k < dimension; k++, input++) {
        program->centre_gradient[k] = centre->gradient[k];
        program->offsets[k] = interval_subtract(box[input], program->centre[input]);
    }
    centre->gradient = program->centre_gradient;
    for (int pause = 0; pause < program->varying.pauses.count; pause++) {
        int k = program->varying.steps.items[program->varying.pauses.items[pause]];
        Interval *saved = &program->centre_jets[(size_t)k * (size_t)(1 + dimension)];
        for (int i = 0; program->ends_sum[k] && i < dimension; i++)
            saved[i] = jet_get_derivative(&program->registers[k], i);
        saved[dimension] = program->registers[k].value;
    }
    program->is_narrowing = true;
    Enclosure whole = compute_enclosure(program, box, 2);
    program->is_narrowing = false;
    return whole;
}

// Returns the maximum over t in `offset` of slope·t + curvature·t²/2, for any slope in `slope`.
static double maximize_quadratic(Interval slope, double curvature, Interval offset) {
    double best = 0;
    for (int side = 0; side < 2; side++) {
        double gain = side ? slope.hi : -slope.lo, t = side ? offset.hi : -offset.lo;
        t = curvature < 0 ? select_min(t, select_max(gain, 0) / -curvature) : t;
        Interval rate = interval_shift(interval_scale(interval_from_point(curvature), t / 2), gain);
        best = select_max(best, interval_scale(rate, t).hi);
    }
    return best;
}

Enclosure enclose_by_taylor(IntervalProgram *program, const Interval *box) {
    int dimension = program->dimension, first = program->code->inputs.count - dimension;
    set_centre(program, box);
    Enclosure centre = compute_enclosure(program, program->centre, 1);
    Interval *slopes = program->centre_gradient, taylor = centre.value, linear = centre.value;
    for (int k = 0; k < dimension; k++)
        slopes[k] = centre.gradient[k];
    Enclosure whole = compute_enclosure(program, box, 2);
    if (whole.flags & (MAY_JUMP | MAY_BE_UNDEFINED))
        return whole;
    for (int i = 0; i < dimension; i++) {
        Interval offset = interval_subtract(box[first + i], program->centre[first + i]);
        Interval curvature = whole.hessian[get_hessian_index(i, i)];
        linear = interval_add(linear, interval_multiply(whole.gradient[i], offset));
        taylor = interval_add(
            taylor,
            (Interval){-maximize_quadratic(interval_negate(slopes[i]), -curvature.lo, offset),
                       maximize_quadratic(slopes[i], curvature.hi, offset)});
        for (int j = 0; j < i; j++) {
            Interval other = interval_subtract(box[first + j], program->centre[first + j]);
            taylor = interval_add(taylor, interval_multiply(whole.hessian[get_hessian_index(i, j)],
                                                            interval_multiply(offset, other)));
        }
    }
    whole.value = interval_intersect(interval_intersect(taylor, linear), whole.value);
    return whole;
}

// Returns the total error of the blocks in the last run, and stores their number in `count`.
static double sum_block_errors(const BlockLoop *loop, int *count) {
    double total = 0;
    for (int k = 0; loop && k < loop->blocks.count; k++) {
        total += loop->blocks.items[k].error;
        *count += !loop->blocks.items[k].is_exact;
    }
    return total;
}

bool interval_program_has_coarse_blocks(IntervalProgram *program, const Interval *box, int order) {
    if (!program->has_inexact_blocks)
        return false;
    JetShape shape = get_shape(program, order);
    const Jet *whole = run_program(program, box, shape);
    // Compare the values if the derivatives are unbounded on the box.
    if (isinf(measure_width(shape, whole)) || (whole->flags & MAY_JUMP))
        shape.count = 0;
    else if (whole->flags & MAY_KINK)
        shape = get_shape(program, order > 0);
    double box_width = measure_width(shape, whole);
    set_centre(program, box);
    double centre_width = measure_width(shape, run_program(program, program->centre, shape));
    return centre_width > 0 && centre_width >= box_width / 2;
}

bool interval_program_refine(IntervalProgram *program, const Interval *box, int order) {
    if (!interval_program_has_coarse_blocks(program, box, order))
        return false;
    bool is_refined = false;
    for (int k = 0; k < program->code->count; k++) {
        int count = 0;
        double total = sum_block_errors(program->loops[k], &count);
        if (total > 0)
            refine_blocks(&program->loops[k]->blocks, program->code->instructions[k].row_count,
                          total / count / 2);
        is_refined |= total > 0;
    }
    return is_refined;
}

double interval_program_get_work(const IntervalProgram *program) {
    return program->work;
}

bool has_loose_enclosure(Expr prior) {
    return ex_contains_call(prior, FN_POLYGAMMA);
}
