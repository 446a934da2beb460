#include "tutor/lesson/prose.h"

#include "eval/program.h"
#include "render/characters.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "tutor/lesson/markdown.h"
#include "tutor/lesson/tex.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Accumulates text with the same emphasis in `pending`, which is then split into spans at its
// dollar signs.
typedef struct {
    Prose prose;
    StringBuffer pending;
    int emphasis_depth;
    int image_index; // of the first span of the description of the current image
} ProseBuilder;

static void add_span(Prose *prose, SpanKind kind, const char *text, size_t length) {
    if (length)
        APPEND(prose->spans, prose->count, (ProseSpan){kind, .text = string_copy(text, length)});
}

static void flush_pending_text(ProseBuilder *builder) {
    SpanKind kind = builder->emphasis_depth ? SPAN_EMPHASIS : SPAN_TEXT;
    const char *rest = buffer_get_string(&builder->pending);
    for (const char *cursor = rest; (cursor = strpbrk(cursor, "$\\"));) {
        MathSpan math = markdown_find_math(cursor);
        if (!math.end) {
            cursor++;
            continue;
        }
        add_span(&builder->prose, kind, rest, (size_t)(cursor - rest));
        APPEND(builder->prose.spans, builder->prose.count,
               (ProseSpan){SPAN_MATH, string_trim(string_copy(math.text, math.length)),
                           .is_display = math.is_display});
        rest = cursor = math.end;
    }
    add_span(&builder->prose, kind, rest, strlen(rest));
    builder->pending = (StringBuffer){0};
}

// Replaces the spans of the description of the current image by one SPAN_IMAGE.
static void add_image(ProseBuilder *builder, const char *path) {
    Prose *prose = &builder->prose;
    StringBuffer description = {0};
    for (int k = builder->image_index; k < prose->count; k++) {
        ProseSpan span = prose->spans[k];
        buffer_append(&description,
                      span.kind == SPAN_MATH ? convert_tex_math(span.text) : span.text);
    }
    prose->count = builder->image_index;
    APPEND(prose->spans, prose->count,
           (ProseSpan){SPAN_IMAGE, buffer_get_string(&description), .path = path});
}

static void add_inline_node(ProseBuilder *builder, cmark_node *node, bool entering) {
    cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_TEXT) {
        buffer_append(&builder->pending, markdown_unmask_text(cmark_node_get_literal(node)));
    } else if (type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_LINEBREAK) {
        buffer_append_char(&builder->pending, ' ');
    } else if (type == CMARK_NODE_CODE) {
        const char *code = markdown_unmask_text(cmark_node_get_literal(node));
        bool is_expression = string_starts_with(code, "= ") || string_starts_with(code, "~ ");
        flush_pending_text(builder);
        add_span(&builder->prose, is_expression ? SPAN_EXPRESSION : SPAN_CODE, code, strlen(code));
    } else if (type == CMARK_NODE_EMPH || type == CMARK_NODE_STRONG) {
        flush_pending_text(builder);
        builder->emphasis_depth += entering ? 1 : -1;
    } else if (type == CMARK_NODE_IMAGE) {
        flush_pending_text(builder);
        if (entering)
            builder->image_index = builder->prose.count;
        else
            add_image(builder, markdown_unmask_text(cmark_node_get_url(node)));
    } else if (type == CMARK_NODE_LINK && !entering) {
        buffer_printf(&builder->pending, " (%s)", markdown_unmask_text(cmark_node_get_url(node)));
    }
}

Prose prose_extract(cmark_node *node) {
    ProseBuilder builder = {0};
    cmark_iter *iterator = cmark_iter_new(node);
    for (cmark_event_type event; (event = cmark_iter_next(iterator)) != CMARK_EVENT_DONE;)
        add_inline_node(&builder, cmark_iter_get_node(iterator), event == CMARK_EVENT_ENTER);
    cmark_iter_free(iterator);
    flush_pending_text(&builder);
    return builder.prose;
}

Prose prose_parse(const char *markdown) {
    // Prepend a dummy word so that a leading "1. " or "> 2" is not parsed as a list or block quote.
    cmark_node *document = markdown_parse(string_format("x %s", markdown));
    Prose prose = prose_extract(document);
    cmark_node_free(document);
    if (prose.count)
        prose.spans[0].text += 1 + strspn(prose.spans[0].text + 1, " ");
    return prose;
}

const Message *format_rounded(Expr e) {
    if (ex_is_call(e, FN_LIST)) {
        const Message *items = NULL;
        for (int k = 0; k < e->count; k++)
            items = message_join(items, ", ", format_rounded(e->args[k]));
        return format_message("[%p]", items);
    }
    double value = ex_is_closed(e) ? evaluate_numeric(e) : NAN;
    if (!isfinite(value))
        return format_message("$%m$", e);
    return format_message("$%g$", strtod(string_format("%.3g", value), NULL));
}

const Report *run_hidden_statements(Session *session, const char *statements) {
    ReportList reports =
        session_collect_reports(session, (Script){.text = statements, .untrusted = true});
    if (!reports.count)
        return set_error("Expected a statement.");
    const Report *last = reports.items[reports.count - 1];
    if (last->error.kind == ERROR_NONE)
        return last;
    if (last->error.kind == ERROR_INTERRUPT)
        return set_interrupt_error();
    return set_error("In `%s`: %p", last->source, last->error.message);
}

static const Message *evaluate_inline_expr(Session *session, const char *source) {
    const Snapshot *snapshot = session_get_snapshot(session);
    const Report *report = run_hidden_statements(session, source + 2);
    session_restore_snapshot(session, snapshot);
    const Field *value = report ? report_find_field(report, "exact") : NULL;
    if (!value || !value->expr)
        return set_error("`%s` has no single value to show.", source + 2);
    return source[0] == '~' ? format_rounded(value->expr) : format_message("$%m$", value->expr);
}

static const Message *evaluate_span(Session *session, ProseSpan span) {
    if (span.kind == SPAN_EXPRESSION)
        return evaluate_inline_expr(session, span.text);
    if (span.kind == SPAN_IMAGE) {
        MessageSegment image = {
            SEGMENT_VERBATIM,
            .text = string_format("[Image %s%s%s]", span.path, *span.text ? ": " : "", span.text),
            .image_path = span.path, .image_description = span.text};
        return format_message("%p", &(Message){1, &image});
    }
    if (span.kind != SPAN_MATH)
        return format_message(span.kind == SPAN_CODE ? "`%s`" : "%s", span.text);
    const char *text = convert_to_printable(convert_tex_math(span.text));
    MessageSegment segment = {.kind = SEGMENT_TEXT,
                              .in_math = true,
                              .is_display = span.is_display,
                              .text = text,
                              .tex = tex_format_math(span.text)};
    return format_message("%p", &(Message){1, &segment});
}

const Message *join_spans(const Message *const *spans, int count) {
    Message *joined = NEW(Message);
    for (int k = 0; k < count; k++)
        for (int j = 0; j < spans[k]->count; j++)
            APPEND(joined->segments, joined->count, spans[k]->segments[j]);
    return joined;
}

const Message **prose_evaluate_spans(Session *session, Prose prose) {
    const Message **spans = NEW_ARRAY(const Message *, prose.count + 1);
    for (int k = 0; k < prose.count && (!k || spans[k - 1]); k++)
        spans[k] = evaluate_span(session, prose.spans[k]);
    return !prose.count || spans[prose.count - 1] ? spans : NULL;
}

const Message *prose_evaluate(Session *session, Prose prose) {
    const Message **spans = prose_evaluate_spans(session, prose);
    return spans ? join_spans(spans, prose.count) : NULL;
}

// Splits `prose` at each `|`. The result has an empty segment before the first row and after every
// row.
static Table split_at_pipes(Prose prose, const Message *const *spans) {
    Table segments = {0};
    const Message *current_cell = format_message("");
    for (int k = 0; k < prose.count; k++) {
        if (prose.spans[k].kind != SPAN_TEXT) {
            current_cell = format_message("%p%p", current_cell, spans[k]);
            continue;
        }
        StringList fragments = string_split(prose.spans[k].text, "|");
        for (int j = 0; j < fragments.count; j++) {
            const char *text = fragments.items[j] + (j ? strspn(fragments.items[j], " ") : 0);
            bool ends_cell = j + 1 < fragments.count;
            size_t length = strlen(text);
            while (ends_cell && length && text[length - 1] == ' ')
                length--;
            current_cell = format_message("%p%s", current_cell, string_copy(text, length));
            if (ends_cell) {
                table_add_message(&segments, current_cell);
                current_cell = format_message("");
            }
        }
    }
    table_add_message(&segments, current_cell);
    return segments;
}

static bool contains_only(const Message *cell, const char *characters) {
    const char *text = render_message(cell, NOTATION_UNICODE);
    return !text[strspn(text, characters)];
}

static bool is_delimiter_cell(const Message *cell) {
    return contains_only(cell, ":-") && !contains_only(cell, ":");
}

const Table *prose_parse_table(Prose prose, const Message *const *spans) {
    enum { MAX_SPANS = 2000 };
    if (!prose.count || prose.count > MAX_SPANS || prose.spans[0].text[0] != '|')
        return NULL;
    Table segments = split_at_pipes(prose, spans);
    int delimiter = 1;
    while (delimiter < segments.cell_count && !is_delimiter_cell(segments.cells[delimiter]))
        delimiter++;
    int row_stride = delimiter - 1;
    if (delimiter == segments.cell_count || row_stride < 2 || segments.cell_count % row_stride != 1)
        return NULL;
    Table *table = NEW(Table);
    table->column_count = row_stride - 1;
    for (int k = 0; k < segments.cell_count; k++) {
        bool is_between_rows = k % row_stride == 0;
        if (is_between_rows && !contains_only(segments.cells[k], ""))
            return NULL;
        if (!is_between_rows && k / row_stride != 1)
            table_add_message(table, segments.cells[k]);
    }
    return table;
}
