// The `help` command: shows the command index, or the page for a command, topic or family.
#include "commands/commands.h"

#include "commands/formula_sheet.h"
#include "render/describe_family.h"
#include "render/render.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"
#include "session/completion.h"
#include "session/dispatch.h"
#include "session/glossary.h"
#include "session/session.h"
#include "syntax/builtins.h"

#include <string.h>

static const char *const groups[] = {"Model", "Data", "Derive", "Ask", "Show", "Learn", "Session"};

// Lists the names of the commands by group, within 80 columns and 24 lines.
static void show_help_index(Context *context) {
    enum { LABEL_WIDTH = 10, MAX_WIDTH = 76 };
    StringBuffer text = {0};
    for (int k = 0; k < LENGTH(groups); k++) {
        size_t line_start = text.length;
        buffer_printf(&text, "%-*s", LABEL_WIDTH - 2, groups[k]);
        for (const Command *const *command = session_get_commands(context->session); *command;
             command++) {
            if (!string_equals((*command)->group, groups[k]))
                continue;
            if (text.length - line_start + 2 + strlen((*command)->name) > MAX_WIDTH) {
                line_start = text.length + 1;
                buffer_printf(&text, "\n%*s", LABEL_WIDTH - 2, "");
            }
            buffer_printf(&text, "  %s", (*command)->name);
        }
        buffer_append_char(&text, '\n');
    }
    Report *report = context->report;
    report_add_code(report, string_trim(buffer_get_string(&text)));
    const Message *topics = NULL;
    for (const Command *topic = list_help_topics(); topic->name; topic++)
        topics = message_join(topics, ", ", format_message("%s", topic->name));
    report_add_text(report,
                    "Anything else is an expression, such as `mean(theta)`. `help NAME` explains a "
                    "command, a family, a term such as `kernel`, or a topic: %p.",
                    topics);
    report_add_text(report, "`help commands` says what each command does, `glossary` lists the "
                            "terms, and `formulas` prints a formula sheet.");
    report_add_text(report, "To begin, try `load billiards`; to revise, `quiz` or `exam`.");
}

static void show_command_summaries(Context *context) {
    Table *table = report_add_headed_table(context->report, "|Command|What it does");
    for (int k = 0; k < LENGTH(groups); k++) {
        const char *label = groups[k];
        for (const Command *const *command = session_get_commands(context->session); *command;
             command++)
            if (string_equals((*command)->group, groups[k])) {
                table_add_cell(table, "%s", label);
                table_add_cell(table, "%s", (*command)->name);
                table_add_cell(table, "%s", (*command)->summary);
                label = "";
            }
    }
}

static void show_glossary_index(Report *report) {
    Glossary glossary = load_glossary();
    const Message *terms = NULL;
    for (int k = 0; k < glossary.count; k++)
        terms = message_join(terms, ", ", format_message("%s", glossary.entries[k].names.items[0]));
    report_add_text(report, "%p.", terms);
    report_add_note(report, "`what is TERM` defines one, with an example.");
}

static void show_glossary_entry(Context *context, const GlossaryEntry *entry, const char *phrase) {
    Report *report = context->report;
    const Command *command = find_command(context->session, phrase);
    report_add_heading(report, "%s", entry->names.items[0]);
    report_add_text(report, "%p", entry->definition);
    report_add_heading(report, "Example");
    report_add_code(report, entry->example);
    report_add_note(report,
                    command ? "`load %s` is the lesson, and `help %s` describes the command."
                            : "`load %s` is the lesson.",
                    entry->lesson, phrase);
}

static bool show_formula_sheet(Context *context, bool is_latex) {
    Report *report = is_latex ? NEW(Report) : context->report;
    if (!report_formula_sheet(context, report))
        return false;
    if (is_latex)
        report_add_code(context->report, render_latex(report));
    else
        report_add_note(report, "Each row treats the other parameters as known. `catalogue` covers "
                                "every family, and `formulas latex` gives this sheet as LaTeX.");
    return true;
}

static void show_help_page(Report *report, const Command *page) {
    report_add_heading(report, "%s: %s", page->name, page->summary);
    report_add_code(report, page->usage);
    StringList paragraphs = page->details ? string_split(page->details, "\n") : (StringList){0};
    for (int k = 0; k < paragraphs.count; k++)
        report_add_text(report, "%s", paragraphs.items[k]);
    report_add_heading(report, "Example");
    report_add_code(report, page->example);
}

static const Command *find_help_topic(const char *word) {
    for (const Command *topic = list_help_topics(); topic->name; topic++)
        if (string_equals(topic->name, word) || string_is_one_of(word, topic->words))
            return topic;
    return NULL;
}

// Returns the page for `word` if it is a built-in function or a command's keyword (jeffreys gives
// the page for `prior`), or NULL.
static const Command *find_page_for_keyword(const Session *session, const char *word) {
    Builtin builtin;
    if (builtin_find(word, &builtin))
        return find_help_topic("functions");
    for (const Command *const *command = session_get_commands(session); *command; command++)
        if (string_is_one_of(word, (*command)->words))
            return *command;
    return NULL;
}

static bool report_unknown_topic(const Session *session, const char *word, int position) {
    const char **names = NULL;
    int count = 0;
    for (const Command *topic = list_help_topics(); topic->name; topic++)
        APPEND(names, count, topic->name);
    Glossary glossary = load_glossary();
    for (int k = 0; k < glossary.count; k++)
        for (int j = 0; j < glossary.entries[k].names.count; j++)
            APPEND(names, count, glossary.entries[k].names.items[j]);
    const char *nearest = find_nearest_command(session, word);
    nearest = nearest ? nearest : string_find_nearest(word, names, count);
    nearest = nearest ? nearest : family_suggest_name(word);
    set_error_at(position, "There is no help on `%s`.", word);
    return nearest
               ? set_error_hint("Did you mean `help %s`?", nearest)
               : set_error_hint("`help` lists the commands and topics, and `glossary` the terms.");
}

// Returns the items of `words`, without a leading article, separated by spaces.
static const char *join_words(const AstNode *words) {
    int first = words->count > 1 && string_is_one_of(words->children[0]->text, "a an the");
    const char *phrase = words->children[first]->text;
    for (int k = first + 1; k < words->count; k++)
        phrase = string_format("%s %s", phrase, words->children[k]->text);
    return phrase;
}

// Shows the page of the command, topic, family or term `phrase`, or else of its first word.
static bool show_named_page(Context *context, const char *phrase, int position) {
    StringList words = string_split(phrase, " ");
    const char *word = words.items[0];
    const GlossaryEntry *entry = find_glossary_entry(phrase);
    const Command *page = find_command(context->session, word);
    page = page ? page : find_help_topic(word);
    if (entry && (!page || words.count > 1 || ast_find_clause(context->statement, "definition"))) {
        show_glossary_entry(context, entry, phrase);
        return true;
    }
    bool is_family_phrase =
        words.count == 1 ||
        (words.count == 2 && string_is_one_of(words.items[1], "distribution prior family"));
    const Family *family = page || !is_family_phrase ? NULL : lookup_family(context, word);
    if (family) {
        describe_family(context->report, family);
        return true;
    }
    page = page ? page : find_page_for_keyword(context->session, word);
    if (!page)
        return report_unknown_topic(context->session, phrase, position);
    // Further words are ignored, as in `help prior jeffreys`.
    show_help_page(context->report, page);
    if (entry)
        report_add_note(context->report, "`what is %s` defines the term.", phrase);
    return true;
}

static bool run_help(Context *context) {
    const AstNode *words = ast_find_clause(context->statement, "words");
    const char *phrase = words ? join_words(words) : NULL;
    if (!words)
        show_help_index(context);
    else if (string_equals(phrase, "commands"))
        show_command_summaries(context);
    else if (string_equals(phrase, "glossary"))
        show_glossary_index(context->report);
    else if (string_is_one_of(words->children[0]->text, "formulas formula"))
        return show_formula_sheet(context,
                                  string_equals(words->children[words->count - 1]->text, "latex"));
    else
        return show_named_page(context, phrase, words->children[0]->start);
    return true;
}

const Command help_command = {
    .name = "help",
    .group = "Session",
    .usage = "help\n"
             "help NAME\n"
             "help commands\n"
             "what is TERM\n"
             "glossary\n"
             "formulas [latex]",
    .summary = "List the commands, or explain a command, topic, family or term",
    .example = "help questions\nwhat is a credible interval",
    .run = run_help,
};
