#include "tutor/practice/assignment.h"

#include "runtime/heap.h"
#include "session/source_files.h"
#include "syntax/glyphs.h"

#include <string.h>

// The parts of built-in problems vary with the template, so their total is fixed.
enum { DEFAULT_TOPIC_POINTS = 10 * ONE_POINT };

Template load_template(const char *path) {
    const SourceFile *source = load_source_file(path);
    return (Template){.file = path,
                      .text = source && check_source_encoding(source) ? source->text : NULL};
}

bool is_assignment(Template file) {
    StringList lines = split_text_lines(file.text);
    for (int k = 0; k < lines.count; k++)
        if (match_directive(lines.items[k], "@problem"))
            return true;
    return false;
}

// Returns the file name between the straight or curly quotation marks at `*text`, and advances
// `*text` past it; NULL if there is none.
static const char *read_quoted_name(const char **text) {
    static const char *const marks[][2] = {{"\"", "\""}, {"“", "”"}};
    for (int k = 0; k < LENGTH(marks); k++) {
        if (!string_starts_with(*text, marks[k][0]))
            continue;
        const char *start = *text + strlen(marks[k][0]), *end = strstr(start, marks[k][1]);
        if (end) {
            *text = end + strlen(marks[k][1]);
            return string_copy(start, (size_t)(end - start));
        }
    }
    return NULL;
}

// Parses `text`, the rest of a `@problem` line in `file`: [TOPIC | "FILE"] ["points" N].
static bool parse_problem_line(const char *file, const char *text, ProblemSpec *spec) {
    const char *path = read_quoted_name(&text), *topic = NULL;
    if (!path && *text && !match_directive(text, "points")) {
        topic = string_copy(text, strcspn(text, " \t,"));
        text += strlen(topic);
    }
    text += strspn(text, " \t,");
    const char *points = match_directive(text, "points");
    if (*text && !points)
        return set_error("Expected `@problem`, then a topic, a template's name or a \"FILE\", and "
                         "then `points N`; found `%s`.",
                         text);
    spec->points = points ? parse_points(points) : topic ? DEFAULT_TOPIC_POINTS : 0;
    if (topic)
        spec->topics = find_topics(topic);
    if (path)
        spec->template = load_template(file_resolve_path(file, path));
    return !has_error();
}

// Makes `body`, the lines after a `@problem` line, the template of `spec` unless that names one.
static bool attach_body(ProblemSpec *spec, Template body) {
    StringList lines = split_text_lines(body.text);
    bool has_text = false;
    for (int k = 0; k < lines.count; k++)
        has_text |= *string_trim(lines.items[k]) && !match_directive(lines.items[k], "@note");
    if (spec->topics.count || spec->template.text)
        return !has_text || set_error("Text follows a `@problem` line that names its source. Put "
                                      "your own question under a `@problem` line with no name.");
    spec->template = body;
    return has_text || set_error("This `@problem` has no topic, no template and no text.");
}

// Returns the lines from `*index` up to the next `@problem` line, and advances `*index` to it.
// Stores the text of any `@seed` line in `assignment`.
static Template read_body(Assignment *assignment, const char *file, StringList lines, int *index) {
    StringBuffer text = {0};
    int first = *index;
    for (; *index < lines.count && !match_directive(lines.items[*index], "@problem"); ++*index) {
        const char *seed = match_directive(lines.items[*index], "@seed");
        assignment->seed = seed ? seed : assignment->seed;
        buffer_printf(&text, "%s\n", seed ? "@note" : lines.items[*index]);
    }
    return (Template){file, buffer_get_string(&text), first};
}

static const char *find_title(const char *text) {
    StringList lines = split_text_lines(text);
    for (int k = 0; k < lines.count; k++)
        if (*string_trim(lines.items[k]) && *lines.items[k] != '@')
            return match_directive(lines.items[k], "#");
    return NULL;
}

const Assignment *parse_assignment_file(Template file) {
    StringList lines = split_text_lines(file.text);
    Assignment *assignment = NEW(Assignment);
    int index = 0;
    assignment->seed = "";
    assignment->introduction = read_body(assignment, file.file, lines, &index);
    assignment->title = find_title(assignment->introduction.text);
    if (!assignment->title || !*assignment->title)
        return set_error("%s: An assignment starts with its title, as in `# Homework 3`.",
                         file.file);
    if (index == lines.count)
        return set_error("%s: An assignment needs a `@problem` line.", file.file);
    while (index < lines.count) {
        if (assignment->problem_count == MAX_ASSIGNMENT_PROBLEMS)
            return set_limit_error("%s: An assignment may have %d problems at most.", file.file,
                                   MAX_ASSIGNMENT_PROBLEMS);
        ProblemSpec spec = {0};
        const char *text = match_directive(lines.items[index++], "@problem");
        int line = index;
        if (!parse_problem_line(file.file, text, &spec) ||
            !attach_body(&spec, read_body(assignment, file.file, lines, &index)))
            return prefix_error(string_format("%s:%d", file.file, line));
        APPEND(assignment->problems, assignment->problem_count, spec);
    }
    return assignment;
}

ProblemSpec choose_spec_template(ProblemSpec spec, StringList used_files, RandomGenerator *random) {
    // With one unused template among five, this many draws miss it with probability 10⁻⁶.
    enum { MAX_DRAWS = 64 };
    ProblemSpec chosen = spec;
    bool is_used = spec.topics.count;
    for (int draw = 0; draw < MAX_DRAWS && is_used; draw++) {
        chosen.topics =
            (TopicList){1, &spec.topics.items[random_draw_index(random, spec.topics.count)]};
        chosen.template = choose_template(chosen.topics.items, random);
        is_used = false;
        for (int k = 0; k < used_files.count; k++)
            is_used |= string_equals(used_files.items[k], chosen.template.file);
    }
    return chosen;
}

ProblemText draw_problem(ProblemSpec spec, RandomGenerator *random) {
    Template template = spec.template;
    ProblemText problem = {template.file, template_expand(template, random),
                           spec.topics.count ? spec.topics.items[0].name : NULL, spec.points};
    if (!template.line_offset || !problem.text)
        return problem;
    // A problem that is written inside an assignment need not have a title.
    problem.file = string_format("%s:%d", template.file, template.line_offset);
    if (!string_starts_with(string_trim(problem.text), "# "))
        problem.text = string_format("#\n\n%s", problem.text);
    return problem;
}
