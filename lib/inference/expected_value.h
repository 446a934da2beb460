// Expectations under a Factorization: the one interface over the methods of inference. It splits
// the problem by independence, mixture components and point masses, integrates out what has a
// closed form (exact/), and passes the rest to a numerical method (quadrature/). A function that
// returns NULL has set an error.
#pragma once

#include "inference/quadrature/measure.h"

// Returns E[g], which may be ±inf. `name` identifies the quantity in error messages.
Expr compute_expected_value(Factorization joint, Expr g, Expr name);
// Returns E[g] by quadrature, without searching for a closed form.
Expr compute_expected_value_numeric(Factorization joint, Expr g, Expr name);
// Returns E[g] for a nonnegative `g` known to have a finite mean, such as an indicator or a
// density. A small result keeps its relative accuracy, even below the range of a double.
Expr compute_probability(Factorization joint, Expr g);
// Returns E[g] as compute_probability does, after integrate_out_factors has been applied, but
// rounded to a double.
Expr compute_probability_numeric(Factorization joint, Expr g);
