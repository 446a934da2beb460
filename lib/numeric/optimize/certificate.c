// Branch and bound over the range of an integrand, in decreasing order of the bound on the mass.
#include "numeric/optimize/certificate.h"

#include "eval/row_blocks.h"
#include "numeric/optimize/piece.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/priority_queue.h"

#include <assert.h>
#include <stdlib.h>

enum { BOX_COST = 2 };
// Limits on a search; 5e4 interval operations take about a millisecond.
static const double MAX_BOXES = 300000, MAX_WORK = 2e8;
static const double TAIL_ROUND_BOXES = 200;  // examined in a tail between tests for cancellation
static const double SAMPLED_LOG_MARGIN = 10; // the assumed rise of a sampled factor inside a box
static const double REMOTE_LOG = -50;        // below the mode; such a box is rarely resolved
static const double NESTED_FRACTION = 0.02;  // of the limits, for one of many inner integrals
// Fractions of the tolerance: the mass of a negligible box, and the error of one with a jump.
static const double NEGLIGIBLE_FRACTION = 1e-6, JUMP_FRACTION = 1e-3;
// Beyond this multiple of the tolerance, quadrature cannot succeed, even with a low mass estimate.
static const double INCOMPLETE_FRACTION = 1e4;

typedef struct {
    CheckPoint point;
    bool is_evaluated;
    bool is_remote;  // is at the far end of a tail, and is never evaluated
    double log_mass; // the largest bound on the mass of an adjacent resolved box
} Endpoint;

typedef struct {
    const Piece *piece;
    int ends[2];      // indices of endpoints
    double log_mass;  // an upper bound
    double deviation; // a bound on the distance of the log from its chord
    bool is_smooth, is_whole_piece, is_refined;
    const BoundedFactor *factors; // NULL for those of the integrand
    bool is_partial;              // they include a FACTOR_SAMPLED
    const BoundedFactor *unresolved;
    int record; // the index of its BoxRecord
} Box;

typedef struct {
    int piece, ends[2];           // indices
    bool is_replaced;             // by its parts, or by narrower bounds
    const BoundedFactor *factors; // as in Box
    LogBounds bounds;
} BoxRecord;

struct BoxCover {
    int endpoint_count, record_count;
    Endpoint *endpoints;
    BoxRecord *records;
};

typedef struct {
    const CertificateRequest *request;
    Certificate result;
    Piece *pieces;
    BoxCover cover;
    PriorityQueue queues[ZONE_COUNT]; // of Box, by `log_mass`
    double log_resolved_mass;         // a lower bound
    int box_count;
    double work;
} Search;

static int add_endpoint(Search *search, double x) {
    APPEND(search->cover.endpoints, search->cover.endpoint_count,
           (Endpoint){{x, .value.log = NAN}, .log_mass = -INFINITY});
    return search->cover.endpoint_count - 1;
}

static Interval get_range(const Search *search, const Box *box) {
    assert(search->cover.endpoints);
    return (Interval){search->cover.endpoints[box->ends[0]].point.x,
                      search->cover.endpoints[box->ends[1]].point.x};
}

static const BoundedFactor *get_factors(const Search *search, const Box *box) {
    return box->factors ? box->factors : search->request->integrand->factors;
}

// Returns the log integrand at one end of `box`. It is NaN at the far end of a tail, where
// evaluation is slow and inaccurate.
static LogValue evaluate_end(Search *search, const Box *box, int side) {
    Endpoint *end = &search->cover.endpoints[box->ends[side]];
    if (box->is_partial && !interval_contains(box->piece->zones[NEAR_TAIL], end->point.x))
        return (LogValue){NAN, 1, 0};
    if (!end->is_evaluated && !end->is_remote)
        end->point.value = evaluate_log_integrand(search->request->integrand, end->point.x,
                                                  search->result.log_offset, SEARCH_ACCURACY);
    end->is_evaluated = true;
    return end->point.value;
}

// Returns the log of `fraction` of the error that the tolerance allows.
static double get_log_allowance(const Search *search, double fraction) {
    const CertificateRequest *request = search->request;
    return fmax(search->log_resolved_mass, request->log_mass_estimate) +
           log(fraction * request->tolerance);
}

static bool is_negligible(const Search *search, double log_mass) {
    return log_mass <= get_log_allowance(search, NEGLIGIBLE_FRACTION);
}

static void extend_extent(Search *search, const Box *box) {
    if (box->log_mass > get_log_allowance(search, 1) + UNDERFLOW_LOG)
        search->result.extent = interval_join(search->result.extent, get_range(search, box));
}

// Leaves `box` out, at the cost of an error of at most e^log_mass.
static void omit_box(Search *search, const Box *box, double log_mass) {
    extend_extent(search, box);
    search->result.log_omitted_mass = add_logs(search->result.log_omitted_mass, log_mass);
}

// Returns an upper bound on the log integrand over `box`, from its values at the ends and from the
// bounds on its derivatives.
static double bound_from_endpoints(Search *search, const Box *box, LogBounds bounds, double width) {
    double logs[2] = {INFINITY, INFINITY};
    double rises[] = {fmax(bounds.slope.hi, 0) * width, fmax(-bounds.slope.lo, 0) * width};
    double curvature_excess = fmax(-bounds.curvature.lo, 0) * width * width / 2;
    for (int side = 0; side < 2; side++) {
        if (rises[side] > 0 &&
            (rises[!side] == 0 || (isinf(rises[side]) && isinf(curvature_excess))))
            continue;
        LogValue end = evaluate_end(search, box, side);
        logs[side] = isfinite(end.log + end.error) ? end.log + end.error : INFINITY;
    }
    double bound = fmin(logs[0] + rises[0], logs[1] + rises[1]),
           difference = fabs(logs[1] - logs[0]);
    if (isfinite(difference + rises[0] + rises[1]) && rises[0] > 0 && rises[1] > 0)
        bound = fmin(bound,
                     logs[0] + (logs[1] - logs[0] + rises[1]) * (rises[0] / (rises[0] + rises[1])));
    if (isfinite(difference + curvature_excess))
        bound =
            fmin(bound, fmax(logs[0], logs[1]) + (curvature_excess > difference
                                                      ? (curvature_excess - difference) *
                                                            (1 - difference / curvature_excess) / 4
                                                      : 0));
    return bound;
}

// Makes the ends of `box` check points, and adds a lower bound on its mass to the total.
static void accept_box(Search *search, const Box *box, double width, double max_slope) {
    double logs[2];
    extend_extent(search, box);
    for (int side = 0; side < 2; side++) {
        logs[side] = evaluate_end(search, box, side).log;
        Endpoint *end = &search->cover.endpoints[box->ends[side]];
        end->log_mass = fmax(end->log_mass, box->log_mass);
    }
    double log_mass = fmax(logs[0], logs[1]) + log(fmin(width, 1 / max_slope) / 2);
    if (isfinite(log_mass))
        search->log_resolved_mass = add_logs(search->log_resolved_mass, log_mass);
}

// Returns the median of the `points` that lie inside `range`, or NaN if there are none.
static double find_median_inside(Points points, Interval range) {
    int first = points_find_above(points, range.lo),
        end = points_find_above(points, nextafter(range.hi, -INFINITY));
    return first < end ? points.items[(first + end) / 2] : NAN;
}

// Returns whether interval arithmetic fails even at single points of `box`, so that splitting
// cannot help. Terms then cancel to below their rounding error, as in 1/(1 − erf x) or sign(|x| −
// x).
static bool has_lost_precision(const Search *search, const Box *box) {
    Interval range = get_range(search, box);
    const BoundedFactor *factor = box->unresolved;
    bool is_lost =
        !box->is_smooth && factor && !factor->is_periodic && factor->row_count <= MAX_EXACT_ROWS;
    double middle = choose_midpoint(box->piece, range), probe = range.lo;
    for (int k = 0; is_lost && k < 2; k++)
        probe = choose_midpoint(box->piece, (Interval){probe, middle});
    const double points[] = {middle, probe, range.lo, range.hi};
    for (int k = 0; is_lost && k < LENGTH(points); k++)
        is_lost = factors_enclose(get_factors(search, box), interval_from_point(points[k])).flags &
                  MAY_JUMP;
    return is_lost;
}

// Returns whether the bounds overflow on the short `box`, and even at its midpoint.
static bool has_overflow(const Search *search, const Box *box) {
    const double max_span = 4; // in w
    Interval range = get_range(search, box);
    const VariableTransform *transform = &box->piece->transform;
    return box->log_mass == INFINITY &&
           transform_to_w(transform, range.hi) - transform_to_w(transform, range.lo) < max_span &&
           factors_enclose(get_factors(search, box),
                           interval_from_point(choose_midpoint(box->piece, range)))
                   .value.hi == INFINITY;
}

// Accepts the parts of the log-concave `box` on each side of its `mode`. If it is a whole piece, it
// needs no check points.
static void accept_concave_box(Search *search, Box box, double mode) {
    if (box.is_whole_piece)
        return;
    int middle = add_endpoint(search, mode);
    for (int side = 0; side < 2; side++) {
        Box half = box;
        half.ends[side] = middle;
        accept_box(search, &half, 0, 0);
    }
}

static void examine_box(Search *search, Box box);

// Examines `box` again with `factors`, some of which are sampled.
static void replace_factors(Search *search, Box box, const BoundedFactor *factors) {
    search->cover.records[box.record].is_replaced = true;
    box.factors = factors;
    box.is_whole_piece = true;
    examine_box(search, box);
}

// Queues the unresolved `box`. If a factor has lost all precision in it, the others are certified.
static void queue_box(Search *search, Box box) {
    Interval range = get_range(search, &box);
    Zone zone = find_zone(box.piece, range);
    if (zone == FAR_TAIL && has_overflow(search, &box))
        return;
    if (!has_lost_precision(search, &box)) {
        priority_queue_push(&search->queues[zone], box.log_mass, COPY(&box));
    } else if (zone <= NEAR_TAIL) {
        Interval point = interval_from_point(choose_midpoint(box.piece, range));
        const BoundedFactor *factors =
            factors_sample_unresolved(get_factors(search, &box), point, point);
        if (factors)
            replace_factors(search, box, factors);
    }
}

// Returns an estimate of the largest log of the sampled factors in `box`, from its ends.
static double estimate_sampled_log(Search *search, const Box *box) {
    double max_log = -INFINITY;
    for (int side = 0; side < 2; side++) {
        Interval point = interval_from_point(search->cover.endpoints[box->ends[side]].point.x);
        double log = evaluate_end(search, box, side).log -
                     factors_enclose(get_factors(search, box), point).value.hi;
        max_log = isfinite(log) ? fmax(max_log, log) : max_log;
    }
    return max_log + SAMPLED_LOG_MARGIN;
}

// Classifies a `box` whose `bounds` omit a sampled factor. It is left out only if every argument of
// that factor is resolved in it.
static void classify_partial_box(Search *search, Box box, LogBounds bounds) {
    Interval range = get_range(search, &box);
    search->result.is_partial = true;
    bool has_mode = !isnan(find_median_inside(search->request->modes, range));
    bool is_resolved = bounds.is_resolved ||
                       (bounds.curvature.hi <= 0 && has_mode && !bounds.has_unresolved_argument);
    if (find_zone(box.piece, range) > NEAR_TAIL || (is_resolved && box.is_whole_piece))
        return;
    double width = interval_get_width(interval_intersect(range, box.piece->zones[NEAR_TAIL]));
    double log_sampled = has_mode ? INFINITY : estimate_sampled_log(search, &box);
    box.log_mass = log_sampled > -INFINITY
                       ? bounds.value.hi + log_sampled + log(width + search->request->integer)
                       : -INFINITY;
    box.deviation = bounds.has_unresolved_argument ? INFINITY : 1;
    if (bounds.has_unresolved_argument)
        box.log_mass = fmax(box.log_mass, get_log_allowance(search, 2 * NEGLIGIBLE_FRACTION));
    // A term may have a peak of any height up to its bound.
    if (bounds.term_bound > 0)
        box.log_mass = fmax(box.log_mass, bounds.value.hi - search->request->log_offset +
                                              log(bounds.term_bound * width));
    // Without a lower bound on the mass, no box of a product with a weight would be negligible.
    double log_mass = is_resolved ? evaluate_end(search, &box, 0).log : NAN;
    if (isfinite(log_mass) && isfinite(evaluate_end(search, &box, 1).log) && bounds.is_resolved)
        search->log_resolved_mass =
            add_logs(search->log_resolved_mass, fmin(log_mass, evaluate_end(search, &box, 1).log) +
                                                    log(width) - SAMPLED_LOG_MARGIN);
    if (is_resolved || (search->request->integer && width <= 1))
        accept_box(search, &box, 0, 0);
    else if (!is_negligible(search, box.log_mass))
        queue_box(search, box);
}

// Omits `box`, accepts it or queues it for splitting, according to its `bounds`.
static void classify_box(Search *search, Box box, LogBounds bounds) {
    const CertificateRequest *request = search->request;
    Interval range = get_range(search, &box);
    double width = interval_get_width(range);
    search->box_count++;
    search->work += bounds.work;
    budget_record_work(bounds.work);
    if (bounds.value.hi == -INFINITY)
        return;
    box.record = search->cover.record_count;
    APPEND(search->cover.records, search->cover.record_count,
           (BoxRecord){(int)(box.piece - search->pieces),
                       {box.ends[0], box.ends[1]},
                       .factors = box.factors,
                       .bounds = bounds});
    box.unresolved = bounds.unresolved;
    box.is_smooth = !(bounds.flags & (MAY_JUMP | MAY_KINK));
    box.is_partial = bounds.is_partial;
    if (box.is_partial) {
        classify_partial_box(search, box, bounds);
        return;
    }
    // In a monotone box, the integrand decays at least at the smallest slope.
    double log_length = log(fmin(width, 1 / interval_abs(bounds.slope).lo) + request->integer);
    box.log_mass = interval_shift(bounds.value, -request->log_offset).hi + log_length;
    double mode = bounds.curvature.hi <= 0 ? find_median_inside(request->modes, range) : NAN;
    if (!isnan(mode) && !request->integer) {
        accept_concave_box(search, box, mode);
        return;
    }
    if (!is_negligible(search, box.log_mass))
        box.log_mass =
            fmin(box.log_mass, bound_from_endpoints(search, &box, bounds, width) + log_length);
    double max_slope = interval_get_magnitude(bounds.slope);
    box.deviation = fmin(interval_get_width(bounds.slope) * width, 1);
    if (is_negligible(search, box.log_mass))
        omit_box(search, &box, box.log_mass);
    else if (request->integer && width <= 1)
        accept_box(search, &box, 1, 0);
    else if (bounds.is_resolved)
        accept_box(
            search, &box, width,
            isinf(max_slope) && bounds.curvature.lo < 0 && bounds.curvature.hi > 0 ? 0 : max_slope);
    else
        queue_box(search, box);
}

static void examine_box(Search *search, Box box) {
    Interval range = get_range(search, &box);
    bool is_narrowed = !search->request->integrand->is_nested;
    if (range.lo <= range.hi)
        classify_box(search, box,
                     (is_narrowed ? factors_enclose_narrowly
                                  : factors_enclose)(get_factors(search, &box), range));
}

static void split_box(Search *search, Box box) {
    const CertificateRequest *request = search->request;
    Interval range = get_range(search, &box);
    double x = box.is_smooth ? NAN : find_median_inside(request->critical.kinks, range);
    Interval gap = {x - get_breakpoint_margin(x), x + get_breakpoint_margin(x)};
    if (isnan(x))
        gap.lo = gap.hi = choose_midpoint(box.piece, range);
    if (request->integer) {
        gap.lo = fmin(fmax(floor(gap.lo), range.lo + 1), range.hi - 1);
        gap.hi = gap.lo;
    }
    double log_error = box.log_mass + log(box.deviation);
    bool is_jump = !box.is_smooth && !request->integer &&
                   log_error <= get_log_allowance(search, JUMP_FRACTION);
    // A box that rounding prevents from being split has no interior point to hide.
    if (is_jump || ((isnan(x) || request->integer) && !(range.lo < gap.lo && gap.lo < range.hi))) {
        accept_box(search, &box, 0, 0);
        omit_box(search, &box, is_jump ? log_error : -INFINITY);
        for (int side = 0; side < 2 && !box.is_smooth; side++)
            points_add(&search->result.kinks, side ? range.hi : range.lo);
        return;
    }
    search->cover.records[box.record].is_replaced = true;
    LogBounds refined;
    if (box.unresolved && factors_refine(get_factors(search, &box), box.unresolved, range,
                                         box.is_refined, &refined)) {
        box.is_refined = true;
        classify_box(search, box, refined);
        return;
    }
    int left = add_endpoint(search, gap.lo),
        right = gap.hi == gap.lo ? left : add_endpoint(search, gap.hi);
    examine_box(search, (Box){box.piece, .ends = {box.ends[0], left}, .factors = box.factors});
    examine_box(search, (Box){box.piece, .ends = {right, box.ends[1]}, .factors = box.factors});
}

// Splits the boxes in `zone` until none is left or a limit is reached.
static void drain_queue(Search *search, Zone zone, double max_boxes, double max_work) {
    PriorityQueue *queue = &search->queues[zone];
    while (queue->count && search->box_count < max_boxes && search->work < max_work &&
           budget_consume(BOX_COST)) {
        Box box = *(Box *)priority_queue_pop(queue);
        if (is_negligible(search, box.log_mass))
            omit_box(search, &box, box.log_mass);
        else
            split_box(search, box);
    }
}

// Samples, in all the boxes of `zone`, each factor that is unresolved both in the first box and in
// one as narrow further out. A narrow peak is in only one of them, but cancellation is in both.
static void sample_cancelling_factors(Search *search, Zone zone) {
    const double shift = 0.25; // in w
    PriorityQueue queue = search->queues[zone];
    const Box *first = queue.entries[0].item;
    const VariableTransform *transform = &first->piece->transform;
    Interval range = get_range(search, first);
    double from = transform_to_w(transform, range.lo), to = transform_to_w(transform, range.hi);
    Interval shifted = {transform_to_x(transform, from + copysign(shift, from)),
                        transform_to_x(transform, to + copysign(shift, from))};
    const BoundedFactor *factors =
        to - from < shift / 4
            ? factors_sample_unresolved(get_factors(search, first), range, shifted)
            : NULL;
    if (!factors)
        return;
    search->queues[zone] = (PriorityQueue){0};
    for (int k = 0; k < queue.count; k++)
        replace_factors(search, *(Box *)queue.entries[k].item, factors);
}

static void examine_piece(Search *search, const Piece *piece) {
    Box box = {piece, .is_whole_piece = true};
    for (int side = 0; side < 2; side++) {
        double bound = side ? piece->range.hi : piece->range.lo;
        double x = side ? piece->zones[FAR_TAIL].hi : piece->zones[FAR_TAIL].lo;
        bool is_term = search->request->integer && isfinite(bound);
        box.ends[side] = add_endpoint(search, is_term ? bound : x);
        search->cover.endpoints[box.ends[side]].is_remote = !is_term && piece->has_remote_end[side];
    }
    examine_box(search, box);
}

static bool is_remote_record(const Search *search, const BoxRecord *record) {
    return !record->bounds.is_partial &&
           record->bounds.value.hi - search->request->log_offset < REMOTE_LOG;
}

// Examines the box of `record` times the weight, whose log is at most `max_log_weight`.
static void examine_record(Search *search, const BoxRecord *record, double max_log_weight) {
    if (record->is_replaced)
        return;
    const CertificateRequest *request = search->request;
    Box box = {&search->pieces[record->piece], .ends = {record->ends[0], record->ends[1]}};
    Interval range = get_range(search, &box);
    box.log_mass = interval_shift(record->bounds.value, -request->log_offset).hi + max_log_weight +
                   log(interval_get_width(range));
    if (is_negligible(search, box.log_mass)) {
        omit_box(search, &box, box.log_mass);
        return;
    }
    if (record->factors)
        box.factors = factors_concatenate(request->weight, record->factors);
    classify_box(search, box, factors_enclose_times(request->weight, range, record->bounds));
}

// Examines the final boxes of `request->cover`, with new bounds for only the weight.
static void examine_cover(Search *search) {
    const BoxCover *cover = search->request->cover;
    for (int k = 0; k < cover->endpoint_count; k++) {
        int index = add_endpoint(search, cover->endpoints[k].point.x);
        search->cover.endpoints[index].is_remote = cover->endpoints[k].is_remote;
    }
    // The bulk comes first, so that there is a mass relative to which the rest may be negligible.
    for (int k = 0; k < cover->record_count && budget_consume(0); k++)
        if (!is_remote_record(search, &cover->records[k]))
            examine_record(search, &cover->records[k], INFINITY);
    const CertificateRequest *request = search->request;
    LogBounds weight = factors_enclose(request->weight, (Interval){request->lo, request->hi});
    double max_log_weight = weight.is_partial ? INFINITY : weight.value.hi;
    for (int k = 0; k < cover->record_count && budget_consume(0); k++)
        if (is_remote_record(search, &cover->records[k]))
            examine_record(search, &cover->records[k], max_log_weight);
}

// Examines the boxes from which the search starts.
static void start_search(Search *search) {
    const CertificateRequest *request = search->request;
    Points breaks = points_restrict(request->critical.breaks, request->lo, request->hi);
    search->pieces = NEW_ARRAY(Piece, breaks.count + 1);
    for (int k = 0; k <= breaks.count && request->lo < request->hi; k++) {
        search->pieces[k] =
            create_piece(request, (Interval){k ? breaks.items[k - 1] : request->lo,
                                             k < breaks.count ? breaks.items[k] : request->hi});
        if (!request->cover)
            examine_piece(search, &search->pieces[k]);
    }
    if (request->cover)
        examine_cover(search);
}

static int compare_check_points(const void *a, const void *b) {
    double x = ((const CheckPoint *)a)->x, y = ((const CheckPoint *)b)->x;
    return (x > y) - (x < y);
}

static Certificate collect_points(Search *search) {
    Certificate result = search->result;
    result.cover = COPY(&search->cover);
    for (const Endpoint *end = search->cover.endpoints;
         end < search->cover.endpoints + search->cover.endpoint_count; end++)
        if (!is_negligible(search, end->log_mass) && end->point.value.log < INFINITY)
            APPEND(result.points, result.count, end->point);
    if (result.count)
        qsort(result.points, (size_t)result.count, sizeof *result.points, compare_check_points);
    result.kinks = points_restrict(result.kinks, search->request->lo, search->request->hi);
    return result;
}

Certificate certify_integrand(const CertificateRequest *request) {
    Search search = {request,
                     {.log_offset = request->log_offset,
                      .log_omitted_mass = -INFINITY,
                      .extent = {INFINITY, -INFINITY}},
                     .log_resolved_mass = -INFINITY};
    start_search(&search);
    double fraction = request->integrand->is_nested ? NESTED_FRACTION : 1;
    double max_boxes = fraction * MAX_BOXES, max_work = fraction * MAX_WORK;
    drain_queue(&search, CORE, max_boxes, max_work);
    for (Zone zone = NEAR_TAIL; zone < FAR_TAIL; zone++)
        while (search.queues[zone].count && search.box_count < max_boxes &&
               search.work < max_work && budget_consume(0)) {
            drain_queue(&search, zone, search.box_count + TAIL_ROUND_BOXES, max_work);
            if (search.queues[zone].count)
                sample_cancelling_factors(&search, zone);
        }
    drain_queue(&search, FAR_TAIL, search.box_count + TAIL_ROUND_BOXES, max_work);
    for (const PriorityQueue *queue = search.queues; queue < &search.queues[FAR_TAIL]; queue++)
        for (int k = 0; k < queue->count; k++)
            omit_box(&search, queue->entries[k].item, queue->entries[k].priority);
    search.result.is_incomplete =
        search.result.log_omitted_mass > get_log_allowance(&search, INCOMPLETE_FRACTION);
    return collect_points(&search);
}

int certificate_find_point(const Certificate *certificate, double x) {
    int lo = 0, hi = certificate->count;
    while (lo < hi) {
        int middle = (lo + hi) / 2;
        if (certificate->points[middle].x < x)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}
