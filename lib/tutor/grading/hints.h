// Hints, which are taken from the derivation of the question that was asked. No function here sets
// an error, except at a limit or an interrupt.
#pragma once

#include "tutor/grading/answer_key.h"

typedef struct {
    int count;
    const Message **items;
} HintList;

// Returns the steps that lead to `key`; for a query, those that `derive` shows.
const Derivation *derive_key_steps(const Context *context, const AnswerKey *key);
// Returns at least one hint for `key`. Only the last may contain a correct answer.
HintList derive_hints(const Context *context, const AnswerKey *key);
// Returns hint `index` of `hints`, from 0, labelled with its number.
const Message *format_hint(HintList hints, int index);
// Returns true if `text`, which may be NULL, contains mathematics that would be graded as a correct
// reply for `key`.
bool reveals_answer(const Context *context, const AnswerKey *key, const Message *text);
// Returns true if reveals_answer holds for a paragraph, a step or a table cell of `report`.
bool report_reveals_answer(const Context *context, const AnswerKey *key, const Report *report);
