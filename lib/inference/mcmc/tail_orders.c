// Chooses the sites that integrate out the locations. Each choice gives a valid bound, so several
// orders of the site classes are tried, and each variable keeps its best bound.
#include "inference/mcmc/tail_evidence.h"

#include "expr/lists.h"
#include "inference/mcmc/centred_graph.h"
#include "inference/mcmc/conditioned_graph.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { MAX_NAMED_SLOTS = 6 };

// One choice of sites, under construction.
typedef struct {
    const TailEvidence *evidence;
    const TailAnalysis *analysis;
    Span *span;
    int missing_rank;
    TailBound (*bounds)[END_COUNT];
    SiteList basis; // the sites in `span`, as if they decayed exponentially
    int used_count;
    const ScaledSite **used;
    const ScaleEffect *last_excluded;
    int *prefixes; // for each location, how many of `used` determine it; −1 if they do not yet
} Choice;

static bool is_location_slot(const ModelGraph *graph, int slot) {
    return is_location_variable(graph_get_slot_variable(graph, slot));
}

static bool extend_span(Choice *choice, const Site *site) {
    if (choice->missing_rank == 0 || !span_add(choice->span, site, NULL))
        return false;
    choice->missing_rank--;
    Site *copy = COPY(site);
    copy->decays[LOWER_END].rate = copy->decays[UPPER_END].rate = 1;
    APPEND(choice->basis.items, choice->basis.count, copy);
    return true;
}

// Adds the directions in which the one-sided sites, such as Bernoulli rows, oppose each other.
static void use_one_sided_sites(Choice *choice) {
    SiteList one_sided = choice->analysis->one_sided, all = {0};
    int slot_count = choice->analysis->graph->slot_count;
    if (choice->missing_rank == 0 || one_sided.count == 0)
        return;
    for (int k = 0; k < choice->basis.count + one_sided.count; k++)
        APPEND(all.items, all.count,
               k < one_sided.count ? one_sided.items[k] : choice->basis.items[k - one_sided.count]);
    bool has_overlap = can_absorb_tilt(all, slot_count, NULL);
    int *signs = NEW_INTS(slot_count);
    for (int k = 0; k < one_sided.count; k++) {
        const Site *site = one_sided.items[k];
        int sign = 0, slot = has_overlap ? -1 : span_find_sole_slot(choice->span, site, &sign);
        sign *= site->decays[UPPER_END].rate > 0 ? 1 : -1;
        if (has_overlap || (slot >= 0 && signs[slot] == -sign))
            extend_span(choice, site);
        if (slot >= 0)
            signs[slot] = sign;
    }
}

static void exclude_scales(Choice *choice, const ScaledSite *site) {
    for (int j = 0; site->scales != choice->last_excluded && j < site->scale_count; j++)
        choice->bounds[site->scales[j].slot][site->scales[j].end].order -= site->scales[j].gain;
    choice->last_excluded = site->scales;
}

// Returns the order that `sites` have from their number, however heavy their tails. Each density is
// at most 1/|error|, so each further disjoint basis of their span adds one moment.
static double use_redundant_bases(Choice *choice, const SiteClass *sites) {
    enum { REDUNDANT_BASES = 5 };
    int slot_count = choice->analysis->graph->slot_count, ranks[REDUNDANT_BASES + 1] = {0},
        redundant_count = 0;
    if (sites->sites[0]->order > REDUNDANT_BASES || sites->count <= 2 * REDUNDANT_BASES ||
        choice->missing_rank == 0)
        return 0;
    Span *spans[REDUNDANT_BASES + 1];
    for (int basis = 0; basis <= REDUNDANT_BASES; basis++)
        spans[basis] = span_create(slot_count, choice->evidence->magnitudes);
    const ScaledSite **redundant = NULL;
    for (int k = 0; k < sites->count; k++) {
        int basis = 0;
        while (basis <= REDUNDANT_BASES && !span_add(spans[basis], &sites->sites[k]->site, NULL))
            basis++;
        if (basis > REDUNDANT_BASES)
            continue;
        ranks[basis]++;
        if (basis > 0)
            APPEND(redundant, redundant_count, sites->sites[k]);
    }
    if (ranks[REDUNDANT_BASES] < ranks[0] || sites->count < (REDUNDANT_BASES + 1) * (ranks[0] + 1))
        return 0;
    for (int k = 0; k < redundant_count; k++)
        exclude_scales(choice, redundant[k]);
    return REDUNDANT_BASES;
}

static void use_class(Choice *choice, const SiteClass *sites) {
    double redundant_order = sites ? use_redundant_bases(choice, sites) : 0;
    for (int k = 0; sites && k < sites->count; k++) {
        if (!extend_span(choice, &sites->sites[k]->site))
            continue;
        ScaledSite *site = COPY(sites->sites[k]);
        site->order = fmax(site->order, redundant_order);
        APPEND(choice->used, choice->used_count, site);
        exclude_scales(choice, site);
    }
    use_one_sided_sites(choice);
    for (int slot = 0; slot < choice->analysis->graph->slot_count; slot++)
        if (choice->prefixes[slot] < 0 && span_has_slot(choice->span, slot))
            choice->prefixes[slot] = choice->used_count;
}

static TailBound bound_discrete_tail(const ModelGraph *graph, int slot) {
    return graph_omits_probable_states(graph, graph_get_slot_variable(graph, slot))
               ? (TailBound){MIN_TAIL_ORDER, 0}
               : (TailBound){INFINITY, INFINITY};
}

static const SiteClass *find_class(const TailEvidence *evidence, int key) {
    for (int k = 0; k < evidence->class_count; k++)
        if (evidence->classes[k].key == key)
            return &evidence->classes[k];
    return NULL;
}

// Uses the confining sites, then the `count` `classes` in order from `first`, stepping by `step`.
static Choice make_choice(const TailEvidence *evidence, const TailAnalysis *analysis, int count,
                          const SiteClass *const *classes, int first, int step) {
    const ModelGraph *graph = analysis->graph;
    Choice choice = {evidence, analysis, span_create(graph->slot_count, evidence->magnitudes),
                     .bounds = COPY_ARRAY(evidence->bounds, graph->slot_count, 0),
                     .prefixes = NEW_INTS(graph->slot_count)};
    for (int slot = 0; slot < graph->slot_count; slot++) {
        choice.prefixes[slot] = -1;
        choice.missing_rank += is_location_slot(graph, slot);
    }
    use_class(&choice, find_class(evidence, CLASS_CONFINING));
    for (int k = 0; k < count; k++)
        use_class(&choice, classes[(first + count + k * step) % count]);
    // A location is a combination of the errors of its sites, each times that site's scales.
    double *orders = NEW_DOUBLES(choice.used_count + 1);
    orders[0] = INFINITY;
    for (int k = 0; k < choice.used_count; k++) {
        orders[k + 1] = fmin(orders[k], choice.used[k]->order);
        for (int j = 0; j < choice.used[k]->scale_count; j++) {
            ScaleEffect scale = choice.used[k]->scales[j];
            orders[k + 1] =
                fmin(orders[k + 1], choice.bounds[scale.slot][scale.end].order / scale.power);
        }
    }
    for (int slot = 0; slot < graph->slot_count; slot++)
        for (RangeEnd end = LOWER_END; end < END_COUNT; end++)
            if (graph_get_slot_variable(graph, slot)->states)
                choice.bounds[slot][end] = bound_discrete_tail(graph, slot);
            else if (is_location_slot(graph, slot))
                choice.bounds[slot][end] =
                    (TailBound){choice.prefixes[slot] < 0 ? 0 : orders[choice.prefixes[slot]], 0};
    return choice;
}

// Returns a slot, not a location, that `choice` fails to show integrable at `*end`, or −1.
static int find_unbounded_scale(const Choice *choice, RangeEnd *end) {
    for (int slot = 0; slot < choice->analysis->graph->slot_count; slot++)
        for (*end = LOWER_END; *end < END_COUNT; ++*end)
            if (!(choice->bounds[slot][*end].order > MIN_TAIL_ORDER / 2) &&
                !is_location_slot(choice->analysis->graph, slot))
                return slot;
    return -1;
}

static void report_free_direction(Choice *choice) {
    const ModelGraph *graph = choice->analysis->graph;
    ExprList free_symbols = {0};
    for (int slot = 0; slot < graph->slot_count && free_symbols.count < MAX_NAMED_SLOTS; slot++)
        if (is_location_slot(graph, slot) && choice->prefixes[slot] < 0)
            exprs_add_unique(&free_symbols, graph_get_slot_variable(graph, slot)->symbol);
    const Message *names = dist_format_label(free_symbols, NULL);
    for (int k = 0; k < choice->analysis->one_sided.count; k++)
        extend_span(choice, choice->analysis->one_sided.items[k]);
    if (choice->evidence->has_other_factors)
        set_unable_error("priori cannot tell whether the posterior is proper: the prior of %p is "
                         "improper, and the likelihood may not decay in every direction.",
                         names);
    else if (choice->missing_rank > 0)
        set_undefined_error("The posterior is improper: the data do not determine %p, so it is "
                            "constant along a line. The covariates are collinear, or too few.",
                            names);
    else
        set_undefined_error("The posterior is improper: the likelihood does not decay along a ray "
                            "in %p, because the covariates separate the outcomes.",
                            names);
    set_error_hint("Give %p a proper prior.", names);
}

// Returns whether the variable at `slot` is in no factor of the data.
static bool is_hyperparameter(const ModelGraph *graph, int slot) {
    Expr symbol = graph_get_slot_variable(graph, slot)->symbol;
    for (int k = graph->model->prior_count; k < graph->factor_count; k++)
        if (factor_find_binding(&graph->factors[k], symbol))
            return false;
    return true;
}

static void report_unbounded_scale(const Choice *choice) {
    const ModelGraph *graph = choice->analysis->graph;
    RangeEnd end = LOWER_END;
    int slot = find_unbounded_scale(choice, &end),
        variable = (int)(graph_get_slot_variable(graph, slot) - graph->variables);
    Expr symbol = graph_get_slot_symbol(graph, slot);
    Expr bound = end == LOWER_END ? graph->variables[variable].range.lo
                                  : graph->variables[variable].range.hi;
    const SiteClass *sites = find_class(choice->evidence, variable);
    bool concentrates =
        sites && sites->sites[0]->scale_count == 1 && sites->sites[0]->scales[0].end != end;
    if (slot == choice->evidence->tied_slot)
        set_unable_error("The posterior may be improper: as $%m → %m$ a component of the mixture "
                         "can collapse on tied observations, and the prior does not prevent it.",
                         symbol, bound);
    else if (slot == choice->evidence->fitted_slot)
        set_unable_error("The posterior may be improper: the model can fit too many of the "
                         "observations exactly, so the likelihood grows as $%m → %m$.",
                         symbol, bound);
    else if (concentrates && is_hyperparameter(graph, slot))
        set_undefined_error("The posterior is improper: as $%m → %m$ its prior is not integrable, "
                            "and the likelihood stays positive, since the groups can all be equal.",
                            symbol, bound);
    else
        set_unable_error("The posterior may be improper: as $%m → %m$, priori cannot show that the "
                         "likelihood decays fast enough for the prior.",
                         symbol, bound);
    set_error_hint(
        slot == choice->evidence->tied_slot || slot == choice->evidence->fitted_slot
            ? "Give $%m$ a prior that vanishes there, such as an InvGamma for a variance."
            : "Give $%m$ a proper prior.",
        symbol);
}

static SiteList list_class_sites(const TailEvidence *evidence, int key) {
    const SiteClass *sites = find_class(evidence, key);
    SiteList list = {0};
    for (int k = 0; sites && k < sites->count; k++)
        APPEND(list.items, list.count, &sites->sites[k]->site);
    return list;
}

static const TailAnalysis *analyze_as_declared(const ModelGraph *graph,
                                               const Predictor *predictors) {
    TailEvidence evidence = {.graph = graph};
    if (!collect_tail_evidence(&evidence, predictors))
        return NULL;
    TailAnalysis *analysis = NEW(TailAnalysis);
    *analysis = (TailAnalysis){graph, NULL, list_class_sites(&evidence, CLASS_CONFINING),
                               list_class_sites(&evidence, CLASS_ONE_SIDED),
                               .log_scales = evidence.log_scales};
    const SiteClass **classes = NULL;
    int count = 0;
    for (int k = 0; k < evidence.class_count; k++)
        if (evidence.classes[k].key >= 0 || evidence.classes[k].key == CLASS_HEAVY)
            APPEND(classes, count, &evidence.classes[k]);
    // The data come last among the classes, so the first choice, in reverse, uses them first.
    Choice first = {0};
    for (int k = 0; k < (count > 2 ? 2 * count : count > 0 ? count : 1); k++) {
        Choice choice = make_choice(&evidence, analysis, count, classes,
                                    count - 1 - k % (count ? count : 1), k < count ? -1 : 1);
        RangeEnd end = LOWER_END;
        first = k == 0 ? choice : first;
        if (!budget_poll_interrupt("Analysing the tails", -1))
            return NULL;
        if (choice.missing_rank > 0 || find_unbounded_scale(&choice, &end) >= 0)
            continue;
        for (int slot = 0; analysis->bounds && slot < graph->slot_count; slot++)
            for (end = LOWER_END; end < END_COUNT; end++)
                choice.bounds[slot][end].order =
                    fmax(choice.bounds[slot][end].order, analysis->bounds[slot][end].order);
        analysis->bounds = choice.bounds;
    }
    if (analysis->bounds)
        return analysis;
    if (first.missing_rank > 0)
        report_free_direction(&first);
    else
        report_unbounded_scale(&first);
    return NULL;
}

StateAnalyses get_state_analyses(const TailAnalysis *analysis) {
    enum { MAX_STATES = 500 }; // each takes about a millisecond
    if (!analysis->states || analysis->states->is_attempted)
        return analysis->states ? *analysis->states : (StateAnalyses){0};
    double count = count_joint_states(analysis->graph);
    StateAnalyses states = {.is_attempted = true};
    while (count <= MAX_STATES && states.count < count && !has_error()) {
        const ModelGraph *graph = condition_graph(analysis->graph, states.count);
        const TailAnalysis *item = analyze_as_declared(graph, find_predictors(graph));
        APPEND(states.items, states.count, item);
    }
    states.count = has_error() ? 0 : states.count;
    if (error_recover_from(ERRORS_REJECTED))
        *analysis->states = states;
    return states;
}

// If the graph as declared proves nothing, its bounds are 0, and another form must be proper.
TailAnalysis create_empty_analysis(const ModelGraph *graph) {
    return (TailAnalysis){graph, .bounds = heap_alloc_bytes(sizeof(TailBound[END_COUNT]) *
                                                            (size_t)graph->slot_count)};
}

const TailAnalysis *analyze_tails(const ModelGraph *graph, const Predictor *predictors) {
    const ModelGraph *centred = centre_graph(graph);
    const TailAnalysis *declared = analyze_as_declared(graph, predictors);
    TailAnalysis analysis = declared ? *declared : create_empty_analysis(graph);
    if (centred && error_recover_from(ERRORS_REJECTED))
        analysis.centred = analyze_as_declared(centred, find_predictors(centred));
    analysis.states = NEW(StateAnalyses);
    Error error = *error_get_current();
    if (!error_recover_from(ERRORS_REJECTED))
        return NULL;
    if (declared || analysis.centred || get_state_analyses(&analysis).count > 0)
        return COPY(&analysis);
    if (!has_error())
        error_restore(error);
    return NULL;
}
