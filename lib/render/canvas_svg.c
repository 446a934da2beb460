// Writes SVG with presentation attributes only, and no identifiers, so that any number of images
// can be inlined in a page. Text and greys derive from `currentColor`: a page with a dark theme
// sets `color` on the root element, and hides the rectangle of class "background".
#include "render/canvas_backend.h"
#include "render/characters.h"
#include "runtime/heap.h"

#include <math.h>

// The viewer chooses the font, so widths are estimates. This is the mean for letters and digits in
// DejaVu Sans, the widest of the usual sans-serif fonts, as a fraction of the font size.
static const double CHARACTER_WIDTH = 0.6;

// A vertex is omitted if the path then passes within this vertical distance of it, in points. A
// smooth curve keeps about a fifth of its vertices, and a browser draws it that much sooner.
static const double MAX_PATH_ERROR = 0.05;

// The last segment of a path, which is written once it cannot be extended to the right.
typedef struct {
    Vertex start, end;
    double min_slope, max_slope; // of the lines from `start` that pass every omitted vertex
    bool is_pending;
} PathSegment;

typedef struct {
    Canvas operations;
    StringBuffer *bytes, path;
    PathSegment segment;
    int viewport_count; // the <svg> elements that are open
} SvgCanvas;

static SvgCanvas *get_state(Canvas *canvas) {
    return (SvgCanvas *)canvas;
}

// Appends `text` as character data. XML has no way to write a control character, U+FFFE or U+FFFF.
static void append_escaped_text(StringBuffer *bytes, const char *text) {
    for (const char *cursor = convert_to_printable(text); *cursor;) {
        const char *start = cursor;
        uint32_t code_point = read_code_point(&cursor);
        if (code_point == '<' || code_point == '>' || code_point == '&')
            buffer_printf(bytes, "&#%u;", (unsigned)code_point);
        else if (code_point != 0xFFFE && code_point != 0xFFFF)
            buffer_append_bytes(bytes, start, (size_t)(cursor - start));
    }
}

// Appends the attributes that paint `property`, which is "fill" or "stroke".
static void append_paint(StringBuffer *bytes, const char *property, unsigned colour,
                         double opacity) {
    unsigned blue = colour & 0xFF;
    if (colour == blue * 0x010101) {
        opacity *= fmin(1, (255.0 - blue) / (255 - (TEXT_COLOUR & 0xFF)));
        buffer_printf(bytes, " %s=\"currentColor\"", property);
    } else {
        buffer_printf(bytes, " %s=\"#%06X\"", property, colour);
    }
    if (opacity < 1)
        buffer_printf(bytes, " %s-opacity=\"%.2f\"", property, opacity);
}

// Appends `value` to two decimal places, without printf, since a slider redraws each frame.
static void append_coordinate(StringBuffer *path, double value) {
    char text[32], *end = text + sizeof text, *start = end;
    unsigned long hundredths = (unsigned long)lround(100 * fabs(value));
    for (int k = 0; k < 3 || hundredths; k++, hundredths /= 10) {
        if (k == 2)
            *--start = '.';
        *--start = (char)('0' + hundredths % 10);
    }
    if (value < 0)
        *--start = '-';
    buffer_append_bytes(path, start, (size_t)(end - start));
}

static void append_vertex(StringBuffer *path, char command, Vertex point) {
    buffer_append_char(path, command);
    append_coordinate(path, point.x);
    buffer_append_char(path, ' ');
    append_coordinate(path, point.y);
}

static void flush_segment(SvgCanvas *svg) {
    if (svg->segment.is_pending)
        append_vertex(&svg->path, 'L', svg->segment.end);
    svg->segment.is_pending = false;
}

// Moves the end of `segment` to `point`. Returns false if that would exceed MAX_PATH_ERROR.
static bool extend_segment(PathSegment *segment, Vertex point) {
    Vertex start = segment->start, end = segment->end;
    if (!segment->is_pending || !(start.x < end.x && end.x < point.x))
        return false;
    double width = end.x - start.x, height = end.y - start.y;
    segment->min_slope = fmax(segment->min_slope, (height - MAX_PATH_ERROR) / width);
    segment->max_slope = fmin(segment->max_slope, (height + MAX_PATH_ERROR) / width);
    double slope = (point.y - start.y) / (point.x - start.x);
    if (!(segment->min_slope <= slope && slope <= segment->max_slope))
        return false;
    segment->end = point;
    return true;
}

static void extend_path(Canvas *canvas, Vertex point, bool connected) {
    SvgCanvas *svg = get_state(canvas);
    bool is_line = connected && svg->path.length > 0;
    if (is_line && extend_segment(&svg->segment, point))
        return;
    flush_segment(svg);
    svg->segment = (PathSegment){svg->segment.end, point, -INFINITY, INFINITY, is_line};
    if (!is_line)
        append_vertex(&svg->path, 'M', point);
}

static void add_circle(Canvas *canvas, Vertex centre, double radius) {
    extend_path(canvas, (Vertex){centre.x - radius, centre.y}, false);
    for (int direction = 1; direction >= -1; direction -= 2)
        buffer_printf(&get_state(canvas)->path, "a%g %g 0 0 0 %g 0", radius, radius,
                      2 * direction * radius);
}

// Opens an element for the current path and clears the path. Returns false if it is empty.
static bool begin_path_element(SvgCanvas *svg) {
    if (svg->path.length == 0)
        return false;
    flush_segment(svg);
    buffer_printf(svg->bytes, "<path d=\"%s\"", buffer_get_string(&svg->path));
    svg->path = (StringBuffer){0};
    return true;
}

static void stroke_path(Canvas *canvas, const Stroke *stroke) {
    SvgCanvas *svg = get_state(canvas);
    if (!begin_path_element(svg))
        return;
    append_paint(svg->bytes, "stroke", stroke->colour, 1);
    buffer_printf(svg->bytes, " stroke-width=\"%g", stroke->width);
    for (int k = 0; k < stroke->dash_count; k++)
        buffer_printf(svg->bytes, k == 0 ? "\" stroke-dasharray=\"%g" : " %g", stroke->dashes[k]);
    buffer_append(svg->bytes, "\"/>\n");
}

static void fill_path(Canvas *canvas, unsigned colour, double opacity) {
    SvgCanvas *svg = get_state(canvas);
    if (!begin_path_element(svg))
        return;
    append_paint(svg->bytes, "fill", colour, opacity);
    buffer_append(svg->bytes, "/>\n");
}

// A nested viewport clips its contents, and unlike <clipPath> needs no identifier.
static void clip_to_rectangle(Canvas *canvas, Vertex top_left, Vertex size) {
    SvgCanvas *svg = get_state(canvas);
    buffer_printf(svg->bytes,
                  "<svg x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" viewBox=\"%g %g %g %g\">\n",
                  top_left.x, top_left.y, size.x, size.y, top_left.x, top_left.y, size.x, size.y);
    svg->viewport_count++;
}

static double measure_text(Canvas *canvas, const char *text, double size) {
    (void)canvas;
    return CHARACTER_WIDTH * size * measure_text_width(text);
}

static void draw_text(Canvas *canvas, Vertex point, const char *text, TextStyle style) {
    static const char *const anchors[] = {"start", "middle", "end"};
    StringBuffer *bytes = get_state(canvas)->bytes;
    buffer_printf(bytes, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\" text-anchor=\"%s\"",
                  point.x, point.y, style.size, anchors[lround(2 * style.anchor)]);
    if (style.is_vertical)
        buffer_printf(bytes, " transform=\"rotate(-90 %.1f %.1f)\"", point.x, point.y);
    buffer_append(bytes, " fill=\"currentColor\">");
    append_escaped_text(bytes, text);
    buffer_append(bytes, "</text>\n");
}

static bool close_canvas(Canvas *canvas) {
    SvgCanvas *svg = get_state(canvas);
    for (; svg->viewport_count > 0; svg->viewport_count--)
        buffer_append(svg->bytes, "</svg>\n");
    return true;
}

Canvas *open_svg_canvas(const ImageHeader *header, StringBuffer *bytes) {
    SvgCanvas *svg = NEW(SvgCanvas);
    *svg = (SvgCanvas){{extend_path, add_circle, stroke_path, fill_path, clip_to_rectangle,
                        measure_text, draw_text, close_canvas},
                       bytes,
                       .viewport_count = 1};
    int width = header->size.width, height = header->size.height;
    buffer_printf(bytes,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%dpt\""
                  " height=\"%dpt\" viewBox=\"0 0 %d %d\" color=\"#%06X\" fill=\"none\""
                  " font-family=\"DejaVu Sans, sans-serif\" stroke-linecap=\"round\""
                  " stroke-linejoin=\"round\">\n<title>",
                  width, height, width, height, (unsigned)TEXT_COLOUR);
    append_escaped_text(bytes, header->title);
    buffer_append(bytes, "</title>\n<desc>");
    append_escaped_text(bytes, header->description);
    buffer_printf(bytes,
                  "</desc>\n<rect class=\"background\" width=\"%d\" height=\"%d\""
                  " fill=\"#FFFFFF\"/>\n",
                  width, height);
    return &svg->operations;
}
