// Mode search: scans a grid over many orders of magnitude and the seeds, then refines each local
// maximum.
#include "numeric/optimize/mode_search.h"

#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MAX_SCAN_POINTS = 512, MAX_PEAKS = 64, MAX_EXPENSIVE_PEAKS = 8 };
static const double NEGLIGIBLE_LOG = 60; // a mode with this much less log mass is omitted

typedef FunctionSample ScanPoint; // `value` is the log integrand

typedef struct {
    ScanPoint maximum;
    double spread;     // in x
    ScanPoint minimum; // the lowest point since the previous maximum
} LocalMaximum;

typedef struct {
    const LogIntegrand *integrand;
    VariableTransform transform;
    ModeKind kind;
    bool has_value, has_infinity;
    int count;
    ScanPoint points[MAX_SCAN_POINTS];
    int peak_count;
    LocalMaximum peaks[MAX_PEAKS];
} ModeScan;

static double compute_log_jacobian(const ModeScan *scan, double x) {
    bool is_unweighted = scan->kind == MODES_OF_VALUE || transform_is_unbounded(&scan->transform);
    return is_unweighted ? 0 : log(transform_get_jacobian(&scan->transform, x));
}

static ScanPoint evaluate_scan_point(ModeScan *scan, double x, double offset) {
    double argument = scan->kind == MODES_ON_INTEGERS ? round(x) : x, value = NAN;
    if (budget_consume(1))
        value =
            evaluate_log_integrand(scan->integrand, argument, offset, SEARCH_ACCURACY).log + offset;
    scan->has_value |= !isnan(value);
    scan->has_infinity |= value == INFINITY;
    return (ScanPoint){x, isfinite(value) ? value + compute_log_jacobian(scan, x) : -INFINITY};
}

static bool add_scan_point(ModeScan *scan, double x) {
    int k = scan->count;
    while (k > 0 && scan->points[k - 1].x >= x)
        k--;
    bool is_inside = scan->transform.lo < x && x < scan->transform.hi;
    if (!is_inside || scan->count == MAX_SCAN_POINTS || (k < scan->count && scan->points[k].x == x))
        return false;
    memmove(&scan->points[k + 1], &scan->points[k], sizeof(ScanPoint) * (scan->count++ - k));
    scan->points[k] = evaluate_scan_point(scan, x, 0);
    return true;
}

// Scans `candidates`, subsampled from MAX_SCANNED_SEEDS on, and their midpoints.
static void scan_points(ModeScan *scan, Points candidates) {
    Points points = points_restrict(candidates, scan->transform.lo, scan->transform.hi);
    int stride = 1 + points.count / MAX_SCANNED_SEEDS;
    for (int k = 0; k < points.count; k += stride) {
        if (k)
            add_scan_point(scan, points.items[k - stride] / 2 + points.items[k] / 2);
        add_scan_point(scan, points.items[k]);
    }
}

static void scan_grid(ModeScan *scan) {
    bool is_sparse = scan->integrand->is_nested || scan->integrand->is_expensive;
    double first = is_sparse ? 1.5 : 0.25, growth = is_sparse ? 2 : 1.15, last = is_sparse ? 7 : 40;
    add_scan_point(scan, scan->transform.centre);
    for (int direction = -1; direction <= 1; direction += 2) {
        double limit = fmin(last, transform_get_limit(&scan->transform, direction, BOUND_MARGIN));
        double w = first;
        while (w < limit) {
            add_scan_point(scan, transform_to_x(&scan->transform, direction * w));
            w = fmax(w + first, w * growth);
        }
    }
}

// Extends the scan in `direction` until the integrand decreases.
static void extend_scan(ModeScan *scan, int direction) {
    const double min_step = 1e-3; // in w, in case the last two points nearly coincide
    const VariableTransform *transform = &scan->transform;
    double limit = transform_get_limit(transform, direction, BOUND_MARGIN);
    while (scan->count >= 2) {
        const ScanPoint *outer = direction < 0 ? scan->points : scan->points + scan->count - 1;
        const ScanPoint *inner = outer - direction;
        bool found = false;
        for (int k = 0; k < scan->count; k++)
            found |= scan->points[k].value > -INFINITY;
        if (found && (outer->value < inner->value || outer->value == -INFINITY))
            return;
        double w = direction * transform_to_w(transform, outer->x);
        double step = fmax(2 * (w - direction * transform_to_w(transform, inner->x)), min_step);
        double x = transform_to_x(transform, direction * fmin(w + step, limit));
        if (w >= limit || !add_scan_point(scan, x))
            return;
    }
}

// Fits a parabola through three points, stores its `vertex`, and returns the sd of the normal
// density with that log.
static double fit_parabola(ScanPoint left, ScanPoint best, ScanPoint right, double *vertex) {
    double span = right.x - left.x;
    double left_slope = (best.value - left.value) * (span / (best.x - left.x));
    double right_slope = (best.value - right.value) * (span / (right.x - best.x));
    *vertex = left.x / 2 + best.x / 2 + span * left_slope / (2 * (left_slope + right_slope));
    return span / sqrt(2 * (left_slope + right_slope));
}

static double find_midpoint(const ModeScan *scan, double a, double b) {
    double from = transform_to_w(&scan->transform, a), to = transform_to_w(&scan->transform, b);
    return fabs(to - from) > 2 ? transform_to_x(&scan->transform, (from + to) / 2) : a / 2 + b / 2;
}

// A bracket is tight, so that a parabola gives the mode's width, if its ends are within this log.
static const double MAX_BRACKET_DROP = 3;
static const double JUMP_WIDTH = 1e-9; // relative; a narrower bracket is taken to contain a jump

static double choose_next_probe(const ModeScan *scan, ScanPoint left, ScanPoint best,
                                ScanPoint right, int step) {
    double vertex = 0, spread = fit_parabola(left, best, right, &vertex);
    bool is_left_loose = best.value - left.value > MAX_BRACKET_DROP;
    bool is_right_loose = best.value - right.value > MAX_BRACKET_DROP;
    bool is_left_longer = best.x - left.x > right.x - best.x;
    bool use_parabola = spread > 0 && step % 3 != 2;
    if (use_parabola && fabs(vertex - best.x) > spread)
        return vertex;
    // Probe the loose side of the bracket if there is just one, otherwise the longer side.
    bool is_left = use_parabola && is_left_loose != is_right_loose ? is_left_loose : is_left_longer;
    double bound = is_left ? left.x : right.x;
    if (use_parabola && 3 * spread < fabs(bound - best.x))
        return best.x + copysign(1.5 * spread, bound - best.x);
    return find_midpoint(scan, best.x, bound);
}

static LocalMaximum refine_peak(ModeScan *scan, ScanPoint left, ScanPoint best, ScanPoint right) {
    enum { MAX_STEPS = 150 };
    double resolution = scan->kind == MODES_ON_INTEGERS ? 2 : 0, vertex = 0;
    ScanPoint probes[MAX_STEPS + 3] = {left, best, right};
    int probe_count = 3;
    for (int step = 0; step < MAX_STEPS && right.x - left.x > resolution; step++) {
        double spread = fit_parabola(left, best, right, &vertex);
        bool is_tight = best.value - fmin(left.value, right.value) <= MAX_BRACKET_DROP;
        if (is_tight && !(fabs(vertex - best.x) > spread))
            break;
        double x = choose_next_probe(scan, left, best, right, step);
        if (!(left.x < x && x < right.x) || x == best.x)
            x = find_midpoint(scan, best.x, best.x - left.x > right.x - best.x ? left.x : right.x);
        if (!(left.x < x && x < right.x) || x == best.x)
            break;
        ScanPoint probe = probes[probe_count++] = evaluate_scan_point(scan, x, best.value);
        if (probe.value > best.value) {
            *(x < best.x ? &right : &left) = best;
            best = probe;
        } else {
            *(x < best.x ? &left : &right) = probe;
        }
    }
    double spread = fit_parabola(left, best, right, &vertex), span = right.x - left.x;
    spread = spread > 0 ? fmin(spread, 4 * span) : span;
    // The bracket collapses onto a jump, where the peak is as wide as its higher side.
    bool is_jump = scan->kind == MODES_OF_MASS && span < JUMP_WIDTH * fabs(best.x);
    for (int k = 0; is_jump && k < probe_count; k++)
        if (best.value - probes[k].value <= MAX_BRACKET_DROP)
            spread = fmax(spread, fabs(probes[k].x - best.x) / 2);
    return (LocalMaximum){best, spread, best};
}

static bool is_local_maximum(const ModeScan *scan, int k) {
    const ScanPoint *point = &scan->points[k];
    return point->value > (k ? point[-1].value : -INFINITY) &&
           (k + 1 == scan->count || point->value >= point[1].value);
}

static bool is_among_highest(const ModeScan *scan, int k) {
    int higher_count = 0;
    for (int j = 0; j < scan->count; j++)
        higher_count += scan->points[j].value > scan->points[k].value && is_local_maximum(scan, j);
    return higher_count < (scan->integrand->is_expensive ? MAX_EXPENSIVE_PEAKS : MAX_PEAKS);
}

static void refine_peaks(ModeScan *scan) {
    extend_scan(scan, -1);
    extend_scan(scan, 1);
    ScanPoint minimum = {0, INFINITY};
    scan->peak_count = 0;
    for (int k = 0; k < scan->count && scan->peak_count < MAX_PEAKS; k++) {
        const ScanPoint *point = &scan->points[k];
        if (point->value < minimum.value)
            minimum = *point;
        if (!is_local_maximum(scan, k) || !is_among_highest(scan, k))
            continue;
        LocalMaximum peak = {*point, transform_get_jacobian(&scan->transform, point->x), *point};
        if (k > 0 && k + 1 < scan->count)
            peak = refine_peak(scan, point[-1], *point, point[1]);
        peak.minimum = minimum;
        minimum.value = INFINITY;
        scan->peaks[scan->peak_count++] = peak;
    }
}

// Restarts the scan on the exact `integrand`, around the maxima found for its approximation.
static void scan_approximate_peaks(ModeScan *scan, const LogIntegrand *integrand) {
    const double approximation_error = 30; // in spreads
    scan->integrand = integrand;
    scan->count = 0;
    for (int k = 0; k < scan->peak_count; k++) {
        double x = scan->peaks[k].maximum.x, w = transform_to_w(&scan->transform, x);
        double error = approximation_error * scan->peaks[k].spread;
        double radius = fmin(error / transform_get_jacobian(&scan->transform, x), 1);
        for (int side = -1; side <= 1; side++)
            add_scan_point(scan, side ? transform_to_x(&scan->transform, w + side * radius) : x);
    }
}

static ModeRegion create_region(const ModeScan *scan, const LocalMaximum *peak) {
    const double spreads_per_scale = 4;
    ModeRegion region = {scan->transform, scan->transform.lo, scan->transform.hi,
                         .log_peak = peak->maximum.value};
    region.transform.centre = peak->maximum.x;
    region.transform.scale = spreads_per_scale * peak->spread;
    double jacobian = transform_get_jacobian(&region.transform, peak->maximum.x);
    region.width = fmin(fmax(peak->spread / jacobian, DBL_EPSILON), 1);
    region.log_peak -= compute_log_jacobian(scan, peak->maximum.x);
    region.log_mass_estimate = region.log_peak + log(region.width * jacobian) + log(2 * M_PI) / 2;
    return region;
}

// Scans the reflection of the only maximum about 0: an even power creates a mode there that a
// sparse grid can miss. It is needed only for an integrand that has no certificate.
static void scan_mirror_image(ModeScan *scan) {
    ScanPoint best = scan->peaks[0].maximum;
    if (!(scan->transform.lo < -best.x && -best.x < scan->transform.hi) ||
        fabs(best.x) < 2 * scan->peaks[0].spread || !add_scan_point(scan, -best.x))
        return;
    for (int k = 0; k < scan->count; k++)
        if (scan->points[k].x == -best.x && is_local_maximum(scan, k)) {
            add_scan_point(scan, best.x);
            refine_peaks(scan);
            return;
        }
}

static void find_peaks(ModeScan *scan, const LogIntegrand *integrand, Points seeds) {
    scan->integrand = integrand->approximation ? integrand->approximation : integrand;
    scan->count = 0;
    scan_grid(scan);
    scan_points(scan, seeds);
    refine_peaks(scan);
    if (!integrand->factors && scan->peak_count == 1)
        scan_mirror_image(scan);
    if (!integrand->approximation)
        return;
    scan_approximate_peaks(scan, integrand);
    refine_peaks(scan);
    if (scan->peak_count == 0) {
        scan_grid(scan);
        scan_points(scan, seeds);
        refine_peaks(scan);
    }
}

// Adds a region to `partition` for each of the `count` `peaks`. One with prominence below
// `min_prominence` is merged with the previous one, and one with negligible mass is omitted.
static void add_regions(ModePartition *partition, const ModeScan *scan, const LocalMaximum *peaks,
                        int count) {
    const double min_prominence = 0.5;
    double best = -INFINITY;
    for (int k = 0; k < count; k++)
        best = fmax(best, create_region(scan, &peaks[k]).log_mass_estimate);
    const LocalMaximum *last = NULL;
    ScanPoint minimum = {0, INFINITY};
    for (const LocalMaximum *peak = peaks; count && peak < peaks + count; peak++) {
        ModeRegion region = create_region(scan, peak);
        minimum = peak->minimum.value < minimum.value ? peak->minimum : minimum;
        if (scan->kind != MODES_OF_VALUE && region.log_mass_estimate < best - NEGLIGIBLE_LOG)
            continue;
        if (last && scan->kind != MODES_OF_VALUE &&
            fmin(last->maximum.value, peak->maximum.value) - minimum.value < min_prominence) {
            if (peak->maximum.value <= last->maximum.value)
                continue;
            region.lo = partition->regions[--partition->count].lo;
        } else if (last) {
            region.lo = partition->regions[partition->count - 1].hi = minimum.x;
        }
        APPEND(partition->regions, partition->count, region);
        last = peak;
        minimum.value = INFINITY;
    }
}

// Removes regions whose log mass is so far below the total that their values have no significant
// digits.
static void drop_negligible_regions(ModePartition *partition) {
    const double negligible_log = 1e6;
    int kept_count = 0;
    for (int k = 0; k < partition->count; k++)
        if (!(partition->regions[k].log_mass_estimate <
              partition->log_mass_estimate - negligible_log))
            partition->regions[kept_count++] = partition->regions[k];
    partition->count = kept_count;
}

// Sets the log offset and the mass estimate of `partition` from its regions.
static void sum_regions(ModePartition *partition, ModeKind kind) {
    double best = -INFINITY;
    partition->log_mass_estimate = -INFINITY;
    for (int k = 0; k < partition->count; k++) {
        double log_mass = partition->regions[k].log_mass_estimate;
        partition->log_mass_estimate = add_logs(partition->log_mass_estimate, log_mass);
        partition->log_offset =
            log_mass > best ? partition->regions[k].log_peak : partition->log_offset;
        best = fmax(best, log_mass);
    }
    if (kind != MODES_OF_VALUE)
        drop_negligible_regions(partition);
    partition->log_mass_estimate -= partition->log_offset;
}

ModePartition find_modes(const LogIntegrand *integrand, const CriticalPoints *critical, double lo,
                         double hi, ModeKind kind) {
    ModePartition partition = {integrand, .kinks = points_restrict(critical->kinks, lo, hi),
                               .certificate.log_omitted_mass = -INFINITY};
    Points breaks = points_restrict(critical->breaks, lo, hi);
    enum { MAX_KINKS_SCANNED = 50 };
    Points kinks = partition.kinks, seeds = critical->seeds;
    seeds = kinks.count > MAX_KINKS_SCANNED ? seeds : points_merge(seeds, kinks, lo, hi);
    ModeScan scan;
    scan.kind = kind;
    for (int k = 0; k <= breaks.count && lo < hi; k++) {
        scan.transform =
            transform_create(k ? breaks.items[k - 1] : lo, k < breaks.count ? breaks.items[k] : hi);
        scan.has_value = scan.has_infinity = false;
        find_peaks(&scan, integrand, seeds);
        add_regions(&partition, &scan, scan.peaks, scan.peak_count);
        partition.is_undefined |= !scan.has_value && scan.count > 2;
        partition.is_unbounded |= scan.has_infinity && !scan.peak_count;
    }
    sum_regions(&partition, kind);
    return partition;
}

typedef struct {
    int count;
    ScanPoint *items;
} ScanPoints;

static void append_scan_point(ScanPoints *points, ScanPoint point) {
    if (!points->count || point.x > points->items[points->count - 1].x)
        APPEND(points->items, points->count, point);
}

// Returns the check points of `partition` in the range of `scan`, merged with the modes and inner
// bounds of its regions from `region` to `end`.
static ScanPoints merge_check_points(ModeScan *scan, const ModePartition *partition,
                                     const ModeRegion *region, const ModeRegion *end) {
    const Certificate *certificate = &partition->certificate;
    ScanPoints points = {0};
    for (int k = certificate_find_point(certificate, scan->transform.lo);; k++) {
        double x = k < certificate->count ? fmin(certificate->points[k].x, scan->transform.hi)
                                          : scan->transform.hi;
        for (; region < end && region->transform.centre <= x; region++) {
            double centre = region->transform.centre;
            append_scan_point(&points, (ScanPoint){centre, region->log_peak +
                                                               compute_log_jacobian(scan, centre)});
            if (region + 1 < end && region->hi <= x)
                append_scan_point(&points,
                                  evaluate_scan_point(scan, region->hi, partition->log_offset));
        }
        if (x == scan->transform.hi)
            return points;
        append_scan_point(&points, (ScanPoint){x, certificate->points[k].value.log +
                                                      certificate->log_offset +
                                                      compute_log_jacobian(scan, x)});
    }
}

// Returns the spread of the local maximum `peak`, which descends to `first` and to `last`.
static double measure_spread(ModeScan *scan, const ScanPoint *first, const ScanPoint *peak,
                             const ScanPoint *last) {
    double spread = 0;
    for (int direction = -1; direction <= 1; direction += 2) {
        const ScanPoint *outer = peak;
        while (outer != (direction < 0 ? first : last) && peak->value - outer->value < 1)
            outer += direction;
        ScanPoint probe = *outer;
        while (peak->value - probe.value > MAX_BRACKET_DROP &&
               fabs(probe.x - peak->x) > fmax(spread, BOUND_MARGIN * fabs(peak->x)))
            probe = evaluate_scan_point(scan, peak->x + (probe.x - peak->x) / 4, peak->value);
        spread = fmax(spread, fabs(probe.x - peak->x));
    }
    return spread > 0 ? spread / 2 : transform_get_jacobian(&scan->transform, peak->x);
}

// Adds to `partition` a region for each local maximum of `points`. One of the known regions from
// `region` to `end` keeps its centre and width if it is nearly as high.
static void add_sampled_regions(ModePartition *partition, ModeScan *scan, ScanPoints points,
                                const ModeRegion *region, const ModeRegion *end) {
    LocalMaximum *peaks = NULL;
    int count = 0;
    const ScanPoint *final = points.items + points.count - 1;
    for (const ScanPoint *first = points.items, *last = NULL; last != final; first = last) {
        const ScanPoint *top = first;
        while (top < final && top[1].value >= top->value)
            top++;
        for (last = top; last < final && last[1].value <= last->value;)
            last++;
        LocalMaximum peak = {*top, 0, *first};
        for (; region < end && region->transform.centre <= last->x; region++) {
            ScanPoint known = {region->transform.centre,
                               region->log_peak +
                                   compute_log_jacobian(scan, region->transform.centre)};
            if (known.value > top->value - 1 && (known.x < last->x || last == final))
                peak = (LocalMaximum){known, region_get_spread(region), *first};
        }
        peak.spread = peak.spread > 0 ? peak.spread : measure_spread(scan, first, top, last);
        if (top->value > -INFINITY)
            APPEND(peaks, count, peak);
    }
    add_regions(partition, scan, peaks, count);
}

void certify_modes(ModePartition *partition, const CriticalPoints *critical, double lo, double hi,
                   ModeKind kind, double tolerance) {
    bool integer = kind == MODES_ON_INTEGERS;
    CertificateRequest request = {partition->integrand,
                                  *critical,
                                  integer ? ceil(lo) : lo,
                                  integer ? floor(hi) : hi,
                                  integer,
                                  get_mode_positions(partition),
                                  partition->log_offset,
                                  partition->log_mass_estimate,
                                  .tolerance = tolerance};
    partition->certificate = certify_integrand(&request);
    partition->is_undefined |= partition->certificate.is_incomplete;
    if (!partition->certificate.count || partition->is_undefined)
        return;
    partition->kinks = points_merge(partition->kinks, partition->certificate.kinks, lo, hi);
    const ModeRegion *region = partition->regions,
                     *final = partition->count ? region + partition->count : region;
    partition->regions = NULL;
    partition->count = 0;
    Points breaks = points_restrict(critical->breaks, lo, hi);
    ModeScan scan;
    scan.integrand = partition->integrand;
    scan.kind = kind;
    scan.has_value = scan.has_infinity = false;
    for (int k = 0; k <= breaks.count; k++) {
        scan.transform =
            transform_create(k ? breaks.items[k - 1] : lo, k < breaks.count ? breaks.items[k] : hi);
        const ModeRegion *end = region;
        while (end != final && end->transform.centre < scan.transform.hi)
            end++;
        ScanPoints points = merge_check_points(&scan, partition, region, end);
        if (points.count)
            add_sampled_regions(partition, &scan, points, region, end);
        region = end;
    }
    sum_regions(partition, kind);
}

Points get_mode_positions(const ModePartition *partition) {
    Points modes = {0};
    for (int k = 0; k < partition->count; k++)
        points_add(&modes, partition->regions[k].transform.centre);
    return modes;
}

const ModeRegion *find_dominant_region(const ModePartition *partition) {
    const ModeRegion *dominant = NULL;
    for (int k = 0; k < partition->count; k++)
        if (!dominant || partition->regions[k].log_mass_estimate > dominant->log_mass_estimate)
            dominant = &partition->regions[k];
    return dominant;
}
