// The density of a row that the location fits exactly is unbounded. That of any other row is at
// most 1/|error|, and decays at both ends of its log scale. So the rows are split into parts, each
// of which determines all the coefficients. An exact fit to m rows affects at most m parts, and one
// more may be needed to integrate out the location. Each remaining part confines the log scale, and
// gives the coefficients one moment.
#include "inference/mcmc/log_scale_tails.h"

#include "algebra/simplify.h"
#include "distribution/family.h"
#include "expr/lists.h"
#include "runtime/heap.h"

// Nine moments are more than any estimate needs. The other limit bounds the time.
enum { MAX_REMAINING_PARTS = 9, MAX_COEFFICIENTS = 40 };
enum { LOCATION, LOG_SCALE, PREDICTOR_COUNT };

typedef struct {
    Span *spans[PREDICTOR_COUNT];
    int ranks[PREDICTOR_COUNT];
    int row_count, *rows;
} RowPart;

typedef struct {
    const TailEvidence *evidence;
    const GraphFactor *factor;
    Predictor predictors[PREDICTOR_COUNT];
    Decay decays[END_COUNT]; // of a row with a nonzero error, in its log scale
    int part_count;
    RowPart *parts;
    int spare_count, *spare_rows; // those that add to the rank of no part
} ScaleRegression;

// Finds the predictor of the log scale, and its decays. Returns false unless one argument of the
// family has all the dispersions, is a scale, and has a linear log that shares no unknown with the
// location.
static bool match_log_scale(ScaleRegression *regression) {
    const GraphFactor *factor = regression->factor;
    const Predictor *location = &regression->predictors[LOCATION];
    const Distribution *dist = factor->dist;
    Expr *arguments = COPY_ARRAY(dist->arguments, dist->family->parameter_count, 0);
    Expr symbol = ex_dummy_symbol("eta"), log_scale = NULL;
    for (int k = 0; k < dist->family->parameter_count; k++) {
        if (arguments[k] == location->location) {
            arguments[k] = ex_int(0);
        } else if (!ex_is_closed(arguments[k])) {
            if (log_scale)
                return false;
            log_scale = build_expanded_log(arguments[k], dist->assumptions);
            arguments[k] = ex_exp(symbol);
        }
    }
    if (!log_scale || ex_contains_any(location->location, location->dispersions) ||
        !match_linear_predictor(regression->evidence->graph, factor, log_scale,
                                &regression->predictors[LOG_SCALE]))
        return false;
    RowFunction row = {factor, build_family_log_density(dist, arguments, ex_int(1)),
                       .symbol = symbol};
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++)
        if (!((regression->decays[end] = *measure_decay(row, make_real_range(), end)).rate > 0))
            return false;
    return true;
}

// Adds `row` to `part` if that increases a rank.
static bool extend_part(const ScaleRegression *regression, RowPart *part, int row) {
    bool is_added = false;
    for (int k = 0; k < PREDICTOR_COUNT; k++) {
        Site site = create_site(regression->evidence->graph, &regression->predictors[k], row);
        bool is_independent = span_add(part->spans[k], &site, NULL);
        part->ranks[k] += is_independent;
        is_added |= is_independent;
    }
    if (is_added)
        APPEND(part->rows, part->row_count, row);
    return is_added;
}

// Fills up to `max_count` parts, and keeps those that have the ranks of all the rows.
static void split_rows(ScaleRegression *regression, int max_count) {
    const TailEvidence *evidence = regression->evidence;
    RowPart *parts = regression->parts = NEW_ARRAY(RowPart, max_count);
    for (int k = 0; k < max_count * PREDICTOR_COUNT; k++)
        parts[k / PREDICTOR_COUNT].spans[k % PREDICTOR_COUNT] =
            span_create(evidence->graph->slot_count, evidence->magnitudes);
    for (int row = 0; row < regression->factor->row_count; row++) {
        int index = 0;
        while (index < max_count && !extend_part(regression, &parts[index], row))
            index++;
        if (index == max_count)
            APPEND(regression->spare_rows, regression->spare_count, row);
    }
    while (regression->part_count < max_count &&
           parts[regression->part_count].ranks[LOCATION] == parts->ranks[LOCATION] &&
           parts[regression->part_count].ranks[LOG_SCALE] == parts->ranks[LOG_SCALE])
        regression->part_count++;
}

// Returns the greatest number of the rows in the parts that the location is found to fit exactly.
static int count_fitted_rows(const ScaleRegression *regression) {
    const TailEvidence *evidence = regression->evidence;
    SiteList sites = {0};
    for (int k = 0; k < regression->part_count; k++)
        for (int j = 0; j < regression->parts[k].row_count; j++) {
            Site site = create_site(evidence->graph, &regression->predictors[LOCATION],
                                    regression->parts[k].rows[j]);
            APPEND(sites.items, sites.count, COPY(&site));
        }
    return count_consistent_sites(sites, evidence->graph->slot_count, evidence->magnitudes);
}

// Returns the sites of the log scale in each part and its share of the spare rows. The mean of
// `remaining_count` of them bounds their product, so their rates are multiplied by that number.
static SitePartition list_log_scale_sites(const ScaleRegression *regression, int remaining_count) {
    SitePartition partition = {regression->part_count, NEW_ARRAY(SiteList, regression->part_count)};
    for (int k = 0; k < partition.count; k++) {
        RowPart part = regression->parts[k];
        for (int j = k; j < regression->spare_count; j += partition.count)
            APPEND(part.rows, part.row_count, regression->spare_rows[j]);
        for (int j = 0; j < part.row_count; j++) {
            Site site = create_site(regression->evidence->graph, &regression->predictors[LOG_SCALE],
                                    part.rows[j]);
            for (RangeEnd end = LOWER_END; end < END_COUNT; end++)
                site.decays[end].rate = remaining_count * regression->decays[end].rate;
            APPEND(partition.parts[k].items, partition.parts[k].count, COPY(&site));
        }
    }
    return partition;
}

void add_log_scale_regression(TailEvidence *evidence, const GraphFactor *factor,
                              const Predictor *predictor) {
    ScaleRegression regression = {evidence, factor, .predictors = {*predictor}};
    if (factor->kind != FACTOR_OBSERVED || !predictor->location || !predictor->is_linear ||
        evidence->graph->slot_count > MAX_COEFFICIENTS || !match_log_scale(&regression))
        return;
    split_rows(&regression, evidence->graph->slot_count + MAX_REMAINING_PARTS);
    int remaining_count = regression.part_count - count_fitted_rows(&regression) - 1;
    if (remaining_count < 1)
        return;
    for (int j = 0; j < regression.parts->row_count; j++)
        for (int k = 0; k < PREDICTOR_COUNT; k++)
            add_site(evidence, CLASS_HEAVY,
                     (ScaledSite){create_site(evidence->graph, &regression.predictors[k],
                                              regression.parts->rows[j]),
                                  .order = remaining_count});
    evidence->log_scales = list_log_scale_sites(&regression, remaining_count);
}
