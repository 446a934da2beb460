// The state shared by the files that make mistakes on purpose. No function here sets an error,
// except at an interrupt.
#pragma once

#include "tutor/grading/mistake_filter.h"
#include "tutor/grading/mistakes.h"

typedef struct {
    const Answer *answer;
    const AnswerKey *key;
    int min_digits;                           // as for match_answer
    const MistakeFilter *filter;              // may be NULL
    const Message *found[MISTAKE_KIND_COUNT]; // the description of each that reproduces the answer
} MistakeSearch;

typedef struct {
    MistakeKind kind;
    const Message *text;
} Mistake;

// Returns the mistake of `kind` that the format string `text` describes.
Mistake describe_mistake(MistakeKind kind, const char *text, ...);

// Returns true if `original` equals `result`, a key with only a formula or a distribution, or the
// regular case of that formula. `min_digits` is as for match_answer. May set a limit error.
bool is_answer_reproduced(const Answer *original, const AnswerKey *result, int min_digits);
// Record `mistake` if its result equals the answer. The result may be NULL, and is given as a key,
// a formula, a distribution, a kernel on the support of the key, or the model from which it
// follows.
void try_key(MistakeSearch *search, Mistake mistake, const AnswerKey *result);
void try_formula(MistakeSearch *search, Mistake mistake, Expr result);
void try_dist(MistakeSearch *search, Mistake mistake, const Distribution *result);
void try_kernel(MistakeSearch *search, Mistake mistake, Expr result);
void try_model(MistakeSearch *search, Mistake mistake, const Model *model);

// Returns the posterior from which the key may be derived, or NULL.
const Distribution *find_key_posterior(const MistakeSearch *search);
// Return a copy of `model` with one distribution replaced, without validation; NULL if `model` or
// `dist` is.
const Model *substitute_posterior(const Model *model, const Distribution *dist);
const Model *substitute_prior(const Model *model, int index, const Distribution *dist);
// Returns `node` with `to` for each subtree that equals `from`.
const AstNode *replace_subtrees(const AstNode *node, const AstNode *from, const AstNode *to);

// Each tries one group of mistakes.
void try_omissions(MistakeSearch *search);
void try_point_estimates(MistakeSearch *search);
void try_sample_sizes(MistakeSearch *search);
void try_other_queries(MistakeSearch *search);
void try_parameterizations(MistakeSearch *search);
void try_formula_mistakes(MistakeSearch *search);
void try_parentheses(MistakeSearch *search);

// Returns a true statement about how `answer` differs from its key that names no cause, or NULL.
const Message *describe_difference(const Answer *answer);
// Returns the name of the family argument `argument` as a student would say it.
const Message *format_argument_name(Variable argument);
