// Chebyshev interpolation. GSL's version is not used because its nodes are not nested and it cannot
// take precomputed values.
#include "numeric/chebyshev.h"

#include <math.h>

enum { COSINE_PERIOD = 2 * CHEBYSHEV_MAX_DEGREE };

static const double *get_cosine_table(void) {
    static double table[COSINE_PERIOD];
    if (table[0] == 0)
        for (int k = 0; k < COSINE_PERIOD; k++)
            table[k] = sin(M_PI * (CHEBYSHEV_MAX_DEGREE - 2 * k) / COSINE_PERIOD);
    return table;
}

double chebyshev_get_node(int k) {
    return -get_cosine_table()[k];
}

void chebyshev_fit(int degree, const double *values, double *coefficients) {
    const double *cosine = get_cosine_table();
    int stride = CHEBYSHEV_MAX_DEGREE / degree, middle = CHEBYSHEV_MAX_DEGREE / 2;
    // Even coefficients depend only on the even part of the function, odd ones on the odd part.
    double parts[2][CHEBYSHEV_MAX_DEGREE / 2 + 1];
    for (int k = 0; k <= middle; k += stride) {
        double weight = (k == 0 || k == middle ? 1.0 : 2.0) / degree;
        parts[0][k] = weight * (values[CHEBYSHEV_MAX_DEGREE - k] + values[k]);
        parts[1][k] = weight * (values[CHEBYSHEV_MAX_DEGREE - k] - values[k]);
    }
    for (int j = 0; j <= degree; j++) {
        double sum = 0;
        for (int k = 0; k <= middle; k += stride)
            sum += parts[j % 2][k] * cosine[(unsigned)(j * k) % COSINE_PERIOD];
        coefficients[j] = j == 0 || j == degree ? sum / 2 : sum;
    }
}

static double find_max_coefficient(const double *coefficients, int first, int last) {
    double largest = 0;
    for (int j = first; j <= last; j++)
        largest = fmax(largest, fabs(coefficients[j]));
    return largest;
}

double chebyshev_estimate_decay(int degree, const double *coefficients) {
    double last = find_max_coefficient(coefficients, degree - degree / 4 + 1, degree);
    double previous = find_max_coefficient(coefficients, degree / 2 + 1, degree - degree / 4);
    return last < previous ? last / previous : 1;
}

double chebyshev_estimate_error(int degree, const double *coefficients) {
    // The coefficients of a kink oscillate, so the last ones may be small by chance.
    double envelope = find_max_coefficient(coefficients, degree - degree / 4 + 1, degree) *
                      chebyshev_estimate_decay(degree, coefficients);
    return fmax(fmax(envelope, fabs(coefficients[degree - 2]) / 4),
                find_max_coefficient(coefficients, degree - 1, degree));
}

double chebyshev_evaluate(int degree, const double *coefficients, double t) {
    double next = 0, second_next = 0;
    for (int j = degree; j > 0; j--) {
        double current = 2 * t * next - second_next + coefficients[j];
        second_next = next;
        next = current;
    }
    return t * next - second_next + coefficients[0];
}

double chebyshev_integrate(int degree, const double *coefficients, double t) {
    if (t == 1) {
        double sum = 0;
        for (int j = 0; j <= degree; j += 2)
            sum += 2 * coefficients[j] / (1 - j * j);
        return sum;
    }
    double antiderivative[CHEBYSHEV_MAX_DEGREE + 2] = {0};
    for (int j = 1; j <= degree + 1; j++) {
        double previous = j == 1 ? 2 * coefficients[0] : coefficients[j - 1];
        antiderivative[j] = (previous - (j < degree ? coefficients[j + 1] : 0)) / (2 * j);
        antiderivative[0] += j % 2 ? antiderivative[j] : -antiderivative[j];
    }
    return chebyshev_evaluate(degree + 1, antiderivative, t);
}

double chebyshev_get_weight(int degree, int k) {
    double sum = 0;
    for (int j = 0; j <= degree; j += 2)
        sum += (j % degree ? 2 : 1) * get_cosine_table()[j * k % COSINE_PERIOD] / (1 - j * j);
    return (k % CHEBYSHEV_MAX_DEGREE ? 2 : 1) * sum / degree;
}
