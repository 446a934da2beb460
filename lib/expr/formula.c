#include "expr/formula.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *cursor;
    const Expr *args;
} FormulaParser;

// Skips spaces, then consumes `token` and returns true if it is next.
static bool accept_token(FormulaParser *parser, const char *token) {
    while (*parser->cursor == ' ')
        parser->cursor++;
    if (*parser->cursor != *token || strncmp(parser->cursor, token, strlen(token)) != 0)
        return false;
    parser->cursor += strlen(token);
    return true;
}

static Expr parse_sum(FormulaParser *parser);

// Parses a sum that is followed by one of `terminators`, and consumes that character.
static Expr parse_until(FormulaParser *parser, const char *terminators) {
    Expr e = parse_sum(parser);
    assert(*parser->cursor && strchr(terminators, *parser->cursor));
    parser->cursor += strcspn(parser->cursor, terminators) + 1;
    return e;
}

// call = name "(" sum {"," sum} ")"
static Expr parse_call(FormulaParser *parser) {
    size_t length = strcspn(parser->cursor, "(");
    Function function = 0;
    for (;; function++) {
        assert(function < FUNCTION_COUNT);
        const char *name = get_function_info(function)->name;
        if (*name == *parser->cursor && !strncmp(name, parser->cursor, length) && !name[length])
            break;
    }
    parser->cursor += length + 1;
    ExprList args = {0};
    for (bool has_next = true; has_next; has_next = parser->cursor[-1] == ',')
        exprs_add(&args, parse_until(parser, ",)"));
    return ex_call(function, args.count, args.items);
}

// primary = "(" sum ")" | integer | constant | variable | call
static Expr parse_primary(FormulaParser *parser) {
    if (accept_token(parser, "("))
        return parse_until(parser, ")");
    if (strchr("xyz", *parser->cursor) && !isalpha((unsigned char)parser->cursor[1]))
        return parser->args[*parser->cursor++ - 'x'];
    if (isdigit((unsigned char)*parser->cursor))
        return ex_int(strtol(parser->cursor, (char **)&parser->cursor, 10));
    if (accept_token(parser, "exp("))
        return ex_exp(parse_until(parser, ")"));
    if (accept_token(parser, "sqrt("))
        return ex_sqrt(parse_until(parser, ")"));
    if (accept_token(parser, "pi"))
        return ex_pi();
    return accept_token(parser, "inf") ? ex_inf() : parse_call(parser);
}

// factor = "-" factor | primary ["^" factor]
static Expr parse_factor(FormulaParser *parser) {
    if (accept_token(parser, "-"))
        return ex_neg(parse_factor(parser));
    Expr base = parse_primary(parser);
    return accept_token(parser, "^") ? ex_pow(base, parse_factor(parser)) : base;
}

// product = factor {("*" | "/") factor}
static Expr parse_product(FormulaParser *parser) {
    Expr e = parse_factor(parser);
    for (bool is_divisor; (is_divisor = accept_token(parser, "/")) || accept_token(parser, "*");)
        e = (is_divisor ? ex_div : ex_mul)(e, parse_factor(parser));
    return e;
}

// sum = product {("+" | "-") product}
static Expr parse_sum(FormulaParser *parser) {
    Expr e = parse_product(parser);
    for (bool is_negated; (is_negated = accept_token(parser, "-")) || accept_token(parser, "+");)
        e = (is_negated ? ex_sub : ex_add)(e, parse_product(parser));
    return e;
}

Expr ex_formula(const char *formula, const Expr *args) {
    FormulaParser parser = {formula, args};
    Expr e = parse_sum(&parser);
    assert(!*parser.cursor);
    return e;
}

// interval = ("(" | "[") sum "," sum (")" | "]")
static Range parse_interval(const char *interval) {
    if (!interval)
        return make_real_range();
    FormulaParser parser = {interval + 1, (Expr[3]){0}};
    Expr lo = parse_until(&parser, ","), hi = parse_sum(&parser);
    return (Range){lo, hi, *interval == '[', *parser.cursor == ']', false};
}

Range function_get_domain(Function function) {
    return parse_interval(get_function_info(function)->domain);
}

Range function_get_range(Function function) {
    return parse_interval(get_function_info(function)->range);
}

Expr function_apply_inverse(Function function, Expr value) {
    const char *inverse = get_function_info(function)->inverse;
    return inverse ? ex_formula(inverse, (Expr[3]){value}) : NULL;
}
