// Generates the derivation steps of a Bayesian update.
#include "inference/exact/update.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/recognition.h"
#include "distribution/sum_of_squares.h"
#include "distribution/textbook_form.h"
#include "distribution/truncation.h"
#include "inference/exact/collapsed_plate.h"
#include "inference/exact/normal_block.h"
#include "model/mle.h"
#include "runtime/heap.h"

#include "algebra/matrix.h"

enum { MAX_SHOWN_MATRIX_SIZE = 3, MAX_SHOWN_FACTOR_SIZE = 70 };

const Message *format_conditioning_list(const Distribution *factor, ExprList others,
                                        const Message *data) {
    const Message *given = NULL;
    for (int k = 0; k < others.count; k++) {
        Expr other = others.items[k];
        Expr unindexed = ex_symbol(other->name);
        if (dist_depends_on(factor, other))
            given = message_join(given, ", ", format_message("%m", other));
        else if (ex_is_indexed(other) && factor->kernel &&
                 !exprs_has(dist_get_symbols(factor), other) &&
                 ex_substitute_bound(factor->kernel, 1, &other, &unindexed) != factor->kernel)
            given = message_join(given, ", ", format_message("%m", unindexed));
    }
    return data ? message_join(given, ", ", data) : given;
}

// Rewrites the exponent of `power` to display the family's argument: θ^((a + x) − 1), or v^(−(a +
// n/2) − 1).
static Expr expose_exponent_argument(Expr power, const Distribution *dist) {
    Expr exponent = ex_get_exponent(power);
    const Family *family = dist_get_family(dist);
    for (int k = 0; family && k < family->parameter_count && !ex_is_exp(power); k++) {
        Expr argument = dist->arguments[k];
        for (int sign = 1; sign >= -1; sign -= 2) {
            Expr shown = ex_sub(ex_mul(ex_int(sign), ex_hold(argument)), ex_int(1));
            if (is_identically_zero(ex_sub(ex_remove_holds(shown), exponent), dist->assumptions))
                return ex_pow(ex_get_base(power), shown);
        }
    }
    return power;
}

// Adds the steps for a kernel that is the exponential of a quadratic. Returns false if it is not.
static bool show_completed_square(const Distribution *dist, Expr product, const Message *data,
                                  Derivation *steps) {
    Variable x = dist->variables[0];
    ExprList coefficients;
    if (dist->kind != DIST_FAMILY || !ex_is_infinite(x.range.lo) ||
        !match_polynomial(build_expanded_log(dist->kernel, dist->assumptions), x.symbol,
                          dist->assumptions, &coefficients) ||
        coefficients.count != 3)
        return false;
    Expr exponent = ex_get_exponent(product), square_factor;
    ex_split_factors(exponent, exprs_create_single(x.symbol), &square_factor);
    if (ex_is_exp(product) && ex_is_int(ex_get_exponent(square_factor), 2))
        return true; // the square is already complete
    Expr a = ex_simplify(ex_mul(ex_int(-2), coefficients.items[2]), dist->assumptions);
    Expr used = ex_list(2, (Expr[]){product, x.symbol});
    bool names_in_use = ex_contains(used, ex_symbol("a")) || ex_contains(used, ex_symbol("b"));
    Expr names[2] = {ex_create_fresh_symbol(names_in_use ? "A" : "a", used),
                     ex_create_fresh_symbol(names_in_use ? "B" : "b", used)};
    Expr values[2] = {a, coefficients.items[1]};
    Expr quadratic = ex_sub(ex_mul(names[0], ex_powi(x.symbol, 2)),
                            ex_mul(ex_mul(ex_int(2), names[1]), x.symbol));
    Expr collected = ex_exp(ex_mul(ex_fraction(-1, 2), ex_hold(quadratic)));
    Step *step = step_add(steps, "collect", format_message("Collect powers of $%m$", x.symbol),
                          format_message("$∝ %m$", collected));
    step_explain(step, "Multiply out the squares, and drop the terms without $%m$.", x.symbol);
    step_claim_proportional(step, product,
                            ex_substitute_all(ex_remove_holds(collected), 2, names, values),
                            exprs_create_single(x.symbol), dist->assumptions);
    step = step_write(steps, "coefficients", "where", "$%m = %m$,  $%m = %m$", names[0], a,
                      names[1], write_with_sample_means(values[1], dist->assumptions));
    step_mark_definition(step);
    step_explain(step, "$%m$ is the posterior precision: the prior's plus the data's.", names[0]);
    Expr mean = ex_div(names[1], names[0]), variance = ex_powi(names[0], -1);
    Expr deviation_squared = ex_powi(ex_sub(x.symbol, mean), 2);
    Expr square = ex_exp(ex_mul(ex_mul(ex_fraction(-1, 2), names[0]), deviation_squared));
    step = step_write(steps, "complete-square", "Complete the square",
                      "$p(%p) ∝ %m$, as in Normal($%m$, $%m$)", dist_format_variables(dist, data),
                      square, mean, variance);
    step_explain(step,
                 "$%m = %m − %m$, and the last term is a constant. So the mean is $%m$ and the "
                 "variance $%m$.",
                 quadratic, ex_mul(names[0], deviation_squared),
                 ex_div(ex_powi(names[1], 2), names[0]), mean, variance);
    step_claim_proportional(step, product, ex_substitute_all(square, 2, names, values),
                            exprs_create_single(x.symbol), dist->assumptions);
    return true;
}

static void show_collected_terms(const Distribution *dist, Expr product, const Message *data,
                                 Derivation *steps) {
    if (dist->dimension == 1 && show_completed_square(dist, product, data, steps))
        return;
    ExprList symbols = dist_get_symbols(dist);
    ExprList factors = ex_get_factors(dist->kernel);
    for (int k = 0; k < factors.count && dist->dimension == 1; k++)
        factors.items[k] = expose_exponent_argument(factors.items[k], dist);
    Expr shown = ex_mul_list(factors);
    bool is_named = dist->kind == DIST_FAMILY && dist->dimension == 1;
    bool has_powers =
        is_named && ex_contains(shown, symbols.items[0]) && !dist->variables[0].range.is_integer;
    const Message *text =
        format_message(has_powers ? "Collect powers of $%m$" : "Collect terms", symbols.items[0]);
    Step *step = step_add(
        steps, "collect", text,
        format_message("$∝ %m$",
                       is_named ? write_with_sample_means(shown, dist->assumptions) : shown));
    step_explain(step,
                 "Powers of one base multiply by adding their exponents, and a factor without %p "
                 "is part of the constant.",
                 dist_format_label(symbols, NULL));
    step_claim_proportional(step, product, ex_remove_holds(shown), symbols, dist->assumptions);
}

// Adds a step if `dist` is a named family truncated to part of its support, as under a truncated
// prior.
static void show_truncation(const Distribution *dist, const Message *data, Derivation *steps) {
    const Distribution *named = dist_find_untruncated(dist);
    if (!named || named->propriety.finite != YES)
        return;
    const Message *family = family_format_with_article(dist_unwrap(named)->family);
    Step *step = step_add(steps, "truncated", format_message("This is %p kernel", family),
                          dist_format_truncated(named, dist->variables[0], data));
    step_claim_proportional(step, dist->kernel, named->density, dist_get_symbols(dist),
                            dist->assumptions);
    step_explain(step, "The prior is 0 outside this range, so the posterior is that family's "
                       "density there, scaled up to a total of 1.");
}

bool has_independent_factors(const Distribution *dist) {
    for (int k = 0; k < dist_count_factors(dist); k++)
        if (format_conditioning_list(dist->factors[k], dist_get_symbols(dist), NULL))
            return false;
    return true;
}

ExprList find_normal_block(const Distribution *dist) {
    int first = dist_count_factors(dist);
    while (first > 0 && dist_get_family(dist->factors[first - 1]) == family_find("Normal"))
        first--;
    ExprList symbols = {0};
    bool is_dependent = false;
    for (int k = first; k < dist_count_factors(dist); k++) {
        is_dependent = is_dependent || format_conditioning_list(dist->factors[k], symbols, NULL);
        exprs_add(&symbols, dist->factors[k]->variables[0].symbol);
    }
    return is_dependent ? symbols : (ExprList){0};
}

// Completes the square jointly in `block`. Returns false if the log kernel is not quadratic in it.
static bool show_normal_block(const Distribution *dist, Expr product, ExprList block,
                              const Message *data, Derivation *steps) {
    Expr exponent = expand_in_symbols(build_expanded_log(dist->kernel, dist->assumptions), block);
    int size = block.count;
    Expr exact_matrix = compute_negative_hessian(exponent, block, dist->assumptions);
    Expr scores = ex_simplify(compute_scores_at_zero(exponent, block), dist->assumptions);
    if (ex_contains_any(exact_matrix, block) || !ex_is_call(scores, FN_LIST))
        return false;
    Expr matrix = round_for_display(exact_matrix), vector = round_for_display(scores);
    const Message *terms = format_message("$A = %m$,  $B = %m$", matrix, vector);
    ExprList given =
        exprs_select_used(dist_get_symbols(dist), ex_list(2, (Expr[]){matrix, vector}));
    if (given.count > 0)
        data = format_message("%p, %p", dist_format_label(given, NULL), data);
    Step *step =
        step_add(steps, "collect",
                 format_message("Collect the terms in $u = %m$", ex_list(size, block.items)),
                 format_message("$∝ exp(−(u′Au − 2B′u)/2)$"));
    step_explain(step,
                 "The exponent is a quadratic in these parameters; $A$ is their precision matrix.");
    Expr quadratic = ex_int(0);
    for (int k = 0; k < size * size; k++)
        quadratic = ex_sub(
            quadratic, ex_mul(ex_div(matrix_get_entry(exact_matrix, k / size, k % size), ex_int(2)),
                              ex_mul(block.items[k / size], block.items[k % size])));
    for (int k = 0; k < size; k++)
        quadratic = ex_add(quadratic, ex_mul(scores->args[k], block.items[k]));
    step_claim_proportional(step, product, ex_exp(quadratic), block, dist->assumptions);
    step_mark_definition(step_add(size <= MAX_SHOWN_MATRIX_SIZE ? steps : step_get_details(step),
                                  "coefficients", format_message("where"), terms));
    step = step_write(steps, "factorise", "Complete the square",
                      "$%p ∼$ Normal(mean = $A⁻¹B$, covariance = $A⁻¹$)",
                      dist_format_label(block, data));
    step_explain(step,
                 "As with one parameter, but with the inverse of a matrix in place of a division.");
    return true;
}

// If `likelihood` contains Σ(y − μ)² for a symbolic sample and a parameter μ, adds the step that
// separates μ from the data.
static void show_sum_of_squares(const Distribution *dist, Expr likelihood, Derivation *steps) {
    ExprList sums =
        likelihood->flags & CONTAINS_COLUMN ? (ExprList){0} : ex_find_calls(likelihood, FN_SUM);
    Expr y = sums.count == 1 ? ex_find_first_indexed(sums.items[0]->args[0]) : NULL;
    for (int k = 0; y && k < dist->dimension; k++) {
        Expr mu = dist->variables[k].symbol, n = get_sample_size(dist->assumptions, y);
        if (sums.items[0] != ex_sum(ex_powi(ex_sub(y, mu), 2)) &&
            sums.items[0] != ex_sum(ex_powi(ex_sub(mu, y), 2)))
            continue;
        Expr mean = ex_div(ex_sum(y), n);
        Expr within = ex_sum(ex_powi(ex_sub(y, mean), 2)),
             between = ex_mul(n, ex_powi(ex_sub(mean, mu), 2));
        Step *step = step_write(steps, "sum-of-squares", "Split the sum of squares",
                                "$%m = %m + %m$", sums.items[0], within, between);
        step_explain(step, "Add and subtract the sample mean inside the square. The cross term is "
                           "0, because the deviations from the mean sum to 0.");
        step_claim_equal(step, sums.items[0], ex_add(within, between), dist->assumptions);
    }
}

// Adds the step that writes `product` as a Normal conditional times a marginal, if `dist` is that.
static void show_normal_factors(const Distribution *dist, Expr product, const Message *data,
                                Derivation *steps) {
    const Distribution *first = dist->factors[0], *second = dist->factors[1];
    if (dist->factor_count > 2 || dist_get_family(second) != family_find("Normal") ||
        !first->kernel || has_independent_factors(dist))
        return;
    ExprList symbols = dist_get_symbols(dist);
    Expr x = second->variables[0].symbol, variance = second->arguments[1], scale, marginal;
    ex_split_factors(variance, symbols, &scale);
    ex_split_factors(dist_get_weight(first), symbols, &marginal);
    Expr conditional = ex_mul(
        ex_pow(scale, ex_fraction(-1, 2)),
        ex_exp(ex_div(ex_powi(ex_sub(x, second->arguments[0]), 2), ex_mul(ex_int(-2), variance))));
    if (is_undisplayable(ex_list(2, (Expr[]){conditional, marginal})))
        return;
    Step *step = step_add(steps, "complete-square",
                          format_message("Complete the square in $%m$, and factorise", x),
                          format_message("$p(%p) ∝ %m · %m$", dist_format_label(symbols, data),
                                         conditional, marginal));
    step_explain(step,
                 "The first factor is a Normal density in $%m$, up to a constant that has no "
                 "parameter. The second has no $%m$.",
                 x, x);
    step_claim_proportional(step, product, ex_mul(conditional, marginal), symbols,
                            dist->assumptions);
}

// Adds one step per factor of `dist` in elimination order, which is last to first. `product` is the
// likelihood times the prior.
static void show_factorization(const Distribution *dist, Expr product, const Message *data,
                               Derivation *steps) {
    ExprList symbols = dist_get_symbols(dist);
    ExprList block = find_normal_block(dist);
    const Message *eliminated = NULL;
    int count = dist->factor_count;
    if (block.count > 0 && show_normal_block(dist, product, block, data, steps)) {
        eliminated = dist_format_label(block, NULL);
        count -= block.count;
    } else {
        show_normal_factors(dist, product, data, steps);
    }
    // The product of the densities of the factors after the current one.
    Expr later = ex_int(1);
    for (int k = count; k < dist->factor_count; k++)
        later = ex_mul(later, dist_get_density(dist->factors[k]));
    for (int k = count - 1; k >= 0; k--) {
        const Distribution *factor = dist->factors[k];
        const Message *label = dist_format_variables(factor, NULL);
        const Message *text = eliminated && !has_independent_factors(dist)
                                  ? format_message("Integrate out %p", eliminated)
                                  : format_message("As a function of %p", label);
        const Message *given = format_conditioning_list(factor, symbols, data);
        Step *step = step_add(steps, "factorise", text, dist_format_named(factor, given));
        step_explain(step, "A joint density is a conditional times a marginal. Dividing by the "
                           "conditional, constant and all, leaves the marginal.");
        if (factor->kernel) {
            step_claim_proportional(step, product, ex_mul(later, factor->kernel),
                                    dist_get_symbols(factor), dist->assumptions);
            later = ex_mul(later, dist_get_density(factor));
        }

        eliminated = label;
    }
}

static void show_support(const BayesUpdate *update, Derivation *steps) {
    const Distribution *dist = update->posterior;
    const Message *ranges = NULL;
    for (int k = 0; k < dist->dimension; k++) {
        Variable x = dist->variables[k];
        if (!range_has_same_bounds(x.range,
                                   assumptions_get_range(update->prior->assumptions, x.symbol)))
            ranges = message_join(ranges, ", ", range_format_condition(x.range, x.symbol));
    }
    Step *step = step_add(ranges ? steps : NULL, "support",
                          format_message("The data restrict the range"), ranges);
    step_mark_definition(step);
    step_explain(step, "The likelihood is 0 unless $%m$, and so is the posterior.",
                 update->loglik.support);
}

// Formats the likelihood or prior `e`, or returns `name` if `e` is too large to display.
static const Message *format_factor_or_name(Expr e, const Message *name) {
    bool is_too_long = e->size > MAX_SHOWN_FACTOR_SIZE || round_for_display(e) != e;
    return is_too_long ? name : format_message("%m", ex_is_kind(e, EX_ADD) ? ex_hold(e) : e);
}

// Returns the factors of the likelihood that contain `symbols`, with any sum of squares unexpanded.
static Expr extract_likelihood_kernel(Expr log_likelihood, ExprList symbols,
                                      const Assumptions *assumptions) {
    ExprList terms = ex_get_terms(log_likelihood), c;
    // A Normal likelihood of observed data is written about its maximum, the sample mean.
    if (symbols.count == 1 && bound_degree(log_likelihood, symbols.items[0]) == 2 &&
        match_polynomial(log_likelihood, symbols.items[0], assumptions, &c) && c.count == 3 &&
        ex_is_numeric(c.items[1]) && ex_is_numeric(c.items[2])) {
        Expr centre = ex_div(c.items[1], ex_mul(ex_int(-2), c.items[2]));
        return ex_exp(ex_mul(c.items[2], ex_powi(ex_sub(symbols.items[0], centre), 2)));
    }
    Expr logs = ex_int(0), rest = ex_int(0);
    for (int k = 0; k < terms.count; k++) {
        Expr *side = ex_contains_call(terms.items[k], FN_LOG) ? &logs : &rest;
        *side = ex_add(*side, terms.items[k]);
    }
    Expr folded = fold_sum_squares(rest, assumptions);
    Expr distributed = distribute_in_symbols(folded == rest ? log_likelihood : logs, symbols);
    Expr varying = ex_select_terms(distributed, symbols);
    return ex_mul(build_factored_exp(varying, assumptions),
                  folded == rest ? ex_int(1) : ex_exp(folded));
}

void show_kernel_update_steps(const BayesUpdate *update, const Message *data, Derivation *steps) {
    const Distribution *dist = update->posterior;
    ExprList symbols = dist_get_symbols(dist);
    Expr likelihood =
        extract_likelihood_kernel(update->loglik.log_likelihood, symbols, dist->assumptions);
    Expr prior = extract_kernel(update->prior->kernel, symbols, dist->assumptions);
    Expr product = ex_mul(likelihood, prior);
    const Message *label = dist_format_label(symbols, NULL);
    Step *step = step_write(
        steps, "bayes-rule", "Likelihood × prior", "$p(%p) ∝ %p · %p$",
        dist_format_label(symbols, data),
        format_factor_or_name(dist->kind == DIST_FAMILY && !is_location(dist->variables[0])
                                  ? write_with_sample_means(likelihood, dist->assumptions)
                                  : likelihood,
                              format_message("$p(%p | %p)$", data, label)),
        format_factor_or_name(prior, format_message("$p(%p)$", label)));
    step_explain(step,
                 "Bayes' rule: the posterior is proportional to the likelihood times the prior. "
                 "Factors without %p are left out.",
                 label);
    Expr log_likelihood = update->loglik.log_likelihood;
    step_claim_proportional(step_write(step_get_details(step), "log-likelihood",
                                       "The log-likelihood", "$ℓ(%p) = %m$", label, log_likelihood),
                            ex_exp(log_likelihood), likelihood, symbols, dist->assumptions);
    step_claim_proportional(step, ex_mul(ex_exp(log_likelihood), update->prior->kernel), product,
                            symbols, dist->assumptions);
    show_support(update, steps);
    // A support that is not a range remains in the kernel as an indicator.
    if (ex_contains_call(dist->kernel, FN_IF))
        product = ex_mul(product, create_indicator(update->loglik.support));
    if (dist->kind == DIST_PRODUCT) {
        show_sum_of_squares(dist, likelihood, steps);
        show_factorization(dist, product, data, steps);
        return;
    }
    show_collected_terms(dist, product, data, steps);
    if (dist->dimension == 1 && is_location(dist->variables[0]))
        show_weighted_average(update->prior, dist,
                              format_message("$E[%p]$", dist_format_label(symbols, data)), steps);
    add_recognition_step(dist, product, data, steps);
    if (dist->dimension == 1 && dist->kind == DIST_KERNEL)
        show_truncation(dist, data, steps);
}

void show_group_marginal(const CollapsedPlate *groups, ExprList hyperparameters,
                         Derivation *steps) {
    const Distribution *row = groups->marginal;
    const Message *label =
        dist_format_label(exprs_create_single(groups->sample.likelihood->variable),
                          format_conditioning_list(row, hyperparameters, NULL));
    Step *step =
        step_add(steps, "group-marginal",
                 format_message("Integrate out $%m$", groups->sample.prior->variables[0].symbol),
                 row->kind == DIST_FAMILY
                     ? dist_format_statement(label, row)
                     : format_message(groups->sample.graph ? "$p(%p) ∝ %m$" : "$p(%p) = %m$", label,
                                      row->density));
    step_explain(step, "This is the likelihood of the hyperparameters from one group.");
    // By Bayes' rule, the marginal is the likelihood times the prior over the conditional.
    step_claim_equal(
        step,
        ex_mul(groups->sample.likelihood->dist->density, dist_get_weight(groups->sample.prior)),
        ex_mul(groups->conditional->density, row->density), groups->conditional->assumptions);
}

static void show_groups(const BayesUpdate *update, Derivation *steps) {
    const CollapsedPlate *groups = update->groups;
    const Distribution *conditional = groups->conditional;
    ExprList hyperparameters = update->prior ? dist_get_symbols(update->prior) : (ExprList){0},
             symbols = dist_get_symbols(conditional);
    const Message *given = format_conditioning_list(
        conditional, hyperparameters, format_message("%m", groups->sample.likelihood->variable));
    Expr likelihood =
        extract_kernel(groups->sample.likelihood->dist->density, symbols, conditional->assumptions);
    Expr prior = extract_kernel(groups->sample.prior->kernel, symbols, conditional->assumptions);
    if (groups->sample.definitions)
        step_mark_definition(step_write(steps, "group-statistics", "Summarise each group", "%p",
                                        groups->sample.definitions));
    Step *step = step_write(steps, "bayes-rule", "Likelihood × prior, in one group",
                            "$p(%p) ∝ %p · %p$", dist_format_label(symbols, given),
                            format_factor_or_name(likelihood, format_message("likelihood")),
                            format_factor_or_name(prior, format_message("prior")));
    step_explain(step, "Given the hyperparameters the groups are independent, and each is a "
                       "conjugate model.");
    step_claim_proportional(
        step, ex_mul(groups->sample.likelihood->dist->density, groups->sample.prior->kernel),
        ex_mul(likelihood, prior), symbols, conditional->assumptions);
    add_recognition_step(conditional, ex_mul(likelihood, prior), given, steps);
    if (update->prior)
        show_group_marginal(groups, hyperparameters, steps);
}

const Message *format_coefficient_block(const BayesUpdate *update, const Message *data) {
    ExprList symbols = update->coefficients->coefficients;
    const Message *scale = update->prior ? dist_format_variables(update->prior, NULL) : NULL;
    const Message *given = message_join(scale, ", ", data);
    if (symbols.count <= MAX_SYMBOLIC_SEMICONJUGATE)
        return format_message("%p is jointly normal", dist_format_label(symbols, given));
    return format_message("$%m, …, %m | %p$ is jointly normal", symbols.items[0],
                          symbols.items[symbols.count - 1], given);
}

static void show_coefficients(const BayesUpdate *update, const Message *data, Derivation *steps) {
    Step *step = step_add(steps, "complete-square",
                          format_message("Complete the square in the %d coefficients",
                                         update->coefficients->coefficients.count),
                          format_coefficient_block(update, data));
    step_explain(step, "The log density is quadratic in them, so they integrate out together. "
                       "The linear algebra is done in decimals. Any sum is over the eigenvectors "
                       "of their precision matrix, and each $q$ is a number for each of those.");
}

void show_update_steps(const BayesUpdate *update, const Message *data, Derivation *steps) {
    if (!steps)
        return;
    update = enumerate_hypotheses(update);
    if (update->coefficients)
        show_coefficients(update, data, steps);
    if (update->groups)
        show_groups(update, steps);
    if (update->prior && (update->hypothesis_count > 0 || !update->prior->kernel))
        show_hypothesis_steps(update, data, steps);
    else if (update->prior)
        show_kernel_update_steps(update, data, steps);
}
