#include "calculus/real_domain.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "expr/formula.h"
#include "expr/traversal.h"
#include "runtime/budget.h"

#include <math.h>

// Relative distances from a numerical root. Both exceed its rounding error.
static const double NEAR_OFFSET = 1e-14, FAR_OFFSET = 1e-12;

static Expr build_nonzero_condition(Expr e) {
    return ex_call2(FN_NOT_EQUAL, e, ex_int(0));
}

static Expr build_power_domain(Expr base, Expr exponent, const Assumptions *assumptions) {
    Expr zero = ex_int(0), is_integer = ex_bool(is_integer_valued(exponent, assumptions));
    if (ex_is_numeric(exponent) && ex_has_minus_sign(exponent))
        return ex_is_integer(exponent) ? build_nonzero_condition(base) : ex_less(zero, base);
    return ex_and(ex_or(is_integer, ex_less_equal(zero, base)),
                  ex_or(build_nonzero_condition(base), ex_less_equal(zero, exponent)));
}

Expr build_domain_condition(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e) || !budget_consume(1))
        return ex_bool(false);
    Expr condition = ex_bool(true);
    if (ex_is_reduction(e) || ex_is_binder(e) || ex_has_trait(e, TRAIT_CONNECTIVE))
        return condition;
    if (ex_is_call(e, FN_IF))
        return ex_and(ex_or(ex_not(e->args[0]), build_domain_condition(e->args[1], assumptions)),
                      ex_or(e->args[0], build_domain_condition(e->args[2], assumptions)));
    for (int k = 0; k < e->count; k++)
        condition = ex_and(condition, build_domain_condition(e->args[k], assumptions));
    if (e->kind == EX_POW)
        return ex_and(condition, build_power_domain(e->args[0], e->args[1], assumptions));
    if (ex_is_call(e, FN_TAN) || ex_is_call(e, FN_ZETA)) {
        Expr poles = ex_formula(get_function_info(e->function)->singularities, e->args);
        return ex_and(condition, build_nonzero_condition(poles));
    }
    if (e->kind != EX_CALL || e->count != 1)
        return condition;
    return ex_and(condition, range_to_condition(function_get_domain(e->function), e->args[0]));
}

bool is_zero_within_rounding(Expr f, Expr x, Expr point) {
    double root = ex_evaluate(point);
    for (int side = -1; side <= 1; side += 2) {
        double near = ex_evaluate_at(f, 1, &x, &(double){root * (1 + side * NEAR_OFFSET)});
        double far = ex_evaluate_at(f, 1, &x, &(double){root * (1 + side * FAR_OFFSET)});
        if (isfinite(far) && fabs(near) <= fabs(far - near))
            return true;
    }
    return false;
}

static Expr evaluate_comparison_at(Expr comparison, Expr x, Expr point,
                                   const Assumptions *assumptions) {
    Expr difference = ex_sub(comparison->args[0], comparison->args[1]);

    if ((point->flags & CONTAINS_REAL) && ex_contains(difference, x) &&
        is_zero_within_rounding(difference, x, point))
        return ex_bool(is_comparison_true(comparison->function, 0));
    Expr value = ex_substitute(comparison, x, point);
    // An inexact point on the boundary of the domain may have been rounded to the outside.
    for (int side = -1; side <= 1 && (point->flags & CONTAINS_REAL) && has_no_real_value(value);
         side += 2)
        value = ex_substitute(comparison, x, ex_mul(point, ex_real(1 + side * NEAR_OFFSET)));
    Truth truth = ex_is_valid(value) ? decide_condition(value, assumptions) : NO;
    if (truth != UNKNOWN)
        return ex_bool(truth == YES);
    Expr excess =
        ex_simplify(expand_logs(ex_substitute(difference, x, point), assumptions), assumptions);
    truth = decide_condition(ex_call2(comparison->function, excess, ex_int(0)), assumptions);
    return truth == UNKNOWN ? value : ex_bool(truth == YES);
}

// Evaluates `condition` as evaluate_condition_at does. `is_defined` states that the domains of its
// comparisons need no test.
static Expr evaluate_connectives(Expr condition, Expr x, Expr point, bool is_defined,
                                 const Assumptions *assumptions) {
    if (ex_is_comparison(condition)) {
        Expr domain = is_defined ? ex_bool(true) : build_domain_condition(condition, assumptions);
        domain = evaluate_connectives(domain, x, point, true, assumptions);
        return domain == ex_bool(false)
                   ? domain
                   : ex_and(domain, evaluate_comparison_at(condition, x, point, assumptions));
    }
    if (!ex_is_call(condition, FN_AND) && !ex_is_call(condition, FN_OR))
        return ex_substitute(condition, x, point);
    Expr absorbing = ex_bool(condition->function == FN_OR), result = ex_not(absorbing);
    for (int k = 0; k < condition->count && result != absorbing; k++) {
        Expr part = evaluate_connectives(condition->args[k], x, point, is_defined, assumptions);
        result = ex_call2(condition->function, result, part);
    }
    return result;
}

Expr evaluate_condition_at(Expr condition, Expr x, Expr point, const Assumptions *assumptions) {
    return evaluate_connectives(condition, x, point, false, assumptions);
}

typedef struct {
    Expr x, point;
    const Assumptions *assumptions;
} BranchSelection;

static Expr choose_branch(const BranchSelection *at, Expr condition, Expr then, Expr otherwise) {
    Expr truth = evaluate_condition_at(condition, at->x, at->point, at->assumptions);
    return truth == ex_bool(true) ? then : truth == ex_bool(false) ? otherwise : NULL;
}

static Expr select_branch(Expr e, void *context) {
    const BranchSelection *at = context;
    if (!ex_has_trait(e, TRAIT_PIECEWISE) || e->function == FN_FLOOR || !ex_contains(e, at->x))
        return e;
    Expr u = e->args[0], zero = ex_int(0), branch = u;
    if (e->function == FN_IF) {
        branch = choose_branch(at, u, e->args[1], e->args[2]);
    } else if (e->count == 1) {
        Expr sign = choose_branch(at, ex_less(u, zero), ex_int(-1), zero);
        sign = choose_branch(at, ex_less(zero, u), ex_int(1), sign);
        branch = sign && e->function == FN_ABS ? ex_mul(sign, u) : sign;
    }
    for (int k = 1; branch && k < e->count && ex_has_trait(e, TRAIT_EXTREMUM); k++) {
        Expr other = e->args[k];
        Expr is_better = e->function == FN_MAX ? ex_less(branch, other) : ex_less(other, branch);
        branch = choose_branch(at, is_better, other, branch);
    }
    return branch ? branch : e;
}

Expr select_branches_at(Expr e, Expr x, Expr point, const Assumptions *assumptions) {
    return ex_rewrite(e, select_branch, &(BranchSelection){x, point, assumptions});
}
