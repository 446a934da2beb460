// Expansions of special functions: the Taylor series where the argument tends to a regular point,
// and function-specific series at poles and at infinity.
#include "calculus/expansion.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "expr/formula.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

// The limit of a function argument.
typedef struct {
    int direction; // ±1 for ±∞; 0 if it converges to `point`
    Expr point;
    Expansion remainder; // argument − `point`
} ArgumentLimit;

static ArgumentLimit find_argument_limit(ExpansionState *state, Expr u) {
    ArgumentLimit limit;
    Expansion unbounded, value = expand_expr(state, u);
    limit.point = expansion_split(state, value, &unbounded, &limit.remainder);
    limit.direction = expansion_find_sign(state, unbounded);
    if (limit.direction == 0 && value.error && scale_get_growth(state, value.error) >= 0)
        abort_expansion(state, EXPANSION_ORDER_TOO_LOW);
    return limit;
}

static bool converges_to(ExpansionState *state, ArgumentLimit limit, long point) {
    Expr offset = ex_add_int(limit.point, -point);
    return !is_nonzero(offset, state->assumptions) && decide_sign(state, offset) == 0;
}

// Returns the expansion of `formula` + O(`error`).
static Expansion expand_with_error(ExpansionState *state, Expr formula, Expr error) {
    Expansion bound = expansion_create_error(expansion_get_bound(expand_expr(state, error)));
    return expansion_add(state, expand_expr(state, formula), bound);
}

// Returns the Taylor expansion of `call` in argument `index`, about `limit.point`.
static Expansion expand_taylor(ExpansionState *state, Expr call, int index, ArgumentLimit limit) {
    Expr t = ex_dummy_symbol("t"), *args = COPY_ARRAY(call->args, call->count, 0);
    args[index] = t;
    Expr f = ex_rebuild(call, args);
    ExprList coefficients = exprs_create_single(ex_substitute(f, t, limit.point));
    for (int k = 1; k <= state->order; k++) {
        f = ex_div(ex_differentiate(f, t), ex_int(k));
        exprs_add(&coefficients, ex_substitute(f, t, limit.point));
    }
    if (!ex_is_valid(coefficients.items[0]) || ex_contains(coefficients.items[0], state->x))
        return abort_expansion(state, EXPANSION_FAILED);
    return expansion_compose(state, coefficients, limit.remainder);
}

static Expr differentiate_at(Expr formula, Expr t, long order, Expr point) {
    for (long k = 0; k < order; k++)
        formula = ex_differentiate(formula, t);
    return ex_substitute(formula, t, point);
}

// log Γ(u) = (u − 1/2) log u − u + log √(2π) + Σ B₂ₖ/(2k(2k − 1)u^(2k − 1))
static Expansion expand_stirling(ExpansionState *state, Expr u, long order) {
    static const long bernoulli[][2] = {{1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}};
    Expr t = ex_dummy_symbol("t"), sum = ex_formula("x*log(x) - log(x)/2 - x + log(2*pi)/2", &t);
    long k = 1;
    for (; k <= (state->order + 1) / 2 && k <= LENGTH(bernoulli); k++) {
        Expr c = ex_fraction(bernoulli[k - 1][0], bernoulli[k - 1][1] * 2 * k * (2 * k - 1));
        sum = ex_add(sum, ex_mul(c, ex_powi(t, 1 - 2 * k)));
    }
    return expand_with_error(state, differentiate_at(sum, t, order, u),
                             ex_powi(u, 1 - 2 * k - order));
}

// Returns whether Γ has a pole at `limit.point`. Sets `state->status` if that is undecidable.
static bool is_gamma_pole(ExpansionState *state, ArgumentLimit limit) {
    enum { MIN_POLE = -50 };
    long integer;
    int sign = decide_sign(state, limit.point);
    if (sign >= 0)
        return sign == 0;
    if (ex_to_long(limit.point, &integer) && integer > MIN_POLE)
        return true;
    if (!ex_is_kind(limit.point, EX_NUMBER) || ex_is_integer(limit.point))
        abort_expansion(state, EXPANSION_FAILED);
    return false;
}

Expansion expand_log_gamma(ExpansionState *state, Expr u, long order) {
    ArgumentLimit limit = find_argument_limit(state, u);
    if (limit.direction > 0)
        return expand_stirling(state, u, order);
    bool pole = limit.direction == 0 && is_gamma_pole(state, limit);
    if (state->status || limit.direction < 0)
        return abort_expansion(state, EXPANSION_FAILED);
    if (!pole && order == 0)
        return expand_taylor(state, ex_call1(FN_LGAMMA, state->x), 0, limit);
    if (!pole)
        return expand_taylor(state, ex_call2(FN_POLYGAMMA, ex_int(order - 1), state->x), 1, limit);
    Expr t = ex_dummy_symbol("t");
    Expansion log = order == 0 ? expand_log(state, u)
                               : expand_expr(state, differentiate_at(ex_log(t), t, order, u));
    return expansion_add(state, expand_log_gamma(state, ex_add_int(u, 1), order),
                         expansion_mul_constant(log, ex_int(-1)));
}

static Expansion expand_gamma(ExpansionState *state, Expr call, ArgumentLimit limit) {
    Expr u = call->args[0];
    if (limit.direction != 0)
        return expansion_exp(state, expand_log_gamma(state, u, 0));
    if (!is_gamma_pole(state, limit))
        return expand_taylor(state, call, 0, limit);
    return expansion_mul(state, expand_expr(state, ex_gamma(ex_add_int(u, 1))),
                         expand_expr(state, ex_powi(u, -1)));
}

// The upper tail of the standard Gamma: u^(s − 1) e^(−u) (1 + (s − 1)/u + ···)/Γ(s).
static Expansion expand_gamma_tail(ExpansionState *state, Expr u, Expr shape) {
    Expr sum = ex_int(0), term = ex_int(1);
    for (int k = 1; k <= state->order; k++) {
        sum = ex_add(sum, term);
        term = ex_div(ex_mul(term, ex_add_int(shape, -k)), u);
    }
    Expr prefactor = ex_formula("x^(y - 1)*exp(-x)/gamma(y)", (Expr[]){u, shape});
    return expansion_mul(state, expand_expr(state, prefactor), expand_with_error(state, sum, term));
}

// Expands the integral from 0 to `u` of t^(shape − 1)·g(t)/`normalizer`, for `g` smooth at 0.
static Expansion expand_lower_integral(ExpansionState *state, Expr u, Expr shape, Expr g, Expr t,
                                       Expr normalizer) {
    Expr sum = ex_int(0);
    for (int k = 0; k < state->order; k++) {
        Expr c = ex_div(ex_substitute(g, t, ex_int(0)), ex_add_int(shape, k));
        sum = ex_add(sum, ex_mul(c, ex_powi(u, k)));
        g = ex_div(ex_differentiate(g, t), ex_int(k + 1));
    }
    return expansion_mul(state, expand_expr(state, ex_div(ex_pow(u, shape), normalizer)),
                         expand_with_error(state, sum, ex_powi(u, state->order)));
}

static Expansion expand_beta_tail(ExpansionState *state, Expr u, Expr p, Expr q) {
    Expr t = ex_dummy_symbol("t"), g = ex_pow(ex_one_minus(t), ex_add_int(q, -1));
    return expand_lower_integral(state, u, p, g, t, ex_call2(FN_BETA, p, q));
}

static Expansion compute_complement(ExpansionState *state, Expansion u) {
    return expansion_add(state, expansion_create_constant(ex_int(1)),
                         expansion_mul_constant(u, ex_int(-1)));
}

static Expansion expand_pgamma(ExpansionState *state, Expr call, ArgumentLimit limit) {
    Expr u = call->args[0], shape = call->args[1], t = ex_dummy_symbol("t");
    if (limit.direction <= 0 && expansion_find_sign(state, expand_expr(state, u)) <= 0)
        return abort_expansion(state, EXPANSION_FAILED);
    if (limit.direction == 0 && !converges_to(state, limit, 0))
        return expand_taylor(state, call, 0, limit);
    Expansion tail = limit.direction > 0 ? expand_gamma_tail(state, u, shape)
                                         : expand_lower_integral(state, u, shape, ex_exp(ex_neg(t)),
                                                                 t, ex_gamma(shape));
    bool is_other_tail = (limit.direction > 0) == (call->function == FN_PGAMMA);
    return is_other_tail ? compute_complement(state, tail) : tail;
}

static Expansion expand_pbeta(ExpansionState *state, Expr call, ArgumentLimit limit) {
    Expr u = call->args[0], p = call->args[1], q = call->args[2];
    if (limit.direction != 0)
        return abort_expansion(state, EXPANSION_FAILED);
    if (converges_to(state, limit, 0))
        return expand_beta_tail(state, u, p, q);
    if (converges_to(state, limit, 1))
        return compute_complement(state, expand_beta_tail(state, ex_one_minus(u), q, p));
    return expand_taylor(state, call, 0, limit);
}

// Expands erf, pnorm or pt at ±∞ from the two-sided tail probability of its distribution.
static Expansion expand_symmetric_cdf(ExpansionState *state, Expr call, int direction) {
    Expr square = ex_powi(call->args[0], 2), half = ex_fraction(1, 2);
    if (call->function == FN_ERF)
        return expansion_mul_constant(
            compute_complement(state, expand_gamma_tail(state, square, half)), ex_int(direction));
    Expr df = call->function == FN_PT ? call->args[1] : NULL;
    Expansion tails =
        df ? expand_beta_tail(state, ex_div(df, ex_add(df, square)), ex_mul(half, df), half)
           : expand_gamma_tail(state, ex_mul(half, square), half);
    Expansion tail = expansion_mul_constant(tails, half);
    return direction > 0 ? compute_complement(state, tail) : tail;
}

static Expansion create_oscillation(ExpansionState *state, Range range) {
    Expr symbol = ex_dummy_symbol("w");
    exprs_add(&state->oscillations, symbol);
    state->assumptions = assumptions_set_range(state->assumptions, symbol, range);
    return expansion_create_constant(symbol);
}

static Expansion expand_floor(ExpansionState *state, Expr u, ArgumentLimit limit) {
    if (limit.direction != 0)
        return expansion_add(state, expand_expr(state, u),
                             create_oscillation(state, make_closed_range(ex_int(-1), ex_int(0))));
    Expr integer = ex_call1(FN_FLOOR, limit.point);
    int sign = expansion_find_sign(state, expand_expr(state, ex_sub(u, integer)));
    return expansion_create_constant(sign < 0 ? ex_add_int(integer, -1) : integer);
}

static Expansion expand_zeta(ExpansionState *state, Expr call, ArgumentLimit limit) {
    Expr u = call->args[0], offset = ex_add_int(u, -1), sum = ex_int(0);
    if (limit.direction == 0 && converges_to(state, limit, 1))
        return expand_with_error(state, ex_add(ex_powi(offset, -1), ex_eulergamma()), offset);
    if (limit.direction < 0 || state->status)
        return abort_expansion(state, EXPANSION_FAILED);
    if (limit.direction == 0)
        return expand_with_error(state, ex_call1(FN_ZETA, limit.point), ex_sub(u, limit.point));
    for (int k = 1; k <= state->order + 1; k++)
        sum = ex_add(sum, ex_pow(ex_int(k), ex_neg(u)));
    return expand_with_error(state, sum, ex_pow(ex_int(state->order + 2), ex_neg(u)));
}

static Expansion expand_smooth_function(ExpansionState *state, Expr call, ArgumentLimit limit) {
    if (limit.direction == 0)
        return expand_taylor(state, call, 0, limit);
    if (ex_has_trait(call, TRAIT_SINUSOID))
        return create_oscillation(state, function_get_range(call->function));
    if (call->function == FN_ERF || ex_has_trait(call, TRAIT_SYMMETRIC_CDF))
        return expand_symmetric_cdf(state, call, limit.direction);
    const char *formula = limit.direction > 0 ? "pi/2 - atan(1/x)" : "-pi/2 - atan(1/x)";
    return call->function == FN_ATAN ? expand_expr(state, ex_formula(formula, call->args))
                                     : abort_expansion(state, EXPANSION_FAILED);
}

Expansion expand_special_function(ExpansionState *state, Expr call) {
    enum { MAX_POLYGAMMA_ORDER = 20 };
    long order;
    if (call->function == FN_POLYGAMMA)
        return ex_to_long(call->args[0], &order) && order <= MAX_POLYGAMMA_ORDER
                   ? expand_log_gamma(state, call->args[1], order + 1)
                   : abort_expansion(state, EXPANSION_FAILED);
    for (int i = 1; i < call->count; i++)
        if (ex_contains(call->args[i], state->x))
            return abort_expansion(state, EXPANSION_FAILED);
    if (ex_is_reduction(call) || ex_is_binder(call))
        return abort_expansion(state, EXPANSION_FAILED);
    ArgumentLimit limit = find_argument_limit(state, call->args[0]);
    if (!state->status && ex_has_trait(call, TRAIT_SMOOTH | TRAIT_SYMMETRIC_CDF))
        return expand_smooth_function(state, call, limit);
    switch (state->status ? FUNCTION_COUNT : call->function) {
    case FN_ASIN: // this identity also holds at ±1
        return expand_expr(state, ex_formula("2*atan(x/(1 + sqrt(1 - x^2)))", call->args));
    case FN_ACOS:
        return expand_expr(state, ex_formula("pi/2 - asin(x)", call->args));
    case FN_GAMMA:
        return expand_gamma(state, call, limit);
    case FN_LGAMMA:
        return expand_log_gamma(state, call->args[0], 0);
    case FN_PGAMMA:
    case FN_PGAMMA_UPPER:
        return expand_pgamma(state, call, limit);
    case FN_PBETA:
        return expand_pbeta(state, call, limit);
    case FN_FLOOR:
        return expand_floor(state, call->args[0], limit);
    case FN_ZETA:
        return expand_zeta(state, call, limit);
    default:
        return abort_expansion(state, EXPANSION_FAILED);
    }
}
