// Implements priori.h: renders the reports of a Session as text for the host.
#include "priori.h"

#include "commands/commands.h"
#include "render/characters.h"
#include "render/document.h"
#include "render/math.h"
#include "requests.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/memory.h"
#include "session/completion.h"
#include "session/session.h"
#include "syntax/script.h"
#include "tutor/course/assign.h"
#include "tutor/course/grade_class.h"
#include "tutor/course/instructor.h"

#include <gmp.h>
#include <jansson.h>
#include <stdlib.h>

// Garbage-collected, and reachable from `inner` until that is closed.
struct PrioriSession {
    PrioriHost host;
    Session *inner;
};

static PrioriStyle get_style(const PrioriHost *host, PrioriOutputKind kind) {
    return host->get_style ? host->get_style(host->data, kind) : (PrioriStyle){0};
}

static void show_report(const Report *report, void *data) {
    const PrioriSession *session = data;
    PrioriOutputKind kind = report->error.kind == ERROR_NONE        ? PRIORI_OUTPUT_RESULT
                            : report->error.kind == ERROR_INTERRUPT ? PRIORI_OUTPUT_INTERRUPT
                                                                    : PRIORI_OUTPUT_ERROR;
    PrioriStyle format = get_style(&session->host, kind);
    StepMode steps = session_get_steps_mode(session->inner);
    Style style = {format.width, format.ascii, format.colour, steps};
    if (style.steps == STEPS_PAUSE && !format.can_pause)
        style.steps = STEPS_ALL;
    if (format.document)
        host_write(PRIORI_OUTPUT_VERBATIM, render_document(report, steps));
    else if (format.json)
        host_write(PRIORI_OUTPUT_VERBATIM, report->source ? render_json(report) : "");
    else
        host_write(kind, render_report(report, &style));
}

static const char *read_line(const char *prompt, void *data) {
    const PrioriHost *host = &((const PrioriSession *)data)->host;
    const char *line = host->read_line(host->data, convert_to_printable(prompt));
    reset_progress_timer();
    return string_duplicate(line);
}

// Makes the host of `session` the current one, and returns the inner session.
static Session *activate_session(const PrioriSession *session) {
    host_set_current(&session->host);
    return session->inner;
}

const char *priori_get_version(void) {
    return PACKAGE_VERSION;
}

static void *allocate_memory(size_t size) {
    return memory_realloc(NULL, size);
}

static void *reallocate_gmp_memory(void *memory, size_t old_size, size_t size) {
    (void)old_size;
    return memory_realloc(memory, size);
}

// By default GMP aborts when an allocation fails, and Jansson omits the value.
static void install_allocators(void) {
    mp_set_memory_functions(allocate_memory, reallocate_gmp_memory, NULL);
    json_set_alloc_funcs(allocate_memory, free);
}

PrioriSession *priori_create_session(const PrioriHost *host) {
    install_allocators();
    host_set_current(host);
    PrioriSession *session = NEW(PrioriSession);
    SessionHost adapter = {show_report, host->read_line ? read_line : NULL, session};
    *session = (PrioriSession){*host, session_create(get_all_commands(), adapter)};
    return session;
}

void priori_destroy_session(PrioriSession *session) {
    session_close(session->inner);
    host_set_current(&(PrioriHost){0});
}

void priori_show_welcome(PrioriSession *session, const char *key_help) {
    static const char *const rows[][2] = {
        {"", ""},
        {"prior jeffreys poisson", "derive a prior, step by step"},
        {"observe 3 1 4 1 5", "update it with data"},
        {"plot", "see prior, likelihood and posterior"},
        {"load billiards", "start the first lesson"},
        {"quiz", "practise on a new problem"},
        {"exam", "sit a practice paper"},
        {"what is a prior", "look up a term"},
        {"help", "list every command"},
    };
    Report *report = NEW(Report);
    report_add_result(report, "priori %s: Bayesian statistics, with the working shown",
                      PACKAGE_VERSION);
    report_add_text(report, "%s Try:", key_help);
    Table *table = report_add_table(report, 2);
    for (int i = 0; i < 2 * LENGTH(rows); i++)
        table_add_cell(table, "%s", rows[i / 2][i % 2]);
    session_show_report(activate_session(session), report);
}

bool priori_run(PrioriSession *session, PrioriScript script) {
    Script copy = {string_duplicate(script.text),
                   string_duplicate(script.path),
                   script.line,
                   .continue_on_error = script.continue_on_error,
                   .untrusted = script.untrusted,
                   .echo = script.echo};
    return session_run_script(activate_session(session), copy);
}

bool priori_has_quit(const PrioriSession *session) {
    return session_has_quit(session->inner);
}

bool priori_is_incomplete(const char *text) {
    return script_is_incomplete(text);
}

void priori_interrupt(void) {
    request_interrupt();
}

bool priori_is_interrupted(void) {
    return is_interrupt_pending();
}

PrioriCompletion priori_complete(PrioriSession *session, const char *line) {
    return find_completions(activate_session(session), line);
}

const char *priori_answer_request(PrioriSession *session, const char *request) {
    return answer_request(activate_session(session), request);
}

const char *priori_sanitize_text(const char *text, bool ascii) {
    return ascii ? convert_to_ascii(text) : convert_to_printable(text);
}

static const char *render_line(const Message *message, PrioriOutputKind kind) {
    Notation notation =
        get_style(host_get_current(), kind).ascii ? NOTATION_PLAIN : NOTATION_UNICODE;
    return string_format("%s\n", render_message(message, notation));
}

// Writes and clears the current error, or writes `output` and returns true if there is none.
static bool finish_lesson_task(const char *output) {
    Error error = *error_get_current();
    error_clear();
    if (error.kind == ERROR_NONE)
        host_write(PRIORI_OUTPUT_VERBATIM, output);
    else
        host_write(PRIORI_OUTPUT_ERROR,
                   render_line(error.hint ? format_message("%p %p", error.message, error.hint)
                                          : error.message,
                               PRIORI_OUTPUT_ERROR));
    return error.kind == ERROR_NONE;
}

bool priori_check_lesson(PrioriSession *session, const char *lesson, int seed_count) {
    budget_reset();
    const Message *summary =
        check_lesson(session_get_commands(activate_session(session)), lesson, seed_count);
    return finish_lesson_task(render_line(summary, PRIORI_OUTPUT_VERBATIM));
}

static bool finish_class_task(const Report *summary) {
    PrioriStyle format = get_style(host_get_current(), PRIORI_OUTPUT_RESULT);
    Style style = {.width = format.width, .ascii = format.ascii};
    return finish_lesson_task(summary ? render_report(summary, &style) : NULL);
}

bool priori_assign_variants(PrioriSession *session, const char *assignment, const char *roster,
                            const char *output_directory) {
    budget_reset();
    const Command *const *commands = session_get_commands(activate_session(session));
    return finish_class_task(assign_variants(commands, assignment, roster, output_directory));
}

bool priori_grade_class(PrioriSession *session, const char *submission_directory,
                        const char *key_directory, const char *output_directory) {
    budget_reset();
    const Command *const *commands = session_get_commands(activate_session(session));
    return finish_class_task(
        grade_class(commands, submission_directory, key_directory, output_directory));
}

bool priori_export_handout(PrioriSession *session, const char *lesson, const char *path,
                           bool solutions) {
    budget_reset();
    const Command *const *commands = session_get_commands(activate_session(session));
    return finish_lesson_task(export_handout(commands, lesson, path, solutions));
}
