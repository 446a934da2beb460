// Parses the input of a lesson that is not a statement: answer keys and replies at `answer>`.
#pragma once

#include "syntax/statement.h"

// Return the `key` clause in `source`, or the `steps` clause of the reply `source`; grammar_tutor.c
// and grammar_working.c list their clauses. Both set an error and return NULL on a syntax error.
const AstNode *parse_exercise_key(const char *source, ParseScope scope);
const AstNode *parse_reply(const char *source, ParseScope scope);
// Returns whether `source` is written like the name of a quantity: posterior mean, θ | y, σ² or
// R(θ, δ).
bool has_label_form(const char *source, ParseScope scope);
// Returns the relation with which `line` continues a chain of steps, or NULL if there is none.
const char *find_leading_relation(const char *line);
// Returns whether `line` has a relation outside brackets, as working has and a bare answer has not.
bool has_step_relation(const char *line);
// Returns the first word of `line`, which may name a command, or NULL if there is none or it labels
// a reply, as in `posterior ~ Beta(2, 3)`.
const char *find_command_word(const char *line);
// Returns whether the `key` clause asks for a distribution.
bool is_distribution_key(const AstNode *key);
