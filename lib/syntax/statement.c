// Classifies a statement as a command, a declaration without a keyword or an expression.
#include "syntax/grammar_working.h"

#include "syntax/builtins.h"
#include "syntax/glyphs.h"
#include "syntax/latex.h"

#include <string.h>
#include <strings.h>

static const CommandGrammar *find_grammar(const char *word) {
    static const CommandGrammar *const tables[] = {model_grammars, command_grammars,
                                                   tutor_grammars};
    for (int k = 0; k < LENGTH(tables); k++)
        for (const CommandGrammar *grammar = tables[k]; grammar->name; grammar++)
            if (strcasecmp(grammar->name, strcasecmp(word, "exit") == 0 ? "quit" : word) == 0)
                return grammar;
    return NULL;
}

// Returns whether `word`, just consumed, is followed by an operator, as in `risk*2`.
static bool is_used_as_variable(const Parser *parser, const char *word) {
    // `prior ~ Beta(1, 1)` is the command, with its parameter left out.
    if (parser_is_at(parser, "~"))
        return !string_is_one_of(word, "prior likelihood posterior check");
    if (parser_is_at_any(parser, "+ - [ |"))
        return parser_has_name(parser, NAME_DEFINED, word) &&
               (parser_is_adjacent(parser, 0) || !parser_is_adjacent(parser, 1));
    return parser_is_at_any(parser, "* / ^ = < > <= >= !=");
}

// Returns whether `word` is undefined, and is alone or followed by a space and an argument.
static bool is_command_like(const Parser *parser, const char *word) {
    Builtin builtin;
    if (is_letter_name(word) || builtin_find_constant(word) || builtin_find(word, &builtin) ||
        token_is_keyword(parser_peek(parser, -1)) || parser_has_name(parser, NAME_DEFINED, word))
        return false;
    const Token *next = parser_peek(parser, 0);
    if (next->kind == TOKEN_OPERATOR)
        return token_matches(next, "[") && !parser_is_adjacent(parser, 0);
    if (parser_has_token_ahead(parser, "iid") ||
        (string_is_one_of(word, "sum prod") && next->kind == TOKEN_NAME) || strchr(word, '('))
        return false;
    size_t length = strlen(word);
    bool is_sample_mean = length == 4 && string_equals(word + 1, "bar");
    return !is_sample_mean && !token_matches(next, "propto");
}

// Enforces MAX_NAMES, since many model operations take time quadratic in the number of names.
static bool check_name_count(const Parser *parser) {
    enum { MAX_NAMES = 500 };
    ExprList names = {0};
    for (int k = 0; parser->tokens.count > MAX_NAMES && k < parser->tokens.count; k++) {
        if (parser->tokens.items[k].kind == TOKEN_NAME)
            exprs_add_unique(&names, ex_symbol(parser->tokens.items[k].text));
        if (names.count > MAX_NAMES)
            return set_limit_error("A statement may use at most %d different names.", MAX_NAMES);
    }
    return true;
}

const AstNode *parse_command(Parser *parser, const char *name) {
    const CommandGrammar *grammar = find_grammar(name);
    AstNode *statement = parser_create_node(parser, parser_get_position(parser), AST_COMMAND,
                                            grammar ? grammar->name : name);
    if (grammar &&
        ((grammar->parse && !grammar->parse(parser, statement)) || !parser_expect_end(parser)))
        return NULL;
    statement->end = parser_get_position(parser);
    return statement;
}

static const AstNode *parse_whole_expression(Parser *parser) {
    const AstNode *node = parse_expression(parser);
    return node && parser_expect_end(parser) ? node : NULL;
}

const AstNode *parse_formula(const char *source) {
    return parse_whole_expression(parser_create_scoped(source, (ParseScope){0}));
}

// Skips the words that introduce a declaration in a sentence, as in `Suppose that X ~ ...`.
static void skip_introduction(Parser *parser) {
    Parser rest = *parser;
    while (parser_accept_any(
        &rest, "Let let Suppose suppose Assume assume Consider consider that where and with"))
        continue;
    if (rest.next_index > 0 && !parser_is_at_any(&rest, "~ propto =") &&
        (parser_has_token_ahead(&rest, "~ iid propto") ||
         (parser_has_token_ahead(&rest, "random") && parser_has_token_ahead(&rest, "sample"))))
        *parser = rest;
}

static bool is_at_declaration(const Parser *parser) {
    return parser_has_token_ahead(parser, "~ propto iid IID") ||
           (parser_has_token_ahead(parser, "random") && parser_has_token_ahead(parser, "sample")) ||
           is_at_density_equation(parser) || is_at_point_probabilities(parser);
}

// statement = ("?" | NAME) ["(" ")"] arguments | phrase | declaration | loss | data | expression
static const AstNode *parse_tokens(Parser *parser) {
    // A leading relation continues the chain of steps of the last `check`.
    if (parser_is_at_any(parser, "= ≈ ~ propto"))
        return parse_command(parser, "check");
    const AstNode *request = accept_help_phrase(parser);
    if (request)
        return request;
    skip_introduction(parser);
    // A command shows its steps without being asked.
    if (parser_is_at(parser, "derive") &&
        parser_has_any_at(parser, 1,
                          "posterior predict predictive fisher decide risk mle conjugate"))
        parser_consume(parser);
    const AstNode *phrase = accept_command_phrase(parser);
    if (phrase || has_error())
        return phrase;
    int first_index = parser->next_index;
    const char *word = parser_accept(parser, "?") ? "help" : parser_accept_name(parser);
    if (word && !is_used_as_variable(parser, word) &&
        (find_grammar(word) || is_command_like(parser, word))) {
        // R-style calls such as `quit()` are accepted.
        if (parser_is_at(parser, "(") && token_matches(parser_peek(parser, 1), ")"))
            parser->next_index += 2;
        return parse_command(parser, word);
    }
    parser->next_index = first_index;
    if (is_at_declaration(parser))
        return parse_keywordless_declaration(parser);
    if (is_at_loss_equation(parser))
        return parse_command(parser, "loss");
    return is_at_data(parser) ? parse_command(parser, "observe") : parse_whole_expression(parser);
}

// Returns the `assume` statement for the side conditions of `loss`. A range for its action becomes
// its clause `on` instead.
static const AstNode *extract_assumptions(AstNode *loss) {
    const AstNode *conditions = ast_find_clause(loss, "where"),
                  *arguments = ast_find_clause(loss, "arguments");
    AstNode *assume = ast_create(AST_COMMAND, "assume", 0, NULL, loss, loss);
    for (int k = 0; k < conditions->count; k++) {
        const AstNode *item = conditions->children[k];
        if (item->kind != AST_CLAUSE)
            ast_append(assume, ast_create(AST_CLAUSE, "condition", 1, &item, item, item));
        else if (arguments &&
                 ast_equals(item->children[0], arguments->children[arguments->count - 1]))
            ast_add_clause(loss, "on", item->children[1]);
        else
            ast_append(assume, item);
    }
    return assume->count ? assume : NULL;
}

// Appends a `let` to `sequence` for each value that follows `loss` and is of a new name, and
// removes it from the clause `observed`.
static void extract_loss_constants(const Parser *parser, AstNode *observed, AstNode *sequence) {
    int count = 0;
    for (int k = 0; k < observed->count; k++) {
        const AstNode *item = observed->children[k], *name = item->children[0];
        if (name->kind != AST_NAME || parser_has_name(parser, NAME_DEFINED, name->text) ||
            parser_has_name(parser, NAME_ASSIGNABLE, name->text)) {
            observed->children[count++] = item;
            continue;
        }
        AstNode *definition = ast_create(AST_COMMAND, "let", 0, NULL, item, item);
        ast_add_clause(definition, "name", name);
        ast_add_clause(definition, "=", item->children[1]);
        ast_append(sequence, definition);
    }
    observed->count = count;
}

// Returns `statement`, in an AST_SEQUENCE if its side conditions are statements of their own.
static const AstNode *expand_side_statements(const Parser *parser, const AstNode *statement) {
    const AstNode *observed = ast_find_clause(statement, "observed");
    bool has_assumptions =
        ast_matches(statement, AST_COMMAND, "loss") && ast_find_clause(statement, "where");
    AstNode *next = (AstNode *)ast_find_item(statement, "next");
    if (!observed && !has_assumptions && !next)
        return statement;
    AstNode *sequence = ast_create(AST_SEQUENCE, "", 0, NULL, statement, statement);
    if (observed && ast_matches(statement, AST_COMMAND, "loss"))
        extract_loss_constants(parser, (AstNode *)observed, sequence);
    if (has_assumptions)
        ast_append(sequence, extract_assumptions((AstNode *)statement));
    ast_append(sequence, statement);
    if (observed && observed->count)
        ast_append(sequence, ast_create(AST_COMMAND, "observe", observed->count, observed->children,
                                        statement, statement));
    if (next && ast_add_clause(next, "continued", NULL))
        ast_append(sequence, expand_side_statements(parser, next));
    return has_error() ? NULL : sequence;
}

const AstNode *parse_statement(const char *source, ParseScope scope) {
    if (is_macro_definition(source))
        return parse_macro_definitions(source);
    Parser *parser = parser_create_scoped(source, scope);
    if (!check_name_count(parser))
        return NULL;
    // A line such as \begin{align} is only layout.
    if (parser->is_latex && parser_is_at_end(parser))
        return ast_build(AST_SEQUENCE, source, 0, NULL);
    const AstNode *statement = parse_tokens(parser);
    return statement ? expand_side_statements(parser, statement) : NULL;
}
