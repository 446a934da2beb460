#include "interp/textbook_style.h"

#include "algebra/simplify.h"
#include "distribution/textbook_form.h"
#include "expr/lists.h"
#include "model/model_resolve.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

typedef struct {
    const Assumptions *assumptions;
    Expr sample, size, mean; // y, n and ȳ; `sample` is NULL if s² is not to be used
    Expr sd, variance;       // s and s²
    bool uses_variance;
    Expr renamed, new_name; // for report_rename_symbol
} NameContext;

typedef Expr (*FormulaMapper)(Expr e, NameContext *notation);

static const Message *map_message(const Message *message, FormulaMapper mapper,
                                  NameContext *notation) {
    if (!message)
        return NULL;
    Message *copy = COPY(message);
    copy->segments = COPY_ARRAY(message->segments, message->count, 0);
    for (int k = 0; k < copy->count; k++)
        if (copy->segments[k].kind == SEGMENT_EXPR && ex_is_valid(copy->segments[k].expr))
            copy->segments[k].expr = mapper(copy->segments[k].expr, notation);
    return copy;
}

static void map_steps(const Derivation *steps, FormulaMapper mapper, NameContext *notation) {
    for (int k = 0; k < steps->count; k++) {
        Step *step = steps->steps[k];
        step->text = map_message(step->text, mapper, notation);
        step->math = map_message(step->math, mapper, notation);
        step->reason = map_message(step->reason, mapper, notation);
        map_steps(&step->details, mapper, notation);
    }
}

static void map_report(Report *report, FormulaMapper mapper, NameContext *notation) {
    for (int k = 0; k < report->block_count; k++) {
        Block *block = &report->blocks[k];
        block->message = map_message(block->message, mapper, notation);
        if (block->kind == BLOCK_STEPS)
            map_steps(block->steps, mapper, notation);
        for (int j = 0; block->kind == BLOCK_TABLE && j < block->table->cell_count; j++)
            block->table->cells[j] = map_message(block->table->cells[j], mapper, notation);
    }
}

static bool is_named_s(Expr e) {
    return e->kind == EX_SYMBOL && !e->definition && string_equals(e->name, "s");
}

// Disables s² if `e` already uses the name s.
static Expr detect_name_collision(Expr e, NameContext *notation) {
    if (ex_contains_node(e, is_named_s))
        notation->sample = NULL;
    return e;
}

// Returns the sum `e` with `factor` taken outside if all its terms have it, and otherwise `e`.
static Expr extract_common_factor(Expr e, Expr factor) {
    ExprList terms = ex_get_terms(e);
    for (int k = 0; k < terms.count; k++) {
        Expr term = terms.items[k];
        ExprList factors = ex_get_factors(term);
        if (!exprs_has(factors, factor) && !exprs_has(factors, ex_powi(factor, 2)))
            return e;
        terms.items[k] = ex_div(term, factor);
    }
    Expr sum = ex_add_list(terms);
    return ex_mul(factor, ex_is_numeric(factor) ? ex_hold(sum) : sum);
}

// Rewrites Σ(y − ȳ)² and Σy² − nȳ² as (n − 1)s².
static Expr introduce_variance(Expr e, void *context) {
    const NameContext *notation = context;
    Expr centred = ex_mul(ex_add_int(notation->size, -1), notation->variance);
    if (e == ex_sum(ex_powi(ex_sub(notation->sample, notation->mean), 2)))
        return centred;
    Expr squares = ex_sum(ex_powi(notation->sample, 2));
    ExprList terms = e->kind == EX_ADD ? ex_get_terms(e) : (ExprList){0};
    for (int k = 0; k < terms.count; k++) {
        Expr scale = ex_div(terms.items[k], squares);
        Expr correction = ex_neg(ex_mul(scale, ex_mul(notation->size, ex_powi(notation->mean, 2))));
        if (exprs_has(terms, correction) && !ex_contains(scale, squares))
            return ex_add(ex_add_list(exprs_subtract(
                              terms, (ExprList){2, (Expr[]){terms.items[k], correction}})),
                          ex_mul(scale, centred));
    }
    return e;
}

// Takes n and 1/2 out of a sum, and s out of a square root.
static Expr extract_factors(Expr e, void *context) {
    const NameContext *notation = context;
    if (e->kind == EX_ADD) {
        Expr factored = extract_common_factor(e, notation->size);
        return factored == e && ex_contains(e, notation->sd)
                   ? extract_common_factor(e, ex_fraction(1, 2))
                   : factored;
    }
    Expr exponent = ex_get_exponent(e);
    if ((exponent != ex_fraction(1, 2) && exponent != ex_fraction(-1, 2)) ||
        !exprs_has(ex_get_factors(e->args[0]), notation->variance))
        return e;
    Expr rest = ex_div(e->args[0], notation->variance);
    return ex_mul(ex_pow(notation->sd, ex_mul(ex_int(2), exponent)),
                  rest == ex_powi(notation->size, -1) ? ex_pow(notation->size, ex_neg(exponent))
                                                      : ex_pow(rest, exponent));
}

static bool is_transformed_statistic(Expr e) {
    return e->kind == EX_SYMBOL && e->definition && e->definition->flags & CONTAINS_REDUCTION;
}

static Expr rewrite_formula(Expr e, NameContext *notation) {
    ExprList transformed = ex_find_nodes(e, is_transformed_statistic);
    for (int k = 0; k < transformed.count; k++)
        e = ex_substitute(
            e, transformed.items[k],
            ex_transformed_symbol(rewrite_formula(transformed.items[k]->definition, notation)));
    // A total that stands alone is named as a total.
    if (!(e->flags & CONTAINS_REDUCTION) || (ex_is_call(e, FN_SUM) && ex_is_indexed(e->args[0])))
        return e;
    e = write_with_sample_means(e, notation->assumptions);
    Expr rewritten = notation->sample ? ex_rewrite(e, introduce_variance, notation) : e;
    if (rewritten == e)
        return e;
    notation->uses_variance = true;
    return ex_rewrite(rewritten, extract_factors, notation);
}

static void rewrite_sample_sums(Report *report, const Model *model) {
    NameContext notation = {model->assumptions, .sd = ex_dummy_symbol("s")};
    notation.variance = ex_powi(notation.sd, 2);
    const Likelihood *likelihood = model->likelihoods;
    if (model->likelihood_count == 1 && ex_is_indexed(likelihood->variable) &&
        likelihood->covariates.count == 0 && !model_resolve_name(model, "s")) {
        notation.sample = likelihood->variable;
        notation.size = likelihood->size;
        notation.mean = create_sample_mean_symbol(likelihood->variable);
        map_report(report, detect_name_collision, &notation);
    }
    map_report(report, rewrite_formula, &notation);
    if (notation.uses_variance)
        report_add_note(report, "Here $%m = %m$ is the sample variance.", notation.variance,
                        ex_div(ex_sum(ex_powi(ex_sub(notation.sample, notation.mean), 2)),
                               ex_add_int(notation.size, -1)));
}

static bool repeats_value(const Step *previous, const Step *step) {
    if (!previous->math || !string_equals(step->rule, "value"))
        return false;
    const char *before = render_message(previous->math, NOTATION_UNICODE),
               *value = render_message(step->math, NOTATION_UNICODE);
    size_t length = strlen(before), value_length = strlen(value);
    return length >= value_length && string_equals(before + length - value_length, value);
}

static void remove_repeated_values(Derivation *steps) {
    Derivation kept = {0};
    for (int k = 0; k < steps->count; k++) {
        Step *step = steps->steps[k], *previous = kept.count ? kept.steps[kept.count - 1] : NULL;
        remove_repeated_values(&step->details);
        if (!previous || !repeats_value(previous, step))
            APPEND(kept.steps, kept.count, step);
        else
            for (int j = 0; j < step->claim_count; j++)
                APPEND(previous->claims, previous->claim_count, step->claims[j]);
    }
    *steps = kept;
}

static Expr rename_symbol(Expr e, NameContext *notation) {
    return ex_substitute(e, notation->renamed, notation->new_name);
}

void report_rename_symbol(Report *report, Expr from, Expr to) {
    map_report(report, rename_symbol, &(NameContext){.renamed = from, .new_name = to});
}

void apply_textbook_style(Report *report, const Model *model) {
    const char *source = report->source ? report->source : "";
    if (model->likelihood_count > 0 && !strstr(source, "sum(") && !strstr(source, "\\sum") &&
        !strstr(source, "Σ"))
        rewrite_sample_sums(report, model);
    for (int k = 0; k < report->block_count; k++)
        if (report->blocks[k].kind == BLOCK_STEPS)
            remove_repeated_values((Derivation *)report->blocks[k].steps);
}
