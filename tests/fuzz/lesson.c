// Fuzzes the lesson parser and the rendering of its parts. No statement of the lesson runs.
#include "tutor/lesson/lesson.h"
#include "common.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "tutor/lesson/markup.h"

static void format_markup(const Markup *markup, const LessonPart *part, Prose prose,
                          const Message **spans) {
    StringBuffer text = {0};
    for (int k = 0; k < prose.count; k++)
        buffer_append(&text, markup->format_span(prose.spans[k].kind, spans[k]));
    if (part->kind == PART_HEADING)
        markup->format_heading(part->level, buffer_get_string(&text));
    else
        markup->format_paragraph(part->level, part->marker, buffer_get_string(&text));
}

// Inline expressions are shown as code, so that none is evaluated.
static void show_prose(const LessonPart *part, Prose prose) {
    for (int k = 0; k < prose.count; k++)
        if (prose.spans[k].kind == SPAN_EXPRESSION)
            prose.spans[k].kind = SPAN_CODE;
    const Message **spans = prose_evaluate_spans(NULL, prose);
    Report *report = NEW(Report);
    report_add_text(report, "%p", join_spans(spans, prose.count));
    render_all_formats(report, NULL);
    format_markup(&markdown_markup, part, prose, spans);
    format_markup(&latex_markup, part, prose, spans);
}

static void show_question(const LessonPart *part) {
    const Exercise *exercise = part->exercise;
    show_prose(part, exercise->prompt);
    show_prose(part, exercise->explanation);
    for (int k = 0; k < exercise->choice_count; k++)
        show_prose(part, exercise->choices[k].text);
    for (int k = 0; k < exercise->hint_count; k++)
        show_prose(part, exercise->hints[k]);
}

static void show_part(const LessonPart *part) {
    if (part->kind == PART_QUESTION) {
        show_question(part);
    } else if (part->text) {
        markdown_markup.format_code(part->text);
        latex_markup.format_code(part->text);
    } else {
        show_prose(part, part->prose);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    begin_input();
    const Lesson *lesson = lesson_parse(string_copy((const char *)data, size), "lesson.md");
    for (int k = 0; k < lesson->part_count; k++)
        show_part(&lesson->parts[k]);
    end_input();
    return 0;
}
