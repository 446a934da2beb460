// Formats the elements of a handout as Markdown, with mathematics as LaTeX between dollar signs.
#include "tutor/lesson/markup.h"

#include "render/characters.h"
#include "render/math.h"

#include <ctype.h>
#include <string.h>

static void append_escaped_text(StringBuffer *out, const char *text) {
    for (; *text; text++)
        buffer_printf(out, strchr("\\`*_[]<>$|&#~", *text) ? "\\%c" : "%c",
                      *text == '\n' ? ' ' : *text);
}

// Appends `math` between dollar signs, escaped so that a Markdown parser without math support finds
// no HTML tag, link or table delimiter in it.
static void append_math(StringBuffer *out, const Message *math) {
    buffer_append_char(out, '$');
    const char *latex = render_latex_math(math);
    bool has_column_rules = strstr(latex, "\\begin{array}");
    for (const char *cursor = latex; *cursor; cursor++)
        if (*cursor == '<')
            buffer_append(out, "\\lt{}");
        else if (*cursor == '\\' && cursor[1] && strchr("\\|", cursor[1]))
            buffer_append(out, *++cursor == '|' ? "\\Vert{}" : "\\\\");
        else if (*cursor == '|' && !has_column_rules)
            buffer_append(out, "\\vert{}");
        else if (*cursor == ']' && cursor[1] == '(')
            buffer_append(out, "] ");
        else
            buffer_append_char(out, (char)(*cursor == '\n' ? ' ' : *cursor));
    buffer_append_char(out, '$');
}

static const char *format_inline_text(const Message *text) {
    StringBuffer out = {0};
    for (int start = 0, end = 0; text && start < text->count; start = end) {
        while (end < text->count &&
               piece_is_math(&text->segments[end]) == piece_is_math(&text->segments[start]))
            end++;
        Message run = {end - start, text->segments + start};
        if (piece_is_math(run.segments))
            append_math(&out, &run);
        else
            append_escaped_text(&out, render_message(&run, NOTATION_UNICODE));
    }
    return buffer_get_string(&out);
}

// Returns a run of at least `min_length` backticks that is longer than any run in `code`.
static const char *build_code_fence(const char *code, size_t min_length) {
    for (const char *cursor = code; (cursor = strchr(cursor, '`')); cursor += strspn(cursor, "`"))
        min_length = strspn(cursor, "`") >= min_length ? strspn(cursor, "`") + 1 : min_length;
    StringBuffer fence = {0};
    while (fence.length < min_length)
        buffer_append_char(&fence, '`');
    return buffer_get_string(&fence);
}

static const char *format_markdown_span(SpanKind kind, const Message *text) {
    if (kind != SPAN_CODE)
        return string_format(kind == SPAN_EMPHASIS ? "*%s*" : "%s", format_inline_text(text));
    const char *code = render_message(text, NOTATION_UNICODE), *fence = build_code_fence(code, 1);
    return string_format(fence[1] ? "%s %s %s" : "%s%s%s", fence, code, fence);
}

static const char *format_markdown_heading(int level, const char *text) {
    return string_format("%.*s %s\n\n", level, "######", text);
}

static const char *format_markdown_paragraph(int level, const char *marker, const char *text) {
    if (!marker)
        return string_format("%s%s\n\n", level ? "> " : "", text);
    return string_format("%s%s%s %s\n\n", level > 1 ? "   " : "",
                         isalpha((unsigned char)*marker) ? "- " : "", marker, text);
}

static const char *format_markdown_code(const char *lines) {
    const char *text = convert_to_printable(lines), *fence = build_code_fence(text, 3);
    bool ends_with_newline = *text && text[strlen(text) - 1] == '\n';
    return string_format("%s\n%s%s%s\n\n", fence, text, ends_with_newline ? "" : "\n", fence);
}

static const char *format_markdown_block(const Block *block) {
    StringBuffer out = {0};
    const Table *table = block->table;
    for (int k = 0; block->kind == BLOCK_TABLE && k < table->cell_count; k++) {
        buffer_printf(&out, "| %s %s", format_inline_text(table->cells[k]),
                      (k + 1) % table->column_count ? "" : "|\n");
        for (int column = 0; k + 1 == table->column_count && column <= k; column++)
            buffer_append(&out, column < k ? "|---" : "|---|\n");
    }
    for (int k = 0; block->kind == BLOCK_STEPS && k < block->steps->count; k++) {
        const Step *step = block->steps->steps[k];
        buffer_printf(&out, "%d. %s%s%s\n", k + 1, format_inline_text(step->text),
                      step->math ? ": " : "", format_inline_text(step->math));
    }
    return out.length ? string_format("%s\n", buffer_get_string(&out)) : "";
}

static const char *format_markdown_figure(const char *file, const char *description) {
    StringBuffer out = {0};
    buffer_append(&out, "![");
    append_escaped_text(&out, description ? convert_to_printable(description) : "Figure");
    buffer_append(&out, "](");
    for (; *file; file++)
        buffer_printf(&out,
                      iscntrl((unsigned char)*file) || strchr(" ()<>\\", *file) ? "%%%02X" : "%c",
                      (unsigned char)*file);
    return string_format("%s)\n\n", convert_to_printable(buffer_get_string(&out)));
}

static const char *format_markdown_display(const Message *math) {
    StringBuffer out = {0};
    append_math(&out, math);
    return string_format("$%s$", buffer_get_string(&out));
}

static const char *format_markdown_question(const char *text, int line_count) {
    StringBuffer out = {0};
    buffer_append(&out, text);
    // An empty paragraph is about two lines high.
    for (int k = 0; k < line_count; k += 2)
        buffer_append(&out, "&nbsp;\n\n");
    return buffer_get_string(&out);
}

const Markup markdown_markup = {
    .preamble = "",
    .postamble = "",
    .figure_suffix = "svg",
    .image_suffixes = "png jpg pdf gif svg",
    .format_span = format_markdown_span,
    .format_heading = format_markdown_heading,
    .format_paragraph = format_markdown_paragraph,
    .format_code = format_markdown_code,
    .format_block = format_markdown_block,
    .format_figure = format_markdown_figure,
    .format_display = format_markdown_display,
    .name_lines = "Name: ______________________________ Student number: ______________\n\n",
    .format_question = format_markdown_question,
};
