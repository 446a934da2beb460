// The `model` command: shows the likelihood, priors, data and assumptions.
#include "commands/commands.h"

#include "report/describe_model.h"

static bool run_model(Context *context) {

    describe_model(context->report, context->state.model);
    return true;
}

const Command model_command = {
    .name = "model",
    .group = "Model",
    .usage = "model",
    .summary = "Show the likelihood, priors, data and assumptions",
    .example = "prior jeffreys poisson\nobserve 3 1 4\nmodel",
    .run = run_model,
};
