// A graph given the values of its scalar discrete variables, such as a change point. The rows on
// each side of a condition then form a factor of their own, whose predictor may be linear.
#pragma once

#include "model/graph.h"

// Returns the number of joint states of the scalar discrete variables in the data factors of
// `graph`: 1 if there are none, and 0 if the states of one are truncated.
double count_joint_states(const ModelGraph *graph);
// Returns `graph` with the same slots, in whose data factors those variables are data, with the
// values of the joint `state`.
const ModelGraph *condition_graph(const ModelGraph *graph, int state);
