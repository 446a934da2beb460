// Draws the problems of an exam paper, with numbers that need no calculator.
#pragma once

#include "tutor/practice/assignment.h"

typedef struct {
    const char *command; // the statement that regenerates the paper
    int seed;
    int minutes; // the time allowed, or 0 for no limit
    // The problems asked for. If there are none, four to six topics are drawn.
    int spec_count;
    ProblemSpec *specs;
    const Assignment *assignment; // supplies the introduction; may be NULL
} ExamRequest;

// Returns the paper for `request`. Sets an error and returns NULL if a template is invalid.
const ProblemSet *generate_exam(const Command *const *commands, ExamRequest request);
// Returns whether the key of a question of `problem` has an inexact number or a long fraction.
bool needs_calculator(const HandoutSection *problem);
