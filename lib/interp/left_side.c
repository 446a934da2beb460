// Evaluates the names on the left side of a declaration, such as y[i] | mu, sigma^2.
#include "interp/evaluate.h"

#include "distribution/transformed_parameter.h"
#include "model/plates.h"
#include "syntax/glyphs.h"
#include "syntax/lower.h"

#include <string.h>

const AstNode *find_first_name_node(const AstNode *node) {
    if (node->kind == AST_NAME || node->kind == AST_INDEX)
        return node;
    const AstNode *name = NULL;
    for (int k = 0; !name && k < node->count; k++)
        name = find_first_name_node(node->children[k]);
    return name;
}

bool has_observation_index(const AstNode *node) {
    return node->kind == AST_INDEX && node->count == 1 &&
           ast_matches(node->children[0], AST_NAME, "i");
}

bool has_group_index(const AstNode *node) {
    return node && node->kind == AST_INDEX && node->count == 1 &&
           node->children[0]->kind == AST_NAME && !has_observation_index(node);
}

static Expr create_vector_symbol(const Scope *scope, const AstNode *node) {
    (void)scope;
    bool is_nested =
        node->kind == AST_INDEX && node->count == 1 && node->children[0]->kind == AST_INDEX;
    if (is_nested)
        return ex_subscripted_symbol(node->text, get_group_subscript());
    return has_group_index(node) ? ex_indexed_symbol(node->text) : NULL;
}

static Expr create_unbound_symbol(const Scope *scope, const char *name) {
    (void)scope;
    return ex_symbol(name);
}

Expr evaluate_declared_symbol(const AstNode *node) {
    Expr e = lower_scalar(node, &(Scope){.lookup_variable = create_unbound_symbol,
                                         .intercept = create_vector_symbol});
    if (!e)
        return NULL;
    if (ex_find_symbols(e).count == 1 && (ex_is_indexed(e) || !(e->flags & CONTAINS_INDEXED)))
        return parameter_create_symbol(e);
    set_error_at(node->start,
                 "Expected one name here, such as `theta`, `sigma^2` or `theta[i]`, but "
                 "found `%s`.",
                 ast_get_source(node));
    return ex_find_symbols(e).count > 1 ? set_error_hint("Put commas between names.") : NULL;
}

bool is_greek_name(const char *name) {
    return is_letter_name(name) && strcspn(name, "0123456789_") > 1;
}
