// Converts a log kernel to a normal form, so that two kernels can be compared term by term.
#include "distribution/signature.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

enum { MAX_TERMS = 6 };

typedef struct {
    KernelSignature signature;
    Variable x;
    const Assumptions *assumptions;
} SignatureBuilder;

static bool are_equal_values(Expr a, Expr b, const Assumptions *assumptions) {
    bool are_numbers = ex_is_numeric(a) && ex_is_numeric(b);
    return a == b || (!are_numbers && is_identically_zero(ex_sub(a, b), assumptions));
}

static bool are_like_terms(SignatureTerm a, SignatureTerm b, const Assumptions *assumptions) {
    if (a.shape != b.shape)
        return false;
    if (a.shape == SHAPE_OTHER)
        return a.parameters[0] == b.parameters[0];
    return are_equal_values(a.parameters[0], b.parameters[0], assumptions) &&
           are_equal_values(a.parameters[1], b.parameters[1], assumptions);
}

void signature_add_term(KernelSignature *signature, SignatureTerm term,
                        const Assumptions *assumptions) {
    KernelSignature sum = {.constant = signature->constant};
    for (int k = 0; k < signature->count; k++) {
        SignatureTerm old = signature->terms[k];
        if (are_like_terms(old, term, assumptions))
            term.coefficient = ex_simplify(ex_add(old.coefficient, term.coefficient), assumptions);
        else
            APPEND(sum.terms, sum.count, old);
    }
    if (!ex_is_zero(term.coefficient))
        APPEND(sum.terms, sum.count, term);
    *signature = sum;
}

static void add_shape_term(SignatureBuilder *builder, TermShape shape, Expr parameter,
                           Expr coefficient) {
    signature_add_term(&builder->signature, (SignatureTerm){shape, {parameter}, coefficient},
                       builder->assumptions);
}

static Expr build_absolute_value(Expr e, const Assumptions *assumptions) {
    if (is_nonnegative(e, assumptions))
        return e;
    return is_nonpositive(e, assumptions) ? ex_neg(e) : ex_call1(FN_ABS, e);
}

static void add_constant_log(SignatureBuilder *builder, Expr argument, Expr coefficient) {
    Expr magnitude = build_absolute_value(argument, builder->assumptions);
    Expr term = ex_mul(coefficient, build_expanded_log(magnitude, builder->assumptions));
    builder->signature.constant = ex_add(builder->signature.constant, term);
}

static Expr simplify_ratio(const SignatureBuilder *builder, Expr a, Expr b) {
    return ex_simplify(ex_div(a, b), builder->assumptions);
}

// Adds `coefficient`·log |x + `shift`|, using log u = log Γ(u + 1) − log Γ(u).
static void add_log_as_gammas(SignatureBuilder *builder, Expr shift, Expr coefficient) {
    bool nonnegative = !is_nonpositive(ex_add(builder->x.symbol, shift), builder->assumptions);
    TermShape shape = nonnegative ? SHAPE_LGAMMA_PLUS : SHAPE_LGAMMA_MINUS;
    Expr offset = nonnegative ? shift : ex_expand(ex_neg(shift));
    add_shape_term(builder, shape, ex_add_int(offset, 1), coefficient);
    add_shape_term(builder, shape, offset, ex_neg(coefficient));
}

// Adds `coefficient`·log |`argument`|. Returns false, adding nothing, unless `argument` is a
// polynomial of degree 1 or 2.
static bool add_log_of_polynomial(SignatureBuilder *builder, Expr argument, Expr coefficient) {
    ExprList c;
    if (!match_polynomial(argument, builder->x.symbol, builder->assumptions, &c) || c.count < 2 ||
        c.count > 3)
        return false;
    Expr leading = c.items[c.count - 1];
    Expr constant = simplify_ratio(builder, c.items[0], leading);
    add_constant_log(builder, leading, coefficient);
    if (c.count == 3) {
        Expr centre = simplify_ratio(builder, c.items[1], ex_mul(ex_int(-2), leading));
        Expr width = ex_simplify(ex_sub(constant, ex_powi(centre, 2)), builder->assumptions);
        SignatureTerm term = {SHAPE_LOG_QUADRATIC, {centre, width}, coefficient};
        signature_add_term(&builder->signature, term, builder->assumptions);
    } else if (builder->x.range.is_integer) {
        add_log_as_gammas(builder, constant, coefficient);
    } else {
        add_shape_term(builder, SHAPE_LOG, constant, coefficient);
    }
    return true;
}

// Adds `coefficient`·`part` if `part` is exp, lgamma or abs of a linear function of x; otherwise
// returns false.
static bool add_function_of_linear(SignatureBuilder *builder, Expr part, Expr coefficient) {
    bool is_supported = ex_is_exp(part) || ex_is_call(part, FN_LGAMMA) || ex_is_call(part, FN_ABS);
    Expr slope, intercept;
    if (!is_supported || !match_linear(ex_is_exp(part) ? ex_get_exponent(part) : part->args[0],
                                       builder->x.symbol, builder->assumptions, &slope, &intercept))
        return false;
    if (ex_is_exp(part))
        add_shape_term(builder, SHAPE_EXP, slope, ex_mul(coefficient, ex_exp(intercept)));
    else if (ex_is_call(part, FN_ABS))
        add_shape_term(builder, SHAPE_ABS, simplify_ratio(builder, intercept, slope),
                       ex_mul(coefficient, build_absolute_value(slope, builder->assumptions)));
    else if (ex_is_one(slope) || ex_is_int(slope, -1))
        add_shape_term(builder, ex_is_one(slope) ? SHAPE_LGAMMA_PLUS : SHAPE_LGAMMA_MINUS,
                       intercept, coefficient);
    else
        return false;
    return true;
}

// Adds `coefficient`·log |`power`|, or returns false if `power` has no supported shape. Its sign is
// ignored, since the kernel is positive.
static bool add_log_of_power(SignatureBuilder *builder, Expr power, Expr coefficient) {
    Expr base = ex_get_base(power);
    if (ex_contains(ex_get_exponent(power), builder->x.symbol))
        return false;
    coefficient = ex_mul(coefficient, ex_get_exponent(power));
    if (ex_is_call(base, FN_GAMMA))
        return add_function_of_linear(builder, ex_call1(FN_LGAMMA, base->args[0]), coefficient);
    return add_log_of_polynomial(builder, base, coefficient);
}

static void add_log_term(SignatureBuilder *builder, Expr argument, Expr coefficient) {
    Expr x = builder->x.symbol, basic = rewrite_in_basic_functions(argument);
    bool is_basic =
        argument == x || ex_contains_call(basic, FN_GAMMA) || (argument->flags & CONTAINS_COLUMN);
    ExprList factors = ex_get_factors(is_basic ? basic : ex_factor(argument, builder->assumptions));
    for (int k = 0; k < factors.count; k++) {
        Expr item = factors.items[k];
        if (!ex_contains(item, x))
            add_constant_log(builder, item, coefficient);
        else if (!add_log_of_power(builder, item, coefficient))
            add_shape_term(builder, SHAPE_OTHER, ex_log(item), coefficient);
    }
}

static void add_kernel_term(SignatureBuilder *builder, Expr part, Expr coefficient) {
    Expr x = builder->x.symbol;
    if (ex_is_kind(ex_get_base(part), EX_MUL))
        coefficient = ex_mul(coefficient, ex_split_factors(split_powers(part, builder->assumptions),
                                                           exprs_create_single(x), &part));
    if (ex_get_base(part) == x && !ex_contains(ex_get_exponent(part), x))
        add_shape_term(builder, SHAPE_POWER, ex_get_exponent(part), coefficient);
    else if (ex_is_call(part, FN_LOG))
        add_log_term(builder, part->args[0], coefficient);
    else if (!add_function_of_linear(builder, part, coefficient))
        add_shape_term(builder, SHAPE_OTHER, part, coefficient);
}

KernelSignature compute_signature(Expr log_kernel, Variable x, const Assumptions *assumptions) {
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    // Split off the constant first: simplifying it would dominate the cost of collecting terms.
    ExprList symbols = exprs_create_single(x.symbol);
    Expr varying;
    Expr constant = ex_split_terms(expand_in_symbols(log_kernel, symbols), symbols, &varying);
    LinearCombination combination = collect_coefficients(varying, symbols, assumptions);
    SignatureBuilder builder = {
        {.constant = ex_add(constant, combination.constant)}, x, assumptions};
    for (int k = 0; k < combination.parts.count; k++)
        add_kernel_term(&builder, combination.parts.items[k], combination.coefficients.items[k]);
    return builder.signature;
}

// Returns whether `part` is a product or power of logs, such as (log x)² in the lognormal.
static bool is_product_of_logs(Expr part) {
    ExprList factors = ex_get_factors(part);
    for (int k = 0; k < factors.count; k++)
        if (!ex_is_call(ex_get_base(factors.items[k]), FN_LOG))
            return false;
    return !ex_is_call(part, FN_LOG);
}

bool signature_is_recognizable(KernelSignature signature, Range range) {
    bool pure_power = true;
    for (int k = 0; k < signature.count; k++) {
        SignatureTerm term = signature.terms[k];
        if (term.shape == SHAPE_OTHER && !is_product_of_logs(term.parameters[0]))
            return false;
        pure_power = pure_power && term.shape == SHAPE_LOG && ex_is_zero(term.parameters[0]);
    }
    bool scale_free = range.hi == ex_inf() && (ex_is_zero(range.lo) || ex_is_infinite(range.lo));
    return !(pure_power && scale_free) && signature.count <= MAX_TERMS &&
           ex_is_valid(signature.constant);
}
