#include "inference/mcmc/sites.h"

#include "expr/special_functions.h"
#include "inference/mcmc/cholesky.h"
#include "numeric/random.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { MAX_TILT_ITERATIONS = 60, MAX_TILT_DIMENSION = 2000 };
// An entry is 0 if it is this small relative to the terms that cancelled in it. Data have far fewer
// than nine digits, so only an exact dependence comes so close.
static const double RANK_TOLERANCE = 1e-9;
// A faster decay than this rate counts as this rate, which keeps the Newton system well scaled.
static const double MAX_RATE = 1e3;
// The relative ridge that makes the Newton system definite in directions that no site spans.
static const double RIDGE = 1e-10;
// The weights are accepted once they balance the tilt to this relative accuracy.
static const double BALANCE_TOLERANCE = 1e-7;

// A reduced form. Column 0 is the offset and column s + 1 is slot s; the pivot is its last column.
typedef struct {
    int count, *columns;
    double *values; // the pivot's is 1
} Pivot;

struct Span {
    int slot_count;
    const double *magnitudes;
    Pivot *pivots;         // by column
    double *work, *bounds; // a form being reduced, and the sums of magnitudes that entered it
};

Site create_site(const ModelGraph *graph, const Predictor *predictor, int row) {
    int *slots = NEW_INTS(predictor->term_count + 1);
    double *coefficients = NEW_DOUBLES(predictor->term_count + 1);
    for (int k = 0; k < predictor->term_count; k++) {
        slots[k] = binding_get_slot(graph, predictor->terms[k].binding, row);
        coefficients[k] = tape_get_value(predictor->terms[k].coefficients, row);
    }
    return (Site){predictor->term_count, slots, coefficients,
                  .offset = tape_get_value(predictor->offsets, row)};
}

const double *measure_magnitudes(const ModelGraph *graph, const Predictor *predictors) {
    double *magnitudes = NEW_DOUBLES(graph->slot_count);
    for (int k = 0; k < graph->factor_count; k++)
        for (int t = 0; predictors[k].is_linear && t < predictors[k].term_count; t++)
            for (int row = 0; row < graph->factors[k].row_count; row++) {
                PredictorTerm term = predictors[k].terms[t];
                double *magnitude = &magnitudes[binding_get_slot(graph, term.binding, row)];
                *magnitude = fmax(*magnitude, fabs(tape_get_value(term.coefficients, row)));
            }
    for (int slot = 0; slot < graph->slot_count; slot++)
        magnitudes[slot] += magnitudes[slot] == 0;
    return magnitudes;
}

Span *span_create(int slot_count, const double *magnitudes) {
    Span span = {slot_count, magnitudes, NEW_ARRAY(Pivot, slot_count + 1),
                 NEW_DOUBLES(slot_count + 1), NEW_DOUBLES(slot_count + 1)};
    return COPY(&span);
}

// Leaves the form of `site` modulo `span` in `work`, and returns its last nonzero column, or 0.
static int reduce_site(Span *span, const Site *site) {
    double *work = span->work, *bounds = span->bounds;
    memset(work, 0, sizeof(double) * (size_t)(span->slot_count + 1));
    memset(bounds, 0, sizeof(double) * (size_t)(span->slot_count + 1));
    bounds[0] = fabs(work[0] = site->offset);
    for (int k = 0; k < site->count; k++) {
        double value = site->coefficients[k] / span->magnitudes[site->slots[k]];
        work[site->slots[k] + 1] += value;
        bounds[site->slots[k] + 1] += fabs(value);
    }
    int last = 0;
    for (int column = span->slot_count; column >= 0; column--) {
        double factor = work[column];
        if (fabs(factor) <= RANK_TOLERANCE * bounds[column]) {
            work[column] = 0;
            continue;
        }
        const Pivot *pivot = &span->pivots[column];
        last = last || pivot->count ? last : column;
        for (int k = 0; k < pivot->count; k++) {
            work[pivot->columns[k]] -= factor * pivot->values[k];
            bounds[pivot->columns[k]] += fabs(factor * pivot->values[k]);
        }
    }
    return last;
}

bool span_add(Span *span, const Site *site, bool *is_contradicted) {
    int last = reduce_site(span, site), value_count = 0;
    if (last == 0 && is_contradicted)
        *is_contradicted |= span->work[0] != 0;
    Pivot *pivot = &span->pivots[last];
    for (int column = 0; last > 0 && column <= last; column++) {
        if (span->work[column] == 0)
            continue;
        APPEND(pivot->columns, pivot->count, column);
        APPEND(pivot->values, value_count, span->work[column] / span->work[last]);
    }
    return last > 0;
}

int span_find_sole_slot(Span *span, const Site *site, int *sign) {
    int last = reduce_site(span, site);
    for (int column = 1; column < last; column++)
        if (span->work[column] != 0)
            return -1;
    *sign = span->work[last] > 0 ? 1 : -1;
    return last - 1;
}

bool span_has_slot(Span *span, int slot) {
    return span->pivots[slot + 1].count > 0 &&
           reduce_site(span, &(Site){1, &slot, .coefficients = &span->magnitudes[slot]}) == 0;
}

static void swap_sites(const Site **a, const Site **b) {
    const Site *saved = *a;
    *a = *b;
    *b = saved;
}

// Each trial fits a random basis of the sites exactly (Fischler and Bolles 1981). Every other trial
// starts from the sites that the previous fit also satisfied, so ties in several groups accumulate.
int count_consistent_sites(SiteList sites, int slot_count, const double *magnitudes) {
    enum { MIN_TRIALS = 8, MAX_TRIALS = 200, MAX_WORK = 2000000 };
    double trial_count =
        fmax(MIN_TRIALS, fmin(MAX_TRIALS, MAX_WORK / ((double)sites.count * slot_count)));
    RandomGenerator *random = random_create(1);
    const Site **order = COPY_ARRAY(sites.items, sites.count, 0);
    int max_count = 0, kept_count = 0;
    for (int trial = 0; trial < trial_count && budget_consume(0); trial++) {
        for (int k = trial % 2 ? kept_count : 0; k < sites.count; k++)
            swap_sites(&order[k], &order[k + random_draw_index(random, sites.count - k)]);
        Span *span = span_create(slot_count, magnitudes);
        int rank = kept_count = 0;
        for (int k = 0; k < sites.count; k++) {
            bool is_contradicted = false;
            if (span_add(span, order[k], &is_contradicted))
                rank++;
            else if (!is_contradicted)
                swap_sites(&order[kept_count++], &order[k]);
        }
        max_count = rank + kept_count > max_count ? rank + kept_count : max_count;
    }
    return max_count;
}

// The dual problem: minimise Σ φ(aᵀd) − tiltᵀd, where each φ′ ranges over the site's allowed
// weights. The minimum is attained exactly if such weights exist.
typedef struct {
    SiteList sites;
    int size, *columns; // the column of each slot, or −1
    double *tilt, *point, *step, *matrix, *forms;
    Cholesky *cholesky;
} TiltProblem;

static double compute_form(const TiltProblem *problem, const Site *site, const double *point) {
    double total = 0;
    for (int k = 0; k < site->count; k++)
        total += site->coefficients[k] * point[problem->columns[site->slots[k]]];
    return total;
}

// Returns the weight φ′ of `site` at `form`, and stores φ″.
static double compute_weight(const Site *site, double form, double *curvature) {
    double lower = fmin(site->decays[LOWER_END].rate, MAX_RATE);
    double upper = fmin(site->decays[UPPER_END].rate, MAX_RATE);
    if (lower == 0 || upper == 0)
        lower = fmin(lower, 1), upper = fmin(upper, 1);
    else
        form += log(lower / upper); // so that the weight is 0 at 0
    double above = evaluate_expit(form), below = evaluate_expit(-form);
    *curvature = (lower + upper) * above * below;
    return upper * above - lower * below;
}

// Takes a Newton step. Returns true if the weights that it predicts are allowed and balance the
// tilt, which they do once it changes no form by much.
static bool take_tilt_step(TiltProblem *problem, bool *has_failed) {
    size_t size = (size_t)problem->size;
    double *ridges = NEW_DOUBLES(size), curvature = 0, max_change = 0;
    memcpy(problem->step, problem->tilt, sizeof(double) * size);
    for (int s = 0; s < problem->sites.count; s++) {
        const Site *site = problem->sites.items[s];
        double weight =
            compute_weight(site, compute_form(problem, site, problem->point), &curvature);
        for (int i = 0; i < site->count; i++) {
            int column = problem->columns[site->slots[i]];
            problem->step[column] -= weight * site->coefficients[i];
            for (int j = 0; j < site->count; j++)
                if (column <= problem->columns[site->slots[j]])
                    problem->matrix[cholesky_get_position(problem->cholesky, column,
                                                          problem->columns[site->slots[j]])] +=
                        curvature * site->coefficients[i] * site->coefficients[j];
        }
    }
    for (size_t k = 0; k < size; k++)
        problem->matrix[k * (size + 1)] += ridges[k] =
            problem->matrix[k * (size + 1)] > 0 ? RIDGE * problem->matrix[k * (size + 1)] : 1;
    *has_failed = !cholesky_factorize(problem->cholesky, problem->matrix);
    cholesky_solve_lower(problem->cholesky, problem->step);
    cholesky_solve_upper(problem->cholesky, problem->step);
    for (int s = 0; s < problem->sites.count; s++)
        max_change =
            fmax(max_change, fabs(compute_form(problem, problem->sites.items[s], problem->step)));
    // What the ridge absorbs is the part of the tilt that the sites do not balance.
    double imbalance = 0;
    for (size_t k = 0; k < size; k++) {
        imbalance += ridges[k] * problem->step[k] * problem->step[k];
        problem->point[k] += problem->step[k] / fmax(1, max_change / 2);
    }
    return !*has_failed && max_change < sqrt(BALANCE_TOLERANCE) && imbalance < BALANCE_TOLERANCE;
}

bool can_absorb_tilt(SiteList sites, int slot_count, const double *tilt) {
    TiltProblem problem = {sites, .columns = NEW_INTS(slot_count)};
    memset(problem.columns, -1, sizeof(int) * (size_t)slot_count);
    for (int s = 0; s < sites.count; s++)
        for (int k = 0; k < sites.items[s]->count; k++)
            if (problem.columns[sites.items[s]->slots[k]] < 0)
                problem.columns[sites.items[s]->slots[k]] = problem.size++;
    size_t size = (size_t)problem.size;
    if (size == 0 || size > MAX_TILT_DIMENSION)
        return false;
    problem.tilt = NEW_DOUBLES(size);
    problem.point = NEW_DOUBLES(size);
    problem.step = NEW_DOUBLES(size);
    problem.matrix = NEW_DOUBLES(size * size);
    for (int slot = 0; tilt && slot < slot_count; slot++) {
        if (problem.columns[slot] < 0 && tilt[slot] != 0)
            return false;
        if (problem.columns[slot] >= 0)
            problem.tilt[problem.columns[slot]] = tilt[slot];
    }
    for (int s = 0; s < sites.count; s++)
        for (int k = 0, count = sites.items[s]->count; k < count * count; k++)
            problem.matrix[(size_t)problem.columns[sites.items[s]->slots[k / count]] * size +
                           (size_t)problem.columns[sites.items[s]->slots[k % count]]] = 1;
    problem.cholesky = cholesky_create(problem.size, problem.matrix);
    memset(problem.matrix, 0, sizeof(double) * size * size);
    bool has_failed = false;
    for (int k = 0; k < MAX_TILT_ITERATIONS && !has_failed; k++)
        if (take_tilt_step(&problem, &has_failed))
            return true;
    return false;
}
