// The `seed` command: sets the seed of the random number generator.
#include "commands/commands.h"
#include "interp/evaluate.h"

static bool run_seed(Context *context) {
    const AstNode *node = ast_find_item(context->statement, "seed");
    Expr value = evaluate_node(context, node);
    long seed;
    if (!value)
        return false;
    if (!ex_to_long(value, &seed) || seed < 0 || seed > UINT32_MAX)
        return set_error_at(node->start, "The seed must be an integer from 0 to 4294967295.");
    context->state.seed = (unsigned long)seed;
    context->state.stream_count = 0;
    report_add_text(context->report, "Seed $%m$.", value);
    return true;
}

const Command seed_command = {
    .name = "seed",
    .group = "Data",
    .usage = "seed N",
    .summary = "Start the random numbers afresh",
    .details = "The same seed and statements give the same draws. priori starts from seed 0.",
    .example = "seed 7\nsimulate 3 from Normal(0, 1)",
    .run = run_seed,
};
