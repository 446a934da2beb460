#include "inference/mcmc/proposal.h"

#include "inference/mcmc/diagnostics.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

enum {
    MAX_ROUNDS = 5,
    EM_ITERATIONS = 4,
    MIN_PILOT_DRAWS = 800,
    PILOT_DRAWS_PER_DIMENSION = 60,
    MAX_SPLIT_DIMENSION = 12,   // beyond this, a pilot sample cannot determine several components
    MAX_MIXTURE_DIMENSION = 40, // and beyond this, not even one
    SPLIT_COUNT = 3,
    MAX_COMPONENTS = 20,
    REFINEMENT_ROUNDS = 3,
    REFINEMENT_EM_ITERATIONS = 2,
    REFINEMENT_PILOT_DRAWS = 3000,
    BASE_DF = 8, // the dimension is added, since the radius of a t varies more in more dimensions
};
// Efficiency is the effective size of an importance sample over its size. Refitting stops at the
// first value. Below the others NUTS is faster: in many dimensions no mixture corrects the tails,
// so a chain stalls there unless the fit is close.
static const double TARGET_EFFICIENCY = 0.8, MIN_EFFICIENCY = 0.2, MIN_UNSPLIT_EFFICIENCY = 0.55,
                    MIN_CONDITIONAL_EFFICIENCY = 0.35;
// A pilot sample rarely reaches the long tail of a skewed coordinate, so it overrates the symmetric
// Laplace approximation, which is therefore always refitted.
static const double LAPLACE_DISCOUNT = 0.75;
// Weights are usable if their Pareto k is below 0.7 (Vehtari et al. 2024), or if they are all so
// near their mean that k describes only noise.
static const double MAX_PARETO_K = 0.7, MAX_UNCHECKED_WEIGHT = 12;
// Rounding errors may exclude at most this fraction of the proposals.
static const double MAX_IMPRECISE_FRACTION = 0.01;
// No mode is dropped from the proposal, however little mass a pilot sample gives it.
static const double MIN_COMPONENT_WEIGHT = 0.01;
// A new component gets enough of the next pilot sample to be fitted to it.
static const double NEW_COMPONENT_WEIGHT = 0.08;

typedef struct {
    int count;
    double *points, *weights; // the weights have mean 1
    double efficiency;
    bool is_usable;
} Pilot;

void proposal_draw(const Proposal *proposal, RandomGenerator *random, Lanes *point,
                   Lanes *log_density) {
    student_mixture_draw(proposal->mixture, random, point, log_density);
    int dimension = proposal->target->dimension;
    for (int lane = 0; proposal->laplace && lane < LANE_COUNT; lane++) {
        double scales[MAX_CONDITIONING_COUNT];
        read_lane(point, lane, proposal->mixture->size, scales);
        (*log_density)[lane] += conditional_laplace_draw(
            proposal->laplace, scales, BASE_DF + 2 * dimension, random, proposal->scratch);
        write_lane(point, lane, dimension, proposal->scratch);
    }
}

// Returns the coordinate of the target that is coordinate `index` of the mixture.
static int get_target_coordinate(const Proposal *proposal, int index) {
    return proposal->laplace ? proposal->laplace->coordinates[index] : index;
}

// `count` must be a multiple of LANE_COUNT.
static Pilot draw_pilot(const Proposal *proposal, int count, RandomGenerator *random) {
    Target *target = proposal->target;
    int size = proposal->mixture->size;
    Pilot pilot = {count, NEW_DOUBLES(count * size + 1), .weights = NEW_DOUBLES(count)};
    double max = -INFINITY, total = 0, square_total = 0;
    Lanes *point = NEW_LANES(target->dimension), proposal_densities, log_densities;
    target->imprecise_count = 0;
    for (int first = 0; first < count; first += LANE_COUNT) {
        proposal_draw(proposal, random, point, &proposal_densities);
        target_evaluate_lanes(target, point, &log_densities, NULL);
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            for (int k = 0; k < size; k++)
                pilot.points[(first + lane) * size + k] =
                    point[get_target_coordinate(proposal, k)][lane];
            pilot.weights[first + lane] = log_densities[lane] - proposal_densities[lane];
            max = fmax(max, pilot.weights[first + lane]);
        }
        if (!target_poll_interrupt(target, "Fitting a proposal", -1))
            return pilot;
    }
    for (int k = 0; k < count; k++)
        total += pilot.weights[k] = exp(pilot.weights[k] - max);
    for (int k = 0; k < count; k++) {
        pilot.weights[k] *= count / total;
        square_total += pilot.weights[k] * pilot.weights[k];
    }
    pilot.efficiency = count / square_total;
    pilot.is_usable = (double)target->imprecise_count <= MAX_IMPRECISE_FRACTION * count &&
                      (count / total < MAX_UNCHECKED_WEIGHT ||
                       estimate_pareto_shape(pilot.weights, count) < MAX_PARETO_K);
    // Truncation (Ionides 2008) keeps one draw from dominating the fit.
    for (int k = 0; k < count; k++)
        pilot.weights[k] = fmin(pilot.weights[k], sqrt(count));
    return pilot;
}

// Returns `old` refitted to `pilot`, whose draws have `weights` in it. The old moments count as a
// few draws, which keeps the covariance regular.
static StudentComponent refit_component(const StudentComponent *old, int size, const Pilot *pilot,
                                        const double *weights) {
    double total = 0, square_total = 0, *deviation = NEW_DOUBLES(size + 1);
    StudentComponent fitted = {0, old->df, NEW_DOUBLES(size + 1),
                               .covariance = NEW_DOUBLES(size * size + 1)};
    for (int k = 0; k < pilot->count; k++) {
        total += weights[k];
        square_total += weights[k] * weights[k];
        for (int i = 0; i < size; i++) {
            deviation[i] = pilot->points[k * size + i] - old->mean[i];
            double scaled = weights[k] * deviation[i];
            fitted.mean[i] += scaled;
            for (int j = 0; j <= i; j++)
                fitted.covariance[i * size + j] += scaled * deviation[j];
        }
    }
    double effective_count = total > 0 && square_total > 0 ? total * total / square_total : 0;
    double fraction = effective_count / (effective_count + 3 * size + 1),
           scale = fraction > 0 ? fraction / total : 0;
    for (int i = 0; i < size; i++) {
        fitted.mean[i] *= scale;
        for (int j = 0; j <= i; j++)
            fitted.covariance[j * size + i] = fitted.covariance[i * size + j] =
                scale * fitted.covariance[i * size + j] - fitted.mean[i] * fitted.mean[j] +
                (1 - fraction) * old->covariance[i * size + j];
    }
    for (int i = 0; i < size; i++)
        fitted.mean[i] += old->mean[i];
    fitted.weight = fmax(total / pilot->count, MIN_COMPONENT_WEIGHT);
    return fitted;
}

// Returns the weights of the draws of `pilot` in the first component of `mixture`, then those in
// the second, and so on.
static const double *split_weights(StudentMixture *mixture, const Pilot *pilot) {
    int count = mixture->count - 1, size = mixture->size;
    if (count == 1)
        return pilot->weights;
    double *weights = NEW_DOUBLES(count * pilot->count);
    Lanes *point = NEW_LANES(size);
    for (int first = 0; first < pilot->count; first += LANE_COUNT) {
        for (int lane = 0; lane < LANE_COUNT; lane++)
            write_lane(point, lane, size, pilot->points + (size_t)(first + lane) * (size_t)size);
        student_mixture_classify(mixture, point);
        for (int c = 0; c < count; c++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                weights[c * pilot->count + first + lane] =
                    pilot->weights[first + lane] * mixture->responsibilities[c][lane];
    }
    return weights;
}

// Returns the mixture after one step of the EM algorithm on `pilot`, or NULL on failure.
static StudentMixture *refit_mixture(StudentMixture *mixture, const Pilot *pilot) {
    int count = mixture->count - 1, size = mixture->size;
    const double *weights = split_weights(mixture, pilot);
    StudentComponent *components = NEW_ARRAY(StudentComponent, count);
    for (int c = 0; c < count; c++)
        components[c] = refit_component(&mixture->components[c], size, pilot,
                                        weights + (size_t)c * (size_t)pilot->count);
    return student_mixture_create(size, count, components, mixture->maps);
}

// Returns the coordinate in which `pilot` is most skewed, given its `weights` in `component`.
static int find_skewed_coordinate(const StudentComponent *component, int size, const Pilot *pilot,
                                  const double *weights) {
    int best = 0;
    double *skews = NEW_DOUBLES(size);
    for (int k = 0; k < pilot->count; k++) {
        const double *point = pilot->points + (size_t)k * (size_t)size;
        for (int i = 0; i < size; i++) {
            double z = (point[i] - component->mean[i]) / sqrt(component->covariance[i * size + i]);
            skews[i] += weights[k] * z * z * z;
        }
    }
    for (int i = 1; i < size; i++)
        best = fabs(skews[i]) > fabs(skews[best]) ? i : best;
    return best;
}

// Replaces each component by several, one sd apart along its most skewed coordinate.
static StudentMixture *split_components(StudentMixture *mixture, const Pilot *pilot) {
    int size = mixture->size, count = 0;
    StudentComponent *components = NULL;
    const double *weights = split_weights(mixture, pilot);
    for (int c = 0; c + 1 < mixture->count; c++) {
        const StudentComponent *old = &mixture->components[c];
        int axis =
            find_skewed_coordinate(old, size, pilot, weights + (size_t)c * (size_t)pilot->count);
        const double *column = old->covariance + (size_t)axis * (size_t)size;
        for (int part = 0; part < SPLIT_COUNT; part++) {
            StudentComponent child = {old->weight, old->df, COPY_ARRAY(old->mean, size, 0),
                                      .covariance = COPY_ARRAY(old->covariance, size * size, 0)};
            for (int k = 0; k < size; k++)
                child.mean[k] += (part - 1) * column[k] / sqrt(column[axis]);
            for (int k = 0; k < size * size; k++)
                child.covariance[k] -= column[k / size] * column[k % size] / (2 * column[axis]);
            APPEND(components, count, child);
        }
    }
    return student_mixture_create(size, count, components, mixture->maps);
}

static StudentMixture *create_laplace_proposal(int size, const PosteriorModes *modes) {
    StudentComponent *components = NEW_ARRAY(StudentComponent, modes->count);
    for (int k = 0; k < modes->count; k++) {
        const PosteriorMode *mode = &modes->items[k];
        components[k] = (StudentComponent){
            fmax(exp(mode->log_mass - modes->items[0].log_mass), MIN_COMPONENT_WEIGHT),
            BASE_DF + size, mode->point, .covariance = cholesky_invert(mode->precision)};
    }
    return student_mixture_create(size, modes->count, components, NULL);
}

// Returns `mixture` with its maps fitted to `pilot` if `fits_maps`, and replaces the points of
// `pilot` by their images.
static StudentMixture *map_pilot(const StudentMixture *mixture, Pilot *pilot, bool fits_maps) {
    size_t size = (size_t)mixture->size;
    SkewMap *maps = NEW_ARRAY(SkewMap, size + 1);
    for (size_t k = 0; k < size; k++) {
        double *values = pilot->points + k;
        if (fits_maps || mixture->maps)
            maps[k] = fits_maps ? fit_skew_map(pilot->count, values, size, pilot->weights)
                                : mixture->maps[k];
        for (size_t row = 0; maps[k].scale > 0 && row < (size_t)pilot->count; row++)
            values[row * size] = apply_skew_map(maps[k], values[row * size]);
    }
    StudentMixture *mapped = COPY(mixture);
    mapped->maps = maps;
    return mapped;
}

static int get_pilot_size(const StudentMixture *mixture) {
    return MIN_PILOT_DRAWS + PILOT_DRAWS_PER_DIMENSION * mixture->size * (1 + mixture->count / 3);
}

// Returns the best of `initial` and its refits, or NULL if none is efficient enough.
static Proposal *improve_proposal(Proposal initial, int mode_count, RandomGenerator *random) {
    Proposal proposal = initial, *best = NULL;
    int dimension = initial.target->dimension;
    bool can_split = dimension > 0 && dimension <= MAX_SPLIT_DIMENSION;
    double min_efficiency = can_split         ? MIN_EFFICIENCY
                            : initial.laplace ? MIN_CONDITIONAL_EFFICIENCY
                                              : MIN_UNSPLIT_EFFICIENCY;
    double best_efficiency = min_efficiency;
    for (int round = 0; proposal.mixture && round < MAX_ROUNDS; round++) {
        StudentMixture *mixture = proposal.mixture;
        Pilot pilot = draw_pilot(&proposal, get_pilot_size(mixture), random);
        pilot.efficiency *= round == 0 ? LAPLACE_DISCOUNT : 1;
        if (pilot.is_usable && pilot.efficiency > best_efficiency) {
            best = COPY(&proposal);
            best_efficiency = pilot.efficiency;
        }
        if (best_efficiency > TARGET_EFFICIENCY || round + 1 == MAX_ROUNDS ||
            !(pilot.efficiency > (can_split ? 0 : min_efficiency * fmin(round / 2.0, 1))))
            break;
        mixture = refit_mixture(map_pilot(mixture, &pilot, mixture->count == 2), &pilot);
        if (mixture && round == 2 && (can_split || initial.laplace) && mode_count <= SPLIT_COUNT)
            mixture = split_components(mixture, &pilot);
        for (int k = 1; mixture && mixture->count > 2 && k < EM_ITERATIONS; k++)
            mixture = refit_mixture(mixture, &pilot);
        proposal.mixture = mixture;
    }
    return best;
}

// Returns the marginal of the scales of `laplace` in the approximation at its mode.
static StudentMixture *create_scale_mixture(const ConditionalLaplace *laplace) {
    int size = laplace->count;
    StudentComponent component = {1, BASE_DF + size, NEW_DOUBLES(size),
                                  .covariance = NEW_DOUBLES(size * size)};
    double *column = NEW_DOUBLES(laplace->target->dimension);
    for (int i = 0; i < size; i++) {
        component.mean[i] = laplace->mode->point[laplace->coordinates[i]];
        cholesky_invert_column(laplace->mode->precision, laplace->coordinates[i], column);
        for (int j = 0; j < size; j++)
            component.covariance[i * size + j] = column[laplace->coordinates[j]];
    }
    return student_mixture_create(size, 1, &component, NULL);
}

Proposal *fit_proposal(Target *target, const PosteriorModes *modes, RandomGenerator *random) {
    ConditionalLaplace *laplace =
        modes->count == 1 ? conditional_laplace_create(target, modes->items) : NULL;
    Proposal *proposal = laplace
                             ? improve_proposal((Proposal){target, create_scale_mixture(laplace),
                                                           laplace, NEW_DOUBLES(target->dimension)},
                                                1, random)
                             : NULL;
    if (proposal || has_error() || target->dimension > MAX_MIXTURE_DIMENSION)
        return proposal;
    return improve_proposal(
        (Proposal){target, .mixture = create_laplace_proposal(target->dimension, modes)},
        modes->count, random);
}

// Returns `mixture` with a component at each of `count` mapped `points`, shaped like the nearest.
static StudentMixture *add_components(StudentMixture *mixture, int count, double *const *points) {
    int total = mixture->count - 1;
    StudentComponent *components = COPY_ARRAY(mixture->components, total, count);
    for (int k = 0; k < count && total < MAX_COMPONENTS; k++) {
        student_mixture_classify(mixture, broadcast_vector(mixture->size, points[k]));
        int nearest = 0;
        for (int c = 1; c + 1 < mixture->count; c++)
            nearest = mixture->responsibilities[c][0] > mixture->responsibilities[nearest][0]
                          ? c
                          : nearest;
        StudentComponent *added = &components[total++];
        *added = components[nearest];
        added->weight = NEW_COMPONENT_WEIGHT;
        added->mean = COPY_ARRAY(points[k], mixture->size, 1);
    }
    return student_mixture_create(mixture->size, total, components, mixture->maps);
}

// Incremental mixture importance sampling (Raftery and Bao 2010), with EM steps.
Proposal *refine_proposal(const Proposal *proposal, int count, const double *const *points,
                          RandomGenerator *random) {
    Proposal refined = *proposal;
    int size = refined.mixture->size;
    double **centres = NEW_ARRAY(double *, count + 1);
    for (int k = 0; k < count; k++) {
        centres[k] = NEW_DOUBLES(size + 1);
        for (int i = 0; i < size; i++)
            centres[k][i] =
                apply_skew_map(refined.mixture->maps ? refined.mixture->maps[i] : (SkewMap){0},
                               points[k][get_target_coordinate(&refined, i)]);
    }
    for (int round = 0; round < REFINEMENT_ROUNDS; round++) {
        if (!(refined.mixture = add_components(refined.mixture, count, centres)))
            return NULL;
        Pilot pilot = draw_pilot(&refined, REFINEMENT_PILOT_DRAWS, random);
        StudentMixture *mixture =
            pilot.efficiency > 0 ? map_pilot(refined.mixture, &pilot, false) : NULL;
        for (int k = 0; mixture && k < REFINEMENT_EM_ITERATIONS; k++)
            mixture = refit_mixture(mixture, &pilot);
        if (!(refined.mixture = mixture))
            return NULL;
        size_t heaviest = gsl_stats_max_index(pilot.weights, 1, (size_t)pilot.count);
        centres[0] = pilot.points + heaviest * (size_t)size;
        count = pilot.weights[heaviest] > MAX_UNCHECKED_WEIGHT;
    }
    return COPY(&refined);
}
