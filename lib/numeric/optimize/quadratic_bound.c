#include "numeric/optimize/quadratic_bound.h"

#include "eval/gsl.h"

#include <gsl/gsl_linalg.h>

bool solve_positive_definite(int count, double *matrix, const double *right_side,
                             double *solution) {
    gsl_matrix_view factor = gsl_matrix_view_array(matrix, (size_t)count, (size_t)count);
    gsl_vector_view vector = gsl_vector_view_array(solution, (size_t)count);
    disable_gsl_error_handler();
    if (gsl_linalg_cholesky_decomp1(&factor.matrix))
        return false;
    for (int k = 0; k < count; k++)
        solution[k] = right_side[k];
    return !gsl_linalg_cholesky_svx(&factor.matrix, &vector.vector);
}

double quadratic_set_curvature(QuadraticBound *bound, const Interval *hessian,
                               const double *radii) {
    int count = bound->count;
    double max_shift = 0, total = 0;
    for (int i = 0; i < count; i++) {
        double *row = &bound->curvature[(size_t)i * (size_t)count], uncertainty = 0,
               off_diagonal = 0;
        for (int j = 0; j < count; j++) {
            double area = radii[i] * radii[j];
            Interval entry = area > 0 ? hessian[get_hessian_index(i, j)] : (Interval){0, 0};
            row[j] = -area * (i == j ? entry.hi : (entry.lo / 2 + entry.hi / 2));
            uncertainty += i == j ? 0 : area * interval_get_width(entry) / 2;
            off_diagonal += i == j ? 0 : fabs(row[j]);
        }
        row[i] = radii[i] > 0 ? row[i] - uncertainty : 1;
        max_shift = fmax(max_shift, off_diagonal - row[i]);
        total += off_diagonal + fabs(row[i]);
    }
    return isfinite(total) ? max_shift + DBL_EPSILON * total + DBL_MIN : NAN;
}

bool quadratic_solve_shifted(const QuadraticBound *bound, double shift, double *offset) {
    size_t count = (size_t)bound->count;
    double factor[MAX_HESSIAN_SIZE];
    for (size_t k = 0; k < count * count; k++)
        factor[k] = bound->curvature[k] + (k % (count + 1) ? 0 : shift);
    return solve_positive_definite(bound->count, factor, bound->slope, offset);
}

static double compute_bound_slope(const QuadraticBound *bound, double shift, const double *offset,
                                  int i) {
    double slope = bound->slope[i] - shift * offset[i];
    for (int j = 0; j < bound->count; j++)
        slope -= bound->curvature[i * bound->count + j] * offset[j];
    return slope;
}

double quadratic_maximize(const QuadraticBound *bound, double shift, double *offset) {
    enum { SWEEP_COUNT = 8 };
    int count = bound->count;
    double unconstrained = 0, tangent = 0;
    for (int i = 0; i < count; i++) {
        unconstrained += bound->slope[i] * offset[i] / 2;
        offset[i] = fmin(fmax(offset[i], -1), 1);
    }
    for (int k = 0; k < SWEEP_COUNT * count; k++) {
        int i = k % count;
        double step = compute_bound_slope(bound, shift, offset, i) /
                      (bound->curvature[i * count + i] + shift);
        offset[i] = select_min(select_max(offset[i] + step, -1), 1);
    }
    for (int i = 0; i < count; i++) {
        double slope = compute_bound_slope(bound, shift, offset, i);
        tangent += (bound->slope[i] - slope) * offset[i] / 2 + fabs(slope);
    }
    return fmin(tangent, unconstrained) + shift * count / 2;
}
