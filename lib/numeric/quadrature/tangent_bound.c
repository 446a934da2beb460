#include "numeric/quadrature/tangent_bound.h"

#include "expr/lists.h"
#include "expr/traversal.h"
#include "numeric/optimize/concavity.h"
#include "runtime/heap.h"

enum { MAX_PLANES = 16 };

typedef struct {
    double point[2];
    Interval value, gradient[2];
} TangentPlane;

struct TangentBound {
    IntervalProgram *concave; // the log of the log-concave factors, in the variables themselves
    BoxSearch *rest;          // for the other factors
    long recorded_count;
    TangentPlane planes[MAX_PLANES]; // the latest that excluded their own boxes
};

TangentBound *tangent_bound_create(Expr kernel, const Variable *variables) {
    ExprList factors = ex_get_split_factors(kernel), concave = {0}, others = {0}, rest = {0};
    for (int k = 0; k < factors.count; k++)
        exprs_add(ex_contains_trait(factors.items[k], TRAIT_GAMMA_PRODUCT) ? &concave : &others,
                  factors.items[k]);
    Expr gammas = ex_mul_list(concave), symbols[] = {variables[0].symbol, variables[1].symbol};
    if (!ex_contains(gammas, symbols[0]) || !ex_contains(gammas, symbols[1]) ||
        !is_provably_log_concave(gammas, 2, variables))
        return NULL;
    for (int k = 0; k < others.count; k++)
        exprs_add(is_provably_log_concave(others.items[k], 2, variables) ? &concave : &rest,
                  others.items[k]);
    TangentBound bound = {interval_program_compile_log(ex_mul_list(concave),
                                                       (ExprList){2, COPY_ARRAY(symbols, 2, 0)}, 2),
                          .rest = box_search_create(ex_mul_list(rest), 2, variables, SEARCH_MASS)};
    return bound.concave && bound.rest ? COPY(&bound) : NULL;
}

static double maximize_plane(const TangentPlane *plane, const Interval *ranges) {
    Interval total = plane->value;
    for (int k = 0; k < 2; k++)
        total = interval_add(total, interval_multiply(plane->gradient[k],
                                                      interval_shift(ranges[k], -plane->point[k])));
    return total.hi;
}

bool tangent_bound_excludes(TangentBound *bound, const Interval *sides, double threshold,
                            bool adds_plane) {
    Interval ranges[2], centre[2];
    for (int k = 0; k < 2; k++) {
        const BoxAxis *axis = &bound->rest->axes[k];
        ranges[k] = interval_widen(axis_to_x(axis, sides[k].lo), axis_to_x(axis, sides[k].hi),
                                   4 * ROUNDING_SLACK);
        centre[k] = interval_from_point(axis_to_x(axis, sides[k].lo / 2 + sides[k].hi / 2));
    }
    threshold -= compute_enclosure(bound->rest->program, sides, 0).value.hi;
    for (int k = 0; !adds_plane && k < bound->recorded_count && k < MAX_PLANES; k++)
        if (maximize_plane(&bound->planes[k], ranges) < threshold)
            return true;
    if (!adds_plane)
        return false;
    Enclosure tangent = compute_enclosure(bound->concave, centre, 1);
    TangentPlane plane = {
        {centre[0].lo, centre[1].lo}, tangent.value, {tangent.gradient[0], tangent.gradient[1]}};
    if (tangent.flags || !(maximize_plane(&plane, ranges) < threshold))
        return false;
    bound->planes[bound->recorded_count++ % MAX_PLANES] = plane;
    return true;
}
