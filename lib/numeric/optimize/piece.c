// Divides a piece into zones, and chooses where to bisect it.
#include "numeric/optimize/piece.h"

#include "runtime/heap.h"

static const double ZONE_ENDS[] = {2.5, 7, 70,
                                   200}; // in w; quadrature extrapolates before the last

// Returns the w of the point of `points` in the range of `transform` that is farthest in
// `direction`, measured in that direction; 0 if there is none.
static double find_farthest_w(const VariableTransform *transform, Points points, int direction) {
    int first = points_find_above(points, transform->lo);
    int last = points_find_above(points, nextafter(transform->hi, -INFINITY)) - 1;
    return first > last
               ? 0
               : direction * transform_to_w(transform, points.items[direction < 0 ? first : last]);
}

Piece create_piece(const CertificateRequest *request, Interval range) {
    const Points known[] = {request->modes, request->critical.kinks, request->critical.seeds};
    double margin = request->integer / 2.0;
    Piece piece = {range, .transform = transform_create(range.lo - margin, range.hi + margin)};
    for (int side = 0, direction = -1; side < 2; side++, direction += 2) {
        double start = 0, limit = transform_get_limit(&piece.transform, direction, BOUND_MARGIN);
        for (int k = 0; k < LENGTH(known); k++)
            start = fmax(start, find_farthest_w(&piece.transform, known[k], direction));
        for (Zone zone = CORE; zone < ZONE_COUNT; zone++)
            *(side ? &piece.zones[zone].hi : &piece.zones[zone].lo) =
                transform_to_x(&piece.transform, direction * fmin(start + ZONE_ENDS[zone], limit));
        piece.has_remote_end[side] = start + ZONE_ENDS[FAR_TAIL] < limit;
    }
    for (const BoundedFactor *factor = request->integrand->factors; factor; factor = factor->next)
        piece.zones[CORE] = factor->is_periodic ? WHOLE_LINE : piece.zones[CORE];
    return piece;
}

double choose_midpoint(const Piece *piece, Interval range) {
    double from = transform_to_w(&piece->transform, range.lo),
           to = transform_to_w(&piece->transform, range.hi);
    if (!(to - from > 1))
        return range.lo / 2 + range.hi / 2;
    return transform_to_x(&piece->transform, sinh((asinh(from) + asinh(to)) / 2));
}

Zone find_zone(const Piece *piece, Interval range) {
    Zone zone = CORE;
    while (zone < FAR_TAIL &&
           (range.hi <= piece->zones[zone].lo || range.lo >= piece->zones[zone].hi))
        zone++;
    return zone;
}

double get_breakpoint_margin(double x) {
    return fmax(BOUND_MARGIN * fabs(x), exp(-ZONE_ENDS[FAR_TAIL]));
}
