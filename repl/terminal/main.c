// The entry point of priori: parses the options and runs the selected task.
#include "batch.h"
#include "console.h"
#include "editor.h"
#include "posix_files.h"
#include "prompt.h"
#include "worker_processes.h"

#include <stdint.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#endif

static int run_sources(PrioriSession *session, const Options *options) {
    int max_status = EXIT_SUCCESS;
    for (int i = 0; i < options->source_count && !priori_has_quit(session); i++) {
        int status = batch_run_source(session, options->sources[i], options->keep_going);
        max_status = status > max_status ? status : max_status;
        if (status != EXIT_SUCCESS && !options->keep_going)
            break;
    }
    return max_status;
}

static int run_statements(PrioriSession *session, const Options *options) {
    if (options->source_count > 0)
        return run_sources(session, options);
    if (!console_is_interactive())
        return batch_run_source(session, (InputSource){.file = "-"}, options->keep_going);
    editor_init(session);
    prompt_run_loop(session);
    return EXIT_SUCCESS;
}

// Runs `options->task` and returns the exit status.
static int run_task(PrioriSession *session, const Options *options) {
    bool succeeded = true;
    switch (options->task) {
    case TASK_HELP:
        console_write_text(options_help);
        break;
    case TASK_VERSION:
        console_write_text("priori ");
        console_write_text(priori_get_version());
        console_write_text("\n");
        break;
    case TASK_CHECK_LESSON:
        succeeded = priori_check_lesson(session, options->subject, options->seed_count);
        break;
    case TASK_HANDOUT:
        succeeded = priori_export_handout(session, options->subject, options->output_path,
                                          options->solutions);
        break;
    case TASK_ASSIGN:
        succeeded = priori_assign_variants(session, options->subject, options->roster_path,
                                           options->output_path);
        break;
    case TASK_GRADE:
        succeeded = priori_grade_class(session, options->subject, options->key_directory,
                                       options->output_path);
        break;
    case TASK_RUN:
        return run_statements(session, options);
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Asks for huge pages for the next megabytes that malloc allocates. Page faults otherwise take a
// quarter of the time of a short run.
static void prepare_malloc_heap(void) {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
    enum { HUGE_PAGE_BYTES = 2 << 20, REGION_BYTES = 24 << 20 };
    static char *volatile padding; // volatile, so that the compiler keeps the allocation
    mallopt(M_TRIM_THRESHOLD, 2 * REGION_BYTES);
    mallopt(M_MMAP_THRESHOLD, REGION_BYTES + HUGE_PAGE_BYTES);
    char *region = malloc(REGION_BYTES);
    if (region) {
        size_t offset = HUGE_PAGE_BYTES - (uintptr_t)region % HUGE_PAGE_BYTES;
        madvise(region + offset, REGION_BYTES - offset, MADV_HUGEPAGE);
        // Shrinking frees the rest, so that later blocks start at the first huge page.
        padding = realloc(region, offset);
        (void)padding;
    }
    mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE_BYTES);
#endif
}

int main(int argc, char **argv) {
    Options options = {0};
    int status = EXIT_USAGE;
    if (options_parse_args(&options, argc, argv)) {
        PrioriHost host = console_init(&options);
        host.read_line = console_is_interactive() ? prompt_read_line : NULL;
        host.run_tasks = run_tasks_in_processes;
        host.files = &posix_file_system;
        PrioriSession *session = priori_create_session(&host);
        prepare_malloc_heap(); // after the session has allocated its reserve, which is never
                               // touched
        status = run_task(session, &options);
        priori_destroy_session(session);
        console_flush_output();
    }
    free(options.sources);
    return status;
}
