#include "distribution/transform.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "calculus/integrate.h"
#include "expr/evaluate.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_POINTS = 200 };
// The relative tolerance of the last check, which exceeds the error of double-only functions.
static const double CHECK_TOLERANCE = 1e-7;

const Message *format_equations(ExprList lhs, ExprList rhs) {
    const Message *all = NULL;
    for (int i = 0; i < lhs.count; i++)
        all = message_join(all, ",  ", format_message("$%m = %m$", lhs.items[i], rhs.items[i]));
    return all;
}

// Returns the distribution with density or kernel `weight`. A change of variables preserves the
// total mass, so the propriety of `source` applies.
static const Distribution *create_image_dist(const Distribution *source, Expr weight, int dimension,
                                             const Variable *variables,
                                             const Assumptions *assumptions, Derivation *steps) {
    Expr kernel = extract_kernel(weight, get_variable_symbols(dimension, variables), assumptions);
    if (!ex_is_valid(kernel))
        return set_undefined_error("The transformed density is undefined.");
    const Distribution *named =
        dist_normalize_kernel(kernel, dimension, variables, assumptions, steps);
    if (!named)
        return NULL;
    Distribution *dist = COPY(named);
    if (!dist->density && source->density)
        dist->density = weight;
    bool is_decided = source->propriety.finite != UNKNOWN || source->propriety.condition;
    if (is_decided && (dist->propriety.finite != source->propriety.finite ||
                       dist->propriety.numerical || source->propriety.condition)) {
        dist->propriety = source->propriety;
        dist->propriety.reason = format_message("a change of variables keeps the total mass");
    }
    return dist;
}

static const Message *format_as_factor(Expr e) {
    return e->kind == EX_ADD ? format_message("(%m)", e) : format_message("%m", e);
}

static Expr apply_jacobian(const Distribution *dist, Expr substituted,
                           const Reparameterization *change, Derivation *steps) {
    ExprList images = get_variable_symbols(change->dimension, change->variables);
    Expr product = ex_mul(substituted, change->jacobian),
         weight = ex_simplify(product, change->assumptions);
    if (!dist->density)
        weight = extract_kernel(weight, images, change->assumptions);
    const Message *relation = format_message(dist->density ? "=" : "∝");
    Step *step = step_write(steps, "change-variables", "Old density × Jacobian",
                            "$p(%p) %p %p · %p$", dist_format_label(images, NULL), relation,
                            format_as_factor(substituted), format_as_factor(change->jacobian));
    step_explain(
        step, "Probability is kept, not density: a small stretch of the new scale holds the mass "
              "of the stretch that it came from, and the Jacobian is the ratio of their sizes.");
    if (step)
        step_claim_proportional(
            step,
            ex_mul(ex_substitute_list(dist_get_weight(dist), change->originals, change->inverses),
                   ex_call1(FN_ABS, change->determinant)),
            product, dist->density ? (ExprList){0} : images, change->assumptions);
    step = step_write(steps, "simplify", "Simplify", "$%p %m$", relation, weight);
    step_claim_proportional(step, product, weight, images, change->assumptions);
    return weight;
}

static void add_change_steps(const Reparameterization *change, Derivation *steps) {
    const Message *originals = dist_format_label(change->originals, NULL),
                  *images = dist_format_label(change->images, NULL);
    const Message *ranges = NULL;
    for (int i = 0; i < change->dimension; i++) {
        Variable x = change->variables[i];
        if (exprs_has(change->images, x.symbol))
            ranges = message_join(ranges, ",  ", range_format_condition(x.range, x.symbol));
    }
    Step *step = step_add(steps, "invert", format_message("Solve for $%p$", originals),
                          format_equations(change->originals, change->inverses));
    step_claim_equal(step,
                     ex_substitute_list(change->maps.items[0], change->originals, change->inverses),
                     change->images.items[0], change->assumptions);
    step_explain(step, "The new density is the old one at the point that it came from.");
    step_explain(step_add(steps, "support", format_message("Carry the support"), ranges),
                 "A monotone map takes the ends of a range to the ends of its image.");
    if (change->originals.count == 1)
        step = step_write(steps, "jacobian", "The Jacobian", "$|d%m/d%m| = %m$",
                          change->originals.items[0], change->images.items[0], change->jacobian);
    else
        step = step_write(steps, "jacobian", "The Jacobian determinant", "$|∂(%p)/∂(%p)| = %m$",
                          originals, images, change->jacobian);
    step_claim_equal(step, ex_call1(FN_ABS, change->determinant), change->jacobian,
                     change->assumptions);
    step_explain(step,
                 "Differentiate the old in terms of the new, which gives $%m$, and drop the sign.",
                 change->determinant);
}

static Expr substitute_inverses(const Distribution *dist, const Reparameterization *change) {
    return ex_substitute_list(dist_get_weight(dist), change->originals, change->inverses);
}

const Distribution *dist_apply_change(const Distribution *dist, const Reparameterization *change,
                                      Derivation *steps) {
    if (!dist->kernel)
        return set_undefined_error(
            "A distribution with point masses has no density to transform by a Jacobian.");
    add_change_steps(change, steps);
    Expr weight = apply_jacobian(dist, substitute_inverses(dist, change), change, steps);
    return create_image_dist(dist, weight, change->dimension, change->variables,
                             change->assumptions, steps);
}

const Distribution *dist_reparameterize(const Distribution *dist, int index, Expr map, Expr image) {
    Variable x = dist->variables[index];
    MonotoneBranch *branches;
    if (find_inverse_branches(map, x, image, dist->assumptions, &branches) != 1)
        return set_unable_error("This distribution cannot be transformed from $%m$ to $%m$.",
                                x.symbol, image);
    return dist_apply_change(dist, create_branch_change(dist, x.symbol, map, image, branches[0]),
                             NULL);
}

// The contribution of one subset of the original support to the transformed density.
typedef struct {
    Range image;
    Expr weight;
} DensityPiece;

// Stores in `*cells` the subintervals between the bounds of the images of `pieces`. Returns false
// if the bounds cannot be ordered.
static bool partition_image(int count, const DensityPiece *pieces, const Assumptions *assumptions,
                            Region *cells) {
    ExprList bounds = {0};
    Range hull = pieces[0].image;
    for (int i = 0; i < count; i++) {
        exprs_add_unique(&bounds, pieces[i].image.lo);
        exprs_add_unique(&bounds, pieces[i].image.hi);
        hull = compute_range_hull(hull, pieces[i].image, assumptions);
    }
    return partition_range(hull, bounds, assumptions, cells);
}

static Expr sum_pieces_on_cell(int count, const DensityPiece *pieces, Variable cell,
                               const Assumptions *assumptions) {
    assumptions = assumptions_set_range(assumptions, cell.symbol, cell.range);
    Expr sum = ex_int(0);
    for (int i = 0; i < count; i++) {
        Truth covers = decide_condition(
            range_to_condition(pieces[i].image, choose_interior_point(cell.range)), assumptions);
        if (covers == UNKNOWN)
            covers =
                decide_condition(range_to_condition(pieces[i].image, cell.symbol), assumptions);
        if (covers == UNKNOWN)
            return NULL;
        sum = covers == YES ? ex_add(sum, pieces[i].weight) : sum;
    }
    return ex_simplify(refine_expr(sum, assumptions), assumptions);
}

static const Distribution *sum_density_pieces(const Distribution *dist, int count,
                                              const DensityPiece *pieces, Expr image,
                                              Derivation *steps) {
    Region cells = {0};
    Expr weight = NULL, next = NULL;
    bool ordered = partition_image(count, pieces, dist->assumptions, &cells);
    for (int i = cells.count - 1; i >= 0 && ordered; i--) {
        Variable cell = {image, cells.ranges[i]};
        Expr density = sum_pieces_on_cell(count, pieces, cell, dist->assumptions);
        if (density != next)
            weight = next ? ex_if(ex_less(image, cell.range.hi), density, weight) : density;
        next = density;
        ordered = density;
    }
    if (!ordered)
        return set_unable_error(
            "Cannot determine how the images of the branches of this map overlap.");
    Variable variable = {image,
                         make_open_range(cells.ranges[0].lo, cells.ranges[cells.count - 1].hi)};
    const Assumptions *assumptions =
        assumptions_set_range(dist->assumptions, image, variable.range);
    for (int i = 0; i < dist->dimension; i++)
        assumptions = assumptions_remove_symbol(assumptions, dist->variables[i].symbol);
    Step *step =
        step_write(count > 1 ? steps : NULL, "sum-branches", "Add the branches", "$p(%m) %p %m$",
                   image, format_message(dist->density ? "=" : "∝"), weight);
    step_explain(step,
                 "Each value of $%m$ collects density × Jacobian from every point that maps to it.",
                 image);
    ExprList terms = {0};
    for (int i = 0; step && i < count; i++)
        exprs_add(&terms,
                  ex_if(range_to_condition(pieces[i].image, image), pieces[i].weight, ex_int(0)));
    step_claim_equal(step, ex_add_list(terms), weight, assumptions);
    return create_image_dist(dist, weight, 1, &variable, assumptions, steps);
}

static const Distribution *sum_branches(const Distribution *dist, int count,
                                        const MonotoneBranch *branches, Expr map, Expr image,
                                        Derivation *steps) {
    Expr x = dist->variables[0].symbol;
    DensityPiece *pieces = NEW_ARRAY(DensityPiece, count);
    for (int i = 0; i < count; i++) {
        MonotoneBranch branch = branches[i];
        Expr slope =
            ex_mul(ex_int(branch.increasing ? 1 : -1), ex_differentiate(branch.inverse, image));
        slope = ex_simplify(slope, assumptions_set_range(dist->assumptions, image, branch.image));
        pieces[i] = (DensityPiece){
            branch.image, ex_mul(ex_substitute(dist_get_weight(dist), x, branch.inverse), slope)};
        Step *step = step_add(
            steps, "branch", format_message("Where %p", range_format_condition(branch.domain, x)),
            format_message("$%m = %m$,  $|d%m/d%m| = %m$,  %p", x, branch.inverse, x, image, slope,
                           range_format_condition(branch.image, image)));
        step_explain(step, "Cut the range where the map turns or breaks, and invert each piece.");
        const Assumptions *on_image = assumptions_set_range(dist->assumptions, image, branch.image);
        step_claim_equal(step, ex_substitute(map, x, branch.inverse), image, on_image);
        step_claim_equal(step, ex_call1(FN_ABS, ex_call2(FN_DERIVATIVE, branch.inverse, image)),
                         slope, on_image);
    }
    return sum_density_pieces(dist, count, pieces, image, steps);
}

static const Distribution *transform_point(const Distribution *dist, Expr map, Expr image) {
    Expr x = dist->variables[0].symbol,
         value = ex_simplify(ex_substitute(map, x, dist->point), dist->assumptions);
    if (!ex_is_valid(value) || ex_is_infinite(value))
        return set_undefined_error(
            "$%m$ is not defined at $%m = %m$, which has positive probability.", map, x,
            dist->point);
    return dist_create_point(image, value, assumptions_remove_symbol(dist->assumptions, x));
}

// qsort comparator: numeric point masses come first, in increasing order.
static int compare_components(const void *first, const void *second) {
    const MixtureComponent *parts[] = {first, second};
    const Distribution *a = parts[0]->dist, *b = parts[1]->dist;
    Expr a_point = dist_get_point(a), b_point = dist_get_point(b);
    double a_value = a_point ? ex_evaluate(a_point) : NAN;
    double b_value = b_point ? ex_evaluate(b_point) : NAN;
    if (isnan(a_value) && isnan(b_value))
        return ex_compare(a_point ? a_point : a->kernel, b_point ? b_point : b->kernel);
    return isnan(a_value) ? 1 : isnan(b_value) ? -1 : (a_value > b_value) - (a_value < b_value);
}

static const Distribution *transform_component(const Distribution *source, Expr map, Expr image,
                                               Derivation *steps) {
    const Message *text = source->kind == DIST_POINT
                              ? format_message("Move the mass at $%m$", source->point)
                              : format_message("Carry %p", dist_format(source));
    Step *step = step_add(steps, "component", text, NULL);
    const Distribution *part = dist_transform(source, map, image, step_get_details(step));
    if (step && part)
        step->math = part->kind == DIST_POINT
                         ? format_message("$%m = %m$", image, part->point)
                         : dist_format_statement(format_message("$%m$", image), part);
    if (part && dist_get_point(part) && dist_get_point(source))
        step_claim_equal(step, ex_substitute(map, source->variables[0].symbol, source->point),
                         part->point, source->assumptions);
    else if (step && part && step->details.count > 0)
        step_mark_definition(step); // it restates the last of its substeps
    step_explain(step, "Each part of a mixture keeps its weight. A point mass is a probability, "
                       "not a density, and needs no Jacobian.");
    return part;
}

// Transforms each of `components`, and merges point masses that have the same image.
static const Distribution *transform_mixture(const Distribution *dist, int count,
                                             const MixtureComponent *components, Expr map,
                                             Expr image, Derivation *steps) {
    enum { MAX_SHOWN = 12 };
    ComponentList parts = {0};
    for (int i = 0; i < count; i++) {
        const Distribution *part =
            transform_component(components[i].dist, map, image, count <= MAX_SHOWN ? steps : NULL);
        if (!part || !budget_consume(1 + count / 64))
            return NULL;
        components_merge(&parts, components[i].weight, part);
    }
    if (parts.count > 1)
        qsort(parts.items, (size_t)parts.count, sizeof *parts.items, compare_components);
    Expr x = dist->variables[0].symbol;
    return dist_create_mixture(parts.count, parts.items,
                               assumptions_remove_symbol(dist->assumptions, x));
}

static const Distribution *transform_integers(const Distribution *dist, Expr map, Expr image,
                                              Derivation *steps) {
    Variable x = dist->variables[0];
    Expr slope, shift;
    if (match_linear(map, x.symbol, dist->assumptions, &slope, &shift) &&
        ex_is_one(ex_powi(slope, 2)) && is_integer_valued(shift, dist->assumptions)) {
        Expr first = ex_substitute(map, x.symbol, x.range.lo),
             last = ex_substitute(map, x.symbol, x.range.hi);
        Variable transformed = {image, ex_is_one(slope) ? make_integer_range(first, last)
                                                        : make_integer_range(last, first)};
        Expr mass =
            ex_substitute(dist_get_weight(dist), x.symbol, ex_mul(slope, ex_sub(image, shift)));
        Step *step = step_write(steps, "relabel", "Masses move without a Jacobian", "$p(%m) ∝ %m$",
                                image, mass);
        step_claim_equal(step, dist_get_weight(dist), ex_substitute(mass, image, map),
                         dist->assumptions);
        const Assumptions *assumptions = assume_variable_ranges(dist->assumptions, 1, &transformed);
        return create_image_dist(dist, mass, 1, &transformed, assumptions, steps);
    }
    ComponentList points = dist_enumerate_points(dist, dist_get_weight(dist), MAX_POINTS);
    if (points.count == 0)
        return set_unable_error("$%m$ is an integer. It can be shifted or reflected, or the values "
                                "of $%m$ listed if there are at most %d.",
                                x.symbol, map, MAX_POINTS);
    return transform_mixture(dist, points.count, points.items, map, image, steps);
}

// Returns the sum of the old weight times the Jacobian over the preimages of `u`, from the
// derivative of `map` instead of its inverses; NaN if an inverse is wrong. `point` fixes the other
// symbols.
static double sum_over_preimages(const Distribution *dist, Expr map, Expr image,
                                 const MonotoneBranch *branches, int count,
                                 const TestPoint *point) {
    Expr x = dist->variables[0].symbol, slope = ex_call1(FN_ABS, ex_differentiate(map, x));
    Expr total = ex_int(0);
    for (const MonotoneBranch *branch = branches; branch < branches + count; branch++) {
        if (!is_proved(substitute_test_point(point, range_to_condition(branch->image, image)),
                       NULL))
            continue;
        Expr residual = ex_substitute(ex_div(ex_sub(map, image), image), x, branch->inverse);
        if (!(fabs(ex_evaluate(substitute_test_point(point, residual))) < CHECK_TOLERANCE))
            return NAN;
        total = ex_add(total, ex_substitute(ex_div(dist->kernel, slope), x, branch->inverse));
    }
    return ex_evaluate_log_at(substitute_test_point(point, total), 0, NULL, NULL);
}

// Returns `result` if its kernel is proportional to sum_over_preimages at points in the image of
// each branch. Otherwise sets an error and returns NULL.
static const Distribution *verify_transform(const Distribution *dist, Expr map,
                                            const MonotoneBranch *branches, int count,
                                            const Distribution *result) {
    if (!result)
        return NULL;
    Expr image = result->variables[0].symbol, formulas = dist_collect_formulas(dist);
    formulas = ex_list(3, (Expr[]){formulas, map, result->kernel});
    TestPoint point;
    ExprList symbols = exprs_subtract(ex_find_symbols(formulas),
                                      (ExprList){2, (Expr[]){image, dist->variables[0].symbol}});
    if ((formulas->flags &
         (CONTAINS_REDUCTION | CONTAINS_INDEXED | CONTAINS_INTEGRAL | CONTAINS_REAL)) ||
        !draw_test_point(exprs_to_expr(symbols),
                         assumptions_remove_symbol(dist->assumptions, dist->variables[0].symbol), 0,
                         &point))
        return result;
    exprs_add(&point.symbols, image);
    exprs_add(&point.values, image);
    double offset = NAN;
    for (int k = 0; k < 2 * count; k++) {
        Range range = branches[k / 2].image;
        Expr t = k % 2 ? ex_fraction(29, 17) : ex_fraction(7, 19);
        Expr u = range_is_whole_line(range) ? ex_add_int(t, -1) : range_map_from_positive(range, t);
        point.values.items[point.values.count - 1] = substitute_test_point(&point, u);
        double expected = sum_over_preimages(dist, map, image, branches, count, &point);
        Expr kernel = substitute_test_point(&point, result->kernel);
        double difference = ex_evaluate_log_at(kernel, 0, NULL, NULL) - expected;
        offset = isfinite(offset) ? offset : difference;
        if (!isinf(expected) &&
            !(fabs(difference - offset) <= CHECK_TOLERANCE * (1 + fabs(expected))))
            return set_unable_error("Cannot establish the density of $%m = %m$: the formula found "
                                    "fails a numerical check at $%m = %g$.",
                                    image, map, image,
                                    ex_evaluate(point.values.items[point.values.count - 1]));
    }
    return result;
}

static const Distribution *transform_univariate(const Distribution *dist, Expr map, Expr image,
                                                Derivation *steps) {
    if (dist->kind == DIST_POINT)
        return transform_point(dist, map, image);
    if (dist->kind == DIST_MIXTURE)
        return transform_mixture(dist, dist->component_count, dist->components, map, image, steps);
    if (dist->variables[0].range.is_integer)
        return transform_integers(dist, map, image, steps);
    MonotoneBranch *branches;
    int count =
        require_inverse_branches(map, dist->variables[0], image, dist->assumptions, &branches);
    if (count == 0)
        return NULL;
    Expr x = dist->variables[0].symbol;
    const Distribution *result =
        count > 1
            ? sum_branches(dist, count, branches, map, image, steps)
            : dist_apply_change(dist, create_branch_change(dist, x, map, image, *branches), steps);
    return verify_transform(dist, map, branches, count, result);
}

// Computes in `*piece` the density of `image` = `map` of two variables, by keeping one as an
// auxiliary variable and integrating it out. Returns false if neither choice is one-to-one.
static bool integrate_auxiliary(const Distribution *dist, Expr map, Expr image, DensityPiece *piece,
                                Derivation *steps) {
    Expr w = ex_create_fresh_symbol("w", ex_list(3, (Expr[]){map, image, dist_get_weight(dist)}));
    for (int i = 1; i >= 0 && error_recover_from(ERRORS_NO_RESULT); i--) {
        ExprList maps = {2, (Expr[]){map, dist->variables[i].symbol}};
        ExprList images = {2, (Expr[]){image, w}};
        const Reparameterization *change = create_variable_change(dist, maps, images);
        if (!change)
            continue;
        int inner = change->variables[1].symbol == w;
        step_mark_definition(step_add(steps, "companion", format_message("Make the map one-to-one"),
                                      format_equations(images, maps)));
        add_change_steps(change, steps);
        Expr joint = ex_simplify(ex_mul(substitute_inverses(dist, change), change->jacobian),
                                 change->assumptions);
        Variable variable = change->variables[inner];
        Expr weight = integrate_symbolically(joint, variable, change->assumptions, NULL, NULL);
        *piece = (DensityPiece){change->variables[!inner].range,
                                weight ? weight : build_integral(joint, 1, &variable)};
        Step *step = step_add(
            steps, "integrate-out", format_message("Integrate out $%m$", w),
            weight ? format_message("$%m = %m$", build_integral(joint, 1, &variable), weight)
                   : format_message("$%m$", piece->weight));
        step_claim_equal(step, build_integral(joint, 1, &variable), weight, change->assumptions);
        return true;
    }
    return false;
}

// Returns `dist` restricted to `quadrant` without renormalising, or NULL if it has no mass there.
// Sets an error if a sign is undecidable.
static const Distribution *restrict_to_quadrant(const Distribution *dist, int quadrant) {
    Variable variables[2];
    for (int i = 0; i < 2; i++) {
        Variable x = dist->variables[i];
        Expr sign = ex_int(quadrant >> i & 1 ? -1 : 1);
        Region region;
        if (!solve_condition(ex_less(ex_int(0), ex_mul(sign, x.symbol)), x, dist->assumptions,
                             &region))
            return set_unable_error("Cannot determine the sign of $%m$.", x.symbol);
        if (region.count == 0)
            return NULL;
        variables[i] = (Variable){x.symbol, region.ranges[0]};
    }
    Distribution *part = dist_create(2, variables, dist->assumptions);
    part->kernel = dist_get_weight(dist);
    return part;
}

// Transforms a bivariate `dist`. Falls back to one quadrant at a time, as a `map` such as a/b
// requires.
static const Distribution *transform_bivariate(const Distribution *dist, Expr map, Expr image,
                                               Derivation *steps) {
    DensityPiece pieces[4];
    if (integrate_auxiliary(dist, map, image, pieces, steps))
        return sum_density_pieces(dist, 1, pieces, image, steps);
    int count = 0;
    for (int quadrant = 0; quadrant < LENGTH(pieces) && error_recover_from(ERRORS_NO_RESULT);
         quadrant++) {
        const Distribution *part = restrict_to_quadrant(dist, quadrant);
        if (!part && !has_error())
            continue;
        Derivation substeps = {0};
        if (!part || !integrate_auxiliary(part, map, image, &pieces[count], &substeps)) {
            error_recover_from(ERRORS_NO_RESULT);
            return set_unable_error("Cannot solve $%m = %m$ for either parameter.", image, map);
        }
        Variable a = part->variables[0], b = part->variables[1];
        Step *step =
            step_add(steps, "branch",
                     format_message("Where %p, %p", range_format_condition(a.range, a.symbol),
                                    range_format_condition(b.range, b.symbol)),
                     format_message("$%m$,  %p", pieces[count].weight,
                                    range_format_condition(pieces[count].image, image)));
        derivation_append(step_get_details(step), &substeps);
        count++;
    }
    return count > 0 && !has_error() ? sum_density_pieces(dist, count, pieces, image, steps) : NULL;
}

const Distribution *dist_marginalize_to_used(const Distribution *dist, ExprList maps,
                                             Derivation *steps) {
    ExprList used;
    if (!find_used_variables(dist, maps, &used))
        return NULL;
    return used.count == dist->dimension ? dist : dist_marginalize(dist, used, steps);
}

const Distribution *dist_transform(const Distribution *dist, Expr map, Expr image,
                                   Derivation *steps) {
    const Distribution *named =
        dist->dimension > 1 ? dist_transform_linear(dist, map, image) : NULL;
    if (named)
        return named;
    dist = dist_marginalize_to_used(dist, exprs_create_single(map), steps);
    if (!dist)
        return NULL;
    if (dist->dimension > 2 || (dist->dimension == 2 && !dist->kernel))
        return set_unable_error("Only a function of one parameter, or of two with a joint density, "
                                "can be transformed.");
    return dist->dimension == 1 ? transform_univariate(dist, map, image, steps)
                                : transform_bivariate(dist, map, image, steps);
}

const Distribution *dist_transform_joint(const Distribution *dist, ExprList maps, ExprList images,
                                         Derivation *steps) {
    if (maps.count == 1)
        return dist_transform(dist, maps.items[0], images.items[0], steps);
    dist = dist_marginalize_to_used(dist, maps, steps);
    const Reparameterization *change = dist ? create_variable_change(dist, maps, images) : NULL;
    return change ? dist_apply_change(dist, change, steps) : NULL;
}
