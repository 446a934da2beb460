#include "harness.h"
#include "playback.h"
#include "runtime/heap.h"
#include "terminal.h"

#include <string.h>

// `output` must match exactly if it ends with a newline, and otherwise as a substring.
static const struct {
    const char *command;
    int status;
    const char *output;
} runs[] = {
    {"priori --version", 0, "priori " PACKAGE_VERSION "\n"},
    {"priori --help", 0, "--keep-going"},
    {"priori --jason 2>&1", 2, "unknown option: --jason"},
    {"priori -e 2>&1", 2, "needs a value"},
    {"priori missing.txt 2>&1", 2, "priori: missing.txt: "},
    {"priori . 2>&1", 2, "priori: .: "},
    {"priori -e '6*7'", 0, "42\n"},
    {"priori -e 'let a = 6' -e 'a*7' | tail -n 1", 0, "42\n"},
    {"printf '(6 *\\n7)' | priori", 0, "42\n"},
    {"printf '1 +\\n6*7\\n' | priori 2>/dev/null; echo $?", 0, "1\n"},
    {"printf '1 +\\n6*7\\n' | priori --keep-going 2>/dev/null", 1, "42\n"},
    {"printf 'quit\\n6*7\\n' | priori; echo $?", 0, "0\n"},
    {"printf '\\n1; 2 + )\\n' >s; priori s 2>&1", 1, "s:2:8:"},
    {"printf '1\\0002\\n' | priori 2>&1", 1, "Error"},
    {"priori --ascii -e 'θ^2/2'", 0, "theta^2/2\n"},
    {"priori --json -e '1/4'", 0,
     "{\"line\": 1, \"ok\": true, \"method\": \"exact\", \"exact\": \"1/4\", \"number\": 0.25"},
    {"priori --json -e '-inf'", 0, "\"number\": \"-inf\""},
    {"priori --json -e '10^400'", 0, "\"number\": null"},
    {"priori --json -e 'θ + )'", 1, "\"column\": 5"},
    {"priori -e 1 2>&1 >/dev/full", 1, "cannot write the output"},
    {"ulimit -f 1; priori -e 'plot x to \"f.svg\"' 2>/dev/null; echo $? f*", 0, "1 f*\n"},
    {"trap '' PIPE; yes 1 2>/dev/null | priori | head -n 1", 0, "1\n"},
    {"LC_ALL=de_DE.UTF-8 priori -e '0.5 + 1'", 0, "3/2 = 1.5\n"},
    // The second statement is sent only once the first has been answered.
    {"mkfifo f; { echo '6*7'; read a <f; echo \"$a + 1\"; } | priori | { read a; echo $a >f; cat; "
     "}",
     0, "43"},
};

TEST_EACH(command_gives_expected_output_and_status, LENGTH(runs)) {
    enter_temporary_directory();
    Outcome outcome = shell_run(runs[row].command);
    const char *expected = runs[row].output;
    if (expected[strlen(expected) - 1] == '\n')
        ck_assert_str_eq(outcome.output, expected);
    ck_assert_msg(strstr(outcome.output, expected), "%s gave %s", runs[row].command,
                  outcome.output);
    ck_assert_int_eq(outcome.status, runs[row].status);
}

TEST(ascii_option_emits_only_printable_ascii) {
    Outcome outcome = shell_run("priori --ascii -k -e 'prior jeffreys poisson; observe 3 1; plot; "
                                "fisher normal; help; θ ∝ é' 2>&1");
    ck_assert_ptr_nonnull(strstr(outcome.output, "theta^(-1/2)"));
    for (const char *cursor = outcome.output; *cursor; cursor++)
        ck_assert_msg(*cursor == '\n' || (*cursor >= ' ' && *cursor <= '~'), "at: %.40s", cursor);
}
