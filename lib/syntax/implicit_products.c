// Distinguishes a call such as log(1 − p) from an implicit product such as p(1 − p), which requires
// name resolution.
#include "syntax/lower.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/glyphs.h"
#include "syntax/parser.h"

typedef AstNode AstFactors; // only its children are used; it has none after an error

static bool report_ambiguous_call(const AstNode *call, const char *alternative,
                                  const char *spelling) {
    return set_error_at(
        call->start,
        "`%s` could be a product or %s. Write `%s*(%s)` for the first, or `%s` for the "
        "second.",
        ast_get_source(call), alternative, call->text, ast_get_source(call->children[0]), spelling);
}

// Returns whether `call` denotes a product. Sets an error and returns false if it is ambiguous.
static bool is_product(const AstNode *call, const Scope *scope) {
    if (call->kind != AST_CALL || call->count != 1 || !call->bracket_offset)
        return false;
    const char *name = call->text;
    const AstNode *argument = call->children[0];
    if (argument->kind == AST_GIVEN || (scope->is_call && scope->is_call(scope, call)))
        return false;
    bool is_variable = scope->lookup_variable && scope->lookup_variable(scope, name);
    if (string_equals(name, "gamma") && is_variable)
        return report_ambiguous_call(call, "the gamma function",
                                     string_format("gammafn(%s)", ast_get_source(argument)));
    if (string_equals(name, "c") && (is_variable || argument->kind != AST_NUMBER) &&
        !ast_matches(argument, AST_OPERATOR, "..") && !(argument->count == 1 && !is_variable))
        return report_ambiguous_call(call, "a list of one",
                                     string_format("[%s]", ast_get_source(argument)));
    Builtin builtin;
    if (string_equals(name, "c") || (builtin_find(name, &builtin) && builtin.arity != 2))
        return false;
    if (is_variable || builtin_find_constant(name) || ast_contains_name(argument, name))
        return true;
    // A single factor is not normally parenthesized, so f(x) is a call even if f is unknown.
    return is_letter_name(name) && argument->kind == AST_OPERATOR &&
           !string_is_one_of(name, "Gamma Phi Psi psi f F");
}

static AstFactors create_single_factor(const AstNode *node) {
    AstFactors factors = {0};
    ast_append(&factors, node);
    return factors;
}

static AstFactors split_call(const AstNode *call) {
    AstNode *name = ast_create(AST_NAME, call->text, 0, NULL, call, call);
    AstNode *group = COPY(call->children[0]);
    name->end = group->start = call->bracket_offset;
    group->end = call->end;
    group->parenthesized = true;
    AstFactors factors = create_single_factor(name);
    ast_append(&factors, group);
    return factors;
}

static AstFactors split_factors(const AstNode *node, const Scope *scope);

static AstFactors split_operand(const AstNode *node, const Scope *scope) {
    return node->parenthesized ? create_single_factor(node) : split_factors(node, scope);
}

// Splits the operands of `node` into factors; the operator binds only the two adjacent ones.
static AstFactors split_operator(const AstNode *node, const Scope *scope, bool has_left,
                                 bool has_right) {
    AstFactors left = has_left ? split_operand(node->children[0], scope) : (AstFactors){0};
    AstFactors right =
        has_right ? split_operand(node->children[node->count - 1], scope) : (AstFactors){0};
    if (has_error())
        return (AstFactors){0};
    if (left.count <= 1 && right.count <= 1)
        return create_single_factor(node);
    AstFactors operands = {0};
    ast_append(&operands, left.count ? left.children[--left.count] : NULL);
    ast_append(&operands, right.count ? right.children[0] : NULL);
    const AstNode *combined =
        ast_create(AST_OPERATOR, node->text, operands.count, operands.children,
                   has_left ? operands.children[0] : node, operands.children[operands.count - 1]);
    if (!ast_append(&left, combined))
        return (AstFactors){0};
    for (int k = 1; k < right.count; k++)
        ast_append(&left, right.children[k]);
    return left;
}

static AstFactors split_factors(const AstNode *node, const Scope *scope) {
    if (is_product(node, scope))
        return split_call(node);
    if (ast_matches(node, AST_OPERATOR, "^"))
        return split_operator(node, scope, true, true);
    if (ast_matches(node, AST_OPERATOR, "!"))
        return split_operator(node, scope, true, false);
    if (ast_matches(node, AST_OPERATOR, "-") && node->count == 1)
        return split_operator(node, scope, false, true);
    return has_error() ? (AstFactors){0} : create_single_factor(node);
}

static const AstNode *check_divisor(const AstNode *quotient, const Scope *scope) {
    const AstNode *divisor = quotient->children[1];
    AstFactors factors = split_operand(divisor, scope);
    if (factors.count <= 1)
        return factors.count ? quotient : NULL;
    return report_ambiguous_division(quotient->source, quotient->children[0]->start, divisor->start,
                                     factors.children[1]->start, divisor->end);
}

const AstNode *regroup_products(const AstNode *node, const Scope *scope) {
    if (ast_matches(node, AST_OPERATOR, "/"))
        return check_divisor(node, scope);
    AstFactors factors = split_factors(node, scope);
    if (factors.count > 1 && ast_matches(node, AST_OPERATOR, "^") &&
        ast_matches(node->children[0], AST_NAME, "e"))
        return report_ambiguous_exponent(factors.children[1]->start);
    const AstNode *product = factors.count ? factors.children[0] : NULL;
    for (int k = 1; product && k < factors.count; k++)
        product = ast_join(AST_OPERATOR, "*", product, factors.children[k]);
    return product;
}
