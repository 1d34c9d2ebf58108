#include "objectives/import/import.h"
#include "base/file.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/output_file.h"
#include "kernels/candidate/candidate.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "objectives/import/additions.h"
#include "objectives/import/summary.h"
#include "objectives/shapes_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BUILTIN_ARCH "sm_90a"

enum {
    MAX_TP = 1024
};

static const Option OPTIONS[] = {
    {"output", "OBJECTIVE", "Write the objective here, not to stdout", 'o'},
    {"op", "NAME", "gemm (the default) or attention"},
    {"max-shapes", "N",
     "Keep at most N shapes and bands (default 64; 160 with ranges; 640 with --pad-to)"},
    {"pad-to", "SIZES",
     "Round token counts up to a server's CUDA graph sizes, as in 1,2,4,8..256:8"},
    {"points", .help = "Write no ranges; round many sizes up onto a grid instead"},
    {"grid", .help = "Like --points, and round even when the shapes are few"},
    {"tokens", "N,N,...", "Model: tokens in a step, or ranges such as 1..8192 (default 1,16,4096)"},
    {"tp", "N", "Model: GPUs that share each layer (default 1)"},
    {"dtype", "TYPE", "Model: replaces its type. Table: for rows without one"},
    {"max-batch", "N", "Requests: the most that are served at once (default 256)"},
    {"step-tokens", "N", "Requests: the most tokens in a step (default 8192)"},
    {"step-time", "TIME", "Requests: what every step takes (default 10ms)"},
    {"token-rate", "N", "Requests: a step takes a second more for N tokens (default 40000)"},
    FORCE_OPTION,
};

// A shape that no built-in kernel takes.
typedef struct {
    const WeightedShape *entry;
    const char *reason;
} Untaken;

typedef LIST(Untaken) Untakens;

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
    int64_t dtype = 0;
    if (name && !field_parse(&ELEMENT_TYPE, name, &dtype, error))
        return fail_in("dtype", error);
    options->has_dtype = name != NULL;
    options->dtype = (Dtype)dtype;
    return true;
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

static bool read_options(Arena *arena, const Args *args, ImportOptions *options, Error *error) {
    *options = (ImportOptions){&GEMM, .points = args_given(args, "points"),
                               .grid = args_given(args, "grid"), .server = SERVER_DEFAULT};
    const char *op = args_string(args, "op");
    if (op && !operation_find(op, &options->op, error))
        return fail_in("op", error);
    const char *padding = args_string(args, "pad-to");
    if (padding && !padding_parse(arena, padding, &options->padding, error))
        return fail_in("pad-to", error);
    return args_integer(args, "max-shapes", 1, IMPORT_MAX_KEPT, &options->max_shapes, error) &&
           args_integer(args, "tp", 1, MAX_TP, &options->tp, error) &&
           read_tokens(arena, args_string(args, "tokens"), options, error) &&
           read_dtype(args_string(args, "dtype"), options, error) &&
           read_server(args, options, error);
}

static bool check_output(Arena *arena, const Args *args, OutputFile *file, Error *error) {
    const char *output = args_string(args, "output");
    for (size_t i = 0; i < args->operands.count; i++) {
        if (file_exists(output) && file_same(output, args->operands.items[i]))
            return FAIL(error, STATUS_BAD_INPUT, "%s: is also an input; write to another file",
                        output);
    }
    return output_file_check(arena, args, "output", additions_is_import, file, error);
}

static bool read_additions(Arena *arena, const OutputFile *file, Additions *additions,
                           Error *error) {
    if (!file->earlier || additions_read(arena, file->path, file->earlier, additions, error))
        return true;
    if (!file->force)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s\nMend the file, so that the keys that were added to it can be kept, or "
                    "replace it with --force.",
                    error->message);
    output_warning("no added keys are kept: %s", error->message);
    error_clear(error);
    return true;
}

static void print_additions(Arena *arena, const char *output, const Additions *additions) {
    Text keys = {.arena = arena};
    for (size_t i = 0; i < additions->keys.count; i++) {
        text_separate(&keys, ", ");
        text_printf(&keys, "%s", additions->keys.items[i]);
    }
    if (keys.size > 0)
        fprintf(stderr, "%s: kept %s\n", output, keys.data);
    for (size_t i = 0; i < additions->dropped.count; i++)
        output_warning("%s: %s is not kept, since the imported shapes have their own sizes", output,
                       additions->dropped.items[i]);
}

// NULL if one of the kernels takes the shape; else why the first does not.
static const char *why_untaken(Arena *arena, const Kernels *kernels, const Device *device,
                               const Shape *shape) {
    const char *first = NULL;
    for (size_t i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        Error why = {0};
        if (kernel_takes(kernel, device, shape, &why)) {
            Candidate candidate = candidate_default(kernel, shape);
            const char *unmet = candidate_unmet_requirement(&candidate, device, shape);
            if (!unmet)
                return NULL;
            const char *misfit = candidate_default_misfit(arena, kernel, shape);
            error_set(&why, STATUS_BAD_INPUT, "%s requires %s%s%s", kernel->name, unmet,
                      misfit ? "; " : "", misfit ? misfit : "");
        }
        first = first ? first : arena_strdup(arena, why.message);
        error_clear(&why);
    }
    return first;
}

static bool find_untaken(Arena *arena, const Workload *workload, Untakens *untaken, Error *error) {
    Device device;
    Kernels kernels = {0};
    if (!device_typical(BUILTIN_ARCH, &device, error))
        return false;
    // An operation without built-ins is still worth importing, for a kernel of the user's.
    const char *none = NULL;
    if (!kernel_resolve(arena, workload->op, "builtin", ".", &kernels, error)) {
        none = arena_strdup(arena, error->message);
        error_clear(error);
    }
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const WeightedShape *entry = &workload->shapes.items[i];
        const char *reason = none ? none : why_untaken(arena, &kernels, &device, &entry->shape);
        if (reason)
            PUSH(arena, untaken, (Untaken){entry, reason});
    }
    return true;
}

static void warn_untaken(Arena *arena, const Operation *op, const Untakens *untaken) {
    Text list = {.arena = arena};
    for (size_t i = 0; i < untaken->count; i++)
        text_printf(&list, "\n  %s: %s", entry_describe(arena, op, untaken->items[i].entry),
                    untaken->items[i].reason);
    if (untaken->count > 0)
        output_warning("no built-in kernel takes %zu of the shapes; before a search, remove them "
                       "or name a kernel of your own:%s",
                       untaken->count, text_string(&list));
}

static void print_files(Arena *arena, const Import *import) {
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportedFile *file = &import->files[i];
        fprintf(stderr, "%s\n", summary_file(arena, file));
        for (size_t j = 0; j < file->remarks.count; j++)
            output_warning("%s", summary_remark(arena, file, &file->remarks.items[j]));
    }
}

static cJSON *file_to_json(const ImportedFile *file) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "path", file->path);
    cJSON_AddStringToObject(json, "format", file->format);
    cJSON_AddStringToObject(json, "unit", file->unit);
    cJSON_AddNumberToObject(json, "count", file->count);
    cJSON *skipped = cJSON_AddArrayToObject(json, "skipped");
    cJSON *notes = cJSON_AddArrayToObject(json, "notes");
    for (size_t i = 0; i < file->remarks.count; i++) {
        const Remark *remark = &file->remarks.items[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "text", remark->text);
        if (remark->count > 0)
            cJSON_AddNumberToObject(item, "count", remark->count);
        if (remark->line > 0)
            cJSON_AddNumberToObject(item, "first_line", remark->line);
        cJSON_AddItemToArray(remark->skipped ? skipped : notes, item);
    }
    return json;
}

static void print_json(const Import *import, const Untakens *untaken) {
    const Operation *op = import->workload.op;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "op", op->name);
    cJSON_AddItemToObject(json, "shapes", workload_shapes_json(&import->workload));
    cJSON_AddNumberToObject(json, "distinct_shapes", (double)import->distinct);
    cJSON_AddBoolToObject(json, "on_grid", import->rounded);
    cJSON_AddNumberToObject(json, "covered_fraction_of_work", import->covered);
    cJSON_AddNumberToObject(json, "skipped_fraction_of_work", import->skipped);
    cJSON_AddNumberToObject(json, "skipped_calls_of_unknown_size", import->unsized);
    cJSON_AddBoolToObject(json, "has_calls_in_graphs", import->hidden);
    cJSON *list = cJSON_AddArrayToObject(json, "without_builtin");
    for (size_t i = 0; i < untaken->count; i++) {
        cJSON *item = entry_to_json(op, untaken->items[i].entry);
        cJSON_AddStringToObject(item, "reason", untaken->items[i].reason);
        cJSON_AddItemToArray(list, item);
    }
    cJSON *files = cJSON_AddArrayToObject(json, "files");
    for (size_t i = 0; i < import->file_count; i++)
        cJSON_AddItemToArray(files, file_to_json(&import->files[i]));
    output_json(json);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *output = args_string(args, "output");
    ImportOptions options;
    Import import;
    Untakens untaken = {0};
    OutputFile file = {0};
    Additions additions = {""};
    if (!check_lists_are_whole(args, error) || !read_options(arena, args, &options, error) ||
        (output && !check_output(arena, args, &file, error)) ||
        !read_additions(arena, &file, &additions, error) ||
        !import_files(arena, &args->operands, &options, &import, error) ||
        !find_untaken(arena, &import.workload, &untaken, error))
        return false;
    print_files(arena, &import);
    if (import.shortfall)
        output_warning("%s", import.shortfall);
    warn_untaken(arena, options.op, &untaken);
    const char *objective = summary_objective(arena, &import, additions.text);
    if (output && !output_file_write(&file, objective, error))
        return false;
    print_additions(arena, output, &additions);
    Strings replaced = additions_replaced(arena, &additions, options.op, objective);
    for (size_t i = 0; i < replaced.count; i++)
        output_warning("%s: %s", output, replaced.items[i]);
    if (args->json)
        print_json(&import, &untaken);
    else if (output)
        fprintf(output_file_messages(&file), "Wrote %s: %s\n", output,
                summary_coverage(arena, &import));
    else
        fputs(objective, stdout);
    return true;
}

const Command IMPORT_COMMAND = {
    .name = "import",
    .summary = "Make an objective from logs, traces, tables or a model's config.json",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl import config.json requests.csv --tp 2 -o objective.yaml",
    .run = run,
};
