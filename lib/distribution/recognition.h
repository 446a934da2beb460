// Recognises the family of a kernel by solving for the arguments of each family in the catalogue.
#pragma once

#include "distribution/distribution.h"

typedef struct {
    const Distribution *dist; // NULL if no family has this kernel and support
    Expr log_integral;        // the log of the kernel's integral, if `dist` is proper
} KernelRecognition;

// Returns the family member proportional to exp(`log_kernel`) in `x`; `dist` is NULL if there is
// none. If the arguments are valid only under a condition, that is the propriety condition.
KernelRecognition recognize_direct_kernel(Expr log_kernel, Variable x,
                                          const Assumptions *assumptions);
// Like recognize_direct_kernel, for a power, exponential, shift or rescaling of `x`. The resulting
// distribution is a DIST_REPARAMETERIZED.
KernelRecognition recognize_reparameterized(Expr log_kernel, Variable x,
                                            const Assumptions *assumptions);
// Returns the result of recognize_direct_kernel, or of recognize_reparameterized if that finds
// nothing.
KernelRecognition recognize_kernel(Expr log_kernel, Variable x, const Assumptions *assumptions);

// Returns the Dirichlet proportional to exp(`log_kernel`) in all `variables`; `dist` is NULL if
// there is none.
KernelRecognition recognize_simplex_kernel(Expr log_kernel, int count, const Variable *variables,
                                           const Assumptions *assumptions);
// Returns the name of `family` with its indefinite article: "a Gamma", "an InvGamma".
const Message *family_format_with_article(const Family *family);

// Appends to `steps` the step that identifies `kernel` as `dist`. Does nothing unless `dist` or its
// reparameterisation has a family.
void add_recognition_step(const Distribution *dist, Expr kernel, const Message *given,
                          Derivation *steps);
