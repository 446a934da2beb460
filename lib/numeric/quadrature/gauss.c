// Builds Gauss rules. The panels of a mode region define a discrete measure; the Stieltjes
// procedure gives its orthogonal polynomials, whose zeros are the nodes. GSL has such rules only
// for classical weights.
#include "eval/gsl.h"
#include "numeric/chebyshev.h"
#include "numeric/quadrature/density_internal.h"
#include "runtime/heap.h"

#include <gsl/gsl_eigen.h>
#include <math.h>

// The polynomials are in asinh(w/scale), so that a heavy tail does not move the nodes far from the
// mode.
static const double ASINH_SCALE = 4; // in mode widths

typedef struct {
    Points points, masses;
    double total, scale;
} DiscreteMeasure;

static void add_cell(DiscreteMeasure *measure, const DensityCell *cell) {
    const Panel *panel = cell->panel;
    double scale = fabs(panel->outer - panel->inner) / 2 * cell->mass / panel->mass;
    for (int k = 0; k <= CHEBYSHEV_MAX_DEGREE; k += CHEBYSHEV_MAX_DEGREE / panel->degree) {
        double t = chebyshev_get_node(k);
        double mass = scale * chebyshev_get_weight(panel->degree, k) *
                      chebyshev_evaluate(panel->degree, panel->coefficients, t);
        if (!(mass > 0))
            continue;
        points_add(&measure->points, asinh(panel_get_node(panel, k) / measure->scale));
        points_add(&measure->masses, mass);
        measure->total += mass;
    }
}

// Fills `matrix` with the three-term recurrence of `measure`. Each polynomial is stored as its
// values times √mass.
static void fill_jacobi_matrix(const DiscreteMeasure *measure, gsl_matrix *matrix) {
    int count = measure->points.count;
    const double *points = measure->points.items;
    double *current = NEW_DOUBLES(count), *previous = NEW_DOUBLES(count), off_diagonal = 0;
    for (int k = 0; k < count; k++)
        current[k] = sqrt(measure->masses.items[k] / measure->total);
    for (size_t j = 0; j < matrix->size1; j++) {
        double diagonal = 0, squared_norm = 0;
        for (int k = 0; k < count; k++)
            diagonal += points[k] * current[k] * current[k];
        gsl_matrix_set(matrix, j, j, diagonal);
        if (j)
            gsl_matrix_set(matrix, j, j - 1, off_diagonal);
        for (int k = 0; k < count; k++) {
            double next = (points[k] - diagonal) * current[k] - off_diagonal * previous[k];
            previous[k] = current[k];
            current[k] = next;
            squared_norm += next * next;
        }
        off_diagonal = sqrt(squared_norm);
        for (int k = 0; k < count; k++)
            current[k] /= off_diagonal;
    }
}

// Returns the weight of the node `zero` of the rule of `matrix`, by the Christoffel formula.
static double compute_node_weight(const gsl_matrix *matrix, double zero) {
    double previous = 0, current = 1, total = 1, below = 0;
    for (size_t j = 0; j + 1 < matrix->size1; j++) {
        double above = gsl_matrix_get(matrix, j + 1, j);
        double next = ((zero - gsl_matrix_get(matrix, j, j)) * current - below * previous) / above;
        previous = current;
        current = next;
        below = above;
        total += next * next;
    }
    return 1 / total;
}

static void add_nodes(GaussRule *rule, const DiscreteMeasure *measure,
                      const VariableTransform *transform, size_t size) {
    gsl_matrix_view matrix = gsl_matrix_view_array(NEW_DOUBLES(size * size), size, size);
    gsl_matrix_view copy = gsl_matrix_view_array(NEW_DOUBLES(size * size), size, size);
    gsl_vector_view zeros = gsl_vector_view_array(NEW_DOUBLES(size), size);
    fill_jacobi_matrix(measure, &matrix.matrix);
    gsl_matrix_memcpy(&copy.matrix, &matrix.matrix);
    disable_gsl_error_handler();
    gsl_eigen_symm_workspace *workspace = gsl_eigen_symm_alloc(size);
    gsl_eigen_symm(&copy.matrix, &zeros.vector, workspace);
    gsl_eigen_symm_free(workspace);
    for (size_t k = 0; k < size; k++) {
        double zero = gsl_vector_get(&zeros.vector, k);
        APPEND(rule->nodes, rule->count,
               (GaussNode){transform_to_x(transform, measure->scale * sinh(zero)),
                           measure->total * compute_node_weight(&matrix.matrix, zero), false});
    }
}

static void add_tail_probe(GaussRule *rule, const Density *density, const DensityCell *cell) {
    const Panel *panel = cell->panel;
    bool is_tail = isinf(panel->outer);
    double mass = is_tail ? cell->mass : exp(panel->log_neglected - density->mass.log);
    double x = panel_to_x(panel, is_tail ? panel->inner : panel->outer);
    if (mass > 0)
        APPEND(rule->nodes, rule->count, (GaussNode){x, mass, true});
}

GaussRule build_gauss_rule(Density *density, int node_count) {
    GaussRule rule = {0};
    if (density->integrand.integer || !density_normalize(density))
        return rule;
    DiscreteMeasure measure = {0};
    for (int k = 0; k < density->cell_count; k++) {
        const DensityCell *cell = &density->cells[k];
        const ModeRegion *region = cell->panel->region;
        measure.scale = ASINH_SCALE * region->width;
        add_tail_probe(&rule, density, cell);
        if (isfinite(cell->panel->outer))
            add_cell(&measure, cell);
        if (k + 1 < density->cell_count && cell[1].panel->region == region)
            continue;
        // The recurrence loses accuracy as the degree approaches the number of points in `measure`.
        if (measure.points.count > 0)
            add_nodes(&rule, &measure, &region->transform,
                      (size_t)fmin(node_count, (measure.points.count + 1) / 2.0));
        measure = (DiscreteMeasure){0};
    }
    return rule;
}
