#include "render/document.h"

#include "render/ast_latex.h"
#include "render/characters.h"
#include "render/math.h"
#include "runtime/short_decimal.h"

// Small enough that its labels stay legible when it is scaled to the width of a phone.
static const ImageSize PLOT_SIZE = {520, 360};

static json_t *encode_text(const char *text) {
    return text ? json_string(convert_to_printable(text)) : json_null();
}

// Accumulates spans. Text between backticks is code, which may extend over several segments.
typedef struct {
    json_t *spans;
    StringBuffer pending;
    bool in_code;
} SpanWriter;

static void flush_text(SpanWriter *writer) {
    if (writer->pending.length) {
        json_t *text = encode_text(buffer_get_string(&writer->pending));
        json_array_append_new(writer->spans,
                              writer->in_code ? json_pack("{so}", "code", text) : text);
    }
    writer->pending = (StringBuffer){0};
}

static void add_text(SpanWriter *writer, const char *text) {
    for (; *text; text++)
        if (*text == '`') {
            flush_text(writer);
            writer->in_code = !writer->in_code;
        } else {
            buffer_append_char(&writer->pending, *text);
        }
}

static void add_math(SpanWriter *writer, const Message *math) {
    const char *text = render_message(math, NOTATION_UNICODE);
    if (writer->in_code) {
        buffer_append(&writer->pending, text);
        return;
    }
    flush_text(writer);
    json_array_append_new(writer->spans, json_pack("{ss so}", "latex", render_latex_math(math),
                                                   "text", encode_text(text)));
}

json_t *encode_spans(const Message *message) {
    SpanWriter writer = {.spans = json_array()};
    for (int start = 0, end; message && start < message->count; start = end) {
        for (end = start; end < message->count && piece_is_math(&message->segments[end]);)
            end++;
        if (end > start)
            add_math(&writer, &(Message){end - start, message->segments + start});
        else
            add_text(&writer, message->segments[end++].text);
    }
    flush_text(&writer);
    return writer.spans;
}

static json_t *encode_steps(const Derivation *steps) {
    json_t *array = json_array();
    for (int k = 0; k < steps->count; k++) {
        const Step *step = steps->steps[k];
        json_array_append_new(array, json_pack("{so so so so}", "text", encode_spans(step->text),
                                               "math", encode_spans(step->math), "reason",
                                               encode_spans(step->reason), "details",
                                               encode_steps(&step->details)));
    }
    return array;
}

static json_t *encode_rows(const Table *table) {
    json_t *rows = json_array(), *row = NULL;
    for (int k = 0; k < table->cell_count; k++) {
        if (k % table->column_count == 0)
            json_array_append_new(rows, row = json_array());
        json_array_append_new(row, encode_spans(table->cells[k]));
    }
    return rows;
}

static json_t *encode_working(const MarkedWorking *working) {
    json_t *lines = json_array();
    for (int k = 0; k < working->steps->count; k++) {
        const AstNode *step = working->steps->children[k];
        json_array_append_new(lines, json_pack("{ss so ss?}", "verdict", working->verdicts[k],
                                               "text", encode_text(ast_get_source(step)), "latex",
                                               render_working_step_latex(step)));
    }
    return lines;
}

static json_t *encode_plot(const Plot *plot) {
    StringBuffer svg = {0};
    render_sized_image(plot, IMAGE_SVG, PLOT_SIZE, &svg);
    return json_pack("{ss ss}", "kind", "plot", "svg", buffer_get_string(&svg));
}

static json_t *encode_block(const Block *block) {
    static const char *const paragraph_kinds[] = {[BLOCK_HEADING] = "heading",
                                                  [BLOCK_TEXT] = "text",
                                                  [BLOCK_RESULT] = "result",
                                                  [BLOCK_NOTE] = "note"};
    switch (block->kind) {
    case BLOCK_CODE:
        return json_pack("{ss so}", "kind", "code", "code",
                         encode_text(render_message(block->message, NOTATION_UNICODE)));
    case BLOCK_STEPS:
        return json_pack("{ss so}", "kind", "steps", "steps", encode_steps(block->steps));
    case BLOCK_TABLE:
        return json_pack("{ss so}", "kind", "table", "rows", encode_rows(block->table));
    case BLOCK_PLOT:
        return encode_plot(block->plot);
    case BLOCK_WORKING:
        return json_pack("{ss so}", "kind", "working", "lines", encode_working(block->working));
    default:
        return json_pack("{ss so ss*}", "kind", paragraph_kinds[block->kind], "spans",
                         encode_spans(block->message), "reply", block->reply);
    }
}

// Returns the source line of the error, split around the token at its position, or JSON null if it
// has no position.
static json_t *encode_location(const Report *report) {
    if (report->error.position == NO_POSITION || !report->source)
        return json_null();
    ErrorLocation location = locate_error(report);
    size_t length = (size_t)measure_first_token(location.after);
    return json_pack("{so so so}", "before", encode_text(location.before), "cause",
                     encode_text(string_copy(location.after, length)), "after",
                     encode_text(location.after + length));
}

static json_t *encode_error(const Report *report) {
    const Error *error = &report->error;
    const char *origin =
        report->file ? string_format("%s:%d", report->file, locate_error(report).line) : NULL;
    return json_pack("{so so so so sb}", "message", encode_spans(error->message), "hint",
                     encode_spans(error->hint), "location", encode_location(report), "origin",
                     encode_text(origin), "isInterrupt", error->kind == ERROR_INTERRUPT);
}

json_t *encode_document(const Report *report, StepMode mode) {
    static const char *const mode_names[] = {
        [STEPS_ALL] = "all", [STEPS_PAUSE] = "pause", [STEPS_OFF] = "off"};
    bool has_failed = report->error.kind != ERROR_NONE;
    json_t *blocks = json_array();
    for (int k = report->has_echo; !has_failed && k < report->block_count; k++)
        json_array_append_new(blocks, encode_block(&report->blocks[k]));
    return json_pack("{so ss so so}", "echo", encode_text(report->has_echo ? report->source : NULL),
                     "stepMode", mode_names[mode], "blocks", blocks, "error",
                     has_failed ? encode_error(report) : json_null());
}

static int append_bytes(const char *bytes, size_t length, void *text) {
    buffer_append_bytes(text, bytes, length);
    return 0;
}

// Appends `x` and returns true if it is a short decimal, as a random draw is. Jansson takes several
// times as long, and prints 17 digits.
static bool append_short_decimal(StringBuffer *text, double x) {
    ShortDecimal decimal;
    if (!round_to_short_decimal(x, &decimal) || decimal.numerator / decimal.scale != x)
        return false;
    char digits[MAX_SHORT_DECIMALS + sizeof "-0."], *end = digits + sizeof digits, *start = end;
    long long rest = llround(fabs(decimal.numerator));
    for (; decimal.decimals > 1 && rest % 10 == 0; decimal.decimals--)
        rest /= 10;
    for (int index = 0; index <= decimal.decimals || rest; index++, rest /= 10) {
        if (index == decimal.decimals)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (x < 0)
        *--start = '-';
    buffer_append_bytes(text, start, (size_t)(end - start));
    return true;
}

static void append_json(StringBuffer *text, json_t *value) {
    size_t index = 0;
    const char *key;
    json_t *item;
    if (json_is_array(value)) {
        buffer_append_char(text, '[');
        json_array_foreach(value, index, item) {
            buffer_append(text, index ? ", " : "");
            append_json(text, item);
        }
        buffer_append_char(text, ']');
    } else if (json_is_object(value)) {
        buffer_append_char(text, '{');
        json_object_foreach(value, key, item) {
            json_t *name = json_string(key);
            buffer_append(text, index++ ? ", " : "");
            append_json(text, name);
            json_decref(name);
            buffer_append(text, ": ");
            append_json(text, item);
        }
        buffer_append_char(text, '}');
    } else if (!json_is_real(value) || !append_short_decimal(text, json_real_value(value))) {
        json_dump_callback(value, append_bytes, text, JSON_ENCODE_ANY);
    }
}

const char *serialize_json(json_t *value) {
    StringBuffer text = {0};
    append_json(&text, value);
    json_decref(value);
    buffer_append_char(&text, '\n');
    return buffer_get_string(&text);
}

const char *render_document(const Report *report, StepMode mode) {
    return serialize_json(encode_document(report, mode));
}
