// Renders a report as terminal text, JSON or LaTeX, and a plot as an image.
#pragma once

#include "plot/plot.h"
#include "report/report.h"
#include "runtime/string_buffer.h"

typedef enum { STEPS_ALL, STEPS_PAUSE, STEPS_OFF } StepMode;

enum { DEFAULT_WIDTH = 100 };

typedef struct {
    int width; // in columns; 0 means DEFAULT_WIDTH
    bool ascii, colour;
    StepMode steps;
} Style;

// Returns the blocks of `report`, or its error, as newline-terminated lines; "" if it is empty.
const char *render_report(const Report *report, const Style *style);

typedef struct {
    int line, column;           // 1-based; the statement's start if the error has no position
    const char *before, *after; // the source line before and after the location
} ErrorLocation;

// Returns the location of `report->error` in `report->source`.
ErrorLocation locate_error(const Report *report);

// Returns `report` as one line of JSON, terminated by a newline.
const char *render_json(const Report *report);

// Returns `report` as lines of LaTeX that needs amsmath and amssymb. Plots are omitted.
const char *render_latex(const Report *report);

typedef enum { IMAGE_NONE, IMAGE_SVG, IMAGE_PDF, IMAGE_PNG } ImageFormat;

// Returns the format for the extension of `path`, ignoring case, or IMAGE_NONE.
ImageFormat detect_image_format(const char *path);

typedef struct {
    int width, height; // in points; tick labels are 15 points high
} ImageSize;

// Append the image to `bytes`, at 800 by 450 points or at `size`, which is at least 400 by 300. PDF
// and PNG need Cairo: if it cannot be loaded or fails, they set an error and return false.
bool render_image(const Plot *plot, ImageFormat format, StringBuffer *bytes);
bool render_sized_image(const Plot *plot, ImageFormat format, ImageSize size, StringBuffer *bytes);
