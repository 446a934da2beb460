// Evaluates the arguments of a family call: positional, named, alternative parameterisations,
// moments and quantiles.
#include "interp/distribution_reader.h"

#include "distribution/fit.h"
#include "distribution/multivariate.h"
#include "interp/evaluate.h"
#include "interp/multivariate_call.h"
#include "render/describe_family.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

typedef struct {
    DistributionReader *reader;
    const Family *family;
    Expr *arguments;
    const char **argument_names; // the name under which each argument was given
    Constraints constraints;
    int target_count;
    FitTarget *targets;
} FamilyCall;

const char *get_argument_name(const AstNode *argument) {
    bool named = ast_matches(argument, AST_OPERATOR, "=") &&
                 argument->children[0]->kind == AST_NAME && !argument->parenthesized;
    return named ? argument->children[0]->text : NULL;
}

static bool is_option(const Family *family, const char *name) {
    for (int k = 0; name && k < family->option_count; k++)
        if (string_equals(family->options[k].key, name))
            return true;
    return false;
}

// Returns the family selected by an option `argument` such as `from = 1`.
static const Family *select_family_variant(const Context *context, const Family *family,
                                           const AstNode *argument) {
    const char *key = get_argument_name(argument), *value = ast_get_source(argument->children[1]);
    const Message *choices = NULL;
    for (int k = 0; k < family->option_count; k++) {
        const FamilyOption *option = &family->options[k];
        if (string_equals(option->key, key) && string_equals(option->value, value)) {
            const Family *variant = lookup_family(context, option->family);
            return variant ? variant
                           : report_unknown_family(context, argument->start, option->family);
        }
        choices =
            message_join(choices, ", ", format_message("`%s = %s`", option->key, option->value));
    }
    return set_error_at(argument->start, "%s takes one of %p.", family->name, choices);
}

static bool assign_argument(FamilyCall *call, int position, Expr value, const char *name,
                            const AstNode *argument) {
    const char *previous_name = call->argument_names[position];
    if (previous_name && string_equals(previous_name, name))
        return set_error_at(argument->start, "`%s` is given twice.", name);
    if (previous_name)
        return set_error_at(argument->start,
                            "Give `%s` or `%s`, not both: each determines the other.",
                            previous_name, name);
    call->arguments[position] = value;
    call->argument_names[position] = name;
    return true;
}

// q90 is the 90% quantile, q975 the 97.5% one, and q025 the 2.5% one.
static Expr parse_quantile_level(const char *name) {
    if (string_equals(name, "median"))
        return ex_fraction(1, 2);
    const char *digits = name + 1 + (name[0] && name[1] == '_');
    if (name[0] != 'q' || !*digits || digits[strspn(digits, "0123456789")])
        return NULL;
    Expr level = ex_decimal(string_format(digits[1] ? "0.%s" : "0.0%s", digits));
    return ex_is_zero(level) || string_equals(digits, "100") ? NULL : level;
}

static bool match_fit_target(const char *name, Expr value, FitTarget *target) {
    *target = (FitTarget){TARGET_QUANTILE, value, parse_quantile_level(name)};
    if (string_equals(name, "sd") || string_equals(name, "var"))
        *target = (FitTarget){TARGET_VARIANCE, ex_powi(value, *name == 's' ? 2 : 1), NULL};
    else if (string_equals(name, "mean") || string_equals(name, "mode"))
        target->kind = name[1] == 'e' ? TARGET_MEAN : TARGET_MODE;
    return target->kind != TARGET_QUANTILE || target->probability;
}

static bool constrain_argument(FamilyCall *call, const char *name, Expr value, Range range,
                               const AstNode *argument) {
    Constraint constraint = {value, range, format_message("%s's `%s`", call->family->name, name)};
    constraints_add(&call->constraints, value, range, constraint.description);
    return check_constraint(constraint, call->reader->assumptions) ||
           set_error_position(argument->start);
}

static bool add_fit_target(FamilyCall *call, FitTarget target, Expr given,
                           const AstNode *argument) {
    for (int k = 0; k < call->target_count; k++)
        if (call->targets[k].kind == target.kind &&
            call->targets[k].probability == target.probability)
            return set_error_at(argument->start,
                                "`%s` is already determined by an earlier argument.",
                                get_argument_name(argument));
    APPEND(call->targets, call->target_count, target);
    Range support = call->family->variable.range;
    Range interior =
        ex_is_closed(support.lo) && ex_is_closed(support.hi) && target.kind != TARGET_MODE
            ? make_open_range(support.lo, support.hi)
            : make_real_range();
    Range range = target.kind == TARGET_VARIANCE ? make_positive_range() : interior;
    return constrain_argument(call, get_argument_name(argument), given, range, argument);
}

static bool report_unknown_argument(const Family *family, const char *name,
                                    const AstNode *argument) {
    const char **names = NULL;
    int count = 0;
    for (int k = 0; k < family->parameter_count; k++)
        APPEND(names, count, family->parameters[k].symbol->name);
    for (int k = 0; k < family->alternative_count; k++)
        APPEND(names, count, family->alternatives[k].variable.symbol->name);
    set_error_at(argument->start, "%s has no argument called `%s`.", family->name, name);
    const char *nearest = string_find_nearest(name, names, count);
    if (nearest)
        return set_error_hint("Did you mean `%s`?", nearest);
    return set_error_hint("It is written `%s`; `help %s` lists the alternative parameterisations.",
                          format_family_signature(family), family->name);
}

static bool assign_named_argument(FamilyCall *call, const AstNode *argument, Expr value) {
    const Family *family = call->family;
    const char *name = get_argument_name(argument);
    name = string_equals(name, "variance") ? "var" : name;
    for (int k = 0; k < family->parameter_count; k++)
        if (string_equals(family->parameters[k].symbol->name, name))
            return assign_argument(call, k, value, name, argument);
    for (int k = 0; k < family->alternative_count; k++) {
        const AlternativeArgument *alternative = &family->alternatives[k];
        if (!string_equals(alternative->variable.symbol->name, name))
            continue;
        if (!constrain_argument(call, name, value, alternative->variable.range, argument))
            return false;
        return assign_argument(
            call, alternative->index,
            ex_substitute(alternative->value, alternative->variable.symbol, value), name, argument);
    }
    FitTarget target;
    return match_fit_target(name, value, &target) ? add_fit_target(call, target, value, argument)
                                                  : report_unknown_argument(family, name, argument);
}

// Assigns the named arguments if `named`, otherwise the positional ones, which fill the remaining
// parameters as in R.
static bool assign_arguments(FamilyCall *call, const AstNode *node, const Family *base_family,
                             bool named) {
    const Family *family = call->family;
    int next = 0;
    for (int k = 0; k < node->count; k++) {
        const AstNode *argument = node->children[k];
        const char *name = get_argument_name(argument);
        if ((name != NULL) != named || is_option(base_family, name))
            continue;
        Expr value = evaluate_scalar(call->reader->context, name ? argument->children[1] : argument,
                                     call->reader->variables);
        if (!value || (name && !assign_named_argument(call, argument, value)))
            return false;
        while (!name && next < family->parameter_count && call->arguments[next])
            next++;
        if (!name && next == family->parameter_count) {
            set_error_at(argument->start, "%s takes %d argument%s, and this is one too many.",
                         family->name, family->parameter_count,
                         family->parameter_count == 1 ? "" : "s");
            return set_error_hint("It is written `%s`.", format_family_signature(family));
        }
        if (!name)
            assign_argument(call, next, value, family->parameters[next].symbol->name, argument);
    }
    return true;
}

static int count_missing_arguments(const FamilyCall *call) {
    int missing = 0;
    for (int k = 0; k < call->family->parameter_count; k++)
        missing += !call->arguments[k];
    return missing;
}

// Applies defaults from the last parameter backwards, leaving `target_count` arguments to be
// fitted.
static void apply_defaults(FamilyCall *call) {
    const Family *family = call->family;
    Expr *partial = NEW_ARRAY(Expr, family->parameter_count);
    for (int k = 0; k < family->parameter_count; k++)
        partial[k] = call->arguments[k] ? call->arguments[k] : family->parameters[k].symbol;
    for (int k = family->parameter_count - 1; k >= 0; k--)
        if (!call->arguments[k] && family->defaults[k] &&
            count_missing_arguments(call) > call->target_count)
            call->arguments[k] = family_substitute(family, partial, family->defaults[k]);
}

static bool complete_arguments(FamilyCall *call) {
    const Family *family = call->family;
    apply_defaults(call);
    int missing_count = count_missing_arguments(call), first = 0;
    if (missing_count == call->target_count)
        return !missing_count || family_fit_arguments(family, call->arguments, missing_count,
                                                      call->targets, call->reader->assumptions);
    if (missing_count < call->target_count)
        return set_error("%s has %d argument%s, so these values overdetermine it.", family->name,
                         family->parameter_count, family->parameter_count == 1 ? "" : "s");
    while (call->arguments[first])
        first++;
    if (call->target_count)
        set_error("These values are not enough to determine %s, which has %d arguments.",
                  family->name, family->parameter_count);
    else
        set_error("%s needs its argument `%s`.", family->name,
                  family->parameters[first].symbol->name);
    return set_error_hint("It is written `%s`.", format_family_signature(family));
}

static const Distribution *report_self_reference(const DistributionReader *reader,
                                                 const AstNode *node) {
    set_error_at(node->start,
                 "The arguments of the distribution of $%m$ cannot contain $%m$ itself.",
                 reader->symbol, reader->symbol);
    return set_error_hint(reader->is_likelihood
                              ? "If this is a formula, write `~ density FORMULA on RANGE`."
                              : "If this is a formula, write `propto` in place of the `~`.");
}

const Distribution *evaluate_family_call(DistributionReader *reader, const Family *family,
                                         const AstNode *node) {
    if (is_multivariate_family(family))
        return evaluate_multivariate_call(reader, family, node);
    if (string_equals(family->name, "Normal") && !check_no_matrix_symbols(reader, node))
        return NULL;
    if (!family->density)
        return evaluate_vector_call(reader, family, node);
    FamilyCall call = {.reader = reader, .family = family};
    for (int k = 0; call.family && k < node->count; k++)
        if (is_option(family, get_argument_name(node->children[k])))
            call.family = select_family_variant(reader->context, family, node->children[k]);
    if (!call.family)
        return NULL;
    call.arguments = NEW_ARRAY(Expr, call.family->parameter_count);
    call.argument_names = NEW_ARRAY(const char *, call.family->parameter_count);
    if (!assign_arguments(&call, node, family, true) ||
        !assign_arguments(&call, node, family, false) || !complete_arguments(&call))
        return set_error_position(node->start);
    for (int k = 0; k < call.family->parameter_count; k++)
        if (ex_contains(call.arguments[k], reader->symbol))
            return report_self_reference(reader, node);
    Constraints constraints =
        constraints_concat(call.constraints, family_get_constraints(call.family, call.arguments));
    const Assumptions *assumptions = reader->assumptions;
    if (!dist_reader_constrain(reader, constraints, &assumptions))
        return set_error_position(node->start);
    return family_create_dist(call.family, call.arguments, reader->symbol, assumptions);
}
