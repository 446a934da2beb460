#include "calculus/limit.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/expansion.h"
#include "calculus/real_domain.h"
#include "calculus/solve.h"
#include "expr/traversal.h"

enum { MAX_CASE_DEPTH = 3 };

static Expr extract_limit(ExpansionState *state, Expr f, void *context) {
    (void)context;
    Expansion u = expand_expr(state, f), unbounded, vanishing;
    Expr constant = expansion_split(state, u, &unbounded, &vanishing);
    int direction = expansion_find_sign(state, unbounded);
    if (direction != 0)
        return direction > 0 ? ex_inf() : ex_minus_inf();
    if (u.error && scale_get_growth(state, u.error) >= 0)
        abort_expansion(state, EXPANSION_ORDER_TOO_LOW);
    return has_oscillation(state, constant) ? NULL : ex_simplify(constant, state->assumptions);
}

Expr compute_limit(Expr f, Expr x, Expr point, LimitSide side, const Assumptions *assumptions) {
    if (!ex_is_valid(f) || !ex_is_valid(point) || ex_contains(point, x))
        return NULL;
    if (!ex_contains(f, x))
        return f;
    ExpansionState state;
    LimitPoint target = {x, point, side};
    assumptions = assumptions_remove_symbol(assumptions, x);
    f = rewrite_in_basic_functions(f);
    Expr value = expand_at_limit(&state, target, assumptions, f, extract_limit, NULL);
    if (value)
        return ex_is_valid(value) ? value : NULL;
    // log |f| has an expansion for some products whose factors have none. It determines only a
    // limit of 0, since any other would need the sign of `f`.
    Expr log_f = ex_log(ex_call1(FN_ABS, f));
    if (expand_at_limit(&state, target, assumptions, log_f, extract_limit, NULL) == ex_minus_inf())
        return ex_int(0);
    f = rewrite_in_basic_functions(ex_simplify(f, assumptions));
    value = expand_at_limit(&state, target, assumptions, f, extract_limit, NULL);
    return ex_is_valid(value) ? value : NULL;
}

bool is_false_near(Expr domain, Expr x, Expr point, LimitSide side,
                   const Assumptions *assumptions) {
    ExprList conjuncts = ex_get_conjuncts(domain);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr indicator = ex_if(conjuncts.items[k], ex_int(1), ex_int(0));
        if (ex_is_zero(compute_limit(indicator, x, point, side, assumptions)))
            return true;
    }
    return false;
}

// Returns whether `f` has no real value near `target`.
static bool is_undefined_near(Expr f, LimitPoint target, const Assumptions *assumptions) {
    return !ex_is_valid(f) || is_false_near(build_domain_condition(f, assumptions), target.x,
                                            target.point, target.side, assumptions);
}

static Expr split_limit(Expr f, LimitPoint target, const Assumptions *assumptions, int depth) {
    Expr value = compute_limit(f, target.x, target.point, target.side, assumptions), symbol;
    if (value || depth == MAX_CASE_DEPTH || !ex_is_valid(f))
        return value;
    ExpansionState state;
    ExprList zeros;
    expand_at_limit(&state, target, assumptions, rewrite_in_basic_functions(f), extract_limit,
                    NULL);
    Expr c = state.undecided;
    if (state.status != EXPANSION_SIGN_UNDECIDED ||
        !find_vanishing_values(c, assumptions, &symbol, &zeros))
        return NULL;
    for (int sign = 1; sign >= -1; sign -= 2) {
        Expr guard = sign > 0 ? ex_less(ex_int(0), c) : ex_less(c, ex_int(0));
        if (decide_condition(guard, assumptions) == NO ||
            is_undefined_near(f, target, assumptions_add(assumptions, guard)))
            continue;
        Expr part = split_limit(f, target, assumptions_add(assumptions, guard), depth + 1);
        if (!part)
            return NULL;
        value = value ? ex_if(simplify_condition(guard, assumptions), part, value) : part;
    }
    for (int k = 0; value && k < zeros.count; k++) {
        LimitPoint special = {target.x, ex_substitute(target.point, symbol, zeros.items[k]),
                              target.side};
        Expr g = ex_substitute(f, symbol, zeros.items[k]);
        if (is_undefined_near(g, special, assumptions))
            continue;
        Expr part = split_limit(g, special, assumptions, depth + 1);
        if (part != ex_substitute(value, symbol, zeros.items[k]))
            value = part ? ex_if(ex_equal(symbol, zeros.items[k]), part, value) : NULL;
    }
    return value;
}

Expr compute_limit_by_cases(Expr f, Expr x, Expr point, LimitSide side,
                            const Assumptions *assumptions) {
    return split_limit(f, (LimitPoint){x, point, side}, assumptions_remove_symbol(assumptions, x),
                       0);
}
