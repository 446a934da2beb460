// The grammar of expressions and ranges, by precedence climbing.
#include "syntax/expression_grammar.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/glyphs.h"

#include <assert.h>
#include <string.h>

enum { MAX_DEPTH = 200 };

// Operator precedence, from lowest to highest.
typedef enum {
    PARSE_OR,
    PARSE_AND,
    PARSE_COMPARISON,
    PARSE_SEQUENCE,
    PARSE_SUM,
    PARSE_PRODUCT,
    PARSE_POWER,
} ParsePrecedence;

static const AstNode *parse_precedence(Parser *parser, ParsePrecedence precedence);

const AstNode *parse_factor(Parser *parser) {
    return parse_precedence(parser, PARSE_POWER);
}

AstNode *create_node(const Parser *parser, const Token *first, AstKind kind, const char *text,
                     int count, const AstNode *const *children) {
    AstNode span = {.source = parser->source, .start = first->start};
    span.end = parser_peek(parser, -1)->end;
    return ast_create(kind, text, count, children, &span, &span);
}

const AstNode *create_unary(const Parser *parser, const Token *first, AstKind kind,
                            const char *text, const AstNode *child) {
    return child ? create_node(parser, first, kind, text, 1, &child) : NULL;
}

const AstNode *create_binary(const char *op, const AstNode *left, const AstNode *right) {
    return ast_join(AST_OPERATOR, op, left, right);
}

bool expect_closing_bracket(Parser *parser, const Token *open) {
    const char *close = token_matches(open, "(") ? ")" : "]";
    parser->open_bracket_count--;
    if (parser_accept(parser, close))
        return true;
    if (parser_is_at_end(parser))
        return set_error_at(open->start, "This opening bracket has no matching closing bracket.");
    parser_report_expected(parser, string_format("`%s`", close));
    if (parser_is_at(parser, "|"))
        set_error_hint("For an absolute value, write `abs(x)`.");
    else if (parser_peek(parser, 0)->kind == TOKEN_NUMBER)
        set_error_hint("Put a comma between items, or `*` between factors.");
    return false;
}

// argument = expression [("|" | ";") expression]
static const AstNode *parse_argument(Parser *parser) {
    const AstNode *operand = parse_expression(parser);
    bool has_bar = operand && parser_accept_any(parser, "| ;");
    return has_bar ? ast_join(AST_GIVEN, "|", operand, parse_expression(parser)) : operand;
}

// items = open [argument {"," argument}] close
static AstNode *parse_bracketed_list(Parser *parser, const Token *first, AstKind kind,
                                     const char *text) {
    const Token *open = parser_consume(parser);
    parser->open_bracket_count++;
    AstNode items = {0};
    bool was_in_absolute_value = parser->in_absolute_value;
    parser->in_absolute_value = false;
    bool has_more = !parser_is_at_any(parser, ") ]") && !parser_is_at_end(parser);
    for (; has_more; has_more = parser_accept(parser, ","))
        if (!ast_append(&items, parse_argument(parser)))
            return NULL;
    parser->in_absolute_value = was_in_absolute_value;
    // The arguments of a uniform may be written as an interval: U(0, θ].
    bool is_interval =
        items.count == 2 && (string_equals(text, "U") || string_starts_with(text, "Unif"));
    if (is_interval && parser_accept_any(parser, ") ]"))
        parser->open_bracket_count--;
    else if (!expect_closing_bracket(parser, open))
        return NULL;
    AstNode *node = create_node(parser, first, kind, text, items.count, items.children);
    if (node && kind == AST_CALL)
        node->bracket_offset = open->start;
    return node;
}

// group = open (expression | expression ("choose" | "over") expression | cases) close
static const AstNode *parse_group(Parser *parser) {
    const Token *open = parser_consume(parser);
    parser->open_bracket_count++;
    bool was_in_absolute_value = parser->in_absolute_value;
    parser->in_absolute_value = false;
    const AstNode *inner = parse_group_contents(parser);
    parser->in_absolute_value = was_in_absolute_value;
    if (!inner || !expect_closing_bracket(parser, open))
        return NULL;
    AstNode *group = COPY(inner);
    group->parenthesized = true;
    group->start = open->start;
    group->end = parser_peek(parser, -1)->end;
    return group;
}

static const char *consume_name(Parser *parser) {
    int start = parser->next_index;
    if (token_matches(parser_peek(parser, 1), "-") && strlen(parser_peek(parser, 0)->text) > 1) {
        const char *word = parser_accept_word(parser);
        if (parser_is_at(parser, "(") && parser_has_name(parser, NAME_HYPHENATED, word))
            return word;
        parser->next_index = start;
    }
    return parser_consume(parser)->text;
}

// Creates the node for `name` without arguments. A name such as ybar becomes the call mean(y).
static const AstNode *create_name_node(const Parser *parser, const Token *token, const char *name) {
    static const char *const functions[][2] = {
        {"bar", "mean"}, {"_(n)", "max"}, {"_(1)", "min"}, {"_n+1", "new"}, {"tilde", "new"}};
    size_t length = strlen(name);
    for (int k = 0; k < LENGTH(functions); k++) {
        size_t suffix_length = strlen(functions[k][0]);
        if (length <= suffix_length ||
            !string_equals(name + length - suffix_length, functions[k][0]))
            continue;
        const char *stem = string_copy(name, length - suffix_length);

        bool is_variable =
            *functions[k][0] == 't' && (!parser_has_name(parser, NAME_OBSERVED, stem) ||
                                        parser_has_name(parser, NAME_DEFINED, name));
        if (*functions[k][0] == '_' || (is_letter_name(stem) && !strchr(stem, '_') && !is_variable))
            return create_unary(parser, token, AST_CALL, functions[k][1],
                                create_node(parser, token, AST_NAME, stem, 0, NULL));
    }
    return create_node(parser, token, AST_NAME, name, 0, NULL);
}

static bool is_at_prefix_function(const Parser *parser) {
    return parser_is_at_any(
        parser, "log ln exp sin cos tan logit log10 sinh cosh tanh arcsin arccos arctan");
}

// prefix call = function power, as in log θ
static const AstNode *parse_prefix_call(Parser *parser, const Token *name) {
    const AstNode *call = create_unary(parser, name, AST_CALL, name->text, parse_factor(parser));
    if (!call)
        return NULL;
    const AstNode *argument = call->children[0];
    bool has_next_factor = is_at_juxtaposition(parser) && !is_at_prefix_function(parser);
    bool may_be_product = argument->kind == AST_CALL && argument->bracket_offset &&
                          argument->count == 1 && is_letter_name(argument->text) &&
                          !string_is_one_of(argument->text, "Phi zeta");
    if (has_next_factor || parser_is_at(parser, "/") || may_be_product)
        return set_error_at(
            name->start,
            "The argument of `%s` is ambiguous. Put it in parentheses, as in `%s(2*x)`.",
            name->text, name->text);
    return call;
}

// Returns whether the next bracket holds the arguments or the indices of `name`, just consumed.
static bool is_at_arguments(const Parser *parser, const char *name) {
    if (!parser_is_at_any(parser, "( ["))
        return false;
    // On a sheet, c and γ are constants, and not R's list or the gamma function.
    if ((parser->in_formula || parser->is_latex) && parser_is_at(parser, "(") &&
        !parser_has_in_brackets(parser, 0, ", ..") &&
        (string_equals(name, "c") ||
         (string_equals(name, "gamma") && parser_peek(parser, -1)->is_symbol)))
        return false;
    if (!is_letter_name(name) || string_is_one_of(name, "E P Gamma Phi"))
        return true;
    if (parser_is_at(parser, "["))
        return !is_at_square_group(parser) || !parser_has_in_brackets(parser, 0, "+ - /") ||
               parser_has_in_brackets(parser, 0, "n i");
    return !(parser_peek(parser, 0)->is_implicit && !parser_peek(parser, 0)->is_brace) &&
           !is_at_bracketed_condition(parser);
}

// Returns the number of tokens in the integer exponent after a function's name, as in cos²(x), or
// 0.
static int measure_function_exponent(const Parser *parser) {
    bool has_brackets = parser_has_any_at(parser, 2, "(");
    int length = has_brackets ? 4 : 2;
    const Token *exponent = parser_peek(parser, 2 + has_brackets);
    bool is_function =
        is_at_prefix_function(parser) ||
        (parser_is_at_any(parser, "Gamma Phi") && parser_has_any_at(parser, length + 1, "("));
    return is_function && parser_has_any_at(parser, 1, "^") && exponent->kind == TOKEN_NUMBER &&
                   string_is_one_of(exponent->text, "2 3 4 5 6 7 8 9") &&
                   (!has_brackets || parser_has_any_at(parser, 4, ")")) &&
                   !parser_has_name(parser, NAME_DEFINED, parser_peek(parser, 0)->text)
               ? length
               : 0;
}

static const AstNode *parse_name(Parser *parser);

// function power = NAME "^" NUMBER arguments, where the exponent has `length` tokens
static const AstNode *parse_function_power(Parser *parser, int length) {
    const Token *first = parser_peek(parser, 0);
    const char *exponent = parser_peek(parser, length == 2 ? 2 : 3)->text;
    // The function's name takes the position of the exponent's last token.
    Token *tokens = COPY_ARRAY(parser->tokens.items, parser->tokens.count, 0);
    parser->tokens.items = tokens;
    parser->next_index += length;
    int end = tokens[parser->next_index].end;
    tokens[parser->next_index] = *first;
    tokens[parser->next_index].end = end;
    if (parser_has_any_at(parser, 1, "^"))
        return set_error_at(first->start, "`%s` can have only one exponent before its argument.",
                            first->text);
    const AstNode *call = parse_name(parser);
    return call ? create_binary("^", call, create_leaf(AST_NUMBER, exponent, call)) : NULL;
}

// name = function power | NAME ["(" arguments ")" | "[" arguments "]"]
static const AstNode *parse_name(Parser *parser) {
    const Token *token = parser_peek(parser, 0);
    int exponent_length = measure_function_exponent(parser);
    if (exponent_length)
        return parse_function_power(parser, exponent_length);
    bool is_function = is_at_prefix_function(parser);
    const char *name = consume_name(parser);
    bool has_arguments = is_at_arguments(parser, name);
    // max xᵢ is the largest observation.
    if (string_is_one_of(name, "min max") && parser_has_any_at(parser, 1, "[") &&
        parser_has_any_at(parser, 2, "i") && parser_peek(parser, 0)->kind == TOKEN_NAME)
        return create_unary(parser, token, AST_CALL, name, parse_factor(parser));
    if (has_arguments && parser_is_at(parser, "[") && !is_function)
        return parse_bracketed_list(parser, token, AST_INDEX, name);
    // An implicit bracket is part of the argument: \log\frac{a}{b}.
    if (is_function &&
        (!has_arguments || parser_has_in_brackets(parser, 0, "otherwise") ||
         (parser_peek(parser, 0)->is_implicit && !parser_peek(parser, 0)->is_brace)) &&
        (is_at_juxtaposition(parser) || parser_peek(parser, 0)->kind == TOKEN_NUMBER ||
         parser_is_at(parser, "|")))
        return parse_prefix_call(parser, token);
    const AstNode *name_leaf = create_name_node(parser, token, name);
    if (!has_arguments || name_leaf->kind == AST_CALL)
        return name_leaf;
    if (is_at_set(parser) &&
        (parser_peek(parser, 0)->is_symbol || parser_has_in_brackets(parser, 0, "...")) &&
        (string_equals(name, "U") || string_starts_with(name, "Unif") ||
         string_starts_with(name, "unif")))
        return create_unary(parser, token, AST_CALL, name, parse_set(parser));
    AstNode *call = parse_bracketed_list(parser, token, AST_CALL, name);
    if (call && call->count == 1 && string_equals(name, "Gamma") &&
        (token->is_symbol || (parser->in_formula && call->children[0]->kind != AST_GIVEN)))
        call->text = "gammafn";
    return call ? translate_r_call(parser, call) : NULL;
}

const AstNode *parse_operand(Parser *parser) {
    const Token *token = parser_peek(parser, 0);
    if (token->kind == TOKEN_NAME && is_letter_name(token->text) &&
        token_matches(parser_peek(parser, 1), "(") && !is_at_special_function(parser))
        return create_name_node(parser, token, parser_consume(parser)->text);
    return parse_factor(parser);
}

static const AstNode *parse_primary(Parser *parser) {
    const Token *token = parser_peek(parser, 0);
    const AstNode *printed = accept_printed_form(parser);
    if (printed || has_error())
        return printed;
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) {
        AstKind kind = token->kind == TOKEN_NUMBER ? AST_NUMBER : AST_STRING;
        return create_node(parser, token, kind, parser_consume(parser)->text, 0, NULL);
    }
    // A keyword may name an argument: from = 1.
    if (token->kind == TOKEN_NAME &&
        (!token_is_keyword(token) || token_matches(parser_peek(parser, 1), "=")))
        return parse_name(parser);
    // A tuple as a family's argument is a list.
    if (parser->in_formula && token_matches(token, "(") && parser->open_bracket_count > 0 &&
        parser_has_in_brackets(parser, 0, ",") && parser_has_any_at(parser, -1, "( , ;") &&
        !parser_has_in_brackets(parser, 0, "if when for otherwise"))
        return parse_bracketed_list(parser, token, AST_LIST, "[");
    if (token_matches(token, "(") || is_at_square_group(parser))
        return parse_group(parser);
    if (token_matches(token, "["))
        return parse_bracketed_list(parser, token, AST_LIST, "[");
    if (parser_accept(parser, "√"))
        return create_unary(parser, token, AST_CALL, "sqrt", parse_operand(parser));
    return parser_report_expected(parser, "a number, a name or a bracket");
}

// postfix = primary {"!" | "%" | "[" arguments "]"}
static const AstNode *parse_postfix(Parser *parser) {
    const Token *first = parser_peek(parser, 0);
    const AstNode *node = parse_primary(parser);
    while (node) {
        if (parser_is_at(parser, "!") && token_matches(parser_peek(parser, 1), "!"))
            return set_error_at(parser_get_position(parser),
                                "There is no double factorial. For the "
                                "factorial of a factorial, write `(n!)!`.");
        if (parser_is_at_any(parser, "! %"))
            node = create_unary(parser, first, AST_OPERATOR, parser_consume(parser)->text, node);
        else if (parser_is_at(parser, "[") && parser_is_adjacent(parser, 0) &&
                 node->kind != AST_NUMBER && !is_at_square_group(parser))
            node = create_binary("[", node, parse_primary(parser));
        else
            break;
    }
    return node;
}

// power = ("-" | "+") power | postfix ["^" power]
static const AstNode *parse_power(Parser *parser) {
    const Token *first = parser_peek(parser, 0);
    if (parser_accept(parser, "-"))
        return create_unary(parser, first, AST_OPERATOR, "-", parse_factor(parser));
    if (parser_accept(parser, "+"))
        return parse_factor(parser);
    const AstNode *base = parse_postfix(parser);
    if (!base || !parser_accept(parser, "^"))
        return base;
    const AstNode *exponent = parse_factor(parser);
    if (exponent && ast_matches(base, AST_NAME, "e") &&
        !token_matches(parser_peek(parser, -1), ")") && is_at_juxtaposition(parser) &&
        (parser_is_adjacent(parser, 0) || parser->is_latex))
        return report_ambiguous_exponent(parser_get_position(parser));
    return create_binary("^", base, exponent);
}

static const AstNode *report_product_after_divisor(Parser *parser, const AstNode *quotient) {
    const AstNode *last = NULL;
    do
        last = parse_factor(parser);
    while (last && is_at_juxtaposition(parser));
    return last ? report_ambiguous_division(parser->source, quotient->start,
                                            quotient->children[1]->start, quotient->end, last->end)
                : NULL;
}

// product = power {["*"] power | "/" power}, with no implicit product after a divisor
static const AstNode *parse_product(Parser *parser) {
    const AstNode *left = parse_factor(parser);
    while (left) {
        if (parser_accept(parser, "/")) {
            left = create_binary("/", left, parse_factor(parser));
            if (left && is_at_juxtaposition(parser) && !is_at_weighted_factor(parser, left))
                return report_product_after_divisor(parser, left);
        } else if (parser_accept(parser, "*") || is_at_juxtaposition(parser)) {
            left = create_binary("*", left, parse_factor(parser));
        } else {
            break;
        }
    }
    return left;
}

// operand {operator operand}, where each operand has the next higher `precedence`
static const AstNode *parse_left_associative(Parser *parser, ParsePrecedence precedence) {
    static const char *const operators[] = {
        [PARSE_OR] = "or", [PARSE_AND] = "and", [PARSE_SEQUENCE] = "..", [PARSE_SUM] = "+ -"};
    assert(precedence <= PARSE_SUM && operators[precedence]);
    const AstNode *left = parse_precedence(parser, precedence + 1);
    while (left && parser_is_at_any(parser, operators[precedence])) {
        const char *op = parser_consume(parser)->text;
        left = create_binary(op, left, parse_precedence(parser, precedence + 1));
    }
    return left;
}

// membership = sequence "in" range, for an interval of reals inside brackets: P(θ in (0, 1))
static const AstNode *parse_membership(Parser *parser, const AstNode *operand) {
    const AstNode *range = parse_range_node(parser);
    if (!range)
        return NULL;
    if (ast_matches(range, AST_RANGE, ".."))
        return set_error_at(range->start, "Write this with inequalities, as in `1 <= x <= 5`.");
    const AstNode *sides[] = {
        create_binary(range->text[0] == '[' ? ">=" : ">", operand, range->children[0]),
        create_binary(range->text[1] == ']' ? "<=" : "<", operand, range->children[1])};
    return sides[0] && sides[1] ? ast_create(AST_OPERATOR, "and", 2, sides, operand, range) : NULL;
}

// comparison = "not" comparison | sequence {relation sequence}
static const AstNode *parse_comparison(Parser *parser) {
    const Token *first = parser_peek(parser, 0);
    if (parser_accept(parser, "not"))
        return create_unary(parser, first, AST_OPERATOR, "not",
                            parse_precedence(parser, PARSE_COMPARISON));
    const AstNode *left = parse_precedence(parser, PARSE_SEQUENCE);
    if (left && parser->open_bracket_count && parser_accept(parser, "in"))
        return parse_membership(parser, left);
    const AstNode *result = left;
    while (result && parser_is_at_any(parser, "= < > <= >= !=")) {
        const char *relation = parser_consume(parser)->text;
        const AstNode *right = parse_precedence(parser, PARSE_SEQUENCE);
        const AstNode *comparison = create_binary(relation, left, right);
        result = result == left ? comparison : create_binary("and", result, comparison);
        left = right;
    }
    return result;
}

// Calls `parse` with a recursion depth check. Every cycle of the grammar contains a power or a
// `not`, so only those rules need it.
static const AstNode *parse_nested(Parser *parser, const AstNode *(*parse)(Parser *)) {
    if (parser->depth > MAX_DEPTH) {
        set_limit_error("Brackets and powers may be nested at most %d deep.", MAX_DEPTH);
        return set_error_position(parser_get_position(parser));
    }
    parser->depth++;
    const AstNode *node = parse(parser);
    parser->depth--;
    return node;
}

static const AstNode *parse_precedence(Parser *parser, ParsePrecedence precedence) {
    switch (precedence) {

    case PARSE_COMPARISON:
        return parser_is_at(parser, "not") ? parse_nested(parser, parse_comparison)
                                           : parse_comparison(parser);

    case PARSE_PRODUCT:
        return parse_product(parser);
    case PARSE_POWER:
        return parse_nested(parser, parse_power);
    default:
        return parse_left_associative(parser, precedence);
    }
}

// Restores `open_bracket_count`, which a syntax error may leave unbalanced.
static const AstNode *parse_balanced(Parser *parser, ParsePrecedence precedence) {
    int bracket_count = parser->open_bracket_count;
    const AstNode *node = parse_precedence(parser, precedence);
    parser->open_bracket_count = bracket_count;
    return node;
}

const AstNode *parse_expression(Parser *parser) {
    return parse_balanced(parser, PARSE_OR);
}

const AstNode *parse_arithmetic(Parser *parser) {
    return parse_balanced(parser, PARSE_SEQUENCE);
}

// Returns whether the next token opens a bracket that contains a top-level comma.
static bool is_at_interval(const Parser *parser) {
    if (!parser_is_at_any(parser, "( ["))
        return false;
    int depth = 0;
    for (const Token *token = parser_peek(parser, 0); token->kind != TOKEN_END; token++) {
        depth += token_get_depth_change(token);
        if (depth == 0 || (depth == 1 && token_matches(token, ",")))
            return depth == 1;
    }
    return false;
}

// interval = ("(" | "[") sum "," sum (")" | "]")
static const AstNode *parse_interval(Parser *parser) {
    const Token *open = parser_consume(parser);
    const AstNode *lo = parse_arithmetic(parser);
    const AstNode *hi = lo && parser_expect(parser, ",") ? parse_arithmetic(parser) : NULL;
    if (!hi || !(parser_accept(parser, "]") || parser_expect(parser, ")")))
        return NULL;
    const char *brackets = string_format("%s%s", open->text, parser_peek(parser, -1)->text);
    return create_node(parser, open, AST_RANGE, brackets, 2, (const AstNode *[]){lo, hi});
}

// range = interval | number set | sum ".." sum
const AstNode *parse_range_node(Parser *parser) {
    static const char expected[] = "a range such as `(0, 1)`, `[0, inf)` or `0..n`";
    if (is_at_number_set(parser))
        return parse_number_set(parser);
    if (is_at_interval(parser))
        return parse_interval(parser);
    if (parser_is_at_end(parser))
        return parser_report_expected(parser, expected);
    const Token *first = parser_peek(parser, 0);
    const AstNode *node = parse_arithmetic(parser);
    if (!ast_matches(node, AST_OPERATOR, ".."))
        return set_error_at(first->start, "Expected %s.", expected);
    return create_node(parser, first, AST_RANGE, "..", 2, node->children);
}
