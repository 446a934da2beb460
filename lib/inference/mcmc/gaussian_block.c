// Each class is reduced to its sufficient statistics. Variables are numbered in their order of
// elimination, and the precision matrix is stored by columns of its Cholesky factor. Each column
// has its diagonal entry, the nonzeros below that, and then the linear term as the row `size`.
#include "inference/mcmc/gaussian_block.h"

#include "inference/mcmc/cholesky.h"
#include "inference/mcmc/predictor.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

enum { MAX_BLOCK_SIZE = 2000 };
// The weighted sum of squares cancels in the integral. Beyond this, its rounding error nears 0.01.
static const double MAX_SUM_OF_SQUARES = 1e13;

// One nonzero statistic of a class. It adds `form_value`·x[`row`]·x[`column`] to Q.
typedef struct {
    int position, row, column;
    double value, form_value;
} Entry;

typedef struct {
    int entry_count;
    Entry *entries;
    double sum_of_squares; // Q at the reference
} RowClass;

typedef struct GaussianSystem {
    int size;
    int *slots, *columns; // the slot of each column, and the column of each slot
    int *starts, *rows;   // column k has the positions from starts[k] to starts[k + 1]
    RowClass *classes;
    double *reference; // x is β minus this, which keeps the sums of squares small
    // The factor, with the reciprocals of its diagonal, and with L⁻¹ times the linear term.
    Lanes *factor;
    Lanes *diagonal;   // of the precision matrix
    Lanes *deviations; // x at the latest draw, followed by −1
    Lanes sum_of_squares, cancellation;
} GaussianSystem;

// Numbers the columns, and finds the nonzeros of the factor.
static void analyze_pattern(GaussianSystem *system, ProductList products) {
    int size = system->size;
    double *pattern = NEW_DOUBLES(size * size + 1);
    for (int k = 0; k < size; k++)
        pattern[k * size + k] = 1;
    for (const ResidualProduct *p = products.items; p < products.items + products.count; p++)
        for (int i = 0; i < p->left->count; i++)
            for (int j = 0; j < p->right->count; j++) {
                int a = system->columns[p->left->slots[i]], b = system->columns[p->right->slots[j]];
                pattern[a * size + b] = pattern[b * size + a] = 1;
            }
    const Cholesky *symbolic = cholesky_create(size, pattern);
    const int *slots = system->slots;
    system->slots = NEW_INTS(size + 1);
    system->starts = NEW_INTS(size + 1);
    system->rows = NEW_INTS(symbolic->starts[size] + 2 * size + 1);
    for (int k = 0, position = 0; k < size; k++) {
        system->slots[k] = slots[symbolic->order[k]];
        system->columns[system->slots[k]] = k;
        system->rows[position++] = k;
        for (int i = symbolic->starts[k]; i < symbolic->starts[k + 1]; i++)
            system->rows[position++] = symbolic->ranks[symbolic->rows[i]];
        system->rows[position++] = size;
        system->starts[k + 1] = position;
    }
}

static int find_position(const GaussianSystem *system, int row, int column) {
    int position = system->starts[column];
    for (int count = system->starts[column + 1] - position; count > 1; count -= count / 2)
        position += system->rows[position + count / 2] <= row ? count / 2 : 0;
    return position;
}

typedef struct {
    const GaussianSystem *system;
    RowClass *owner;
    int *indices; // for each position, 1 plus the index of its entry in `owner`, or 0
} ClassBuilder;

// Adds `value` to the entries (`a`, `b`) and (`b`, `a`) of the matrix of the class.
static void add_symmetric_entry(ClassBuilder *builder, int a, int b, double value) {
    int row = a > b ? a : b, column = a > b ? b : a;
    int position = find_position(builder->system, row, column);
    RowClass *owner = builder->owner;
    if (!builder->indices[position]) {
        APPEND(owner->entries, owner->entry_count, (Entry){position, row, column, 0, 0});
        builder->indices[position] = owner->entry_count;
    }
    Entry *entry = &owner->entries[builder->indices[position] - 1];
    entry->value += a == b ? 2 * value : value;
    entry->form_value += 2 * value;
}

static double evaluate_at_reference(const GaussianSystem *system, const Residual *residual) {
    double value = residual->offset;
    for (int k = 0; k < residual->count; k++)
        value += residual->coefficients[k] * system->reference[system->columns[residual->slots[k]]];
    return value;
}

static void add_product(ClassBuilder *builder, const ResidualProduct *product) {
    const GaussianSystem *system = builder->system;
    const Residual *left = product->left, *right = product->right;
    double left_value = evaluate_at_reference(system, left),
           right_value = evaluate_at_reference(system, right), half = product->multiple / 2;
    builder->owner->sum_of_squares += product->multiple * left_value * right_value;
    for (int j = 0; j < right->count; j++)
        add_symmetric_entry(builder, system->columns[right->slots[j]], system->size,
                            -half * right->coefficients[j] * left_value);
    for (int i = 0; i < left->count; i++) {
        int column = system->columns[left->slots[i]];
        double scaled = half * left->coefficients[i];
        add_symmetric_entry(builder, column, system->size, -scaled * right_value);
        for (int j = 0; j < right->count; j++)
            add_symmetric_entry(builder, column, system->columns[right->slots[j]],
                                scaled * right->coefficients[j]);
    }
}

static void reduce_classes(GaussianSystem *system, ProductList products, int class_count) {
    // Linked lists of the products of each class; 0 ends a list, and k + 1 denotes product k.
    int *heads = NEW_INTS(class_count + 1), *next = NEW_INTS(products.count + 1);
    for (int k = 0; k < products.count; k++) {
        next[k] = heads[products.items[k].class_index];
        heads[products.items[k].class_index] = k + 1;
    }
    system->classes = NEW_ARRAY(RowClass, class_count + 1);
    ClassBuilder builder = {system, .indices = NEW_INTS(system->starts[system->size] + 1)};
    for (int c = 0; c < class_count; c++) {
        builder.owner = &system->classes[c];
        for (int k = heads[c]; k; k = next[k - 1])
            add_product(&builder, &products.items[k - 1]);
        for (int k = 0; k < builder.owner->entry_count; k++)
            builder.indices[builder.owner->entries[k].position] = 0;
    }
}

// A pivot is its diagonal entry minus other terms, and `cancellation` sums their ratios.
static bool is_definite(const GaussianSystem *system, int lane) {
    return system->cancellation[lane] * MIN_RELATIVE_PIVOT < 1;
}

static bool is_precise(const GaussianSystem *system, int lane) {
    return is_definite(system, lane) && system->sum_of_squares[lane] < MAX_SUM_OF_SQUARES;
}

GaussianBlock *gaussian_block_create(const ModelGraph *graph, ProductList products, int class_count,
                                     const double *typical_weights) {
    GaussianSystem *system = NEW(GaussianSystem);
    system->columns = NEW_INTS(graph->slot_count + 1);
    for (int slot = 0; slot < graph->slot_count; slot++) {
        system->columns[slot] = system->size;
        if (is_location_variable(graph_get_slot_variable(graph, slot)))
            APPEND(system->slots, system->size, slot);
    }
    if (system->size > MAX_BLOCK_SIZE)
        return NULL;
    analyze_pattern(system, products);
    system->reference = NEW_DOUBLES(system->size + 1);
    system->factor = NEW_LANES(system->starts[system->size] + 1);
    system->diagonal = NEW_LANES(system->size + 1);
    system->deviations = NEW_LANES(system->size + 1);
    system->deviations[system->size] -= 1;
    GaussianBlock block = {class_count, NEW_LANES(class_count + 1), system};
    for (int c = 0; c < class_count; c++)
        block.weights[c] += typical_weights[c];
    // The reference is the mean at the typical weights.
    reduce_classes(system, products, class_count);
    gaussian_block_factorize(&block);
    if (!is_definite(system, 0))
        return NULL;
    gaussian_block_draw(&block, NULL, NEW_LANES(graph->slot_count));
    for (int k = 0; k < system->size; k++)
        system->reference[k] = system->deviations[k][0];
    reduce_classes(system, products, class_count);
    return COPY(&block);
}

WIDE_VECTORS static void accumulate_classes(const GaussianBlock *block) {
    GaussianSystem *system = block->system;
    Lanes *factor = system->factor;
    memset(factor, 0, sizeof(Lanes) * (size_t)system->starts[system->size]);
    system->sum_of_squares = (Lanes){0};
    for (int c = 0; c < block->class_count; c++) {
        RowClass owner = system->classes[c];
        Lanes weight = block->weights[c];
        system->sum_of_squares += weight * owner.sum_of_squares;
        for (int k = 0; k < owner.entry_count; k++)
            factor[owner.entries[k].position] += weight * owner.entries[k].value;
    }
    for (int k = 0; k < system->size; k++)
        system->diagonal[k] = factor[system->starts[k]];
}

WIDE_VECTORS static void eliminate_columns(GaussianSystem *system) {
    const int *starts = system->starts, *rows = system->rows;
    Lanes *factor = system->factor;
    system->cancellation = (Lanes){0};
    for (int k = 0, size = system->size; k < size; k++) {
        int first = starts[k], end = starts[k + 1];
        Lanes inverse = 1 / compute_lane_sqrt(factor[first]);
        system->cancellation += system->diagonal[k] * inverse * inverse;
        factor[first] = inverse;
        for (int i = first + 1; i < end; i++)
            factor[i] *= inverse;
        for (int i = first + 1; i + 1 < end; i++) {
            Lanes value = factor[i];
            for (int j = i, position = starts[rows[i]]; j < end; j++, position++) {
                while (rows[position] != rows[j])
                    position++;
                factor[position] -= value * factor[j];
            }
        }
    }
}

bool gaussian_block_factorize(GaussianBlock *block) {
    GaussianSystem *system = block->system;
    accumulate_classes(block);
    eliminate_columns(system);
    bool are_all_precise = true;
    for (int lane = 0; lane < CHAIN_COUNT; lane++)
        are_all_precise &= is_precise(system, lane);
    return are_all_precise;
}

double gaussian_block_integrate(const GaussianBlock *block, int lane) {
    const GaussianSystem *system = block->system;
    if (!is_precise(system, lane))
        return NAN;
    double squares = system->size * log(2 * M_PI) - system->sum_of_squares[lane];
    double product = 1, log_product = 0;
    for (int k = 0; k < system->size; k++) {
        double whitened = system->factor[system->starts[k + 1] - 1][lane];
        squares += whitened * whitened;
        product *= system->factor[system->starts[k]][lane];
        if (!(product < MAX_PIVOT_PRODUCT && product > 1 / MAX_PIVOT_PRODUCT)) {
            log_product += log(product);
            product = 1;
        }
    }
    return squares / 2 + log_product + log(product);
}

WIDE_VECTORS void gaussian_block_draw(GaussianBlock *block, RandomGenerator *random, Lanes *slots) {
    const GaussianSystem *system = block->system;
    const int *starts = system->starts, *rows = system->rows;
    const Lanes *factor = system->factor;
    Lanes *deviations = system->deviations;
    if (random)
        random_fill_normal(random, CHAIN_COUNT * system->size, (double *)deviations);
    else
        memset(deviations, 0, sizeof(Lanes) * (size_t)system->size);
    for (int k = system->size - 1; k >= 0; k--) {
        Lanes value = deviations[k];
        for (int i = starts[k + 1] - 1; i > starts[k]; i--)
            value -= factor[i] * deviations[rows[i]];
        deviations[k] = value * factor[starts[k]];
        slots[system->slots[k]] = deviations[k] + system->reference[k];
    }
}

WIDE_VECTORS void gaussian_block_sum_products(const GaussianBlock *block, Lanes *sums) {
    const Lanes *deviations = block->system->deviations;
    for (int c = 0; c < block->class_count; c++) {
        RowClass owner = block->system->classes[c];
        Lanes total = (Lanes){0} + owner.sum_of_squares;
        for (int k = 0; k < owner.entry_count; k++) {
            const Entry *entry = &owner.entries[k];
            total += deviations[entry->row] * deviations[entry->column] * entry->form_value;
        }
        sums[c] = total;
    }
}

double gaussian_block_get_cost(const GaussianBlock *block) {
    enum { VARIABLE_COST = 30 };
    const GaussianSystem *system = block->system;
    double cost = VARIABLE_COST * system->size + block->class_count;
    for (int k = 0; k < system->size; k++)
        cost += pow(system->starts[k + 1] - system->starts[k] - 2, 2) / 2;
    for (int c = 0; c < block->class_count; c++)
        cost += system->classes[c].entry_count;
    return cost;
}
