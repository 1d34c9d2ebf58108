#include "cli/import/job.h"

#include "base/file.h"
#include "kernels/gemm/gemm.h"
#include "kernels/grouped_gemm/routing.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_TP = 1024,
    MAX_VOCAB_MULTIPLE = 65536
};

const char *const TARGET_NAMES[] = {
    [TARGET_SERVER] = "server", [TARGET_TRANSFORMERS] = "transformers"};

static bool fail_in(const char *option, Error *error) {
    error_prefix(error, "--%s: ", option);
    return false;
}

static bool read_tokens(Arena *arena, const char *list, ImportOptions *options, Error *error) {
    char *rest = list ? arena_strdup(arena, list) : NULL;
    for (char *item = strsep(&rest, ","); item; item = strsep(&rest, ",")) {
        TokenRange tokens = {0};
        if (!range_parse(&GEMM, &GEMM.fields[GEMM_M], item, &tokens.least, &tokens.most, error))
            return fail_in("tokens", error);
        if (tokens.most > REQUEST_MAX_TOKENS)
            return FAIL(error, STATUS_BAD_INPUT, "--tokens: must be at most %d, not %s",
                        REQUEST_MAX_TOKENS, item);
        PUSH(arena, &options->tokens, tokens);
    }
    return true;
}

static bool read_dtype(const char *name, ImportOptions *options, Error *error) {
    options->has_dtype = name != NULL;
    if (name && !field_parse(&GEMM.fields[GEMM_DTYPE], name, &options->dtype, error))
        return fail_in("dtype", error);
    return options->dtype < DTYPE_COUNT || dtype_has_fine_scales(options->dtype) ||
           FAIL(error, STATUS_BAD_INPUT,
                "--dtype: %s is a pair of types, which only a table's own column can give", name);
}

// Servers' caches are paged, so varlen_attention's is unless it is said otherwise.
static bool read_cache(const Args *args, ImportOptions *options, Error *error) {
    const char *page_size = args_string(args, "page-size");
    const char *kv_dtype = args_string(args, "kv-dtype");
    bool varlen = options->op == &VARLEN_ATTENTION;
    const Field *pages = varlen ? &VARLEN_ATTENTION.fields[VARLEN_PAGE_SIZE]
                                : &ATTENTION.fields[ATTENTION_PAGE_SIZE];
    const char *usual = varlen ? "16" : "none";
    if (!field_parse(pages, page_size ? page_size : usual, &options->page_size, error))
        return fail_in("page-size", error);
    if (kv_dtype && !field_parse(&VARLEN_ATTENTION.fields[VARLEN_KV_DTYPE], kv_dtype,
                                 &options->kv_dtype, error))
        return fail_in("kv-dtype", error);
    options->has_cache = kv_dtype || (page_size && options->page_size > 0);
    if (varlen && options->has_dtype && dtype_input(options->dtype) == DTYPE_E4M3)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--dtype: varlen_attention is not for e4m3; for such a cache, give --kv-dtype");
    if (kv_dtype && !varlen)
        return FAIL(error, STATUS_BAD_INPUT, "--kv-dtype applies to --op varlen_attention");
    return options->page_size == 0 || is_attention(options->op) ||
           FAIL(error, STATUS_BAD_INPUT,
                "--page-size applies to --op attention or varlen_attention");
}

static bool read_routing(const Args *args, ImportOptions *options, Error *error) {
    if (args_given(args, "ep") && is_attention(options->op))
        return FAIL(error, STATUS_BAD_INPUT, "--ep applies to --op gemm, experts or grouped_gemm");
    if (args_given(args, "skew") && !import_is_routed(options->op))
        return FAIL(error, STATUS_BAD_INPUT, "--skew applies to --op experts or grouped_gemm");
    return args_integer(args, "ep", 1, MAX_TP, &options->ep, error) &&
           args_integer(args, "skew", 0, MAX_EXPERTS, &options->skew, error);
}

static bool read_vocabulary(const Args *args, ImportOptions *options, Error *error) {
    if (args_given(args, "pad-vocab") && options->op != &GEMM)
        return FAIL(error, STATUS_BAD_INPUT, "--pad-vocab applies to --op gemm");
    return args_integer(args, "pad-vocab", 1, MAX_VOCAB_MULTIPLE, &options->vocab_multiple, error);
}

static bool read_target(Arena *arena, const char *name, ImportOptions *options, Error *error) {
    options->has_target = name != NULL;
    for (size_t i = 0; name && i < COUNT_OF(TARGET_NAMES); i++) {
        if (strcasecmp(name, TARGET_NAMES[i]) == 0) {
            options->target = (Target)i;
            return true;
        }
    }
    return !name || FAIL(error, STATUS_BAD_INPUT, "--target: '%s' is unknown; %s", name,
                         text_suggest(arena, name, TARGET_NAMES, COUNT_OF(TARGET_NAMES)));
}

static bool read_server(const Args *args, ImportOptions *options, Error *error) {
    Server *server = &options->server;
    options->has_server = args_given(args, "max-batch") || args_given(args, "step-tokens") ||
                          args_given(args, "step-time") || args_given(args, "token-rate");
    if (!args_integer(args, "max-batch", 1, SERVER_MAX_BATCH, &server->max_batch, error) ||
        !args_integer(args, "step-tokens", SERVER_MIN_STEP_TOKENS, SERVER_MAX_STEP_TOKENS,
                      &server->step_tokens, error) ||
        !args_duration(args, "step-time", &server->step_seconds, error) ||
        !args_integer(args, "token-rate", 1, INT32_MAX, &server->token_rate, error))
        return false;
    return server->max_batch <= server->step_tokens ||
           FAIL(error, STATUS_BAD_INPUT,
                "--max-batch: must be at most --step-tokens, which is %" PRId64,
                server->step_tokens);
}

// The shell splits a list at its spaces, so that all but its first size pass for files.
static bool check_lists_are_whole(const Args *args, Error *error) {
    const char *option = args_given(args, "pad-to") ? "pad-to" : "tokens";
    for (size_t i = 0; args_given(args, option) && i < args->operands.count; i++) {
        const char *word = args->operands.items[i];
        if (strpbrk(word, "0123456789") && word[strspn(word, "0123456789,.:[]()")] == '\0' &&
            !file_exists(word))
            return FAIL(error, STATUS_BAD_INPUT,
                        "'%s' is not a file; if it is a size for --%s, separate the sizes with "
                        "commas and no spaces, as in 1,2,4",
                        word, option);
    }
    return true;
}

bool import_read_options(ImportJob *job, Error *error) {
    Arena *arena = job->arena;
    const Args *args = job->args;
    ImportOptions *options = &job->options;
    if (!check_lists_are_whole(args, error))
        return false;
    *options = (ImportOptions){&GEMM, .points = args_given(args, "points"),
                               .grid = args_given(args, "grid"), .server = SERVER_DEFAULT};
    const char *op = args_string(args, "op");
    if (op && !operation_find(op, &options->op, error))
        return fail_in("op", error);
    const char *padding = args_string(args, "pad-to");
    if (padding && options->op == &VARLEN_ATTENTION)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--pad-to does not apply to varlen_attention, which skips empty sequences");
    if (padding && !padding_parse(arena, padding, &options->padding, error))
        return fail_in("pad-to", error);
    return args_integer(args, "max-shapes", 1, IMPORT_MAX_KEPT, &options->max_shapes, error) &&
           args_integer(args, "tp", 1, MAX_TP, &options->tp, error) &&
           read_vocabulary(args, options, error) &&
           read_tokens(arena, args_string(args, "tokens"), options, error) &&
           read_dtype(args_string(args, "dtype"), options, error) &&
           read_target(arena, args_string(args, "target"), options, error) &&
           read_routing(args, options, error) && read_cache(args, options, error) &&
           read_server(args, options, error);
}
