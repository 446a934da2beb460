#include "claims.h"

#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "calculus/convergence.h"
#include "cited_formulas.h"
#include "eval/program.h"
#include "expr/traversal.h"
#include "harness.h"
#include "inference/exact/closed_expectation.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <string.h>

enum { MAX_POINT_COUNT = 20, REQUIRED_MATCH_COUNT = 3 };

// Quadrature is accurate to about 1e-8, relative.
static const double QUADRATURE_TOLERANCE = 1e-6;

// Rewrites an integral over (0, inf) in log x, where a logarithmically heavy tail is in range.
static Expr substitute_log_scale(Expr e, void *unused) {
    (void)unused;
    if (!ex_is_call(e, FN_INTEGRAL) || !ex_is_zero(e->args[2]) || e->args[3] != ex_inf())
        return e;
    Expr x = e->args[1];
    Expr body = ex_mul(ex_substitute(e->args[0], x, ex_exp(x)), ex_exp(x));
    return ex_integral(ex_simplify(body, NULL), x, ex_minus_inf(), ex_inf());
}

static bool is_over_budget(void) {
    return has_error() && error_get_current()->kind == ERROR_LIMIT;
}

static double evaluate_at_point(Expr e, const TestPoint *point) {
    e = substitute_test_point(point, e);
    double value = evaluate_numeric(e);
    return isnan(value) && !is_over_budget()
               ? evaluate_numeric(ex_rewrite(e, substitute_log_scale, NULL))
               : value;
}

// Compares the sides of an equality that contains integrals, at points where both converge.
static Truth compare_by_quadrature(Claim claim) {
    Expr sides = ex_list(2, (Expr[]){claim.before, claim.after});
    bool is_constant = ex_find_all_symbols(sides).count == 0;
    int match_count = 0, required_count = is_constant ? 1 : REQUIRED_MATCH_COUNT;
    for (unsigned seed = 0; seed < (is_constant ? 1 : MAX_POINT_COUNT) &&
                            match_count < required_count && !is_over_budget();
         seed++) {
        TestPoint point = {0};
        budget_reset();
        error_clear();
        if (!draw_test_point(sides, claim.assumptions, seed, &point))
            continue;
        double before = evaluate_at_point(claim.before, &point);
        double after = evaluate_at_point(claim.after, &point);
        if (!isfinite(before) || !isfinite(after))
            continue;
        if (fabs(before - after) > QUADRATURE_TOLERANCE * (1 + fabs(after)))
            return NO;
        match_count++;
    }
    return match_count == required_count ? YES : UNKNOWN;
}

// Returns YES unless every integral in `claim.before` is proved to converge, or if `claim.before`
// has none and is infinite.
static Truth check_divergence(Claim claim) {
    ExprList integrals = ex_find_nodes(ex_remove_holds(claim.before), ex_is_binder);
    for (int k = 0; k < integrals.count; k++) {
        const Expr *args = integrals.items[k]->args;
        Variable x = {args[1], ex_is_call(integrals.items[k], FN_SERIES)
                                   ? make_integer_range(args[2], args[3])
                                   : make_open_range(args[2], args[3])};
        if (check_convergence(ex_call1(FN_ABS, args[0]), 1, &x, claim.assumptions, NULL).finite !=
            YES)
            return YES;
    }
    return integrals.count == 0 && claim.before->flags & CONTAINS_INFINITY ? YES : NO;
}

Truth verify_claim(Claim claim) {
    budget_reset();
    // A value that is finite only under a condition is checked under that condition.
    while (has_finiteness_condition(claim.after)) {
        claim.assumptions = assumptions_add(claim.assumptions, claim.after->args[0]);
        claim.after = claim.after->args[1];
    }
    if (ex_is_infinite(claim.after))
        return check_divergence(claim);
    Truth verdict = claim.varying.count
                        ? check_proportional_at_points(claim.before, claim.after, claim.varying,
                                                       claim.assumptions)
                        : check_equal_at_points(claim.before, claim.after, claim.assumptions);
    error_clear();
    // Two numerical results need only agree to the accuracy of quadrature.
    if (verdict == NO && (claim.before->flags | claim.after->flags) & CONTAINS_REAL)
        verdict = compare_at_points(claim.before, claim.after, claim.varying, claim.assumptions,
                                    evaluate_numeric, QUADRATURE_TOLERANCE);
    if (verdict == UNKNOWN && !claim.varying.count)
        verdict = compare_by_quadrature(claim);
    else if (verdict == UNKNOWN)
        verdict = compare_at_points(claim.before, claim.after, claim.varying, claim.assumptions,
                                    evaluate_numeric, QUADRATURE_TOLERANCE);
    error_clear();
    budget_reset();
    return verdict;
}

static bool is_claimed(const Step *step, Claim claim) {
    for (int k = 0; k < step->claim_count; k++)
        if (step->claims[k].before == claim.before && step->claims[k].after == claim.after &&
            step->claims[k].varying.count == claim.varying.count)
            return true;
    return false;
}

// Returns whether `math` shows =, ≈ or ∝ outside parentheses, brackets and braces.
static bool states_equation(const Message *math) {
    int depth = 0;
    for (int k = 0; math && k < math->count; k++) {
        const MessageSegment *segment = &math->segments[k];
        for (const char *c = segment->kind == SEGMENT_TEXT ? segment->text : ""; *c; c++) {
            depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
            if (depth == 0 &&
                (*c == '=' || string_starts_with(c, "≈") || string_starts_with(c, "∝")))
                return true;
        }
    }
    return false;
}

void assert_claims_hold(const Derivation *steps, const char *statement) {
    for (int k = 0; k < steps->count; k++) {
        const Step *step = steps->steps[k];
        assert_claims_hold(&step->details, statement);
        if (step->kind == STEP_DERIVED && step->claim_count == 0 && states_equation(step->math))
            ck_abort_msg("%s: step \"%s\" states an equation but has no claim: %.600s", statement,
                         step->rule, render_message(step->math, NOTATION_PLAIN));
        if (step->kind == STEP_CITATION && !is_known_citation(step->math))
            ck_abort_msg("%s: the formula of step \"%s\" is not in cited_formulas.c", statement,
                         step->rule);
        for (int j = 0; j < step->claim_count; j++) {
            Claim claim = step->claims[j];
            if (j == 0 && k > 0 && is_claimed(steps->steps[k - 1], claim))
                continue;
            Truth verdict = verify_claim(claim);
            if (verdict != YES)
                ck_abort_msg("%s: the claim of step \"%s\" is %s: %.600s %s %.600s", statement,
                             step->rule, verdict == NO ? "false" : "unverified",
                             render_expr(claim.before, NOTATION_PLAIN),
                             claim.varying.count ? "is proportional to" : "equals",
                             render_expr(claim.after, NOTATION_PLAIN));
        }
    }
}
