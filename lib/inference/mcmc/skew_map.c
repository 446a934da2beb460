#include "inference/mcmc/skew_map.h"

#include <math.h>

enum { SECANT_STEPS = 3 };
// A smaller skewness is within the noise of a pilot sample, and costs little efficiency.
static const double MIN_SKEWNESS = 0.15;
// The power differs from 1 by at most this, which makes an exponential tail lighter than normal.
static const double MAX_POWER_CHANGE = 0.7;
// The skewness that a unit change of the power removes from a nearly normal sample.
static const double SKEWNESS_PER_POWER = 1.6;

double apply_skew_map(SkewMap map, double x) {
    if (map.scale == 0)
        return x;
    double t = (x - map.centre) / map.scale, power = t >= 0 ? map.power : 2 - map.power;
    return map.centre + map.scale * copysign((pow(1 + fabs(t), power) - 1) / power, t);
}

WIDE_VECTORS void invert_skew_map(SkewMap map, Lanes *z, Lanes *log_density) {
    if (map.scale == 0)
        return;
    Lanes t = (*z - map.centre) / map.scale;
    Lanes power = SELECT_LANES(t >= 0, BROADCAST(map.power), BROADCAST(2 - map.power));
    Lanes log_size = compute_lane_log(1 + power * compute_lane_abs(t)) / power;
    Lanes size = compute_lane_exp(log_size) - 1;
    *log_density += (power - 1) * log_size;
    *z = map.centre + map.scale * SELECT_LANES(t >= 0, size, -size);
}

typedef struct {
    double mean, sd, skewness;
} Shape;

static Shape measure_shape(SkewMap map, int count, const double *values, size_t stride,
                           const double *weights) {
    double sums[4] = {0};
    for (int k = 0; k < count; k++) {
        double x = weights[k] > 0 ? apply_skew_map(map, values[(size_t)k * stride]) - values[0] : 0;
        sums[0] += weights[k];
        sums[1] += weights[k] * x;
        sums[2] += weights[k] * x * x;
        sums[3] += weights[k] * x * x * x;
    }
    double mean = sums[1] / sums[0], variance = sums[2] / sums[0] - mean * mean;
    return (Shape){values[0] + mean, sqrt(variance),
                   (sums[3] / sums[0] - mean * (3 * variance + mean * mean)) / pow(variance, 1.5)};
}

SkewMap fit_skew_map(int count, const double *values, size_t stride, const double *weights) {
    Shape shape = measure_shape((SkewMap){0}, count, values, stride, weights);
    if (!(fabs(shape.skewness) > MIN_SKEWNESS))
        return (SkewMap){0};
    SkewMap map = {shape.mean, shape.sd, 1};
    double skewness = shape.skewness, slope = SKEWNESS_PER_POWER;
    for (int step = 0; step < SECANT_STEPS; step++) {
        double previous_power = map.power, previous_skewness = skewness;
        map.power =
            fmax(1 - MAX_POWER_CHANGE, fmin(1 + MAX_POWER_CHANGE, map.power - skewness / slope));
        if (step + 1 == SECANT_STEPS || map.power == previous_power)
            break;
        skewness = measure_shape(map, count, values, stride, weights).skewness;
        slope = fmax((skewness - previous_skewness) / (map.power - previous_power), 1);
    }
    return map;
}
