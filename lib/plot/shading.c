// Shades a region under a curve: a credible interval, a range or an event.
#include "calculus/solve.h"
#include "eval/program.h"
#include "plot/series.h"
#include "query/query.h"
#include "runtime/heap.h"

#include <math.h>

bool shade_intervals(PlotSeries *series, Expr bounds, const Message *name) {
    if (!bounds)
        return false;
    bool is_union =
        ex_is_call(bounds, FN_LIST) && bounds->count > 0 && ex_is_call(bounds->args[0], FN_LIST);
    const Message *list = NULL;
    series->shaded = NULL;
    series->shaded_count = 0;
    for (int i = 0; i < (is_union ? bounds->count : 1); i++) {
        Expr pair = is_union ? bounds->args[i] : bounds;
        if (!ex_is_call(pair, FN_LIST) || pair->count != 2 || !ex_is_closed(pair))
            return set_error("The shaded interval needs two numbers, as in `with [0.2, 0.4]`.");
        Interval interval = {evaluate_numeric(pair->args[0]), evaluate_numeric(pair->args[1])};
        if (!(interval.lo <= interval.hi))
            return set_error("The lower bound of the shaded interval exceeds its upper bound.");
        APPEND(series->shaded, series->shaded_count, interval);
        double width = interval.hi - interval.lo;
        double lo = round_relative_to_spread(interval.lo, width);
        double hi = round_relative_to_spread(interval.hi, width);
        list = message_join(list, " and ", format_message("$[%g, %g]$", lo, hi));
    }
    series->shaded_label = format_message("%p%p", name, list);
    return true;
}

bool require_shadable(const PlotSeries *series) {
    return (series && series->scale != SCALE_RELATIVE) ||
           set_error("Only a proper distribution of one quantity, or a formula, can be shaded.");
}

bool shade_credible_region(PlotSeries *series, bool is_hpd, Expr level) {
    if (!level || !require_shadable(series))
        return false;
    if (!series->dist)
        return set_error("Only a distribution has a credible interval.");
    Expr bounds =
        (is_hpd ? dist_compute_hpd : dist_compute_interval)(series->dist, series->quantity, level);
    return bounds && shade_intervals(series, bounds,
                                     format_message("%g%% %s: ", 100 * evaluate_numeric(level),
                                                    is_hpd ? "highest-density region"
                                                           : "equal-tailed interval"));
}

bool shade_event(PlotSeries *series, Expr event) {
    Variable x = {ex_dummy_symbol("x"), series->graph.integer
                                            ? make_integer_range(ex_minus_inf(), ex_inf())
                                            : make_real_range()};
    Expr condition = ex_substitute(event, series->quantity, x.symbol);
    Region region;
    if (ex_find_symbols(condition).count != 1 || !ex_contains(condition, x.symbol) ||
        !solve_condition(condition, x, NULL, &region))
        return set_error("The shaded region must be a condition on $%m$ alone.", series->quantity);
    series->shaded = NULL;
    series->shaded_count = 0;
    for (int i = 0; i < region.count; i++) {
        Range range = region.ranges[i];
        Interval interval = range_to_interval(range);
        APPEND(series->shaded, series->shaded_count,
               (Interval){range.includes_lo ? interval.lo : nextafter(interval.lo, INFINITY),
                          range.includes_hi ? interval.hi : nextafter(interval.hi, -INFINITY)});
    }
    Expr probability = series->dist ? dist_compute_probability(series->dist, event) : NULL;
    series->shaded_label =
        probability ? format_message("$P(%m) ≈ %g$", event,
                                     round_relative_to_spread(evaluate_numeric(probability), 0))
                    : format_message("$%m$", event);
    return error_recover_from(ERRORS_REJECTED);
}
