// What the importers of request traces share.
#pragma once

#include "objectives/import/importer.h"

// A count of tokens in the column or key `name`.
bool requests_parse_tokens(const ImportContext *context, const char *name, const char *text,
                           int32_t *tokens);

bool requests_add(ImportContext *context, Batcher *batcher, TracedRequest request);

// Serves the last requests, and notes what was assumed of the server.
void requests_finish(ImportContext *context, Batcher *batcher);
