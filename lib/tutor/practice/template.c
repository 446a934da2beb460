#include "tutor/practice/template.h"

#include "runtime/embedded.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "syntax/glyphs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 100000, MAX_DEPTH = 20, MAX_LINES = 2000, MAX_DRAWS = 100 };
enum { MAX_RANGE_BOUND = 1000000 };

static const char name_chars[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

typedef struct {
    RandomGenerator *random;
    StringBuffer output;
    int depth, line_count;
    StringList names, values; // of the variables, in order of assignment

} TemplateExpansion;

// The lines of a template with indices in [`first`, `last`).
typedef struct {
    TemplateExpansion *expansion;
    const char *file;
    StringList lines;
    int first, last;
    int line_offset; // as in Template
} TemplateRange;

static bool expand_lines(TemplateRange range, int first, int last);

// Sets an error at the first line of `range`, and returns NULL.
static void *report_line_error(const TemplateRange *range, const char *format,
                               const char *argument) {
    return set_error("%s:%d: %p", range->file, range->line_offset + range->first + 1,
                     format_message(format, argument));
}

// Returns whether the { at `brace` in `line` opens an argument of a LaTeX command such as \frac.
static bool opens_latex_argument(const char *line, const char *brace) {
    static const char *const commands[] = {
        "frac dfrac tfrac binom sqrt bar hat tilde overline widehat widetilde text textrm mathrm "
        "mathcal mathbf mathbb boldsymbol operatorname begin end stackrel overset underset "
        "underbrace textbf bm vec boxed",
        "frac dfrac tfrac binom stackrel overset underset begin"}; // those with a first argument,
                                                                   // and with a second
    const char *end = brace;
    for (int index = 0; index < LENGTH(commands); index++) {
        while (end > line && end[-1] == ' ')
            end--;
        const char *start = end;
        while (start > line && isalpha((unsigned char)start[-1]))
            start--;
        if (start > line && start[-1] == '\\')
            return string_is_one_of(string_copy(start, (size_t)(end - start)), commands[index]);
        if (end == line || end[-1] != '}')
            return false;
        end--;
        for (int depth = 1; depth && end > line; end--)
            depth += (end[-1] == '}') - (end[-1] == '{');
    }
    return false;
}

// Returns the current value of the variable `name`, or NULL if it has none.
static const char *find_value(const TemplateExpansion *expansion, const char *name) {
    for (int k = expansion->names.count - 1; k >= 0; k--)
        if (string_equals(expansion->names.items[k], name))
            return expansion->values.items[k];
    return NULL;
}

// Returns `line` with each {NAME} replaced by its value. Sets an error and returns NULL if a name
// is undefined or is also a LaTeX argument, or the output exceeds MAX_BYTES.
static const char *substitute_variables(const TemplateRange *range, const char *line) {
    StringBuffer text = {0};
    size_t used = range->expansion->output.length;
    size_t capacity = used < MAX_BYTES ? MAX_BYTES - used : 0;
    for (const char *start = line; *line && text.length <= capacity;) {
        size_t length = *line == '{' ? strspn(line + 1, name_chars) : 0;
        const char *name = length && line[length + 1] == '}' ? string_copy(line + 1, length) : NULL;
        const char *value = name ? find_value(range->expansion, name) : NULL;
        bool is_argument = name && opens_latex_argument(start, line);
        if (is_argument && value)
            return report_line_error(
                range, "%s",
                string_format("`{%s}` is both a blank and the argument of a LaTeX command. Write "
                              "`{{%s}}` for the blank's text, or `{ %s }` for the letters.",
                              name, name, name));
        if (!name || is_argument) {
            buffer_append_char(&text, *line++);
            continue;
        }
        if (!value)
            return report_line_error(range, "`{%s}` has no value yet.", name);
        buffer_append(&text, value);
        line += length + 2;
    }
    if (text.length <= capacity)
        return buffer_get_string(&text);
    return report_line_error(range, "The expanded problem exceeds 100,000 bytes.", NULL);
}

static bool set_variable(const TemplateRange *range, const char *name, const char *value) {
    if (!value)
        return false;
    if (!*name || name[strspn(name, name_chars)])
        return report_line_error(range, "`%s` is not a name.", name);
    APPEND(range->expansion->names.items, range->expansion->names.count, name);
    APPEND(range->expansion->values.items, range->expansion->values.count, value);
    return true;
}

// Returns a random one of the `|`-separated `alternatives`. An alternative LO..HI gives a random
// integer in that range.
static const char *draw_alternative(const TemplateRange *range, const char *alternatives) {
    RandomGenerator *random = range->expansion->random;
    StringList items = string_split(alternatives, "|");
    const char *item = string_trim(items.items[random_draw_index(random, items.count)]);
    char *dots, *end;
    long lo = strtol(item, &dots, 10);
    if (dots == item || !string_starts_with(dots, ".."))
        return item;
    long hi = strtol(dots + 2, &end, 10);
    if (*end || end == dots + 2 || lo > hi || lo < -MAX_RANGE_BOUND || hi > MAX_RANGE_BOUND)
        return report_line_error(
            range, "`%s` is not an integer range with bounds from -1,000,000 to 1,000,000.", item);
    return string_format("%ld", lo + random_draw_index(random, (int)(hi - lo + 1)));
}

// Returns a comma-separated list of random draws. `spec` has the form COUNT of ALTERNATIVES.
static const char *draw_list(const TemplateRange *range, const char *spec) {
    char *rest;
    long count = strtol(spec, &rest, 10);
    if (count < 1 || count > MAX_DRAWS || !string_starts_with(rest, " of "))
        return report_line_error(range, "Expected up to 100 draws, as in `@list data = 5 of 0..9`.",
                                 NULL);
    StringBuffer list = {0};
    for (long k = 0; k < count && list.length <= MAX_BYTES; k++) {
        const char *item = draw_alternative(range, rest + strlen(" of "));
        if (!item)
            return NULL;
        buffer_printf(&list, "%s%s", k ? ", " : "", item);
    }
    return buffer_get_string(&list);
}

static bool run_assignment(const TemplateRange *range, const char *directive, const char *rest) {
    const char *equals = strchr(rest, '=');
    if (!equals)
        return report_line_error(range, "Expected `%s NAME = ...`.", directive);
    const char *value = substitute_variables(range, string_trim(equals + 1));
    if (value && !string_equals(directive, "@set"))
        value = (string_equals(directive, "@pick") ? draw_alternative : draw_list)(range, value);
    return set_variable(range, string_trim(string_copy(rest, (size_t)(equals - rest))), value);
}

static const char *get_directive(const char *line) {
    return *line == '@' ? string_copy(line, strcspn(line, " \t\r")) : NULL;
}

static bool is_block_directive(const char *directive) {
    return string_is_one_of(directive, "@either @table @shuffle");
}

// Returns the index of the first `@or` or `@end` after line `from` that is outside any nested
// block, or `range->last` if there is none.
static int find_block_delimiter(const TemplateRange *range, int from) {
    for (int k = from + 1, depth = 0; k < range->last; k++) {
        const char *directive = get_directive(range->lines.items[k]);
        if (!depth && string_is_one_of(directive, "@or @end"))
            return k;
        depth += is_block_directive(directive) - string_equals(directive, "@end");
    }
    return range->last;
}

static bool choose_branch(const TemplateRange *range, int branch_count) {
    int start = range->first;
    for (int k = random_draw_index(range->expansion->random, branch_count); k > 0; k--)
        start = find_block_delimiter(range, start);
    return expand_lines(*range, start + 1, find_block_delimiter(range, start));
}

static bool choose_row(TemplateRange range, const char *header, int end) {
    StringList names = string_split(header, "&");
    range.first += 1 + random_draw_index(range.expansion->random, end - range.first - 1);
    StringList cells = string_split(range.lines.items[range.first], "&");
    if (cells.count != names.count)
        return report_line_error(&range, "This row needs one cell for each of `%s`.", header);
    for (int k = 0; k < names.count; k++)
        if (!set_variable(&range, string_trim(names.items[k]),
                          substitute_variables(&range, string_trim(cells.items[k]))))
            return false;
    return true;
}

static bool shuffle_lines(const TemplateRange *range, int end) {
    int count = end - range->first - 1, *order = NEW_ARRAY(int, count);
    for (int k = 0; k < count; k++) {
        int index = random_draw_index(range->expansion->random, k + 1);
        order[k] = order[index];
        order[index] = range->first + 1 + k;
    }
    for (int k = 0; k < count; k++)
        if (!expand_lines(*range, order[k], order[k] + 1))
            return false;
    return true;
}

// Expands the block that starts at `range->first`, and advances `range->first` to its `@end`.
static bool expand_block(TemplateRange *range, const char *directive, const char *rest) {
    int end = find_block_delimiter(range, range->first), branch_count = 1;
    for (; end < range->last && string_starts_with(range->lines.items[end], "@or"); branch_count++)
        end = find_block_delimiter(range, end);
    if (end == range->last)
        return report_line_error(range, "`%s` has no `@end`.", directive);
    if (end == range->first + 1)
        return report_line_error(range, "The `%s` block is empty.", directive);
    bool succeeded = string_equals(directive, "@either")  ? choose_branch(range, branch_count)
                     : string_equals(directive, "@table") ? choose_row(*range, rest, end)
                                                          : shuffle_lines(range, end);
    range->first = end;
    return succeeded;
}

static const char *replace_no_break_spaces(const char *line) {
    if (!strstr(line, "\u00a0"))
        return line;
    StringList words = string_split(line, "\u00a0");
    StringBuffer result = {0};
    for (int k = 0; k < words.count; k++)
        buffer_printf(&result, "%s%s", k ? " " : "", words.items[k]);
    return buffer_get_string(&result);
}

StringList split_text_lines(const char *text) {
    StringList lines = {0};
    for (text = skip_byte_order_mark(text);; text += 1 + string_starts_with(text, "\r\n")) {
        size_t length = strcspn(text, "\r\n");
        APPEND(lines.items, lines.count, replace_no_break_spaces(string_copy(text, length)));
        text += length;
        if (!*text)
            return lines;
    }
}

const char *match_directive(const char *line, const char *directive) {
    line += strspn(line, " \t");
    size_t length = strlen(directive);
    return string_starts_with(line, directive) && strchr(" \t", line[length])
               ? string_trim(line + length)
               : NULL;
}

void *prefix_error(const char *location) {
    Error error = *error_get_current();
    error.message = format_message("%s: %p", location, error.message);
    error_restore(error);
    return NULL;
}

static bool expand_file(TemplateExpansion *expansion, Template template) {
    StringList lines = split_text_lines(template.text);
    if (lines.count > MAX_LINES)
        return set_error("%s: A template may have 2,000 lines at most.", template.file);
    // Ignore the empty string after the final newline.
    int count = lines.count - !*lines.items[lines.count - 1];
    return expand_lines(
        (TemplateRange){expansion, template.file, lines, 0, 0, template.line_offset}, 0, count);
}

static bool expand_line(TemplateRange *range) {
    const char *line = range->lines.items[range->first], *directive = get_directive(line);
    if (!directive) {
        line = substitute_variables(range, line);
        if (line)
            buffer_printf(&range->expansion->output, "%s\n", line);
        return line;
    }
    const char *rest = string_trim(line + strlen(directive));
    if (string_is_one_of(directive, "@set @pick @list"))
        return run_assignment(range, directive, rest);
    if (is_block_directive(directive))
        return expand_block(range, directive, rest);
    if (!string_equals(directive, "@use"))
        return string_equals(directive, "@note") ||
               report_line_error(range, "Unexpected directive `%s`.", directive);
    Template part = template_find_builtin(string_format("parts/%s", rest));
    if (!part.text)
        return report_line_error(range, "There is no built-in part `%s`.", rest);
    return expand_file(range->expansion, part);
}

static bool expand_lines(TemplateRange range, int first, int last) {
    range.first = first;
    range.last = last;
    if (++range.expansion->depth > MAX_DEPTH)
        return report_line_error(&range, "Blocks may be nested 20 deep at most.", NULL);
    for (; range.first < range.last; range.first++) {
        if (++range.expansion->line_count > MAX_LINES)
            return report_line_error(&range, "The expanded problem exceeds 2,000 lines.", NULL);
        if (!expand_line(&range))
            return false;
    }
    range.expansion->depth--;
    return true;
}

const char *template_expand(Template template, RandomGenerator *random) {
    TemplateExpansion expansion = {.random = random};
    return expand_file(&expansion, template) ? buffer_get_string(&expansion.output) : NULL;
}

Template template_find_builtin(const char *name) {
    Template template = {.file = string_format("lessons/quiz/%s.txt", name)};
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (string_equals(file->path, template.file))
            template.text = file->text;
    return template;
}
