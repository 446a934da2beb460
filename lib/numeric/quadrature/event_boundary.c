#include "numeric/quadrature/event_boundary.h"

#include "runtime/heap.h"

// The gradient of a nearly straight boundary varies by at most this fraction of its size.
static const double MAX_GRADIENT_CHANGE = 0.5;

struct EventBoundary {
    int count;
    IntervalProgram **differences; // of the two sides of each comparison
};

static bool add_comparisons(EventBoundary *boundary, Expr e, const Variable *variables) {
    if (ex_is_comparison(e)) {
        BoxSearch *search =
            box_search_create(ex_exp(ex_sub(e->args[0], e->args[1])), 2, variables, SEARCH_VALUE);
        if (search)
            APPEND(boundary->differences, boundary->count, search->program);
        return search;
    }
    bool is_complete = ex_is_call(e, FN_AND) || ex_is_call(e, FN_OR) || ex_is_call(e, FN_NOT);
    for (int k = 0; is_complete && k < e->count; k++)
        is_complete = add_comparisons(boundary, e->args[k], variables);
    return is_complete;
}

const EventBoundary *boundary_create(Expr event, const Variable *variables) {
    EventBoundary boundary = {0};
    if (variables[0].range.is_integer || variables[1].range.is_integer ||
        !add_comparisons(&boundary, event, variables))
        return NULL;
    return COPY(&boundary);
}

static bool has_one_sign(Interval a) {
    return a.lo >= 0 || a.hi <= 0;
}

// Returns the shape of the zero set of a function that has `bounds` on the box with `sides`.
static BoundaryShape classify_zero_set(Enclosure bounds, const Interval *sides) {
    double gradient_change = 0, min_rise = 0, max_rises[2];
    bool has_few_roots = true;
    for (int k = 0; k < 2; k++) {
        Interval rise = interval_scale(bounds.gradient[k], interval_get_width(sides[k]));
        gradient_change += interval_get_width(rise);
        min_rise = fmax(min_rise, interval_abs(rise).lo);
        max_rises[k] = interval_get_magnitude(rise);
        has_few_roots &=
            has_one_sign(rise) || has_one_sign(bounds.hessian[get_hessian_index(k, k)]);
    }
    return (BoundaryShape){!bounds.flags && has_few_roots &&
                               gradient_change < MAX_GRADIENT_CHANGE * min_rise,
                           isfinite(gradient_change) ? max_rises[1] > max_rises[0] : -1};
}

BoundaryShape boundary_classify(const EventBoundary *boundary, const Interval *sides) {
    const BoundaryShape unknown = {false, -1};
    BoundaryShape shape = unknown;
    int undecided_count = 0;
    for (int k = 0; k < boundary->count; k++) {
        Enclosure bounds = compute_enclosure(boundary->differences[k], sides, 2);
        if (!(bounds.flags & MAY_BE_UNDEFINED) && (bounds.value.lo > 0 || bounds.value.hi < 0))
            continue;
        if (undecided_count++)
            return unknown;
        shape = classify_zero_set(bounds, sides);
    }
    return shape;
}
