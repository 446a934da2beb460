// The grammar of a chain of steps, and of requests for help in words. Private to syntax/.
#pragma once

#include "syntax/grammar.h"

// The tokens that join the steps of a chain.
#define STEP_RELATIONS "= ≈ ~ propto"
// The words that start a request for help, other than `help`.
#define HELP_WORDS "what What whats define Define glossary formulas formula"

// Returns a parser for the tokens before `token`, and advances `parser` to it.
Parser *split_before(Parser *parser, const Token *token);
// Appends the next step to the clause `steps`. Sets an error and returns false if it is malformed.
bool parse_step(Parser *outer, AstNode *steps);
// Parses a request such as `what is a prior?` or `glossary` as the command `help`. Otherwise
// returns NULL, with no error, after consuming any `what is` that precedes a formula.
const AstNode *accept_help_phrase(Parser *parser);
