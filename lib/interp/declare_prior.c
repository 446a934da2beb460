// Declares priors given as a distribution, a kernel or a rule.
#include "interp/declare.h"

#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "distribution/user_density.h"
#include "distribution/vector_families.h"
#include "inference/exact/posterior.h"
#include "interp/distribution_reader.h"
#include "interp/evaluate.h"
#include "interp/multivariate_call.h"
#include "interp/side_conditions.h"
#include "model/declarations.h"
#include "model/model_resolve.h"
#include "model/plates.h"
#include "report/describe.h"
#include "report/describe_model.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

enum { MAX_ROWS = 30 };

typedef struct {
    Context *context;
    ExprList targets, given;
    const NameBinding *variables;
    bool tracks_range; // the prior is a formula with no stated support
    Prior *pending;    // priors that have been read and are not in the model yet
    int pending_count;
} PriorDeclaration;

// Returns the symbol of `node`, resolving theta to theta[i] if that is the model's parameter.
static Expr resolve_declared_symbol(const Model *model, const AstNode *node) {
    if (ast_matches(node, AST_OPERATOR, "^") && node->children[1]->kind == AST_NUMBER &&
        (has_observation_index(node->children[0]) || has_group_index(node->children[0]))) {
        Expr vector = resolve_declared_symbol(model, node->children[0]);
        return vector ? parameter_create_symbol(ex_pow(vector, ex_decimal(node->children[1]->text)))
                      : NULL;
    }
    Expr symbol = evaluate_declared_symbol(node);
    Expr model_value = symbol ? model_resolve_name(model, symbol->name) : NULL;
    Expr base = symbol ? parameter_get_base(symbol) : NULL;
    if (ex_get_subscript(model_value) && base != symbol)
        return parameter_create_symbol(
            ex_substitute(parameter_get_definition(symbol), base, model_value));
    if (symbol && ex_is_indexed(symbol) && ex_is_kind(model_value, EX_SYMBOL) &&
        !ex_is_indexed(model_value)) {
        set_error_at(node->start,
                     "In this model $%m$ is a scalar, and is not indexed by observation.",
                     model_value);
        return set_error_hint("Write `%s`, or use `%s[i]` in the likelihood.", model_value->name,
                              model_value->name);
    }
    return ex_is_indexed(model_value) ? model_value : symbol;
}

// Binds the base name of `symbol` to its expression in terms of `symbol`.
static bool bind_declared_symbol(PriorDeclaration *declaration, Expr symbol, const AstNode *node) {
    const Model *model = declaration->context->state.model;
    const char *name = parameter_get_base(symbol)->name;
    if (binding_find(declaration->variables, name))
        return set_error_at(node->start, "`%s` is named twice on the left side.", name);
    Range range;
    Expr value =
        parameter_invert(symbol, model_get_base_range(model, symbol), model->assumptions, &range);
    declaration->variables = binding_create(name, value, declaration->variables);
    return value || set_error_position(node->start);
}

// Returns whether `e` is a list of symbols, unlike a matrix or a probability vector.
static bool is_free_vector(Expr e) {
    return ex_is_call(e, FN_LIST) && ex_get_last_argument(e)->kind == EX_SYMBOL;
}

static bool bind_target(PriorDeclaration *declaration, Expr symbol, const AstNode *node) {
    if (!symbol)
        return false;
    const Model *model = declaration->context->state.model;
    Expr model_value = model_resolve_name(model, symbol->name), base = parameter_get_base(symbol);
    // A prior for m or m[j] applies to each of m[1], m[2], ... if the likelihood names those, and
    // one for m[j] also if m is a vector in it.
    bool is_elementwise = !model_value || (ex_is_indexed(symbol) && is_free_vector(model_value));
    ExprList elements =
        is_elementwise ? model_find_numbered_parameters(model, symbol->name) : (ExprList){0};
    for (int k = 0; k < elements.count; k++)
        if (!bind_target(declaration,
                         parameter_create_symbol(ex_substitute(parameter_get_definition(symbol),
                                                               base, elements.items[k])),
                         node))
            return false;
    if (elements.count > 0)
        return true;
    const AstNode *name = find_first_name_node(node);
    if (has_group_index(name))
        declaration->variables = binding_create(
            GROUP_INDEX_BINDING, ex_symbol(name->children[0]->text), declaration->variables);
    exprs_add(&declaration->targets, symbol);
    return ex_is_call(model_value, FN_LIST) || bind_declared_symbol(declaration, symbol, node);
}

// Returns whether `node` contains `name` with an index such as s[j], or with j if `is_over_groups`.
static bool has_subscripted_use(const AstNode *node, const char *name, bool is_over_groups) {
    for (int k = 0; k < node->count; k++)
        if (has_subscripted_use(node->children[k], name, is_over_groups))
            return true;
    return ast_matches(node, AST_INDEX, name) && node->count == 1 &&
           (node->children[0]->kind == AST_INDEX ||
            (is_over_groups && node->children[0]->kind == AST_NAME));
}

static bool bind_left_side(PriorDeclaration *declaration, const AstNode *targets) {
    const Model *model = declaration->context->state.model;
    const AstNode *given = ast_find_clause(declaration->context->statement, "given");
    for (int k = 0; k < targets->count; k++)
        if (!bind_target(declaration, resolve_declared_symbol(model, targets->children[k]),
                         targets->children[k]))
            return false;
    for (int k = 0; k < given->count; k++) {
        Expr symbol = resolve_declared_symbol(model, given->children[k]);
        if (!symbol)
            return false;
        const char *name = parameter_get_base(symbol)->name;
        if (find_likelihood_by_variable(model, name)) {
            set_error_at(given->children[k]->start,
                         "A prior cannot be conditional on the data `%s`.", name);
            return set_error_hint("`posterior` derives the distribution given the data.");
        }
        const Variable *parameter = model_find_base_parameter(model, symbol);
        const AstNode *right = ast_find_clause(declaration->context->statement, "distribution");
        if (model_find_likelihood(model, name) ||
            ex_is_call(model_resolve_name(model, name), FN_LIST))
            continue;
        bool is_over_groups = declaration->targets.count > 0 &&
                              ex_get_subscript(parameter_get_base(declaration->targets.items[0]));
        if (!parameter && right && has_subscripted_use(right, name, is_over_groups))
            symbol = ex_subscripted_symbol(name, get_group_subscript());
        symbol = parameter ? parameter->symbol : symbol;
        exprs_add(&declaration->given, symbol);
        if (!bind_declared_symbol(declaration, symbol, given->children[k]))
            return false;
    }
    return true;
}

static bool check_prior_dependencies(const PriorDeclaration *declaration,
                                     const Distribution *dist) {
    const Model *model = declaration->context->state.model;
    ExprList others = dist_find_free_symbols(dist);
    for (int k = 0; k < others.count; k++) {
        Expr other = others.items[k];
        const Likelihood *likelihood = model_find_likelihood(model, other->name);
        if (likelihood && likelihood->variable == other)
            return set_error("A prior cannot depend on the observation $%m$.", other);
        if (ex_is_indexed(other) && !ex_is_indexed(parameter_get_base(dist->variables[0].symbol)))
            return set_error("$%m$ varies by observation, so only a prior for a parameter written "
                             "with `[i]` can depend on it.",
                             other);
    }
    return true;
}

static void describe_constants(Context *context, const Distribution *dist) {
    const Model *model = context->state.model;
    ExprList others = dist_find_free_symbols(dist), constants = {0};
    for (int k = 0; k < others.count; k++)
        if (!model_find_base_parameter(model, others.items[k]) &&
            !model_is_sample_size(model, others.items[k]))
            exprs_add(&constants, others.items[k]);
    const Message *ranges = format_symbol_ranges(model, constants);
    if (ranges)
        report_add_note(context->report, "Known: %p", ranges);
}

static void describe_discrete_prior(Report *report, const Message *label,
                                    const Distribution *dist) {
    report_add_result(report, "$%p$ takes %d values:", label, dist->component_count);
    Table *table = report_add_table(report, 2);
    table_add_cell(table, "$%m$", dist->variables[0].symbol);
    table_add_cell(table, "Prior");
    for (int k = 0; k < dist->component_count && k < MAX_ROWS; k++) {
        table_add_cell(table, "$%m$", dist->components[k].dist->point);
        table_add_cell(table, "%p", format_value(dist->components[k].weight));
    }
    if (dist->component_count > MAX_ROWS)
        report_add_note(report, "And %d more.", dist->component_count - MAX_ROWS);
    describe_propriety(report, dist);
}

static void describe_prior(Context *context, const Distribution *dist) {
    const Model *model = context->state.model;
    (dist_is_discrete(dist) ? describe_discrete_prior : describe_distribution)(
        context->report, format_prior_label(model, dist), dist);
    describe_constants(context, dist);
    Expr first = model_find_base_parameter(model, dist->variables[0].symbol)->symbol;
    const Distribution *stored = model_find_prior(model, first)->dist;
    bool is_reparameterized = false;
    for (int k = 0; k < dist->dimension; k++)
        is_reparameterized |= !model_find_parameter(model, dist->variables[k].symbol);
    if (is_reparameterized)
        report_add_note(context->report, "For the model's own parameters, this is $%p$.",
                        dist_format_statement(format_prior_label(model, stored), stored));
    if (model->likelihood_count && !parameter_is_used(model, first))
        report_add_note(context->report,
                        "The likelihood does not mention $%m$, so data will not change this prior.",
                        first);
}

// Describes what the new prior `dist` has changed in the priors of `old`.
static void describe_replaced_priors(Context *context, const Model *old, const Distribution *dist) {
    const Model *model = context->state.model;
    Expr first = model_find_base_parameter(model, dist->variables[0].symbol)->symbol;
    const Distribution *stored = model_find_prior(model, first)->dist;
    describe_model_changes(context->report, old, model);
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *remaining = model->priors[k].dist;
        const Prior *previous = model_find_prior(old, remaining->variables[0].symbol);
        if (remaining != stored && previous && previous->dist->dimension > remaining->dimension)
            report_add_note(context->report, "Of the earlier joint prior, this stays: %p.",
                            dist_format_statement(format_prior_label(model, remaining), remaining));
    }
}

void describe_new_prior(Context *context, const Model *old, const Distribution *dist) {
    describe_prior(context, dist);
    describe_replaced_priors(context, old, dist);
}

// Returns `symbols` with each vector or matrix of `definitions` replaced by its elements.
static ExprList expand_array_names(ExprList symbols, const Definition *definitions) {
    Expr list = exprs_to_expr(symbols);
    for (const Definition *entry = definitions; entry; entry = entry->next)
        list = ex_substitute(list, ex_symbol(entry->name), entry->value);
    return list == exprs_to_expr(symbols) ? symbols : ex_find_symbols(list);
}

// Adds `definitions` to the model, and the prior `dist` to those that are pending.
static bool queue_prior(PriorDeclaration *declaration, const Distribution *dist,
                        Constraints constraints, const Definition *definitions,
                        const char *unsized_vector) {
    Context *context = declaration->context;
    const Model *model = context->state.model;
    bool is_multivariate = is_multivariate_family(dist_get_family(dist));
    if (is_multivariate && definitions && model_resolve_name(model, definitions->name))
        model = resize_multivariate_likelihood(model, definitions->value->count);
    for (const Definition *entry = definitions; model && entry; entry = entry->next)
        if (ex_is_call(entry->value, FN_LIST) && !is_multivariate)
            model = model_set_vector_length(model, entry->name, entry->value->count);
    for (const Definition *entry = definitions; model && entry; entry = entry->next) {
        Expr model_value = model_resolve_name(model, entry->name);
        if (model_value && model_value != entry->value && model->likelihood_count &&
            is_multivariate)
            return set_error("In this model `%s` is $%m$, but this prior is for $%m$.", entry->name,
                             model_value, entry->value);
        if (model_value && model_value != entry->value && model->likelihood_count)
            return ex_is_call(model_value, FN_LIST)
                       ? set_error("The likelihood has %d categories, and this prior has %d.",
                                   model_value->count, entry->value->count)
                       : set_error("In this model `%s` is a scalar, but a Dirichlet prior requires "
                                   "a probability vector.",
                                   entry->name);
        model = model_define_name(model, entry->name, entry->value);
    }
    if (!model || !check_prior_dependencies(declaration, dist))
        return false;
    Prior prior = {.dist = dist,
                   .constraints = constraints,
                   .given = is_multivariate ? expand_array_names(declaration->given, definitions)
                                            : declaration->given};
    prior.tracks_range = declaration->tracks_range;
    prior.unsized_vector = unsized_vector;
    if (unsized_vector)
        prior.given = exprs_subtract(prior.given, exprs_create_single(ex_symbol(unsized_vector)));
    APPEND(declaration->pending, declaration->pending_count, convert_prior_to_groups(model, prior));
    context->state.model = model;
    return true;
}

// Sets the pending priors, and describes the changes since `old`.
static bool install_priors(PriorDeclaration *declaration, const Model *old) {
    Context *context = declaration->context;
    const Prior *priors = declaration->pending;
    int last = declaration->pending_count - 1;
    const Model *model = context->state.model;
    if (!priors)
        return true;
    if (priors[last].dist->kernel)
        model = model_replace_priors(model, last + 1, priors);
    else // each set of point masses is checked against the data
        for (int k = 0; model && k <= last; k++)
            model = model_set_prior(model, priors[k]);
    if (!model)
        return false;
    context->state.model = model;
    for (int k = 0; k < last; k++)
        describe_prior(context, priors[k].dist);
    describe_new_prior(context, old, priors[last].dist);
    return true;
}

// With several targets and a univariate family, each target gets that prior independently.
static bool declare_distributions(PriorDeclaration *declaration, const AstNode *right) {
    const AstNode *sample = ast_find_clause(declaration->context->statement, "sample");
    if (sample && declaration->targets.count == 1 && !ex_is_indexed(declaration->targets.items[0]))
        return set_error_at(sample->start, "Only a likelihood can describe a sample.");
    int start = right->start;
    const Model *old = declaration->context->state.model;
    for (int k = 0; k < declaration->targets.count; k++) {
        Expr symbol = declaration->targets.items[k];
        DistributionReader reader =
            dist_reader_create(declaration->context, symbol, declaration->variables);
        reader.declaration = declaration->context->statement;
        if (declaration->targets.count > 1)
            reader.symbols = declaration->targets;
        const Distribution *dist = dist_reader_evaluate(&reader, right);
        if (!dist)
            return false;
        bool is_vector = dist->variables[0].symbol != symbol || dist->dimension > 1 ||
                         dist_get_family(dist) == get_dirichlet_family();
        Expr model_value = model_resolve_name(declaration->context->state.model, symbol->name);
        if (!is_vector && ex_is_call(model_value, FN_LIST) &&
            ex_get_last_argument(model_value)->kind != EX_ADD) {
            set_error_at(start,
                         "`%s` is a vector or a matrix, but this distribution is univariate.",
                         symbol->name);
            return set_error_hint("Use MultivariateNormal for a vector, or write `%s[j]` for each "
                                  "of its elements. Use InvWishart or Wishart for a matrix.",
                                  symbol->name);
        }
        if (!is_vector && ex_is_call(model_value, FN_LIST)) {
            set_error_at(start,
                         "`%s` is a probability vector, but this distribution is univariate.",
                         symbol->name);
            return set_error_hint("Try `prior %s ~ Dirichlet([1, 1, 1])`.", symbol->name);
        }
        if (!queue_prior(declaration, dist, reader.constraints, reader.definitions,
                         reader.unsized_vector))
            return set_error_position(start);
        if (is_vector)
            break;
    }
    return install_priors(declaration, old) || set_error_position(start);
}

static int collect_prior_variables(PriorDeclaration *declaration, Variable **variables) {
    Context *context = declaration->context;
    int count = 0;
    for (int k = 0; k < declaration->targets.count; k++) {
        Expr symbol = declaration->targets.items[k];
        Expr model_value = model_resolve_name(context->state.model, symbol->name);
        int entry_count = 0;
        const Variable *entries =
            is_square_matrix(model_value) ? list_matrix_variables(model_value, &entry_count) : NULL;
        for (int j = 0; j < entry_count; j++)
            APPEND(*variables, count, entries[j]);
        if (entries)
            continue;
        ExprList parts = ex_is_call(model_value, FN_LIST) || ex_is_kind(model_value, EX_ADD)
                             ? ex_find_symbols(model_value)
                             : exprs_create_single(symbol);
        for (int j = 0; j < parts.count && !ex_is_kind(model_value, EX_ADD); j++)
            APPEND(
                *variables, count,
                (Variable){parts.items[j], model_get_range(context->state.model, parts.items[j])});
        if (ex_is_call(model_value, FN_LIST))
            context->state.model =
                model_set_vector_length(context->state.model, symbol->name, model_value->count);
        if (!context->state.model)
            return 0;
    }
    return count;
}

// Evaluates the `on` clause, which has one range per variable, or one for all.
static bool evaluate_prior_ranges(PriorDeclaration *declaration, const AstNode *clause, int count,
                                  Variable *variables) {
    if (clause->count != 1 && clause->count != count)
        return set_error_at(clause->count < count ? clause->end : clause->children[count - 1]->end,
                            "Expected one range for each parameter or one for all, but found %d.",
                            clause->count);
    for (int k = 0; k < count; k++) {
        if (k >= clause->count) {
            variables[k].range = variables[0].range;
            continue;
        }
        if (!evaluate_range(declaration->context, clause->children[k], declaration->variables,
                            &variables[k].range))
            return false;
        Expr symbol = variables[k].symbol;
        if (range_depends_on(variables[k].range, symbol))
            return set_error("The range of $%m$ cannot depend on $%m$ itself.", symbol, symbol);
    }
    return true;
}

// An improper prior has no normalising constant, so the factor of `constant` that depends on other
// parameters is kept in the kernel.
static const Distribution *restore_parameter_factor(const Distribution *dist, Expr constant,
                                                    const PriorDeclaration *declaration) {
    ExprList symbols = ex_find_symbols(constant), parameters = {0};
    for (int k = 0; k < symbols.count; k++)
        if (model_find_parameter(declaration->context->state.model, symbols.items[k]) ||
            exprs_has(declaration->given, symbols.items[k]))
            exprs_add(&parameters, symbols.items[k]);
    Expr factor = NULL;
    ex_split_factors(constant, parameters, &factor);
    Distribution *result = COPY(dist);
    result->kernel = ex_mul(factor, dist->kernel);
    return result;
}

// If `formula` is a density of `x` for some values of its constants with no range, as λe^(−λθ) is
// for λ > 0, appends those ranges to `constraints`. Returns false only if a limit is exceeded.
static bool infer_constant_ranges(Expr formula, Variable x, const Assumptions *assumptions,
                                  Constraints *constraints) {
    ExprList symbols = ex_find_symbols(formula);
    if (!infer_constrained_ranges(*constraints, exprs_create_single(x.symbol), BOUNDARY_EXCLUDED,
                                  &assumptions))
        return false;
    bool has_unbounded = false;
    for (int k = 0; k < symbols.count; k++)
        has_unbounded |=
            symbols.items[k] != x.symbol && !assumptions_has_symbol(assumptions, symbols.items[k]);
    if (has_unbounded)
        check_density(formula, x, assumptions, constraints);
    return error_recover_from(ERRORS_REJECTED);
}

static bool declare_kernel(PriorDeclaration *declaration, const AstNode *node) {
    Context *context = declaration->context;
    Variable *variables = NULL;
    int count = collect_prior_variables(declaration, &variables);
    const AstNode *ranges = ast_find_clause(context->statement, "on");
    Expr kernel = count ? evaluate_scalar(context, node, declaration->variables) : NULL;
    if (!kernel || (ranges && !evaluate_prior_ranges(declaration, ranges, count, variables)))
        return set_error("The left side has no parameter of its own.");
    const Assumptions *assumptions = declaration->context->state.model->assumptions;
    SideConditions conditions = {count, variables, .keeps_ranges = ranges != NULL};
    if (!evaluate_side_conditions(context, context->statement, declaration->variables, &conditions))
        return false;
    declaration->tracks_range = !ranges && !conditions.bounds;
    kernel = conditions.indicator ? ex_mul(kernel, conditions.indicator) : kernel;
    Constraints constraints = conditions.constraints;
    ExprList symbols = get_variable_symbols(count, variables);
    for (int k = 0; k < count; k++)
        add_support_constraints(variables[k].range, &constraints);
    if (count == 1 && !ast_find_clause(context->statement, "propto") &&
        !infer_constant_ranges(kernel, variables[0], assumptions, &constraints))
        return false;
    if (!infer_constrained_ranges(constraints, symbols, BOUNDARY_EXCLUDED, &assumptions))
        return false;
    for (int k = 0; k < count; k++)
        assumptions = assumptions_set_range(assumptions, variables[k].symbol, variables[k].range);
    Expr dependent = NULL, constant = ex_split_factors(kernel, symbols, &dependent);
    if (ex_is_closed(constant) ? !check_nonnegative(kernel, assumptions)
                               : ex_find_symbols(dependent).count <= count &&
                                     !check_nonnegative(dependent, assumptions))
        return set_error_position(node->start);
    const Distribution *dist = dist_normalize_kernel(kernel, count, variables, assumptions, NULL);
    if (dist && dist->propriety.finite != YES && !ex_is_closed(constant))
        dist = restore_parameter_factor(dist, constant, declaration);
    return (dist && queue_prior(declaration, dist, constraints, NULL, NULL) &&
            install_priors(declaration, context->state.model)) ||
           set_error_position(node->start);
}

// Makes the posterior the new prior, and drops the data, which it already incorporates.
static bool set_prior_to_posterior(Context *context) {
    const Model *old = context->state.model;
    if (!model_has_data(old))
        return set_error("There are no data yet, so the posterior is the prior.");
    const Distribution *dist = model_compute_posterior(old, NULL);
    for (int k = 0; dist && k < dist->dimension; k++)
        if (!model_find_parameter(old, dist->variables[k].symbol) ||
            ex_is_indexed(dist->variables[k].symbol))
            return set_error("Group-level parameters are specific to the observed groups, so this "
                             "posterior cannot be a prior.");
    const Model *model =
        dist ? model_set_prior(model_truncate_data(old, 0), (Prior){.dist = dist}) : NULL;
    if (!model)
        return false;
    context->state.model = model;
    describe_new_prior(context, model, dist);
    report_add_note(context->report,
                    "The data are now part of the prior, and the next `observe` starts afresh.");
    return true;
}

bool declare_prior_for(Context *context, Expr default_target) {
    const AstNode *statement = context->statement, *targets = ast_find_clause(statement, "targets");
    if (ast_find_clause(statement, "posterior"))
        return set_prior_to_posterior(context);
    const AstNode *right = ast_find_clause(statement, "distribution"),
                  *kernel = ast_find_item(statement, "propto");
    // A prior written as an equation may still lack its normalising constant.
    if (ast_find_clause(right, "formula")) {
        kernel = ast_find_item(right, "formula");
        right = NULL;
    }
    PriorDeclaration declaration = {.context = context};
    if (targets ? !bind_left_side(&declaration, targets)
                : (right || kernel) && !bind_target(&declaration, default_target, statement))
        return false;
    if (!(right    ? declare_distributions(&declaration, right)
          : kernel ? declare_kernel(&declaration, kernel)
                   : declare_rule(context, declaration.targets)))
        return false;
    describe_missing_priors(context->report, context->state.model);
    return true;
}
