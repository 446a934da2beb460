// Rewrites the sentences of problem sheets as statements, token by token. Private to syntax/.
#pragma once

#include "syntax/lexer.h"

// Returns `tokens` with phrases such as `Given θ,` and `truncated to` replaced or removed.
TokenList rewrite_sentence(TokenList tokens, const ParseScope *scope);
