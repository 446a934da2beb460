#include "tutor/course/submission.h"

#include "render/characters.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"
#include "tutor/practice/scoring.h"

#include <errno.h>
#include <string.h>

enum { MAX_LABEL_BYTES = 8 };

static bool is_utf8_text(const StringBuffer *contents) {
    const char *cursor = buffer_get_string(contents);
    while (*cursor && utf8_get_length(cursor))
        cursor += utf8_get_length(cursor);
    return cursor == buffer_get_string(contents) + contents->length;
}

bool read_submission(const char *path, Submission *submission) {
    *submission = (Submission){0};
    StringBuffer contents = {0};
    int code = file_read(path, MAX_SUBMISSION_BYTES + 1, &contents);
    if (code)
        return code == EISDIR ? set_io_error("It is not a regular file.")
                              : set_io_error("It cannot be read: %s.", strerror(code));
    // The first error is kept, and the header is read in any case to identify the student.
    if (contents.length > MAX_SUBMISSION_BYTES)
        set_error("It is larger than the limit of %d bytes.", MAX_SUBMISSION_BYTES);
    else if (!is_utf8_text(&contents))
        set_error("It is not plain text in UTF-8.");
    else if (!contents.length)
        set_error("It is empty.");
    submission->lines = split_text_lines(buffer_get_string(&contents));
    submission->first_answer_line =
        parse_course_header(submission->lines, FILE_ANSWERS, &submission->header);
    return !has_error();
}

// Returns the index of the item whose label starts `line`, and stores the rest in `*answer`; −1 if
// there is none.
static int match_answer_line(const ProblemSet *set, const char *line, const char **answer) {
    size_t length = strcspn(line, ":");
    if (!line[length] || length > MAX_LABEL_BYTES)
        return -1;
    *answer = string_trim(line + length + 1);
    return find_item_index(set, string_copy(line, length));
}

static bool check_variant(CourseHeader actual, CourseHeader expected) {
    if (string_equals(actual.variant, expected.variant))
        return true;
    if (!string_equals(actual.assignment, expected.assignment))
        return set_error("It is for another assignment than \"%s\".", expected.assignment);
    return set_error("It answers other problems than those of the variant %s, which %s was given.",
                     expected.variant, expected.student);
}

const char **parse_answers(const Submission *submission, CourseHeader expected,
                           const ProblemSet *set, const Message **remark) {
    const char **answers = NEW_ARRAY(const char *, set->item_count);
    int current = -1, ignored_count = 0, first_ignored = 0;
    bool has_ended = false;
    *remark = NULL;
    if (!check_variant(submission->header, expected))
        return NULL;
    for (int k = submission->first_answer_line; k < submission->lines.count; k++) {
        const char *line = string_trim(submission->lines.items[k]), *answer = NULL;
        int index = has_ended ? -1 : match_answer_line(set, line, &answer);
        if (index >= 0 && answers[index])
            return set_error("Line %d answers %s a second time.", k + 1,
                             format_item_label(set, &set->items[index]));
        if (index >= 0) {
            answers[current = index] = answer;
        } else if (*line == '>' && current >= 0 && !has_ended) {
            if (strlen(answers[current]) <= MAX_ANSWER_BYTES)
                answers[current] = string_format("%s\n%s", answers[current], string_trim(line + 1));
        } else if (string_equals(line, "end") && !has_ended) {
            has_ended = true;
        } else if (*line && *line != '#' && !ignored_count++) {
            first_ignored = k + 1;
        }
    }
    if (!has_ended)
        return set_error("It is incomplete: its last line, `end`, is missing.");
    for (int k = 0; k < set->item_count; k++)
        answers[k] = answers[k] && *answers[k] ? answers[k] : NULL;
    if (ignored_count)
        *remark = format_message("Lines that are not answers were ignored: %d, from line %d.",
                                 ignored_count, first_ignored);
    return answers;
}

StringBuffer format_submission(CourseHeader header, const ProblemSet *set,
                               const char *const *answers) {
    StringBuffer text = {0};
    append_course_header(&text, FILE_ANSWERS, header);
    buffer_append_char(&text, '\n');
    for (int k = 0; k < set->item_count; k++) {
        StringList lines = string_split(convert_to_printable(answers[k] ? answers[k] : ""), "\n");
        buffer_printf(&text, "%s:%s%s\n", format_item_label(set, &set->items[k]),
                      answers[k] ? " " : "", lines.items[0]);
        for (int j = 1; j < lines.count; j++)
            buffer_printf(&text, "    > %s\n", lines.items[j]);
    }
    buffer_append(&text, "end\n");
    return text;
}
