#include "session/session.h"

#include "runtime/budget.h"
#include "runtime/files.h"
#include "runtime/heap.h"
#include "runtime/memory.h"
#include "runtime/string_buffer.h"
#include "session/dispatch.h"
#include "session/undo_history.h"
#include "syntax/script.h"

#include <string.h>

// MAX_UNCOLLECTED_MB applies to the statements of a lesson, during which no garbage is collected.
enum { MAX_NESTED_STATEMENTS = 32, MAX_UNCOLLECTED_MB = 500 };

struct Session {
    const Command *const *commands;
    SessionHost host;
    const Snapshot *current;
    StepMode steps_mode;
    const Report *last_derivation;
    const Context *last_result; // see session_get_last_result
    HintState hint_state;
    DialogueState dialogue_state;
    bool quit, untrusted;
    const char *file; // of the innermost script
    Session *next;
};

// The garbage collection roots of a running script or statement.
typedef struct SessionFrame {
    Script script;
    Context context;
    const Snapshot *previous;
    Statement statement;
    Session saved_session;
    struct SessionFrame *outer;
} SessionFrame;

static Session *open_sessions;
// Shared by all sessions, since a command may create a nested session.
static SessionFrame *frames;
static int running_statements, gc_safe_statements;

static SessionFrame *push_frame(SessionFrame frame) {
    frame.outer = frames;
    return frames = COPY(&frame);
}

static bool can_collect_garbage(void) {
    return running_statements == gc_safe_statements;
}

Session *session_create(const Command *const *commands, SessionHost host) {
    memory_restore_reserve();
    heap_add_root(&open_sessions, sizeof open_sessions);
    heap_add_root(&frames, sizeof frames);
    Session *session = NEW(Session);
    *session = (Session){commands, host, snapshot_create_initial(), .next = open_sessions};
    return open_sessions = session;
}

void session_close(Session *session) {
    Session **link = &open_sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;
}

const SessionHost *session_get_host(const Session *session) {
    return &session->host;
}

const Command *const *session_get_commands(const Session *session) {
    return session->commands;
}

// Commands in the Session and Learn groups are omitted from the journal that `save` writes.
static bool is_journaled(const Command *command) {
    return !command || !string_is_one_of(command->group, "Session Learn");
}

static void execute_statement(Session *session, Report *report) {
    const Snapshot *previous = session->current;
    Context *context = &push_frame((SessionFrame){.previous = previous})->context;
    *context = (Context){session, previous->state, .script_path = session->file, .report = report};
    const Command *command = NULL;
    running_statements++;
    // budget_consume(0) detects a Ctrl-C that the statement did not poll for.
    bool succeeded = dispatch_statement(context, &command) && budget_consume(0);
    running_statements--;
    frames = frames->outer;
    if (!succeeded || has_error()) {
        set_unable_error("priori could not evaluate this statement.");
        session->current = previous;
    } else if (memcmp(&context->state, &previous->state, sizeof context->state) != 0) {
        session->current = snapshot_record_change(session->current, context->state, report->source);
    } else if (session->current == previous && is_journaled(command)) {
        session->current = snapshot_record_output(previous, report->source);
    }
    // A plot illustrates the previous result, and does not replace it.
    if (!has_error() && is_journaled(command) &&
        !ast_matches(context->statement, AST_COMMAND, "plot"))
        session->last_result = COPY(context);
}

static Report *create_report(Statement statement, const char *file) {
    Report *report = NEW(Report);
    *report = (Report){
        .source = statement.text, .file = file, .line = statement.line, .column = statement.column};
    return report;
}

static const Report *run_statement(Session *session, Statement statement, const char *file) {
    Report *report = create_report(statement, file);
    error_clear();
    budget_reset();
    if (!can_collect_garbage() && heap_get_bytes_since_gc() > MAX_UNCOLLECTED_MB * 1000000UL)
        set_limit_error("A lesson may use at most %d MB of memory.", MAX_UNCOLLECTED_MB);
    else if (running_statements < MAX_NESTED_STATEMENTS)
        execute_statement(session, report);
    else
        set_limit_error("Statements may be nested at most %d deep.", MAX_NESTED_STATEMENTS);
    report->error = *error_get_current();
    error_clear();
    budget_reset();
    return report;
}

void session_show_report(Session *session, const Report *report) {
    if (report->error.kind == ERROR_NONE && report_has_steps(report)) {
        session->last_derivation = report;
        session->last_result = NULL;
    }
    session->host.show(report, session->host.data);
}

Report *copy_report_with_echo(const Report *report) {
    Report *echoed = COPY(report);
    echoed->block_count = 0;
    echoed->blocks = NULL;
    echoed->has_echo = true;
    report_add_heading(echoed, "priori> %s", report->source);
    report_add_blocks(echoed, report);
    return echoed;
}

typedef struct {
    Session *session;
    Statement statement;
    const Script *script;
    ErrorKind error_kind; // receives the result
} StatementTask;

static void run_task(void *data) {
    StatementTask *task = data;
    Session *session = task->session;
    const Report *report = run_statement(session, task->statement, task->script->file);
    task->error_kind = report->error.kind;
    // The statement stopped at a budget check; recover as if it had been abandoned.
    if (memory_is_low() && task->error_kind == ERROR_LIMIT)
        memory_report_exhaustion();
    session_show_report(session, task->script->echo ? copy_report_with_echo(report) : report);
    // Store the report without the echo, since `latex` prints it again.
    if (session->last_derivation && session->last_derivation->source == report->source)
        session->last_derivation = report;
}

// Runs `task`. If memory runs out, restores the state of every session and returns false.
static bool try_task(StatementTask *task) {
    Session *outer_sessions = open_sessions, saved = *task->session;
    SessionFrame *outer_frames = frames;
    int outer_running = running_statements, outer_gc_safe = gc_safe_statements;
    // Roots, since a script that the statement loads may collect garbage.
    push_frame((SessionFrame){.saved_session = saved, .statement = task->statement});
    bool had_memory = memory_try(run_task, task);
    frames = outer_frames;
    if (had_memory)
        return true;
    *task->session = saved;
    open_sessions = outer_sessions;
    running_statements = outer_running;
    gc_safe_statements = outer_gc_safe;
    file_unlock();
    return false;
}

// Frees the memory of `statement`, which exhausted it, and shows the error. Inside a lesson nothing
// can be freed, so the statement that loaded the lesson fails instead.
static void report_exhausted_memory(Session *session, Statement statement, const char *file) {
    if (!can_collect_garbage())
        memory_report_exhaustion();
    error_clear();
    frames->statement = statement;
    heap_collect();
    memory_restore_reserve();
    budget_reset();
    Report *report = create_report(statement, file);
    set_memory_error();
    report->error = *error_get_current();
    error_clear();
    session_show_report(session, report);
}

// Runs `statement`, shows its report and returns its error kind.
static ErrorKind run_and_show_statement(Session *session, Statement statement,
                                        const Script *script) {
    StatementTask task = {session, statement, script, ERROR_NONE};
    if (!try_task(&task)) {
        task.error_kind = ERROR_LIMIT;
        report_exhausted_memory(session, statement, script->file);
    }
    if (can_collect_garbage()) {
        heap_collect_if_due();
        memory_restore_reserve();
    }
    error_clear();
    // Ctrl-C while the report was being shown stops the script too.
    return is_interrupt_pending() ? ERROR_INTERRUPT : task.error_kind;
}

bool session_run_script(Session *session, Script script) {
    bool was_untrusted = session->untrusted;
    const char *outer_file = session->file;
    session->file = script.file ? script.file : outer_file;
    session->untrusted |= script.untrusted;
    push_frame((SessionFrame){.script = script});
    gc_safe_statements += script.allows_gc;
    bool succeeded = true;
    ScriptCursor cursor = script_create_cursor(script.text, script.line ? script.line : 1);
    for (Statement statement; !session->quit && script_read_statement(&cursor, &statement);) {
        ErrorKind error = run_and_show_statement(session, statement, &script);
        succeeded &= error == ERROR_NONE;
        if (error == ERROR_INTERRUPT || (error != ERROR_NONE && !script.continue_on_error))
            break;
    }
    // A script of only comments has allocated too, and a stream may have millions of them.
    if (can_collect_garbage())
        heap_collect_if_due();
    gc_safe_statements -= script.allows_gc;
    frames = frames->outer;
    session->untrusted = was_untrusted;
    session->file = outer_file;
    return succeeded;
}

static void append_report(const Report *report, void *data) {
    ReportList *reports = data;
    APPEND(reports->items, reports->count, report);
}

ReportList session_collect_reports(Session *session, Script script) {
    ReportList *reports = NEW(ReportList);
    SessionHost host = session->host;
    bool had_quit = session->quit;
    const Report *last_derivation = session->last_derivation;
    const Context *last_result = session->last_result;
    session->host = (SessionHost){.show = append_report, .data = reports};
    running_statements++;
    session_run_script(session, script);
    running_statements--;
    session->host = host;
    session->quit = had_quit;
    session->last_derivation = last_derivation;
    session->last_result = last_result;
    return *reports;
}

typedef struct {
    bool (*query)(Context *context, void *data);
    void *data;
    Context context;
} QueryTask;

static void run_query_task(void *data) {
    QueryTask *task = data;
    if (!task->query(&task->context, task->data))
        set_unable_error("priori could not evaluate this.");
}

const Report *session_run_query(Session *session, bool (*query)(Context *context, void *data),
                                void *data) {
    if (can_collect_garbage()) {
        heap_collect_if_due();
        memory_restore_reserve();
    }
    QueryTask task = {query, data, {session, session->current->state, .report = NEW(Report)}};
    error_clear();
    budget_reset();
    // The other half is left for the statements of the lesson.
    if (!can_collect_garbage() && heap_get_bytes_since_gc() > MAX_UNCOLLECTED_MB * 1000000UL / 2)
        set_limit_error(
            "This needs more memory than the lesson has left. Try it after the lesson.");
    else if (!memory_try(run_query_task, &task))
        set_memory_error();
    task.context.report->error = *error_get_current();
    error_clear();
    budget_reset();
    return task.context.report;
}

SessionState session_get_state(const Session *session) {
    return session->current->state;
}

const Snapshot *session_get_snapshot(const Session *session) {
    return session->current;
}

void session_restore_snapshot(Session *session, const Snapshot *snapshot) {
    session->current = snapshot;
}

void session_squash_changes(Session *session, const Snapshot *since, const char *cause) {
    session->current = snapshot_squash(session->current, since, cause);
}

const char *session_undo(Session *session) {
    const Snapshot *undone = session->current;
    if (!undone->previous)
        return NULL;
    session->current = undone->previous;
    return undone->cause;
}

void session_reset(Session *session) {
    session->current = snapshot_reset(session->current);
    session->last_derivation = NULL;
    session->last_result = NULL;
}

const char *session_format_journal(const Session *session) {
    return snapshot_format_journal(session->current, true);
}

const char *session_format_changes(const Session *session) {
    return snapshot_format_journal(session->current, false);
}

StepMode session_get_steps_mode(const Session *session) {
    return session->steps_mode;
}

void session_set_steps_mode(Session *session, StepMode mode) {
    session->steps_mode = mode;
}

const Report *session_get_last_derivation(const Session *session) {
    return session->last_derivation;
}

const Context *session_get_last_result(const Session *session) {
    return session->last_result;
}

HintState *session_get_hint_state(Session *session) {
    return &session->hint_state;
}

DialogueState *session_get_dialogue_state(Session *session) {
    return &session->dialogue_state;
}

void session_quit(Session *session) {
    session->quit = true;
}

bool session_has_quit(const Session *session) {
    return session->quit;
}

bool session_is_untrusted(const Session *session) {
    return session->untrusted;
}

void session_set_untrusted(Session *session, bool untrusted) {
    session->untrusted = untrusted;
}
