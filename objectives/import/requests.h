// What the importers of request traces share.
#pragma once

#include "objectives/import/importer.h"

// A count of tokens in the column or key `name`.
bool requests_parse_tokens(const Intake *intake, const char *name, const char *text,
                           int32_t *tokens);

bool requests_add(Intake *intake, Batcher *batcher, Request request);

// Serves the last requests, and notes what was assumed of the server.
void requests_finish(Intake *intake, Batcher *batcher);
