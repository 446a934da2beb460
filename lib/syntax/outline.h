// Divides a parsed statement into its formulas and the tokens between them, for display.
#pragma once

#include "syntax/statement.h"

typedef enum { OUTLINE_FORMULA, OUTLINE_WORD, OUTLINE_OPERATOR, OUTLINE_STRING } OutlineItemKind;

typedef struct {
    OutlineItemKind kind;
    const AstNode *formula; // for OUTLINE_FORMULA
    const char *text;       // otherwise: the canonical spelling of the token
} OutlineItem;

typedef struct {
    int count;
    OutlineItem *items;
} Outline;

// Returns the items of the whole of `source` in order, given the `root` that was parsed from it in
// `scope`.
Outline outline_statement(const char *source, const AstNode *root, ParseScope scope);
// Returns the length in bytes of the token that starts `text`, or 0 if there is none.
int measure_first_token(const char *text);
