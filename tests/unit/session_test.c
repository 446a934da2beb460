#include "commands/commands.h"
#include "playback.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "session/completion.h"

#include "harness.h"

#include <string.h>

#define assert_output_contains(statements, expected)                                               \
    do {                                                                                           \
        const char *output = playback_run(statements);                                             \
        ck_assert_msg(strstr(output, expected), "%.1000s", output);                                \
    } while (0)

static int report_count;

static void count_report(const Report *report, void *unused) {
    (void)report, (void)unused;
    report_count++;
}

static Session *create_counting_session(const Command *const *commands) {
    return session_create(commands, (SessionHost){.show = count_report});
}

TEST(script_stops_at_first_error_unless_continue_on_error) {
    Session *session = create_counting_session(get_all_commands());
    ck_assert(!session_run_script(session, (Script){.text = "1; 1/0; 2"}));
    ck_assert_int_eq(report_count, 2);
    ck_assert(!session_run_script(session,
                                  (Script){.text = "1/0; 2; exit; 3", .continue_on_error = true}));
    ck_assert_int_eq(report_count, 5);
    ck_assert(session_has_quit(session));
}

TEST(journal_reflects_undo_and_reset) {
    playback_start();
    playback_run("let a = 1; a + 1; help; 1/0; let b = 2; b; undo; undo now");
    ck_assert_str_eq(session_format_journal(playback_get_session()), "let a = 1\na + 1\n");
    playback_run("reset");
    ck_assert_str_eq(session_format_journal(playback_get_session()), "");
    playback_run("undo");
    ck_assert_str_eq(session_format_journal(playback_get_session()), "let a = 1\na + 1\n");
}

TEST(undo_history_retains_fifty_snapshots) {
    playback_start();
    for (int k = 1; k <= 101; k++)
        playback_run(string_format("let a = %d", k));
    for (int k = 0; k < 50; k++)
        playback_run("undo");
    ck_assert_str_eq(playback_run("a"), "51\n");
}

TEST(heap_size_is_bounded_over_30000_statements) {
    Session *session = create_counting_session(get_all_commands());
    size_t baseline_bytes = 0;
    for (int k = 1; k <= 30000; k++) {
        session_run_script(session, (Script){.text = string_format("let a = %d; a*x", k)});
        if (k == 3000 || k == 30000)
            heap_collect();
        baseline_bytes = k == 3000 ? heap_get_bytes_in_use() : baseline_bytes;
    }
    ck_assert_uint_le(heap_get_bytes_in_use(), baseline_bytes);
    ck_assert(!session_format_journal(session));
}

TEST(save_replaces_only_files_with_script_header) {
    enter_temporary_directory();
    playback_start();
    write_whole_file("data.csv", "1\n");
    assert_output_contains("let a = 2; save \"data.csv\"", "exists already");
    ck_assert_str_eq(read_whole_file("data.csv"), "1\n");
    playback_run("save \"work\"; let b = a^3; save \"work\"");
    ck_assert(!playback_has_failed());
    ck_assert(
        !session_run_script(playback_get_session(), (Script){"save \"work\"", .untrusted = true}));
    playback_start();
    assert_output_contains(read_whole_file("work"), "b = 8");
}

static const char *inner_script;

static bool run_inner(Context *context) {
    return session_run_script(context->session, (Script){.text = inner_script}) ||
           set_error_at(0, "It failed.");
}

TEST(nested_statements_commit_only_if_command_succeeds) {
    static const Command inner = {.name = "inner", .group = "Learn", .run = run_inner};
    Session *session = create_counting_session((const Command *[]){&inner, &let_command, NULL});
    inner_script = "let a = 1";
    ck_assert(session_run_script(session, (Script){.text = "inner"}));
    inner_script = "let a = 2; 1/0";
    ck_assert(!session_run_script(session, (Script){.text = "inner"}));
    ck_assert(session_get_state(session).bindings->value == ex_int(1));
    ck_assert_str_eq(session_format_journal(session), "let a = 1\n");
    inner_script = "inner";
    ck_assert_int_eq(
        session_collect_reports(session, (Script){.text = "inner"}).items[0]->error.kind,
        ERROR_LIMIT);
}

static const char *const completions[][2] = {
    {"poste", "posterior"},
    {"1; lik", "likelihood"},
    {"steps ", "all pause off"},
    {"prior theta ~ bern", "Bernoulli"},
    {"prior unit-", "unit-information"},
    {"fisher poi", "Poisson"},
    {"help quest", "questions"},
    {"mean(1-lam", "lambda"},
    {"2*heig", "height"},
    {"quanti", "quantile"},
};

TEST_EACH(completion_depends_on_preceding_tokens, LENGTH(completions)) {
    playback_start();
    playback_run("likelihood y | lambda ~ Poisson(lambda); let height = 2");
    PrioriCompletion found = find_completions(playback_get_session(), completions[row][0]);
    StringBuffer actual = {0};
    for (int k = 0; k < found.count; k++)
        buffer_printf(&actual, k ? " %s" : "%s", found.candidates[k]);
    ck_assert_str_eq(buffer_get_string(&actual), completions[row][1]);
}

TEST(completion_expects_file_inside_string) {
    playback_start();
    PrioriCompletion found = find_completions(playback_get_session(), "observe y from \"da ta/co");
    ck_assert(found.expects_file);
    ck_assert_int_eq(found.start, 16);
}
