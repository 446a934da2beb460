// Regularity conditions: whether Fisher information is defined for a distribution, and which
// formula applies.
#include "model/information.h"

#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "runtime/error.h"

static ExprList find_parametric_branches(const Distribution *dist, ExprList parameters) {
    ExprList calls = ex_find_nonsmooth(dist->density), data = dist_get_symbols(dist), found = {0};
    for (int k = 0; k < calls.count; k++)
        if (ex_contains_any(calls.items[k], data) && ex_contains_any(calls.items[k], parameters))
            exprs_add(&found, calls.items[k]);
    return found;
}

bool has_parametric_kink(const Distribution *dist, ExprList parameters) {
    return find_parametric_branches(dist, parameters).count > 0;
}

static bool report_parametric_support(const Message *support, Expr parameter) {
    set_undefined_error("The support, %p, depends on $%m$, so there is no Fisher information. Its "
                        "formulas differentiate under the integral sign, which omits the boundary "
                        "term: the score no longer has mean 0, and $−E[ℓ″]$ and $E[ℓ′²]$ disagree.",
                        support, parameter);
    return set_error_hint("State a prior instead. `prior ... propto 1` is usual for a location, "
                          "and one over the parameter for a scale.");
}

// Checks that the density is nonzero on both branches of `node` and continuous between them.
static bool check_branch_continuity(const Distribution *dist, Expr node, Expr parameter) {
    Expr sides[2] = {node->args[0], node->count > 1 ? node->args[1] : ex_int(0)};
    Expr boundary = ex_sub(sides[0], sides[1]);
    if (ex_is_call(node, FN_ABS))
        return true;
    if (ex_is_comparison(node) || ex_is_call(node, FN_SIGN))
        for (int k = 0; k < 2; k++)
            sides[k] = ex_is_comparison(node) ? ex_bool(k) : ex_int(2 * k - 1);
    for (int k = 0; k < 2; k++) {
        sides[k] = ex_substitute(dist->density, node, sides[k]);
        if (ex_is_zero(sides[k]))
            return report_parametric_support(format_message("where the density is not 0"),
                                             parameter);
    }
    if (ex_has_trait(node, TRAIT_EXTREMUM))
        return true;
    Expr y = dist->variables[0].symbol;
    ExprList roots = {0};
    bool is_continuous =
        !ex_is_call(node, FN_FLOOR) && !dist->variables[0].range.is_integer &&
        solve_equation(boundary, (Variable){y, make_real_range()}, dist->assumptions, &roots);
    for (int k = 0; k < roots.count && is_continuous; k++)
        is_continuous = is_identically_zero(
            ex_substitute(ex_sub(sides[0], sides[1]), y, roots.items[k]), dist->assumptions);
    return is_continuous ||
           set_undefined_error(
               "The density may be discontinuous at a point that depends on $%m$. As with a "
               "parameter-dependent support, the formulas for Fisher information fail.",
               parameter);
}

bool check_regularity(const Distribution *dist, ExprList parameters) {
    for (int k = 0; k < dist->dimension; k++) {
        Variable y = dist->variables[k];
        Expr bounds = ex_list(2, (Expr[]){y.range.lo, y.range.hi});
        if (ex_contains_any(bounds, parameters))
            return report_parametric_support(range_format_condition(y.range, y.symbol),
                                             exprs_select_used(parameters, bounds).items[0]);
    }
    for (int k = 0; k < parameters.count; k++)
        if (assumptions_get_range(dist->assumptions, parameters.items[k]).is_integer)
            return set_undefined_error("$%m$ is an integer, so the likelihood has no derivative in "
                                       "it, and there is no Fisher information.",
                                       parameters.items[k]);
    if (!dist->density)
        return set_undefined_error("Fisher information needs a density or a mass function, and "
                                   "this likelihood has point masses instead.");
    ExprList branches = find_parametric_branches(dist, parameters);
    for (int k = 0; k < branches.count; k++)
        if (!check_branch_continuity(dist, branches.items[k],
                                     exprs_select_used(parameters, branches.items[k]).items[0]))
            return false;
    return true;
}
