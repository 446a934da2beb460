#include "tutor/grading/hints.h"

#include "distribution/family.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "interp/question_steps.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/grammar_tutor.h"
#include "tutor/grading/match.h"
#include "tutor/grading/regular_case.h"
#include "tutor/grading/rounding.h"

// The budget for comparing one formula with the key.
enum { COMPARISON_BUDGET = 150000 };

// Returns true if the step `clause` is an evaluated result that equals `key`, or may do so.
static bool is_correct_result(Context *context, const AnswerKey *key, const AstNode *clause) {
    Answer answer;
    bool is_result = clause->count &&
                     answer_init(&answer, context, key, clause, key->dist != NULL) && !answer.query;
    if (!error_recover_from(ERRORS_REJECTED) || !is_result)
        return false;
    // A key that is a symbol equals the label of many steps.
    if (!*clause->text && clause->children[0]->kind == AST_NAME)
        return false;
    RegularCase regular = find_regular_case(key->dist ? NULL : key->formula, true);
    if (regular.formula) {
        AnswerKey *restricted = COPY(key);
        restricted->formula = restrict_to_regular_case(regular);
        answer.key = restricted;
    }
    return match_answer(&answer, MIN_ROUNDED_DIGITS).truth == YES;
}

// Returns true if any side of the relations in `source` equals `key`.
static bool has_correct_side(Context context, const AnswerKey *key, const char *source) {
    context.report = NEW(Report);
    long outer_limit = budget_begin_attempt(COMPARISON_BUDGET);
    // Only the last step of a reply must be well formed.
    const AstNode *steps =
        parse_reply(string_format("%s = 0", source), create_parse_scope(&context));
    bool is_found = false;
    for (int k = 0; steps && k < steps->count - 1 && !is_found; k++)
        is_found = is_correct_result(&context, key, steps->children[k]);
    budget_end_attempt(outer_limit);
    return error_recover_from(ERRORS_REJECTED) && is_found;
}

bool reveals_answer(const Context *context, const AnswerKey *key, const Message *text) {
    if (!text)
        return false;
    if (has_correct_side(*context, key, render_message(text, NOTATION_PLAIN)))
        return true;
    for (int first = 0, last = 0; first < text->count; first = ++last) {
        while (last + 1 < text->count &&
               text->segments[last + 1].in_math == text->segments[first].in_math)
            last++;
        Message run = {last - first + 1, text->segments + first};
        if (text->segments[first].in_math && run.count < text->count &&
            has_correct_side(*context, key, render_message(&run, NOTATION_PLAIN)))
            return true;
    }
    return false;
}

bool report_reveals_answer(const Context *context, const AnswerKey *key, const Report *report) {
    // A larger table is data, such as draws, and not a result.
    enum { MAX_CELLS = 100 };
    for (const Block *block = report->blocks; block < report->blocks + report->block_count;
         block++) {
        if (reveals_answer(context, key, block->message))
            return true;
        for (int k = 0; block->steps && k < block->steps->count; k++)
            if (reveals_answer(context, key, block->steps->steps[k]->math))
                return true;
        for (int k = 0; block->table && k < block->table->cell_count && k < MAX_CELLS; k++)
            if (reveals_answer(context, key, block->table->cells[k]))
                return true;
    }
    return false;
}

static int find_rule(const Derivation *steps, const char *rules) {
    for (int k = steps->count - 1; k >= 0; k--)
        if (string_is_one_of(steps->steps[k]->rule, rules))
            return k;
    return -1;
}

// Returns the steps that `derive` shows for the query of `key`. If `is_brief`, the derivation of a
// named distribution is reduced to its result.
static Derivation *derive_query_steps(const Context *context, const AnswerKey *key, bool is_brief) {
    Context question = *context;
    question.statement = key->query;
    Report *report = question.report = NEW(Report);
    report->source = key->query->source;
    Derivation *steps = NEW(Derivation);
    if (!derive_question(&question))
        report->block_count = 0;
    error_recover_from(ERRORS_REJECTED);
    for (int k = 0; k < report->block_count; k++) {
        const Derivation *block = report->blocks[k].steps;
        int index = block && is_brief ? find_rule(block, "name-family name-recast") : -1;
        if (index < 0 || find_rule(block, "definition") >= 0)
            derivation_append(steps, block);
        else
            step_add(steps, "distribution", format_message("The distribution to use is"),
                     block->steps[index]->math);
    }
    return steps;
}

const Derivation *derive_key_steps(const Context *context, const AnswerKey *key) {
    const Derivation *steps = key->query ? derive_query_steps(context, key, false) : NULL;
    return steps && steps->count ? steps : key->steps;
}

// Returns the steps for hints, starting with the definition of what a query asks.
static const Derivation *derive_hint_steps(const Context *context, const AnswerKey *key) {
    Derivation *steps = key->query ? derive_query_steps(context, key, true) : NULL;
    if (!steps || !steps->count)
        return key->steps;
    int index = 0;
    while (index < steps->count && string_equals(steps->steps[index]->rule, "distribution"))
        index++;
    if (index == steps->count || !string_equals(steps->steps[index]->rule, "definition"))
        return steps;
    Step *definition = steps->steps[index];
    for (; index > 0; index--)
        steps->steps[index] = steps->steps[index - 1];
    steps->steps[0] = definition;
    return steps;
}

static void add_hint(HintList *hints, const Message *text) {
    const char *rendered = render_message(text, NOTATION_PLAIN);
    for (int k = 0; k < hints->count; k++)
        if (string_equals(render_message(hints->items[k], NOTATION_PLAIN), rendered))
            return;
    APPEND(hints->items, hints->count, text);
}

// Adds the two factors of Bayes' rule, since their product is already a correct answer.
static void add_bayes_factors(const Context *context, const AnswerKey *key, HintList *hints) {
    static const char *const keywords[] = {"likelihood", "prior"};
    for (int k = 0; k < LENGTH(keywords); k++) {
        const AnswerKey *factor =
            recompute_answer_key(context, ast_build(AST_CLAUSE, keywords[k], 0, NULL), key->model);
        if (!factor || !factor->dist->kernel || is_undisplayable(factor->dist->kernel))
            continue;
        Expr kernel;
        ex_split_factors(factor->dist->kernel, dist_get_symbols(factor->dist), &kernel);
        const Message *text = format_message("The %s is $∝ %m$", keywords[k], kernel);
        if (!reveals_answer(context, key, text))
            add_hint(hints, text);
    }
}

// Returns a description of the form of the answer, for a key with no steps.
static const Message *describe_answer_form(const AnswerKey *key) {
    if (key->dist)
        return format_message("Find the density of %p up to a constant factor, and its support.",
                              dist_format_variables(key->dist, NULL));
    if (ex_is_call(key->formula, FN_LIST))
        return format_message("The answer is a list of %d entries.", key->formula->count);
    ExprList symbols = ex_find_all_symbols(key->formula);
    if (symbols.count && symbols.items[0] != key->formula)
        return format_message("The answer is a formula in $%p$.", dist_format_label(symbols, NULL));
    return format_message("Write the quantity as a formula first, and then put in what is given.");
}

// Returns true if a formula of `text`, which may be NULL, has the key as a part.
static bool contains_key(const AnswerKey *key, const Message *text) {
    for (int k = 0; text && k < text->count && !key->dist && !ex_is_integer(key->formula); k++)
        if (text->segments[k].kind == SEGMENT_EXPR &&
            ex_contains(text->segments[k].expr, key->formula))
            return true;
    return false;
}

// Sets `is_revealing` for each of `steps`, and returns the number of steps that lead to `key`.
static int find_revealing_steps(const Context *context, const AnswerKey *key,
                                const Derivation *steps, bool *is_revealing) {
    int count = 0;
    for (int k = 0; k < steps->count && !has_error(); k++) {
        const Message *math = steps->steps[k]->math;
        is_revealing[k] = reveals_answer(context, key, math) || (count && contains_key(key, math));
        count = is_revealing[k] ? k + 1 : count;
    }
    // A command may go on to other results, as `risk` does to the integrated risk.
    if (!count || !key->report)
        count = steps->count;
    // The last step is the result, even in a form that cannot be read as a reply.
    if (count)
        is_revealing[count - 1] = true;
    return count;
}

// Adds the hint for `step`: its mathematics, or only its description if `is_revealing`.
static void add_step_hint(const Context *context, const AnswerKey *key, const Step *step,
                          bool is_revealing, HintList *hints) {
    if (reveals_answer(context, key, step->text))
        return;
    if (step->math && !is_revealing) {
        add_hint(hints, format_message("%p:  %p", step->text, step->math));
        return;
    }
    const Message *reason = reveals_answer(context, key, step->reason) ? NULL : step->reason;
    if (reason || !string_is_one_of(step->rule, "distribution simplify value"))
        add_hint(hints, format_message(reason ? "%p. %p" : "%p.", step->text, reason));
    if (key->kind == KEY_POSTERIOR && string_equals(step->rule, "bayes-rule"))
        add_bayes_factors(context, key, hints);
}

static bool continues_previous_step(const Step *step) {
    return step->math && find_leading_relation(render_message(step->math, NOTATION_PLAIN));
}

HintList derive_hints(const Context *context, const AnswerKey *key) {
    // In a longer derivation, the arithmetic between its stages is left to the student.
    enum { MAX_DETAILED_STEPS = 10 };
    const Derivation *steps = derive_hint_steps(context, key);
    bool *is_revealing = NEW_ARRAY(bool, steps->count + 1);
    int count = find_revealing_steps(context, key, steps, is_revealing), first_result = count - 1;
    while (first_result > 0 && is_revealing[first_result - 1])
        first_result--;
    HintList hints = {0};
    for (int k = 0; k < count && !has_error(); k++)
        if (count <= MAX_DETAILED_STEPS || !continues_previous_step(steps->steps[k]))
            add_step_hint(context, key, steps->steps[k], is_revealing[k], &hints);
    if (!hints.count)
        add_hint(&hints, describe_answer_form(key));
    const Step *unsimplified = first_result < count - 1 ? steps->steps[first_result] : NULL;
    if (unsimplified && unsimplified->math)
        add_hint(&hints, format_message("Finish from this step. %p:  %p", unsimplified->text,
                                        unsimplified->math));
    return hints;
}

const Message *format_hint(HintList hints, int index) {
    return format_message("Hint %d of %d: %p", index + 1, hints.count, hints.items[index]);
}
