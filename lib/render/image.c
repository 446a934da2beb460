// Renders a plot as the bytes of an image file.

#include "plot/description.h"
#include "render/canvas.h"
#include "render/math.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const ImageSize DEFAULT_SIZE = {800, 450};
enum { MARGIN = 24, TITLE_SIZE = 21, LABEL_SIZE = 17, TICK_SIZE = 15 };
enum { TICK_LENGTH = 5, LEGEND_ROW_HEIGHT = 25, LEGEND_KEY_WIDTH = 40, LEGEND_GAP = 28 };
// The least distance between ticks on the y axis, and the gap between labels on the x axis.
enum { Y_TICK_SPACING = 50, X_LABEL_GAP = 20, MAX_X_TICKS = 10 };

// A colour-blind-safe palette, with dash patterns for monochrome printing.
static const Stroke curve_strokes[CURVE_STYLE_COUNT] = {
    {3, 0x0072B2, 0, {0}},      {2.5, 0xD55E00, 2, {9, 7}},
    {3, 0x009E73, 2, {0.1, 6}}, {2.5, 0xCC79A7, 4, {12, 6, 0.1, 6}},
    {2.5, 0xE69F00, 2, {3, 6}}, {1.5, 0x333333, 0, {0}},
};
static const Stroke axis_stroke = {1.2, 0x444444, 0, {0}}, grid_stroke = {1, 0xE8E8E8, 0, {0}};
static const double AREA_OPACITY = 0.22;
// A jagged curve's width is a fraction of the image's, since its segments are packed into that.
static const double JAGGED_WIDTH_FRACTION = 0.0007, JAGGED_KEY_WIDTH = 2;

typedef struct {
    const Plot *plot;
    Canvas *canvas;
    ImageSize size;
    double left, right, top, bottom;
} PlotArea;

ImageFormat detect_image_format(const char *path) {
    static const char *const extensions[] = {
        [IMAGE_SVG] = ".svg", [IMAGE_PDF] = ".pdf", [IMAGE_PNG] = ".png"};
    const char *extension = strrchr(path, '.');
    for (ImageFormat format = IMAGE_SVG; extension && format <= IMAGE_PNG; format++)
        if (strcasecmp(extension, extensions[format]) == 0)
            return format;
    return IMAGE_NONE;
}

static Vertex convert_to_canvas(const PlotArea *area, double x, double y) {
    double width = area->right - area->left, height = area->bottom - area->top;
    return (Vertex){area->left + normalize_to_axis(area->plot->x, x) * width,
                    area->bottom - normalize_to_axis(area->plot->y, y) * height};
}

static void draw_line(Canvas *canvas, Vertex from, Vertex to, const Stroke *stroke) {
    canvas_extend_path(canvas, from, false);
    canvas_extend_path(canvas, to, true);
    canvas_stroke(canvas, stroke);
}

// Draws `label`, reducing the font size if needed to fit in `max_width`.
static void draw_label(Canvas *canvas, Vertex point, const Message *label, TextStyle style,
                       double max_width) {
    const char *text = render_message(label, NOTATION_UNICODE);
    style.size *= fmin(1, max_width / fmax(1, canvas_measure_text(canvas, text, style.size)));
    canvas_draw_text(canvas, point, text, style);
}

static void draw_stem(Canvas *canvas, Vertex base, Vertex tip, int style_index) {
    unsigned colour = curve_strokes[style_index].colour;
    const Stroke stroke = {.colour = colour, .width = 2};
    const double radius = 3.5;
    if (fabs(base.y - tip.y) > radius)
        draw_line(canvas, base, (Vertex){tip.x, tip.y + copysign(radius, base.y - tip.y)}, &stroke);
    canvas_add_circle(canvas, tip, radius);
    canvas_stroke(canvas, &stroke);
    if (style_index % 2 == 0) {
        canvas_add_circle(canvas, tip, radius);
        canvas_fill(canvas, colour, 1);
    }
}

static const Stroke *get_curve_stroke(const PlotCurve *curve, double jagged_width) {
    const Stroke *stroke = &curve_strokes[curve->style_index];
    return curve->is_jagged ? COPY(&(Stroke){jagged_width, stroke->colour, 0, {0}}) : stroke;
}

static void draw_legend_key(Canvas *canvas, Vertex start, const PlotCurve *curve) {
    double left = start.x, right = left + LEGEND_KEY_WIDTH - 8, x = (left + right) / 2, y = start.y;
    if (curve->kind == CURVE_LINE) {
        draw_line(canvas, start, (Vertex){right, y}, get_curve_stroke(curve, JAGGED_KEY_WIDTH));
    } else if (curve->kind == CURVE_STEMS) {
        draw_stem(canvas, (Vertex){x, y + 8}, (Vertex){x, y - 3}, curve->style_index);
    } else {
        for (int k = 0; k < 4; k++)
            canvas_extend_path(canvas, (Vertex){k < 2 ? left : right, y + (k % 3 ? 7 : -7)}, k > 0);
        canvas_fill(canvas, curve_strokes[curve->style_index].colour, AREA_OPACITY);
    }
}

// Draws the legend in rows above the plot area, and moves `area->top` down to fit them.
static void draw_legend(PlotArea *area) {
    double right = area->size.width - MARGIN, x = right;
    for (int i = 0; i < area->plot->curve_count; i++) {
        const PlotCurve *curve = &area->plot->curves[i];
        if (!curve->label)
            continue;
        const char *text = render_message(curve->label, NOTATION_UNICODE);
        double width = LEGEND_KEY_WIDTH + canvas_measure_text(area->canvas, text, TICK_SIZE);
        if (x + width > right) {
            x = area->left;
            area->top += LEGEND_ROW_HEIGHT;
        }
        draw_legend_key(area->canvas, (Vertex){x, area->top - 20}, curve);
        draw_label(area->canvas, (Vertex){x + LEGEND_KEY_WIDTH, area->top - 15}, curve->label,
                   (TextStyle){.size = TICK_SIZE}, right - x - LEGEND_KEY_WIDTH);
        x += width + LEGEND_GAP;
    }
}

static const char *format_tick(const char *label) {
    return label[0] == '-' ? string_format("−%s", label + 1) : label;
}

static double measure_tick_labels(Canvas *canvas, Ticks ticks) {
    double width = 0;
    for (int k = 0; k < ticks.count; k++)
        width = fmax(width, canvas_measure_text(canvas, format_tick(ticks.labels[k]), TICK_SIZE));
    return width;
}

// Returns the largest set of ticks on the x axis whose labels stay separated.
static Ticks choose_x_ticks(const PlotArea *area) {
    for (int max_count = MAX_X_TICKS;; max_count--) {
        Ticks ticks = compute_ticks(area->plot->x, max_count);
        double spacing = measure_tick_labels(area->canvas, ticks) + X_LABEL_GAP;
        if (max_count == 2 || ticks.count * spacing <= area->right - area->left)
            return ticks;
    }
}

static void draw_axes(const PlotArea *area, Ticks y_ticks) {
    Canvas *canvas = area->canvas;
    double left = area->left, right = area->right, top = area->top, bottom = area->bottom;
    Ticks x_ticks = choose_x_ticks(area);
    for (int k = 0; k < y_ticks.count; k++) {
        double y = convert_to_canvas(area, 0, y_ticks.values[k]).y;
        draw_line(canvas, (Vertex){left, y}, (Vertex){right, y}, &grid_stroke);
        draw_line(canvas, (Vertex){left - TICK_LENGTH, y}, (Vertex){left, y}, &axis_stroke);
        canvas_draw_text(canvas, (Vertex){left - 2 * TICK_LENGTH, y + 5},
                         format_tick(y_ticks.labels[k]), (TextStyle){TICK_SIZE, 1, false});
    }
    for (int k = 0; k < x_ticks.count; k++) {
        double x = convert_to_canvas(area, x_ticks.values[k], 0).x;
        draw_line(canvas, (Vertex){x, bottom}, (Vertex){x, bottom + TICK_LENGTH}, &axis_stroke);
        canvas_draw_text(canvas, (Vertex){x, bottom + 23}, format_tick(x_ticks.labels[k]),
                         (TextStyle){TICK_SIZE, 0.5, false});
    }
    draw_line(canvas, (Vertex){left, bottom}, (Vertex){left, top}, &axis_stroke);
    draw_line(canvas, (Vertex){left, bottom}, (Vertex){right, bottom}, &axis_stroke);
    draw_label(canvas, (Vertex){(left + right) / 2, area->size.height - 16}, area->plot->x.label,
               (TextStyle){LABEL_SIZE, 0.5, false}, right - left);
    draw_label(canvas, (Vertex){MARGIN + 6, (top + bottom) / 2}, area->plot->y.label,
               (TextStyle){LABEL_SIZE, 0.5, true}, bottom - top);
}

static void draw_curve(const PlotArea *area, const PlotCurve *curve) {
    Canvas *canvas = area->canvas;
    bool is_area = curve->kind == CURVE_AREA && curve->count > 0, connected = is_area;
    if (is_area)
        canvas_extend_path(canvas, convert_to_canvas(area, curve->x[0], 0), false);
    for (int i = 0; i < curve->count; i++) {
        Vertex point = convert_to_canvas(area, curve->x[i], curve->y[i]);
        bool is_gap = isnan(curve->x[i]) || isnan(curve->y[i]);
        if (!is_gap && curve->kind == CURVE_STEMS)
            draw_stem(canvas, convert_to_canvas(area, curve->x[i], 0), point, curve->style_index);
        else if (!is_gap)
            canvas_extend_path(canvas, point, connected);
        connected = is_area || !is_gap;
    }
    if (is_area) {
        canvas_extend_path(canvas, convert_to_canvas(area, curve->x[curve->count - 1], 0), true);
        canvas_fill(canvas, curve_strokes[curve->style_index].colour, AREA_OPACITY);
    } else {
        canvas_stroke(canvas, get_curve_stroke(curve, JAGGED_WIDTH_FRACTION * area->size.width));
    }
}

bool render_sized_image(const Plot *plot, ImageFormat format, ImageSize size, StringBuffer *bytes) {
    ImageHeader header = {format, size,
                          render_message(describe_plot_subject(plot), NOTATION_UNICODE),
                          render_message(describe_plot_contents(plot), NOTATION_UNICODE)};
    PlotArea area = {plot,          canvas_open(&header, bytes),        size,
                     .top = MARGIN, .right = size.width - 1.5 * MARGIN, .bottom = size.height - 66};
    if (!area.canvas)
        return false;
    Ticks y_ticks = compute_ticks(plot->y, (int)(area.bottom / Y_TICK_SPACING));
    area.left = MARGIN + 32 + measure_tick_labels(area.canvas, y_ticks);
    if (plot->title) {
        area.top += 30;
        draw_label(area.canvas, (Vertex){area.left, MARGIN + 12}, plot->title,
                   (TextStyle){.size = TITLE_SIZE}, area.right - area.left);
    }
    draw_legend(&area);
    draw_axes(&area, y_ticks);
    canvas_clip(area.canvas, (Vertex){area.left - TICK_LENGTH, area.top},
                (Vertex){area.right + TICK_LENGTH, area.bottom + TICK_LENGTH});
    // Draw the solid line first, so that a coincident dashed line remains visible.
    for (int style_index = 0; style_index < CURVE_STYLE_COUNT; style_index++)
        for (int i = 0; i < plot->curve_count; i++)
            if (plot->curves[i].style_index == style_index)
                draw_curve(&area, &plot->curves[i]);
    return canvas_close(area.canvas);
}

bool render_image(const Plot *plot, ImageFormat format, StringBuffer *bytes) {
    return render_sized_image(plot, format, DEFAULT_SIZE, bytes);
}
