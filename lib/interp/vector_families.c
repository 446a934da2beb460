// Evaluates calls to Point and to the families with list arguments: Discrete, Dirichlet and
// Multinomial.
#include "interp/distribution_reader.h"

#include "algebra/simplify.h"
#include "distribution/vector_families.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>
#include <strings.h>

enum { PROVISIONAL_LENGTH = 3, MAX_POINTS = 2000 };

bool match_arguments(const AstNode *call, const char *const *slots, const AstNode **arguments) {
    for (int k = 0; k < call->count; k++) {
        const AstNode *argument = call->children[k];
        const char *name = get_argument_name(argument);
        int slot = 0;
        while (slots[slot] && (name ? strcasecmp(slots[slot], name) != 0 : arguments[slot] != NULL))
            slot++;
        if (!slots[slot] || arguments[slot]) {
            set_error_at(argument->start, "`%s` has no parameter for the argument `%s`.",
                         call->text, ast_get_source(argument));
            return set_error_hint("A list goes in square brackets, as in `[0.2, 0.8]`.");
        }
        arguments[slot] = name ? argument->children[1] : argument;
    }
    return true;
}

static Expr check_list(Expr list, const AstNode *node, int min_length, int max_length) {
    if (!list)
        return NULL;
    bool flat = ex_is_call(list, FN_LIST);
    for (int k = 0; flat && k < list->count; k++)
        flat = !ex_is_call(list->args[k], FN_LIST) && !ex_is_condition(list->args[k]);
    if (!flat)
        return set_error_at(node->start,
                            "Expected a list of numbers in square brackets, but found `%s`.",
                            ast_get_source(node));
    if (list->count < min_length || list->count > max_length)
        return set_error_at(node->start, "This list must have from %d to %d items, and it has %d.",
                            min_length, max_length, list->count);
    return list;
}

static Expr evaluate_list(DistributionReader *reader, const AstNode *node, int min, int max) {
    Expr list = evaluate_with_bindings(reader->context, node, reader->variables);
    return check_list(list, node, min, max);
}

const Distribution *evaluate_point_call(DistributionReader *reader, const AstNode *call) {
    const AstNode *argument = NULL;
    if (!match_arguments(call, (const char *[]){"value", NULL}, &argument))
        return NULL;
    if (!argument)
        return set_error("Point needs its value, as in `Point(1/2)`.");
    Expr value = evaluate_scalar(reader->context, argument, reader->variables);
    Constraint is_real = {value, make_real_range(), format_message("A point")};
    return value && check_constraint(is_real, NULL)
               ? dist_create_point(reader->symbol, value, reader->assumptions)
               : NULL;
}

static const Distribution *build_point_mixture(DistributionReader *reader, Expr values,
                                               Expr weights) {
    ComponentList points = {0};
    ExprList seen = {0};
    Constraints constraints = {0};
    for (int k = 0; k < values->count; k++) {
        Expr value = values->args[k], weight = weights ? weights->args[k] : ex_int(1);
        if (exprs_has(seen, value))
            return set_error("The value $%m$ is listed twice.", value);
        exprs_add(&seen, value);
        constraints_add(&constraints, value, make_real_range(), format_message("Each value"));
        constraints_add(&constraints, weight, (Range){ex_int(0), ex_inf(), .includes_lo = true},
                        format_message("A weight"));
        if (!ex_is_zero(weight))
            components_add(&points, weight,
                           dist_create_point(reader->symbol, value, reader->assumptions));
    }
    const Assumptions *assumptions = reader->assumptions;
    if (!infer_constrained_ranges(constraints, (ExprList){0}, BOUNDARY_EXCLUDED, &assumptions))
        return NULL;
    for (int k = 0; k < constraints.count; k++)
        if (!ex_is_closed(constraints.items[k].value))
            APPEND(reader->constraints.items, reader->constraints.count, constraints.items[k]);
    return points.count ? dist_create_mixture(points.count, points.items, assumptions)
                        : set_error("The weights are all zero.");
}

static void add_definition(DistributionReader *reader, const char *name, Expr value) {
    reader->definitions = COPY((&(Definition){name, value, reader->definitions}));
}

// Dirichlet(1, 1, 1) is Dirichlet([1, 1, 1]).
static Expr evaluate_concentrations(DistributionReader *reader, const AstNode *call) {
    AstNode list = *call;
    list.kind = AST_LIST;
    const AstNode *argument = call->count > 1 ? &list : NULL;
    if (!argument && !match_arguments(call, (const char *[]){"alpha", NULL}, &argument))
        return NULL;
    if (!argument)
        return set_error("Dirichlet needs a list, as in `Dirichlet([1, 1, 1])`.");
    return evaluate_list(reader, argument, 2, MAX_CATEGORIES);
}

static const Distribution *evaluate_dirichlet(DistributionReader *reader, const AstNode *call) {
    if (reader->is_likelihood)
        return set_error("Dirichlet can be a prior, but not a likelihood.");
    Expr alpha = evaluate_concentrations(reader, call);
    if (!alpha)
        return NULL;
    ExprList symbols = reader->symbols;
    if (!symbols.count) {
        symbols = vector_create_symbols(reader->symbol->name, alpha->count);
        add_definition(reader, reader->symbol->name, vector_append_remainder(symbols, ex_int(1)));
    } else if (symbols.count == alpha->count) {
        const char *last = symbols.items[--symbols.count]->name;
        add_definition(reader, last,
                       vector_append_remainder(symbols, ex_int(1))->args[symbols.count]);
    } else if (symbols.count != alpha->count - 1) {
        return set_error("There are %d names on the left, and this Dirichlet has %d categories.",
                         symbols.count, alpha->count);
    }
    Constraints constraints = family_get_constraints(get_dirichlet_family(), &alpha);
    const Assumptions *assumptions = reader->assumptions;
    return dist_reader_constrain(reader, constraints, &assumptions)
               ? dist_create_dirichlet(alpha, symbols, assumptions)
               : NULL;
}

// Defines `name` as a probability vector of unspecified length, and returns its elements.
static Expr define_vector_parameter(DistributionReader *reader, const char *name) {
    Expr model_value = model_resolve_name(reader->outer_model, name);
    const Model *outer = reader->outer_model;
    bool is_vector = ex_is_call(model_value, FN_LIST);
    const Prior *prior = is_vector ? model_find_prior(outer, model_value->args[0]) : NULL;
    bool is_shared = outer == reader->context->state.model && is_vector && model_has_data(outer);
    bool has_length = is_shared || (prior && prior->rule == RULE_NONE);
    reader->unsized_vector = has_length ? NULL : name;
    ExprList symbols = vector_create_symbols(name, PROVISIONAL_LENGTH);
    Expr list = has_length ? model_value : vector_append_remainder(symbols, ex_int(1));
    add_definition(reader, name, list);
    return list;
}

// In [p1, p2, p3], defines the last name as 1 minus the sum of the others.
static Expr define_last_probability(DistributionReader *reader, Expr probabilities) {
    ExprList free_symbols = {0};
    for (int k = 0; k < probabilities->count; k++) {
        if (!ex_is_kind(probabilities->args[k], EX_SYMBOL) ||
            exprs_has(free_symbols, probabilities->args[k]))
            return probabilities;
        exprs_add(&free_symbols, probabilities->args[k]);
    }
    const char *last = probabilities->args[--free_symbols.count]->name;
    probabilities = vector_append_remainder(free_symbols, ex_int(1));
    add_definition(reader, last, probabilities->args[free_symbols.count]);
    return probabilities;
}

void complete_mixture_weights(DistributionReader *reader, ComponentList components) {
    ExprList symbols = {0};
    for (int k = 0; k < components.count; k++)
        exprs_add(&symbols, components.items[k].weight);
    if (components.count < 2 || !ex_is_kind(components.items[0].weight, EX_SYMBOL))
        return;
    Expr listed = exprs_to_expr(symbols), first = components.items[0].weight;
    const char *name = string_copy(first->name, strcspn(first->name, "["));
    ExprList elements = vector_create_symbols(name, components.count + 1);
    if (exprs_subtract(elements, symbols).count > 0)
        return;
    ExprList free_elements = vector_create_symbols(name, components.count);
    Expr vector = vector_append_remainder(free_elements, ex_int(1));
    listed =
        ex_substitute(listed, elements.items[components.count - 1], ex_get_last_argument(vector));
    add_definition(reader, name, vector);
    for (int k = 0; k < components.count; k++)
        components.items[k].weight = listed->args[k];
}

// In a likelihood or a prior over rows, a single name denotes a vector parameter.
static Expr evaluate_probabilities(DistributionReader *reader, const AstNode *node) {
    Expr probabilities = evaluate_with_bindings(reader->context, node, reader->variables);
    bool is_name = probabilities && probabilities->kind == EX_SYMBOL &&
                   (reader->is_likelihood || ex_is_indexed(reader->symbol));
    return is_name ? define_vector_parameter(reader, probabilities->name) : probabilities;
}

static void add_multinomial_constraints(DistributionReader *reader, Expr trials, Expr p) {
    Constraints added = family_get_constraints(get_multinomial_family(), (Expr[]){trials, p});
    reader->constraints = constraints_concat(reader->constraints, added);
}

// Categorical(WEIGHTS) numbers its categories from 1.
static const Distribution *evaluate_categorical(DistributionReader *reader, const AstNode *node) {
    Expr weights = check_list(evaluate_probabilities(reader, node), node, 1, MAX_POINTS);
    if (!weights)
        return NULL;
    if ((reader->is_likelihood || ex_is_indexed(reader->symbol)) && !ex_is_closed(weights) &&
        weights->count > 1 && weights->count <= MAX_CATEGORIES) {
        Expr probabilities = define_last_probability(reader, weights);
        if (ex_is_one(ex_simplify(ex_add_all(probabilities->count, probabilities->args),
                                  reader->assumptions))) {
            add_multinomial_constraints(reader, ex_int(1), probabilities);
            return (reader->is_likelihood ? dist_create_categorical : dist_create_allocation)(
                probabilities, reader->symbol, reader->assumptions);
        }
    }
    ExprList numbers = {0};
    for (int k = 1; k <= weights->count; k++)
        exprs_add(&numbers, ex_int(k));
    return build_point_mixture(reader, exprs_to_expr(numbers), weights);
}

const Distribution *evaluate_discrete_call(DistributionReader *reader, const AstNode *call) {
    const AstNode *arguments[2] = {0};
    if (!match_arguments(call, (const char *[]){"values", "weights", NULL}, arguments))
        return NULL;
    if (!arguments[0])
        return set_error(
            "Discrete needs its values and weights, as in `Discrete([0.2, 0.8], [1, 3])`.");
    if (!arguments[1] && strncasecmp(call->text, "cat", 3) == 0)
        return evaluate_categorical(reader, arguments[0]);
    Expr values = evaluate_list(reader, arguments[0], 1, MAX_POINTS);
    Expr weights =
        values && arguments[1] ? evaluate_list(reader, arguments[1], 1, MAX_POINTS) : NULL;
    if (!values || has_error())
        return NULL;
    if (weights && weights->count != values->count)
        return set_error_at(arguments[1]->start,
                            "There are %d values and %d weights; each value needs one.",
                            values->count, weights->count);
    return build_point_mixture(reader, values, weights);
}

static const Distribution *evaluate_multinomial(DistributionReader *reader, const AstNode *call) {
    const AstNode *arguments[2] = {0};
    if (!match_arguments(call, (const char *[]){"n", "p", NULL}, arguments))
        return NULL;
    if (!arguments[0] || !arguments[1])
        return set_error("Multinomial needs the number of trials and the probabilities, as in "
                         "`Multinomial(n, p)`.");
    Expr trials = evaluate_scalar(reader->context, arguments[0], reader->variables);
    Expr probabilities = trials ? evaluate_probabilities(reader, arguments[1]) : NULL;
    if (!check_list(probabilities, arguments[1], 2, MAX_CATEGORIES))
        return NULL;
    probabilities = define_last_probability(reader, probabilities);
    add_multinomial_constraints(reader, trials, probabilities);
    return dist_create_multinomial(
        trials, probabilities, vector_create_symbols(reader->symbol->name, probabilities->count),
        reader->assumptions);
}

const Distribution *evaluate_vector_call(DistributionReader *reader, const Family *family,
                                         const AstNode *call) {
    return family == get_dirichlet_family() ? evaluate_dirichlet(reader, call)
                                            : evaluate_multinomial(reader, call);
}
