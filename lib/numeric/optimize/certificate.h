// Proves by branch and bound that a list of points shows every feature of an integrand. Between two
// adjacent points it has negligible mass, or its log is nearly quadratic, or monotone with
// curvature of one sign, or concave around a known mode.
#pragma once

#include "eval/log_integrand.h"
#include "numeric/optimize/bounded_factors.h"

typedef struct {
    double x;
    LogValue value;
} CheckPoint;

typedef struct BoxCover BoxCover;

typedef struct {
    const BoxCover *cover; // the final boxes of the search; NULL if there is no certificate
    // Quadrature multiplies the certified function by a polynomial, which has no narrow feature.
    bool omits_weight;
    bool is_partial; // some factor was only sampled, and says nothing beyond the check points
    int count;
    CheckPoint *points; // sorted
    double log_offset;  // of their values
    Points kinks;       // bracket each discontinuity or kink that was not among the critical points
    // The log of a bound on the mass that was left out, relative to `log_offset`. It is not
    // negligible if the work limit was reached.
    double log_omitted_mass;
    Interval extent;    // outside it, the mass underflows even after multiplication by a polynomial
    bool is_incomplete; // that mass exceeds the tolerance by far
} Certificate;

// What is known about an integrand before it is certified.
typedef struct {
    const LogIntegrand *integrand; // must have `factors`
    CriticalPoints critical;
    double lo, hi;
    bool integer;
    Points modes;
    double log_offset;
    double log_mass_estimate; // relative to `log_offset`; −inf if unknown
    double tolerance;         // relative, of the integral
    // If `integrand` is `weight` times a function with the same breaks and the certificate `cover`,
    // the search starts from those boxes and reuses their bounds. Otherwise both are NULL.
    const BoxCover *cover;
    const BoundedFactor *weight;
} CertificateRequest;

// Returns the certificate of `request`, which covers 10³⁰ times the distance of every mode and
// critical point. A factor that contains an integral, or of which no digit is left, is only
// sampled; the other factors and the arguments of the integral are then certified over 10³ times
// that distance.
Certificate certify_integrand(const CertificateRequest *request);
// Returns the index of the first point of `certificate` that is at least `x`, or their count.
int certificate_find_point(const Certificate *certificate, double x);
