#include "syntax/outline.h"

#include "runtime/heap.h"
#include "syntax/lexer.h"

// Returns whether `node` is an expression as it was written. One that the grammar assembled from
// several parts of the statement has a child outside its span.
static bool is_formula(const AstNode *node) {
    if (node->kind >= AST_CLAUSE)
        return false;
    for (int k = 0; k < node->count; k++) {
        const AstNode *child = node->children[k];
        bool is_outside =
            child->source == node->source && (child->start < node->start || child->end > node->end);
        if (is_outside || !is_formula(child))
            return false;
    }
    return true;
}

// Returns the widest formula under `node` whose span in `source` contains `position`, or NULL.
static const AstNode *find_formula_at(const AstNode *node, const char *source, int position) {
    bool is_inside = node->start <= position && position < node->end;
    if (is_formula(node))
        return is_inside && node->source == source ? node : NULL;
    const AstNode *widest = NULL;
    for (int k = 0; k < node->count; k++) {
        const AstNode *found = find_formula_at(node->children[k], source, position);
        if (found && (!widest || found->end - found->start > widest->end - widest->start))
            widest = found;
    }
    return widest;
}

Outline outline_statement(const char *source, const AstNode *root, ParseScope scope) {
    Outline outline = {0};
    int covered_end = 0;
    for (const Token *token = tokenize_in_scope(source, scope).items;
         token->kind != TOKEN_END && token->kind != TOKEN_ERROR; token++) {
        if (token->start < covered_end || token->is_implicit)
            continue;
        const AstNode *formula = find_formula_at(root, source, token->start);
        OutlineItemKind kind = formula                         ? OUTLINE_FORMULA
                               : token->kind == TOKEN_OPERATOR ? OUTLINE_OPERATOR
                               : token->kind == TOKEN_STRING   ? OUTLINE_STRING
                                                               : OUTLINE_WORD;
        APPEND(outline.items, outline.count, (OutlineItem){kind, formula, token->text});
        covered_end = formula ? formula->end : covered_end;
    }
    return outline;
}

int measure_first_token(const char *text) {
    const Token *first = tokenize_statement(text).items;
    return first->kind == TOKEN_END ? 0 : first->end;
}
