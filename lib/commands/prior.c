// The `prior` command: declares or derives a prior, or shows the current priors.
#include "commands/commands.h"

#include "interp/declare.h"
#include "report/describe_model.h"

static bool run_prior(Context *context) {
    if (context->statement->count)
        return declare_prior_for(context, NULL);
    if (!context->state.model->prior_count) {
        set_error_at(context->statement->end, "Expected a prior, but the statement ends here.");
        return set_error_hint(PRIOR_HINT);
    }
    describe_priors(context->report, context->state.model);
    return true;
}

const Command prior_command = {
    .name = "prior",
    .group = "Model",
    .usage = "prior PARAMETER [| PARAMETERS] ~ DISTRIBUTION\n"
             "prior PARAMETERS propto FORMULA [on RANGE]\n"
             "prior RULE [FAMILY] [for PARAMETERS]\n"
             "prior posterior",
    .summary = "Give parameters a prior, or derive one by a rule",
    .details =
        "A prior is a density in whatever its left side names, so `prior sigma^2 ~ ...` differs "
        "from `prior sigma ~ ...`. It replaces the parameter's earlier prior and keeps the "
        "data. A parameter with no prior is treated as known.\n"
        "The rules are `flat`, `jeffreys`, `jeffreys independent`, `reference` (name the "
        "parameter of interest first), `inverse-variance`, `unit-information` and `g-prior g = "
        "VALUE`. With a family's name, a rule declares that likelihood too.\n"
        "`prior conjugate` gives the conjugate family, with named hyperparameters. `prior "
        "empirical` fixes each hyperparameter that has no prior at the value that maximises the "
        "marginal likelihood.\n"
        "`prior posterior` makes the posterior the prior, and drops the data that are now in it.",
    .example =
        "prior jeffreys poisson\nprior theta ~ Gamma(mean = 3, sd = 1)\nprior theta propto 1/theta",
    .words = "flat jeffreys independent reference inverse-variance unit-information g-prior "
             "conjugate empirical propto "
             "on for",
    .run = run_prior,
};
