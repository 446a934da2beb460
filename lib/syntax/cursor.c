// Moves over the tokens of a statement, and reports unexpected ones.
#include "syntax/parser.h"

#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"

#include <string.h>

Parser *parser_create_scoped(const char *source, ParseScope scope) {
    Parser *parser = NEW(Parser);
    *parser = (Parser){source, tokenize_in_scope(source, scope), .scope = scope,
                       .is_latex = is_latex_statement(source)};
    return parser;
}

bool scope_has_name(const ParseScope *scope, NameKind kind, const char *name) {
    return name && scope->has_name && scope->has_name(scope->data, kind, name);
}

bool parser_has_name(const Parser *parser, NameKind kind, const char *name) {
    return scope_has_name(&parser->scope, kind, name);
}

Parser *parser_split(Parser *parser, int end) {
    Parser lookahead = *parser;
    parser_seek(&lookahead, end);
    return parser_take(parser, lookahead.next_index - parser->next_index);
}

Parser *parser_take(Parser *parser, int token_count) {
    Parser *part = COPY(parser);
    // The preceding token is kept, since adjacency tests read it.
    part->next_index = parser->next_index > 0;
    const Token *first = parser_peek(parser, -part->next_index);
    parser->next_index += token_count;
    int count = (int)(parser_peek(parser, 0) - first), position = parser_get_position(parser);
    part->tokens = (TokenList){count + 1, COPY_ARRAY(first, count, 1)};
    part->tokens.items[count] = (Token){TOKEN_END, position, position, .text = ""};
    return part;
}

bool parser_skip_rest(Parser *parser) {
    parser->next_index = parser->tokens.count - 1;
    return true;
}

AstNode *parser_create_node(const Parser *parser, int start, AstKind kind, const char *text) {
    int end = parser->next_index > 0 ? parser_peek(parser, -1)->end : start;
    AstNode span = {.source = parser->source, .start = start, .end = end > start ? end : start};
    return ast_create(kind, text, 0, NULL, &span, &span);
}

const Token *parser_peek(const Parser *parser, int offset) {
    int index = parser->next_index + offset;
    bool is_inside = index >= 0 && index < parser->tokens.count;
    return &parser->tokens.items[is_inside ? index : parser->tokens.count - 1];
}

const Token *parser_consume(Parser *parser) {
    const Token *token = parser_peek(parser, 0);
    parser->next_index += token->kind != TOKEN_END;
    return token;
}

int parser_find_closing(const Parser *parser, int offset) {
    int depth = 0;
    for (int k = offset; k < offset + MAX_LOOKAHEAD && parser_peek(parser, k)->kind != TOKEN_END;
         k++) {
        depth += token_get_depth_change(parser_peek(parser, k));
        if (depth <= 0)
            return k > offset ? k : 0;
    }
    return 0;
}

bool parser_has_in_brackets(const Parser *parser, int offset, const char *tokens) {
    int end = parser_find_closing(parser, offset);
    for (int k = offset + 1, depth = 0; k < end; k++) {
        if (depth == 0 && parser_has_any_at(parser, k, tokens))
            return true;
        depth += token_get_depth_change(parser_peek(parser, k));
    }
    return false;
}

bool parser_has_any_at(const Parser *parser, int offset, const char *tokens) {
    return token_matches_any(parser_peek(parser, offset), tokens);
}

bool parser_is_at_any(const Parser *parser, const char *tokens) {
    return token_matches_any(parser_peek(parser, 0), tokens);
}

bool parser_accept_any(Parser *parser, const char *tokens) {
    return parser_is_at_any(parser, tokens) && parser_consume(parser);
}

bool parser_is_adjacent(const Parser *parser, int offset) {
    return parser_peek(parser, offset)->start <= parser_peek(parser, offset - 1)->end;
}

bool parser_is_at(const Parser *parser, const char *token) {
    return token_matches(parser_peek(parser, 0), token);
}

bool parser_accept(Parser *parser, const char *token) {
    return parser_is_at(parser, token) && parser_consume(parser);
}

void *parser_report_expected(const Parser *parser, const char *expected) {
    const Token *token = parser_peek(parser, 0);
    if (token->kind == TOKEN_ERROR)
        return set_error_at(token->start, "%s", token->text);
    if (token->kind == TOKEN_END)
        return set_error_at(token->start, "Expected %s, but the statement ends here.", expected);
    return set_error_at(
        token->start, "Expected %s, but found `%s`.", expected,
        string_copy(parser->source + token->start, (size_t)(token->end - token->start)));
}

bool parser_expect(Parser *parser, const char *token) {
    return parser_accept(parser, token) ||
           parser_report_expected(parser, string_format("`%s`", token));
}

bool parser_is_at_end(const Parser *parser) {
    return parser_peek(parser, 0)->kind == TOKEN_END;
}

bool parser_expect_end(Parser *parser) {
    if (parser_is_at_end(parser))
        return true;
    if (parser_is_at_any(parser, ") ]"))
        return set_error_at(parser_get_position(parser),
                            "This closing bracket has no matching opening bracket.");
    parser_report_expected(parser, "the end of the statement");
    if (parser_peek(parser, 0)->kind == TOKEN_NUMBER)
        set_error_hint("To multiply by a number, write `*` before it.");
    return false;
}

const Token *parser_find_token(const Parser *parser, const char *tokens) {
    const Token *next = parser_peek(parser, 0);
    for (int depth = 0; next->kind != TOKEN_END; depth += token_get_depth_change(next++)) {
        // Consume budget: a command that looks ahead once per argument would otherwise be
        // unbounded.
        if ((next - parser->tokens.items) % 64 == 63 && !budget_consume(8))
            return &parser->tokens.items[parser->tokens.count - 1];
        if (depth <= 0 && token_matches_any(next, tokens))
            break;
    }
    return next;
}

bool parser_has_token_ahead(const Parser *parser, const char *tokens) {
    return parser_find_token(parser, tokens)->kind != TOKEN_END;
}

int parser_get_position(const Parser *parser) {
    return parser_peek(parser, 0)->start;
}

void parser_seek(Parser *parser, int position) {
    while (parser->next_index > 0 && parser_peek(parser, -1)->start >= position)
        parser->next_index--;
    while (!parser_is_at_end(parser) && parser_get_position(parser) < position)
        parser->next_index++;
}

const char *parser_accept_name(Parser *parser) {
    return parser_peek(parser, 0)->kind == TOKEN_NAME ? parser_consume(parser)->text : NULL;
}

const char *parser_accept_word(Parser *parser) {
    const char *first = parser_accept_name(parser);
    if (!first)
        return NULL;
    StringBuffer word = {0};
    buffer_append(&word, first);
    while (parser_is_adjacent(parser, 0)) {
        bool has_adjacent_name =
            parser_peek(parser, 1)->kind == TOKEN_NAME && parser_is_adjacent(parser, 1);
        if (!parser_is_at(parser, "'") && !(has_adjacent_name && parser_is_at(parser, "-")))
            break;
        buffer_append(&word, parser_consume(parser)->text);
        if (has_adjacent_name)
            buffer_append(&word, parser_consume(parser)->text);
    }
    return buffer_get_string(&word);
}

bool parser_accept_number(Parser *parser, const char **numerator, const char **denominator) {
    bool negative = parser_is_at(parser, "-");
    int sign_count = negative || parser_is_at(parser, "+");
    // 3-1 is a subtraction, not the numbers 3 and -1.
    bool follows_number = sign_count && parser->next_index > 0 && parser_is_adjacent(parser, 0) &&
                          parser_peek(parser, -1)->kind == TOKEN_NUMBER;
    if (parser_peek(parser, sign_count)->kind != TOKEN_NUMBER || follows_number ||
        (sign_count && !parser_is_adjacent(parser, 1)))
        return false;
    parser->next_index += sign_count;
    const char *digits = parser_consume(parser)->text;
    *numerator = negative ? string_format("-%s", digits) : digits;
    *denominator = NULL;
    if (parser_peek(parser, 1)->kind == TOKEN_NUMBER && parser_accept(parser, "/"))
        *denominator = parser_consume(parser)->text;
    return true;
}

static const char *copy_trimmed(const char *source, int start, int end) {
    return string_trim(string_copy(source + start, (size_t)(end - start)));
}

void *report_ambiguous_division(const char *source, int start, int divisor, int split, int end) {
    const char *dividend = copy_trimmed(source, start, divisor);
    const char *first_factor = copy_trimmed(source, divisor, split);
    const char *other_factors = copy_trimmed(source, split, end);
    return set_error_at(
        split, "This could mean `%s(%s*%s)` or `(%s%s)*%s`. Add parentheses to say which.",
        dividend, first_factor, other_factors, dividend, first_factor, other_factors);
}

void *report_ambiguous_exponent(int position) {
    return set_error_at(
        position, "The end of the exponent is ambiguous. Put it in parentheses, as in `e^(-2*x)`.");
}
