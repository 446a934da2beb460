// Adds descriptions of distributions to a report.
#include "report/describe.h"

#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "inference/exact/posterior.h"
#include "inference/exact/wishart_update.h"
#include "inference/mcmc/posterior_sample.h"
#include "runtime/string_buffer.h"

enum { MAX_FACTORS_SHOWN = 8 };

static bool is_shown_in_last_step(const Report *report, const Distribution *dist) {
    const Block *block = report->block_count > 0 ? &report->blocks[report->block_count - 1] : NULL;
    bool has_steps = block && block->kind == BLOCK_STEPS && block->steps->count > 0;
    const Step *step = has_steps ? block->steps->steps[block->steps->count - 1] : NULL;
    if (!step || !step->math || dist->kind == DIST_MIXTURE)
        return false;
    if (dist_is_kind(dist, DIST_FAMILY | DIST_REPARAMETERIZED))
        return string_starts_with(step->rule, "name-");
    for (int k = 0; k < step->math->count; k++)
        if (dist->kernel && step->math->segments[k].expr == dist->kernel)
            return true;
    return false;
}

// Returns the list of the weights, or else of the points, of the discrete `dist`.
static Expr list_atoms(const Distribution *dist, bool as_weights) {
    ExprList items = {0};
    for (int k = 0; k < dist->component_count; k++)
        exprs_add(&items,
                  as_weights ? dist->components[k].weight : dist->components[k].dist->point);
    return exprs_to_expr(items);
}

static const Message *format_support(const Distribution *dist, bool as_source) {
    if (dist_is_discrete(dist))
        return format_message("$%m$", list_atoms(dist, false));
    const Message *ranges = NULL;
    for (int k = 0; k < dist->dimension; k++) {
        Variable x = dist->variables[k];
        const Message *range =
            as_source ? range_format_source(x.range) : range_format_condition(x.range, x.symbol);
        if (as_source && dist->dimension > 1)
            range = format_message("$%m$ in %p", x.symbol, range);
        ranges = message_join(ranges, ", ", range);
    }
    return ranges;
}

static void set_family_param(Report *report, const char *prefix, const char *name, Expr value) {
    report_set_formula(report, string_format("%sfamily.params.%s", prefix, name), value);
}

void add_distribution_fields(Report *report, const char *prefix, const Distribution *dist) {
    report_set_formula(report, string_format("%skernel", prefix), dist->kernel);
    report_set_message(report, string_format("%ssupport", prefix), format_support(dist, true));
    const Family *family = dist_get_family(dist);
    const char *name = family                     ? family->name
                       : dist->kind == DIST_POINT ? "Point"
                       : dist_is_discrete(dist)   ? "Discrete"
                                                  : NULL;
    report_set_message(report, string_format(name ? "%sfamily.name" : "%sfamily", prefix),
                       name ? format_message("%s", name) : NULL);
    for (int k = 0; family && k < family->parameter_count; k++)
        set_family_param(report, prefix, family->parameters[k].symbol->name, dist->arguments[k]);
    if (dist->kind == DIST_POINT)
        set_family_param(report, prefix, "value", dist->point);
    if (dist_is_discrete(dist)) {
        set_family_param(report, prefix, "values", list_atoms(dist, false));
        set_family_param(report, prefix, "weights", list_atoms(dist, true));
    }
    report_set_truth(report, string_format("%sproper", prefix), dist->propriety.finite);
    report_set_formula(report, string_format("%scondition", prefix),
                       dist->propriety.finite == UNKNOWN ? dist->propriety.condition : NULL);
}

// Returns " for every n ≥ 1" for the symbolic sample sizes in `dist`, or NULL if there are none.
static const Message *format_size_condition(const Distribution *dist) {
    ExprList symbols =
        dist->kernel && dist->dimension == 1 ? ex_find_symbols(dist->kernel) : (ExprList){0};
    const Message *sizes = NULL;
    for (int k = 0; k < symbols.count; k++) {
        Expr size = symbols.items[k];
        if (dist_depends_on(dist, size) &&
            range_has_same_bounds(assumptions_get_range(dist->assumptions, size),
                                  make_integer_range(ex_int(1), ex_inf())))
            sizes = message_join(sizes, " and ", format_message("$%m ≥ 1$", size));
    }
    return sizes ? format_message(" for every %p", sizes) : NULL;
}

static const Message *format_propriety(const Distribution *dist) {
    Convergence propriety = dist->propriety;
    const Message *reason = propriety.reason ? format_message(": %p", propriety.reason) : NULL;
    const char *basis = propriety.numerical ? " (judged numerically, not proved)" : "";
    if (propriety.finite != UNKNOWN)
        return format_message("%s%p%s%p.", propriety.finite == YES ? "Proper" : "Improper",
                              format_size_condition(dist), basis, reason);
    if (propriety.condition)
        return format_message("Proper if and only if $%m$%p.", propriety.condition, reason);
    return format_message("Its propriety could not be determined%p.", reason);
}

static const Message *format_factor(const Distribution *factor_dist, ExprList symbols,
                                    const Message *data) {
    const Distribution *named = dist_unwrap(factor_dist);
    const Message *given = format_conditioning_list(factor_dist, symbols, data);
    return dist_format_statement(dist_format_variables(named, given), named);
}

// Formats the mutually dependent normal factors for `block` as one joint distribution.
static const Message *format_normal_block(const Distribution *dist, ExprList block,
                                          const Message *data) {
    int first = dist->factor_count - block.count;
    const Distribution *joint =
        dist_create_product(block.count, dist->factors + first, dist->assumptions);
    const Message *label =
        dist_format_label(block, format_conditioning_list(joint, dist_get_symbols(dist), data));
    ExprList means = {0};
    for (int k = 0; k < block.count; k++) {
        const Distribution *factor = dist->factors[first + k];
        Expr mean = family_instantiate(factor, factor->family->mean);
        mean = ex_substitute_all(mean, k, block.items, means.items);
        if (is_undisplayable(mean))
            return format_message("%p is jointly normal", label);
        exprs_add(&means, mean);
    }
    for (int k = 0; k < means.count; k++)
        means.items[k] = ex_simplify(means.items[k], dist->assumptions);
    return format_message("%p is jointly normal, with means $%m$", label,
                          round_for_display(exprs_to_expr(means)));
}

static void describe_factor_list(Report *report, const Distribution *dist, const Message *data) {
    ExprList block = find_normal_block(dist);
    int count = dist->factor_count - block.count;
    for (int k = 0; k < count && k < MAX_FACTORS_SHOWN; k++)
        report_add_result(report, "%p",
                          format_factor(dist->factors[k], dist_get_symbols(dist), data));
    if (count > MAX_FACTORS_SHOWN)
        report_add_note(report, "And %d more.", count - MAX_FACTORS_SHOWN);
    if (block.count > 0)
        report_add_result(report, "%p", format_normal_block(dist, block, data));
}

static bool has_named_factors(const Distribution *dist) {
    for (int k = 0; k < dist->factor_count; k++)
        if (dist->factors[k]->kernel && dist_is_kind(dist->factors[k], DIST_KERNEL | DIST_PRODUCT))
            return false;
    return true;
}

static void describe_definition(Report *report, const Message *label, const Distribution *dist) {
    if (dist->kind == DIST_PRODUCT && has_named_factors(dist)) {
        if (find_normal_block(dist).count < dist->dimension)
            report_add_text(report, "$p(%p)$ is the product of", label);
        describe_factor_list(report, dist, NULL);
        return;
    }
    if (!dist->kernel || dist->kind == DIST_MIXTURE ||
        (dist->kind == DIST_FAMILY && dist->dimension > 1))
        report_add_result(report, "%p", dist_format_statement(label, dist));
    else
        report_add_result(report, "%p,  %p", dist_format_statement(label, dist),
                          format_support(dist, false));
    if (dist->kind == DIST_REPARAMETERIZED && dist->kernel)
        report_add_text(report, "That is, %p.", format_factor(dist, (ExprList){0}, NULL));
}

void describe_propriety(Report *report, const Distribution *dist) {
    report_add_text(report, "%p", format_propriety(dist));
    add_distribution_fields(report, "", dist);
}

void describe_distribution(Report *report, const Message *label, const Distribution *dist) {
    if (!is_shown_in_last_step(report, dist))
        describe_definition(report, label, dist);
    describe_propriety(report, dist);
}

void describe_factors(Report *report, const Distribution *dist, const Message *data) {
    if (dist->kind == DIST_PRODUCT)
        describe_factor_list(report, dist, data);
    else
        report_add_result(report, "%p", format_factor(dist, (ExprList){0}, data));
}

// Describes the posterior of the only unknown vector of a model with a matrix of symbols, in whose
// entries the formulas would be long. Returns false if it has none, or that is not normal.
static bool describe_vector_posterior(Report *report, const Model *model, bool shows_steps) {
    const Family *normal = get_multivariate_normal_family();
    if (model->prior_count != 1 || model->likelihood_count != 1 ||
        dist_get_family(model->priors->dist) != normal ||
        dist_get_family(model->likelihoods->dist) != normal)
        return false;
    Expr matrices[] = {model->priors->dist->arguments[1], model->likelihoods->dist->arguments[1]};
    ExprList symbols = ex_find_symbols(model_substitute_known(model, ex_list(2, matrices)));
    Derivation steps = {0};
    ConditionalList list = abbreviate_matrix_entries(symbols).count < symbols.count
                               ? derive_full_conditionals(model, &steps)
                               : (ConditionalList){0};
    if (!error_recover() || list.count != 1 || !list.items->statement)
        return false;
    if (shows_steps)
        derivation_append(report_add_steps(report), &steps);
    report_add_result(report, "%p", list.items->statement);
    if (list.items->note)
        report_add_note(report, "%p", list.items->note);
    add_distribution_fields(report, "", list.items->dist);
    return true;
}

bool describe_wishart_posterior(Report *report, const Model *model, bool shows_steps) {
    Derivation steps = {0};
    WishartPosterior posterior = derive_wishart_posterior(model, shows_steps ? &steps : NULL);
    if (!posterior.matrix)
        return describe_vector_posterior(report, model, shows_steps);
    if (shows_steps)
        derivation_append(report_add_steps(report), &steps);
    const Message *label = format_message("$%m | %p$", multivariate_get_name(posterior.matrix),
                                          model_format_data_names(model));
    report_add_result(report, "%p", dist_format_statement(label, posterior.matrix));
    if (posterior.mean)
        report_add_result(report, "%p", format_mean_posterior(model, posterior));
    add_distribution_fields(report, "", posterior.matrix);
    return true;
}

bool describe_update(Report *report, const Model *model) {
    if (describe_wishart_posterior(report, model, false))
        return true;
    if (model->prior_count == 0 || model->likelihood_count == 0)
        return true;
    const BayesUpdate *update = model_compute_update(model);
    if (!update) {
        Error error = *error_get_current();
        if (!error_recover_from(ERRORS_REJECTED))
            return false;
        if (model_has_impossible_data(model))
            return set_error("%p", error.message);
        if (error.kind == ERROR_UNABLE && model_allows_sampling(model))
            report_add_note(report, "The posterior has no closed form, so questions about it are "
                                    "answered by sampling.");
        else
            report_add_note(report, "There is no posterior to show. %p", error.message);
        return true;
    }
    const Distribution *dist = update->posterior ? update->posterior : update->joint;
    if (update->posterior || !update->coefficients)
        describe_factors(report, dist, model_format_data_names(model));
    if (update->coefficients)
        report_add_result(report, "%p",
                          format_coefficient_block(update, model_format_data_names(model)));
    if (dist->propriety.finite != YES)
        report_add_text(report, "%p", format_propriety(dist));
    return true;
}
