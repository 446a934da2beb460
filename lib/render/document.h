// Renders a report as a document: JSON that a graphical front end lays out. docs/browser.md
// describes the format. Text is never markup in it; mathematics is LaTeX, and a plot is SVG.
#pragma once

#include "render/render.h"

#include <jansson.h>

// Returns a new reference to `message` as an array of spans. NULL gives an empty array.
json_t *encode_spans(const Message *message);
// Returns a new reference to the document of `report`, whose derivations are shown as `mode` says.
json_t *encode_document(const Report *report, StepMode mode);
// Returns `value` as one line of text, and releases it.
const char *serialize_json(json_t *value);
// Returns the document of `report` as one line of text.
const char *render_document(const Report *report, StepMode mode);
