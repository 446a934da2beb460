// Runs the library's independent tasks in child processes, in parallel and in isolation.
#pragma once

#include "priori.h"

// Implements PrioriHost.run_tasks. Results are stored in the order of the tasks.
void run_tasks_in_processes(void *data, const PrioriTasks *tasks);
