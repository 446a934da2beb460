// The `likelihood` and `also` commands, which declare the distribution of the data.
#include "commands/commands.h"

#include "interp/declare.h"

const Command likelihood_command = {
    .name = "likelihood",
    .group = "Model",
    .usage = "likelihood y[i] | PARAMETERS ~ DISTRIBUTION\n"
             "likelihood y | PARAMETERS ~ density FORMULA on RANGE\n"
             "likelihood FAMILY [for PARAMETERS]",
    .summary = "Start a model by saying how the data arise",
    .details =
        "`y[i]` is a sample of n, and `y` alone is one observation. After the bar come the "
        "parameters; a power such as `sigma^2` may be one. Any other name is a known constant, "
        "or a covariate if it is written like `x[i]`. The family gives each name its range, "
        "and `assume` narrows it.\n"
        "A new likelihood drops the old data. Priors on the parameters that it names stay.",
    .example = "likelihood x | p ~ Binomial(n, p)\n"
               "likelihood y[i] | theta ~ density theta*y^(theta-1) on (0, 1)\n"
               "likelihood poisson",
    .words = "density mass on for",
    .run = declare_likelihood,
};

const Command also_command = {
    .name = "also",
    .group = "Model",
    .usage = "also z[i] | PARAMETERS ~ DISTRIBUTION",
    .summary = "Add a second likelihood to the model",
    .details = "The two kinds of observation are independent given the parameters, which they may "
               "share. The data and the priors stay. The size of the second sample is `count(z)`.",
    .example = "likelihood x[i] | theta ~ Poisson(theta)\nalso z[i] | phi ~ Poisson(phi)\n"
               "prior theta, phi ~ Gamma(2, 1)\nobserve x = [3, 1, 4], z = [0, 2]",
    .words = "density mass on",
    .run = declare_added_likelihood,
};
