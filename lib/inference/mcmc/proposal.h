// An independence proposal: a mixture of multivariate t distributions, which starts from the
// Laplace approximations at the modes and is refitted to importance samples.
#pragma once

#include "inference/mcmc/conditional_laplace.h"
#include "inference/mcmc/student_mixture.h"

typedef struct Proposal {
    Target *target;
    StudentMixture *mixture;
    ConditionalLaplace *laplace; // if not NULL, `mixture` is of its scales and it draws the rest
    double *scratch;             // for one draw of `laplace`
} Proposal;

// Returns a proposal for `target`, or NULL if the importance weights of the best one found are too
// variable or have too heavy a tail. An error is set only by an interrupt.
Proposal *fit_proposal(Target *target, const PosteriorModes *modes, RandomGenerator *random);
// Returns `proposal` extended to cover the `count` `points`, where its density is too low, or NULL
// on failure.
Proposal *refine_proposal(const Proposal *proposal, int count, const double *const *points,
                          RandomGenerator *random);
// Stores a draw in each lane of `point`, and the log of its density in `log_density`. `random` must
// come from random_create_fast.
void proposal_draw(const Proposal *proposal, RandomGenerator *random, Lanes *point,
                   Lanes *log_density);
