#include "options.h"

#include "console.h"
#include "line_buffer.h"

#include <getopt.h>
#include <stdlib.h>

const char options_help[] =
    "Usage: priori [OPTION]... [FILE]...\n"
    "Derive Bayesian priors and posteriors, step by step.\n"
    "\n"
    "Runs each FILE and each -e TEXT in order, then exits. With neither, it reads\n"
    "standard input: at a prompt on a terminal, and otherwise as a script.\n"
    "\n"
    "  -e, --eval TEXT    run the statements in TEXT\n"
    "      --json         print one JSON object for each statement\n"
    "  -k, --keep-going   carry on after a statement fails\n"
    "      --ascii        print only ASCII, in a form that can be typed back in\n"
    "  -h, --help         show this help\n"
    "      --version      show the version\n"
    "\n"
    "For instructors (LESSON is a Markdown file, or a lesson's name):\n"
    "  --check-lesson LESSON    run every block and key, and report the faults\n"
    "  --check-lesson TEMPLATE [--seeds N]\n"
    "                           the same for a template or an assignment, over 200 seeds\n"
    "  --handout LESSON [--to FILE] [--solutions]\n"
    "                           print it as Markdown, or write a .md or .tex file\n"
    "  --assign ASSIGNMENT --roster CSV --to DIRECTORY\n"
    "                           write a variant and a key for each student\n"
    "  --grade DIRECTORY --keys DIRECTORY --to DIRECTORY\n"
    "                           grade the answers into a gradebook, with feedback\n"
    "\n"
    "Exit status: 0 if every statement succeeded, 1 if one failed, 2 for wrong usage.\n"
    "\n"
    "Try:  priori -e 'prior jeffreys poisson; posterior'\n"
    "      priori -e help\n";

enum {
    OPERAND = 1,
    OPTION_JSON = 256,
    OPTION_ASCII,
    OPTION_VERSION,
    OPTION_CHECK_LESSON,
    OPTION_HANDOUT,
    OPTION_TO,
    OPTION_SOLUTIONS,
    OPTION_SEEDS,
    OPTION_ASSIGN,
    OPTION_ROSTER,
    OPTION_GRADE,
    OPTION_KEYS
};

enum { MAX_SEED_COUNT = 10000 };

static const struct option long_options[] = {
    {"eval", required_argument, NULL, 'e'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"keep-going", no_argument, NULL, 'k'},
    {"ascii", no_argument, NULL, OPTION_ASCII},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"check-lesson", required_argument, NULL, OPTION_CHECK_LESSON},
    {"handout", required_argument, NULL, OPTION_HANDOUT},
    {"to", required_argument, NULL, OPTION_TO},
    {"solutions", no_argument, NULL, OPTION_SOLUTIONS},
    {"seeds", required_argument, NULL, OPTION_SEEDS},
    {"assign", required_argument, NULL, OPTION_ASSIGN},
    {"roster", required_argument, NULL, OPTION_ROSTER},
    {"grade", required_argument, NULL, OPTION_GRADE},
    {"keys", required_argument, NULL, OPTION_KEYS},
    {NULL, 0, NULL, 0},
};

static bool select_task(Options *options, Task task) {
    options->task = task;
    options->instructor_task_count++;
    options->subject = optarg;
    return true;
}

// Returns the number in `text`, or -1 unless it is from 1 to MAX_SEED_COUNT.
static int parse_seed_count(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    return *end || count < 1 || count > MAX_SEED_COUNT ? -1 : (int)count;
}

static bool apply_option(Options *options, int option) {
    switch (option) {
    case OPERAND:
        options->sources[options->source_count++] = (InputSource){.file = optarg};
        return true;
    case 'e':
        options->sources[options->source_count++] = (InputSource){.text = optarg};
        return true;
    case OPTION_JSON:
        return options->json = true;
    case 'k':
        return options->keep_going = true;
    case OPTION_ASCII:
        return options->ascii = true;
    case OPTION_CHECK_LESSON:
        return select_task(options, TASK_CHECK_LESSON);
    case OPTION_HANDOUT:
        return select_task(options, TASK_HANDOUT);
    case OPTION_ASSIGN:
        return select_task(options, TASK_ASSIGN);
    case OPTION_GRADE:
        return select_task(options, TASK_GRADE);
    case OPTION_TO:
        return (options->output_path = optarg);
    case OPTION_ROSTER:
        return (options->roster_path = optarg);
    case OPTION_KEYS:
        return (options->key_directory = optarg);
    case OPTION_SEEDS:
        options->seed_count = parse_seed_count(optarg);
        return true;
    case OPTION_SOLUTIONS:
        return options->solutions = true;
    case 'h':
    case OPTION_VERSION:
        options->task = option == 'h' ? TASK_HELP : TASK_VERSION;
        return true;
    default:
        return false;
    }
}

static bool check_option_conflicts(const Options *options) {
    Task task = options->task;
    if (task == TASK_HELP || task == TASK_VERSION)
        return true;
    if (options->subject &&
        (options->instructor_task_count > 1 || options->source_count || options->json))
        console_print_error("--check-lesson, --handout, --assign and --grade",
                            "specify exactly one of these, without files, -e or --json");
    else if (task != TASK_HANDOUT && options->solutions)
        console_print_error("--solutions", "this option requires --handout");
    else if ((task == TASK_RUN || task == TASK_CHECK_LESSON) && options->output_path)
        console_print_error("--to", "this option requires --handout, --assign or --grade");
    else if (task == TASK_ASSIGN ? !options->roster_path || !options->output_path
                                 : !!options->roster_path)
        console_print_error("usage", "priori --assign ASSIGNMENT --roster CSV --to DIRECTORY");
    else if (task == TASK_GRADE ? !options->key_directory || !options->output_path
                                : !!options->key_directory)
        console_print_error("usage", "priori --grade DIRECTORY --keys DIRECTORY --to DIRECTORY");
    else if (options->seed_count && (task != TASK_CHECK_LESSON || options->seed_count < 0))
        console_print_error("--seeds",
                            "this option requires --check-lesson and an integer from 1 to 10000");
    else
        return true;
    return false;
}

bool options_parse_args(Options *options, int argc, char **argv) {
    options->sources = check_allocation(calloc((size_t)argc, sizeof(InputSource)));
    for (;;) {
        const char *argument = argv[optind];
        int option = getopt_long(argc, argv, "-:e:kh", long_options, NULL);
        if (option == -1)
            break;
        if (!apply_option(options, option)) {
            console_print_error(option == ':' ? "this option needs a value" : "unknown option",
                                argument);
            console_print_error("for the options, run", "priori --help");
            return false;
        }
    }
    for (; optind < argc; optind++)
        options->sources[options->source_count++] = (InputSource){.file = argv[optind]};
    return check_option_conflicts(options);
}
