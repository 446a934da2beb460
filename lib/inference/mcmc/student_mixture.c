#include "inference/mcmc/student_mixture.h"

#include "runtime/heap.h"

#include <math.h>

// One wide component keeps the importance weights bounded where the others are too narrow.
enum { DEFENSIVE_DF = 3 };
static const double DEFENSIVE_WEIGHT = 0.08, DEFENSIVE_VARIANCE_RATIO = 2;

// Returns the factor that makes a standard normal vector a standard t vector.
static double draw_student_scale(double df, RandomGenerator *random) {
    return sqrt(df / (2 * random_draw_gamma(random, df / 2)));
}

void draw_student_vector(int size, double df, RandomGenerator *random, double *point) {
    double scale = draw_student_scale(df, random);
    random_fill_normal(random, size, point);
    for (int k = 0; k < size; k++)
        point[k] *= scale;
}

double compute_student_log_constant(int size, double df, const Cholesky *precision) {
    return lgamma((df + size) / 2) - lgamma(df / 2) +
           (precision->log_determinant - size * log(M_PI * df)) / 2;
}

// Derives the other fields of `component` from its weight, df and covariance.
static bool finish_component(StudentComponent *component, int size) {
    Cholesky *cholesky = cholesky_create(size, NULL);
    if (!cholesky_factorize(cholesky, COPY_ARRAY(component->covariance, size * size, 1)) ||
        !cholesky_factorize(cholesky, cholesky_invert(cholesky)))
        return false;
    component->precision = cholesky;
    component->log_constant =
        log(component->weight) + compute_student_log_constant(size, component->df, cholesky);
    return true;
}

StudentMixture *student_mixture_create(int size, int count, const StudentComponent *components,
                                       const SkewMap *maps) {
    StudentMixture *mixture = NEW(StudentMixture);
    *mixture = (StudentMixture){
        size,           count + 1, COPY_ARRAY(components, count, 1), maps, NEW_LANES(count + 1),
        NEW_LANES(size)};
    StudentComponent wide = {DEFENSIVE_WEIGHT, DEFENSIVE_DF, NEW_DOUBLES(size + 1),
                             .covariance = NEW_DOUBLES(size * size + 1)};
    double total = 0;
    for (int c = 0; c < count; c++)
        total += components[c].weight;
    for (int c = 0; c < count; c++)
        for (int k = 0; k < size; k++)
            wide.mean[k] += components[c].weight / total * components[c].mean[k];
    for (int c = 0; c < count; c++) {
        const double *mean = components[c].mean;
        for (int k = 0; k < size * size; k++)
            wide.covariance[k] +=
                DEFENSIVE_VARIANCE_RATIO * components[c].weight / total *
                (components[c].covariance[k] +
                 (mean[k / size] - wide.mean[k / size]) * (mean[k % size] - wide.mean[k % size]));
        mixture->components[c].weight *= (1 - DEFENSIVE_WEIGHT) / total;
    }
    mixture->components[count] = wide;
    for (int c = 0; c <= count; c++)
        if (!finish_component(&mixture->components[c], size))
            return NULL;
    return mixture;
}

// Stores the log density at `point` of the first `count` components, and their responsibilities.
WIDE_VECTORS static void compute_log_density(StudentMixture *mixture, int count, const Lanes *point,
                                             Lanes *log_density) {
    Lanes max = BROADCAST(-HUGE_VAL), total = {0}, *terms = mixture->responsibilities;
    for (int c = 0; c < count; c++) {
        const StudentComponent *component = &mixture->components[c];
        Lanes distance;
        cholesky_compute_lane_distances(component->precision, point, component->mean,
                                        mixture->scratch, &distance);
        terms[c] =
            component->log_constant - (component->df + mixture->size) / 2 *
                                          compute_lane_log(1 + distance * (1 / component->df));
        max = SELECT_LANES(terms[c] > max, terms[c], max);
    }
    for (int c = 0; c < count; c++)
        total += terms[c] = compute_lane_exp(terms[c] - max);
    Lanes scale = 1 / total;
    for (int c = 0; c < count; c++)
        terms[c] *= scale;
    *log_density = max + compute_lane_log(total);
}

WIDE_VECTORS void student_mixture_draw(StudentMixture *mixture, RandomGenerator *random,
                                       Lanes *point, Lanes *log_density) {
    const StudentComponent *last = mixture->components + mixture->count - 1;
    const Cholesky *precisions[LANE_COUNT];
    const double *means[LANE_COUNT];
    double scales[LANE_COUNT];
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const StudentComponent *component = mixture->components;
        for (double u = random_draw_uniform(random);
             component < last && (u -= component->weight) > 0;)
            component++;
        precisions[lane] = component->precision;
        means[lane] = component->mean;
        scales[lane] = draw_student_scale(component->df, random);
    }
    random_fill_normal(random, LANE_COUNT * mixture->size, (double *)point);
    cholesky_solve_upper_lanes(precisions, point, mixture->scratch);
    Lanes scale = {scales[0], scales[1], scales[2], scales[3]};
    for (int k = 0; k < mixture->size; k++)
        point[k] = point[k] * scale + (Lanes){means[0][k], means[1][k], means[2][k], means[3][k]};
    compute_log_density(mixture, mixture->count, point, log_density);
    for (int k = 0; mixture->maps && k < mixture->size; k++)
        invert_skew_map(mixture->maps[k], &point[k], log_density);
}

void student_mixture_classify(StudentMixture *mixture, const Lanes *point) {
    compute_log_density(mixture, mixture->count - 1, point, &(Lanes){0});
}
