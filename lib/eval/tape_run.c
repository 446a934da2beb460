// The passes over a tape at one point.
#include "eval/tape.h"

typedef double Value;
#define ARRAYS(node) (*(node))
#define NEW_VALUES NEW_DOUBLES
#define SELECT(condition, then, otherwise) ((condition) ? (then) : (otherwise))
#define IS_ALL(condition) (condition)
#define ABS fabs
#define EXP exp
#define LOG log
#define SQRT sqrt
#define TRUNCATE(x) ((double)(long)(x))
#define GATHER(pieces, position) (pieces)[4 * (long)(position)]
#include "eval/tape_reverse_pass.h"

void tape_evaluate_node(TapeNode *node) {
    evaluate_node(node, false);
}

void tape_run(Tape *tape, TapeNode *differentiated) {
    run_passes(tape, differentiated);
}
