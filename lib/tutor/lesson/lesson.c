#include "tutor/lesson/lesson.h"

#include "render/math.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"
#include "syntax/latex.h"
#include "tutor/lesson/markdown.h"
#include "tutor/lesson/tex.h"

#include <string.h>

static const char *const block_labels[] = {[PART_SCRIPT] = "priori",
                                           [PART_HIDDEN] = "priori hidden",
                                           [PART_EXPECTED_ERROR] = "priori fails",
                                           [PART_QUESTION] = "question"};

static LessonPart parse_code_block(cmark_node *node) {
    const char *label = cmark_node_get_fence_info(node);
    LessonPart part = {.kind = PART_LISTING,
                       .line = cmark_node_get_start_line(node),
                       .text = markdown_unmask_text(cmark_node_get_literal(node))};
    for (int kind = 0; kind < LENGTH(block_labels); kind++)
        if (string_equals(label, block_labels[kind]))
            part.kind = (LessonPartKind)kind;
    if (part.kind == PART_QUESTION) {
        part.exercise = exercise_parse(part.text, part.line);
        part.kind = part.exercise ? PART_QUESTION : PART_INVALID;
        if (!part.exercise)
            part.text = render_message(error_get_current()->message, NOTATION_UNICODE);
        error_recover_from(ERROR_INVALID);
    } else if (part.kind == PART_LISTING && string_starts_with(label, "priori ")) {
        part.kind = PART_INVALID;
        part.text = "A block is `priori`, `priori hidden` or `priori fails`.";
    } else if (part.kind == PART_LISTING && strstr(extract_lowercase_letters(label), "question") &&
               strstr(part.text, "ask:")) {
        // As a listing it would be shown with its answer.
        part.kind = PART_INVALID;
        part.text = "The label of a question's block is `question`, in lower case and alone.";
    }
    return part;
}

typedef struct {
    Lesson *lesson;
    int depth, number_count;
    int *item_numbers; // the next list item number at each depth; 0 for a bullet list

    const char *marker;
} LessonParser;

static void parse_text_block(LessonParser *parser, cmark_node *node) {
    Lesson *lesson = parser->lesson;
    bool is_heading = cmark_node_get_type(node) == CMARK_NODE_HEADING;
    LessonPart part = {.kind = is_heading ? PART_HEADING : PART_PARAGRAPH,
                       .line = cmark_node_get_start_line(node),
                       .prose = prose_extract(node),
                       .level = is_heading ? cmark_node_get_heading_level(node) : parser->depth,
                       .marker = parser->marker};
    parser->marker = NULL;
    if (is_heading && !*lesson->title) {
        StringBuffer title = {0};
        for (int k = 0; k < part.prose.count; k++)
            buffer_append(&title, part.prose.spans[k].text);
        lesson->title = buffer_get_string(&title);
    }
    APPEND(lesson->parts, lesson->part_count, part);
}

static void parse_markdown_node(LessonParser *parser, cmark_node *node, bool entering) {
    Lesson *lesson = parser->lesson;
    cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_LIST || type == CMARK_NODE_BLOCK_QUOTE) {
        parser->depth += entering ? 1 : -1;
        if (parser->depth == parser->number_count)
            APPEND(parser->item_numbers, parser->number_count, 0);
        if (entering)
            parser->item_numbers[parser->depth] = cmark_node_get_list_start(node);
    } else if (type == CMARK_NODE_ITEM && entering) {
        int *number = &parser->item_numbers[parser->depth];
        parser->marker = *number ? string_format("%d.", (*number)++) : "-";
    } else if ((type == CMARK_NODE_PARAGRAPH || type == CMARK_NODE_HEADING) && entering) {
        parse_text_block(parser, node);
    } else if (type == CMARK_NODE_CODE_BLOCK) {
        LessonPart part = parse_code_block(node);
        part.question_index = lesson->question_count;
        lesson->question_count += part.kind == PART_QUESTION;
        APPEND(lesson->parts, lesson->part_count, part);
    }
}

ProseList list_part_prose(const LessonPart *part) {
    const Exercise *exercise = part->exercise;
    ProseList list = {0};
    APPEND(list.items, list.count, exercise ? exercise->prompt : part->prose);
    if (!exercise)
        return list;
    APPEND(list.items, list.count, exercise->explanation);
    for (int k = 0; k < exercise->choice_count; k++)
        APPEND(list.items, list.count, exercise->choices[k].text);
    for (int k = 0; k < exercise->hint_count; k++)
        APPEND(list.items, list.count, exercise->hints[k]);
    for (int k = 0; k < exercise->feedback_count; k++)
        APPEND(list.items, list.count, exercise->feedback[k].text);
    return list;
}

// Expands `*macros` in the mathematics `span`. If `span` defines macros, adds them to `*macros` and
// empties it instead.
static void apply_macros(ProseSpan *span, const Macro **macros) {
    const AstNode *definitions =
        is_macro_definition(span->text) ? parse_macro_definitions(span->text) : NULL;
    error_recover_from(ERROR_INVALID);
    for (int k = 0; definitions && k < definitions->count; k++) {
        const AstNode *clause = definitions->children[k];
        Macro macro = {clause->text, *clause->children[0]->text - '0', clause->children[1]->text,
                       *macros};
        *macros = COPY(&macro);
    }
    if (definitions)
        *span = (ProseSpan){.kind = SPAN_TEXT, .text = ""};
    else if (*macros)
        span->text = tex_expand_macros(span->text, *macros);
}

static void apply_lesson_macros(const Lesson *lesson) {
    const Macro *macros = NULL;
    for (int index = 0; index < lesson->part_count; index++) {
        ProseList list = list_part_prose(&lesson->parts[index]);
        for (int k = 0; k < list.count; k++)
            for (int j = 0; j < list.items[k].count; j++)
                if (list.items[k].spans[j].kind == SPAN_MATH)
                    apply_macros(&list.items[k].spans[j], &macros);
    }
}

const Lesson *lesson_parse(const char *markdown, const char *file) {
    LessonParser parser = {.lesson = NEW(Lesson)};
    *parser.lesson = (Lesson){.file = file, .title = ""};
    APPEND(parser.item_numbers, parser.number_count, 0);
    cmark_node *document = markdown_parse(markdown);
    cmark_iter *iterator = cmark_iter_new(document);
    for (cmark_event_type event; (event = cmark_iter_next(iterator)) != CMARK_EVENT_DONE;)
        parse_markdown_node(&parser, cmark_iter_get_node(iterator), event == CMARK_EVENT_ENTER);
    cmark_iter_free(iterator);
    cmark_node_free(document);
    if (strchr(markdown, '\\'))
        apply_lesson_macros(parser.lesson);
    return parser.lesson;
}
