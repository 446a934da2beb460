// Evaluates `solve`: the real roots of an equation with their side conditions, or the solution set
// of an inequality.
#include "interp/calculus.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/real_domain.h"
#include "calculus/verify.h"
#include "expr/lists.h"

enum { MAX_SIGN_SPLITS = 2, MAX_CONDITIONAL_ROOTS = 6 };

static void *report_unsolved(Expr x) {
    return set_unable_error("priori cannot solve this for $%m$.", x);
}

static bool contains_extremum(Expr e) {
    return ex_contains_trait(e, TRAIT_EXTREMUM);
}

// Returns the solution set of `condition` as a condition on `x` and the other symbols, or NULL. If
// necessary, treats the signs of up to `split_count` other symbols separately.
static Expr find_solution_set(Expr condition, Variable x, const Assumptions *assumptions,
                              int split_count) {
    Region region;
    Expr solution = solve_condition(condition, x, assumptions, &region)
                        ? region_to_condition(region, x.symbol)
                        : NULL;
    // A bound such as min(a, 1) cannot be inclusive for one argument only, so solve the parts.
    ExprList parts = ex_get_conjuncts(ex_and(range_to_condition(x.range, x.symbol), condition));
    if (solution && contains_extremum(solution) && !x.range.is_integer && parts.count > 1) {
        Expr conjunction = ex_bool(true);
        for (int k = 0; k < parts.count && ex_is_valid(conjunction); k++)
            conjunction =
                ex_and(conjunction,
                       find_solution_set(parts.items[k], (Variable){x.symbol, make_real_range()},
                                         assumptions, 0));
        return ex_is_valid(conjunction) ? conjunction : solution;
    }
    ExprList symbols = exprs_subtract(ex_find_symbols(condition), exprs_create_single(x.symbol));
    for (int k = 0; !solution && split_count > 0 && k < symbols.count; k++) {
        Expr a = symbols.items[k], zero = ex_int(0);
        Expr guards[] = {ex_less(a, zero), ex_equal(a, zero), ex_less(zero, a)};
        solution = infer_strict_sign(a, assumptions) || ex_is_indexed(a) ? NULL : ex_bool(false);
        for (int sign = 0; sign < 3 && solution; sign++) {
            Expr special =
                sign == 1 ? evaluate_condition_at(condition, a, zero, assumptions) : condition;
            if (decide_condition(guards[sign], assumptions) == NO)
                continue;
            Expr part =
                ex_contains(special, x.symbol)
                    ? find_solution_set(special, x, assumptions_add(assumptions, guards[sign]),
                                        split_count - 1)
                    : special;
            solution = part ? ex_or(solution, ex_and(guards[sign], part)) : NULL;
        }
    }
    return solution;
}

static Expr solve_inequality(Expr condition, Variable x, const Assumptions *assumptions) {
    Expr solution = NULL;
    for (int split_count = 1; !solution && split_count <= MAX_SIGN_SPLITS; split_count++)
        solution = find_solution_set(condition, x, assumptions, split_count);
    if (!solution)
        return report_unsolved(x.symbol);
    return verify_solution_set(condition, x, solution, assumptions) ? solution : NULL;
}

// Returns `condition` simplified, without its conjuncts of the form a ≠ b, which exclude only
// degenerate values and are added to `generic`.
static Expr separate_generic_part(Expr condition, const Assumptions *assumptions, Expr *generic) {
    ExprList conjuncts = ex_get_conjuncts(condition);
    Expr rest = ex_bool(true), excluded = ex_bool(true);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr *part = ex_is_call(conjuncts.items[k], FN_NOT_EQUAL) ? &excluded : &rest;
        *part = ex_and(*part, conjuncts.items[k]);
    }
    rest = simplify_condition(rest, assumptions);
    if (rest != ex_bool(false))
        *generic = ex_and(*generic, excluded);
    return rest;
}

// Returns the side conditions `generic` that `assumptions` do not imply, one for each factor.
static Expr simplify_generic_part(Expr generic, const Assumptions *assumptions) {
    ExprList conjuncts = ex_get_conjuncts(generic);
    Expr result = ex_bool(true);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr condition = conjuncts.items[k];
        if (!ex_is_call(condition, FN_NOT_EQUAL)) {
            result = ex_and(result, refine_expr(condition, assumptions));
            continue;
        }
        ExprList factors =
            ex_get_factors(ex_factor(ex_sub(condition->args[0], condition->args[1]), assumptions));
        for (int j = 0; j < factors.count; j++) {
            Expr right, left = split_terms_by_sign(ex_get_base(factors.items[j]), &right);
            Expr unequal = ex_is_numeric(left) ? ex_call2(FN_NOT_EQUAL, right, left)
                                               : ex_call2(FN_NOT_EQUAL, left, right);
            if (simplify_condition(unequal, assumptions) != ex_bool(true))
                result = ex_and(result, unequal);
        }
    }
    return result;
}

// Returns whether `root` equals one of `kept` wherever `condition`, of the form a = value, holds.
static bool is_repeated_root(Expr root, ExprList kept, Expr condition,
                             const Assumptions *assumptions) {
    for (int k = 0; k < kept.count && ex_is_call(condition, FN_EQUAL); k++)
        if (is_identically_zero(
                ex_substitute(ex_sub(root, kept.items[k]), condition->args[0], condition->args[1]),
                assumptions))
            return true;
    return false;
}

// Returns the list of `kept` and the roots of `set` from `index` on, as nested cases that hold
// where `given` does.
static Expr build_root_cases(RootSet set, int index, ExprList kept, Expr given,
                             const Assumptions *assumptions) {
    if (index == set.roots.count)
        return kept.count == 1 ? kept.items[0] : exprs_to_expr(kept);
    Expr root = set.roots.items[index], condition = set.conditions.items[index];
    Expr present = simplify_condition(ex_and(given, condition), assumptions);
    Expr absent = simplify_condition(ex_and(given, ex_not(condition)), assumptions);
    if (present == ex_bool(false) || is_repeated_root(root, kept, present, assumptions))
        return build_root_cases(set, index + 1, kept, given, assumptions);
    Expr with_root =
        build_root_cases(set, index + 1, exprs_copy_and_add(kept, root), present, assumptions);
    return absent == ex_bool(false)
               ? with_root
               : ex_if(condition, with_root,
                       build_root_cases(set, index + 1, kept, absent, assumptions));
}

// Returns the roots of `found` that satisfy `domain` for some values of the other symbols, with
// simplified conditions.
static RootSet restrict_roots(RootSet found, Expr domain, Expr x, const Assumptions *assumptions) {
    RootSet set = {.generic = found.generic};
    ExprList conditions = {0}, unconditional = {0};
    for (int k = 0; k < found.roots.count; k++) {
        Expr in_domain = evaluate_condition_at(domain, x, found.roots.items[k], assumptions);
        Expr condition = ex_and(found.conditions.items[k], in_domain);
        exprs_add(&conditions, separate_generic_part(condition, assumptions, &set.generic));
        if (conditions.items[k] == ex_bool(true))
            exprs_add(&unconditional, found.roots.items[k]);
    }
    for (int k = 0; k < conditions.count; k++) {
        Expr root = found.roots.items[k], condition = conditions.items[k];
        if (condition == ex_bool(false) ||
            is_repeated_root(root, unconditional, condition, assumptions))
            continue;
        exprs_add(&set.roots, root);
        exprs_add(&set.conditions, condition);
    }
    return set;
}

static Expr present_roots(Report *report, RootSet set, Variable x, const Assumptions *assumptions) {
    ExprList distinct = {0};
    exprs_add_missing(&distinct, set.conditions);
    for (int k = 0; k < distinct.count; k++)
        if (distinct.items[k] != ex_bool(true) &&
            (ex_is_closed(distinct.items[k]) || !ex_is_valid(distinct.items[k])))
            return set_unable_error("priori cannot decide which of $%m$ solve this.",
                                    exprs_to_expr(set.roots));
    if (distinct.count > 1 && set.roots.count > MAX_CONDITIONAL_ROOTS)
        return report_unsolved(x.symbol);
    if (!range_has_same_bounds(x.range, make_real_range()))
        report_add_note(report, "Solving where %p.", range_format_condition(x.range, x.symbol));
    if (!set.roots.count)
        report_add_note(report, "There is no real solution.");
    Expr shared = distinct.count == 1 ? distinct.items[0] : ex_bool(true);
    Expr required =
        ex_and(simplify_generic_part(set.generic, assumptions_add(assumptions, shared)), shared);
    if (required != ex_bool(true))
        report_add_note(report, "This needs $%m$.", required);
    if (distinct.count > 1)
        return build_root_cases(set, 0, (ExprList){0}, ex_bool(true), assumptions);
    return set.roots.count == 1 ? set.roots.items[0] : exprs_to_expr(set.roots);
}

Expr evaluate_solve(Report *report, Expr f, Expr domain, Variable x,
                    const Assumptions *assumptions) {
    if (!ex_contains(f, x.symbol))
        return set_error("Once simplified, this does not depend on $%m$.", x.symbol);
    if (ex_is_call(f, FN_EQUAL))
        f = ex_sub(f->args[0], f->args[1]);
    if (ex_is_condition(f))
        return solve_inequality(ex_and(domain, f), x, assumptions);
    RootSet set;
    // The solution set of an equation may contain an interval.
    if (!find_root_set(f, x, assumptions, &set))
        return solve_inequality(ex_and(domain, ex_equal(f, ex_int(0))), x, assumptions);
    assumptions = assumptions_remove_symbol(assumptions, x.symbol);
    set = restrict_roots(set, domain, x.symbol, assumptions);
    return verify_roots(f, domain, x, set, assumptions) ? present_roots(report, set, x, assumptions)
                                                        : NULL;
}
