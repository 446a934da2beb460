#include "eval/phase_sums.h"

#include "eval/program.h"
#include "expr/lists.h"
#include "expr/traversal.h"

#include <math.h>

// The largest term in the log of a kernel; its rounding error is far below any nested tolerance.
static const double MAX_CANCELLED_LOG = 1e5;

// The residual offset + amplitude·function(angle + phase).
typedef struct {
    Expr offset, amplitude, angle, phase;
    Function function;
} SinusoidResidual;

static bool match_residual(Expr e, Expr x, SinusoidResidual *residual) {
    ExprList symbols = exprs_create_single(x);
    Expr term = NULL, sinusoid = NULL;
    residual->offset = ex_split_terms(e, symbols, &term);
    residual->amplitude = ex_split_factors(term, symbols, &sinusoid);
    if (!ex_is_call(sinusoid, FN_SIN) && !ex_is_call(sinusoid, FN_COS))
        return false;
    residual->function = sinusoid->function;
    residual->angle = ex_split_terms(sinusoid->args[0], symbols, &residual->phase);
    return (residual->angle->flags & residual->offset->flags & CONTAINS_COLUMN) &&
           !(residual->phase->flags & CONTAINS_INDEXED);
}

// Returns Σ weight·function(angle + phase) as one sinusoid in `phase`, by the addition formula.
static Expr sum_sinusoid(Function function, Expr weight, Expr angle, Expr phase) {
    Expr derivative =
        function == FN_SIN ? ex_call1(FN_COS, angle) : ex_neg(ex_call1(FN_SIN, angle));
    // The sum is x·cos(phase) + y·sin(phase).
    Expr x = ex_call1(FN_SUM, ex_mul(weight, ex_call1(function, angle)));
    Expr y = ex_call1(FN_SUM, ex_mul(weight, derivative));
    Expr steep = ex_sub(ex_div(ex_pi(), ex_int(2)), ex_call1(FN_ATAN, ex_div(x, y)));
    Expr shift =
        ex_if(ex_less(ex_call1(FN_ABS, y), ex_call1(FN_ABS, x)), ex_call1(FN_ATAN, ex_div(y, x)),
              ex_if(ex_less(ex_int(0), ex_call1(FN_ABS, y)), steep, ex_int(0)));
    Expr amplitude = ex_add(ex_mul(x, ex_call1(FN_COS, shift)), ex_mul(y, ex_call1(FN_SIN, shift)));
    return ex_mul(amplitude, ex_call1(FN_COS, ex_sub(phase, shift)));
}

// Returns `term` of an exponent with its phase separated, or `term` if it has another form.
static Expr separate_term(Expr term, Expr x) {
    Expr sum = NULL, scale = ex_split_factors(term, exprs_create_single(x), &sum), two = ex_int(2);
    SinusoidResidual r;
    if (!ex_is_call(sum, FN_SUM) || ex_get_exponent(sum->args[0]) != two ||
        !match_residual(ex_get_base(sum->args[0]), x, &r))
        return term;
    Expr half_power = ex_div(ex_powi(r.amplitude, 2), two);
    Expr constant = ex_mul(scale, ex_call1(FN_SUM, ex_add(ex_powi(r.offset, 2), half_power)));
    if (!ex_is_closed(constant) || !(fabs(evaluate_numeric(constant)) < MAX_CANCELLED_LOG))
        return term;
    Expr first =
        sum_sinusoid(r.function, ex_mul(two, ex_mul(r.offset, r.amplitude)), r.angle, r.phase);
    Expr second = sum_sinusoid(FN_COS, r.function == FN_SIN ? ex_neg(half_power) : half_power,
                               ex_mul(two, r.angle), ex_mul(two, r.phase));
    return ex_add(constant, ex_mul(scale, ex_add(first, second)));
}

static Expr separate_exponent(Expr e, void *x) {
    if (!ex_is_exp(e))
        return e;
    ExprList terms = ex_get_terms(ex_get_exponent(e)), separated = {0};
    for (int k = 0; k < terms.count; k++)
        exprs_add(&separated, separate_term(terms.items[k], x));
    return ex_exp(ex_add_list(separated));
}

Expr separate_phase(Expr kernel, Expr x) {
    if (!(kernel->flags & CONTAINS_COLUMN) || !ex_contains_trait(kernel, TRAIT_PERIODIC))
        return kernel;
    return ex_rewrite(kernel, separate_exponent, (void *)x);
}
