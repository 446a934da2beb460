#include "query/direct_draws.h"

#include "inference/exact/posterior.h"
#include "query/sampler.h"
#include "runtime/error.h"
#include "runtime/heap.h"

typedef struct {
    Sampler *sampler;
    int count;
    int *slots;     // of each variable of the posterior
    double *values; // of the latest draw, in the order of those variables
} PosteriorDraws;

static bool draw_slots(void *data, RandomGenerator *random, int lane, Lanes *slots) {
    const PosteriorDraws *draws = data;
    if (!sampler_draw(draws->sampler, random, draws->values))
        return false;
    for (int k = 0; k < draws->count; k++)
        slots[draws->slots[k]][lane] = draws->values[k];
    return true;
}

bool prepare_direct_draws(PosteriorSample *sample) {
    const ModelGraph *graph = sample->graph;
    ExprList unknowns = {0};
    for (int slot = 0; slot < graph->slot_count; slot++)
        exprs_add(&unknowns, graph_get_slot_symbol(graph, slot));
    const Distribution *posterior =
        model_compute_posterior_of(sample->model, exprs_to_expr(unknowns));
    Sampler *sampler = posterior ? sampler_create(posterior, (ExprList){0}) : NULL;
    if (!sampler)
        return false;
    ExprList symbols = dist_get_symbols(posterior);
    PosteriorDraws draws = {sampler, symbols.count, NEW_INTS(symbols.count),
                            NEW_DOUBLES(symbols.count)};
    bool has_all_slots = symbols.count == graph->slot_count;
    for (int k = 0; has_all_slots && k < symbols.count; k++)
        has_all_slots = (draws.slots[k] = graph_find_slot(graph, symbols.items[k])) >= 0;
    sample->direct_source = (DirectSource){draw_slots, COPY(&draws)};
    return has_all_slots ||
           set_unable_error("priori cannot draw all the parameters of this posterior together.");
}
