// Lays out numbered steps: text beside mathematics if both fit, else text above mathematics.
#include "priori.h"
#include "render/characters.h"
#include "render/page.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <limits.h>

enum { MARGIN = 5, GAP = 4, MIN_TEXT_WIDTH = 24, STACKED_INDENT = 4, MAX_RELATION_COLUMN = 28 };

typedef struct {
    const Step *step;
    StringList math; // unwrapped
    int offset;      // indent that aligns a leading relation with the previous one
} StepRow;

static StepRow *measure_rows(const Page *page, const Derivation *steps) {
    StepRow *rows = NEW_ARRAY(StepRow, steps->count);
    int last_relation = 0;
    for (int i = 0; i < steps->count; i++) {
        rows[i].step = steps->steps[i];
        if (!rows[i].step->math)
            continue;
        rows[i].math = wrap_message(rows[i].step->math, page->notation, INT_MAX);
        int relation = find_relation_column(rows[i].math.items[0]);
        if (relation == 0)
            rows[i].offset = last_relation;
        else
            last_relation = relation > 0 && relation <= MAX_RELATION_COLUMN ? relation : 0;
    }
    return rows;
}

// Returns the width of the text column, or 0 if the mathematics must go below the text.
static int compute_text_column_width(const Page *page, const StepRow *rows, int count) {
    int text_columns = 1, math_columns = 0;
    for (int i = 0; i < count; i++) {
        if (rows[i].math.count == 0)
            continue;
        int width = measure_text_width(render_message(rows[i].step->text, page->notation));
        text_columns = max_int(text_columns, width);
        math_columns = max_int(math_columns, rows[i].offset + measure_lines_width(rows[i].math));
    }
    int available = page->style.width - MARGIN - GAP - math_columns;
    if (available >= text_columns)
        return text_columns;
    return available >= MIN_TEXT_WIDTH && 5 * available >= 2 * text_columns ? available : 0;
}

static void add_margin(Page *page, bool is_first_line) {
    if (is_first_line && page->style.steps == STEPS_PAUSE && page->step_count > 0)
        buffer_append_char(&page->text, PRIORI_PAUSE_MARK);
    page_add_text(page, SGR_FAINT, is_first_line ? string_format("%3d", ++page->step_count) : "",
                  MARGIN);
}

static void add_two_column_step(Page *page, const StepRow *row, int column) {
    StringList text_lines = wrap_message(row->step->text, page->notation, column);
    for (int i = 0; i < text_lines.count || i < row->math.count; i++) {
        add_margin(page, i == 0);
        page_add_text(page, SGR_PLAIN, get_line(text_lines, i), column + GAP + row->offset);
        page_end_line(page, 0, SGR_PLAIN, get_line(row->math, i));
    }
}

static void add_stacked_step(Page *page, const StepRow *row) {
    int available = page->style.width - MARGIN;
    StringList text_lines = wrap_message(row->step->text, page->notation, available);
    for (int i = 0; i < text_lines.count; i++) {
        add_margin(page, i == 0);
        page_end_line(page, 0, SGR_PLAIN, text_lines.items[i]);
    }
    if (row->math.count == 0)
        return;
    int indent = STACKED_INDENT + (row->offset < available / 3 ? row->offset : 0);
    StringList math = wrap_message(row->step->math, page->notation, available - indent);
    for (int i = 0; i < math.count; i++)
        page_end_line(page, MARGIN + indent, SGR_PLAIN, math.items[i]);
}

void page_add_steps(Page *page, const Derivation *steps) {
    const StepRow *rows = measure_rows(page, steps);
    int column = compute_text_column_width(page, rows, steps->count);
    for (int i = 0; i < steps->count; i++)
        if (column > 0 && rows[i].math.count > 0)
            add_two_column_step(page, &rows[i], column);
        else
            add_stacked_step(page, &rows[i]);
}

void page_add_conclusion(Page *page, const Derivation *steps) {
    const StepRow *rows = measure_rows(page, steps);
    const Message *conclusion = NULL;
    const char *lhs = "";
    for (int i = 0; i < steps->count; i++) {
        const char *line = get_line(rows[i].math, 0);
        int relation = find_relation_column(line);
        if (relation > 0)
            lhs = string_copy(line, measure_fitting_prefix(line, relation));
        if (*line)
            conclusion = format_message("%s%p", relation == 0 ? lhs : "", rows[i].step->math);
    }
    if (conclusion)
        page_add_paragraph(page, SGR_BOLD, conclusion);
}
