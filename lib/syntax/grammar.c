// The clauses and items that the grammars of several statements share.
#include "syntax/grammar.h"

#include "syntax/expression_grammar.h"
#include "syntax/glyphs.h"

AstNode *begin_clause(const Parser *parser, AstNode *parent, const char *label) {
    AstNode *clause = parser_create_node(parser, parser_get_position(parser), AST_CLAUSE, label);
    ast_append(parent, clause);
    return clause;
}

AstNode *accept_clause(Parser *parser, AstNode *parent, const char *keyword) {
    if (!parser_is_at(parser, keyword))
        return NULL;
    AstNode *clause = begin_clause(parser, parent, keyword);
    clause->end = parser_consume(parser)->end;
    return clause;
}

bool parse_items(Parser *parser, AstNode *clause, ItemParser *parse_item) {
    while (ast_append(clause, parse_item(parser)))
        if (!parser_accept(parser, ","))
            return true;
    return false;
}

bool parse_clause(Parser *parser, AstNode *parent, const char *label, ItemParser *parse_item) {
    AstNode *clause = begin_clause(parser, parent, label);
    return ast_append(clause, parse_item(parser));
}

bool parse_list(Parser *parser, AstNode *parent, const char *label, ItemParser *parse_item) {
    return parse_items(parser, begin_clause(parser, parent, label), parse_item);
}

bool parse_option(Parser *parser, AstNode *parent, const char *keyword, ItemParser *parse_item) {
    AstNode *clause = accept_clause(parser, parent, keyword);
    return !clause || ast_append(clause, parse_item(parser));
}

bool parse_list_option(Parser *parser, AstNode *parent, const char *keyword,
                       ItemParser *parse_item) {
    AstNode *clause = accept_clause(parser, parent, keyword);
    return !clause || parse_items(parser, clause, parse_item);
}

static const AstNode *accept_leaf(Parser *parser, TokenKind token_kind, AstKind kind) {
    const Token *token = parser_peek(parser, 0);
    return token->kind == token_kind
               ? parser_create_node(parser, token->start, kind, parser_consume(parser)->text)
               : NULL;
}

const AstNode *accept_name(Parser *parser) {
    return accept_leaf(parser, TOKEN_NAME, AST_NAME);
}

const AstNode *accept_word(Parser *parser) {
    int start = parser_get_position(parser);
    const char *word = parser_accept_word(parser);
    return word ? parser_create_node(parser, start, AST_WORD, word) : NULL;
}

const AstNode *accept_string(Parser *parser) {
    return accept_leaf(parser, TOKEN_STRING, AST_STRING);
}

bool is_family_word(const Parser *parser, const char *word) {
    return parser_has_name(parser, NAME_FAMILY, word);
}

const AstNode *accept_compound_word(Parser *parser, bool (*is_name)(const Parser *, const char *)) {
    const AstNode *first = accept_word(parser);
    Parser lookahead = *parser;
    const char *second = first ? parser_accept_word(&lookahead) : NULL;
    const char *joined = second ? string_format("%s%s", first->text, second) : NULL;
    if (!joined || !is_name(parser, joined))
        return first;
    *parser = lookahead;
    return parser_create_node(parser, first->start, AST_WORD, joined);
}

const AstNode *parse_file_name(Parser *parser) {
    const AstNode *name = accept_string(parser);
    return name ? name : parser_report_expected(parser, "a file name in quotation marks");
}

const AstNode *parse_assignment(Parser *parser) {
    const AstNode *left = parse_arithmetic(parser);
    return left && parser_expect(parser, "=")
               ? ast_join(AST_OPERATOR, "=", left, parse_arithmetic(parser))
               : NULL;
}

// family = word [word]
bool parse_shorthand(Parser *parser, AstNode *statement) {
    if (parser_peek(parser, 0)->kind == TOKEN_NAME && !parser_is_at_any(parser, "for at")) {
        AstNode *clause = begin_clause(parser, statement, "family");
        const AstNode *family = accept_compound_word(parser, is_family_word);
        ast_append(clause, family);
        if (!is_family_word(parser, family->text))
            return parser_skip_rest(parser);
        if (parser_is_at(parser, "(")) {
            set_error_at(parser_get_position(parser),
                         "Here a family is named without its arguments.");
            return set_error_hint("To choose them, first write `likelihood y[i] ~ %s(...)`.",
                                  family->text);
        }
    }
    return parse_list_option(parser, statement, "for", parse_arithmetic);
}

const AstNode *parse_declared_formula(Parser *parser) {
    bool was_in_formula = parser->in_formula;
    parser->in_formula = true;
    const AstNode *formula = parse_arithmetic(parser);
    parser->in_formula = was_in_formula;
    return formula;
}

// distribution = ("density" | "pdf" | "mass" | "pmf") arithmetic "on" range
//              | arithmetic ["on" range]
// Clauses: `density`, `mass` or `mixture` (a weighted sum of one or more calls); `on`.
const AstNode *parse_distribution_node(Parser *parser) {
    if (parser_is_at_end(parser))
        return parser_report_expected(parser, "a distribution, such as `Beta(2, 3)`");
    AstNode *node =
        parser_create_node(parser, parser_get_position(parser), AST_CLAUSE, "distribution");
    bool is_density = parser_accept_any(parser, "density pdf");
    bool is_mass = !is_density && parser_accept_any(parser, "mass pmf");
    const AstNode *half_line = is_density || is_mass ? NULL : accept_positive_suffix(parser);
    const char *form = is_density ? "density" : is_mass ? "mass" : "mixture";
    if (!parse_clause(parser, node, form, is_density || is_mass ? parse_arithmetic : parse_mixture))
        return NULL;
    if (half_line && !parser_is_at(parser, "on"))
        ast_add_clause(node, "on", half_line);
    if ((is_density || is_mass) && !parser_is_at(parser, "on")) {
        parser_report_expected(parser, "`on` and a range");
        return set_error_hint(is_mass ? "End with the values that can occur, as in `on 0..inf`."
                                      : "End with the support, as in `on (0, inf)`.");
    }
    if (!parse_option(parser, node, "on", parse_range_node))
        return NULL;
    node->end = parser_peek(parser, -1)->end;
    return node;
}
