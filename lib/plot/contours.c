// Computes contours by marching squares on the logarithm of the function.
#include "plot/surface.h"

#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

enum { GRID_SIZE = 81, MIN_LOG_VALUE = -50 };

// Contour levels as percentages of the maximum, used if the surface's `level_count` is 0.
static const int percentages[] = {5, 25, 50, 80};

typedef struct {
    const Interval *windows;
    double max_log_value;
    double log_values[GRID_SIZE][GRID_SIZE]; // relative to `max_log_value`
} ContourGrid;

typedef struct {
    Points x, y;
} ContourPath;

// Samples are half a cell inside `window`, since a density may have a pole on the boundary.
static double compute_cell_center(Interval window, double index) {
    return window.lo + (window.hi - window.lo) * (index + 0.5) / GRID_SIZE;
}

static bool fill_grid(ContourGrid *grid, const PlotSurface *surface) {
    double max_log_value = -INFINITY;
    for (int i = 0; i < GRID_SIZE; i++) {
        if (!budget_poll_interrupt("Plotting", (double)i / GRID_SIZE))
            return false;
        for (int j = 0; j < GRID_SIZE; j++) {
            double x = compute_cell_center(grid->windows[0], i),
                   y = compute_cell_center(grid->windows[1], j);
            double value = grid->log_values[i][j] = surface_evaluate_log(surface, x, y);
            max_log_value = isfinite(value) ? fmax(max_log_value, value) : max_log_value;
        }
    }
    for (int i = 0; i < GRID_SIZE; i++)
        for (int j = 0; j < GRID_SIZE; j++)
            grid->log_values[i][j] =
                fmin(0, fmax(grid->log_values[i][j] - max_log_value, MIN_LOG_VALUE));
    grid->max_log_value = max_log_value;
    return true;
}

static void add_point(ContourPath *path, double x, double y) {
    points_add(&path->x, x);
    points_add(&path->y, y);
}

// Appends to `path` a segment for each pair of points where `level` crosses the sides of cell (i,
// j).
static void add_cell_segments(const ContourGrid *grid, int i, int j, double level,
                              ContourPath *path) {
    static const int corners[][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}};
    int crossings = 0;
    for (int side = 0; side < 4; side++) {
        const int *from = corners[side], *to = corners[side + 1];
        double a = grid->log_values[i + from[0]][j + from[1]],
               b = grid->log_values[i + to[0]][j + to[1]];
        if ((a < level) == (b < level))
            continue;
        double t = (level - a) / (b - a);
        add_point(path, compute_cell_center(grid->windows[0], i + from[0] + t * (to[0] - from[0])),
                  compute_cell_center(grid->windows[1], j + from[1] + t * (to[1] - from[1])));
        if (++crossings % 2 == 0)
            add_point(path, NAN, NAN);
    }
}

static bool is_point_near(const ContourPath *path, int i, double x, double y,
                          const Interval *windows) {
    const double tolerance = 1e-7; // of the window; adjacent cells differ only by rounding error
    return fabs(path->x.items[i] - x) < tolerance * (windows[0].hi - windows[0].lo) &&
           fabs(path->y.items[i] - y) < tolerance * (windows[1].hi - windows[1].lo);
}

// Joins adjacent `segments` into polylines, so that dash patterns are continuous. Each segment is
// two points followed by a NaN separator.
static void join_segments(ContourPath *out, const ContourPath *segments, const Interval *windows) {
    bool *used = NEW_ARRAY(bool, segments->x.count + 1);
    for (int start = 0; start < segments->x.count; start += 3) {
        if (used[start])
            continue;
        add_point(out, segments->x.items[start], segments->y.items[start]);
        for (int end = start + 1; end >= 0;) {
            double x = segments->x.items[end], y = segments->y.items[end];
            add_point(out, x, y);
            used[end - end % 3] = true;
            end = -1;
            for (int k = start; k < segments->x.count && end < 0; k++)
                if (!used[k - k % 3] && is_point_near(segments, k, x, y, windows))
                    end = k % 3 == 0 ? k + 1 : k - 1;
        }
        add_point(out, NAN, NAN);
    }
}

static void add_contour(ContourPath *path, const ContourGrid *grid, double level) {
    ContourPath segments = {0};
    for (int cell = 0; cell < (GRID_SIZE - 1) * (GRID_SIZE - 1); cell++)
        add_cell_segments(grid, cell / (GRID_SIZE - 1), cell % (GRID_SIZE - 1), level, &segments);
    join_segments(path, &segments, grid->windows);
}

bool plot_add_contours(Plot *plot, const PlotSurface *surface, const Interval *windows) {
    ContourGrid *grid = heap_alloc_bytes(sizeof *grid);
    Interval sampled[] = {windows[0], surface->slope != 0 ? surface->band : windows[1]};
    grid->windows = sampled;
    if (!fill_grid(grid, surface))
        return false;
    ContourPath path = {0};
    const Message *label = surface->label, *percent_list = NULL;
    for (int k = 0; k < surface->level_count; k++)
        add_contour(&path, grid, surface->levels[k] - grid->max_log_value);
    for (int k = 0; surface->level_count == 0 && k < LENGTH(percentages); k++) {
        add_contour(&path, grid, log(percentages[k] / 100.0));
        percent_list = message_join(percent_list, ", ", format_message("%d%%", percentages[k]));
    }
    for (int i = 0; i < path.x.count; i++)
        path.y.items[i] += surface->slope * path.x.items[i];
    if (path.x.count == 0 && percent_list)
        return set_undefined_error("The %p is constant across the plot, so it has no contours.",
                                   label);
    if (path.x.count == 0)
        return set_undefined_error("No contour passes through these ranges.");
    if (percent_list)
        label = format_message("%p, at %p of its greatest height here", label, percent_list);
    plot_add_curve(plot,
                   (PlotCurve){CURVE_LINE, label, path.x.count, path.x.items, .y = path.y.items});
    for (int k = 0; k < 2; k++)
        *(k ? &plot->y : &plot->x) = (Axis){format_message("$%m$", surface->variables[k].symbol),
                                            windows[k].lo, windows[k].hi, false};
    return true;
}
