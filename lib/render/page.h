// The terminal output buffer, shared by the files that lay out each kind of block.
#pragma once

#include "render/render.h"
#include "render/wrap.h"

// Parameters of the ANSI SGR (Select Graphic Rendition) escape sequence.
#define SGR_PLAIN ""
#define SGR_BOLD "1"
#define SGR_FAINT "2"
#define SGR_ERROR "1;31"

typedef struct {
    StringBuffer text;
    Style style;
    Notation notation;
    int step_count; // steps are numbered through the whole report
} Page;

// Appends `text`, padded to `width` columns, with the attributes `sgr` if colour is enabled.
void page_add_text(Page *page, const char *sgr, const char *text, int width);
// Appends `indent` spaces and `text`, with the attributes `sgr`, and ends the line.
void page_end_line(Page *page, int indent, const char *sgr, const char *text);
// Appends `text`, wrapped to the page width.
void page_add_paragraph(Page *page, const char *sgr, const Message *text);

// Appends `steps`, numbered.
void page_add_steps(Page *page, const Derivation *steps);
// Appends only the final result of `steps`.
void page_add_conclusion(Page *page, const Derivation *steps);
// Append a table or a plot, fitted to the page width.
void page_add_table(Page *page, const Table *table);
void page_add_plot(Page *page, const Plot *plot);
