#include "commands/commands.h"
#include "playback.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "session/completion.h"
#include "session/glossary.h"
#include "session/source_files.h"
#include "terminal.h"

#include "harness.h"

#include <string.h>

static int count_commands(void) {
    int count = 0;
    while (get_all_commands()[count])
        count++;
    return count;
}

static int count_topics(void) {
    int count = 0;
    while (list_help_topics()[count].name)
        count++;
    return count;
}

static void check_help_page(const Command *page) {
    enter_temporary_directory();
    playback_start();
    ck_assert_msg(strstr(playback_run("help"), page->name), "help omits %s", page->name);
    const char *output = playback_run(string_format("help %s", page->name));
    ck_assert_msg(!playback_has_failed() && strstr(output, "Example"), "%.1000s", output);
    output = playback_run(page->example);
    ck_assert_msg(!playback_has_failed(), "the example of %s fails:\n%.2000s", page->name, output);
}

TEST_EACH(each_command_has_an_example_that_runs, count_commands()) {
    check_help_page(get_all_commands()[row]);
}

TEST_EACH(each_topic_has_an_example_that_runs, count_topics()) {
    check_help_page(playback_retain(list_help_topics() + row));
}

static void assert_output_has(const char *statement, const char *expected) {
    const char *output = playback_run(statement);
    ck_assert_msg(!playback_has_failed() && strstr(output, expected), "%s:\n%.2000s", statement,
                  output);
}

TEST(each_term_has_a_lesson_and_an_example_that_runs) {
    enter_temporary_directory();
    Glossary glossary = load_glossary();
    playback_retain(glossary.entries);
    for (const GlossaryEntry *entry = glossary.entries; entry < glossary.entries + glossary.count;
         entry++) {
        const char *term = entry->names.items[0];
        ck_assert_msg(entry->lesson && load_lesson_source(entry->lesson), "%s has no lesson", term);
        playback_start();
        assert_output_has(string_format("what is %s?", term), entry->lesson);
        for (int k = 1; k < entry->names.count; k++)
            ck_assert_msg(
                string_equals(find_glossary_entry(entry->names.items[k])->names.items[0], term),
                "%s names two entries", entry->names.items[k]);
        const char *output = playback_run(entry->example);
        // Only the example of follow-through is wrong on purpose.
        bool is_wrong = strstr(output, "Incorrect") && !strstr(output, "follows from");
        ck_assert_msg(*entry->example && !playback_has_failed() && !is_wrong,
                      "the example of %s fails:\n%.2000s", term, output);
    }
}

static const char *const requests[][2] = {
    {"what is a prior", "before seeing the data"},
    {"What are conjugate priors?", "same family"},
    {"what's the Jacobian", "change of variables"},
    {"define Jeffreys prior", "Fisher information"},
    {"help kernel", "factors of a density"},
    {"help proper", "integral is finite"},
    {"help credible interval", "`load intervals`"},
    {"help prior predictive", "before any data"},
    {"help prior", "`what is prior`"},
    {"help prior jeffreys", "prior: "},
    {"what is a Pareto distribution", "power-law"},
    {"what is 2 + 3?", "5"},
    {"let what = 2; what + 1", "3"},
    {"glossary", "Bayes factor"},
    {"help commands", "Derive the Fisher information"},
    {"formulas", "Gamma(a + Σy, b + n)"},
    {"formula sheet", "I(θ) = n/(θ(1 − θ))"},
    {"formulas latex", "\\frac{a}{a + b}"},
};

TEST_EACH(request_shows_its_page, LENGTH(requests)) {
    playback_start();
    assert_output_has(requests[row][0], requests[row][1]);
}

TEST(misspelt_term_gets_a_suggestion) {
    playback_start();
    ck_assert_ptr_nonnull(strstr(playback_run("help kernal"), "`help kernel`"));
}

// Returns the number of lines of `text`, and fails the test if one is wider than 80 columns.
static int count_screen_lines(const char *text) {
    int count = 0;
    for (const char *line; (line = take_line(&text)); count++)
        ck_assert_msg(strlen(line) <= 80, "`%s` is too wide", line);
    return count;
}

TEST(first_screen_and_help_fit_80_by_24) {
    enter_temporary_directory();
    const char *welcome = terminal_start();
    ck_assert(strstr(welcome, "quiz") && strstr(welcome, "exam"));
    ck_assert_int_le(count_screen_lines(welcome), 24);
    // The output includes the statement and the next prompt.
    ck_assert_int_le(count_screen_lines(terminal_run("help")), 24);
    ck_assert_int_eq(terminal_finish(), 0);
}
