// FLINT, for factorisation, and Arb, which is part of FLINT from version 3 and a separate library
// before it.
#pragma once

#include "expr/rational.h"

#include <flint/arith.h>
#include <flint/fmpq.h>
#include <flint/fmpq_mpoly.h>
#include <flint/fmpq_mpoly_factor.h>

#if __FLINT_VERSION >= 3
#include <flint/arb.h>
#include <flint/arb_hypgeom.h>
#else
#include <arb.h>
#include <arb_hypgeom.h>
#endif

// Must be called before any function of the library; load_arb loads FLINT too. Set an error and
// return false if it cannot be loaded.
bool load_flint(void);
bool load_arb(void);

// Returns the node for `value`, as ex_rational does.
Expr ex_from_fmpq(const fmpq_t value);
// Stores the EX_NUMBER `number` in `value`, which must be initialised.
void ex_to_fmpq(fmpq_t value, Expr number);
