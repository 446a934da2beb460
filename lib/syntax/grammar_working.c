#include "syntax/grammar_working.h"

#include "syntax/builtins.h"
#include "syntax/grammar_tutor.h"

#include <limits.h>
#include <string.h>

Parser *split_before(Parser *parser, const Token *token) {
    return parser_split(parser, token->kind == TOKEN_END ? INT_MAX : token->start);
}

// value = interval | arithmetic "±" arithmetic | expression {"," expression}
// Several items without square brackets give an AST_LIST whose text is "," or "±".
static const AstNode *parse_value(Parser *parser) {
    Parser lookahead = *parser;
    const AstNode *range = parser_is_at_any(parser, "( [") ? parse_range_node(&lookahead) : NULL;
    if (range && !string_is_one_of(range->text, ".. []") && parser_is_at_end(&lookahead)) {
        *parser = lookahead;
        return ast_create(AST_LIST, ",", 2, range->children, range, range);
    }
    AstNode *list = parser_create_node(parser, parser_get_position(parser), AST_LIST, ",");
    if (!error_recover_from(ERROR_INVALID) || !parse_items(parser, list, parse_expression))
        return NULL;
    if (list->count == 1 && parser_accept(parser, "±"))
        return ast_join(AST_LIST, "±", list->children[0], parse_arithmetic(parser));
    return list->count == 1 ? list->children[0] : list;
}

// Returns the reading of `a +- b` as a ± b, or NULL if `parser` has no such text. Sets no error.
static const AstNode *parse_plus_minus(Parser parser) {
    Parser lookahead = parser;
    const Token *plus = parser_find_token(&lookahead, "+");
    while (plus->kind != TOKEN_END &&
           !(token_matches(plus + 1, "-") && plus[1].start == plus->end)) {
        parser_seek(&lookahead, plus->end);
        plus = parser_find_token(&lookahead, "+");
    }
    if (plus->kind == TOKEN_END)
        return NULL;
    Parser *left = split_before(&parser, plus);
    parser.next_index += 2;
    const AstNode *center = parse_arithmetic(left);
    const AstNode *pair =
        ast_join(AST_LIST, "±", center, center ? parse_arithmetic(&parser) : NULL);
    return error_recover_from(ERROR_INVALID) && parser_is_at_end(left) && parser_is_at_end(&parser)
               ? pair
               : NULL;
}

// Joins each ℓ and its primes into one name, l' or l'', since a prime is not an operator.
static void join_primed_names(Parser *parser) {
    Token *tokens = parser->tokens.items;
    int count = parser->next_index;
    for (int k = count; k < parser->tokens.count; k++) {
        Token *name = count > parser->next_index ? &tokens[count - 1] : NULL;
        if (name && token_matches_any(name, "l l'") && token_matches_any(&tokens[k], "' ″")) {
            name->text = string_format(token_matches(&tokens[k], "'") ? "%s'" : "%s''", name->text);
            name->end = tokens[k].end;
        } else {
            tokens[count++] = tokens[k];
        }
    }
    parser->tokens.count = count;
}

// Returns true if `token` starts a new line that does not continue the formula before it.
static bool starts_new_formula(const Parser *parser, const Token *token) {
    const Token *previous = token - 1;
    return previous->end < token->start &&
           memchr(parser->source + previous->end, '\n', (size_t)(token->start - previous->end)) &&
           (previous->kind != TOKEN_OPERATOR || token_matches_any(previous, ") ] ! %")) &&
           (token->kind != TOKEN_OPERATOR || token_matches_any(token, "( [")) &&
           !token_is_keyword(previous) && !token_is_keyword(token);
}

// Returns the token that follows the step at `parser`: a relation, a new formula or the end.
static const Token *find_step_end(const Parser *parser) {
    const Token *token = parser_peek(parser, 0), *end = parser_find_token(parser, STEP_RELATIONS);
    for (int depth = 0; token < end;) {
        depth += token_get_depth_change(token++);
        if (!depth && token < end && starts_new_formula(parser, token))
            return token;
    }
    return end;
}

// Returns the word that introduces a side condition, or the token that ends the step.
static const Token *find_side_condition(const Parser *parser) {
    const Token *word = parser_find_token(parser, "for if when provided");
    // In a call, the bracket after `if` has the commas between the three arguments.
    bool is_call = token_matches(word, "if") && token_matches(word + 1, "(") &&
                   parser_has_in_brackets(parser, (int)(word + 1 - parser_peek(parser, 0)), ",");
    if (is_call || word == parser_peek(parser, 0))
        return &parser->tokens.items[parser->tokens.count - 1];
    return word->kind != TOKEN_END && token_matches(word - 1, ",") ? word - 1 : word;
}

// side condition = [","] ("for" | "if" | "when" | "provided" ["that"]) expression {"," expression}
// Appends the clause `if`, in which a, b > 1 has become a > 1, b > 1.
static bool parse_side_condition(Parser *parser, AstNode *step) {
    parser_accept(parser, ",");
    parser_consume(parser);
    parser_accept(parser, "that");
    AstNode *clause = begin_clause(parser, step, "if");
    if (!parse_items(parser, clause, parse_expression))
        return false;
    for (int k = clause->count - 2; k >= 0; k--) {
        const AstNode *next = clause->children[k + 1];
        if (clause->children[k]->kind == AST_NAME && next->kind == AST_OPERATOR && next->count == 2)
            clause->children[k] =
                ast_join(AST_OPERATOR, next->text, clause->children[k], next->children[1]);
    }
    return !has_error() && parser_expect_end(parser);
}

// step = [relation] (distribution | value ["on" range]) [side condition]
// relation = "=" | "≈" | "~=" | "~" | "propto"
// The step is a clause labelled with the relation, or "" if there is none; ≈ is labelled =. Its
// first item is the value, or a `distribution` clause that starts with `density` or `mass`. The
// clause `+-` has the other reading of that operator. On failure the clause is empty.
bool parse_step(Parser *outer, AstNode *steps) {
    int start = parser_get_position(outer);
    const char *relation =
        parser_is_at_any(outer, STEP_RELATIONS) ? parser_consume(outer)->text : "";
    if (string_equals(relation, "~") && parser_is_adjacent(outer, 0) && parser_accept(outer, "="))
        relation = "≈";
    Parser *rest = split_before(outer, find_step_end(outer));
    AstNode *step =
        parser_create_node(outer, start, AST_CLAUSE, string_equals(relation, "≈") ? "=" : relation);
    ast_append(steps, step);
    join_primed_names(rest);
    Parser *parser = split_before(rest, find_side_condition(rest));
    const AstNode *interval = parse_plus_minus(*parser);
    bool is_explicit = parser_is_at_any(parser, "density mass") &&
                       !parser_has_name(parser, NAME_DEFINED, parser_peek(parser, 0)->text);
    bool is_valid =
        ast_append(step, is_explicit ? parse_distribution_node(parser) : parse_value(parser)) &&
        parse_option(parser, step, "on", parse_range_node) && parser_expect_end(parser) &&
        (parser_is_at_end(rest) || parse_side_condition(rest, step));
    if (interval)
        ast_add_clause(step, "+-", interval);
    step->count = is_valid ? step->count : 0;
    return is_valid;
}

// reply = step {step}
// Only the last step must be well formed; one with no relation may be a label, such as θ | y.
const AstNode *parse_reply(const char *source, ParseScope scope) {
    Parser *parser = parser_create_scoped(source, scope);
    AstNode *steps = parser_create_node(parser, 0, AST_CLAUSE, "steps");
    bool is_valid;
    do
        is_valid = parse_step(parser, steps);
    while (!parser_is_at_end(parser) && error_recover_from(ERROR_INVALID));
    return is_valid && !has_error() ? steps : NULL;
}

bool has_label_form(const char *source, ParseScope scope) {
    const Token *first = tokenize_statement(source).items;
    Builtin builtin;
    if (token_matches(first + (first->kind != TOKEN_END), "(") &&
        (builtin_find(first->text, &builtin) || scope_has_name(&scope, NAME_FAMILY, first->text)))
        return false;
    int depth = 0, group_count = 0;
    // The conditions after a bar, and the rule in R(θ, x/n), may be any formulas.
    for (const Token *token = first; token->kind != TOKEN_END && !token_matches_any(token, "| ,");
         token++) {
        bool is_power = token > first && token_matches(token - 1, "^");
        if (token_matches_any(token, "+ - *") ||
            (token->kind == TOKEN_NUMBER && !depth && !is_power))
            return false;
        group_count += !depth && token_get_depth_change(token) > 0 && !is_power;
        depth += token_get_depth_change(token);
    }
    return group_count <= 1;
}

const char *find_leading_relation(const char *line) {
    const Token *first = tokenize_statement(line).items;
    return token_matches_any(first, STEP_RELATIONS) ? first->text : NULL;
}

bool has_step_relation(const char *line) {
    return parser_find_token(parser_create_scoped(line, (ParseScope){0}), STEP_RELATIONS)->kind !=
           TOKEN_END;
}

const char *find_command_word(const char *line) {
    const Token *first = tokenize_statement(line).items;
    bool is_word = first->kind == TOKEN_NAME && !token_matches_any(first + 1, STEP_RELATIONS);
    if (is_word && token_matches_any(first, HELP_WORDS))
        return "help";
    return is_word || token_matches(first, "try") ? first->text : NULL;
}

// help phrase = ("what" ("is" | "are" | "'s") | "define") word {word} ["?"]
//             | ("glossary" | "formulas" | "formula" "sheet") {word}
// Clauses: `words`, and an empty `definition` for the first form.
const AstNode *accept_help_phrase(Parser *parser) {
    if (!parser_is_at_any(parser, HELP_WORDS) ||
        parser_has_name(parser, NAME_DEFINED, parser_peek(parser, 0)->text))
        return NULL;
    Parser rest = *parser;
    bool is_page = parser_is_at_any(&rest, "glossary formulas formula");
    bool is_question = !is_page && !parser_accept_any(&rest, "define Define");
    if (is_question) {
        parser_accept_word(&rest);
        if (!parser_accept_any(&rest, "is are") && parser_peek(&rest, 0)->kind != TOKEN_NAME)
            return NULL;
        const Token *last = &rest.tokens.items[rest.tokens.count - 2];
        if (token_matches(last, "?"))
            rest = *split_before(&rest, last);
        *parser = rest;
    }
    AstNode *statement = parser_create_node(&rest, 0, AST_COMMAND, "help");
    if (!is_page)
        begin_clause(&rest, statement, "definition");
    AstNode *words = begin_clause(&rest, statement, "words");
    while (ast_append(words, accept_word(&rest)))
        continue;
    return words->count && parser_is_at_end(&rest) ? statement : NULL;
}
