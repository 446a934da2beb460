// Renders a report as text for a terminal or a pipe.

#include "render/characters.h"
#include "render/expr_writer.h"
#include "render/page.h"
#include "runtime/integers.h"

#include <string.h>

enum { MIN_PAGE_WIDTH = 20 };

void page_add_text(Page *page, const char *sgr, const char *text, int width) {
    bool is_styled = page->style.colour && *sgr && *text;
    buffer_append(&page->text, is_styled ? string_format("\x1b[%sm%s\x1b[0m", sgr, text) : text);
    buffer_append_padded(&page->text, "", width - measure_text_width(text));
}

void page_end_line(Page *page, int indent, const char *sgr, const char *text) {
    buffer_append_padded(&page->text, "", indent);
    page_add_text(page, sgr, text, 0);
    while (page->text.length > 0 && page->text.bytes[page->text.length - 1] == ' ')
        page->text.length--;
    buffer_append_char(&page->text, '\n');
}

void page_add_paragraph(Page *page, const char *sgr, const Message *text) {
    StringList lines = wrap_message(text, page->notation, page->style.width);
    for (int i = 0; i < lines.count; i++)
        page_end_line(page, 0, sgr, lines.items[i]);
}

static const char *sanitize_text(const Page *page, const char *text) {
    return page->style.ascii ? convert_to_ascii(text) : convert_to_printable(text);
}

ErrorLocation locate_error(const Report *report) {
    ErrorLocation location = {.line = report->line, .column = max_int(report->column, 1)};
    const char *source = report->source ? report->source : "";
    const char *cursor = source, *line_start = source;
    while (*cursor && cursor - source < report->error.position) {
        location.column++;
        if (read_code_point(&cursor) == '\n') {
            location.line++;
            location.column = 1;
            line_start = cursor;
        }
    }
    location.before = string_copy(line_start, (size_t)(cursor - line_start));
    location.after = string_copy(cursor, strcspn(cursor, "\n"));
    return location;
}

// Appends the source line at `location`, truncated around the caret if it exceeds the page width.
static void add_source_line(Page *page, ErrorLocation location, bool has_caret) {
    const char *before = sanitize_text(page, location.before),
               *after = sanitize_text(page, location.after);
    int available = page->style.width - 2, excess = measure_text_width(before) - 2 * available / 3;
    if (excess > 0 && measure_text_width(before) + measure_text_width(after) >= available)
        before = string_format("...%s", before + measure_fitting_prefix(before, excess + 3));
    available -= measure_text_width(before);
    if (measure_text_width(after) > available)
        after = string_format("%.*s...", (int)measure_fitting_prefix(after, available - 3), after);
    page_end_line(page, 2, SGR_PLAIN, string_format("%s%s", before, after));
    if (has_caret)
        page_end_line(page, 2 + measure_text_width(before), SGR_ERROR, "^");
}

static void add_error(Page *page, const Report *report) {
    if (report->error.kind == ERROR_INTERRUPT) {
        page_add_paragraph(page, SGR_PLAIN, report->error.message);
        return;
    }
    ErrorLocation location = locate_error(report);
    if (report->file)
        buffer_printf(&page->text, "%s:%d:%d:\n", sanitize_text(page, report->file), location.line,
                      location.column);
    if (*location.before || *location.after)
        add_source_line(page, location, report->error.position != NO_POSITION);
    static const char label[] = "Error:";
    StringList lines = wrap_message(format_message("%s %p", label, report->error.message),
                                    page->notation, page->style.width);
    page_add_text(page, SGR_ERROR, label, 0);
    for (int i = 0; i < lines.count; i++)
        page_end_line(page, 0, SGR_PLAIN, lines.items[i] + (i == 0 ? strlen(label) : 0));
    if (report->error.hint)
        page_add_paragraph(page, SGR_PLAIN, report->error.hint);
}

static bool is_empty_block(const Block *block) {
    return block->kind == BLOCK_WORKING ||
           (block->kind == BLOCK_STEPS && block->steps->count == 0) ||
           (block->kind == BLOCK_TABLE && block->table->cell_count == 0);
}

// Whether no non-empty result or derivation follows the block `after`.
static bool is_final_result(const Report *report, const Block *after) {
    for (const Block *block = report->blocks + report->block_count - 1; block > after; block--)
        if ((block->kind == BLOCK_RESULT || block->kind == BLOCK_STEPS) && !is_empty_block(block))
            return false;
    return true;
}

static void add_code(Page *page, const char *code) {
    buffer_printf(&page->text, has_suffix(code, "\n") ? "%s" : "%s\n", code);
}

static void add_block(Page *page, const Block *block) {
    static const char *const paragraph_sgr[] = {[BLOCK_HEADING] = SGR_BOLD,
                                                [BLOCK_RESULT] = SGR_BOLD,
                                                [BLOCK_TEXT] = SGR_PLAIN,
                                                [BLOCK_NOTE] = SGR_FAINT};
    if (block->kind == BLOCK_CODE)
        add_code(page, render_message(block->message, page->notation));
    else if (block->kind == BLOCK_STEPS)
        page_add_steps(page, block->steps);
    else if (block->kind == BLOCK_TABLE)
        page_add_table(page, block->table);
    else if (block->kind == BLOCK_PLOT)
        page_add_plot(page, block->plot);
    else
        page_add_paragraph(page, paragraph_sgr[block->kind], block->message);
}

static bool is_paragraph(BlockKind kind) {
    return kind == BLOCK_TEXT || kind == BLOCK_RESULT || kind == BLOCK_NOTE;
}

static void add_blocks(Page *page, const Report *report) {
    BlockKind previous = BLOCK_HEADING; // after which no blank line is needed
    for (int i = 0; i < report->block_count; i++) {
        const Block *block = &report->blocks[i];
        bool is_hidden = block->kind == BLOCK_STEPS && page->style.steps == STEPS_OFF;
        if (is_empty_block(block) || (is_hidden && !is_final_result(report, block)))
            continue;
        BlockKind kind = is_hidden ? BLOCK_RESULT : block->kind;
        bool is_continuation =
            is_paragraph(kind) ? is_paragraph(previous) : kind == BLOCK_STEPS && previous == kind;
        if (previous != BLOCK_HEADING && !is_continuation)
            buffer_append_char(&page->text, '\n');
        if (is_hidden)
            page_add_conclusion(page, block->steps);
        else
            add_block(page, block);
        previous = kind;
    }
}

const char *render_report(const Report *report, const Style *style) {
    Page page = {.style = *style, .notation = style->ascii ? NOTATION_PLAIN : NOTATION_UNICODE};
    if (page.style.width < MIN_PAGE_WIDTH)
        page.style.width = style->width > 0 ? MIN_PAGE_WIDTH : DEFAULT_WIDTH;
    if (report->error.kind != ERROR_NONE)
        add_error(&page, report);
    else
        add_blocks(&page, report);
    return buffer_get_string(&page.text);
}
