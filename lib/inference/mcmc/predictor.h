// Writes the log density of a factor's row as g(η, dispersions), where the predictor η contains all
// the location variables: those that are continuous on the whole real line.
#pragma once

#include "eval/tape.h"
#include "model/graph.h"

typedef struct {
    const SymbolBinding *binding;
    const TapeNode *coefficients; // a constant over the rows
} PredictorTerm;

typedef struct {
    Expr symbol, log_density; // η and g; `log_density` is NULL if the factor has no such form
    // The location argument if the family has one. Then η is the variable minus it.
    Expr location;
    ExprList dispersions; // the unknowns of g
    Expr formula;         // of η
    bool is_linear;       // η = offsets + Σ coefficients·unknown, over `terms`
    int term_count;
    PredictorTerm *terms;
    const TapeNode *offsets;
} Predictor;

// Returns the predictor of each factor of `graph`.
const Predictor *find_predictors(const ModelGraph *graph);
// Stores the terms and the offsets of `eta`, a formula of `factor`, in `predictor`. Returns its
// `is_linear`.
bool match_linear_predictor(const ModelGraph *graph, const GraphFactor *factor, Expr eta,
                            Predictor *predictor);
// Returns, for each row of `factor`, the η at which `log_density`, a function of η and the data
// alone, has its maximum. Returns NULL if that has no formula.
const TapeNode *find_row_maximizers(const GraphFactor *factor, const Predictor *predictor,
                                    Expr log_density);
// Returns whether a row's log density is like −log(1 + η²), as for Student t errors.
bool has_polynomial_tails(const Predictor *predictor);
// Returns whether the prior of some vector of `graph` has polynomial tails.
bool has_heavy_tailed_vector(const ModelGraph *graph, const Predictor *predictors);
// Returns whether `variable` is continuous with range (−inf, inf).
bool is_location_variable(const GraphVariable *variable);
// Returns the log density at `x` of the family of `dist`, which has a density, with `arguments`.
Expr build_family_log_density(const Distribution *dist, const Expr *arguments, Expr x);
// Returns the log density of `dist` at `residual` from its location argument, and stores that
// argument in `location`. Returns NULL unless `dist` belongs to a location family.
Expr build_residual_log_density(const Distribution *dist, Expr residual, Expr *location);
// Returns the node of `e` over the rows of `factor`, in which each of `inputs` is the corresponding
// element of `nodes`. Returns NULL if `e` contains another unknown.
TapeNode *factor_emit_expr(Tape *tape, const GraphFactor *factor, Expr e, ExprList inputs,
                           TapeNode *const *nodes);
