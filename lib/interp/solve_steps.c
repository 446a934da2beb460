#include "interp/solve_steps.h"

#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/distribution.h"
#include "runtime/error.h"

static const Message *format_comparison(Function function, bool is_reversed) {
    if (function == FN_LESS)
        return format_message(is_reversed ? "$>$" : "$<$");
    if (function == FN_LESS_EQUAL)
        return format_message(is_reversed ? "$≥$" : "$≤$");
    return format_message(function == FN_EQUAL ? "$=$" : "$≠$");
}

// Adds the step that solves `condition` in the range of `x`, where it has one formula. Returns
// false if it cannot be solved.
static bool show_case(Expr condition, Variable x, const Assumptions *assumptions,
                      Derivation *steps) {
    const Assumptions *inside = assumptions_set_range(assumptions, x.symbol, x.range);
    const Assumptions *interior =
        assumptions_set_range(assumptions, x.symbol, range_to_open(x.range));
    Expr sides[2];
    for (int k = 0; k < 2; k++)
        sides[k] = ex_simplify(refine_expr(condition->args[k], interior), interior);
    Region region;
    if (!solve_condition(condition, x, assumptions, &region))
        return false;
    Expr solution = region_to_condition(region, x.symbol);
    const Message *text =
        range_is_whole_line(x.range)
            ? format_message("Simplify each side, and solve")
            : format_message("Where %p", range_format_condition(x.range, x.symbol));
    bool is_reversed = !ex_contains(condition->args[0], x.symbol);
    const Message *shown =
        format_message("$%m %p %m$", sides[is_reversed],
                       format_comparison(condition->function, is_reversed), sides[!is_reversed]);
    Step *step = step_add(steps, "solve-case", text,
                          region.count ? format_message("%p, which holds for $%m$", shown, solution)
                                       : format_message("%p, which never holds", shown));
    step_explain(step, "Each absolute value, minimum or maximum has one formula in this range.");
    step_claim_equal(step, create_indicator(ex_call(condition->function, 2, sides)),
                     create_indicator(solution), inside);
    return true;
}

void show_solve_steps(Expr condition, Variable x, const Assumptions *assumptions,
                      Derivation *steps) {
    ExprList points = {0};
    Region cells;
    Derivation cases = {0};
    bool is_solved = ex_is_comparison(condition) &&
                     find_break_points(ex_sub(condition->args[0], condition->args[1]), x,
                                       assumptions, &points) &&
                     partition_range(x.range, points, assumptions, &cells);
    for (int k = 0; is_solved && k < cells.count; k++) {
        Variable part = {x.symbol, cells.ranges[k]};
        part.range.includes_lo = k > 0 || x.range.includes_lo;
        part.range.includes_hi = k == cells.count - 1 && x.range.includes_hi;
        is_solved = show_case(condition, part, assumptions, &cases);
    }
    if (error_recover_from(ERRORS_REJECTED) && is_solved)
        derivation_append(steps, &cases);
}
