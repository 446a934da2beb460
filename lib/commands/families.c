// The `families` command: lists the named distributions, or describes one.
#include "commands/commands.h"

#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "render/describe_family.h"

static void add_family_row(Table *table, const Family *family) {
    table_add_cell(table, "%s", format_family_signature(family));
    table_add_message(
        table, family->density ? range_format_source(family->variable.range)
                               : format_message(is_wishart_family(family) ? "a matrix" : "a list"));
    table_add_cell(table, "%s", family->description ? family->description : "");
}

static void list_families(Context *context) {
    Table *table = report_add_headed_table(context->report, "Family|Support|What it describes");
    for (int k = 0; k < family_get_count(); k++)
        add_family_row(table, family_get(k));
    add_family_row(table, get_multinomial_family());
    add_family_row(table, get_dirichlet_family());
    add_family_row(table, get_multivariate_normal_family());
    add_family_row(table, get_wishart_family());
    add_family_row(table, get_inverse_wishart_family());
    for (const UserFamilyList *entry = context->state.families; entry; entry = entry->next)
        if (lookup_family(context, entry->family->name) == entry->family)
            add_family_row(table, entry->family);
    report_add_note(context->report,
                    "There are also `Discrete(VALUES, WEIGHTS)`, `Point(value)` and "
                    "mixtures. `help Gamma` shows one family in full.");
}

static bool run_families(Context *context) {
    const AstNode *name = ast_find_item(context->statement, "name");
    const Family *family = name ? lookup_family(context, name->text) : NULL;
    if (name && !family)
        return report_unknown_family(context, name->start, name->text);
    if (family)
        describe_family(context->report, family);
    else
        list_families(context);
    return true;
}

const Command families_command = {
    .name = "families",
    .group = "Learn",
    .usage = "families [NAME]",
    .summary = "List the named distributions, or show one",
    .example = "families\nfamilies gamma",
    .run = run_families,
};
