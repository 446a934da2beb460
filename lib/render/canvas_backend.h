// What an image format implements. canvas.h describes the operations.
#pragma once

#include "render/canvas.h"

enum { TEXT_COLOUR = 0x222222 };

// The first member of each backend's own state.
struct Canvas {
    void (*extend_path)(Canvas *canvas, Vertex point, bool connected);
    void (*add_circle)(Canvas *canvas, Vertex centre, double radius);
    void (*stroke)(Canvas *canvas, const Stroke *stroke);
    void (*fill)(Canvas *canvas, unsigned colour, double opacity);
    void (*clip)(Canvas *canvas, Vertex top_left, Vertex size);
    double (*measure_text)(Canvas *canvas, const char *text, double size);
    void (*draw_text)(Canvas *canvas, Vertex point, const char *text, TextStyle style);
    bool (*close)(Canvas *canvas);
};

// Each is canvas_open for its formats: SVG, and PDF or PNG.
Canvas *open_svg_canvas(const ImageHeader *header, StringBuffer *bytes);
Canvas *open_cairo_canvas(const ImageHeader *header, StringBuffer *bytes);
