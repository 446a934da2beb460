// Evaluates any instruction on jets: conditions, special functions and constant operands.
#include "eval/jet.h"

#include "eval/packed_interval.h"

static const Interval ZERO = {0, 0}, ONE = {1, 1};

void jet_set_constant(Jet *out, double value) {
    out->value = interval_from_point(value);
    out->flags = isnan(value) ? MAY_BE_UNDEFINED : 0;
}

// Sets `out` to lie in `value`, with `flags` and with no bounds on its derivatives.
static void jet_set_opaque(JetShape shape, Jet *out, Interval value, unsigned flags) {
    out->value = value;
    out->flags = flags;
    for (int k = 0; k < shape.count; k++)
        out->derivatives[k] = WHOLE_LINE;
}

// Sets `out` to `a`.
static void jet_copy(JetShape shape, Jet *out, const Jet *a) {
    out->value = a->value;
    out->flags = a->flags;
    for (int k = 0; (a->flags & VARIES) && k < shape.count; k++)
        out->derivatives[k] = a->derivatives[k];
}

static void divide_jets(JetShape shape, Jet *out, const Jet *a, const Jet *b, Jet *scratch) {
    jet_invert(shape, scratch, b);
    jet_multiply(shape, out, a, scratch);
}

// Sets the derivatives of `out` to contain those of both `a` and `b`.
static void join_derivatives(JetShape shape, Jet *out, const Jet *a, const Jet *b) {
    for (int k = 0; k < shape.count; k++)
        out->derivatives[k] = interval_join(jet_get_derivative(a, k), jet_get_derivative(b, k));
}

void jet_select_extremum(JetShape shape, Jet *out, const Jet *a, const Jet *b, int direction) {
    if (jet_is_undefined(a) || jet_is_undefined(b)) {
        jet_set_constant(out, NAN);
        return;
    }
    unsigned flags = a->flags | b->flags;
    if (a->value.hi <= b->value.lo || b->value.hi <= a->value.lo) {
        jet_copy(shape, out, (a->value.hi <= b->value.lo) == (direction > 0) ? b : a);
        out->flags |= flags & MAY_BE_UNDEFINED;
        return;
    }
    double (*select)(double, double) = direction > 0 ? select_max : select_min;
    out->value = (Interval){select(a->value.lo, b->value.lo), select(a->value.hi, b->value.hi)};
    join_derivatives(shape, out, a, b);
    // A kink of a maximum adds an unbounded positive semidefinite matrix to the Hessian.
    for (int i = 0, k = shape.dimension; k < shape.count; i++)
        for (int j = 0; j <= i; j++, k++) {
            out->derivatives[k].lo -= i != j || direction < 0 ? INFINITY : 0;
            out->derivatives[k].hi += i != j || direction > 0 ? INFINITY : 0;
        }
    out->flags = flags | (flags & VARIES ? MAY_KINK : 0);
}

// Sets `out` to a condition on operands with `flags`, which may be false or true as given.
static void set_condition(JetShape shape, Jet *out, bool may_be_false, bool may_be_true,
                          unsigned flags) {
    if (may_be_false && may_be_true) {
        jet_set_opaque(shape, out, (Interval){0, 1}, flags | (flags & VARIES ? MAY_JUMP : 0));
        return;
    }
    out->value = may_be_true ? ONE : ZERO;
    out->flags = flags & MAY_BE_UNDEFINED;
}

static void compare_jets(JetShape shape, Jet *out, Opcode op, const Jet *a, const Jet *b) {
    Interval x = a->value, y = b->value;
    bool may_be_less = x.lo<y.hi, may_be_greater = x.hi> y.lo;
    bool may_be_equal = x.lo <= y.hi && y.lo <= x.hi;
    bool may_be_true = (op != OP_EQUAL && may_be_less) || (op != OP_LESS && may_be_equal);
    bool may_be_false =
        may_be_greater || (op == OP_LESS && may_be_equal) || (op == OP_EQUAL && may_be_less);
    set_condition(shape, out, may_be_false, may_be_true, a->flags | b->flags);
}

static void select_jet(JetShape shape, Jet *out, const Jet *condition, const Jet *a, const Jet *b) {
    bool may_be_false = interval_contains(condition->value, 0);
    if (!may_be_false || interval_get_width(condition->value) == 0) {
        jet_copy(shape, out, may_be_false ? b : a);
        out->flags |= condition->flags & MAY_BE_UNDEFINED;
        return;
    }
    unsigned flags = condition->flags | a->flags | b->flags;
    Interval value = jet_is_undefined(b) ? a->value : interval_join(a->value, b->value);
    if (condition->flags & VARIES) {
        bool is_constant = interval_get_width(value) == 0;
        jet_set_opaque(shape, out, value, flags & (is_constant ? MAY_BE_UNDEFINED : flags));
        return;
    }
    // The rows of a block differ, but each stays on one branch.
    join_derivatives(shape, out, a, b);
    out->value = value;
    out->flags = flags;
}

// Returns x·p + y·q, where p + q = 1. That is linear in p, so it is extreme at a bound of p.
static Interval blend_intervals(Interval x, Interval y, Interval p, Interval q) {
    if (!isfinite(interval_get_width(p)))
        return WHOLE_LINE;
    PackedInterval a = pack_interval(x), b = pack_interval(y);
    PackedInterval blend = span_lanes(packed_add(packed_scale(a, p.lo), packed_scale(b, q.hi)),
                                      packed_add(packed_scale(a, p.hi), packed_scale(b, q.lo)));
    return (Interval){blend[0], blend[1]};
}

// Returns log |e^a + sign·e^b|, rounded in `direction`.
static double round_log_sum(double a, double b, double sign, int direction) {
    double larger = select_max(a, b);
    if (isinf(larger))
        return larger;
    double rest = evaluate_elementary(&(Instruction){.op = OP_LOG1P_EXP}, a, b, sign);
    return isinf(rest)
               ? rest
               : larger + rest + direction * 2 * ROUNDING_SLACK * (fabs(larger) + fabs(rest));
}

// Sets `out` to log |e^a + sign·e^b|, for a `sign` of ±1.
static void add_log_jets(JetShape shape, Jet *out, const Jet *a, const Jet *b, const Jet *sign,
                         Jet *scratch) {
    bool is_sum = sign->value.lo > 0;
    if (!is_sum && a->value.hi < b->value.lo) {
        add_log_jets(shape, out, b, a, sign, scratch);
        return;
    }
    Interval x = a->value, y = b->value;
    unsigned flags = a->flags | b->flags | sign->flags;
    if (!is_sum && !(sign->value.hi < 0 && x.lo > y.hi)) {
        double hi = sign->value.hi < 0 ? select_max(x.hi, y.hi) : round_log_sum(x.hi, y.hi, 1, 1);
        jet_set_opaque(shape, out, (Interval){-INFINITY, hi}, flags | MAY_JUMP);
        return;
    }
    double s = is_sum ? 1 : -1;
    out->value = interval_widen(round_log_sum(x.lo, is_sum ? y.lo : y.hi, s, -1),
                                round_log_sum(x.hi, is_sum ? y.hi : y.lo, s, 1), 0);
    out->flags = flags;
    if (!(flags & VARIES) || !shape.count)
        return;
    // p and q are the fractions of the total that are due to a and b.
    jet_add(shape, scratch, a, b, true);
    Interval p, q;
    if (is_sum) {
        Interval ratio = interval_exp(scratch->value);
        p = interval_invert(interval_shift(interval_invert(ratio), 1));
        q = interval_invert(interval_shift(ratio, 1));
    } else {
        // By expm1, since 1 − e^(a − b) loses every digit as the terms approach each other.
        Interval excess =
            interval_widen(expm1(scratch->value.lo), expm1(scratch->value.hi), 4 * ROUNDING_SLACK);
        q = interval_negate(interval_invert(excess));
        p = interval_shift(interval_negate(q), 1);
    }
    for (int k = 0; k < shape.count; k++)
        out->derivatives[k] =
            blend_intervals(jet_get_derivative(a, k), jet_get_derivative(b, k), p, q);
    Interval product = interval_multiply(p, q);
    product.hi = select_min(product.hi, 0.25);
    if (scratch->flags & VARIES)
        jet_add_outer_product(shape, out, scratch->derivatives, product);
}

// Sets `out` to a^b for a variable exponent, as e^(b·log a).
static void exponentiate_jet(JetShape shape, Jet *out, const Jet *a, const Jet *b, Jet *scratch) {
    if (a->value.lo < 0) {
        jet_set_opaque(shape, out, WHOLE_LINE, a->flags | b->flags | MAY_JUMP | MAY_BE_UNDEFINED);
        return;
    }
    jet_compose(shape, out, a, bound_log(a->value));
    jet_multiply(shape, scratch, out, b);
    Interval value = interval_exp(scratch->value);
    jet_compose(shape, out, scratch, (UnaryBounds){value, value, value, 0});
}

// Sets `out` to log Γ(a + b), less log Γ(a) if `has_leading`.
static void set_lgamma_remainder(JetShape shape, Jet *out, const Jet *a, const Jet *b,
                                 bool has_leading, Jet *scratch) {
    jet_add(shape, scratch, a, b, false);
    if (has_leading)
        jet_compose(shape, out, a, bound_lgamma_difference(a->value, b->value, shape.count > 0));
    else
        jet_compose(shape, out, scratch, bound_lgamma(scratch->value, shape.count > 0));
}

static bool is_point(const Jet *jet) {
    return !jet->flags && jet->value.lo == jet->value.hi;
}

static void set_integral(JetShape shape, Jet *out, const Instruction *instruction,
                         const Jet *registers) {
    double x[MAX_OPERANDS];
    bool is_constant = true;
    for (int k = 0; k < MAX_OPERANDS; k++) {
        const Jet *operand = &registers[instruction->operands[k]];
        bool is_infinite = !operand->flags && interval_abs(operand->value).lo == DBL_MAX;
        is_constant &= is_point(operand) || is_infinite;
        x[k] = is_infinite ? operand->value.lo * INFINITY : operand->value.lo;
    }
    if (is_constant)
        jet_set_constant(out, evaluate_integral(instruction, x, NESTED_TOLERANCE));
    else
        jet_set_opaque(shape, out,
                       instruction->op == OP_LOG_INTEGRAL ? WHOLE_LINE : (Interval){-1, 1},
                       VARIES | MAY_JUMP | LACKS_DERIVATIVES);
}

// Sets `out` to a function of one variable operand and of parameters, such as a CDF.
static void apply_function(JetShape shape, Jet *out, const Instruction *instruction, const Jet *a,
                           const Jet *b, const Jet *c) {
    bool is_polygamma =
        instruction->op == OP_CALL && instruction->function == get_function_info(FN_POLYGAMMA);
    const Jet *argument = is_polygamma ? b : a, *parameter = is_polygamma ? a : b;
    unsigned flags = parameter->flags | c->flags;
    bool has_derivatives = shape.count && (argument->flags & VARIES);
    UnaryBounds f = bound_unary(
        instruction, (Interval[]){argument->value, parameter->value, c->value}, has_derivatives);
    if (flags & VARIES)
        jet_set_opaque(shape, out, f.value, flags | argument->flags | f.flags | LACKS_DERIVATIVES);
    else
        jet_compose(shape, out, argument, f);
    out->flags |= flags;
    jet_drop_constant_derivatives(out, f.flags);
}

// Returns whether OP_LGAMMA_LEADING of register `a` is nonzero. Any rule is valid if it is the same
// for the matching OP_LGAMMA_REMAINDER, which may be in another loop over the rows.
static bool has_leading_lgamma(const Bytecode *code, const Jet *registers, int a) {
    return !(code->instructions[a].dependencies & DEPENDS_ON_ROW) &&
           registers[a].value.lo >= MIN_STIRLING_ARGUMENT;
}

// Handles an operation with a constant or undefined result. Returns false if it is neither.
static bool fold_constant(Jet *out, const Instruction *instruction, const Jet *a, const Jet *b,
                          const Jet *c) {
    Opcode op = instruction->op;
    bool is_absorbing = (op == OP_MULTIPLY_OR_ZERO && is_point(a) && a->value.lo == 0) ||
                        (op == OP_POWER && is_point(a) && a->value.lo == 1);
    if (is_absorbing)
        jet_set_constant(out, a->value.lo);
    else if (jet_is_undefined(a) ||
             (op != OP_SELECT && (jet_is_undefined(b) || jet_is_undefined(c))))
        jet_set_constant(out, NAN);
    else if (is_point(a) && is_point(b) && is_point(c) && op != OP_LGAMMA_LEADING &&
             op != OP_LGAMMA_REMAINDER)
        jet_set_constant(out,
                         evaluate_elementary(instruction, a->value.lo, b->value.lo, c->value.lo));
    else
        return false;
    return true;
}

__attribute__((flatten)) void jet_evaluate(JetShape shape, const Bytecode *code, int k,
                                           Jet *registers) {
    const Instruction *instruction = &code->instructions[k];
    const int *operands = instruction->operands;
    const Jet *a = &registers[operands[0]], *b = &registers[operands[1]],
              *c = &registers[operands[2]];
    Jet *out = &registers[k], *scratch = &registers[code->count];
    Opcode op = instruction->op;
    if (op >= OP_LOG_INTEGRAL)
        set_integral(shape, out, instruction, registers);
    else if (fold_constant(out, instruction, a, b, c))
        return;
    else if (op == OP_ADD || op == OP_SUBTRACT)
        jet_add(shape, out, a, b, op == OP_SUBTRACT);
    else if (op == OP_MULTIPLY || op == OP_MULTIPLY_OR_ZERO)
        jet_multiply(shape, out, a, b);
    else if (op == OP_DIVIDE)
        divide_jets(shape, out, a, b, scratch);
    else if (op == OP_MIN || op == OP_MAX)
        jet_select_extremum(shape, out, a, b, op == OP_MAX ? 1 : -1);
    else if (op == OP_LESS || op == OP_LESS_EQUAL || op == OP_EQUAL)
        compare_jets(shape, out, op, a, b);
    else if (op == OP_SELECT)
        select_jet(shape, out, a, b, c);
    else if (op == OP_LOG_SUM)
        add_log_jets(shape, out, a, b, c, scratch);
    else if (op == OP_POWER && !is_point(b))
        exponentiate_jet(shape, out, a, b, scratch);
    else if (op == OP_LGAMMA_REMAINDER)
        set_lgamma_remainder(shape, out, a, b, has_leading_lgamma(code, registers, operands[0]),
                             scratch);
    else if (op != OP_LGAMMA_LEADING)
        apply_function(shape, out, instruction, a, b, c);
    else if (has_leading_lgamma(code, registers, operands[0]))
        jet_compose(shape, out, a, bound_lgamma(a->value, shape.count > 0));
    else
        jet_set_constant(out, 0);
}
