// Random variates from GSL's Mersenne Twister, or from xoshiro256++ (Blackman and Vigna 2021). GSL
// calls its generator through a pointer for every 32 bits, which would be half of a sampler's time.
#include "numeric/random.h"

#include "runtime/heap.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_rng.h>
#include <math.h>
#include <stdint.h>

enum { LAYER_COUNT = 256 };
// Where the tail of a normal ziggurat of LAYER_COUNT layers starts, and the area of each layer
// (Marsaglia and Tsang 2000).
static const double TAIL_START = 3.6541528853610088, LAYER_AREA = 0.00492867323399;

typedef struct {
    uint64_t words[4];
    double widths[LAYER_COUNT + 1], heights[LAYER_COUNT + 1]; // of the layers, from the lowest
} FastState;

struct RandomGenerator {
    gsl_rng generator;
    FastState *fast; // the state of `generator` if that is xoshiro256++, and otherwise NULL
};

static inline uint64_t rotate_left(uint64_t word, unsigned count) {
    return (word << count) | (word >> (64U - count));
}

static inline uint64_t draw_word(uint64_t *words) {
    uint64_t result = rotate_left(words[0] + words[3], 23) + words[0], shifted = words[1] << 17U;
    words[2] ^= words[0];
    words[3] ^= words[1];
    words[1] ^= words[2];
    words[0] ^= words[3];
    words[2] ^= shifted;
    words[3] = rotate_left(words[3], 45);
    return result;
}

// Unlike memcpy, this lets either array stay in registers.
static inline void copy_words(uint64_t *to, const uint64_t *from) {
    to[0] = from[0];
    to[1] = from[1];
    to[2] = from[2];
    to[3] = from[3];
}

static unsigned long draw_fast_integer(void *state) {
    return draw_word(((FastState *)state)->words) >> 32U;
}

static inline double convert_to_uniform(uint64_t word) {
    return ((double)(int64_t)(word >> 12U) + 0.5) * 0x1p-52;
}

static double draw_fast_uniform(void *state) {
    return convert_to_uniform(draw_word(((FastState *)state)->words));
}

// Returns the variate for `x`, which is outside the rectangle of `layer` that lies wholly under the
// density, or NaN if it is rejected.
__attribute__((noinline)) static double resolve_layer_edge(FastState *state, unsigned layer,
                                                           double x) {
    if (layer > 0) {
        double lower = state->heights[layer], upper = state->heights[layer + 1];
        return lower + (upper - lower) * draw_fast_uniform(state) < exp(-x * x / 2) ? x : NAN;
    }
    for (;;) {
        double excess = -log(draw_fast_uniform(state)) / TAIL_START;
        if (-2 * log(draw_fast_uniform(state)) > excess * excess)
            return copysign(TAIL_START + excess, x);
    }
}

// `words` are those of `state`, or a copy that can stay in registers.
__attribute__((always_inline)) static inline double draw_fast_normal(FastState *state,
                                                                     uint64_t *words) {
    for (;;) {
        uint64_t word = draw_word(words);
        unsigned layer = word % LAYER_COUNT;
        double x = ((double)(int64_t)(word >> 11U) * 0x1p-52 - 1) * state->widths[layer];
        if (fabs(x) < state->widths[layer + 1])
            return x;
        copy_words(state->words, words);
        x = resolve_layer_edge(state, layer, x);
        copy_words(words, state->words);
        if (!isnan(x))
            return x;
    }
}

// The method of Marsaglia and Tsang (2000), with a squeeze that tightens as the shape grows: the
// log of the acceptance probability is at least −z⁴/(108·d·min(root, 1)⁴).
static void fill_fast_gamma(FastState *state, double shape, int count, double *values) {
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    uint64_t words[LENGTH(state->words)];
    copy_words(words, state->words);
    for (int k = 0; k < count;) {
        double z = draw_fast_normal(state, words), root = 1 + c * z, cube = root * root * root;
        if (root <= 0)
            continue;
        double u = convert_to_uniform(draw_word(words)), fourth = cube * root;
        // This is min(fourth, 1), without a branch that would be mispredicted half of the time.
        fourth = (fourth + 1 - fabs(fourth - 1)) / 2;
        if (z * z * z * z < 108 * d * fourth * (1 - u) ||
            log(u) < z * z / 2 + d * (1 - cube + log(cube)))
            values[k++] = d * cube;
    }
    copy_words(state->words, words);
}

RandomGenerator *random_create_fast(unsigned long seed) {
    static const gsl_rng_type type = {"xoshiro256++",    UINT32_MAX, 0,
                                      sizeof(FastState), NULL,       draw_fast_integer,
                                      draw_fast_uniform};
    FastState *state = heap_alloc_bytes(sizeof(FastState));
    RandomGenerator *random = random_create(seed);
    for (int k = 0; k < 2 * LENGTH(state->words); k++)
        state->words[k / 2] = state->words[k / 2] << 32U | gsl_rng_get(&random->generator);
    state->heights[1] = exp(-TAIL_START * TAIL_START / 2);
    state->widths[0] = LAYER_AREA / state->heights[1];
    state->widths[1] = TAIL_START;
    for (int k = 2; k < LAYER_COUNT; k++) {
        state->heights[k] = state->heights[k - 1] + LAYER_AREA / state->widths[k - 1];
        state->widths[k] = sqrt(-2 * log(state->heights[k]));
    }
    state->heights[LAYER_COUNT] = 1;
    *random = (RandomGenerator){{&type, state}, state};
    return random;
}

RandomGenerator *random_create(unsigned long seed) {
    RandomGenerator *random = NEW(RandomGenerator);
    random->generator = (gsl_rng){gsl_rng_mt19937, heap_alloc_bytes(gsl_rng_mt19937->size)};
    gsl_rng_set(&random->generator, seed);
    return random;
}

double random_draw_uniform(RandomGenerator *random) {
    if (random->fast)
        return draw_fast_uniform(random->fast);
    double high = (double)(gsl_rng_get(&random->generator) >> 6U);
    double low = (double)(gsl_rng_get(&random->generator) >> 6U);
    return (high * 0x1p26 + low + 0.5) * 0x1p-52;
}

int random_draw_index(RandomGenerator *random, int count) {
    return (int)(random_draw_uniform(random) * count);
}

double random_draw_log_gamma(RandomGenerator *random, double shape) {
    // A Gamma(a) variate is a Gamma(a + 1) variate times U^(1/a), which underflows for small a.
    double log_factor = shape < 1 ? log(gsl_rng_uniform_pos(&random->generator)) / shape : 0;
    return log_factor + log(gsl_ran_gamma(&random->generator, shape + (shape < 1), 1));
}

double random_draw_logit_beta(RandomGenerator *random, double a, double b) {
    if (a > 1 || b > 1) {
        double log_x = random_draw_log_gamma(random, a);
        return log_x - random_draw_log_gamma(random, b);
    }
    // Jöhnk's method: X/(X + Y) for X = U^(1/a) and Y = V^(1/b), given X + Y ≤ 1.
    for (;;) {
        double log_x = log(gsl_rng_uniform_pos(&random->generator)) / a;
        double log_y = log(gsl_rng_uniform_pos(&random->generator)) / b;
        if (exp(log_x) + exp(log_y) <= 1)
            return log_x - log_y;
    }
}

double random_draw_student(RandomGenerator *random, double df) {
    return gsl_ran_tdist(&random->generator, df);
}

double random_draw_normal(RandomGenerator *random) {
    return random->fast ? draw_fast_normal(random->fast, random->fast->words)
                        : gsl_ran_gaussian_ziggurat(&random->generator, 1);
}

void random_fill_gamma(RandomGenerator *random, double shape, int count, double *values) {
    if (random->fast && shape >= 1) {
        fill_fast_gamma(random->fast, shape, count, values);
        return;
    }
    for (int k = 0; k < count; k++)
        values[k] = shape < 1 ? exp(random_draw_log_gamma(random, shape))
                              : gsl_ran_gamma(&random->generator, shape, 1);
}

double random_draw_gamma(RandomGenerator *random, double shape) {
    double value = 0;
    random_fill_gamma(random, shape, 1, &value);
    return value;
}

void random_fill_uniform(RandomGenerator *random, int count, double *values) {
    for (int k = 0; k < count; k++)
        values[k] = draw_fast_uniform(random->fast);
}

void random_fill_normal(RandomGenerator *random, int count, double *values) {
    FastState *state = random->fast;
    uint64_t words[LENGTH(state->words)];
    copy_words(words, state->words);
    for (int k = 0; k < count; k++)
        values[k] = draw_fast_normal(state, words);
    copy_words(state->words, words);
}
