// Evaluates distributions: dispatches family calls, and handles mixtures, explicit densities and
// truncation.
#include "interp/distribution_reader.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/censoring.h"
#include "distribution/user_density.h"
#include "interp/evaluate.h"
#include "interp/side_conditions.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/glyphs.h"

#include <string.h>

#define POINT_NAMES "point pointmass dirac"

static bool is_name_among(const char *name, const char *lowercase_names) {
    const char *letters = extract_lowercase_letters(name);
    return strlen(letters) == strlen(name) && string_is_one_of(letters, lowercase_names);
}

// If `after_tilde`, gamma(2, 1) is a distribution; otherwise functions and variables take
// precedence.
static bool is_family_call(const Context *context, const AstNode *node, bool after_tilde) {
    if (node->kind != AST_CALL && !(node->kind == AST_INDEX && node->count == 2))
        return false;
    const char *name = node->text;
    Builtin builtin;
    if (!after_tilde && builtin_find(name, &builtin))
        return false;
    if (node->count == 1 &&
        (resolve_name(context, name) || (!after_tilde && !name[1] && !string_equals(name, "t"))))
        return after_tilde && lookup_family(context, name);
    return is_name_among(name, "discrete categorical cat " POINT_NAMES) ||
           lookup_family(context, name);
}

static bool contains_family_call(const Context *context, const AstNode *node, bool after_tilde) {
    if (node->kind != AST_OPERATOR)
        return is_family_call(context, node, after_tilde);
    if (node->count != 2)
        return false;
    bool left = contains_family_call(context, node->children[0], after_tilde);
    if (string_equals(node->text, "/") || string_equals(node->text, "*"))
        return left || (*node->text == '*' &&
                        contains_family_call(context, node->children[1], after_tilde));
    return left && string_equals(node->text, "+") &&
           contains_family_call(context, node->children[1], after_tilde);
}

bool is_distribution_node(const Context *context, const AstNode *node) {
    return contains_family_call(context, node, false);
}

DistributionReader dist_reader_create(Context *context, Expr symbol, const NameBinding *variables) {
    const Model *model = context->state.model;
    return (DistributionReader){context, variables, model->assumptions, symbol,
                                .outer_model = model};
}

bool dist_reader_constrain(DistributionReader *reader, Constraints constraints,
                           const Assumptions **assumptions) {
    reader->constraints = constraints_concat(reader->constraints, constraints);
    return infer_constrained_ranges(constraints, (ExprList){0}, BOUNDARY_EXCLUDED, assumptions);
}

static const Distribution *report_non_distribution(DistributionReader *reader,
                                                   const AstNode *node) {
    Builtin builtin;
    bool is_word = node->kind == AST_NAME || node->kind == AST_CALL ||
                   (node->kind == AST_INDEX && node->count == 2);
    const Family *family = is_word ? lookup_family(reader->context, node->text) : NULL;
    if (family) {
        AstNode empty_call = *node;
        empty_call.count = 0;
        return evaluate_family_call(reader, family, &empty_call);
    }
    if (is_word && !builtin_find(node->text, &builtin) && node->text[1])
        return report_unknown_family(reader->context, node->start, node->text);
    set_error_at(node->start, "`%s` is not a distribution.", ast_get_source(node));
    if (reader->is_likelihood)
        return set_error_hint(
            "Name a family, as in `Poisson(theta)`, or give a formula and its range: "
            "`density %s on (0, inf)`.",
            ast_get_source(node));
    return set_error_hint(
        "Name a family, as in `Beta(2, 3)`. For a formula, write `propto` in place of "
        "the `~`.");
}

static const Distribution *evaluate_distribution_call(DistributionReader *reader,
                                                      const AstNode *call) {
    if (!is_family_call(reader->context, call, true))
        return report_non_distribution(reader, call);
    const Family *family = lookup_family(reader->context, call->text);
    const Distribution *dist = family ? evaluate_family_call(reader, family, call)
                               : is_name_among(call->text, POINT_NAMES)
                                   ? evaluate_point_call(reader, call)
                                   : evaluate_discrete_call(reader, call);
    return dist ? dist : set_error_position(call->start);
}

static bool collect_mixture_terms(DistributionReader *reader, const AstNode *node, Expr weight,
                                  ComponentList *components) {
    bool is_product = ast_matches(node, AST_OPERATOR, "*");
    if (ast_matches(node, AST_OPERATOR, "+"))
        return collect_mixture_terms(reader, node->children[0], weight, components) &&
               collect_mixture_terms(reader, node->children[1], weight, components);
    if (is_product || ast_matches(node, AST_OPERATOR, "/")) {
        const AstNode *last = node->children[1];
        bool on_right = is_product && (contains_family_call(reader->context, last, true) ||
                                       (last->kind == AST_CALL && last->count > 1));
        if (on_right || contains_family_call(reader->context, node->children[0], true)) {
            Expr factor =
                evaluate_scalar(reader->context, node->children[!on_right], reader->variables);
            return factor && collect_mixture_terms(reader, node->children[on_right],
                                                   (is_product ? ex_mul : ex_div)(weight, factor),
                                                   components);
        }
    }
    const Distribution *dist = evaluate_distribution_call(reader, node);
    if (dist)
        components_add(components, weight, dist);
    return dist != NULL;
}

static const Distribution *evaluate_mixture(DistributionReader *reader, const AstNode *node) {
    if (node->kind != AST_OPERATOR)
        return evaluate_distribution_call(reader, node);
    ComponentList components = {0};
    if (!collect_mixture_terms(reader, node, ex_int(1), &components))
        return NULL;
    if (reader->is_likelihood)
        complete_mixture_weights(reader, components);
    const Assumptions *assumptions = reader->assumptions;
    Expr total = ex_int(0);
    Constraints constraints = {0};
    for (int k = 0; k < components.count; k++) {
        total = ex_add(total, components.items[k].weight);
        constraints_add(&constraints, components.items[k].weight,
                        make_closed_range(ex_int(0), ex_int(1)),
                        format_message("A weight in a mixture"));
        if (components.items[k].dist->dimension != components.items[0].dist->dimension)
            return set_error_at(node->start,
                                "The components of a mixture must have the same dimension.");
    }
    total = ex_simplify(total, assumptions);
    if (!ex_is_one(total)) {
        set_error_at(node->start,
                     "The weights of a mixture must add up to 1, and these add up to $%m$.", total);
        return set_error_hint("A mixture is written like `0.3*Beta(2, 8) + 0.7*Beta(8, 2)`.");
    }
    if (!dist_reader_constrain(reader, constraints, &assumptions))
        return set_error_position(node->start);
    return dist_create_mixture(components.count, components.items, assumptions);
}

// Binds each x[i] in `node` as a covariate, shadowing any other value of x.
static const NameBinding *bind_indexed_symbols(const AstNode *node, const NameBinding *variables) {
    if (has_observation_index(node) && !binding_find(variables, node->text))
        return binding_create(node->text, ex_indexed_symbol(node->text), variables);
    for (int k = 0; k < node->count; k++)
        variables = bind_indexed_symbols(node->children[k], variables);
    return variables;
}

typedef struct {
    bool has_e, has_power_of_e, has_other_name;
} NameUsage;

static void collect_name_usage(const AstNode *node, NameUsage *usage) {
    bool is_e = ast_matches(node, AST_NAME, "e");
    usage->has_e |= is_e;
    usage->has_other_name |= node->kind == AST_INDEX ||
                             (node->kind == AST_NAME && !is_e && !string_equals(node->text, "pi"));
    usage->has_power_of_e |=
        ast_matches(node, AST_OPERATOR, "^") && ast_matches(node->children[0], AST_NAME, "e");
    for (int k = get_argument_name(node) != NULL; k < node->count; k++)
        collect_name_usage(node->children[k], usage);
}

// Binds e as a symbol if it occurs with other names and is not raised to a power, as in
// Poisson(e*lambda) or Gamma(e, f).
static const NameBinding *bind_e_as_symbol(const AstNode *family_call,
                                           const NameBinding *variables) {
    NameUsage usage = {0};
    collect_name_usage(family_call, &usage);
    bool is_name = usage.has_e && usage.has_other_name && !usage.has_power_of_e;
    return is_name && !binding_find(variables, "e") ? binding_create("e", ex_symbol("e"), variables)
                                                    : variables;
}

static bool evaluate_support(DistributionReader *reader, const AstNode *node, bool is_mass,
                             Range *range) {
    if (!evaluate_range(reader->context, node, reader->variables, range))
        return false;
    if (range->is_integer == is_mass)
        return true;
    set_error_at(node->start,
                 is_mass ? "A `mass` requires an integer range, but this range is real."
                         : "A `density` requires a real range, but this is an integer range.");
    return set_error_hint("Write `density ... on (0, inf)` or `mass ... on 0..inf`.");
}

const Distribution *evaluate_density(DistributionReader *reader, Expr formula, Range range) {
    Expr density = formula;
    Variable *x = COPY((&(Variable){reader->symbol, range}));
    if (!ex_is_indexed(x->symbol))
        density = ex_substitute(density, ex_indexed_symbol(x->symbol->name), x->symbol);
    const Assumptions *assumptions = reader->assumptions;
    if (!check_density(density, *x, assumptions, &reader->constraints) ||
        !infer_constrained_ranges(reader->constraints, (ExprList){0}, BOUNDARY_EXCLUDED,
                                  &assumptions))
        return NULL;
    const Distribution *recognized =
        reader->is_likelihood ? NULL : dist_normalize_kernel(density, 1, x, assumptions, NULL);
    if (has_error())
        return NULL;
    return dist_get_family(recognized) ? recognized
                                       : dist_create_from_density(density, x, assumptions);
}

static const Distribution *evaluate_explicit_density(DistributionReader *reader,
                                                     const AstNode *node, const AstNode *support,
                                                     bool is_mass) {
    Expr density = evaluate_scalar(reader->context, node, reader->variables);
    Range range = {0};
    if (!density || !evaluate_support(reader, support, is_mass, &range))
        return NULL;
    const Distribution *dist = evaluate_density(reader, density, range);
    return dist ? dist : set_error_position(node->start);
}

const Distribution *truncate_to_range(DistributionReader *reader, const Distribution *base,
                                      Range range) {
    if (base->dimension > 1 || !base->density)
        return set_error(
            "Only a univariate distribution with no point masses can be truncated to a range.");
    Variable *x = COPY(base->variables);
    Expr possible = NULL, probability = compute_interval_probability(base, range, &possible);
    if (decide_condition(possible, base->assumptions) == NO)
        return set_error("The distribution has no mass in this range.");
    add_support_constraints(range, &reader->constraints);
    x->range = intersect_support(base, range, base->assumptions);
    if (!reader->is_likelihood)
        return dist_normalize_kernel(base->kernel, 1, x, base->assumptions, NULL);
    return dist_create_from_density(ex_div(base->density, probability), x, base->assumptions);
}

// Truncates `base` to the range of the `on` clause, as in Normal(0, 1) on (0, inf).
static const Distribution *truncate_distribution(DistributionReader *reader,
                                                 const Distribution *base, const AstNode *clause) {
    Range range = {0};
    if (base->dimension == 1 && base->density &&
        !evaluate_support(reader, clause->children[0], base->variables[0].range.is_integer, &range))
        return NULL;
    const Distribution *dist = truncate_to_range(reader, base, range);
    return dist ? dist : set_error_position(clause->start);
}

const Distribution *dist_reader_evaluate(DistributionReader *reader, const AstNode *clause) {
    const AstNode *form = clause->children[0], *node = form->children[0],
                  *support = ast_find_clause(clause, "on");
    if (reader->is_likelihood)
        reader->variables = bind_indexed_symbols(node, reader->variables);
    SideConditions conditions = {1, .variables = &(Variable){reader->symbol, make_real_range()}};
    if (!dist_reader_apply_conditions(reader, &conditions))
        return NULL;
    if (string_equals(form->text, "formula"))
        return evaluate_printed_density(reader, node, &conditions);
    if (!string_equals(form->text, "mixture") && (conditions.bounds || conditions.indicator))
        return set_error_at(support->start,
                            "Give the support once, either after `on` or as a condition.");
    if (!string_equals(form->text, "mixture"))
        return evaluate_explicit_density(reader, node, support->children[0],
                                         string_equals(form->text, "mass"));
    if (!resolve_name(reader->context, "e"))
        reader->variables = bind_e_as_symbol(node, reader->variables);
    const Distribution *dist = evaluate_mixture(reader, node);
    if (dist && support)
        dist = truncate_distribution(reader, dist, support);
    return dist ? apply_stated_support(reader, dist, node, &conditions) : NULL;
}

const Distribution *evaluate_distribution(Context *context, const AstNode *node, Expr symbol,
                                          const NameBinding *variables) {
    DistributionReader reader = dist_reader_create(context, symbol, variables);
    return (node->kind == AST_CLAUSE ? dist_reader_evaluate : evaluate_mixture)(&reader, node);
}
