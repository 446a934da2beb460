// Draws a plot in characters: eight braille dots per cell, or one ASCII marker per cell.
#include "render/characters.h"
#include "render/page.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <math.h>
#include <string.h>

enum { ROW_COUNT = 14, MIN_COLUMNS = 10, MAX_COLUMNS = 72, MARKER_SPACING = 9 }; // in cells
enum { CELL_DOT_COLUMNS = 2, CELL_DOT_ROWS = 4 };

// The colour and markers of each style. Markers distinguish curves when colour is off.
static const struct {
    const char *sgr, *marker, *ascii;
} curve_styles[CURVE_STYLE_COUNT] = {{"34", "●", "*"}, {"31", "○", "o"}, {"32", "×", "x"},
                                     {"35", "+", "+"}, {"33", "□", "#"}, {"36", "△", "^"}};

typedef struct {
    unsigned dots;
    const char *marker; // takes priority over `dots`
    const char *fill;   // drawn if there is no marker and no dot
    int style_index;
} TextCell;

typedef struct {
    const Plot *plot;
    bool ascii;
    int columns;
    TextCell *cells;
} TextCanvas;

typedef struct {
    double x, y; // in dots, from the top left
} Dot;

static Dot convert_to_dots(const TextCanvas *canvas, double x, double y) {
    return (Dot){normalize_to_axis(canvas->plot->x, x) * (canvas->columns * CELL_DOT_COLUMNS - 1),
                 (1 - normalize_to_axis(canvas->plot->y, y)) * (ROW_COUNT * CELL_DOT_ROWS - 1)};
}

static TextCell *find_cell(const TextCanvas *canvas, Dot dot) {
    long x = lround(dot.x), y = lround(dot.y);
    if (x < 0 || y < 0 || x / CELL_DOT_COLUMNS >= canvas->columns || y / CELL_DOT_ROWS >= ROW_COUNT)
        return NULL;
    return &canvas->cells[y / CELL_DOT_ROWS * canvas->columns + x / CELL_DOT_COLUMNS];
}

static const char *get_marker(const TextCanvas *canvas, int style_index) {
    return canvas->ascii ? curve_styles[style_index].ascii : curve_styles[style_index].marker;
}

static void draw_marker(TextCanvas *canvas, Dot dot, int style_index) {
    TextCell *cell = find_cell(canvas, dot);
    if (cell)
        *cell = (TextCell){.marker = get_marker(canvas, style_index), .style_index = style_index};
}

static void draw_dot(TextCanvas *canvas, Dot dot, int style_index) {
    static const unsigned bits[CELL_DOT_COLUMNS][CELL_DOT_ROWS] = {{0x01, 0x02, 0x04, 0x40},
                                                                   {0x08, 0x10, 0x20, 0x80}};
    TextCell *cell = find_cell(canvas, dot);
    if (canvas->ascii) {
        draw_marker(canvas, dot, style_index);
    } else if (cell) {
        cell->dots |= bits[lround(dot.x) % CELL_DOT_COLUMNS][lround(dot.y) % CELL_DOT_ROWS];
        cell->style_index = style_index;
    }
}

// Fills the empty cells between the x axis and `top`.
static void fill_column(TextCanvas *canvas, Dot top, const char *fill, int style_index) {
    double baseline = convert_to_dots(canvas, 0, 0).y;
    for (long y = lround(fmin(top.y, baseline)); y <= lround(fmax(top.y, baseline)); y++) {
        TextCell *cell = find_cell(canvas, (Dot){top.x, (double)y});
        if (cell && !cell->dots && !cell->marker)
            *cell = (TextCell){.fill = fill, .style_index = style_index};
    }
}

static void draw_segment(TextCanvas *canvas, const PlotCurve *curve, Dot from, Dot to) {
    int steps = (int)ceil(fmax(fabs(to.x - from.x), fabs(to.y - from.y)));
    for (int i = 0; i <= steps; i++) {
        double fraction = steps ? (double)i / steps : 0;
        Dot dot = {from.x + fraction * (to.x - from.x), from.y + fraction * (to.y - from.y)};
        if (curve->kind == CURVE_AREA)
            fill_column(canvas, dot, canvas->ascii ? ":" : "░", curve->style_index);
        else
            draw_dot(canvas, dot, curve->style_index);
    }
}

static bool is_valid_point(const PlotCurve *curve, int i) {
    return i >= 0 && !isnan(curve->x[i]) && !isnan(curve->y[i]);
}

static Dot get_dot(const TextCanvas *canvas, const PlotCurve *curve, int index) {
    return convert_to_dots(canvas, curve->x[index], curve->y[index]);
}

static void draw_curve(TextCanvas *canvas, const PlotCurve *curve) {
    for (int i = 0; i < curve->count; i++) {
        if (!is_valid_point(curve, i))
            continue;
        Dot dot = get_dot(canvas, curve, i);
        if (curve->kind == CURVE_STEMS) {
            fill_column(canvas, dot, canvas->ascii ? "|" : "│", curve->style_index);
            draw_marker(canvas, dot, curve->style_index);
        } else if (is_valid_point(curve, i - 1)) {
            draw_segment(canvas, curve, get_dot(canvas, curve, i - 1), dot);
        }
    }
}

// Draws markers at equal arc lengths along `curve`, except on the x axis, where curves coincide.
static void draw_curve_markers(TextCanvas *canvas, const PlotCurve *curve) {
    double spacing = MARKER_SPACING * CELL_DOT_COLUMNS, baseline = convert_to_dots(canvas, 0, 0).y;
    double distance = spacing * (curve->style_index + 1) / 4;
    for (int i = 1; i < curve->count; i++) {
        if (!is_valid_point(curve, i) || !is_valid_point(curve, i - 1))
            continue;
        Dot from = get_dot(canvas, curve, i - 1), to = get_dot(canvas, curve, i);
        const TextCell *cell = find_cell(canvas, to);
        distance += curve->is_jagged ? (to.x - from.x) / 2 : hypot(to.x - from.x, to.y - from.y);
        if (distance >= spacing && cell && !cell->marker && fabs(to.y - baseline) > 0.5) {
            draw_marker(canvas, to, curve->style_index);
            distance = 0;
        }
    }
}

static bool needs_markers(const Plot *plot) {
    return plot->curves[plot->curve_count - 1].style_index != plot->curves[0].style_index;
}

static void draw_curves(TextCanvas *canvas) {
    const Plot *plot = canvas->plot;
    for (int style_index = CURVE_STYLE_COUNT - 1; style_index >= 0; style_index--)
        for (int i = 0; i < plot->curve_count; i++)
            if (plot->curves[i].style_index == style_index)
                draw_curve(canvas, &plot->curves[i]);
    for (int i = 0; i < plot->curve_count; i++)
        if (!canvas->ascii && needs_markers(plot) && plot->curves[i].kind == CURVE_LINE)
            draw_curve_markers(canvas, &plot->curves[i]);
}

static const char *render_cell(const TextCell *cell) {
    if (cell->marker || !cell->dots)
        return cell->marker ? cell->marker : cell->fill;
    return string_format("\xE2%c%c", 0xA0 | cell->dots >> 6, 0x80 | (cell->dots & 0x3F)); // U+28xx
}

static void add_row(Page *page, const TextCanvas *canvas, int row, Ticks ticks, int margin) {
    const char *label = "";
    for (int k = 0; k < ticks.count; k++)
        if (lround(convert_to_dots(canvas, 0, ticks.values[k]).y) / CELL_DOT_ROWS == row)
            label = ticks.labels[k];
    const char *axis = canvas->ascii ? (*label ? "+" : "|") : (*label ? "┤" : "│");
    buffer_printf(&page->text, "%*s %s", margin - 1, label, axis);
    for (int column = 0; column < canvas->columns; column++) {
        const TextCell *cell = &canvas->cells[row * canvas->columns + column];
        const char *text = render_cell(cell);
        page_add_text(page, curve_styles[cell->style_index].sgr, text ? text : "", 1);
    }
    page_end_line(page, 0, SGR_PLAIN, "");
}

static int measure_labels(Ticks ticks) {
    return measure_lines_width((StringList){ticks.count, ticks.labels});
}

static void add_x_axis(Page *page, const TextCanvas *canvas, int margin) {
    Ticks ticks = compute_ticks(canvas->plot->x, canvas->columns / 8);
    if (measure_labels(ticks) > 6)
        ticks = compute_ticks(canvas->plot->x, canvas->columns / (measure_labels(ticks) + 3));
    StringBuffer labels = {0};
    buffer_printf(&page->text, "%*s%s", margin, "", canvas->ascii ? "+" : "└");
    for (int column = 0, k = 0; column < canvas->columns; column++) {
        bool is_tick =
            k < ticks.count &&
            lround(convert_to_dots(canvas, ticks.values[k], 0).x) / CELL_DOT_COLUMNS <= column;
        buffer_append(&page->text, canvas->ascii ? (is_tick ? "+" : "-") : (is_tick ? "┬" : "─"));
        if (!is_tick)
            continue;
        const char *label = ticks.labels[k++];
        int length = (int)strlen(label), start = margin + 1 + column - length / 2;
        start = min_int(start, page->style.width - length);
        if (start > (int)labels.length)
            buffer_printf(&labels, "%*s%s", start - (int)labels.length, "", label);
    }
    buffer_printf(&page->text, "\n%s\n", buffer_get_string(&labels));
    const char *name = render_message(canvas->plot->x.label, page->notation);
    int indent = margin + (canvas->columns - measure_text_width(name)) / 2;
    if (*name)
        buffer_printf(&page->text, "%*s%s\n", max_int(indent, 0), "", name);
}

static const char *format_legend_key(const TextCanvas *canvas, const PlotCurve *curve) {
    const char *marker = get_marker(canvas, curve->style_index);
    if (curve->kind == CURVE_AREA)
        return canvas->ascii ? ":::" : "░░░";
    if (curve->kind == CURVE_STEMS)
        return string_format(" %s ", marker);
    if (canvas->ascii)
        return string_format("%s%s%s", marker, marker, marker);
    return string_format("⠒%s⠒", needs_markers(canvas->plot) ? marker : "⠒");
}

static void add_legend(Page *page, const TextCanvas *canvas) {
    enum { INDENT = 2, KEY_WIDTH = 4 };
    for (int i = 0; i < canvas->plot->curve_count; i++) {
        const PlotCurve *curve = &canvas->plot->curves[i];
        if (!curve->label)
            continue;
        StringList lines =
            wrap_message(curve->label, page->notation, page->style.width - INDENT - KEY_WIDTH);
        for (int line = 0; line < lines.count; line++) {
            page_add_text(page, SGR_PLAIN, "", INDENT);
            page_add_text(page, curve_styles[curve->style_index].sgr,
                          line ? "" : format_legend_key(canvas, curve), KEY_WIDTH);
            buffer_printf(&page->text, "%s\n", lines.items[line]);
        }
    }
}

void page_add_plot(Page *page, const Plot *plot) {
    Ticks ticks = compute_ticks(plot->y, ROW_COUNT / 2 - 1);
    int margin = measure_labels(ticks) + 3, available = page->style.width - margin - 3;
    int columns = max_int(MIN_COLUMNS, min_int(available, MAX_COLUMNS));
    TextCanvas canvas = {plot, page->style.ascii, columns,
                         NEW_ARRAY(TextCell, columns * ROW_COUNT)};
    draw_curves(&canvas);
    if (plot->title)
        page_add_paragraph(page, SGR_BOLD, plot->title);
    if (plot->y.label)
        page_add_paragraph(page, SGR_PLAIN, format_message("  %p", plot->y.label));
    for (int row = 0; row < ROW_COUNT; row++)
        add_row(page, &canvas, row, ticks, margin);
    add_x_axis(page, &canvas, margin);
    add_legend(page, &canvas);
}
