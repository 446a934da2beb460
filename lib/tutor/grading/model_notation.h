// The textbook names of a model's functions in a student's working: p(y | θ), L(θ), p(θ), π(θ),
// p(θ | y), p(y), ℓ(θ), ℓ′(θ), ℓ″(θ) and I(θ). Neither function sets an error, except at an
// interrupt.
#pragma once

#include "tutor/grading/answer_key.h"

// Returns the function that `node` names in working for `key`, or NULL if it names none.
Expr evaluate_model_notation(Context *context, const AnswerKey *key, const AstNode *node);
// Returns the key for the intermediate result that `label` names, such as ℓ′(θ) in working for an
// information. Returns `key` for any other label.
const AnswerKey *find_labelled_key(Context *context, const AnswerKey *key, const AstNode *label);
