#include "render/describe_family.h"

#include "distribution/family_definition.h"
#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "render/math.h"
#include "runtime/string_buffer.h"

const char *format_family_signature(const Family *family) {
    StringBuffer buffer = {0};
    buffer_printf(&buffer, "%s(", family->name);
    for (int k = 0; k < family->parameter_count; k++) {
        buffer_printf(&buffer, "%s%s", k ? ", " : "", family->parameters[k].symbol->name);
        if (family->defaults[k])
            buffer_printf(&buffer, " = %s", render_expr(family->defaults[k], NOTATION_PLAIN));
    }
    buffer_append(&buffer, ")");
    return buffer_get_string(&buffer);
}

static const Message *format_moment_formula(Expr formula) {
    if (formula == family_get_undefined_symbol())
        return format_message("none");
    if (!ex_is_call(formula, FN_IF))
        return format_message("$%m$", formula);
    const Message *first = format_message("$%m$ if $%m$", formula->args[1], formula->args[0]);
    if (formula->args[2] == family_get_undefined_symbol())
        return first;
    return format_message("%p; otherwise %p", first, format_moment_formula(formula->args[2]));
}

static void add_row(Table *table, const char *heading, const Message *content) {
    if (!content)
        return;
    table_add_cell(table, "%s", heading);
    table_add_message(table, content);
}

static const Message *format_parameter_ranges(const Family *family) {
    const Message *list = NULL;
    for (int k = 0; k < family->parameter_count; k++) {
        Variable x = family->parameters[k];
        const Message *condition = range_format_condition(x.range, x.symbol);
        list = message_join(list, ",  ", format_message("$%p$", condition));
    }
    return list;
}

static const Message *format_alternatives(const Family *family) {
    const Message *list = NULL;
    for (int k = 0; k < family->alternative_count; k++) {
        const AlternativeArgument *alternative = &family->alternatives[k];
        Expr target = family->parameters[alternative->index].symbol;
        const char *name = alternative->variable.symbol->name;
        list = message_join(
            list, ", ",
            alternative->value == alternative->variable.symbol
                ? format_message("`%s` for `%s`", name, target->name)
                : format_message("`%s` ($%m = %m$)", name, target, alternative->value));
    }
    for (int k = 0; k < family->option_count; k++) {
        const FamilyOption *option = &family->options[k];
        if (!string_equals(option->family, family->name))
            list = message_join(
                list, ", ",
                format_message("`%s = %s` for %s", option->key, option->value, option->family));
    }
    return list;
}

static void describe_multivariate_family(Table *table, const Family *family) {
    bool is_matrix = is_wishart_family(family), is_inverse = family == get_inverse_wishart_family();
    add_row(table, "Density",
            format_message("proportional to `%s`",
                           !is_matrix   ? "exp(-(x - mean)^T cov^-1 (x - mean)/2)"
                           : is_inverse ? "det(x)^(-(df + p + 1)/2) exp(-tr(scale x^-1)/2)"
                                        : "det(x)^((df - p - 1)/2) exp(-tr(scale^-1 x)/2)"));
    add_row(table, "Support",
            format_message(is_matrix ? "positive definite matrices with $p$ rows"
                                     : "lists of real numbers"));
    add_row(table, "Arguments",
            format_message("%s, and a symmetric positive definite matrix",
                           is_matrix ? "a number above p - 1" : "a list"));
    add_row(table, "Mean",
            format_message(!is_matrix   ? "`mean`"
                           : is_inverse ? "`scale/(df - p - 1)`, if `df > p + 1`"
                                        : "`df*scale`"));
}

static void describe_vector_family(Table *table, const Family *family) {
    if (is_multivariate_family(family)) {
        describe_multivariate_family(table, family);
        return;
    }
    if (family == get_dirichlet_family()) {
        add_row(table, "Density",
                format_message("proportional to the product of `x[j]^(alpha[j] - 1)`"));
        add_row(table, "Support", format_message("positive items that add up to 1"));
        add_row(table, "Arguments", format_message("a list of positive numbers"));
        add_row(table, "Mean", format_message("`alpha/sum(alpha)`"));
        return;
    }
    add_row(table, "Mass", format_message("`n!` times the product of `p[j]^x[j]/x[j]!`"));
    add_row(table, "Support", format_message("counts that add up to $n$"));
    add_row(table, "Arguments", format_message("the trials, and probabilities that add up to 1"));
    add_row(table, "Mean", format_message("`n*p`"));
}

static void describe_scalar_family(Table *table, const Family *family) {
    Variable x = family->variable;
    add_row(table, x.range.is_integer ? "Mass" : "Density",
            format_message("$%m$", family->density));
    add_row(table, "Support", format_message("$%p$", range_format_condition(x.range, x.symbol)));
    add_row(table, "Arguments", format_parameter_ranges(family));
    add_row(table, "Also takes", format_alternatives(family));
    add_row(table, "Mean", family->mean ? format_moment_formula(family->mean) : NULL);
    add_row(table, "Variance", family->variance ? format_moment_formula(family->variance) : NULL);
    add_row(table, "Mode", family->mode ? format_moment_formula(family->mode) : NULL);
}

void describe_family(Report *report, const Family *family) {
    report_add_heading(report, "%s", format_family_signature(family));
    if (family->description)
        report_add_text(report, "%s.", family->description);
    Table *table = report_add_headed_table(report, "|");
    (family->density ? describe_scalar_family : describe_vector_family)(table, family);
    const Message *aliases = NULL;
    for (int k = 0; k < family->alias_count; k++)
        aliases = message_join(aliases, ", ", format_message("%s", family->aliases[k]));
    add_row(table, "Also called", aliases);
}
