// The token cursor and the expression grammar. Private to syntax/. The
// parse_* and parser_expect* functions set an error with a position when they return NULL or false;
// predicates and parser_accept* functions do not.
#pragma once

#include "syntax/lexer.h"
#include "syntax/statement.h"

typedef struct {
    const char *source;
    TokenList tokens;
    int next_index;
    int depth; // recursion depth of the grammar
    int open_bracket_count;
    ParseScope scope;
    bool is_latex;
    bool in_formula;        // on the right side of a declaration, which side conditions may follow
    bool in_density;        // in the formula of a density, which is 0 where no case holds
    bool in_absolute_value; // a bar after an operand closes it
} Parser;

// The number of tokens that a search for a closing bracket examines.
enum { MAX_LOOKAHEAD = 2000 };
#define RELATIONS "= < > <= >= != in"

// Returns the offset of the bracket that closes the one at `offset`, or 0 if there is none.
int parser_find_closing(const Parser *parser, int offset);
// Returns whether the bracket at `offset` contains one of `tokens` outside any inner brackets.
bool parser_has_in_brackets(const Parser *parser, int offset, const char *tokens);
// Returns a parser for the next `token_count` tokens, and advances `parser` past them.
Parser *parser_take(Parser *parser, int token_count);

// Returns the token `offset` positions after the next one, or TOKEN_END if that is out of range.
const Token *parser_peek(const Parser *parser, int offset);
// Returns the next token and advances past it, unless it is TOKEN_END.
const Token *parser_consume(Parser *parser);
// Returns whether no whitespace separates the token at `offset` from the preceding token.
bool parser_is_adjacent(const Parser *parser, int offset);
// Sets an error that shows both parses of a/b c, and returns NULL. `start` and `divisor` are the
// byte offsets in `source` where the dividend and divisor start; the divisor's first factor ends at
// `split` and the product at `end`.
void *report_ambiguous_division(const char *source, int start, int divisor, int split, int end);
// Sets an error at `position` for an implicit product after a power of e (e^-2x). Returns NULL.
void *report_ambiguous_exponent(int position);
// Returns a parser at the first token of `source`.
Parser *parser_create_scoped(const char *source, ParseScope scope);
// Returns whether the parser's scope has `name` as a name of this `kind`. `name` may be NULL.
bool parser_has_name(const Parser *parser, NameKind kind, const char *name);
// Returns a parser for the tokens before the byte offset `end`, and advances `parser` past them.
Parser *parser_split(Parser *parser, int end);
// Consumes the rest of the statement, after a word that evaluation will reject. Returns true.
bool parser_skip_rest(Parser *parser);
// Returns a node with no children that spans from the byte offset `start` to the last consumed
// token, or is empty at `start` if that token precedes it.
AstNode *parser_create_node(const Parser *parser, int start, AstKind kind, const char *text);
// Return whether the next token is `token`, given in canonical spelling ("for", "~", "propto"). On
// a match, parser_accept and parser_expect consume it; otherwise parser_expect sets an error.
bool parser_is_at(const Parser *parser, const char *token);
bool parser_accept(Parser *parser, const char *token);
bool parser_expect(Parser *parser, const char *token);
// Work as parser_is_at and parser_accept, for any of the space-separated `tokens`.
bool parser_is_at_any(const Parser *parser, const char *tokens);
bool parser_accept_any(Parser *parser, const char *tokens);
// Returns whether the token at `offset` is one of the space-separated `tokens`.
bool parser_has_any_at(const Parser *parser, int offset, const char *tokens);
// Return whether all tokens are consumed. parser_expect_end sets an error if they are not.
bool parser_is_at_end(const Parser *parser);
bool parser_expect_end(Parser *parser);
// Returns the first of the space-separated `tokens` outside brackets, or the token that ends the
// statement.
const Token *parser_find_token(const Parser *parser, const char *tokens);
// Returns whether there is such a token.
bool parser_has_token_ahead(const Parser *parser, const char *tokens);
int parser_get_position(const Parser *parser); // returns the next token's byte offset
// Moves to the first token that starts at or after the byte offset `position`.
void parser_seek(Parser *parser, int position);
// Sets the error "Expected `expected`, but found ..." at the next token and returns NULL.
void *parser_report_expected(const Parser *parser, const char *expected);

// Consumes and returns the next token's text if it is a name; otherwise returns NULL.
const char *parser_accept_name(Parser *parser);
// Consumes and returns a name with adjacent hyphens and apostrophes (unit-information, Jeffrey's).
// Returns NULL if the next token is not a name.
const char *parser_accept_word(Parser *parser);

// Consumes a numeric literal or a quotient of two ("3", "-0.5", "1/2"), with no space after the
// sign. `denominator` receives NULL unless it is a quotient. Returns false if there is no number.
bool parser_accept_number(Parser *parser, const char **numerator, const char **denominator);
// Parses an expression, stopping before a keyword: on, for, at, in, from, to, propto, column, with.
const AstNode *parse_expression(Parser *parser);
// Parses an expression with no comparison or logical operator outside brackets: one side of `A =
// B`.
const AstNode *parse_arithmetic(Parser *parser);
// Returns the AST_RANGE of an interval such as (0, 1], or of an integer range such as 0..n.
const AstNode *parse_range_node(Parser *parser);
