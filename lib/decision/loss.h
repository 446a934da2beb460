// Loss functions and their structural properties.
#pragma once

#include "model/model.h"

enum { MAX_CHOICES = 200 };

typedef struct Loss {
    const char *name; // the L of L(θ, a)
    ExprList targets; // the quantities to estimate; unresolved symbols before loss_bind
    Expr action;      // a symbol; after loss_bind, a list of symbols if there are several actions
    Expr formula;
    ExprList choices;     // the actions, if there are finitely many
    Range range;          // otherwise, the action space
    bool is_restricted;   // whether `range` was declared
    bool is_action_named; // the user chose the name of `action`, so `assume` can refer to it
} Loss;

// Returns `loss` in the parameters and constants of `model`. A non-NULL `quantity` replaces its
// only target. Sets an error and returns NULL if a target is ambiguous or a vector.
const Loss *loss_bind(const Loss *loss, const Model *model, Expr quantity);
// Returns the symbols of the actions, and whether there is more than one.
ExprList loss_get_actions(const Loss *loss);
bool loss_has_several_actions(const Loss *loss);
// Returns the loss formula with `action` substituted, which is a list if there are several.
Expr loss_evaluate(const Loss *loss, Expr action);
// Returns the action space as text to follow the formula, or NULL if it was not restricted.
const Message *loss_format_actions(const Loss *loss);
// Returns the label "L(θ, a)".
const Message *loss_format_label(const Loss *loss);

// Returns the action at which `loss` has a kink or a jump, or NULL unless there is exactly one.
Expr loss_find_kink(const Loss *loss, const Assumptions *assumptions);
// Whether `loss` has no kink or jump in the action.
bool loss_is_smooth(const Loss *loss);
// Returns the loss at the action kink + side·distance, where `side` is ±1. `assumptions` must make
// `distance` positive.
Expr loss_evaluate_near_kink(const Loss *loss, Expr kink, int side, Expr distance,
                             const Assumptions *assumptions);
// Returns an interval that contains every value of the loss formula `e`: the extremes of its cases
// if all are constants, and otherwise what its sign implies.
Range find_loss_bounds(Expr e, const Assumptions *assumptions);
// Whether `loss` is provably convex in the action.
bool loss_is_convex(const Loss *loss, const Assumptions *assumptions);
// Whether `loss` is weight·(a − target)² with `*weight` free of `variables`; if so, stores both.
bool loss_is_squared(const Loss *loss, ExprList variables, const Assumptions *assumptions,
                     Expr *weight, Expr *target);
// Returns the constants, and `target` (may be NULL), that `formula` compares with `action` for
// equality. Returns an empty list if `action` occurs in any other way.
ExprList collect_compared_actions(Expr formula, Expr action, Expr target);
