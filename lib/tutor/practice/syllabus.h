// The exam topics, their templates, and topic selection for quizzes and exams.
#pragma once

#include "runtime/split.h"
#include "tutor/lesson/progress_store.h"
#include "tutor/practice/template.h"

typedef struct {
    const char *name, *summary;
    const char *area;     // an exam has at most one problem per area
    StringList aliases;   // alternative names
    StringList templates; // names of the template files in the topic's directory
} Topic;

typedef struct {
    int count;
    Topic *items;
} TopicList;

// Returns the topics listed in lessons/quiz/topics.txt.
TopicList load_syllabus(void);
// Returns the topics whose name, area or alias equals `word` or, failing that, starts with it. A
// template name gives its topic with only that template. Sets an error and returns an empty list if
// none match.
TopicList find_topics(const char *word);
// Returns one of the templates of `topic`, chosen uniformly at random.
Template choose_template(const Topic *topic, RandomGenerator *random);

typedef enum {
    PROFICIENCY_UNTRIED,
    PROFICIENCY_WEAK,
    PROFICIENCY_FAIR,
    PROFICIENCY_STRONG
} Proficiency;

// Returns the proficiency level implied by the last 10 grades in `record`.
Proficiency compute_proficiency(ProgressRecord record);
// Returns a random element of `topics`, weighted towards weak topics and then untried ones.
const Topic *choose_quiz_topic(TopicList topics, const StudentProgress *progress,
                               RandomGenerator *random);
// Returns four to six random topics from distinct areas, in syllabus order.
TopicList choose_exam_topics(RandomGenerator *random);
