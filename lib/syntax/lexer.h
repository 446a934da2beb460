// Splits a statement into tokens with canonical spellings.
#pragma once

#include "syntax/script.h"
#include "syntax/statement.h"

enum { MAX_NAME_BYTES = 100 };

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME, // includes keywords
    TOKEN_STRING,
    TOKEN_OPERATOR,  // operators and punctuation
    TOKEN_ERROR,     // `text` is the error message
    TOKEN_CONTROL,   // a LaTeX command without its backslash; only the LaTeX reader sees one
    TOKEN_PARAMETER, // the digit of #1 in the body of a macro
} TokenKind;

// One character may produce several tokens with equal `start` and `end`: ² becomes ^ ( 2 ).
typedef struct {
    TokenKind kind;
    int start, end;
    const char *text;
    bool is_brace;    // a ( or ) that was written as a brace
    bool is_implicit; // a bracket that was not written, as around the parts of \frac
    bool is_symbol;   // written as a glyph or a LaTeX command, as Γ is, and not spelled out
} Token;

typedef struct {
    int count;
    Token *items; // ends with TOKEN_END, the only token that can follow TOKEN_ERROR
} TokenList;

// Returns the tokens of `statement`. Invalid input produces a TOKEN_ERROR; no error is set.
TokenList tokenize_statement(const char *statement);
// Works as tokenize_statement, with the macros and the names of `scope`.
TokenList tokenize_in_scope(const char *statement, ParseScope scope);
// Returns the tokens of LaTeX `source` with its commands and macro parameters uninterpreted.
TokenList tokenize_macro_body(const char *source);
// Returns whether `statement` has a LaTeX command, a subscript in braces or a pair of dollar signs.
bool is_latex_statement(const char *statement);
// Returns `tokens` with the spellings that depend on `scope` or on their neighbours made canonical:
// x1, ..., xn becomes x[i], `Inverse Gamma` one name, and x the model's X.
TokenList normalize_tokens(TokenList tokens, const ParseScope *scope, bool has_glyphs);
// Returns the name of the family that `word` customarily abbreviates, or else `word`.
const char *expand_family_abbreviation(const char *word);
// Returns whether `word` is the name of the Multinomial family, or an abbreviation of it.
bool is_multinomial_name(const char *word);
// Returns whether `name` is customary for a future observation, as ỹ and y_new are.
bool is_new_observation_name(const char *name);
// Returns whether `token` is a reserved word such as `for` or `and`.
bool token_is_keyword(const Token *token);
// Returns whether `token` is a word such as `where` or `known`, which ends a formula before it.
bool token_is_prose(const Token *token);
// Returns whether `token` is a name or operator that is one of the space-separated `tokens`.
bool token_matches_any(const Token *token, const char *tokens);
// Returns whether `token` is a name or operator spelled `text`.
bool token_matches(const Token *token, const char *text);
// Returns 1 if `token` is an opening bracket, −1 if it is a closing bracket, and 0 otherwise.
int token_get_depth_change(const Token *token);
