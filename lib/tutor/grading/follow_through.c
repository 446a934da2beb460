#include "tutor/grading/follow_through.h"

#include "algebra/derivative.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "tutor/grading/equivalence.h"
#include "tutor/grading/mistake_search.h"
#include "tutor/grading/rounding.h"

// Returns true if `earlier`, with the data of `model` substituted, is `dist`.
static bool is_same_dist(const Model *model, const Distribution *earlier,
                         const Distribution *dist) {
    if (!dist || exprs_to_expr(dist_get_symbols(dist)) != exprs_to_expr(dist_get_symbols(earlier)))
        return false;
    earlier = model_bind_dist(model, earlier);
    return earlier && are_dists_equivalent(dist, earlier) == YES;
}

// Returns the model of `key` with the prior or posterior that `earlier` gives, or NULL.
static const Model *substitute_earlier_dist(const AnswerKey *key, const Answer *earlier) {
    const Model *model = key->model;
    bool is_prior = earlier->key->kind == KEY_PRIOR;
    if (!model->prior_count || (is_prior ? model->prior_count > 1 : !model->likelihood_count) ||
        !is_same_dist(model, earlier->key->dist,
                      is_prior ? model_compute_prior(model) : model_compute_posterior(model, NULL)))
        return NULL;
    const Distribution *dist = earlier->dist;
    if (dist->kind == DIST_KERNEL)
        dist = dist_normalize_kernel(dist->kernel, dist->dimension, dist->variables,
                                     dist->assumptions, NULL);
    dist = dist ? model_bind_dist(model, dist) : NULL;
    return is_prior ? substitute_prior(model, 0, dist) : substitute_posterior(model, dist);
}

// Returns 0 for a log-likelihood, 1 or 2 for its derivatives, 3 for an information and otherwise
// −1.
static int get_information_stage(const AnswerKey *key) {
    if (key->kind == KEY_LOGLIK_DERIVATIVE)
        return string_equals(key->node->text, "curvature") ? 2 : 1;
    return key->kind == KEY_LOG_LIKELIHOOD ? 0 : key->kind == KEY_INFORMATION ? 3 : -1;
}

// Continues the derivation of the information from `value`, the result of stage `stage`.
static Expr continue_information(const Answer *answer, int stage, Expr value) {
    const AnswerKey *key = answer->key;
    int last_stage = get_information_stage(key);
    for (; stage < last_stage && stage < 2; stage++)
        value = ex_differentiate(value, key->parameters.items[0]);
    if (last_stage < 3 || !ex_is_valid(value))
        return value;
    return key_bind_data(key, average_over_data(answer, ex_neg(value)));
}

// Returns the formula of `answer->key` with `value` in place of the key `earlier`, or NULL.
static Expr substitute_earlier_value(const Answer *answer, const AnswerKey *earlier, Expr value) {
    const AnswerKey *key = answer->key;
    int stage = get_information_stage(earlier);
    if (stage >= 0 && stage < get_information_stage(key) && key->parameters.count == 1)
        return earlier->parameters.count == 1 &&
                       are_formulas_equivalent(
                           key->formula, continue_information(answer, stage, earlier->formula),
                           key->assumptions) == YES
                   ? continue_information(answer, stage, value)
                   : NULL;
    Expr expected = key_bind_data(key, earlier->formula);
    value = key_bind_data(key, value);
    if (!ex_is_valid(expected) || !ex_is_valid(value) || ex_is_call(expected, FN_LIST))
        return NULL;
    // An integer or a symbol may occur in the later key by coincidence.
    if (ex_is_integer(expected) || ex_is_kind(expected, EX_SYMBOL))
        return NULL;
    // The later key may be the same quantity, a precision for a variance, or a standard deviation.
    const Expr exponents[] = {ex_int(1), ex_int(-1), ex_fraction(1, 2)};
    for (int k = 0; k < LENGTH(exponents); k++)
        if (are_formulas_equivalent(key->formula, ex_pow(expected, exponents[k]),
                                    key->assumptions) == YES)
            return ex_pow(value, exponents[k]);
    return !ex_is_closed(expected) && ex_contains(key->formula, expected)
               ? ex_substitute(key->formula, expected, value)
               : NULL;
}

// Returns the key of `answer` computed from `earlier`, if its query contains the earlier query.
static const AnswerKey *substitute_earlier_query(const Answer *answer, const Answer *earlier) {
    // The name starts with a digit, so it cannot collide with a user-defined name.
    static const char name[] = "0 earlier";
    const AnswerKey *key = answer->key;
    const AstNode *node =
        key->query && earlier->key->query
            ? replace_subtrees(key->node, earlier->key->query, ast_build(AST_NAME, name, 0, NULL))
            : key->node;
    if (node == key->node)
        return NULL;
    Context context = *answer->context;
    // The earlier question may have been about other data.
    const AnswerKey *repeated = recompute_answer_key(&context, earlier->key->node, key->model);
    if (!repeated || repeated->formula != earlier->key->formula)
        return NULL;
    context.state.bindings = binding_create(name, earlier->formula, context.state.bindings);
    return recompute_answer_key(&context, node, key->model);
}

// Returns Jeffreys' prior for the information `earlier`, if `key` is that for the true information.
static const AnswerKey *derive_jeffreys_key(const AnswerKey *key, const Answer *earlier) {
    const Distribution *dist = key->dist;
    if (key->kind != KEY_PRIOR || earlier->key->kind != KEY_INFORMATION || dist->dimension > 1 ||
        !dist->kernel || ex_is_call(earlier->formula, FN_LIST) ||
        are_kernels_equivalent(dist->kernel, ex_sqrt(earlier->key->formula), dist_get_symbols(dist),
                               key->assumptions) != YES)
        return NULL;
    AnswerKey result = {.dist = dist_normalize_kernel(ex_sqrt(earlier->formula), 1, dist->variables,
                                                      dist->assumptions, NULL)};
    return result.dist ? COPY(&result) : NULL;
}

static const AnswerKey *derive_consequent_key(const Answer *answer, const Answer *earlier) {
    const AnswerKey *key = answer->key;
    if (earlier->dist) {
        bool is_input = earlier->key->kind == KEY_PRIOR || earlier->key->kind == KEY_POSTERIOR;
        const Model *model = is_input ? substitute_earlier_dist(key, earlier) : NULL;
        return model ? recompute_answer_key(answer->context, key->node, model) : NULL;
    }
    if (key->dist)
        return derive_jeffreys_key(key, earlier);
    const AnswerKey *result = substitute_earlier_query(answer, earlier);
    if (result)
        return result;
    AnswerKey substituted = {.formula =
                                 substitute_earlier_value(answer, earlier->key, earlier->formula)};
    return substituted.formula ? COPY(&substituted) : NULL;
}

// Returns true if `result` lacks the parameters or data that make `key` a problem to solve.
static bool is_trivial(const AnswerKey *key, const AnswerKey *result) {
    if (result->dist)
        return result->dist->kind == DIST_POINT ||
               (result->dist->kernel &&
                !ex_contains_any(result->dist->kernel, dist_get_symbols(result->dist)));
    return !ex_is_valid(result->formula) || ex_is_zero(result->formula) ||
           (ex_is_closed(result->formula) && !ex_is_closed(key->formula));
}

Truth follows_from_earlier_answer(const Answer *answer, const Answer *earlier) {
    const AnswerKey *result = derive_consequent_key(answer, earlier);
    if (!error_recover_from(ERRORS_REJECTED) || !result || is_trivial(answer->key, result))
        return NO;
    return is_answer_reproduced(answer, result, MIN_ROUNDED_DIGITS) ? YES : NO;
}
