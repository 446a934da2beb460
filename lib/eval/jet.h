// Forward-mode differentiation in interval arithmetic: the bytecode operations on a value with its
// gradient and Hessian.
#pragma once

#include "eval/bytecode.h"
#include "eval/enclosure.h"

// A flag beside those of Enclosure. A jet without it has derivatives of exactly 0.
enum { VARIES = 1 << 4 };

typedef struct {
    Interval value;
    Interval *derivatives; // the gradient, then the Hessian; not stored unless the jet VARIES
    unsigned flags;
} Jet;

typedef struct {
    int dimension;
    int count; // of the derivatives being computed: 0, `dimension`, or those and the Hessian
} JetShape;

// Bounds on a function of one argument and on its derivatives, over an interval.
typedef struct {
    Interval value, first, second;
    unsigned flags;
} UnaryBounds;

// Returns whether `jet` is undefined on the whole box.
static inline bool jet_is_undefined(const Jet *jet) {
    return isnan(jet->value.lo);
}

// Returns derivative `k` of `jet`.
static inline Interval jet_get_derivative(const Jet *jet, int k) {
    return jet->flags & VARIES ? jet->derivatives[k] : (Interval){0, 0};
}

// Marks `jet`, the result of a function with `flags`, as not varying if its value is a point. A
// step function is constant between its jumps.
static inline void jet_drop_constant_derivatives(Jet *jet, unsigned flags) {
    if (interval_get_width(jet->value) == 0 && !(flags & MAY_JUMP))
        jet->flags &= MAY_BE_UNDEFINED;
}

// Sets `out` to the constant `value`, which may be infinite or NaN.
void jet_set_constant(Jet *out, double value);
// Set `out` to a + b (a − b if `is_difference`) and to a·b. The operands must be defined.
void jet_add(JetShape shape, Jet *out, const Jet *a, const Jet *b, bool is_difference);
void jet_multiply(JetShape shape, Jet *out, const Jet *a, const Jet *b);
// Sets `out` to 1/`a`, which must be defined.
void jet_invert(JetShape shape, Jet *out, const Jet *a);
// Adds `weight` times the outer product of `gradient` with itself to the Hessian of `out`.
void jet_add_outer_product(JetShape shape, Jet *out, const Interval *gradient, Interval weight);
// Adds `weight` times `a` to `out`.
void jet_accumulate(JetShape shape, Jet *out, const Jet *a, double weight);
// Sets `out` to the larger (`direction` 1) or smaller (−1) of `a` and `b`; `out` may be either.
void jet_select_extremum(JetShape shape, Jet *out, const Jet *a, const Jet *b, int direction);
// Sets `out` to f(`a`), where `f` bounds the function over the values of `a`.
void jet_compose(JetShape shape, Jet *out, const Jet *a, UnaryBounds f);
// Sets `registers[k]` to the result of instruction `k` of `code`, which is not a reduction.
// `registers` has one spare element.
void jet_evaluate(JetShape shape, const Bytecode *code, int k, Jet *registers);
// Does the same for each of the `step_count` instructions whose indices are `steps`, in order.
void jet_run_steps(JetShape shape, const Bytecode *code, const int *steps, int step_count,
                   Jet *registers);

// Returns bounds for `instruction` as a function of `x[0]`, with its parameters in `x[1]` and
// `x[2]`. The derivatives are valid only if `has_derivatives`.
UnaryBounds bound_unary(const Instruction *instruction, const Interval *x, bool has_derivatives);
// Return bounds for log |x|, for log Γ(x), and for log Γ(x + shift) − log Γ(x) at large x.
UnaryBounds bound_log(Interval x);
UnaryBounds bound_lgamma(Interval x, bool has_derivatives);
UnaryBounds bound_lgamma_difference(Interval x, Interval shift, bool has_derivatives);
