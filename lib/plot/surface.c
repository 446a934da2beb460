#include "plot/surface.h"

#include "algebra/derivative.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "numeric/optimize/roots.h"
#include "numeric/optimize/scalar_minimum.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

enum { GRID_SIZE = 72, CELL_COUNT = GRID_SIZE * GRID_SIZE, SUBGRID_COUNT = 4 };

static const int percentages[] = {50, 80, 95};
// The maximum difference between a region's probability on the full grid and on a quarter subgrid.
static const double SUBGRID_TOLERANCE = 0.04;
static const double PROBABILITY_TOLERANCE = 5e-4; // of a contour; far below the error of the grid
// Relative to the log value, which can reach millions for large samples.
static const double LOG_VALUE_TOLERANCE = 1e-9;

// A cell of a grid that covers the entire range, and is finest inside the windows.
typedef struct {
    double log_value, mass;
    double variation; // of `log_value` across the cell
} SurfaceCell;

// The cells along one axis. `widths` are correct only up to a constant factor.
typedef struct {
    double edges[GRID_SIZE + 1], centers[GRID_SIZE], widths[GRID_SIZE];
} GridAxis;

double surface_evaluate_log(const PlotSurface *surface, double x, double offset) {
    double point[] = {x, offset + surface->slope * x};
    return program_run(surface->in_support, point) > 0
               ? program_run_log(surface->log_kernel, point, 0, LOG_VALUE_TOLERANCE)
               : NAN;
}

typedef struct {
    const PlotSurface *surface;
    double x;
} SurfaceSlice;

static double evaluate_slice_loss(double y, void *context) {
    const SurfaceSlice *slice = context;
    return -surface_evaluate_log(slice->surface, slice->x, y);
}

// Returns the y that maximises `surface` at `x`.
static double find_conditional_mode(const PlotSurface *surface, double x) {
    const double tolerance = 1e-5; // of the window, a tenth of the narrowest ridge
    Interval y = surface->windows[1];
    return find_minimum((RealFunction){evaluate_slice_loss, &(SurfaceSlice){surface, x}},
                        (MinimumSearch){y.lo, y.hi, (y.lo + y.hi) / 2, tolerance});
}

// Sets `slope` and `band` if the mass lies on a narrow straight ridge, as for the intercept and
// slope of a regression with an uncentred covariate.
static void align_to_ridge(PlotSurface *surface) {
    // The ridge ends `log_drop` below its maximum, and is at least `min_width` of the window.
    const double log_drop = 5, min_width = 1e-4;
    const Interval *windows = surface->windows;
    double middle = (windows[0].lo + windows[0].hi) / 2, step = (windows[0].hi - windows[0].lo) / 5;
    double left_mode = find_conditional_mode(surface, middle - step),
           center_mode = find_conditional_mode(surface, middle),
           right_mode = find_conditional_mode(surface, middle + step);
    double threshold = surface_evaluate_log(surface, middle, center_mode) - log_drop;
    double span = windows[1].hi - windows[1].lo, half_width = min_width * span;
    while (half_width < span &&
           fmax(surface_evaluate_log(surface, middle, center_mode + half_width),
                surface_evaluate_log(surface, middle, center_mode - half_width)) > threshold)
        half_width *= 1.5;
    bool is_straight = fabs((left_mode + right_mode) / 2 - center_mode) < half_width / 8;
    if (!isfinite(threshold) || !is_straight || fabs(right_mode - left_mode) < 2 * half_width)
        return;
    surface->slope = (right_mode - left_mode) / (2 * step);
    double offset = center_mode - surface->slope * middle;
    surface->band = (Interval){offset - half_width, offset + half_width};
}

// Spaces the cells by the tangent of an angle, so that they cover an infinite `range`. The angle
// steps shrink near the bounds, where a density may have a pole.
static GridAxis build_grid_axis(Interval range, Interval window) {
    double centre = (window.lo + window.hi) / 2, scale = (window.hi - window.lo) / 4;
    double first = atan((range.lo - centre) / scale), last = atan((range.hi - centre) / scale);
    GridAxis grid;
    for (int i = 0; i <= 2 * GRID_SIZE; i++) {
        double u = i / (2.0 * GRID_SIZE);
        double angle = first + (last - first) * u * u * (3 - 2 * u);
        (i % 2 ? grid.centers : grid.edges)[i / 2] = centre + scale * tan(angle);
        if (i % 2)
            grid.widths[i / 2] = u * (1 - u) / (cos(angle) * cos(angle));
    }
    return grid;
}

// Returns the central difference of `log_value` at cell `k` along `stride`, or 0 on the boundary.
static double compute_central_difference(const SurfaceCell *cells, int k, int stride) {
    int index = stride == 1 ? k % GRID_SIZE : k / GRID_SIZE;
    double step = index > 0 && index < GRID_SIZE - 1
                      ? (cells[k + stride].log_value - cells[k - stride].log_value) / 2
                      : 0;
    return isfinite(step) ? step : 0;
}

// Fills `cells` and returns the maximum log value.
static double compute_cell_masses(const PlotSurface *surface, const GridAxis *axes,
                                  SurfaceCell *cells) {
    double max_log_value = -INFINITY;
    for (int k = 0; k < CELL_COUNT && budget_poll_interrupt("Plotting", (double)k / CELL_COUNT);
         k++) {
        double log_value = surface_evaluate_log(surface, axes[0].centers[k / GRID_SIZE],
                                                axes[1].centers[k % GRID_SIZE]);
        cells[k].log_value = isfinite(log_value) ? log_value : -INFINITY;
        max_log_value = fmax(max_log_value, cells[k].log_value);
    }
    for (int k = 0; k < CELL_COUNT; k++) {
        cells[k].mass = axes[0].widths[k / GRID_SIZE] * axes[1].widths[k % GRID_SIZE] *
                        exp(cells[k].log_value - max_log_value);
        cells[k].variation = hypot(compute_central_difference(cells, k, 1),
                                   compute_central_difference(cells, k, GRID_SIZE)) +
                             DBL_MIN;
    }
    return max_log_value;
}

typedef struct {
    const SurfaceCell *cells;
    double max_log_value;
    double max_deviation; // of the last probability from those of the four interleaved subgrids
} LevelSearch;

// Returns the probability of the region where the log value is within `drop` of its maximum.
static double compute_region_mass(double drop, void *context) {
    LevelSearch *search = context;
    const SurfaceCell *cells = search->cells;
    double level = search->max_log_value - drop;
    double total[SUBGRID_COUNT] = {0}, above[SUBGRID_COUNT] = {0};
    for (int k = 0; k < CELL_COUNT; k++) {
        int subgrid = k / GRID_SIZE % 2 * 2 + k % 2;
        double difference = cells[k].log_value - level, half = cells[k].variation / 2;
        total[subgrid] += cells[k].mass;
        if (difference > -half)
            above[subgrid] +=
                cells[k].mass * (difference >= half ? 1 : (difference + half) / cells[k].variation);
    }
    double probability =
        (above[0] + above[1] + above[2] + above[3]) / (total[0] + total[1] + total[2] + total[3]);
    search->max_deviation = 0;
    for (int k = 0; k < SUBGRID_COUNT; k++)
        search->max_deviation =
            fmax(search->max_deviation, fabs(above[k] / total[k] - probability));
    return probability;
}

// Returns the level whose contour encloses `probability`, or NaN if the grid is too coarse or the
// density is constant there.
static double find_level_for_probability(LevelSearch levels, double probability) {
    const double min_drop = 6e-8,
                 max_drop = 64; // beyond them, the density is constant or negligible
    // The guess is exact for a normal density.
    RootSearch search = {min_drop, max_drop, .guess = -log1p(-probability), .tolerance = min_drop,
                         .residual_tolerance = PROBABILITY_TOLERANCE};
    double drop =
        invert_increasing((RealFunction){compute_region_mass, &levels}, probability, search);
    bool found = fabs(compute_region_mass(drop, &levels) - probability) < PROBABILITY_TOLERANCE;
    return found && levels.max_deviation < SUBGRID_TOLERANCE ? levels.max_log_value - drop : NAN;
}

static Interval compute_contour_window(const SurfaceCell *cells, double level, const GridAxis *grid,
                                       int axis, Interval range) {
    const double padding = 0.15; // on each side of the contour, as a fraction of its extent
    Interval extent = {INFINITY, -INFINITY};
    for (int k = 0; k < CELL_COUNT; k++) {
        int i = axis == 0 ? k / GRID_SIZE : k % GRID_SIZE;
        if (cells[k].log_value > level)
            extent =
                (Interval){fmin(extent.lo, grid->edges[i]), fmax(extent.hi, grid->edges[i + 1])};
    }
    return intersect_intervals(range, pad_interval(extent, padding));
}

// Returns the range of variable `axis` over all values of the other variable.
static Interval compute_marginal_range(const PlotSurface *surface, int axis) {
    Range range = surface->variables[axis].range;
    Interval bounds = range_to_interval(range),
             other = range_to_interval(surface->variables[!axis].range);
    Expr symbol = surface->variables[!axis].symbol;
    if (ex_contains(range.hi, symbol) && ex_is_closed(ex_differentiate(range.hi, symbol)) &&
        isfinite(other.hi - other.lo))
        bounds.hi = fmax(ex_evaluate_at(range.hi, 1, &symbol, &other.lo),
                         ex_evaluate_at(range.hi, 1, &symbol, &other.hi));
    return bounds;
}

static void find_credible_levels(PlotSurface *surface) {
    Interval ranges[] = {compute_marginal_range(surface, 0), compute_marginal_range(surface, 1)};
    GridAxis axes[] = {
        build_grid_axis(ranges[0], surface->windows[0]),
        build_grid_axis(ranges[1], surface->slope != 0 ? surface->band : surface->windows[1])};
    SurfaceCell *cells = heap_alloc_bytes(CELL_COUNT * sizeof *cells);
    LevelSearch search = {cells, .max_log_value = compute_cell_masses(surface, axes, cells)};
    double level = NAN;
    const Message *list = NULL;
    for (int k = 0; k < LENGTH(percentages); k++) {
        level = surface->levels[k] = find_level_for_probability(search, percentages[k] / 100.0);
        if (isnan(level))
            return;
        list = message_join(list, ", ", format_message("%d%%", percentages[k]));
    }
    surface->level_count = LENGTH(percentages);
    surface->label = format_message("%p: %p highest-density regions", surface->label, list);
    Interval x = surface->windows[0] = compute_contour_window(cells, level, &axes[0], 0, ranges[0]);
    Interval band = surface->band = compute_contour_window(cells, level, &axes[1], 1, ranges[1]);
    double first = surface->slope * x.lo, last = surface->slope * x.hi;
    surface->windows[1] = (Interval){band.lo + fmin(first, last), band.hi + fmax(first, last)};
}

bool surface_prepare(PlotSurface *surface) {
    const Variable *variables = surface->variables;
    Expr symbols[] = {variables[0].symbol, variables[1].symbol};
    surface->log_kernel = program_compile_log(surface->kernel, 2, symbols);
    Expr support = ex_and(range_to_condition(variables[0].range, symbols[0]),
                          range_to_condition(variables[1].range, symbols[1]));
    surface->in_support = program_compile(support, 2, symbols);
    if (!surface->log_kernel || !surface->in_support)
        return set_unable_error("The %p is not a function of $%m$ and $%m$ alone.", surface->label,
                                symbols[0], symbols[1]);
    if (range_has_same_bounds(variables[1].range, make_real_range()))
        align_to_ridge(surface);
    if (surface->is_density && !variables[0].range.is_integer && !variables[1].range.is_integer)
        find_credible_levels(surface);
    return !has_error();
}
