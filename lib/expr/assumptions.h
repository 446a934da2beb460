// Assumptions about symbols: an immutable linked list of ranges and conditions; NULL is the empty
// list. A symbol with no range may be any real.
#pragma once

#include "expr/expr.h"
#include "runtime/message.h"

// An interval of reals or integers. Its bounds may be infinite or symbolic.
typedef struct {
    Expr lo, hi;
    bool includes_lo, includes_hi; // whether each bound is inclusive
    bool is_integer;
} Range;

typedef struct {
    Expr symbol;
    Range range;
} Variable;

typedef struct Assumptions {
    Variable variable; // `variable.symbol` is NULL if the entry is a `condition`
    Expr condition;
    const struct Assumptions *next;
} Assumptions;

// Return (lo, hi), [lo, hi], lo..hi, (−inf, inf), (0, inf) and (0, 1). Infinite bounds are
// exclusive.
Range make_open_range(Expr lo, Expr hi);
Range make_closed_range(Expr lo, Expr hi);
Range make_integer_range(Expr lo, Expr hi);
Range make_real_range(void);
Range make_positive_range(void);
Range make_unit_range(void);
// Returns the open real interval with the bounds of `range`.
Range range_to_open(Range range);
// Returns true if `a` and `b` have equal `lo`, `hi` and `is_integer`, ignoring inclusiveness.
bool range_has_same_bounds(Range a, Range b);
// Return true if both bounds are finite, and if both are infinite.
bool range_is_bounded(Range range);
bool range_is_whole_line(Range range);
// Returns the image of `t` under a bijection from (0, inf) to the interior of `range`, which must
// have a finite bound: lo + t, hi − t or (lo + hi·t)/(1 + t).
Expr range_map_from_positive(Range range, Expr t);
// Returns true if either bound contains `symbol`.
bool range_depends_on(Range range, Expr symbol);
// Returns `range` with from[k] replaced by to[k] in both bounds.
Range range_substitute(Range range, int count, const Expr *from, const Expr *to);
// Returns the condition that `x` is between the bounds of `range`, omitting infinite bounds.
Expr range_to_condition(Range range, Expr x);
// Formats `range` as a condition on `x`: "θ > 0", "0 < θ < 1" or "y = 0, 1, 2, …".
const Message *range_format_condition(Range range, Expr x);
// Formats `range` in input syntax: "(0, inf)" or "0..n".
const Message *range_format_source(Range range);

// Returns `assumptions` with the range of `symbol` replaced by `range`.
const Assumptions *assumptions_set_range(const Assumptions *assumptions, Expr symbol, Range range);
// Returns `assumptions` extended with `condition`, a comparison or a conjunction of comparisons.
const Assumptions *assumptions_add(const Assumptions *assumptions, Expr condition);
// Returns `assumptions` without the range of `symbol` and the conditions that contain it.
const Assumptions *assumptions_remove_symbol(const Assumptions *assumptions, Expr symbol);
// Returns `assumptions` without `entry`, which must be one of its list nodes.
const Assumptions *assumptions_remove_entry(const Assumptions *assumptions,
                                            const Assumptions *entry);
// Returns the union of both lists; a range in `overrides` replaces the symbol's range in `base`.
const Assumptions *assumptions_merge(const Assumptions *base, const Assumptions *overrides);
// Returns true if `symbol` has a range or occurs in a condition.
bool assumptions_has_symbol(const Assumptions *assumptions, Expr symbol);
// Returns the range of `symbol`, or (−inf, inf) if it has none.
Range assumptions_get_range(const Assumptions *assumptions, Expr symbol);
// Returns n if `assumptions` contains n = count(indexed); otherwise count(indexed).
Expr get_sample_size(const Assumptions *assumptions, Expr indexed);
