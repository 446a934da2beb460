// Recognises a kernel after a change of variable chosen from its terms or its range.
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/recognition.h"
#include "distribution/signature.h"

// A transformed parameter `u` in which a kernel is likely to be recognised, and x in terms of `u`.
typedef struct {
    Variable u;
    Expr inverse;
} KernelTransform;

static KernelTransform choose_power_transform(Expr log_kernel, Variable x,
                                              const Assumptions *assumptions) {
    KernelSignature signature = compute_signature(log_kernel, x, assumptions);
    for (int k = 0; k < signature.count && signature_is_recognizable(signature, x.range); k++) {
        SignatureTerm term = signature.terms[k];
        Expr power = term.shape == SHAPE_LOG_QUADRATIC ? ex_int(2) : term.parameters[0];
        if (term.shape != SHAPE_POWER && term.shape != SHAPE_LOG_QUADRATIC)
            continue;
        power = is_negative(power, assumptions) ? ex_neg(power) : power;
        if (is_positive(power, assumptions) && !ex_is_one(power)) {
            Expr u = ex_transformed_symbol(ex_pow(x.symbol, power));
            return (KernelTransform){{u, x.range}, ex_pow(u, ex_powi(power, -1))};
        }
    }
    return (KernelTransform){0};
}

// Returns u = exp(x) if `x` is on a log scale, such as a log rate or log odds.
static KernelTransform choose_exp_transform(Expr log_kernel, Variable x) {
    Expr power = ex_exp(x.symbol);
    Expr varying = ex_select_terms(log_kernel, exprs_create_single(x.symbol));
    if (!is_location(x) || !ex_contains(varying, power))
        return (KernelTransform){0};
    Expr u = ex_transformed_symbol(power);
    return (KernelTransform){{u, make_positive_range()}, ex_log(u)};
}

static KernelTransform choose_kernel_transform(Expr log_kernel, Variable x,
                                               const Assumptions *assumptions) {
    Range range = x.range;
    if (ex_is_infinite(range.lo) && (ex_is_infinite(range.hi) || range.is_integer))
        return choose_exp_transform(log_kernel, x);
    if (ex_is_infinite(range.lo)) {
        Expr distance = ex_transformed_symbol(ex_sub(range.hi, x.symbol));
        return (KernelTransform){{distance, make_positive_range()}, ex_sub(range.hi, distance)};
    }
    bool scaled = !ex_is_infinite(range.hi) && !range.is_integer;
    Expr width =
        ex_is_infinite(range.hi) ? range.hi : ex_simplify(ex_sub(range.hi, range.lo), assumptions);
    Expr scale = scaled ? width : ex_int(1);
    if (ex_is_zero(range.lo) && ex_is_one(scale))
        return range.is_integer || scaled ? (KernelTransform){0}
                                          : choose_power_transform(log_kernel, x, assumptions);
    Expr u = ex_transformed_symbol(ex_div(ex_sub(x.symbol, range.lo), scale));
    Expr inverse = ex_add(range.lo, ex_mul(scale, u));
    range.lo = ex_int(0);
    range.hi = scaled ? ex_int(1) : width;
    return (KernelTransform){{u, range}, inverse};
}

KernelRecognition recognize_reparameterized(Expr log_kernel, Variable x,
                                            const Assumptions *assumptions) {
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    if (!ex_is_valid(log_kernel))
        return (KernelRecognition){0};
    KernelTransform change = choose_kernel_transform(log_kernel, x, assumptions);
    if (!change.inverse)
        return (KernelRecognition){0};
    const Assumptions *extended =
        assumptions_set_range(assumptions, change.u.symbol, change.u.range);
    Expr transformed = expand_logs(
        split_powers(ex_substitute(log_kernel, x.symbol, change.inverse), extended), extended);
    Expr slope = ex_differentiate(change.inverse, change.u.symbol);
    Expr log_slope = build_expanded_log(refine_expr(ex_call1(FN_ABS, slope), extended), extended);
    KernelRecognition recognition =
        recognize_direct_kernel(ex_add(transformed, log_slope), change.u, extended);
    if (!recognition.dist)
        return recognition;
    Expr condition = recognition.dist->propriety.condition;
    assumptions = condition ? assumptions_add(assumptions, condition) : assumptions;
    Distribution *dist =
        dist_create_reparameterized(x, recognition.dist, change.inverse, assumptions);
    Expr varying, constant = ex_split_terms(log_kernel, exprs_create_single(x.symbol), &varying);
    Expr kernel = build_factored_exp(varying, assumptions);
    dist->density =
        ex_mul(kernel, build_factored_exp(ex_sub(constant, recognition.log_integral), assumptions));
    dist->kernel = extract_kernel(kernel, exprs_create_single(x.symbol), assumptions);
    dist->propriety.reason = format_message("$%m$ has %p distribution", change.u.symbol,
                                            family_format_with_article(recognition.dist->family));
    return (KernelRecognition){dist, recognition.log_integral};
}

KernelRecognition recognize_kernel(Expr log_kernel, Variable x, const Assumptions *assumptions) {
    KernelRecognition recognition = recognize_direct_kernel(log_kernel, x, assumptions);
    return recognition.dist ? recognition : recognize_reparameterized(log_kernel, x, assumptions);
}
