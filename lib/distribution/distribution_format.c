// Formats distributions for display.
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "distribution/textbook_form.h"
#include "expr/evaluate.h"

#include <math.h>

enum {
    MAX_COMPONENTS_SHOWN = 12,
    MAX_EXACT_WEIGHT_SIZE = 8,
    MAX_DISPLAY_SIZE = 150,
    MAX_SIZE_WITH_DECIMALS = 24
};

// The largest values displayed exactly: of a numerator or denominator, of a number nested in a
// constant such as a root, and of an integer.
static const double MAX_FRACTION_TERM = 1e6, MAX_NESTED_NUMBER = 1e3, MAX_EXACT_INTEGER = 1e15;

static bool is_number_above_bound(Expr e, void *bound) {
    return ex_is_kind(e, EX_NUMBER) && fmax(fabs(ex_evaluate(ex_get_numerator(e))),
                                            ex_evaluate(ex_get_denominator(e))) > *(double *)bound;
}

static bool has_long_number(Expr e) {
    double bound = ex_is_integer(e)                       ? MAX_EXACT_INTEGER
                   : ex_is_closed(e) && !ex_is_numeric(e) ? MAX_NESTED_NUMBER
                                                          : MAX_FRACTION_TERM;
    return ex_find_all(e, is_number_above_bound, &bound).count > 0;
}

static Expr convert_to_decimals(Expr e, void *unused) {
    if (ex_is_call(e, FN_LIST) || !ex_is_closed(e))
        return ex_map_args(e, convert_to_decimals, unused);
    return has_long_number(e) ? ex_real(ex_evaluate(e)) : e;
}

Expr round_for_display(Expr e) {
    if (!ex_is_valid(e) || !has_long_number(e))
        return e;
    Expr rounded = convert_to_decimals(ex_is_closed(e) ? e : ex_expand(e), NULL);
    return ex_is_valid(rounded) && !(rounded->flags & CONTAINS_INFINITY) ? rounded : e;
}

static bool is_internal_column(Expr e) {
    return e->kind == EX_COLUMN && e->column->is_internal;
}

bool is_undisplayable(Expr e) {
    if (e->flags & CONTAINS_COLUMN && ex_find_nodes(e, is_internal_column).count > 0)
        return true;
    return e->size > MAX_DISPLAY_SIZE || (!ex_is_closed(e) && !ex_is_call(e, FN_LIST) &&
                                          has_long_number(e) && e->size > MAX_SIZE_WITH_DECIMALS);
}

static Expr round_weight(Expr weight) {
    bool is_long = ex_is_closed(weight) && weight->size > MAX_EXACT_WEIGHT_SIZE;
    return is_long ? ex_real(ex_evaluate(weight)) : round_for_display(weight);
}

// Returns whether naming the arguments of `dist` would confuse, as in Beta(a = a + x, b = b): the
// names are single letters, and an argument uses one of them for something else.
static bool has_name_collision(const Distribution *dist) {
    Expr arguments = ex_list(dist->family->parameter_count, dist->arguments);
    bool collides = false;
    for (int k = 0; k < dist->family->parameter_count; k++) {
        const char *name = dist->family->parameters[k].symbol->name;
        if (name[1])
            return false;
        collides |= ex_contains(arguments, ex_symbol(name));
    }
    return collides;
}

static const Message *format_family(const Distribution *dist) {
    bool is_positional = has_name_collision(dist);
    const Message *arguments = NULL;
    for (int k = 0; k < dist->family->parameter_count; k++) {
        const char *name = dist->family->parameters[k].symbol->name;
        Expr value = write_with_sample_means(dist->arguments[k], dist->assumptions);
        value = is_multivariate_family(dist->family) ? abbreviate_array(value) : value;
        const Message *argument = is_undisplayable(value)
                                      ? format_message("a long formula")
                                      : format_message("$%m$", round_for_display(value));
        arguments = message_join(
            arguments, ", ", is_positional ? argument : format_message("%s = %p", name, argument));
    }
    return format_message("%s(%p)", dist->family->name, arguments);
}

static const Message *format_mixture(const Distribution *dist) {
    if (dist->component_count > MAX_COMPONENTS_SHOWN)
        return format_message(dist_is_discrete(dist) ? "Discrete, on %d values"
                                                     : "a mixture of %d parts",
                              dist->component_count);
    ExprList points = {0}, weights = {0};
    const Message *sum = NULL;
    for (int k = 0; k < dist->component_count; k++) {
        MixtureComponent part = dist->components[k];
        exprs_add(&points, dist_get_point(part.dist));
        part.weight = round_weight(part.weight);
        exprs_add(&weights, part.weight);
        const char *format = ex_is_kind(part.weight, EX_ADD) ? "$(%m) ·$ %p" : "$%m ·$ %p";
        bool unnamed = dist_is_kind(part.dist, DIST_KERNEL | DIST_REPARAMETERIZED);
        const Message *name =
            format_message(unnamed ? "[a density $∝$ %p]" : "%p", dist_format(part.dist));
        sum = message_join(sum, " + ", format_message(format, part.weight, name));
    }
    if (dist_is_discrete(dist))
        return format_message("Discrete(values = $%m$, weights = $%m$)", exprs_to_expr(points),
                              exprs_to_expr(weights));
    return sum;
}

const Message *dist_format(const Distribution *dist) {
    switch (dist->kind) {
    case DIST_POINT:
        return format_message("Point(value = $%m$)", dist->point);
    case DIST_FAMILY:
        return format_family(dist);
    case DIST_MIXTURE:
        return format_mixture(dist);
    case DIST_KERNEL:
    case DIST_REPARAMETERIZED:
        return format_message("$%m$", dist->kernel);
    case DIST_PRODUCT:
        break;
    }
    const Message *factors = NULL;
    for (int k = 0; k < dist->factor_count; k++)
        factors = message_join(factors, "; ", dist_format_named(dist->factors[k], NULL));
    return format_message("[%p]", factors);
}

const Message *dist_format_named(const Distribution *dist, const Message *given) {
    dist = dist_unwrap(dist);
    return dist_format_statement(dist_format_variables(dist, given), dist);
}

const Message *dist_format_variables(const Distribution *dist, const Message *given) {
    return dist_format_label(dist_get_symbols(dist), given);
}

const Message *dist_format_statement(const Message *label, const Distribution *dist) {
    if (dist_is_kind(dist, DIST_FAMILY | DIST_MIXTURE) || !dist->kernel)
        return format_message("$%p ∼$ %p", label, dist_format(dist));
    if (is_undisplayable(dist->kernel))
        return format_message("$p(%p) ∝$ a long formula, of no named family", label);
    return format_message("$p(%p) ∝ %m$", label, dist->kernel);
}

const Message *dist_format_label(ExprList symbols, const Message *given) {
    const Message *label = NULL;
    symbols = abbreviate_matrix_entries(symbols);
    for (int k = 0; k < symbols.count; k++)
        label = message_join(label, ", ", format_message("%m", symbols.items[k]));
    return given ? format_message("$%p | %p$", label, given) : format_message("$%p$", label);
}
