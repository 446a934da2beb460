#include "decision/loss.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "query/sampling.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <string.h>

bool loss_has_several_actions(const Loss *loss) {
    return ex_is_call(loss->action, FN_LIST);
}

ExprList loss_get_actions(const Loss *loss) {
    if (!loss_has_several_actions(loss))
        return exprs_create_single(loss->action);
    return (ExprList){loss->action->count, (Expr *)loss->action->args};
}

Expr loss_evaluate(const Loss *loss, Expr action) {
    if (loss_has_several_actions(loss) && ex_is_call(action, FN_LIST) &&
        action->count == loss->action->count)
        return ex_substitute_all(loss->formula, action->count, loss->action->args, action->args);
    return ex_substitute(loss->formula, loss->action, action);
}

const Message *loss_format_label(const Loss *loss) {
    return format_message("$%m(%p, %p)$", ex_symbol(loss->name),
                          dist_format_label(loss->targets, NULL),
                          dist_format_label(loss_get_actions(loss), NULL));
}

const Message *loss_format_actions(const Loss *loss) {
    if (loss->choices.count > 0)
        return format_message(",  for the actions %p", dist_format_label(loss->choices, NULL));
    return loss->is_restricted
               ? format_message(",  %p", range_format_condition(loss->range, loss->action))
               : NULL;
}

static ExprList collect_free_parameters(const Model *model) {
    ExprList all = {0}, uncertain = {0};
    for (int i = 0; i < model->parameter_count; i++) {
        Expr symbol = model->parameters[i].symbol;
        if (model_bind_data(model, symbol) != symbol)
            continue;
        exprs_add(&all, symbol);
        if (model_find_prior(model, symbol))
            exprs_add(&uncertain, symbol);
    }
    return uncertain.count ? uncertain : all;
}

// Resolves target `index` in `model`. The dummy target of a built-in loss resolves to the model's
// only free parameter.
static Expr resolve_loss_target(const Loss *loss, int index, const Model *model) {
    Expr target = loss->targets.items[index];
    if (target->kind != EX_SYMBOL || model_find_parameter(model, target) ||
        strchr(target->name, '['))
        return target;
    Expr named = target == ex_symbol(target->name) ? model_resolve_name(model, target->name) : NULL;
    if (named)
        return named;
    ExprList candidates = collect_free_parameters(model);
    if (candidates.count == 1 && loss->targets.count == 1)
        return candidates.items[0];
    if (candidates.count == 0) {
        set_error("The loss requires a model with a parameter.");
        return set_error_hint("Declare one first, as in `prior jeffreys binomial`.");
    }
    set_error(
        "The model has several parameters, and the loss does not specify which one it applies to.");
    return set_error_hint("Name one, as in `loss squared for %s`.", candidates.items[0]->name);
}

static bool restricts_action_domain(Expr e, void *action) {
    bool is_root_or_divisor =
        e->kind == EX_POW && (!ex_is_integer(e->args[1]) || ex_has_minus_sign(e->args[1]));
    return (is_root_or_divisor || ex_is_call(e, FN_LOG) || ex_is_call(e, FN_LOGIT)) &&
           ex_contains(e->args[0], action);
}

// Returns the support of a discrete target if the loss only tests the action for equality with it;
// else an empty list.
static ExprList collect_discrete_actions(const Loss *loss, const Model *model) {
    Expr target = loss->targets.items[0];
    const Prior *prior = model_find_prior(model, target);
    ExprList values = {0};
    if (!prior || !dist_is_discrete(prior->dist) ||
        dist_count_components(prior->dist) > MAX_CHOICES ||
        collect_compared_actions(loss->formula, loss->action, target).count == 0)
        return values;
    for (int i = 0; i < dist_count_components(prior->dist); i++)
        exprs_add_unique(&values, dist_get_point(prior->dist->components[i].dist));
    return values;
}

// Returns `loss` with each argument after the first that `model` does not name moved from the
// targets to the actions. Sets an error and returns NULL if such a loss has a list of choices.
static const Loss *extract_actions(const Loss *loss, const Model *model) {
    Loss *result = COPY(loss);
    ExprList actions = {0};
    result->targets = (ExprList){0};
    for (int i = 0; i < loss->targets.count; i++) {
        Expr target = loss->targets.items[i];
        bool is_action = i > 0 && model->parameter_count > 0 && target->kind == EX_SYMBOL &&
                         !strchr(target->name, '[') && !model_find_parameter(model, target) &&
                         !model_resolve_name(model, target->name);
        if (is_action) {
            exprs_add(&actions, ex_dummy_symbol(target->name));
            result->formula =
                ex_substitute(result->formula, target, actions.items[actions.count - 1]);
        } else {
            exprs_add(&result->targets, target);
        }
    }
    if (actions.count > 0 && loss->choices.count > 0)
        return set_error("A list of choices is for one action, but $%m$ is not a parameter, so it "
                         "is an action too.",
                         actions.items[0]);
    if (actions.count > 0)
        result->action = exprs_to_expr(exprs_copy_and_add(actions, loss->action));
    return result;
}

const Loss *loss_bind(const Loss *loss, const Model *model, Expr quantity) {
    if (!(loss = extract_actions(loss, model)))
        return NULL;
    bool is_single = !loss_has_several_actions(loss);
    if (quantity && loss->targets.count > 1)
        return set_error("This loss depends on several parameters, so `for` cannot select one.");
    Loss *bound = COPY(loss);
    bound->targets = (ExprList){0};
    for (int i = 0; i < loss->targets.count && !has_error(); i++)
        exprs_add(&bound->targets, quantity ? quantity : resolve_loss_target(loss, i, model));
    if (has_error() || bound->targets.count == 0)
        return NULL;
    if (ex_is_call(bound->targets.items[0], FN_LIST) || ex_is_indexed(bound->targets.items[0]))
        return set_error("A loss applies to scalar quantities, and $%m$ is a vector.",
                         bound->targets.items[0]);
    // Rename the action if it collides with a model symbol, such as the a of Beta(a, b).
    if (is_single && model_resolve_name(model, loss->action->name))
        bound->action = ex_dummy_symbol(model_resolve_name(model, "d") ? "action" : "d");
    Expr formula =
        ex_substitute_list(loss_evaluate(loss, bound->action), loss->targets, bound->targets);
    bound->formula = bind_constants(model, formula);
    Expr name = is_single && loss->is_action_named ? ex_symbol(loss->action->name) : NULL;
    Range assumed = name ? assumptions_get_range(model->assumed, name) : loss->range;
    if (name && bound->action == loss->action && !loss->is_restricted &&
        !range_is_whole_line(assumed) && ex_is_closed(assumed.lo) && ex_is_closed(assumed.hi)) {
        bound->range = assumed;
        bound->is_restricted = true;
    }
    // An action inside a log, a root or a divisor is restricted to the target's range.
    if (is_single && !bound->is_restricted &&
        ex_find_all(formula, restricts_action_domain, (void *)bound->action).count > 0) {
        Expr target = bound->targets.items[0];
        bool is_symbol = target->kind == EX_SYMBOL;
        bound->range = is_symbol ? range_to_open(assumptions_get_range(model->assumptions, target))
                                 : make_positive_range();
    }
    if (is_single && !loss->is_restricted && loss->choices.count == 0)
        bound->choices = collect_discrete_actions(bound, model);
    return bound;
}

bool loss_is_smooth(const Loss *loss) {
    return ex_find_by_trait(loss->formula, TRAIT_NONSMOOTH, loss->action).count == 0;
}

Expr loss_find_kink(const Loss *loss, const Assumptions *assumptions) {
    ExprList kinks = ex_find_by_trait(loss->formula, TRAIT_NONSMOOTH, loss->action);
    Expr location = NULL;
    for (int i = 0; i < kinks.count; i++) {
        Expr e = kinks.items[i], slope, intercept;
        Expr difference = e->count == 1 ? e->args[0] : ex_sub(e->args[0], e->args[1]);
        if (e->count > 2 || e->function == FN_FLOOR ||
            !match_linear(difference, loss->action, assumptions, &slope, &intercept))
            return NULL;
        Expr root = ex_simplify(ex_neg(ex_div(intercept, slope)), assumptions);
        if (!ex_is_valid(root) || (location && root != location))
            return NULL;
        location = root;
    }
    return location;
}

Expr loss_evaluate_near_kink(const Loss *loss, Expr kink, int side, Expr distance,
                             const Assumptions *assumptions) {
    Expr action = ex_add(kink, ex_mul(ex_int(side), distance));
    return ex_simplify(refine_expr(loss_evaluate(loss, action), assumptions), assumptions);
}

Range find_loss_bounds(Expr e, const Assumptions *assumptions) {
    if (ex_is_call(e, FN_IF))
        return compute_range_hull(
            find_loss_bounds(e->args[1], assumptions_add(assumptions, e->args[0])),
            find_loss_bounds(e->args[2], assumptions_add(assumptions, ex_not(e->args[0]))), NULL);
    if (ex_is_closed(e))
        return make_closed_range(e, e);
    return make_closed_range(is_nonnegative(e, assumptions) ? ex_int(0) : ex_minus_inf(), ex_inf());
}

bool loss_is_convex(const Loss *loss, const Assumptions *assumptions) {
    if (loss_is_smooth(loss))
        return is_nonnegative(
            ex_differentiate(ex_differentiate(loss->formula, loss->action), loss->action),
            assumptions_set_range(assumptions, loss->action, loss->range));
    Expr kink = loss_find_kink(loss, assumptions), d = ex_dummy_symbol("d");
    assumptions = assumptions_set_range(assumptions, d, make_positive_range());
    for (int side = -1; kink && side <= 1; side += 2) {
        Expr branch = loss_evaluate_near_kink(loss, kink, side, d, assumptions),
             slope = ex_differentiate(branch, d);
        if (!ex_is_zero(ex_substitute(branch, d, ex_int(0))) ||
            !is_nonnegative(slope, assumptions) ||
            !is_nonnegative(ex_differentiate(slope, d), assumptions))
            return false;
    }
    return kink != NULL;
}

bool loss_is_squared(const Loss *loss, ExprList variables, const Assumptions *assumptions,
                     Expr *weight, Expr *target) {
    ExprList c;
    if (!match_polynomial(loss->formula, loss->action, assumptions, &c) || c.count != 3 ||
        ex_contains_any(c.items[2], variables))
        return false;
    *weight = c.items[2];
    *target = ex_simplify(ex_div(c.items[1], ex_mul(ex_int(-2), *weight)), assumptions);
    return is_identically_zero(loss_evaluate(loss, *target), assumptions);
}

typedef struct {
    Expr action, target;
    ExprList values;
} ActionComparisons;

static Expr replace_comparison(Expr e, void *context) {
    ActionComparisons *found = context;
    if (!ex_is_call(e, FN_EQUAL) && !ex_is_call(e, FN_NOT_EQUAL))
        return e;
    Expr other = e->args[e->args[0] == found->action];
    if (e->args[e->args[0] != found->action] != found->action ||
        !(ex_is_closed(other) || other == found->target))
        return e;
    exprs_add_unique(&found->values, other);
    return ex_less(ex_int(0), ex_dummy_symbol("c"));
}

ExprList collect_compared_actions(Expr formula, Expr action, Expr target) {
    ActionComparisons found = {.action = action, .target = target};
    return ex_contains(ex_rewrite(formula, replace_comparison, &found), action) ? (ExprList){0}
                                                                                : found.values;
}
