// Computes the information as −E[ℓ″], or as E[ℓ′²] if the density has a kink. The expectation is
// taken term by term so that each step can quote the moment that it uses.
#include "model/information.h"

#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"

#include "distribution/terms.h"
#include "model/mle.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <assert.h>
#include <ctype.h>

enum {
    MAX_QUOTED_MOMENTS = 2,
    SHORT_FORM_SIZE = 16,
    MAX_LINE_EXPR_SIZE = 40,
    MAX_SHOWN_FORM_SIZE = 60
};

typedef struct {
    const Distribution *dist;
    const Assumptions *assumptions;
    ExprList data, parameters;
    Derivation *steps;
    bool has_kink;
    Expr log_density;
    ExprList scores;
    ExprList quantities, moments; // cache: moments[k] is E[quantities[k]]
    ExprList derived;             // the quantities whose expectation has its own derivation step
    Expr condition;
} InformationContext;

static Expr differentiate_with_step(const InformationContext *context, Expr e, Expr parameter,
                                    const char *text, const Message *label) {
    Expr result =
        group_terms_by_data(ex_differentiate(e, parameter), context->data, context->assumptions);
    if (!ex_is_valid(result))
        return set_unable_error("Cannot differentiate the log-likelihood in $%m$.", parameter);
    Step *step = step_write(context->steps, "differentiate", text, "$%p = %m$", label, result);
    step_explain(step,
                 "Differentiate term by term in $%m$, holding the data and every other name fixed.",
                 parameter);
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, e, parameter), result, context->assumptions);
    return result;
}

// Formats the log density with its parameter-free terms last, abbreviated to "constant" if there
// are several.
static const Message *format_log_density(const InformationContext *context) {
    Expr dependent, rest = ex_split_terms(context->log_density, context->parameters, &dependent);
    if (ex_is_zero(rest))
        return format_message("$%m$", dependent);
    if (rest->kind == EX_ADD)
        return format_message("$%m +$ constant", dependent);
    return ex_has_minus_sign(rest) ? format_message("$%m − %m$", dependent, ex_neg(rest))
                                   : format_message("$%m + %m$", dependent, rest);
}

static bool compute_scores(InformationContext *context) {
    ExprList parameters = context->parameters;
    context->log_density =
        expand_log_density(context->dist->density, context->data, context->assumptions);
    Expr differentiable = make_differentiable(context->log_density, parameters);
    Step *step = step_write(context->steps, "log-likelihood", "Log-likelihood of one observation",
                            "$ℓ(%p) =$ %p", dist_format_label(parameters, NULL),
                            format_log_density(context));
    step_explain(
        step, "Take the log of the density $%m$: products become sums, and powers become factors.",
        context->dist->density);
    Expr density = context->dist->density;
    if (!ex_contains_call(density, FN_IF) || ex_contains_call(context->log_density, FN_IF))
        step_claim_equal(step, density, ex_exp(context->log_density), context->assumptions);
    else // the log density is that of the branch in which the density is positive
        step_claim_equal(
            step, density,
            ex_if(ex_less(ex_int(0), density), ex_exp(context->log_density), ex_int(0)),
            context->assumptions);
    for (int k = 0; k < parameters.count && !has_error(); k++) {
        Expr theta = parameters.items[k];
        const Message *label =
            format_message(parameters.count == 1 ? "$ℓ′(%m)$" : "$∂ℓ/∂%m$", theta);
        exprs_add(&context->scores,
                  differentiate_with_step(context, differentiable, theta, "Differentiate", label));
    }
    return !has_error();
}

// Returns the expression whose expectation is the entry at (`row`, `column`).
static Expr build_entry_integrand(const InformationContext *context, int row, int column) {
    Expr a = context->parameters.items[row], b = context->parameters.items[column];
    if (context->has_kink) {
        Expr product = multiply_termwise(context->scores.items[row], context->scores.items[column]);
        return group_terms_by_data(product, context->data, context->assumptions);
    }
    const Message *label = context->parameters.count == 1 ? format_message("$ℓ″(%m)$", a)
                           : a != b        ? format_message("$∂²ℓ/∂%m∂%m$", a, b)
                           : a->definition ? format_message("$∂²ℓ/∂(%m)²$", a)
                                           : format_message("$∂²ℓ/∂%m²$", a);
    Expr second = differentiate_with_step(context, context->scores.items[row], b,
                                          "Differentiate again", label);
    return second ? multiply_termwise(second, ex_int(-1)) : NULL;
}

static const Message *lowercase_first_letter(const Message *text) {
    Message *lower = COPY(text);
    lower->segments = COPY_ARRAY(text->segments, text->count, 0);
    const char *original = text->segments[0].text;
    lower->segments[0].text =
        string_format("%c%s", tolower((unsigned char)original[0]), original + 1);
    return lower;
}

// Describes the substitution in `details`, if any, and the final integration method.
static const Message *describe_integration_method(const Derivation *details) {
    const Message *first = NULL, *last = NULL;
    for (int k = 0; k < details->count; k++) {
        const Step *step = details->steps[k];
        if (string_equals(step->rule, "substitute"))
            first = step->text;
        else if (!string_equals(step->rule, "evaluate") && !string_equals(step->rule, "log-factor"))
            last = step->text;
    }
    if (first && last)
        return format_message("%p; %p", first, lowercase_first_letter(last));
    return first ? first : last ? last : format_message("Sum over the values");
}

static Expr build_expectation_integral(const InformationContext *context, Expr quantity) {
    const Distribution *dist = context->dist;
    return build_integral(ex_mul(quantity, dist->density), dist->dimension, dist->variables);
}

// Returns E[`quantity`], or NULL if it is not found. Adds a step if it needs a derivation.
static Expr compute_cached_moment(InformationContext *context, Expr quantity) {
    int index = exprs_find_index(context->quantities, quantity);
    if (index >= 0)
        return context->moments.items[index];
    Derivation details = {0};
    Expr condition;
    Expr value =
        derive_expectation(quantity, context->dist, &condition, context->steps ? &details : NULL);
    if (value && condition != ex_bool(true) && ex_contains_any(condition, context->parameters))
        value = NULL; // the terms may diverge where their sum does not
    exprs_add(&context->quantities, quantity);
    exprs_add(&context->moments, value);
    if (value)
        context->condition = ex_and(context->condition, condition);
    if (value && details.count) {
        Step *step = step_add(context->steps, "expectation", describe_integration_method(&details),
                              format_message("$E[%m] = %m$", quantity, value));
        step_explain(step, "Weight $%m$ by the density, and add up over the support.", quantity);
        derivation_append(step_get_details(step), &details);
        step_claim_equal(step, build_expectation_integral(context, quantity), value,
                         context->assumptions);
        exprs_add(&context->derived, quantity);
    }
    return value;
}

// Returns the expectation of `term` with each moment wrapped in ex_hold for display, or NULL if a
// moment is not found. Adds the quantities whose moments it uses to `used`.
static Expr substitute_moments(InformationContext *context, Expr term, ExprList *used) {
    Expr part, weight = ex_split_factors(term, context->data, &part);
    ExprList quantities =
        is_linear_in(part, context->data) ? context->data : exprs_create_single(part);
    for (int k = 0; k < quantities.count; k++) {
        if (!ex_contains(part, quantities.items[k]))
            continue;
        Expr moment = compute_cached_moment(context, quantities.items[k]);
        if (!moment)
            return NULL;
        exprs_add_unique(used, quantities.items[k]);
        part = ex_substitute(part, quantities.items[k],
                             ex_is_zero(moment) || ex_is_one(moment) ? moment : ex_hold(moment));
    }
    return ex_mul(weight, part);
}

static const Message *format_entry_label(const InformationContext *context, int row, int column) {
    static const char *const digits[] = {"₁", "₂", "₃", "₄", "₅", "₆", "₇", "₈", "₉"};
    if (context->parameters.count == 1)
        return format_message("$I(%m)$", context->parameters.items[0]);
    if (context->parameters.count > LENGTH(digits))
        return format_message("$I[%d, %d]$", row + 1, column + 1);
    return format_message(string_format("$I%s%s$", digits[row], digits[column]));
}

static const char *get_expectation_text(const InformationContext *context) {
    return context->has_kink ? "At a kink, take $E[score × score]$" : "Take $−E$";
}

static const Message *format_entry_text(const InformationContext *context, ExprList used) {
    const Message *quoted = NULL;
    for (int k = 0; k < used.count; k++) {
        Expr moment = context->moments.items[exprs_find_index(context->quantities, used.items[k])];
        if (!exprs_has(context->derived, used.items[k]))
            quoted = message_join(quoted, " and ",
                                  format_message("$E[%m] = %m$", used.items[k], moment));
    }
    const Message *instruction = format_message(get_expectation_text(context));
    if (!used.count && !context->has_kink)
        return format_message("Take $−E$; no data are left");
    bool is_short = quoted && used.count <= MAX_QUOTED_MOMENTS;
    return is_short ? format_message("%p, using %p", instruction, quoted) : instruction;
}

// Adds a step that equates `label` to each of `forms` in turn, with a second step if they are too
// long for one line.
static Step *add_entry_step(const InformationContext *context, const Message *text,
                            const Message *label, ExprList forms, Expr quantity) {
    Expr first = forms.items[0], value = forms.items[forms.count - 1];
    bool needs_second_step =
        forms.count > 2 || (forms.count == 2 && first->size + value->size > MAX_LINE_EXPR_SIZE);
    const Message *rest = NULL;
    for (int k = 1; k < forms.count; k++)
        rest = message_join(rest, " ", format_message("$= %m$", forms.items[k]));
    const Message *math = format_message("$%p = %m$", label, first);
    Step *step =
        step_add(context->steps, "information", text,
                 rest && !needs_second_step ? format_message("$%p %p$", math, rest) : math);
    step_explain(step,
                 context->has_kink
                     ? "At a corner $ℓ″$ has a spike that differentiating misses, so use the "
                       "definition: the variance of the score."
                     : "The information is the curvature of the log-likelihood, averaged over the "
                       "data: $I = −E[ℓ″]$. Expectation is linear, so take it term by term.");
    // A nested sum over a vector of counts is too long to check, so that claim starts at the
    // moments.
    step_claim_equal(step,
                     context->dist->dimension == 1 ? build_expectation_integral(context, quantity)
                                                   : ex_remove_holds(first),
                     value, context->assumptions);
    if (needs_second_step) {
        Step *next = step_add(context->steps, "simplify", format_message("Simplify"), rest);
        step_explain(next, "Cancel within each term, and then add the terms.");
        step_claim_equal(next, ex_remove_holds(first), value, context->assumptions);
    }
    return step;
}

// Simplifies the polygamma terms of `sum` separately, because a common denominator would enlarge
// the other terms.
static Expr simplify_entry_sum(Expr sum, const Assumptions *assumptions) {
    Expr special, elementary = ex_split_terms(sum, ex_find_calls(sum, FN_POLYGAMMA), &special);
    if (ex_is_zero(special) || ex_is_zero(elementary))
        return ex_simplify(sum, assumptions);
    special = ex_simplify(special, assumptions);
    return ex_contains_call(special, FN_POLYGAMMA)
               ? ex_add(special, ex_simplify(elementary, assumptions))
               : ex_simplify(ex_add(special, elementary), assumptions);
}

static Expr compute_entry_by_terms(InformationContext *context, Expr quantity,
                                   const Message *label) {
    ExprList terms = ex_get_terms(quantity), used = {0}, forms = {0};
    Expr held = ex_int(0), reduced = ex_int(0);
    for (int k = 0; k < terms.count; k++) {
        Expr term = substitute_moments(context, terms.items[k], &used);
        if (!term)
            return NULL;
        held = ex_add(held, term);
        reduced = ex_add(reduced, ex_simplify(ex_remove_holds(term), context->assumptions));
    }
    Expr value = simplify_entry_sum(reduced, context->assumptions);
    if (!ex_is_call(ex_strip_coefficient(held), FN_HOLD) && held->size > value->size + 1 &&
        held->size <= MAX_SHOWN_FORM_SIZE && (terms.count > 1 || held->size < SHORT_FORM_SIZE))
        exprs_add(&forms, held);
    if (reduced->kind == EX_ADD && reduced->size <= MAX_SHOWN_FORM_SIZE &&
        held->size > reduced->size + 2 * (unsigned)used.count)
        exprs_add_unique(&forms, reduced);
    if (!forms.count || forms.items[forms.count - 1] != value)
        exprs_add(&forms, value);
    add_entry_step(context, format_entry_text(context, used), label, forms, quantity);
    return value;
}

static Expr compute_entry_directly(InformationContext *context, Expr quantity,
                                   const Message *label) {
    Derivation details = {0};
    Expr condition;
    Expr value =
        derive_expectation(quantity, context->dist, &condition, context->steps ? &details : NULL);
    if (!value)
        return NULL;
    context->condition = ex_and(context->condition, condition);
    Step *step = add_entry_step(context, format_message(get_expectation_text(context)), label,
                                exprs_create_single(value), quantity);
    derivation_append(step_get_details(step), &details);
    return value;
}

// Returns the exponent that makes parameter `k` a scale parameter of the data, or NULL.
static Expr find_scale_exponent(const InformationContext *context, int k, Expr scale_score) {
    Expr log_score = ex_mul(context->parameters.items[k], context->scores.items[k]);
    const Expr powers[] = {ex_int(1), ex_int(-1), ex_fraction(1, 2), ex_fraction(-1, 2)};
    for (int j = 0; j < LENGTH(powers); j++)
        if (is_identically_zero(ex_add(log_score, ex_mul(powers[j], scale_score)),
                                context->assumptions))
            return powers[j];
    return NULL;
}

// Evaluates the integral `entry` at location 0 and scale 1 where the distribution has such
// parameters, so that its dependence on them is explicit.
static Expr standardize_entry(const InformationContext *context, Expr entry, int row, int column) {
    Variable y = context->dist->variables[0];
    bool is_real_line = y.range.lo == ex_minus_inf();
    if (context->dist->dimension > 1 || y.range.is_integer || y.range.hi != ex_inf() ||
        !(is_real_line || ex_is_zero(y.range.lo)))
        return entry;
    Expr data_derivative = ex_differentiate(context->log_density, y.symbol), centred = y.symbol;
    int location = -1;
    for (int k = 0; k < context->scores.count && is_real_line && location < 0; k++)
        if (is_identically_zero(ex_add(data_derivative, context->scores.items[k]),
                                context->assumptions)) {
            location = k;
            centred = ex_sub(y.symbol, context->parameters.items[k]);
            entry = ex_substitute(entry, context->parameters.items[k], ex_int(0));
        }
    Expr scale_score = ex_add(ex_mul(centred, data_derivative), ex_int(1));
    for (int k = 0; k < context->scores.count; k++) {
        Expr theta = context->parameters.items[k];
        bool may_be_scale = is_positive(theta, context->assumptions);
        Expr power = may_be_scale ? find_scale_exponent(context, k, scale_score) : NULL;
        if (!power)
            continue;
        Expr order = ex_add(ex_int((row == k) + (column == k)),
                            ex_mul(power, ex_int((row == location) + (column == location))));
        return ex_div(ex_substitute(entry, theta, ex_int(1)), ex_pow(theta, order));
    }
    return entry;
}

static Expr build_unevaluated_entry(const InformationContext *context, int row, int column,
                                    const Message *label) {
    Expr product = ex_mul(context->scores.items[row], context->scores.items[column]);
    Expr entry =
        standardize_entry(context, build_expectation_integral(context, product), row, column);
    Step *step = step_write(context->steps, "information",
                            "No closed form found: $E[score × score]$ is left to numerics",
                            "$%p = %m$", label, entry);
    step_explain(step, "The information is also the variance of the score. Wherever a value is "
                       "needed, it is computed numerically.");
    step_mark_definition(step);
    return entry;
}

static Expr compute_information_entry(InformationContext *context, Expr quantity, int row,
                                      int column) {
    const Message *label = format_entry_label(context, row, column);
    int step_count = context->steps ? context->steps->count : 0;
    Expr condition = context->condition, value = compute_entry_by_terms(context, quantity, label);
    if (value)
        return value;
    if (context->steps)
        context->steps->count = step_count;
    context->condition = condition;
    context->quantities = context->moments = context->derived = (ExprList){0};
    value = compute_entry_directly(context, quantity, label);
    return value ? value : build_unevaluated_entry(context, row, column, label);
}

static InformationContext create_information_context(const Distribution *dist, ExprList parameters,
                                                     Derivation *steps) {
    return (InformationContext){dist,
                                dist->assumptions,
                                dist_get_symbols(dist),
                                parameters,
                                steps,
                                has_parametric_kink(dist, parameters),
                                .condition = ex_bool(true)};
}

bool compute_dist_information(const Distribution *dist, ExprList parameters,
                              FisherInformation *information, Derivation *steps) {
    if (!check_regularity(dist, parameters))
        return false;
    InformationContext context = create_information_context(dist, parameters, steps);
    int size = parameters.count;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    compute_scores(&context);
    for (int row = 0; row < size; row++)
        for (int column = row; column < size && !has_error(); column++)
            entries[row * size + column] = build_entry_integrand(&context, row, column);
    for (int row = 0; row < size; row++)
        for (int column = row; column < size && !has_error(); column++)
            entries[row * size + column] = entries[column * size + row] =
                compute_information_entry(&context, entries[row * size + column], row, column);
    if (has_error())
        return false;
    *information = (FisherInformation){matrix_create(size, size, entries), context.condition};
    step_mark_definition(step_write(size > 1 ? steps : NULL, "information-matrix",
                                    "Put the entries together", "$I(%p) = %m$",
                                    dist_format_label(parameters, NULL), information->matrix));
    return true;
}

Expr build_information_integrals(const Distribution *dist, ExprList parameters) {
    InformationContext context = create_information_context(dist, parameters, NULL);
    int size = parameters.count;
    if (!compute_scores(&context))
        return NULL;
    Expr *entries = NEW_ARRAY(Expr, size * size), *scores = context.scores.items;
    assert(scores || size == 0);
    for (int k = 0; k < size * size; k++)
        entries[k] =
            build_expectation_integral(&context, ex_mul(scores[k / size], scores[k % size]));
    return matrix_create(size, size, entries);
}
