#include "objectives/import/requests.h"

#include "base/formats/number.h"

#include <inttypes.h>

static const double LONG_WAIT_SECONDS = 10;

bool requests_parse_tokens(const ImportContext *context, const char *name, const char *text,
                           int32_t *tokens) {
    int64_t value = 0;
    if (!number_integer(text, &value, context->error))
        return IMPORTER_FAIL(context, "%s: %s", name, context->error->message);
    if (value < 0 || value > REQUEST_MAX_TOKENS)
        return IMPORTER_FAIL(context, "%s: must be from 0 to %d, not %s", name, REQUEST_MAX_TOKENS,
                             text);
    *tokens = (int32_t)value;
    return true;
}

bool requests_add(ImportContext *context, Batcher *batcher, TracedRequest request) {
    if (request.prompt == 0) {
        importer_pass_over(context, 1, "the prompt is empty");
        return true;
    }
    context->file->count++;
    return batcher_add(batcher, request, context->error) ||
           IMPORTER_FAIL(context, "%s", context->error->message);
}

void requests_finish(ImportContext *context, Batcher *batcher) {
    const Server *server = &context->traffic.server;
    double longest_wait = batcher_finish(batcher);
    importer_note(context, 0,
                  "batching is modelled, with --max-batch %" PRId64 " --step-tokens %" PRId64
                  " --step-time %gms --token-rate %" PRId64,
                  server->max_batch, server->step_tokens, 1e3 * server->step_seconds,
                  server->token_rate);
    if (longest_wait > LONG_WAIT_SECONDS)
        importer_note(context, 0,
                      "the modelled server falls up to %.0f s behind, which fills its steps; if "
                      "several servers shared this traffic, import one's share",
                      longest_wait);
}
