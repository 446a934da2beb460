// The state that latex.c and latex_scripts.c share.
#pragma once

#include "syntax/latex.h"

typedef struct {
    bool in_text;     // letters form words
    bool in_group;    // inside braces
    bool in_cases;    // & starts a condition, and \\ ends a case
    bool in_binomial; // an array of one column in parentheses, whose \\ is `choose`
    bool in_matrix;   // & separates columns, and \\ separates rows
} LatexMode;

typedef struct {
    ParseScope scope;
    TokenList output;
    Token current; // the raw token being read, whose span the output tokens get
    int recursion_depth, bracket_depth, expansion_count, space_count;
    int last_predicate; // the byte offset of the last relation or word such as `known`
    bool has_dollars, in_dollars, has_relation, has_failed;
} LatexReader;

// Appends a token to the output, and returns it.
Token *latex_emit(LatexReader *reader, TokenKind kind, const char *text);
// Appends the space-separated `operators`. Their brackets are implicit.
void latex_emit_operators(LatexReader *reader, const char *operators);
// Ends the output with a TOKEN_ERROR that has `message`.
void latex_fail(LatexReader *reader, const char *message);
// Reads `tokens` into the output.
void latex_read_tokens(LatexReader *reader, TokenList tokens, LatexMode mode);
// Reads `tokens` as mathematics in implicit parentheses.
void latex_read_operand(LatexReader *reader, TokenList tokens);
// Removes the brackets that enclose all the output from the index `first` on, if there are any.
void latex_remove_brackets(LatexReader *reader, int first);
// Reads the subscript and superscript that start at the next token of `input`.
void latex_read_scripts(LatexReader *reader, LatexInput *input);
// Returns whether `tokens` spell iid, ind. or a similar annotation.
bool is_independence_annotation(TokenList tokens);
