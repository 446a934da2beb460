// The time to assign and to grade a homework of five problems for a class of 120.
#include "bench.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum { STUDENT_COUNT = 120, WRONG_ANSWER_PERIOD = 3, MAX_LINE_BYTES = 1000 };

static const char assignment[] =
    "# Homework\n@problem bayes\n@problem conjugacy\n@problem jeffreys\n"
    "@problem decision\n@problem predictive\n";

// Changes the last digit of `answer`, if it has one.
static void perturb_answer(char *answer) {
    for (size_t k = strlen(answer); k--;)
        if (isdigit((unsigned char)answer[k])) {
            answer[k] = (char)(answer[k] == '9' ? '8' : answer[k] + 1);
            return;
        }
}

// Writes the answers of `student` from the key, every third of them wrong. Returns their number.
static int write_answers(int student) {
    FILE *key = fopen(string_format("class/keys/homework-student-%03d-key.txt", student), "r");
    FILE *answers = key ? fopen(string_format("answers/%03d.txt", student), "w") : NULL;
    int problem = 0, count = 0;
    char line[MAX_LINE_BYTES];
    for (int index = 0; answers && fgets(line, sizeof line, key); index++) {
        problem += string_starts_with(line, "@problem");
        if (index < 4)
            fputs(index ? line : "priori answers 1\n", answers);
        if (!string_starts_with(line, "@answer "))
            continue;
        char *part = line + strlen("@answer ");
        if ((student + count++) % WRONG_ANSWER_PERIOD == 0)
            perturb_answer(part);
        fprintf(answers, "%d%c:%s", problem, *part, part + 1);
    }
    if (answers) {
        fputs("end\n", answers);
        fclose(answers);
    }
    if (key)
        fclose(key);
    return count;
}

static void write_inputs(void) {
    write_text_file("homework.txt", assignment);
    FILE *file = create_file("roster.csv");
    for (int k = 0; k <= STUDENT_COUNT; k++)
        fputs(k ? string_format("student-%03d\n", k) : "id\n", file);
    fclose(file);
    mkdir("answers", 0700);
}

static void write_homework_file(const char *priori, const char *name, int problem_count) {
    static const char *const topics[] = {"bayes", "conjugacy", "jeffreys", "decision",
                                         "predictive"};
    FILE *file = create_file("set.txt");
    fprintf(file, "# Homework\n@seed %lu\n", get_bench_seed());
    for (int k = 0; k < problem_count; k++)
        fprintf(file, "@problem %s\n", topics[k % LENGTH(topics)]);
    fclose(file);
    write_text_file("student.csv", "id\nstudent-001\n");
    run_program((const char *[]){priori, "--assign", "set.txt", "--roster", "student.csv", "--to",
                                 name, NULL});
    rename(string_format("%s/students/set-student-001.txt", name),
           string_format("%s-homework.txt", name));
}

void write_homework_files(const char *priori) {
    write_homework_file(priori, "short", 2);
    write_homework_file(priori, "long", 50);
}

void write_long_progress_file(void) {
    enum { ANSWER_COUNT = 20000, FIRST_TIME = 1700000000 };
    mkdir("priori", 0700);
    FILE *file = create_file(PROGRESS_PATH);
    fprintf(file, "priori progress 1\ntopic %d %d [+-+-+-+-+-] bayes\n", ANSWER_COUNT / 2,
            ANSWER_COUNT);
    for (int k = 0; k < ANSWER_COUNT; k++)
        fprintf(file, "topic %d 1 [%c] bayes @%d\n", 1 - k % 2, "+-"[k % 2], FIRST_TIME + k);
    fputs("end\n", file);
    fclose(file);
}

void time_course(const char *priori) {
    write_inputs();
    Run assigning = run_program((const char *[]){priori, "--assign", "homework.txt", "--roster",
                                                 "roster.csv", "--to", "class", NULL});
    int answer_count = 0;
    for (int k = 1; k <= STUDENT_COUNT; k++)
        answer_count += write_answers(k);
    Run grading = run_program((const char *[]){priori, "--grade", "answers", "--keys", "class/keys",
                                               "--to", "results", NULL});
    printf("\nA homework of five problems for %d students: %d answers, a third of them wrong\n",
           STUDENT_COUNT, answer_count);
    printf("%-22s%9.2f s%s\n", "--assign", assigning.seconds,
           assigning.succeeded ? "" : "   FAILED");
    printf("%-22s%9.2f s   %.2f times --assign; %.*s\n", "--grade", grading.seconds,
           grading.seconds / assigning.seconds, (int)strcspn(grading.output, "\n"),
           grading.succeeded ? grading.output : "FAILED");
}
