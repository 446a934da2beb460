#include "render/wrap.h"

#include "render/characters.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <limits.h>
#include <string.h>

enum { MATH_SPACE = '\x1f', MAX_LABEL_LENGTH = 16, MATH_INDENT = 2 };

int measure_lines_width(StringList lines) {
    int max_width = 0;
    for (int i = 0; i < lines.count; i++)
        max_width = max_int(max_width, measure_text_width(lines.items[i]));
    return max_width;
}

const char *get_line(StringList lines, int row) {
    return row >= 0 && row < lines.count ? lines.items[row] : "";
}

void buffer_append_padded(StringBuffer *out, const char *text, int width) {
    buffer_append(out, text);
    for (int column = measure_text_width(text); column < width; column++)
        buffer_append_char(out, ' ');
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !string_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static const char *const relations[] = {"=", "∝", "~", "∼", "≈", "propto", NULL};

static int get_depth_change(char character) {
    return (character == '(' || character == '[' || character == '{') -
           (character == ')' || character == ']' || character == '}');
}

int find_relation_column(const char *line) {
    int depth = 0;
    for (const char *cursor = line; *cursor; cursor++) {
        depth += get_depth_change(*cursor);
        if (depth == 0 && (cursor == line || cursor[-1] == ' ') &&
            starts_with_any(cursor, relations))
            return measure_text_width(string_copy(line, (size_t)(cursor - line)));
    }
    return -1;
}

// Returns the penalty for a line break at `cursor`, or INT_MAX if a break is not allowed there.
static int compute_break_cost(const char *cursor, int depth) {
    static const char *const operators[] = {"+", "−", "-", "·", "×", NULL};
    if (*cursor == ' ')
        return cursor[-1] == '=' || cursor[1] == '=';
    if (*cursor == '*' || *cursor == '/')
        return 4 * depth + 4;
    if (*cursor != MATH_SPACE)
        return INT_MAX;
    if (starts_with_any(cursor + 1, relations))
        return depth > 0 ? 4 * depth + 5 : 1;
    return 4 * depth + (cursor[-1] == ',' ? 1 : starts_with_any(cursor + 1, operators) ? 2 : 4);
}

// Returns the byte offset, at most `max_length`, of the best line break. Updates `*depth` to the
// bracket depth there.
static size_t choose_line_break(const char *text, size_t max_length, int *depth) {
    size_t best = max_length;
    int min_cost = INT_MAX, current_depth = *depth;
    for (size_t i = 0; i <= max_length; current_depth += get_depth_change(text[i++])) {
        int cost = i > 0 ? compute_break_cost(text + i, max_int(current_depth, 0)) : INT_MAX;
        if (cost == INT_MAX)
            continue;
        cost += i < max_length / 4 ? 6 : 0;
        if (cost <= min_cost) {
            min_cost = cost;
            best = i;
            *depth = current_depth;
        }
    }
    return best;
}

// Returns the indent of continuation lines: the column after any leading spaces, bullet or label.
static int compute_hanging_indent(const char *text, int width) {
    size_t start = strspn(text, " ");
    const char *gap = strstr(text + start, "  ");
    if (string_starts_with(text + start, "- ") || string_starts_with(text + start, "• "))
        gap = strchr(text + start, ' ');
    if (gap && gap - text <= MAX_LABEL_LENGTH && !memchr(text, MATH_SPACE, (size_t)(gap - text)))
        start = (size_t)(gap - text) + strspn(gap, " ");
    int indent = measure_text_width(string_copy(text, start));
    return indent < width / 2 ? indent : 0;
}

static void add_line(StringList *lines, int indent, const char *text, size_t length) {
    StringBuffer line = {0};
    buffer_append_padded(&line, "", indent);
    for (size_t i = 0; i < length; i++)
        buffer_append_char(&line, (char)(text[i] == MATH_SPACE ? ' ' : text[i]));
    APPEND(lines->items, lines->count, buffer_get_string(&line));
}

static void wrap_paragraph(StringList *lines, const char *text, int width) {
    int hanging_indent = compute_hanging_indent(text, width), indent = 0, depth = 0;
    for (;;) {
        size_t max_length = measure_fitting_prefix(text, max_int(width - indent, 2));
        size_t end = text[max_length] ? choose_line_break(text, max_length, &depth) : max_length;
        add_line(lines, indent, text, end);
        text += end;
        indent = hanging_indent + (*text == ' ' ? 0 : MATH_INDENT);
        while (*text == ' ' || *text == MATH_SPACE)
            text++;
        if (!*text)
            return;
    }
}

static const char *get_matrix_bracket(Notation notation, int row, int count, bool right) {
    static const char *const brackets[2][3][2] = {{{"[[", "],"}, {" [", "],"}, {" [", "]]"}},
                                                  {{"⎡ ", " ⎤"}, {"⎢ ", " ⎥"}, {"⎣ ", " ⎦"}}};
    return brackets[notation == NOTATION_UNICODE][(row > 0) + (row == count - 1)][right];
}

static StringList format_matrix_rows(Expr matrix, Notation notation) {
    int count = matrix->count;
    StringList *columns = NEW_ARRAY(StringList, count), lines = {0};
    for (int j = 0; j < count; j++) {
        const char *format = notation == NOTATION_PLAIN && j + 1 < count ? "%m," : "%m";
        for (int i = 0; i < count; i++)
            APPEND(columns[j].items, columns[j].count,
                   render_message(format_message(format, matrix->args[i]->args[j]), notation));
    }
    for (int i = 0; i < count; i++) {
        StringBuffer line = {0};
        buffer_append(&line, get_matrix_bracket(notation, i, count, false));
        for (int j = 0; j < count; j++)
            buffer_append_padded(&line, columns[j].items[i],
                                 measure_lines_width(columns[j]) + (j + 1 < count ? 3 : 0));
        buffer_append(&line, get_matrix_bracket(notation, i, count, true));
        APPEND(lines.items, lines.count, buffer_get_string(&line));
    }
    return lines;
}

// Lays out each matrix of `text` in rows, with the other text on the first line. Returns no lines
// if there is no matrix.
static StringList format_inline_matrices(const Message *text, Notation notation) {
    int index = 0;
    while (index < text->count &&
           !(text->segments[index].kind == SEGMENT_EXPR && is_matrix(text->segments[index].expr)))
        index++;
    if (index == text->count)
        return (StringList){0};
    const char *before = render_message(&(Message){index, text->segments}, notation);
    Message rest = {text->count - index - 1, text->segments + index + 1};
    StringList matrix = format_matrix_rows(text->segments[index].expr, notation), lines = {0};
    StringList after = format_inline_matrices(&rest, notation);
    if (after.count == 0)
        APPEND(after.items, after.count, render_message(&rest, notation));
    for (int row = 0; row < matrix.count || row < after.count; row++) {
        StringBuffer line = {0};
        buffer_append_padded(&line, row == 0 ? before : "", measure_text_width(before));
        buffer_append_padded(&line, get_line(matrix, row), measure_lines_width(matrix));
        buffer_append(&line, get_line(after, row));
        APPEND(lines.items, lines.count, buffer_get_string(&line));
    }
    return lines;
}

StringList wrap_message(const Message *text, Notation notation, int width) {
    StringList lines = text ? format_inline_matrices(text, notation) : (StringList){0};
    if (lines.count > 0 && measure_lines_width(lines) <= width)
        return lines;
    lines = (StringList){0};
    const char *rest = render_message_nonbreaking(text, notation, MATH_SPACE);
    do {
        size_t length = strcspn(rest, "\n");
        wrap_paragraph(&lines, string_copy(rest, length), width);
        rest += length + (rest[length] == '\n');
    } while (*rest);
    return lines;
}
