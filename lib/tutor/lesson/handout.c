#include "tutor/lesson/handout.h"

#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/checksum.h"
#include "runtime/heap.h"
#include "runtime/integers.h"
#include "runtime/split.h"
#include "tutor/lesson/answer_filter.h"
#include "tutor/lesson/markup.h"
#include "tutor/lesson/markup_check.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { TEXT_PLOT_WIDTH = 80, MAX_HANDOUT_BYTES = 64 << 20 };
// The lines of answer space for a question with a key: a minimum, and more for each point.
enum { MIN_ANSWER_LINES = 3, ANSWER_LINES_PER_POINT = 2, MAX_ANSWER_LINES = 20 };

typedef struct {
    const char *name, *path;
    StringBuffer bytes;
} HandoutFigure;

typedef struct {
    HandoutStyle style;
    const char *figure_prefix; // figures are PREFIX-1.pdf or PREFIX-1.svg; NULL draws them as text
    const Markup *markup;
    const HandoutSection *section; // the current one
    StringBuffer text;
    int question_count, figure_count;
    HandoutFigure *figures;
} HandoutWriter;

static void emit_code(HandoutWriter *writer, const char *lines) {
    buffer_append(&writer->text, writer->markup->format_code(lines));
}

static const char *format_figure_name(const HandoutWriter *writer, const char *suffix) {
    return string_format("%s-%d.%s", writer->figure_prefix, writer->figure_count + 1, suffix);
}

// Returns the markup for `image`. A saved handout gets a copy of the file, as one of its figures.
// Sets an error if it cannot be included.
static const char *format_image(HandoutWriter *writer, const MessageSegment *image) {
    const char *path = image->image_path;
    bool is_latex = writer->style.latex;
    if (is_latex && is_image_url(path))
        set_error("LaTeX cannot include the image %s. Save it beside the lesson.", path);
    else if (is_latex && !writer->figure_prefix && strpbrk(path, "\\{}%#^~$&"))
        set_error("LaTeX cannot include the image \"%s\" by that name. Rename it.", path);
    HandoutFigure figure = {0};
    if (writer->figure_prefix && !is_image_url(path)) {
        const char *suffix = read_lesson_image(writer->section->lesson, path, &figure.bytes);
        if (!string_is_one_of(suffix, writer->markup->image_suffixes))
            set_error("LaTeX cannot include \"%s\". Convert it to PNG, JPEG or PDF.", path);
        path = figure.name = format_figure_name(writer, suffix ? suffix : "");
        APPEND(writer->figures, writer->figure_count, figure);
    }
    return string_trim(writer->markup->format_figure(path, image->image_description));
}

// Converts `text` to markup, treating text between backticks as code.
static const char *format_inline_markup(HandoutWriter *writer, const Message *text) {
    const Markup *markup = writer->markup;
    StringBuffer out = {0};
    const Message *segment = format_message("");
    bool in_code = false;
    for (int k = 0; k < text->count; k++) {
        MessageSegment piece = text->segments[k];
        if (piece.image_path || piece.is_display) {
            buffer_append(&out, markup->format_span(SPAN_TEXT, segment));
            buffer_append(&out, piece.image_path ? format_image(writer, &piece)
                                                 : markup->format_display(&(Message){1, &piece}));
            segment = format_message("");
            continue;
        }
        bool is_plain_text = piece.kind == SEGMENT_TEXT && !piece.in_math;
        for (const char *backtick; is_plain_text && (backtick = strchr(piece.text, '`'));
             piece.text = backtick + 1) {
            segment = format_message("%p%s", segment,
                                     string_copy(piece.text, (size_t)(backtick - piece.text)));
            buffer_append(&out, markup->format_span(in_code ? SPAN_CODE : SPAN_TEXT, segment));
            segment = format_message("");
            in_code = !in_code;
        }
        segment = format_message("%p%p", segment, &(Message){1, &piece});
    }
    buffer_append(&out, markup->format_span(SPAN_TEXT, segment));
    return buffer_get_string(&out);
}

static void emit_paragraph(HandoutWriter *writer, const char *marker, const Message *text) {
    const Markup *markup = writer->markup;
    buffer_append(&writer->text, markup->format_paragraph(marker != NULL, marker,
                                                          format_inline_markup(writer, text)));
}

static void emit_figure(HandoutWriter *writer, const Plot *plot) {
    HandoutFigure figure = {0};
    figure.name = format_figure_name(writer, writer->markup->figure_suffix);
    if (!render_image(plot, detect_image_format(figure.name), &figure.bytes))
        return;
    APPEND(writer->figures, writer->figure_count, figure);
    buffer_append(&writer->text, writer->markup->format_figure(figure.name, NULL));
}

static void emit_report(HandoutWriter *writer, const Report *report) {
    for (int k = 0; k < report->block_count; k++) {
        Block *block = &report->blocks[k];
        if (block->kind == BLOCK_PLOT && writer->figure_prefix)
            emit_figure(writer, block->plot);
        else if (block->kind == BLOCK_PLOT)
            emit_code(writer, render_report(&(Report){.block_count = 1, .blocks = block},
                                            &(Style){.width = TEXT_PLOT_WIDTH}));
        else if (block->kind == BLOCK_CODE)
            emit_code(writer, render_message(block->message, NOTATION_UNICODE));
        else if (block->message)
            emit_paragraph(writer, NULL, block->message);
        else
            buffer_append(&writer->text, writer->markup->format_block(block));
    }
}

static void emit_script(HandoutWriter *writer, ReportList reports) {
    for (int k = 0; k < reports.count && budget_poll_interrupt(NULL, -1); k++) {
        const Report *report = reports.items[k];
        if (report->source)
            emit_code(writer, string_format("priori> %s", report->source));
        if (report->error.kind == ERROR_NONE)
            emit_report(writer, report);
        else
            emit_paragraph(writer, NULL, format_message("Error: %p", report->error.message));
    }
}

static void emit_question(HandoutWriter *writer, const Problem *problem) {
    const Markup *markup = writer->markup;
    const int *points = writer->section->points;
    int number = writer->question_count++;
    const Message *prompt = problem_format_prompt(problem);
    if (points)
        prompt = format_message("%s %p [%s]", string_format("(%c)", 'a' + number), prompt,
                                format_points_with_unit(points[number]));
    else
        buffer_append(&writer->text,
                      markup->format_heading(3, string_format("Question %d", number + 1)));
    size_t start = writer->text.length;
    emit_paragraph(writer, NULL, prompt);
    for (int k = 0; k < problem->exercise->choice_count; k++)
        emit_paragraph(writer, string_format("%c.", 'A' + k), problem->choices[k]);
    if (!points || writer->style.solutions)
        return;
    int line_count = MIN_ANSWER_LINES + ANSWER_LINES_PER_POINT * points[number] / ONE_POINT;
    const char *question =
        markup->format_question(writer->text.bytes + start,
                                problem->exercise->key ? min_int(line_count, MAX_ANSWER_LINES) : 1);
    writer->text.length = start;
    buffer_append(&writer->text, question);
}

static void emit_problem(HandoutWriter *writer, const Problem *problem) {
    const Markup *markup = writer->markup;
    emit_question(writer, problem);
    if (!writer->style.solutions)
        return;
    Report *report = NEW(Report);
    problem_report_solution(report, problem);
    const char *label = markup->format_span(SPAN_EMPHASIS, format_message("Solution."));
    if (report->blocks[0].kind == BLOCK_STEPS && report->blocks[0].steps->count)
        buffer_append(&writer->text, markup->format_paragraph(0, NULL, label));
    emit_report(writer, report);
}

static void emit_prose(HandoutWriter *writer, const LessonPart *part, const PartResult *result) {
    const Markup *markup = writer->markup;
    const Table *table = prose_parse_table(part->prose, result->spans);
    if (table) {
        buffer_append(&writer->text,
                      markup->format_block(&(Block){.kind = BLOCK_TABLE, .table = table}));
        return;
    }
    StringBuffer text = {0};
    for (int k = 0; k < part->prose.count; k++)
        buffer_append(&text, part->prose.spans[k].kind == SPAN_EMPHASIS
                                 ? markup->format_span(SPAN_EMPHASIS, result->spans[k])
                                 : format_inline_markup(writer, result->spans[k]));
    const char *line = buffer_get_string(&text);
    buffer_append(&writer->text, part->kind == PART_HEADING
                                     ? markup->format_heading(part->level, line)
                                     : markup->format_paragraph(part->level, part->marker, line));
}

static void emit_section(HandoutWriter *writer, const HandoutSection *section) {
    const Lesson *lesson = section->lesson;
    // The later parts of a problem may build on a result, so its text is left as it was written.
    const PartResult *results = writer->style.solutions || section->points
                                    ? section->results
                                    : remove_answers(lesson, section->results);
    writer->section = section;
    writer->question_count = 0;
    for (int k = 0; k < lesson->part_count && budget_poll_interrupt(NULL, -1); k++) {
        const LessonPart *part = &lesson->parts[k];
        if (part->kind == PART_HIDDEN || results[k].is_omitted)
            continue;
        if (results[k].spans)
            emit_prose(writer, part, &results[k]);
        else if (results[k].problem)
            emit_problem(writer, results[k].problem);
        else if (part->kind == PART_LISTING)
            emit_code(writer, part->text);
        else
            emit_script(writer, results[k].reports);
    }
}

static bool emit_handout(HandoutWriter *writer, const Handout *handout) {
    writer->markup = writer->style.latex ? &latex_markup : &markdown_markup;
    buffer_append(&writer->text, writer->markup->preamble);
    for (int k = 0; k < handout->section_count; k++) {
        emit_section(writer, &handout->sections[k]);
        if (!k && handout->has_name_lines && !writer->style.solutions)
            buffer_append(&writer->text, writer->markup->name_lines);
    }
    buffer_append(&writer->text, writer->markup->postamble);
    return !has_error();
}

const Handout *handout_create(const Command *const *commands, const Lesson *lesson) {
    HandoutSection section = {lesson, dry_run_lesson(commands, lesson), NULL};
    if (has_error() || !check_part_results(lesson, section.results))
        return NULL;
    Handout handout = {1, COPY(&section), false};
    return COPY(&handout);
}

const char *handout_render(const Handout *handout, HandoutStyle style) {
    HandoutWriter writer = {.style = style};
    return handout && emit_handout(&writer, handout) ? buffer_get_string(&writer.text) : NULL;
}

// Builds a figure file prefix from the characters in [`start`, `end`). The prefix appears unescaped
// in the handout, so non-alphanumeric characters become hyphens.
static const char *build_figure_prefix(const char *start, const char *end) {
    StringBuffer prefix = {0};
    for (; start < end; start++)
        buffer_append_char(&prefix, (char)(isalnum((unsigned char)*start) ? *start : '-'));
    return string_format("%s-figure", buffer_get_string(&prefix));
}

// Returns the last line of a saved handout whose other lines are the `length` `bytes`: a comment
// with their checksum, which identifies a handout that has not been edited.
static const char *format_signature(const char *bytes, size_t length, bool is_latex) {
    return string_format(is_latex ? "%% priori handout %016" PRIx64 "\n"
                                  : "<!-- priori handout %016" PRIx64 " -->\n",
                         compute_checksum(bytes, length));
}

// Returns the text of `path` if it is an unedited handout, and otherwise NULL.
static const char *read_unedited_handout(const char *path, bool is_latex) {
    StringBuffer text = {0};
    size_t length = strlen(format_signature("", 0, is_latex));
    if (file_read(path, MAX_HANDOUT_BYTES, &text) || text.length < length)
        return NULL;
    length = text.length - length;
    return string_equals(text.bytes + length, format_signature(text.bytes, length, is_latex))
               ? text.bytes
               : NULL;
}

// Sets an error and returns false if `path` exists.
static bool check_path_unused(const char *path, WriteMode mode) {
    int code = file_read(path, 0, &(StringBuffer){0});
    if (code == ENOENT || code == ENOSYS || code == ENOTDIR)
        return true;
    if (mode == WRITE_NEW)
        return set_file_error("write", path, EEXIST);
    return set_io_error("\"%s\" exists already, and is not part of an unedited handout from "
                        "priori. Choose another name, or delete it.",
                        path);
}

static bool write_output_file(const char *path, const StringBuffer *contents, WriteMode mode) {
    int code = file_write_atomically(path, contents, mode);
    return !code || set_file_error("write", path, code);
}

bool handout_save(const Handout *handout, const char *path, HandoutStyle style, WriteMode mode) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *suffix = strrchr(name, '.');
    if (!string_is_one_of(suffix, ".md .tex"))
        return set_error("A handout's name must end in .md or .tex.");
    style.latex = string_equals(suffix, ".tex");
    HandoutWriter writer = {.style = style, .figure_prefix = build_figure_prefix(name, suffix)};
    const char *old_text = mode == WRITE_NEW ? NULL : read_unedited_handout(path, style.latex);
    if ((!old_text && !check_path_unused(path, mode)) || !emit_handout(&writer, handout))
        return false;
    for (int k = 0; k < writer.figure_count; k++) {
        HandoutFigure *figure = &writer.figures[k];
        figure->path = string_format("%.*s%s", (int)(name - path), path, figure->name);
        bool is_old_figure =
            old_text &&
            strstr(old_text, string_format(style.latex ? "]{%s}" : "](%s)", figure->name));
        if (!is_old_figure && !check_path_unused(figure->path, mode))
            return false;
    }
    buffer_append(&writer.text, format_signature(buffer_get_string(&writer.text),
                                                 writer.text.length, style.latex));
    // The handout is written first, so that no figure is left without one.
    bool succeeded = write_output_file(path, &writer.text, mode);
    for (int k = 0; succeeded && k < writer.figure_count; k++)
        succeeded = write_output_file(writer.figures[k].path, &writer.figures[k].bytes, mode);
    return succeeded;
}
