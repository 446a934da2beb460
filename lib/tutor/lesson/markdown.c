#include "tutor/lesson/markdown.h"

#include "render/characters.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"
#include "tutor/lesson/tex.h"

#include <ctype.h>
#include <string.h>

// During parsing, each markup character inside mathematics is replaced by the corresponding control
// character. The first LINE_MARKUP_COUNT matter only at the start of a line of a display.
static const char markup_chars[] = "+-=\\*_<[", mask_chars[] = "\6\16\17\1\2\3\4\5";
enum { LINE_MARKUP_COUNT = 3, MAX_MATH_BYTES = 10000 };

static char translate_char(char character, const char *from, const char *to) {
    const char *found = strchr(from, character);
    return *(found ? to + (found - from) : &character);
}

// Returns the span from `text` to the first `closer`, which must precede any code span.
static MathSpan find_closer(const char *text, const char *closer, bool is_display) {
    for (const char *end = text; *end && *end != '`' && end - text < MAX_MATH_BYTES; end++)
        if (*end == *closer && string_starts_with(end, closer))
            return (MathSpan){end > text ? end + strlen(closer) : NULL, text, (size_t)(end - text),
                              is_display};
    return (MathSpan){0};
}

static MathSpan find_tex_span(const char *start) {
    if (start[1] == '(')
        return find_closer(start + 2, "\\)", false);
    if (start[1] == '[') {
        // Markdown escapes brackets in the same way, as in \[1\].
        MathSpan span = find_closer(start + 2, "\\]", true);
        return span.end && strcspn(span.text, "\\=^_") < span.length ? span : (MathSpan){0};
    }
    bool is_display = tex_is_display_environment(start);
    const char *end = tex_find_definition_end(start);
    if (is_display) {
        const char *name = strchr(start, '{');
        const char *closer = string_format("\\end%.*s}", (int)strcspn(name, "} \n"), name);
        end = find_closer(start, closer, true).end;
    }
    return (MathSpan){end, start, end ? (size_t)(end - start) : 0, is_display};
}

// Inline mathematics has no whitespace just inside its dollar signs and no digit after them, so "$5
// or $6" is plain text.
MathSpan markdown_find_math(const char *start) {
    if (*start != '$')
        return *start == '\\' ? find_tex_span(start) : (MathSpan){0};
    bool is_display = start[1] == '$';
    MathSpan span = find_closer(start + 1 + is_display, "$", is_display);
    if (!span.end || (is_display && *span.end != '$'))
        return (MathSpan){0};
    span.end += is_display;
    bool is_padded = isspace((unsigned char)*span.text) || isspace((unsigned char)span.end[-2]);
    return is_display || (!is_padded && !isdigit((unsigned char)*span.end)) ? span : (MathSpan){0};
}

// Returns the text after the YAML front matter of R Markdown or Pandoc, or `markdown` if there is
// none.
static const char *skip_front_matter(const char *markdown) {
    const char *start = skip_byte_order_mark(markdown);
    if (!string_starts_with(start, "---"))
        return markdown;
    start += strspn(start, "- \r\n");
    if (start[strcspn(start, ": \r\n")] != ':')
        return markdown;
    for (const char *end = start; (end = strpbrk(end, "\r\n")); end++)
        if (string_starts_with(end + 1, "---"))
            return end + 1 + strspn(end + 1, "-");
    return markdown;
}

cmark_node *markdown_parse(const char *markdown) {
    StringBuffer masked = {0};
    MathSpan math = {0};
    const char *body = skip_front_matter(markdown);
    // Keep the line breaks of the front matter to preserve line numbers.
    for (const char *cursor = markdown; cursor < body; cursor++)
        if (*cursor == '\r' || *cursor == '\n')
            buffer_append_char(&masked, *cursor);
    for (const char *cursor = body; *cursor; cursor++) {
        bool is_blank_line = *cursor == '\n' && cursor[1 + strspn(cursor + 1, " \t\r")] == '\n';
        if (!math.end || cursor == math.end || is_blank_line)
            math = markdown_find_math(cursor);
        int offset = math.is_display ? 0 : LINE_MARKUP_COUNT;
        // Replace non-breaking spaces, which text pasted from a web page may contain after a # or a
        // code fence.
        bool is_nbsp = string_starts_with(cursor, "\u00a0");
        char character =
            translate_char(*cursor, math.end ? markup_chars + offset : "", mask_chars + offset);
        buffer_append_char(&masked, (char)(is_nbsp ? ' ' : character));
        cursor += is_nbsp;
    }
    return cmark_parse_document(buffer_get_string(&masked), masked.length, CMARK_OPT_DEFAULT);
}

const char *markdown_unmask_text(const char *literal) {
    StringBuffer text = {0};
    for (; *literal; literal++)
        buffer_append_char(&text, translate_char(*literal, mask_chars, markup_chars));
    return buffer_get_string(&text);
}

enum { MAX_DEPTH = 20 };

// Replacement patterns for commands with no symbol in render/characters.h. # is replaced by the
// next argument, and @ by the next argument in parentheses unless it is a single letter or number.
// ? discards the next argument.
// clang-format off
static const char *const tex_commands[][2] = {
    {"frac", "@/@"}, {"dfrac", "@/@"}, {"tfrac", "@/@"}, {"sqrt", "√@"}, {"binom", "C(#, #)"},
    {"bar", "#\u0304"}, {"overline", "#\u0304"}, {"hat", "#\u0302"}, {"widehat", "#\u0302"},
    {"tilde", "#\u0303"}, {"text", "#"}, {"textrm", "#"}, {"mathrm", "#"}, {"mathbf", "#"},
    {"mathbb", "#"}, {"mathcal", "#"}, {"boldsymbol", "#"}, {"operatorname", "#"},
    {"left", ""}, {"right", ""}, {"big", ""}, {"Big", ""}, {"displaystyle", ""}, {"!", ""},
    {",", " "}, {";", " "}, {":", " "}, {" ", " "}, {"quad", "  "}, {"qquad", "  "},
    {"{", "{"}, {"}", "}"}, {"%", "%"}, {"*", "*"}, {"_", "_"}, {"<", "<"}, {"[", "["},
    {"mid", "|"}, {"vert", "|"}, {"le", "≤"}, {"ge", "≥"}, {"ne", "≠"}, {"lt", "<"}, {"gt", ">"},
    {"rightarrow", "→"}, {"dots", "…"}, {"varphi", "φ"}, {"prime", "′"}, {"Sigma", "Σ"},
    {"log", " log"}, {"ln", " ln"}, {"exp", " exp"}, {"max", " max"}, {"min", " min"},
    {"lim", " lim"}, {"det", " det"}, {"sin", " sin"}, {"cos", " cos"}, {"Pr", " Pr"},
    {"stackrel", "(#)#"}, {"overset", "(#)#"}, {"underset", "(#)#"}, {"underbrace", "#"},
    {"overbrace", "#"}, {"boxed", "#"}, {"bm", "#"}, {"textbf", "#"}, {"mathit", "#"},
    {"\\", "; "}, {"|", "‖"}, {"label", "?"}, {"nonumber", ""}, {"notag", ""}, {"limits", ""},
    {"bigl", ""}, {"bigr", ""}, {"Bigl", ""}, {"Bigr", ""}, {"ldots", "…"}, {"cdots", "…"},
};
// clang-format on

typedef struct {
    const char *cursor;
    int depth;
    bool has_environment; // so & separates columns
} TexReader;

static void convert_tex_token(TexReader *reader, StringBuffer *out);

static size_t count_leading_letters(const char *text) {
    size_t length = 0;
    while ((unsigned char)text[length] < 0x80 && isalpha(text[length]))
        length++;
    return length;
}

static void copy_character(TexReader *reader, StringBuffer *out) {
    const char *start = reader->cursor;
    read_code_point(&reader->cursor);
    buffer_append_bytes(out, start, (size_t)(reader->cursor - start));
}

// Consumes and converts one argument: a group in braces, a command or one character.
static const char *read_tex_argument(TexReader *reader) {
    StringBuffer argument = {0};
    reader->cursor += strspn(reader->cursor, " ");
    reader->depth++;
    if (*reader->cursor == '{') {
        for (reader->cursor++; *reader->cursor && *reader->cursor != '}';)
            convert_tex_token(reader, &argument);
        reader->cursor += *reader->cursor == '}';
    } else if (*reader->cursor) {
        (*reader->cursor == '\\' ? convert_tex_token : copy_character)(reader, &argument);
    }
    reader->depth--;
    return buffer_get_string(&argument);
}

static const char *parenthesize_operand(const char *text) {
    bool is_single = measure_text_width(text) == 1 || !text[strspn(text, "0123456789.")];
    return is_single ? text : string_format("(%s)", text);
}

static const char *find_command_pattern(const char *name, size_t length) {
    for (int k = 0; k < LENGTH(tex_commands); k++)
        if (strlen(tex_commands[k][0]) == length && strncmp(tex_commands[k][0], name, length) == 0)
            return tex_commands[k][1];
    const SymbolSpelling *symbol = find_greek_letter(name, length);
    symbol = symbol ? symbol : find_latex_spelling(string_format("\\%.*s", (int)length, name));
    return symbol ? symbol->unicode : NULL;
}

// Returns whether the text `before` or `after` a fraction could be misread as part of it.
static bool fraction_needs_parentheses(const StringBuffer *before, const char *after) {
    after += strspn(after, " ");
    const char *symbol =
        *after == '\\' ? find_command_pattern(after + 1, count_leading_letters(after + 1)) : NULL;
    bool is_delimited = strchr("=+-,.)<>}", *after) || string_starts_with(after, "\\right") ||
                        (symbol && *symbol && strstr("∝∼≈≤≥≠→", symbol));
    return !is_delimited || (before->length && before->bytes[before->length - 1] == '/');
}

static void expand_tex_command(TexReader *reader, StringBuffer *out, const char *pattern) {
    StringBuffer text = {0};
    bool at_word_start = !out->length || strchr(" (", out->bytes[out->length - 1]);
    bool is_function = *pattern == ' ' && count_leading_letters(pattern + 1);
    for (const char *cursor = pattern + (is_function && at_word_start); *cursor; cursor++) {
        const char *piece =
            strchr("#@?", *cursor) ? read_tex_argument(reader) : string_copy(cursor, 1);
        if (*cursor != '?')
            buffer_append(&text, *cursor == '@' ? parenthesize_operand(piece) : piece);
    }
    bool needs_parentheses =
        strchr(pattern, '/') && fraction_needs_parentheses(out, reader->cursor);
    buffer_printf(out, needs_parentheses ? "(%s)" : "%s", buffer_get_string(&text));
    if (is_function && *reader->cursor == '\\' && !string_starts_with(reader->cursor, "\\left"))
        buffer_append_char(out, ' ');
}

// Converts \begin{NAME} or \end{NAME} to the bracket of that environment, if it has one.
static void convert_environment(TexReader *reader, StringBuffer *out) {
    bool is_begin = reader->cursor[1] == 'b';
    reader->cursor = strchr(reader->cursor, '{');
    const char *name = read_tex_argument(reader);
    if (is_begin && string_equals(name, "array"))
        read_tex_argument(reader);
    if (strstr(name, "matrix") || string_equals(name, "cases"))
        buffer_append_char(out, (*name == 'c' ? "}{" : "][")[is_begin]);
    reader->has_environment = true;
}

static void convert_tex_token(TexReader *reader, StringBuffer *out) {
    const char *cursor = reader->cursor, *name = cursor + (*cursor == '\\');
    size_t length = count_leading_letters(name);
    size_t command_length = length ? length : *name != '\0';
    bool may_nest = reader->depth < MAX_DEPTH;
    const char *pattern =
        name > cursor && may_nest ? find_command_pattern(name, command_length) : NULL;
    if (pattern) {
        reader->cursor = name + command_length;
        expand_tex_command(reader, out, pattern);
    } else if (may_nest &&
               (string_starts_with(cursor, "\\begin{") || string_starts_with(cursor, "\\end{"))) {
        convert_environment(reader, out);
    } else if (*cursor == '&' && reader->has_environment) {
        reader->cursor++;
    } else if (length) {
        // Gamma and Beta are family names, so only lowercase Greek letters are converted without a
        // backslash.
        const SymbolSpelling *letter = islower(*name) ? find_greek_letter(name, length) : NULL;
        reader->cursor = name + length;
        buffer_append(out, letter ? letter->unicode
                                  : string_copy(cursor, (size_t)(reader->cursor - cursor)));
    } else if (may_nest && (*cursor == '^' || *cursor == '_') && cursor[1] == '{') {
        reader->cursor++;
        buffer_printf(out, "%c%s", *cursor, parenthesize_operand(read_tex_argument(reader)));
    } else if (may_nest && *cursor == '{') {
        buffer_printf(out, "{%s}", read_tex_argument(reader));
    } else {
        copy_character(reader, out);
    }
}

const char *convert_tex_math(const char *math) {
    TexReader reader = {.cursor = math};
    StringBuffer out = {0};
    while (*reader.cursor)
        convert_tex_token(&reader, &out);
    return buffer_get_string(&out);
}
