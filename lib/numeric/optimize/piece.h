// The pieces of the range of a certificate, and their zones.
#pragma once

#include "numeric/optimize/certificate.h"
#include "numeric/transform.h"

// The range is divided by the distance from the modes and critical points. In the two tails, a
// factor whose terms cancel may be sampled instead of bounded; it is evaluated only as far as the
// near one. In the last zone, intermediate results may overflow, so an unresolved box is left to
// the power law.
typedef enum { CORE, NEAR_TAIL, TAIL, FAR_TAIL, ZONE_COUNT } Zone;

// The range between two breaks.
typedef struct {
    Interval range;
    bool has_remote_end[2]; // the last zone ends before the range does
    VariableTransform transform;
    Interval zones[ZONE_COUNT]; // each contains the previous one
} Piece;

// Returns the piece of `request` that covers `range`.
Piece create_piece(const CertificateRequest *request, Interval range);
// Returns the point at which to bisect `range`: on a log or log-log scale if it is very wide.
double choose_midpoint(const Piece *piece, Interval range);
// Returns the innermost zone of `piece` that overlaps `range`.
Zone find_zone(const Piece *piece, Interval range);
// Returns the distance from the breakpoint `x` at which its side is certain despite rounding.
double get_breakpoint_margin(double x);
