// The grammar of a condition on the data that stands alone on a line, as T > 3 does.
#include "syntax/grammar.h"

#include <string.h>
#include <strings.h>

static bool is_observable(const Parser *parser, const char *name) {
    const char *provisional = parser->scope.censorable_variable;
    return parser_has_name(parser, NAME_OBSERVED, name) ||
           (provisional && strcasecmp(name, provisional) == 0);
}

// Returns whether `node` has no parameter and no query, and counts its observable names.
static bool is_about_data(const Parser *parser, const AstNode *node, int *name_count) {
    bool is_name = node->kind == AST_NAME || node->kind == AST_INDEX;
    const char *stem = parser_has_name(parser, NAME_DEFINED, node->text)
                           ? node->text
                           : string_copy(node->text, strcspn(node->text, "123456789"));
    if (is_name && is_observable(parser, stem))
        ++*name_count;
    else if (is_name && parser_has_name(parser, NAME_PARAMETER, node->text))
        return false;
    // ȳ is a summary, but mean(y) may be a query.
    if (node->kind == AST_CALL && node->bracket_offset &&
        !string_is_one_of(node->text, "abs log sum min max"))
        return false;
    for (int k = 0; k < node->count; k++)
        if (!is_about_data(parser, node->children[k], name_count))
            return false;
    return true;
}

// Returns whether `condition` compares the observable variable itself with something.
static bool is_bound(const Parser *parser, const AstNode *condition) {
    const AstNode *first =
        ast_matches(condition, AST_OPERATOR, "and") ? condition->children[0] : condition;
    for (int k = 0; k < first->count; k++)
        if (first->children[k]->kind == AST_NAME && is_observable(parser, first->children[k]->text))
            return true;
    return false;
}

bool is_at_censored_value(const Parser *parser) {
    Parser lookahead = *parser;
    if (!parser_has_token_ahead(parser, "< > <= >= !=") || parser_has_token_ahead(parser, "="))
        return false;
    const AstNode *condition = parse_expression(&lookahead);
    int name_count = 0;
    return error_recover_from(ERROR_INVALID) && condition && parser_is_at_end(&lookahead) &&
           is_about_data(parser, condition, &name_count) && name_count > 0 &&
           (!parser->scope.has_data || is_bound(parser, condition));
}

bool parse_censored_value(Parser *parser, AstNode *statement) {
    if (!parse_clause(parser, statement, "inequality", parse_expression))
        return false;
    const AstNode *condition = statement->children[0]->children[0];
    const char *source = ast_get_source(condition);
    if (!is_bound(parser, condition)) {
        set_error_at(condition->start,
                     "Only a bound on one observation, such as `y > 3`, is recorded as data.");
        return set_error_hint("Put this condition in the question, as in `mean(theta | %s)`.",
                              source);
    }
    return !parser->scope.has_data ||
           set_error_at(condition->start,
                        "This could be a further, censored observation or a comparison of the "
                        "data. Write `observe %s` for the first, or `(%s)` for the second.",
                        source, source);
}
