// The grammar of `observe`. Each item is a clause:
//   values     the data for the only observed variable
//   =          a name or summary statistic, and its data
//   condition  a censored observation
//   file       the clauses `target` (empty for the only observed variable),
//              `from`, a header or position in `column` or `columns`, `all`, and `where`
// A `where` condition is made of the operators and, or and not, and of comparisons whose left side
// is a header (AST_STRING) or a position (AST_NUMBER).
#include "runtime/budget.h"
#include "syntax/grammar.h"

#include <string.h>

typedef struct {
    int count;
    AstNode **items;
} PendingColumns; // `file` clauses that have no `from` clause yet

static bool is_at_named_item(const Parser *parser) {
    return parser_peek(parser, 0)->kind == TOKEN_NAME && token_matches(parser_peek(parser, 1), "=");
}

// numbers = number {[","] number} [","]
// Returns NULL and consumes nothing if the input is a longer expression, such as 2*pi.
static const AstNode *parse_bare_numbers(Parser *parser) {
    int start = parser_get_position(parser), end = start, count = 0;
    StringBuffer literals = {0};
    const char *numerator = NULL, *denominator = NULL;
    bool is_terminated = false;
    for (; parser_accept_number(parser, &numerator, &denominator); count++) {
        buffer_append_bytes(&literals, numerator, strlen(numerator) + 1);
        if (denominator)
            buffer_printf(&literals, "/%s%c", denominator, '\0');
        end = parser_get_position(parser);
        is_terminated = parser_accept(parser, ",") || parser_is_at_end(parser);
    }
    if (!parser_is_at_end(parser))
        parser_seek(parser, end);
    if (is_terminated || (count && is_at_named_item(parser)))
        return parser_create_node(parser, start, AST_NUMBERS, buffer_get_string(&literals));
    if (count > 1 && !parser_is_at_any(parser, "< <="))
        return parser_report_expected(parser, "a number");
    parser_seek(parser, start);
    return NULL;
}

// data = numbers | arithmetic
static const AstNode *parse_data(Parser *parser) {
    const AstNode *numbers = parse_bare_numbers(parser);
    return numbers || has_error() ? numbers : parse_arithmetic(parser);
}

// column = STRING | number
static const AstNode *parse_column(Parser *parser) {
    int start = parser_get_position(parser);
    if (parser_peek(parser, 0)->kind == TOKEN_NUMBER)
        return parser_create_node(parser, start, AST_NUMBER, parser_consume(parser)->text);
    const AstNode *header = accept_string(parser);
    return header ? header
                  : parser_report_expected(parser,
                                           "the column's name in quotation marks, or its position");
}

static const char relations[] = "= != < <= > >=";

// compared_column = "column" column | STRING | name {name}
static const AstNode *parse_compared_column(Parser *parser) {
    if (parser_accept(parser, "column") || parser_peek(parser, 0)->kind == TOKEN_STRING)
        return parse_column(parser);
    int start = parser_get_position(parser);
    if (parser_peek(parser, 0)->kind != TOKEN_NAME)
        return parser_report_expected(parser, "a column's name");
    while (parser_peek(parser, 0)->kind == TOKEN_NAME)
        parser_consume(parser);
    AstNode *header = parser_create_node(parser, start, AST_STRING, NULL);
    header->text = ast_get_source(header);
    return header;
}

// comparison = [number relation] compared_column [relation arithmetic], with at least one relation
static const AstNode *parse_cell_comparison(Parser *parser) {
    const AstNode *bound = NULL;
    const char *reversed = NULL;
    if (parser_peek(parser, 0)->kind == TOKEN_NUMBER || parser_is_at(parser, "-")) {
        bound = parse_arithmetic(parser);
        if (!bound || !parser_is_at_any(parser, relations))
            return parser_report_expected(parser, "a comparison such as `<`");
        reversed = parser_consume(parser)->text;
        if (strchr("<>", *reversed))
            reversed = string_format("%c%s", *reversed == '<' ? '>' : '<', reversed + 1);
    }
    const AstNode *column = parse_compared_column(parser);
    const AstNode *first = ast_join(AST_OPERATOR, reversed, column, bound);
    if (!column || !parser_is_at_any(parser, relations))
        return first ? first
                     : parser_report_expected(parser, "a comparison such as `= \"A\"` or `> 3`");
    const char *relation = parser_consume(parser)->text;
    const AstNode *second = ast_join(AST_OPERATOR, relation, column, parse_arithmetic(parser));
    return first ? ast_join(AST_OPERATOR, "and", first, second) : second;
}

static const AstNode *parse_row_condition(Parser *parser);

// term = "not" term | "(" condition ")" | comparison
static const AstNode *parse_condition_term(Parser *parser) {
    if (!budget_enter_recursion())
        return NULL;
    const AstNode *node = NULL;
    if (parser_accept(parser, "not")) {
        node = parse_condition_term(parser);
        node = node ? ast_create(AST_OPERATOR, "not", 1, &node, node, node) : NULL;
    } else if (parser_accept(parser, "(")) {
        node = parse_row_condition(parser);
        node = node && parser_expect(parser, ")") ? node : NULL;
    } else {
        node = parse_cell_comparison(parser);
    }
    budget_leave_recursion();
    return node;
}

static const AstNode *parse_conjunction(Parser *parser) {
    const AstNode *node = parse_condition_term(parser);
    while (node && parser_accept(parser, "and"))
        node = ast_join(AST_OPERATOR, "and", node, parse_condition_term(parser));
    return node;
}

// condition = term {"and" term} {"or" term {"and" term}}
static const AstNode *parse_row_condition(Parser *parser) {
    const AstNode *node = parse_conjunction(parser);
    while (node && parser_accept(parser, "or"))
        node = ast_join(AST_OPERATOR, "or", node, parse_conjunction(parser));
    return node;
}

// file = [name] ["column" column]
//        ["from" STRING [("column" | "columns") column {"," column} | "all"] ["where" condition]]
// A `from` applies to this item and to the earlier ones that have none.
static bool parse_file_item(Parser *parser, AstNode *item, const AstNode *name,
                            PendingColumns *pending) {
    item->text = "file";
    ast_add_clause(item, "target", name);
    APPEND(pending->items, pending->count, item);
    if (!parse_option(parser, item, "column", parse_column))
        return false;
    if (!parser_accept(parser, "from"))
        return true;
    const AstNode *path = parse_file_name(parser);
    bool has_headers = path && parser_accept_any(parser, "column columns");
    for (int k = 0; path && k < pending->count; k++) {
        ast_add_clause(pending->items[k], "from", path);
        if (has_headers && ((k && !parser_expect(parser, ",")) ||
                            !parse_clause(parser, pending->items[k], "columns", parse_column)))
            return false;
    }
    if (!path)
        return false;
    // Further columns for a single name are the elements of a vector.
    while (has_headers && pending->count == 1 && parser_is_at(parser, ",") &&
           (parser_peek(parser, 1)->kind == TOKEN_STRING ||
            parser_peek(parser, 1)->kind == TOKEN_NUMBER)) {
        parser_consume(parser);
        if (!parse_clause(parser, item, "columns", parse_column))
            return false;
    }
    if (!has_headers && accept_clause(parser, item, "all") &&
        (pending->count > 1 || ast_find_clause(item, "column") || parser_is_at(parser, "where")))
        return set_error_at(item->start, "`all` reads every value of a file into one variable, so "
                                         "it takes no second name, `column` or `where`.");
    const AstNode *condition = parser_accept(parser, "where") ? parse_row_condition(parser) : NULL;
    for (int k = 0; condition && k < pending->count; k++)
        ast_add_clause(pending->items[k], "where", condition);
    pending->count = 0;
    return !has_error();
}

// item = data | arithmetic "=" data | file | expression
static bool parse_data_item(Parser *parser, AstNode *statement, PendingColumns *pending) {
    AstNode *item = begin_clause(parser, statement, "values");
    if (parser_is_at(parser, "from"))
        return parse_file_item(parser, item, NULL, pending);
    const AstNode *left = parse_data(parser);
    if (!left || left->kind == AST_NUMBERS)
        return ast_append(item, left);
    if (parser_accept(parser, "=")) {
        item->text = "=";
        return ast_append(item, left) && ast_append(item, parse_data(parser));
    }
    if (left->kind == AST_STRING) {
        set_error_at(item->start, "Data are numbers, not text.");
        return set_error_hint("To read a file, write `observe y from %s`.", ast_get_source(left));
    }
    if ((left->kind == AST_NAME || left->kind == AST_INDEX) &&
        parser_has_token_ahead(parser, "from"))
        return parse_file_item(parser, item, left, pending);
    if (parser_is_at_end(parser) || parser_is_at(parser, ","))
        return ast_append(item, left);
    item->text = "condition";
    parser_seek(parser, item->start);
    return ast_append(item, parse_expression(parser));
}

// observe = item {"," item}, where the comma is optional before NAME "="
bool parse_observe(Parser *parser, AstNode *statement) {
    if (parser_is_at_end(parser)) {
        parser_report_expected(parser, "some data");
        return set_error_hint("Write it like `observe 3 1 4`, or `observe x = 3, n = 10`.");
    }
    PendingColumns pending = {0};
    do {
        if (!parse_data_item(parser, statement, &pending))
            return false;
    } while (parser_accept(parser, ",") || is_at_named_item(parser));
    return parser_expect_end(parser) &&
           (!pending.count || parser_report_expected(parser, "`from` and a file"));
}
