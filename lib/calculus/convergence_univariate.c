// Convergence in one variable. A function that is continuous between its bounds and poles is
// integrable if it is integrable near each of them.
#include "calculus/convergence_internal.h"

#include "algebra/derivative.h"
#include "algebra/nesting.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/real_domain.h"
#include "calculus/tail.h"
#include "eval/enclosure.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

// The accumulated results of the checks at the bounds and poles of one integral.
typedef struct {
    Expr f;
    Variable x;
    const Assumptions *assumptions; // about the symbols other than `x`
    Derivation *steps;
    Expr finite; // conjunction of the conditions at the decided points
    const Message *divergence, *convergence, *conditional, *undecided; // clauses of the reason
    const Message *last_limit; // the most recently recorded divergence
    Expr last_order;
    int rapid_tail_count;
    bool numerical, proved_divergent;
    bool has_inexact_zero; // a zero at the current pole is known only within rounding error
} PointChecks;

static Expr prune_condition(Expr condition, const Assumptions *assumptions) {
    if (ex_is_call(condition, FN_AND) || ex_is_call(condition, FN_OR)) {
        ExprList parts = {condition->count, COPY_ARRAY(condition->args, condition->count, 0)};
        for (int i = parts.count - 1; i >= 0; i--) {
            const Assumptions *given = assumptions;
            for (int k = 0; k < parts.count && condition->function == FN_AND; k++)
                if (k != i && !ex_is_call(parts.items[k], FN_OR) &&
                    ex_is_kind(parts.items[k], EX_CALL))
                    given = assumptions_add(given, parts.items[k]);
            parts.items[i] = prune_condition(parts.items[i], given);
        }
        return ex_rebuild(condition, parts.items);
    }
    Truth truth = decide_condition(condition, assumptions);
    return truth == UNKNOWN ? condition : ex_bool(truth == YES);
}

Convergence convergence_create(Expr condition, const Assumptions *assumptions) {
    if (!condition)
        return (Convergence){.finite = UNKNOWN};
    if (ex_is_kind(condition, EX_CALL))
        condition = prune_condition(condition, assumptions);
    if (ex_is_kind(condition, EX_CALL))
        return (Convergence){.finite = UNKNOWN, .condition = condition};
    return (Convergence){.finite = condition == ex_bool(true) ? YES : NO};
}

Expr convergence_get_condition(Convergence result) {
    return result.finite == UNKNOWN ? result.condition : ex_bool(result.finite == YES);
}

static void add_tail_step(const PointChecks *checks, const Message *limit, TailBehavior tail) {
    const char *noun = checks->x.range.is_integer ? "summable" : "integrable";
    const Message *conclusion = tail.finite == ex_bool(true) ? format_message("%s", noun)
                                : tail.finite == ex_bool(false)
                                    ? format_message("not %s", noun)
                                    : format_message("%s if $%m$", noun, tail.finite);
    Step *step =
        step_add(checks->steps, "tail", format_message("As %p", limit),
                 tail.order ? format_message("like $%m$: %p", tail.order, conclusion) : conclusion);
    step_explain(step, "Only the leading behaviour matters. A power $t^(−a)$ is integrable "
                       "at $t = 0$ if $a < 1$, and at infinity if $a > 1$. An exponential "
                       "outweighs any power, and a log matters only when $a = 1$.");
}

static void record_divergence(PointChecks *checks, const Message *limit, TailBehavior tail) {
    const Message *behavior = ex_is_one(tail.order) ? format_message("does not die away")
                              : tail.order ? format_message("behaves like $%m$", tail.order)
                              : tail.superpolynomial ? format_message("grows faster than any power")
                                                     : NULL;
    const Message *clause = format_message(
        "as %p%p", limit, behavior ? format_message(", where the kernel %p", behavior) : NULL);
    checks->divergence = checks->divergence && tail.order == checks->last_order
                             ? format_message("as %p and %p", checks->last_limit, clause)
                             : message_join(checks->divergence, ", and ", clause);
    checks->last_limit = limit;
    checks->last_order = tail.order;
    checks->proved_divergent |= !tail.numerical;
}

static void record_tail(PointChecks *checks, const Message *limit, bool at_infinity,
                        TailBehavior tail) {
    checks->finite = ex_and(checks->finite, tail.finite);
    checks->numerical |= tail.numerical;
    add_tail_step(checks, limit, tail);
    bool has_order = tail.order && !ex_is_closed(tail.order);
    if (tail.finite == ex_bool(false))
        record_divergence(checks, limit, tail);
    else if (tail.finite != ex_bool(true))
        checks->conditional = message_join(
            checks->conditional, ", and ",
            has_order ? format_message("as %p the kernel behaves like $%m$", limit, tail.order)
                      : format_message("as %p the integral needs $%m$", limit, tail.finite));
    else if (at_infinity ? tail.superpolynomial || has_order : has_order && !tail.bounded)
        checks->convergence = message_join(
            checks->convergence, ", and ",
            !at_infinity           ? format_message("grows only like $%m$ as %p", tail.order, limit)
            : tail.superpolynomial ? format_message("falls faster than any power as %p", limit)
                                   : format_message("falls like $%m$ as %p", tail.order, limit));
    checks->rapid_tail_count += at_infinity && tail.superpolynomial;
}

// Returns the behaviour of the integrand at `point`, which is in the range only if `in_range`
// holds.
static TailBehavior analyze_point(PointChecks *checks, Expr point, LimitSide side, Expr in_range) {
    LimitPoint target = {checks->x.symbol, point, side};
    bool integer = checks->x.range.is_integer;
    const Assumptions *assumptions = checks->assumptions;
    if (ex_is_kind(in_range, EX_CALL))
        assumptions = assumptions_add(assumptions, in_range);
    TailBehavior tail = analyze_tail(checks->f, target, integer, assumptions);
    if (!tail.finite && !checks->divergence &&
        !(checks->f->flags & (CONTAINS_INTEGRAL | CONTAINS_COLUMN)))
        tail = analyze_tail(rewrite_in_basic_functions(ex_simplify(checks->f, assumptions)), target,
                            integer, assumptions);
    if (!tail.finite && !checks->divergence)
        tail = estimate_tail(checks->f, target, integer, assumptions);
    tail.numerical |= checks->has_inexact_zero;
    if (tail.finite)
        tail.finite = prune_condition(ex_or(ex_not(in_range), tail.finite), checks->assumptions);
    else
        checks->undecided = format_message("the kernel's behaviour as $%m → %m$ could not be found",
                                           target.x, point);
    return tail;
}

static void check_bound(PointChecks *checks, Expr bound, LimitSide side) {
    TailBehavior tail = analyze_point(checks, bound, side, ex_bool(true));
    if (tail.finite)
        record_tail(checks, format_message("$%m → %m$", checks->x.symbol, bound),
                    ex_is_infinite(bound), tail);
}

typedef struct {
    Expr x, point;
} InexactPoint;

static bool vanishes_at(Expr e, void *context) {
    const InexactPoint *at = context;
    return (e->kind == EX_ADD || e->kind == EX_CALL) && !ex_contains_call(e, FN_HOLD) &&
           e != ex_sub(at->x, at->point) && ex_contains(e, at->x) &&
           is_zero_within_rounding(e, at->x, at->point);
}

// Replaces the subexpression of `checks->f` whose simple root is the inexact `pole` by its tangent,
// so that it vanishes there exactly. Any other zero at `pole` makes the verdict numerical.
static void linearize_at_pole(PointChecks *checks, Expr pole) {
    InexactPoint at = {checks->x.symbol, pole};
    ExprList zeros = ex_find_all(checks->f, vanishes_at, &at);
    Expr slope = zeros.count ? ex_differentiate(zeros.items[0], at.x) : NULL;
    Expr value = ex_real(ex_evaluate(ex_substitute(slope, at.x, pole)));
    if (slope && ex_is_numeric(value) && !is_zero_within_rounding(slope, at.x, pole)) {
        Expr tangent = ex_mul(value, ex_hold(ex_sub(at.x, pole)));
        checks->f = ex_substitute(checks->f, zeros.items[0], tangent);
        zeros = ex_find_all(checks->f, vanishes_at, &at);
    }
    checks->has_inexact_zero = zeros.count > 0;
}

// Checks both sides of `pole`. The lower side is recorded only if its condition differs.
static void check_pole(PointChecks *checks, Expr pole, Expr in_range) {
    const Message *limit = format_message("$%m → %m$", checks->x.symbol, pole);
    Expr f = checks->f;
    if ((pole->flags & CONTAINS_REAL) && !(f->flags & (CONTAINS_REAL | CONTAINS_COLUMN)))
        linearize_at_pole(checks, pole);
    TailBehavior above = analyze_point(checks, pole, FROM_ABOVE, in_range);
    TailBehavior below = analyze_point(checks, pole, FROM_BELOW, in_range);
    checks->f = f;
    checks->has_inexact_zero = false;
    checks->numerical |= below.numerical;
    if (above.finite && !above.bounded)
        record_tail(checks, format_message("%p from above", limit), false, above);
    if (below.finite && below.finite != above.finite && !checks->divergence)
        record_tail(checks, format_message("%p from below", limit), false, below);
}

// Checks the term at `point`: a sum diverges if any term is infinite.
static void check_term(PointChecks *checks, Expr point) {
    Expr term = compute_limit(ex_call1(FN_ABS, checks->f), checks->x.symbol, point, FROM_ABOVE,
                              checks->assumptions);
    bool in_range = is_proved(range_to_condition(checks->x.range, point), checks->assumptions);
    if (term == ex_inf() && in_range && is_integer_valued(point, checks->assumptions))
        checks->divergence =
            format_message("at $%m = %m$, where the term is infinite", checks->x.symbol, point);
    else if (!term || term == ex_inf())
        checks->undecided =
            format_message("the term at $%m = %m$ may be infinite", checks->x.symbol, point);
}

static void check_poles(PointChecks *checks) {
    Variable x = checks->x;
    if (!x.range.is_integer)
        x.range = range_to_open(x.range);
    PoleSet poles =
        find_poles(checks->f, x, assumptions_set_range(checks->assumptions, x.symbol, x.range));
    checks->numerical |= poles.numerical;
    if (!poles.complete)
        checks->undecided = format_message("the kernel's poles could not all be found");
    for (int i = 0; i < poles.points.count && !checks->divergence; i++) {
        Expr point = poles.points.items[i];
        Expr in_range = prune_condition(range_to_condition(x.range, point), checks->assumptions);
        if (x.range.is_integer)
            check_term(checks, point);
        else if (in_range != ex_bool(false))
            check_pole(checks, point, in_range);
    }
}

static const Message *format_reason(const PointChecks *checks, Convergence result) {
    const char *noun = checks->x.range.is_integer ? "sum" : "integral";
    if (checks->divergence)
        return format_message("the %s diverges %p", noun, checks->divergence);
    if (result.finite == NO)
        return format_message("the %s cannot converge everywhere at once: %p", noun,
                              checks->conditional);
    if (result.finite == UNKNOWN)
        return result.condition ? checks->conditional : checks->undecided;
    if (checks->rapid_tail_count == 2)
        return format_message("the %s converges, since both tails fall faster than any power",
                              noun);
    if (checks->convergence)
        return format_message("the %s converges, since the kernel %p", noun, checks->convergence);
    return format_message("the %s converges", noun);
}

// Returns whether interval arithmetic proves `e` defined and bounded on the range of `x`.
static bool is_proved_bounded(Expr e, Variable x) {
    Interval range = {ex_evaluate(x.range.lo), ex_evaluate(x.range.hi)};
    IntervalProgram *program = interval_program_compile(e, exprs_create_single(x.symbol), 1);
    if (!program || !(range.lo <= range.hi))
        return false;
    Enclosure bounds = compute_enclosure(program, &range, 0);
    return !(bounds.flags & MAY_BE_UNDEFINED) && isfinite(bounds.value.lo) &&
           isfinite(bounds.value.hi);
}

// Applies the comparison test to an `f` with factors that are too nested for a series expansion.
// Returns a result with no `reason` if `f` has no such factor in `x`.
static Convergence check_nested_factors(Expr f, Variable x, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(f);
    Expr nested = ex_int(1), rest = ex_int(1);
    for (int k = 0; k < factors.count; k++) {
        Expr factor = factors.items[k];
        Expr *part = is_too_nested(factor) && ex_contains(factor, x.symbol) ? &nested : &rest;
        *part = ex_mul(*part, factor);
    }
    if (ex_is_one(nested))
        return (Convergence){0};
    if (is_proved_bounded(nested, x) &&
        check_convergence_1d(rest, x, assumptions, NULL).finite == YES)
        return (Convergence){
            YES, .reason = format_message(
                     "the kernel is a bounded function times one whose integral converges")};
    return (Convergence){.reason = format_message("the kernel is nested too deeply to analyse")};
}

Convergence check_convergence_1d(Expr f, Variable x, const Assumptions *assumptions,
                                 Derivation *steps) {
    Convergence comparison =
        is_too_nested(f) ? check_nested_factors(f, x, assumptions) : (Convergence){0};
    if (comparison.reason)
        return comparison;
    Range range = x.range;
    PointChecks checks = {rewrite_in_basic_functions(f), x,
                          assumptions_remove_symbol(assumptions, x.symbol), steps,
                          .finite = ex_bool(true)};
    if (!range.is_integer && !ex_is_infinite(range.lo) && !ex_is_infinite(range.hi) &&
        !ex_is_closed(ex_sub(range.hi, range.lo)))
        checks.assumptions = assumptions_add(checks.assumptions, ex_less(range.lo, range.hi));
    if (!range.is_integer || ex_is_infinite(range.lo))
        check_bound(&checks, range.lo, FROM_ABOVE);
    if (!range.is_integer || ex_is_infinite(range.hi))
        check_bound(&checks, range.hi, FROM_BELOW);
    if (!checks.divergence)
        check_poles(&checks);
    Convergence result =
        convergence_create(checks.divergence ? ex_bool(false) : checks.finite, checks.assumptions);
    if (result.finite != NO && checks.undecided)
        result = convergence_create(NULL, NULL);
    result.reason = format_reason(&checks, result);
    result.numerical =
        checks.numerical && !checks.proved_divergent && convergence_get_condition(result);
    return result;
}
