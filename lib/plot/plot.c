#include "plot/plot.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

// An extent below this fraction of its magnitude is a constant, up to rounding error.
static const double MIN_RELATIVE_EXTENT = 1e-12;
// The y axis includes 0 if the minimum is below this fraction of the maximum.
static const double ZERO_BASELINE_RATIO = 0.6;
// Margins that keep curves and stems off the border, as fractions of their extent.
static const double Y_MARGIN = 0.05, STEM_MARGIN = 0.04;
// Absorbs rounding error where a quotient or a logarithm should be an integer.
static const double TICK_TOLERANCE = 1e-9;
// Outside these magnitudes, scientific notation gives shorter tick labels.
static const double MIN_FIXED_LABEL = 1e-4, MAX_FIXED_LABEL = 1e9;

void plot_add_curve(Plot *plot, PlotCurve curve) {
    if (plot->curve_count > 0)
        curve.style_index =
            (plot->curves[plot->curve_count - 1].style_index + (curve.kind != CURVE_AREA)) %
            CURVE_STYLE_COUNT;
    APPEND(plot->curves, plot->curve_count, curve);
}

static void extend_axis(Axis *axis, double value) {
    if (isfinite(value)) {
        axis->lo = fmin(axis->lo, value);
        axis->hi = fmax(axis->hi, value);
    }
}

static void set_default_bounds(Axis *axis, Axis extent) {
    if (axis->lo < axis->hi)
        return;
    if (extent.lo > extent.hi)
        extent.lo = extent.hi = 0;
    double margin = extent.hi - extent.lo > MIN_RELATIVE_EXTENT * fabs(extent.hi)
                        ? 0
                        : fmax(1, fabs(extent.hi) / 2);
    axis->lo = extent.lo - (extent.lo == 0 ? 0 : margin);
    axis->hi = extent.hi + margin;
}

void plot_fit_axes(Plot *plot) {
    Axis x = {.lo = INFINITY, .hi = -INFINITY}, y = x;
    bool has_stems = false;
    for (const PlotCurve *curve = plot->curves; curve < plot->curves + plot->curve_count; curve++) {
        has_stems |= curve->kind == CURVE_STEMS;
        for (int i = 0; i < curve->count; i++) {
            extend_axis(&x, curve->x[i]);
            if (!isnan(curve->y[i]))
                extend_axis(&y, curve->y_min < curve->y_max
                                    ? fmax(curve->y_min, fmin(curve->y[i], curve->y_max))
                                    : curve->y[i]);
        }
    }
    if (has_stems || (y.lo > 0 && (y.lo < y.hi * ZERO_BASELINE_RATIO || y.lo == y.hi)))
        y.lo = fmin(y.lo, 0);
    double margin = Y_MARGIN * (y.hi - y.lo);
    y.hi += margin;
    y.lo -= y.lo == 0 ? 0 : margin;
    margin = has_stems ? STEM_MARGIN * (x.hi - x.lo) : 0;
    x.lo -= margin;
    x.hi += margin;
    set_default_bounds(&plot->x, x);
    set_default_bounds(&plot->y, y);
}

static const char *format_tick_label(double value, double step, double largest) {
    int decimals = (int)fmax(0, -floor(log10(step) + TICK_TOLERANCE));
    if (value == 0)
        return "0";
    if (largest < MAX_FIXED_LABEL && largest >= MIN_FIXED_LABEL)
        return string_format("%.*f", decimals, value);
    int digits = (int)(floor(log10(largest)) - floor(log10(step) + TICK_TOLERANCE));
    return string_format("%.*e", digits > 0 ? digits : 0, value);
}

static int count_ticks(Axis axis, double step) {
    return (int)(floor(axis.hi / step + TICK_TOLERANCE) - ceil(axis.lo / step - TICK_TOLERANCE)) +
           1;
}

Ticks compute_ticks(Axis axis, int max_count) {
    static const double multiples[] = {1, 2, 5, 10, 20, 50, 100};
    Ticks ticks = {0};
    double span = axis.hi - axis.lo;
    if (!isnormal(span / 1000))
        return ticks;
    double unit = pow(10, floor(log10(span / (max_count + 1))));
    unit = axis.integer ? fmax(unit, 1) : unit;
    int i = 0;
    while (i + 1 < LENGTH(multiples) && count_ticks(axis, unit * multiples[i]) > max_count &&
           count_ticks(axis, unit * multiples[i + 1]) >= 2)
        i++;
    double step = unit * multiples[i], first = ceil(axis.lo / step - TICK_TOLERANCE);
    ticks.count = count_ticks(axis, step);
    ticks.values = NEW_DOUBLES(ticks.count + 1);
    ticks.labels = NEW_ARRAY(const char *, ticks.count + 1);
    for (int k = 0; k < ticks.count; k++) {
        ticks.values[k] = (first + k) * step;
        ticks.labels[k] =
            format_tick_label(ticks.values[k], step, fmax(fabs(axis.lo), fabs(axis.hi)));
    }
    return ticks;
}

double normalize_to_axis(Axis axis, double value) {
    return fmax(-3, fmin(4, (value - axis.lo) / (axis.hi - axis.lo)));
}
