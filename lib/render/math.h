// Renders expressions and messages as text.
#pragma once

#include "expr/expr.h"
#include "runtime/message.h"

// NOTATION_PLAIN output parses back to the same expression.
typedef enum { NOTATION_PLAIN, NOTATION_UNICODE, NOTATION_LATEX } Notation;

// Returns `e` as text in `notation`.
const char *render_expr(Expr e, Notation notation);
// Returns `text` rendered in `notation`. In verbatim pieces, control characters are replaced and
// LaTeX's special characters are escaped.
const char *render_message(const Message *text, Notation notation);
// Returns `text` rendered with `math_space` in place of each space inside mathematics, for line
// wrapping.
const char *render_message_nonbreaking(const Message *text, Notation notation, char math_space);
// Returns `text` for LaTeX's math mode: words outside $...$ are set with \text.
const char *render_latex_math(const Message *text);

// Whether `piece` is an expression or a number.
bool piece_is_formula(const MessageSegment *piece);
// Whether `piece` is typeset as mathematics: it is a formula, or is between dollar signs.
bool piece_is_math(const MessageSegment *piece);
// Whether the exact `number` is truncated in Unicode and LaTeX output.
bool is_long_rational(Expr number);
// Whether `e` is a square list of lists with 2 to 10 rows.
bool is_matrix(Expr e);
