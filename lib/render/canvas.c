#include "render/canvas_backend.h"

Canvas *canvas_open(const ImageHeader *header, StringBuffer *bytes) {
    return (header->format == IMAGE_SVG ? open_svg_canvas : open_cairo_canvas)(header, bytes);
}

bool canvas_close(Canvas *canvas) {
    return canvas->close(canvas);
}

void canvas_extend_path(Canvas *canvas, Vertex point, bool connected) {
    canvas->extend_path(canvas, point, connected);
}

void canvas_add_circle(Canvas *canvas, Vertex centre, double radius) {
    canvas->add_circle(canvas, centre, radius);
}

void canvas_stroke(Canvas *canvas, const Stroke *stroke) {
    canvas->stroke(canvas, stroke);
}

void canvas_fill(Canvas *canvas, unsigned colour, double opacity) {
    canvas->fill(canvas, colour, opacity);
}

void canvas_clip(Canvas *canvas, Vertex top_left, Vertex bottom_right) {
    Vertex size = {bottom_right.x - top_left.x, bottom_right.y - top_left.y};
    canvas->clip(canvas, top_left, size);
}

double canvas_measure_text(Canvas *canvas, const char *text, double size) {
    return canvas->measure_text(canvas, text, size);
}

void canvas_draw_text(Canvas *canvas, Vertex point, const char *text, TextStyle style) {
    canvas->draw_text(canvas, point, text, style);
}
