// The `simulate` command: draws random values from a distribution, a quantity or the model.
#include "query/sampler.h"

#include "algebra/sign.h"
#include "commands/clauses.h"
#include "commands/sampled_output.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "query/current_distribution.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/short_decimal.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { MAX_DRAWS = 100000, MAX_SHOWN = 12 };

typedef struct {
    const char *name;
    long count; // 0 if none was given
    const Distribution *dist;
    const Query *sampled_query; // replaces `dist` if the posterior is sampled
    ExprList quantities;        // expressions in the variables of `dist`
    const Message **labels;     // one per quantity
    // Indexed symbols, and their EX_COLUMN nodes with one value per draw.
    ExprList covariates, columns;
} SimulateRequest;

// Evaluates the optional name of the result and number of draws.
static bool evaluate_name_and_count(Context *context, SimulateRequest *request) {
    const AstNode *name = ast_find_item(context->statement, "name");
    if (name && !require_unused_name(context, request->name = name->text))
        return set_error_position(name->start);
    const AstNode *count = ast_find_item(context->statement, "count");
    if (count &&
        (count->kind != AST_NUMBER || !ex_to_long(ex_decimal(count->text), &request->count) ||
         request->count < 1 || request->count > MAX_DRAWS))
        return set_error_at(count->start, "The number of draws must be an integer from 1 to %d.",
                            MAX_DRAWS);
    return true;
}

// Sets `request` to draw `quantity` under `dist`. Each element of a list becomes a separate
// quantity.
static bool select_quantity(SimulateRequest *request, const Distribution *dist, Expr quantity,
                            const Message *label) {
    bool is_list = ex_is_call(quantity, FN_LIST);
    request->dist = dist;
    request->quantities = is_list ? (ExprList){quantity->count, (Expr *)quantity->args}
                                  : exprs_create_single(quantity);
    request->labels = NEW_ARRAY(const Message *, request->quantities.count + 1);
    for (int k = 0; k < request->quantities.count; k++)
        request->labels[k] =
            label && !is_list ? label : format_message("$%m$", request->quantities.items[k]);
    return true;
}

static bool select_all_variables(SimulateRequest *request, const Distribution *dist) {
    return dist && select_quantity(request, dist, dist_build_variable_expr(dist), NULL);
}

// Records a list `value` in `request` as a covariate with one value per draw, and appends any other
// to `names` and `values` as a constant.
static bool assign_input(SimulateRequest *request, Expr name, Expr value, ExprList *names,
                         ExprList *values) {
    if (ex_is_call(value, FN_LIST) && ex_is_closed(value) && value->count)
        value = ex_column(column_from_exprs(name->name, (size_t)value->count, value->args));
    if (value->kind != EX_COLUMN) {
        exprs_add(names, name);
        exprs_add(values, value);
        return true;
    }
    if (request->count && (size_t)request->count != value->column->count)
        return set_error("$%m$ has %z values, but there are %d draws.", name, value->column->count,
                         (int)request->count);
    request->count = (long)value->column->count;
    exprs_add(&request->covariates, name);
    exprs_add(&request->columns, value);
    return true;
}

static bool evaluate_inputs(Context *context, SimulateRequest *request, ExprList *names,
                            ExprList *values) {
    const Model *model = context->state.model;
    ExprList given_names = {0}, given_values = {0};
    const AstNode *clause = ast_find_clause(context->statement, "at");
    if (!evaluate_assignments(context, clause, &given_names, &given_values))
        return false;
    for (int k = 0; k < given_names.count; k++) {
        Expr name = given_names.items[k], value = given_values.items[k];
        Range range = assumptions_get_range(model->allowed, name);
        if (!ex_is_call(value, FN_LIST) &&
            (decide_condition(range_to_condition(range, value), NULL) == NO ||
             (range.is_integer && !ex_is_integer(value))))
            return set_error("$%m = %m$ is outside its range, %p.", name, value,
                             range_format_condition(range, name));
        if (!require_model_name(model, name, NULL) ||
            !assign_input(request, name, value, names, values))
            return false;
    }
    for (int k = 0; k < model->known.count; k++)
        if (!exprs_has(given_names, model->known.items[k]))
            assign_input(request, model->known.items[k], model->known_values.items[k], names,
                         values);
    return true;
}

static bool evaluate_data_source(Context *context, const Likelihood *likelihood,
                                 SimulateRequest *request) {
    ExprList names = {0}, values = {0};
    if (!evaluate_inputs(context, request, &names, &values))
        return false;
    int size_index = exprs_find_index(names, likelihood->size);
    if (values.count && size_index >= 0 && !request->count &&
        (!ex_to_long(values.items[size_index], &request->count) || request->count < 1 ||
         request->count > MAX_DRAWS))
        return set_error("The number of observations to draw must be from 1 to %d.", MAX_DRAWS);
    for (int k = 0; k < likelihood->parameters.count; k++) {
        Expr parameter = likelihood->parameters.items[k];
        if (!exprs_has(names, parameter) && !exprs_has(request->covariates, parameter)) {
            set_error("To draw data from the model, $%m$ needs a value.", parameter);
            return set_error_hint("Add `at %s = ...`, or draw `new(%s)` to average over it.",
                                  parameter->name, likelihood->variable->name);
        }
    }
    return select_all_variables(
        request, dist_substitute(likelihood->dist, names.count, names.items, values.items));
}

static bool evaluate_source(Context *context, SimulateRequest *request) {
    const Model *model = context->state.model;
    const AstNode *statement = context->statement, *node = ast_find_item(statement, "source");
    if (ast_find_clause(statement, "prior"))
        return select_all_variables(request, model_compute_prior(model));
    if (ast_find_clause(statement, "predictive")) {
        if (!check_model_ready(model))
            return false;
        const AstNode *variable =
            ast_build(AST_NAME, model->likelihoods[0].variable->name, 0, NULL);
        node = ast_build(AST_CALL, "new", 1, &variable);
    }
    if (!node && model_is_sampled(model))
        return (request->sampled_query = create_posterior_query(list_scalar_parameters(model))) !=
               NULL;
    if (!node)
        return select_all_variables(request, get_current_dist(model, false));
    const char *name = node->kind == AST_NAME && !node->parenthesized ? node->text : NULL;
    const Likelihood *likelihood = name ? model_find_likelihood(model, name) : NULL;
    if (string_is_one_of(name, "model likelihood") && model->likelihood_count)
        likelihood = model->likelihoods;
    if (likelihood)
        return evaluate_data_source(context, likelihood, request);
    Query *query = model_is_sampled(model) ? build_query(context, node, 0, NULL, false) : NULL;
    if (query && can_sample_query(context, query))
        request->sampled_query = query;
    const Distribution *dist =
        request->sampled_query || has_error() ? NULL : evaluate_query_dist(context, node, &query);
    const AstNode *inputs = ast_find_clause(statement, "at");
    if (inputs)
        return set_error_at(inputs->start, "`at` applies only to the model's data.");
    return request->sampled_query ||
           (dist && select_quantity(request, dist, query->quantity, query->quantity_label));
}

// Returns one array of `request->count` draws per quantity. Sets an error and returns NULL on
// failure.
static double **generate_draws(Context *context, const SimulateRequest *request) {
    ExprList inputs = {0}, variables = dist_get_symbols(request->dist);
    exprs_add_missing(&inputs, request->covariates);
    for (int k = 0; k < variables.count; k++)
        exprs_add(&inputs, variables.items[k]);
    Sampler *sampler = sampler_create(request->dist, request->covariates);
    double **draws = NEW_ARRAY(double *, request->quantities.count),
           *point = NEW_DOUBLES(inputs.count + 1);
    Program **programs = NEW_ARRAY(Program *, request->quantities.count);
    // A quantity that is an input needs no program, whose size grows with the number of inputs.
    int *indices = NEW_ARRAY(int, request->quantities.count);
    for (int k = 0; k < request->quantities.count; k++) {
        draws[k] = NEW_DOUBLES(request->count);
        indices[k] = exprs_find_index(inputs, request->quantities.items[k]);
        if (indices[k] < 0)
            programs[k] = program_compile(request->quantities.items[k], inputs.count, inputs.items);
        if (!sampler || (indices[k] < 0 && !programs[k]))
            return set_error("%p contains a symbol with no value, so it cannot be sampled.",
                             request->labels[k]);
    }
    RandomGenerator *random = create_random_stream(context);
    for (long row = 0; row < request->count; row++) {
        for (int k = 0; k < request->covariates.count; k++)
            point[k] = request->columns.items[k]->column->values[row];
        if (!budget_poll_interrupt("Drawing", (double)row / (double)request->count) ||
            !sampler_draw(sampler, random, point))
            return NULL;
        for (int k = 0; k < request->quantities.count; k++) {
            Expr quantity = request->quantities.items[k];
            draws[k][row] = programs[k] ? sampler_evaluate(sampler, quantity, programs[k], point)
                                        : point[indices[k]];
            if (!isfinite(draws[k][row]))
                return set_undefined_error("%p has no finite value at one of the draws.",
                                           request->labels[k]);
        }
    }
    return draws;
}

// Draws are rounded to SHORT_DECIMAL_DIGITS digits unless they are integers, so that results do not
// depend on the math library's rounding errors. The two functions return the same number.
static Expr round_draw_exactly(double x) {
    ShortDecimal rounded;
    if (x == floor(x))
        return ex_shortest_decimal(x);
    return round_to_short_decimal(x, &rounded)
               ? ex_fraction((long)rounded.numerator, (long)rounded.scale)
               : ex_decimal(string_format("%.*g", SHORT_DECIMAL_DIGITS, x));
}

static double round_draw(double x) {
    ShortDecimal rounded;
    if (x == floor(x))
        return x;
    return round_to_short_decimal(x, &rounded) ? rounded.numerator / rounded.scale
                                               : ex_evaluate(round_draw_exactly(x));
}

// Converts `draws` to a number or a list. Unless it `is_kept`, a column replaces the list, which
// needs a node for each draw.
static Expr convert_draws_to_expr(const double *draws, long count, bool is_kept) {
    if (count > 1 && !is_kept) {
        double *values = NEW_DOUBLES(count);
        for (long row = 0; row < count; row++)
            values[row] = round_draw(draws[row]);
        return ex_column(column_from_doubles("draws", (size_t)count, values));
    }
    ExprList items = {0};
    for (long row = 0; row < count; row++)
        exprs_add(&items, round_draw_exactly(draws[row]));
    return create_scalar_or_list(items);
}

static void show_draws(Report *report, const Message *label, const double *draws, long count) {
    const Message *values = NULL;
    for (long row = 0; row < count && row < MAX_SHOWN; row++)
        values = message_join(values, ", ", format_message("%g", draws[row]));
    report_add_result(report, count > MAX_SHOWN ? "$%p = %p, …$" : "$%p = %p$", label, values);
    if (count <= MAX_SHOWN)
        return;
    double mean = gsl_stats_mean(draws, 1, (size_t)count);
    report_add_note(report, "%d draws, with mean %g and sd %g.", (int)count, mean,
                    gsl_stats_sd_m(draws, 1, (size_t)count, mean));
}

static double **select_sampled_draws(Context *context, SimulateRequest *request,
                                     SampledEstimate *worst) {
    ExprList scalars = {0};
    const Query *query = request->sampled_query;
    double **draws = simulate_sampled_query(context, query, (int)request->count, &scalars, worst);
    if (draws)
        select_quantity(request, NULL, create_scalar_or_list(scalars), query->quantity_label);
    return draws;
}

static bool run_simulate(Context *context) {
    SimulateRequest request = {0};
    if (!evaluate_name_and_count(context, &request) || !evaluate_source(context, &request))
        return false;
    request.count += !request.count;
    SampledEstimate worst = {0};
    double **draws = request.sampled_query ? select_sampled_draws(context, &request, &worst)
                                           : generate_draws(context, &request);
    if (!draws)
        return false;
    ExprList values = {0};
    for (int k = 0; k < request.quantities.count; k++) {
        bool has_name = request.name && request.quantities.count == 1;
        exprs_add(&values, convert_draws_to_expr(draws[k], request.count, request.name != NULL));
        show_draws(context->report,
                   has_name ? format_message("$%m$", ex_symbol(request.name)) : request.labels[k],
                   draws[k], request.count);
    }
    if (request.sampled_query)
        report_sampler(context->report, worst,
                       format_message("The draws are selected at random from the chains"));
    Expr value = values.count == 1 ? values.items[0] : exprs_to_expr(values);
    report_set_number(context->report, "number", value);
    return !request.name || bind_name(context, request.name, value);
}

const Command simulate_command = {
    .name = "simulate",
    .group = "Data",
    .usage = "simulate [NAME =] [N] from prior | posterior | predictive | DIST | QUANTITY\n"
             "simulate [NAME =] [N] y at NAME = VALUE, ...",
    .summary = "Draw at random from a prior, a posterior, the model or any distribution",
    .details = "A quantity is any formula in the parameters, or `new(y)`. The model's own data are "
               "drawn at the values after `at`; a list there gives a covariate one value for each "
               "draw.\n"
               "With `NAME =` the draws are kept, as by `let`, and can be observed. `seed` makes "
               "them repeat.",
    .example = "prior jeffreys poisson\n"
               "simulate counts = 20 y at theta = 3\n"
               "observe y = counts\n"
               "simulate 1000 from posterior",
    .words = "from prior posterior predictive model at",
    .run = run_simulate,
};
