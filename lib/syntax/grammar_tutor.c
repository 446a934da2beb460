// The grammar of the commands for lessons and practice.
#include "syntax/grammar_tutor.h"

#include "syntax/grammar_working.h"

#include <string.h>
#include <strings.h>

static const char relations[] = STEP_RELATIONS;
static const char option_words[] = "seed print markdown latex to with solutions key";

// Consumes and returns the next token's text if it is one of `words`; otherwise returns NULL.
static const char *accept_one_of(Parser *parser, const char *words) {
    return parser_is_at_any(parser, words) ? parser_consume(parser)->text : NULL;
}

// Returns the relation that ends the arguments of a command: the first that is not in an assignment
// after `at`.
static const Token *find_arguments_end(const Parser *parser) {
    Parser lookahead = *parser;
    bool has_assignments = false, expects_equals = false;
    for (;;) {
        const Token *token = parser_find_token(&lookahead, "= ≈ at ,");
        if (token->kind == TOKEN_END || (token_matches_any(token, "= ≈") && !expects_equals))
            return token;
        has_assignments |= token_matches(token, "at");
        expects_equals = has_assignments && token_matches_any(token, "at ,");
        parser_seek(&lookahead, token->end);
    }
}

// Consumes any spelling of Jeffreys.
static bool accept_jeffreys(Parser *parser) {
    Parser lookahead = *parser;
    const char *word = parser_accept_word(&lookahead);
    return word && !strncasecmp(word, "jeffrey", strlen("jeffrey")) && parser_accept_word(parser);
}

// Returns whether a label that conditions on the data is next, as in θ | y ~ Gamma(2, 3).
static bool is_at_posterior_label(const Parser *parser) {
    const Token *token = parser_peek(parser, 0);
    if (!parser_has_name(parser, NAME_DEFINED, token->text) ||
        !token_matches_any(parser_find_token(parser, relations), "~ propto"))
        return false;
    for (bool is_given = false; !token_matches_any(token, "~ propto"); token++) {
        if (is_given && token->kind == TOKEN_NAME &&
            parser_has_name(parser, NAME_OBSERVED, token->text))
            return true;
        is_given |= token_matches(token, "|");
    }
    return false;
}

// Returns whether the name of a density is next, and then ~ or ∝, as in π(θ | y) ∝.
static bool is_at_density_label(const Parser *parser) {
    return is_density_name(parser_peek(parser, 0)->text) && parser_has_any_at(parser, 1, "(") &&
           parser_has_name(parser, NAME_PARAMETER, parser_peek(parser, 2)->text) &&
           parser_has_any_at(parser, parser_find_closing(parser, 1) + 1, "~ propto");
}

// label = NAME "(" arithmetic {"," arithmetic} ["|" arithmetic {"," arithmetic}] ")"
// Clauses: `for` and `|`.
static bool parse_label(Parser *parser, AstNode *key) {
    parser->next_index += 2;
    return parse_list(parser, key, "for", parse_arithmetic) &&
           parse_list_option(parser, key, "|", parse_arithmetic) && parser_expect(parser, ")");
}

// marginal = ["for"] [arithmetic {"," arithmetic} ["|" arithmetic {"," arithmetic}]]
// Clauses: `for`, `|`, and an empty `~` if that relation follows.
static bool parse_marginal(Parser *parser, AstNode *key) {
    parser_accept(parser, "for");
    if (parser_is_at_end(parser) || parser_is_at_any(parser, relations))
        return true;
    return parse_list(parser, key, "for", parse_arithmetic) &&
           parse_list_option(parser, key, "|", parse_arithmetic) &&
           (!parser_is_at(parser, "~") || begin_clause(parser, key, "~"));
}

// transform = ["posterior"] NAME "=" arithmetic
static bool parse_transform_key(Parser *parser, AstNode *key) {
    accept_clause(parser, key, "posterior");
    const AstNode *name = accept_name(parser);
    if (!name)
        return parser_report_expected(parser,
                                      "a new name, as in `check transform phi = log(theta)`");
    return ast_add_clause(key, "name", name) && parser_expect(parser, "=") &&
           parse_clause(parser, key, "map", parse_arithmetic);
}

// command key = ("decide" | "mle" | ["integrated" | "posterior"] "risk") ["(" ")"] arguments
static bool parse_command_key(Parser *parser, AstNode *key) {
    bool is_posterior = parser_accept(parser, "posterior");
    if (parser_accept(parser, "integrated") && !parser_is_at(parser, "risk"))
        return parser_expect(parser, "risk");
    const char *name = parser_consume(parser)->text;
    if (parser_is_at(parser, "(") && token_matches(parser_peek(parser, 1), ")"))
        parser->next_index += 2;
    Parser *arguments = split_before(parser, find_arguments_end(parser));
    return ast_append(ast_add_clause(key, "command", NULL),
                      parse_command(arguments, is_posterior ? "decide" : name));
}

// key = ("likelihood" | "loglik" | "score" | "curvature") [parameters]
//     | ("fisher" | "information") [parameters] ["at" assignment {"," assignment}]
//     | ["prior"] "jeffreys" ["prior"] [parameters] | ["prior" | "posterior"] marginal
//     | ("predict" | "predictive") ["prior"] | "transform" transform | command key | arithmetic
// parameters = "for" arithmetic {"," arithmetic}
// Sets the label of `key` to the keyword, or to `label` for a marginal with no keyword, or to
// `query` for an expression.
static bool parse_key_body(Parser *parser, AstNode *key) {
    key->text = parser_peek(parser, 0)->text;
    if (!parser_has_name(parser, NAME_DEFINED, key->text) &&
        accept_one_of(parser, "likelihood loglik score curvature"))
        return parse_list_option(parser, key, "for", parse_arithmetic);
    if (is_at_information_symbol(parser)) {
        key->text = "fisher";
        return parse_label(parser, key);
    }
    if (is_at_density_label(parser) && parser_has_in_brackets(parser, 1, "|")) {
        key->text = "posterior";
        return parse_label(parser, key);
    }
    if (accept_one_of(parser, "fisher information"))
        return parse_list_option(parser, key, "for", parse_arithmetic) &&
               parse_list_option(parser, key, "at", parse_assignment);
    bool is_prior = parser_accept(parser, "prior");
    if (accept_jeffreys(parser)) {
        key->text = "jeffreys";
        parser_accept(parser, "prior");
        if (is_at_density_label(parser))
            return parse_label(parser, key);
        return parse_list_option(parser, key, "for", parse_arithmetic);
    }
    if (is_prior || is_at_posterior_label(parser)) {
        key->text = is_prior ? "prior" : "label";
        return parse_marginal(parser, key);
    }
    // A variable called mle may start an expression.
    bool is_operand = parser_has_name(parser, NAME_DEFINED, key->text) &&
                      token_matches_any(parser_peek(parser, 1), "+ - * / ^ [");
    if (parser_is_at_any(parser, "integrated risk decide") ||
        (parser_is_at(parser, "mle") && !is_operand) ||
        (parser_is_at(parser, "posterior") && token_matches(parser_peek(parser, 1), "risk")))
        return parse_command_key(parser, key);
    if (parser_accept(parser, "posterior"))
        return parse_marginal(parser, key);
    if (accept_one_of(parser, "predict predictive")) {
        accept_clause(parser, key, "prior");
        return true;
    }
    if (parser_accept(parser, "transform"))
        return parse_transform_key(parser, key);
    key->text = "query";
    return ast_append(key, parse_arithmetic(parser));
}

// Returns the key, which spans up to the next token.
static AstNode *parse_key(Parser *parser) {
    AstNode *key = parser_create_node(parser, parser_get_position(parser), AST_CLAUSE, NULL);
    bool is_valid = parse_key_body(parser, key);
    key->end = parser_get_position(parser);
    return is_valid ? key : NULL;
}

bool is_distribution_key(const AstNode *key) {
    return !ast_find_clause(key, "command") &&
           string_is_one_of(
               key->text, "likelihood prior jeffreys posterior label predict predictive transform");
}

// Returns whether the answer precedes the key, as in 0.318 = mean(θ) but not in 1.234 = 1.23.
static bool is_at_leading_answer(Parser parser) {
    const char *numerator, *denominator;
    if (!parser_accept_number(&parser, &numerator, &denominator) || denominator ||
        !parser_accept(&parser, "="))
        return false;
    return !parser_accept_number(&parser, &numerator, &denominator) || denominator ||
           !(parser_is_at_end(&parser) || parser_is_at_any(&parser, relations));
}

// check = [key] step {step} | number "=" key
// Clauses: `steps`, and `key` unless the statement continues the previous one.
static bool parse_check(Parser *parser, AstNode *statement) {
    int start = parser_get_position(parser);
    AstNode *steps = begin_clause(parser, statement, "steps");
    if (is_at_leading_answer(*parser)) {
        const AstNode *number = parse_arithmetic(parser);
        ast_append(steps, ast_create(AST_CLAUSE, parser_consume(parser)->text, 1, &number, number,
                                     number));
    }
    if (steps->count || !parser_is_at_any(parser, relations)) {
        AstNode *key = parse_key(parser);
        if (!key)
            return false;
        key->start = start;
        ast_add_clause(statement, "key", key);
        if (!steps->count && !parser_is_at_any(parser, relations))
            return parser_report_expected(parser,
                                          is_distribution_key(key)
                                              ? "`~` and a distribution, or `propto` and a formula"
                                              : "`=` and then your answer");
    }
    while (parser_is_at_any(parser, relations))
        if (!parse_step(parser, steps))
            return false;
    return true;
}

// hint = [key]
static bool parse_hint(Parser *parser, AstNode *statement) {
    return parser_is_at_end(parser) ||
           ast_append(ast_add_clause(statement, "key", NULL), parse_key(parser));
}

const AstNode *parse_exercise_key(const char *source, ParseScope scope) {
    Parser *parser = parser_create_scoped(source, scope);
    const AstNode *key = parse_key(parser);
    if (key && parser_is_at_any(parser, relations))
        return set_error("A key names what is asked, such as `fisher`, without the answer, which "
                         "priori computes.");
    return key && parser_expect_end(parser) ? key : NULL;
}

// load = (STRING | lesson) ["again"]
// The clause `lesson` is the text up to the next whitespace: a file name may span several tokens.
static bool parse_load(Parser *parser, AstNode *statement) {
    if (parser_is_at_end(parser)) {
        parser_report_expected(parser, "a lesson's name, or a file's in quotation marks");
        return set_error_hint("Try `load billiards`. `lessons` lists the others.");
    }
    const Token *first = parser_peek(parser, 0);
    AstNode *clause =
        begin_clause(parser, statement, first->kind == TOKEN_STRING ? "file" : "lesson");
    if (!ast_append(clause, accept_string(parser))) {
        const char *name = parser->source + first->start;
        size_t length = strcspn(name, " \t");
        parser_seek(parser, first->start + (int)length);
        ast_append(clause,
                   parser_create_node(parser, first->start, AST_WORD, string_copy(name, length)));
    }
    accept_clause(parser, statement, "again");
    return true;
}

// option = ["seed"] number | "print" | "markdown" | "latex" | "to" STRING
//        | ["with"] ("solutions" | "key")
// Clauses, which may repeat: `seed`, `print`, `markdown`, `latex`, `to`, `solutions`.
static bool parse_practice_option(Parser *parser, AstNode *statement) {
    const char *word = accept_one_of(parser, option_words);
    if (string_is_one_of(word, "print markdown latex"))
        return begin_clause(parser, statement, word);
    if (string_equals(word, "to"))
        return parse_clause(parser, statement, word, parse_file_name);
    if (string_equals(word, "with") && !accept_one_of(parser, "solutions key"))
        return parser_expect(parser, "solutions");
    if (string_is_one_of(word, "with solutions key"))
        return begin_clause(parser, statement, "solutions");
    int start = parser_get_position(parser);
    const char *digits, *denominator;
    if (!parser_accept_number(parser, &digits, &denominator))
        return parser_report_expected(
            parser,
            word ? "an integer"
                 : "`seed N`, `print`, `markdown`, `latex`, `to \"FILE\"` or `with solutions`");
    if (denominator)
        return set_error_at(start, "The seed must be an integer, not a fraction.");
    return ast_add_clause(statement, "seed", parser_create_node(parser, start, AST_NUMBER, digits));
}

static bool parse_practice_options(Parser *parser, AstNode *statement) {
    while (!parser_is_at_end(parser))
        if (!parse_practice_option(parser, statement))
            return false;
    return true;
}

// minutes = "minutes" number | number "minutes"
// Appends the clause `minutes` and returns true, or else consumes nothing.
static bool accept_minutes(Parser *parser, AstNode *statement) {
    Parser lookahead = *parser;
    bool has_keyword = parser_accept(&lookahead, "minutes");
    int start = parser_get_position(&lookahead);
    const char *digits, *denominator;
    if (!parser_accept_number(&lookahead, &digits, &denominator) || denominator ||
        !(has_keyword || parser_accept(&lookahead, "minutes")))
        return false;
    *parser = lookahead;
    return ast_add_clause(statement, "minutes",
                          parser_create_node(parser, start, AST_NUMBER, digits));
}

// exam = {STRING | word | "," | minutes | option}
// Clauses, which may repeat: `file`, `topic`, `minutes`; those of the options.
static bool parse_exam(Parser *parser, AstNode *statement) {
    while (!parser_is_at_end(parser)) {
        if (parser_accept(parser, ",") || accept_minutes(parser, statement))
            continue;
        if (parser_accept(parser, "minutes"))
            return parser_report_expected(parser, "an integer");
        int start = parser_get_position(parser);
        const AstNode *file = accept_string(parser);
        const char *topic =
            file || parser_is_at_any(parser, option_words) ? NULL : parser_accept_word(parser);
        if (file || topic)
            ast_add_clause(statement, file ? "file" : "topic",
                           file ? file : parser_create_node(parser, start, AST_WORD, topic));
        else if (!parse_practice_option(parser, statement))
            return false;
    }
    return true;
}

// homework = STRING {option}
// Clauses: `file`; those of the options.
static bool parse_homework(Parser *parser, AstNode *statement) {
    return parse_clause(parser, statement, "file", parse_file_name) &&
           parse_practice_options(parser, statement);
}

// quiz = [STRING | word {word}] {option}
// Clauses: `file`, or `topic` with the words joined by hyphens; those of the options.
static bool parse_quiz(Parser *parser, AstNode *statement) {
    int start = parser_get_position(parser);
    const AstNode *file = accept_string(parser);
    const char *topic = NULL;
    for (const char *word;
         !file && !parser_is_at_any(parser, option_words) && (word = parser_accept_word(parser));)
        topic = topic ? string_format("%s-%s", topic, word) : word;
    if (file || topic)
        ast_add_clause(statement, file ? "file" : "topic",
                       file ? file : parser_create_node(parser, start, AST_WORD, topic));
    return parse_practice_options(parser, statement);
}

const CommandGrammar tutor_grammars[] = {
    {"check", parse_check}, {"hint", parse_hint},         {"load", parse_load},
    {"lessons", NULL},      {"quiz", parse_quiz},         {"exam", parse_exam},
    {"progress", NULL},     {"homework", parse_homework}, {NULL, NULL},
};
