#include "render/math.h"

#include "render/characters.h"
#include "render/expr_writer.h"

#include <string.h>

static bool contains_symbol_e(Expr e) {
    if (!e || !(e->flags & CONTAINS_SYMBOL))
        return false;
    if (e->kind == EX_SYMBOL)
        return string_equals(e->name, "e");
    for (int i = 0; i < e->count; i++)
        if (contains_symbol_e(e->args[i]))
            return true;
    return false;
}

static Writer create_writer(Expr e, Notation notation) {
    return (Writer){.notation = notation,
                    .has_symbol_e = notation != NOTATION_PLAIN && contains_symbol_e(e)};
}

const char *render_expr(Expr e, Notation notation) {
    Writer writer = create_writer(e, notation);
    writer.full_precision = notation == NOTATION_PLAIN;
    return write_expr(writer, e).text;
}

RenderedExpr write_piece(const MessageSegment *piece, Notation notation, bool in_exponent) {
    Writer writer = create_writer(piece->kind == SEGMENT_EXPR ? piece->expr : NULL, notation);
    writer.in_exponent = in_exponent;
    return piece->kind == SEGMENT_EXPR ? write_expr(writer, piece->expr)
                                       : write_real(writer, piece->number);
}

bool piece_is_formula(const MessageSegment *piece) {
    return piece->kind == SEGMENT_EXPR || piece->kind == SEGMENT_NUMBER;
}

bool piece_is_math(const MessageSegment *piece) {
    return piece->in_math || piece_is_formula(piece);
}

bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

// Returns the text of piece `index` if it is literal mathematics, else "".
static const char *get_math_text(const Message *text, int index) {
    const MessageSegment *piece = index >= 0 && index < text->count ? &text->segments[index] : NULL;
    return piece && piece->kind == SEGMENT_TEXT && piece->in_math ? piece->text : "";
}

// Returns the precedence that the operators adjacent to formula `index` require, as in √%m and %m².
static Precedence get_required_precedence(const Message *text, int index) {
    const char *before = get_math_text(text, index - 1), *after = get_math_text(text, index + 1);
    if (has_suffix(before, "^") || has_suffix(before, "√") || *after == '^' ||
        string_starts_with(after, "²"))
        return PREC_ATOM;
    if (has_suffix(before, "/"))
        return PREC_OPERATOR;
    if (*after == '/' || has_suffix(before, "−") || has_suffix(before, "− ") ||
        has_suffix(before, "· ") || has_suffix(before, "× ") || string_starts_with(after, " ·") ||
        string_starts_with(after, " ×"))
        return PREC_QUOTIENT;
    return PREC_OR;
}

const char *render_formula_piece(const Message *text, int index, Notation notation) {
    Writer writer = {.notation = notation};
    RenderedExpr rendered = write_piece(&text->segments[index], notation, false);
    if (notation == NOTATION_PLAIN && has_suffix(get_math_text(text, index - 1), "√"))
        return add_parentheses(writer, rendered).text;
    return ensure_precedence(writer, rendered, get_required_precedence(text, index)).text;
}

static const char *render_piece(const Message *text, int index, Notation notation) {
    const MessageSegment *piece = &text->segments[index];
    if (piece_is_formula(piece))
        return render_formula_piece(text, index, notation);
    return notation == NOTATION_PLAIN ? convert_to_ascii(piece->text)
                                      : convert_to_printable(piece->text);
}

const char *render_message_nonbreaking(const Message *text, Notation notation, char math_space) {
    StringBuffer result = {0};
    for (int i = 0; text && i < text->count; i++) {
        size_t start = result.length;
        buffer_append(&result, render_piece(text, i, notation));
        if (piece_is_math(&text->segments[i]))
            for (size_t k = start; k < result.length; k++)
                if (result.bytes[k] == ' ')
                    result.bytes[k] = math_space;
    }
    return buffer_get_string(&result);
}

const char *render_message(const Message *text, Notation notation) {
    return notation == NOTATION_LATEX ? typeset_message(text, false)
                                      : render_message_nonbreaking(text, notation, ' ');
}

const char *render_latex_math(const Message *text) {
    return typeset_message(text, true);
}
