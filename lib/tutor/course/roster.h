// Reads the students of a class from a CSV file.
#pragma once

#include <stdbool.h>

enum { MAX_STUDENTS = 5000 };

typedef struct {
    const char *id;
    const char *name; // "" if the roster has none
} Student;

typedef struct {
    int count;
    Student *students;
} Roster;

// Reads `path` into `roster`. Sets an error and returns false if it cannot be read, has no column
// of identifiers, or an identifier is missing or repeated, ignoring case.
bool read_roster(const char *path, Roster *roster);
