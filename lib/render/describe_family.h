// Adds the description of a distribution family to a report.
#pragma once

#include "distribution/family.h"
#include "report/report.h"

// Returns the name and parameters of `family`, as in "Gamma(shape, rate)".
const char *format_family_signature(const Family *family);
// Adds the density, support, arguments and moments of `family` to `report`.
void describe_family(Report *report, const Family *family);
