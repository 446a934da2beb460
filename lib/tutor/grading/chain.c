#include "tutor/grading/chain.h"

#include "algebra/simplify.h"
#include "expr/traversal.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/grammar_tutor.h"
#include "tutor/grading/model_notation.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 50 };

// Returns true if `node`, the text of `answer`, names a quantity: θ, σ², I(θ) or E[θ | y]. `next`
// is the step after it.
static bool is_label(const Answer *answer, const AstNode *node, const AstNode *next) {
    const AnswerKey *key = answer->key;
    Builtin builtin;
    if (ast_matches(node, AST_OPERATOR, "^")) {
        Expr value = answer->dist ? answer->dist->kernel : answer->formula;
        bool could_be_step =
            value && (key->dist ? !string_equals(next->text, "~")
                                : ex_contains_any(key->formula, ex_find_symbols(value)));
        return node->children[0]->kind == AST_NAME && node->children[1]->kind == AST_NUMBER &&
               !could_be_step;
    }
    if (node->kind != AST_CALL && node->kind != AST_INDEX)
        return node->kind == AST_NAME;
    // A moment over the sampling distribution has been replaced by its value.
    if (answer->query == node)
        return answer->has_lookup && !answer->has_sampling_moment;
    // A parameter before a bracket is a factor, as in p(1 − p).
    return answer->form != ANSWER_DISTRIBUTION && !builtin_find(node->text, &builtin) &&
           !string_is_one_of(node->text, "integrate diff limit sum prod") &&
           has_label_form(ast_get_source(node), create_parse_scope(answer->context));
}

bool evaluate_chain(Context *context, const AnswerKey *key, const AstNode *steps, WorkingKind kind,
                    Chain *chain) {
    if (steps->count > MAX_STEPS)
        return set_limit_error("A chain may have at most %d steps, and this has %d.", MAX_STEPS,
                               steps->count);
    const AnswerKey *current = key;
    bool is_proportional = false;
    for (int k = 0; k < steps->count; k++) {
        const AstNode *step = steps->children[k];
        bool is_last = k + 1 == steps->count;
        bool may_be_label = !*step->text && !is_last && *steps->children[k + 1]->text;
        Answer answer;
        is_proportional |= string_equals(step->text, "propto");
        bool is_valid = step->count && answer_init(&answer, context, may_be_label ? key : current,
                                                   step, is_proportional);
        if (!is_valid && (kind == WORKING_CHECK || is_last || !error_recover_from(ERRORS_REJECTED)))
            return false;
        if (may_be_label &&
            (is_valid ? is_label(&answer, step->children[0], steps->children[k + 1])
                      : has_label_form(ast_get_source(step), create_parse_scope(context)))) {
            current = step->count ? find_labelled_key(context, key, step->children[0]) : key;
            is_proportional = false;
            continue;
        }
        current = may_be_label ? key : current;
        is_proportional |= is_valid && answer.form == ANSWER_KERNEL;
        APPEND(chain->steps, chain->count, (ChainStep){is_valid ? answer : (Answer){0}, step});
    }
    return chain->count > 0;
}

static const char *format_signature(const AstNode *node);

static bool is_minus_one(const AstNode *node) {
    return ast_matches(node, AST_OPERATOR, "-") && node->count == 1 &&
           ast_matches(node->children[0], AST_NUMBER, "1");
}

// Appends the signatures of the terms of `node`, or of its factors, to `parts`. `operators` is "+
// -" or "* /", and a part that `is_inverse` is subtracted or divides.
static void collect_operands(const AstNode *node, const char *operators, bool is_inverse,
                             StringList *parts) {
    bool is_sum = *operators == '+';
    if (node->kind == AST_OPERATOR && string_is_one_of(node->text, operators)) {
        for (int k = 0; k < node->count; k++)
            collect_operands(
                node->children[k], operators,
                is_inverse != (k == node->count - 1 && string_is_one_of(node->text, "- /")), parts);
    } else if (!is_sum && ast_matches(node, AST_OPERATOR, "^") && is_minus_one(node->children[1])) {
        collect_operands(node->children[0], operators, !is_inverse, parts);
    } else if (!ast_matches(node, AST_NUMBER, is_sum ? "0" : "1")) {
        APPEND(parts->items, parts->count,
               string_format("%s%s", is_inverse ? operators + 2 : "", format_signature(node)));
    }
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Returns a text that is the same for formulas that are written alike.
static const char *format_signature(const AstNode *node) {
    bool is_power = ast_matches(node, AST_OPERATOR, "^"), is_operator = node->kind == AST_OPERATOR;
    if (is_power && ast_matches(node->children[1], AST_NUMBER, "1"))
        return format_signature(node->children[0]);
    bool is_product = (is_operator && string_is_one_of(node->text, "* /")) ||
                      (is_power && is_minus_one(node->children[1]));
    const char *operators = is_product                                           ? "* /"
                            : is_operator && string_is_one_of(node->text, "+ -") ? "+ -"
                                                                                 : NULL;
    StringList parts = {0};
    if (operators)
        collect_operands(node, operators, false, &parts);
    for (int k = 0; !operators && k < node->count; k++)
        APPEND(parts.items, parts.count, format_signature(node->children[k]));
    if (operators && parts.count == 1)
        return parts.items[0];
    if (operators && parts.count)
        qsort(parts.items, (size_t)parts.count, sizeof *parts.items, compare_strings);
    StringBuffer text = {0};
    buffer_printf(&text, "(%s", operators ? operators : node->text);
    for (int k = 0; k < parts.count; k++)
        buffer_printf(&text, " %s", parts.items[k]);
    buffer_append_char(&text, ')');
    return buffer_get_string(&text);
}

const char *format_step_signature(const ChainStep *step) {
    return step->answer.form == ANSWER_DISTRIBUTION ? "~"
                                                    : format_signature(step->clause->children[0]);
}

// Returns true if `node` is a literal, its negation, a quotient of two or a list of such values.
static bool is_plain_number(const AstNode *node) {
    if (ast_matches(node, AST_OPERATOR, "/"))
        return is_plain_number(node->children[0]) && node->children[1]->kind == AST_NUMBER;
    if (node->kind != AST_LIST && !(node->kind == AST_OPERATOR && node->count == 1))
        return node->kind == AST_NUMBER;
    for (int k = 0; k < node->count; k++)
        if (!is_plain_number(node->children[k]))
            return false;
    return true;
}

bool is_in_final_form(const Answer *answer) {
    const AnswerKey *key = answer->key;
    if (answer->dist)
        return answer->form == ANSWER_DISTRIBUTION ||
               (!dist_get_family(key->dist) && answer->dist->kernel == key->dist->kernel);
    if (ex_is_closed(answer->formula))
        return is_plain_number(answer->node);
    return answer->formula == key->formula ||
           answer->formula == ex_simplify(key->formula, key->assumptions);
}
