// Renders a report as a JSON object.
#include "render/render.h"

#include "eval/program.h"
#include "expr/traversal.h"
#include "render/document.h"
#include "render/math.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

static json_t *encode_message(const Message *text) {
    return text ? json_string(render_message(text, NOTATION_PLAIN)) : json_null();
}

static json_t *encode_formula(Expr e) {
    return ex_is_valid(e) ? json_string(render_expr(e, NOTATION_PLAIN)) : json_null();
}

// A finite value too large for a double is null, not "inf".
static json_t *encode_number(Expr e) {
    if (ex_is_kind(e, EX_COLUMN)) {
        json_t *array = json_array();
        for (size_t row = 0; row < e->column->count; row++)
            json_array_append_new(array, json_real(e->column->values[row]));
        return array;
    }
    if (ex_is_infinite(e))
        return json_string(ex_has_minus_sign(e) ? "-inf" : "inf");
    double value = ex_is_valid(e) && ex_is_closed(e) ? evaluate_numeric(e) : NAN;
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *encode_nested_list(Expr e, json_t *(*encode_leaf)(Expr e)) {
    if (!ex_is_call(e, FN_LIST))
        return encode_leaf(e);
    json_t *array = json_array();
    for (int i = 0; i < e->count; i++)
        json_array_append_new(array, encode_nested_list(e->args[i], encode_leaf));
    return array;
}

// Returns whether `e` is a constant, a column or a list of those.
static bool is_numeric(Expr e) {
    bool is_list = ex_is_call(e, FN_LIST) && (e->flags & CONTAINS_COLUMN);
    for (int k = 0; is_list && k < e->count; k++)
        is_list = is_numeric(e->args[k]);
    return is_list || ex_is_closed(e) || ex_is_kind(e, EX_COLUMN);
}

static json_t *encode_field(const Field *field) {
    switch (field->kind) {
    case FIELD_TRUTH:
        return json_boolean(field->truth == YES);
    case FIELD_MESSAGE:
        return encode_message(field->message);
    case FIELD_FORMULA:
        return encode_nested_list(field->expr, encode_formula);
    case FIELD_EXACT:
        return encode_formula(field->expr);
    case FIELD_NUMBER:
        return is_numeric(field->expr) ? encode_nested_list(field->expr, encode_number)
                                       : json_null();
    default:
        return json_null();
    }
}

static void set_field(json_t *object, const char *path, json_t *value) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        const char *key = string_copy(path, (size_t)(dot - path));
        if (!json_is_object(json_object_get(object, key)))
            json_object_set_new(object, key, json_object());
        object = json_object_get(object, key);
    }
    json_object_set_new(object, path, value);
}

static void add_steps(json_t *array, const Derivation *steps) {
    for (int i = 0; i < steps->count; i++) {
        const Step *step = steps->steps[i];
        json_t *object = json_pack(
            "{ss? so ss ss}", "rule", step->rule, "text", encode_message(step->text), "math",
            render_message(step->math, NOTATION_PLAIN), "latex", render_latex_math(step->math));
        json_array_append_new(array, object);
    }
}

static json_t *encode_table(const Table *table) {
    json_t *rows = json_array(), *row = NULL;
    for (int i = 0; i < table->cell_count; i++) {
        if (i % table->column_count == 0)
            json_array_append_new(rows, row = json_array());
        json_array_append_new(row, encode_message(table->cells[i]));
    }
    return rows;
}

static json_t *ensure_array(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static void add_results(json_t *object, const Report *report) {
    for (int i = 0; i < report->field_count; i++)
        set_field(object, report->fields[i].path, encode_field(&report->fields[i]));
    json_t *steps = ensure_array(object, "steps");
    for (int i = 0; i < report->block_count; i++) {
        const Block *block = &report->blocks[i];
        if (block->kind == BLOCK_STEPS)
            add_steps(steps, block->steps);
        else if (block->kind == BLOCK_TABLE)
            json_array_append_new(ensure_array(object, "tables"), encode_table(block->table));
        else if (block->message)
            json_array_append_new(ensure_array(object, "output"), encode_message(block->message));
    }
}

static const char *const error_kind_names[] = {
    [ERROR_INVALID] = "invalid", [ERROR_UNDEFINED] = "undefined", [ERROR_UNABLE] = "unable",
    [ERROR_IO] = "io",           [ERROR_LIMIT] = "limit",         [ERROR_INTERRUPT] = "interrupt",
};

static json_t *encode_error(const Report *report) {
    ErrorLocation location = locate_error(report);
    return json_pack("{so si si so ss}", "message", encode_message(report->error.message), "line",
                     location.line, "column", location.column, "hint",
                     encode_message(report->error.hint), "kind",
                     error_kind_names[report->error.kind]);
}

const char *render_json(const Report *report) {
    bool ok = report->error.kind == ERROR_NONE;
    json_t *object = json_pack("{si sb}", "line", report->line, "ok", ok);
    if (ok)
        add_results(object, report);
    else
        json_object_set_new(object, "error", encode_error(report));
    return serialize_json(object);
}
