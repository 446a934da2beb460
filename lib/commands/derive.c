// The `derive` command: answers a question with its steps.
#include "commands/commands.h"

#include "interp/question_steps.h"

static bool run_derive(Context *context) {
    Context question = *context;
    question.statement = ast_find_item(context->statement, "question");
    return derive_question(&question);
}

const Command derive_command = {
    .name = "derive",
    .group = "Derive",
    .usage = "derive QUESTION",
    .summary = "Answer a question, and show the steps",
    .details = "Derives the posterior, writes the defining integral or sum, and evaluates it. It "
               "takes moments, probabilities, quantiles, intervals, marginal likelihoods and Bayes "
               "factors. `why` after an answer does the same.",
    .example = "likelihood x | theta ~ Poisson(theta)\nprior theta ~ Gamma(a, b)\n"
               "derive E[exp(-theta) | x]",
    .run = run_derive,
};
