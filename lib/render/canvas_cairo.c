// Draws PDF and PNG through Cairo, which is loaded on first use to keep start-up fast.
#include "render/canvas_backend.h"

#ifdef CAIRO_LIBRARY

#include "runtime/heap.h"

#include <cairo-pdf.h>
#include <cairo.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Kept low because pixel compression dominates the time to write a PNG.
static const double PIXELS_PER_POINT = 1.5;

// clang-format off
#define CAIRO_FUNCTIONS(X)                                                                         \
    X(arc) X(clip) X(create) X(destroy) X(fill) X(image_surface_create) X(line_to) X(move_to)      \
    X(new_path) X(new_sub_path) X(paint) X(pdf_surface_create_for_stream) X(rectangle) X(restore)  \
    X(rotate) X(save) X(scale) X(select_font_face) X(set_dash) X(set_font_size) X(set_line_cap)    \
    X(set_line_join) X(set_line_width) X(set_source_rgba) X(show_text) X(status)                   \
    X(status_to_string) X(stroke) X(surface_destroy) X(surface_finish)                             \
    X(surface_write_to_png_stream) X(text_extents) X(translate)
// clang-format on

#define DECLARE_MEMBER(name) __typeof__(cairo_##name) *(name);
#define DEFINE_ENTRY(name) {"cairo_" #name, &cairo.name},

static struct { CAIRO_FUNCTIONS(DECLARE_MEMBER) } cairo;

static void *library;

typedef struct {
    Canvas operations;
    ImageFormat format;
    StringBuffer *bytes;
    cairo_surface_t *surface;
    cairo_t *context;
} CairoCanvas;

static cairo_t *get_context(Canvas *canvas) {
    return ((CairoCanvas *)canvas)->context;
}

// Frees the font caches that Cairo and Fontconfig otherwise keep until exit.
static void release_fonts(void) {
    static const char *const names[] = {"cairo_debug_reset_static_data", "FcFini"};
    for (int i = 0; i < LENGTH(names); i++) {
        void *address = dlsym(library, names[i]);
        void (*release)(void) = NULL;
        memcpy(&release, &address, sizeof address);
        if (release)
            release();
    }
}

static bool load_cairo(void) {
    static const struct {
        const char *name;
        void *slot;
    } entries[] = {CAIRO_FUNCTIONS(DEFINE_ENTRY)};
    bool is_first = !library;
    library = dlopen(CAIRO_LIBRARY, RTLD_LAZY);
    for (int i = 0; i < LENGTH(entries); i++) {
        void *function = library ? dlsym(library, entries[i].name) : NULL;
        if (!function) {
            set_io_error("Saving a PDF or PNG image requires the Cairo library: %s.", dlerror());
            return set_error_hint("On Debian or Ubuntu, install libcairo2.");
        }
        memcpy(entries[i].slot, &function, sizeof function);
    }
    if (is_first)
        atexit(release_fonts);
    return true;
}

static cairo_status_t add_bytes(void *text, const unsigned char *bytes, unsigned length) {
    buffer_append_bytes(text, (const char *)bytes, length);
    return CAIRO_STATUS_SUCCESS;
}

static void set_colour(Canvas *canvas, unsigned colour, double opacity) {
    cairo.set_source_rgba(get_context(canvas), (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0,
                          (colour & 0xFF) / 255.0, opacity);
}

static void extend_path(Canvas *canvas, Vertex point, bool connected) {
    (connected ? cairo.line_to : cairo.move_to)(get_context(canvas), point.x, point.y);
}

static void add_circle(Canvas *canvas, Vertex centre, double radius) {
    cairo.new_sub_path(get_context(canvas));
    cairo.arc(get_context(canvas), centre.x, centre.y, radius, 0, 2 * M_PI);
}

static void stroke_path(Canvas *canvas, const Stroke *stroke) {
    set_colour(canvas, stroke->colour, 1);
    cairo.set_line_width(get_context(canvas), stroke->width);
    cairo.set_dash(get_context(canvas), stroke->dashes, stroke->dash_count, 0);
    cairo.stroke(get_context(canvas));
}

static void fill_path(Canvas *canvas, unsigned colour, double opacity) {
    set_colour(canvas, colour, opacity);
    cairo.fill(get_context(canvas));
}

static void clip_to_rectangle(Canvas *canvas, Vertex top_left, Vertex size) {
    cairo.rectangle(get_context(canvas), top_left.x, top_left.y, size.x, size.y);
    cairo.clip(get_context(canvas));
}

static double measure_text(Canvas *canvas, const char *text, double size) {
    cairo_text_extents_t extents;
    cairo.set_font_size(get_context(canvas), size);
    cairo.text_extents(get_context(canvas), text, &extents);
    return extents.x_advance;
}

static void draw_text(Canvas *canvas, Vertex point, const char *text, TextStyle style) {
    double width = measure_text(canvas, text, style.size);
    cairo.save(get_context(canvas));
    cairo.translate(get_context(canvas), point.x, point.y);
    cairo.rotate(get_context(canvas), style.is_vertical ? -M_PI / 2 : 0);
    cairo.move_to(get_context(canvas), -style.anchor * width, 0);
    set_colour(canvas, TEXT_COLOUR, 1);
    cairo.show_text(get_context(canvas), text);
    cairo.new_path(get_context(canvas));
    cairo.restore(get_context(canvas));
}

static bool close_canvas(Canvas *canvas) {
    CairoCanvas *state = (CairoCanvas *)canvas;
    cairo_status_t status = cairo.status(state->context);
    cairo.destroy(state->context);
    if (status == CAIRO_STATUS_SUCCESS && state->format == IMAGE_PNG)
        status = cairo.surface_write_to_png_stream(state->surface, add_bytes, state->bytes);
    cairo.surface_finish(state->surface);
    cairo.surface_destroy(state->surface);
    return status == CAIRO_STATUS_SUCCESS ||
           set_io_error("The image could not be drawn: %s.", cairo.status_to_string(status));
}

Canvas *open_cairo_canvas(const ImageHeader *header, StringBuffer *bytes) {
    if (!load_cairo())
        return NULL;
    CairoCanvas *state = NEW(CairoCanvas);
    *state = (CairoCanvas){{extend_path, add_circle, stroke_path, fill_path, clip_to_rectangle,
                            measure_text, draw_text, close_canvas},
                           .format = header->format,
                           .bytes = bytes};
    double scale = header->format == IMAGE_PNG ? PIXELS_PER_POINT : 1;
    double width = scale * header->size.width, height = scale * header->size.height;
    state->surface = header->format == IMAGE_PNG
                         ? cairo.image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height)
                         : cairo.pdf_surface_create_for_stream(add_bytes, bytes, width, height);
    state->context = cairo.create(state->surface);
    cairo.scale(state->context, scale, scale);
    set_colour(&state->operations, 0xFFFFFF, 1);
    cairo.paint(state->context);
    cairo.select_font_face(state->context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                           CAIRO_FONT_WEIGHT_NORMAL);
    cairo.set_line_cap(state->context, CAIRO_LINE_CAP_ROUND);
    cairo.set_line_join(state->context, CAIRO_LINE_JOIN_ROUND);
    return &state->operations;
}

#else

Canvas *open_cairo_canvas(const ImageHeader *header, StringBuffer *bytes) {
    (void)header;
    (void)bytes;
    set_io_error("This version of priori cannot write PDF or PNG images.");
    set_error_hint("Save the plot as an .svg file.");
    return NULL;
}

#endif
