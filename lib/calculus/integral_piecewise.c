// Splits an integral or sum at the points where abs, sign, min, max or a comparison changes branch.
#include "algebra/collect.h"
#include "algebra/sign.h"
#include "calculus/integral.h"
#include "calculus/solve.h"
#include "expr/lists.h"

// Returns the calls of abs, sign, min, max and comparisons that depend on x.
static ExprList find_piecewise_calls(const Integral *integral) {
    ExprList calls = ex_find_by_trait(integral->f, TRAIT_NONSMOOTH, integral->x);
    return calls.count ? exprs_subtract(calls, ex_find_calls(integral->f, FN_FLOOR)) : calls;
}

bool integral_has_kink(const Integral *integral) {
    return find_piecewise_calls(integral).count > 0;
}

// Returns the switching function of `node`: the expression whose sign selects its branch.
static Expr get_switching_function(Expr node) {
    return node->count == 1 ? node->args[0] : subtract_terms(node->args[0], node->args[1]);
}

// Returns the value of `node` where its switching function has `sign`.
static Expr resolve_branch(Expr node, int sign) {
    if (ex_is_comparison(node))
        return ex_bool(is_comparison_true(node->function, sign));
    if (node->function == FN_SIGN)
        return ex_int(sign);
    if (node->function == FN_ABS)
        return sign < 0 ? negate_terms(node->args[0]) : node->args[0];
    ExprList kept = exprs_create_single(node->args[(sign < 0) == (node->function == FN_MAX)]);
    for (int k = 2; k < node->count; k++)
        exprs_add(&kept, node->args[k]);
    return kept.count == 1 ? kept.items[0] : ex_call(node->function, kept.count, kept.items);
}

// Returns the integrand with every call controlled by `switching` resolved for the given `sign`.
static Expr restrict_integrand(const Integral *integral, Expr switching, int sign) {
    ExprList nodes = find_piecewise_calls(integral), from = {0}, to = {0};
    Expr opposite = negate_terms(switching);
    for (int k = 0; k < nodes.count; k++) {
        Expr candidate = get_switching_function(nodes.items[k]);
        if (candidate == switching || candidate == opposite) {
            exprs_add(&from, nodes.items[k]);
            exprs_add(&to, resolve_branch(nodes.items[k], candidate == switching ? sign : -sign));
        }
    }
    return ex_substitute_list(integral->f, from, to);
}

// Clamps `point` to [lo, hi], using min and max only where the order is unknown.
static Expr clamp_point(Expr point, Expr lo, Expr hi, const Assumptions *assumptions) {
    Truth above = decide_condition(ex_less_equal(lo, point), assumptions),
          below = decide_condition(ex_less_equal(point, hi), assumptions);
    if (above == NO || below == NO)
        return above == NO ? lo : hi;
    if (above == UNKNOWN)
        point = ex_call2(FN_MAX, point, lo);
    return below == UNKNOWN ? ex_call2(FN_MIN, point, hi) : point;
}

// Integrates from `lo` to `hi`, between which `switching` has `sign`.
static Expr integrate_piece(const Integral *integral, Expr switching, int sign, Expr lo, Expr hi) {
    Range range = (integral->range.is_integer ? make_integer_range : make_open_range)(lo, hi);
    return integrate_part(integral, restrict_integrand(integral, switching, sign), range);
}

// Splits a sum at `root`, below which `switching` has the sign −`slope_sign`.
static Expr split_sum(const Integral *integral, Expr switching, Expr root, int slope_sign) {
    Expr lo = integral->range.lo, hi = integral->range.hi, one = ex_int(1), total = ex_int(0);
    bool is_integer = is_integer_valued(root, integral->assumptions);
    if (!is_integer && !ex_is_kind(root, EX_NUMBER))
        return NULL;
    Expr last = is_integer ? ex_sub(root, one) : ex_call1(FN_FLOOR, root);
    Expr first = ex_add(is_integer ? root : last, one);
    if (is_proved(ex_less(root, lo), integral->assumptions))
        return integrate_piece(integral, switching, slope_sign, lo, hi);
    if (is_proved(ex_less(hi, root), integral->assumptions))
        return integrate_piece(integral, switching, -slope_sign, lo, hi);
    if (!is_proved(ex_and(ex_less_equal(lo, root), ex_less_equal(root, hi)), integral->assumptions))
        return NULL;
    if (is_integer)
        total = ex_substitute(restrict_integrand(integral, switching, 0), integral->x, root);
    if (root != lo)
        total = ex_add(total, integrate_piece(integral, switching, -slope_sign, lo, last));
    if (root != hi)
        total = ex_add(total, integrate_piece(integral, switching, slope_sign, first, hi));
    return total;
}

static void add_split_step(const Integral *integral, Expr root) {
    if (integral->search->record_steps)
        step_mark_definition(integral_add_step(integral, "split", "Split where the formula changes",
                                               format_message("at $%m = %m$", integral->x, root)));
}

static Expr split_at_linear_root(const Integral *integral, Expr switching, Expr slope,
                                 Expr intercept) {
    int slope_sign = infer_strict_sign(slope, integral->assumptions);
    if (!slope_sign)
        return NULL;
    Expr root = simplify_in(integral, ex_neg(ex_div(intercept, slope)));
    add_split_step(integral, root);
    if (integral->range.is_integer)
        return split_sum(integral, switching, root, slope_sign);
    Expr lo = integral->range.lo, hi = integral->range.hi;
    root = clamp_point(root, lo, hi, integral->assumptions);
    Expr below = integrate_piece(integral, switching, -slope_sign, lo, root);
    return below ? ex_add(below, integrate_piece(integral, switching, slope_sign, root, hi)) : NULL;
}

// Splits at the bounds of the intervals on which the nonlinear `switching` is positive.
static Expr split_at_sign_changes(const Integral *integral, Expr switching) {
    Region positive;
    Variable x = {integral->x, integral->range};
    if (x.range.is_integer ||
        !solve_condition(ex_less(ex_int(0), switching), x, integral->assumptions, &positive))
        return NULL;
    Expr total = ex_int(0), from = x.range.lo;
    for (int k = 0; k < positive.count && ex_is_valid(total); k++) {
        Range interval = positive.ranges[k];
        add_split_step(integral, interval.lo == from ? interval.hi : interval.lo);
        total = ex_add(total, integrate_piece(integral, switching, -1, from, interval.lo));
        total = ex_add(total, integrate_piece(integral, switching, 1, interval.lo, interval.hi));
        from = interval.hi;
    }
    return ex_add(total, integrate_piece(integral, switching, -1, from, x.range.hi));
}

Expr integrate_piecewise(const Integral *integral) {
    Expr switching = get_switching_function(find_piecewise_calls(integral).items[0]);
    Expr slope, intercept;
    if (!ex_contains(switching, integral->x))
        return NULL;
    // A switching function such as √(x²) − x is zero on a whole interval, where neither sign
    // applies.
    Expr simplified =
        has_degree_up_to(switching, integral->x, 1) ? switching : simplify_in(integral, switching);
    if (ex_is_zero(simplified) || ex_find_by_trait(simplified, TRAIT_PIECEWISE, integral->x).count)
        return NULL;
    int sign = integral->range.is_integer ? 0 : find_sign_on_range(integral, switching);
    if (sign)
        return integrate_piece(integral, switching, sign, integral->range.lo, integral->range.hi);
    if (match_linear(switching, integral->x, integral->assumptions, &slope, &intercept))
        return split_at_linear_root(integral, switching, slope, intercept);
    return split_at_sign_changes(integral, switching);
}
