// Converts the mathematical notation in message formats to LaTeX.
#include "render/characters.h"
#include "render/expr_writer.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    StringBuffer text;
    bool in_math, math_outside; // the current mode, and the mode of the surrounding document
    StringBuffer bracket_stack; // per open bracket: ')', or '}' if it became a TeX group
    size_t atom_start;          // offset of the last letter or formula, for an accent
} Typesetter;

static void close_groups(Typesetter *out) {
    for (; out->bracket_stack.length > 0; out->bracket_stack.length--)
        if (out->bracket_stack.bytes[out->bracket_stack.length - 1] == '}')
            buffer_append_char(&out->text, '}');
}

static void set_mode(Typesetter *out, bool math) {
    if (out->in_math == math)
        return;
    close_groups(out);
    out->in_math = math;
    buffer_append(&out->text, !out->math_outside ? "$" : math ? "}" : "\\text{");
    out->atom_start = out->text.length;
}

static void add_atom(Typesetter *out, const char *latex) {
    bool after_letter =
        out->text.length > 0 && isalpha((unsigned char)out->text.bytes[out->text.length - 1]);
    if (after_letter && isalpha((unsigned char)*latex))
        buffer_append_char(&out->text, ' ');
    out->atom_start = out->text.length;
    buffer_append(&out->text, latex);
}

// A second script of the same kind on one atom is an error in TeX.
static void add_script_operator(Typesetter *out, char script_operator) {
    const char *atom = buffer_get_string(&out->text) + out->atom_start;
    bool has_script = strpbrk(atom, script_operator == '_' ? "_" : "^'");
    buffer_printf(&out->text, "%s%c", has_script ? "{}" : "", script_operator);
}

static void add_accent(Typesetter *out, const char *command) {
    const char *atom = string_format("%s", buffer_get_string(&out->text) + out->atom_start);
    out->text.length = out->atom_start;
    buffer_printf(&out->text, "%.*s{%s}", (int)strcspn(command, "{"), command, atom);
}

static const char *add_word(Typesetter *out, const char *start, const char *cursor) {
    size_t length = 0;
    while (isalpha((unsigned char)cursor[length]))
        length++;
    // In nȳ the accent belongs to the last letter alone.
    const SymbolSpelling *next = find_spelling(cursor + length);
    length -= length > 1 && next && measure_text_width(next->unicode) == 0;
    const char *word = string_copy(cursor, length);
    if (length > 1 && strstr(" log exp det lim max min sin cos ", string_format(" %s ", word)))
        word = string_format("\\%s", word);
    else if (length > 1 && !(length == 2 && word[0] == 'd' && strchr("tuvxyz", word[1])))
        word = string_format("\\text{%s%s%s}", cursor > start && cursor[-1] == ' ' ? " " : "", word,
                             cursor[length] == ' ' && cursor[length + 1] != '=' ? " " : "");
    add_atom(out, word);
    return cursor + length;
}

// Appends the argument of ^, _ or √ at `*cursor`. Returns true if the argument is the next piece
// instead.
static bool add_argument(Typesetter *out, const char **cursor) {
    if (!**cursor)
        return true;
    buffer_append_char(&out->text, '{');
    if (**cursor == '(' || **cursor == '{') {
        buffer_append_char(&out->bracket_stack, '}');
        ++*cursor;
        return false;
    }
    const char *start = *cursor;
    if (isalnum((unsigned char)*start))
        while (isalnum((unsigned char)**cursor))
            ++*cursor;
    else
        read_code_point(cursor);
    const char *argument = string_copy(start, (size_t)(*cursor - start));
    bool is_simple = !argument[1] && isalnum((unsigned char)*argument);
    buffer_printf(&out->text, is_simple ? "%s}" : "\\text{%s}}", escape_latex_text(argument));
    return false;
}

static void add_character(Typesetter *out, const char *position, char character) {
    if (character == '(' || character == '{') {
        buffer_append_char(&out->bracket_stack, ')');
    } else if ((character == ')' || character == '}') && out->bracket_stack.length > 0 &&
               out->bracket_stack.bytes[--out->bracket_stack.length] == '}') {
        buffer_append_char(&out->text, '}');
        return;
    }
    if (character == '~')
        buffer_append(&out->text, "\\sim ");
    else if (character == '|' && position[1] == ' ' &&
             has_suffix(buffer_get_string(&out->text), " "))
        buffer_append(&out->text, "\\mid");
    else if (character == ' ' && position[1] == ' ')
        buffer_append(&out->text, "\\quad");
    else if (character == '\\')
        buffer_append(&out->text, "\\backslash ");
    else
        buffer_printf(&out->text, strchr("#$%&{}", character) ? "\\%c" : "%c",
                      character == '\n' ? ' ' : character);
}

// Appends the mathematics at `start`. Returns true if it ends with an operator whose argument is
// the next piece.
static bool add_notation(Typesetter *out, const char *start) {
    bool needs_argument = false;
    for (const char *cursor = start; *cursor;) {
        const char *position = cursor, *run = NULL;
        ScriptKind script = read_script(&cursor, &run);
        const SymbolSpelling *spelling = find_spelling(position);
        if (script != SCRIPT_NONE) {
            add_script_operator(out, script == SCRIPT_SUB ? '_' : '^');
            buffer_printf(&out->text, "{%s}", run);
        } else if (isalpha((unsigned char)*position) && (unsigned char)*position < 0x80) {
            cursor = add_word(out, start, position);
        } else if (read_code_point(&cursor) == U'√') {
            buffer_append(&out->text, "\\sqrt");
            needs_argument = add_argument(out, &cursor);
        } else if (*position == '^' || *position == '_') {
            add_script_operator(out, *position);
            needs_argument = add_argument(out, &cursor);
        } else if (spelling && measure_text_width(spelling->unicode) == 0) {
            add_accent(out, spelling->latex);
        } else if (spelling && spelling->latex[0] == '\'') {
            add_script_operator(out, '\'');
            buffer_append(&out->text, spelling->latex + 1);
        } else if (spelling) {
            add_atom(out, spelling->latex);
        } else {
            add_character(out, position, (char)((unsigned char)*position < 0x80 ? *position : '?'));
        }
    }
    return needs_argument;
}

const char *typeset_message(const Message *text, bool math_outside) {
    Typesetter out = {.in_math = math_outside, .math_outside = math_outside};
    bool needs_argument = false;
    for (int i = 0; text && i < text->count; i++) {
        const MessageSegment *piece = &text->segments[i];
        if (needs_argument && piece_is_formula(piece)) {
            buffer_printf(&out.text, "{%s}",
                          strip_parentheses(write_piece(piece, NOTATION_LATEX, true)));
            needs_argument = false;
            continue;
        }
        buffer_append(&out.text, needs_argument ? "{}" : "");
        needs_argument = false;
        if (math_outside && out.in_math && piece->kind == SEGMENT_TEXT &&
            string_equals(piece->text, " ")) {
            buffer_append_char(&out.text, ' ');
            continue;
        }
        set_mode(&out, piece_is_math(piece));
        if (piece_is_formula(piece))
            add_atom(&out, render_formula_piece(text, i, NOTATION_LATEX));
        else if (piece->tex)
            add_atom(&out, piece->tex);
        else if (!piece->in_math)
            buffer_append(&out.text, escape_latex_text(piece->text));
        else if (piece->kind == SEGMENT_VERBATIM)
            add_atom(&out, string_format("\\text{%s}", escape_latex_text(piece->text)));
        else
            needs_argument = add_notation(&out, convert_to_printable(piece->text));
    }
    buffer_append(&out.text, needs_argument ? "{}" : "");
    close_groups(&out);
    set_mode(&out, math_outside);
    return buffer_get_string(&out.text);
}
