#include "distribution/family_definition.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/lower.h"

#include <string.h>

typedef struct {
    Family *family;
    ExprList names; // the symbols that formulas may use
    Scope scope;
} FamilyBuilder;

Expr family_get_undefined_symbol(void) {
    return ex_symbol("undefined");
}

static Expr find_family_symbol(const Scope *scope, const char *name) {
    const FamilyBuilder *state = scope->data;
    for (int k = 0; k < state->names.count; k++)
        if (string_equals(state->names.items[k]->name, name))
            return state->names.items[k];
    return NULL;
}

static bool check_names(const FamilyBuilder *state, Expr e, int position) {
    ExprList symbols = ex_find_symbols(e);
    for (int k = 0; k < symbols.count; k++)
        if (!exprs_has(state->names, symbols.items[k])) {
            set_error_at(position, "$%m$ is not an argument of %s, nor its variable.",
                         symbols.items[k], state->family->name);
            return set_error_hint(
                "List every argument, and name the variable before the `~`, as in "
                "`family Tilted(a > 0) y ~ density a*y^(a-1) on (0, 1)`.");
        }
    return true;
}

static Expr lower_formula(FamilyBuilder *state, const AstNode *node) {
    Expr e = lower_scalar(node, &state->scope);
    return e && check_names(state, e, node->start) ? e : NULL;
}

// Lowers the formula `node`, in which only `names` may occur.
static Expr lower_formula_in(FamilyBuilder *state, const AstNode *node, ExprList names) {
    FamilyBuilder inner = {
        state->family, names, {.lookup_variable = find_family_symbol, .data = &inner}};
    return lower_formula(&inner, node);
}

static bool lower_checked_range(FamilyBuilder *state, const AstNode *node, Range *range) {
    return lower_range(node, &state->scope, range) &&
           check_names(state, ex_list(2, (Expr[]){range->lo, range->hi}), node->start);
}

// Lowers the name and the range in the `argument` clause into `variable`.
static bool lower_argument(FamilyBuilder *state, const AstNode *argument, Variable *variable) {
    *variable = (Variable){ex_symbol(argument->children[0]->text), make_real_range()};
    const AstNode *range = ast_find_item(argument, "in");
    if (range)
        return lower_checked_range(state, range, &variable->range);
    variable->range.includes_lo = ast_find_clause(argument, ">=");
    const AstNode *bound = ast_find_item(argument, variable->range.includes_lo ? ">=" : ">");
    if (bound)
        variable->range.lo = lower_formula(state, bound);
    return variable->range.lo;
}

static bool declare_family_symbol(FamilyBuilder *state, Expr symbol, int position) {
    if (exprs_has(state->names, symbol))
        return set_error_at(position, "The name $%m$ is used twice.", symbol);
    exprs_add(&state->names, symbol);
    return true;
}

static bool define_parameters(FamilyBuilder *state, const AstNode *arguments) {
    Family *family = state->family;
    Variable *parameters = NEW_ARRAY(Variable, arguments->count);
    ExprList defaults = {0};
    for (int k = 0; k < arguments->count; k++) {
        const AstNode *argument = arguments->children[k], *value = ast_find_item(argument, "=");
        if (!lower_argument(state, argument, &parameters[k]))
            return false;
        exprs_add(&defaults, value ? lower_formula(state, value) : NULL);
        if (has_error() || !declare_family_symbol(state, parameters[k].symbol, argument->start))
            return false;
        exprs_add(&family->likelihood_arguments, parameters[k].symbol);
    }
    family->parameter_count = arguments->count;
    family->parameters = parameters;
    family->defaults = defaults.items;
    return true;
}

// Returns the variable of a `density` that has none declared before the ~: the symbol that is not a
// parameter, preferring x or y.
static Expr infer_variable(const FamilyBuilder *state, Expr density) {
    ExprList symbols = ex_find_symbols(density);
    Expr found = NULL;
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        bool is_conventional = symbol == ex_symbol("x") || symbol == ex_symbol("y");
        if (!exprs_has(state->names, symbol) && (!found || is_conventional))
            found = symbol;
    }
    return found ? found : ex_create_fresh_symbol("x", exprs_to_expr(state->names));
}

static bool define_density(FamilyBuilder *state, const AstNode *statement) {
    Family *family = state->family;
    bool is_mass = ast_find_clause(statement, "mass");
    const AstNode *name = ast_find_item(statement, "variable"),
                  *support = ast_find_item(statement, "on"),
                  *formula = ast_find_item(statement, is_mass ? "mass" : "density");
    if (name && !declare_family_symbol(state, ex_symbol(name->text), name->start))
        return false;
    family->density = lower_scalar(formula, &state->scope);
    if (!family->density)
        return false;
    family->variable.symbol = name ? ex_symbol(name->text) : infer_variable(state, family->density);
    exprs_add_unique(&state->names, family->variable.symbol);
    if (!check_names(state, family->density, formula->start) ||
        !lower_checked_range(state, support, &family->variable.range))
        return false;
    return is_mass == family->variable.range.is_integer ||
           set_error_at(support->start, "A `mass` requires an integer range, such as `0..n`, and a "
                                        "`density` an interval, such as `(0, 1)`.");
}

static bool define_alternative(FamilyBuilder *state, const AstNode *clause) {
    Family *family = state->family;
    const AstNode *target = ast_find_item(clause, "for");
    Expr symbol = ex_symbol(target->text);
    AlternativeArgument alternative = {.index = exprs_find_index(state->names, symbol)};
    if (!lower_argument(state, clause, &alternative.variable))
        return false;
    if (alternative.index < 0 || alternative.index >= family->parameter_count)
        return set_error_at(target->start, "$%m$ is not an argument of %s.", symbol, family->name);
    alternative.value = lower_formula_in(state, ast_find_item(clause, "="),
                                         exprs_create_single(alternative.variable.symbol));
    APPEND(family->alternatives, family->alternative_count, alternative);
    return alternative.value;
}

static bool define_usual_arguments(FamilyBuilder *state, const AstNode *clause) {
    Family *family = state->family;
    for (int k = 0; k < family->parameter_count && !has_error(); k++)
        family->likelihood_arguments.items[k] = lower_scalar(clause->children[k], &state->scope);
    const AstNode *names = ast_find_clause(clause, "for");
    for (int k = 0; names && k < names->count; k++)
        exprs_add(&family->likelihood_parameters, ex_symbol(names->children[k]->text));
    return !has_error();
}

static bool define_property(FamilyBuilder *state, const AstNode *clause) {
    Family *family = state->family;
    if (string_equals(clause->text, "argument"))
        return define_alternative(state, clause);
    if (string_equals(clause->text, "usual"))
        return define_usual_arguments(state, clause);
    const AstNode *item = clause->children[0];
    if (string_equals(clause->text, "about"))
        family->description = item->text;
    if (string_equals(clause->text, "option")) {
        const char *separator = strstr(item->text, " = ");
        APPEND(family->options, family->option_count,
               (FamilyOption){string_copy(item->text, (size_t)(separator - item->text)),
                              separator + 3, ast_find_text(clause, "for")});
    }
    const struct {
        const char *name;
        Expr *formula;
    } formulas[] = {{"mean", &family->mean}, {"var", &family->variance},
                    {"mode", &family->mode}, {"cdf", &family->cdf},
                    {"sf", &family->sf},     {"quantile", &family->quantile}};
    for (int k = 0; k < LENGTH(formulas); k++) {
        if (!string_equals(clause->text, formulas[k].name))
            continue;
        Expr *formula = formulas[k].formula;
        Expr extra = formula == &family->quantile ? ex_symbol("u") : family_get_undefined_symbol();
        *formula = lower_formula_in(state, item, exprs_copy_and_add(state->names, extra));
    }
    return !has_error();
}

Family *family_define(const AstNode *statement) {
    Family *family = NEW(Family);
    FamilyBuilder state = {family, {0}, {.lookup_variable = find_family_symbol, .data = &state}};
    const AstNode *names = ast_find_clause(statement, "names"),
                  *properties = ast_find_clause(statement, "with");
    family->name = names->children[0]->text;
    for (int k = 1; k < names->count; k++)
        APPEND(family->aliases, family->alias_count, names->children[k]->text);
    if (!define_parameters(&state, ast_find_clause(statement, "arguments")) ||
        !define_density(&state, statement))
        return NULL;
    for (int k = 0; k < properties->count; k++)
        if (!define_property(&state, properties->children[k]))
            return NULL;
    family->probability = ex_dummy_symbol("u");
    if (family->quantile)
        family->quantile = ex_substitute(family->quantile, ex_symbol("u"), family->probability);
    if (!family->likelihood_parameters.count)
        family->likelihood_parameters =
            ex_find_symbols(exprs_to_expr(family->likelihood_arguments));
    return family;
}
