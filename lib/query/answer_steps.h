// Derivation steps for the answers to queries. Each function takes the `value` that the function
// of query/query.h returned, and adds steps that lead to it. An intermediate result that cannot be
// computed shortens the derivation; only a limit or an interrupt is left as an error.
#pragma once

#include "distribution/factorization.h"

typedef struct {
    const Distribution *dist;
    const Message *given; // the conditions after `|` in labels; may be NULL
    Derivation *steps;
    ExprList *shown; // identifies the intermediate means that have been derived
} AnswerContext;

// Add the steps for a moment. The mean of a condition is its probability.
void show_mean_steps(AnswerContext context, Expr quantity, Expr value);
void show_variance_steps(AnswerContext context, Expr quantity, Expr value);
void show_sd_steps(AnswerContext context, Expr quantity, Expr value);
void show_covariance_steps(AnswerContext context, Expr a, Expr b, Expr value);
void show_correlation_steps(AnswerContext context, Expr a, Expr b, Expr value);
// Adds the steps for the mean of `quantity`, or its probability if it is a condition, given
// `event`.
void show_conditional_mean_steps(AnswerContext context, Expr quantity, Expr event, Expr value);

// Add the steps for a quantile, an interval, a mode or a density.
void show_quantile_steps(AnswerContext context, Expr quantity, Expr probability, Expr value);
void show_interval_steps(AnswerContext context, Expr quantity, Expr level, Expr value);
void show_hpd_steps(AnswerContext context, Expr quantity, Expr level, Expr value);
void show_mode_steps(AnswerContext context, Expr quantity, Expr value);
void show_pdf_steps(AnswerContext context, Expr quantity, Expr x, Expr value);

// Adds the steps that solve P(`quantity` ≤ `name`) = `probability`, an equation that is already
// shown.
void show_quantile_solution(AnswerContext context, Expr quantity, Expr name, Expr probability,
                            Expr value);

// Adds the steps for the mean of `quantity`, unless it has been derived, and returns it, or NULL if
// it cannot be computed.
Expr derive_mean(AnswerContext context, Expr quantity);
// Adds steps that continue an equation with `formula`, the `property` of the family of `dist`.
void show_family_formula(const Distribution *dist, const char *property, Expr formula, Expr value,
                         Derivation *steps);
// Returns `context` with the further conditions `symbols`, which may be empty.
AnswerContext add_conditions(AnswerContext context, ExprList symbols);
// Returns E[`quantity` | given], or P(`quantity` | given) for a condition.
const Message *format_mean_label(AnswerContext context, Expr quantity);
// Returns "`e` | given", or `e` alone if `context` has no conditions.
const Message *format_given(AnswerContext context, Expr e);
// Returns the univariate distribution of `quantity`, and adds the steps that derive it from
// `context.dist`. Returns NULL if it cannot be found.
const Distribution *show_quantity_dist(AnswerContext context, Expr quantity);
// Adds a step that defines the variable of `dist`, if derive_sampling_dist created it for the only
// statistic in `original`.
void show_statistic_name(const Distribution *dist, Expr original, Derivation *steps);
// Returns `value`, an intermediate result, after clearing the error if it is NULL.
Expr accept_intermediate(Expr value);
