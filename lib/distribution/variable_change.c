#include "distribution/variable_change.h"

#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "expr/evaluate.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

bool find_used_variables(const Distribution *dist, ExprList maps, ExprList *used) {
    *used = exprs_select_used(dist_get_symbols(dist), exprs_to_expr(maps));
    if (used->count == 0)
        set_undefined_error("$%m$ does not depend on $%p$, so there is nothing to transform.",
                            maps.items[0], dist_format_variables(dist, NULL));
    return used->count > 0;
}

// Returns |e|, without abs() on factors whose sign is known.
static Expr simplify_absolute_value(Expr e, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(ex_simplify(e, assumptions));
    Expr magnitude = ex_int(1);
    for (int i = 0; i < factors.count; i++) {
        Expr part = factors.items[i];
        if (!is_nonnegative(part, assumptions))
            part = is_nonpositive(part, assumptions)
                       ? ex_neg(part)
                       : ex_pow(ex_call1(FN_ABS, ex_get_base(part)), ex_get_exponent(part));
        magnitude = ex_mul(magnitude, part);
    }
    return ex_simplify(magnitude, assumptions);
}

// Returns a description of a subinterval of `x.range` on which `map` has no real value, or NULL.
static const Message *find_undefined_interval(Expr map, Variable x,
                                              const Assumptions *assumptions) {
    ExprList points;
    Region cells;
    if (!find_break_points(map, x, assumptions, &points) ||
        !partition_range(x.range, points, assumptions, &cells))
        return NULL;
    for (int i = 0; i < cells.count; i++) {
        Expr value = ex_substitute(map, x.symbol, choose_interior_point(cells.ranges[i]));
        if (!ex_is_valid(value) ||
            (cells.count > 1 && ex_is_closed(value) && isnan(ex_evaluate(value))))
            return range_format_condition(cells.ranges[i], x.symbol);
    }
    return NULL;
}

int require_inverse_branches(Expr map, Variable x, Expr image, const Assumptions *assumptions,
                             MonotoneBranch **branches) {
    int count = find_inverse_branches(map, x, image, assumptions, branches);
    const Message *undefined = count == 0 ? find_undefined_interval(map, x, assumptions) : NULL;
    if (undefined) {
        set_undefined_error("$%m$ is not defined for %p, which is in the support of $%m$.", map,
                            undefined, x.symbol);
    } else if (count == 0) {
        set_unable_error("Cannot solve $%m = %m$ for $%m$ on %p.", image, map, x.symbol,
                         range_format_condition(x.range, x.symbol));
        if (ex_find_symbols(map).count > 1)
            set_error_hint("If that depends on the sign of a constant, `assume` it.");
    }
    return count;
}

// Returns whether the derivative of `map` takes both signs at sampled values of `x`.
static bool has_slope_sign_change(Expr map, Expr x, const Assumptions *assumptions) {
    enum { POINTS = 40 };
    Expr slope = ex_differentiate(map, x);
    bool increases = false, decreases = false;
    for (unsigned seed = 1; seed <= POINTS && ex_find_symbols(map).count == 1; seed++) {
        TestPoint probe;
        bool has_point = draw_test_point(slope, assumptions, seed, &probe);
        double value = has_point ? ex_evaluate(substitute_test_point(&probe, slope)) : 0;
        increases |= value > 0;
        decreases |= value < 0;
    }
    return increases && decreases;
}

// Stores the union of the two branches `pair` in `*merged`, and returns whether it is one-to-one.
// An example is 1/θ on the real line, which is discontinuous at its pole.
static bool try_merge_across_pole(const MonotoneBranch *pair, MonotoneBranch *merged) {
    Range low = pair[pair->increasing].image, high = pair[!pair->increasing].image;
    *merged = (MonotoneBranch){make_open_range(pair[0].domain.lo, pair[1].domain.hi),
                               make_open_range(low.lo, high.hi), pair->inverse, pair->increasing};
    return pair[0].increasing == pair[1].increasing && pair[0].inverse == pair[1].inverse &&
           low.hi == high.lo;
}

static bool find_unique_branch(Expr map, Variable x, Expr image, const Assumptions *assumptions,
                               MonotoneBranch *branch) {
    MonotoneBranch *branches;
    int count = find_inverse_branches(map, x, image, assumptions, &branches);
    if (count == 0 && !find_undefined_interval(map, x, assumptions) &&
        has_slope_sign_change(map, x.symbol, assumptions))
        return set_undefined_error(
            "$%m = %m$ is not one-to-one on %p: its derivative changes sign.", image, map,
            range_format_condition(x.range, x.symbol));
    if (count == 0)
        count = require_inverse_branches(map, x, image, assumptions, &branches);
    if (count == 2 && try_merge_across_pole(branches, branch))
        return true;
    if (count == 1)
        *branch = branches[0];
    if (count <= 1)
        return count == 1;
    for (int i = 1; i < count; i++)
        if (branches[i].increasing != branches[0].increasing)
            return set_undefined_error(
                "$%m = %m$ is not one-to-one on %p: it has a turning point at $%m = %m$.", image,
                map, range_format_condition(x.range, x.symbol), x.symbol, branches[i].domain.lo);
    return set_undefined_error(
        "$%m = %m$ is not a smooth one-to-one map on %p: it is not smooth at $%m = %m$.", image,
        map, range_format_condition(x.range, x.symbol), x.symbol, branches[1].domain.lo);
}

// Returns the infimum (FN_MIN) or supremum (FN_MAX) of `bound` over `x`, or NULL if it is not
// found.
static Expr find_bound_extremum(Expr bound, Variable x, Function extremum,
                                const Assumptions *assumptions) {
    if (!ex_contains(bound, x.symbol))
        return bound;
    MonotoneBranch *branches;
    int count = find_inverse_branches(bound, x, ex_dummy_symbol("t"), assumptions, &branches);
    Expr best = NULL;
    for (int i = 0; i < count; i++) {
        Expr value = extremum == FN_MIN ? branches[i].image.lo : branches[i].image.hi;
        best = best ? refine_expr(ex_call2(extremum, best, value), assumptions) : value;
    }
    return best;
}

// The range of `*u` depends on `x`. Recomputes it without `x`, and stores the range of `x` given
// `*u` in `*x_range`, so that they describe the same region. Returns false if they are not found.
static bool swap_order(Variable x, Variable *u, Range *x_range, const Assumptions *assumptions) {
    Expr condition = range_to_condition(u->range, u->symbol);
    u->range = (Range){.lo = find_bound_extremum(u->range.lo, x, FN_MIN, assumptions),
                       .hi = find_bound_extremum(u->range.hi, x, FN_MAX, assumptions)};
    Region region;
    if (!u->range.lo || !u->range.hi)
        return false;
    assumptions = assume_variable_ranges(assumptions, 1, u);
    if (!solve_condition(condition, x, assumptions, &region) || region.count != 1)
        return false;
    *x_range = region.ranges[0];
    return true;
}

// Changes (x, y) to (x, u), then (u, x), then (u, v), so that each step inverts one univariate
// function. `first` is the index of the map for u.
static bool try_sequential_change(Variable x, Variable y, int first, const Assumptions *assumptions,
                                  Reparameterization *change) {
    Expr u = change->images.items[first], v = change->images.items[1 - first];
    MonotoneBranch *to_y, *to_x;
    x.range = range_to_open(x.range);
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    if (range_depends_on(x.range, y.symbol) ||
        find_inverse_branches(change->maps.items[first], y, u, assumptions, &to_y) != 1)
        return false;
    Variable outer = {u, to_y->image}, inner = x;
    assumptions = assumptions_remove_symbol(assumptions, y.symbol);
    if (range_depends_on(outer.range, x.symbol) &&
        !swap_order(x, &outer, &inner.range, assumptions))
        return false;
    assumptions = assumptions_set_range(assumptions_set_range(assumptions, u, outer.range),
                                        x.symbol, inner.range);
    Expr second = ex_simplify(ex_substitute(change->maps.items[1 - first], y.symbol, to_y->inverse),
                              assumptions);
    if (find_inverse_branches(second, inner, v, assumptions, &to_x) != 1)
        return false;
    int x_index = exprs_find_index(change->originals, x.symbol);
    change->inverses.items[x_index] = to_x->inverse;
    change->inverses.items[1 - x_index] = ex_substitute(to_y->inverse, x.symbol, to_x->inverse);
    bool outer_index = first == 1 && !range_depends_on(to_x->image, u);
    change->variables[outer_index] = outer;
    change->variables[!outer_index] = (Variable){v, to_x->image};
    return true;
}

static bool change_two_variables(const Distribution *dist, Reparameterization *change) {
    if (dist->dimension != 2)
        return set_unable_error(
            "Two parameters can be transformed jointly only when there are no other parameters.");

    for (int attempt = 0; attempt < 4; attempt++)
        if (try_sequential_change(dist->variables[attempt % 2], dist->variables[1 - attempt % 2],
                                  attempt / 2, dist->assumptions, change))
            return true;
    return set_unable_error(
        "Cannot show that $%m = %m$ and $%m = %m$ are one-to-one, with an inverse.",
        change->images.items[0], change->maps.items[0], change->images.items[1],
        change->maps.items[1]);
}

static void compute_jacobian(Reparameterization *change) {
    int count = change->originals.count;
    ExprList entries = {0};
    for (int i = 0; i < count; i++) {
        change->inverses.items[i] = ex_simplify(change->inverses.items[i], change->assumptions);
        for (int k = 0; k < count; k++)
            exprs_add(&entries,
                      ex_differentiate(change->inverses.items[i], change->images.items[k]));
    }
    Expr matrix = matrix_create(count, count, entries.items);
    change->determinant =
        ex_simplify(matrix_compute_determinant(matrix, change->assumptions), change->assumptions);
    change->jacobian = simplify_absolute_value(change->determinant, change->assumptions);
}

static Reparameterization init_variable_change(const Distribution *dist, ExprList originals,
                                               ExprList maps, ExprList images) {
    ExprList inverses = {originals.count, NEW_ARRAY(Expr, originals.count)};
    Variable *variables = COPY_ARRAY(dist->variables, dist->dimension, 0);
    return (Reparameterization){maps,
                                images,
                                originals,
                                inverses,
                                dist->dimension,
                                variables,
                                .assumptions = dist->assumptions};
}

static Reparameterization *finish_variable_change(Reparameterization change) {
    for (int i = 0; i < change.originals.count; i++)
        change.assumptions =
            assumptions_remove_symbol(change.assumptions, change.originals.items[i]);
    for (int i = 0; i < change.dimension; i++) {
        Variable *x = &change.variables[i];
        x->range = range_substitute(x->range, change.originals.count, change.originals.items,
                                    change.inverses.items);
        change.assumptions = assumptions_set_range(change.assumptions, x->symbol, x->range);
    }
    compute_jacobian(&change);
    return COPY(&change);
}

const Reparameterization *create_branch_change(const Distribution *dist, Expr x, Expr map,
                                               Expr image, MonotoneBranch branch) {
    Reparameterization change = init_variable_change(
        dist, exprs_create_single(x), exprs_create_single(map), exprs_create_single(image));
    change.inverses.items[0] = branch.inverse;
    change.variables[dist_find_variable(dist, x)] = (Variable){image, branch.image};
    // Assume that the inverse lies in `branch.domain`, since its formula may not imply that.
    Expr in_domain = range_to_condition(branch.domain, branch.inverse);
    if (!is_proved(in_domain, assumptions_set_range(dist->assumptions, image, branch.image)))
        change.assumptions = assumptions_add(change.assumptions, in_domain);
    Reparameterization *result = finish_variable_change(change);
    if (ex_contains_call(result->jacobian, FN_ABS))
        result->jacobian = ex_simplify(
            ex_mul(ex_int(branch.increasing ? 1 : -1), result->determinant), result->assumptions);
    return result;
}

const Reparameterization *create_variable_change(const Distribution *dist, ExprList maps,
                                                 ExprList images) {
    ExprList originals;
    if (!find_used_variables(dist, maps, &originals))
        return NULL;
    if (maps.count > 2)
        return set_unable_error("At most two parameters can be transformed at a time.");
    if (originals.count != maps.count) {
        set_undefined_error("This is not one-to-one: it maps $%p$ to $%p$.",
                            dist_format_label(originals, NULL), dist_format_label(images, NULL));
        return set_error_hint(
            "Give one new parameter for each old one, as in `u = a + b, v = a - b`.");
    }
    for (int i = 0; i < dist->dimension; i++)
        if (dist->variables[i].range.is_integer && exprs_has(originals, dist->variables[i].symbol))
            return set_undefined_error("$%m$ is an integer, and has no Jacobian.",
                                       dist->variables[i].symbol);
    if (maps.count == 2) {
        Reparameterization change = init_variable_change(dist, originals, maps, images);
        return change_two_variables(dist, &change) ? finish_variable_change(change) : NULL;
    }
    Variable x = dist->variables[dist_find_variable(dist, originals.items[0])];
    MonotoneBranch branch;
    return find_unique_branch(maps.items[0], x, images.items[0], dist->assumptions, &branch)
               ? create_branch_change(dist, x.symbol, maps.items[0], images.items[0], branch)
               : NULL;
}

const ImplicitChange *try_implicit_change(const Distribution *dist, ExprList maps, ExprList images,
                                          Derivation *steps) {
    if (maps.count != 1 || dist->dimension != 1 || !dist->kernel ||
        dist->variables[0].range.is_integer)
        return NULL;
    Variable x = dist->variables[0];
    Expr map = maps.items[0], image = images.items[0];
    MonotoneBranch branch, *branches;
    if (find_inverse_branches(map, x, image, dist->assumptions, &branches) > 0 ||
        !is_monotone(map, x, dist->assumptions, &branch))
        return NULL;
    Expr slope = ex_differentiate(map, x.symbol);
    Expr sign = ex_int(branch.increasing ? 1 : -1);
    ImplicitChange implicit = {.image = {image, branch.image}};
    implicit.jacobian = ex_simplify(ex_div(sign, slope), dist->assumptions);
    Expr product = ex_mul(dist->kernel, implicit.jacobian);
    implicit.kernel = extract_kernel(ex_simplify(product, dist->assumptions),
                                     exprs_create_single(x.symbol), dist->assumptions);
    step_explain(step_add(steps, "support", format_message("Carry the support"),
                          range_format_condition(branch.image, image)),
                 "A monotone map takes the ends of a range to the ends of its image.");
    Step *step = step_add(steps, "jacobian", format_message("The Jacobian, left in $%m$", x.symbol),
                          format_message("$|d%m/d%m| = 1/|d%m/d%m| = %m$", x.symbol, image, image,
                                         x.symbol, implicit.jacobian));
    step_explain(step,
                 "The map is monotone, so it has an inverse, but no formula for it was found.");
    step_claim_equal(step, ex_powi(ex_call1(FN_ABS, slope), -1), implicit.jacobian,
                     dist->assumptions);
    step = step_write(steps, "change-variables", "Old density × Jacobian", "$p(%m) ∝ %m$", image,
                      implicit.kernel);
    step_claim_proportional(step, product, implicit.kernel, exprs_create_single(x.symbol),
                            dist->assumptions);
    return COPY(&implicit);
}
