// Draws lines, shapes and text in any image format. Coordinates are in points, from the top left.
#pragma once

#include "render/render.h"

typedef struct Canvas Canvas;

typedef struct {
    double x, y;
} Vertex;

typedef struct {
    double width;
    unsigned colour; // 0xRRGGBB
    int dash_count;
    double dashes[4];
} Stroke;

typedef struct {
    double size;
    double anchor;    // the fraction of the text's width before its position: 0, 0.5 or 1
    bool is_vertical; // rotated 90° anticlockwise
} TextStyle;

typedef struct {
    ImageFormat format;
    ImageSize size;
    const char *title, *description; // for screen readers; only SVG stores them
} ImageHeader;

// canvas_open creates a white canvas; canvas_close finishes writing the image to `bytes`. If Cairo
// fails, they set an error and return NULL or false.
Canvas *canvas_open(const ImageHeader *header, StringBuffer *bytes);
bool canvas_close(Canvas *canvas);

// Adds `point` to the path: as a line segment if `connected`, else as the start of a subpath.
void canvas_extend_path(Canvas *canvas, Vertex point, bool connected);
// Adds a circle to the path, as a new subpath.
void canvas_add_circle(Canvas *canvas, Vertex centre, double radius);
// Stroke or fill the current path, and clear it.
void canvas_stroke(Canvas *canvas, const Stroke *stroke);
void canvas_fill(Canvas *canvas, unsigned colour, double opacity);
// Confines all later drawing to a rectangle.
void canvas_clip(Canvas *canvas, Vertex top_left, Vertex bottom_right);

// Returns the width of `text` at font size `size`, in points.
double canvas_measure_text(Canvas *canvas, const char *text, double size);
// Draws `text` with its baseline through `point`.
void canvas_draw_text(Canvas *canvas, Vertex point, const char *text, TextStyle style);
