// The `family` command: defines a named distribution from a density or mass function.
#include "commands/commands.h"

#include "distribution/family_definition.h"
#include "render/describe_family.h"
#include "runtime/heap.h"
#include "syntax/builtins.h"

static bool check_family_name(const char *name, int position) {
    Builtin builtin;
    const Family *existing = family_find(name);
    if (!existing && !builtin_find(name, &builtin))
        return true;
    set_error_at(position, "`%s` already names %s.", name,
                 existing ? existing->name : "a function");
    return set_error_hint("Choose another name, such as `My%s`.", name);
}

static bool run_family(Context *context) {
    const AstNode *statement = context->statement, *name = ast_find_item(statement, "names");
    bool is_definition = ast_find_clause(statement, "arguments");
    const Family *existing = is_definition ? NULL : lookup_family(context, name->text);
    if (existing) {
        describe_family(context->report, existing);
        return true;
    }
    Family *family =
        is_definition ? family_define(statement)
                      : set_error_at(statement->end, "Expected `(`, but the statement ends here.");
    if (!family)
        return set_error_hint(FAMILY_HINT);
    for (int k = -1; k < family->alias_count; k++)
        if (!check_family_name(k < 0 ? family->name : family->aliases[k], name->start))
            return false;
    if (family_validate(family) < 0)
        return false;
    context->state.families = COPY((&(UserFamilyList){family, context->state.families}));
    describe_family(context->report, family);
    return true;
}

const Command family_command = {
    .name = "family",
    .group = "Model",
    .usage = "family NAME(ARGUMENTS) [VARIABLE] ~ density FORMULA on RANGE [with CLAUSE]...\n"
             "family NAME(ARGUMENTS) [VARIABLE] ~ mass FORMULA on RANGE [with CLAUSE]...",
    .summary = "Name a distribution of your own",
    .details =
        "An argument may have a range and a default: `a > 0`, `p in (0, 1)`, `scale > 0 = 1`. The "
        "total is checked to be 1.\n"
        "Clauses are optional: `with mean = ...`, and likewise `var`, `mode`, `cdf`, `sf` and "
        "`quantile` (in `u`); `with argument sd > 0 for var = sd^2`; `with about \"...\"`. "
        "What a clause states is checked against the density.",
    .example = "family Tilted(a > 0) ~ density a*x^(a-1) on (0, 1) with mean = a/(a+1)\n"
               "likelihood y[i] | theta ~ Tilted(theta)\nprior jeffreys",
    .words = "density mass on with mean var mode cdf sf quantile argument usual about",
    .run = run_family,
};
