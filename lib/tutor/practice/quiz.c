// The `quiz` command: presents one problem and grades each step immediately.
#include "commands/commands.h"
#include "runtime/files.h"
#include "runtime/heap.h"
#include "tutor/lesson/dialogue.h"
#include "tutor/practice/assignment.h"
#include "tutor/practice/practice.h"

// Asks each item of `set` in turn. Only the first result for an item is recorded, so `back` cannot
// change a grade.
static void run_interactive_quiz(Context *context, const ProblemSet *set) {
    Session *session = context->session;
    Dialogue dialogue = {.session = session};
    bool *is_graded = NEW_ARRAY(bool, set->item_count);
    const Message *warning = NULL, *incorrect_steps = NULL;
    int attempted_count = 0, correct_count = 0;
    show_answer_instructions(session,
                             "There are also `hint`, `solution`, `skip`, `back` and `quit`.");
    for (int k = 0; k < set->item_count;) {
        const ProblemItem *item = &set->items[k];
        session_show_report(session, item->preamble);
        PromptResult result = dialogue_ask(&dialogue, item->problem,
                                           string_format("Step %d of %d", k + 1, set->item_count));
        if (result == PROMPT_QUIT)
            break;
        bool is_attempted = result == PROMPT_SKIPPED
                                ? dialogue_is_assisted(&dialogue, item->problem->exercise)
                                : result != PROMPT_BACK;
        if (is_attempted && !is_graded[k]) {
            is_graded[k] = true;
            record_grade(item, result == PROMPT_CORRECT, &warning);
            attempted_count++;
            correct_count += result == PROMPT_CORRECT;
            if (result != PROMPT_CORRECT)
                incorrect_steps = message_join(incorrect_steps, ", ", format_message("%d", k + 1));
        }
        k += result == PROMPT_BACK ? -(k > 0) : 1;
    }
    const Message *review =
        incorrect_steps ? format_message(" Steps to look at again: %p.", incorrect_steps) : NULL;
    if (attempted_count)
        report_add_result(context->report, "%d of %d right at the first try.%p", correct_count,
                          attempted_count, review);
    if (warning)
        report_add_text(context->report, "%p", warning);
    report_add_note(context->report, "`quiz` sets another problem, and `%s` this one again.",
                    set->command);
}

static const ProblemSet *generate_topic_quiz(Context *context, const char *word, TopicList topics,
                                             PracticeOptions options) {
    StudentProgress progress = options.is_seeded ? (StudentProgress){0} : progress_read();
    // The topic and template are selected independently of the draws that expand the template.
    unsigned long selection_seed = ~(unsigned long)options.seed;
    const Topic *topic = choose_quiz_topic(topics, &progress, random_create(selection_seed));
    RandomGenerator *random = random_create(selection_seed);
    random_draw_uniform(random); // skip the draw that selected the topic
    if (progress.warning)
        show_paragraph(context->session, BLOCK_TEXT, "%p", progress.warning);
    if (options.output == OUTPUT_INTERACTIVE && topics.count > 1 &&
        compute_proficiency(progress_get_record(&progress, RECORD_TOPIC, topic->name)) ==
            PROFICIENCY_WEAK)
        show_paragraph(context->session, BLOCK_NOTE, "Back to %s, which gave you trouble.",
                       topic->name);
    return generate_quiz(session_get_commands(context->session),
                         topics.count == 1 ? word : topic->name, topic->name,
                         choose_template(topic, random), options.seed);
}

static const ProblemSet *generate_file_quiz(Context *context, const char *path, int seed) {
    Template template = load_template(file_resolve_path(context->script_path, path));
    if (!template.text)
        return NULL;
    return generate_quiz(session_get_commands(context->session), string_format("\"%s\"", path),
                         NULL, template, seed);
}

static bool run_quiz(Context *context) {
    const char *path = ast_find_text(context->statement, "file");
    const char *word = ast_find_text(context->statement, "topic");
    TopicList topics = word ? find_topics(word) : load_syllabus();
    if (!topics.count)
        return set_error_position(ast_find_item(context->statement, "topic")->start);
    PracticeOptions options;
    if (!evaluate_practice_options(context, &options))
        return false;
    const ProblemSet *set = path ? generate_file_quiz(context, path, options.seed)
                                 : generate_topic_quiz(context, word, topics, options);
    if (!set || options.output != OUTPUT_INTERACTIVE)
        return set && print_problem_set(context, set, options);
    run_interactive_quiz(context, set);
    return true;
}

const Command quiz_command = {
    .name = "quiz",
    .group = "Learn",
    .usage = "quiz [TOPIC | \"TEMPLATE\"] [seed N]\n"
             "quiz [TOPIC] [seed N] print | markdown | latex | to \"FILE\" [with solutions]",
    .summary = "Practise on a new problem, marked step by step",
    .details = "With no topic it returns to your weak ones; `progress` lists them all. At each "
               "step, type your answer, `hint`, `solution`, `skip`, `back` or `quit`. Your own "
               "model stays as it was. Without a terminal, the problem is printed.",
    .example = "quiz jeffreys seed 1 print",
    .words = TOPIC_WORDS " seed print markdown latex to with solutions",
    .run = run_quiz,
};
