// The rows are not stored: each draw's replicate is generated, reduced and discarded.
#include "query/statistic_draws.h"

#include "expr/lists.h"
#include "query/sampler.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_statistics_double.h>

// About 10 s of generating replicated rows.
enum { MAX_GENERATED_ROWS = 60000000 };

// A node whose elements are loaded from one of the `columns` each, for each draw.
typedef struct {
    TapeNode *node;
    const double **columns;
} LoadedInput;

typedef struct {
    Function function;
    Tape tape;
    TapeNode *rows, *result;
    double *column;
} RowStatistic;

typedef struct {
    DrawTable *table;
    const GraphFactor *factor; // binds the indexed symbols; may be NULL
    int row_count;             // 0 until a column or an indexed symbol is met
    ExprList symbols;
    TapeNode **nodes; // of `symbols`
    int input_count, statistic_count;
    LoadedInput *inputs;
    RowStatistic *statistics;
} StatisticProgram;

const GraphFactor *find_replicated_factor(const ModelGraph *graph, Replicate replicate) {
    for (int k = 0; replicate.symbol && k < graph->factor_count; k++)
        if (graph->factors[k].kind == FACTOR_OBSERVED &&
            graph->factors[k].dist->variables[0].symbol == replicate.source)
            return &graph->factors[k];
    return NULL;
}

static TapeNode *register_node(StatisticProgram *program, Expr symbol, TapeNode *node) {
    int index = program->symbols.count;
    APPEND(program->nodes, index, node);
    exprs_add(&program->symbols, symbol);
    return node;
}

static bool require_row_count(StatisticProgram *program, int row_count) {
    program->row_count = program->row_count ? program->row_count : row_count;
    return program->row_count == row_count ||
           set_unable_error("priori cannot pair a sample of %d rows with one of %d.",
                            program->row_count, row_count);
}

static const SymbolBinding *find_row_binding(StatisticProgram *program, Expr symbol) {
    const ModelGraph *graph = program->table->chains->graph;
    for (int k = 0; !program->factor && k < graph->factor_count; k++)
        if (graph->factors[k].kind == FACTOR_OBSERVED &&
            factor_find_binding(&graph->factors[k], symbol))
            program->factor = &graph->factors[k];
    const SymbolBinding *binding =
        program->factor ? factor_find_binding(program->factor, symbol) : NULL;
    return binding && require_row_count(program, program->factor->row_count) ? binding : NULL;
}

static TapeNode *resolve_row_input(Expr symbol, void *context) {
    StatisticProgram *program = context;
    int index = exprs_find_index(program->symbols, symbol);
    if (index >= 0)
        return program->nodes[index];
    const ModelGraph *graph = program->table->chains->graph;
    const double *column = draw_table_get_column(program->table, symbol);
    const SymbolBinding *binding = column ? NULL : find_row_binding(program, symbol);
    if (!column && (!binding || binding->values))
        return binding ? tape_emit_constant(program->row_count, binding->values) : NULL;
    int length = column ? 1 : program->row_count;
    LoadedInput input = {tape_emit_input(&(Tape){0}, length), NEW_ARRAY(const double *, length)};
    for (int row = 0; row < length; row++)
        input.columns[row] =
            column ? column
                   : draw_table_get_column(
                         program->table,
                         graph_get_slot_symbol(graph, binding_get_slot(graph, binding, row)));
    APPEND(program->inputs, program->input_count, input);
    return register_node(program, symbol, input.node);
}

// Replaces a column of data or a statistic by a symbol that has its node.
static Expr compile_node(Expr e, void *context) {
    StatisticProgram *program = context;
    if ((e->kind != EX_COLUMN && !ex_is_reduction(e)) || has_error())
        return e;
    Expr symbol = ex_symbol(string_format("statistic %d", program->symbols.count));
    if (e->kind == EX_COLUMN) {
        int count = (int)e->column->count;
        require_row_count(program, count);
        register_node(program, symbol, tape_emit_constant(count, e->column->values));
        return symbol;
    }
    RowStatistic statistic = {e->function, .result = tape_emit_input(&(Tape){0}, 1),
                              .column = NEW_DOUBLES(program->table->count)};
    register_node(program, symbol, statistic.result);
    statistic.rows = tape_emit_expr(&statistic.tape, e->args[0], NULL, resolve_row_input, program);
    if (!statistic.rows) {
        set_unable_error("priori cannot evaluate $%m$ at the draws.", e);
        return e;
    }
    tape_finish(&statistic.tape, 1, &statistic.rows);
    APPEND(program->statistics, program->statistic_count, statistic);
    draw_table_add_column(program->table, symbol, statistic.column);
    return symbol;
}

static double evaluate_row_statistic(RowStatistic *statistic, int row_count) {
    tape_run(&statistic->tape, NULL);
    const double *values = statistic->rows->values;
    size_t length = (size_t)statistic->rows->length;
    if (statistic->function == FN_SAMPLE_MAX || statistic->function == FN_SAMPLE_MIN)
        return (statistic->function == FN_SAMPLE_MAX ? gsl_stats_max : gsl_stats_min)(values, 1,
                                                                                      length);
    double total = 0;
    for (int row = 0; row < row_count; row++)
        total += statistic->function == FN_COUNT ? 1 : tape_get_value(statistic->rows, row);
    return total;
}

// Generates the rows of a replicate, each given its elements of `inputs`.
typedef struct {
    Sampler *sampler;
    int input_count;
    TapeNode **inputs, *output;
    double *values;
} RowGenerator;

static RowGenerator create_row_generator(StatisticProgram *program, Replicate replicate) {
    if (!program->factor) {
        set_unable_error("A sampled replicate needs observed values of $%m$.", replicate.source);
        return (RowGenerator){0};
    }
    ExprList given = dist_find_free_symbols(program->factor->dist);
    RowGenerator generator = {sampler_create(program->factor->dist, given), given.count,
                              NEW_ARRAY(TapeNode *, given.count + 1),
                              tape_emit_input(&(Tape){0}, replicate.row_count),
                              NEW_DOUBLES(given.count + 1)};
    register_node(program, replicate.symbol, generator.output);
    for (int k = 0; k < given.count; k++)
        generator.inputs[k] = resolve_row_input(given.items[k], program);
    return generator;
}

static bool generate_rows(const RowGenerator *generator, RandomGenerator *random) {
    for (int row = 0; generator->output && row < generator->output->length; row++) {
        for (int k = 0; k < generator->input_count; k++)
            generator->values[k] = tape_get_value(generator->inputs[k], row);
        if (!sampler_draw(generator->sampler, random, generator->values))
            return false;
        generator->output->values[row] = generator->values[generator->input_count];
    }
    return true;
}

Expr draw_statistics(DrawTable *table, Replicate replicate, RandomGenerator *random, Expr e) {
    if (!ex_contains_trait(e, TRAIT_REDUCTION))
        return e;
    if ((double)replicate.row_count * table->count > MAX_GENERATED_ROWS)
        return set_unable_error("%d replicates of %d rows exceed the limit of %d rows in all.",
                                table->count, replicate.row_count, MAX_GENERATED_ROWS);
    StatisticProgram program = {table, find_replicated_factor(table->chains->graph, replicate),
                                .row_count = replicate.row_count};
    RowGenerator generator =
        replicate.symbol ? create_row_generator(&program, replicate) : (RowGenerator){0};
    e = ex_rewrite(e, compile_node, &program);
    for (int draw = 0; draw < table->count && !has_error(); draw++) {
        for (int k = 0; k < program.input_count; k++)
            for (int row = 0; row < program.inputs[k].node->length; row++)
                program.inputs[k].node->values[row] = program.inputs[k].columns[row][draw];
        if (!budget_poll_interrupt("Replicating", (double)draw / table->count) ||
            !generate_rows(&generator, random))
            return NULL;
        for (int k = 0; k < program.statistic_count; k++) {
            RowStatistic *statistic = &program.statistics[k];
            statistic->result->values[0] = statistic->column[draw] =
                evaluate_row_statistic(statistic, program.row_count);
        }
    }
    return has_error() ? NULL : e;
}
