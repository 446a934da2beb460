#include "render/ast_latex.h"

#include "render/characters.h"
#include "render/expr_writer.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LISTED_ITEMS = 12 };

static const Writer writer = {.notation = NOTATION_LATEX};

typedef struct {
    const char *text, *latex;
    Precedence precedence;
} Operator;

static const Operator operators[] = {
    {"+", "+", PREC_SUM},
    {"-", "-", PREC_SUM},
    {"%", "\\%", PREC_PRODUCT},
    {"=", "=", PREC_RELATION},
    {"<", "<", PREC_RELATION},
    {">", ">", PREC_RELATION},
    {"<=", "\\le", PREC_RELATION},
    {">=", "\\ge", PREC_RELATION},
    {"!=", "\\ne", PREC_RELATION},
    {"≈", "\\approx", PREC_RELATION},
    {"~", "\\sim", PREC_RELATION},
    {"propto", "\\propto", PREC_RELATION},
    {"..", ",\\ldots,", PREC_RELATION},
    {"|", "\\mid", PREC_OR},
    {"and", "\\text{ and }", PREC_AND},
    {"or", "\\text{ or }", PREC_OR},
    {"not", "\\text{not }", PREC_RELATION},
};

static const char *format_text(const char *text) {
    return string_format("\\text{%s}", escape_latex_text(text));
}

static Operator find_operator(const char *text) {
    for (int k = 0; k < LENGTH(operators); k++)
        if (string_equals(operators[k].text, text))
            return operators[k];
    bool is_plain = *text && !text[1] && strchr("()[],:;*/!", *text);
    return (Operator){text, is_plain ? text : format_text(text), PREC_RELATION};
}

static RenderedExpr write_node(const AstNode *node);

static RenderedExpr create_rendered(const char *text, Precedence precedence) {
    return (RenderedExpr){.text = text, .precedence = precedence};
}

static const char *write_operand(const AstNode *node, Precedence precedence) {
    RenderedExpr rendered = write_node(node);
    return rendered.precedence < precedence ? string_format("\\left(%s\\right)", rendered.text)
                                            : rendered.text;
}

static const char *join_children(const AstNode *node, const char *separator) {
    StringBuffer text = {0};
    for (int k = 0; k < node->count && k < MAX_LISTED_ITEMS; k++)
        buffer_printf(&text, "%s%s", k ? separator : "", write_node(node->children[k]).text);
    buffer_append(&text, node->count > MAX_LISTED_ITEMS ? ", \\ldots" : "");
    return buffer_get_string(&text);
}

static const char *write_literal(const char *literal) {
    size_t length = strcspn(literal, "eE");
    if (literal[strspn(literal, "0123456789.+-eE")])
        return format_text(literal);
    return literal[length]
               ? string_format("%.*s \\times 10^{%s}", (int)length, literal, literal + length + 1)
               : literal;
}

static const char *write_number_list(const char *literal) {
    StringBuffer text = {0};
    for (int k = 0; *literal && k < MAX_LISTED_ITEMS; k++, literal += strlen(literal) + 1)
        buffer_printf(&text, "%s%s",
                      *literal == '/' ? "/"
                      : k             ? ",\\ "
                                      : "",
                      write_literal(literal + (*literal == '/')));
    buffer_append(&text, *literal ? ", \\ldots" : "");
    return buffer_get_string(&text);
}

static const char *write_identifier(const char *name) {
    return string_is_one_of(name, "inf Inf infinity") ? "\\infty"
                                                      : write_name(writer, name, false).text;
}

// Returns whether the call `node` may be a product, as θ(1 − θ) is.
static bool has_letter_name(const AstNode *node) {
    return is_letter_name(node->text) && !string_is_one_of(node->text, "beta gamma Beta Gamma");
}

static RenderedExpr write_call_node(const AstNode *node) {
    const char *arguments = join_children(node, ",\\, ");
    if (string_equals(node->text, "sqrt") && node->count == 1)
        return create_rendered(string_format("\\sqrt{%s}", arguments), PREC_POWER);
    if (string_equals(node->text, "abs") && node->count == 1)
        return create_rendered(string_format("\\left|%s\\right|", arguments), PREC_ATOM);
    if (string_equals(node->text, "choose") && node->count == 2)
        return create_rendered(string_format("\\binom{%s}", join_children(node, "}{")), PREC_ATOM);
    const char *name =
        has_letter_name(node) ? write_identifier(node->text) : format_text(node->text);
    return create_rendered(string_format("%s{\\left(%s\\right)}", name, arguments), PREC_ATOM);
}

static RenderedExpr write_product_node(const AstNode *left, const AstNode *right) {
    bool is_negated = ast_matches(left, AST_OPERATOR, "-") && left->count == 1;
    const char *first = write_operand(left, is_negated ? PREC_SUM : PREC_QUOTIENT),
               *second = write_operand(right, PREC_QUOTIENT);
    bool needs_dot =
        isdigit((unsigned char)*second) || *second == '.' || string_starts_with(second, "\\frac");
    return create_rendered(string_format("%s %s %s", first, needs_dot ? "\\cdot" : "\\,", second),
                           is_negated ? PREC_SUM : PREC_PRODUCT);
}

static RenderedExpr write_unary_node(const AstNode *node) {
    Operator sign = find_operator(node->text);
    if (string_is_one_of(node->text, "! %"))
        return create_rendered(
            string_format("%s%s", write_operand(node->children[0], PREC_ATOM), sign.latex),
            PREC_POWER);
    return create_rendered(
        string_format("%s%s", sign.latex, write_operand(node->children[0], sign.precedence + 1)),
        sign.precedence);
}

// Returns whether `node` was parsed from a < b < c, which has one node for both uses of b.
static bool is_comparison_chain(const AstNode *node) {
    const AstNode *left = node->children[0], *right = node->children[1];
    return string_equals(node->text, "and") && left->count == 2 && right->count == 2 &&
           left->children[1] == right->children[0];
}

static RenderedExpr write_binary_node(const AstNode *node) {
    const AstNode *left = node->children[0], *right = node->children[1];
    if (string_equals(node->text, "*"))
        return write_product_node(left, right);
    if (string_equals(node->text, "/"))
        return create_rendered(string_format("\\frac{%s}", join_children(node, "}{")),
                               PREC_QUOTIENT);
    if (string_equals(node->text, "[")) {
        const char *indices = join_children(right, ",");
        return create_rendered(string_format("{%s}_{%s}", write_operand(left, PREC_ATOM), indices),
                               PREC_ATOM);
    }
    if (string_equals(node->text, "^")) {
        // The exponent of (θ(1 − θ))² covers θ too.
        bool is_grouped = left->kind == AST_CALL && left->parenthesized;
        const char *base = write_operand(left, PREC_ATOM + is_grouped);
        return create_rendered(string_format("{%s}^{%s}", base, write_node(right).text),
                               PREC_POWER);
    }
    if (is_comparison_chain(node))
        return create_rendered(string_format("%s %s %s", write_node(left).text,
                                             find_operator(right->text).latex,
                                             write_operand(right->children[1], PREC_SUM)),
                               PREC_RELATION);
    Operator infix = find_operator(node->text);
    return create_rendered(string_format("%s %s %s", write_operand(left, infix.precedence),
                                         infix.latex, write_operand(right, infix.precedence + 1)),
                           infix.precedence);
}

static const char *write_range_node(const AstNode *node) {
    if (string_equals(node->text, ".."))
        return string_format("\\{%s\\}", join_children(node, ",\\ldots,"));
    return string_format("\\left%c%s\\right%c", node->text[0], join_children(node, ",\\, "),
                         node->text[1]);
}

static const char *write_atom_node(const AstNode *node) {
    switch (node->kind) {
    case AST_NAME:
        return write_identifier(node->text);
    case AST_STRING:
        return format_text(string_format("\"%s\"", node->text));
    case AST_INDEX:
        if (string_is_one_of(node->text, "E P Pr V Var var Cov cov sd"))
            return string_format("%s{\\left[%s\\right]}", write_identifier(node->text),
                                 join_children(node, ",\\, "));
        return string_format("{%s}_{%s}", write_identifier(node->text), join_children(node, ","));
    case AST_LIST:
        return string_format("\\left[%s\\right]", join_children(node, ",\\, "));
    case AST_RANGE:
        return write_range_node(node);
    case AST_NUMBERS:
        return write_number_list(node->text);
    default:
        return format_text(ast_get_source(node));
    }
}

static RenderedExpr write_node(const AstNode *node) {
    if (node->kind == AST_NUMBER)
        return create_rendered(write_literal(node->text),
                               strpbrk(node->text, "eE") ? PREC_PRODUCT : PREC_ATOM);
    if (node->kind == AST_CALL)
        return write_call_node(node);
    if (node->kind == AST_GIVEN)
        return create_rendered(join_children(node, " \\mid "), PREC_OR);
    if (node->kind == AST_OPERATOR && node->count)
        return node->count == 1 ? write_unary_node(node) : write_binary_node(node);
    return create_rendered(write_atom_node(node), PREC_ATOM);
}

static const char *write_item(OutlineItem item) {
    if (item.kind == OUTLINE_FORMULA)
        return write_node(item.formula).text;
    if (item.kind == OUTLINE_STRING)
        return format_text(string_format("\"%s\"", item.text));
    if (item.kind == OUTLINE_OPERATOR || string_equals(item.text, "propto"))
        return find_operator(item.text).latex;
    return is_letter_name(item.text) ? write_identifier(item.text) : format_text(item.text);
}

const char *render_outline_latex(Outline outline) {
    StringBuffer text = {0};
    for (int k = 0; k < outline.count; k++) {
        bool needs_space = k && outline.items[k].kind != OUTLINE_OPERATOR &&
                           (outline.items[k - 1].kind != OUTLINE_OPERATOR ||
                            string_equals(outline.items[k - 1].text, ","));
        buffer_printf(&text, "%s%s ", needs_space ? "\\;\\allowbreak " : "",
                      write_item(outline.items[k]));
    }
    return buffer_get_string(&text);
}

const char *render_working_step_latex(const AstNode *step) {
    const AstNode *support = ast_find_item(step, "on");
    if (step->count != 1 + (support != NULL) || step->children[0]->kind == AST_CLAUSE)
        return NULL;
    return string_format("%s %s%s%s", *step->text ? find_operator(step->text).latex : "",
                         write_node(step->children[0]).text, support ? "\\text{ on }" : "",
                         support ? write_node(support).text : "");
}
