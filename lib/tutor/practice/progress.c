// The `progress` command: shows the student's proficiency in each exam topic.
#include "commands/commands.h"
#include "runtime/string_buffer.h"
#include "tutor/practice/syllabus.h"

static const char *const proficiency_names[] = {[PROFICIENCY_UNTRIED] = "untried",
                                                [PROFICIENCY_WEAK] = "weak",
                                                [PROFICIENCY_FAIR] = "fair",
                                                [PROFICIENCY_STRONG] = "strong"};

static bool run_progress(Context *context) {
    Report *report = context->report;
    StudentProgress progress = progress_read();
    TopicList topics = load_syllabus();
    const Message *weak_topics = NULL;
    Table *table = report_add_headed_table(report, "Topic|About|Right|Lately");
    for (int k = 0; k < topics.count; k++) {
        const Topic *topic = &topics.items[k];
        ProgressRecord record = progress_get_record(&progress, RECORD_TOPIC, topic->name);
        const char *proficiency = proficiency_names[compute_proficiency(record)];
        table_add_cell(table, "%s", topic->name);
        table_add_cell(table, "%s", topic->summary);
        table_add_cell(table, record.total ? "%d/%d" : "", record.done, record.total);
        table_add_cell(table, "%s", proficiency);
        const char *path = string_format("topics.%s", topic->name);
        report_set_number(report, string_format("%s.right", path), ex_int(record.done));
        report_set_number(report, string_format("%s.answered", path), ex_int(record.total));
        report_set_message(report, string_format("%s.standing", path), format_message(proficiency));
        if (compute_proficiency(record) == PROFICIENCY_WEAK)
            weak_topics = message_join(weak_topics, ", ", format_message("%s", topic->name));
    }
    if (progress.warning)
        report_add_text(report, "%p", progress.warning);
    report_set_message(report, "notice", progress.warning);
    report_add_note(report,
                    weak_topics ? "`quiz` will mostly return to: %p."
                                : "`quiz TOPIC` practises one, and `exam` sets a whole paper.",
                    weak_topics);
    return true;
}

const Command progress_command = {
    .name = "progress",
    .group = "Learn",
    .usage = "progress",
    .summary = "Show how you stand in each topic of the exam",
    .details = "Answers in `quiz` and `exam` count; in a quiz, only those right at the first try, "
               "without a hint, count as right. A topic is weak if under 60% of its last ten "
               "answers were right. `lessons` shows your progress in the lessons.",
    .example = "progress",
    .run = run_progress,
};
