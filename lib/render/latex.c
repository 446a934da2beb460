// Renders a report as LaTeX for a document that uses amsmath and amssymb.
#include "render/render.h"

#include "render/characters.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <string.h>

// The line width of the article class, in characters of the Unicode rendering.
enum { PAGE_WIDTH = 72 };
// Less than 1, so that column widths rounded to two decimals cannot overfill the line.
static const double TABLE_WIDTH_FRACTION = 0.97;

static int measure_message(const Message *text) {
    return measure_text_width(render_message(text, NOTATION_UNICODE));
}

// Returns `math` in LaTeX with an & before its first top-level relation, or else at its start.
static const char *format_aligned_math(const Message *math) {
    static const char *const relations[] = {"=", "\\propto", "\\sim", "\\approx"};
    const char *text = render_latex_math(math);
    int depth = 0;
    for (const char *cursor = text; *cursor; cursor++) {
        depth += (strchr("{([", *cursor) || string_starts_with(cursor, "\\begin")) -
                 (strchr("})]", *cursor) || string_starts_with(cursor, "\\end"));
        for (int i = 0; depth == 0 && i < LENGTH(relations); i++)
            if (string_starts_with(cursor, relations[i]))
                return string_format("%.*s&%s", (int)(cursor - text), text, cursor);
    }
    return string_format("& %s", text);
}

static bool can_fit_side_by_side(const Derivation *steps) {
    int text_columns = 0, math_columns = 0;
    for (int i = 0; i < steps->count; i++) {
        text_columns = max_int(text_columns, measure_message(steps->steps[i]->text));
        math_columns = max_int(math_columns, measure_message(steps->steps[i]->math));
    }
    return text_columns + math_columns <= PAGE_WIDTH;
}

static void add_aligned_steps(StringBuffer *out, const Derivation *steps) {
    buffer_append(out, "\\begin{align*}\n");
    for (int i = 0; i < steps->count; i++)
        buffer_printf(
            out, "  &\\text{%s} & %s%s\n", render_message(steps->steps[i]->text, NOTATION_LATEX),
            format_aligned_math(steps->steps[i]->math), i + 1 < steps->count ? " \\\\" : "");
    buffer_append(out, "\\end{align*}\n");
}

static void add_listed_steps(StringBuffer *out, const Derivation *steps) {
    buffer_append(out, "\\begin{enumerate}\n");
    for (int i = 0; i < steps->count; i++) {
        const Step *step = steps->steps[i];
        buffer_printf(out, "  \\item{} %s\n", render_message(step->text, NOTATION_LATEX));
        if (step->math)
            buffer_printf(out, "    \\[ %s \\]\n", render_latex_math(step->math));
    }
    buffer_append(out, "\\end{enumerate}\n");
}

// Returns the tabular column specification: paragraph columns in proportion to their contents if
// `table` exceeds PAGE_WIDTH.
static const char *format_column_spec(const Table *table) {
    int count = table->column_count, *widths = NEW_ARRAY(int, count), total = 0;
    for (int i = 0; i < table->cell_count; i++)
        widths[i % count] = max_int(widths[i % count], measure_message(table->cells[i]) + 3);
    for (int j = 0; j < count; j++)
        total += widths[j];
    StringBuffer layout = {0};
    for (int j = 0; j < count; j++)
        if (total <= PAGE_WIDTH)
            buffer_append(&layout, "l");
        else
            buffer_printf(&layout, "p{\\dimexpr %.2f\\linewidth-2\\tabcolsep}",
                          TABLE_WIDTH_FRACTION * (widths[j] + 10) / (total + 10 * count));
    return buffer_get_string(&layout);
}

static void add_table(StringBuffer *out, const Table *table) {
    buffer_printf(out, "\\begin{center}\n\\begin{tabular}{%s}\n", format_column_spec(table));
    for (int i = 0; i < table->cell_count; i++) {
        const char *cell = render_message(table->cells[i], NOTATION_LATEX);
        // After \\ a bracket or a star would be read as its argument.
        buffer_printf(out, "%s%s%s", i % table->column_count ? " & " : "  ",
                      *cell == '[' || *cell == '*' ? "{}" : "", cell);
        if ((i + 1) % table->column_count == 0)
            buffer_append(out, i < table->column_count ? " \\\\ \\hline\n" : " \\\\\n");
    }
    buffer_append(out, "\\end{tabular}\n\\end{center}\n");
}

// Avoids the verbatim environment, which `code` could terminate.
static void add_code(StringBuffer *out, const Message *code) {
    buffer_append(out, "\\begin{flushleft}\\ttfamily\n");
    for (const char *rest = render_message(code, NOTATION_UNICODE); *rest;) {
        size_t length = strcspn(rest, "\n");
        buffer_printf(out, "\\mbox{}%s\\par\n", escape_latex_text(string_copy(rest, length)));
        rest += length + (rest[length] == '\n');
    }
    buffer_append(out, "\\end{flushleft}\n");
}

static const char *render_latex_block(const Block *block) {
    StringBuffer out = {0};
    const Derivation *steps = block->kind == BLOCK_STEPS ? block->steps : NULL;
    if (steps && steps->count > 0)
        (can_fit_side_by_side(steps) ? add_aligned_steps : add_listed_steps)(&out, steps);
    else if (block->kind == BLOCK_TABLE && block->table->cell_count > 0)
        add_table(&out, block->table);
    else if (block->kind == BLOCK_CODE)
        add_code(&out, block->message);
    else if (block->message)
        buffer_printf(&out, block->kind == BLOCK_HEADING ? "\\subsection*{%s}\n" : "%s\n",
                      render_message(block->message, NOTATION_LATEX));
    return buffer_get_string(&out);
}

const char *render_latex(const Report *report) {
    StringBuffer out = {0};
    for (int i = 0; i < report->block_count; i++) {
        const char *text = render_latex_block(&report->blocks[i]);
        if (*text && out.length > 0 && report->blocks[i].kind != BLOCK_STEPS)
            buffer_append_char(&out, '\n');
        buffer_append(&out, text);
    }
    return buffer_get_string(&out);
}
