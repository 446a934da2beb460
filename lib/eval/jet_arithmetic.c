// The sums, products and chain rule of jets, and the loop that runs instructions. They take most of
// the time of a certificate, so the loop is compiled once for each common shape.
#include "eval/jet.h"
#include "eval/packed_interval.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

// Calls the inlined `function`, with a constant in place of `shape` if it has at most two
// variables.
#define CALL_FOR_SHAPE(function, shape, ...)                                                       \
    ((shape).count == 0       ? function((JetShape){0, 0}, __VA_ARGS__)                            \
     : (shape).count == 1     ? function((JetShape){1, 1}, __VA_ARGS__)                            \
     : (shape).dimension == 1 ? function((JetShape){1, 2}, __VA_ARGS__)                            \
     : (shape).count == 2     ? function((JetShape){2, 2}, __VA_ARGS__)                            \
     : (shape).dimension == 2 ? function((JetShape){2, 5}, __VA_ARGS__)                            \
                              : function(shape, __VA_ARGS__))

// Adds a·b to `sum`. Most second derivatives are 0, so that case of `b` is skipped.
ALWAYS_INLINE PackedInterval add_product(PackedInterval sum, PackedInterval a, PackedInterval b) {
    if (packed_is_zero(b))
        return sum;
    PackedInterval product = packed_multiply(a, b);
    return packed_is_zero(sum) ? product : packed_add(sum, product);
}

ALWAYS_INLINE PackedInterval load_signed(const Interval *source, bool is_negated) {
    return is_negated ? packed_negate(packed_load(source)) : packed_load(source);
}

ALWAYS_INLINE void add_jets(JetShape shape, Jet *out, const Jet *a, const Jet *b,
                            bool is_difference) {
    const Interval *da = a->derivatives, *db = b->derivatives;
    Interval *result = out->derivatives;
    unsigned a_flags = a->flags, b_flags = b->flags;
    out->flags = a_flags | b_flags;
    packed_store(&out->value,
                 packed_add(packed_load(&a->value), load_signed(&b->value, is_difference)));
    if (a_flags & b_flags & VARIES)
        for (int k = 0; k < shape.count; k++)
            packed_store(&result[k],
                         packed_add(packed_load(&da[k]), load_signed(&db[k], is_difference)));
    else if (a_flags & VARIES)
        for (int k = 0; k < shape.count; k++)
            packed_store(&result[k], packed_load(&da[k]));
    else if (b_flags & VARIES)
        for (int k = 0; k < shape.count; k++)
            packed_store(&result[k], load_signed(&db[k], is_difference));
}

ALWAYS_INLINE void scale_derivatives(JetShape shape, Interval *result, const Interval *derivatives,
                                     PackedInterval factor) {
    for (int k = 0; k < shape.count; k++)
        packed_store(&result[k],
                     add_product((PackedInterval){0, 0}, factor, packed_load(&derivatives[k])));
}

ALWAYS_INLINE void add_outer_product(JetShape shape, Interval *result, const Interval *gradient,
                                     PackedInterval weight) {
    for (int i = 0, k = shape.dimension; k < shape.count; i++)
        for (int j = 0; j <= i; j++, k++) {
            PackedInterval x = packed_load(&gradient[i]), y = packed_load(&gradient[j]);
            if (packed_is_zero(x) || packed_is_zero(y))
                continue;
            PackedInterval product = i == j ? packed_square(x) : packed_multiply(x, y);
            packed_store(&result[k], add_product(packed_load(&result[k]), weight, product));
        }
}

// Sets `out` to f(`a`), given bounds on f and its derivatives and the `flags` of f.
ALWAYS_INLINE void compose_jet(JetShape shape, Jet *out, const Jet *a, PackedInterval value,
                               PackedInterval first, PackedInterval second, unsigned flags) {
    packed_store(&out->value, value);
    out->flags = a->flags | (a->flags & VARIES ? flags : flags & MAY_BE_UNDEFINED);
    if (!(a->flags & VARIES))
        return;
    scale_derivatives(shape, out->derivatives, a->derivatives, first);
    add_outer_product(shape, out->derivatives, a->derivatives, second);
}

ALWAYS_INLINE void scale_jet(JetShape shape, Jet *out, const Jet *a, double factor) {
    const Interval *derivatives = a->derivatives;
    Interval *result = out->derivatives;
    packed_store(&out->value, packed_scale(packed_load(&a->value), factor));
    for (int k = 0; k < shape.count; k++)
        packed_store(&result[k], packed_scale(packed_load(&derivatives[k]), factor));
}

ALWAYS_INLINE void multiply_jets(JetShape shape, Jet *out, const Jet *a, const Jet *b) {
    if (a == b) {
        PackedInterval value = packed_load(&a->value);
        compose_jet(shape, out, a, packed_square(value), value + value, (PackedInterval){2, 2}, 0);
        return;
    }
    const Jet *varying = a->flags & VARIES ? a : b, *other = a->flags & VARIES ? b : a;
    out->flags = a->flags | b->flags;
    if ((varying->flags & ~other->flags & VARIES) && other->value.lo == other->value.hi) {
        scale_jet(shape, out, varying, other->value.lo);
        return;
    }
    PackedInterval x = packed_load(&varying->value), y = packed_load(&other->value);
    const Interval *dx = varying->derivatives, *dy = other->derivatives;
    Interval *result = out->derivatives;
    packed_store(&out->value, packed_multiply(x, y));
    if (varying->flags & VARIES)
        scale_derivatives(shape, result, dx, y);
    if (!(other->flags & VARIES))
        return;
    for (int k = 0; k < shape.count; k++)
        packed_store(&result[k], add_product(packed_load(&result[k]), x, packed_load(&dy[k])));
    for (int i = 0, k = shape.dimension; k < shape.count; i++)
        for (int j = 0; j <= i; j++, k++) {
            PackedInterval cross =
                add_product((PackedInterval){0, 0}, packed_load(&dx[i]), packed_load(&dy[j]));
            cross = i == j ? packed_add(cross, cross)
                           : add_product(cross, packed_load(&dx[j]), packed_load(&dy[i]));
            packed_store(&result[k], packed_add(packed_load(&result[k]), cross));
        }
}

void jet_add(JetShape shape, Jet *out, const Jet *a, const Jet *b, bool is_difference) {
    add_jets(shape, out, a, b, is_difference);
}

void jet_invert(JetShape shape, Jet *out, const Jet *a) {
    PackedInterval inverse = pack_interval(interval_invert(a->value));
    PackedInterval square = packed_square(inverse), cube = packed_multiply(square, inverse);
    CALL_FOR_SHAPE(compose_jet, shape, out, a, inverse, packed_negate(square),
                   packed_scale(cube, 2), interval_contains(a->value, 0) ? MAY_JUMP : 0);
}

void jet_multiply(JetShape shape, Jet *out, const Jet *a, const Jet *b) {
    multiply_jets(shape, out, a, b);
}

void jet_compose(JetShape shape, Jet *out, const Jet *a, UnaryBounds f) {
    CALL_FOR_SHAPE(compose_jet, shape, out, a, pack_interval(f.value), pack_interval(f.first),
                   pack_interval(f.second), f.flags);
}

void jet_add_outer_product(JetShape shape, Jet *out, const Interval *gradient, Interval weight) {
    add_outer_product(shape, out->derivatives, gradient, pack_interval(weight));
}

void jet_accumulate(JetShape shape, Jet *out, const Jet *a, double weight) {
    if (isunordered(a->value.lo, out->value.lo)) {
        jet_set_constant(out, NAN);
        return;
    }
    if (weight == 1) {
        CALL_FOR_SHAPE(add_jets, shape, out, out, a, false);
        return;
    }
    packed_store(&out->value, packed_add(packed_load(&out->value),
                                         packed_scale(packed_load(&a->value), weight)));
    for (int k = 0; (a->flags & VARIES) && k < shape.count; k++)
        packed_store(&out->derivatives[k],
                     packed_add(pack_interval(jet_get_derivative(out, k)),
                                packed_scale(packed_load(&a->derivatives[k]), weight)));
    out->flags |= a->flags;
}

// Runs `instruction` and returns true if it is arithmetic or a function of one argument, its
// operands are defined, and they are not both constants.
ALWAYS_INLINE bool run_elementary(JetShape shape, const Instruction *instruction, Jet *out,
                                  const Jet *a, const Jet *b, Jet *scratch) {
    if (isunordered(a->value.lo, b->value.lo) ||
        (!((a->flags | b->flags) & VARIES) && a->value.lo == a->value.hi &&
         b->value.lo == b->value.hi))
        return false;
    Opcode op = instruction->op;
    if (op == OP_ADD) {
        add_jets(shape, out, a, b, false);
    } else if (op == OP_SUBTRACT) {
        add_jets(shape, out, a, b, true);
    } else if (op == OP_MULTIPLY || op == OP_DIVIDE) {
        if (op == OP_DIVIDE)
            jet_invert(shape, scratch, b);
        multiply_jets(shape, out, a, op == OP_DIVIDE ? scratch : b);
    } else if (op == OP_EXP || op == OP_LOG || op == OP_LOG1P || op == OP_ABS ||
               (op == OP_CALL && instruction->function->real1)) {
        UnaryBounds f =
            op == OP_LOG ? bound_log(a->value)
                         : bound_unary(instruction, &a->value, shape.count && (a->flags & VARIES));
        compose_jet(shape, out, a, pack_interval(f.value), pack_interval(f.first),
                    pack_interval(f.second), f.flags);
        jet_drop_constant_derivatives(out, f.flags);
    } else {
        return false;
    }
    return true;
}

ALWAYS_INLINE void run_steps(JetShape shape, const Bytecode *code, const int *steps, int step_count,
                             Jet *registers) {
    const Instruction *instructions = code->instructions;
    for (int step = 0; step < step_count; step++) {
        int k = steps[step];
        const Instruction *instruction = &instructions[k];
        if (!run_elementary(shape, instruction, &registers[k], &registers[instruction->operands[0]],
                            &registers[instruction->operands[1]], &registers[code->count]))
            jet_evaluate(shape, code, k, registers);
    }
}

void jet_run_steps(JetShape shape, const Bytecode *code, const int *steps, int step_count,
                   Jet *registers) {
    CALL_FOR_SHAPE(run_steps, shape, code, steps, step_count, registers);
}
