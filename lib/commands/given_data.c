#include "commands/given_data.h"

#include "commands/commands.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"

static bool is_data_assignment(const Model *model, const AstNode *item) {
    const AstNode *name = find_first_name_node(item->children[0]);
    return ast_find_clause(item, "=") && name &&
           !model_find_base_parameter(model, ex_symbol(name->text));
}

Context *apply_given_data(Context *context) {
    const AstNode *statement = context->statement, *given = ast_find_clause(statement, "|");
    const Model *model = context->state.model;
    AstNode *observation = ast_create(AST_COMMAND, "observe", 0, NULL, statement, statement);
    AstNode *remainder = ast_create(AST_COMMAND, statement->text, 0, NULL, statement, statement);
    for (int k = 0; k < statement->count; k++)
        if (statement->children[k] != given)
            ast_append(remainder, statement->children[k]);
    AstNode *conditions = ast_create(AST_CLAUSE, "|", 0, NULL, statement, statement);
    for (int k = 0; given && k < given->count; k++) {
        const AstNode *item = given->children[k];
        if (is_data_assignment(model, item))
            ast_append(observation,
                       ast_join(AST_CLAUSE, "=", item->children[0], ast_find_item(item, "=")));
        else
            ast_append(conditions, item);
    }
    if (!observation->count)
        return context;
    if (conditions->count)
        ast_append(remainder, conditions);
    Context *inner = COPY(context);
    inner->state.model = model_has_data(model) ? model_truncate_data(model, 0) : model;
    inner->statement = observation;
    // The session's data do not change, so the report of the observation is discarded.
    inner->report = NEW(Report);
    inner->report->source = context->report->source;
    if (!inner->state.model || !observe_command.run(inner))
        return NULL;
    inner->statement = remainder;
    inner->report = context->report;
    return inner;
}
