#include "runtime/budget.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/memory.h"
#include "runtime/shared_stage.h"
#include "runtime/symbolic_attempt.h"

#include <signal.h>
#include <time.h>

enum {
    MAX_BUDGET = 10000000,
    SHARED_STAGE_BUDGET = 2500000,
    MAX_DEPTH = 1500,
    MAX_ALLOCATED_BYTES = 200 << 20,
    CLOCK_CHECK_INTERVAL = 4096, // in budget units
    NANOSECONDS_PER_SECOND = 1000000000,
};
static const double FIRST_PROGRESS_SECONDS = 0.7, PROGRESS_SECONDS = 0.2;
// A fifth of the 0.2 s within which a stop button must take effect.
static const double STOP_POLL_SECONDS = 0.04;

static long consumed, next_clock_check, limit = MAX_BUDGET;
static bool is_exhausted, is_uninterruptible, is_metering_work;
static const void *exhausted_stage_key; // a root
static int depth;
static size_t allocated_at_start;
static double next_progress, next_stop_poll;
static volatile sig_atomic_t interrupted;

static double get_monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / NANOSECONDS_PER_SECOND;
}

void reset_progress_timer(void) {
    next_progress = get_monotonic_seconds() + FIRST_PROGRESS_SECONDS;
}

static void poll_stop_request(const PrioriHost *host) {
    if (!host->is_stop_requested || get_monotonic_seconds() < next_stop_poll)
        return;
    if (host->is_stop_requested(host->data))
        interrupted = 1;
    next_stop_poll = get_monotonic_seconds() + STOP_POLL_SECONDS;
}

void budget_reset(void) {
    consumed = next_clock_check = 0;
    limit = MAX_BUDGET;
    is_exhausted = is_uninterruptible = is_metering_work = false;
    depth = 0;
    interrupted = 0;
    allocated_at_start = heap_get_total_allocated();
    reset_progress_timer();
}

// A report with no `activity` waits one more interval, so that named activities take priority.
static void report_progress(const char *activity, double fraction) {
    const PrioriHost *host = host_get_current();
    poll_stop_request(host);
    if (!host->show_progress ||
        get_monotonic_seconds() < next_progress + (activity ? 0 : PROGRESS_SECONDS))
        return;
    next_progress = get_monotonic_seconds() + PROGRESS_SECONDS;
    host->show_progress(host->data, activity, fraction);
}

static bool can_continue(void) {
    if (interrupted && !is_uninterruptible)
        set_interrupt_error();
    if (memory_is_low() && !is_uninterruptible)
        set_memory_error();
    return error_get_current()->kind < ERROR_LIMIT;
}

static bool is_limit_exceeded(void) {
    return consumed > limit ||
           heap_get_total_allocated() - allocated_at_start > MAX_ALLOCATED_BYTES;
}

bool budget_consume(long units) {
    consumed += units;
    if (consumed >= next_clock_check) {
        next_clock_check = consumed + CLOCK_CHECK_INTERVAL;
        report_progress(NULL, -1);
    }
    if (is_limit_exceeded() && !is_uninterruptible && can_continue()) {
        is_exhausted = true;
        set_limit_error("This computation exceeds the limit for one statement.");
    }
    return can_continue();
}

void budget_set_work_metering(bool is_enabled) {
    is_metering_work = is_enabled;
}

void budget_record_work(double operation_count) {
    enum { OPERATIONS_PER_UNIT = 10 };
    consumed += is_metering_work ? (long)(operation_count / OPERATIONS_PER_UNIT) : 0;
}

long budget_begin_attempt(long units) {
    long outer = limit;
    limit = consumed + units < limit ? consumed + units : limit;
    return outer;
}

bool budget_end_attempt(long outer_limit) {
    bool finished = can_continue();
    limit = outer_limit;
    if (is_exhausted && !memory_is_low() && !is_limit_exceeded() &&
        error_get_current()->kind == ERROR_LIMIT) {
        is_exhausted = false;
        error_clear();
    }
    return finished;
}

SymbolicAttempt budget_begin_symbolic_attempt(long units) {
    return (SymbolicAttempt){budget_begin_attempt(units), error_get_abort_count()};
}

bool budget_end_symbolic_attempt(SymbolicAttempt attempt) {
    bool is_finished = budget_end_attempt(attempt.outer_limit);
    if (can_continue())
        error_restore_abort_count(attempt.abort_count);
    return is_finished;
}

static void exhaust_attempt(void) {
    budget_consume(consumed > limit ? 0 : limit - consumed + 1);
}

SharedStage budget_begin_shared_stage(const void *key) {
    if (is_metering_work && key == exhausted_stage_key)
        exhaust_attempt();
    return (SharedStage){key, is_metering_work ? budget_begin_attempt(SHARED_STAGE_BUDGET) : limit};
}

void budget_end_shared_stage(SharedStage stage) {
    bool is_exceeded = consumed > limit && limit < stage.outer_limit;
    limit = stage.outer_limit;
    if (!is_exceeded)
        return;
    if (!exhausted_stage_key)
        heap_add_root((void *)&exhausted_stage_key, sizeof exhausted_stage_key);
    exhausted_stage_key = stage.key;
    exhaust_attempt();
}

long budget_get_consumed(void) {
    return consumed;
}

bool budget_enter_recursion(void) {
    if (depth >= MAX_DEPTH && !is_uninterruptible)
        return set_limit_error("This is nested more deeply than the limit allows.");
    if (!budget_consume(1))
        return false;
    depth++;
    return true;
}

void budget_leave_recursion(void) {
    depth--;
}

bool budget_poll_interrupt(const char *activity, double fraction) {
    report_progress(activity, fraction);
    return can_continue();
}

void run_uninterruptible(void (*callback)(void *data), void *data) {
    Error saved_error = *error_get_current();
    long saved_consumed = consumed;
    bool was_uninterruptible = is_uninterruptible;
    error_clear();
    is_uninterruptible = true;
    callback(data);
    is_uninterruptible = was_uninterruptible;
    consumed = saved_consumed;
    error_restore(saved_error);
}

bool is_interrupt_pending(void) {
    return interrupted;
}

void set_memory_error(void) {
    set_limit_error("There is not enough memory for this statement. Nothing was changed.");
}

void request_interrupt(void) {
    interrupted = 1;
}
