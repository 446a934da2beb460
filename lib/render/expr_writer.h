// Internal interface of the expression renderer: rendered text, with the precedence and spacing
// needed to combine it.
#pragma once

#include "render/math.h"

// Operator precedence, from lowest to highest.
typedef enum {
    PREC_OR,
    PREC_AND,
    PREC_RELATION,
    PREC_SUM, // also any expression with a leading minus
    PREC_QUOTIENT,
    PREC_PRODUCT,
    PREC_OPERATOR, // log θ, Σy
    PREC_POWER,
    PREC_ATOM,
} Precedence;

// The spacing class of the start or end of rendered text, which selects the separator between two
// factors.
typedef enum {
    SPACING_TIGHT, // nθ(1 − θ)
    SPACING_DIGIT, // 2·3^x
    SPACING_LOOSE, // θ e^θ, but 2e^θ
    SPACING_WORD,  // 2 log θ
    SPACING_OPEN,  // an operand would extend over what follows: (log θ)/n
    SPACING_DOT,   // a held product: θ^x e^(−θ) · θ^a
} Spacing;

typedef struct {
    const char *text;
    Precedence precedence;
    Spacing leading, trailing;
    const char *inner_text; // the text within the outer parentheses; NULL if there are none
} RenderedExpr;

typedef struct {
    Notation notation;
    bool full_precision; // print inexact numbers with round-trip precision
    bool in_exponent;    // LaTeX then writes a/b inline
    bool in_reduction;   // y[i] is then written y
    bool has_symbol_e;   // the exponential must then be written exp
} Writer;

// Returns the argument that corresponds to `writer.notation`.
const char *select_notation(Writer writer, const char *plain, const char *unicode,
                            const char *latex);
// Return `text` as an atom with tight spacing, or with the spacing of a word.
RenderedExpr create_atom(const char *text);
RenderedExpr create_word(const char *text);
// Returns `rendered` in parentheses, unless it already has them.
RenderedExpr add_parentheses(Writer writer, RenderedExpr rendered);
// Returns `rendered`, in parentheses if its precedence is lower than `precedence`.
RenderedExpr ensure_precedence(Writer writer, RenderedExpr rendered, Precedence precedence);
// Returns `rendered` with a leading minus, and parentheses if needed.
RenderedExpr prepend_minus(Writer writer, RenderedExpr rendered);
// Returns the text of `rendered` without its outer parentheses.
const char *strip_parentheses(RenderedExpr rendered);

// Renders any expression; NULL is rendered as "undefined".
RenderedExpr write_expr(Writer writer, Expr e);
// Renders a product, a power or a number, without its sign.
RenderedExpr write_product(Writer writer, Expr e);
// Render an EX_CALL, a symbol name (with the index i if `is_indexed`), and a double.
RenderedExpr write_call(Writer writer, Expr e);
RenderedExpr write_name(Writer writer, const char *name, bool is_indexed);
RenderedExpr write_real(Writer writer, double value);
// Renders exp(`log_value`) in scientific notation. The text is NULL if no digit is known.
RenderedExpr write_real_from_log(Writer writer, double log_value);
// Renders |number| as `*numerator` and `*denominator`. A part equal to 1 has NULL text.
void write_number_parts(Writer writer, Expr number, bool is_coefficient, RenderedExpr *numerator,
                        RenderedExpr *denominator);
// Renders `value` in decimal digits.
RenderedExpr write_integer(long value);

// Renders `piece`, which must be an expression or a number.
RenderedExpr write_piece(const MessageSegment *piece, Notation notation, bool in_exponent);
// Returns the formula at `index`, in parentheses if the adjacent operators require them.
const char *render_formula_piece(const Message *text, int index, Notation notation);
// Whether `text` ends with `suffix`.
bool has_suffix(const char *text, const char *suffix);

// Returns `text` as LaTeX, for insertion in math mode if `math_outside`, else in text mode.
const char *typeset_message(const Message *text, bool math_outside);
