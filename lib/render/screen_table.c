// Lays out a table: in columns if they fit, else as one labelled record per row.
#include "render/page.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <limits.h>

enum { INDENT = 2, GAP = 3, MIN_COLUMN_WIDTH = 14 };

static const Message *get_table_cell(const Table *table, int row, int column) {
    int index = row * table->column_count + column;
    return index < table->cell_count ? table->cells[index] : NULL;
}

static int count_table_rows(const Table *table) {
    return (table->cell_count + table->column_count - 1) / table->column_count;
}

// Returns the column widths, narrowing the widest until `table` fits, or NULL if it cannot fit.
static int *compute_column_widths(const Page *page, const Table *table) {
    int *widths = NEW_ARRAY(int, table->column_count);
    for (int i = 0; i < table->cell_count; i++) {
        int width = measure_lines_width(wrap_message(table->cells[i], page->notation, INT_MAX));
        int j = i % table->column_count;
        widths[j] = max_int(widths[j], min_int(width, page->style.width));
    }
    for (;;) {
        int total = INDENT - GAP, widest = 0;
        for (int j = 0; j < table->column_count; j++) {
            total += widths[j] + GAP;
            widest = widths[j] > widths[widest] ? j : widest;
        }
        if (total <= page->style.width)
            return widths;
        if (--widths[widest] < MIN_COLUMN_WIDTH)
            return NULL;
    }
}

// Appends `row`. Returns false if it is blank and was omitted.
static bool add_row(Page *page, const Table *table, int row, const int *widths) {
    StringList *cells = NEW_ARRAY(StringList, table->column_count);
    int height = 0;
    for (int j = 0; j < table->column_count; j++) {
        cells[j] = wrap_message(get_table_cell(table, row, j), page->notation, widths[j]);
        if (cells[j].count > height && measure_lines_width(cells[j]) > 0)
            height = cells[j].count;
    }
    for (int line = 0; line < height; line++) {
        page_add_text(page, SGR_PLAIN, "", INDENT);
        for (int j = 0; j < table->column_count; j++)
            page_add_text(page, row == 0 ? SGR_BOLD : SGR_PLAIN, get_line(cells[j], line),
                          widths[j] + GAP);
        page_end_line(page, 0, SGR_PLAIN, "");
    }
    return height > 0;
}

static void add_header_separator(Page *page, const Table *table, const int *widths) {
    page_add_text(page, SGR_PLAIN, "", INDENT);
    for (int j = 0; j < table->column_count; j++) {
        StringBuffer rule = {0};
        for (int k = 0; k < widths[j]; k++)
            buffer_append(&rule, page->style.ascii ? "-" : "─");
        page_add_text(page, SGR_FAINT, buffer_get_string(&rule), widths[j] + GAP);
    }
    page_end_line(page, 0, SGR_PLAIN, "");
}

static void add_records(Page *page, const Table *table) {
    for (int row = 1; row < count_table_rows(table); row++) {
        for (int j = 0; j < table->column_count; j++) {
            const Message *label = get_table_cell(table, 0, j);
            bool has_label = *render_message(label, page->notation);
            page_add_paragraph(page, j == 0 ? SGR_BOLD : SGR_PLAIN,
                               format_message("%s%p%s%p", j == 0 ? "  " : "    ", label,
                                              has_label ? ": " : "",
                                              get_table_cell(table, row, j)));
        }
    }
}

void page_add_table(Page *page, const Table *table) {
    const int *widths = compute_column_widths(page, table);
    if (!widths)
        add_records(page, table);
    for (int row = 0; widths && row < count_table_rows(table); row++)
        if (add_row(page, table, row, widths) && row == 0)
            add_header_separator(page, table, widths);
}
