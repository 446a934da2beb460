// Numerical verification of the identities that derivation steps claim.
#pragma once

#include "expr/derivation.h"
#include "runtime/truth.h"

// Returns whether `claim` holds at test points, or UNKNOWN if it cannot be evaluated.
Truth verify_claim(Claim claim);
// Fails the test unless every claim in `steps` and their substeps is confirmed at test points.
// A claim that cannot be evaluated fails too, and so does a derived equation that has no claim.
// `statement` is named in the failure message.
void assert_claims_hold(const Derivation *steps, const char *statement);
